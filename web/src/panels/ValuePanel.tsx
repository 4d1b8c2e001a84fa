import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { byId } from "../core/core";
import type { ValueDetails } from "../core/types";
import { TensorView } from "../tensor/TensorView";
import { Choice, IndexControl, Problem, Section } from "../ui/controls";
import { counted } from "../ui/format";
import { useReply, useWorkbench } from "../workbench";
import { Heading, NodeRow } from "./links";
import { ValueFields } from "./ValueFields";
import { RunButton, StaleNotice } from "./RunPanel";

function NoValuesYet(): JSX.Element {
  const { run, running, status } = useWorkbench();
  if (status.hasResults && !running)
    return (
      <Section title="Values">
        <p class="muted">The last run gave this wire no values.</p>
      </Section>
    );
  return (
    <Section title="Values">
      <div class="row">
        <p class="grow muted">
          {running ? "Running…" : "Run the model to see the values on this wire."}
        </p>
        <RunButton onRun={run} />
      </div>
    </Section>
  );
}

interface ContentsProps {
  value: ValueDetails;
  /** The way to this item inside the value's sequences and maps. */
  path: number[];
}

function Item({ id, path }: { id: number; path: number[] }): JSX.Element {
  const { reply, error, words } = useReply("value", byId(id, ...path));
  if (!reply || words !== byId(id, ...path)) return <Problem text={error} />;
  return <Contents value={reply} path={path} />;
}

function Container({ value, path }: ContentsProps): JSX.Element {
  const [chosen, setChosen] = useState(0);
  const { count = 0, isMap = false } = value.container ?? {};
  const item = Math.min(chosen, count - 1);
  return (
    <>
      <Section title={isMap ? "Map" : "Items"} note={!isMap && counted(count, "item")}>
        {isMap && (
          <Choice
            label="Part of the map"
            options={[
              ["0", "Keys"],
              ["1", "Values"],
            ]}
            value={String(item)}
            onChange={(part) => setChosen(Number(part))}
          />
        )}
        {!isMap && count > 1 && (
          <IndexControl label="Item" count={count} value={item} onChange={setChosen} />
        )}
      </Section>
      {count > 0 && <Item id={value.id} path={[...path, item]} />}
    </>
  );
}

function Contents({ value, path }: ContentsProps): JSX.Element {
  if (value.tensor) return <TensorView source={byId(value.id, ...path)} tensor={value.tensor} />;
  return value.container ? <Container value={value} path={path} /> : <NoValuesYet />;
}

export function ValuePanel({ id, onClose }: { id: number; onClose: () => void }): JSX.Element {
  const { reply: value, error } = useReply("value", byId(id));
  // An input or output is selected to be changed, and a wire to be looked at.
  const isEnd = useWorkbench().selection.at(0)?.end !== undefined;
  useEffect(() => {
    if (error?.includes("there is no value")) onClose();
  }, [error, onClose]);
  if (!value) return <Problem text={error} />;
  const { producer, readers, readerCount } = value;
  return (
    <>
      <Heading
        kind={value.stored ? "Stored in the model" : "Wire"}
        title={value.name}
        onClose={onClose}
      >
        <span class="mono">{value.type}</span>
      </Heading>
      {isEnd && <ValueFields id={id} />}
      {!value.stored && <StaleNotice />}
      <Contents value={value} path={[]} />
      {!isEnd && <ValueFields id={id} />}
      {(producer !== null || readerCount > 0) && (
        <Section
          title="Connections"
          note={readerCount > readers.length && counted(readerCount, "reader")}
        >
          <div>
            {producer && <NodeRow slot="From" node={producer} />}
            {readers.map((node, index) => (
              <NodeRow key={index} slot="To" node={node} />
            ))}
          </div>
        </Section>
      )}
    </>
  );
}
