/** Carries one request to the C core and its encoded reply back (src/workspace/workspace.h). */
export type Transport = (request: string | Blob) => Promise<ArrayBuffer>;

/** As in src/apps/server/server.h. A browser hides a refusal that comes in the middle of sending. */
const largestRequest = 256 * 2 ** 20;

export function httpTransport(token: string): Transport {
  return async (request) => {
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
  };
}
