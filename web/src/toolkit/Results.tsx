import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { saveBlob } from "../files/files";
import { Problem, Section } from "../ui/controls";
import { DataTable, type Column } from "../ui/DataTable";
import { counted, formatBytes, formatMilliseconds, formatNumber } from "../ui/format";
import { kernelColumns, mismatchColumns, outputColumns, runColumns, sumColumns } from "./columns";
import { taskLabels } from "./labels";
import { taskNames, type TaskName } from "./settings";
import { reportJson, type Report, type Result } from "./tasks";

const mostRowsInView = 10;
const cacheWords = {
  fetched: "fetched and cached",
  unchanged: "from the cache, as it has not changed",
  offline: "from the cache, as its server does not answer",
  "not kept": "fetched; this browser has no room to cache it",
};

function Table<Row>(props: {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  isAlarming?: (row: Row) => boolean;
}): JSX.Element {
  return (
    <div class="sheet" style={{ "--rows": Math.min(props.rows.length, mostRowsInView) }}>
      <DataTable {...props} fileName={props.label.toLowerCase().replace(/\W+/g, "-")}>
        <strong>{props.label}</strong>
      </DataTable>
    </div>
  );
}

function Heading({ result }: { result: Result }): JSX.Element {
  const { ep, title, threads, placement } = result;
  const isOnCpu = threads !== undefined && !placement;
  return (
    <p>
      <strong>{ep}</strong>{" "}
      <span class="muted">
        {title}
        {isOnCpu && `, ${counted(threads, "thread").replace(" ", "\u00a0")}`}
      </span>
    </p>
  );
}

function Remarks({ result }: { result: Result }): JSX.Element {
  const { error, notes } = result;
  return (
    <>
      <Problem text={error} />
      {notes.length > 0 && <p class="notice">{notes.join("\n")}</p>}
    </>
  );
}

function Conformance({ results }: { results: Result[] }): JSX.Element {
  const rows = useMemo(
    () => results.flatMap(({ ep, outputs = [] }) => outputs.map((output) => ({ ...output, ep }))),
    [results],
  );
  const worst = useMemo(
    () => rows.flatMap(({ ep, name, worst = [] }) => worst.map((one) => ({ ...one, ep, name }))),
    [rows],
  );
  return (
    <>
      <div class="cards">
        {results.map((result) => (
          <div key={result.ep} class="card">
            <Heading result={result} />
            {result.outputs && (
              <p class={result.result ? "outcome agrees" : "outcome differs"}>
                {result.result ? "Agrees with" : "Differs from"} {result.reference}
              </p>
            )}
            <Remarks result={result} />
          </div>
        ))}
      </div>
      {rows.length > 0 && (
        <Table
          label="Outputs"
          rows={rows}
          columns={outputColumns}
          isAlarming={({ verdict }) => verdict !== "agrees" && verdict !== "random"}
        />
      )}
      {worst.length > 0 && <Table label="Largest errors" rows={worst} columns={mismatchColumns} />}
    </>
  );
}

function Performance({ results }: { results: Result[] }): JSX.Element {
  const timed = useMemo(() => results.filter(({ runs }) => runs), [results]);
  const rows = useMemo(() => [...(timed.at(0)?.runs?.keys() ?? [])], [timed]);
  const columns = useMemo(() => runColumns(timed), [timed]);
  const fastest = Math.min(...timed.map(({ median = Infinity }) => median));
  const standing = (median: number): string =>
    median === fastest ? "the fastest" : `${formatNumber(median / fastest, 3)}× as long`;
  return (
    <>
      <div class="cards">
        {results.map((result) => (
          <div key={result.ep} class="card">
            <Heading result={result} />
            {result.median !== undefined && (
              <>
                <p class="outcome">
                  {formatMilliseconds(result.median)}{" "}
                  <span class="muted">
                    median{timed.length > 1 && fastest > 0 && `, ${standing(result.median)}`}
                  </span>
                </p>
                <dl class="figures">
                  {(["load", "first", "average", "best"] as const).map((name) => (
                    <div key={name}>
                      <dt class="muted">{name}</dt>
                      <dd>{formatMilliseconds(result[name] ?? NaN)}</dd>
                    </div>
                  ))}
                </dl>
              </>
            )}
            <Remarks result={result} />
          </div>
        ))}
      </div>
      {rows.length > 0 && <Table label="Each run" rows={rows} columns={columns} />}
    </>
  );
}

function Profiles({ results }: { results: Result[] }): JSX.Element {
  return (
    <>
      {results.map((result) => {
        const { ep, task, kernels, byKernel } = result;
        const where = task === "webgpuProfiling" ? "the GPU" : ep;
        return (
          <div key={ep} class="stack profile">
            <Heading result={result} />
            <Remarks result={result} />
            {byKernel && (
              <Table label={`By kernel on ${where}`} rows={byKernel} columns={sumColumns} />
            )}
            {kernels && (
              <Table label={`Kernels on ${where}`} rows={kernels} columns={kernelColumns} />
            )}
          </div>
        );
      })}
    </>
  );
}

const views = {
  conformance: Conformance,
  performance: Performance,
  ortProfiling: Profiles,
  webgpuProfiling: Profiles,
};

function TaskResults({ task, all }: { task: TaskName; all: Result[] }): JSX.Element | null {
  const results = useMemo(() => all.filter((result) => result.task === task), [all, task]);
  const View = views[task];
  return results.length ? (
    <Section title={taskLabels[task][0]} note={taskLabels[task][1]}>
      <View results={results} />
    </Section>
  ) : null;
}

/** A script waits for #result, which comes only with the end. */
function Json({ report }: { report: Report }): JSX.Element {
  const json = useMemo(() => reportJson(report), [report]);
  const save = (): void => saveBlob("toolkit.json", new Blob([json]));
  return (
    <Section title="For scripts" note={<button onClick={save}>Export JSON</button>}>
      <pre id="result" class="mono" tabIndex={0}>
        {json}
      </pre>
    </Section>
  );
}

export function Results({ report }: { report: Report }): JSX.Element {
  const { model, results, status, error, settings } = report;
  const logs = results.flatMap(({ task, ep, log }) => (log ? [`# ${task} on ${ep}`, ...log] : []));
  return (
    <>
      {model && (
        <header class="subject">
          <h2>{model.name}</h2>
          <p class="muted">
            {formatBytes(model.bytes)}, from {model.from}
            {model.cache && ` (${cacheWords[model.cache]})`}
          </p>
          <p class="mono muted">{model.inputs.join(", ")}</p>
          {model.hasOpenSizes && !settings?.shapes.length && (
            <p class="muted">
              The model leaves some of these sizes open. If they do not suit it, give others under
              More settings.
            </p>
          )}
        </header>
      )}
      {settings?.ortUrl && (
        <p class="notice">
          onnxruntime-web comes from {settings.ortUrl}. It runs sealed off from your files and from
          the network.
        </p>
      )}
      {!results.length && <Problem text={error} />}
      {status === "stopped" && <p class="notice">Stopped.</p>}
      {(settings?.tasks ?? taskNames).map((task) => (
        <TaskResults key={task} task={task} all={results} />
      ))}
      {logs.length > 0 && (
        <Section title="Log">
          <pre class="mono" tabIndex={0}>
            {logs.join("\n")}
          </pre>
        </Section>
      )}
      {status !== "running" && <Json report={report} />}
    </>
  );
}
