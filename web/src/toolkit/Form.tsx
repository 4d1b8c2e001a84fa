import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { UploadButton } from "../files/FileDialog";
import { Choice, Section } from "../ui/controls";
import { Check, Field, More, Select } from "../ui/fields";
import { formatBytes } from "../ui/format";
import { cachedBytes, clearCache } from "./downloads";
import { providerLabels, taskLabels } from "./labels";
import {
  devices,
  layouts,
  listOf,
  powers,
  providerNames,
  taskNames,
  usualThreads,
  type Form,
  type ProviderName,
} from "./settings";

export type Source = "open" | "example" | "address" | "file";

interface Props {
  form: Form;
  change: (fields: Partial<Form>) => void;
  source: Source;
  setSource: (source: Source) => void;
  /** Of the workbench's model, or "". */
  openTitle: string;
  files: File[];
  setFiles: (files: File[]) => void;
  /** Why a provider cannot be used here. */
  lacks: Partial<Record<ProviderName, string>>;
  /** The cache is measured again when this changes. */
  status?: string;
}

function Cache({ status }: Pick<Props, "status">): JSX.Element | null {
  const [bytes, setBytes] = useState(0);
  useEffect(() => void cachedBytes().then(setBytes, () => setBytes(0)), [status]);
  return bytes ? (
    <div class="row buttons">
      <span class="grow muted">Cached models: {formatBytes(bytes)}</span>
      <button type="button" onClick={() => void clearCache().then(() => setBytes(0))}>
        Remove
      </button>
    </div>
  ) : null;
}

export function Fields(props: Props): JSX.Element {
  const { form, change, source, files, lacks, openTitle } = props;
  const text = (key: keyof Form) => ({
    value: form[key],
    onInput: (value: string) => change({ [key]: value }),
  });
  const choice = (key: keyof Form) => ({ value: form[key], onChange: text(key).onInput });
  const flag = (key: keyof Form) => ({
    checked: /^(true|1)$/i.test(form[key]),
    onChange: (on: boolean) => change({ [key]: String(on) }),
  });
  const member = (key: "tasks" | "ep", all: readonly string[], name: string) => {
    const chosen = listOf(form[key]);
    const toggled = (on: boolean) =>
      all.filter((one) => (one === name ? on : chosen.includes(one)));
    return {
      checked: chosen.includes(name),
      onChange: (on: boolean) => change({ [key]: toggled(on).join() }),
    };
  };
  const sources: [Source, string][] = [
    ["open", "Open model"],
    ["example", "Example"],
    ["address", "Address"],
    ["file", "File"],
  ];
  return (
    <>
      <Section title="Model">
        <Choice
          label="Where the model is"
          options={sources.filter(([name]) => name !== "open" || openTitle || source === name)}
          value={source}
          onChange={props.setSource}
        />
        {source === "open" && (
          <p class="muted">
            {openTitle ? `${openTitle}, with its edits and inputs.` : "No model is open."}
          </p>
        )}
        {source === "example" && <p class="muted">A small network that reads digits.</p>}
        {source === "address" && (
          <>
            <Field label="Address" placeholder="https://…/model.onnx" {...text("modelUrl")} />
            <Field label="Name" placeholder="Needed with a folder" {...text("modelName")} />
            <Check label="Fetch it even if it has not changed" {...flag("updateModel")} />
          </>
        )}
        {source === "file" && (
          <UploadButton class="picker" onFiles={props.setFiles}>
            <span class="clipped">{files.at(0)?.name ?? "Choose a model, or drop one here…"}</span>
          </UploadButton>
        )}
        <Cache status={props.status} />
      </Section>
      <Section title="Tasks">
        {taskNames.map((name) => (
          <Check
            key={name}
            label={taskLabels[name][0]}
            about={taskLabels[name][1]}
            {...member("tasks", taskNames, name)}
          />
        ))}
      </Section>
      <Section title="Providers">
        {providerNames.map((name) => (
          <div key={name} class={lacks[name] && "lacking"}>
            <Check
              label={name}
              about={lacks[name] ?? providerLabels[name]}
              {...member("ep", providerNames, name)}
            />
          </div>
        ))}
      </Section>
      <Section title="Runs">
        <div class="counts">
          <Field label="Timed runs" {...text("runTimes")} />
          <Field label="Warm-up runs" {...text("warmupTimes")} />
          <Field label="Threads" placeholder={String(usualThreads())} {...text("wasmThreads")} />
        </div>
      </Section>
      <More title="More settings">
        <Field label="Input shapes" placeholder="input=1x3x224x224" {...text("shapes")} />
        <Select
          label="Reference"
          options={[["", "wasm, or for wasm our engine"], ...providerNames]}
          {...choice("reference")}
        />
        <Field label="Relative tolerance" placeholder="From the model" {...text("rtol")} />
        <Field label="Absolute tolerance" placeholder="From the model" {...text("atol")} />
        <Select label="WebGPU layout" options={[...layouts]} {...choice("layout")} />
        <Select label="WebNN device" options={[...devices]} {...choice("device")} />
        <Select label="Power" options={[...powers]} {...choice("power")} />
        <Field
          label="Other runtime"
          placeholder="https://…/dist"
          about="Another onnxruntime-web. It runs sealed off from your files and from the network."
          {...text("ortUrl")}
        />
        <Check label="Keep onnxruntime-web's full log" {...flag("verbose")} />
      </More>
    </>
  );
}
