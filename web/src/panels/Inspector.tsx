import type { JSX } from "preact";
import { useCallback } from "preact/hooks";
import { ActionButtons } from "../shell/menus";
import { Section } from "../ui/controls";
import { counted } from "../ui/format";
import { useWorkbench } from "../workbench";
import { Heading } from "./links";
import { ModelPanel } from "./ModelPanel";
import { NodePanel } from "./NodePanel";
import { ValuePanel } from "./ValuePanel";

const actionsOnMany = [
  "copy",
  "duplicate",
  "group",
  "extract",
  "delete",
  "delete-open",
  "delete-dependents",
];

/** Shows what is selected, or else the model. */
export function Inspector(): JSX.Element {
  const { selection, select } = useWorkbench();
  const close = useCallback(() => select([]), [select]);
  if (!selection.length) return <ModelPanel />;
  if (selection.length === 1) {
    const [{ kind, id }] = selection;
    const Panel = kind === "node" ? NodePanel : ValuePanel;
    return <Panel key={id} id={id} onClose={close} />;
  }
  const nodes = selection.filter(({ kind }) => kind === "node").length;
  const wires = selection.length - nodes;
  const title = [nodes && counted(nodes, "node"), wires && counted(wires, "wire")].filter(Boolean);
  return (
    <>
      <Heading kind="Selection" title={title.join(" and ")} onClose={close} />
      <Section title="Edit">
        <ActionButtons ids={actionsOnMany} />
      </Section>
    </>
  );
}
