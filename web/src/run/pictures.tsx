/** Pictures for an input: one that is drawn here, and a look at one that was chosen. */
import type { JSX, TargetedPointerEvent } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Choice } from "../ui/controls";

const side = 400;
const pens = { Fine: 10, Medium: 28, Broad: 56 };
const keyStep = 20;

interface Point {
  x: number;
  y: number;
}

/** Gives a PNG after each stroke, and nothing when it is cleared. */
export function DrawingPad({ onDraw }: { onDraw: (png: Blob | null) => void }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const last = useRef<Point>();
  const [pen, setPen] = useState<keyof typeof pens>("Medium");
  const [ink, setInk] = useState("#000000");
  const [cursor, setCursor] = useState({ x: side / 2, y: side / 2 });

  const lineTo = (to: Point, from = last.current ?? to): void => {
    const context = canvas.current?.getContext("2d");
    if (!context) return;
    Object.assign(context, { strokeStyle: ink, lineWidth: pens[pen], lineCap: "round" });
    context.beginPath();
    context.moveTo(from.x, from.y);
    context.lineTo(to.x + 0.01, to.y);
    context.stroke();
    last.current = to;
  };
  const follow = ({ offsetX, offsetY, currentTarget }: TargetedPointerEvent<HTMLElement>): void =>
    lineTo({
      x: (offsetX * side) / currentTarget.clientWidth,
      y: (offsetY * side) / currentTarget.clientHeight,
    });
  const lift = (): void => {
    if (last.current) canvas.current?.toBlob(onDraw);
    last.current = undefined;
  };
  const press = (event: KeyboardEvent): void => {
    const right = { ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0;
    const down = { ArrowUp: -1, ArrowDown: 1 }[event.key] ?? 0;
    if (!right && !down) return;
    event.preventDefault();
    const inside = (at: number): number => Math.min(Math.max(at, 0), side);
    const to = { x: inside(cursor.x + right * keyStep), y: inside(cursor.y + down * keyStep) };
    if (event.shiftKey) lineTo(to, cursor);
    setCursor(to);
  };
  const clear = (): void => {
    canvas.current?.getContext("2d")?.clearRect(0, 0, side, side);
    onDraw(null);
  };

  return (
    <>
      <div class="pad">
        <canvas
          ref={canvas}
          width={side}
          height={side}
          tabIndex={0}
          role="application"
          aria-label="Drawing. The arrows move the pen, and with Shift they draw."
          onPointerDown={(event) => {
            event.currentTarget.setPointerCapture(event.pointerId);
            follow(event);
          }}
          onPointerMove={(event) => event.buttons && last.current && follow(event)}
          onLostPointerCapture={lift}
          onKeyDown={press}
          onKeyUp={lift}
        />
        <span style={{ left: `${(100 * cursor.x) / side}%`, top: `${(100 * cursor.y) / side}%` }} />
      </div>
      <div class="row">
        <input
          type="color"
          aria-label="Colour"
          title="Colour"
          value={ink}
          onInput={({ currentTarget }) => setInk(currentTarget.value)}
        />
        <div class="grow">
          <Choice
            label="Pen"
            options={(["Fine", "Medium", "Broad"] as const).map((name) => [name, name])}
            value={pen}
            onChange={setPen}
          />
        </div>
        <button onClick={clear}>Clear</button>
      </div>
    </>
  );
}

export function Thumbnail({ file }: { file: File }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const show = (picture?: ImageBitmap): void => {
      if (!canvas.current) return;
      Object.assign(canvas.current, { width: picture?.width ?? 0, height: picture?.height ?? 0 });
      if (picture) canvas.current.getContext("2d")?.drawImage(picture, 0, 0);
    };
    // The core tells what is wrong with a picture that cannot be read.
    createImageBitmap(file, { resizeHeight: 192, resizeQuality: "medium" }).then(show, () =>
      show(),
    );
  }, [file]);
  return <canvas ref={canvas} class="thumbnail" role="img" aria-label={file.name} height={0} />;
}
