import { render } from "preact";
import "./ui/theme.css";
import "./ui/controls.css";
import { App } from "./App";
import { Core } from "./core/core";
import { httpTransport } from "./core/transport";

const token = new URLSearchParams(location.search).get("token") ?? "";
render(<App core={new Core(httpTransport(token))} />, document.body);
