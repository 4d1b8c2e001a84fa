type Colour = [red: number, green: number, blue: number];

function readColour(name: string): Colour {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  const number = parseInt(hex.slice(1), 16);
  return [number >> 16, (number >> 8) & 255, number & 255];
}

/** NaN and the infinities stand out in a colour that the scale does not have. */
const notFinite: Colour = [214, 0, 214];

/** Warm above zero and cool below it, at full strength for the greatest magnitude. */
export function heatScale(): (value: number, greatest: number) => Colour {
  const [zero, positive, negative] = ["--heat-zero", "--heat-positive", "--heat-negative"].map(
    readColour,
  );
  return (value, greatest) => {
    if (!Number.isFinite(value)) return notFinite;
    const end = value < 0 ? negative : positive;
    const share = Math.min(Math.abs(value) / (greatest || 1), 1);
    const mix = (channel: number): number => zero[channel] + (end[channel] - zero[channel]) * share;
    return [mix(0), mix(1), mix(2)];
  };
}

function greatestOf(cells: Float64Array): number {
  return cells.reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 0);
}

/** Gives what fills a canvas with a pixel for each cell, in the colours of the present theme. */
export function heatPainter() {
  const colourOf = heatScale();
  return (
    canvas: HTMLCanvasElement,
    cells: Float64Array,
    columns: number,
    greatest = greatestOf(cells),
  ): HTMLCanvasElement => {
    const image = new ImageData(columns, cells.length / columns);
    image.data.fill(255);
    cells.forEach((value, index) => image.data.set(colourOf(value, greatest), 4 * index));
    Object.assign(canvas, { width: image.width, height: image.height });
    canvas.getContext("2d")?.putImageData(image, 0, 0);
    return canvas;
  };
}
