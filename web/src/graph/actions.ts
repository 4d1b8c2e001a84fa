/** What the canvas offers in the menus and from the keyboard. */
import { byId } from "../core/core";
import { Kind } from "../core/scene";
import type { Action } from "../shell/actions";
import { middleOf } from "./camera";
import { copy, paste, selectedWords, selectMade } from "./clipboard";
import { exportDrawing, exportPicture } from "./exporting";
import { hasDoor } from "./pick";
import type { Stage } from "./stage";
import { addAt, placedAt, sendAll, socketOf, unplugLine, withValue } from "./wiring";

const zoomStep = 1.4;

export interface Trace {
  way: "producers" | "consumers";
  words: string;
}

/** What the canvas is in the middle of, and how to change that. */
interface Modes {
  trace: Trace | undefined;
  setTrace: (trace: Trace | undefined) => void;
  /** Starts a wire from the value, or ends the one that has been started. */
  wire: () => void;
  isWiring: boolean;
  hasMap: boolean;
  setHasMap: (has: boolean) => void;
}

// prettier-ignore
export const contextActions = {
  something: [
    "open", "fold", "add-here", "branch", "wire", "cut", "copy", "duplicate", "delete",
    "delete-dependents", "replace", "group", "extract",
    "trace-producers", "trace-consumers", "tidy-selection", "breakpoint", "until",
  ],
  nothing: ["add-here", "paste", "select-all", "tidy", "fold-all", "unfold-all", "leave", "zoom-fit"],
};

/** The selected value, if it is on a wire of this graph; else -1. */
function selectedWire(stage: Stage): number {
  const { values } = stage.viewport.look.selected;
  return values.size === 1 && !stage.selectedBoxes.size ? stage.scene.wireOf([...values][0]) : -1;
}

/** Parts the wire from the reader that was clicked, or else from all. */
function unplugLines(stage: Stage, wire: number): string[] {
  const { scene, reader } = stage;
  if (reader?.value === scene.wires.value(wire)) return [unplugLine(reader)];
  return scene
    .edgesWhere((edge) => scene.edges.wire(edge) === wire)
    .flatMap((edge) => socketOf(scene, edge) ?? [])
    .map(unplugLine);
}

async function erase(stage: Stage): Promise<void> {
  const wire = selectedWire(stage);
  const lines = wire < 0 ? [`erase ${selectedWords(stage)}`] : unplugLines(stage, wire);
  if (!lines.length) stage.workbench.notify("That wire leads to no input that is on show.");
  await sendAll(stage, lines);
  stage.select([]);
}

/** After the selected node, on the selected wire, or else at the pointer. */
function addHere(stage: Stage, branches = false): void {
  const { scene, onlyBox, reader } = stage;
  const wire = selectedWire(stage);
  if (wire >= 0) {
    const on = scene.wires.value(wire);
    const before = reader?.value === on && !reader.box.end ? reader.box.id : undefined;
    void addAt(stage, scene.wireStart(wire), { on, before });
  } else if (onlyBox >= 0 && scene.wiresFrom(onlyBox).length) {
    const below = scene.wireStart(scene.wiresFrom(onlyBox)[0]);
    withValue(stage, { part: "box", index: onlyBox, box: onlyBox }, (value) => {
      const isRead = scene.edgesWhere((edge) => scene.edges.value(edge) === value).length > 0;
      return addAt(stage, below, isRead && !branches ? { on: value } : { from: value });
    });
  } else {
    void addAt(stage, stage.landing, placedAt(stage.landing));
  }
}

export function editActions(stage: Stage, modes: Modes): Action[] {
  const { scene, selectedBoxes, onlyBox } = stage;
  const some = selectedBoxes.size > 0;
  const wire = selectedWire(stage);
  const tidy = (words: string) => () =>
    stage.keepingInPlace(words ? -1 : onlyBox, () => stage.edit(`tidy ${words}`));
  const actions: Action[] = [
    {
      id: "add-here",
      label:
        wire >= 0
          ? "Insert a node on the wire…"
          : onlyBox >= 0
            ? "Add a node after it…"
            : "Add a node…",
      group: 1,
      keys: ["A"],
      run: () => addHere(stage),
    },
    {
      id: "branch",
      label: "Start a branch from it…",
      group: 1,
      keys: ["Shift+A"],
      enabled: wire < 0 && scene.wiresFrom(onlyBox).length > 0,
      run: () => addHere(stage, true),
    },
    {
      id: "wire",
      label: modes.isWiring ? "End the wire here" : "Start a wire here",
      group: 1,
      keys: ["W"],
      enabled: onlyBox >= 0 || wire >= 0,
      run: modes.wire,
    },
    {
      id: "cut",
      label: "Cut",
      keys: ["Mod+X"],
      enabled: some,
      run: async () => (await copy(stage)) && erase(stage),
    },
    { id: "copy", label: "Copy", keys: ["Mod+C"], enabled: some, run: () => copy(stage) },
    { id: "paste", label: "Paste", keys: ["Mod+V"], run: () => paste(stage) },
    {
      id: "duplicate",
      label: "Duplicate",
      keys: ["Mod+D"],
      enabled: some,
      run: async () => selectMade(stage, await stage.edit(`clone ${selectedWords(stage)}`)),
    },
    {
      id: "delete",
      label: wire < 0 ? "Delete" : "Disconnect",
      keys: ["Delete", "Backspace"],
      enabled: some || wire >= 0,
      run: () => erase(stage),
    },
    {
      id: "select-all",
      label: "Select all",
      group: 4,
      keys: ["Mod+A"],
      run: () => stage.selectBoxes(Array(scene.boxes.count).keys()),
    },
    {
      id: "select-result",
      label: "Select its result",
      group: 4,
      keys: ["R"],
      enabled: scene.wiresFrom(onlyBox).length > 0,
      run: () =>
        withValue(stage, { part: "box", index: onlyBox, box: onlyBox }, (id) => {
          stage.reader = undefined;
          stage.select([{ kind: "value", id }]);
        }),
    },
    { id: "tidy", label: "Tidy the layout", group: 4, keys: ["T"], run: tidy("") },
    {
      id: "tidy-selection",
      label: "Tidy the selection",
      group: 4,
      keys: ["Shift+T"],
      enabled: some,
      run: () => stage.edit(`tidy ${selectedWords(stage)}`),
    },
  ];
  return actions.map((action) => ({ menu: "Edit", group: 2, ...action }));
}

function foldActions(stage: Stage): Action[] {
  const { scene, onlyBox } = stage;
  const { boxes } = scene;
  const around = onlyBox < 0 ? "" : scene.text(boxes.fold(onlyBox));
  const changeAll = (command: string) => async () => {
    await stage.keepingInPlace(onlyBox, () => stage.view(`${command} all`));
    stage.viewport.move((camera) => camera.fitIfReadable());
  };
  const fold = async (): Promise<void> => {
    const node = stage.workbench.selection[0].id;
    await stage.keepingInPlace(onlyBox, () => stage.view(`fold ${byId(node)}`));
    stage.selectBoxes([stage.scene.homeOf(node)]);
  };
  const actions: Action[] = [
    {
      id: "open",
      label: onlyBox >= 0 && boxes.kind(onlyBox) === Kind.fold ? "Unfold" : "Go inside",
      keys: ["O"],
      enabled: onlyBox >= 0 && hasDoor(scene, onlyBox),
      run: () => stage.open(onlyBox),
    },
    {
      id: "fold",
      label: `Fold ${around.slice(0, 40)}`,
      keys: ["F"],
      enabled: around !== "",
      run: fold,
    },
    {
      id: "leave",
      label: "Go out one level",
      keys: ["Shift+O"],
      enabled: scene.crumbs.length > 1,
      run: () => stage.leave(),
    },
    {
      id: "fold-all",
      label: "Fold all",
      keys: ["Shift+F"],
      enabled: scene.canFold,
      run: changeAll("fold"),
    },
    {
      id: "unfold-all",
      label: "Unfold all",
      keys: ["Shift+U"],
      enabled: scene.canFold,
      run: changeAll("unfold"),
    },
  ];
  return actions.map((action) => ({ ...action, menu: "View", group: 1 }));
}

function zoomActions(stage: Stage): Action[] {
  const { viewport, scene, selectedBoxes } = stage;
  const zoom = (factor: number) => () => viewport.move((camera) => camera.zoomBy(factor));
  const toSelection = (): void => {
    const all = [...selectedBoxes].map((box) => scene.boxArea(box));
    const area = all.reduce((a, b) => ({
      left: Math.min(a.left, b.left),
      top: Math.min(a.top, b.top),
      right: Math.max(a.right, b.right),
      bottom: Math.max(a.bottom, b.bottom),
    }));
    viewport.move((camera) => camera.fit(area));
  };
  const actions: Action[] = [
    { id: "zoom-in", label: "Zoom in", keys: ["+", "="], run: zoom(zoomStep) },
    { id: "zoom-out", label: "Zoom out", keys: ["-"], run: zoom(1 / zoomStep) },
    {
      id: "zoom-fit",
      label: "Show the whole graph",
      keys: ["0"],
      run: () => viewport.move((camera) => camera.fit()),
    },
    {
      id: "zoom-actual",
      label: "Zoom to 100%",
      keys: ["1"],
      run: () =>
        viewport.move((camera) => {
          const nearest = stage.boxNearest(middleOf(camera.visibleArea()));
          const wasFar = camera.scale < 0.25;
          camera.zoomBy(1 / camera.scale);
          if (wasFar && nearest >= 0) camera.centre(scene.boxSpot(nearest));
        }),
    },
    {
      id: "zoom-selection",
      label: "Show the selection",
      keys: ["2"],
      enabled: selectedBoxes.size > 0,
      run: toSelection,
    },
  ];
  return actions.map((action) => ({ ...action, menu: "View", group: 0 }));
}

export function viewActions(stage: Stage, modes: Modes): Action[] {
  const value = [...stage.viewport.look.selected.values].at(0);
  const trace = (way: Trace["way"], key: string): Action => ({
    id: `trace-${way}`,
    label: `Trace the ${way}`,
    menu: "View",
    group: 3,
    keys: [key],
    enabled: stage.selectedBoxes.size > 0 || value !== undefined,
    run() {
      const words = selectedWords(stage) || `value ${byId(value ?? 0)}`;
      const isSame = modes.trace?.way === way && modes.trace.words === words;
      modes.setTrace(isSame ? undefined : { way, words });
    },
  });
  const inFile = (action: Action): Action => ({ ...action, menu: "File", group: 5 });
  return [
    ...zoomActions(stage),
    ...foldActions(stage),
    trace("producers", "P"),
    trace("consumers", "C"),
    {
      id: "minimap",
      label: "Minimap",
      menu: "View",
      group: 8,
      keys: ["M"],
      checked: modes.hasMap,
      run: () => modes.setHasMap(!modes.hasMap),
    },
    inFile({ id: "export-svg", label: "Export as SVG", run: () => exportDrawing(stage, "svg") }),
    inFile({ id: "export-png", label: "Export as PNG", run: () => exportPicture(stage) }),
    inFile({ id: "export-dot", label: "Export as DOT", run: () => exportDrawing(stage, "dot") }),
  ];
}
