import { categories } from "../core/scene";

const heatSteps = 24;

/** Between two colours of the form #rrggbb. */
function mix(from: string, to: string, share: number): string {
  const channel = (colour: string, at: number): number => parseInt(colour.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) => channel(from, at) * (1 - share) + channel(to, at) * share);
  return `rgb(${mixed.map(Math.round).join(" ")})`;
}

/** The minifier writes white as #fff. */
function inFull(colour: string): string {
  return colour.length === 4 ? colour.replace(/\w/g, "$&$&") : colour;
}

/** The colours of theme.css and graph.css, for drawing on a canvas. */
export function readPalette() {
  const style = getComputedStyle(document.documentElement);
  const read = (name: string): string => style.getPropertyValue(`--${name}`).trim();
  const pair = (name: string) => ({ line: read(name), fill: read(`${name}-fill`) });
  const [cold, warm, hot] = ["cold", "warm", "hot"].map((name) => inFull(read(name)));
  return {
    background: read("canvas"),
    grid: read("grid"),
    frame: read("frame"),
    card: read("surface"),
    text: read("text"),
    muted: read("muted"),
    wire: read("wire"),
    accent: read("accent"),
    accentSoft: read("accent-soft"),
    onAccent: read("on-accent"),
    danger: read("danger"),
    found: read("found"),
    font: read("font"),
    categories: categories.map(pair),
    changes: ["unchanged", "added", "removed", "changed"].map(pair),
    heat: Array.from({ length: heatSteps + 1 }, (_, step) => {
      const share = step / heatSteps;
      return {
        line: mix(inFull(read("wire")), inFull(read("heat-positive")), Math.sqrt(share)),
        fill: share < 0.5 ? mix(cold, warm, 2 * share) : mix(warm, hot, 2 * share - 1),
      };
    }),
  };
}

export type Palette = ReturnType<typeof readPalette>;
