import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { quote } from "../core/core";
import type { Feed, FeedSource } from "../core/types";
import { ValueRow } from "../panels/links";
import { Choice, Problem } from "../ui/controls";
import { Select } from "../ui/fields";
import { useWorkbench } from "../workbench";
import { DrawingPad, Thumbnail } from "./pictures";
import { isPicture, optionsFor, presets } from "./useInputs";

type Source = FeedSource | "drawn";

const sources: [Source, string][] = [
  ["sample", "Sample"],
  ["random", "Random"],
  ["upload", "File"],
  ["typed", "Type in"],
  ["drawn", "Draw"],
];

/** Chooses where one input's values come from. */
export function FeedCard({ feed }: { feed: Feed }): JSX.Element {
  const { setInput, markUnready, inputErrors, reseed, uploads, upload, update } = useWorkbench();
  const { id, name } = feed.value;
  const [source, setSource] = useState<Source>(feed.source);
  const [drawing, setDrawing] = useState({ png: null as Blob | null, options: feed.drawing ?? "" });
  const [drafts, setDrafts] = useState({ random: "", typed: "", [feed.source]: feed.detail });
  const [receiving, setReceiving] = useState(false);
  const picker = useRef<HTMLInputElement>(null);
  const typing = useRef<HTMLTextAreaElement>(null);
  const shownSource = useRef(source);
  const error = inputErrors[id];
  const last = uploads[id];
  const noFile = "Choose or drop a picture, a WAV sound, or a CSV, JSON, NumPy, .pb or .bin file.";
  const noDrawing = "Draw above. The model runs after each stroke.";
  const noText = "Type the values, with spaces or commas between them.";

  // A file can also arrive by being dropped anywhere on the page.
  useEffect(() => {
    if (last) setSource("upload");
  }, [last]);

  useLayoutEffect(() => {
    if (shownSource.current !== source) typing.current?.focus();
    shownSource.current = source;
  }, [source]);

  const send = (to: "random" | "typed", text: string): void => {
    setDrafts({ ...drafts, [to]: text });
    if (to === "typed" && !text) markUnready(id, noText);
    else setInput(id, `${to} ${quote(to === "random" ? text.trim().replaceAll("×", "x") : text)}`);
  };
  const draw = (png: Blob | null, options: string): void => {
    setDrawing({ png, options });
    if (!png) {
      markUnready(id, noDrawing);
      return;
    }
    setInput(id, `upload drawing.png ${quote(options)}`, png);
    update();
  };
  const choose = (next: Source): void => {
    if (next === source && (next === "upload" || next === "drawn")) return;
    setSource(next);
    if (next === "sample") setInput(id, "sample");
    else if (next === "upload" && last) take(last.file);
    else if (next === "upload") markUnready(id, noFile);
    else if (next === "drawn") draw(null, drawing.options);
    else send(next, drafts[next]);
  };
  const take = (file: File | null | undefined): void => {
    if (file) upload(id, file, optionsFor(last, file));
  };
  const drop = (event: DragEvent): void => {
    setReceiving(false);
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    take(event.dataTransfer.files[0]);
  };

  return (
    <div
      class={receiving ? "card receiving" : "card"}
      role="group"
      aria-label={`Input ${name}`}
      onDragOver={() => setReceiving(true)}
      onDragLeave={() => setReceiving(false)}
      onDrop={drop}
    >
      <ValueRow value={{ ...feed.value, type: feed.declared }} />
      <Choice
        label="Source"
        options={sources.filter(([option]) =>
          option === "sample" ? feed.sample : option !== "drawn" || feed.drawing !== null,
        )}
        value={source}
        onChange={choose}
      />
      {source === "random" && (
        <div class="row">
          {feed.hasOpenSize && (
            <label class="row grow">
              <span class="muted">Shape</span>
              <input
                class="grow mono"
                placeholder="automatic"
                value={drafts.random}
                onInput={({ currentTarget }) => send("random", currentTarget.value)}
              />
            </label>
          )}
          <button onClick={reseed}>New values</button>
        </div>
      )}
      {source === "drawn" && (
        <>
          <DrawingPad onDraw={(png) => draw(png, drawing.options)} />
          <Select
            label="Read it"
            options={presets}
            value={drawing.options}
            onChange={(options) => draw(drawing.png, options)}
          />
        </>
      )}
      {source === "upload" && last && isPicture(last.file) && <Thumbnail file={last.file} />}
      {source === "upload" && (
        <button onClick={() => picker.current?.click()}>Choose a file…</button>
      )}
      {source === "upload" && last && isPicture(last.file) && (
        <Select
          label="Read it"
          options={presets}
          value={last.options}
          onChange={(options) => upload(id, last.file, options)}
        />
      )}
      {source === "upload" && last && !/\.(npy|npz|pb)$/i.test(last.file.name) && (
        <label class="field">
          <span class="muted">Options</span>
          <input
            key={last}
            class="grow mono"
            placeholder={isPicture(last.file) ? "such as --resize pad" : "none"}
            spellcheck={false}
            defaultValue={last.options}
            onChange={({ currentTarget }) => upload(id, last.file, currentTarget.value)}
          />
        </label>
      )}
      {source === "typed" && (
        <textarea
          ref={typing}
          class="mono"
          rows={4}
          aria-label="Values"
          placeholder="1, 2, 3   or   [[1, 2], [3, 4]]"
          spellcheck={false}
          value={drafts.typed}
          onInput={({ currentTarget }) => send("typed", currentTarget.value)}
        />
      )}
      <input
        ref={picker}
        type="file"
        hidden
        onChange={({ currentTarget }) => {
          take(currentTarget.files?.item(0));
          currentTarget.value = "";
        }}
      />
      {error && [noFile, noText, noDrawing].includes(error) ? (
        <p class="muted">{error}</p>
      ) : (
        <Problem text={error} />
      )}
      {!error && source === feed.source && feed.given && (
        <p class="row muted">
          <span class="grow clipped">{source === "typed" ? "Understood as" : feed.detail}</span>
          <span class="mono">{feed.given}</span>
        </p>
      )}
      {!error && source === feed.source && feed.note && <p class="muted">Read as {feed.note}.</p>}
    </div>
  );
}
