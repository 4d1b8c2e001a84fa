import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../core/core";
import { modelFirst } from "../files/files";
import { Icon } from "../ui/controls";
import { ThemeSwitch } from "../ui/ThemeSwitch";
import { useTheme } from "../ui/theme";
import { Fields, type Source } from "./Form";
import { lackingDevices, type Host } from "./host";
import { Results } from "./Results";
import { addressOf, settingsOf, type Address, type Form } from "./settings";
import { exampleName } from "./subjects";
import { runTasks, type Report } from "./tasks";
import "./toolkit.css";

function firstSource({ form, runs }: Address, { openTitle, workbench }: Host): Source {
  if (form.modelName === exampleName && !form.modelUrl) return "example";
  if (form.modelName || form.modelUrl) return "address";
  const wasOpen = runs && workbench;
  return openTitle || wasOpen ? "open" : "example";
}

function firstProviders({ tasks }: Form, { lacks }: Host): string {
  if (tasks === "webgpuProfiling") return "webgpu";
  const ours = lacks.onnxlab && !lacks.native ? "native" : "onnxlab";
  return `${ours},wasm${tasks.includes("webgpuProfiling") ? ",webgpu" : ""}`;
}

export function Toolkit({ address, host }: { address: Address; host: Host }): JSX.Element {
  const [theme, toggleTheme] = useTheme();
  const [source, setSource] = useState(firstSource(address, host));
  const [form, setForm] = useState<Form>({
    ...address.form,
    ep: address.form.ep || firstProviders(address.form, host),
    modelName: source === "example" ? "" : address.form.modelName,
  });
  const [files, setFiles] = useState<File[]>([]);
  const [report, setReport] = useState<Report>();
  const [lacks, setLacks] = useState(host.lacks);
  const [doing, setDoing] = useState("");
  const [copied, setCopied] = useState<Form>();
  const running = useRef<AbortController>();
  const isRunning = report?.status === "running";
  const meant =
    source === "address"
      ? form
      : { ...form, modelUrl: "", modelName: source === "example" ? exampleName : "" };

  const run = async (): Promise<void> => {
    const { signal } = (running.current = new AbortController());
    setReport({ status: "running", results: [] });
    setDoing("Starting");
    const { core, close } = host.startCore();
    signal.onabort = () => close();
    try {
      const settings = settingsOf(meant);
      if (source === "file" && !files.length) throw new Error("Choose a model's file.");
      if (source === "address" && !settings.modelUrl && !settings.modelName)
        throw new Error("Give the model's address.");
      const sources = { ...host, core, files: source === "file" ? files : [] };
      setReport(await runTasks(sources, settings, { signal, say: setDoing }, setReport));
    } catch (error) {
      const end = signal.aborted ? undefined : messageOf(error);
      setReport({ status: end === undefined ? "stopped" : "failed", error: end, results: [] });
    }
    close();
  };
  const stop = (): void => running.current?.abort();
  useEffect(() => {
    if (address.runs) void run();
    void lackingDevices().then((more) => setLacks({ ...host.lacks, ...more }));
    addEventListener("pagehide", stop);
    // eslint-disable-next-line react-hooks/exhaustive-deps -- The address is followed once.
  }, []);

  const submit = (event: Event): void => {
    event.preventDefault();
    if (isRunning) return;
    // No address can name a file of this computer.
    history.replaceState(null, "", addressOf(source === "file" ? undefined : meant, false));
    void run();
  };
  const drop = (event: DragEvent): void => {
    const dropped = modelFirst(event.dataTransfer?.files);
    if (!dropped.length) return;
    event.preventDefault();
    setFiles(dropped);
    setSource("file");
  };
  const isPublic = source === "address" || source === "example";
  const copy = (): void =>
    void navigator.clipboard.writeText(addressOf(meant, true)).then(() => setCopied(form));

  return (
    <div class="toolkit" onDragOver={(event) => event.preventDefault()} onDrop={drop}>
      <header class="row">
        <a href={host.workbenchUrl} title="The workbench">
          <img src="icon.svg" alt="The workbench" width={24} height={24} />
        </a>
        <h1>Toolkit</h1>
        <p class="grow clipped muted" role="status">
          {isRunning ? `${doing}…` : "Check and time a model on each provider"}
        </p>
        {isPublic && !host.isNative && isSecureContext && (
          <button class="quiet" onClick={copy}>
            {copied === form ? "Copied" : "Copy a link"}
          </button>
        )}
        <ThemeSwitch theme={theme} onToggle={toggleTheme} />
        <button class="primary" onClick={isRunning ? stop : submit}>
          <Icon name={isRunning ? "stop" : "play"} />
          {isRunning ? "Stop" : "Run"}
        </button>
      </header>
      <form aria-label="Settings" onSubmit={submit}>
        <Fields
          {...{ form, source, setSource, files, setFiles }}
          change={(fields) => setForm((before) => ({ ...before, ...fields }))}
          openTitle={host.openTitle}
          lacks={lacks}
          status={report?.status}
        />
        <input type="submit" hidden />
      </form>
      <main aria-busy={isRunning}>
        {address.ignored.length > 0 && (
          <p class="notice">
            These parameters mean nothing here, and were left out: {address.ignored.join(", ")}.
          </p>
        )}
        {report ? (
          <Results report={report} />
        ) : (
          <div class="nothing-yet">
            <h2>Does it give the same results, and how fast?</h2>
            <p class="muted">
              Choose a model, the tasks and the providers, and press Run. Inputs are made from the
              model's own signature. The model stays on this computer.
            </p>
          </div>
        )}
        {/* Nothing moves, since drawing would take the processor from the runs. */}
        {isRunning && <p class="pending muted">{doing}…</p>}
      </main>
    </div>
  );
}
