/** What clicks, menus and drops from the palette do. */
import type { Point } from "../core/picture";
import { Kind } from "../core/scene";
import { draggedItem } from "../palette/drag";
import { contextActions } from "./actions";
import { focusedBox } from "./keys";
import { pickEdge, valueOf, type Hit } from "./pick";
import { targetsOf } from "./selection";
import type { Stage } from "./stage";
import { addAt, placedAt, placementOn, socketOf } from "./wiring";

function selectHit(stage: Stage, hit: Hit | undefined, toggles = false): void {
  const { scene } = stage;
  const value = valueOf(scene, hit);
  const socket = hit?.part === "edge" ? socketOf(scene, hit.index) : undefined;
  stage.reader = socket && { value, ...socket };
  if (toggles && hit?.box !== undefined) {
    const boxes = new Set(stage.selectedBoxes);
    if (!boxes.delete(hit.box)) boxes.add(hit.box);
    stage.selectBoxes(boxes);
  } else if (value >= 0) stage.select([{ kind: "value", id: value }]);
  else if (!toggles) stage.selectBoxes(hit?.box === undefined ? [] : [hit.box]);
}

async function foldFrame(stage: Stage, frame: number): Promise<void> {
  const { scene, viewport } = stage;
  const { x, y, width, fold } = scene.frames;
  const [id, top] = [fold(frame), { x: x(frame) + width(frame) / 2, y: y(frame) }];
  const spot = viewport.camera.toScreen(top);
  if (!(await stage.view(`fold fold:${id}`))) return;
  const box = stage.scene.findBox(Kind.fold, id);
  if (box >= 0) viewport.move((camera) => camera.place(stage.scene.boxSpot(box), spot));
}

const doubleClickMilliseconds = 400;

function followsToggle(stage: Stage): boolean {
  return performance.now() - stage.toggledAt < doubleClickMilliseconds;
}

export function click(stage: Stage, hit: Hit | undefined, toggles: boolean): void {
  if (hit?.part === "door" || hit?.part === "frame") {
    if (followsToggle(stage)) return;
    stage.toggledAt = performance.now();
  }
  if (hit?.part === "door") void stage.open(hit.index);
  else if (hit?.part === "frame") void foldFrame(stage, hit.index);
  else selectHit(stage, hit, toggles);
}

/** On nothing it adds a node there, and on a wire it inserts one. */
export function doubleClick(stage: Stage, at: Point): void {
  if (followsToggle(stage)) return;
  const hit = stage.viewport.pickAt(at);
  const point = stage.viewport.camera.toScene(at);
  const placement = hit ? placementOn(stage.scene, hit) : placedAt(point);
  if (hit?.part === "box") void stage.open(hit.index);
  else if (placement) void addAt(stage, point, placement);
}

export function openMenu(stage: Stage, event: MouseEvent): void {
  const { viewport, scene, workbench } = stage;
  event.preventDefault();
  let at = { x: event.clientX, y: event.clientY };
  let isOnSomething = workbench.selection.length > 0;
  if (event.button === 2 || event.ctrlKey) {
    const hit = viewport.pickAt(viewport.pointOf(event));
    stage.pointer = viewport.camera.toScene(viewport.pointOf(event));
    const isSelected = hit?.box !== undefined && stage.selectedBoxes.has(hit.box);
    if (!isSelected) selectHit(stage, hit?.part === "row" ? { ...hit, part: "box" } : hit);
    isOnSomething =
      valueOf(scene, hit) >= 0 ||
      targetsOf(scene, hit?.box === undefined ? [] : [hit.box]).length > 0;
  } else if (focusedBox(stage) >= 0) {
    const { right, top } = scene.boxArea(focusedBox(stage));
    at = viewport.inWindow({ x: right, y: top });
  }
  // By then the actions know of the new selection.
  setTimeout(() => workbench.openMenu(at, contextActions[isOnSomething ? "something" : "nothing"]));
}

/** A wire, or a box that the new node is to follow. */
function aimOf(stage: Stage, event: DragEvent): Hit | undefined {
  const { viewport, scene } = stage;
  const hit = viewport.pickAt(viewport.pointOf(event));
  if (hit?.box !== undefined) return { part: "box", index: hit.box, box: hit.box };
  const point = viewport.camera.toScene(viewport.pointOf(event));
  return pickEdge(scene, point, 16) ?? (hit?.part === "label" ? hit : undefined);
}

export function dragItemOver(stage: Stage, event: DragEvent): void {
  if (!draggedItem(event)) return;
  event.preventDefault();
  stage.viewport.restyle({ aimed: aimOf(stage, event) });
}

export function dropItem(stage: Stage, event: DragEvent): void {
  const { viewport, scene } = stage;
  const item = draggedItem(event);
  if (!item) return;
  event.preventDefault();
  const point = viewport.camera.toScene(viewport.pointOf(event));
  const aim = aimOf(stage, event);
  const wire = aim?.box === undefined ? undefined : scene.wiresFrom(aim.box).at(0);
  const after = wire === undefined ? undefined : { from: scene.wires.value(wire) };
  void addAt(stage, point, after ?? placementOn(scene, aim) ?? placedAt(point), item);
}
