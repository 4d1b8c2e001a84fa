/** Drives the real program in Chromium. Set ONNXLAB_BINARY to test another than build/onnxlab. */
import { test as base, expect, type Page } from "@playwright/test";
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { hostSite } from "./staticHost";
import { button, isOnSite, pick } from "./steps";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const binary = resolve(root, process.env.ONNXLAB_BINARY ?? "build/onnxlab");

export interface Server {
  url: string;
  pid: number | undefined;
  kill: () => Promise<void>;
  /** Requests to this origin, and errors from it, are then no faults. */
  allow: (origin: string) => void;
}

interface Fixtures {
  /**
   * Runs `onnxlab open` in the test's folder, or hosts the static site. Any error or outside
   * request then fails the test.
   */
  serve: (...words: string[]) => Promise<Server>;
  /** Shows a file of the test's folder, or the start page. */
  show: (name?: string) => Promise<void>;
  /** Shows a model, or the example. */
  open: (model?: Uint8Array) => Promise<void>;
}

export const test = base.extend<Fixtures>({
  serve: async ({ page }, provide, info) => {
    const faults: string[] = [];
    const running = new Map<ChildProcess, Promise<unknown>>();
    const origins = new Set<string>();
    const killed: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      const isExpected = killed.some((origin) => message.location().url.startsWith(origin));
      if (message.type() === "error" && !isExpected) faults.push(message.text());
    });
    page.on("request", (request) => {
      if (!origins.has(new URL(request.url()).origin)) faults.push(request.url());
    });
    const site = isOnSite() && (await hostSite(info.project.name.includes("isolated")));
    if (site) origins.add(new URL(site.url).origin);
    const allow = (origin: string): void => {
      origins.add(origin);
      killed.push(origin);
    };
    await provide(async (...words) => {
      if (site) return { url: site.url, pid: undefined, kill: () => Promise.resolve(), allow };
      const server = spawn(binary, ["open", ...words, "--port", "0", "--no-browser"], {
        cwd: info.outputPath(),
        env: { ...process.env, XDG_STATE_HOME: info.outputPath(".state") },
      });
      const exit = once(server, "exit");
      running.set(server, exit);
      const [url] = (await once(createInterface(server.stdout), "line")) as [string];
      origins.add(new URL(url).origin);
      const kill = async (): Promise<void> => {
        killed.push(new URL(url).origin);
        running.delete(server);
        server.kill("SIGKILL");
        await exit;
      };
      return { url, pid: server.pid, kill, allow };
    });
    await page.close();
    if (site) site.close();
    for (const [server, exit] of running) {
      server.kill("SIGINT");
      expect(await exit).toEqual([0, null]);
    }
    expect(faults).toEqual([]);
  },

  show: async ({ page, serve }, provide, info) => {
    await provide(async (name) => {
      await page.goto((await (name ? serve(name) : serve())).url);
      if (name && isOnSite()) {
        const samples = readdirSync(info.outputPath()).filter((file) => file.endsWith(".npy"));
        const paths = [name, ...samples].map((file) => info.outputPath(file));
        await fromStartPage(page, () => pick(page, ...paths));
      } else if (name) await drawn(page);
    });
  },

  open: async ({ page, serve, show }, provide, info) => {
    await provide(async (model) => {
      if (model) {
        writeFileSync(info.outputPath("model.onnx"), model);
        await show("model.onnx");
      } else if (isOnSite()) {
        await show();
        await fromStartPage(page, () => button(page, /Handwritten digits/).click());
      } else {
        const { url } = await serve();
        await send(url, "example digits");
        await page.goto(url);
        await drawn(page);
      }
    });
  },
});

async function fromStartPage(page: Page, choose: () => Promise<void>): Promise<void> {
  await choose();
  await drawn(page);
  await button(page, "Skip").click();
  await page.getByTestId("graph").focus();
}

async function send(url: string, line: string): Promise<void> {
  const { origin, searchParams } = new URL(url);
  const headers = { Authorization: `Bearer ${searchParams.get("token") ?? ""}` };
  await fetch(`${origin}/command`, { method: "POST", headers, body: line });
}

export async function drawn(page: Page): Promise<void> {
  await expect
    .poll(() => page.evaluate(() => performance.getEntriesByName("graph-drawn").length))
    .toBe(1);
}

/** Runs a function of tests/e2e/page_oracles.py in the test's folder, and gives its result. */
export function oracle(name: string, ...values: unknown[]): unknown {
  const python = process.env.ONNXLAB_PYTHON ?? resolve(root, ".venv/bin/python");
  const script = resolve(root, "tests/e2e/page_oracles.py");
  const printed = execFileSync(python, [script, name, JSON.stringify(values)], {
    cwd: test.info().outputPath(),
    env: { ...process.env, ONNXLAB_BINARY: binary },
    encoding: "utf8",
  });
  return JSON.parse(printed);
}

/** A model that the editing language builds. */
export function built(lines: string[]): Uint8Array {
  const [script, path] = ["script.txt", "built.onnx"].map((name) => test.info().outputPath(name));
  writeFileSync(script, lines.join("\n"));
  rmSync(path, { force: true });
  execFileSync(binary, ["edit", "-f", script, "-o", path], { stdio: "pipe" });
  return readFileSync(path);
}
