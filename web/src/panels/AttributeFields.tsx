import type { JSX } from "preact";
import type { AttributeField, NodeForm } from "../core/building";
import { byId, quote, word } from "../core/core";
import { literalOf } from "../dialogs/ports";
import { LiveField, Row, Select } from "../ui/fields";
import { sentence } from "../ui/format";
import { useWorkbench } from "../workbench";
import { useCommit } from "./useCommit";

function valueWord({ type }: AttributeField, text: string): string {
  const typed = /float|integer|a tensor/.test(type) ? literalOf(text) : text;
  return /^[\w.+-]+$|^\[[\d\s,.+-]*\]$/.test(typed) ? typed : quote(typed);
}

function Attribute({ node, field }: { node: NodeForm; field: AttributeField }): JSX.Element {
  const { edit, complain } = useWorkbench();
  const commit = useCommit();
  const { name, about, text, usual, choices, isSet, required } = field;
  const id = byId(node.id);
  const set = (value: string): Promise<void> =>
    commit(
      value.trim() === "" && isSet
        ? `unset ${id} ${word(name)}`
        : `set ${id} ${name}=${valueWord(field, value)}`,
    );
  const choose = (value: string): void => void set(value).catch(complain);
  const labels = { label: name, about };
  if (field.isGraph)
    return (
      <Row {...labels}>
        {() => <button onClick={() => void edit(`enter ${id} ${word(name)}`)}>Open {text}</button>}
      </Row>
    );
  if (!field.editable)
    return (
      <Row {...labels}>
        {({ id: shown }) => (
          <output id={shown} class="mono fixed-text">
            {text || "not set"}
          </output>
        )}
      </Row>
    );
  if (choices.join() === "0,1")
    return (
      <Row label={name}>
        {(identity) => (
          <label class="check">
            <input
              {...identity}
              type="checkbox"
              checked={Number(isSet ? text : usual) !== 0}
              onChange={({ currentTarget }) => choose(String(Number(currentTarget.checked)))}
            />
            <small class="muted">{about}</small>
          </label>
        )}
      </Row>
    );
  const unset = required ? "required" : usual ? `${usual} (default)` : "not set";
  if (choices.length)
    return (
      <Select {...labels} options={[["", unset], ...choices]} value={text} onChange={choose} />
    );
  return (
    <LiveField
      label={name}
      about={about || sentence(field.type)}
      mono
      value={text}
      placeholder={unset}
      onCommit={set}
    />
  );
}

/** Emptying a field brings its default back. */
export function AttributeFields({ node }: { node: NodeForm }): JSX.Element {
  return (
    <div class="terse">
      {node.fields.map((field) => (
        <Attribute key={field.name} node={node} field={field} />
      ))}
    </div>
  );
}

export function LayerFields({ node }: { node: NodeForm }): JSX.Element {
  const { edit } = useWorkbench();
  const commit = useCommit();
  const line = (name: string, value: string): string =>
    `layer ${byId(node.id)} ${name}=${/^\w+$/.test(value) ? value : quote(value)}`;
  return (
    <>
      {node.layer?.settings.map(({ name, about, text, choices }) => {
        const shared = { label: sentence(`${name} `).trim(), about, value: text };
        return choices.length ? (
          <Select
            key={name}
            {...shared}
            options={choices}
            onChange={(value) => void edit(line(name, value))}
          />
        ) : (
          <LiveField
            key={name}
            {...shared}
            onCommit={(value) => commit(line(name, value.trim()))}
          />
        );
      })}
      {node.layer && node.inputs.length > 1 && (
        <div class="buttons">
          <button onClick={() => void edit(line("seed", String((node.layer?.seed ?? 0) + 1)))}>
            Draw new weights
          </button>
        </div>
      )}
    </>
  );
}
