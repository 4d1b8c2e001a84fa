import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useState } from "preact/hooks";
import { Icon } from "./controls";

interface Props<Option> {
  label: string;
  search: (text: string) => Option[];
  draw: (option: Option) => ComponentChildren;
  onChoose: (option: Option) => void;
}

/** A search field over a list, worked with the arrows and Enter. */
export function SearchList<Option>({ label, search, draw, onChoose }: Props<Option>): JSX.Element {
  const id = useId();
  const [text, setText] = useState("");
  const [active, setActive] = useState(0);
  const options = search(text);
  useLayoutEffect(
    () => document.getElementById(id + String(active))?.scrollIntoView({ block: "nearest" }),
    [id, active],
  );
  const press = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) setActive((active + step + options.length) % options.length || 0);
    else if (event.key === "Enter" && active < options.length) onChoose(options[active]);
    else return;
    event.preventDefault();
  };
  return (
    <div class="search-list">
      <div class="search">
        <Icon name="search" />
        <input
          role="combobox"
          aria-label={label}
          aria-controls={id}
          aria-expanded
          aria-activedescendant={id + String(active)}
          placeholder={label}
          autocomplete="off"
          spellcheck={false}
          value={text}
          onInput={({ currentTarget }) => {
            setText(currentTarget.value);
            setActive(0);
          }}
          onKeyDown={press}
        />
      </div>
      <div id={id} role="listbox" aria-label="Matches" tabIndex={-1}>
        {options.map((option, index) => (
          <div
            key={index}
            id={id + String(index)}
            class="row"
            role="option"
            aria-selected={index === active}
            onMouseMove={() => setActive(index)}
            onClick={() => onChoose(option)}
          >
            {draw(option)}
          </div>
        ))}
        {!options.length && <p class="muted">Nothing matches.</p>}
      </div>
    </div>
  );
}

/** Those that have every word of the text, best first: by name, then by what is said of them. */
export function ranked<Option>(
  options: Option[],
  text: string,
  textsOf: (option: Option) => [name: string, more: string],
): Option[] {
  const wanted = text.trim().toLowerCase();
  const words = wanted.split(/\s+/);
  const rankOf = (option: Option): number => {
    const [name, more] = textsOf(option).map((part) => part.toLowerCase());
    return [
      name === wanted,
      name.startsWith(wanted),
      words.every((word) => name.includes(word)),
      words.every((word) => name.includes(word) || ` ${more}`.includes(` ${word}`)),
    ].indexOf(true);
  };
  return options
    .map((option) => ({ option, rank: rankOf(option) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank)
    .map(({ option }) => option);
}
