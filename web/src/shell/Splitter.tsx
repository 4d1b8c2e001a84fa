import type { JSX, TargetedPointerEvent } from "preact";

const keyStep = 24;
const smallest = 140;

/** The top or left edge of its parent, which is dragged to resize that. */
export function Splitter(props: {
  label: string;
  edge: "top" | "left";
  size: number;
  onResize: (size: number) => void;
}): JSX.Element {
  const isTop = props.edge === "top";
  const resize = (size: number): void =>
    props.onResize(
      Math.round(
        Math.min(
          Math.max(size, isTop ? smallest : 2 * smallest),
          0.7 * (isTop ? innerHeight : innerWidth),
        ),
      ),
    );
  const drag = (event: TargetedPointerEvent<HTMLElement>): void => {
    const { currentTarget, pointerId, clientX, clientY } = event;
    const pane = currentTarget.parentElement?.getBoundingClientRect();
    if (pane && currentTarget.hasPointerCapture(pointerId))
      resize(isTop ? pane.bottom - clientY : pane.right - clientX);
  };
  return (
    <div
      class={`splitter ${props.edge}`}
      role="separator"
      aria-label={props.label}
      aria-orientation={isTop ? "horizontal" : "vertical"}
      aria-valuenow={props.size}
      tabIndex={0}
      onPointerDown={({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId)}
      onPointerMove={drag}
      onKeyDown={({ key }) => {
        const step = { ArrowUp: 1, ArrowLeft: 1, ArrowDown: -1, ArrowRight: -1 }[key];
        if (step) resize(props.size + step * keyStep);
      }}
    />
  );
}
