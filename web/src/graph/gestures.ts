/** Turns what the mouse, a trackpad or fingers do on the canvas into clicks and drags. */
import type { Point } from "../core/picture";
import type { Viewport } from "./viewport";

/** Points are in the canvas's CSS pixels. */
export interface Drag {
  move(to: Point): void;
  drop?(at: Point): void;
  cancel?(): void;
}

export interface Gestures {
  hover(point: Point | undefined): void;
  click(point: Point, event: MouseEvent): void;
  /** With none, the drag pans. */
  startDrag(from: Point, event: PointerEvent): Drag | undefined;
}

/** A press that moves less than this many pixels is a click. */
const dragThreshold = 4;
/** A drag this near to the canvas's edge scrolls it. */
const edgeBand = 20;

function pushAt(at: number, size: number): number {
  const depth = at < edgeBand ? edgeBand - at : Math.min(0, size - edgeBand - at);
  return Math.max(-24, Math.min(depth / 2, 24));
}

function listenToPointers(viewport: Viewport, to: Gestures): void {
  const { canvas, camera } = viewport;
  const { signal } = viewport.listening;
  const pressed = new Map<number, Point>();
  let state: "pressed" | "panning" | "cancelled" | Drag = "pressed";
  let spaceIsHeld = false;
  let last: Point = { x: 0, y: 0 };
  let scrolling = 0;

  const scroll = (): void => {
    const [x, y] = [pushAt(last.x, camera.width), pushAt(last.y, camera.height)];
    scrolling = 0;
    if (typeof state === "string" || (!x && !y)) return;
    viewport.move(() => camera.panBy(x, y));
    state.move(last);
    scrolling = requestAnimationFrame(scroll);
  };
  const cancel = (next: "panning" | "cancelled"): void => {
    if (typeof state !== "string") state.cancel?.();
    state = next;
  };
  const press = (event: PointerEvent): void => {
    if (event.button > 1) return;
    canvas.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, viewport.pointOf(event));
    if (pressed.size > 1 || event.button === 1 || spaceIsHeld) cancel("panning");
    else state = "pressed";
  };
  const pan = (pointer: number, before: Point, now: Point): void => {
    pressed.set(pointer, now);
    const other = [...pressed.values()].find((point) => point !== now);
    viewport.move(() => {
      camera.panBy((now.x - before.x) / pressed.size, (now.y - before.y) / pressed.size);
      if (!other) return;
      const spread = ({ x, y }: Point): number => Math.max(1, Math.hypot(x - other.x, y - other.y));
      const between = { x: (now.x + other.x) / 2, y: (now.y + other.y) / 2 };
      camera.zoomBy(spread(now) / spread(before), between);
    });
  };
  const move = (event: PointerEvent): void => {
    const now = (last = viewport.pointOf(event));
    const before = pressed.get(event.pointerId);
    if (!before) {
      to.hover(now);
      return;
    }
    if (state === "pressed") {
      if (Math.hypot(now.x - before.x, now.y - before.y) < dragThreshold) return;
      to.hover(undefined);
      viewport.endWithScene = false;
      state = to.startDrag(before, event) ?? "panning";
    }
    canvas.classList.toggle("panning", state === "panning");
    if (state === "panning") pan(event.pointerId, before, now);
    if (typeof state === "string") return;
    state.move(now);
    scrolling ||= requestAnimationFrame(scroll);
  };
  const release = (event: PointerEvent): void => {
    if (!pressed.delete(event.pointerId)) return;
    canvas.classList.remove("panning");
    const ended = state;
    if (event.type === "pointercancel") cancel("cancelled");
    else if (ended === "pressed") to.click(viewport.pointOf(event), event);
    else if (typeof ended !== "string") ended.drop?.(viewport.pointOf(event));
    viewport.endWithScene = true;
    state = pressed.size ? "panning" : "cancelled";
  };
  const type = (event: KeyboardEvent): void => {
    if (event.key === " ") spaceIsHeld = event.type === "keydown";
    else if (event.key === "Escape" && typeof state !== "string") cancel("cancelled");
    else return;
    event.preventDefault();
  };
  canvas.addEventListener("pointerdown", press, { signal });
  canvas.addEventListener("pointermove", move, { signal });
  canvas.addEventListener("pointerup", release, { signal });
  canvas.addEventListener("pointercancel", release, { signal });
  canvas.addEventListener("pointerleave", () => to.hover(undefined), { signal });
  canvas.addEventListener("keydown", type, { signal });
  canvas.addEventListener("keyup", type, { signal });
  canvas.addEventListener("blur", () => (spaceIsHeld = false), { signal });
}

export function listenToGestures(viewport: Viewport, to: Gestures): void {
  const { canvas } = viewport;
  const turn = (event: WheelEvent): void => {
    event.preventDefault();
    const pixels = [1, 16, canvas.clientHeight][event.deltaMode];
    const x = event.deltaX * pixels;
    const y = event.deltaY * pixels;
    to.hover(undefined);
    viewport.move((camera) => {
      // A pinch on a trackpad arrives as many small turns with Ctrl held; a mouse makes few big ones.
      const factor = Math.exp(-Math.min(Math.max(y, -25), 25) / 100);
      if (event.ctrlKey || event.metaKey) camera.zoomBy(factor, viewport.pointOf(event));
      else if (event.shiftKey && !x) camera.panBy(-y, 0);
      else camera.panBy(-x, -y);
    });
  };
  canvas.addEventListener("wheel", turn, { signal: viewport.listening.signal, passive: false });
  listenToPointers(viewport, to);
}
