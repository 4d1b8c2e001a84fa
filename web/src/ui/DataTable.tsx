/** A table of any length that can be sorted, filtered, walked by key and exported. */
import type { JSX } from "preact";
import { useId, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { saveBlob } from "../files/files";
import { clipping } from "./controls";
import { counted, formatCount } from "./format";
import "./table.css";

export interface Column<Row> {
  title: string;
  about?: string;
  /** What is sorted and exported. */
  value: (row: Row) => string | number | null;
  /** Makes it a column of numbers, and tells how one is shown. */
  format?: (number: number) => string;
  /** Of the numbers, for the export's heading. */
  unit?: string;
  /** In pixels. Columns without one share the rest, of which the first gets double. */
  width?: number;
  /** In place of that share. */
  share?: number;
  /** Draws a bar behind each number. */
  bar?: boolean;
  /** Is added up in a last row. */
  sums?: boolean;
}

interface Props<Row> {
  label: string;
  /** Keep the identity of these two while they are the same. */
  rows: Row[];
  columns: Column<Row>[];
  /** The title of the column by which it is sorted at first. */
  sortedBy?: string;
  /** The export's, without an ending. */
  fileName: string;
  /** A click or Enter. */
  onChoose?: (row: Row) => void;
  isAlarming?: (row: Row) => boolean;
  /** Is marked and scrolled to whenever it is a new object. */
  sought?: { row: Row };
  /** For the start of the bar above the table. */
  children?: JSX.Element;
}

interface Order {
  title: string;
  descends: boolean;
}

const rowHeight = 26;
const spareRows = 4;
const leastShared = 84;
const collator = new Intl.Collator("en", { numeric: true });

/** Blanks come last either way, and NaN counts as the largest number. */
function sorted<Row>(rows: Row[], { value }: Column<Row>, descends: boolean): Row[] {
  const keyed = rows.map((row) => ({ row, key: value(row) }));
  const size = (key: string | number): number => (Number.isNaN(key) ? Infinity : Number(key));
  keyed.sort(({ key: a }, { key: b }) => {
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const order = typeof a === "string" ? collator.compare(a, String(b)) : size(a) - size(b) || 0;
    return descends ? -order : order;
  });
  return keyed.map(({ row }) => row);
}

/** A spreadsheet would take some names for formulas, unless an apostrophe goes before them. */
function csvCell(value: string | number | null): string {
  if (typeof value !== "string") return String(value ?? "");
  return `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

/** The last row's cells, if any column sums. */
function sumsOf<Row>(rows: Row[], columns: Column<Row>[]): (string | number | null)[] | undefined {
  if (!columns.some(({ sums }) => sums)) return undefined;
  return columns.map(({ sums, value }, index) =>
    sums ? rows.reduce((sum, row) => sum + Number(value(row)), 0) : index ? null : "Sum",
  );
}

function csvOf<Row>(rows: Row[], columns: Column<Row>[]): Blob {
  const sums = sumsOf(rows, columns);
  const lines = [
    columns.map(({ title, unit }) => (unit ? `${title} (${unit})` : title)),
    ...rows.map((row) => columns.map(({ value }) => value(row))),
    ...(sums ? [sums] : []),
  ];
  return new Blob(lines.map((cells) => `${cells.map(csvCell).join()}\r\n`));
}

function Cell<Row>(props: { row: Row; column: Column<Row>; greatest: number }): JSX.Element {
  const { value, format, bar } = props.column;
  const shown = value(props.row);
  const isNumber = typeof shown === "number";
  const share = bar && isNumber ? (shown < Infinity ? shown / (props.greatest || 1) : 1) : 0;
  return (
    <div
      role="gridcell"
      class={format ? "clipped number" : clipping(String(shown))}
      title={String(shown ?? "")}
      style={bar ? { "--share": `${100 * share}%` } : undefined}
    >
      {isNumber && format ? format(shown) : <bdi>{shown}</bdi>}
    </div>
  );
}

export function DataTable<Row>(props: Props<Row>): JSX.Element {
  const { rows, columns, onChoose, sought } = props;
  const id = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const [order, setOrder] = useState<Order | undefined>(
    props.sortedBy ? { title: props.sortedBy, descends: true } : undefined,
  );
  const [filter, setFilter] = useState("");
  const [marked, setMarked] = useState(sought);
  const [view, setView] = useState({ top: 0, height: 0 });

  const inOrder = useMemo(() => {
    const column = columns.find(({ title }) => title === order?.title);
    return order && column ? sorted(rows, column, order.descends) : rows;
  }, [rows, columns, order]);
  const shown = useMemo(() => {
    const text = filter.trim().toLowerCase();
    const texts = columns.filter(({ format }) => !format);
    const has = (row: Row) =>
      texts.some(({ value }) =>
        String(value(row) ?? "")
          .toLowerCase()
          .includes(text),
      );
    return text ? inOrder.filter(has) : inOrder;
  }, [inOrder, columns, filter]);
  const greatest = useMemo(() => {
    const finite = (value: unknown): number => (Number.isFinite(value) ? Number(value) : 0);
    return columns.map(({ bar, value }) =>
      bar ? rows.reduce((most, row) => Math.max(most, finite(value(row))), 0) : 0,
    );
  }, [rows, columns]);
  const sums = useMemo(() => sumsOf(shown, columns), [shown, columns]);
  const markedAt = useMemo(() => (marked ? shown.indexOf(marked.row) : -1), [shown, marked]);

  const measure = (): void =>
    setView({ top: scroller.current?.scrollTop ?? 0, height: scroller.current?.clientHeight ?? 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => scroller.current?.scrollTo({ top: 0 }), [order, filter]);
  useLayoutEffect(() => {
    setMarked(sought && { ...sought });
    setFilter("");
  }, [sought]);
  const scrolledFor = useRef<object>();
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element || markedAt < 0 || scrolledFor.current === marked) return;
    scrolledFor.current = marked;
    const lowest = (markedAt + (sums ? 3 : 2)) * rowHeight - element.clientHeight;
    element.scrollTop = Math.min(Math.max(element.scrollTop, lowest), markedAt * rowHeight);
  }, [marked, markedAt, sums]);

  const choose = (row: Row): void => {
    setMarked({ row });
    onChoose?.(row);
  };
  const press = (event: KeyboardEvent): void => {
    if (event.target !== scroller.current || !shown.length) return;
    const page = Math.max(1, Math.floor(view.height / rowHeight) - 2);
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
    const step = { ...steps, End: Infinity, Home: -Infinity }[event.key];
    if (step) setMarked({ row: shown[Math.min(Math.max(markedAt + step, 0), shown.length - 1)] });
    else if (event.key === "Enter" && markedAt >= 0) choose(shown[markedAt]);
    else return;
    event.preventDefault();
  };
  // A third click brings the rows' own order back.
  const sortBy = ({ title, format }: Column<Row>): void => {
    const descends = format !== undefined;
    if (order?.title !== title) setOrder({ title, descends });
    else setOrder(order.descends === descends ? { title, descends: !descends } : undefined);
  };

  const first = Math.max(0, Math.floor(view.top / rowHeight) - spareRows);
  const inView = shown.slice(first, first + Math.ceil(view.height / rowHeight) + 2 * spareRows);
  const tracks = columns.map(({ width, share }, index) =>
    width ? `${width}px` : `minmax(0, ${share ?? (index ? 1 : 2)}fr)`,
  );
  const minWidth = columns.reduce((sum, { width }) => sum + (width ?? leastShared), leastShared);
  const direction = order?.descends ? "descending" : "ascending";
  return (
    <div class="data-table">
      <div class="row">
        {props.children}
        <span class="grow clipped muted">
          {filter && `${formatCount(shown.length)} of `}
          {counted(rows.length, "row")}
        </span>
        <input
          type="search"
          aria-label="Filter the rows"
          placeholder="Filter"
          value={filter}
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
        <button onClick={() => saveBlob(`${props.fileName}.csv`, csvOf(shown, columns))}>
          Export CSV
        </button>
      </div>
      <div
        ref={scroller}
        role="grid"
        tabIndex={0}
        aria-label={props.label}
        aria-rowcount={shown.length + (sums ? 2 : 1)}
        aria-activedescendant={markedAt < 0 ? undefined : `${id}-${markedAt}`}
        style={{ "--tracks": tracks.join(" "), "--least": `${minWidth}px` }}
        onScroll={measure}
        onKeyDown={press}
      >
        <div role="row" class="head">
          {columns.map((column) => (
            <div
              key={column.title}
              role="columnheader"
              aria-sort={column.title === order?.title ? direction : undefined}
            >
              <button
                class={column.format && "number"}
                title={column.about}
                onClick={() => sortBy(column)}
              >
                {column.title}
              </button>
            </div>
          ))}
        </div>
        <div
          role="rowgroup"
          style={{ height: shown.length * rowHeight, paddingTop: first * rowHeight }}
        >
          {inView.map((row, at) => (
            <div
              key={first + at}
              id={`${id}-${first + at}`}
              role="row"
              class={props.isAlarming?.(row) ? "alarming" : undefined}
              aria-rowindex={first + at + 2}
              aria-selected={first + at === markedAt}
              onClick={() => choose(row)}
            >
              {columns.map((column, index) => (
                <Cell key={index} row={row} column={column} greatest={greatest[index]} />
              ))}
            </div>
          ))}
        </div>
        {sums && (
          <div role="row" class="sums" aria-rowindex={shown.length + 2}>
            {columns.map(({ title, format }, index) => (
              <Cell
                key={index}
                row={sums[index]}
                column={{ title, format, value: (sum) => sum }}
                greatest={0}
              />
            ))}
          </div>
        )}
      </div>
    </div>
  );
}
