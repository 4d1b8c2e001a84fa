import type { ProviderName, TaskName } from "./settings";

export const taskLabels: Record<TaskName, [title: string, about: string]> = {
  conformance: ["Conformance", "Every output, against a reference provider"],
  performance: ["Performance", "The time to load, and that of each run"],
  ortProfiling: ["Profiling", "The time and the provider of each kernel"],
  webgpuProfiling: ["WebGPU profiling", "Each kernel, on the GPU's own clock"],
};

export const providerLabels: Record<ProviderName, string> = {
  onnxlab: "Our engine, as WebAssembly",
  native: "Our engine, in the program",
  wasm: "onnxruntime-web on the CPU",
  webgpu: "onnxruntime-web on the GPU",
  webnn: "onnxruntime-web through WebNN",
};
