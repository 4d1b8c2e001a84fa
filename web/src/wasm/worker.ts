/** The worker that holds the core. Its first message is its settings, and the others are requests. */
import { Answerer } from "./answerer";
import type { News, Request, Settings } from "./messages";

function tell(news: News, transfer: Transferable[] = []): void {
  postMessage(news, { transfer });
}

function textOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function breakDown(error: unknown): void {
  tell({ broken: textOf(error) });
}

async function bytesOf(request: string | Blob): Promise<Uint8Array> {
  return typeof request === "string"
    ? new TextEncoder().encode(request)
    : new Uint8Array(await request.arrayBuffer());
}

async function serve(core: Answerer, { ticket, request }: Request): Promise<void> {
  try {
    const bytes = await bytesOf(request);
    const line = new TextDecoder().decode(bytes.subarray(0, 200)).replace(/^@\S+ +/, "");
    const reply = await core.answer(line, bytes);
    if (!reply) throw new Error("out of memory");
    tell({ ticket, reply }, [reply]);
  } catch (error) {
    tell({ ticket, refusal: textOf(error) });
  }
}

onmessage = ({ data: settings }: MessageEvent<Settings>) => {
  const starting = Answerer.start(settings, breakDown);
  starting.then(
    ({ module, canPause }) => tell({ started: { module: module.name, canPause } }),
    breakDown,
  );
  onmessage = ({ data }: MessageEvent<Request>) =>
    void starting.then(
      (core) => serve(core, data),
      () => undefined,
    );
};
