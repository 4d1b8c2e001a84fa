/** The files of onnxruntime-web: our own copy, or those that `ortUrl` leads to. */
import { refusal, request, webAddress } from "../downloads";

/** Addresses, or the files themselves. Before version 1.19 there was no separate `glue`. */
export interface OrtFiles<Place = string | Blob> {
  script: Place;
  isModule: boolean;
  glue?: Place;
  wasm: Place;
}

export function ownFiles(provider: string): OrtFiles<string> {
  const at = (name: string): string => new URL(`runtimes/${name}`, location.href).href;
  const stem = `ort-wasm-simd-threaded${provider === "wasm" ? "" : ".asyncify"}`;
  return {
    script: at(provider === "wasm" ? "ort.wasm.min.js" : "ort.webgpu.min.js"),
    isModule: false,
    glue: at(`${stem}.js`),
    wasm: at(`${stem}.wasm`),
  };
}

/** A script, a checkout of ONNX Runtime, its npm package, or the folder of their scripts. */
function candidates(ortUrl: string): URL[] {
  const whole = ortUrl.replace(/^gh\//, "https://webatintel.github.io/ort-web/");
  const url = webAddress(whole, "ortUrl");
  if (/\.m?js$/.test(url.pathname)) return [url];
  url.pathname = url.pathname.replace(/\/?$/, "/");
  return ["ort.webgpu.min.js", "ort.all.min.js", "ort.min.js"].flatMap((name) =>
    ["", "dist/", "js/web/dist/"].map((folder) => new URL(folder + name, url)),
  );
}

async function findScript(ortUrl: string, signal: AbortSignal): Promise<[URL, string]> {
  const urls = candidates(ortUrl);
  for (const url of urls) {
    // A server may let other sites read its files, but not its refusals.
    const response = await request(url, signal).catch(() => undefined);
    signal.throwIfAborted();
    if (response?.ok && !response.headers.get("Content-Type")?.startsWith("text/html"))
      return [url, await response.text()];
  }
  throw new Error(
    `There is no onnxruntime-web at ${ortUrl}, such as ${urls[0].href}, ` +
      "or its server does not let other sites read it (CORS).",
  );
}

/** All are fetched before any of them runs, so what is asked for can tell nothing of the model. */
export async function foreignFiles(ortUrl: string, signal: AbortSignal): Promise<OrtFiles<Blob>> {
  const [url, text] = await findScript(ortUrl, signal);
  const beside = async (name: string, type: string): Promise<Blob> => {
    const response = await request(new URL(name, url), signal);
    if (!response.ok) throw refusal(new URL(name, url), response);
    return new Blob([await response.blob()], { type });
  };
  const glue = /ort-wasm[a-z.-]*\.mjs/.exec(text)?.[0];
  const oldWasm = ["ort-wasm-simd.jsep.wasm", "ort-wasm-simd.wasm"].find((one) =>
    text.includes(one),
  );
  const wasm = glue?.replace(/mjs$/, "wasm") ?? oldWasm;
  return {
    script: new Blob([text], { type: "text/javascript" }),
    isModule: url.pathname.endsWith(".mjs"),
    glue: glue && (await beside(glue, "text/javascript")),
    wasm: wasm ? await beside(wasm, "application/wasm") : new Blob(),
  } as OrtFiles<Blob>;
}
