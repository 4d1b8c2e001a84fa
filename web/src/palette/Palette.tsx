/** Everything that can be added to a graph: as a panel, and as a pop-up. */
import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import type { Item } from "../core/types";
import { Swatch } from "../panels/links";
import { CloseContext, Popup } from "../ui/Dialog";
import { ranked, SearchList } from "../ui/SearchList";
import { useAnswer, useWorkbench, type Spot } from "../workbench";
import { startDrag } from "./drag";

function useItems(): Item[] {
  return useAnswer(useWorkbench().core, "catalog", "").reply?.items ?? [];
}

export function NodePicker(props: { at: Spot; onPick: (item: Item) => void }): JSX.Element {
  const items = useItems();
  const close = useContext(CloseContext);
  return (
    <Popup label="Add a node" at={props.at}>
      <SearchList
        label="Search layers and operators"
        search={(text) => ranked(items, text, ({ name, description }) => [name, description])}
        draw={(item) => (
          <>
            <Swatch category={item.category} />
            {item.name}
          </>
        )}
        onChoose={(item) => {
          props.onPick(item);
          close();
        }}
      />
    </Popup>
  );
}

export function Palette(): JSX.Element {
  const { addNode } = useWorkbench();
  return (
    <nav class="palette" aria-label="Palette">
      {useItems().map((item) => (
        <button
          key={item.word}
          class="link"
          draggable
          onDragStart={(event) => startDrag(event, item)}
          onClick={() => void addNode(item)}
        >
          <Swatch category={item.category} />
          {item.name}
        </button>
      ))}
    </nav>
  );
}
