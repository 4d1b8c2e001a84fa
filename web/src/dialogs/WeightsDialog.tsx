import type { JSX } from "preact";
import { useContext, useState } from "preact/hooks";
import { quote } from "../core/core";
import { ValueRow } from "../panels/links";
import { CloseContext, Dialog } from "../ui/Dialog";
import { Field } from "../ui/fields";
import { formatCount } from "../ui/format";
import { useReply } from "../workbench";
import { ActionButtons } from "../shell/menus";

export function WeightsDialog(): JSX.Element {
  const close = useContext(CloseContext);
  const [text, setText] = useState("");
  const { values = [], total = 0 } = useReply("values", `weights ${quote(text)}`).reply ?? {};
  return (
    <Dialog title="Weights" wide>
      <Field label="Search" value={text} onInput={setText} first />
      <div
        class="browser browser-list"
        onClick={({ target }) => (target as Element).closest("button") && close()}
      >
        {values.map((value) => (
          <ValueRow key={value.id} value={value} />
        ))}
        {total > values.length && (
          <p class="muted">and {formatCount(total - values.length)} more</p>
        )}
        {!total && <p class="muted">No weights.</p>}
      </div>
      <ActionButtons ids={["add-weight", "import-weights", "export-weights"]} />
    </Dialog>
  );
}
