import { byId, word } from "../core/core";
import { GroupDialog } from "../dialogs/surgery";
import { wordsFor } from "../graph/selection";
import { agreesToOpset } from "../palette/adding";
import { useWorkbench } from "../workbench";
import { useActions } from "./actions";

export function useEditActions(): void {
  const workbench = useWorkbench();
  const { edit, selection, select, openDialog, pickNode, notify } = workbench;
  const nodes = selection.filter(({ kind }) => kind === "node");
  const remove = (option: string) => async () =>
    (await edit(`delete ${wordsFor(nodes)} ${option}`)) && select([]);
  const replace = async (): Promise<void> => {
    const item = await pickNode();
    if (item && item.sort !== "operator")
      notify("A node can be replaced only by an operator.", "problem");
    if (item?.sort !== "operator" || !(await agreesToOpset(workbench, item))) return;
    const reply = await edit(async (send) => {
      if (item.needsOpset) await send(`opset ${item.needsOpset}`);
      await send(`replace ${byId(nodes[0].id)} ${word(item.word)}`);
    });
    if (reply?.node) select([{ kind: "node", id: reply.node.id }]);
  };
  const onNodes = { menu: "Edit", enabled: nodes.length > 0 } as const;
  useActions([
    {
      id: "undo",
      inSettledField: true,
      label: "Undo",
      menu: "Edit",
      keys: ["Mod+Z"],
      run: () => edit("undo"),
    },
    {
      id: "redo",
      inSettledField: true,
      label: "Redo",
      menu: "Edit",
      keys: ["Mod+Shift+Z", "Mod+Y"],
      run: () => edit("redo"),
    },
    {
      ...onNodes,
      id: "delete-open",
      label: "Delete, leaving a gap",
      group: 2.5,
      run: remove("--open"),
    },
    {
      ...onNodes,
      id: "delete-dependents",
      label: "Delete with all that follows",
      group: 2.5,
      run: remove("--dependents"),
    },
    {
      ...onNodes,
      id: "replace",
      label: "Replace…",
      group: 5,
      enabled: nodes.length === 1,
      run: replace,
    },
    {
      ...onNodes,
      id: "group",
      label: "Group into a function…",
      group: 5,
      keys: ["Mod+G"],
      run: () => openDialog(<GroupDialog nodes={wordsFor(nodes)} />),
    },
    {
      id: "deselect",
      inSettledField: true,
      label: "Select nothing",
      keys: ["Escape"],
      enabled: selection.length > 0,
      run: () => select([]),
    },
  ]);
}
