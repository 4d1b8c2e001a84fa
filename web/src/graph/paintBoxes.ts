/** Boxes with all that is on and beside them, in as much detail as can be seen. */
import type { Area } from "../core/picture";
import { Change, Health, Kind, labelDrop, rowHeight, titleHeight, type Scene } from "../core/scene";
import { coloursOf, type Look } from "./look";
import type { Preview } from "./marks";
import { dimmed } from "./paintEdges";
import { smallFont, titleFont, type Pen } from "./pen";
import { doorWidth, gutterOf, hasDoor, isSameHit, shownFrom, valueOf, type Hit } from "./pick";

const icons = {
  unfold: new Path2D("M-3.5-1.5L0-5l3.5 3.5M-3.5 1.5L0 5l3.5-3.5"),
  enter: new Path2D("M-5 0h9M0-4l4 4-4 4"),
  current: new Path2D("M-5-4l4 4-4 4M-1-4l4 4-4 4"),
};
const signs = ["", "+ ", "− ", "~ "];
const thumbnail = 22;
const widestPreview = 190;

export class BoxPainter {
  constructor(
    private readonly pen: Pen,
    private readonly scene: Scene,
    private readonly look: Look,
  ) {}

  paint(boxes: number[]): void {
    const { pen } = this;
    const { scale } = pen.camera;
    if (scale < shownFrom.cards) {
      this.paintSpecks(boxes);
      return;
    }
    this.each(boxes, this.paintCard);
    if (scale < shownFrom.titles) return;
    pen.setFont(titleFont);
    this.each(boxes, this.paintTitle);
    if (scale < shownFrom.small) return;
    pen.setFont(smallFont);
    for (const part of [this.paintRows, this.paintLabels, this.paintPorts, this.paintMarks])
      this.each(boxes, part);
  }

  private each(boxes: number[], paint: (box: number) => void): void {
    const { traced } = this.look;
    for (const box of boxes) {
      if (traced) this.pen.context.globalAlpha = traced.boxes.has(box) ? 1 : dimmed;
      paint(box);
    }
    this.pen.context.globalAlpha = 1;
  }

  /** From afar a box is a patch of colour. Those that are marked are drawn last, and larger. */
  private paintSpecks(boxes: number[]): void {
    const { pen, scene, look } = this;
    const { context, coverage } = pen;
    const { x, y, width, height, health, change } = scene.boxes;
    const paint = (box: number, colour: string, least: number): void => {
      const [left, top] = [pen.x(x(box)), pen.y(y(box))];
      if (!coverage.isNew(left / least, top / least, least, 0)) return;
      if (context.fillStyle !== colour) context.fillStyle = colour;
      const across = Math.max(least, Math.round(width(box) * pen.unit));
      context.fillRect(left, top, across, Math.max(least, Math.round(height(box) * pen.unit)));
    };
    const least = Math.round(2 * pen.ratio);
    coverage.clear();
    this.each(boxes, (box) => paint(box, coloursOf(scene, look, box).line, least));
    for (const box of boxes) {
      const isOdd = health(box) === Health.faulty || change(box) !== Change.same;
      const colour = this.ringOf(box) ?? (isOdd ? coloursOf(scene, look, box).line : undefined);
      if (colour) paint(box, colour, 3 * least);
    }
  }

  private ringOf(box: number): string | undefined {
    const { palette, selected, found, current, aimed } = this.look;
    if (box === current) return palette.found;
    if (selected.boxes.has(box) || aimed?.box === box) return palette.accent;
    return found?.boxes.has(box) ? palette.found : undefined;
  }

  private readonly paintCard = (box: number): void => {
    const { pen, scene, look } = this;
    const { palette } = look;
    const area = scene.boxArea(box);
    const { line, fill } = coloursOf(scene, look, box);
    const radius = (scene.isTerminal(box) ? titleHeight / 2 : 7) * pen.unit;
    const ring = this.ringOf(box);
    const isBold = scene.boxes.health(box) === Health.faulty || look.hovered?.box === box;
    const border = pen.lineWidth(isBold ? 2 : 1);
    const inner = Math.max(0, radius - border);
    if (scene.boxes.kind(box) === Kind.fold) {
      const under = { ...area, left: area.left + 5, top: area.top + 5 };
      const sheet = { ...under, right: area.right + 4, bottom: area.bottom + 4 };
      pen.fill(sheet, line, radius);
      pen.fill(sheet, fill, inner, -pen.lineWidth(1));
    }
    if (ring) {
      const gap = pen.lineWidth(1.5);
      pen.fill(area, ring, radius + gap + pen.lineWidth(2), gap + pen.lineWidth(2));
      pen.fill(area, palette.background, radius + gap, gap);
    }
    // What is gone or cannot be run has a broken outline.
    if (
      scene.boxes.kind(box) === Kind.ghost ||
      scene.boxes.health(box) === Health.unknownOperator
    ) {
      pen.fill(area, fill, radius);
      pen.context.setLineDash([4 * pen.unit, 3 * pen.unit]);
      pen.stroke(area, line, radius, border);
      pen.context.setLineDash([]);
    } else {
      pen.fill(area, line, radius);
      pen.fill(area, fill, inner, -border);
    }
    if (!scene.boxes.rowCount(box)) return;
    const body = { ...area, top: area.top + titleHeight - border / pen.unit };
    pen.fill(body, palette.card, [0, 0, inner, inner], -border);
  };

  /** The title and the note are centred together, in what the door leaves. */
  private titleOf(box: number) {
    const { pen, scene } = this;
    const { boxes } = scene;
    const room = boxes.width(box) - 12 - (hasDoor(scene, box) ? doorWidth - 8 : 0);
    const title = pen.fit(signs[boxes.change(box)] + scene.text(boxes.title(box)), room, titleFont);
    const spare = Math.floor(room - title.width - 6);
    const hasNote = boxes.note(box) > 0 && spare > 16 && pen.camera.scale >= shownFrom.small;
    const note = hasNote ? pen.fit(scene.text(boxes.note(box)), spare, smallFont) : undefined;
    const left = boxes.x(box) + 6 + (room - title.width - (note ? note.width + 6 : 0)) / 2;
    return { title, note, left, y: boxes.y(box) + titleHeight / 2 + 0.5 };
  }

  private readonly paintTitle = (box: number): void => {
    const { title, left, y } = this.titleOf(box);
    this.pen.write(title.text, left, y, this.look.palette.text);
  };

  private isMarked(value: number): boolean {
    const { selected, hovered } = this.look;
    return value >= 0 && (selected.values.has(value) || valueOf(this.scene, hovered) === value);
  }

  private readonly paintRows = (box: number): void => {
    const { pen, scene, look } = this;
    const { palette } = look;
    const { left, right } = scene.boxArea(box);
    if (scene.boxes.note(box)) {
      const { title, note, left: start, y } = this.titleOf(box);
      if (note) pen.write(note.text, start + title.width + 6, y + 0.5, palette.muted);
    }
    for (let index = 0; index < scene.boxes.rowCount(box); index++) {
      const row = scene.boxes.firstRow(box) + index;
      const top = scene.rowTop(box, index);
      const value = scene.rows.value(row);
      const marked = this.isMarked(value) || isSameHit(look.aimed, { part: "row", index: row });
      if (marked || look.found?.values.has(value)) {
        const band = { left: left + 3, top, right: right - 3, bottom: top + rowHeight };
        pen.fill(band, marked ? palette.accentSoft : palette.changes[3].fill, 4 * pen.unit);
      }
      const slot = pen.fit(scene.text(scene.rows.slotName(row)), (right - left) / 2);
      const room = Math.floor(right - left - 22 - slot.width);
      const text = pen.fit(scene.text(scene.rows.text(row)), room);
      pen.write(slot.text, left + 9, top + rowHeight / 2, palette.muted);
      pen.write(text.text, right - 9 - text.width, top + rowHeight / 2, palette.text);
    }
  };

  private readonly paintLabels = (box: number): void => {
    const { pen, scene, look } = this;
    const { palette } = look;
    const wires = scene.wiresFrom(box);
    for (const wire of wires) {
      const value = scene.wires.value(wire);
      const marked = this.isMarked(value);
      const type = pen.fit(scene.text(scene.wires.type(wire)), 90);
      const gap = type.text ? type.width + 4 : 0;
      const room = Math.floor(scene.wires.room(wire) - gap + (wires.length > 1 ? -4 : 40));
      const size = pen.fit(scene.text(scene.wires.size(wire)), room);
      const start = scene.wireStart(wire);
      const y = start.y + labelDrop;
      const left = start.x - (gap + size.width) / 2;
      const area = { left: left - 5, top: y - 7, right: 2 * start.x - left + 5, bottom: y + 7 };
      const behind = look.found?.values.has(value) ? palette.changes[3].fill : palette.background;
      pen.fill(
        area,
        marked ? palette.accent : behind,
        behind === palette.background && !marked ? 0 : 7 * pen.unit,
      );
      pen.write(type.text, left, y + 0.5, marked ? palette.onAccent : palette.muted);
      pen.write(size.text, left + gap, y + 0.5, marked ? palette.onAccent : palette.text);
      const preview = look.previews?.get(value);
      if (preview)
        this.paintPreview(preview, area, wire === wires.at(-1) ? this.roomAfter(area, box) : 0);
    }
  };

  /** From a label to the next box or label at its right. */
  private roomAfter({ top, right, bottom }: Area, own: number): number {
    const { scene } = this;
    const near = { left: right, top: top - 2 * labelDrop, right: right + widestPreview, bottom };
    const starts = scene.boxFinder
      .within(near)
      .filter((box) => box !== own)
      .map((box) => scene.boxArea(box).left);
    return Math.min(near.right, ...starts) - right;
  }

  /** One that is short of room leaves its picture out, or else goes under its label. */
  private paintPreview({ text, image, alarming }: Preview, label: Area, room: number): void {
    const { pen } = this;
    const { palette } = this.look;
    const whole = pen.fit(text, widestPreview - thumbnail - 20);
    const beside = whole.width + 12 <= room;
    const words = beside
      ? whole
      : pen.fit(text, Math.max(80, Math.floor(label.right - label.left)));
    const picture = image && whole.width + thumbnail + 16 <= room ? thumbnail + 4 : 0;
    const left = beside ? label.right + 2 : label.left;
    const y = label.top + (beside ? 9 : 22);
    const half = picture ? thumbnail / 2 + 2 : 8;
    const right = left + picture + (words.text ? words.width + 10 : 0);
    const chip = { left, top: y - half, right, bottom: y + half };
    pen.fill(chip, alarming ? palette.danger : palette.frame, 5 * pen.unit);
    pen.fill(chip, palette.card, 4 * pen.unit, -pen.lineWidth(1));
    if (image && picture) {
      const size = Math.round(thumbnail * pen.unit);
      pen.context.imageSmoothingEnabled = false;
      pen.context.drawImage(image, pen.x(left + 2), pen.y(y - thumbnail / 2), size, size);
    }
    pen.write(words.text, left + picture + 5, y + 0.5, alarming ? palette.danger : palette.text);
  }

  private paintPort(hit: Hit, colour: string, hollow: boolean): void {
    const { pen, scene, look } = this;
    const at = hit.part === "outlet" ? scene.wireStart(hit.index) : scene.edgeEnd(hit.index);
    const isActive = isSameHit(look.hovered, hit) || isSameHit(look.aimed, hit);
    const radius = isActive ? 5.5 : hollow ? 4.5 : 3;
    pen.dot(at, radius, isActive ? look.palette.accent : colour);
    if (hollow && !isActive) pen.dot(at, radius - 1.5, look.palette.card);
  }

  /** A box that is pointed at shows its ports as handles, and names its inputs. */
  private readonly paintPorts = (box: number): void => {
    const { pen, scene, look } = this;
    const { palette } = look;
    if (scene.boxes.kind(box) === Kind.ghost) return;
    const isOnly = look.selected.boxes.size === 1 && look.selected.boxes.has(box);
    const isActive = isOnly || look.hovered?.box === box || look.aimed?.box === box;
    const colour = isActive ? palette.accent : coloursOf(scene, look, box).line;
    for (const index of scene.wiresFrom(box))
      this.paintPort({ part: "outlet", index }, colour, isActive);
    const inlets = scene.edgesInto(box).filter((edge) => scene.edges.slot(edge) >= 0);
    for (const index of inlets) {
      const isEmpty = scene.edges.wire(index) < 0;
      if (!isEmpty && !isActive) continue;
      this.paintPort({ part: "inlet", index }, isEmpty ? palette.danger : colour, true);
      if (inlets.length < 2 || inlets.length > 8) continue;
      const { x, y } = scene.edgeEnd(index);
      const isFirst = inlets.every((other) => scene.edges.endX(other) >= x);
      const isLast = inlets.every((other) => scene.edges.endX(other) <= x);
      const name = pen.fit(scene.text(scene.edges.slotName(index)), isFirst || isLast ? 70 : 14);
      const left = isFirst ? x - 6 - name.width : x + 6;
      pen.write(name.text, left, y - 10, isEmpty ? palette.danger : palette.accent);
    }
  };

  private readonly paintMarks = (box: number): void => {
    const { pen, scene, look } = this;
    const { palette, hovered, warmth } = look;
    const { right, top } = scene.boxArea(box);
    const middle = top + titleHeight / 2;
    if (hasDoor(scene, box)) {
      const isAt = isSameHit(hovered, { part: "door", index: box });
      const icon = scene.boxes.entrance(box) ? icons.enter : icons.unfold;
      pen.icon(icon, { x: right - 14, y: middle }, isAt ? palette.accent : palette.muted);
    }
    if (scene.boxes.health(box) !== Health.sound) {
      const isFault = scene.boxes.health(box) === Health.faulty;
      const sign = pen.fit(isFault ? "!" : "?", 20);
      pen.dot({ x: right - 2, y: top + 2 }, 7, isFault ? palette.danger : palette.muted);
      pen.write(sign.text, right - 2 - sign.width / 2, top + 2.5, palette.card);
    }
    const gutter = gutterOf(scene, box);
    if (look.breakpoints?.has(box)) {
      pen.dot(gutter, 5, palette.danger);
    } else if (look.breakpoints && hovered?.box === box && scene.boxes.kind(box) === Kind.node) {
      pen.dot(gutter, 5, hovered.part === "gutter" ? palette.danger : palette.wire);
      pen.dot(gutter, 3.7, palette.background);
    }
    if (box === look.current)
      pen.icon(icons.current, { ...gutter, x: gutter.x - 12 }, palette.found);
    const amount = warmth?.amounts.get(box);
    if (warmth && amount !== undefined)
      pen.write(pen.fit(warmth.heat.format(amount), 90).text, right + 9, middle, palette.text);
  };
}
