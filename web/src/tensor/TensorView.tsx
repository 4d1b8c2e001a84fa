import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { messageOf, quote } from "../core/core";
import type { TensorSummary } from "../core/types";
import { Choice, IconButton, IndexControl, Problem, Section } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { Check } from "../ui/fields";
import { counted, formatCount } from "../ui/format";
import { useReply, useWorkbench } from "../workbench";
import { FeatureMaps } from "./FeatureMaps";
import { HeatMap, type Cell } from "./HeatMap";
import { Largest, LargestSection } from "./Largest";
import { Figures, Histogram } from "./summaries";
import { Table } from "./Table";
import "./tensor.css";

interface Props {
  /** The word that names the tensor in commands. */
  source: string;
  tensor: TensorSummary;
}

interface ViewProps extends Props {
  name: string;
  /** The same tensor in an expression, if it can be. */
  expression?: string;
  roomy?: boolean;
  slice?: string;
}

/** The word for the result of an expression, where a command takes a value. */
export function sourceOf(expression: string): string {
  return `=${quote(expression)}`;
}

/** The tensor that an expression gives, or else the one that is given. */
function useDerived(given: Props, expression: string | false | undefined) {
  const words = expression ? sourceOf(expression) : undefined;
  const answer = useReply("value", words);
  const isCurrent = words !== undefined && answer.words === words;
  const tensor = isCurrent ? answer.reply?.tensor : undefined;
  const shown: Props = words && tensor ? { source: words, tensor } : given;
  return { ...shown, error: isCurrent ? answer.error : undefined };
}

function Values(props: Props & { expression?: string; roomy: boolean }): JSX.Element {
  const { expression, roomy } = props;
  const [chosen, setChosen] = useState<Partial<Record<number, number>>>({});
  const [picked, setPicked] = useState<Cell>();
  const [channelsLast, setChannelsLast] = useState(props.tensor.channelsLast);
  const [view, setView] = useState<"maps" | "one">("maps");
  const canTurn = props.tensor.shape.length === 4 && expression !== undefined;
  const turns = canTurn && channelsLast;
  const { source, tensor } = useDerived(props, turns && `transpose(${expression}, 0, 3, 1, 2)`);
  const indices = tensor.leading.map((count, axis) => Math.min(chosen[axis] ?? 0, count - 1));
  const hasColumns = tensor.columnAxis >= 0;
  const hasPicture = hasColumns && tensor.statistics !== null;
  const mapAxis = hasPicture ? tensor.leading.map((count) => count > 1).lastIndexOf(true) : -1;
  const showsMaps = mapAxis >= 0 && (roomy || view === "maps");
  const slice = [...indices, ":", ...(hasColumns ? [":"] : [])];
  if (turns) slice.push(...slice.splice(1, 1));
  return (
    <Section
      title="Values"
      note={indices.length > 0 && <span class="mono">[{slice.join(", ")}]</span>}
    >
      {mapAxis >= 0 && !roomy && (
        <Choice
          label="Picture"
          options={[
            ["maps", "Feature maps"],
            ["one", "Heat map"],
          ]}
          value={view}
          onChange={setView}
        />
      )}
      <div class="pictures">
        {showsMaps && (
          <div class="stack">
            <FeatureMaps
              {...{ source, indices, tensor, roomy }}
              axis={mapAxis}
              onChoose={(index) => setChosen({ ...chosen, [mapAxis]: index })}
            />
          </div>
        )}
        {hasPicture && (roomy || !showsMaps) && (
          <HeatMap {...{ source, indices, tensor, roomy }} onPick={setPicked} />
        )}
      </div>
      {tensor.leading.map(
        (count, axis) =>
          count > 1 && (
            <IndexControl
              key={axis}
              label={`Axis ${turns ? [0, 3, 1][axis] : axis}`}
              count={count}
              value={indices[axis]}
              onChange={(index) => setChosen({ ...chosen, [axis]: index })}
            />
          ),
      )}
      <Table {...{ source, indices, tensor, picked }} mostRows={roomy && !hasPicture ? 24 : 10} />
      {canTurn && (
        <Check label="The last axis is the channels" checked={turns} onChange={setChannelsLast} />
      )}
    </Section>
  );
}

function Export({ name, expression }: { name: string; expression: string }): JSX.Element {
  const { core, files, work } = useWorkbench();
  const [error, setError] = useState<string>();
  const save = (ending: string): void => {
    const write = (path: string) => core.send(`dump ${expression} ${quote(path)}`);
    const file = `${name.replace(/[^\p{L}\p{N}_-]+/gu, "_").slice(0, 100)}.${ending}`;
    setError(undefined);
    work("Exporting", () => files.download(file, write)).catch((cause: unknown) =>
      setError(messageOf(cause)),
    );
  };
  return (
    <Section title="Export">
      <div class="buttons">
        {Object.entries({ npy: "NumPy", csv: "CSV", json: "JSON", pb: "ONNX tensor" }).map(
          ([ending, label]) => (
            <button
              key={ending}
              type="button"
              title={`Download a .${ending} file`}
              onClick={() => save(ending)}
            >
              {label}
            </button>
          ),
        )}
      </div>
      <Problem text={error} />
    </Section>
  );
}

/** Everything about one tensor, or a slice of it. */
export function TensorView(props: ViewProps): JSX.Element {
  const { openDialog } = useWorkbench();
  const { name, roomy = false } = props;
  const [slice, setSlice] = useState(props.slice ?? "");
  const sliced = props.expression && slice && `${props.expression}[${slice}]`;
  const { source, tensor, error } = useDerived(props, sliced);
  const isSliced = source !== props.source;
  const expression = isSliced ? sliced : props.expression;
  const { count, statistics, shape } = tensor;
  const zeros = statistics?.zeros ? `, ${formatCount(statistics.zeros)} of them zero` : "";
  const hasFigures = statistics && count > 1;
  const largest = hasFigures && <LargestSection source={source} tensor={tensor} />;
  const enlarge = (): void =>
    openDialog(
      <Dialog title={name}>
        <TensorView {...props} slice={slice} roomy />
      </Dialog>,
    );
  return (
    <div class={roomy ? "tensor roomy" : "tensor"}>
      {props.expression && props.tensor.count > 1 && (
        <div class="stack slicing">
          <div class="row">
            <label class="row grow">
              <span class="muted">Slice</span>
              <input
                class="grow mono"
                placeholder={props.tensor.shape.length > 1 ? "such as 0, :, 2:8" : "such as 2:8"}
                title="As in NumPy: an index or a range for each axis"
                spellcheck={false}
                defaultValue={slice}
                onChange={({ currentTarget }) =>
                  setSlice(currentTarget.value.trim().replace(/^\[(.*)\]$/, "$1"))
                }
                onKeyDown={(event) => {
                  if (event.key !== "Enter" || !roomy) return;
                  // Enter would close the dialog.
                  event.preventDefault();
                  event.currentTarget.dispatchEvent(new Event("change"));
                }}
              />
            </label>
            {isSliced && <span class="mono muted">{shape.join("×") || "scalar"}</span>}
            {!roomy && <IconButton icon="fit" label="Show it larger" onClick={enlarge} />}
          </div>
          <Problem text={error} />
        </div>
      )}
      {hasFigures && (
        <Section title="Statistics" note={counted(count, "value") + zeros}>
          <Figures statistics={statistics} />
          <Histogram statistics={statistics} />
        </Section>
      )}
      {tensor.columnAxis < 0 && largest}
      {count ? (
        <Values key={shape.length} {...{ source, tensor, expression, roomy }} />
      ) : (
        <Section title="Values">
          <p class="muted">This tensor is empty.</p>
        </Section>
      )}
      {tensor.columnAxis >= 0 && largest}
      {expression && <Export name={name} expression={expression} />}
    </div>
  );
}

/** The most telling thing about a tensor, in little room. */
export function TensorGlance({ source, tensor }: Props): JSX.Element {
  const { count, statistics, leading } = tensor;
  if (!count) return <p class="muted">This tensor is empty.</p>;
  if (tensor.columnAxis < 0 && count > 1 && statistics?.finite === count)
    return (
      <>
        <p class="muted">The largest of {counted(count, "value")}, by position:</p>
        <Largest source={source} tensor={tensor} />
      </>
    );
  const fitsOneTable = leading.every((size) => size === 1) && count <= 100;
  if (statistics && !fitsOneTable) return <Figures statistics={statistics} />;
  return <Table source={source} indices={[]} tensor={tensor} mostRows={10} />;
}
