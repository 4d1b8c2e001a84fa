import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { TensorSummary } from "../core/types";
import { IconButton, Problem } from "../ui/controls";
import { Check } from "../ui/fields";
import { formatCount, formatNumber } from "../ui/format";
import { useReply, useWorkbench } from "../workbench";
import { heatPainter } from "./heat";

interface Props {
  source: string;
  indices: number[];
  tensor: TensorSummary;
  /** The last of the leading axes that is longer than 1. */
  axis: number;
  roomy: boolean;
  onChoose: (index: number) => void;
}

/** A small heat map for each index along one axis, a page at a time. */
export function FeatureMaps({
  source,
  indices,
  tensor,
  axis,
  roomy,
  onChoose,
}: Props): JSX.Element {
  const { theme } = useWorkbench();
  const [isShared, setShared] = useState(false);
  const [count, chosen] = [tensor.leading[axis], indices[axis]];
  const perPage = roomy ? 64 : 32;
  const first = chosen - (chosen % perPage);
  const shown = Math.min(perPage, count - first);
  const across = shown > 16 ? 8 : shown > 4 ? 4 : Math.max(shown, 3);
  const pixels = Math.min(128, Math.floor((roomy ? 440 : 296) / across));
  const start = indices.map((index, at) => (at === axis ? first : index));
  const { reply, error } = useReply("maps", [source, pixels, pixels, shown, ...start].join(" "));
  const grid = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => {
    if (!reply) return;
    const { cells, rows, columns, min, max } = reply;
    const paint = heatPainter();
    grid.current?.querySelectorAll("canvas").forEach((canvas, index) => {
      const own = cells.subarray(index * rows * columns, (index + 1) * rows * columns);
      if (own.length) paint(canvas, own, columns, isShared ? Math.max(-min, max) : undefined);
    });
  }, [reply, theme, isShared]);

  const press = (event: KeyboardEvent): void => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
    if (!step) return;
    event.preventDefault();
    onChoose(Math.min(Math.max(chosen + step, 0), count - 1));
  };
  const aspectRatio = Math.min(Math.max(tensor.columns / tensor.rows, 2 / 3), 3);
  if (error) return <Problem text={error} />;
  return (
    <>
      <div
        ref={grid}
        class="maps"
        role="listbox"
        aria-label="Feature maps"
        tabIndex={0}
        style={{ gridTemplateColumns: `repeat(${across}, minmax(0, 1fr))` }}
        onKeyDown={press}
      >
        {Array.from({ length: shown }, (_, index) => (
          <canvas
            key={index}
            role="option"
            title={`Map ${first + index}`}
            aria-selected={first + index === chosen}
            style={{ aspectRatio: String(aspectRatio) }}
            onClick={() => onChoose(first + index)}
          />
        ))}
      </div>
      <div class="row maps-foot">
        <div class="grow">
          <Check
            label="One scale"
            about={
              isShared && reply
                ? `${formatNumber(reply.min, 3)} to ${formatNumber(reply.max, 3)}`
                : ""
            }
            checked={isShared}
            onChange={setShared}
          />
        </div>
        {count > perPage && (
          <>
            <span class="muted">
              {first}–{first + shown - 1} of {formatCount(count)}
            </span>
            <IconButton
              icon="left"
              label="Earlier maps"
              disabled={!first}
              onClick={() => onChoose(first - perPage)}
            />
            <IconButton
              icon="right"
              label="Later maps"
              disabled={first + shown === count}
              onClick={() => onChoose(first + perPage)}
            />
          </>
        )}
      </div>
    </>
  );
}
