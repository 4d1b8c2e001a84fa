/** The `toolkit` command (src/workspace/toolkit/toolkit.h). */
import type { Core } from "../core/core";
import { withUploads } from "../files/files";

/** An input or output. A container has no type or shape. */
export interface Value {
  name: string;
  label?: string;
  type?: string;
  shape?: number[];
  texts?: string[];
  bytes: Uint8Array<ArrayBuffer>;
}

/** A model as one ONNX file, with the inputs that every provider gets. */
export interface Subject {
  name: string;
  model: Blob;
  inputs: Value[];
  /** What the inputs make of the model's named sizes. */
  sizes: [name: string, size: number][];
  hasOpenSizes: boolean;
}

/** One kernel's part in a run. */
export interface Kernel {
  kernel: string;
  program?: string;
  node: string;
  /** In milliseconds. */
  time: number;
  shapes: string;
  provider: string;
}

export interface Mismatch {
  at: string;
  value: string;
  reference: string;
  error: number | string;
}

export interface Judged {
  name: string;
  verdict:
    "agrees" | "random" | "differs" | "other shape" | "other type" | "missing" | "unexpected";
  shape: string | null;
  referenceShape: string | null;
  elements?: number;
  differing?: number;
  /** These three are "Infinity" where only one side is finite. */
  largestError?: number | string;
  meanError?: number | string;
  relativeError?: number | string;
  limit?: number;
  worst?: Mismatch[];
}

interface Values {
  values?: (Omit<Value, "bytes"> & { offset: number; size: number })[];
  data?: Uint8Array<ArrayBuffer>;
}

interface Engine {
  title: string;
  threads: number;
}

interface Replies {
  prepare: Values & Pick<Subject, "sizes" | "hasOpenSizes"> & { model?: Uint8Array<ArrayBuffer> };
  /** Gives the outputs when there are no runs but the first. */
  run: Values & Engine & { readMs: number; compileMs: number; busyMs: number; times: Float64Array };
  profile: Engine & { kernels: Omit<Kernel, "provider">[] };
  judge: { outputs: Judged[] };
  stop: object;
}

interface Order {
  /** Without either, it is the open one. */
  model?: Blob;
  path?: string;
  values?: Partial<Record<"inputs" | "got" | "want", Value[]>>;
  shapes?: string[];
  job?: number;
  threads?: number;
  warmup?: number;
  runs?: number;
  rtol?: number;
  atol?: number;
}

/** A larger model goes in pieces. */
const largestAttached = 160 * 2 ** 20;

export async function order<Kind extends keyof Replies>(
  core: Core,
  kind: Kind,
  { model, values, ...fields }: Order,
): Promise<Replies[Kind]> {
  if (model && model.size > largestAttached)
    return withUploads(core, async (upload) => {
      const path = await upload(new File([model], "model.onnx"));
      return order(core, kind, { ...fields, values, path });
    });
  const parts: BlobPart[] = model ? [model] : [];
  let end = model?.size ?? 0;
  const place = ({ bytes, ...value }: Value): object => {
    parts.push(bytes);
    end += bytes.length;
    return { ...value, offset: end - bytes.length, size: bytes.length };
  };
  const lists = Object.entries(values ?? {}).map(([key, list]) => [key, list.map(place)] as const);
  const line = JSON.stringify({ ...fields, ...Object.fromEntries(lists), modelSize: model?.size });
  const reply: object = await core.send(`toolkit ${kind}`, new Blob([line, "\n", ...parts]));
  return reply as Replies[Kind];
}

export function valuesOf({ values = [], data = new Uint8Array() }: Values): Value[] {
  return values.map(({ offset, size, ...value }) => ({
    ...value,
    bytes: data.slice(offset, offset + size),
  }));
}

export async function prepare(
  core: Core,
  name: string,
  source: Pick<Order, "model" | "path" | "shapes">,
): Promise<Subject> {
  const reply = await order(core, "prepare", source);
  const model = reply.model ? new Blob([reply.model]) : (source.model ?? new Blob());
  return {
    name,
    model,
    inputs: valuesOf(reply),
    sizes: reply.sizes,
    hasOpenSizes: reply.hasOpenSizes,
  };
}
