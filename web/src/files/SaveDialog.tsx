import type { JSX } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import type { Listing } from "../core/building";
import { quote } from "../core/core";
import { CloseContext, Dialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { useWorkbench } from "../workbench";
import { Browser, useListing } from "./Browser";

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
