/** What the form holds, which is also what the page's address says. */

export const taskNames = ["conformance", "performance", "ortProfiling", "webgpuProfiling"] as const;
export const providerNames = ["onnxlab", "native", "wasm", "webgpu", "webnn"] as const;
export const devices = ["gpu", "cpu", "npu"] as const;
export const powers = ["default", "high-performance", "low-power"] as const;
export const layouts = ["NHWC", "NCHW"] as const;
export type TaskName = (typeof taskNames)[number];
export type ProviderName = (typeof providerNames)[number];

const defaults = {
  tasks: "performance",
  ep: "",
  reference: "",
  modelName: "",
  modelUrl: "",
  shapes: "",
  updateModel: "false",
  ortUrl: "",
  runTimes: "10",
  warmupTimes: "3",
  wasmThreads: "",
  device: "gpu",
  power: "default",
  layout: "NHWC",
  rtol: "",
  atol: "",
  verbose: "false",
};
export type Form = typeof defaults;
const keys = Object.keys(defaults) as (keyof Form)[];

/** As later versions of ort-toolkit spell them. */
const otherSpellings: Partial<Form> = { device: "deviceType", verbose: "enableVerbose" };
/** They tell which workspace the page belongs to, so they stay out of any link for others. */
const privateKeys = ["token", "workbench"];
const mostRuns = 100_000;
const mostThreads = 64;

export function listOf(text: string): string[] {
  return [...new Set(text.split(/[\s,]+/).filter(Boolean))];
}

function spelled<Name extends string>(names: readonly Name[], text: string): Name | undefined {
  return names.find((name) => name.toLowerCase() === text.trim().toLowerCase());
}

export interface Address {
  form: Form;
  /** It asks for a run, and does not only open the form. */
  runs: boolean;
  ignored: string[];
}

export function readAddress(search: string): Address {
  const form = { ...defaults };
  const given: string[] = [];
  const ignored: string[] = [];
  for (const [name, text] of new URLSearchParams(search)) {
    const key = keys.find((one) => spelled([one, otherSpellings[one] ?? one], name));
    if (key) given.push(key);
    else if (!privateKeys.includes(name)) ignored.push(name);
    if (key) form[key] = text || (defaults[key] === "false" ? "true" : defaults[key]);
  }
  const task = (name: string): string =>
    spelled(["profiling"], name) ? "ortProfiling" : (spelled(taskNames, name) ?? name);
  form.tasks = listOf(form.tasks).map(task).join();
  form.ep = form.ep.toLowerCase();
  const runs = ["tasks", "ep", "modelName", "modelUrl"].some((key) => given.includes(key));
  return { form, runs, ignored };
}

/** Without a form, it only opens the page. */
export function addressOf(form: Form | undefined, isForOthers: boolean): string {
  const url = new URL(location.href);
  const own = [...url.searchParams].filter(([key]) => !isForOthers && privateKeys.includes(key));
  const chosen = Object.entries(form ?? {}).filter(
    ([key, text]) => key === "tasks" || text !== defaults[key as keyof Form],
  );
  const parameters = new URLSearchParams([...own, ...chosen]);
  url.search = parameters.toString().replace(/%2C|%2F|%3A/g, decodeURIComponent);
  return url.href;
}

export function usualThreads(): number {
  return crossOriginIsolated ? Math.min(4, navigator.hardwareConcurrency) : 1;
}

export interface Settings {
  tasks: TaskName[];
  ep: ProviderName[];
  reference?: ProviderName;
  modelName: string;
  modelUrl: string;
  shapes: string[];
  updateModel: boolean;
  ortUrl: string;
  runTimes: number;
  warmupTimes: number;
  wasmThreads: number;
  device: (typeof devices)[number];
  power: (typeof powers)[number];
  layout: (typeof layouts)[number];
  rtol?: number;
  atol?: number;
  verbose: boolean;
}

/** Throws at the first field that makes no sense. */
export function settingsOf(form: Form): Settings {
  const refuse = (key: keyof Form, wanted: string, text = form[key]): never => {
    throw new Error(`“${key}” must be ${wanted}, not “${text}”.`);
  };
  const oneOf = <Name extends string>(key: keyof Form, names: readonly Name[], text = form[key]) =>
    spelled(names, text) ?? refuse(key, `one of ${names.join(", ")}`, text);
  const count = (key: keyof Form, least: number, most: number): number => {
    const number = /^\s*\d+\s*$/.test(form[key]) ? Number(form[key]) : NaN;
    if (number >= least && number <= most) return number;
    return refuse(key, `a whole number from ${least} to ${most}`);
  };
  const tolerance = (key: keyof Form): number | undefined => {
    const number = Number(form[key]);
    if (!form[key].trim()) return undefined;
    return number >= 0 && number < Infinity ? number : refuse(key, "a number, 0 or more");
  };
  const flag = (key: keyof Form): boolean =>
    ["true", "1"].includes(oneOf(key, ["true", "false", "1", "0"]));
  if (!listOf(form.tasks).length) throw new Error("Choose a task.");
  if (!listOf(form.ep).length) throw new Error("Choose a provider.");
  return {
    tasks: listOf(form.tasks).map((name) => oneOf("tasks", taskNames, name)),
    ep: listOf(form.ep).map((name) => oneOf("ep", providerNames, name)),
    reference: form.reference ? oneOf("reference", providerNames) : undefined,
    modelName: form.modelName.trim(),
    modelUrl: form.modelUrl.trim(),
    shapes: form.shapes.split(/[\s;]+/).filter(Boolean),
    updateModel: flag("updateModel"),
    ortUrl: form.ortUrl.trim(),
    runTimes: count("runTimes", 1, mostRuns),
    warmupTimes: count("warmupTimes", 0, mostRuns),
    wasmThreads: form.wasmThreads ? count("wasmThreads", 1, mostThreads) : usualThreads(),
    device: oneOf("device", devices),
    power: oneOf("power", powers),
    layout: oneOf("layout", layouts),
    rtol: tolerance("rtol"),
    atol: tolerance("atol"),
    verbose: flag("verbose"),
  };
}
