import { render } from "preact";
import "../ui/theme.css";
import "../ui/controls.css";
import { findHost } from "./host";
import { readAddress } from "./settings";
import { Toolkit } from "./Toolkit";

const host = await findHost();
render(<Toolkit address={readAddress(location.search)} host={host} />, document.body);
