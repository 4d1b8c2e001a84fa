import { useMemo } from "preact/hooks";
import { byId, type Core } from "../core/core";
import { useMark, type Preview } from "../graph/marks";
import { heatPainter } from "../tensor/heat";
import { useWorkbench } from "../workbench";

const mostAtOnce = 200;

async function askFor(core: Core, values: number[]): Promise<Map<number, Preview>> {
  const found = new Map<number, Preview>();
  const paint = heatPainter();
  for (let at = 0; at < values.length;) {
    const words = values.slice(at, at + mostAtOnce).map((id) => byId(id));
    const { previews, cells, done } = await core.ask("previews", words.join(" "));
    let first = 0;
    for (const { id, text, alarming, rows = 0, columns = 0 } of previews) {
      const own = cells.subarray(first, (first += rows * columns));
      const image = rows ? paint(document.createElement("canvas"), own, columns) : undefined;
      found.set(id, { text, alarming, image });
    }
    at += done;
  }
  return found;
}

/** Shows beside each wire what the run has put on it. */
export function usePreviews(isWanted: boolean): void {
  const { core, status, results, theme } = useWorkbench();
  const hasRun = status.debugger !== null && status.debugger.state !== "idle";
  const version = isWanted && hasRun && `${results} ${theme}`;
  useMark(
    "previews",
    useMemo(
      () => (version ? { ask: (values: number[]) => askFor(core, values) } : undefined),
      [core, version],
    ),
  );
}
