import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { formatCount } from "../ui/format";
import { useWorkbench } from "../workbench";
import type { Tab } from "./tabs";

interface Props {
  label: string;
  tabs: Tab[];
  /** With none, only the strip of tabs shows. */
  shown: string | undefined;
  onShow: (id: string) => void;
  /** For the end of the strip. */
  children?: ComponentChildren;
}

export function TabbedPane({ label, tabs, shown, onShow, children }: Props): JSX.Element {
  const workbench = useWorkbench();
  const seen = useRef(new Set<string | undefined>()).current.add(shown);
  // The page's first frame is for the graph.
  const [hasBeenPainted, setHasBeenPainted] = useState(false);
  useEffect(() => setHasBeenPainted(true), []);
  const press = (event: KeyboardEvent, index: number): void => {
    const step = { ArrowRight: 1, ArrowLeft: tabs.length - 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const { id } = tabs[(index + step) % tabs.length];
    onShow(id);
    document.getElementById(`tab-${id}`)?.focus();
  };
  return (
    <>
      <div class="tab-strip">
        <div role="tablist" aria-label={label}>
          {tabs.map(({ id, label: name, badge }, index) => {
            const count = badge?.(workbench) ?? 0;
            return (
              <button
                key={id}
                id={`tab-${id}`}
                role="tab"
                aria-selected={id === shown}
                tabIndex={id === (shown ?? tabs[0].id) ? 0 : -1}
                onClick={() => onShow(id)}
                onKeyDown={(event) => press(event, index)}
              >
                {name}
                {count > 0 && <span class="badge">{formatCount(count)}</span>}
              </button>
            );
          })}
        </div>
        {children}
      </div>
      {tabs.map(
        ({ id, Panel, fleeting }) =>
          (fleeting ? id === shown : seen.has(id)) && (
            <div
              key={id}
              class="panel"
              role="tabpanel"
              aria-labelledby={`tab-${id}`}
              hidden={id !== shown}
            >
              {hasBeenPainted && <Panel />}
            </div>
          ),
      )}
    </>
  );
}
