import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Draft } from "../core/building";
import { quote } from "../core/core";
import { useDesk } from "../desk";
import { Banners, RestoreButton } from "../files/Banners";
import { OpenDialog, UploadButton } from "../files/FileDialog";
import { openingLine } from "../files/files";
import { ShapesDialog } from "../files/ShapesDialog";
import { ThemeButton } from "../shell/TopBar";
import { openToolkit } from "../toolkit/handover";
import { Icon, Section, type IconName } from "../ui/controls";
import { Dialog } from "../ui/Dialog";
import { counted, formatBytes, formatTime } from "../ui/format";
import { useAnswer } from "../workbench";
import "./start.css";

/** By example: its steps, each with a colour of theme.css. */
const sketches: Partial<Record<string, string[][]>> = {
  arithmetic: [
    ["°C", "input"],
    ["× 1.8", "arithmetic"],
    ["+ 32", "arithmetic"],
    ["°F", "output"],
  ],
  dense: [
    ["Dense", "layer"],
    ["Relu", "activation"],
    ["Dense", "layer"],
  ],
  digits: [
    ["Conv", "layer"],
    ["Pool", "pooling"],
    ["Dense", "layer"],
    ["7", "output"],
  ],
};

function Sketch({ name }: { name: string }): JSX.Element {
  return (
    <span class="sketch" aria-hidden="true">
      {sketches[name]?.map(([text, colour], index) => (
        <span
          key={index}
          style={{ borderColor: `var(--${colour})`, background: `var(--${colour}-fill)` }}
        >
          {text}
        </span>
      ))}
    </span>
  );
}

function TileText(props: { icon: IconName; title: string; about: string }): JSX.Element {
  return (
    <>
      <strong class="row">
        <Icon name={props.icon} />
        {props.title}
      </strong>
      <span class="muted">{props.about}</span>
    </>
  );
}

function DraftRow({ draft, onGone }: { draft: Draft; onGone: () => void }): JSX.Element {
  const { core, openDialog } = useDesk();
  const edits = counted(draft.edits, "edit");
  const discard = (): void =>
    openDialog(
      <Dialog
        title="Discard unsaved work?"
        action="Discard"
        onSubmit={() => core.send(`discard-draft ${draft.id}`).then(onGone)}
      >
        <p>
          The {edits} to {draft.title} will be lost for good.
        </p>
      </Dialog>,
    );
  return (
    <li class="row draft">
      <span class="grow clipped" title={draft.path}>
        <strong>{draft.title}</strong>{" "}
        <span class="muted">
          {edits} · {formatTime(draft.changed)}
        </span>
      </span>
      <RestoreButton draft={draft} />
      <button class="quiet" onClick={discard}>
        Discard…
      </button>
    </li>
  );
}

export function StartPage(): JSX.Element {
  const { core, files, openDocument, openDialog } = useDesk();
  const [version, setVersion] = useState(0);
  const {
    recent = [],
    drafts = [],
    examples = [],
    asks,
  } = useAnswer(core, "welcome", "", version).reply ?? {};

  useEffect(() => {
    if (asks) openDialog(<ShapesDialog asks={asks} />);
  }, [asks, openDialog]);

  useEffect(() => {
    const press = (event: KeyboardEvent): void => {
      if (event.key !== "o" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      openDialog(<OpenDialog />);
    };
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  }, [openDialog]);

  return (
    <>
      <Banners />
      <main class="start">
        <header class="row">
          <img src="icon.svg" alt="" width={44} height={44} />
          <div class="grow">
            <h1>onnxlab</h1>
            <p class="muted">Build, run and look inside neural networks.</p>
          </div>
          <button
            class="quiet"
            title="Check and time a model on WebAssembly, WebGPU and WebNN"
            onClick={openToolkit}
          >
            Toolkit
          </button>
          <ThemeButton />
        </header>
        {!files.browse && (
          <p class="muted">It all happens in this browser: your models and data never leave it.</p>
        )}
        <div class="tiles">
          <button class="tile" onClick={() => void openDocument("new")}>
            <TileText icon="plus" title="New model" about="Start from an empty canvas." />
          </button>
          {files.browse && (
            <button class="tile" onClick={() => openDialog(<OpenDialog />)}>
              <TileText icon="folder" title="Open…" about="Browse your models." />
            </button>
          )}
          <UploadButton
            class="tile"
            onFiles={(chosen) => void openDocument(openingLine(files, chosen))}
          >
            <TileText
              icon="upload"
              title="From this computer…"
              about="Or drop an ONNX, TFLite or Caffe2 model anywhere."
            />
          </UploadButton>
        </div>
        {drafts.length > 0 && (
          <Section title="Unsaved work">
            <ul>
              {[...drafts]
                .sort((a, b) => b.changed - a.changed)
                .map((draft) => (
                  <DraftRow key={draft.id} draft={draft} onGone={() => setVersion(version + 1)} />
                ))}
            </ul>
          </Section>
        )}
        <Section title="Learn from an example">
          <div class="tiles">
            {examples.map(({ name, title, about }) => (
              <button key={name} class="tile" onClick={() => void openDocument(`example ${name}`)}>
                <Sketch name={name} />
                <strong>{title}</strong>
                <span class="muted">{about}</span>
              </button>
            ))}
          </div>
        </Section>
        {recent.length > 0 && (
          <Section title="Recent">
            <div>
              {recent.map(({ name, path, size }) => (
                <button
                  key={path}
                  class="link"
                  title={path}
                  onClick={() => void openDocument(`open ${quote(path)}`)}
                >
                  <span class="clipped">{name}</span>
                  <span class="grow clipped muted">{path.slice(0, -name.length - 1)}</span>
                  <span class="muted">{formatBytes(size)}</span>
                </button>
              ))}
            </div>
          </Section>
        )}
      </main>
    </>
  );
}
