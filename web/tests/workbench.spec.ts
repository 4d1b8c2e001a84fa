import { expect, type Locator, type Page } from "@playwright/test";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { clickOn } from "./canvas";
import { built, drawn, oracle, root, test } from "./fixtures";
import { npyFile, scalingModel } from "./onnx";
import {
  button,
  chooseFile,
  idle,
  inspector,
  isOnSite,
  menu,
  run,
  settled,
  submit,
  tab,
} from "./steps";

function shownCells(page: Page): Locator {
  return page.getByRole("region", { name: "Table of values" }).getByRole("cell");
}

test("the example reads its sample digit, and shows it on the input's wire", async ({
  page,
  open,
}) => {
  await open();
  await clickOn(page, "box", "conv1");
  await expect(page.getByRole("heading", { level: 2 })).toHaveText("Conv");
  await expect(page.getByRole("region", { name: "Attributes" })).toContainText("pads");
  await expect(page.getByRole("region", { name: "Outputs" })).toContainText("float32[batch,");

  await run(page);
  await expect(page.getByRole("list", { name: "Largest values" })).toHaveText(/^\[3\]/);

  await clickOn(page, "box", "image");
  const file = readFileSync(resolve(root, "examples/digits/image.npy"));
  const pixels = new Float32Array(new Uint8Array(file.subarray(-256)).buffer);
  const leftPart = [...pixels].filter((_, index) => index % 8 < 4);
  await expect(shownCells(page)).toHaveText(leftPart.map(String));

  await page.reload();
  await drawn(page);
  // There the results were in the page's own worker.
  if (isOnSite()) await run(page);
  await page.keyboard.type("/probab");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("list", { name: "Largest values" })).toHaveText(/^\[3\]/);
});

test("typed numbers flow down a wire whose name is markup", async ({ page, open }) => {
  const name = `<img src="x" onerror="alert('hi')"><b>\\`;
  await open(scalingModel(name, [2, -3, 0.5]));
  await tab(page, "Inputs and outputs");
  await page.getByRole("button", { name: "Type in" }).click();
  await page.getByRole("textbox", { name: "Values" }).fill("1 2 3 4");
  await expect(page.getByRole("alert")).toContainText("a multiple of 3");
  await run(page);
  await expect(page.getByText("The input “x” is not ready.")).toBeVisible();
  await page.getByRole("textbox", { name: "Values" }).fill("1 2 3\n-4 -5 6");

  await clickOn(page, "wire", name);
  await expect(page.locator(".graph-hint")).toHaveText(name);
  await expect(page.getByRole("heading", { level: 2 })).toHaveText(name);
  await idle(page);
  await button(page.getByRole("region", { name: "Values" }), "Run").click();
  await expect(shownCells(page)).toHaveText(["2", "-6", "1.5", "-8", "15", "3"]);
  await expect(page.getByRole("region", { name: "Statistics" })).toContainText(
    "Smallest-8Largest15Mean1.25",
  );

  await settled(page);
  await page.getByRole("button", { name: /^From/ }).click();
  await page.getByRole("button", { name: /weights/ }).click();
  await expect(shownCells(page)).toHaveText(["2", "-3", "0.5"]);

  await page.getByRole("banner").getByRole("combobox").fill(name);
  await expect(page.getByRole("listbox").getByRole("option")).toContainText([name, name]);
  await expect(page.locator("b, img[src='x']")).toHaveCount(0);
});

test("a table of two million rows from a file scrolls to its end", async ({ page, open }) => {
  await open(scalingModel("scale", [1, 2, -1]));
  const rows = 2_000_000;
  const values = Float32Array.from({ length: 3 * rows }, (_, index) => Math.floor(index / 3));
  await tab(page, "Inputs and outputs");
  await page.getByRole("button", { name: "File", exact: true }).click();
  const choosing = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Choose a file…" }).click();
  await (
    await choosing
  ).setFiles({ name: "rows.npy", mimeType: "", buffer: npyFile([rows, 3], values) });
  await expect(page.getByRole("group", { name: "Input x" })).toContainText("float32[2000000,3]");
  await run(page);
  await page.getByRole("group", { name: "Output y" }).getByRole("button").click();
  await shownCells(page).first().click();
  await page.keyboard.press("End");
  await expect(page.getByRole("row").last().locator("*")).toHaveText([
    "1999999",
    "1999999",
    "3999998",
    "0",
  ]);
});

async function drop(page: Page, name: string, contents: Buffer): Promise<void> {
  const dataTransfer = await page.evaluateHandle(
    (file) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array(file.bytes)], file.name));
      return transfer;
    },
    { name, bytes: [...contents] },
  );
  await page.getByTestId("graph").dispatchEvent("drop", { dataTransfer });
}

test("a dropped file feeds the input, and an unfit one says why", async ({ page, open }) => {
  await open(scalingModel("scale", [1, 2, 3]));
  await drop(page, "wide.npy", npyFile([1, 4], new Float32Array(4)));
  await expect(page.getByRole("alert")).toContainText(/wide\.npy.*\[1,4\]/);
  await drop(page, "two.npy", npyFile([2, 3], new Float32Array([1, 1, 1, 2, -2, 2])));
  await expect(page.getByRole("alert")).toHaveCount(0);
  await run(page, "key");
  await expect(shownCells(page)).toHaveText(["1", "2", "3", "2", "0", "6"]);
});

test("a photograph of a digit is recognized, and takes options", async ({ page, open }) => {
  await open();
  await drop(page, "seven.jpg", readFileSync(resolve(root, "examples/digits/seven.jpg")));
  const card = page.getByRole("group", { name: "Input image" });
  await expect(card).toContainText("480 high and 640 wide");
  await run(page);
  await expect(page.getByRole("list", { name: "Largest values" })).toHaveText(/^\[7\]/);

  const options = card.getByLabel("Options");
  await options.fill("--range");
  await options.press("Enter");
  await expect(card.getByRole("alert")).toContainText("--range needs a value");
  await options.fill("--preset none --range=-1,1");
  await options.press("Enter");
  await expect(card).toContainText("stretched to 8x8 (bilinear); from -1 to 1");
});

test("a spreadsheet's table feeds the input", async ({ page, open }) => {
  await open(scalingModel("scale", [1, 2, 3]));
  await drop(page, "Table.CSV", Buffer.from("a;b;c\r\n1,5;2;3\r\n0;0;1\r\n"));
  await run(page, "key");
  await expect(shownCells(page)).toHaveText(["1.5", "4", "9", "0", "0", "3"]);
});

test("an archive feeds all the inputs, whether it is chosen or dropped", async ({ page, open }) => {
  oracle("make_archive", "first", { a: [5], b: [2] });
  oracle("make_archive", "second", { b: [1], a: [9], other: [0] });
  const inputs = ["a", "b"].map((name) => `add-input ${name} float32[1]`);
  await open(built([...inputs, "add Sub a b -> y", "add-output y"]));
  await button(await tab(page, "Inputs and outputs"), "All from a file…").click();
  await chooseFile(page, "first.npz");
  const card = page.getByRole("group", { name: "Input b" });
  await expect(card).toContainText("first.npz");
  await run(page);
  await expect(shownCells(page)).toHaveText(["3"]);
  await drop(page, "second.npz", readFileSync(test.info().outputPath("second.npz")));
  await expect(card).toContainText("second.npz");
  await run(page);
  await expect(shownCells(page)).toHaveText(["8"]);
});

test("the selection, and nodes that match a pattern, are kept in float32", async ({
  page,
  open,
}) => {
  const nodes = ["add Exp x -> a as raise", "add Abs a -> b as /norm/Abs", "add Log b -> y"];
  await open(built(["add-input x float16[2]", ...nodes, "add-output y"]));
  await clickOn(page, "box", "raise");
  await menu(page, "Model", "Keep in float32…");
  await submit(page, "Keep in float32", "Convert", { "And also": "*norm*" });
  await expect(page.getByText("2 nodes now work in float32, with 2 new casts")).toBeVisible();
  await expect(inspector(page).getByRole("region", { name: "Outputs" })).toContainText("float32");
});

test("a node with hundreds of inputs lists them when asked", async ({ page, open }) => {
  await open(built(["add-input x float32[2]", `add Sum ${"x ".repeat(200)} as total`]));
  await clickOn(page, "box", "total");
  const rows = inspector(page).locator(".slot");
  await expect(rows).toHaveCount(12);
  await button(inspector(page), /^Show all 20\d$/).click();
  await expect(rows).toHaveCount(200);
});
