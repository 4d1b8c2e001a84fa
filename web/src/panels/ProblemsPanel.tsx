import type { JSX } from "preact";
import { Problem } from "../ui/controls";
import { useWorkbench } from "../workbench";
import { NodeRow } from "./links";

export function ProblemsPanel(): JSX.Element {
  const { problems } = useWorkbench().model;
  return (
    <section>
      {problems.map(({ node, text }) => (
        <div key={node.id}>
          <NodeRow node={node} />
          <Problem text={text} />
        </div>
      ))}
      {!problems.length && <p class="muted">No problems.</p>}
    </section>
  );
}
