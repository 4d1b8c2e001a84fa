import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Point } from "../core/picture";
import { Change, Health, type Scene } from "../core/scene";
import { coloursOf, type Look } from "./look";
import { useWatcher } from "./Overlays";
import { Coverage } from "./pen";
import type { Viewport } from "./viewport";

const size = { width: 112, height: 168, padding: 8 };

/** A long graph would be a hairline, so each axis has a scale of its own. */
function mapOf({ bounds }: Scene) {
  const [across, down] = [bounds.right - bounds.left + 1, bounds.bottom - bounds.top + 1];
  const scaleX = Math.min((size.width - 2 * size.padding) / across, 0.12);
  const scaleY = Math.min((size.height - 2 * size.padding) / down, 0.12);
  const originX = (size.width - across * scaleX) / 2 - bounds.left * scaleX;
  const originY = (size.height - down * scaleY) / 2 - bounds.top * scaleY;
  return {
    x: (x: number) => originX + x * scaleX,
    y: (y: number) => originY + y * scaleY,
    back: ({ x, y }: Point): Point => ({ x: (x - originX) / scaleX, y: (y - originY) / scaleY }),
  };
}

function paintMap(canvas: HTMLCanvasElement, scene: Scene, look: Look): void {
  const ratio = devicePixelRatio;
  canvas.width = size.width * ratio;
  canvas.height = size.height * ratio;
  const context = canvas.getContext("2d");
  if (!context) return;
  const map = mapOf(scene);
  const coverage = new Coverage();
  const { x, y, width, height, health, change, count } = scene.boxes;
  const paint = (box: number, colour: () => string, least: number): void => {
    const [left, top] = [Math.round(map.x(x(box)) * ratio), Math.round(map.y(y(box)) * ratio)];
    if (!coverage.isNew(left, top, least, 0)) return;
    context.fillStyle = colour();
    const across = Math.round(map.x(x(box) + width(box)) * ratio) - left;
    const down = Math.round(map.y(y(box) + height(box)) * ratio) - top;
    context.fillRect(left, top, Math.max(across, least), Math.max(down, least));
  };
  context.globalAlpha = 0.6;
  for (let box = 0; box < count; box++) paint(box, () => coloursOf(scene, look, box).line, 1);
  context.globalAlpha = 1;
  for (let box = 0; box < count; box++)
    if (health(box) === Health.faulty || change(box) !== Change.same)
      paint(box, () => coloursOf(scene, look, box).line, 2 * ratio);
  for (const box of look.found?.boxes ?? []) paint(box, () => look.palette.found, 2 * ratio + 1);
}

/** It shows only while some of the graph is out of view. */
export function Minimap({ viewport }: { viewport: Viewport }): JSX.Element {
  const whole = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const window = useRef<HTMLDivElement>(null);
  const { scene, camera } = viewport;
  const { palette, warmth, found } = viewport.look;

  useEffect(() => {
    const timer = setTimeout(() => {
      if (canvas.current && viewport.scene) paintMap(canvas.current, viewport.scene, viewport.look);
    }, 80);
    return () => clearTimeout(timer);
  }, [viewport, scene, palette, warmth, found]);

  const follow = (): void => {
    if (!whole.current || !window.current || !viewport.scene) return;
    const { bounds } = viewport.scene;
    const map = mapOf(viewport.scene);
    const { left, top, right, bottom } = camera.visibleArea();
    whole.current.hidden =
      !viewport.scene.boxes.count ||
      (left <= bounds.left &&
        top <= bounds.top &&
        right >= bounds.right &&
        bottom >= bounds.bottom);
    const [x, y] = [Math.max(map.x(left), 0), Math.max(map.y(top), 0)];
    const across = Math.max(Math.min(map.x(right), size.width) - x, 4);
    const down = Math.max(Math.min(map.y(bottom), size.height) - y, 4);
    window.current.style.cssText = `left:${x}px;top:${y}px;width:${across}px;height:${down}px`;
  };
  useWatcher(viewport, follow);
  useEffect(follow);

  const goTo = (event: PointerEvent): void => {
    if (event.buttons !== 1 || !viewport.scene) return;
    whole.current?.setPointerCapture(event.pointerId);
    const { bounds } = viewport.scene;
    const { x, y } = mapOf(viewport.scene).back({ x: event.offsetX, y: event.offsetY });
    viewport.move(() =>
      camera.centre({
        x: Math.min(Math.max(x, bounds.left), bounds.right),
        y: Math.min(Math.max(y, bounds.top), bounds.bottom),
      }),
    );
  };
  return (
    <div
      ref={whole}
      class="graph-panel graph-map"
      role="img"
      aria-label="Minimap"
      style={{ width: size.width, height: size.height }}
      onPointerDown={goTo}
      onPointerMove={goTo}
    >
      <canvas ref={canvas} />
      <div ref={window} />
    </div>
  );
}
