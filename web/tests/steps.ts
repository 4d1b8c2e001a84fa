/** What a user does in the shell, for the tests and the screenshots. */
import { expect, type Locator, type Page } from "@playwright/test";

export function button(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole("button", { name, exact: true });
}

export function inspector(page: Page): Locator {
  return page.getByRole("tabpanel", { name: "Inspect" });
}

export async function menu(page: Page, name: string, item: string | RegExp): Promise<void> {
  await page.getByRole("menubar").getByRole("menuitem", { name, exact: true }).click();
  await page.getByRole("menu").getByText(item, { exact: true }).click();
}

/** Replaces the text of a field, key by key. */
export async function type(within: Page | Locator, label: string, text: string): Promise<void> {
  const field = within.getByLabel(label, { exact: true });
  await field.click();
  await field.press("ControlOrMeta+A");
  await field.pressSequentially(text);
}

export async function enter(within: Page | Locator, label: string, text: string): Promise<void> {
  await type(within, label, text);
  await within.getByLabel(label, { exact: true }).press("Enter");
}

/** Fills in the open dialog, and presses its main button. */
export async function submit(
  page: Page,
  title: string,
  action: string,
  fields: Record<string, string> = {},
): Promise<void> {
  const dialog = page.getByRole("dialog", { name: title });
  for (const [label, text] of Object.entries(fields)) await type(dialog, label, text);
  await button(dialog, action).click();
}

/** Searches the palette, and clicks the item, which is then added after the selection. */
export async function addFromPalette(page: Page, name: string): Promise<void> {
  await type(page, "Search the palette", name);
  await button(page.getByRole("navigation", { name: "Palette" }), name).click();
  await expect(inspector(page).getByRole("heading", { level: 2 })).toHaveText(name);
}

export async function showModel(page: Page): Promise<void> {
  await button(inspector(page), "Back to the model").click();
}

export async function saveAs(page: Page, name: string): Promise<void> {
  await page.keyboard.press("ControlOrMeta+Shift+S");
  await submit(page, "Save as", "Save", { Name: name });
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
}

/** Clicks a tab of the side panel or the dock, and gives its panel. */
export async function tab(page: Page, name: string): Promise<Locator> {
  await page.getByRole("tab", { name }).click();
  return page.getByRole("tabpanel", { name });
}

export async function run(page: Page): Promise<void> {
  await button(page.getByRole("banner"), "Run").click();
}

/** In the dialog that lists a folder. */
export async function chooseFile(page: Page, name: string): Promise<void> {
  await page.getByRole("group", { name: "Files" }).getByText(name, { exact: true }).dblclick();
}

/** Types a line at the console, and gives where its answer is. */
export async function command(page: Page, line: string): Promise<Locator> {
  await enter(await tab(page, "Console"), "Command", line);
  const entry = page.getByRole("log").locator("> div").last();
  await expect(entry.locator("p")).toHaveText(line);
  return entry.locator("pre");
}
