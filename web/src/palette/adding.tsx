import { byId, quote } from "../core/core";
import type { Item, Target } from "../core/types";
import type { Workbench } from "../workbench";

/** How a new node joins the graph. Values and nodes are given by id. */
export interface Placement {
  /** It reads this value. */
  from?: number;
  /** It feeds this input of a node. Slots count from 1; without one, the first free. */
  into?: { node: number; slot?: number };
  /** It goes on this value's wire: for all its readers, or only `before` one node. */
  on?: number;
  before?: number;
  /** One more line for the same step of history, such as where to put it. */
  follow?: (made: Target) => string;
}

export async function addItem(
  { edit, select }: Workbench,
  item: Item,
  { from, into, on, before, follow }: Placement,
): Promise<Target | undefined> {
  let made: Target | undefined;
  const source = on ?? from;
  await edit(async (send) => {
    const words = [on === undefined ? "add" : "insert", quote(item.word)];
    if (source !== undefined) words.push(byId(source));
    if (before !== undefined) words.push("before", byId(before));
    const { node } = await send(words.join(" "));
    if (!node) return;
    made = { kind: "node", id: node.id };
    if (into)
      await send(`connect ${quote(`${node.name}_out`)} ${byId(into.node)} ${into.slot ?? ""}`);
    if (follow) await send(follow(made));
  });
  if (made) select([made]);
  return made;
}
