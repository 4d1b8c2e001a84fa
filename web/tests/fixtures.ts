/** Drives the real program in Chromium. Set ONNXLAB_BINARY to test another than build/onnxlab. */
import { test as base, expect, type Page } from "@playwright/test";
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const binary = resolve(root, process.env.ONNXLAB_BINARY ?? "build/onnxlab");

/** `open` shows a model, or the example. Any error or outside request then fails the test. */
export const test = base.extend<{ open: (model?: Uint8Array) => Promise<void> }>({
  open: async ({ page }, provide, info) => {
    const faults: string[] = [];
    const servers: { server: ChildProcess; exit: Promise<unknown> }[] = [];
    await provide(async (model) => {
      const path = info.outputPath("model.onnx");
      if (model) writeFileSync(path, model);
      const server = spawn(
        binary,
        ["open", ...(model ? [path] : []), "--port", "0", "--no-browser"],
        {
          cwd: info.outputPath(),
          env: { ...process.env, XDG_STATE_HOME: info.outputPath("state") },
        },
      );
      servers.push({ server, exit: once(server, "exit") });
      const [url] = (await once(createInterface(server.stdout), "line")) as [string];
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
      page.on("request", (request) => {
        if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
      });
      if (!model) await send(url, "example digits");
      await page.goto(url);
      await drawn(page);
    });
    await page.close();
    for (const { server, exit } of servers) {
      server.kill("SIGINT");
      expect(await exit).toEqual([0, null]);
    }
    expect(faults).toEqual([]);
  },
});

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
