import { useEffect, useState } from "preact/hooks";
import { readStored, writeStored } from "./stored";

export type Theme = "light" | "dark";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const storageKey = "theme";

function systemTheme(): Theme {
  return systemIsDark.matches ? "dark" : "light";
}

/** Sets the page's colours at once, so that a canvas can read them. */
function applyTheme(): Theme {
  const chosen = readStored(storageKey);
  const theme = chosen === "light" || chosen === "dark" ? chosen : systemTheme();
  document.documentElement.dataset.theme = theme;
  return theme;
}

/** The system's theme, unless the user has switched to the other one. */
export function useTheme(): [Theme, () => void] {
  const [theme, setTheme] = useState(applyTheme);
  useEffect(() => {
    const follow = (): void => setTheme(applyTheme());
    systemIsDark.addEventListener("change", follow);
    return () => systemIsDark.removeEventListener("change", follow);
  }, []);
  const toggle = (): void => {
    const other = theme === "dark" ? "light" : "dark";
    writeStored(storageKey, other === systemTheme() ? null : other);
    setTheme(applyTheme());
  };
  return [theme, toggle];
}
