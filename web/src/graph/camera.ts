import type { Area, Point } from "../core/picture";
import { Kind, type Scene } from "../core/scene";
import { shownFrom } from "./pick";

const margin = 56;
/** The toolbar and the messages lie over this much at the bottom. */
const covered = 96;
const greatestScale = 4;
/** Below this the first view shows the start of the graph, rather than all of it. */
const leastReadableScale = 0.72;

function clamp(value: number, low: number, high: number): number {
  return Math.min(Math.max(value, low), high);
}

export function middleOf({ left, top, right, bottom }: Area): Point {
  return { x: (left + right) / 2, y: (top + bottom) / 2 };
}

/** Which part of the scene is in view: screen = scene × scale + (x, y), in CSS pixels. */
export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  width = 1;
  height = 1;
  bounds: Area = { left: 0, top: 0, right: 0, bottom: 0 };

  toScene({ x, y }: Point): Point {
    return { x: (x - this.x) / this.scale, y: (y - this.y) / this.scale };
  }

  toScreen({ x, y }: Point): Point {
    return { x: x * this.scale + this.x, y: y * this.scale + this.y };
  }

  visibleArea(): Area {
    const { x: left, y: top } = this.toScene({ x: 0, y: 0 });
    const { x: right, y: bottom } = this.toScene({ x: this.width, y: this.height });
    return { left, top, right, bottom };
  }

  resize(width: number, height: number): void {
    this.x += Math.round((width - this.width) / 2);
    this.width = width;
    this.height = height;
  }

  /** Stops before the graph is lost from sight. */
  panBy(x: number, y: number): void {
    const { bounds, scale, width, height } = this;
    const within = (at: number, by: number, low: number, high: number): number =>
      clamp(at + by, Math.min(at, low), Math.max(at, high));
    this.x = within(this.x, x, margin - bounds.right * scale, width - margin - bounds.left * scale);
    this.y = within(
      this.y,
      y,
      margin - bounds.bottom * scale,
      height - margin - bounds.top * scale,
    );
  }

  zoomBy(factor: number, around: Point = { x: this.width / 2, y: this.height / 2 }): void {
    // Zooming in beside the graph would lose it.
    const { left, top, right, bottom } = this.bounds;
    const { x, y } = this.toScene(around);
    const reach = margin / Math.min(1, this.scale * factor) + this.width / 4;
    const isLost = factor > 1 && Math.max(left - x, x - right, top - y, y - bottom) > reach * 2;
    const fixed = isLost ? { x: clamp(x, left, right), y: clamp(y, top, bottom) } : { x, y };
    const onScreen = this.toScreen(fixed);
    const least = Math.min(this.fittingScale(this.bounds), 0.25, this.scale);
    this.scale = clamp(this.scale * factor, least, greatestScale);
    this.place(fixed, onScreen);
  }

  fit(area = this.bounds): void {
    this.scale = Math.min(this.fittingScale(area), 1);
    this.centre(middleOf(area));
  }

  fitIfReadable(): void {
    if (this.fittingScale(this.bounds) >= shownFrom.small) this.fit();
  }

  showStart({ boxes }: Scene): void {
    this.fit();
    if (this.scale >= leastReadableScale && boxes.count > 1) return;
    const across = (this.width - margin) / (this.bounds.right - this.bounds.left);
    const isNarrow = across >= leastReadableScale;
    this.scale = isNarrow ? Math.min(across, 1) : 1;
    // What is made of constants alone may lie far above the inputs.
    const isInput = (box: number): number => Number(boxes.kind(box) === Kind.input);
    let first = 0;
    for (let box = 1; box < boxes.count; box++)
      if ((isInput(box) - isInput(first) || boxes.y(first) - boxes.y(box)) > 0) first = box;
    const x = isNarrow ? middleOf(this.bounds).x : boxes.x(first) + boxes.width(first) / 2;
    const isNearTop = !boxes.count || boxes.y(first) - this.bounds.top < this.height / 2;
    const y = isNearTop ? this.bounds.top : boxes.y(first);
    this.place({ x, y }, { x: this.width / 2, y: margin + 8 });
  }

  shows({ left, top, right, bottom }: Area): boolean {
    const seen = this.visibleArea();
    return left > seen.left && right < seen.right && top > seen.top && bottom < seen.bottom;
  }

  /** Moves only if the area cannot be read as things are. */
  reveal(area: Area): void {
    if (this.shows(area) && this.scale >= shownFrom.small) {
      this.follow(area);
      return;
    }
    if (this.scale < shownFrom.small) this.scale = 1;
    this.centre(middleOf(area));
  }

  /** Pans as little as brings the area into view. */
  follow({ left, top, right, bottom }: Area): void {
    const from = this.toScreen({ x: left, y: top });
    const to = this.toScreen({ x: right, y: bottom });
    const lack = (start: number, end: number, size: number): number =>
      start < 0 ? margin - start : end > size ? Math.max(size - margin / 2 - end, -start) : 0;
    this.x += lack(from.x, to.x, this.width);
    this.y += lack(from.y, to.y, this.height - Math.min(covered, this.height / 6));
  }

  centre(point: Point): void {
    this.place(point, { x: this.width / 2, y: this.height / 2 });
  }

  place(inScene: Point, onScreen: Point): void {
    this.x = onScreen.x - inScene.x * this.scale;
    this.y = onScreen.y - inScene.y * this.scale;
  }

  private fittingScale({ left, top, right, bottom }: Area): number {
    return Math.min(
      Math.max(this.width - 2 * margin, margin) / (right - left),
      Math.max(this.height - 2 * margin, margin) / (bottom - top),
    );
  }
}
