/** What a drag does, by where it starts. Each keeps only what outlasts the scene that it began in. */
import type { Point } from "../core/picture";
import { areaBetween, Kind, titleHeight, type Scene } from "../core/scene";
import type { Drag } from "./gestures";
import { pickEdge, type Hit } from "./pick";
import { targetsOf, wordsFor } from "./selection";
import type { Stage } from "./stage";
import {
  addAt,
  placedAt,
  plugLine,
  sendAll,
  socketOf,
  spliceLines,
  unplugLine,
  withSocket,
  withValue,
  type Socket,
} from "./wiring";

/** In screen pixels: how near a box must come to a neighbour's column to fall in line with it. */
const snapReach = 8;
const gridStep = 4;

export function marquee(stage: Stage, from: Point, adds: boolean): Drag {
  const { viewport } = stage;
  const start = viewport.camera.toScene(from);
  const before = viewport.look.selected;
  return {
    move(to) {
      const area = areaBetween(start, viewport.camera.toScene(to));
      const boxes = new Set([...(adds ? before.boxes : []), ...stage.scene.boxFinder.within(area)]);
      viewport.restyle({ marquee: area, selected: { boxes, values: new Set() } });
    },
    drop() {
      viewport.restyle({ marquee: undefined });
      stage.selectBoxes(stage.selectedBoxes);
    },
    cancel: () => viewport.restyle({ marquee: undefined, selected: before }),
  };
}

/** How far right the box would have to go for each of its wires to be straight. */
function straightenings(scene: Scene, box: number, moving: Set<number>): number[] {
  return scene
    .edgesWhere((edge) => scene.sourceOf(edge) === box || scene.edges.target(edge) === box)
    .flatMap((edge) => {
      const [source, target] = [scene.sourceOf(edge), scene.edges.target(edge)];
      if (source < 0 || (moving.has(source) && moving.has(target))) return [];
      const gap = scene.wireStart(scene.edges.wire(edge)).x - scene.boxSpot(target).x;
      return target === box ? gap : -gap;
    });
}

export function carry(stage: Stage, box: number, from: Point): Drag {
  const { viewport, scene } = stage;
  const { camera } = viewport;
  if (!stage.selectedBoxes.has(box)) {
    viewport.restyle({ selected: { boxes: new Set([box]), values: new Set() } });
    stage.selectBoxes([box]);
  }
  const boxes = stage.selectedBoxes;
  const words = wordsFor(targetsOf(scene, boxes));
  const start = camera.toScene(from);
  const spot = scene.boxSpot(box);
  const columns = straightenings(scene, box, boxes);
  const mayGoOnWire = boxes.size === 1 && !columns.length && scene.boxes.kind(box) === Kind.node;
  const end = (): void => viewport.restyle({ carried: undefined, aimed: undefined });
  let by = { x: 0, y: 0 };
  let splice: string[] = [];
  return {
    move(to) {
      const now = camera.toScene(to);
      const onGrid = (length: number): number => Math.round(length / gridStep) * gridStep;
      const x = columns.find((one) => Math.abs(one - now.x + start.x) < snapReach / camera.scale);
      by = { x: x ?? onGrid(now.x - start.x), y: onGrid(now.y - start.y) };
      const middle = { x: spot.x + by.x, y: spot.y + by.y + titleHeight / 2 };
      const edge = mayGoOnWire && scene === stage.scene ? pickEdge(scene, middle, 24) : undefined;
      splice = edge ? spliceLines(scene, box, edge.index) : [];
      viewport.restyle({ carried: by, aimed: splice.length ? edge : undefined });
    },
    drop() {
      const move = splice.length ? `tidy ${words}` : `move ${by.x} ${by.y} ${words}`;
      if (!by.x && !by.y) end();
      else void sendAll(stage, [...splice, move]).then(end);
    },
    cancel: end,
  };
}

function endOfWire(stage: Stage): () => void {
  return () => stage.viewport.restyle({ loose: undefined, aimed: undefined });
}

/** From a result towards an input. `lifted` is the edge whose end has been picked up, if any. */
function wireForwards(stage: Stage, wire: number, lifted?: number): Drag {
  const { viewport, scene } = stage;
  const value = scene.wires.value(wire);
  const source = scene.wires.box(wire);
  const from = scene.wireStart(wire);
  const old = lifted === undefined ? undefined : socketOf(scene, lifted);
  const end = endOfWire(stage);
  const plug = async (socket: Socket): Promise<void> => {
    if (old && unplugLine(old) === unplugLine(socket)) return;
    await sendAll(stage, [plugLine(value, socket), ...(old ? [unplugLine(old)] : [])]);
  };
  return {
    move(to) {
      const hit = viewport.pickAt(to);
      const aimed = hit?.box === undefined || hit.box === source ? undefined : hit;
      const tip = aimed?.part === "inlet" ? stage.scene.edgeEnd(aimed.index) : undefined;
      viewport.restyle({ loose: { from, to: tip ?? viewport.camera.toScene(to), lifted }, aimed });
    },
    drop(at) {
      const hit = viewport.pickAt(at);
      const point = viewport.camera.toScene(at);
      if (hit?.box === source || (old && hit?.part === "edge" && hit.index === lifted)) end();
      else if (hit?.box !== undefined) void withSocket(stage, hit, plug).then(end);
      else if (old) void stage.edit(unplugLine(old)).then(end);
      else void addAt(stage, point, { from: value, ...placedAt(inLine(point, from)) });
    },
    cancel: end,
  };
}

/** The point, or if that is nearly in the port's column, exactly in it. */
function inLine(point: Point, port: Point): Point {
  return Math.abs(point.x - port.x) < 3 * snapReach ? { ...point, x: port.x } : point;
}

/** From an empty input towards a result. */
function wireBackwards(stage: Stage, edge: number, socket: Socket): Drag {
  const { viewport, scene } = stage;
  const to = scene.edgeEnd(edge);
  const target = scene.edges.target(edge);
  const end = endOfWire(stage);
  const sourceAt = (point: Point): Hit | undefined => {
    const hit = viewport.pickAt(point);
    return hit?.part === "label" || hit?.box !== undefined ? hit : undefined;
  };
  return {
    move(point) {
      const aimed = sourceAt(point);
      const from = viewport.camera.toScene(point);
      viewport.restyle({ loose: { from, to }, aimed: aimed?.box === target ? undefined : aimed });
    },
    drop(at) {
      const hit = sourceAt(at);
      const point = viewport.camera.toScene(at);
      if (hit || socket.box.end) end();
      if (hit && hit.box !== target)
        withValue(stage, hit, (value) => stage.edit(plugLine(value, socket)));
      if (hit || socket.box.end) return;
      const into = { node: socket.box.id, slot: socket.slot + 1 };
      void addAt(stage, point, { into, ...placedAt(inLine(point, to)) });
    },
    cancel: end,
  };
}

export function dragFrom(stage: Stage, hit: Hit, from: Point): Drag | undefined {
  const { scene } = stage;
  if (hit.box === undefined || scene.boxes.kind(hit.box) === Kind.ghost) return undefined;
  if (hit.part === "outlet") return wireForwards(stage, hit.index);
  const socket = hit.part === "inlet" && socketOf(scene, hit.index);
  if (!socket) return scene.showsDiff ? undefined : carry(stage, hit.box, from);
  const wire = scene.edges.wire(hit.index);
  return wire < 0 ? wireBackwards(stage, hit.index, socket) : wireForwards(stage, wire, hit.index);
}
