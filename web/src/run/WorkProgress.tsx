import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useAnswer, useWorkbench } from "../workbench";

const pollMilliseconds = 300;

/** On the page only while long work is under way. */
export function WorkProgress(): JSX.Element {
  const { core, working, cancelWork } = useWorkbench();
  const [ticks, setTicks] = useState(0);
  const answer = useAnswer(core, "progress", "", ticks);
  useEffect(() => {
    const timer = setTimeout(() => setTicks((before) => before + 1), pollMilliseconds);
    return () => clearTimeout(timer);
  }, [answer]);
  const { reply } = answer;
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
