import { useRef, useState } from "preact/hooks";
import { byId, messageOf, quote, type Core } from "../core/core";
import { sentence } from "../ui/format";
import type { Work } from "./useWork";

interface Upload {
  file: File;
  options: string;
}

export interface Inputs {
  /** By input id: why what the user chose for it cannot be used. */
  inputErrors: Partial<Record<number, string>>;
  reseed: () => void;
  /** `words` follow the input's name in the `input` command. */
  setInput: (id: number, words: string, file?: Blob) => void;
  /** By input id: the file last given to it, kept so that it can be read again with other options. */
  uploads: Partial<Record<number, Upload>>;
  upload: (id: number, file: File, options: string) => void;
  /** Gives each input its array of a file or folder. Throws if that is refused. */
  fillInputs: (path: string) => Promise<void>;
  /** How often that has been done. */
  fillings: number;
  /** Gives a file to the inputs that it is plainly for, and tells whether there were any. */
  takeFile: (file: File) => boolean;
  /** Holds runs back until the input is set again. */
  markUnready: (id: number, why: string) => void;
  /** Throws unless every input has what the user chose for it. */
  checkInputs: () => void;
}

export function useInputs(core: Core, { status, work }: Work, onChange: () => void): Inputs {
  const [inputErrors, setInputErrors] = useState<Inputs["inputErrors"]>({});
  const [uploads, setUploads] = useState<Inputs["uploads"]>({});
  const [fillings, setFillings] = useState(0);
  const latestErrors = useRef(inputErrors);

  const change = (id: number, task: () => Promise<unknown>): void =>
    void work("Reading the input", async () => {
      const error = await task().then(() => undefined, messageOf);
      setInputErrors((latestErrors.current = { ...latestErrors.current, [id]: error }));
      if (!error) onChange();
    });
  const setInput: Inputs["setInput"] = (id, words, file) =>
    change(id, () => core.ask("input", `${byId(id)} ${words}`, file));
  const upload: Inputs["upload"] = (id, file, options) => {
    setUploads((before) => ({ ...before, [id]: { file, options } }));
    setInput(id, `upload ${quote(file.name)} ${quote(options)}`, file);
  };

  return {
    inputErrors,
    reseed: () => change(-1, () => core.ask("seed", String(status.seed + 1))),
    setInput,
    uploads,
    upload,
    async fillInputs(path) {
      await work("Reading the inputs", () => core.send(`inputs ${quote(path)}`));
      setInputErrors((latestErrors.current = {}));
      setUploads({});
      setFillings((before) => before + 1);
      onChange();
    },
    fillings,
    takeFile(file) {
      const { feeds } = status;
      const stem = file.name.replace(/\.[^.]*$/, "");
      const named = feeds.filter(({ value }) => value.name === stem);
      const hasNames = /\.(json|csv|tsv)$/i.test(file.name);
      const takers = !named.length && (feeds.length === 1 || hasNames) ? feeds : named;
      for (const { value } of takers) upload(value.id, file, optionsFor(uploads[value.id], file));
      return takers.length > 0;
    },
    markUnready: (id, why) => change(id, () => Promise.reject(new Error(why))),
    checkInputs() {
      const unready = status.feeds.find(({ value }) => latestErrors.current[value.id]);
      if (!unready) return;
      const why = sentence(latestErrors.current[unready.value.id] ?? "");
      throw new Error(`The input “${unready.value.name}” is not ready. ${why}`);
    },
  };
}

/** Ways to read a picture, by their options. */
export const presets: [string, string][] = [
  ["", "As the model says"],
  ["--preset imagenet", "A photograph, as in ImageNet"],
  ["--preset mnist", "A character, as in MNIST"],
  ["--preset none --range 1,0", "Inverted"],
  ["--preset none --range=-1,1", "From −1 to 1"],
  ["--preset none --range 0,255", "From 0 to 255"],
];

export function isPicture({ type, name }: File): boolean {
  return type.startsWith("image/") || /\.(png|jpe?g)$/i.test(name);
}

/** Options carry over to the next file of the same sort, such as another picture. */
export function optionsFor(last: Upload | undefined, file: File): string {
  const sortOf = (one: File): string =>
    isPicture(one) ? "image" : one.name.replace(/^.*\./, "").toLowerCase();
  return last && sortOf(last.file) === sortOf(file) ? last.options : "";
}
