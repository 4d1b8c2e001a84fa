/** Choosing a file to open or read, or a place to save. */
import type { ComponentChildren, JSX } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Listing } from "../core/building";
import { messageOf, quote } from "../core/core";
import { useDesk } from "../desk";
import { Icon, IconButton, Problem } from "../ui/controls";
import { CloseContext, Dialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { formatBytes, formatCount, formatTime } from "../ui/format";
import { useWorkbench } from "../workbench";
import { isFolderDrop, modelFirst, openingLine } from "./files";
import "./files.css";

function useListing(toSave = false) {
  const { files, desk } = useDesk();
  const [folder, go] = useState(desk.near.replace(/\/[^/]*$/, ""));
  const [listing, setListing] = useState<Listing>();
  const [error, setError] = useState<string>();
  useEffect(() => {
    setError(undefined);
    files.browse?.(folder, toSave).then(setListing, (cause: unknown) => setError(messageOf(cause)));
  }, [files, folder, toSave]);
  const pathOf = (name: string): string =>
    /^~?\//.test(name) ? name : `${listing?.folder ?? "."}/${name}`;
  return { listing, error, go, pathOf };
}

interface BrowserProps extends ReturnType<typeof useListing> {
  sort: "model" | "data";
  chosen: string;
  onChoose: (name: string) => void;
}

function Browser({ listing, error, go, sort, chosen, onChoose }: BrowserProps): JSX.Element {
  if (!listing) return <Problem text={error} />;
  const { folder, parent, tops, entries, total } = listing;
  const shown = ["folder", sort].flatMap((one) => entries.filter((entry) => entry.sort === one));
  return (
    <div class="browser">
      <div class="row">
        <IconButton icon="up" label="Up one folder" disabled={!parent} onClick={() => go(parent)} />
        {tops.length > 1 ? (
          <select
            class="grow"
            aria-label="Folder"
            value={folder}
            onChange={({ currentTarget }) => go(currentTarget.value)}
          >
            {[...new Set([folder, ...tops])].map((top) => (
              <option key={top}>{top}</option>
            ))}
          </select>
        ) : (
          <span class="grow clipped muted" title={folder}>
            {folder}
          </span>
        )}
      </div>
      <div class="browser-list" role="group" aria-label="Files">
        {shown.map((entry) => (
          <button
            key={entry.path}
            type="button"
            class="link"
            aria-current={entry.name === chosen}
            onClick={() => (entry.sort === "folder" ? go(entry.path) : onChoose(entry.name))}
            onDblClick={({ currentTarget }) =>
              entry.sort !== "folder" && currentTarget.form?.requestSubmit()
            }
          >
            <Icon name={entry.sort === "folder" ? "folder" : "file"} />
            <span class="grow clipped">{entry.name}</span>
            {entry.sort !== "folder" && (
              <span class="muted">
                {formatBytes(entry.size)} · {formatTime(entry.changed)}
              </span>
            )}
          </button>
        ))}
        {!shown.length && listing.isOpened && (
          <p class="muted">No {sort === "model" ? "models" : "tensor files"} here.</p>
        )}
        {total > entries.length && (
          <p class="muted">{formatCount(total - entries.length)} more can be typed by name.</p>
        )}
      </div>
      <Problem text={error} />
    </div>
  );
}

export function UploadButton(props: {
  class?: string;
  onFiles: (files: File[]) => void;
  children: ComponentChildren;
}): JSX.Element {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" class={props.class} onClick={() => picker.current?.click()}>
        {props.children}
      </button>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          const files = modelFirst(currentTarget.files);
          currentTarget.value = "";
          if (files.length) props.onFiles(files);
        }}
      />
    </>
  );
}

interface ChoosingProps {
  title: string;
  action: string;
  sort: "model" | "data";
  /** With no name, the folder that is shown is chosen. */
  orFolder?: boolean;
  onPath: (path: string) => void;
  onFiles: (files: File[]) => void;
}

/** Where the core has no folders of its own. */
function PickingDialog({ title, sort, orFolder, onFiles }: ChoosingProps): JSX.Element {
  const close = useContext(CloseContext);
  const take = (files: File[]): void => {
    onFiles(files);
    close();
  };
  const drop = (event: DragEvent): void => {
    event.preventDefault();
    const files = modelFirst(event.dataTransfer?.files);
    if (files.length && !isFolderDrop(event)) take(files);
  };
  const advice =
    sort === "model"
      ? "If its weights are in files beside it, pick those too."
      : orFolder && "Pick as many as you like.";
  return (
    <Dialog title={title}>
      <div class="picking stack" onDrop={drop}>
        <UploadButton class="primary" onFiles={take}>
          <Icon name="upload" />
          From this computer…
        </UploadButton>
        <p class="muted">
          Or drop {sort === "model" ? "a model" : orFolder ? "files" : "a file"} here. {advice}{" "}
          Nothing leaves your browser.
        </p>
      </div>
    </Dialog>
  );
}

export function FileDialog(props: ChoosingProps): JSX.Element {
  return useDesk().files.browse ? <BrowsingDialog {...props} /> : <PickingDialog {...props} />;
}

function BrowsingDialog(props: ChoosingProps): JSX.Element {
  const { title, action, sort, onPath, onFiles } = props;
  const close = useContext(CloseContext);
  const browsing = useListing();
  const [name, setName] = useState("");
  const orFolder =
    props.orFolder === true || (sort === "model" && browsing.listing?.isModel === true);
  const upload = (files: File[]): void => {
    onFiles(files);
    close();
  };
  return (
    <Dialog
      title={title}
      action={orFolder && !name ? `${action} this folder` : action}
      wide
      ready={(name !== "" || orFolder) && browsing.listing !== undefined}
      onSubmit={() => onPath(browsing.pathOf(name).replace(/(.)\/$/, "$1"))}
      extra={
        <UploadButton onFiles={upload}>
          <Icon name="upload" />
          From this computer…
        </UploadButton>
      }
    >
      <Browser {...browsing} sort={sort} chosen={name} onChoose={setName} />
      <Field label="Name" value={name} onInput={setName} first />
    </Dialog>
  );
}

export function OpenDialog(): JSX.Element {
  const { files, openDocument } = useDesk();
  return (
    <FileDialog
      title="Open a model"
      action="Open"
      sort="model"
      onPath={(path) => void openDocument(`open ${quote(path)}`)}
      onFiles={(chosen) => void openDocument(openingLine(files, chosen))}
    />
  );
}

export function fileNameFor(title: string): string {
  return `${title.replace(/\.(onnx|tflite|pb|pbtxt|prototxt)$/i, "").replace(/^\.+/, "")}.onnx`;
}

/** So that a hasty Enter replaces nothing. */
function freeName(title: string, listing: Listing | undefined): string {
  const taken = new Set(listing?.entries.map(({ name }) => name));
  let name = fileNameFor(title);
  for (let number = 2; taken.has(name); number++)
    name = fileNameFor(title).replace(/\.onnx$/, `-${number}.onnx`);
  return name;
}

export function SaveDialog(): JSX.Element {
  const { desk, attempt, notify, actions } = useWorkbench();
  const close = useContext(CloseContext);
  const browsing = useListing(true);
  const [typed, setName] = useState<string>();
  const name = typed ?? freeName(desk.title, browsing.listing);
  // The name that is offered depends on the listing, and typing must still replace it.
  useLayoutEffect(() => {
    const field = document.activeElement;
    if (typed === undefined && field instanceof HTMLInputElement) field.select();
  }, [typed, name]);
  const whole = /\.onnx$/i.test(name) ? name : `${name}.onnx`;
  const path = browsing.pathOf(whole);
  const replaces = browsing.listing?.entries.some((entry) => entry.path === path);
  const save = async (): Promise<void> => {
    const { said = [] } = await attempt(
      `save ${quote(path)}${replaces ? " --overwrite" : " --new"}`,
    );
    notify(said.join("\n"));
  };
  const download = (): void => {
    close();
    actions.run("download");
  };
  return (
    <Dialog
      title="Save as"
      action={replaces ? "Replace" : "Save"}
      wide
      ready={name.trim() !== "" && browsing.listing !== undefined}
      onSubmit={save}
      extra={
        <button type="button" onClick={download}>
          Download instead
        </button>
      }
    >
      <Browser {...browsing} sort="model" chosen={whole} onChoose={setName} />
      <Field
        label="Name"
        about="A name such as copies/model makes a new folder."
        value={name}
        onInput={setName}
        first
      />
      {browsing.listing?.isOpened === false && (
        <p class="muted">
          You have not opened this folder, so its files are not shown and none is replaced.
        </p>
      )}
      {replaces && <p class="notice">There is already a file called {whole} here.</p>}
    </Dialog>
  );
}
