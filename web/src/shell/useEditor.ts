import { useEffect, useRef, useState } from "preact/hooks";
import type { EditReply, ModelSummary } from "../core/types";
import { updating } from "../core/updating";
import type { Desk } from "../desk";
import { updatePicture } from "../graph/stage";
import { firstLines } from "../ui/format";

/** An edit that is done sooner than this does not render the page on its way. */
const quickMilliseconds = 150;
const mostToldLines = 6;

export type Send = (line: string, attachment?: Blob) => Promise<EditReply>;
/** One line, or a function that sends several, which are then undone together. */
export type Edit = string | ((send: Send) => Promise<unknown>);

export interface Editor {
  model: ModelSummary;
  /** Changes whenever the model may have. */
  revision: number;
  /** Sends the edit and refreshes the page. Tells the user the outcome, and gives the last reply. */
  edit: (edit: Edit, attachment?: Blob) => Promise<EditReply | undefined>;
  /** The same for a caller that tells the outcome itself. Throws if the edit is refused. */
  attempt: (edit: Edit, attachment?: Blob) => Promise<EditReply>;
  refresh: () => void;
  /** The line that the core is working on. */
  busyWith: string | undefined;
  /** Makes that fail soon and change nothing, if it is an edit. */
  cancel: () => void;
}

/** "Added #3 fc = Gemm x w -> y" becomes "Added fc": the picture shows the rest better. */
export function withoutListing(line: string): string {
  return line.replace(/^([\w :]+) #\d+ ("(?:\\.|[^"])*"|\S+) .*->.*/s, "$1 $2");
}

/** The same goes for the node's problem, on an indented line. */
function briefly({ said = [], node }: EditReply): string[] {
  return said.filter((line) => !node || !line.startsWith("  ")).map(withoutListing);
}

/** Edits are made strictly in the order that the user asked for them. */
export function useEditor(desk: Desk, opened: ModelSummary, makeWay: () => Promise<void>): Editor {
  const { core, notify, complain, dismiss, sync, foreignEdits } = desk;
  const [model, setModel] = useState(opened);
  const [ownEdits, setOwnEdits] = useState(0);
  const [busyWith, setBusyWith] = useState<string>();
  const queue = useRef<Promise<unknown>>(Promise.resolve());

  const revision = ownEdits + foreignEdits;
  const refresh = (): void => setOwnEdits((before) => before + 1);

  useEffect(() => {
    if (!revision) return undefined;
    let superseded = false;
    void updating(sync());
    updating(core.ask("model")).then(
      (summary) => superseded || setModel(summary),
      () => undefined, // The desk tells why, once it has caught up.
    );
    return () => {
      superseded = true;
    };
  }, [core, revision, sync]);

  const make = async (edit: Edit, attachment?: Blob): Promise<EditReply> => {
    const replies: EditReply[] = [];
    let busyTimer = 0;
    const send: Send = async (line, file) => {
      await makeWay();
      clearTimeout(busyTimer);
      busyTimer = window.setTimeout(() => setBusyWith(line), quickMilliseconds);
      replies.push(await core.send(replies.length ? `also ${line}` : line, file));
      return replies[replies.length - 1];
    };
    try {
      await (typeof edit === "string" ? send(edit, attachment) : edit(send));
      return { ...replies.at(-1), said: replies.flatMap(briefly) };
    } finally {
      if (replies.length) await updatePicture();
      clearTimeout(busyTimer);
      setBusyWith(undefined);
      if (replies.length) refresh();
    }
  };

  const attempt: Editor["attempt"] = (edit, attachment) => {
    const made = queue.current.then(() => make(edit, attachment));
    queue.current = made.catch(() => undefined);
    return updating(made);
  };

  const edit: Editor["edit"] = async (...what) => {
    try {
      const reply = await attempt(...what);
      if (reply.said?.length) notify(firstLines(reply.said, mostToldLines));
      else dismiss();
      return reply;
    } catch (error) {
      complain(error);
      void sync();
      return undefined;
    }
  };

  const cancel = (): void => void core.send("cancel").catch(() => undefined);

  return { cancel, model, revision, edit, attempt, refresh, busyWith };
}
