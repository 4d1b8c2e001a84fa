/** Labelled controls for forms. */
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useState } from "preact/hooks";
import { messageOf } from "../core/core";
import { Problem } from "./controls";
import "./fields.css";

interface Labelled {
  label: string;
  /** A line of explanation under the control. */
  about?: string;
}

type Identity = { id: string; "aria-describedby": string };

export function Row(
  props: Labelled & { error?: string; children: (identity: Identity) => ComponentChildren },
): JSX.Element {
  const id = useId();
  return (
    <div class="field">
      <label for={id} title={props.about}>
        {props.label.split(/(?<=[_./])/).flatMap((part, index) => [part, <wbr key={index} />])}
      </label>
      {props.children({ id, "aria-describedby": `${id}-about` })}
      {props.about && (
        <p id={`${id}-about`} class="muted">
          {props.about}
        </p>
      )}
      <Problem text={props.error} />
    </div>
  );
}

interface TextProps extends Labelled {
  value: string;
  placeholder?: string;
  mono?: boolean;
  suggestions?: string[];
  onFocus?: () => void;
}

function TextRow(
  props: TextProps & {
    error?: string;
    first?: boolean;
    settled?: boolean;
    lines?: number;
    onInput: (text: string) => void;
    onBlur?: () => void;
    onKeyDown?: (event: KeyboardEvent) => void;
  },
): JSX.Element {
  const { value, placeholder, suggestions, onFocus, onBlur, onKeyDown, lines } = props;
  const shared = {
    class: props.mono ? "mono" : undefined,
    autocomplete: "off",
    spellcheck: false,
    "data-first": props.first,
    "data-settled": props.settled ? "" : undefined,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      props.onInput(currentTarget.value),
    ...{ value, placeholder, onFocus, onBlur, onKeyDown },
  };
  return (
    <Row {...props}>
      {(identity) =>
        lines ? (
          <textarea {...identity} {...shared} rows={lines} />
        ) : (
          <>
            <input {...identity} {...shared} list={suggestions && `${identity.id}-list`} />
            {suggestions && (
              <datalist id={`${identity.id}-list`}>
                {suggestions.map((text) => (
                  <option key={text} value={text} />
                ))}
              </datalist>
            )}
          </>
        )
      }
    </Row>
  );
}

/** A text field of a dialog. The `first` one gets the focus. */
export function Field(
  props: TextProps & { first?: boolean; onInput: (text: string) => void },
): JSX.Element {
  return <TextRow {...props} />;
}

/** A text field that takes effect on Enter or on leaving it. It keeps a refused text, and says why. */
export function LiveField(
  props: TextProps & {
    lines?: number;
    onCommit: (text: string) => Promise<unknown>;
    onDraft?: (text: string) => void;
  },
): JSX.Element {
  const [draft, setDraft] = useState<{ text: string; sent?: boolean; error?: string }>();
  useLayoutEffect(() => setDraft(undefined), [props.value]);
  const commit = (): void => {
    if (!draft || draft.sent) return;
    const sent = { text: draft.text, sent: true };
    const settle = (error?: string): void =>
      setDraft((now) => (now !== sent ? now : error ? { ...sent, error } : undefined));
    setDraft(sent);
    if (draft.text === props.value) settle();
    else
      props.onCommit(draft.text).then(
        // By then the new value has come, unless the text meant the same as the old one.
        () => setTimeout(settle, 500),
        (error: unknown) => settle(messageOf(error)),
      );
  };
  const press = (event: KeyboardEvent): void => {
    if (event.key === "Escape" && draft) {
      event.preventDefault();
      setDraft(undefined);
    }
    if (event.key === "Enter" && !(props.lines && event.shiftKey)) {
      if (!event.ctrlKey && !event.metaKey) event.preventDefault();
      commit();
    }
  };
  return (
    <TextRow
      {...props}
      value={draft?.text ?? props.value}
      settled={!draft || (draft.sent && !draft.error)}
      error={draft?.error}
      onInput={(text) => {
        setDraft({ text });
        props.onDraft?.(text);
      }}
      onBlur={commit}
      onKeyDown={press}
    />
  );
}

export function Select(
  props: Labelled & {
    value: string;
    /** An option is its own text, unless it is a pair. */
    options: (string | [value: string, text: string])[];
    onChange: (value: string) => void;
  },
): JSX.Element {
  const pairs = props.options.map((option) =>
    typeof option === "string" ? [option, option] : option,
  );
  if (!pairs.some(([value]) => value === props.value)) pairs.unshift([props.value, props.value]);
  return (
    <Row {...props}>
      {(identity) => (
        <select
          {...identity}
          value={props.value}
          onChange={({ currentTarget }) => props.onChange(currentTarget.value)}
        >
          {pairs.map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Row>
  );
}

export function Check(
  props: Labelled & { checked: boolean; onChange: (checked: boolean) => void },
): JSX.Element {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={props.checked}
        onChange={({ currentTarget }) => props.onChange(currentTarget.checked)}
      />
      <span>
        {props.label} {props.about && <span class="muted">{props.about}</span>}
      </span>
    </label>
  );
}

export function More(props: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <details class="more">
      <summary>{props.title}</summary>
      <div class="stack">{props.children}</div>
    </details>
  );
}
