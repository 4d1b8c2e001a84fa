/** What passes between the page and the core's worker. */
import type { ModuleOptions } from "./module";

export interface Settings extends ModuleOptions {
  threads: number;
  /** Long commands pause for others, such as `stop`. */
  pauses: boolean;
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

export type News =
  | { started: Started }
  | { ticket: number; reply: ArrayBuffer }
  | { ticket: number; refusal: string }
  /** The core can do no more. */
  | { broken: string };
