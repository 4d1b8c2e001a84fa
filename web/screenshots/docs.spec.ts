/** Takes the pictures in docs/images. */
import { expect, type Page } from "@playwright/test";
import { renameSync } from "node:fs";
import { resolve } from "node:path";
import { clickOn } from "../tests/canvas";
import { buildWithMistake, fixAndRun } from "../tests/firstNetwork";
import { drawn, oracle, root, test } from "../tests/fixtures";
import { button, chooseFile, run, tab } from "../tests/steps";

async function take(page: Page, name: string, height = 800): Promise<void> {
  await page.mouse.move(640, 20);
  await expect(page.locator(".toast:not(.debug-bar)")).toHaveCount(0);
  await page.waitForTimeout(500);
  const clip = { x: 0, y: 0, width: 1280, height };
  await page.screenshot({ path: resolve(root, `docs/images/${name}.png`), clip });
}

test("workbench", async ({ page, open }) => {
  await open();
  await page.keyboard.press("ControlOrMeta+Enter");
  await expect(page.getByRole("list", { name: "Largest values" })).toBeVisible();
  await clickOn(page, "wire", "strokes");
  await take(page, "workbench");
});

test("toolkit", async ({ page, serve }, info) => {
  test.skip(!oracle("fill_shared_graph", "mobilenet_v2"), "../shared is not present");
  renameSync(info.outputPath("mobilenet_v2/model.onnx"), info.outputPath("mobilenet_v2.onnx"));
  const url = (await serve("mobilenet_v2.onnx")).url.replace("/?", "/toolkit.html?");
  const query = "tasks=performance,conformance&ep=onnxlab,native,wasm&runTimes=3&warmupTimes=10";
  await page.goto(`${url}&${query}`);
  await page.locator("#result").waitFor({ timeout: 100_000 });
  await take(page, "toolkit");
});

test("debugging", async ({ page, serve }) => {
  oracle("make_overflowing_model");
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto((await serve("half.onnx")).url);
  await drawn(page);
  await (await tab(page, "Debug")).getByLabel("Stop on NaN or infinity").check();
  await run(page);
  await expect(page.getByRole("group", { name: "Makes raised" })).toContainText("infinite");
  await take(page, "debugging");
});

test("comparing", async ({ page, serve }) => {
  oracle("make_wrong_fold");
  await page.goto((await serve("optimized.onnx")).url);
  await drawn(page);
  const panel = await tab(page, "Compare");
  await panel.getByLabel("With").selectOption("The model it was made from");
  await button(panel, "Compare").click();
  await chooseFile(page, "original.onnx");
  await button(panel, "Go to the node").click();
  await take(page, "comparing");
});

test("first network", async ({ page, serve }) => {
  await page.goto((await serve()).url);
  await expect(button(page, /^Handwritten digits/)).toBeVisible();
  await take(page, "start", 540);
  await buildWithMistake(page);
  await take(page, "first-network-problem");
  await fixAndRun(page);
  await clickOn(page, "wire", "Relu_out");
  await take(page, "first-network-values");
});
