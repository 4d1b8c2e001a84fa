/** Dragging an item out of the palette. A drag's data cannot be read until the drop, so it is here. */
import type { Item } from "../core/types";

const format = "application/x-onnxlab-item";
let dragged: Item | undefined;

export function startDrag(event: DragEvent, item: Item): void {
  dragged = item;
  event.dataTransfer?.setData(format, item.name);
}

export function draggedItem(event: DragEvent): Item | undefined {
  return event.dataTransfer?.types.includes(format) ? dragged : undefined;
}
