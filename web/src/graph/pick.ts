/** What lies at a point of the scene. */
import type { Area, Point } from "../core/picture";
import {
  areaBetween,
  grown,
  Kind,
  overlaps,
  rowHeight,
  titleHeight,
  type Scene,
} from "../core/scene";
import { distanceToEdge } from "./routes";

/**
 * `index` counts in the table that the part belongs to: an outlet and a label are a wire's, an
 * inlet is an edge's end, and a door is the button that opens a box.
 */
export interface Hit {
  part: "box" | "door" | "gutter" | "row" | "outlet" | "label" | "inlet" | "edge" | "frame";
  index: number;
  /** The box that it is on, if any. */
  box?: number;
}

/** The least scale at which each detail is drawn, and can be pointed at. */
export const shownFrom = { cards: 0.2, titles: 0.3, small: 0.5 };
/** How near the pointer must be, in screen pixels. */
const wireReach = 7;
const portReach = 7;
export const doorWidth = 24;

export function isSameHit(a: Hit | undefined, b: Hit | undefined): boolean {
  return a?.part === b?.part && a?.index === b?.index;
}

export function hasDoor({ boxes }: Scene, box: number): boolean {
  return boxes.kind(box) === Kind.fold || boxes.entrance(box) !== 0;
}

/** Where a node's breakpoint is drawn. */
export function gutterOf({ boxes }: Scene, box: number): Point {
  return { x: boxes.x(box) - 11, y: boxes.y(box) + titleHeight / 2 };
}

/** The tab on which an open fold has its name. */
export function tabOf(scene: Scene, frame: number): Area {
  const { x, y, title, width } = scene.frames;
  const wanted = 26 + 6.5 * scene.text(title(frame)).length;
  const right = x(frame) + 20;
  const left = right - Math.min(wanted, Math.max(width(frame), 160));
  return { left, top: y(frame) - 5, right, bottom: y(frame) + 11 };
}

function around(point: Point, reach: number): Area {
  return grown(areaBetween(point, point), reach);
}

function nearest<Item>(items: Item[], reach: number, distance: (item: Item) => number) {
  let best: Item | undefined;
  for (const item of items) {
    if (distance(item) >= reach) continue;
    reach = distance(item);
    best = item;
  }
  return best;
}

function pickPort(scene: Scene, boxes: number[], point: Point, reach: number, gutters: boolean) {
  const ports = boxes
    .filter((box) => scene.boxes.kind(box) !== Kind.ghost)
    .flatMap((box): [Hit, Point][] => [
      ...scene
        .wiresFrom(box)
        .map((index): [Hit, Point] => [{ part: "outlet", index, box }, scene.wireStart(index)]),
      ...scene
        .edgesInto(box)
        .filter((edge) => scene.edges.slot(edge) >= 0)
        .map((index): [Hit, Point] => [{ part: "inlet", index, box }, scene.edgeEnd(index)]),
      ...(gutters && scene.boxes.kind(box) === Kind.node
        ? [[{ part: "gutter", index: box, box }, gutterOf(scene, box)] as [Hit, Point]]
        : []),
    ]);
  return nearest(ports, reach, ([, { x, y }]) => Math.hypot(x - point.x, y - point.y))?.[0];
}

function pickInBox(scene: Scene, box: number, { x, y }: Point): Hit {
  const { boxes, rows } = scene;
  const row = Math.floor((y - scene.rowTop(box, 0)) / rowHeight);
  const index = boxes.firstRow(box) + row;
  if (row >= 0 && row < boxes.rowCount(box) && rows.value(index) >= 0)
    return { part: "row", index, box };
  const atDoor = y < boxes.y(box) + titleHeight && x > boxes.x(box) + boxes.width(box) - doorWidth;
  return { part: atDoor && hasDoor(scene, box) ? "door" : "box", index: box, box };
}

export function pickEdge(scene: Scene, point: Point, reach: number): Hit | undefined {
  const edges = scene.edgeFinder
    .within(around(point, reach))
    .filter((edge) => scene.edges.wire(edge) >= 0);
  const index = nearest(edges, reach, (edge) => distanceToEdge(scene, edge, point));
  return index === undefined ? undefined : { part: "edge", index };
}

export function pick(scene: Scene, point: Point, scale: number, gutters = false): Hit | undefined {
  const here = around(point, 0);
  const detailed = scale >= shownFrom.small;
  const near = detailed ? scene.boxFinder.within(grown(here, 120, 24)) : [];
  const port = pickPort(scene, near, point, portReach / Math.min(scale, 1), gutters);
  if (port) return port;
  const box = scene.boxFinder.within(around(point, scale < shownFrom.cards ? 2 / scale : 0)).at(-1);
  if (box !== undefined)
    return detailed ? pickInBox(scene, box, point) : { part: "box", index: box, box };
  for (let frame = 0; scale >= shownFrom.titles && frame < scene.frames.count; frame++)
    if (overlaps(tabOf(scene, frame), here)) return { part: "frame", index: frame };
  const wire = near
    .flatMap((one) => scene.wiresFrom(one))
    .find((one) => overlaps(scene.labelArea(one), here));
  if (wire !== undefined) return { part: "label", index: wire };
  return scale < shownFrom.cards ? undefined : pickEdge(scene, point, wireReach / scale);
}

/** A preview counts as its wire's label. `lengthOf` gives the length of its text, if it has one. */
export function pickPreview(
  scene: Scene,
  point: Point,
  lengthOf: (value: number) => number | undefined,
): Hit | undefined {
  const here = around(point, 0);
  const index = scene.boxFinder
    .within(grown(here, 260, 30))
    .flatMap((box) => scene.wiresFrom(box).slice(-1))
    .find((wire) => {
      const length = lengthOf(scene.wires.value(wire));
      const label = grown(scene.labelArea(wire), 0, 5);
      return (
        length !== undefined &&
        overlaps({ ...label, right: label.right + 40 + Math.min(6 * length, 150) }, here)
      );
    });
  return index === undefined ? undefined : { part: "label", index };
}

/** The wire that the hit is a part of, or -1. */
export function wireOf(scene: Scene, hit: Hit | undefined): number {
  if (hit?.part === "outlet" || hit?.part === "label") return hit.index;
  return hit?.part === "edge" ? scene.edges.wire(hit.index) : -1;
}

/** The value that the hit is a part of, or -1. */
export function valueOf(scene: Scene, hit: Hit | undefined): number {
  if (hit?.part === "row") return scene.rows.value(hit.index);
  return wireOf(scene, hit) < 0 ? -1 : scene.wires.value(wireOf(scene, hit));
}

/** What a tooltip says of it. */
export function hintFor(scene: Scene, hit: Hit): string {
  const { boxes, edges, wires } = scene;
  if (wireOf(scene, hit) >= 0) return scene.text(wires.name(wireOf(scene, hit)));
  if (hit.part === "box") {
    const name = scene.text(boxes.name(hit.index));
    return name === scene.text(boxes.title(hit.index)) ? "" : name;
  }
  if (hit.part === "frame") return "Fold";
  if (hit.part === "gutter") return "Breakpoint";
  if (hit.part === "door") return boxes.entrance(hit.index) ? "Go inside" : "Unfold";
  if (hit.part !== "inlet") return "";
  const name = scene.text(edges.slotName(hit.index));
  const what = edges.wire(hit.index) < 0 ? "drag to connect" : "drag to move the wire";
  return name ? `Input ${name}: ${what}` : "";
}
