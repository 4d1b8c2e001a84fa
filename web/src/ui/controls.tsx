/** The small parts that the page is made of. */
import type { ComponentChildren, JSX } from "preact";
import { Fragment } from "preact";
import { useState } from "preact/hooks";
import type { NamedText } from "../core/types";
import { formatCount, sentence } from "./format";

const iconPaths = {
  minus: "M3.5 8h9",
  plus: "M3.5 8h9M8 3.5v9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5l3 3",
  play: "M4.5 3v10l8.5-5z",
  stop: "M4 4h8v8H4z",
  close: "M4 4l8 8M12 4l-8 8",
  hand: "M5.5 8.5V4a1 1 0 0 1 2 0v3.5V3a1 1 0 0 1 2 0v4.5V4a1 1 0 0 1 2 0v4-2a1 1 0 0 1 2 0v3.5a4.5 4.5 0 0 1-8.2 2.5L3 9a1.1 1.1 0 0 1 1.7-1.4l.8.9",
  marquee:
    "M2.5 5V2.5H5M7 2.5h2M11 2.5h2.5V5M13.5 7v2M13.5 11v2.5H11M9 13.5H7M5 13.5H2.5V11M2.5 9V7",
  tidy: "M6 2.5h4v3H6zM2 10.5h4v3H2zM10 10.5h4v3h-4zM8 5.5V8M4 10.5V8h8v2.5",
  fold: "M5 2.5l3 3 3-3M5 13.5l3-3 3 3M3 8h10",
  unfold: "M5 5l3-3 3 3M5 11l3 3 3-3M3 8h10",
  check: "M3.5 8.5l3 3 6-7",
  undo: "M5.5 3L2.5 6l3 3M2.5 6h7.25a3.5 3.5 0 0 1 0 7H7",
  redo: "M10.5 3l3 3-3 3M13.5 6H6.25a3.5 3.5 0 0 0 0 7H9",
  folder: "M2 4.5a1 1 0 0 1 1-1h3l1.5 1.5H13a1 1 0 0 1 1 1v5.5a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1z",
  file: "M4 2.5h5l3 3v8H4zM9 2.5v3h3",
  up: "M8 13V3.5M4 7.5l4-4 4 4",
  upload: "M8 10.5v-8M5 5.5l3-3 3 3M2.5 10.5v3h11v-3",
  left: "M10 4L6 8l4 4",
  step: "M8 2v7M5 6l3 3 3-3M6 13h4",
  stepBack: "M13 9.5a5 5 0 0 0-9.7-1.5M3 4.5v3.7h3.7M6 13h4",
  stepOver: "M3 9.5a5 5 0 0 1 9.7-1.5M13 4.5v3.7H9.3M6 13h4",
  stepOut: "M8 9.5V2.5M5 5.5l3-3 3 3M6 13h4",
  toEnd: "M3 3.5v9L10 8zM13 3.5v9",
  right: "M6 4l4 4-4 4",
  panel: "M2.5 3h11v10h-11zM6.5 3v10",
  moon: "M13.5 9.5a5.7 5.7 0 1 1-7-7 5 5 0 0 0 7 7",
  sun: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
};

export type IconName = keyof typeof iconPaths;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={iconPaths[name]} />
    </svg>
  );
}

export function IconButton(props: {
  icon: IconName;
  label: string;
  /** Its shortcut, for the tooltip. */
  keys?: string;
  disabled?: boolean;
  onClick: () => void;
}): JSX.Element {
  return (
    <button
      type="button"
      class="quiet square"
      disabled={props.disabled}
      title={props.keys ? `${props.label} (${props.keys})` : props.label}
      aria-label={props.label}
      onClick={props.onClick}
    >
      <Icon name={props.icon} />
    </button>
  );
}

/** Names such as /encoder/layer.3/Add differ at their ends, so their starts are cut. */
export function clipping(name: string): string {
  return /^\S+[/.]\S+$/.test(name) ? "clipped scoped" : "clipped";
}

export function Name(props: { text: string; class?: string }): JSX.Element {
  return (
    <span class={`${clipping(props.text)} ${props.class ?? ""}`}>
      <bdi>{props.text}</bdi>
    </span>
  );
}

export function Section(props: {
  title: string;
  note?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section aria-label={props.title}>
      <header>
        <h3>{props.title}</h3>
        <span class="muted">{props.note}</span>
      </header>
      {props.children}
    </section>
  );
}

const mostListed = 12;

/** The first few of a list that may have thousands, and a button for the rest. */
export function Few<Item>(props: {
  of: Item[];
  draw: (item: Item, index: number) => JSX.Element;
}): JSX.Element {
  const [showsAll, setShowsAll] = useState(false);
  const isCut = !showsAll && props.of.length > mostListed + 1;
  return (
    <>
      {(isCut ? props.of.slice(0, mostListed) : props.of).map(props.draw)}
      {isCut && (
        <button type="button" class="show-all" onClick={() => setShowsAll(true)}>
          Show all {formatCount(props.of.length)}
        </button>
      )}
    </>
  );
}

/** Names beside their values. */
export function Facts({ facts }: { facts: NamedText[] }): JSX.Element {
  return (
    <dl class="facts">
      {facts.map(({ name, text }, index) => (
        <Fragment key={index}>
          <dt>{name}</dt>
          <dd>{text}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

export function Problem({ text }: { text: string | undefined }): JSX.Element | null {
  return text ? (
    <p class="notice problem" role="alert">
      {sentence(text)}
    </p>
  ) : null;
}

interface ChoiceProps<Value extends string> {
  label: string;
  options: [value: Value, text: string][];
  value: Value;
  onChange: (value: Value) => void;
}

/** One of a few, side by side. */
export function Choice<Value extends string>(props: ChoiceProps<Value>): JSX.Element {
  return (
    <div class="choice" role="group" aria-label={props.label}>
      {props.options.map(([value, text]) => (
        <button
          key={value}
          type="button"
          aria-pressed={value === props.value}
          onClick={() => props.onChange(value)}
        >
          {text}
        </button>
      ))}
    </div>
  );
}

interface IndexProps {
  label: string;
  count: number;
  value: number;
  onChange: (index: number) => void;
}

/** An index from 0 to count - 1, by slider or by number. */
export function IndexControl({ label, count, value, onChange }: IndexProps): JSX.Element {
  const shared = {
    min: 0,
    max: count - 1,
    value,
    onInput: ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
      const index = Math.round(currentTarget.valueAsNumber);
      if (!Number.isNaN(index)) onChange(Math.min(Math.max(index, 0), count - 1));
    },
  };
  return (
    <div class="index-control">
      <span class="muted">{label}</span>
      <input type="range" aria-label={label} {...shared} />
      <input type="number" aria-label={label} {...shared} />
      <span class="muted">0–{count - 1}</span>
    </div>
  );
}
