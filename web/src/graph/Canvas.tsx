/** The graph, and all that lies on it. */
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Point } from "../core/picture";
import type { Scene } from "../core/scene";
import { useActions } from "../shell/actions";
import { Problem } from "../ui/controls";
import { formatCount } from "../ui/format";
import { useStored } from "../ui/stored";
import { useWorkbench } from "../workbench";
import { editActions, viewActions, type Trace } from "./actions";
import { Banner, Breadcrumb, Legend, Toolbar, type Tool } from "./Bars";
import { DiffPanel, useDiffActions } from "./DiffPanel";
import { dragFrom, marquee } from "./drags";
import type { Gestures } from "./gestures";
import { focusedBox, pressKey } from "./keys";
import { Minimap } from "./Minimap";
import { Callouts, describeBox, useWatcher } from "./Overlays";
import { hintFor, isSameHit, type Hit } from "./pick";
import { click } from "./pointing";
import { Stage } from "./stage";
import { Viewport } from "./viewport";
import { plugLine, withSocket, withValue } from "./wiring";
import { useListeners } from "./useListeners";
import { PreviewFetcher, useFollowing, useLook, useTraced } from "./useLook";
import "./graph.css";

const manyBoxes = 4000;
const restMilliseconds = 400;

function Controls({ stage, scene }: { stage: Stage; scene: Scene }): JSX.Element {
  const { viewport } = stage;
  const [tool, setTool] = useState<Tool>("pan");
  const [hasMap, setHasMap] = useStored<boolean>("minimap", true);
  const [hint, setHint] = useState<Point & { text: string }>();
  const [trace, setTrace] = useState<Trace>();
  /** The value from which a wire has been started by key or menu. */
  const [wiring, setWiring] = useState<number>();
  const traced = useTraced(trace, () => setTrace(undefined));
  const marks = useLook(stage, scene, traced);
  useFollowing(stage, scene);
  useEffect(() => {
    setTrace(undefined);
    setWiring(undefined);
  }, [scene.sheet]);

  // The graph has moved from under the pointer.
  useWatcher(viewport, () => viewport.look.hovered ?? setHint(undefined));

  const wireAt = (hit: Hit): void => {
    setWiring(undefined);
    if (wiring === undefined) withValue(stage, hit, setWiring);
    else void withSocket(stage, hit, (socket) => stage.edit(plugLine(wiring, socket)));
  };
  const wire = (): void => {
    const box = stage.onlyBox;
    if (box >= 0) wireAt({ part: "box", index: box, box });
    else setWiring([...viewport.look.selected.values].at(0));
  };
  const modes = { trace, setTrace, wire, isWiring: wiring !== undefined, hasMap, setHasMap };
  useActions([...editActions(stage, modes), ...viewActions(stage, modes)]);
  useDiffActions(stage);

  const gestures: Gestures = {
    hover(point) {
      const hovered = point && viewport.pickAt(point);
      if (point || !document.querySelector("dialog[open]"))
        stage.pointer = point && viewport.camera.toScene(point);
      if (!hovered) setHint(undefined);
      if (isSameHit(hovered, viewport.look.hovered)) return;
      viewport.canvas.dataset.over = hovered?.part ?? "";
      viewport.restyle({ hovered });
      if (point && hovered) setHint({ ...point, text: hintFor(scene, hovered) });
    },
    click(point, event) {
      const hit = viewport.pickAt(point);
      if (wiring !== undefined && hit?.box !== undefined) wireAt(hit);
      else if (hit?.part === "gutter") marks.breakpoints?.toggle(scene.boxes.id(hit.index));
      else click(stage, hit, event.shiftKey || event.ctrlKey || event.metaKey);
    },
    startDrag(point, event) {
      const hit = viewport.pickAt(point);
      const drag = hit && dragFrom(stage, hit, point);
      const selects = event.shiftKey || tool === "select";
      return drag ?? (selects ? marquee(stage, point, event.shiftKey) : undefined);
    },
  };
  useListeners(stage, gestures, (event) => {
    if (event.key === "Escape" && wiring !== undefined) setWiring(undefined);
    else if (event.key === "Escape" && trace) setTrace(undefined);
    else if (event.key === "Enter" && wiring !== undefined) wire();
    else return pressKey(stage, event);
    return true;
  });

  const tracedBoxes = viewport.look.traced?.boxes;
  const focused = focusedBox(stage);
  const start = wiring === undefined ? -1 : scene.wireOf(wiring);
  return (
    <>
      <PreviewFetcher viewport={viewport} source={marks.previews} />
      <Callouts viewport={viewport} />
      <div class="graph-top">
        <Breadcrumb stage={stage} />
        {trace && traced && tracedBoxes && (
          <Banner label="Trace" onClose={() => setTrace(undefined)}>
            {trace.way === "producers" ? "All that it depends on" : "All that depends on it"}:{" "}
            {formatCount(traced.nodes.length)} {traced.nodes.length === 1 ? "node" : "nodes"}
            <button class="quiet" onClick={() => stage.selectBoxes(tracedBoxes)}>
              Select
            </button>
          </Banner>
        )}
        {start >= 0 && (
          <Banner label="Wire" onClose={() => setWiring(undefined)}>
            <span class="clipped">
              Wire from <b>{scene.text(scene.wires.name(start))}</b>: click a node, or go to one and
              press W
            </span>
          </Banner>
        )}
      </div>
      <div class="graph-corner">
        {viewport.look.warmth && <Legend warmth={viewport.look.warmth} />}
        {scene.showsDiff && <DiffPanel stage={stage} />}
      </div>
      <Toolbar stage={stage} tool={tool} onTool={setTool} />
      {hasMap && <Minimap viewport={viewport} />}
      {hint?.text && (
        <div class="graph-hint" style={{ left: hint.x + 14, top: hint.y + 18 }}>
          {hint.text}
        </div>
      )}
      <div
        class="graph-spoken"
        aria-live="polite"
        data-text={focused < 0 ? "" : describeBox(scene, focused)}
      />
    </>
  );
}

export function Canvas(): JSX.Element {
  const workbench = useWorkbench();
  const latest = useRef(workbench);
  latest.current = workbench;
  const canvas = useRef<HTMLCanvasElement>(null);
  const [stage, setStage] = useState<Stage>();
  const [scene, setScene] = useState<Scene>();
  const [error, setError] = useState<string>();

  useLayoutEffect(() => {
    if (!canvas.current) return undefined;
    const viewport = new Viewport(canvas.current);
    const take = (outcome: Scene | Error): void => {
      setError(outcome instanceof Error ? outcome.message : undefined);
      if (!(outcome instanceof Error)) setScene(outcome);
    };
    const made = Stage.mount(viewport, latest, take);
    void made.refresh();
    setStage(made);
    if (document.activeElement === document.body) canvas.current.focus();
    return () => viewport.close();
  }, []);
  const { revision, status } = workbench;
  const shownRevision = useRef(revision);
  useLayoutEffect(() => {
    if (!stage) return;
    if (revision - shownRevision.current > Number(stage.hasOwnEdit)) void stage.refresh();
    stage.hasOwnEdit = false;
    shownRevision.current = revision;
  }, [stage, revision]);
  // A run gives the wires their real sizes. On a large graph that would hold up the next step.
  const shownRun = useRef(status.runCount);
  useLayoutEffect(() => {
    if (!stage || shownRun.current === status.runCount) return undefined;
    shownRun.current = status.runCount;
    const isLarge = (stage.viewport.scene?.boxes.count ?? 0) > manyBoxes;
    const timer = setTimeout(() => void stage.refresh(), isLarge ? restMilliseconds : 0);
    return () => clearTimeout(timer);
  }, [stage, status.runCount]);

  return (
    <main class="graph">
      <canvas
        ref={canvas}
        data-testid="graph"
        tabIndex={0}
        role="application"
        aria-label="The model's graph. Enter selects a node and the arrows go to its neighbours. A adds a node, W wires, and the menu key lists the rest."
      />
      {stage && scene && <Controls stage={stage} scene={stage.scene} />}
      {error && (
        <div class="graph-empty">
          <Problem text={error} />
        </div>
      )}
    </main>
  );
}
