import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useAnswer, useWorkbench } from "../workbench";

const pollMilliseconds = 300;

/** On the page only while long work is under way. */
export function WorkProgress(): JSX.Element {
  const { core, working, cancelWork } = useWorkbench();
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((before) => before + 1), pollMilliseconds);
    return () => clearInterval(timer);
  }, []);
  const { reply } = useAnswer(core, "progress", "", ticks);
  const { stage = "", share = null } = reply?.running ? reply : {};
  return (
    <div class="busy toast work" role="group" aria-label="Progress">
      <div class="grow">
        <p class="clipped">
          {working}… <span class="muted">{stage}</span>
        </p>
        {share ? (
          <progress aria-label={working} value={share} />
        ) : (
          <progress key="unknown" aria-label={working} />
        )}
      </div>
      <button onClick={cancelWork}>{working === "Running" ? "Pause" : "Cancel"}</button>
    </div>
  );
}
