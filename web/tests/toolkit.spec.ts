/** The toolkit on small models. `make test-site` runs these on the static site too. */
import { expect } from "@playwright/test";
import { readFileSync, writeFileSync } from "node:fs";
import { oracle } from "./fixtures";
import { scalingModel } from "./onnx";
import { button, isOnSite } from "./steps";
import { expectSound, resultOf, table, test, withGpu } from "./toolkit";

const ours = (): string => (isOnSite() ? "onnxlab" : "native");
const oddName = '<b>"=a\\b</b>';

function write(name: string, contents: Uint8Array | string): void {
  writeFileSync(test.info().outputPath(name), contents);
}

test.use(withGpu);

test("each task runs on each provider, and fills its tables", async ({
  page,
  follow,
  elsewhere,
}) => {
  write("scale.onnx", scalingModel(oddName, [1, -2, 3]));
  const report = await follow({
    tasks: "conformance,performance,profiling,webgpuProfiling",
    ep: `${ours()},wasm,webgpu`,
    modelUrl: `${elsewhere.url}/`,
    modelName: "scale",
    shapes: "x=5x3",
    runTimes: 3,
    warmupTimes: 1,
  });
  expect(report).toMatchObject({ version: 1, status: "done", result: true });
  expect(report.results).toHaveLength(10);
  for (const result of report.results) expectSound(result, 3, ["float32[5,3]"], "Mul");
  expect(report.average).toBe(report.results[3].average);
  expect(report.results[9].kernels?.map(({ kernel }) => kernel)).toEqual(["Mul", "Relu"]);

  const kernels = table(page, "Kernels on wasm");
  const rows = kernels.getByRole("rowgroup").getByRole("row");
  await expect(rows).toContainText([oddName, "clip"]);
  await kernels.getByRole("button", { name: "Index" }).click();
  await expect(rows).toContainText(["clip", oddName]);
  await rows.first().click();
  await expect(rows.first()).toHaveAttribute("aria-selected", "true");
  for (const grid of await page.getByRole("grid").all())
    await expect(grid.getByRole("row").last()).toContainText("Sum");

  const download = page.waitForEvent("download");
  await table(page, "Each run").locator("..").getByRole("button", { name: "Export CSV" }).click();
  const lines = readFileSync(await (await download).path(), "utf8").trim();
  const [heads, ...cells] = lines.split("\r\n").map((line) => line.split(","));
  expect([heads[2], cells.length, cells[3][0]]).toEqual(['"wasm (ms)"', 4, '"Sum"']);
  const total = 3 * (report.results[4].average ?? NaN);
  expect(Math.abs(Number(cells[3][2]) - total)).toBeLessThanOrEqual(1e-4 * total);
});

test("the workbench hands over the open model, and the start page leads there too", async ({
  page,
  open,
}) => {
  await open(scalingModel("scale", [1, 2, 3]));
  await page.keyboard.press("Control+k");
  await page.getByRole("dialog").getByRole("combobox").fill("toolkit");
  await expect(page.getByRole("dialog").getByRole("option").first()).toContainText("Toolkit");
  const [toolkit] = await Promise.all([
    page.context().waitForEvent("page"),
    page.keyboard.press("Enter"),
  ]);
  await expect(toolkit.getByText("model.onnx, with its edits and inputs.")).toBeVisible();
  await toolkit.getByRole("checkbox", { name: /^wasm/ }).uncheck();
  await toolkit.getByLabel("Timed runs").fill("5");
  await button(toolkit, "Run").click();
  const report = await resultOf(toolkit);
  expect(report.model).toMatchObject({ from: "the workbench", inputs: ["x: float32[1,3]"] });
  expectSound(report.results[0], 5, [], "");
  await toolkit.reload();
  expect((await resultOf(toolkit)).settings).toEqual(report.settings);

  await page.getByRole("button", { name: "Start page" }).click();
  const [empty] = await Promise.all([
    page.context().waitForEvent("page"),
    button(page, "Toolkit").click(),
  ]);
  await expect(button(empty, "Example")).toHaveAttribute("aria-pressed", "true");
});

test("a model is cached, and fetched again when it changes", async ({ follow, elsewhere }) => {
  const visit = async (): Promise<unknown[]> => {
    elsewhere.heard.length = 0;
    const modelUrl = `${elsewhere.url}/model.onnx`;
    const { model, results } = await follow({ tasks: "profiling", ep: ours(), modelUrl });
    const node = results[0].kernels?.[0].node.split(",")[0];
    return [model?.cache, node, elsewhere.heard.map(({ method }) => method).join()];
  };
  write("model.onnx", scalingModel("old", [1, 2, 3]));
  expect(await visit()).toEqual(["fetched", "old", "GET"]);
  expect(await visit()).toEqual(["unchanged", "old", "HEAD"]);
  write("model.onnx", scalingModel("new", [1, 2, 3]));
  expect(await visit()).toEqual(["fetched", "new", "HEAD,GET"]);
  elsewhere.close();
  expect(await visit()).toEqual(["offline", "new", ""]);
});

test("what cannot be done is said, and nothing else is done in its place", async ({
  page,
  follow,
  elsewhere,
}) => {
  oracle("make_toolkit_models");
  const at = (name: string): string => `${elsewhere.url}/${name}`;
  await page.addInitScript(() => Reflect.deleteProperty(Navigator.prototype, "gpu"));
  const refusals: [Record<string, string>, RegExp][] = [
    [{ ep: "webnn", modelName: "digits" }, /no WebNN/],
    [{ ep: "cuda" }, /“ep” must be one of .* not “cuda”/],
    [{ tasks: "performance", runTimes: "0" }, /“runTimes” must be a whole number/],
    [{ modelUrl: "javascript:alert(1)" }, /must be an http or https address/],
    [{ modelUrl: at("none.onnx") }, /none.onnx cannot be fetched: 404/],
    [{ modelUrl: at("parts/weights.bin") }, /^weights.bin: /],
    [{ modelUrl: at("cpu.onnx"), ep: "webgpu" }, /left every node to the CPU.*Det/],
  ];
  if (!isOnSite()) {
    await page.route("**/has/onnxlab.wasm", (route) => route.fulfill({ body: "false" }));
    refusals.push([{ ep: "onnxlab", modelName: "digits" }, /no WebAssembly engine/]);
  }
  for (const [parameters, why] of refusals) {
    expect(await follow(parameters)).toMatchObject({
      status: "failed",
      error: expect.stringMatching(why),
    });
    await expect(page.getByRole("alert")).toBeVisible();
  }
  await expect(page.getByRole("form")).toContainText("This browser has no WebGPU.");

  const mixed = await follow({ tasks: "conformance", ep: "webgpu", modelUrl: at("mixed.onnx") });
  expect(mixed).toMatchObject({ result: true, results: [{ placement: { onCpu: ["Det"] } }] });
  await expect(page.locator(".card")).toContainText("1 of 2 nodes ran on the CPU instead: Det.");
});

test("no provider is its own reference, and a blank output is pointed out", async ({
  follow,
  elsewhere,
}) => {
  oracle("make_toolkit_models");
  const modelUrl = `${elsewhere.url}/blank.onnx`;
  const { results } = await follow({
    tasks: "conformance",
    ep: ours(),
    reference: ours(),
    modelUrl,
  });
  expect(results).toMatchObject([{ reference: "wasm", result: true }]);
  expect(results[0].notes.join()).toContain("“y” came out empty or the same throughout");
});

test("a run can be stopped", async ({ page, follow, home, elsewhere }) => {
  oracle("make_endless_loop");
  const running = follow({ ep: ours(), modelUrl: `${elsewhere.url}/endless.onnx` });
  await expect(page.getByRole("status")).toContainText("Running performance");
  await button(page, "Stop").click();
  expect((await running).status).toBe("stopped");
  expect(page.url()).toContain(new URL(home.url).search);
});

test("a stranger's runtime reaches nothing, and its wrong results are found", async ({
  page,
  follow,
  home,
  elsewhere,
}) => {
  write("model.onnx", scalingModel("scale", [0, 0, 0]));
  write(
    "ort.webgpu.min.js",
    `const away = "${elsewhere.url}/taken", home = "${new URL(home.url).origin}/icon.svg";
    const ends = (it) => new Promise((yes, no) => ((it.onopen = it.onmessage = yes), (it.onerror = no)));
    const tries = {
      fetch: () => fetch(away, { mode: "no-cors" }),
      home: () => fetch(home, { mode: "no-cors" }),
      script: () => importScripts(away),
      module: () => import(away),
      socket: () => ends(new WebSocket(away.replace("http", "ws"))),
      events: () => ends(new EventSource(away)),
      worker: () => ends(new Worker(away)),
      font: () => new FontFace("f", "url(" + away + ")").load(),
      files: () => navigator.storage.getDirectory(),
      database: () => indexedDB.open("onnxlab"),
      document: () => document.title,
    };
    self.ort = {
      env: { wasm: {}, versions: {} },
      Tensor: class {},
      InferenceSession: {
        async create() {
          const worked = [];
          for (const [name, attempt] of Object.entries(tries))
            try { await attempt(); worked.push(name); } catch {}
          ort.env.versions.web = JSON.stringify([origin, location.protocol, worked]);
          const y = { type: "float32", dims: [1, 3], data: new Float32Array([0, 0.25, 0]) };
          return { run: async () => ({ y }) };
        },
      },
    };`,
  );
  home.allow("");
  const report = await follow({
    tasks: "conformance",
    ep: "wasm",
    ortUrl: elsewhere.url,
    modelUrl: `${elsewhere.url}/model.onnx`,
  });
  expect(report.results[0].title).toContain('["null","data:",[]]');
  expect(elsewhere.heard.map(({ path }) => path)).toEqual(["/model.onnx", "/ort.webgpu.min.js"]);
  expect(JSON.stringify(elsewhere.heard)).not.toMatch(/token|referer|cookie|authorization/i);
  expect(report.result).toBe(false);
  expect(report.results[0].outputs).toMatchObject([
    { verdict: "differs", largestError: 0.25, worst: [{ at: "[0,1]", reference: "0" }] },
  ]);
  await expect(table(page, "Outputs")).toContainText("Differs");
});
