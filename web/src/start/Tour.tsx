import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import "./start.css";

const stops = [
  {
    at: ".stage",
    title: "This is the network",
    text: "Each box does one small job. Numbers flow down the wires, and a wire’s label gives their shape. Scroll to move, and hold Ctrl to zoom.",
  },
  {
    at: ".palette",
    title: "Add from the palette",
    text: "Click an item to add it after the selected box, or drag it anywhere, even onto a wire. To connect two boxes, drag from the dot under one to the other.",
  },
  {
    at: ".side",
    title: "Change what you select",
    text: "A box’s settings appear here. If something does not fit, it says why, and usually offers a fix. Ctrl+Z takes back any edit.",
  },
  {
    at: ".top-bar .primary",
    title: "Run it",
    text: "Then click any wire to see the numbers on it. Ctrl+K searches everything else that you can do.",
  },
];

/** A few cards that point at the page's parts. The page can be used all the while. */
export function Tour({ onEnd }: { onEnd: () => void }): JSX.Element {
  const [index, setIndex] = useState(0);
  const { at, title, text } = stops[index];
  const isLast = index === stops.length - 1;
  useLayoutEffect(() => {
    const part = document.querySelector(at);
    part?.classList.add("toured");
    return () => part?.classList.remove("toured");
  }, [at]);
  return (
    <div class={`tour stack stop-${index}`} role="dialog" aria-label="Tour">
      <div aria-live="polite">
        <h3>{title}</h3>
        <p>{text}</p>
      </div>
      <div class="row">
        <span class="grow muted">
          {index + 1} of {stops.length}
        </span>
        {!isLast && (
          <button class="quiet" onClick={onEnd}>
            Skip
          </button>
        )}
        <button class="primary" onClick={() => (isLast ? onEnd() : setIndex(index + 1))}>
          {isLast ? "Done" : "Next"}
        </button>
      </div>
    </div>
  );
}
