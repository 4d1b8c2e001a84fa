import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { stringsOf } from "../core/reply";
import type { TensorSummary } from "../core/types";
import { Problem } from "../ui/controls";
import { formatNumber } from "../ui/format";
import { useReply } from "../workbench";
import type { Cell } from "./HeatMap";

const rowHeight = 22;
const narrowestColumn = 68;
const cellCharacters = 8;
/** Browsers cannot scroll much further than this, so a longer table moves faster than its bar. */
const longestScroll = 8e6;

interface Props {
  source: string;
  indices: number[];
  tensor: TensorSummary;
  mostRows: number;
  /** Scrolls to this cell and marks it. */
  picked?: Cell;
}

/** One direction of the table: `count` cells of `size` pixels, of which `shown` fit. */
function track(count: number, shown: number, size: number) {
  const hidden = count - shown;
  const length = Math.min(hidden * size, longestScroll);
  return {
    length,
    cellAt: (scroll: number): number =>
      Math.min(hidden, Math.max(0, Math.round((scroll / (length || 1)) * hidden))),
    scrollTo: (cell: number): number => ((cell - Math.floor(shown / 2)) / (hidden || 1)) * length,
  };
}

/** As many digits as fit in a cell. Its tooltip has them all. */
function shorten(number: number): string {
  const spellings = [5, 4, 3, 2].map((digits) => formatNumber(number, digits));
  return spellings.find((text) => text.length <= cellCharacters) ?? formatNumber(number, 1);
}

function range(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

/** Shows a table of any size by asking only for the cells that are in view. */
export function Table({ source, indices, tensor, mostRows, picked }: Props): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null);
  const [{ width, barHeight }, setRoom] = useState({ width: 0, barHeight: 0 });
  const [scroll, setScroll] = useState({ left: 0, top: 0 });
  const headWidth = 18 + 7.5 * String(tensor.rows - 1).length;
  const rows = Math.min(tensor.rows, mostRows);
  const columns = Math.min(
    tensor.columns,
    Math.max(1, Math.floor((width - headWidth) / narrowestColumn)),
  );
  const down = track(tensor.rows, rows, rowHeight);
  const across = track(tensor.columns, columns, narrowestColumn);
  const place = [down.cellAt(scroll.top), across.cellAt(scroll.left), rows, columns];
  const { reply, error } = useReply(
    "window",
    width ? [source, ...place, ...indices].join(" ") : undefined,
  );

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return undefined;
    const observer = new ResizeObserver(() =>
      setRoom({
        width: element.clientWidth,
        barHeight: element.offsetHeight - element.clientHeight,
      }),
    );
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  const pickedLeft = picked && across.scrollTo(picked.column);
  const pickedTop = picked && down.scrollTo(picked.row);
  useLayoutEffect(() => {
    if (picked) scroller.current?.scrollTo({ left: pickedLeft, top: pickedTop });
  }, [picked, pickedLeft, pickedTop]);

  const hasColumns = tensor.columnAxis >= 0;
  const height = (rows + Number(hasColumns)) * rowHeight;
  const textOf = reply && stringsOf(reply);
  const cell = (row: number, column: number): JSX.Element | null => {
    if (!reply || !textOf) return null;
    const index = row * reply.columns + column;
    const exact = textOf(index);
    const rounded =
      hasColumns && tensor.statistics && /[.e]/.test(exact) && exact.length > cellCharacters;
    const isPicked = picked?.row === reply.row + row && picked.column === reply.column + column;
    const number = reply.cells[index];
    const kind = isPicked
      ? "picked"
      : !Number.isFinite(number)
        ? "not-finite"
        : exact === "0"
          ? "muted"
          : "";
    return (
      <td key={column} class={kind} title={exact}>
        {rounded ? shorten(number) : exact}
      </td>
    );
  };

  return (
    <>
      <Problem text={error} />
      <div
        ref={scroller}
        class="table mono"
        tabIndex={0}
        role="region"
        aria-label="Table of values"
        style={{ height: height + barHeight }}
        onScroll={({ currentTarget }) =>
          setScroll({ left: currentTarget.scrollLeft, top: currentTarget.scrollTop })
        }
      >
        <div style={{ width: `calc(100% + ${across.length}px)`, height: height + down.length }}>
          {reply && (
            <table style={{ width }}>
              <colgroup>
                <col style={{ width: headWidth }} />
              </colgroup>
              {hasColumns && (
                <thead>
                  <tr>
                    <th />
                    {range(reply.columns).map((column) => (
                      <th key={column} scope="col">
                        {reply.column + column}
                      </th>
                    ))}
                  </tr>
                </thead>
              )}
              <tbody>
                {range(reply.rows).map((row) => (
                  <tr key={row}>
                    <th scope="row">{reply.row + row}</th>
                    {range(reply.columns).map((column) => cell(row, column))}
                  </tr>
                ))}
              </tbody>
            </table>
          )}
        </div>
      </div>
    </>
  );
}
