import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { messageOf, type Core } from "./core/core";
import { Shell, type Opened } from "./shell/Shell";
import { Problem } from "./ui/controls";
import { useTheme } from "./ui/theme";
import { askProgress } from "./useRunner";

async function open(core: Core): Promise<Opened> {
  const [model, progress] = await Promise.all([core.ask("model"), askProgress(core)]);
  document.title = `${model.title} – onnxlab`;
  return { model, progress };
}

export function App({ core }: { core: Core }): JSX.Element {
  const [theme, toggleTheme] = useTheme();
  const [opened, setOpened] = useState<Opened>();
  const [error, setError] = useState<string>();
  useLayoutEffect(() => {
    open(core).then(setOpened, (cause: unknown) => setError(messageOf(cause)));
  }, [core]);
  if (opened)
    return <Shell core={core} opened={opened} theme={theme} onToggleTheme={toggleTheme} />;
  return <div class="splash muted">{error ? <Problem text={error} /> : "Opening the model…"}</div>;
}
