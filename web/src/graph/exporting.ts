import { grown } from "../core/scene";
import { saveBlob } from "../files/files";
import { Camera } from "./camera";
import { paint } from "./painter";
import { Pen } from "./pen";
import { shownFrom } from "./pick";
import type { Stage } from "./stage";

/** What every browser's canvas can hold. */
const longestSide = 32000;
const mostPixels = 2 ** 26;

function download(stage: Stage, blob: Blob, extension: string): void {
  const name = stage.workbench.desk.title.replace(/\.\w+$/, "");
  saveBlob(`${name}.${extension}`, blob);
}

export async function exportDrawing(stage: Stage, format: "svg" | "dot"): Promise<void> {
  try {
    download(stage, new Blob([(await stage.workbench.core.ask("draw", format)).drawing]), format);
  } catch (error) {
    stage.workbench.complain(error);
  }
}

/** The whole graph as it looks now; or, if that could not be read, the part that is in view. */
export function exportPicture(stage: Stage): void {
  const { scene, viewport, workbench } = stage;
  let area = grown(scene.bounds, viewport.look.previews ? 160 : 60, 24);
  const [across, down] = [area.right - area.left, area.bottom - area.top];
  let density = Math.min(
    2,
    longestSide / Math.max(across, down),
    Math.sqrt(mostPixels / across / down),
  );
  const camera = new Camera();
  if (density < shownFrom.small) {
    workbench.notify(
      "The graph is too large for one PNG, so this is the part in view. SVG holds it all.",
    );
    [area, density, camera.scale] = [viewport.camera.visibleArea(), 2, viewport.camera.scale];
  }
  camera.resize((area.right - area.left) * camera.scale, (area.bottom - area.top) * camera.scale);
  camera.place({ x: area.left, y: area.top }, { x: 0, y: 0 });
  const canvas = document.createElement("canvas");
  canvas.width = Math.round(camera.width * density);
  canvas.height = Math.round(camera.height * density);
  const context = canvas.getContext("2d");
  const selected = { boxes: new Set<number>(), values: new Set<number>() };
  const look = { ...viewport.look, selected, hovered: undefined };
  if (context) paint(new Pen(context, camera), scene, look, false);
  canvas.toBlob((blob) => {
    if (blob && context) download(stage, blob, "png");
    else workbench.notify("The browser could not make the picture.", "problem");
  });
}
