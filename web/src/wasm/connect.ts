/** The workbench of the static site, whose core is in a worker. */
import { Core, messageOf } from "../core/core";
import { hasFailed } from "../core/reply";
import type { Transport } from "../core/transport";
import { deskFiles, type Files } from "../files/files";
import { offerModel } from "../toolkit/handover";
import { sentence } from "../ui/format";
import { lineOf, type Keeping } from "./messages";
import { TabMemory } from "./resume";
import { startWorker } from "./start";

/** WebAssembly has 4 GiB of addresses, and running a model takes room for its weights twice. */
const largestUpload = 2 ** 31 - 1;
const stopPatienceMilliseconds = { unpaused: 1500, pausing: 15_000 };
const stops = /^(interrupt|stop|cancel)\b/;

function limited(upload: Files["upload"]): Files["upload"] {
  return (files, role) =>
    files.reduce((sum, { size }) => sum + size, 0) > largestUpload
      ? Promise.reject(new Error("Opening 2 GiB or more needs the native onnxlab program."))
      : upload(files, role);
}

export function connectInBrowser(): { core: Core; files: Files; notice: Promise<string> } {
  const memory = new TabMemory();
  let keeping: Keeping = { trouble: "" };
  let hasResumed = false;
  // After a restart, a run of the page’s own accord may break the core again, and so on for ever.
  let mayRestart = !memory.notice;
  for (const act of ["pointerdown", "keydown", "drop"])
    addEventListener(act, () => (mayRestart = true), { capture: true, once: true });

  /** Everything in the page speaks of the old core, so it starts afresh too. */
  const restart = (why: string): void => {
    const edits = keeping.trouble
      ? `Your latest edits are lost: ${keeping.trouble}.`
      : "Your edits are kept.";
    memory.change({ notice: `${why} ${edits}` });
    if (navigator.onLine) location.reload();
    else addEventListener("online", () => location.reload());
  };
  const worker = startWorker({ pauses: true, keepsDrafts: true, spareThreads: 0 }, (news) => {
    if ("keeping" in news) memory.noteDraft((keeping = news.keeping).draft);
    if ("broken" in news && hasResumed && mayRestart)
      restart(`onnxlab had to start again: ${news.broken}.`);
  });
  addEventListener("beforeunload", (event) => {
    if (keeping.trouble) event.preventDefault();
  });

  /** A core hears a request to stop only in a pause, and some work, or browser, makes none. */
  const stopAnyway = async (reply: Promise<unknown>): Promise<void> => {
    const { canPause } = await worker.started;
    if (keeping.trouble) return;
    const why = `This browser can stop ${canPause ? "that" : "long"} work only by starting onnxlab again.`;
    const patience = stopPatienceMilliseconds[canPause ? "pausing" : "unpaused"];
    const timer = setTimeout(() => restart(why), patience);
    await reply.finally(() => clearTimeout(timer));
  };
  const watched: Transport = async (request) => {
    const answering = worker.transport(request);
    const isText = typeof request === "string";
    const line = lineOf(isText ? request : await request.slice(0, 200).text());
    if (stops.test(line)) stopAnyway(answering).catch(() => undefined);
    const reply = await answering;
    if (!hasFailed(reply)) memory.noteLine(line, !isText);
    return reply;
  };

  const notice = worker.started
    .then(() => memory.resume(new Core(watched)))
    .then(
      () => memory.notice ?? "",
      (error: unknown) => `The model could not be opened again. ${sentence(messageOf(error))}`,
    );
  const resumed = notice.then(() => worker.started).then(() => (hasResumed = true));
  const core = new Core((request) => resumed.then(() => watched(request)));
  offerModel(core);
  const { upload, download, collect } = deskFiles(core);
  const files = { upload: limited(upload), download, collect, whyNotSafe: () => keeping.trouble };
  return { core, files, notice };
}
