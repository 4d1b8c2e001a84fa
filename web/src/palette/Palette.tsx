/** Everything that can be added to a graph: as a panel, and as a pop-up. */
import type { JSX } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import type { Item } from "../core/building";
import { Swatch } from "../panels/links";
import { Icon } from "../ui/controls";
import { CloseContext, Popup } from "../ui/Dialog";
import { ranked, SearchList } from "../ui/SearchList";
import { useAnswer, useWorkbench, type Spot } from "../workbench";
import { afterSelection } from "./adding";
import { startDrag } from "./drag";
import "./palette.css";

const openAtFirst = ["Start and end", "Ready-made layers", "This model's functions"];

/** So that the pop-up can be typed into at once. */
let lastCatalog: Item[] = [];

/** Which operators there are depends on the opsets and the functions. */
function useCatalog(): Item[] {
  const { core, model } = useWorkbench();
  const version = JSON.stringify([model.opsets, model.functionCount]);
  lastCatalog = useAnswer(core, "catalog", "", version).reply?.items ?? lastCatalog;
  return lastCatalog;
}

function search(items: Item[], text: string): Item[] {
  const offered = items.filter(({ withdrawn }) => !withdrawn);
  return ranked(offered, text, ({ name, group, description }) => [name, `${description} ${group}`]);
}

function ItemText({ item, inFull }: { item: Item; inFull: boolean }): JSX.Element {
  const domain = item.word.slice(0, item.word.lastIndexOf(".") + 1).slice(0, -1);
  const note = item.needsOpset ? `opset ${item.needsOpset}` : inFull && domain;
  return (
    <span class="item">
      <Swatch category={item.category} />
      <span class="clipped">
        {item.name} {note && <small class="muted">{note}</small>}
      </span>
      {inFull && <span class="item-about muted">{item.description}</span>}
    </span>
  );
}

interface PickerProps {
  at?: Spot;
  onPick: (item: Item) => void;
}

export function NodePicker({ at, onPick }: PickerProps): JSX.Element {
  const items = useCatalog();
  const close = useContext(CloseContext);
  return (
    <Popup label="Pick a node" at={at}>
      <SearchList
        label="Search layers and operators"
        search={(text) => search(items, text)}
        draw={(item) => <ItemText item={item} inFull />}
        onChoose={(item) => {
          onPick(item);
          close();
        }}
      />
    </Popup>
  );
}

/** Up and down go through the list, so that Tab can pass over it. */
function walk(event: KeyboardEvent, panel: HTMLElement | null): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...(panel?.querySelectorAll<HTMLElement>("input, button") ?? [])];
  if (!step) return;
  event.preventDefault();
  stops[
    Math.max(0, stops.findIndex((stop) => stop === event.target) + step) % stops.length
  ].focus();
}

export function Palette(): JSX.Element {
  const workbench = useWorkbench();
  const items = useCatalog();
  const [text, setText] = useState("");
  const [open, setOpen] = useState(openAtFirst);
  const [pointed, setPointed] = useState<Item>();
  const panel = useRef<HTMLElement>(null);
  const searching = text.trim() !== "";
  const found = search(items, text);

  const add = async (item: Item): Promise<void> => {
    await workbench.addNode(item, await afterSelection(workbench).catch(() => ({})));
  };
  const button = (item: Item): JSX.Element => (
    <button
      key={item.word}
      class="link"
      tabIndex={-1}
      aria-label={item.name}
      aria-description={item.description}
      draggable
      onDragStart={(event) => startDrag(event, item)}
      onMouseEnter={() => setPointed(item)}
      onFocus={() => setPointed(item)}
      onClick={() => void add(item)}
    >
      <ItemText item={item} inFull={searching} />
    </button>
  );
  const group = (name: string): JSX.Element => {
    const isOpen = open.includes(name);
    return (
      <div key={name} role="group" aria-label={name}>
        <button
          class="link palette-group"
          tabIndex={-1}
          aria-expanded={isOpen}
          onClick={() => setOpen(isOpen ? open.filter((other) => other !== name) : [...open, name])}
        >
          <Icon name="right" />
          <span class="clipped">{name}</span>
        </button>
        {isOpen && found.filter((item) => item.group === name).map(button)}
      </div>
    );
  };

  return (
    <nav
      ref={panel}
      class="palette"
      aria-label="Palette"
      onKeyDown={(event) => walk(event, panel.current)}
      onMouseLeave={() => setPointed(undefined)}
    >
      <div class="search">
        <Icon name="search" />
        <input
          type="search"
          aria-label="Search the palette"
          placeholder="Layers and operators"
          autocomplete="off"
          spellcheck={false}
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
          onKeyDown={({ key }) =>
            key === "Enter" && searching && found.length && void add(found[0])
          }
        />
      </div>
      <div class="palette-list" tabIndex={-1}>
        {searching ? found.map(button) : [...new Set(found.map((item) => item.group))].map(group)}
        {searching && !found.length && <p class="muted">Nothing matches.</p>}
      </div>
      {!searching && (
        <p class="palette-about muted">
          {pointed?.description ??
            "Click an item to add it after the selection, or drag it onto the canvas or a wire."}
        </p>
      )}
    </nav>
  );
}
