/** Draws the part of a scene that is in view. */
import type { Area, Point } from "../core/picture";
import { grown, overlaps, type Scene } from "../core/scene";
import type { Look } from "./look";
import { BoxPainter } from "./paintBoxes";
import { paintEdges, paintLoose } from "./paintEdges";
import { smallFont, type Pen } from "./pen";
import { isSameHit, shownFrom, tabOf } from "./pick";

const gridStep = 24;
const foldIcon = new Path2D("M-3-4.5l3 3 3-3M-3 4.5l3-3 3 3");

function paintGrid(pen: Pen, { left, top, right, bottom }: Area, colour: string): void {
  const size = Math.max(1, Math.round(1.2 * pen.ratio));
  const step = pen.camera.scale < 1 ? 2 * gridStep : gridStep;
  pen.context.fillStyle = colour;
  for (let y = Math.ceil(top / step) * step; y < bottom; y += step)
    for (let x = Math.ceil(left / step) * step; x < right; x += step)
      pen.context.fillRect(pen.x(x), pen.y(y), size, size);
}

function framesIn(scene: Scene, view: Area): [number, Area][] {
  const { x, y, width, height, count } = scene.frames;
  return Array.from({ length: count }, (_, frame): [number, Area] => {
    const [left, top] = [x(frame), y(frame)];
    return [frame, { left, top, right: left + width(frame), bottom: top + height(frame) }];
  }).filter(([, area]) => overlaps(area, view));
}

function paintTab(pen: Pen, scene: Scene, { palette, hovered }: Look, frame: number): void {
  const tab = tabOf(scene, frame);
  const y = (tab.top + tab.bottom) / 2;
  const isAt = isSameHit(hovered, { part: "frame", index: frame });
  pen.fill(tab, isAt ? palette.accent : palette.frame, 6 * pen.unit);
  const colour = isAt ? palette.onAccent : palette.text;
  pen.icon(foldIcon, { x: tab.left + 10, y }, colour);
  const title = pen.fit(scene.text(scene.frames.title(frame)), tab.right - tab.left - 22);
  pen.write(title.text, tab.left + 19, y + 0.5, colour);
}

/** What is being dragged is drawn over the rest, and wires stretch between the two. */
function paintCarried(pen: Pen, scene: Scene, look: Look, view: Area, by: Point): void {
  const { boxes } = look.selected;
  const { left, top, right, bottom } = view;
  const home = { left: left - by.x, top: top - by.y, right: right - by.x, bottom: bottom - by.y };
  const moved = (point: Point, box: number): Point =>
    boxes.has(box) ? { x: point.x + by.x, y: point.y + by.y } : point;
  const inside: number[] = [];
  const across: [Point, Point][] = [];
  const grain = 2 / pen.camera.scale;
  for (const edge of new Set(
    [view, home].flatMap((area) => scene.edgeFinder.within(area, grain)),
  )) {
    const [source, target] = [scene.sourceOf(edge), scene.edges.target(edge)];
    if (source < 0 || !(boxes.has(source) || boxes.has(target))) continue;
    const start = scene.wireStart(scene.edges.wire(edge));
    if (boxes.has(source) && boxes.has(target)) inside.push(edge);
    else across.push([moved(start, source), moved(scene.edgeEnd(edge), target)]);
  }
  paintLoose(pen, across, look.palette.accent);
  pen.shift = by;
  paintEdges(pen, scene, { ...look, aimed: undefined }, inside);
  const carried = scene.boxFinder.within(home, grain).filter((box) => boxes.has(box));
  new BoxPainter(pen, scene, look).paint(carried);
  pen.shift = { x: 0, y: 0 };
}

export function paint(pen: Pen, scene: Scene, look: Look, withGrid = true): void {
  const { context, camera } = pen;
  const { palette, carried, loose, marquee } = look;
  pen.begin(palette.font);
  context.fillStyle = palette.background;
  context.fillRect(0, 0, context.canvas.width, context.canvas.height);
  if (withGrid && camera.scale >= shownFrom.small)
    paintGrid(pen, camera.visibleArea(), palette.grid);

  // Labels, previews and marks reach beyond their boxes.
  const view = grown(camera.visibleArea(), 200, 40);
  const grain = 2 / camera.scale;
  const frames = camera.scale < shownFrom.cards / 4 ? [] : framesIn(scene, view);
  for (const [, area] of frames) pen.stroke(area, palette.frame, 12 * pen.unit, pen.lineWidth(1.5));
  let edges = scene.edgeFinder.within(view, grain);
  let boxes = scene.boxFinder.within(view, grain);
  if (carried) {
    const stays = (box: number): boolean => !look.selected.boxes.has(box);
    edges = edges.filter((edge) => stays(scene.sourceOf(edge)) && stays(scene.edges.target(edge)));
    boxes = boxes.filter(stays);
  }
  paintEdges(pen, scene, look, edges);
  new BoxPainter(pen, scene, look).paint(boxes);
  if (camera.scale >= shownFrom.titles && frames.length) {
    pen.setFont(smallFont);
    for (const [frame] of frames) paintTab(pen, scene, look, frame);
  }

  if (carried) paintCarried(pen, scene, look, view, carried);
  if (loose) paintLoose(pen, [[loose.from, loose.to]], palette.accent);
  if (!marquee) return;
  context.globalAlpha = 0.12;
  pen.fill(marquee, palette.accent, 0);
  context.globalAlpha = 1;
  pen.stroke(marquee, palette.accent, 0, Math.round(pen.ratio));
}
