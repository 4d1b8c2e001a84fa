/** Whether this browser has what a provider needs. They work in the page and in a worker. */
import type { Settings } from "../settings";

interface Adapter {
  features: ReadonlySet<string>;
  info?: { vendor: string; architecture: string; description: string; isFallbackAdapter?: boolean };
}

export interface Devices {
  gpu?: { requestAdapter: (options?: object) => Promise<Adapter | null> };
  ml?: { createContext: (options: object) => Promise<unknown> };
}

function lacking(name: string): Error {
  return new Error(
    isSecureContext
      ? `This browser has no ${name}.`
      : `${name} works only on a page that comes over https, or from this computer.`,
  );
}

export async function gpuAdapter(power: Settings["power"]): Promise<Adapter> {
  const { gpu } = navigator as Devices;
  if (!gpu) throw lacking("WebGPU");
  const adapter = await gpu.requestAdapter(power === "default" ? {} : { powerPreference: power });
  if (!adapter) throw new Error("This browser offers no WebGPU adapter.");
  return adapter;
}

export async function mlContext(device: string, power: string): Promise<unknown> {
  const { ml } = navigator as Devices;
  if (!ml) throw lacking("WebNN");
  return ml.createContext({ deviceType: device, powerPreference: power }).catch(() => {
    throw new Error(`This browser's WebNN has no device of the kind “${device}”.`);
  });
}
