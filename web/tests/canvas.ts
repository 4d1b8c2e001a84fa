/** Finds things on the canvas by their unseen twins, and works on them with the real mouse. */
import { type Locator, type Page } from "@playwright/test";
import { isOnSite, settled } from "./steps";

export interface Point {
  x: number;
  y: number;
}

export function twin(page: Page, kind: "box" | "port" | "wire", name: string): Locator {
  return page.locator(`[data-${kind}="${name.replace(/["\\]/g, "\\$&")}"]`).first();
}

/** The middle of a port or label, or of a box's title, once the picture has come to rest. */
export async function spotOf(
  page: Page,
  kind: "box" | "port" | "wire",
  name: string,
): Promise<Point> {
  await settled(page);
  // The twins are taken away whenever the picture moves, and come back when it rests.
  const measure = (element: Element): Point | undefined => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.isConnected ? { x: x + width / 2, y: y + Math.min(height / 2, 11) } : undefined;
  };
  return (await twin(page, kind, name).evaluate(measure)) ?? spotOf(page, kind, name);
}

export function beside({ x, y }: Point, right: number, down = 0): Point {
  return { x: x + right, y: y + down };
}

export async function drag(page: Page, from: Point, to: Point): Promise<void> {
  await page.mouse.move(from.x, from.y);
  await page.mouse.down();
  await page.mouse.move(to.x, to.y, { steps: 3 });
  await page.mouse.up();
}

export async function clickOn(
  page: Page,
  kind: "box" | "wire",
  name: string,
  options?: Parameters<Page["mouse"]["click"]>[2],
): Promise<void> {
  const { x, y } = await spotOf(page, kind, name);
  await page.mouse.click(x, y, options);
}

async function askProgram(page: Page, line: string): Promise<Buffer> {
  const url = new URL(page.url());
  const response = await page.request.post(`${url.origin}/command`, {
    headers: { Authorization: `Bearer ${url.searchParams.get("token") ?? ""}` },
    data: line,
  });
  return response.body();
}

/** With a ticket of its own, whose reply the page does not get. */
function askInWorker(request: string): Promise<number[]> {
  const post = self.postMessage.bind(self);
  return new Promise((resolve) => {
    self.postMessage = (news: { ticket?: number; reply: ArrayBuffer }): void => {
      if (news.ticket === -1) {
        self.postMessage = post;
        resolve([...new Uint8Array(news.reply)]);
      } else post(news);
    };
    self.dispatchEvent(new MessageEvent("message", { data: { ticket: -1, request } }));
  });
}

/** Sends a command as the page would, to see what the core holds. */
export async function said(page: Page, line: string): Promise<string> {
  const bytes = isOnSite()
    ? Buffer.from(await page.workers()[0].evaluate(askInWorker, line))
    : await askProgram(page, line);
  const { fields } = JSON.parse(bytes.toString("utf8", 8, 8 + bytes.readUInt32LE(4))) as {
    fields?: { said?: string[]; error?: string };
  };
  return fields?.error ?? fields?.said?.join("\n") ?? "";
}
