/** Rows that lead to a node or a value, and the heading that panels share. */
import type { ComponentChildren, JSX } from "preact";
import { categories } from "../core/scene";
import type { NodeLink, Target, ValueLink } from "../core/types";
import { IconButton, Name } from "../ui/controls";
import { useWorkbench } from "../workbench";
import "./panels.css";

export function Swatch({ category }: { category: number }): JSX.Element {
  return <span class="swatch" style={{ background: `var(--${categories[category]})` }} />;
}

export function NodeText({ node }: { node: NodeLink }): JSX.Element {
  return (
    <>
      <Swatch category={node.category} />
      <span>{node.operator}</span>
      <Name class="grow muted" text={node.name === node.operator ? "" : node.name} />
    </>
  );
}

export function ValueText({ value }: { value: ValueLink }): JSX.Element {
  return (
    <span class="value-text grow">
      <Name text={value.name} />
      <span class="clipped mono muted">{value.preview || value.type}</span>
    </span>
  );
}

export function NodeRow({ node, slot }: { node: NodeLink; slot?: string }): JSX.Element {
  const { show } = useWorkbench();
  return (
    <button
      type="button"
      class="link"
      title={node.name}
      onClick={() => show({ kind: "node", id: node.id })}
    >
      {slot && <span class="link-slot muted">{slot}</span>}
      <NodeText node={node} />
    </button>
  );
}

export function ValueRow(props: {
  value: ValueLink;
  slot?: string;
  end?: Target["end"];
}): JSX.Element {
  const { value, slot, end } = props;
  const { show } = useWorkbench();
  return (
    <button
      type="button"
      class="link"
      title={`${value.name}\n${value.type}`}
      onClick={() => show({ kind: "value", id: value.id, end })}
    >
      {slot && <span class="link-slot muted">{slot}</span>}
      <ValueText value={value} />
    </button>
  );
}

interface HeadingProps {
  kind: string;
  title: ComponentChildren;
  children?: ComponentChildren;
  onClose?: () => void;
}

export function Heading({ kind, title, children, onClose }: HeadingProps): JSX.Element {
  return (
    <div class="heading">
      <div class="grow">
        <p class="heading-kind muted">{kind}</p>
        <h2>{title}</h2>
        <p class="muted">{children}</p>
      </div>
      {onClose && <IconButton icon="close" label="Back to the model" onClick={onClose} />}
    </div>
  );
}
