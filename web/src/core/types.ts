/** The replies of the commands in src/workspace. */
import type { BuildingReplies } from "./building";
import type { PictureReplies } from "./picture";
import type { StringTable } from "./reply";
import type { Debugger, RunningReplies } from "./running";

export interface NodeLink {
  id: number;
  name: string;
  operator: string;
  category: number;
}

export interface ValueLink {
  id: number;
  name: string;
  type: string;
  preview: string;
  stored: boolean;
}

export interface NamedText {
  name: string;
  text: string;
}

export interface ModelSummary {
  title: string;
  parameters: number;
  weightBytes: number;
  irVersion: number;
  producer: string;
  producerVersion: string;
  doc: string;
  opsets: { domain: string; version: number }[];
  metadata: NamedText[];
  warnings: string[];
  nodeCount: number;
  functionCount: number;
  operators: { name: string; count: number; category: number }[];
  problemCount: number;
}

export interface Statistics {
  finite: number;
  nans: number;
  infinities: number;
  zeros: number;
  min: number;
  max: number;
  mean: number | null;
  deviation: number | null;
  histogram: number[];
}

export interface TensorSummary {
  count: number;
  shape: number[];
  /** A guess. */
  channelsLast: boolean;
  /** The sizes of the axes that choose one table of `rows` by `columns`. */
  leading: number[];
  rows: number;
  columns: number;
  rowAxis: number;
  columnAxis: number;
  statistics: Statistics | null;
}

export interface ValueDetails extends ValueLink {
  producer: NodeLink | null;
  readers: NodeLink[];
  readerCount: number;
  overwritten: boolean;
  recomputed: boolean;
  /** Of the loop that it is from, or -1. */
  iteration: number;
  /** Why there is neither of the next two. */
  missing?: string;
  tensor?: TensorSummary;
  container?: { isMap: boolean; count: number };
}

export interface Cells {
  rows: number;
  columns: number;
  cells: Float64Array;
}

interface TableWindow extends Cells, StringTable {
  row: number;
  column: number;
}

export interface HeatMapCells extends Cells {
  min: number;
  max: number;
}

export type FeedSource = "random" | "sample" | "upload" | "typed";

export interface Feed {
  value: ValueLink;
  declared: string;
  hasOpenSize: boolean;
  source: FeedSource;
  detail: string;
  given: string;
  note: string;
  sample: string;
  /** The options that read a drawing, if the input looks like a picture. */
  drawing: string | null;
}

export interface Status {
  feeds: Feed[];
  outputs: ValueLink[];
  seed: number;
  running: boolean;
  hasResults: boolean;
  backendNames: string[];
  inputsChanged: boolean;
  runCount: number;
  runSeconds: number;
  debugger: Debugger | null;
}

export type { Item } from "./building";

export interface EditReply {
  /** What was done, for a person. */
  said?: string[];
  /** What was made or changed. */
  node?: NodeLink;
  value?: ValueLink;
  /** The picture need not be fetched again. */
  samePicture?: boolean;
}

export interface Replies extends BuildingReplies, PictureReplies, RunningReplies {
  model: ModelSummary;
  value: ValueDetails;
  window: TableWindow;
  heatmap: HeatMapCells;
  input: Status;
  seed: Status;
  status: Status;
}

/** Something in the graph that can be selected. */
export interface Target {
  kind: "node" | "value";
  id: number;
  /** The box of an input or output of the model, as against its wire. */
  end?: "input" | "output";
}
