/** Putting other numbers on a wire, for one run. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { byId, quote } from "../core/core";
import type { ValueDetails, ValueLink } from "../core/types";
import { ValueRow } from "../panels/links";
import { IconButton, Section } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { useWorkbench, type Workbench } from "../workbench";
import { nameOf } from "./DebugBar";

function adjustOrTell({ adjust, complain }: Workbench, line: string): void {
  adjust(line).catch(complain);
}

function OverwriteDialog({ value }: { value: ValueLink }): JSX.Element {
  const workbench = useWorkbench();
  const [slice, setSlice] = useState("");
  const [text, setText] = useState("");
  const [name, setName] = useState("");
  const target = `overwrite ${byId(value.id)}${slice.trim() && `[${slice}]`} =`;
  const isList = /^[-+\d.e\s]+(,[-+\d.e\s]+)+$/.test(text);
  const takeFrom = async (sort: "model" | "data", title: string): Promise<void> => {
    const path = await workbench.chooseFile(title, sort);
    const words = [path, name].flatMap((word) => (word ? quote(word) : []));
    const part = sort === "model" && slice.trim() ? `[${slice}]` : "";
    if (path) adjustOrTell(workbench, `${target} file(${words.join(", ")})${part}`);
  };
  return (
    <Dialog
      title={`Overwrite ${value.name}`}
      action="Overwrite"
      ready={text.trim() !== ""}
      onSubmit={() => workbench.adjust(`${target} ${isList ? `[${text}]` : text}`)}
    >
      <p class="muted">Only this run gets the new values. The model stays as it is.</p>
      <Field
        label="New values"
        mono
        first
        about={`A number, a list, or a formula such as clip(${quote(value.name)}, -1, 1).`}
        value={text}
        onInput={setText}
      />
      <Field
        label="Only the slice"
        mono
        placeholder="such as 0, :2"
        value={slice}
        onInput={setSlice}
      />
      <h3>Or take them from elsewhere</h3>
      <Field label="Name there" placeholder={value.name} value={name} onInput={setName} />
      <div class="buttons">
        <button
          type="button"
          title="Runs it on the same inputs, up to the same iteration"
          onClick={() => void takeFrom("model", "The model to run on the same inputs")}
        >
          From another model’s run…
        </button>
        <button type="button" onClick={() => void takeFrom("data", "The file with the values")}>
          From a file…
        </button>
      </div>
    </Dialog>
  );
}

export function OverwriteButton({ value }: { value: ValueDetails }): JSX.Element {
  const workbench = useWorkbench();
  return (
    <div class="small-links">
      <button
        class="inline"
        onClick={() => workbench.openDialog(<OverwriteDialog value={value} />)}
      >
        Overwrite…
      </button>
      {value.overwritten && (
        <button class="inline" onClick={() => adjustOrTell(workbench, `restore ${byId(value.id)}`)}>
          Restore
        </button>
      )}
      <span class="muted">
        {[value.overwritten && "overwritten", value.recomputed && "recomputed"]
          .filter(Boolean)
          .join(", ")}
      </span>
    </div>
  );
}

export function Overwrites(): JSX.Element | null {
  const workbench = useWorkbench();
  const { overwrites = [], widened = [] } = workbench.status.debugger ?? {};
  if (!overwrites.length) return null;
  const widen = async (): Promise<void> => {
    const line = `float32 ${widened.map(({ id }) => byId(id)).join(" ")}`;
    if (await workbench.edit(line)) workbench.move("run");
  };
  return (
    <Section title="Overwritten" note="until you press Run">
      {overwrites.map(({ value, iteration }) => (
        <div key={`${value.id} ${iteration}`} class="slot">
          <ValueRow value={value} slot={iteration < 0 ? undefined : `Iteration ${iteration}`} />
          <IconButton
            icon="close"
            label={`Restore ${value.name}`}
            onClick={() => adjustOrTell(workbench, `restore ${byId(value.id)}`)}
          />
        </div>
      ))}
      {widened.length > 0 && (
        <div class="notice stack">
          <p>
            The new values are too large for float16, so these nodes worked in float32:{" "}
            {widened.map(nameOf).join(", ")}.
          </p>
          <button onClick={() => void widen()}>Keep them in float32</button>
        </div>
      )}
    </Section>
  );
}
