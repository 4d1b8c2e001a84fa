/** What the panels that measure a model share. */
import type { ComponentChildren, JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { messageOf } from "../core/core";
import { useMark, type Heat } from "../graph/marks";
import { Check } from "../ui/fields";
import { useWorkbench } from "../workbench";
import "./reports.css";

interface Report<Result> {
  result?: Result;
  error?: string;
  /** The model has been edited since. */
  isStale: boolean;
  /** A result stays until the next has come. With `edits`, the task is one edit itself. */
  make: (
    title: string,
    task: () => Promise<Result>,
    edits?: boolean,
  ) => Promise<Result | undefined>;
}

export function useReport<Result>(): Report<Result> {
  const { work, revision, checkInputs } = useWorkbench();
  const [made, setMade] = useState<{ result?: Result; error?: string; revision?: number }>({});
  return {
    ...made,
    isStale: made.result !== undefined && revision > (made.revision ?? 0),
    async make(title, task, edits = false) {
      setMade((before) => ({ ...before, error: undefined }));
      try {
        const result = await work(title, () => (checkInputs(), task()));
        if (result) setMade({ result, revision: revision + Number(edits) });
        return result;
      } catch (error) {
        setMade({ error: messageOf(error) });
        return undefined;
      }
    },
  };
}

/** Colours the graph until another tab of the dock is shown, and gives the switch for that. */
export function useHeat(tab: string, heat: Heat | undefined): JSX.Element {
  const { dockTab } = useWorkbench();
  const [closed, setClosed] = useState<Heat>();
  const lastTab = useRef(dockTab);
  lastTab.current = dockTab ?? lastTab.current;
  const mark = useMemo(() => heat && { ...heat, onClose: () => setClosed(heat) }, [heat]);
  useMark("heat", lastTab.current === tab && closed !== heat ? mark : undefined);
  return (
    <Check
      label="Colour the graph"
      checked={closed !== heat}
      onChange={(on) => setClosed(on ? undefined : heat)}
    />
  );
}

/** The controls, with a button that shows the rarer ones. */
export function Controls(props: {
  children: ComponentChildren;
  options?: ComponentChildren;
  buttons: ComponentChildren;
}): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <div class="report-bar">
        {props.children}
        <div class="row">
          {props.options && (
            <button class="quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              Options
            </button>
          )}
          {props.buttons}
        </div>
      </div>
      {isOpen && <div class="report-options">{props.options}</div>}
    </>
  );
}

export function FileButton(props: {
  label: string;
  path: string;
  onClick: () => void;
}): JSX.Element {
  return (
    <button class="file-button" title={props.path} onClick={props.onClick}>
      <span class="clipped">
        {props.path ? <span class="muted">{props.label}: </span> : `${props.label}…`}
        {props.path.replace(/.*\//, "").replace(/^in-\d{13}$/, "the picked files")}
      </span>
    </button>
  );
}

export function Summary(props: {
  figures: Record<string, string | false | null | undefined>;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="report-summary">
      <dl>
        {Object.entries(props.figures).map(
          ([name, text]) =>
            text && (
              <div key={name}>
                <dt class="muted">{name}</dt>
                <dd>{text}</dd>
              </div>
            ),
        )}
      </dl>
      {props.children}
    </div>
  );
}

export function Notes({ notes, isStale }: { notes: string[]; isStale: boolean }): JSX.Element {
  const all = [...(isStale ? ["The model has been edited since."] : []), ...notes];
  return <>{all.length > 0 && <p class="notice notes">{all.join("\n")}</p>}</>;
}
