/** onnxlab's own engine: in the program, or as WebAssembly in a worker. */
import { Core, newNumber } from "../core/core";
import { startWorker } from "../wasm/start";
import { order, valuesOf } from "./orders";
import { until, type Job, type Outcome, type Provider } from "./provider";

/** `started` is when the core was, if that is to count as loading. */
async function work(core: Core, job: Job, id: number, started?: number): Promise<Outcome> {
  const { subject, settings, kind } = job;
  const provider = started === undefined ? "native" : "onnxlab";
  const fields = {
    model: subject.model,
    values: { inputs: subject.inputs },
    job: id,
    threads: started === undefined || crossOriginIsolated ? settings.wasmThreads : 1,
    ...(kind !== "outputs" && { warmup: settings.warmupTimes, runs: settings.runTimes }),
  };
  const about = ({ title, threads }: { title: string; threads: number }): Outcome => ({
    title: `onnxlab, with ${title}`,
    threads,
    notes: [],
  });
  if (kind === "kernels") {
    const reply = await order(core, "profile", fields);
    return { ...about(reply), kernels: reply.kernels.map((kernel) => ({ ...kernel, provider })) };
  }
  const reply = await order(core, "run", fields);
  const starting = started === undefined ? 0 : performance.now() - started - reply.busyMs;
  return {
    ...about(reply),
    load: starting + reply.readMs + reply.compileMs,
    times: [...reply.times],
    outputs: valuesOf(reply),
  };
}

export function nativeProvider(core: Core): Provider {
  return (job, signal) => {
    const id = newNumber();
    return until(signal, work(core, job, id), () => {
      if (signal.aborted) order(core, "stop", { job: id }).catch(() => undefined);
    });
  };
}

/** Each job gets a worker of its own, as with onnxruntime-web, so that their loads compare. */
export const wasmProvider: Provider = async (job, signal) => {
  const started = performance.now();
  const worker = startWorker({ threads: job.settings.wasmThreads });
  const working = work(new Core(worker.transport), job, newNumber(), started);
  const outcome = await until(signal, working, worker.close);
  const simd = (await worker.started).module.endsWith("relaxed") ? "relaxed" : "plain";
  return { ...outcome, title: `onnxlab, as WebAssembly with ${simd} SIMD` };
};
