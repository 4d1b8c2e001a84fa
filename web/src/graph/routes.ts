import type { Point } from "../core/picture";
import type { Scene } from "../core/scene";

/** The straight bit at the end of an edge, which carries the arrowhead. */
export const arrowLength = 6;
/** How far the handles of a U-turn reach. */
const turnReach = 26;

/** Where its ends differ in x it is a cubic curve, whose handles lie so far below those ends. */
export type Stretch = (
  x0: number,
  y0: number,
  x1: number,
  y1: number,
  h0: number,
  h1: number,
) => void;

/** A bend leaves and arrives vertically. */
function bend(
  stretch: Stretch,
  x0: number,
  y0: number,
  x1: number,
  y1: number,
  turn: number,
): void {
  const handle = 0.7 * (y1 - y0);
  stretch(x0, y0, x1, y1, turn || handle, turn || -handle);
}

/** Calls `stretch` for each part of an edge that has a wire. One that leads upwards turns twice. */
export function walkEdge(scene: Scene, edge: number, stretch: Stretch): void {
  const { wire, leaveY, laneX, laneTop, laneBottom, endX, endY } = scene.edges;
  const { x, y } = scene.wireStart(wire(edge));
  const lane = laneX(edge);
  const turn = laneBottom(edge) < laneTop(edge) ? turnReach : 0;
  const tip = endY(edge) - arrowLength;
  let laneStart = y;
  if (x !== lane) {
    stretch(x, y, x, leaveY(edge), 0, 0);
    bend(stretch, x, leaveY(edge), lane, (laneStart = laneTop(edge)), turn);
  }
  if (lane === endX(edge)) {
    stretch(lane, laneStart, lane, tip, 0, 0);
  } else {
    stretch(lane, laneStart, lane, laneBottom(edge), 0, 0);
    bend(stretch, lane, laneBottom(edge), endX(edge), tip, -turn);
  }
}

/** The way of a wire while one of its ends is being dragged. */
export function walkLoose(from: Point, to: Point, stretch: Stretch): void {
  const handle = Math.min(Math.max(Math.abs(to.y - from.y) / 2, 30), 160);
  stretch(from.x, from.y, to.x, to.y - arrowLength, handle, -handle);
}

function distanceToLine(point: Point, from: Point, to: Point): number {
  const dx = to.x - from.x;
  const dy = to.y - from.y;
  const along = ((point.x - from.x) * dx + (point.y - from.y) * dy) / (dx * dx + dy * dy || 1);
  const t = Math.min(Math.max(along, 0), 1);
  return Math.hypot(from.x + t * dx - point.x, from.y + t * dy - point.y);
}

export function distanceToEdge(scene: Scene, edge: number, point: Point): number {
  let nearest = Infinity;
  walkEdge(scene, edge, (x0, y0, x1, y1, h0, h1) => {
    const steps = x0 === x1 ? 1 : 12;
    let from = { x: x0, y: y0 };
    for (let step = 1; step <= steps; step++) {
      const t = step / steps;
      const eased = t * t * (3 - 2 * t);
      const pull = 3 * t * (1 - t) * ((1 - t) * h0 + t * h1);
      const to = { x: x0 + (x1 - x0) * eased, y: y0 + (y1 - y0) * eased + pull };
      nearest = Math.min(nearest, distanceToLine(point, from, to));
      from = to;
    }
  });
  return nearest;
}
