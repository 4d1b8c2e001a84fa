/** Hands the browser's events to the stage. */
import { useLayoutEffect, useRef } from "preact/hooks";
import { isClip, paste } from "./clipboard";
import { listenToGestures, type Gestures } from "./gestures";
import { doubleClick, dragItemOver, dropItem, openMenu } from "./pointing";
import type { Stage } from "./stage";

export function useListeners(
  stage: Stage,
  gestures: Gestures,
  onKey: (event: KeyboardEvent) => boolean,
) {
  const latest = useRef({ gestures, onKey });
  latest.current = { gestures, onKey };
  useLayoutEffect(() => {
    const { viewport } = stage;
    const { canvas } = viewport;
    const { signal } = viewport.listening;
    listenToGestures(viewport, {
      hover: (point) => latest.current.gestures.hover(point),
      click: (point, event) => latest.current.gestures.click(point, event),
      startDrag: (point, event) => latest.current.gestures.startDrag(point, event),
    });
    const on = <Name extends keyof HTMLElementEventMap>(
      name: Name,
      listener: (event: HTMLElementEventMap[Name]) => void,
    ): void => canvas.addEventListener(name, listener, { signal });
    on("keydown", (event) => {
      if (!event.defaultPrevented && latest.current.onKey(event)) event.preventDefault();
    });
    on("dblclick", (event) => doubleClick(stage, viewport.pointOf(event)));
    on("contextmenu", (event) => openMenu(stage, event));
    on("dragover", (event) => dragItemOver(stage, event));
    on("dragleave", () => viewport.restyle({ aimed: undefined }));
    on("drop", (event) => dropItem(stage, event));

    // The browser's own paste needs no permission, and its own copy serves text that is selected.
    const leaveToBrowser = (event: KeyboardEvent): void => {
      const key = event.ctrlKey || event.metaKey ? event.key.toLowerCase() : "";
      const isOnText = event.target !== canvas && getSelection()?.isCollapsed === false;
      if (key === "v" || (key === "c" && isOnText)) event.stopPropagation();
    };
    const takePaste = (event: ClipboardEvent): void => {
      const text = event.clipboardData?.getData("text/plain") ?? "";
      const isTyping =
        event.target instanceof Element && event.target.closest("input, textarea, dialog");
      if (isClip(text)) event.preventDefault();
      if (!isTyping && (isClip(text) || document.activeElement === canvas)) void paste(stage, text);
    };
    document.addEventListener("keydown", leaveToBrowser, { signal });
    document.addEventListener("paste", takePaste, { signal });
  }, [stage]);
}
