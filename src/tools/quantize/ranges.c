/* From a histogram to a range, and from that to a scale and a zero point. */
#include <math.h>

#include "tools/quantize/profile.h"

enum { SIDE = OXL_BINS_PER_SIGN, KL_BINS = 2048, KL_STRIDE = 16 };

/* The least magnitude in a bin. */
static double edge(int bin) {
  uint32_t bits = (uint32_t)(bin + OXL_BIN_OFFSET) << OXL_BIN_SHIFT;
  float magnitude;
  memcpy(&magnitude, &bits, sizeof magnitude);
  return magnitude;
}

static double count_at(const oxl_observation *o, int sign, int bin) {
  return (double)oxl_bin_count(o, sign * SIDE + bin);
}

static double count_nonzero(const oxl_observation *o) {
  double count = 0;
  for (int i = OXL_ZERO_BINS; i < SIDE; i++) count += count_at(o, 0, i) + count_at(o, 1, i);
  return count;
}

static bool is_two_sided(const oxl_observation *o, const oxl_quantize_settings *s) {
  return s->schema != OXL_ASYMMETRIC && (s->schema != OXL_SYMMETRIC_UINT8 || o->low < 0);
}

/* The magnitude that leaves so many elements outside, of the signs from `first` to `last`. */
static double leaving_out(const oxl_observation *o, int first, int last, double outside) {
  for (int i = SIDE - 1; i >= OXL_ZERO_BINS; i--) {
    double count = count_at(o, first, i) + (last > first ? count_at(o, last, i) : 0);
    if (count > outside) return edge(i + 1) - (edge(i + 1) - edge(i)) * outside / count;
    outside -= count;
  }
  return 0;
}

double oxl_typical_magnitude(const oxl_observation *o, double share) {
  return leaving_out(o, 0, 1, count_nonzero(o) * (1 - share));
}

static oxl_range by_percentile(const oxl_observation *o, const oxl_quantize_settings *s) {
  double outside = o->count * (1 - s->percentile), both = leaving_out(o, 0, 1, outside);
  if (is_two_sided(o, s)) return (oxl_range){-both, both};
  return (oxl_range){-leaving_out(o, 1, 1, outside), leaving_out(o, 0, 0, outside)};
}

/* ---- The least squared error ---- */

/* An error from clipping hits few elements and always the same way, so it does more harm than as
 * much noise from rounding. */
#define CLIPPING_WEIGHT 4.0

/* The best bound for those signs. The range is `factor` times as wide as it, plus `rest`. */
static double best_bound(const oxl_observation *o, int first, int last, double factor, double rest,
                         int bits) {
  double levels = ldexp(1, bits) - 1, noise = count_nonzero(o) / (12 * levels * levels);
  double count = 0, sum = 0, squares = 0, least = INFINITY, best = 0;
  for (int i = SIDE - 1; i >= OXL_ZERO_BINS; i--) {
    double bound = edge(i + 1), width = bound * factor + rest, middle = (edge(i) + bound) / 2;
    double error = CLIPPING_WEIGHT * (squares - 2 * bound * sum + bound * bound * count) +
                   noise * width * width;
    if (error < least) least = error, best = bound;
    double here = count_at(o, first, i) + (last > first ? count_at(o, last, i) : 0);
    count += here;
    sum += here * middle;
    squares += here * middle * middle;
  }
  return best;
}

static oxl_range by_squared_error(const oxl_observation *o, const oxl_quantize_settings *s,
                                  oxl_range range) {
  if (is_two_sided(o, s)) {
    double bound = best_bound(o, 0, 1, 2, 0, s->bits);
    return (oxl_range){-bound, bound};
  }
  for (int round = 0; round < 2; round++) {
    range.high = best_bound(o, 0, 0, 1, -range.low, s->bits);
    range.low = -best_bound(o, 1, 1, 1, range.high, s->bits);
  }
  return range;
}

/* ---- The least Kullback-Leibler divergence ---- */

/* Of the magnitudes up to `largest`. Zeros are always exact, so they are left out. */
static void equal_bins(const oxl_observation *o, double largest, double *bins) {
  memset(bins, 0, KL_BINS * sizeof *bins);
  for (int i = OXL_ZERO_BINS; i < SIDE; i++) {
    double count = count_at(o, 0, i) + count_at(o, 1, i), unit = KL_BINS / largest;
    double from = fmin(edge(i) * unit, KL_BINS - 1), to = fmin(edge(i + 1) * unit, KL_BINS);
    for (int k = (int)from; count > 0 && k < to; k++)
      bins[k] += count * (fmin(k + 1, to) - fmax(k, from)) / (to - from);
  }
}

/* Between the first `end` bins with all the rest in the last, and those bins merged to `levels`. */
static double divergence(const double *bins, int end, int levels) {
  double inside = 0, outside = 0, sum = 0;
  for (int i = 0; i < KL_BINS; i++) *(i < end ? &inside : &outside) += bins[i];
  for (int level = 0; level < levels; level++) {
    int from = level * end / levels, to = (level + 1) * end / levels, filled = 0;
    double merged = 0;
    for (int i = from; i < to; i++) merged += bins[i], filled += bins[i] > 0;
    for (int i = from; i < to; i++) {
      double p = (bins[i] + (i == end - 1 ? outside : 0)) / (inside + outside);
      if (p > 0)
        sum += p * log(p / (filled ? merged / filled / inside : 1e-3 / (inside + outside)));
    }
  }
  return sum;
}

static oxl_range by_divergence(const oxl_observation *o, const oxl_quantize_settings *s,
                               oxl_range range) {
  double bins[KL_BINS], largest = fmax(-range.low, range.high), least = INFINITY, best = largest;
  if (s->bits > 8) return range; /* It has more levels than there are bins. */
  equal_bins(o, largest, bins);
  int levels = is_two_sided(o, s) || fmin(-range.low, range.high) > largest / 4 ? 128 : 256;
  /* A few spikes, as a bias after ReLU makes, would ask for a range that cuts off much. */
  double lowest = oxl_typical_magnitude(o, 0.999);
  for (int end = KL_BINS; end >= levels && end * largest >= lowest * KL_BINS; end -= KL_STRIDE) {
    double found = divergence(bins, end, levels);
    if (found < least) least = found, best = largest * end / KL_BINS;
  }
  return (oxl_range){-best, best};
}

oxl_range oxl_choose_range(const oxl_observation *o, const oxl_quantize_settings *s) {
  oxl_range all = {fminf(o->low, 0), fmaxf(o->high, 0)}, range = all;
  double largest = fmax(-all.low, all.high);
  if (largest < edge(SIDE / 6) || largest >= edge(SIDE - 1)) return all; /* Off the histogram. */
  /* 16 bits round so finely that the greater risk is a value beyond all that were seen. */
  if (s->method == OXL_BY_MSE && s->bits > 8) return (oxl_range){2 * all.low, 2 * all.high};
  if (s->method == OXL_BY_MSE) range = by_squared_error(o, s, all);
  if (s->method == OXL_BY_PERCENTILE) range = by_percentile(o, s);
  if (s->method == OXL_BY_KL) range = by_divergence(o, s, all);
  range = (oxl_range){fmax(range.low, all.low), fmin(range.high, all.high)};
  return range.high > range.low ? range : all;
}

/* ---- Schemas ---- */

oxl_dtype oxl_activation_type(const oxl_quantize_settings *s) {
  if (s->schema == OXL_ASYMMETRIC) return s->bits == 8 ? OXL_U8 : OXL_U16;
  return s->bits == 8 ? OXL_I8 : OXL_I16;
}

float oxl_power_of_two_above(float scale) {
  int exponent;
  return frexpf(scale, &exponent) == 0.5F ? scale : ldexpf(1, exponent);
}

oxl_scaling oxl_scaling_for(oxl_range range, const oxl_quantize_settings *s) {
  double half = ldexp(1, s->bits - 1), steps = 2 * half - 1;
  if (!(range.high - range.low > 0x1p-30)) range.high = 1;
  if (s->schema == OXL_ASYMMETRIC) {
    float scale = (float)((range.high - range.low) / steps);
    return (oxl_scaling){scale, (int32_t)fmin(nearbyint(-range.low / scale), steps)};
  }
  if (s->schema == OXL_SYMMETRIC_UINT8 && range.low >= 0)
    return (oxl_scaling){(float)(range.high / steps), (int32_t)-half};
  float scale = (float)fmax(-range.low / half, range.high / (half - 1));
  return (oxl_scaling){s->schema == OXL_POWER2 ? oxl_power_of_two_above(scale) : scale};
}
