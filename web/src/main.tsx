import { render } from "preact";
import "./ui/theme.css";
import "./ui/controls.css";
import { App } from "./App";
import { Core } from "./core/core";
import { httpTransport } from "./core/transport";
import { deskFiles } from "./files/files";

const token = new URLSearchParams(location.search).get("token") ?? "";
const core = new Core(httpTransport(token));
render(<App core={core} files={deskFiles(core)} />, document.body);
