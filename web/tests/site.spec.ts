/** What only the static site has to do. */
import { expect, type Locator, type Page } from "@playwright/test";
import { readdirSync, statSync, writeFileSync } from "node:fs";
import { clickOn, twin } from "./canvas";
import { drawn, oracle, root, test } from "./fixtures";
import { scalingModel } from "./onnx";
import { served } from "./staticHost";
import {
  addFromPalette,
  button,
  command,
  enter,
  inspector,
  menu,
  pick,
  run,
  submit,
  tab,
} from "./steps";

async function addTanh(page: Page): Promise<void> {
  await clickOn(page, "box", "scale");
  await addFromPalette(page, "Tanh");
}

async function expectTanh(page: Page): Promise<void> {
  await expect(twin(page, "box", "Tanh")).toBeAttached();
}

/** Runs a script in the core's worker before it starts. */
async function inWorker(page: Page, script: string): Promise<void> {
  await page.route(/worker-.*\.js$/, async (route) => {
    const response = await route.fetch();
    await route.fulfill({ response, body: `${script};\n${await response.text()}` });
  });
}

/** Until the page has reloaded, it shows other alerts. */
function restartNotice(page: Page): Locator {
  return page.getByRole("alert").filter({ hasText: "had to start again" });
}

function requested(page: Page): string[] {
  const names: string[] = [];
  page.context().on("request", (request) => names.push(request.url().replace(/.*\//, "")));
  return names;
}

async function expectDigitThree(page: Page): Promise<void> {
  await run(page);
  await expect(page.getByRole("group", { name: "Output probabilities" })).toContainText("[3]0.999");
}

test("each module is under 2 MB", () => {
  const names = readdirSync(`${root}/build/site`).filter((name) => /^onnxlab.*\.wasm$/.test(name));
  expect(names).toContain("onnxlab.wasm");
  for (const name of names) expect(statSync(`${root}/build/site/${name}`).size).toBeLessThan(2e6);
});

test("relaxed SIMD is used where the browser has it", async ({ page, open }) => {
  const names = requested(page);
  await open();
  await expectDigitThree(page);
  expect(names).toContain("onnxlab-relaxed.wasm");
  expect(names).not.toContain("onnxlab.wasm");
});

test("plain SIMD is used where it has not @threads", async ({ page, open }) => {
  await inWorker(page, "WebAssembly.validate = () => false");
  const names = requested(page);
  await open();
  await expectDigitThree(page);
  expect(names).toContain("onnxlab.wasm");
  expect(names).not.toContain("onnxlab-relaxed.wasm");
});

test("a large run has threads only with isolation @threads", async ({ page, show }, info) => {
  await inWorker(page, "Object.defineProperty(navigator, 'hardwareConcurrency', { value: 3 })");
  await page.addInitScript("Object.defineProperty(navigator, 'hardwareConcurrency', { value: 3 })");
  oracle("make_large_product");
  await show("product.onnx");
  await command(page, "run");
  await expect(await command(page, "assert all(y == 512)")).toContainText("holds");
  await expect.poll(() => page.workers().length).toBe(info.project.name === "site" ? 1 : 3);
});

test("edits, undo and inputs survive a reload, and a closed tab", async ({ page, open }) => {
  await open(scalingModel("scale", [2, -3, 0.5]));
  await page.reload();
  await drawn(page);
  await addTanh(page);
  await tab(page, "Inputs and outputs");
  await button(page, "Type in").click();
  await page.keyboard.type("1 2 4");
  await run(page);
  await expect(page.getByRole("group", { name: "Output y" })).toContainText("float32[1,3]");
  await page.reload();
  await expectTanh(page);
  await expect(await command(page, "print x")).toContainText(/1\W+2\W+4/);
  await button(page, "Undo").click();
  await expect(twin(page, "box", "Tanh")).toHaveCount(0);
  await button(page, "Redo").click();
  await expectTanh(page);

  const [url, other] = [page.url(), await page.context().newPage()];
  const unsaved = other.getByRole("region", { name: "Unsaved work" });
  await other.goto(url);
  await expect(button(other, /Handwritten digits/)).toBeVisible();
  await expect(unsaved).toHaveCount(0);
  await page.goto("about:blank");
  await expect(async () => {
    await other.reload();
    await expect(button(other, /Handwritten digits/)).toBeVisible();
    expect(await unsaved.allInnerTexts()).toEqual([expect.stringContaining("model.onnx")]);
  }).toPass();
  await button(unsaved, "Restore").click();
  await expectTanh(other);

  await menu(other, "File", "Start page");
  await button(unsaved, "Discard…").click();
  await submit(other, "Discard", "Discard");
  await expect(unsaved).toHaveCount(0);
  await other.reload();
  await expect(button(other, /Handwritten digits/)).toBeVisible();
  await expect(unsaved).toHaveCount(0);
});

test("weights in a side file open with their model, and outlast a reload", async ({
  page,
  show,
}, info) => {
  oracle("make_large_product", true);
  await show();
  const choose = (...names: string[]) => pick(page, ...names.map((name) => info.outputPath(name)));
  await choose("weights.bin", "product.onnx");
  await drawn(page);
  await button(page, "Skip").click();
  await command(page, "rename y z");
  await page.reload();
  await command(page, "run");
  await expect(await command(page, "assert all(z == 512)")).toContainText("holds");
});

test("a TFLite model opens and runs", async ({ page, show }) => {
  const [output, wanted] = oracle("make_tflite_model") as [string, number[]];
  await show("model.tflite");
  await tab(page, "Inputs and outputs");
  await button(page, "Type in").click();
  await page.keyboard.type("1 2 3 4");
  await run(page);
  await expect(page.getByRole("group", { name: /^Output / })).toContainText("float32[1,7]");
  for (const [index, value] of wanted.entries())
    await expect(
      await command(page, `assert abs(${output}[0, ${index}] - ${value}) < 1e-5`),
    ).toContainText("holds");
});

test("what needs the native program says so", async ({ page, open }, info) => {
  await open();
  await button(await tab(page, "Inputs and outputs"), "Change…").click();
  await expect(page.getByRole("radio", { name: /^ONNX Runtime/ })).toBeDisabled();
  await expect(page.getByRole("dialog")).toContainText("needs the native onnxlab program");
  await page.keyboard.press("Escape");
  writeFileSync(info.outputPath("sound.wav"), "RIFF\0\0\0\0WAVE");
  await page
    .getByRole("group", { name: "Input image" })
    .locator("input[type=file]")
    .setInputFiles(info.outputPath("sound.wav"));
  await expect(page.getByRole("alert")).toContainText("native onnxlab program");
  await menu(page, "File", "Export as C…");
  await expect(page.getByRole("dialog")).toContainText("needs the native onnxlab program");
});

test("a table in UTF-16 and an .npz feed an input", async ({ page, open }, info) => {
  await open(scalingModel("scale", [1, 2, 3]));
  oracle("make_archive", "x", { x: [[7, 8, 9]] });
  writeFileSync(info.outputPath("little.csv"), Buffer.from("\ufeff4;5;6\n", "utf16le"));
  writeFileSync(info.outputPath("big.csv"), Buffer.from("\ufeff1;2;3\n", "utf16le").swap16());
  const card = (await tab(page, "Inputs and outputs")).getByRole("group", { name: "Input x" });
  for (const [name, sum] of Object.entries({ "little.csv": 32, "big.csv": 14, "x.npz": 50 })) {
    await card.locator("input[type=file]").setInputFiles(info.outputPath(name));
    await expect(card).toContainText(name);
    await command(page, "run");
    await expect(await command(page, `assert sum(y) == ${sum}`)).toContainText("holds");
  }
});

test("a run that outgrows the memory fails, and loses nothing @threads", async ({ page, open }) => {
  await open(scalingModel("scale", [1, 2, 3]));
  await addTanh(page);
  // The second has 2^32 + 8 bytes, which is 8 in 32 bits.
  for (const rows of [400_000_000, 357_913_942]) {
    await command(page, `input x random ${rows}x3`);
    await expect(await command(page, "run")).toContainText(/out of memory|limit/);
  }
  await command(page, "input x random 2x3");
  await command(page, "weight size int64[3] [120000000,2,3]");
  await command(page, "add Expand x size -> wide");
  await command(page, "add Exp wide -> raised");
  await command(page, "add-output raised");
  await expect(await command(page, "run")).toContainText("out of memory");
  await command(page, "undo 4");
  await command(page, "run");
  await expect(await command(page, "assert finished")).toContainText("holds");
  await expectTanh(page);
});

test("a core that breaks starts again with the edits", async ({ page, open }) => {
  await open(scalingModel("scale", [1, 2, 3]));
  await addTanh(page);
  await page.workers()[0].evaluate("postMessage({ broken: 'unreachable' })");
  await expect(restartNotice(page)).toContainText("unreachable. Your edits are kept");
  await expectTanh(page);
});

test("a browser that cannot suspend WebAssembly can still stop", async ({ page, show }) => {
  await inWorker(page, "delete WebAssembly.Suspending; delete WebAssembly.promising");
  oracle("make_endless_loop");
  await show("endless.onnx");
  await command(page, "rename-node loop endless");
  await run(page);
  await button(page.getByRole("group", { name: "Progress" }), "Pause").click();
  await expect(page.getByRole("alert")).toContainText("only by starting onnxlab again");
  await clickOn(page, "box", "endless");
  await expect(inspector(page).getByLabel("Name", { exact: true })).toHaveValue("endless");
});

test("the page says so when the browser keeps no draft", async ({ page, open }) => {
  await inWorker(
    page,
    "IDBObjectStore.prototype.put = () => { throw new DOMException('', 'QuotaExceededError') }",
  );
  await open(scalingModel("scale", [1, 2, 3]));
  await addTanh(page);
  await expect(page.getByRole("alert")).toContainText("storage is full");
  await menu(page, "File", "Start page");
  await button(page, "Restore").click();
  await expectTanh(page);
});

test("the page works where all storage is forbidden", async ({ page, open }) => {
  const refusal = "new DOMException('', 'SecurityError')";
  await page.addInitScript(`for (const name of ["localStorage", "sessionStorage"])
    Object.defineProperty(window, name, { get() { throw ${refusal} } })`);
  await inWorker(
    page,
    `IDBFactory.prototype.open = () => { throw ${refusal} };
    navigator.locks.query = navigator.locks.request = () => Promise.reject(${refusal})`,
  );
  await open();
  await expectDigitThree(page);
  await command(page, "rename probabilities chances");
  await expect(page.getByRole("alert")).toContainText("forbids this site to store");
  await menu(page, "File", "Start page");
  await button(page, "Restore").click();
  await expect(page).toHaveTitle(/^• /);
});

test("tools that cannot be fetched are named, and lose nothing", async ({
  page,
  context,
  open,
}) => {
  await context.route(/-tools\.wasm$/, (route) => route.fulfill({ body: "<!doctype html>" }));
  await open(scalingModel("scale", [1, 2, 3]));
  await addTanh(page);
  await command(page, "run");
  await expect(await command(page, "assert finished")).toContainText("holds");
  await enter(page, "Command", "optimize");
  await expect(restartNotice(page)).toContainText("tools.wasm could not be fetched. Your edits");
  await expectTanh(page);
});

test("no file of the module comes from the cache unasked", async ({ page, open }) => {
  const files = [".js", ".wasm", "-tools.wasm"].map((ending) => `onnxlab-relaxed${ending}`);
  served.length = 0;
  await open();
  await expect.poll(() => served).toEqual(expect.arrayContaining(files));
  served.length = 0;
  await (await page.context().newPage()).goto(page.url());
  await expect.poll(() => served).toEqual(expect.arrayContaining(files));
  expect(served).not.toContain("index.html");
});

test("a duplicate of a tab leaves the edits to the first", async ({ page, open }) => {
  await open(scalingModel("scale", [1, 2, 3]));
  await addTanh(page);
  // A tab that a page opens gets a copy of its session, as a duplicate does.
  const opening = page.waitForEvent("popup");
  await page.evaluate(() => void window.open(location.href));
  const duplicate = await opening;
  await expect(duplicate.getByRole("alert")).toContainText("open in another tab");
  await duplicate.close();
  await page.reload();
  await expectTanh(page);
});
