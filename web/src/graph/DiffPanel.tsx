import type { JSX } from "preact";
import { quote } from "../core/core";
import type { Difference } from "../core/picture";
import { Kind } from "../core/scene";
import { useActions } from "../shell/actions";
import { IconButton, Name, Problem } from "../ui/controls";
import { formatCount } from "../ui/format";
import { useReply, useWorkbench } from "../workbench";
import type { Stage } from "./stage";

const panelWidth = 290;
const signs = { added: "+", removed: "−", changed: "~" } as const;
const kinds = ["added", "removed", "changed"] as const;

export function useDiffActions(stage: Stage): void {
  const showDiff = async (word: string): Promise<void> => {
    const wasShown = stage.scene.showsDiff;
    await stage.keepingInPlace(-1, async () => {
      if (wasShown) await stage.view("show-diff --off");
      await stage.view(`show-diff ${word}`);
    });
    const opened = Number(stage.scene.showsDiff) - Number(wasShown);
    stage.viewport.move((camera) => camera.panBy((-opened * panelWidth) / 2, 0));
  };
  const { desk, chooseFile } = stage.workbench;
  useActions([
    {
      id: "diff-saved",
      label: `Show the changes since ${!desk.path && desk.upload ? "it was opened" : "the last save"}`,
      menu: "View",
      group: 4,
      enabled: (desk.path || desk.upload) !== "",
      run: () => showDiff(quote(desk.path || desk.upload)),
    },
    {
      id: "diff-file",
      label: "Show the changes from another model…",
      menu: "View",
      group: 4,
      async run() {
        const path = await chooseFile("Show the changes from", "model");
        if (path) await showDiff(quote(path));
      },
    },
  ]);
}

/** The legend of a diff, and its list of changes. */
export function DiffPanel({ stage }: { stage: Stage }): JSX.Element {
  const { show } = useWorkbench();
  const { reply, error } = useReply("show-diff", "");
  const goTo = ({ node, value, ghost }: Difference): void => {
    if (node !== undefined) show({ kind: "node", id: node });
    else if (value !== undefined) show({ kind: "value", id: value });
    else if (ghost !== undefined) stage.viewport.reveal(stage.scene.findBox(Kind.ghost, ghost));
  };
  const close = (): Promise<void> => stage.keepingInPlace(-1, () => stage.view("show-diff --off"));
  const total = reply ? reply.added + reply.removed + reply.changed : 0;
  return (
    <div
      class="graph-panel graph-diff"
      role="group"
      aria-label="Differences"
      style={{ width: panelWidth }}
    >
      <header>
        <strong class="clipped">Changes since {reply?.other}</strong>
        <IconButton icon="close" label="Close the diff" onClick={() => void close()} />
      </header>
      <Problem text={error} />
      {reply && (
        <p class="graph-counts">
          {kinds.map((kind) => (
            <span key={kind} class={kind}>
              {signs[kind]} {formatCount(reply[kind])} {kind}
            </span>
          ))}
        </p>
      )}
      <div class="graph-changes">
        {reply?.changes.map((change, index) => (
          <button key={index} class="quiet" onClick={() => goTo(change)}>
            <span class="row">
              <b class={change.kind} role="img" aria-label={change.kind}>
                {signs[change.kind]}
              </b>
              {change.subject} <Name class="muted" text={change.name} />
            </span>
            {change.kind === "changed" &&
              change.details.slice(0, 4).map((line) => <small class="muted">{line}</small>)}
          </button>
        ))}
        {reply && total > reply.changes.length && (
          <p class="muted">and {formatCount(total - reply.changes.length)} more</p>
        )}
        {reply && !total && <p class="muted">The graphs and weights are the same.</p>}
        {!!reply?.renamed && (
          <p class="muted">{formatCount(reply.renamed)} renamed inside the graph</p>
        )}
      </div>
    </div>
  );
}
