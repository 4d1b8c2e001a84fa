/** What a user does in the shell, for the tests and the screenshots. */
import { expect, test, type Locator, type Page } from "@playwright/test";

/** Under playwright.site.config.ts, where there is no program and files go by the browser. */
export function isOnSite(): boolean {
  return test.info().project.name.endsWith("site");
}

/** Until the page has caught up with every edit and question, and has drawn the outcome. */
export async function settled(page: Page): Promise<void> {
  await page.evaluate(async () => {
    // What is asked after a change is asked once the next frame is out.
    for (let quiet = 0; quiet < 2;) {
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      quiet = document.documentElement.hasAttribute("data-updating") ? 0 : quiet + 1;
    }
  });
}

export function button(within: Page | Locator, name: string | RegExp): Locator {
  return within.getByRole("button", { name, exact: true });
}

export function inspector(page: Page): Locator {
  return page.getByRole("tabpanel", { name: "Inspect" });
}

export async function menu(page: Page, name: string, item: string | RegExp): Promise<void> {
  await settled(page);
  await page.getByRole("menubar").getByRole("menuitem", { name, exact: true }).click();
  await page.getByRole("menu").getByText(item, { exact: true }).click();
}

/** Replaces the text of a field, key by key. */
export async function type(within: Page | Locator, label: string, text: string): Promise<void> {
  const field = within.getByLabel(label, { exact: true });
  await settled(field.page());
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

/** Into the test's folder. */
export async function saveAs(page: Page, name: string, keys = "Shift+S"): Promise<void> {
  if (isOnSite()) {
    const downloading = page.waitForEvent("download");
    await page.keyboard.press("ControlOrMeta+S");
    await (await downloading).saveAs(test.info().outputPath(name));
    return;
  }
  await page.keyboard.press(`ControlOrMeta+${keys}`);
  await submit(page, "Save as", "Save", { Name: name.replace(/\.onnx$/, "") });
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
}

/** Clicks a tab of the side panel or the dock, and gives its panel. */
export async function tab(page: Page, name: string): Promise<Locator> {
  await page.getByRole("tab", { name }).click();
  return page.getByRole("tabpanel", { name });
}

/** Until no work is under way. If any takes a while, Run turns into Stop and others are disabled. */
export async function idle(page: Page): Promise<void> {
  await expect(page.locator("[data-working]")).toHaveCount(0);
}

export async function run(page: Page, how: "click" | "key" = "click"): Promise<void> {
  await idle(page);
  if (how === "key") await page.keyboard.press("ControlOrMeta+Enter");
  else await button(page.getByRole("banner"), "Run").click();
}

/** Through the browser's own picker. */
export async function pick(page: Page, ...paths: string[]): Promise<void> {
  const choosing = page.waitForEvent("filechooser");
  await button(page, /^From this computer/).click();
  await (await choosing).setFiles(paths);
}

/** In the dialog that asks for a file of the test's folder. */
export async function chooseFile(page: Page, name: string): Promise<void> {
  if (isOnSite()) await pick(page, test.info().outputPath(name));
  else await page.getByRole("group", { name: "Files" }).getByText(name, { exact: true }).dblclick();
}

/** Types a line at the console, and gives where its answer is. */
export async function command(page: Page, line: string): Promise<Locator> {
  const panel = await tab(page, "Console");
  const entries = page.getByRole("log").locator("> div");
  const entry = entries.nth(await entries.count());
  await enter(panel, "Command", line);
  await expect(entry.locator("p")).toHaveText(line);
  return entry.locator("pre");
}
