import { expect, type Page } from "@playwright/test";
import { readFileSync } from "node:fs";
import { beside, clickOn, drag, said, spotOf, twin } from "./canvas";
import { built, test } from "./fixtures";
import { button, inspector, menu } from "./steps";

const chain = [
  "add-input x float32[N,4]",
  "weight w float32[4,3] ones",
  "add MatMul x w -> a as dense",
  "add Relu a -> b as relu",
  "add Neg b -> y as neg",
  "add-output y",
];

async function expectGraph(page: Page, ...parts: (string | RegExp)[]): Promise<void> {
  for (const part of parts)
    await expect.poll(() => said(page, "list"), { intervals: [30] }).toMatch(part);
}

async function expectAt(page: Page, name: string, spot: { x: number; y: number }): Promise<void> {
  await expect.poll(() => spotOf(page, "box", name), { intervals: [30] }).toEqual(spot);
}

async function pick(page: Page, name: string): Promise<void> {
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("combobox").fill(name);
  await expect(dialog.getByRole("option").first()).toContainText(name);
  await page.keyboard.press("Enter");
}

test("the background pans, the wheel zooms, and the minimap leads to the end @program", async ({
  page,
  open,
}) => {
  const relus = Array.from({ length: 60 }, (_, i) => `add Relu v${i} -> v${i + 1} as r${i}`);
  await open(built(["add-input v0 float32[2]", ...relus]));
  const start = await spotOf(page, "box", "r1");
  await drag(page, beside(start, -150), beside(start, -50, 60));
  await expectAt(page, "r1", beside(start, 100, 60));
  await page.mouse.wheel(0, 45);
  await expectAt(page, "r1", beside(start, 100, 15));
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await expect(page.getByTestId("zoom")).toHaveText("128%");
  await page.getByRole("img", { name: "Minimap" }).click({ position: { x: 56, y: 160 } });
  await expect(twin(page, "box", "r59")).toBeAttached();
  await page.getByRole("button", { name: "Show the whole graph" }).click();
  await expect(page.locator("[data-box]")).toHaveCount(61);

  await page.keyboard.type("/r58");
  await page.keyboard.press("Enter");
  await expect(page.getByTestId("zoom")).toHaveText("100%");
  await said(page, "extract --to v3");
  await expect(twin(page, "box", "r1")).toBeAttached();
});

test("the first view shows the input, and a hint goes when the graph moves", async ({
  page,
  open,
}) => {
  const negs = Array.from({ length: 40 }, (_, i) => `add Neg w${i} -> w${i + 1}`);
  await open(built(["add-input x float32[2]", "weight w0 [1.0,2]", ...negs, "add Add x w40"]));
  const { x, y } = await spotOf(page, "wire", "x");
  await page.mouse.move(x, y);
  await expect(page.locator(".graph-hint")).toHaveText("x");
  await page.keyboard.press("PageUp");
  await expect(page.locator(".graph-hint")).toHaveCount(0);
});

test("wires are drawn, moved and dropped, and a fault shows on its node", async ({
  page,
  open,
}) => {
  await open(built(chain));
  await expect(twin(page, "wire", "b")).toHaveAttribute("aria-label", "b, f32 N×3");
  const neg = await spotOf(page, "box", "neg");
  const outlet = await spotOf(page, "port", "out:a");
  await drag(page, outlet, beside(outlet, -180, 80));
  await pick(page, "Add");
  await expect(page.getByTestId("callout")).toContainText(/input.*\bB\b/i);
  expect((await spotOf(page, "box", "Add")).x).toBe(outlet.x - 180);
  await expectAt(page, "neg", neg);

  await drag(page, await spotOf(page, "port", "out:x"), await spotOf(page, "port", "in:Add:2"));
  await expect(page.getByTestId("callout")).toContainText(/3.*4/);
  await drag(page, await spotOf(page, "port", "in:Add:2"), beside(neg, -200, 150));
  await expectGraph(page, "Add = Add a ->");
  await expect(page.getByTestId("callout")).toContainText(/input.*\bB\b/i);
  await drag(page, await spotOf(page, "port", "in:Add:2"), await spotOf(page, "box", "relu"));
  await expect(page.getByTestId("callout")).toHaveCount(0);
  await expect(twin(page, "wire", "Add_out")).toHaveAttribute("aria-label", /f32 N×3/);

  await drag(page, await spotOf(page, "port", "out:Add_out"), await spotOf(page, "box", "y"));
  await expectGraph(page, "Add = Add a b -> y");
  await expect(twin(page, "port", "out:Add_out")).toHaveCount(0);
  await drag(page, await spotOf(page, "port", "out:y"), await spotOf(page, "box", "relu"));
  await expect(page.getByText(/cycle/)).toBeVisible();
});

test("a node that is dropped on a wire makes room for itself", async ({ page, open }) => {
  await open(built([...chain, "add Tanh as loose"]));
  const [dense, neg] = [await spotOf(page, "box", "dense"), await spotOf(page, "box", "neg")];
  const wire = beside(await spotOf(page, "wire", "b"), 0, 12);
  await drag(page, await spotOf(page, "box", "loose"), wire);
  await expectGraph(page, "Tanh b ->", "Neg loose_out");
  await expectAt(page, "loose", neg);
  await expectAt(page, "neg", beside(neg, 0, 70));
  await expectAt(page, "dense", dense);
  await page.keyboard.press("Control+z");
  await expectAt(page, "neg", neg);

  const palette = page.getByLabel("Palette", { exact: true });
  await palette.locator("input").fill("Sigmoid");
  const entry = palette.getByText("Sigmoid", { exact: true }).first();
  await entry.scrollIntoViewIfNeeded();
  const item = await entry.boundingBox();
  await drag(page, beside(item ?? wire, 8, 8), wire);
  await expectGraph(page, "Sigmoid b ->", "Neg Sigmoid_out");
});

test("boxes are selected, moved, tidied and deleted, and each can be undone", async ({
  page,
  open,
}) => {
  await open(built(chain));
  const [relu, neg] = [await spotOf(page, "box", "relu"), await spotOf(page, "box", "neg")];
  await page.keyboard.down("Shift");
  await drag(page, beside(relu, -120, -10), beside(neg, 120));
  await page.keyboard.up("Shift");
  await drag(page, relu, beside(relu, 160, 40));
  await expectAt(page, "neg", beside(neg, 160, 40));
  await page.keyboard.press("Escape");
  await page.keyboard.press("t");
  await expect
    .poll(async () => (await spotOf(page, "box", "neg")).x - (await spotOf(page, "box", "x")).x)
    .toBe(0);
  await page.keyboard.press("Control+z");
  await expect
    .poll(async () => (await spotOf(page, "box", "neg")).x - (await spotOf(page, "box", "x")).x)
    .toBe(160);

  await clickOn(page, "box", "relu", { button: "right" });
  await page.getByRole("menuitem", { name: "Delete" }).first().click();
  await expectGraph(page, "Neg a -> y");
  await expect(twin(page, "box", "relu")).toHaveCount(0);
  await clickOn(page, "wire", "x");
  await page.keyboard.press("Delete");
  await expectGraph(page, "MatMul _ w");
});

test("a graph is edited with the keyboard alone", async ({ page, open }) => {
  await open(built(chain));
  const heading = page.locator(".graph-spoken");
  const press = async (key: string, then: RegExp): Promise<void> => {
    await page.keyboard.press(key);
    await expect(heading).toHaveAttribute("data-text", then);
  };
  await press("Home", /Input, x/);
  await press("ArrowDown", /dense/);
  await page.keyboard.press("Shift+A");
  await pick(page, "Mul");
  await expect(heading).toHaveAttribute("data-text", /^Mul/);
  await press("ArrowLeft", /relu/);
  await page.keyboard.press("w");
  await press("ArrowRight", /^Mul/);
  await page.keyboard.press("w");
  await expectGraph(page, "Mul = Mul a b");
  const before = await spotOf(page, "box", "Mul");
  await page.keyboard.press("Alt+ArrowDown");
  await expectAt(page, "Mul", beside(before, 0, 8));
  await page.keyboard.press("Control+d");
  await expectGraph(page, /Mul a b[^]*Mul a b/);
  await page.keyboard.press("Shift+F10");
  await expect(page.getByRole("menuitem", { name: "Copy" })).toBeVisible();
});

test("nodes are pasted, with their weights, into another program's model @program", async ({
  page,
  open,
}) => {
  await open(built(chain));
  await clickOn(page, "box", "dense");
  await page.keyboard.press("Shift+ArrowDown");
  await page.keyboard.press("Control+c");
  await expect(page.getByText("Copied", { exact: true })).toBeVisible();
  await open(built(["new 17", "add-input other float32[5,4]"]));
  await page.keyboard.press("Control+v");
  await expectGraph(page, "weight w: float32[4,3]", /MatMul \S+ w -> a/, "Relu a -> b");
  await drag(page, await spotOf(page, "port", "out:other"), await spotOf(page, "box", "dense"));
  await expect(twin(page, "wire", "b")).toHaveAttribute("aria-label", "b, f32 5×3");
});

test("a long decoder opens folded, and a search leads into a layer and a branch", async ({
  page,
  open,
}) => {
  const operators = ["Abs", "Sqrt", "Neg", "Exp", "Tanh", "Relu", "Sin", "Cos"];
  const lines = ["add-input v0 float32[N,8]", "add-input flag bool[]"];
  for (let i = 0; i < 8000; i++)
    lines.push(
      `add ${operators[i % 8]} v${i} -> v${i + 1} as /layers.${Math.floor(i / 80)}/op${i}`,
    );
  lines.push("add If flag -> y as choice");
  for (const side of ["then", "else"])
    lines.push(
      `enter choice ${side}`,
      `add Identity v8000 -> ${side}_y as ${side}_node`,
      `add-output ${side}_y`,
      "leave",
    );
  await open(built(lines));
  await expect(inspector(page)).toContainText("8,003 nodes");
  await expect(twin(page, "box", "/layers.1")).toHaveAttribute("aria-label", /^Folded, layers\.1/);

  await page.keyboard.type("/op4001 sqrt f32[N,8]");
  await page.keyboard.press("Enter");
  await expect(twin(page, "box", "/layers.50/op4001")).toBeAttached();
  await page.keyboard.press("p");
  await expect(page.getByRole("group", { name: "Trace" })).toContainText("4,002 nodes");
  await page.keyboard.press("Escape");
  await page.keyboard.press("f");
  await expect(twin(page, "box", "/layers.51")).toBeAttached();
  await clickOn(page, "box", "/layers.51", { clickCount: 2 });
  await expect(twin(page, "box", "/layers.51/op4080")).toBeAttached();

  await page.keyboard.type("/else_node");
  await page.keyboard.press("Enter");
  const crumbs = page.getByRole("navigation", { name: "Breadcrumb" });
  await expect(twin(page, "box", "v8000")).toBeAttached();
  await expect(button(inspector(page), "Delete")).toBeEnabled();
  await crumbs.getByRole("button", { name: "then_branch" }).click();
  await expect(twin(page, "box", "then_node")).toBeAttached();
  await crumbs.getByRole("button", { name: "Main graph" }).click();
  await expect(twin(page, "box", "/layers.51/op4080")).toBeAttached();
});

test("the changes since the last save are coloured, and exported", async ({ page, open }) => {
  await open(built([...chain, `rename-node neg '<b>&"'`]));
  await clickOn(page, "box", "relu");
  await page.keyboard.press("Delete");
  await expectGraph(page, "Neg a");
  await menu(page, "View", /^Show the changes since/);
  await expect(page.getByRole("group", { name: "Differences" })).toContainText("1 removed");
  await expect(twin(page, "box", "relu")).toHaveAttribute("aria-label", /^Removed/);
  const exported = async (format: string): Promise<Buffer> => {
    const download = page.waitForEvent("download");
    await menu(page, "File", `Export as ${format}`);
    return readFileSync(await (await download).path());
  };
  expect((await exported("SVG")).toString()).toMatch(/&#60;b&#62;&#38;&#34;[^]*− Relu/);
  const png = await exported("PNG");
  expect(png.toString("latin1", 1, 4)).toBe("PNG");
  expect(png.readUInt32BE(20)).toBeGreaterThan(600);
});
