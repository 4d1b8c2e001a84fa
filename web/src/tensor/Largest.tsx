import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../core/core";
import type { TensorSummary } from "../core/types";
import { UploadButton } from "../files/FileDialog";
import { IndexControl, Problem, Section } from "../ui/controls";
import { formatCount, formatNumber } from "../ui/format";
import { useReply, useWorkbench } from "../workbench";

interface Props {
  source: string;
  tensor: TensorSummary;
}

function Labels(props: {
  count: number;
  width: number;
  fit: boolean;
  fromFile: boolean;
}): JSX.Element {
  const { core, work, notify } = useWorkbench();
  const send = (words: string, file?: File): void => {
    work("Reading the labels", () => core.ask("labels", words, file)).catch((error: unknown) =>
      notify(`${file?.name ?? "Labels"}: ${messageOf(error)}`, "problem"),
    );
  };
  return (
    <>
      <UploadButton class="inline" onFiles={([file]) => send("", file)}>
        Labels file…
      </UploadButton>
      {props.fromFile && (
        <button class="inline" onClick={() => send("--off")}>
          Remove labels
        </button>
      )}
      {props.fromFile && !props.fit && (
        <span class="muted">The {formatCount(props.count)} labels do not fit this value.</span>
      )}
      {props.fit && props.count !== props.width && (
        <span class="muted">
          With {formatCount(props.count)} labels for {formatCount(props.width)} classes, the first{" "}
          {props.count < props.width ? "class" : "label"} is taken for the background.
        </span>
      )}
    </>
  );
}

/** The top few of the whole tensor, or of one of its rows. */
export function Largest({ source, tensor, row }: Props & { row?: number }): JSX.Element {
  const [most, setMost] = useState(5);
  const { reply, error } = useReply("top", `${source} ${most} ${row ?? ""}`);
  if (!reply) return <Problem text={error} />;
  const { largest } = reply;
  const high = Math.max(...largest.map(({ number }) => number ?? -Infinity));
  const low = Math.min(tensor.statistics?.min ?? 0, 0);
  const isRow = row !== undefined || tensor.columnAxis < 0;
  return (
    <>
      <ol class="largest" aria-label="Largest values">
        {largest.map(({ place, number, text, label }) => (
          <li key={place}>
            <span class="clipped" title={label || "Position"}>
              <span class={label ? "mono muted" : "mono"}>{place}</span>
              {label && ` ${label}`}
            </span>
            <span class="largest-bar">
              <span style={{ width: `${(100 * ((number ?? high) - low)) / (high - low || 1)}%` }} />
            </span>
            <span class="mono" title={text}>
              {number === null || !/[.e]/.test(text) ? text : formatNumber(number)}
            </span>
          </li>
        ))}
      </ol>
      <div class="small-links">
        {largest.length === most && most < 100 && (
          <button class="inline" onClick={() => setMost(most === 5 ? 20 : 100)}>
            More
          </button>
        )}
        {most > 5 && (
          <button class="inline" onClick={() => setMost(5)}>
            Fewer
          </button>
        )}
        {isRow && (
          <Labels
            count={reply.labelCount}
            width={tensor.columnAxis < 0 ? tensor.count : tensor.columns}
            fit={reply.labelsFit}
            fromFile={reply.labelsFromFile}
          />
        )}
      </div>
    </>
  );
}

/** A single table is taken for a row of scores for each sample. */
export function LargestSection({ source, tensor }: Props): JSX.Element {
  const [chosen, setChosen] = useState(0);
  const hasRows =
    tensor.columnAxis >= 0 && tensor.shape.length < 4 && tensor.leading.every((size) => size === 1);
  const row = hasRows ? Math.min(chosen, tensor.rows - 1) : undefined;
  return (
    <Section title="Largest values">
      {row !== undefined && (
        <IndexControl label="Row" count={tensor.rows} value={row} onChange={setChosen} />
      )}
      <Largest source={source} tensor={tensor} row={row} />
    </Section>
  );
}
