import type { JSX } from "preact";
import { useCallback, useEffect, useState } from "preact/hooks";
import { IconButton } from "../ui/controls";
import { sentence } from "../ui/format";

export type Notify = (text: string, kind?: "problem") => void;

const showMilliseconds = 5000;

/** The latest message. News fades; a problem stays until it is dismissed or replaced. */
export function useToast(): [JSX.Element, Notify, dismiss: () => void] {
  const [toast, setToast] = useState<{ text: string; kind?: "problem" }>();
  const notify = useCallback<Notify>((text, kind) => setToast({ text, kind }), []);
  const dismiss = useCallback(() => setToast(undefined), []);
  useEffect(() => {
    if (!toast || toast.kind) return undefined;
    const timer = setTimeout(() => setToast(undefined), showMilliseconds);
    return () => clearTimeout(timer);
  }, [toast]);
  const element = (
    <div class="toasts" role="status">
      {toast && (
        <div class={`toast ${toast.kind ?? ""}`} role={toast.kind && "alert"}>
          <p>{sentence(toast.text)}</p>
          {toast.kind && <IconButton icon="close" label="Dismiss" onClick={dismiss} />}
        </div>
      )}
    </div>
  );
  return [element, notify, dismiss];
}

const patienceMilliseconds = 400;

/** Shows only once the work has taken long enough to notice. */
export function Busy({
  text,
  onCancel,
}: {
  text: string;
  onCancel?: () => void;
}): JSX.Element | null {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((before) => before + 1), patienceMilliseconds);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.floor((ticks * patienceMilliseconds) / 1000);
  if (!ticks) return null;
  return (
    <div class="busy toast">
      <span class="spinner" role="progressbar" aria-label={text} />
      <span class="clipped">{text}</span>
      {seconds > 1 && <span class="muted">{seconds} s</span>}
      {onCancel && <button onClick={onCancel}>Cancel</button>}
    </div>
  );
}
