import type { JSX } from "preact";
import { withoutListing } from "../shell/useEditor";
import { useReply, useWorkbench } from "../workbench";

/** The edits, as lines of the command language. Clicking one goes back or forward to it. */
export function HistoryPanel(): JSX.Element | null {
  const { edit } = useWorkbench();
  const { reply } = useReply("history", "");
  if (!reply) return null;
  const { steps, effects, done } = reply;
  return (
    <ol class="history">
      {["", ...steps].map((line, index) => (
        <li key={index}>
          <button
            class={index > done ? "link muted" : "link"}
            aria-current={index === done && "step"}
            onClick={() =>
              index !== done &&
              void edit(`${index < done ? "undo" : "redo"} ${Math.abs(index - done)}`)
            }
          >
            <span class="grow clipped">
              {index ? withoutListing(effects[index - 1]) || line : "As it was opened"}
            </span>
            <span class="mono clipped muted" title={line}>
              {line}
            </span>
          </button>
        </li>
      ))}
    </ol>
  );
}
