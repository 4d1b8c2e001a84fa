/** The dialogs that cut, join and regroup. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Parts } from "../core/building";
import { quote, word } from "../core/core";
import type { NamedText } from "../core/types";
import { Check, Field } from "../ui/fields";
import { useWorkbench } from "../workbench";
import { CommandDialog, useWireList, WireField, words } from "./CommandDialog";

export function ExtractDialog(props: { from: string[]; to: string[] }): JSX.Element {
  const { select } = useWorkbench();
  const [from, fromFields] = useWireList("From", props.from, "the model’s inputs");
  const [to, toFields] = useWireList("To", props.to, "a wire’s name");
  const [keepsInputs, setKeepsInputs] = useState(false);
  return (
    <CommandDialog
      title="Extract a part"
      action="Extract"
      wide
      onDone={() => select([])}
      about="Keeps only what lies between these wires. They become the inputs and outputs."
      line={
        to.length > 0 &&
        words(
          "extract",
          from.length > 0 && "--from",
          ...from.map(word),
          "--to",
          ...to.map(word),
          keepsInputs && "--keep-inputs",
        )
      }
    >
      {fromFields}
      {toFields}
      <Check
        label="Keep the model’s inputs."
        about="They give what else the part reads, such as masks and caches."
        checked={keepsInputs}
        onChange={setKeepsInputs}
      />
    </CommandDialog>
  );
}

export function MergeDialog(props: {
  path: string;
  inputs: NamedText[];
  parts: Parts;
}): JSX.Element {
  const { path, inputs } = props;
  const outputs = props.parts.outputs.map(({ name }) => name);
  const only = inputs.length === 1 && outputs.length === 1 ? outputs[0] : "";
  const [sources, setSources] = useState(
    inputs.map(({ name }) => (outputs.includes(name) ? name : only)),
  );
  const [keepsOutputs, setKeepsOutputs] = useState(false);
  const [separate, setSeparate] = useState(false);
  const [prefix, setPrefix] = useState("");
  const joins = inputs.flatMap(({ name }, index) =>
    sources[index] ? [quote(`${sources[index]}=${name}`)] : [],
  );
  return (
    <CommandDialog
      title={`Attach ${path.replace(/.*\//, "")}`}
      action="Attach"
      wide
      about="Choose the wire of this model that feeds each input of the other."
      line={words(
        "merge",
        quote(path),
        joins.length ? `--connect ${joins.join(" ")}` : "--side-by-side",
        keepsOutputs && "--keep-outputs",
        separate && "--separate-inputs",
        prefix && `--prefix ${word(prefix)}`,
      )}
    >
      {inputs.map(({ name, text }, index) => (
        <WireField
          key={name}
          label={name}
          placeholder={`stays an input: ${text}`}
          value={sources[index]}
          onInput={(source) => setSources(sources.map((old, at) => (at === index ? source : old)))}
        />
      ))}
      <Check
        label="Outputs that feed it stay outputs"
        checked={keepsOutputs}
        onChange={setKeepsOutputs}
      />
      <Check label="Inputs of the same name stay apart" checked={separate} onChange={setSeparate} />
      <Field
        label="Prefix"
        placeholder="none"
        about="Goes before each of the other model’s names."
        value={prefix}
        onInput={setPrefix}
      />
    </CommandDialog>
  );
}

export function GroupDialog({ nodes }: { nodes: string }): JSX.Element {
  const { select } = useWorkbench();
  const [name, setName] = useState("Block");
  return (
    <CommandDialog
      title="Group into a function"
      action="Group"
      about="The nodes become one, which the palette then offers too. Their weights become its inputs."
      line={name && `group ${word(name)} ${nodes}`}
      onDone={({ node }) => select(node ? [{ kind: "node", id: node.id }] : [])}
    >
      <Field label="Name" value={name} onInput={setName} first />
    </CommandDialog>
  );
}

export function RewireDialog({ old }: { old: string }): JSX.Element {
  const [wire, setWire] = useState("");
  return (
    <CommandDialog
      title={`Replace ${old}`}
      action="Replace"
      about="All that read this wire will read another instead."
      line={wire && `rewire ${word(old)} ${word(wire)}`}
    >
      <WireField label="With" value={wire} onInput={setWire} first />
    </CommandDialog>
  );
}
