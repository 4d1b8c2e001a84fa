/** Fetching what a link names, and keeping models in the origin's private file system. */
import { formatBytes } from "../ui/format";

export interface Watch {
  signal: AbortSignal;
  say: (doing: string) => void;
}

export interface Download {
  blob: Blob;
  cache: "fetched" | "unchanged" | "offline" | "not kept";
}

/** It is written last, so a copy without one is not whole. */
interface Label {
  version: 1;
  size: number;
  /** All that the server has said to tell one version from another, or "". */
  stamp: string;
}

const folderName = "toolkit-models";

export function webAddress(text: string, what: string): URL {
  const url = URL.canParse(text, location.href) ? new URL(text, location.href) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw new Error(`“${what}” must be an http or https address, not “${text}”.`);
  return url;
}

/** Another origin learns nothing of the user, nor of this page's address. */
export function request(url: URL, signal: AbortSignal, method = "GET"): Promise<Response> {
  return fetch(url, { method, signal, cache: "no-store", referrerPolicy: "no-referrer" }).catch(
    () => {
      signal.throwIfAborted();
      throw new Error(
        `${url.href} cannot be fetched. Its server must be up, and let other sites read it (CORS).`,
      );
    },
  );
}

export function refusal(url: URL, { status, statusText }: Response): Error {
  return new Error(`${url.href} cannot be fetched: ${`${status} ${statusText}`.trim()}.`);
}

/** A time is told in seconds, so it says nothing of a file that is less than a second old. */
function stampOf({ headers }: Response): string {
  const [tag, changed] = [headers.get("ETag"), headers.get("Last-Modified")];
  const now = Date.parse(headers.get("Date") ?? "") || Date.now();
  const isTold = tag !== null || now - Date.parse(changed ?? "") >= 1000;
  return isTold ? JSON.stringify([tag, changed, headers.get("Content-Length")]) : "";
}

async function keyOf(url: URL): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(url.href));
  return [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function folder(): Promise<FileSystemDirectoryHandle> {
  return (await navigator.storage.getDirectory()).getDirectoryHandle(folderName, { create: true });
}

async function kept(url: URL): Promise<{ blob: Blob; stamp: string } | undefined> {
  const [place, key] = await Promise.all([folder(), keyOf(url)]);
  const read = async (name: string): Promise<File> => (await place.getFileHandle(name)).getFile();
  const label = JSON.parse(await (await read(`${key}.json`)).text()) as Partial<Label>;
  const blob = await read(key);
  const isWhole = label.version === 1 && label.size === blob.size;
  return isWhole ? { blob, stamp: label.stamp ?? "" } : undefined;
}

async function keep(url: URL, blob: Blob, stamp: string): Promise<void> {
  const [place, key] = await Promise.all([folder(), keyOf(url)]);
  const write = async (name: string, data: Blob): Promise<void> =>
    data
      .stream()
      .pipeTo(await (await place.getFileHandle(name, { create: true })).createWritable());
  const label: Label = { version: 1, size: blob.size, stamp };
  await write(`${key}.json`, new Blob());
  await write(key, blob);
  await write(`${key}.json`, new Blob([JSON.stringify(label)]));
}

async function readBody(url: URL, response: Response, { say, signal }: Watch): Promise<Blob> {
  const size = Number(response.headers.get("Content-Length"));
  let done = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(piece, next) {
      done += piece.length;
      say(`Downloading ${formatBytes(done)}${size >= done ? ` of ${formatBytes(size)}` : ""}`);
      next.enqueue(piece);
    },
  });
  return new Response(response.body?.pipeThrough(counter)).blob().catch(() => {
    signal.throwIfAborted();
    throw new Error(`The download of ${url.href} broke off after ${formatBytes(done)}.`);
  });
}

/** A browser that refuses its file system, or has no room in it, only has to fetch each time. */
export async function download(url: URL, afresh: boolean, watch: Watch): Promise<Download> {
  const copy = afresh ? undefined : await kept(url).catch(() => undefined);
  if (copy?.stamp) {
    const head = await request(url, watch.signal, "HEAD").catch(() => undefined);
    if (head?.ok && stampOf(head) === copy.stamp) return { blob: copy.blob, cache: "unchanged" };
  }
  let response: Response;
  try {
    response = await request(url, watch.signal);
  } catch (error) {
    if (!copy || watch.signal.aborted) throw error;
    return { blob: copy.blob, cache: "offline" };
  }
  if (!response.ok) throw refusal(url, response);
  if (response.headers.get("Content-Type")?.startsWith("text/html"))
    throw new Error(`${url.href} is a web page. Give the address of the model's file itself.`);
  const stamp = stampOf(response);
  const blob = await readBody(url, response, watch);
  return keep(url, blob, stamp).then(
    () => ({ blob, cache: "fetched" }),
    () => ({ blob, cache: "not kept" }),
  );
}

export async function cachedBytes(): Promise<number> {
  let bytes = 0;
  for await (const entry of (await folder()).values())
    if (entry instanceof FileSystemFileHandle) bytes += (await entry.getFile()).size;
  return bytes;
}

export async function clearCache(): Promise<void> {
  await (await navigator.storage.getDirectory()).removeEntry(folderName, { recursive: true });
}
