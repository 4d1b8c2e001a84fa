/** The command lines that join and part boxes. */
import { byId } from "../core/core";
import type { Point } from "../core/picture";
import { Kind, titleHeight, type Scene } from "../core/scene";
import type { Item, Target } from "../core/types";
import type { Placement } from "../palette/adding";
import { Choices, type Option } from "./Choices";
import type { Hit } from "./pick";
import { targetsOf, wordsFor } from "./selection";
import type { Stage } from "./stage";

/** An input of a node, counted from 0, or an output of the model. It outlasts the scene. */
export interface Socket {
  box: Target;
  slot: number;
}

/** None for an edge that leads into a fold or a subgraph. */
export function socketOf(scene: Scene, edge: number): Socket | undefined {
  const slot = scene.edges.slot(edge);
  const box = slot < 0 ? undefined : targetsOf(scene, [scene.edges.target(edge)]).at(0);
  return box && { box, slot };
}

export function plugLine(value: number, { box, slot }: Socket): string {
  return box.end
    ? `connect-output ${byId(value)} ${byId(box.id)}`
    : `connect ${byId(value)} ${byId(box.id)} ${slot + 1}`;
}

export function unplugLine({ box, slot }: Socket): string {
  return box.end ? `connect-output _ ${byId(box.id)}` : `disconnect ${byId(box.id)} ${slot + 1}`;
}

export function sendAll(stage: Stage, lines: string[]): Promise<unknown> {
  return stage.edit(async (send) => {
    for (const line of lines) await send(line);
  });
}

function choose(stage: Stage, title: string, near: Point, options: Option[]): void {
  const at = stage.viewport.inWindow(near);
  if (options.length === 1) options[0].run();
  else if (options.length)
    stage.workbench.openDialog(<Choices title={title} at={at} options={options} />);
}

/** Finds the input that was meant by a port, a weight or a whole box, asking if it must. */
export async function withSocket(stage: Stage, hit: Hit, take: (socket: Socket) => unknown) {
  const { scene, workbench } = stage;
  if (hit.box === undefined) return;
  const box = targetsOf(scene, [hit.box]).at(0);
  const kind = scene.boxes.kind(hit.box);
  const near = scene.boxSpot(hit.box);
  const empty = scene.edgesInto(hit.box).find((edge) => scene.edges.wire(edge) < 0);
  if (!box || (kind !== Kind.node && kind !== Kind.output)) {
    const why = kind === Kind.fold ? "Unfold it to wire the nodes inside." : "That takes no wire.";
    workbench.notify(why, "problem");
  } else if (hit.part === "inlet") take({ box, slot: scene.edges.slot(hit.index) });
  else if (empty !== undefined) take({ box, slot: scene.edges.slot(empty) });
  else if (hit.part === "row") take({ box, slot: scene.rows.slot(hit.index) });
  else if (box.end) take({ box, slot: 0 });
  else {
    const { slots } = await workbench.core.ask("slots", byId(box.id));
    if (!slots.length) workbench.notify("That node has no inputs.", "problem");
    const options = slots.map(({ name, value }, slot) => ({
      label: value ? `${name}, in place of ${value.name}` : `${name} (empty)`,
      run: () => take({ box, slot }),
    }));
    choose(stage, "Connect to which input?", near, options);
  }
}

/** Finds the value that was meant by a port or a whole box, asking if it must. */
export function withValue(stage: Stage, hit: Hit, take: (value: number) => unknown): void {
  const { scene } = stage;
  const isWire = hit.part === "outlet" || hit.part === "label";
  const wires = isWire ? [hit.index] : scene.wiresFrom(hit.box ?? -1);
  const options = wires
    .map((wire) => [scene.text(scene.wires.name(wire)), scene.wires.value(wire)] as const)
    .filter(([, value]) => value >= 0)
    .map(([label, value]) => ({ label, run: () => take(value) }));
  if (wires.length) choose(stage, "Which result?", scene.wireStart(wires[0]), options);
}

/** How a node that is dropped there joins the graph. */
export function placementOn(scene: Scene, hit: Hit | undefined): Placement | undefined {
  const isEdge = hit?.part === "edge";
  if (!isEdge && hit?.part !== "label") return undefined;
  const on = isEdge ? scene.edges.value(hit.index) : scene.wires.value(hit.index);
  const readers = scene.edgesWhere((edge) => scene.edges.value(edge) === on);
  const socket = isEdge && readers.length > 1 ? socketOf(scene, hit.index) : undefined;
  if (on < 0) return undefined;
  if (!readers.length) return { from: on };
  return { on, before: socket && !socket.box.end ? socket.box.id : undefined };
}

/** Puts what is made with its title's middle at the point. */
export function placedAt({ x, y }: Point): Placement {
  const place = `place ${Math.round(x)} ${Math.round(y - titleHeight / 2)}`;
  return { follow: (made) => `${place} ${wordsFor([made])}` };
}

/** Lets the user pick a node in a pop-up at the point, unless it is given, and adds it. */
export async function addAt(stage: Stage, at: Point, placement: Placement, given?: Item) {
  const { viewport } = stage;
  const item = given ?? (await stage.workbench.pickNode(viewport.inWindow(at)));
  viewport.restyle({ loose: undefined, aimed: undefined });
  viewport.canvas.focus();
  return item && stage.workbench.addNode(item, placement);
}

/** The lines that put a node with no wires on an edge; none if it is not such a node. */
export function spliceLines(scene: Scene, box: number, edge: number): string[] {
  const inlets = scene.edgesInto(box);
  const outlet = scene.wiresFrom(box).at(0);
  const [own, reader] = [inlets.length && socketOf(scene, inlets[0]), socketOf(scene, edge)];
  const isWired = (one: number): boolean =>
    scene.sourceOf(one) === box || (scene.edges.target(one) === box && scene.edges.wire(one) >= 0);
  if (!own || !reader || outlet === undefined || scene.edgesWhere(isWired).length) return [];
  return [plugLine(scene.edges.value(edge), own), plugLine(scene.wires.value(outlet), reader)];
}
