/** Takes the pictures in docs/images. */
import { expect, type Page } from "@playwright/test";
import { resolve } from "node:path";
import { clickOn } from "../tests/canvas";
import { buildWithMistake, fixAndRun } from "../tests/firstNetwork";
import { root, test } from "../tests/fixtures";
import { button } from "../tests/steps";

async function take(page: Page, name: string, height = 800): Promise<void> {
  await page.mouse.move(640, 20);
  await expect(page.locator(".toast")).toHaveCount(0);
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
