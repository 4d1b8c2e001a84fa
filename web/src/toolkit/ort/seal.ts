/**
 * Runs a stranger's script. The frame has no origin, so it reaches no storage, token or workspace.
 * Its policy allows no request, and the script runs in a worker inside it, which cannot navigate or
 * use WebRTC as a page could. So nothing that the script is given can leave.
 */

/** toolkit.html's policy has the hash of this text. */
const starter =
  "onmessage=e=>{if(e.source!==parent)return;onmessage=null;" +
  "self.worker=new Worker(e.data);worker.postMessage(0,e.ports)}";
const policy =
  "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval' blob:; " +
  "worker-src data:; connect-src blob:";

/** The worker's first message brings the port. Gives a function that ends it. */
export function startSealed(script: string, port: MessagePort): () => void {
  const frame = document.createElement("iframe");
  frame.hidden = true;
  frame.sandbox.add("allow-scripts");
  frame.srcdoc = `<meta http-equiv="Content-Security-Policy" content="${policy}"><script>${starter}</script>`;
  // From a blob, the worker would not be a secure context, which WebGPU needs.
  const url = `data:text/javascript,${encodeURIComponent(script)}`;
  frame.onload = () => frame.contentWindow?.postMessage(url, "*", [port]);
  document.body.append(frame);
  return () => frame.remove();
}
