/** Turning an item of the palette, and where it was put, into commands. */
import type { Item } from "../core/building";
import { byId, word } from "../core/core";
import type { Target } from "../core/types";
import { askUser } from "../desk";
import { words } from "../dialogs/CommandDialog";
import { InputDialog, OutputDialog } from "../dialogs/ports";
import type { Send } from "../shell/useEditor";
import { Dialog } from "../ui/Dialog";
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

/** After what is selected: at the end of its wire, or else on it. */
export async function afterSelection({ core, selection }: Workbench): Promise<Placement> {
  if (selection.length !== 1) return {};
  const [{ kind, id }] = selection;
  const wire =
    kind === "node"
      ? (await core.ask("form node", byId(id))).outputs.at(0)?.value
      : await core.ask("form value", byId(id));
  return !wire ? {} : wire.isRead ? { on: wire.id } : { from: wire.id };
}

async function finish(
  send: Send,
  made: Target,
  value: number | undefined,
  { into, follow }: Placement,
): Promise<Target> {
  if (into && value !== undefined)
    await send(words("connect", byId(value), byId(into.node), into.slot?.toString()));
  if (follow) await send(follow(made));
  return made;
}

async function addInput(workbench: Workbench, placement: Placement): Promise<Target | undefined> {
  const { core, attempt, dismiss } = workbench;
  const taken = new Set((await core.ask("values", "wires input")).values.map(({ name }) => name));
  let name = "input";
  for (let number = 2; taken.has(name); number++) name = `input${number}`;
  return askUser<Target>(workbench, (answer) => (
    <InputDialog
      name={name}
      onAdd={(rest) =>
        attempt(async (send) => {
          const { value } = await send(`add-input ${rest}`);
          if (value)
            answer(
              await finish(
                send,
                { kind: "value", id: value.id, end: "input" },
                value.id,
                placement,
              ),
            );
          dismiss();
        })
      }
    />
  ));
}

async function addOutput(
  workbench: Workbench,
  { on, from, follow }: Placement,
): Promise<Target | undefined> {
  const { core, edit, attempt } = workbench;
  let made: Target | undefined;
  const add = (wire: string) => async (send: Send) => {
    const { value } = await send(`add-output ${wire}`);
    if (value)
      made = await finish(send, { kind: "value", id: value.id, end: "output" }, undefined, {
        follow,
      });
  };
  const ends = (await core.ask("values", 'ends ""')).values;
  const source = on ?? from ?? (ends.length === 1 ? ends[0].id : undefined);
  if (source !== undefined) await edit(add(byId(source)));
  else
    await askUser(workbench, () => (
      <OutputDialog ends={ends} onAdd={(wire) => attempt(add(wire))} />
    ));
  return made;
}

/** Gives whether the model has, or may be converted to, an opset with the operator. */
export async function agreesToOpset(
  workbench: Workbench,
  { name, needsOpset }: Item,
): Promise<boolean> {
  if (!needsOpset) return true;
  const agreed = await askUser<true>(workbench, (answer) => (
    <Dialog
      title={`${name} needs opset ${needsOpset}`}
      action="Convert and add"
      onSubmit={() => answer(true)}
    >
      <p>
        The model uses an older edition of the operators. Converting keeps its meaning, but older
        runtimes may no longer load it.
      </p>
    </Dialog>
  ));
  return agreed ?? false;
}

async function addOperator(
  workbench: Workbench,
  item: Item,
  placement: Placement,
): Promise<Target | undefined> {
  const { on, from, before } = item.readsNothing ? ({} as Placement) : placement;
  const source = on ?? from;
  let made: Target | undefined;
  if (!(await agreesToOpset(workbench, item))) return undefined;
  await workbench.edit(async (send) => {
    if (item.needsOpset) await send(`opset ${item.needsOpset}`);
    const { node } = await send(
      words(
        on === undefined ? "add" : "insert",
        word(item.word),
        source !== undefined && byId(source),
        before !== undefined && `before ${byId(before)}`,
      ),
    );
    if (!node) return;
    const form = placement.into && (await workbench.core.ask("form node", byId(node.id)));
    made = await finish(
      send,
      { kind: "node", id: node.id },
      form?.outputs.at(0)?.value.id,
      placement,
    );
  });
  return made;
}

export async function addItem(
  workbench: Workbench,
  item: Item,
  placement: Placement,
): Promise<Target | undefined> {
  const made =
    item.sort === "input"
      ? await addInput(workbench, placement)
      : item.sort === "output"
        ? await addOutput(workbench, placement)
        : await addOperator(workbench, item, placement);
  // One that was not put somewhere by hand may be out of sight.
  if (made && placement.follow) workbench.select([made]);
  else if (made) workbench.show(made);
  return made;
}
