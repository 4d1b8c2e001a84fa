/** Opening a Caffe2 model, which has to be told the shapes of its inputs. */
import { expect, type Page } from "@playwright/test";
import { mkdirSync, writeFileSync } from "node:fs";
import { test } from "./fixtures";
import { button, inspector, menu, submit } from "./steps";

const nets = {
  "init_net.pbtxt": `
    op { output: "w" type: "ConstantFill" arg { name: "shape" ints: [2, 3] } }
    op { output: "b" type: "ConstantFill" arg { name: "shape" ints: 2 } }`,
  "predict_net.pbtxt": `op { input: ["data", "w", "b"] output: "y" type: "FC" }`,
};
const title = "Shapes of the inputs";

async function answer(page: Page, shape: string): Promise<void> {
  await expect(page.getByLabel("data", { exact: true })).toHaveValue("1x3");
  await submit(page, title, "Open", { data: shape });
}

test("a folder or a pair of files opens once the shapes are given", async ({
  page,
  serve,
}, info) => {
  mkdirSync(info.outputPath("net"));
  for (const [name, text] of Object.entries(nets))
    writeFileSync(info.outputPath("net", name), text);
  await page.goto((await serve("net")).url);
  await answer(page, "1x4");
  await expect(page.getByRole("dialog", { name: title })).toContainText("operator 1 (FC");
  await submit(page, title, "Open", { data: "5x3" });
  await expect(inspector(page)).toContainText(/5\W+2/);

  await menu(page, "File", "Open…");
  await button(page, "Open this folder").click();
  await answer(page, "6x3");
  await expect(inspector(page)).toContainText(/6\W+2/);

  await menu(page, "File", "Start page");
  await page
    .locator(".start input[type=file]")
    .setInputFiles(Object.keys(nets).map((name) => info.outputPath("net", name)));
  await answer(page, "7x3");
  await expect(inspector(page)).toContainText(/7\W+2/);
});
