import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { quote } from "../core/core";
import type { Backend } from "../core/running";
import { Problem } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Check, Select } from "../ui/fields";
import { sentence } from "../ui/format";
import { useAnswer, useWorkbench } from "../workbench";

const titles: Partial<Record<string, string>> = {
  native: "onnxlab’s engine",
  compiled: "Compiled to C",
  ort: "ONNX Runtime",
  "onnx-mlir": "ONNX-MLIR",
};

export function backendTitle(name: string): string {
  return titles[name] ?? name;
}

function Option(props: { backend: Backend; chosen: string; onChoose: () => void }): JSX.Element {
  const { name, available, title, path, problem } = props.backend;
  return (
    <label class="check card backend">
      <input
        type="radio"
        name="backend"
        disabled={!available}
        checked={name === props.chosen}
        onChange={props.onChoose}
      />
      <span class="grow">
        <strong>{backendTitle(name)}</strong>{" "}
        <span class="muted">
          {available ? title?.replace(backendTitle(name), "") : "Not available"}
        </span>
        <p class="muted">{available ? path : sentence(problem ?? "")}</p>
      </span>
    </label>
  );
}

export function BackendDialog(): JSX.Element {
  const { core, status, adjust } = useWorkbench();
  const { backend: current = "native", optimized: wasOptimized = false } = status.debugger ?? {};
  const [searches, setSearches] = useState(0);
  const { reply, error } = useAnswer(core, "backends", "", searches);
  const [name, setName] = useState(current);
  const [provider, setProvider] = useState<string>();
  const [optimized, setOptimized] = useState(wasOptimized);
  const providers = reply?.backends.find((one) => one.name === name)?.providers ?? [];
  const submit = async (): Promise<void> => {
    if (name !== current || provider)
      await adjust(`backend ${quote(provider ? `${name}:provider=${provider}` : name)}`);
    if (optimized !== wasOptimized) await adjust(`plan ${optimized ? "optimized" : "unfused"}`);
  };
  const choose = (next: string): void => {
    setName(next);
    setProvider(undefined);
  };
  return (
    <Dialog
      title="Back end"
      action="Use it"
      wide
      onSubmit={submit}
      extra={
        <button type="button" onClick={() => setSearches(searches + 1)}>
          Look again
        </button>
      }
    >
      <p class="muted">What does the computing when you run, debug or profile the model.</p>
      <Problem text={error} />
      {!reply && !error && <p class="muted">Looking for back ends…</p>}
      <div class="stack" role="radiogroup" aria-label="Back ends">
        {reply?.backends.map((one) => (
          <Option key={one.name} backend={one} chosen={name} onChoose={() => choose(one.name)} />
        ))}
      </div>
      {name === "ort" && providers.length > 1 && (
        <Select
          label="Provider"
          value={provider ?? ""}
          options={[["", name === current ? "As it is" : "The default"], ...providers]}
          onChange={setProvider}
        />
      )}
      <Check
        label="Run the optimized model."
        about="Otherwise each node runs as it is written, which is slower."
        checked={optimized}
        onChange={setOptimized}
      />
    </Dialog>
  );
}
