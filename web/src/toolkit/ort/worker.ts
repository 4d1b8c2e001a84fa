/** One job on onnxruntime-web. This runs in a worker, which is sealed off for a foreign copy. */
import type * as Ort from "onnxruntime-web";
import type { Kernel, Value } from "../orders";
import type { Job, Outcome } from "../provider";
import { gpuAdapter, mlContext, type Devices } from "./devices";
import type { OrtFiles } from "./files";
import { isEvent, meanOf, nodesOf, shadersOf, shapesText } from "./profiles";

export interface OrtJob extends Job {
  provider: "wasm" | "webgpu" | "webnn";
  files: OrtFiles;
}

export type News = "loaded" | { outcome?: Outcome; error?: string };

declare function importScripts(url: string): void;

const mostLogged = 2000;
const arrays = {
  float32: Float32Array,
  float64: Float64Array,
  float16: Uint16Array,
  int8: Int8Array,
  uint8: Uint8Array,
  bool: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
};

const log: string[] = [];
let events: string[] = [];

/** A profile, like all else that ONNX Runtime says, comes out on the console. */
function listen(verbose: boolean): void {
  for (const level of ["log", "info", "warn", "error"] as const) {
    const print = console[level].bind(console);
    console[level] = (...words: unknown[]) => {
      const line = words.join(" ");
      if (isEvent(line)) return void events.push(line);
      // eslint-disable-next-line no-control-regex -- Colours, for a terminal.
      if (log.length < mostLogged) log.push(line.replace(/\x1b\[[\d;]*m/g, ""));
      if (verbose) print(line);
    };
  }
}

async function loadRuntime({ files, settings }: OrtJob): Promise<typeof Ort> {
  const isOwn = typeof files.script === "string";
  const at = (place: string | Blob): string =>
    typeof place === "string" ? place : URL.createObjectURL(place);
  let ort: Partial<typeof Ort> | undefined;
  try {
    if (files.isModule) ort = (await import(/* @vite-ignore */ at(files.script))) as typeof Ort;
    else importScripts(at(files.script));
  } catch (error) {
    if (!isOwn) throw error;
    throw new Error("onnxruntime-web is not installed: the folder “runtimes” is missing.");
  }
  ort ??= (self as { ort?: typeof Ort }).ort;
  if (!ort?.env || !ort.InferenceSession) throw new Error("That script is not onnxruntime-web.");
  const wasm = at(files.wasm);
  const before119 = { "ort-wasm-simd.wasm": wasm, "ort-wasm-simd.jsep.wasm": wasm };
  ort.env.wasm.wasmPaths = { ...before119, wasm, mjs: files.glue && at(files.glue) };
  ort.env.wasm.numThreads = crossOriginIsolated ? settings.wasmThreads : 1;
  ort.env.logLevel = settings.verbose ? "verbose" : "warning";
  return ort as typeof Ort;
}

/** Gives the device's name, or fails before any large file is fetched. */
async function openDevice({ provider, settings, kind }: OrtJob, notes: string[]): Promise<string> {
  if (provider === "wasm") return "the CPU";
  if (provider === "webnn") {
    await mlContext(settings.device, settings.power);
    return `WebNN (${settings.device})`;
  }
  const { info, features } = await gpuAdapter(settings.power);
  if (kind === "shaders" && !features.has("timestamp-query"))
    throw new Error("This WebGPU adapter cannot time its kernels: it has no timestamp queries.");
  if (info?.isFallbackAdapter) notes.push("This WebGPU adapter is software that runs on the CPU.");
  // Not every version takes a wish for power, so each gets the adapter that the wish leads to.
  const { gpu } = navigator as Devices as Required<Devices>;
  const requestAdapter = gpu.requestAdapter.bind(gpu);
  const powerPreference = settings.power === "default" ? undefined : settings.power;
  gpu.requestAdapter = (options) => requestAdapter({ ...options, powerPreference });
  const name = [info?.vendor, info?.architecture, info?.description].filter(Boolean).join(" ");
  return name ? `WebGPU (${name})` : "WebGPU";
}

function tensorOf(ort: typeof Ort, { name, label, type, shape, texts, bytes }: Value): Ort.Tensor {
  if (texts) return new ort.Tensor("string", texts, shape);
  if (!type || !(type in arrays))
    throw new Error(`onnxruntime-web cannot be given the input “${name}”, which is ${label}.`);
  const data = new arrays[type as keyof typeof arrays](bytes.buffer);
  return new ort.Tensor(type as Ort.Tensor.Type, data, shape);
}

function valueOf([name, { type, dims, data }]: [string, Ort.Tensor]): Value {
  const value = { name, type, shape: [...dims] };
  if (Array.isArray(data)) return { ...value, texts: data, bytes: new Uint8Array() };
  return { ...value, bytes: new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice() };
}

async function carryOut(job: OrtJob, port: MessagePort): Promise<Outcome> {
  const { provider, settings, subject, kind } = job;
  const notes: string[] = [];
  const reading = subject.model.arrayBuffer();
  const device = await openDevice(job, notes);
  const ort = await loadRuntime(job);
  const feeds = Object.fromEntries(subject.inputs.map((one) => [one.name, tensorOf(ort, one)]));
  const model = new Uint8Array(await reading);
  const choices = {
    wasm: {},
    webgpu: { preferredLayout: settings.layout },
    webnn: { deviceType: settings.device, powerPreference: settings.power },
  };
  const open = (enableProfiling: boolean): Promise<Ort.InferenceSession> =>
    ort.InferenceSession.create(model, {
      executionProviders: [{ name: provider, ...choices[provider] }],
      freeDimensionOverrides: provider === "webnn" ? Object.fromEntries(subject.sizes) : undefined,
      logSeverityLevel: settings.verbose ? 0 : 2,
      enableProfiling,
    });
  const profileOf = (session: Ort.InferenceSession): string[] => {
    events = [];
    session.endProfiling();
    return events;
  };

  // The older WebGPU provider, JSEP, times its shaders apart from the profile.
  let shaders: Kernel[] = [];
  const ondata = (data: Ort.Env.WebGpuProfilingData): void => {
    const [inputs, outputs] = [data.inputsMetadata, data.outputsMetadata].map((tensors) =>
      tensors.map(({ dims }) => dims),
    );
    shaders.push({
      ...{ kernel: data.kernelType, program: data.programName, node: data.kernelName },
      time: (data.endTime - data.startTime) / 1e6,
      shapes: shapesText(inputs, outputs),
      provider: "WebGpu",
    });
  };
  if (kind === "shaders") ort.env.webgpu.profiling = { mode: "default", ondata };

  const isProfiled = kind === "kernels" || kind === "shaders";
  const session = await open(isProfiled);
  port.postMessage("loaded" satisfies News);
  const skipped = kind === "outputs" ? 0 : 1 + settings.warmupTimes;
  const runs = kind === "outputs" ? 1 : settings.runTimes;
  const times: number[] = [];
  let results: Record<string, Ort.Tensor> = {};
  while (times.length < skipped + runs) {
    const start = performance.now();
    results = await session.run(feeds);
    times.push(performance.now() - start);
  }
  const outcome: Outcome = {
    title: `onnxruntime-web ${ort.env.versions.web}, on ${device}`,
    threads: ort.env.wasm.numThreads ?? 1,
    outputs: kind === "outputs" ? Object.entries(results).map(valueOf) : undefined,
    ...{ times, notes, log },
  };
  if (!isProfiled && provider === "wasm") return outcome;

  // Only a profile tells which nodes were left to the CPU, but it would have spoilt the times.
  let profiled = session;
  if (!isProfiled) {
    await session.release();
    await (profiled = await open(true)).run(feeds);
  }
  const profile = profileOf(profiled);
  const nodes = meanOf(nodesOf(profile, isProfiled ? skipped : 0), runs);
  const working = nodes.filter(({ kernel }) => !kernel.startsWith("Memcpy"));
  const onCpu = working.filter((node) => node.provider === "CPU").map(({ kernel }) => kernel);
  if (provider !== "wasm") outcome.placement = { nodes: working.length, onCpu };
  if (kind === "kernels") outcome.kernels = nodes;
  if (kind === "shaders") {
    if (!shaders.length) shaders = shadersOf(profile, nodes);
    const first = shaders.length - runs * Math.floor(shaders.length / (skipped + runs));
    outcome.kernels = meanOf(shaders.slice(first), runs);
  }
  return outcome;
}

self.onmessage = ({ ports: [port] }) => {
  const fail = (error: unknown): void => {
    const said = error instanceof Error ? error.message : (log.at(-1) ?? String(error));
    port.postMessage({ error: said } satisfies News);
  };
  self.onunhandledrejection = (event) => {
    event.preventDefault();
    fail(event.reason);
  };
  port.onmessage = ({ data: job }: MessageEvent<OrtJob>) => {
    listen(job.settings.verbose);
    carryOut(job, port).then((outcome) => port.postMessage({ outcome } satisfies News), fail);
  };
};
