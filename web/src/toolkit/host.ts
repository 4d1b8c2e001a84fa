/** What the page has around it: the program, or only a static host. */
import { Core, messageOf } from "../core/core";
import { httpTransport } from "../core/transport";
import { startWorker } from "../wasm/start";
import { workbenchInTab, workbenchOf, type Workbench } from "./handover";
import { gpuAdapter, mlContext } from "./ort/devices";
import type { ProviderName } from "./settings";

export interface Host {
  isNative: boolean;
  /** The core that reads the model and judges the outputs, for one run. */
  startCore: () => { core: Core; close: () => void };
  workbench?: Workbench;
  workbenchUrl: string;
  /** Of the workbench's model, or "". */
  openTitle: string;
  /** Why a provider cannot be used here. */
  lacks: Partial<Record<ProviderName, string>>;
}

async function programHas(file: string): Promise<boolean> {
  return (await (await fetch(`has/${file}`)).text()) === "true";
}

async function inProgram(token: string): Promise<Omit<Host, "openTitle">> {
  const core = new Core(httpTransport(token));
  const lacks: Host["lacks"] = {};
  if (!(await programHas("onnxlab.wasm")))
    lacks.onnxlab = "This onnxlab has no WebAssembly engine. “make site” builds it.";
  return {
    isNative: true,
    startCore: () => ({ core, close: () => undefined }),
    workbench: workbenchOf(core),
    workbenchUrl: `./?${new URLSearchParams({ token })}`,
    lacks,
  };
}

function onSite(channel: string | null): Omit<Host, "openTitle"> {
  return {
    isNative: false,
    startCore() {
      const { transport, close } = startWorker({ threads: 1 });
      return { core: new Core(transport), close };
    },
    workbench: channel ? workbenchInTab(channel) : undefined,
    workbenchUrl: "./",
    lacks: { native: "The native engine needs “onnxlab open”." },
  };
}

export async function findHost(): Promise<Host> {
  const parameters = new URLSearchParams(location.search);
  const host =
    import.meta.env.MODE === "site"
      ? onSite(parameters.get("workbench"))
      : await inProgram(parameters.get("token") ?? "");
  const openTitle = await host.workbench?.title().catch(() => "");
  return { ...host, openTitle: openTitle ?? "" };
}

/** Asking for a device can take a while, so the form does not wait for it. */
export async function lackingDevices(): Promise<Host["lacks"]> {
  const [webgpu, webnn] = await Promise.all(
    [gpuAdapter("default"), mlContext("cpu", "default")].map((device) =>
      device.then(() => undefined, messageOf),
    ),
  );
  return { webgpu, webnn };
}
