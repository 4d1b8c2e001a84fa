/** Between what the workbench selects, which is nodes and values, and the boxes that show it. */
import { byId } from "../core/core";
import { Kind, type Scene } from "../core/scene";
import type { Target } from "../core/types";

export function boxesOf(scene: Scene, targets: Target[]): Set<number> {
  const boxes = new Set<number>();
  const ends = { input: new Set<number>(), output: new Set<number>() };
  for (const { kind, id, end } of targets) {
    if (kind === "node") boxes.add(scene.homeOf(id));
    else if (end) ends[end].add(id);
  }
  boxes.delete(-1);
  const { kind, id, count } = scene.boxes;
  for (let box = 0; ends.input.size + ends.output.size && box < count; box++) {
    const end = endOf(kind(box));
    if (end && ends[end].has(id(box))) boxes.add(box);
  }
  return boxes;
}

function endOf(kind: number): Target["end"] {
  return kind === Kind.input ? "input" : kind === Kind.output ? "output" : undefined;
}

/** A fold stands for all the nodes in it. */
export function targetsOf(scene: Scene, boxes: Iterable<number>): Target[] {
  const targets: Target[] = [];
  const folds = new Set<number>();
  for (const box of boxes) {
    const kind = scene.boxes.kind(box);
    const id = scene.boxes.id(box);
    if (kind === Kind.fold) folds.add(box);
    else if (kind === Kind.node) targets.push({ kind: "node", id });
    else if (kind !== Kind.ghost) targets.push({ kind: "value", id, end: endOf(kind) });
  }
  for (let id = 0; folds.size && id < scene.homes.count; id++)
    if (folds.has(scene.homes.box(id))) targets.push({ kind: "node", id });
  return targets;
}

/** As a command names boxes: "#1,4,7-20 output:#3". */
export function wordsFor(targets: Target[]): string {
  const nodes = Int32Array.from(
    targets.flatMap(({ kind, id }) => (kind === "node" ? id : [])),
  ).sort();
  const runs: string[] = [];
  for (let first = 0, last = 0; first < nodes.length; first = ++last) {
    while (nodes[last + 1] === nodes[last] + 1) last++;
    runs.push(first === last ? `${nodes[first]}` : `${nodes[first]}-${nodes[last]}`);
  }
  const ends = targets.flatMap(({ id, end }) => (end ? `${end}:${byId(id)}` : []));
  return [...(runs.length ? [`#${runs.join()}`] : []), ...ends].join(" ");
}

/** The box that an arrow key leads to: one that is wired to this one, if there is one that way. */
export function neighbourOf(scene: Scene, from: number, right: number, down: number): number {
  const wired = new Set([
    ...scene.edgesInto(from).map((edge) => scene.sourceOf(edge)),
    ...scene.edgesWhere((edge) => scene.sourceOf(edge) === from).map(scene.edges.target),
  ]);
  const here = scene.boxSpot(from);
  let best = -1;
  let least = Infinity;
  for (let box = 0; box < scene.boxes.count; box++) {
    const { x, y } = scene.boxSpot(box);
    const along = (x - here.x) * right + (y - here.y) * down;
    const across = Math.abs((x - here.x) * down + (y - here.y) * right);
    const cost = (along + 3 * across) / (down && wired.has(box) ? 1000 : 1);
    if (along <= 0 || cost >= least || scene.boxes.kind(box) === Kind.ghost) continue;
    best = box;
    least = cost;
  }
  return best;
}
