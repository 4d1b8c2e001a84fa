import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { BuildingReplies } from "./core/building";
import { messageOf, type Core } from "./core/core";
import { DeskContext, type Desk } from "./desk";
import { droppedFolder, isModelFile, modelFirst, openingLine, type Files } from "./files/files";
import { ShapesDialog } from "./files/ShapesDialog";
import { useDocument } from "./files/useDocument";
import { Shell } from "./shell/Shell";
import { Busy, useToast } from "./shell/Toasts";
import { useLayer } from "./shell/useLayer";
import { StartPage } from "./start/StartPage";
import { Problem } from "./ui/controls";
import { useTheme } from "./ui/theme";

interface AppProps {
  core: Core;
  files: Files;
  /** What went wrong before the page was ready, if anything. */
  notice?: Promise<string>;
}

const patienceMilliseconds = 2000;

/** A `core` that outlives pages may be busy with an edit that began before this one, for ever. */
function Opening({ core }: { core: Core | undefined }): JSX.Element {
  const [isLate, setLate] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setLate(true), patienceMilliseconds);
    return () => clearTimeout(timer);
  }, []);
  if (!core || !isLate) return <>Opening…</>;
  return (
    <div class="row">
      Waiting for onnxlab, which may be busy with an earlier edit or export.
      <button onClick={() => void core.send("cancel").catch(() => undefined)}>Cancel that</button>
    </div>
  );
}

export function App({ core, files, notice }: AppProps): JSX.Element {
  const [theme, toggleTheme] = useTheme();
  const [toast, notify, dismiss] = useToast();
  const [layer, openDialog, closeDialog] = useLayer();
  const [opening, setOpening] = useState(false);
  const [sawStartPage, setSawStartPage] = useState(false);
  const { shown, offline, sync } = useDocument(core, files);
  const state = shown?.desk;

  useEffect(() => {
    if (!state) return;
    const name = `${state.unsaved && !state.downloaded ? "• " : ""}${state.title} – `;
    document.title = `${state.isOpen ? name : ""}onnxlab`;
    if (!state.isOpen) setSawStartPage(true);
  }, [state]);
  useEffect(() => void notice?.then((text) => text && notify(text, "problem")), [notice, notify]);
  // A dialog about one model must not outlive it.
  const serial = state?.document;
  useEffect(() => closeDialog, [closeDialog, serial]);

  if (!shown)
    return (
      <div class="splash muted">
        {offline ? <Problem text={offline} /> : <Opening core={files.awaitChange && core} />}
      </div>
    );

  const complain = (error: unknown): undefined => {
    notify(messageOf(error), "problem");
    return undefined;
  };
  const desk: Desk = {
    core: shown.opened?.core ?? core,
    files,
    desk: shown.desk,
    foreignEdits: shown.foreignEdits,
    offline,
    sync,
    async openDocument(line) {
      setOpening(true);
      try {
        const { said, asks }: BuildingReplies["open"] = await core.send(await line);
        if (asks) openDialog(<ShapesDialog asks={asks} />);
        if (said) notify(said.join("\n"));
        else dismiss();
      } catch (error) {
        complain(error);
      }
      await sync();
      setOpening(false);
    },
    theme,
    toggleTheme,
    notify,
    complain,
    dismiss,
    openDialog,
    closeDialog,
  };

  // No dropped file may make the browser leave the page for it.
  const drop = (event: DragEvent): void => {
    const chosen = modelFirst(event.dataTransfer?.files);
    if (!chosen.length || event.defaultPrevented) return;
    event.preventDefault();
    const folder = droppedFolder(event);
    if (folder) void desk.openDocument(folder.then((inside) => openingLine(files, inside)));
    else if (isModelFile(chosen[0]) || !shown.opened)
      void desk.openDocument(openingLine(files, chosen));
  };

  const news = (
    <>
      {toast}
      {opening && <Busy text="Opening…" />}
    </>
  );
  return (
    <DeskContext.Provider value={desk}>
      <div onDragOver={(event) => event.preventDefault()} onDrop={drop}>
        {shown.opened ? (
          <Shell
            key={serial}
            opened={shown.opened}
            news={news}
            layer={layer}
            offersTour={sawStartPage}
          />
        ) : (
          <>
            <StartPage key={serial} />
            {news}
            {layer}
          </>
        )}
      </div>
    </DeskContext.Provider>
  );
}
