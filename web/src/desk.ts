/** What the start page and the workbench share: the open document, files, dialogs and messages. */
import { createContext, type JSX } from "preact";
import { useContext } from "preact/hooks";
import type { DeskState } from "./core/building";
import type { Core } from "./core/core";
import type { Files } from "./files/files";
import type { Notify } from "./shell/Toasts";
import type { Theme } from "./ui/theme";

export interface Desk {
  core: Core;
  files: Files;
  desk: DeskState;
  /** Counts the changes that other tabs have made to the open model. */
  foreignEdits: number;
  /** Why the core cannot be reached. */
  offline: string | undefined;
  /** Catches up with which model is open, and whether it is saved. */
  sync: () => Promise<DeskState | undefined>;
  /** Sends a line, or the one that is promised, that opens another model or none. */
  openDocument: (line: string | Promise<string>) => Promise<void>;
  theme: Theme;
  toggleTheme: () => void;
  notify: Notify;
  /** Tells of a failure, and gives nothing. */
  complain: (error: unknown) => undefined;
  dismiss: () => void;
  /** Shows a `Dialog` or another layer over the page, in place of any other. */
  openDialog: (dialog: JSX.Element, onGone?: () => void) => void;
  closeDialog: () => void;
}

export const DeskContext = createContext<Desk | undefined>(undefined);

export function useDesk(): Desk {
  const desk = useContext(DeskContext);
  if (!desk) throw new Error("There is no desk around this component.");
  return desk;
}

/** Opens a dialog that may give an answer. */
export function askUser<Answer>(
  { openDialog }: Pick<Desk, "openDialog">,
  make: (answer: (answer: Answer) => void) => JSX.Element,
): Promise<Answer | undefined> {
  return new Promise((resolve) => openDialog(make(resolve), () => resolve(undefined)));
}
