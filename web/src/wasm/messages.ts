/** What passes between the page and the core's worker. */
import type { ModuleOptions } from "./module";

export interface Settings extends ModuleOptions {
  threads: number;
  /** Long commands pause for others, such as `stop`. */
  pauses: boolean;
  /** Drafts outlast the worker. */
  keepsDrafts: boolean;
}

export interface Request {
  ticket: number;
  request: string | Blob;
}

export interface Started {
  /** "onnxlab" or "onnxlab-relaxed". */
  module: string;
  canPause: boolean;
}

export interface Keeping {
  /** The open model’s, from which `recover` brings it back. */
  draft?: string;
  /** Why it is not in the browser’s storage; or empty. */
  trouble: string;
}

export type News =
  | { started: Started }
  | { keeping: Keeping }
  | { ticket: number; reply: ArrayBuffer }
  | { ticket: number; refusal: string }
  /** The core can do no more. */
  | { broken: string };

/** A request's first line, without its sender. */
export function lineOf(request: string): string {
  return request.split("\n", 1)[0].replace(/^@\S+ +/, "");
}
