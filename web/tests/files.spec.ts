/** Opening, saving, and keeping unsaved work. */
import { expect, type Page } from "@playwright/test";
import { readFileSync, writeFileSync } from "node:fs";
import { drawn, test } from "./fixtures";
import { scalingModel } from "./onnx";
import { button, enter, inspector, menu, submit } from "./steps";

const original = scalingModel("scale", [1, 2, 3]);

function operators(page: Page) {
  return inspector(page).getByRole("region", { name: "Operators" });
}

/** With the keyboard alone. */
async function addNode(page: Page, name: string): Promise<void> {
  await page.keyboard.press("ControlOrMeta+K");
  await page.keyboard.type("add a node");
  await page.keyboard.press("Enter");
  await expect(
    page.getByRole("dialog", { name: "Pick a node" }).getByRole("option").first(),
  ).toBeVisible();
  await page.keyboard.type(name);
  await page.keyboard.press("Enter");
  await expect(inspector(page).getByRole("heading", { level: 2 })).toHaveText(name);
  await page.keyboard.press("Escape");
}

test("unsaved edits reach a second tab, and survive a reload and a kill @program", async ({
  page,
  serve,
  browser,
}, info) => {
  writeFileSync(info.outputPath("model.onnx"), original);
  const first = await serve("model.onnx");
  const other = await browser.newPage();
  await Promise.all([page.goto(first.url), other.goto(first.url)]);
  await Promise.all([drawn(page), drawn(other)]);
  await addNode(page, "Tanh");
  await expect(operators(other)).toContainText("Tanh");
  await other.close();
  await page.reload();
  await expect(operators(page)).toContainText("Tanh");

  await first.kill();
  await expect(page.getByRole("alert")).toContainText("does not answer");
  await page.goto((await serve("model.onnx")).url);
  await expect(operators(page)).not.toContainText("Tanh");
  await button(page, "Restore").click();
  await expect(operators(page)).toContainText("Tanh");

  await menu(page, "File", "Start page");
  await button(page.getByRole("region", { name: "Unsaved work" }), "Discard…").click();
  await submit(page, "Discard", "Discard");
  await expect(page.getByRole("region", { name: "Unsaved work" })).toHaveCount(0);
  await button(page.getByRole("region", { name: "Recent" }), /model\.onnx/).click();
  await expect(operators(page)).toContainText("Relu");
  expect(readFileSync(info.outputPath("model.onnx"))).toEqual(Buffer.from(original));
});

test("a file that another program has changed is replaced only when asked @program", async ({
  page,
  open,
}, info) => {
  await open(original);
  const path = info.outputPath("model.onnx");
  await button(inspector(page), /^y /).click();
  await enter(inspector(page), "Name", "x");
  await expect(inspector(page).getByRole("alert")).toContainText("'x'");
  await enter(inspector(page), "Name", "<b>mine</b>");
  await expect(button(page, "Not saved")).toBeVisible();
  const theirs = Buffer.from(scalingModel("theirs", [4, 5, 6]));
  writeFileSync(path, theirs);
  await expect(page.getByRole("alert")).toContainText("Another program has changed model.onnx");
  await page.keyboard.press("ControlOrMeta+S");
  await expect(page.getByRole("dialog")).toContainText("keep both");
  await expect(button(page, "Save as…")).toBeFocused();
  expect(readFileSync(path)).toEqual(theirs);
  await button(page, "Overwrite theirs").click();
  await expect(button(page, "Not saved")).toHaveCount(0);
  expect(readFileSync(path).toString()).toContain("<b>mine</b>");
  await expect(page.locator("b")).toHaveCount(0);
});

test("a model from the browser's computer opens, and downloads as it came", async ({
  page,
  serve,
}) => {
  await page.goto((await serve()).url);
  const upload = async (name: string, buffer: Buffer): Promise<void> => {
    const choosing = page.waitForEvent("filechooser");
    await button(page, /^From this computer/).click();
    await (await choosing).setFiles({ name, mimeType: "", buffer });
  };
  await upload("notes.onnx", Buffer.from("some text"));
  await expect(page.getByRole("alert")).toContainText("not an ONNX model");
  await upload("my modèl.onnx", Buffer.from(original));
  await drawn(page);
  for (const name of ["Next", "Next", "Next", "Done"])
    await button(page.getByRole("dialog", { name: "Tour" }), name).click();
  const downloading = page.waitForEvent("download");
  await menu(page, "File", "Download");
  const download = await downloading;
  expect(download.suggestedFilename()).toBe("my modèl.onnx");
  expect(readFileSync(await download.path())).toEqual(Buffer.from(original));
});

test("a page that loads during an endless edit can cancel it @program", async ({ page, open }) => {
  await open(original);
  // As the server does during an edit: all but `cancel` wait for their turn.
  const cancelled = page.waitForRequest((request) => / cancel\n/.test(request.postData() ?? ""), {
    timeout: 0,
  });
  await page.route("**/command", (route) => cancelled.then(() => route.continue()));
  await page.reload();
  await button(page, "Cancel that").click();
  await expect(operators(page)).toContainText("Relu");
  await page.unrouteAll({ behavior: "ignoreErrors" });
});
