import type { JSX } from "preact";
import type { Trouble } from "../core/building";
import { byId } from "../core/core";
import { sentence } from "../ui/format";
import { useReply, useWorkbench } from "../workbench";
import "./panels.css";

export function TroubleView({
  trouble,
  inFull,
}: {
  trouble: Trouble;
  inFull?: boolean;
}): JSX.Element {
  const { edit } = useWorkbench();
  const { text, detail, fixes } = trouble;
  return (
    <div class="trouble">
      <p title={detail && sentence(detail)}>{sentence(text)}</p>
      {inFull && detail && <p class="muted">{sentence(detail)}</p>}
      {fixes.length > 0 && (
        <div class="buttons">
          {fixes.map(({ label, command }) => (
            <button key={command} title={command} onClick={() => void edit(command)}>
              {label}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}

/** What is wrong with a node, in plain words, and buttons that fix it. */
export function Fixes({ node, inFull }: { node: number; inFull?: boolean }): JSX.Element | null {
  const { reply, words } = useReply("diagnose", byId(node));
  const trouble = words === byId(node) ? reply?.troubles.at(0) : undefined;
  return trouble ? <TroubleView trouble={trouble} inFull={inFull} /> : null;
}
