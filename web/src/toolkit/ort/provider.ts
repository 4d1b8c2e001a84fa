/** onnxruntime-web's providers. Each job has a worker of its own. */
import { request } from "../downloads";
import { until, type Job, type Outcome, type Provider } from "../provider";
import { foreignFiles, ownFiles, type OrtFiles } from "./files";
import { startSealed } from "./seal";
import type { News, OrtJob } from "./worker";
import workerUrl from "./worker?worker&url";

/** A stranger may have written it, so nothing but plain texts and numbers gets through. */
function checked(outcome: Outcome): Outcome {
  const { title, threads, times, outputs, kernels, placement, notes, log } = outcome;
  const text = (value: unknown): string => (typeof value === "string" ? value : "");
  const number = (value: unknown): number => (typeof value === "number" ? value : NaN);
  const each = <Item, Made>(list: Item[] | undefined, make: (item: Item) => Made) =>
    list && Array.from(list, make);
  return {
    title: text(title),
    threads: number(threads),
    times: each(times, number),
    outputs: each(outputs, ({ name, type, shape, texts, bytes }) => ({
      name: text(name),
      type: text(type),
      shape: each(shape, number),
      texts: each(texts, text),
      bytes: new Uint8Array(bytes),
    })),
    kernels: each(kernels, ({ kernel, program, node, time, shapes, provider }) => ({
      kernel: text(kernel),
      program: text(program) || undefined,
      node: text(node),
      time: number(time),
      shapes: text(shapes),
      provider: text(provider),
    })),
    placement: placement && {
      nodes: number(placement.nodes),
      onCpu: Array.from(placement.onCpu, text),
    },
    notes: Array.from(notes, text),
    log: each(log, text),
  };
}

function startOwn(port: MessagePort, fail: (error: Error) => void): () => void {
  const worker = new Worker(workerUrl);
  worker.onerror = ({ message }) => fail(new Error(message || "A worker could not be started."));
  worker.postMessage(0, [port]);
  return () => worker.terminate();
}

function carryOut(job: OrtJob, signal: AbortSignal, sealedScript?: string): Promise<Outcome> {
  const { port1: port, port2: theirs } = new MessageChannel();
  const started = performance.now();
  let end = (): void => undefined;
  let load: number | undefined;
  const outcome = new Promise<Outcome>((resolve, reject) => {
    end = sealedScript ? startSealed(sealedScript, theirs) : startOwn(theirs, reject);
    port.onmessage = ({ data }: MessageEvent<News | undefined>) => {
      if (data === "loaded") load ??= performance.now() - started;
      else if (data?.outcome) resolve(data.outcome);
      else reject(new Error(data?.error));
    };
    port.postMessage(job);
  });
  const whole = outcome.then((told) => ({ ...checked(told), load }));
  return until(signal, whole, () => {
    end();
    port.close();
  });
}

/** Gives the providers of one run, which fetch a foreign copy only once. */
export function ortProviders(): (provider: OrtJob["provider"]) => Provider {
  let foreign: Promise<OrtFiles<Blob>> | undefined;
  return (provider) => async (job: Job, signal) => {
    const { ortUrl } = job.settings;
    if (!ortUrl) return carryOut({ ...job, provider, files: ownFiles(provider) }, signal);
    const files = await (foreign ??= foreignFiles(ortUrl, signal));
    const script = await (await request(new URL(workerUrl, location.href), signal)).text();
    const settings = { ...job.settings, modelUrl: "" };
    return carryOut({ ...job, settings, provider, files }, signal, script);
  };
}
