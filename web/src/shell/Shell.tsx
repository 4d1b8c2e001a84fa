/** The workbench around one open model: its shared state, and where each part goes. */
import type { JSX } from "preact";
import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import type { Core } from "../core/core";
import type { Item, ModelSummary, Target } from "../core/types";
import { Canvas } from "../graph/Canvas";
import { addItem } from "../palette/adding";
import { NodePicker, Palette } from "../palette/Palette";
import { IconButton, Problem } from "../ui/controls";
import { useStored } from "../ui/stored";
import type { Theme } from "../ui/theme";
import { useRunner, type Progress } from "../useRunner";
import { useWorkbench, WorkbenchContext, type Workbench } from "../workbench";
import { ActionList, useActions } from "./actions";
import { useEditActions } from "./editActions";
import { CommandPalette, ContextMenu } from "./menus";
import { Splitter } from "./Splitter";
import { TabbedPane } from "./TabbedPane";
import { dockTabs, sideTabs } from "./tabs";
import { useToast } from "./Toasts";
import { TopBar } from "./TopBar";
import { useEditor } from "./useEditor";
import { useLayer } from "./useLayer";
import "./shell.css";

export interface Opened {
  model: ModelSummary;
  progress: Progress;
}

interface FrameProps {
  sideTab: string;
  dockTab: string | undefined;
  onCloseDock: () => void;
  onToggleTheme: () => void;
  toast: JSX.Element;
}

function Frame({ sideTab, dockTab, onCloseDock, onToggleTheme, toast }: FrameProps): JSX.Element {
  const { theme, showTab, openDialog, runError, takeFile, run, selection } = useWorkbench();
  const [hasPalette, setHasPalette] = useStored<boolean>("palette", innerWidth >= 1000);
  const [hasSide, setHasSide] = useStored<boolean>("side", true);
  const [sideWidth, setSideWidth] = useStored<number>("side-width", 360);
  const [dockHeight, setDockHeight] = useStored<number>("dock-height", 220);

  useEditActions();
  useActions([
    {
      id: "run",
      label: "Run the model",
      menu: "Run",
      keys: ["Mod+Enter"],
      whileTyping: true,
      run() {
        // Someone who is looking at a value wants to see that value change.
        if (selection.at(0)?.kind !== "value") showTab("run");
        run();
      },
    },
    {
      id: "commands",
      label: "Search the commands…",
      menu: "Help",
      keys: ["Mod+K"],
      whileTyping: true,
      run: () => openDialog(<CommandPalette />),
    },
    {
      id: "palette",
      label: "Palette",
      menu: "View",
      group: 8,
      keys: ["["],
      checked: hasPalette,
      run: () => setHasPalette(!hasPalette),
    },
    {
      id: "side",
      label: "Side panel",
      menu: "View",
      group: 8,
      keys: ["]"],
      checked: hasSide,
      run: () => setHasSide(!hasSide),
    },
    ...dockTabs.map(({ id, label }) => ({
      id: `tab-${id}`,
      label,
      menu: "View" as const,
      group: 8,
      checked: id === dockTab,
      run: () => (id === dockTab ? onCloseDock() : showTab(id)),
    })),
    {
      id: "theme",
      label: "Dark theme",
      menu: "View",
      group: 9,
      checked: theme === "dark",
      run: onToggleTheme,
    },
  ]);

  // A file dropped beside an input must not make the browser leave the page for it.
  const drop = (event: DragEvent): void => {
    const file = event.dataTransfer?.files.item(0);
    if (!file || event.defaultPrevented) return;
    event.preventDefault();
    showTab("run");
    takeFile(file);
  };

  return (
    <div class="app" onDragOver={(event) => event.preventDefault()} onDrop={drop}>
      <TopBar />
      {hasPalette && <Palette />}
      <div class="middle">
        <div class="stage">
          <Canvas />
          {toast}
        </div>
        <div class="dock" style={{ height: dockTab && dockHeight }}>
          {dockTab && (
            <Splitter label="Dock height" edge="top" size={dockHeight} onResize={setDockHeight} />
          )}
          <TabbedPane label="Dock" tabs={dockTabs} shown={dockTab} onShow={showTab}>
            {dockTab && <IconButton icon="close" label="Close the dock" onClick={onCloseDock} />}
          </TabbedPane>
        </div>
      </div>
      <aside class="side" hidden={!hasSide} style={{ "--width": `${sideWidth}px` }}>
        <Splitter label="Side panel width" edge="left" size={sideWidth} onResize={setSideWidth} />
        <TabbedPane label="Side panel" tabs={sideTabs} shown={sideTab} onShow={showTab} />
        <Problem text={runError} />
      </aside>
    </div>
  );
}

interface Props {
  core: Core;
  opened: Opened;
  theme: Theme;
  onToggleTheme: () => void;
}

export function Shell({ core, opened, theme, onToggleTheme }: Props): JSX.Element {
  const [actions] = useState(() => new ActionList());
  const [selection, setSelection] = useState<Target[]>([]);
  const [revealed, setRevealed] = useState<Target>();
  const [sideTab, setSideTab] = useState(sideTabs[0].id);
  const [dockTab, setDockTab] = useState<string>();
  const [toast, notify] = useToast();
  const [layer, openDialog, closeDialog] = useLayer();
  const editor = useEditor(core, opened.model, notify);
  const runner = useRunner(core, opened.progress, editor.revision);

  const select = useCallback((targets: Target[]) => {
    setSelection(targets);
    if (targets.length) setSideTab("inspect");
  }, []);
  const show = useCallback(
    (target: Target) => {
      select([target]);
      setRevealed({ ...target });
    },
    [select],
  );

  useLayoutEffect(() => {
    const press = (event: KeyboardEvent): void => actions.press(event);
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, [actions]);

  const workbench: Workbench = {
    ...runner,
    ...editor,
    core,
    theme,
    actions,
    selection,
    select,
    show,
    revealed,
    notify,
    openDialog,
    closeDialog,
    openMenu: (at, ids) => openDialog(<ContextMenu at={at} ids={ids} />),
    showTab: (id) => (sideTabs.some((tab) => tab.id === id) ? setSideTab : setDockTab)(id),
    pickNode: (at) =>
      new Promise<Item | undefined>((resolve) =>
        openDialog(<NodePicker at={at} onPick={resolve} />, () => resolve(undefined)),
      ),
    addNode: (item, placement = {}) => addItem(workbench, item, placement),
  };

  return (
    <WorkbenchContext.Provider value={workbench}>
      <Frame
        sideTab={sideTab}
        dockTab={dockTab}
        onCloseDock={() => setDockTab(undefined)}
        onToggleTheme={onToggleTheme}
        toast={toast}
      />
      {layer}
    </WorkbenchContext.Provider>
  );
}
