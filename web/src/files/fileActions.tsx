import type { JSX } from "preact";
import { quote } from "../core/core";
import { ExportDialog } from "../dialogs/ExportDialog";
import { useActions } from "../shell/actions";
import { Dialog } from "../ui/Dialog";
import { useWorkbench, type Workbench } from "../workbench";
import { OpenDialog } from "./FileDialog";
import { fileNameFor, SaveDialog } from "./SaveDialog";

function ConflictDialog(): JSX.Element {
  const { desk, edit, openDialog, closeDialog } = useWorkbench();
  const overwrite = (): void => {
    closeDialog();
    void edit("save --overwrite");
  };
  return (
    <Dialog
      title="The file has changed"
      action="Save as…"
      onSubmit={() => openDialog(<SaveDialog />)}
      extra={
        <button type="button" onClick={overwrite}>
          Overwrite theirs
        </button>
      }
    >
      <p>
        Another program has changed {desk.title} since you opened it. Save yours under another name
        to keep both.
      </p>
    </Dialog>
  );
}

/** Downloads what a command writes at the path that it is given. */
export async function downloadWith(
  { files, attempt, complain }: Workbench,
  name: string,
  line: (path: string) => string,
): Promise<void> {
  try {
    await files.download(name.replace(/[/\\]|^\./g, "_"), (path) => attempt(line(quote(path))));
  } catch (error) {
    complain(error);
  }
}

export function useFileActions(): void {
  const workbench = useWorkbench();
  const { desk, files, edit, sync, openDialog, openDocument } = workbench;
  const saveAs = (): void => openDialog(<SaveDialog />);
  const download = () => downloadWith(workbench, fileNameFor(desk.title), (path) => `save ${path}`);
  const save = async (): Promise<void> => {
    // What is being typed in a field is a part of what the user means to save.
    if (document.activeElement instanceof HTMLInputElement) document.activeElement.blur();
    if (!files.browse) await download();
    else if (!desk.path) saveAs();
    else if ((await sync())?.disk === "changed") openDialog(<ConflictDialog />);
    else await edit("save");
  };
  const file = { menu: "File", whileTyping: true } as const;
  useActions([
    { ...file, id: "new", label: "New model", run: () => openDocument("new") },
    {
      ...file,
      id: "open-file",
      label: "Open…",
      keys: ["Mod+O"],
      run: () => openDialog(<OpenDialog />),
    },
    { ...file, id: "close", label: "Start page", run: () => openDocument("close") },
    { ...file, id: "save", label: "Save", group: 1, keys: ["Mod+S"], run: save },
    {
      ...file,
      id: "save-as",
      label: "Save as…",
      group: 1,
      keys: ["Mod+Shift+S"],
      enabled: files.browse !== undefined,
      run: saveAs,
    },
    { ...file, id: "download", label: "Download", group: 1, run: download },
    {
      ...file,
      id: "export-c",
      label: "Export as C…",
      group: 2,
      run: () => openDialog(<ExportDialog />),
    },
  ]);
}
