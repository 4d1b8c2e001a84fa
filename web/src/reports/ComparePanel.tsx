import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { quote } from "../core/core";
import type { Compared, Comparison, Divergence, Gap, Reduction } from "../core/running";
import type { Target } from "../core/types";
import { words } from "../dialogs/CommandDialog";
import type { Heat } from "../graph/marks";
import { backendTitle } from "../run/BackendDialog";
import { Choice, Facts, Problem } from "../ui/controls";
import { DataTable, type Column } from "../ui/DataTable";
import { Field, Select } from "../ui/fields";
import { counted, formatCount, formatNumber, sentence } from "../ui/format";
import { useWorkbench } from "../workbench";
import { Controls, FileButton, Notes, useHeat, useReport } from "./report";

/** By the option of `compare` that takes the file or the back ends. */
const opposites: [string, string][] = [
  ["", "Itself, unoptimized"],
  ["--reference", "The model it was made from"],
  ["--other", "A model made from it"],
  ["--against", "Saved values"],
  ["--backends", "Another back end"],
];

const verdicts = {
  agrees: "Agrees",
  sensitive: "Sensitive",
  random: "Random",
  unmeasured: "Not measured",
  fault: "Fault",
};
const errorTitles = { own: "Own error", accumulated: "Accumulated" };
const formatError = (number: number): string => formatNumber(number, 2);

function sizeOf(gap: Gap): number | null {
  return gap && Number(gap.relative);
}

const columns: Column<Compared>[] = [
  { title: "Node", value: (row) => row.node },
  { title: "Operator", value: (row) => row.operator, width: 104 },
  { title: "Value", value: (row) => row.value },
  {
    title: errorTitles.own,
    about: "The node’s error when it is fed the reference’s values",
    value: (row) => sizeOf(row.own),
    format: formatError,
    bar: true,
    width: 94,
  },
  {
    title: errorTitles.accumulated,
    about: "Its error with all that came before it",
    value: (row) => sizeOf(row.accumulated),
    format: formatError,
    bar: true,
    width: 112,
  },
  { title: "Verdict", value: (row) => verdicts[row.verdict], width: 100 },
];

function targetOf({ node_id, value_id }: Compared): Target {
  return node_id === null ? { kind: "value", id: value_id } : { kind: "node", id: node_id };
}

function heatOf({ values }: Comparison, error: keyof typeof errorTitles): Heat {
  const amounts = new Map<number, number>();
  for (const row of values) {
    const size = sizeOf(row[error]);
    if (row.node_id !== null && size !== null)
      amounts.set(row.node_id, Math.max(size, amounts.get(row.node_id) ?? 0));
  }
  return {
    title: errorTitles[error],
    amounts,
    combine: "max",
    format: formatError,
    logarithmic: true,
  };
}

function Fault({ fault, children }: { fault: Divergence; children: JSX.Element }): JSX.Element {
  const own = sizeOf(fault.own);
  const limit = fault.limit ? `, where rounding explains ${formatError(fault.limit)}` : "";
  const facts = {
    Inside: fault.within.map(({ place, node }) => `${place} of ${node}`).join(", "),
    "Own error": own === null ? "" : formatError(own) + limit,
    Sources: fault.sources.join(", "),
    Pass: fault.pass ? `${fault.pass}${fault.pass_inferred ? " (inferred)" : ""}` : "",
    "At fault": fault.blamed ? `The ${fault.blamed}, which differs when it is not optimized` : "",
    Note: fault.hidden
      ? "It vanishes when values are exposed, and was found with cut-down models"
      : "",
  };
  return (
    <div class="verdict differs" role="group" aria-label="First fault">
      <div class="row">
        <strong class="grow clipped">
          First fault: {fault.node ? `${fault.node} (${fault.operator ?? ""})` : fault.value}
        </strong>
        {children}
      </div>
      {fault.detail && <p>{sentence(fault.detail)}</p>}
      <Facts
        facts={Object.entries(facts).flatMap(([name, text]) => (text ? { name, text } : []))}
      />
    </div>
  );
}

function Reduced({ reduction }: { reduction: Reduction }): JSX.Element {
  const { openDocument, files, complain } = useWorkbench();
  const [isTaken, setTaken] = useState(false);
  const { nodes, nodes_before, nodes_after, saved } = reduction;
  const names = nodes.slice(0, 8).map(({ node, operator }) => `${node} (${operator})`);
  const model = `${saved ?? ""}/model.onnx`;
  const download = (): void => {
    setTaken(true);
    files.collect(model).catch(complain);
  };
  return (
    <div class="verdict row" role="group" aria-label="Reduced case">
      <p class="grow">
        <strong>
          Reduced {counted(nodes_before, "node")} to {formatCount(nodes_after)}:
        </strong>{" "}
        {names.join(", ")}
        {nodes.length > names.length && ", …"}
        <br />
        <span class="muted">{saved && files.browse && `Saved with its inputs in ${saved}`}</span>
      </p>
      {saved && !isTaken && !files.browse && <button onClick={download}>Download</button>}
      {saved && !isTaken && (
        <button onClick={() => void openDocument(`open ${quote(model)}`)}>Open it</button>
      )}
    </div>
  );
}

export function ComparePanel(): JSX.Element {
  const { core, files, desk, status, chooseFile, show, reveal, isSlow } = useWorkbench();
  const { result, error, isStale, make } = useReport<Comparison>();
  const reducing = useReport<Reduction & { of?: Comparison }>();
  const [opposite, setOpposite] = useState("");
  const [paths, setPaths] = useState({ model: "", data: "" });
  const [wantedBackend, setOtherBackend] = useState("");
  const [limits, setLimits] = useState({ rtol: "", atol: "" });
  const [colouredBy, setColouredBy] = useState<keyof typeof errorTitles>("own");
  const [sought, setSought] = useState<{ row: Compared }>();
  /** The options of the last comparison, which a reduction must repeat. */
  const [line, setLine] = useState("");
  const colouring = useHeat(
    "compare",
    useMemo(() => result && heatOf(result, colouredBy), [result, colouredBy]),
  );
  const backend = status.debugger?.backend ?? "native";
  const others = [...new Set(["native", "ort", ...status.backendNames])].filter(
    (name) => name !== backend,
  );
  const otherBackend = others.includes(wantedBackend) ? wantedBackend : others[0];
  const sort = opposite === "--against" ? "data" : "model";
  const takesFile = opposite !== "" && opposite !== "--backends";
  const fault = result?.first_divergence;

  const choose = async (): Promise<string | undefined> => {
    const path = await chooseFile(
      sort === "data" ? "The saved values" : "The other model",
      sort,
      sort === "data",
    );
    if (path) setPaths({ ...paths, [sort]: path });
    return path;
  };
  const seek = (
    { values, first_divergence: first }: Comparison,
    go: (target: Target) => void,
  ): void => {
    const row = values.find(({ value_id }) => value_id === first?.value_id);
    setSought(row && { row });
    if (first) go(targetOf(first));
  };
  const compare = async (): Promise<void> => {
    const path = takesFile && (paths[sort] || (await choose()));
    if (takesFile && !path) return;
    const options = words(
      path && `${opposite} ${quote(path)}`,
      opposite === "--backends" ? `--backends ${otherBackend},${backend}` : `--backend ${backend}`,
      ...Object.entries(limits).map(
        ([name, text]) => text.trim() && `--${name} ${quote(text.trim())}`,
      ),
    );
    setLine(options);
    const made = await make("Comparing", () => core.ask("compare", options));
    if (made) seek(made, reveal);
  };
  const reduce = async () => {
    const listing = await files.browse?.(desk.near.replace(/\/[^/]*$/, ""), false);
    let number = 1;
    while (listing?.entries.some(({ name }) => name === `reduced-${number}`)) number++;
    const folder = listing
      ? `${listing.folder}/reduced-${number}`
      : (await core.ask("outbox", "reduced")).path;
    return { ...(await core.ask("reduce", `-o ${quote(folder)} ${line}`)), of: result };
  };
  const reduceButton = (
    <button
      disabled={isSlow}
      title={`Shrink the model to the few nodes that show this${files.browse ? ", and save them in a new folder beside it" : ""}`}
      onClick={() => void reducing.make("Reducing", reduce)}
    >
      Reduce
    </button>
  );

  return (
    <div class="report">
      <Controls
        options={(["rtol", "atol"] as const).map((name) => (
          <Field
            key={name}
            label={name === "rtol" ? "Relative tolerance" : "Absolute tolerance"}
            placeholder="what rounding explains"
            value={limits[name]}
            onInput={(text) => setLimits({ ...limits, [name]: text })}
          />
        ))}
        buttons={
          <button class="primary" disabled={isSlow} onClick={() => void compare()}>
            Compare
          </button>
        }
      >
        <Select label="With" value={opposite} options={opposites} onChange={setOpposite} />
        {takesFile && <FileButton label="File" path={paths[sort]} onClick={() => void choose()} />}
        {opposite === "--backends" && (
          <Select
            label="Reference"
            value={otherBackend}
            options={others.map((name) => [name, backendTitle(name)])}
            onChange={setOtherBackend}
          />
        )}
      </Controls>
      {opposite === "--against" && (
        <p class="muted">
          Unless the file holds the inputs too, choose the ones that it was made with.
        </p>
      )}
      {error && (
        <div class="row">
          <div class="grow">
            <Problem text={error} />
          </div>
          {reduceButton}
        </div>
      )}
      {fault && (
        <Fault fault={fault}>
          <div class="buttons">
            <button onClick={() => seek(result, show)}>Go to the node</button>
            {reduceButton}
          </div>
        </Fault>
      )}
      {result && !fault && (
        <p class="verdict agrees" role="status">
          <strong>The runs match</strong> in all {counted(result.values.length, "compared value")}.
        </p>
      )}
      <Problem text={reducing.error} />
      {reducing.result && reducing.result.of === result && (
        <Reduced key={reducing.result.saved} reduction={reducing.result} />
      )}
      {result ? (
        <>
          <Notes notes={result.notes.map(sentence)} isStale={isStale} />
          <DataTable
            label="Errors by node"
            rows={result.values}
            columns={columns}
            fileName="comparison"
            sought={sought}
            isAlarming={({ verdict }) => verdict === "fault"}
            onChoose={(row) => show(targetOf(row))}
          >
            <>
              {colouring}
              <Choice
                label="Colour by"
                options={[
                  ["own", "Own"],
                  ["accumulated", "Accumulated"],
                ]}
                value={colouredBy}
                onChange={setColouredBy}
              />
            </>
          </DataTable>
        </>
      ) : (
        <p class="muted">
          Runs both on the inputs that you have chosen, and finds the first node at which they
          differ by more than rounding explains.
        </p>
      )}
    </div>
  );
}
