import { render } from "preact";
import "./ui/theme.css";
import "./ui/controls.css";
import { App } from "./App";
import { Core } from "./core/core";
import { httpTransport } from "./core/transport";
import { deskFiles } from "./files/files";
import { connectInBrowser } from "./wasm/connect";

function connectToProgram() {
  const core = new Core(httpTransport(new URLSearchParams(location.search).get("token") ?? ""));
  return { core, files: deskFiles(core) };
}

// `make site` builds in that mode.
const connect = import.meta.env.MODE === "site" ? connectInBrowser : connectToProgram;
render(<App {...connect()} />, document.body);
