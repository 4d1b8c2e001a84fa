/** What every provider can be asked to do. */
import type { Kernel, Subject, Value } from "./orders";
import type { Settings } from "./settings";

export interface Job {
  /** `outputs` runs once. `kernels` times each step, and `shaders` each one on the GPU's clock. */
  kind: "outputs" | "times" | "kernels" | "shaders";
  subject: Subject;
  settings: Settings;
}

export interface Outcome {
  title: string;
  threads: number;
  /** Milliseconds, from starting the provider until the model can be run. */
  load?: number;
  /** Of the first run, the warm-up and the runs, in that order. */
  times?: number[];
  outputs?: Value[];
  kernels?: Kernel[];
  /** Where the nodes ran, for a provider that may leave some to the CPU. */
  placement?: { nodes: number; onCpu: string[] };
  notes: string[];
  log?: string[];
}

export type Provider = (job: Job, signal: AbortSignal) => Promise<Outcome>;

/** Ends early, with the signal's reason, and then or at the end lets go of what the work held. */
export async function until<Result>(
  signal: AbortSignal,
  work: Promise<Result>,
  release: () => void,
): Promise<Result> {
  const ended = new AbortController();
  const stopped = new Promise<never>((_, reject) => {
    const stop = (): void => reject(signal.reason as Error);
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop, { signal: ended.signal });
  });
  try {
    return await Promise.race([work, stopped]);
  } finally {
    ended.abort();
    release();
  }
}
