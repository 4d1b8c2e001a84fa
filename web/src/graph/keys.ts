/** The keys that mean something only while the canvas has the focus. */
import { grown } from "../core/scene";
import { middleOf } from "./camera";
import { selectedWords } from "./clipboard";
import { hasDoor } from "./pick";
import { neighbourOf } from "./selection";
import type { Stage } from "./stage";

const panStep = 80;
const nudgeStep = 8;
const arrows: Partial<Record<string, [right: number, down: number]>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** The box that was selected last. */
export function focusedBox(stage: Stage): number {
  const last = stage.workbench.selection.at(-1);
  return last ? stage.scene.boxNear(last) : -1;
}

function goTo(stage: Stage, box: number, adds: boolean): void {
  if (box < 0) return;
  stage.selectBoxes([...(adds ? [...stage.selectedBoxes].filter((one) => one !== box) : []), box]);
  stage.viewport.move((camera) => camera.follow(grown(stage.scene.boxArea(box), 16, 40)));
}

/** False if the key means nothing here. */
export function pressKey(stage: Stage, event: KeyboardEvent): boolean {
  const { viewport, scene, onlyBox } = stage;
  const pan = (x: number, y: number): void => viewport.move((camera) => camera.panBy(x, y));
  const page = viewport.camera.height - panStep;
  const arrow = arrows[event.key];
  const from = focusedBox(stage);
  if (event.ctrlKey || event.metaKey) return false;
  if (arrow && event.altKey && stage.selectedBoxes.size) {
    const [x, y] = arrow.map((way) => way * nudgeStep * (event.shiftKey ? 5 : 1));
    void stage.edit(`move ${x} ${y} ${selectedWords(stage)}`);
  } else if (arrow && from >= 0) goTo(stage, neighbourOf(scene, from, ...arrow), event.shiftKey);
  else if (arrow) pan(-arrow[0] * panStep, -arrow[1] * panStep);
  else if (event.key === "PageUp") pan(0, page);
  else if (event.key === "PageDown") pan(0, -page);
  else if (event.key === "Home") goTo(stage, scene.boxes.count ? 0 : -1, false);
  else if (event.key === "End") goTo(stage, scene.boxes.count - 1, false);
  else if (event.key !== "Enter") return false;
  else if (onlyBox >= 0 && hasDoor(scene, onlyBox)) void stage.open(onlyBox);
  else if (from < 0) goTo(stage, stage.boxNearest(middleOf(viewport.camera.visibleArea())), false);
  return true;
}
