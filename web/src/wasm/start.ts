/** The core as WebAssembly, in a worker of its own. */
import type { Transport } from "../core/transport";
import type { News, Settings, Started } from "./messages";

interface WorkerCore {
  /** Requests wait until the core has started. */
  transport: Transport;
  /** Rejects if the module is not there, or the browser cannot run it. */
  started: Promise<Started>;
  /** Ends it at once. What it has not answered is rejected. */
  close: (why?: string) => void;
}

/** Unless `wanted` says so, the core stores nothing and never pauses: `close` is what stops it. */
export function startWorker(wanted: Partial<Settings>, onNews?: (news: News) => void): WorkerCore {
  const threads = crossOriginIsolated ? (wanted.threads ?? navigator.hardwareConcurrency) : 1;
  const folder = new URL(".", document.baseURI).href;
  const settings = {
    folder,
    spareThreads: threads - 1,
    pauses: false,
    keepsDrafts: false,
    ...wanted,
    threads,
  };
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  const unanswered = new Map<number, [(reply: never) => void, (error: Error) => void]>();
  let tickets = 0;
  let ending: Error | undefined;

  const expect = <Reply>(): Promise<Reply> =>
    ending ? Promise.reject(ending) : new Promise((...ends) => unanswered.set(tickets++, ends));
  const close = (why = "The core has been closed."): void => {
    worker.terminate();
    ending ??= new Error(why);
    for (const [, reject] of unanswered.values()) reject(ending);
    unanswered.clear();
  };
  const hear = (news: News): void => {
    onNews?.(news);
    if ("broken" in news) close(news.broken);
    if ("broken" in news || "keeping" in news) return;
    const ticket = "ticket" in news ? news.ticket : 0;
    const [resolve, reject] = unanswered.get(ticket) ?? [];
    unanswered.delete(ticket);
    if ("refusal" in news) reject?.(new Error(news.refusal));
    else resolve?.(("reply" in news ? news.reply : news.started) as never);
  };
  worker.onmessage = ({ data }: MessageEvent<News>) => hear(data);
  worker.onerror = ({ message }) => hear({ broken: message || "The core's worker did not start." });
  worker.postMessage(settings satisfies Settings);
  const started = expect<Started>();
  started.catch(() => undefined);
  return {
    transport(request) {
      if (!ending) worker.postMessage({ ticket: tickets, request });
      return expect();
    },
    started,
    close,
  };
}
