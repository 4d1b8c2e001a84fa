import type { JSX } from "preact";
import { useCallback, useRef, useState } from "preact/hooks";
import { CloseContext } from "../ui/Dialog";

type OpenLayer = (layer: JSX.Element, onGone?: () => void) => void;

/** The one dialog or pop-up that is over the page. */
export function useLayer(): [JSX.Element | null, OpenLayer, () => void] {
  const [layer, setLayer] = useState<{ element: JSX.Element; key: number }>();
  const current = useRef<{ key: number; onGone?: () => void }>({ key: 0 });
  const replace = useCallback((element?: JSX.Element, onGone?: () => void) => {
    const { key, onGone: farewell } = current.current;
    current.current = { key: key + 1, onGone };
    farewell?.();
    setLayer(element && { element, key: key + 1 });
  }, []);
  const close = useCallback(() => replace(), [replace]);
  // A layer that has opened another must not close that one.
  const element = layer && (
    <CloseContext.Provider
      key={layer.key}
      value={() => layer.key === current.current.key && close()}
    >
      {layer.element}
    </CloseContext.Provider>
  );
  return [element ?? null, replace, close];
}
