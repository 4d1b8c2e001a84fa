/** Asking for a new input, output or weight. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ValueForm, ValuePart } from "../core/building";
import { byId, quote, word } from "../core/core";
import { Choice } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Field, Select } from "../ui/fields";
import { useWorkbench } from "../workbench";
import { CommandDialog, WireField, words } from "./CommandDialog";

const elementTypes = "float32 float16 float64 bfloat16 uint8 int8 int32 int64 bool string".split(
  " ",
);

const presets: [shape: string, name: string][] = [
  ["batch, 4", "Numbers"],
  ["batch, 1, 28, 28", "Grey picture"],
  ["batch, 3, 32, 32", "Colour picture"],
  ["batch, steps, 8", "Sequence"],
];

/** Sizes as people write them: "1x3x8", "batch, 4" or "[2 × 3]". */
function sizesOf(text: string): string[] {
  return text
    .replace(/(?<=\d)x(?=\d)/g, ",")
    .split(/[\s,×[\]]+/)
    .filter(Boolean);
}

function typeWord(element: string, shape: string): string {
  const type = `${element}[${sizesOf(shape).join(",")}]`;
  return /["'\\]/.test(type) ? quote(type) : type;
}

/** `onAdd` gets the words that follow `add-input`. */
export function InputDialog(props: {
  name: string;
  onAdd: (words: string) => unknown;
}): JSX.Element {
  const [name, setName] = useState(props.name);
  const [element, setElement] = useState("float32");
  const [shape, setShape] = useState(presets[0][0]);
  return (
    <Dialog
      title="Add an input"
      action="Add"
      ready={name !== ""}
      onSubmit={() => props.onAdd(`${word(name)} ${typeWord(element, shape)}`)}
    >
      <Choice label="What comes in" options={presets} value={shape} onChange={setShape} />
      <Field label="Name" value={name} onInput={setName} first />
      <Field
        label="Shape"
        about="One size for each axis. A word, such as batch, allows any size. Pictures are batch, channels, height, width."
        mono
        value={shape}
        onInput={setShape}
      />
      <Select label="Element type" options={elementTypes} value={element} onChange={setElement} />
    </Dialog>
  );
}

export function OutputDialog(props: {
  ends: ValuePart[];
  onAdd: (value: string) => unknown;
}): JSX.Element {
  const [wire, setWire] = useState(props.ends.at(0)?.name ?? "");
  return (
    <Dialog
      title="Add an output"
      action="Add"
      ready={wire !== ""}
      onSubmit={() => props.onAdd(word(wire))}
    >
      <p class="muted">Choose the wire whose values are an answer of the network.</p>
      <WireField label="Wire" value={wire} onInput={setWire} first />
    </Dialog>
  );
}

const fillers: [string, string][] = [
  ["he", "Random, suited to Relu (He)"],
  ["xavier", "Random, suited to Tanh (Xavier)"],
  ["normal", "Random, from a bell curve"],
  ["uniform", "Random, evenly spread"],
  ["zeros", "Zeros"],
  ["ones", "Ones"],
  ["", "Numbers that I type"],
];

/** A number, or numbers in brackets whether or not they were typed so. */
export function literalOf(text: string): string {
  const typed = text.trim();
  return /^[^[]*[\s,]/.test(typed) ? `[${typed.split(/[\s,]+/).join(", ")}]` : typed;
}

export function WeightDialog({ weight }: { weight?: ValueForm }): JSX.Element {
  const { select } = useWorkbench();
  const [oldElement = "float32", oldShape = "4, 4"] = weight?.declared.split(/[[\]]/) ?? [];
  const [name, setName] = useState("weight");
  const [element, setElement] = useState(oldElement);
  const [shape, setShape] = useState(oldShape);
  const [filler, setFiller] = useState(oldElement.includes("float") ? "he" : "zeros");
  const [spread, setSpread] = useState("1");
  const [numbers, setNumbers] = useState("");
  const hasSpread = filler === "normal" || filler === "uniform";
  const values = filler ? words(filler, hasSpread && spread) : literalOf(numbers);
  return (
    <CommandDialog
      title={weight ? `Fill ${weight.name}` : "Add a weight"}
      action={weight ? "Fill" : "Add"}
      line={
        values &&
        name &&
        `weight ${weight ? byId(weight.id) : word(name)} ${typeWord(element, shape)} ${values}`
      }
      onDone={({ value }) => value && select([{ kind: "value", id: value.id }])}
    >
      {!weight && <Field label="Name" value={name} onInput={setName} first />}
      <Field label="Shape" mono value={shape} onInput={setShape} />
      <Select label="Element type" options={elementTypes} value={element} onChange={setElement} />
      <Select label="Values" options={fillers} value={filler} onChange={setFiller} />
      {hasSpread && <Field label="Spread" mono value={spread} onInput={setSpread} />}
      {!filler && (
        <Field
          label="Numbers"
          mono
          about="One number fills the shape."
          value={numbers}
          onInput={setNumbers}
        />
      )}
    </CommandDialog>
  );
}
