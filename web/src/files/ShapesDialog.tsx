/** Asks for what a Caffe2 model does not hold: the shapes and types of its inputs. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Asks } from "../core/building";
import { quote } from "../core/core";
import { useDesk } from "../desk";
import { Dialog } from "../ui/Dialog";
import { Field, More, Select } from "../ui/fields";

const types = ["float32", "float16", "float64", "int32", "int64", "int8", "uint8", "bool"];

export function ShapesDialog({ asks }: { asks: Asks }): JSX.Element {
  const { core, notify, sync } = useDesk();
  const [inputs, setInputs] = useState(
    asks.inputs.map(({ name, likely }) => ({ name, shape: likely, type: types[0] })),
  );
  const change = (index: number, part: { shape: string } | { type: string }): void =>
    setInputs(inputs.map((input, at) => (at === index ? { ...input, ...part } : input)));
  const open = async (): Promise<void> => {
    const words = inputs.map(
      ({ name, shape, type }) =>
        `--shape ${quote(`${name}=${shape.trim()}`)} --input-type ${quote(`${name}=${type}`)}`,
    );
    if (asks.initNet) words.push(`--init-net ${quote(asks.initNet)}`);
    const { said } = await core.ask("open", `${quote(asks.path)} ${words.join(" ")}`);
    if (said) notify(said.join("\n"));
    await sync();
  };
  return (
    <Dialog
      title="Shapes of the inputs"
      action="Open"
      ready={inputs.every(({ shape }) => shape.trim())}
      onSubmit={open}
    >
      <p class="muted">
        A Caffe2 model does not say how large its inputs are. One colour picture of 224 by 224
        pixels is 1x3x224x224. What is filled in is a guess.
      </p>
      {inputs.length > 2 && (
        <p class="notice">
          If some of these are weights, the init net is missing: open both files together.
        </p>
      )}
      {inputs.map(({ name, shape }, index) => (
        <Field
          key={name}
          label={name}
          value={shape}
          placeholder="such as 1x3x224x224"
          mono
          first={!index}
          onInput={(text) => change(index, { shape: text })}
        />
      ))}
      <More title="Types">
        {inputs.map(({ name, type }, index) => (
          <Select
            key={name}
            label={`Type of ${name}`}
            value={type}
            options={types}
            onChange={(text) => change(index, { type: text })}
          />
        ))}
      </More>
    </Dialog>
  );
}
