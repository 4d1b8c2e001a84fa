import { useEffect, useRef, useState } from "preact/hooks";
import { byId, messageOf, quote, type Core } from "./core/core";
import type { Status } from "./core/types";

export interface Upload {
  file: File;
  options: string;
}

export interface Runner {
  running: boolean;
  runError: string | undefined;
  /** By input id: why what the user chose for it cannot be used. */
  inputErrors: Partial<Record<number, string>>;
  run: () => void;
  stop: () => void;
  reseed: () => void;
  /** `words` follow the input's name in the `input` command. */
  setInput: (id: number, words: string) => void;
  /** By input id: the file last given to it, kept so that it can be read again with other options. */
  uploads: Partial<Record<number, Upload>>;
  upload: (id: number, file: File, options: string) => void;
  /** Gives a file to the inputs that it is plainly for. */
  takeFile: (file: File) => void;
  /** Holds runs back until the input is set again. */
  markUnready: (id: number, why: string) => void;
}

export interface Progress {
  status: Status;
}

const pollMilliseconds = 500;

/** Changes inputs and runs the model, strictly in the order that the user asked. */
export function useRunner(core: Core, opened: Progress, revision: number): Runner & Progress {
  const [{ status }, setProgress] = useState(opened);
  const [waiting, setWaiting] = useState(false);
  const [runError, setRunError] = useState<string>();
  const [inputErrors, setInputErrors] = useState<Runner["inputErrors"]>({});
  const [uploads, setUploads] = useState<Runner["uploads"]>({});
  const latestErrors = useRef(inputErrors);
  const queue = useRef(Promise.resolve());
  const running = waiting || status.running;

  const enqueue = (step: () => Promise<void> | void): void => {
    queue.current = queue.current
      .then(step)
      .catch((error: unknown) => setRunError(messageOf(error)));
  };
  const setStatus = (next: Status): void => setProgress((before) => ({ ...before, status: next }));
  const setInputError = (id: number, error: string | undefined): void => {
    latestErrors.current = { ...latestErrors.current, [id]: error };
    setInputErrors(latestErrors.current);
  };

  useEffect(() => {
    if (!revision) return;
    setRunError(undefined);
    askProgress(core).then(setProgress, (error: unknown) => setRunError(messageOf(error)));
  }, [core, revision]);

  // A run that began before a reload, or in another tab, has no reply to wait for.
  useEffect(() => {
    if (!status.running) return undefined;
    const timer = setTimeout(() => {
      askProgress(core).then(setProgress, (error: unknown) => setRunError(messageOf(error)));
    }, pollMilliseconds);
    return () => clearTimeout(timer);
  }, [core, status]);

  const runNow = async (): Promise<void> => {
    const unready = status.feeds.find(({ value }) => latestErrors.current[value.id]);
    if (unready) throw new Error(`The input “${unready.value.name}” is not ready.`);
    try {
      await core.ask("run");
    } catch (cause) {
      throw new Error(`No results: ${messageOf(cause)}`, { cause });
    } finally {
      setProgress(await askProgress(core));
    }
  };

  const setInput = (id: number, words: string, file?: File): void => {
    enqueue(async () => {
      try {
        setStatus(await core.ask("input", `${byId(id)} ${words}`, file));
        setInputError(id, undefined);
        setRunError(undefined);
      } catch (error) {
        setInputError(id, messageOf(error));
      }
    });
  };

  const upload: Runner["upload"] = (id, file, options) => {
    setUploads((before) => ({ ...before, [id]: { file, options } }));
    setInput(id, `upload ${quote(file.name)} ${quote(options)}`, file);
  };

  return {
    status,
    running,
    runError,
    inputErrors,
    run() {
      if (running) return;
      setWaiting(true);
      setRunError(undefined);
      enqueue(() => runNow().finally(() => setWaiting(false)));
    },
    stop() {
      core.ask("stop").catch((error: unknown) => setRunError(messageOf(error)));
    },
    reseed() {
      enqueue(async () => setStatus(await core.ask("seed", String(status.seed + 1))));
    },
    setInput,
    uploads,
    upload,
    takeFile(file) {
      const { feeds } = status;
      const stem = file.name.replace(/\.[^.]*$/, "");
      const named = feeds.filter(({ value }) => value.name === stem);
      const hasNames = /\.(npz|json|csv|tsv)$/i.test(file.name);
      const takers = !named.length && (feeds.length === 1 || hasNames) ? feeds : named;
      if (!takers.length) setRunError("Drop the file on the input that it is for.");
      else
        for (const { value } of takers) upload(value.id, file, optionsFor(uploads[value.id], file));
    },
    markUnready(id, why) {
      enqueue(() => setInputError(id, why));
    },
  };
}

export async function askProgress(core: Core): Promise<Progress> {
  return { status: await core.ask("status") };
}

/** Options carry over to the next file of the same sort, such as another picture. */
export function optionsFor(last: Upload | undefined, file: File): string {
  const sortOf = ({ type, name }: File): string =>
    type.startsWith("image/") ? "image" : name.replace(/^.*\./, "").toLowerCase();
  return last && sortOf(last.file) === sortOf(file) ? last.options : "";
}
