/** The one place where files pass between the browser and the core. */
import type { DeskState, Listing } from "../core/building";
import { newNumber, quote, tab, type Core } from "../core/core";

export interface Files {
  /** The folders of the core's own machine. Absent where it has none. */
  browse?: (folder: string, toSave: boolean) => Promise<Listing>;
  /** Gives the core's path for the first file. The others, such as side files, go beside it. */
  upload: (files: File[], role: "model" | "part") => Promise<string>;
  /** `write` makes the core write at the path. All that it writes there is then downloaded. */
  download: (name: string, write: (path: string) => Promise<unknown>) => Promise<void>;
  /** Downloads, and so takes away, all that the core has written beside a path of its outbox. */
  collect: (path: string) => Promise<void>;
  /** Answers when another tab or program has changed something, or after a while. */
  awaitChange?: (known: DeskState) => Promise<DeskState & { edited: boolean }>;
  /** Why the drafts that the core writes will not last; or empty. */
  whyNotSafe?: () => string;
}

const pieceSize = 32 * 2 ** 20;

export function isModelFile({ name }: { name: string }): boolean {
  return /\.(onnx|tflite|pbtxt|prototxt)$|(predict|init).*\.pb$/i.test(name);
}

export function saveBlob(name: string, blob: Blob): void {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(blob),
    download: name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Gives the core's path for the file. Those of one batch go in one folder. */
async function uploadFile(
  core: Core,
  role: "model" | "part",
  batch: number,
  file: File,
): Promise<string> {
  let path = "";
  for (let offset = 0; !offset || offset < file.size; offset += pieceSize) {
    const words = `${role} ${batch} ${quote(file.name)} ${offset}`;
    ({ path } = await core.ask("upload", words, file.slice(offset, offset + pieceSize)));
  }
  return path;
}

/** The files that `work` uploads go when it ends. */
export async function withUploads<Result>(
  core: Core,
  work: (upload: (file: File) => Promise<string>) => Promise<Result>,
): Promise<Result> {
  const batch = newNumber();
  try {
    return await work((file) => uploadFile(core, "model", batch, file));
  } finally {
    await core.send(`discard-upload ${batch}`);
  }
}

/** For a core that is a program with a desk (src/workspace/desk). */
export function deskFiles(core: Core): Files {
  const collect = async (path: string): Promise<void> => {
    for (const file of (await core.ask("fetch", quote(path))).files) {
      const pieces: Blob[] = [];
      for (let offset = 0; offset < file.size; offset += pieces[pieces.length - 1].size)
        pieces.push(new Blob([(await core.ask("fetch", `${quote(file.path)} ${offset}`)).bytes]));
      saveBlob(file.name, new Blob(pieces));
    }
  };
  return {
    browse: (folder, toSave) =>
      core.ask("browse", `${folder && quote(folder)} ${toSave ? "--to-save" : ""}`),
    async upload(files, role) {
      const batch = Date.now();
      let path = "";
      for (const file of [...files].reverse()) path = await uploadFile(core, role, batch, file);
      return path;
    },
    async download(name, write) {
      const { path } = await core.ask("outbox", quote(name));
      await write(path);
      await collect(path);
    },
    collect,
    awaitChange: ({ revision, disk }) => core.ask("await", `${tab} ${revision} ${disk}`),
  };
}

/** The model comes first among the files that were picked or dropped with it. */
export function modelFirst(list: FileList | null | undefined): File[] {
  return [...(list ?? [])].sort((a, b) => Number(isModelFile(b)) - Number(isModelFile(a)));
}

export function isFolderDrop({ dataTransfer }: DragEvent): boolean {
  return dataTransfer?.items[0]?.webkitGetAsEntry()?.isDirectory ?? false;
}

/** The models in a folder that was dropped, as Caffe2 has them. */
export function droppedFolder({ dataTransfer }: DragEvent): Promise<File[]> | undefined {
  const entry = dataTransfer?.items[0]?.webkitGetAsEntry();
  if (!entry?.isDirectory) return undefined;
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const read = async (): Promise<File[]> => {
    const entries = await new Promise<FileSystemEntry[]>((...ends) => reader.readEntries(...ends));
    const nets = entries.filter((one) => one.isFile && isModelFile(one)) as FileSystemFileEntry[];
    const some = await Promise.all(
      nets.map((one) => new Promise<File>((...ends) => one.file(...ends))),
    );
    return entries.length ? [...some, ...(await read())] : some;
  };
  return read().then((found) => {
    const nets = found.filter(({ name }) => /predict|init/.test(name));
    if (!nets.length) throw new Error(`${entry.name} holds no Caffe2 net. Drop a model's file.`);
    return nets;
  });
}

export async function openingLine(files: Files, chosen: File[]): Promise<string> {
  return `open ${quote(await files.upload(chosen, "model"))}`;
}
