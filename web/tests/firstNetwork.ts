/** The steps of docs/first-network.md. */
import { expect, type Page } from "@playwright/test";
import { beside, clickOn, drag, spotOf, twin } from "./canvas";
import { addFromPalette, button, enter, inspector, run, submit } from "./steps";

export const ring = "0 1 1 0\n1 0 0 1\n1 0 0 1\n0 1 1 0";

/** Up to the dense layer that is wired wrongly. */
export async function buildWithMistake(page: Page): Promise<void> {
  const palette = page.getByRole("navigation", { name: "Palette" });
  await button(page, /^New model/).click();
  await button(page, "Skip").click();
  await button(page.getByRole("main").locator(".."), "Add an input").click();
  await button(page, "Grey picture").click();
  await submit(page, "Add an input", "Add", { Shape: "batch, 1, 4, 4" });
  await expect(inspector(page).getByRole("heading", { level: 2 })).toHaveText("input");
  await button(palette, "Convolution").click();
  await enter(inspector(page), "Filters", "2");
  await expect(inspector(page)).toContainText("float32[batch,2,4,4]");
  await addFromPalette(page, "Relu");

  await palette.getByRole("searchbox").clear();
  const item = await button(palette, "Dense").boundingBox();
  const place = beside(await spotOf(page, "box", "Relu"), 0, 150);
  await drag(page, beside(item ?? place, 40, 10), place);
  await expect(inspector(page)).toContainText("Nothing is connected to it yet");
  await enter(inspector(page), "Units", "3");
  await expect(inspector(page)).toContainText("float32[1,3]");
  await drag(page, await spotOf(page, "port", "out:Relu_out"), await spotOf(page, "box", "dense"));
  await expect(page.getByRole("main")).toContainText("It needs one flat row of numbers");
}

export async function fixAndRun(page: Page): Promise<void> {
  await button(page.getByRole("main"), "Insert Flatten").click();
  await expect(twin(page, "box", "Flatten")).toBeAttached();
  await clickOn(page, "box", "dense");
  await expect(inspector(page)).toContainText("float32[32,3]");
  await button(page.getByRole("navigation", { name: "Palette" }), "Output").click();
  await expect(button(page, "Remove the output")).toBeVisible();
  await page.getByRole("tab", { name: "Inputs and outputs" }).click();
  await button(page, "Type in").click();
  await expect(page.getByRole("textbox", { name: "Values" })).toBeFocused();
  await page.keyboard.type(ring);
  await run(page);
  await expect(page.getByRole("group", { name: "Output dense_out" })).toContainText("float32[1,3]");
}
