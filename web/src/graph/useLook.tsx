/** Keeps the picture in step with what the workbench has selected, marked and run. */
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Ids } from "../core/picture";
import { grown, type Scene } from "../core/scene";
import { useWorkbench } from "../workbench";
import type { Trace } from "./actions";
import { lookOfMarks, subsetOf } from "./look";
import { useMarks, type Preview, type Previews } from "./marks";
import { Twins, useStillPose } from "./Overlays";
import { readPalette } from "./palette";
import { shownFrom } from "./pick";
import { boxesOf } from "./selection";
import type { Stage } from "./stage";
import type { Viewport } from "./viewport";

/** Asks for the previews of the wires in view, whenever the view has come to rest. */
export function PreviewFetcher({ viewport, source }: { viewport: Viewport; source?: Previews }) {
  const pose = useStillPose(viewport);
  const known = useMemo(() => source && new Map<number, Preview | undefined>(), [source]);
  const latest = useRef(known);
  latest.current = known;
  const [, setCount] = useState(0);
  useEffect(() => {
    const { scene, camera } = viewport;
    if (!known) viewport.restyle({ previews: undefined });
    if (!source || !known || !pose || !scene || camera.scale < shownFrom.small) return;
    const values = scene.boxFinder
      .within(grown(camera.visibleArea(), 100))
      .flatMap((box) => scene.wiresFrom(box).map(scene.wires.value))
      .filter((value) => value >= 0 && !known.has(value));
    for (const value of values) known.set(value, undefined);
    const take = (previews: ReadonlyMap<number, Preview>): void => {
      for (const [value, preview] of previews) known.set(value, preview);
      if (latest.current === known) viewport.restyle({ previews: known });
      setCount((count) => count + 1);
    };
    if (values.length) source.ask(values).then(take, () => take(new Map()));
  }, [viewport, source, known, pose]);
  return <Twins viewport={viewport} pose={pose} />;
}

/** The nodes and values of a trace, asked for again after each edit. */
export function useTraced(trace: Trace | undefined, onLost: () => void): Ids | undefined {
  const { core, revision } = useWorkbench();
  const [ids, setIds] = useState<Ids>();
  const lose = useRef(onLost);
  useEffect(() => {
    if (trace) core.ask("related", `${trace.way} ${trace.words}`).then(setIds, lose.current);
    else setIds(undefined);
  }, [core, revision, trace]);
  return trace && ids;
}

/** Hands the workbench's state to the viewport while rendering, so that the actions see it too. */
export function useLook(stage: Stage, scene: Scene, traced: Ids | undefined) {
  const { viewport } = stage;
  const { selection, theme } = useWorkbench();
  const marks = useMarks();
  useMemo(() => {
    const values = new Set(
      selection.flatMap(({ kind, id, end }) => (kind === "value" && !end ? id : [])),
    );
    viewport.restyle({ selected: { boxes: boxesOf(scene, selection), values } });
  }, [viewport, scene, selection]);
  useMemo(() => viewport.restyle(lookOfMarks(scene, marks)), [viewport, scene, marks]);
  useMemo(
    () => viewport.restyle({ traced: traced && subsetOf(scene, traced, true) }),
    [viewport, scene, traced],
  );
  const [, setPalette] = useState(viewport.look.palette);
  useEffect(() => {
    viewport.restyle({ palette: readPalette() });
    setPalette(viewport.look.palette);
  }, [viewport, theme]);
  return marks;
}

/** What was selected elsewhere, such as a node that has just been added, is brought into view. */
export function useFollowing(stage: Stage, scene: Scene): void {
  const { selection, revealed } = useWorkbench();
  useLayoutEffect(() => {
    if (revealed) void stage.reveal(revealed);
  }, [stage, revealed]);
  useLayoutEffect(() => {
    const box = selection.length && selection !== stage.chosen ? scene.boxNear(selection[0]) : -1;
    if (box < 0) return;
    stage.chosen = selection;
    if (selection[0].id !== revealed?.id)
      stage.viewport.move((camera) => camera.follow(grown(scene.boxArea(box), 8, 32)));
  }, [stage, scene, selection, revealed]);
}
