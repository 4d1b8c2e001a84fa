import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { InputSlot, NodeForm } from "../core/building";
import { byId, quote, word } from "../core/core";
import { useWireNames } from "../dialogs/CommandDialog";
import { literalOf } from "../dialogs/ports";
import { ActionButtons } from "../shell/menus";
import { Few, IconButton, Section } from "../ui/controls";
import { LiveField, More } from "../ui/fields";
import { useReply, useWorkbench } from "../workbench";
import { AttributeFields, LayerFields } from "./AttributeFields";
import { Fixes } from "./Fixes";
import { Heading, Swatch, ValueRow } from "./links";
import { useCommit } from "./useCommit";

const startsAsLiteral = /^\s*([-+.\d[]|(true|false)\s*$|[a-z]+\d*:)/;

function EmptySlot({
  slot,
  connect,
}: {
  slot: InputSlot;
  connect: (what: string) => string;
}): JSX.Element {
  const commit = useCommit();
  const [draft, setDraft] = useState("");
  const wires = useWireNames(draft);
  const isLiteral = (text: string): boolean => startsAsLiteral.test(text) && !wires.includes(text);
  return (
    <LiveField
      label={slot.slot}
      value=""
      placeholder={slot.optional ? "optional" : "a wire, number or list"}
      suggestions={wires}
      onDraft={setDraft}
      onCommit={(text) => commit(connect(isLiteral(text) ? literalOf(text) : word(text)))}
    />
  );
}

function Input({ node, index }: { node: NodeForm; index: number }): JSX.Element {
  const { edit, show } = useWorkbench();
  const commit = useCommit();
  const slot = node.inputs[index];
  const { value, literal } = slot;
  const place = `${byId(node.id)} ${index + 1}`;
  if (!value) return <EmptySlot slot={slot} connect={(what) => `connect ${what} ${place}`} />;
  return (
    <div class="slot">
      {literal && !node.layer && literal.length < 60 ? (
        <>
          <LiveField
            label={slot.slot}
            mono
            value={literal}
            onCommit={(text) => commit(`weight ${byId(value.id)} ${literalOf(text)}`)}
          />
          <IconButton
            icon="right"
            label={`Show ${value.name}`}
            onClick={() => show({ kind: "value", id: value.id })}
          />
        </>
      ) : (
        <ValueRow slot={slot.slot} value={value} />
      )}
      <IconButton
        icon="close"
        label={`Disconnect ${slot.slot}`}
        onClick={() => void edit(`disconnect ${place}`)}
      />
    </div>
  );
}

function Details({ node }: { node: NodeForm }): JSX.Element {
  const commit = useCommit();
  const id = byId(node.id);
  const pair = (text: string, make: (name: string, value: string) => string): Promise<void> => {
    const [name, ...value] = text.split("=");
    return commit(make(name.trim(), value.join("=").trim()));
  };
  return (
    <More title="More">
      {node.layer ? (
        <AttributeFields node={node} />
      ) : (
        <LiveField
          label="Description"
          lines={2}
          value={node.doc}
          onCommit={(text) => commit(`doc ${id} ${quote(text)}`)}
        />
      )}
      {!node.description && !node.layer && (
        <LiveField
          label="New attribute"
          mono
          value=""
          placeholder="name=value"
          onCommit={(text) => pair(text, (name, value) => `set ${id} ${name}=${value}`)}
        />
      )}
      <LiveField
        label="Metadata"
        value=""
        placeholder="key=value"
        about="A key with no value is removed."
        onCommit={(text) =>
          pair(text, (key, value) =>
            value ? `meta ${id} ${word(key)} ${word(value)}` : `remove-meta ${id} ${word(key)}`,
          )
        }
      />
    </More>
  );
}

export function NodePanel({
  id,
  onClose,
}: {
  id: number;
  onClose: () => void;
}): JSX.Element | null {
  const { edit } = useWorkbench();
  const commit = useCommit();
  const { reply: node, error } = useReply("form node", byId(id));
  // It has been deleted, or its making undone.
  useEffect(() => {
    if (error) onClose();
  }, [error, onClose]);
  if (!node) return null;
  const { layer, fields, inputs, outputs } = node;
  const title = (
    <>
      <Swatch category={node.category} />
      {layer?.title ?? node.operator}
    </>
  );
  const kind = layer
    ? `Layer · ${node.operator}`
    : `${node.isCall ? "Function" : "Node"} · ${node.domain || "ai.onnx"} ${node.opset || ""}`;
  return (
    <>
      <Heading kind={kind} title={title} onClose={onClose}>
        {layer?.description ?? node.description}
      </Heading>
      {node.hasProblem && <Fixes node={id} />}
      <Section title={layer ? "Settings" : "Attributes"}>
        <LiveField
          label="Name"
          value={node.name}
          onCommit={(text) => commit(`rename-node ${byId(id)} ${word(text)}`)}
        />
        {layer ? <LayerFields node={node} /> : fields.length > 0 && <AttributeFields node={node} />}
      </Section>
      {inputs.length > 0 && (
        <Section title="Inputs">
          <div class="slots">
            <Few of={inputs} draw={(_, index) => <Input key={index} node={node} index={index} />} />
          </div>
        </Section>
      )}
      <Section title="Outputs">
        <div>
          <Few
            of={outputs}
            draw={({ slot, value }) => <ValueRow key={value.id} slot={slot} value={value} />}
          />
        </div>
      </Section>
      <Section title="Edit">
        {node.isCall && (
          <div class="buttons">
            <button onClick={() => void edit(`enter ${byId(id)}`)}>Open the function</button>
            <button onClick={() => void edit(`inline ${byId(id)}`)}>Replace by its nodes</button>
          </div>
        )}
        {node.operator === "If" && !node.isCall && (
          <div class="buttons">
            {["then", "else"].map((branch) => (
              <button key={branch} onClick={() => void edit(`inline ${byId(id)} ${branch}`)}>
                Keep only “{branch}”
              </button>
            ))}
          </div>
        )}
        <ActionButtons ids={["replace", "duplicate", "delete"]} />
      </Section>
      <Details node={node} />
    </>
  );
}
