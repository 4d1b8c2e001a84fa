import type { JSX } from "preact";
import { formatCount } from "../ui/format";
import { useReply, useWorkbench } from "../workbench";
import { TroubleView } from "./Fixes";
import { NodeRow } from "./links";

export function Troubles({ most = Infinity }: { most?: number }): JSX.Element | null {
  const { reply } = useReply("diagnose", "");
  if (!reply) return null;
  const shown = reply.troubles.slice(0, most);
  return (
    <>
      {shown.map((trouble, index) => (
        <div key={index} class="trouble-row">
          {trouble.node ? <NodeRow node={trouble.node} /> : <p class="muted">The model</p>}
          <TroubleView trouble={trouble} />
        </div>
      ))}
      {reply.total > shown.length && (
        <p class="muted">and {formatCount(reply.total - shown.length)} more</p>
      )}
      {!reply.total && <p class="muted">No problems: this is a valid ONNX model.</p>}
    </>
  );
}

export function ProblemsPanel(): JSX.Element {
  const { warnings } = useWorkbench().model;
  return (
    <section class="troubles">
      <Troubles />
      {warnings.map((warning) => (
        <p key={warning} class="notice">
          {warning}
        </p>
      ))}
    </section>
  );
}
