/** The columns of the toolkit's tables. */
import type { Column } from "../ui/DataTable";
import { formatCount, formatMilliseconds, sentence } from "../ui/format";
import type { Judged, Kernel, Mismatch } from "./orders";
import type { KernelSum, Result } from "./tasks";

type OutputRow = Judged & { ep: string };

function formatError(error: number): string {
  return error && error < Infinity ? error.toExponential(1) : error ? "∞" : "0";
}

function errorColumn(
  title: string,
  key: "largestError" | "relativeError" | "limit",
  about: string,
): Column<OutputRow> {
  const value = (row: OutputRow) => (row[key] === undefined ? null : Number(row[key]));
  return { title, about, value, format: formatError, width: key === "limit" ? 66 : 104 };
}

function timeColumn<Row>(title: string, value: (row: Row) => number | null): Column<Row> {
  return { title, value, format: formatMilliseconds, unit: "ms", bar: true, sums: true };
}

export const outputColumns: Column<OutputRow>[] = [
  { title: "Provider", value: (row) => row.ep, width: 76 },
  { title: "Output", value: (row) => row.name },
  { title: "Verdict", value: (row) => sentence(`${row.verdict} `).trim(), width: 92 },
  {
    title: "Shape",
    value: ({ shape, referenceShape: wanted }) =>
      shape && wanted && shape !== wanted ? `${shape}, not ${wanted}` : (shape ?? wanted),
  },
  {
    title: "Unequal",
    about: "The elements that are not exactly the reference's",
    value: (row) => row.differing ?? null,
    format: formatCount,
    width: 76,
    sums: true,
  },
  errorColumn("Largest error", "largestError", "The largest difference in any element"),
  errorColumn("Relative error", "relativeError", "As a share of the reference's largest element"),
  errorColumn("Limit", "limit", "The relative error that rounding alone can explain"),
];

export const mismatchColumns: Column<Mismatch & { ep: string; name: string }>[] = [
  { title: "Provider", value: (row) => row.ep, width: 76 },
  { title: "Output", value: (row) => row.name },
  { title: "Element", value: (row) => row.at },
  { title: "Value", value: (row) => row.value },
  { title: "Reference", value: (row) => row.reference },
  { title: "Error", value: (row) => Number(row.error), format: formatError, bar: true, sums: true },
];

export function runColumns(results: Result[]): Column<number>[] {
  return [
    { title: "Run", value: (run) => run + 1, format: formatCount, width: 64 },
    ...results.map(({ ep, runs }) => ({
      ...timeColumn(ep, (run: number) => runs?.[run] ?? null),
      width: 140,
      bar: false,
    })),
  ];
}

export const kernelColumns: Column<Kernel & { index: number }>[] = [
  { title: "Index", value: (row) => row.index, format: String, width: 62 },
  { title: "Kernel", value: (row) => row.kernel, share: 1.5 },
  { ...timeColumn("Time", (row) => row.time), width: 116 },
  { title: "Shapes", value: (row) => row.shapes, share: 2 },
  { title: "Node", value: (row) => row.node },
  { title: "Provider", value: (row) => row.provider, width: 84 },
];

export const sumColumns: Column<KernelSum>[] = [
  { title: "Kernel", value: (row) => row.kernel },
  { title: "Count", value: (row) => row.count, format: formatCount, width: 80, sums: true },
  { ...timeColumn("Time", (row) => row.time), width: 140, bar: false },
  {
    title: "Percentage",
    value: (row) => row.percentage,
    format: (share) => `${share.toFixed(2)}%`,
    width: 200,
    bar: true,
    sums: true,
  },
];
