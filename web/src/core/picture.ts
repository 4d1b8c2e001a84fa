/** The replies of the commands in src/workspace/picture. */
import type { StringTable } from "./reply";
import type { NodeLink, ValueLink } from "./types";

export interface Point {
  x: number;
  y: number;
}

export interface Area {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** One step of the way from the main graph to the one on show. */
export interface Crumb {
  title: string;
  owner: NodeLink | null;
  /** The subgraphs of that node, this one among them. */
  siblings: string[];
}

export type TableName = "boxes" | "rows" | "wires" | "edges" | "frames" | "homes";

export interface GraphReply extends StringTable, Record<TableName, Int32Array> {
  serial: number;
  /** Whether it builds on the picture whose serial was given. */
  follows: boolean;
  /** The tables that hold changes: where rows came or went, and how many there are now. */
  spliced: Partial<Record<TableName, [at: number, rows: number]>>;
  sheet: number;
  bounds: Area;
  crumbs: Crumb[];
  canFold: boolean;
  showsDiff: boolean;
}

/** Nodes and values, by id. */
export interface Ids {
  nodes: Int32Array;
  values: Int32Array;
}

export type Match = ({ node: NodeLink } | { value: ValueLink }) & { where: string };

export interface Matches extends Ids {
  total: number;
  matches: Match[];
}

export interface InputSlot {
  name: string;
  value: ValueLink | null;
  optional: boolean;
}

export interface Difference {
  kind: "added" | "removed" | "changed";
  subject: string;
  name: string;
  details: string[];
  node?: number;
  value?: number;
  ghost?: number;
}

export interface Differences extends Record<Difference["kind"] | "renamed", number> {
  other: string;
  changes: Difference[];
}

/** What `paste` and `clone` have added. */
export interface Made {
  made?: Record<"nodes" | "inputs" | "outputs", number[]>;
}

export interface PictureReplies {
  graph: GraphReply;
  find: Matches;
  related: Ids;
  border: { names: string[]; from: string[]; to: string[] };
  slots: { slots: InputSlot[] };
  copy: { clip: Uint8Array<ArrayBuffer> };
  draw: { drawing: Uint8Array<ArrayBuffer> };
  "show-diff": Differences;
}
