/** The worker that holds the core. Its first message is its settings, and the others are requests. */
import { messageOf } from "../core/core";
import { Answerer } from "./answerer";
import { Drafts } from "./drafts";
import { lineOf, type News, type Request, type Settings } from "./messages";

const longestLine = 200;

function tell(news: News, transfer: Transferable[] = []): void {
  postMessage(news, { transfer });
}

function breakDown(error: unknown): void {
  const guess = error instanceof WebAssembly.RuntimeError ? ", perhaps for lack of memory" : "";
  tell({ broken: messageOf(error) + guess });
}

async function bytesOf(request: string | Blob): Promise<Uint8Array> {
  return typeof request === "string"
    ? new TextEncoder().encode(request)
    : new Uint8Array(await request.arrayBuffer());
}

/** An edit is answered only once it has been stored. A model that is opened need not wait. */
async function keeping<Reply>(drafts: Drafts, line: string, answer: () => Promise<Reply>) {
  const [command, draft] = line.split(/\s+/);
  const report = (): void => tell({ keeping: { draft: drafts.current, trouble: drafts.trouble } });
  const visits = ["welcome", "recover", "discard-draft"].includes(command);
  const reply = await (visits ? drafts.visit(draft || undefined, answer) : answer());
  if (command === "open") setTimeout(() => void drafts.save().then(report));
  else await drafts.save();
  report();
  return reply;
}

async function start(settings: Settings): Promise<(request: Request) => Promise<void>> {
  const core = await Answerer.start(settings, breakDown);
  const drafts = settings.keepsDrafts && new Drafts(core.module.FS);
  tell({ started: { module: core.module.name, canPause: core.canPause } });
  // If this fails, they are fetched when they are first needed.
  if (settings.pauses) core.module.fetchTools?.().catch(() => undefined);
  return async ({ ticket, request }) => {
    try {
      const bytes = await bytesOf(request);
      const line = lineOf(new TextDecoder().decode(bytes.subarray(0, longestLine)));
      const answer = () => core.answer(line, bytes);
      const reply = await (drafts ? keeping(drafts, line, answer) : answer());
      if (!reply) throw new Error("out of memory");
      tell({ ticket, reply }, [reply]);
    } catch (error) {
      tell({ ticket, refusal: messageOf(error) });
    }
  };
}

onmessage = ({ data: settings }: MessageEvent<Settings>) => {
  const starting = start(settings).catch(breakDown);
  onmessage = ({ data }: MessageEvent<Request>) => void starting.then((serve) => serve?.(data));
};
