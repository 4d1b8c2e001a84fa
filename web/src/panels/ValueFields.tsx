import type { JSX } from "preact";
import { byId, quote, word } from "../core/core";
import { literalOf, WeightDialog } from "../dialogs/ports";
import { RewireDialog } from "../dialogs/surgery";
import { Section } from "../ui/controls";
import { LiveField } from "../ui/fields";
import { useReply, useWorkbench } from "../workbench";
import { useCommit } from "./useCommit";

/** All that can be changed of a wire, an input, an output or a weight. */
export function ValueFields({ id }: { id: number }): JSX.Element | null {
  const { edit, openDialog, chooseFile } = useWorkbench();
  const commit = useCommit();
  const value = useReply("form value", byId(id)).reply;
  if (!value) return null;
  const { name, stored, isInput, isOutput, isRead, literal } = value;
  const it = byId(id);
  const importIt = async (): Promise<void> => {
    const path = await chooseFile(`Import ${name}`, "data");
    if (path) await edit(`import ${quote(path)} ${it}`);
  };
  const buttons: [shown: boolean, label: string, run: () => unknown][] = [
    [
      stored || isInput,
      stored ? "Fill…" : "Freeze as a weight…",
      () => openDialog(<WeightDialog weight={value} />),
    ],
    [stored, "Import…", importIt],
    [!isOutput && !stored, "Make it an output", () => edit(`add-output ${it}`)],
    [
      !isInput,
      stored ? "Make it an input" : "Cut here, as an input",
      () => edit(`add-input ${it}`),
    ],
    [isRead, "Replace by another wire…", () => openDialog(<RewireDialog old={name} />)],
    [isInput, "Remove the input", () => edit(`remove-input ${it}`)],
    [isOutput, "Remove the output", () => edit(`remove-output ${it}`)],
  ];
  return (
    <Section title="Edit">
      <LiveField
        label="Name"
        value={name}
        onCommit={(text) => commit(`rename ${it} ${word(text)}`)}
      />
      {!stored && (
        <LiveField
          label="Type"
          mono
          value={value.declared}
          about={isInput ? "Such as float32[batch,3]. A word allows any size." : undefined}
          onCommit={(text) => commit(`type ${it} ${text.trim() ? quote(text.trim()) : "auto"}`)}
        />
      )}
      {literal && (
        <LiveField
          label="Numbers"
          mono
          lines={literal.length > 28 ? 3 : undefined}
          value={literal}
          onCommit={(text) => commit(`weight ${it} ${literalOf(text.replaceAll("\n", " "))}`)}
        />
      )}
      <div class="buttons">
        {buttons.map(
          ([shown, label, run]) =>
            shown && (
              <button key={label} onClick={() => void run()}>
                {label}
              </button>
            ),
        )}
      </div>
    </Section>
  );
}
