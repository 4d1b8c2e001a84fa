/** Serves build/site as any static host might: from a sub-path, and knowing nothing of onnxlab. */
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";

const site = fileURLToPath(new URL("../../build/site", import.meta.url));
const subPath = "/some/where/";
const types: Partial<Record<string, string>> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};
const isolating = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

/** The files that have been asked for. */
export const served: string[] = [];

export async function hostSite(isolated: boolean): Promise<{ url: string; close: () => void }> {
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url ?? "", "http://host");
    const name = pathname.slice(subPath.length) || "index.html";
    const type = types[extname(name)] ?? "application/octet-stream";
    served.push(name);
    response.setHeader("Cache-Control", "max-age=600"); // As GitHub Pages has it.
    const isFile = request.method === "GET" && pathname.startsWith(subPath);
    (isFile ? readFile(join(site, name)) : Promise.reject(new Error())).then(
      (bytes) =>
        response.writeHead(200, { "Content-Type": type, ...(isolated && isolating) }).end(bytes),
      () => response.writeHead(404).end(),
    );
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  return {
    url: `http://127.0.0.1:${port}${subPath}`,
    close: () => shutDown(server),
  };
}

export function shutDown(server: Server): void {
  server.close();
  server.closeAllConnections();
}
