import type { JSX, TargetedMouseEvent } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { TensorSummary } from "../core/types";
import { Problem } from "../ui/controls";
import { formatNumber } from "../ui/format";
import { useReply, useWorkbench } from "../workbench";
import { heatPainter, heatScale } from "./heat";

const thinnest = 40;

export interface Cell {
  row: number;
  column: number;
}

interface Props {
  source: string;
  indices: number[];
  tensor: TensorSummary;
  roomy: boolean;
  onPick: (cell: Cell) => void;
}

function Key({ min, max }: { min: number; max: number }): JSX.Element {
  const colourOf = heatScale();
  const stops = [max, Math.min(Math.max(0, min), max), min].map(
    (value) =>
      `rgb(${colourOf(value, Math.max(-min, max)).join(" ")}) ${(100 * (max - value)) / (max - min || 1)}%`,
  );
  return (
    <>
      <div class="heat-key" style={{ background: `linear-gradient(${stops.join()})` }} />
      <div class="heat-range mono muted">
        <span>{formatNumber(max, 3)}</span>
        <span>{formatNumber(min, 3)}</span>
      </div>
    </>
  );
}

export function HeatMap({ source, indices, tensor, roomy, onPick }: Props): JSX.Element {
  const { theme } = useWorkbench();
  const [widest, tallest] = roomy
    ? [tensor.leading.some((size) => size > 1) ? 340 : 780, 340]
    : [232, 200];
  const cellSize = Math.min(widest / tensor.columns, tallest / tensor.rows);
  // Cells are square, unless that would hide some for which there are pixels.
  const extent = (cells: number, most: number): number =>
    Math.max(thinnest, Math.round(cellSize * cells), Math.min(cells, most));
  const width = extent(tensor.columns, widest);
  const height = extent(tensor.rows, tallest);
  // No more cells than pixels, or the browser would drop some, and perhaps the one NaN.
  const { reply, error } = useReply("heatmap", [source, height, width, ...indices].join(" "));
  const canvas = useRef<HTMLCanvasElement>(null);

  useLayoutEffect(() => {
    if (reply && canvas.current) heatPainter()(canvas.current, reply.cells, reply.columns);
  }, [reply, theme]);

  const pick = ({ offsetX, offsetY, currentTarget }: TargetedMouseEvent<HTMLElement>): void =>
    onPick({
      row: Math.floor((offsetY / currentTarget.clientHeight) * tensor.rows),
      column: Math.floor((offsetX / currentTarget.clientWidth) * tensor.columns),
    });

  if (error) return <Problem text={error} />;
  return (
    <div class="heat-map">
      <canvas
        ref={canvas}
        role="img"
        aria-label="Heat map"
        title="Click to find a place in the table"
        style={{ width, height }}
        onClick={pick}
      />
      {reply && <Key min={reply.min} max={reply.max} />}
    </div>
  );
}
