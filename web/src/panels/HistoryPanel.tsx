import type { JSX } from "preact";
import { useReply, useWorkbench } from "../workbench";

/** The edits, as lines of the command language. Clicking one goes back or forward to it. */
export function HistoryPanel(): JSX.Element | null {
  const { edit } = useWorkbench();
  const { reply } = useReply("history", "");
  if (!reply) return null;
  const { steps, done } = reply;
  return (
    <ol class="history">
      {["As it was opened", ...steps].map((line, index) => (
        <li key={index}>
          <button
            class={index > done ? "link muted" : "link"}
            aria-current={index === done && "step"}
            onClick={() =>
              index !== done &&
              void edit(`${index < done ? "undo" : "redo"} ${Math.abs(index - done)}`)
            }
          >
            <span class={index ? "mono clipped" : ""}>{line}</span>
          </button>
        </li>
      ))}
    </ol>
  );
}
