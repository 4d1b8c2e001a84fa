/** The replies of the commands in src/workspace/building and src/workspace/desk. */
import type { NamedText, NodeLink, ValueLink } from "./types";

/** Something that the palette offers. */
export interface Item {
  name: string;
  /** How commands name it. */
  word: string;
  sort: "input" | "output" | "layer" | "operator";
  group: string;
  category: number;
  description: string;
  /** The first opset that has it, if that is later than the model's. */
  needsOpset?: number;
  withdrawn?: boolean;
  readsNothing?: boolean;
}

export interface Trouble {
  node: NodeLink | null;
  text: string;
  /** The same in exact terms, or empty. */
  detail: string;
  fixes: { label: string; command: string }[];
}

interface Setting extends NamedText {
  about: string;
  choices: string[];
}

export interface AttributeField extends Setting {
  type: string;
  usual: string;
  isSet: boolean;
  required: boolean;
  editable: boolean;
  isGraph: boolean;
}

export interface ValuePart extends ValueLink {
  /** Its type before any run. */
  declared: string;
  isInput: boolean;
  isOutput: boolean;
  isRead: boolean;
}

export interface InputSlot {
  slot: string;
  optional: boolean;
  value: ValueLink | null;
  /** The numbers of a stored value that is small enough to type. */
  literal: string;
}

export interface NodeForm extends NodeLink {
  domain: string;
  opset: number;
  description: string;
  doc: string;
  hasProblem: boolean;
  isCall: boolean;
  layer: { title: string; description: string; settings: Setting[]; seed: number } | null;
  fields: AttributeField[];
  inputs: InputSlot[];
  outputs: { slot: string; value: ValuePart }[];
}

export interface ValueForm extends ValuePart {
  literal: string;
}

export interface Parts {
  inputs: ValuePart[];
  outputs: ValuePart[];
  functions: string[];
  dimensions: Record<string, true>;
  passes: NamedText[];
  isMain: boolean;
  storage: "internal" | "external";
  newestOpset: number;
  name: string;
  domain: string;
  version: number;
}

export interface DeskState {
  /** Changes when another model is opened. */
  document: number;
  revision: number;
  isOpen: boolean;
  title: string;
  /** Where Save writes; empty until the user has chosen. */
  path: string;
  /** That, or else the file that the model was imported from. */
  near: string;
  /** The core’s copy of a model that came from the browser; or empty. */
  upload: string;
  unsaved: boolean;
  /** The model has been downloaded, and not changed since. */
  downloaded: boolean;
  canUndo: boolean;
  canRedo: boolean;
  /** A spoilt model cannot be read any more. */
  disk: "same" | "changed" | "gone" | "spoilt";
  /** Why no draft can be kept, or empty. */
  notSafe: string;
}

interface FileEntry {
  name: string;
  path: string;
  size: number;
  changed: number;
}

export interface Listing {
  folder: string;
  /** Otherwise only its folders are listed, and it only takes new models. */
  isOpened: boolean;
  /** The folder itself is one, as Caffe2 has them. */
  isModel: boolean;
  parent: string;
  tops: string[];
  entries: (FileEntry & { sort: "folder" | "model" | "data" })[];
  total: number;
}

/** A model that opens only once it is told the shapes of its inputs. */
export interface Asks {
  path: string;
  initNet: string;
  inputs: { name: string; likely: string }[];
}

export interface Draft {
  id: string;
  title: string;
  path: string;
  edits: number;
  changed: number;
  /** A file that it needs, which is no longer as it was; or empty. */
  changedFile: string;
}

export interface Example {
  name: string;
  title: string;
  about: string;
}

export interface BuildingReplies {
  catalog: { items: Item[] };
  diagnose: { troubles: Trouble[]; total: number };
  "form node": NodeForm;
  "form value": ValueForm;
  parts: Parts;
  values: { values: ValuePart[]; total: number };
  peek: { inputs: NamedText[] };
  history: { steps: string[]; effects: string[]; done: number };
  desk: DeskState;
  await: DeskState & { edited: boolean };
  welcome: { recent: FileEntry[]; drafts: Draft[]; examples: Example[]; asks?: Asks };
  open: { said?: string[]; asks?: Asks };
  browse: Listing;
  upload: { path: string };
  outbox: { path: string };
  fetch: { files: FileEntry[]; bytes: Uint8Array<ArrayBuffer> };
}
