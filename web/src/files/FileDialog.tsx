/** Choosing a file to open or read. */
import type { ComponentChildren, JSX } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import { quote } from "../core/core";
import { useDesk } from "../desk";
import { Icon } from "../ui/controls";
import { CloseContext, Dialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { isFolderDrop, modelFirst, openingLine } from "./files";
import { Browser, useListing } from "./Browser";
import "./files.css";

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
