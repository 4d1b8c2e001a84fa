import type { JSX } from "preact";
import { useCallback, useMemo } from "preact/hooks";
import { Scene } from "../core/scene";
import type { Target } from "../core/types";
import { useAnswer, useWorkbench } from "../workbench";
import { GraphView } from "./GraphView";

export function Canvas(): JSX.Element | null {
  const { core, revision, shapes, theme, selection, select, revealed } = useWorkbench();
  const { reply } = useAnswer(core, "graph", "", revision);
  const scene = useMemo(() => reply && new Scene(reply), [reply]);
  const onSelect = useCallback((target?: Target) => select(target ? [target] : []), [select]);
  const first = selection.at(0);
  const selected = useMemo(
    () => first && { ...first, reveal: first.id === revealed?.id },
    [first, revealed],
  );
  if (!scene) return null;
  return (
    <GraphView
      scene={scene}
      shapes={shapes}
      theme={theme}
      selection={selected}
      onSelect={onSelect}
    />
  );
}
