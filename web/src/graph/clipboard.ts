/** Clips travel as text on the system's clipboard, so that they reach other tabs and programs. */
import type { Made } from "../core/picture";
import type { Target } from "../core/types";
import { targetsOf, wordsFor } from "./selection";
import type { Stage } from "./stage";

const header = "onnxlab clip 1\n";
/** For a browser that keeps the clipboard from a menu. */
let lastCopied = "";

function toBase64(bytes: Uint8Array<ArrayBuffer>): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^[^,]*,/, ""));
    reader.onerror = () => reject(new Error("The browser could not hold the clip."));
    reader.readAsDataURL(new Blob([bytes]));
  });
}

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return bytes;
}

export function selectedWords(stage: Stage): string {
  return wordsFor(targetsOf(stage.scene, stage.selectedBoxes));
}

export async function copy(stage: Stage): Promise<boolean> {
  const { core, notify, complain } = stage.workbench;
  try {
    lastCopied = header + (await toBase64((await core.ask("copy", selectedWords(stage))).clip));
  } catch (error) {
    complain(error);
    return false;
  }
  await navigator.clipboard.writeText(lastCopied).then(
    () => notify("Copied"),
    () => notify("Copied, for this tab only: the browser keeps its clipboard closed"),
  );
  return true;
}

export function selectMade(stage: Stage, reply: object | undefined): void {
  const { made } = (reply ?? {}) as Made;
  if (!made) return;
  stage.workbench.select([
    ...made.nodes.map((id): Target => ({ kind: "node", id })),
    ...made.inputs.map((id): Target => ({ kind: "value", id, end: "input" })),
    ...made.outputs.map((id): Target => ({ kind: "value", id, end: "output" })),
  ]);
}

export function isClip(text: string): boolean {
  return text.startsWith(header.trim());
}

/** Without `text`, it asks the browser for the clipboard. */
export async function paste(stage: Stage, text?: string): Promise<void> {
  const { x, y } = freeLanding(stage);
  text ??= await navigator.clipboard.readText().catch(() => "");
  if (!isClip(text)) text = lastCopied;
  let clip;
  try {
    clip = fromBase64(text.slice(header.length));
  } catch {
    stage.workbench.notify("The clip on the clipboard is damaged.", "problem");
    return;
  }
  selectMade(stage, await stage.edit(`paste ${x} ${y}`, new Blob([clip])));
}

/** Moves right until a box put there would cover no other. */
function freeLanding(stage: Stage): { x: number; y: number } {
  const { y } = stage.landing;
  for (let { x } = stage.landing; ; x += 40) {
    const area = { left: x - 80, top: y - 10, right: x + 80, bottom: y + 100 };
    if (!stage.scene.boxFinder.within(area).length) return { x, y };
  }
}
