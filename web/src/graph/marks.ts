/** How other parts of the page draw on the graph. Nodes and values go by id. */
import { useLayoutEffect, useState } from "preact/hooks";
import type { Ids } from "../core/picture";

/** Colours nodes by a number, with a legend. */
export interface Heat {
  title: string;
  amounts: ReadonlyMap<number, number>;
  /** What a fold shows of its nodes: their sum (times), or the largest (errors). */
  combine: "sum" | "max";
  format: (amount: number) => string;
  logarithmic?: boolean;
  /** Gives the legend a button that closes it. */
  onClose?: () => void;
}

/** Each node gets a dot at its left, which a click sets and clears. */
export interface Breakpoints {
  nodes: ReadonlySet<number>;
  toggle: (node: number) => void;
}

/** Drawn beside a wire's label. */
export interface Preview {
  text: string;
  /** Scaled to a square of 22 pixels. */
  image?: CanvasImageSource;
  /** Draws it in the colour of a fault. */
  alarming?: boolean;
}

/** Asked for the wires in view, once for each. A new object makes the graph ask again. */
export interface Previews {
  ask: (values: number[]) => Promise<ReadonlyMap<number, Preview>>;
}

export interface Marks {
  heat?: Heat;
  breakpoints?: Breakpoints;
  /** The node at which a run has stopped. */
  current?: number;
  previews?: Previews;
  /** What a search has found. */
  found?: Ids;
}

/** In the order in which they were set, so that the latest wins. */
const offers = new Set<Marks>();
const listeners = new Set<() => void>();

function announce(): void {
  for (const listener of listeners) listener();
}

/** Shows the mark while the component is on the page. Keep its identity while it is the same. */
export function useMark<Name extends keyof Marks>(name: Name, mark: Marks[Name]): void {
  useLayoutEffect(() => {
    if (mark === undefined) return undefined;
    const offer = { [name]: mark };
    offers.add(offer);
    announce();
    return () => {
      offers.delete(offer);
      announce();
    };
  }, [name, mark]);
}

export function useMarks(): Marks {
  const [marks, setMarks] = useState<Marks>({});
  useLayoutEffect(() => {
    const listener = (): void => setMarks(Object.assign({}, ...offers) as Marks);
    listeners.add(listener);
    if (offers.size) listener();
    return () => listeners.delete(listener);
  }, []);
  return marks;
}
