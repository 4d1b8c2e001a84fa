import { byId, quote } from "../core/core";
import type { Item, Target } from "../core/types";
import type { Workbench } from "../workbench";

/** How a new node joins the graph. Values and nodes are given by id. */
export interface Placement {
  /** It reads this value. */
  from?: number;
  /** It feeds this input of a node. Slots count from 1; without one, the first free. */
  into?: { node: number; slot?: number };
  /** It goes on this value's wire: for all its readers, or only for one. */
  onto?: { value: number; reader?: number };
  /** Its place, in the picture's units. */
  at?: { x: number; y: number };
}

export async function addItem(
  { edit, select }: Workbench,
  item: Item,
  { from, into, onto, at }: Placement,
): Promise<Target | undefined> {
  let made: Target | undefined;
  const source = onto?.value ?? from;
  await edit(async (send) => {
    const words = [onto ? "insert" : "add", quote(item.word)];
    if (source !== undefined) words.push(byId(source));
    if (onto?.reader !== undefined) words.push("before", byId(onto.reader));
    if (at) words.unshift("at", String(Math.round(at.x)), String(Math.round(at.y)));
    const { node } = await send(words.join(" "));
    if (!node) return;
    made = { kind: "node", id: node.id };
    if (into)
      await send(`connect ${quote(`${node.name}_out`)} ${byId(into.node)} ${into.slot ?? ""}`);
  });
  if (made) select([made]);
  return made;
}
