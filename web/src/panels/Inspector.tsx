import type { JSX } from "preact";
import { useWorkbench } from "../workbench";
import { ModelPanel } from "./ModelPanel";
import { NodePanel } from "./NodePanel";
import { ValuePanel } from "./ValuePanel";

/** Shows what is selected, or else the model. */
export function Inspector(): JSX.Element {
  const { model, selection, select } = useWorkbench();
  const first = selection.at(0);
  if (!first) return <ModelPanel model={model} />;
  const Panel = first.kind === "node" ? NodePanel : ValuePanel;
  return <Panel key={first.id} id={first.id} onClose={() => select([])} />;
}
