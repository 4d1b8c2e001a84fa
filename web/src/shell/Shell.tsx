/** The state that all parts of the workbench share, around one open model. */
import type { JSX } from "preact";
import { useCallback, useLayoutEffect, useState } from "preact/hooks";
import type { Item, Target } from "../core/types";
import { askUser, useDesk } from "../desk";
import { FileDialog } from "../files/FileDialog";
import type { Opened } from "../files/useDocument";
import { addItem } from "../palette/adding";
import { NodePicker } from "../palette/Palette";
import { useRunner } from "../run/useRunner";
import { useStored } from "../ui/stored";
import { WorkbenchContext, type Workbench } from "../workbench";
import { ActionList } from "./actions";
import { Frame } from "./Frame";
import { ContextMenu } from "./menus";
import { sideTabs } from "./tabs";
import { useEditor } from "./useEditor";
import "./shell.css";

interface Props {
  opened: Opened;
  /** Messages, for over the canvas. */
  news: JSX.Element;
  layer: JSX.Element | null;
  offersTour: boolean;
}

export function Shell({ opened, news, layer, offersTour }: Props): JSX.Element {
  const desk = useDesk();
  const { core, files, complain, openDialog } = desk;
  const [actions] = useState(() => new ActionList(complain));
  const [selection, setSelection] = useState<Target[]>([]);
  const [revealed, setRevealed] = useState<Target>();
  const [sideTab, setSideTab] = useState(sideTabs[0].id);
  const [hasSide, setHasSide] = useStored<boolean>("side", true);
  const [dockTab, setDockTab] = useState<string>();
  const editor = useEditor(desk, opened.model, (): Promise<void> => runner.giveWay());
  const runner = useRunner(core, opened.status, editor.revision);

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
    ...desk,
    ...runner,
    ...editor,
    actions,
    selection,
    select,
    show,
    reveal: (target) => setRevealed({ ...target }),
    revealed,
    dockTab,
    openMenu: (at, ids) => openDialog(<ContextMenu at={at} ids={ids} />),
    showTab(id) {
      const isSide = sideTabs.some((tab) => tab.id === id);
      (isSide ? setSideTab : setDockTab)(id);
      if (isSide) setHasSide(true);
    },
    pickNode: (at) => askUser<Item>(desk, (answer) => <NodePicker at={at} onPick={answer} />),
    chooseFile: (title, sort, orFolder) =>
      askUser<string | Promise<string>>(desk, (answer) => (
        <FileDialog
          title={title}
          action="Choose"
          sort={sort}
          orFolder={orFolder}
          onPath={answer}
          onFiles={(chosen) =>
            answer(
              files
                .upload(chosen, "part")
                .then((path) =>
                  orFolder && chosen.length > 1 ? path.replace(/\/[^/]*$/, "") : path,
                ),
            )
          }
        />
      )).then((path) => path, complain),
    addNode: (item, placement = {}) => addItem(workbench, item, placement).catch(complain),
  };

  return (
    <WorkbenchContext.Provider value={workbench}>
      <Frame
        sideTab={hasSide ? sideTab : undefined}
        dockTab={dockTab}
        onToggleSide={() => setHasSide(!hasSide)}
        onCloseDock={() => setDockTab(undefined)}
        news={news}
        offersTour={offersTour}
      />
      {layer}
    </WorkbenchContext.Provider>
  );
}
