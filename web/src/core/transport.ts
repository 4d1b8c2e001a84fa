/** Carries one request to the C core and its encoded reply back (src/workspace/workspace.h). */
export type Transport = (request: string | Blob) => Promise<ArrayBuffer>;

/** As in src/apps/server/server.h. A browser hides a refusal that comes in the middle of sending. */
const largestRequest = 256 * 2 ** 20;

/** A browser keeps six connections. One waits for news, and one must be free for a cancellation. */
const mostAtOnce = 4;
const jumpsTheQueue = /^@\S+ (await|cancel|interrupt|stop)\b/;

function queued(send: Transport): Transport {
  const waiting: (() => void)[] = [];
  let underWay = 0;
  return async (request) => {
    if (typeof request === "string" && jumpsTheQueue.test(request)) return send(request);
    if (++underWay > mostAtOnce) await new Promise<void>((go) => waiting.push(go));
    return send(request).finally(() => {
      underWay--;
      waiting.shift()?.();
    });
  };
}

export function httpTransport(token: string): Transport {
  return queued(async (request) => {
    if (request instanceof Blob && request.size > largestRequest)
      throw new Error("A file cannot be over 256 MiB.");
    const response = await fetch("command", {
      method: "POST",
      headers: { Authorization: `Bearer ${token}` },
      body: request,
      // Under the page's own policy, no-referrer, some browsers send the Origin "null".
      referrerPolicy: "strict-origin",
    }).catch(() => {
      throw new Error("onnxlab does not answer. Start it again with “onnxlab open”.");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.arrayBuffer();
  });
}
