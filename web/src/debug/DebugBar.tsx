/** The bar that shows while a run is paused. */
import type { JSX } from "preact";
import type { Debugger } from "../core/running";
import type { NodeLink } from "../core/types";
import { spellKeys } from "../shell/actions";
import { IconButton } from "../ui/controls";
import { useWorkbench } from "../workbench";
import { isPossible, moves, perform } from "./useDebugging";
import "./debug.css";

function MoveButtons(): JSX.Element {
  const workbench = useWorkbench();
  return (
    <div class="moves" role="group" aria-label="Stepping">
      {moves.map((move) => (
        <IconButton
          key={move.line}
          icon={move.icon}
          label={move.label}
          keys={move.key && spellKeys(move.key)}
          disabled={!isPossible(move, workbench)}
          onClick={() => perform(move, workbench)}
        />
      ))}
    </div>
  );
}

export function nameOf({ name, operator }: NodeLink): string {
  return name || operator;
}

export function whereabouts({ place, after }: Debugger): string {
  const level = place.at(-1);
  if (level?.node) return `${after ? "at" : "before"} ${nameOf(level.node)}`;
  const owner = place.at(-2)?.node;
  return `at the ${level && level.index >= 0 ? "end" : "start"}${owner ? ` of ${nameOf(owner)}` : ""}`;
}

export function DebugBar(): JSX.Element | null {
  const { paused, showTab } = useWorkbench();
  if (!paused) return null;
  const iterations = paused.place.map(({ iteration }) => iteration).filter((one) => one >= 0);
  return (
    <div class="toast debug-bar" role="group" aria-label="Paused run">
      <button class="quiet" title="Show the debugger" onClick={() => showTab("debug")}>
        <span class="clipped" aria-live="polite">
          Paused {whereabouts(paused)}
          {iterations.length > 0 && <span class="muted"> · iteration {iterations.join(", ")}</span>}
        </span>
      </button>
      <MoveButtons />
    </div>
  );
}
