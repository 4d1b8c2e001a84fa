import type { JSX, Ref } from "preact";
import { useEffect, useImperativeHandle, useLayoutEffect, useRef, useState } from "preact/hooks";
import { quote } from "../core/core";
import type { Match } from "../core/picture";
import { useMark } from "../graph/marks";
import { Icon, Problem } from "../ui/controls";
import { formatCount } from "../ui/format";
import { useReply, useWorkbench } from "../workbench";
import { NodeText, ValueText } from "./links";

interface Keys {
  move(by: number): void;
  accept(): void;
}

function Results({
  text,
  keys,
  onDone,
}: {
  text: string;
  keys: Ref<Keys>;
  onDone: () => void;
}): JSX.Element | null {
  const { show } = useWorkbench();
  const { reply, error, words } = useReply("find", quote(text));
  const [active, setActive] = useState(0);
  /** The text at which Enter was pressed, which may be before its matches have come. */
  const [accepted, setAccepted] = useState<string>();
  const matches = reply?.matches ?? [];
  useMark("found", reply);
  const choose = (match: Match): void => {
    show(
      "node" in match ? { kind: "node", id: match.node.id } : { kind: "value", id: match.value.id },
    );
    onDone();
  };

  useImperativeHandle(keys, () => ({
    move: (by) => setActive((active + by + matches.length) % matches.length || 0),
    accept: () => setAccepted(text),
  }));
  useEffect(() => setActive(0), [text]);
  useEffect(
    () => document.getElementById(`match-${active}`)?.scrollIntoView({ block: "nearest" }),
    [active],
  );
  useEffect(() => {
    if (accepted === text && words === quote(text) && active < matches.length)
      choose(matches[active]);
  });

  if (!reply && !error) return null;
  const hidden = (reply?.total ?? 0) - matches.length;
  return (
    <div
      class="finder-list"
      id="matches"
      role="listbox"
      aria-label="Matches"
      onMouseDown={(event) => event.preventDefault()}
    >
      {matches.map((match, index) => (
        <div
          key={index}
          id={`match-${index}`}
          class="row"
          role="option"
          aria-selected={index === active}
          onMouseMove={() => setActive(index)}
          onClick={() => choose(match)}
        >
          {"node" in match ? <NodeText node={match.node} /> : <ValueText value={match.value} />}
          {match.where && <small class="muted clipped">in {match.where}</small>}
        </div>
      ))}
      {hidden > 0 && <p class="row muted">and {formatCount(hidden)} more</p>}
      {reply?.total === 0 && (
        <p class="row muted">
          Nothing matches. Try a name, Conv, int64, 1x64x*x* or several of these.
        </p>
      )}
      <Problem text={error} />
    </div>
  );
}

/** Finds nodes and values by name, operator, type or shape. */
export function Finder(): JSX.Element {
  const [text, setText] = useState("");
  const [focused, setFocused] = useState(false);
  const input = useRef<HTMLInputElement>(null);
  const keys = useRef<Keys>(null);
  const leave = (): void => document.querySelector<HTMLElement>(".graph canvas")?.focus();

  useLayoutEffect(() => {
    const summon = (event: KeyboardEvent): void => {
      const typing =
        event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
      if (
        !(event.key === "/" && !typing) &&
        !(event.key === "f" && (event.ctrlKey || event.metaKey))
      )
        return;
      event.preventDefault();
      input.current?.focus();
      input.current?.select();
    };
    addEventListener("keydown", summon);
    return () => removeEventListener("keydown", summon);
  }, []);

  const type = (event: KeyboardEvent): void => {
    if (event.key === "ArrowDown") keys.current?.move(1);
    else if (event.key === "ArrowUp") keys.current?.move(-1);
    else if (event.key === "Enter") keys.current?.accept();
    else if (event.key === "Escape") leave();
    else return;
    event.preventDefault();
  };

  const open = focused && text !== "";
  return (
    <div class="finder search">
      <Icon name="search" />
      <input
        ref={input}
        role="combobox"
        aria-label="Find a node or value"
        aria-controls="matches"
        aria-expanded={open}
        placeholder="Find by name, type or shape  ( / )"
        autocomplete="off"
        spellcheck={false}
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
        onFocus={() => setFocused(true)}
        onBlur={() => setFocused(false)}
        onKeyDown={type}
      />
      {open && <Results text={text} keys={keys} onDone={leave} />}
    </div>
  );
}
