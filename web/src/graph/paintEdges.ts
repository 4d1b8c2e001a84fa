import type { Point } from "../core/picture";
import { Change, type Scene } from "../core/scene";
import type { Look } from "./look";
import type { Pen } from "./pen";
import { shownFrom, valueOf } from "./pick";
import { arrowLength, walkEdge, walkLoose, type Stretch } from "./routes";

/** With more edges than this in view, bends are straight lines. */
const mostCurves = 1500;

/** Sets the pen up for `count` edges, and gives what draws their parts. */
function startLines(pen: Pen, count: number, colour: string, sceneWidth: number) {
  const { context, coverage } = pen;
  const curved = pen.camera.scale >= shownFrom.cards && count <= mostCurves;
  const width = count <= mostCurves ? pen.lineWidth(sceneWidth) : 1;
  const inset = Math.floor(width / 2);
  const centre = width / 2 - inset;
  // The more bends there are, the further apart two must be for both to be drawn.
  const coarseness = curved ? 0 : count <= 10 * mostCurves ? 2 : 4;
  const { width: right, height: bottom } = context.canvas;
  const isNew = (x0: number, y0: number, x1: number, y1: number): boolean =>
    coverage.isNew(x0 >> coarseness, y0 >> coarseness, x1 >> coarseness, y1 >> coarseness);
  const upright = (x: number, top: number, end: number): void => {
    if (end > top && coverage.isNew(x, top >> coarseness, -1, end >> coarseness))
      context.fillRect(x - inset, top, width, end - top);
  };
  // Cut to the canvas, the lines of a very wide fan mostly coincide.
  const slant = (x0: number, y0: number, x1: number, y1: number): void => {
    const from = Math.min(Math.max(x0, 0), right);
    const to = Math.min(Math.max(x1, 0), right);
    const fromY = y0 + ((from - x0) * (y1 - y0)) / (x1 - x0);
    const toY = y0 + ((to - x0) * (y1 - y0)) / (x1 - x0);
    if (!isNew(from, fromY, to, toY)) return;
    context.beginPath();
    context.moveTo(from + centre, fromY);
    context.lineTo(to + centre, toY);
    context.stroke();
  };
  const stretch: Stretch = (fromX, fromY, toX, toY, h0, h1) => {
    const [x0, x1, y0, y1] = [pen.x(fromX), pen.x(toX), pen.y(fromY), pen.y(toY)];
    const [top, end] = y0 < y1 ? [y0, y1] : [y1, y0];
    if (end < 0 || top > bottom || Math.max(x0, x1) < 0 || Math.min(x0, x1) > right) return;
    if (x0 === x1) upright(x0, Math.max(top, 0), Math.min(end, bottom));
    else if (!curved) slant(x0, y0, x1, y1);
    else if (isNew(x0, y0, x1, y1)) {
      context.beginPath();
      context.moveTo(x0 + centre, y0);
      const [first, second] = [y0 + h0 * pen.unit, y1 + h1 * pen.unit];
      context.bezierCurveTo(x0 + centre, first, x1 + centre, second, x1 + centre, y1);
      context.stroke();
    }
  };
  const arrow = (tip: Point): void => {
    const x = pen.x(tip.x) + centre;
    const base = pen.y(tip.y - arrowLength);
    if (!curved || base > bottom) return;
    context.beginPath();
    context.moveTo(x, pen.y(tip.y));
    context.lineTo(x - 3.5 * pen.unit, base);
    context.lineTo(x + 3.5 * pen.unit, base);
    context.fill();
  };
  context.fillStyle = context.strokeStyle = colour;
  context.lineWidth = width;
  coverage.clear();
  return { stretch, arrow };
}

function strokeEdges(pen: Pen, scene: Scene, edges: number[], colour: string, width: number): void {
  if (!edges.length) return;
  const { stretch, arrow } = startLines(pen, edges.length, colour, width);
  for (const edge of edges) {
    walkEdge(scene, edge, stretch);
    arrow(scene.edgeEnd(edge));
  }
}

export function paintLoose(pen: Pen, ends: [Point, Point][], colour: string): void {
  const { stretch, arrow } = startLines(pen, ends.length, colour, 2);
  for (const [from, to] of ends) {
    walkLoose(from, to, stretch);
    arrow(to);
  }
}

export const dimmed = 0.22;

export function paintEdges(pen: Pen, scene: Scene, look: Look, inView: number[]): void {
  const { palette, selected, traced, aimed } = look;
  const { wire, value, target, change } = scene.edges;
  const pointedAt = valueOf(scene, look.hovered);
  const isMarked = (edge: number): boolean =>
    (pointedAt >= 0 && value(edge) === pointedAt) ||
    selected.values.has(value(edge)) ||
    selected.boxes.has(target(edge)) ||
    selected.boxes.has(scene.sourceOf(edge));
  const isTraced = (edge: number): boolean =>
    !traced || (traced.values.has(value(edge)) && traced.boxes.has(target(edge)));
  const edges = inView.filter((edge) => wire(edge) >= 0 && edge !== look.loose?.lifted);
  const stroke = (test: (edge: number) => boolean, colour: string, width: number): void =>
    strokeEdges(pen, scene, edges.filter(test), colour, width);

  pen.context.globalAlpha = dimmed;
  if (traced) stroke((edge) => !isTraced(edge), palette.wire, 1.2);
  pen.context.globalAlpha = 1;
  stroke(isTraced, traced ? palette.accent : palette.wire, 1.2);
  for (const kind of scene.showsDiff ? [Change.added, Change.removed] : [])
    stroke((edge) => change(edge) === kind, palette.changes[kind].line, 2);
  if (selected.boxes.size + selected.values.size || pointedAt >= 0)
    stroke((edge) => isTraced(edge) && isMarked(edge), palette.accent, 2);
  if (aimed?.part === "edge") stroke((edge) => edge === aimed.index, palette.accent, 4);
  if (aimed?.part === "label") stroke((edge) => wire(edge) === aimed.index, palette.accent, 4);
}
