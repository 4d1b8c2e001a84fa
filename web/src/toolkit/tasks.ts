/** Runs each task on each provider, and makes the report that scripts read. */
import { messageOf } from "../core/core";
import { counted } from "../ui/format";
import type { Watch } from "./downloads";
import { nativeProvider, wasmProvider } from "./engines";
import { order, type Judged, type Kernel, type Subject, type Value } from "./orders";
import { ortProviders } from "./ort/provider";
import type { Job, Outcome } from "./provider";
import type { ProviderName, Settings, TaskName } from "./settings";
import { findModel, type Found, type Sources } from "./subjects";

/** In milliseconds. */
export interface Timing {
  load: number;
  first: number;
  average: number;
  median: number;
  best: number;
}

export interface KernelSum {
  kernel: string;
  count: number;
  time: number;
  percentage: number;
}

/** Of one task on one provider. */
export interface Result extends Partial<Timing>, Partial<Pick<Outcome, "title" | "threads">> {
  task: TaskName;
  ep: ProviderName;
  error?: string;
  notes: string[];
  placement?: Outcome["placement"];
  log?: string[];
  runs?: number[];
  reference?: ProviderName;
  /** Whether every output agrees. */
  result?: boolean;
  outputs?: Judged[];
  kernels?: (Kernel & { index: number })[];
  byKernel?: KernelSum[];
}

export interface Report {
  status: "running" | "done" | "failed" | "stopped";
  error?: string;
  model?: Omit<Found, "subject"> & {
    name: string;
    bytes: number;
    inputs: string[];
    hasOpenSizes: boolean;
  };
  settings?: Settings;
  results: Result[];
}

const mostNamed = 5;

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

function timingOf({ load = NaN, times = [] }: Outcome, warmup: number): Timing & Partial<Result> {
  const runs = times.slice(1 + warmup);
  const ranked = [...runs].sort((a, b) => a - b);
  const median = (ranked[(runs.length - 1) >> 1] + ranked[runs.length >> 1]) / 2;
  return { load, first: times[0], average: sum(runs) / runs.length, median, best: ranked[0], runs };
}

function profileOf({ kernels = [] }: Outcome): Partial<Result> {
  const total = sum(kernels.map(({ time }) => time));
  const sums = new Map<string, KernelSum>();
  const rows = kernels.map(({ kernel: operator, ...rest }, index) => {
    const { program, time } = rest;
    const kernel = program && program !== operator ? `${operator}|${program}` : operator;
    const one = sums.get(kernel) ?? { kernel, count: 0, time: 0, percentage: 0 };
    one.count++;
    one.time += time;
    one.percentage = total ? (100 * one.time) / total : 0;
    sums.set(kernel, one);
    return { index, kernel, ...rest };
  });
  return { kernels: rows, byKernel: [...sums.values()].sort((a, b) => b.time - a.time) };
}

/** As an output is when made-up inputs lead to no detection, or to NaN. */
function isBlank({ shape, texts, bytes }: Value): boolean {
  const count = (shape ?? []).reduce((product, size) => product * size, 1);
  if (count < 2 || texts) return !count;
  const size = bytes.length / count;
  return bytes.every((byte, index) => byte === bytes[index % size]);
}

/** Says where the provider has not done quite what was asked, and throws if it did nothing. */
function caveats(ep: ProviderName, outcome: Outcome, settings: Settings): string[] {
  const notes = [...outcome.notes];
  const { nodes = 0, onCpu = [] } = outcome.placement ?? {};
  const kinds = [...new Set(onCpu)].join(", ");
  if (nodes && onCpu.length === nodes)
    throw new Error(`onnxruntime-web left every node to the CPU, and none to ${ep}: ${kinds}.`);
  if (outcome.placement && !nodes)
    notes.push(`onnxruntime-web named no node that ran on ${ep}, so none may have.`);
  if (onCpu.length)
    notes.push(`${onCpu.length} of ${counted(nodes, "node")} ran on the CPU instead: ${kinds}.`);
  if (outcome.threads < settings.wasmThreads && (!outcome.placement || onCpu.length)) {
    const why = !crossOriginIsolated
      ? ", since this page is not cross-origin isolated"
      : settings.ortUrl && ", since a sealed copy cannot start any";
    notes.push(`It had ${counted(outcome.threads, "thread")}, not ${settings.wasmThreads}${why}.`);
  }
  return notes;
}

function runner(sources: Sources, subject: Subject, settings: Settings, watch: Watch) {
  const ort = ortProviders();
  const providers = {
    onnxlab: wasmProvider,
    native: nativeProvider(sources.core),
    wasm: ort("wasm"),
    webgpu: ort("webgpu"),
    webnn: ort("webnn"),
  };
  const run = async (ep: ProviderName, kind: Job["kind"]): Promise<Outcome> => {
    if (sources.lacks[ep]) throw new Error(sources.lacks[ep]);
    const outcome = await providers[ep]({ kind, subject, settings }, watch.signal);
    return { ...outcome, notes: caveats(ep, outcome, settings) };
  };
  const references = new Map<ProviderName, Promise<Outcome>>();

  const judge = async (ep: ProviderName, got: Outcome): Promise<Partial<Result>> => {
    const ours = sources.isNative ? "native" : "onnxlab";
    // A provider would always agree with itself.
    const trusted = settings.reference === ep ? undefined : settings.reference;
    const reference = trusted ?? (ep === "wasm" ? ours : "wasm");
    const running = references.get(reference) ?? run(reference, "outputs");
    references.set(reference, running);
    const want = await running.catch((error: unknown) => {
      throw new Error(`The reference, ${reference}, failed: ${messageOf(error)}`);
    });
    const { outputs } = await order(sources.core, "judge", {
      model: subject.model,
      values: { inputs: subject.inputs, got: got.outputs ?? [], want: want.outputs ?? [] },
      rtol: settings.rtol,
      atol: settings.atol,
    });
    if (!outputs.length) throw new Error("Neither side gave any tensor to compare.");
    const result = outputs.every(({ verdict }) => verdict === "agrees" || verdict === "random");
    const others = want.notes.filter((note) => !got.notes.includes(note));
    const notes = [...got.notes, ...others.map((note) => `The reference: ${note}`)];
    const blank = (want.outputs ?? []).filter(isBlank).map(({ name }) => `“${name}”`);
    if (result && blank.length)
      notes.push(
        `With these inputs, ${blank.slice(0, mostNamed).join(", ")}` +
          `${blank.length > mostNamed ? " and more" : ""} came out empty or the same throughout, ` +
          "so agreeing shows little.",
      );
    return { reference, result, outputs, notes };
  };

  return async (task: TaskName, ep: ProviderName): Promise<Result> => {
    const kinds = {
      conformance: "outputs",
      performance: "times",
      ortProfiling: "kernels",
      webgpuProfiling: "shaders",
    } as const;
    if (task === "webgpuProfiling" && ep !== "webgpu")
      throw new Error("Only the provider webgpu has kernels on the GPU. Use ortProfiling here.");
    const outcome = await run(ep, kinds[task]);
    const { title, threads, placement, notes } = outcome;
    if (task === "ortProfiling" && placement)
      notes.push("These are the times that the CPU took to hand each node over.");
    const found =
      task === "conformance"
        ? await judge(ep, outcome)
        : task === "performance"
          ? timingOf(outcome, settings.warmupTimes)
          : profileOf(outcome);
    const log = settings.verbose ? outcome.log : undefined;
    return { task, ep, title, threads, placement, notes, ...found, log };
  };
}

/** `show` gets the report as it grows. One provider's failure does not stop the others. */
export async function runTasks(
  sources: Sources,
  settings: Settings,
  watch: Watch,
  show: (report: Report) => void,
): Promise<Report> {
  const { subject, ...origin } = await findModel(sources, settings, watch);
  const { name, hasOpenSizes } = subject;
  const inputs = subject.inputs.map(({ name, label }) => `${name}: ${label}`);
  const model = { name, bytes: subject.model.size, ...origin, inputs, hasOpenSizes };
  let report: Report = { status: "running", model, settings, results: [] };
  const run = runner(sources, subject, settings, watch);
  for (const task of settings.tasks) {
    const onlyGpu = task === "webgpuProfiling" && settings.ep.includes("webgpu");
    for (const ep of onlyGpu ? (["webgpu"] as const) : settings.ep) {
      show(report);
      watch.say(`Running ${task} on ${ep}`);
      const result = await run(task, ep).catch((error: unknown) => ({
        ...{ task, ep, notes: [] },
        error: messageOf(error),
      }));
      if (watch.signal.aborted) return { ...report, status: "stopped" };
      report = { ...report, results: [...report.results, result] };
    }
  }
  const failure = report.results.find(({ error }) => error !== undefined);
  if (!failure) return { ...report, status: "done" };
  return { ...report, status: "failed", error: `${failure.ep}: ${failure.error}` };
}

/** Its first fields are those that scripts for ort-toolkit read. */
export function reportJson({ status, error, ...rest }: Report): string {
  const judged = rest.results.filter(({ task }) => task === "conformance");
  const result = judged.length
    ? status !== "stopped" && judged.every((one) => one.result)
    : undefined;
  const { load, first, average, median, best } =
    rest.results.find(({ task }) => task === "performance") ?? {};
  const all = { version: 1, status, error, result, load, first, average, median, best, ...rest };
  const isLong = rest.results.some(({ kernels = [] }) => kernels.length > 1000);
  const rounded = (_: string, value: unknown): unknown =>
    typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(6)) : value;
  return JSON.stringify(all, rounded, isLong ? 0 : 2);
}
