import type { JSX } from "preact";
import { useDesk } from "../desk";
import { Finder } from "../panels/Finder";
import { LiveSwitch, RunButton } from "../run/Running";
import { IconButton } from "../ui/controls";
import { ThemeSwitch } from "../ui/ThemeSwitch";
import { useWorkbench } from "../workbench";
import { MenuBar } from "./menus";

export function ThemeButton(): JSX.Element {
  const { theme, toggleTheme } = useDesk();
  return <ThemeSwitch theme={theme} onToggle={toggleTheme} />;
}

export function TopBar(): JSX.Element {
  const { desk, actions } = useWorkbench();
  return (
    <header class="top-bar">
      <button class="quiet square" title="Start page" onClick={() => actions.run("close")}>
        <img src="icon.svg" alt="Start page" width={24} height={24} />
      </button>
      <MenuBar />
      <div class="row document">
        <h1 class="clipped" title={desk.path}>
          {desk.title}
        </h1>
        {desk.unsaved && (
          <button class="quiet muted" title="Save" onClick={() => actions.run("save")}>
            {desk.downloaded ? "Downloaded" : "Not saved"}
          </button>
        )}
      </div>
      <Finder />
      <IconButton
        icon="undo"
        label="Undo"
        disabled={!desk.canUndo}
        onClick={() => actions.run("undo")}
      />
      <IconButton
        icon="redo"
        label="Redo"
        disabled={!desk.canRedo}
        onClick={() => actions.run("redo")}
      />
      <IconButton
        icon="panel"
        label="Show or hide the palette"
        onClick={() => actions.run("palette")}
      />
      <ThemeButton />
      <LiveSwitch />
      <RunButton />
    </header>
  );
}
