import type { Area, Point } from "../core/picture";
import type { Camera } from "./camera";

export const titleFont = { weight: 600, size: 12.5 };
export const smallFont = { weight: 400, size: 10.5 };
type Font = typeof titleFont;

/** Remembers small rectangles, so that what would land on the same pixels is drawn once. */
export class Coverage {
  private readonly seen = new Int32Array(2 ** 16);

  clear(): void {
    this.seen.fill(0);
  }

  isNew(a: number, b: number, c: number, d: number): boolean {
    let hash = Math.imul(a, 0x9e3779b1);
    hash = Math.imul((hash ^ (hash >>> 15)) + b, 0x85ebca6b);
    hash = Math.imul((hash ^ (hash >>> 15)) + c, 0xc2b2ae35);
    hash = Math.imul((hash ^ (hash >>> 15)) + d, 0x27d4eb2f) | 1;
    const isNew = this.seen[hash >>> 16] !== hash;
    this.seen[hash >>> 16] = hash;
    return isNew;
  }
}

/**
 * Draws in a scene's coordinates. They become device pixels here, because a canvas computes in
 * single precision and a graph can be millions of pixels long.
 */
export class Pen {
  readonly coverage = new Coverage();
  /** Added to every point, while boxes that are being dragged are drawn. */
  shift: Point = { x: 0, y: 0 };
  /** Device pixels for each CSS pixel, and for each unit of the scene. */
  ratio = 1;
  unit = 1;
  private font = smallFont;
  private fontSize = 1;
  private family = "";
  private readonly measured = new Map<string, { text: string; width: number }>();

  constructor(
    readonly context: CanvasRenderingContext2D,
    readonly camera: Camera,
  ) {}

  begin(family: string): void {
    this.ratio = this.context.canvas.width / this.camera.width;
    this.unit = this.camera.scale * this.ratio;
    this.family = family;
    this.context.textBaseline = "middle";
    this.context.textAlign = "left";
    if (this.measured.size > 20000) this.measured.clear();
  }

  x(sceneX: number): number {
    return Math.round((sceneX + this.shift.x) * this.unit + this.camera.x * this.ratio);
  }

  y(sceneY: number): number {
    return Math.round((sceneY + this.shift.y) * this.unit + this.camera.y * this.ratio);
  }

  /** A whole number of device pixels, so that lines are sharp. */
  lineWidth(width: number): number {
    return Math.max(1, Math.round(width * Math.max(this.unit, this.ratio / 2)));
  }

  /** Makes the area, `grow` device pixels further out, the current path. */
  outline({ left, top, right, bottom }: Area, grow: number, radius: number | number[]): void {
    const { width, height } = this.context.canvas;
    const x = Math.max(this.x(left) - grow, -width);
    const y = Math.max(this.y(top) - grow, -height);
    const endX = Math.min(this.x(right) + grow, 2 * width);
    const endY = Math.min(this.y(bottom) + grow, 2 * height);
    this.context.beginPath();
    this.context.roundRect(x, y, endX - x, endY - y, radius);
  }

  fill(area: Area, colour: string, radius: number | number[], grow = 0): void {
    this.outline(area, grow, radius);
    this.context.fillStyle = colour;
    this.context.fill();
  }

  stroke(area: Area, colour: string, radius: number, width: number, grow = 0): void {
    this.outline(area, grow - width / 2, radius);
    this.context.strokeStyle = colour;
    this.context.lineWidth = width;
    this.context.stroke();
  }

  dot({ x, y }: Point, radius: number, colour: string): void {
    const centre = (this.lineWidth(1.2) % 2) / 2;
    this.context.beginPath();
    this.context.arc(this.x(x) + centre, this.y(y), radius * this.unit, 0, 2 * Math.PI);
    this.context.fillStyle = colour;
    this.context.fill();
  }

  /** Strokes an SVG path whose origin is the point. */
  icon(path: Path2D, { x, y }: Point, colour: string): void {
    const { context } = this;
    context.setTransform(this.unit, 0, 0, this.unit, this.x(x), this.y(y));
    context.strokeStyle = colour;
    context.lineWidth = 1.4;
    context.stroke(path);
    context.resetTransform();
  }

  /** Sizes come in steps, so that glyphs can be reused while zooming. */
  setFont(font: Font): void {
    this.font = font;
    this.fontSize = Math.round(2 * font.size * this.unit) / 2;
    this.context.font = `${font.weight} ${this.fontSize}px ${this.family}`;
  }

  /** The text, cut short if it is wider than `room`, and its width. */
  fit(whole: string, room: number, font = this.font): { text: string; width: number } {
    const key = `${room} ${font.size} ${whole.slice(0, 200)}`;
    let fitting = this.measured.get(key);
    if (fitting) return fitting;
    const { context } = this;
    const before = context.font;
    context.font = `${font.weight} ${4 * font.size}px ${this.family}`;
    const characters = Array.from(whole.slice(0, 200));
    let text = characters.join("");
    while (characters.length > 1 && context.measureText(text).width / 4 > room) {
      characters.pop();
      text = `${characters.join("")}…`;
    }
    this.measured.set(key, (fitting = { text, width: context.measureText(text).width / 4 }));
    context.font = before;
    return fitting;
  }

  write(text: string, x: number, y: number, colour: string): void {
    this.context.fillStyle = colour;
    this.context.fillText(text, this.x(x), this.y(y));
  }
}
