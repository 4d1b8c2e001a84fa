import type { JSX } from "preact";
import { byId } from "../core/core";
import type { Debugger, Level } from "../core/running";
import type { ValueLink } from "../core/types";
import { NodeRow, ValueRow } from "../panels/links";
import { ActionButtons } from "../shell/menus";
import { Figures, Histogram } from "../tensor/summaries";
import { Table } from "../tensor/Table";
import { sourceOf } from "../tensor/TensorView";
import { Few, Problem, Section } from "../ui/controls";
import { LiveField } from "../ui/fields";
import { formatCount } from "../ui/format";
import { useReply, useWorkbench } from "../workbench";
import { Breakpoints } from "./Breakpoints";
import { whereabouts } from "./DebugBar";
import { OverwriteButton, Overwrites } from "./overwriting";

/** Further ones are only listed. */
const mostCards = 6;
const mostCells = 4;

function ValueCard({ value, isRead }: { value: ValueLink; isRead: boolean }): JSX.Element {
  // As an expression, it is computed again if a change has made it out of date.
  const source = sourceOf(byId(value.id));
  const { reply, error } = useReply("value", source);
  const tensor = reply?.tensor;
  return (
    <div class="card" role="group" aria-label={`${isRead ? "Reads" : "Makes"} ${value.name}`}>
      <ValueRow value={value} />
      {error && <p class="muted">{error}</p>}
      {tensor?.statistics && tensor.count > mostCells ? (
        <>
          <Figures statistics={tensor.statistics} />
          <Histogram statistics={tensor.statistics} />
        </>
      ) : (
        tensor &&
        tensor.count > 0 && (
          <Table source={source} indices={[]} tensor={tensor} mostRows={mostCells} />
        )
      )}
      {isRead && reply?.producer && <NodeRow slot="From" node={reply.producer} />}
      {tensor && <OverwriteButton value={reply} />}
    </div>
  );
}

function Cards(props: { title: string; values: ValueLink[]; isRead: boolean }): JSX.Element | null {
  const values = [...new Map(props.values.map((value) => [value.id, value])).values()];
  if (!values.length) return null;
  return (
    <Section title={props.title}>
      <Few
        of={values}
        draw={(value, index) =>
          value.stored || index >= mostCards ? (
            <ValueRow key={value.id} value={value} />
          ) : (
            <ValueCard key={value.id} value={value} isRead={props.isRead} />
          )
        }
      />
    </Section>
  );
}

function NodeValues({ id, after }: { id: number; after: boolean }): JSX.Element | null {
  const { reply, words } = useReply("form node", byId(id));
  if (!reply) return null;
  const hasRun = after && words === byId(id);
  return (
    <>
      <Cards title="It reads" values={reply.inputs.flatMap(({ value }) => value ?? [])} isRead />
      <Cards
        title="It made"
        values={hasRun ? reply.outputs.map(({ value }) => value) : []}
        isRead={false}
      />
    </>
  );
}

function Iteration({ level, isInnermost }: { level: Level; isInnermost: boolean }): JSX.Element {
  const { core, work } = useWorkbench();
  if (!isInnermost) return <p class="muted">Iteration {formatCount(level.iteration)}</p>;
  return (
    <LiveField
      label="Iteration"
      value={String(level.iteration)}
      onCommit={(text) => work("Running", () => core.send(`iteration ${text}`))}
    />
  );
}

function reasonFor({ state, breakpoint, breakpoints, value }: Debugger): string | undefined {
  const hit = breakpoints.find(({ number }) => number === breakpoint);
  if (state !== "breakpoint" || !hit) return undefined;
  if (hit.kind === "nan" && value) return `“${value.name}” holds a NaN or an infinity.`;
  return `Breakpoint ${hit.text}${value && hit.kind === "condition" ? `, for “${value.name}”` : ""}.`;
}

function Place({ session }: { session: Debugger }): JSX.Element {
  const { place, state, trouble } = session;
  const reason = reasonFor(session);
  const innermost = place.map(({ iteration }) => iteration >= 0).lastIndexOf(true);
  return (
    <>
      {reason && <p class="notice">{reason}</p>}
      {state !== "failed" && <Problem text={trouble} />}
      {place.map((level, depth) => (
        <div key={depth} class="stack level">
          {level.iteration >= 0 && <Iteration level={level} isInnermost={depth === innermost} />}
          {level.node && (
            <NodeRow slot={depth < place.length - 1 ? "In" : "At"} node={level.node} />
          )}
        </div>
      ))}
    </>
  );
}

export function DebugPanel(): JSX.Element {
  const { status, paused } = useWorkbench();
  const hasFailed = status.debugger?.state === "failed";
  const session = hasFailed ? status.debugger : paused;
  const level = session?.place.at(-1);
  return (
    <>
      <Section
        title={session ? (hasFailed ? "Failed" : "Paused") : "Step by step"}
        note={
          level?.node
            ? `node ${formatCount(level.index + 1)} of ${formatCount(level.count)}`
            : session && whereabouts(session)
        }
      >
        <ActionButtons
          ids={[
            "debug-stepBack",
            "debug-step",
            "debug-stepOver",
            ...(session ? ["debug-play"] : []),
          ]}
        />
        {session ? (
          <Place session={session} />
        ) : (
          <p class="muted">
            Step through the model a node at a time, or set a breakpoint and press Run.
          </p>
        )}
      </Section>
      <Overwrites />
      {session && level?.node && <NodeValues id={level.node.id} after={session.after} />}
      {session?.value && !level?.node && (
        <Cards title="Stopped by" values={[session.value]} isRead />
      )}
      <Breakpoints />
    </>
  );
}
