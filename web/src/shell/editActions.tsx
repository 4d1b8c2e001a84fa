import { byId } from "../core/core";
import { useWorkbench } from "../workbench";
import { useActions } from "./actions";

export function useEditActions(): void {
  const { edit, selection, select } = useWorkbench();
  const nodes = selection.filter(({ kind }) => kind === "node").map(({ id }) => byId(id));
  useActions([
    { id: "undo", label: "Undo", menu: "Edit", keys: ["Mod+Z"], run: () => edit("undo") },
    {
      id: "redo",
      label: "Redo",
      menu: "Edit",
      keys: ["Mod+Shift+Z", "Mod+Y"],
      run: () => edit("redo"),
    },
    {
      id: "delete",
      label: "Delete",
      menu: "Edit",
      group: 2,
      keys: ["Delete", "Backspace"],
      enabled: nodes.length > 0,
      run: async () => (await edit(`delete ${nodes.join(" ")}`)) && select([]),
    },
    {
      id: "deselect",
      label: "Select nothing",
      keys: ["Escape"],
      enabled: selection.length > 0,
      run: () => select([]),
    },
  ]);
}
