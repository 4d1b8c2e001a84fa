/** What the user must know of the file, the drafts and the connection. */
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Draft } from "../core/building";
import { useDesk } from "../desk";
import { IconButton } from "../ui/controls";
import { counted, formatTime, sentence } from "../ui/format";
import { useAnswer } from "../workbench";
import "./files.css";

function Banner(props: { text: string; stays?: boolean; children?: ComponentChildren }) {
  const [dismissed, setDismissed] = useState(false);
  if (dismissed) return null;
  return (
    <div class="banner row" role="alert">
      <p class="grow">{props.text}</p>
      {props.children && <div class="row">{props.children}</div>}
      {!props.stays && (
        <IconButton icon="close" label="Dismiss" onClick={() => setDismissed(true)} />
      )}
    </div>
  );
}

export function RestoreButton({ draft }: { draft: Draft }): JSX.Element {
  const { openDocument } = useDesk();
  const option = draft.changedFile && " --onto-new-version";
  return (
    <button
      title={draft.changedFile && `${draft.changedFile} has changed since`}
      onClick={() => void openDocument(`recover ${draft.id}${option}`)}
    >
      {option ? "Restore onto the changed file" : "Restore"}
    </button>
  );
}

function DiskBanner(): JSX.Element | null {
  const { desk, openDocument } = useDesk();
  const { disk, title, unsaved } = desk;
  const reload = (option = ""): void => void openDocument(`reload ${option}`);
  if (disk === "same") return null;
  if (disk === "gone")
    return <Banner text={`${title} is no longer on the disk. Save puts it back.`} />;
  const isSpoilt = disk === "spoilt";
  return (
    <Banner
      key={disk}
      stays={isSpoilt}
      text={`Another program has ${isSpoilt ? "written over" : "changed"} ${title}.`}
    >
      {unsaved && <button onClick={() => reload("--with-edits")}>Reload with my edits</button>}
      <button onClick={() => reload()}>{unsaved ? "Drop my edits" : "Reload"}</button>
    </Banner>
  );
}

const settlingMilliseconds = 300;

function DraftBanner(): JSX.Element | null {
  const { core, desk } = useDesk();
  const drafts = useAnswer(core, "welcome", "").reply?.drafts ?? [];
  const draft = drafts
    .filter(({ path }) => path === desk.path)
    .sort((a, b) => b.changed - a.changed)
    .at(0);
  if (!draft) return null;
  const when = formatTime(draft.changed);
  return (
    <Banner text={`This model has ${counted(draft.edits, "unsaved edit")} from ${when}.`}>
      <RestoreButton draft={draft} />
    </Banner>
  );
}

export function Banners(): JSX.Element {
  const { desk, offline } = useDesk();
  // Drafts can wait until the graph has been drawn.
  const [settled, setSettled] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(true), settlingMilliseconds);
    return () => clearTimeout(timer);
  }, []);
  const comfort = desk.unsaved && !desk.notSafe ? " Your edits will be on its start page." : "";
  return (
    <div class="banners">
      {offline && <Banner stays text={sentence(offline.trim()) + comfort} />}
      {desk.notSafe && desk.unsaved && (
        <Banner text={`Save often, since no draft of your edits can be kept: ${desk.notSafe}.`} />
      )}
      <DiskBanner />
      {settled && desk.path && !desk.unsaved && <DraftBanner />}
    </div>
  );
}
