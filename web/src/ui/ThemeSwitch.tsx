import type { JSX } from "preact";
import { IconButton } from "./controls";
import type { Theme } from "./theme";

export function ThemeSwitch(props: { theme: Theme; onToggle: () => void }): JSX.Element {
  const isDark = props.theme === "dark";
  return (
    <IconButton
      icon={isDark ? "sun" : "moon"}
      label={`Switch to the ${isDark ? "light" : "dark"} theme`}
      onClick={props.onToggle}
    />
  );
}
