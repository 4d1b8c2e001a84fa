import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { quote } from "../core/core";
import type { HeldValue, ProfiledNode, ProfiledOperator, ProfiledValue } from "../core/running";
import type { Replies } from "../core/types";
import { saveBlob } from "../files/files";
import type { Heat } from "../graph/marks";
import { backendTitle } from "../run/BackendDialog";
import { Choice, Problem } from "../ui/controls";
import { DataTable, type Column } from "../ui/DataTable";
import { Field } from "../ui/fields";
import {
  counted,
  formatBytes,
  formatCount,
  formatMilliseconds,
  formatNumber,
  formatShare,
} from "../ui/format";
import { useWorkbench } from "../workbench";
import { Controls, Notes, Summary, useHeat, useReport } from "./report";

function shapeOf(value: ProfiledValue | undefined): string | null {
  return value?.shape ? value.shape.join("×") || "scalar" : null;
}

const bytes = { format: formatBytes, unit: "bytes", width: 84 };
const operator = { title: "Operator", value: (row: { op_type: string }) => row.op_type };

const costs: Column<ProfiledNode | ProfiledOperator>[] = [
  {
    title: "Time",
    value: (row) => row.time_ms || null,
    format: formatMilliseconds,
    unit: "ms",
    width: 84,
  },
  { title: "Share", value: (row) => row.share || null, format: formatShare, bar: true, width: 72 },
  {
    title: "GFLOP/s",
    about: "Billions of arithmetic operations a second",
    value: (row) => row.gflops_per_second || null,
    format: (number) => formatNumber(number, 3),
    width: 80,
  },
];

const nodeColumns: Column<ProfiledNode>[] = [
  { title: "Node", value: (row) => row.name },
  { ...operator, width: 110 },
  ...costs,
  { title: "Result", value: (row) => shapeOf(row.outputs.at(0)), width: 112 },
  {
    title: "Fused into",
    about: "The node whose time includes this one’s",
    value: (row) => row.fused_into?.name ?? null,
    width: 96,
  },
];

const operatorColumns: Column<ProfiledOperator>[] = [
  operator,
  { title: "Nodes", value: (row) => row.nodes, format: formatCount, width: 72 },
  ...costs,
  { title: "Weights", value: (row) => row.weight_bytes || null, ...bytes },
];

const heldColumns: Column<HeldValue>[] = [
  { title: "Value", value: (row) => row.name },
  { title: "Made by", value: (row) => row.node?.name ?? null },
  { title: "Type", value: (row) => row.type, width: 80 },
  { title: "Shape", value: shapeOf, width: 130 },
  { title: "Size", value: (row) => row.bytes, bar: true, ...bytes },
];

function Tables({ profile }: Pick<Replies["profile"], "profile">): JSX.Element {
  const { show, select } = useWorkbench();
  const [view, setView] = useState<"nodes" | "operators" | "memory">("nodes");
  const views = (
    <Choice
      label="Table"
      options={[
        ["nodes", "Nodes"],
        ["operators", "Operators"],
        ["memory", "Memory"],
      ]}
      value={view}
      onChange={setView}
    />
  );
  const shared = { key: view, fileName: `profile-${view}`, children: views };
  const selectAll = ({ op_type }: ProfiledOperator): void =>
    select(
      profile.nodes.flatMap((row) => (row.op_type === op_type ? { kind: "node", id: row.id } : [])),
    );
  if (view === "operators")
    return (
      <DataTable
        {...shared}
        label="Time by operator"
        rows={profile.operators}
        columns={operatorColumns}
        sortedBy="Time"
        onChoose={selectAll}
      />
    );
  if (view === "memory")
    return (
      <DataTable
        {...shared}
        label="Values held at the peak"
        rows={profile.memory.peak_values}
        columns={heldColumns}
        sortedBy="Size"
        onChoose={({ node }) => node && show({ kind: "node", id: node.id })}
      />
    );
  return (
    <DataTable
      {...shared}
      label="Time by node"
      rows={profile.nodes}
      columns={nodeColumns}
      sortedBy="Time"
      onChoose={({ id }) => show({ kind: "node", id })}
    />
  );
}

export function ProfilePanel(): JSX.Element {
  const { core, status, actions, isSlow } = useWorkbench();
  const { result, error, isStale, make } = useReport<Replies["profile"]>();
  const [runs, setRuns] = useState("");
  const profile = result?.profile;
  const heat = useMemo<Heat | undefined>(
    () =>
      profile && {
        title: "Time",
        amounts: new Map(
          profile.nodes.filter((node) => node.time_ms).map((node) => [node.id, node.time_ms]),
        ),
        combine: "sum",
        format: formatMilliseconds,
      },
    [profile],
  );
  const colouring = useHeat("profile", heat);
  const start = () =>
    make("Profiling", () => core.ask("profile", `${runs.trim() && quote(runs.trim())} files`));
  return (
    <div class="report">
      <Controls
        options={
          <Field label="Runs" placeholder="as many as are needed" value={runs} onInput={setRuns} />
        }
        buttons={
          <>
            {result && (
              <button
                title="Download a timeline for Perfetto or chrome://tracing"
                onClick={() => saveBlob("trace.json", new Blob([result.trace]))}
              >
                Export trace
              </button>
            )}
            <button class="primary" disabled={isSlow} onClick={() => void start()}>
              Profile
            </button>
          </>
        }
      >
        <button onClick={() => actions.run("backend")}>
          <span class="muted">Back end:</span> {backendTitle(status.debugger?.backend ?? "native")}
        </button>
      </Controls>
      <Problem text={error} />
      {profile ? (
        <>
          <Summary
            figures={{
              "A run takes": formatMilliseconds(profile.median_ms),
              "Peak of values": formatBytes(profile.memory.peak_bytes),
              Weights: formatBytes(profile.memory.weight_bytes),
              Measured: `${counted(profile.runs, "run")}, ${backendTitle(profile.backend)}`,
            }}
          >
            {colouring}
          </Summary>
          <Notes
            notes={result.said.filter((line) => line.startsWith("Warning"))}
            isStale={isStale}
          />
          <Tables profile={profile} />
        </>
      ) : (
        <p class="muted">
          Times every node of the optimized model, on the inputs that you have chosen, and shows
          where the time and the memory go.
        </p>
      )}
    </div>
  );
}
