/**
 * Runs a stranger's script. The frame has no origin, so it reaches no storage, token or workspace.
 * Its policy allows no request, and the script runs in a worker inside it, which cannot navigate or
 * use WebRTC as a page could. So nothing that the script is given can leave.
 */

/** toolkit.html's policy has the hash of this text. */
const starter =
  "onmessage=e=>{if(e.source!==parent)return;onmessage=null;" +
  "self.worker=new Worker(URL.createObjectURL(e.data));worker.postMessage(0,e.ports)}";
const policy =
  "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval' blob:; " +
  "worker-src blob:; connect-src blob:";

/** The worker's first message brings the port. Gives a function that ends it. */
export function startSealed(script: Blob, port: MessagePort): () => void {
  const frame = document.createElement("iframe");
  frame.hidden = true;
  frame.sandbox.add("allow-scripts");
  frame.srcdoc = `<meta http-equiv="Content-Security-Policy" content="${policy}"><script>${starter}</script>`;
  frame.onload = () => frame.contentWindow?.postMessage(script, "*", [port]);
  document.body.append(frame);
  return () => frame.remove();
}
