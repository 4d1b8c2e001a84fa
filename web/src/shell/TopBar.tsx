import type { JSX } from "preact";
import { Finder } from "../panels/Finder";
import { RunButton } from "../panels/RunPanel";
import { IconButton } from "../ui/controls";
import { useWorkbench } from "../workbench";
import { MenuBar } from "./menus";

export function TopBar(): JSX.Element {
  const { model, theme, actions } = useWorkbench();
  return (
    <header class="top-bar">
      <img src="icon.svg" alt="onnxlab" width={24} height={24} />
      <MenuBar />
      <h1 class="clipped">{model.title}</h1>
      <Finder />
      <IconButton icon="undo" label="Undo" onClick={() => actions.run("undo")} />
      <IconButton icon="redo" label="Redo" onClick={() => actions.run("redo")} />
      <IconButton
        icon={theme === "dark" ? "sun" : "moon"}
        label={`Switch to the ${theme === "dark" ? "light" : "dark"} theme`}
        onClick={() => actions.run("theme")}
      />
      <RunButton onRun={() => actions.run("run")} />
    </header>
  );
}
