import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Parts, ValuePart } from "../core/building";
import { byId, quote, word } from "../core/core";
import { CommandDialog } from "../dialogs/CommandDialog";
import { ActionButtons } from "../shell/menus";
import { Facts, Few, IconButton, Section } from "../ui/controls";
import { Field, LiveField, More } from "../ui/fields";
import { counted, formatBytes, formatCount } from "../ui/format";
import { useReply, useWorkbench } from "../workbench";
import { Heading, Swatch, ValueRow } from "./links";
import { Troubles } from "./ProblemsPanel";
import { useCommit } from "./useCommit";

function Ports({ side, values }: { side: "input" | "output"; values: ValuePart[] }): JSX.Element {
  const { edit, actions } = useWorkbench();
  const raise = (index: number): void => {
    const first = [...values.slice(0, index - 1), values[index]];
    void edit(`order-${side}s ${first.map(({ id }) => byId(id)).join(" ")}`);
  };
  const add = (
    <IconButton icon="plus" label={`Add an ${side}`} onClick={() => actions.run(`add-${side}`)} />
  );
  return (
    <Section title={side === "input" ? "Inputs" : "Outputs"} note={add}>
      {values.length > 0 && (
        <div>
          <Few
            of={values}
            draw={(value, index) => (
              <div key={index} class="slot">
                <ValueRow value={{ ...value, type: value.declared }} end={side} />
                {values.length > 1 && (
                  <IconButton
                    icon="up"
                    label={`Move ${value.name} up`}
                    disabled={!index}
                    onClick={() => raise(index)}
                  />
                )}
              </div>
            )}
          />
        </div>
      )}
    </Section>
  );
}

function MetadataDialog(): JSX.Element {
  const [key, setKey] = useState("");
  const [value, setValue] = useState("");
  return (
    <CommandDialog
      title="Add metadata"
      action="Add"
      line={key && `meta ${word(key)} ${word(value)}`}
    >
      <Field label="Key" value={key} onInput={setKey} first />
      <Field label="Value" value={value} onInput={setValue} />
    </CommandDialog>
  );
}

/** The summary cuts a long text short, and what is cut must not be saved so. */
function isWhole(text: string): boolean {
  return !text.endsWith("…");
}

function Metadata(): JSX.Element {
  const { model, edit, openDialog } = useWorkbench();
  const commit = useCommit();
  const add = (
    <IconButton icon="plus" label="Add metadata" onClick={() => openDialog(<MetadataDialog />)} />
  );
  return (
    <Section title="Metadata" note={add}>
      <Few
        of={model.metadata}
        draw={({ name, text }) => (
          <div key={name} class="slot">
            {isWhole(text) ? (
              <LiveField
                label={name}
                value={text}
                lines={text.includes("\n") ? 3 : undefined}
                onCommit={(next) => commit(`meta ${word(name)} ${quote(next)}`)}
              />
            ) : (
              <Facts facts={[{ name, text: `${text.slice(0, 200)}…` }]} />
            )}
            <IconButton
              icon="close"
              label={`Remove ${name}`}
              onClick={() => void edit(`remove-meta ${word(name)}`)}
            />
          </div>
        )}
      />
    </Section>
  );
}

function Properties({ parts }: { parts: Parts }): JSX.Element {
  const { model } = useWorkbench();
  const commit = useCommit();
  const opsets = model.opsets.map(({ domain, version }) => `${domain || "ai.onnx"} ${version}`);
  const fields = [
    ["name", "Graph name", parts.name],
    ["producer", "Made by", model.producer],
    ["producer_version", "Maker’s version", model.producerVersion],
    ["domain", "Domain", parts.domain],
    ["version", "Version", String(parts.version)],
    ["ir_version", "IR version", String(model.irVersion)],
  ];
  return (
    <More title={`Properties · ${opsets.join(", ")}`}>
      {isWhole(model.doc) && (
        <LiveField
          label="Description"
          lines={3}
          value={model.doc}
          onCommit={(text) => commit(`doc ${quote(text)}`)}
        />
      )}
      {fields.map(([name, label, value]) => (
        <LiveField
          key={name}
          label={label}
          value={value}
          onCommit={(text) => commit(`set-model ${name}=${quote(text)}`)}
        />
      ))}
      <ActionButtons ids={["opset", "storage"]} />
    </More>
  );
}

function Functions({ names }: { names: string[] }): JSX.Element {
  const { edit } = useWorkbench();
  return (
    <Section title="Functions">
      <Few
        of={names}
        draw={(name, index) => (
          <div key={index} class="row buttons" role="group" aria-label={name}>
            <span class="grow clipped">{name}</span>
            <button onClick={() => void edit(`enter ${word(name)}`)}>Open</button>
            <button
              title="Replace every call by its nodes"
              onClick={() => void edit(`inline ${word(name)}`)}
            >
              Inline
            </button>
          </div>
        )}
      />
    </Section>
  );
}

export function ModelPanel(): JSX.Element {
  const { model, desk } = useWorkbench();
  const parts = useReply("parts", "").reply;
  const operators = [...model.operators].sort((a, b) => b.count - a.count);
  return (
    <>
      <Heading kind="Model" title={desk.title}>
        {counted(model.nodeCount, "node")} · {counted(model.parameters, "parameter")} ·{" "}
        {formatBytes(model.weightBytes)}
      </Heading>
      {model.doc && <p class="model-doc">{model.doc}</p>}
      {model.problemCount > 0 && (
        <Section title="Problems">
          <Troubles most={3} />
        </Section>
      )}
      {parts && (
        <>
          {!parts.isMain && (
            <p class="notice model-doc">
              These are the inputs and outputs of the graph that you have entered.
            </p>
          )}
          <Ports side="input" values={parts.inputs} />
          <Ports side="output" values={parts.outputs} />
          {operators.length > 0 && (
            <Section title="Operators">
              <ul class="operators">
                {operators.map(({ name, count, category }) => (
                  <li key={name} class="row">
                    <Swatch category={category} />
                    <span class="grow clipped" title={name}>
                      {name}
                    </span>
                    <span class="muted">{formatCount(count)}</span>
                  </li>
                ))}
              </ul>
            </Section>
          )}
          {parts.functions.length > 0 && <Functions names={parts.functions} />}
          <Metadata />
          <Properties parts={parts} />
        </>
      )}
    </>
  );
}
