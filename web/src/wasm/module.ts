/** Loads the C core as WebAssembly, in a worker. src/apps/wasm/host.h is the other side. */
import type { FileSystem } from "./fileSystem";

/** What the core calls. */
export interface Host {
  deliver: (ticket: number, reply: number, size: number) => void;
  shouldPause: () => boolean;
  pause: () => Promise<void>;
  flock: (descriptor: number, operation: number) => number;
}

type Answer = (request: number, size: number, ticket: number) => void;

interface Exports {
  FS: FileSystem;
  _wasm_start: (threads: number) => number;
  _wasm_reserve: (size: number) => number;
  _wasm_answer: Answer;
  _wasm_is_free: () => number;
  /** These two are from src/apps/wasm/tools.js, where the module has been split. */
  fetchTools?: () => Promise<void>;
  standInsRunning?: number;
}

export interface CoreModule extends Exports {
  name: string;
  memory: WebAssembly.Memory;
  /** `_wasm_answer`, but able to pause. Absent where the browser cannot suspend WebAssembly. */
  answerWithPauses?: (...words: Parameters<Answer>) => Promise<void>;
}

export interface ModuleOptions {
  /** The address of the folder that holds onnxlab.wasm, with its last slash. */
  folder: string;
  /** Threads to have ready from the start. Others start when the worker is idle or pauses. */
  spareThreads: number;
}

type Import = (...words: never[]) => unknown;
const { Suspending, promising } = WebAssembly as {
  Suspending?: new (waits: Import) => object;
  promising?: (exported: Answer) => CoreModule["answerWithPauses"];
};

/** A module whose one function takes a vector, and gives its i32x4.relaxed_trunc_f32x4_s. */
// prettier-ignore
const relaxedProbe = new Uint8Array([
  0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0,
  10, 9, 1, 7, 0, 32, 0, 253, 129, 2, 11,
]);

const pagesPerMebibyte = 16;

/** Memory can be shared without isolation, so long as no other worker is given it. */
function makeMemory(): WebAssembly.Memory {
  // A phone may refuse to set the addresses aside.
  for (let mebibytes = 4096; ; mebibytes /= 2)
    try {
      const [initial, maximum] = [16 * pagesPerMebibyte, mebibytes * pagesPerMebibyte];
      return new WebAssembly.Memory({ initial, maximum, shared: true });
    } catch (error) {
      if (mebibytes <= 256) throw error;
    }
}

/** A module's files fit only each other, and the browser's cache may have some of an older build. */
function fetchLatest(address: string): Promise<Response> {
  return fetch(address, { cache: "no-cache" });
}

async function importLatest(address: string): Promise<unknown> {
  await (await fetchLatest(address)).arrayBuffer();
  return import(/* @vite-ignore */ address);
}

async function compile(address: string): Promise<WebAssembly.Module | undefined> {
  const response = await fetchLatest(address);
  // Some hosts answer every unknown path with the front page.
  if (!response.ok || response.headers.get("Content-Type")?.includes("html")) return undefined;
  // Not every host knows the type.
  const headers = { "Content-Type": "application/wasm" };
  const isTyped = response.headers.get("Content-Type") === headers["Content-Type"];
  return WebAssembly.compileStreaming(
    isTyped ? response : new Response(response.body, { headers }),
  );
}

function markPauses(imports: WebAssembly.Imports): void {
  for (const group of Object.values(imports) as Record<string, unknown>[])
    for (const [name, value] of Object.entries(group))
      if (Suspending && typeof value === "function" && "suspends" in value)
        group[name] = new Suspending(value as unknown as Import);
}

async function instantiate(
  name: string,
  { folder, spareThreads }: ModuleOptions,
  host: Host,
): Promise<CoreModule | undefined> {
  const glue = importLatest(`${folder}${name}.js`) as Promise<{
    default: (settings: object) => Promise<Exports>;
  }>;
  glue.catch(() => undefined);
  const compiled = await compile(`${folder}${name}.wasm`);
  if (!compiled) return undefined;
  const memory = makeMemory();
  // Without isolation the name is missing, and the script of an old Emscripten uses it.
  Object.assign(globalThis, { SharedArrayBuffer: memory.buffer.constructor });
  const make = (await glue).default;
  let answerWithPauses: CoreModule["answerWithPauses"];
  const exports = await make({
    host,
    spareThreads,
    wasmMemory: memory,
    instantiateWasm(
      imports: WebAssembly.Imports,
      done: (instance: WebAssembly.Instance, module: WebAssembly.Module) => void,
    ) {
      markPauses(imports);
      const instance = new WebAssembly.Instance(compiled, imports);
      answerWithPauses = promising?.(instance.exports.wasm_answer as Answer);
      done(instance, compiled);
      return instance.exports;
    },
  });
  return Object.assign(exports, { name, memory, answerWithPauses });
}

export async function loadModule(options: ModuleOptions, host: Host): Promise<CoreModule> {
  const isRelaxed = WebAssembly.validate(relaxedProbe);
  const module =
    (isRelaxed ? await instantiate("onnxlab-relaxed", options, host) : undefined) ??
    (await instantiate("onnxlab", options, host));
  if (module) return module;
  throw new Error("onnxlab.wasm is not beside this page. “make site” builds it.");
}
