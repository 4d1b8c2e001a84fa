/** What the toolkit's tests share. Every server here is one that a test starts on loopback. */
import { expect, type Locator, type Page } from "@playwright/test";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import config from "../playwright.config";
import type { Report, Result, Timing } from "../src/toolkit/tasks";
import { test as base, root, type Server } from "./fixtures";
import { shutDown } from "./staticHost";

export type Json = Report & Partial<Timing> & { version: number; result?: boolean };

interface Elsewhere {
  url: string;
  heard: { method?: string; path: string; headers: IncomingHttpHeaders }[];
  close: () => void;
}

interface Fixtures {
  /** Another origin, with the test's folder at its root and npm's onnxruntime-web at /ort/. */
  elsewhere: Elsewhere;
  /** The workbench's address, with nothing open. */
  home: Server;
  /** Follows a link to the toolkit, and gives what a script would read. */
  follow: (parameters: Record<string, string | number>) => Promise<Json>;
}

export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads the pattern.
  elsewhere: async ({}, provide, info) => {
    const heard: Elsewhere["heard"] = [];
    const server = createServer(({ method, url: path = "", headers }, response) => {
      heard.push({ method, path, headers });
      const file = path.startsWith("/ort/")
        ? join(root, "web/node_modules/onnxruntime-web", path.slice(5))
        : join(info.outputPath(), path);
      response.setHeader("Access-Control-Allow-Origin", "*");
      response.setHeader("Access-Control-Expose-Headers", "ETag");
      if (!existsSync(file) || !statSync(file).isFile()) return void response.writeHead(404).end();
      const bytes = readFileSync(file);
      const tag = `"${createHash("sha1").update(bytes).digest("hex")}"`;
      response.writeHead(200, { ETag: tag, "Content-Length": bytes.length }).end(bytes);
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    const close = (): void => shutDown(server);
    await provide({
      url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      heard,
      close,
    });
    close();
  },

  home: async ({ serve, elsewhere }, provide) => {
    const server = await serve();
    for (const origin of [elsewhere.url, "null"]) server.allow(origin);
    await provide(server);
  },

  follow: async ({ page, home }, provide) => {
    await provide(async (parameters) => {
      const url = new URL(home.url);
      url.pathname += "toolkit.html";
      for (const [key, value] of Object.entries(parameters)) url.searchParams.set(key, `${value}`);
      await page.goto(url.href);
      return resultOf(page);
    });
  },
});

/** Gives Chromium's software adapter to WebGPU. No version of it then has WebNN. */
export const withGpu = {
  launchOptions: {
    ...config.use?.launchOptions,
    args: [
      "--enable-unsafe-webgpu",
      "--use-webgpu-adapter=swiftshader",
      "--disable-blink-features=MachineLearningNeuralNetwork",
    ],
  },
};

export async function resultOf(page: Page): Promise<Json> {
  return JSON.parse(await page.locator("#result").innerText({ timeout: 0 })) as Json;
}

export function table(page: Page, label: string): Locator {
  return page.getByRole("grid", { name: label, exact: true });
}

function total(numbers: number[]): number {
  return numbers.reduce((sum, number) => sum + number, 0);
}

/** What must hold of any model's result, given its outputs' types and an operator that it has. */
export function expectSound(
  result: Result,
  runs: number,
  shapes: string[],
  operator: string,
): void {
  expect(result.error).toBeUndefined();
  if (result.ep === "webgpu") expect(result.placement?.nodes).toBeGreaterThan(0);
  if (result.task === "conformance") {
    expect(result.reference).not.toBe(result.ep);
    expect(result.outputs).toMatchObject(shapes.map((shape) => ({ shape, verdict: "agrees" })));
  } else if (result.task === "performance") {
    const ranked = [...(result.runs ?? [])].sort((a, b) => a - b);
    expect(ranked).toHaveLength(runs);
    expect([result.best, result.median]).toEqual([ranked[0], ranked[(runs - 1) / 2]]);
    expect(Math.abs((result.average ?? NaN) * runs - total(ranked))).toBeLessThanOrEqual(
      1e-4 * total(ranked),
    );
    expect(result.load).toBeGreaterThan(0);
    expect(result.first).toBeGreaterThanOrEqual(0);
  } else {
    const { kernels = [], byKernel = [] } = result;
    const provider = { wasm: "CPU", webgpu: "WebGpu" }[result.ep as string] ?? result.ep;
    expect(kernels.map(({ index }) => index)).toEqual([...kernels.keys()]);
    expect(kernels.find(({ kernel }) => kernel.includes(operator))).toMatchObject({
      provider,
      shapes: expect.stringMatching(/^\d+x\d.* → \d/),
    });
    expect(total(byKernel.map(({ count }) => count))).toBe(kernels.length);
    // A coarse clock may see no time pass at all.
    if (total(kernels.map(({ time }) => time)))
      expect(total(byKernel.map(({ percentage }) => percentage))).toBeCloseTo(100, 2);
  }
}
