/** A tensor in a few numbers and bars. */
import type { JSX } from "preact";
import type { Statistics } from "../core/types";
import { counted, formatCount, formatNumber } from "../ui/format";

export function Figures({ statistics }: { statistics: Statistics }): JSX.Element {
  const { finite, min, max, mean, deviation, nans, infinities } = statistics;
  const figures = { Smallest: min, Largest: max, Mean: mean, "Std. dev.": deviation };
  const faults = [
    nans && `${formatCount(nans)} NaN`,
    infinities && `${formatCount(infinities)} infinite`,
  ];
  return (
    <>
      {nans + infinities > 0 && (
        <p class="notice problem">
          Not every value is a finite number: {faults.filter(Boolean).join(", ")}.
        </p>
      )}
      {finite > 0 && (
        <dl class="figures">
          {Object.entries(figures).map(([name, number]) => (
            <div key={name}>
              <dt class="muted">{name}</dt>
              <dd class="mono" title={String(number)}>
                {formatNumber(number)}
              </dd>
            </div>
          ))}
        </dl>
      )}
    </>
  );
}

export function Histogram({ statistics }: { statistics: Statistics }): JSX.Element | null {
  const { histogram, min, max } = statistics;
  if (histogram.length < 2) return null;
  const tallest = Math.max(...histogram);
  const edge = (bin: number): string =>
    formatNumber(min + (max / histogram.length - min / histogram.length) * bin, 3);
  return (
    <div>
      <div class="histogram" role="img" aria-label="Histogram">
        {histogram.map((count, bin) => (
          <div key={bin} title={`${counted(count, "value")} from ${edge(bin)} to ${edge(bin + 1)}`}>
            {count > 0 && <div style={{ height: `${(100 * count) / tallest}%` }} />}
          </div>
        ))}
      </div>
      <div class="histogram-range mono muted">
        <span>{formatNumber(min, 3)}</span>
        <span>{formatNumber(max, 3)}</span>
      </div>
    </div>
  );
}
