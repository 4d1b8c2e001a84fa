#include "tools/quantize/rounding.h"

#include <math.h>

#include "kernels/simd_bytes.h"
#include "tools/quantize/profile.h"

#define EACH_VECTOR(i, count) for (int64_t i = 0; (i) < (count); (i) += VF32_LANES)

OXL_INLINE vf32 magnitude(vf32 x) { return (vf32)((vu32)x & INT32_MAX); }

/* By their bits, so that NaN is the largest. */
OXL_INLINE vf32 larger(vf32 a, vf32 b) { return vf32_select((vi32)a > (vi32)b, a, b); }

OXL_INLINE vf32 nearest(vf32 x, float low, float high) {
  return vf32_min(vf32_max(x, vf32_splat(low)), vf32_splat(high)) + 0x1.8p23F - 0x1.8p23F;
}

OXL_INLINE void round_vector(const oxl_rounding *r, int64_t at, int64_t lanes, vf32 scale,
                             float low, float high) {
  vf32 w = vf32_load_n(r->weights + at, lanes), steps = nearest(w / scale, low, high);
  vi32 codes = __builtin_convertvector(steps, vi32);
  vf32_store_n(r->weights + at, steps * scale - w, lanes);
  if (r->bits <= 8) vu32_store_bytes((char *)r->codes + at, (vu32)codes, lanes);
  for (int i = 0; r->bits > 8 && i < oxl_min(lanes, VF32_LANES); i++)
    ((int16_t *)r->codes)[at + i] = (int16_t)codes[i];
}

/* The scale may be negative, so that the extreme weight gets the longer side of the type. Few bits
 * do better if that weight is a little off, so several scales are tried. */
static vf32 block_scale(const oxl_rounding *r, const float *w, int64_t rows, int64_t lanes) {
  float half = ldexpf(1, r->bits - 1);
  vf32 extreme = {0}, best = vf32_splat(1), most = {0};
  for (int64_t k = 0; k < rows; k++) {
    vf32 x = vf32_load_n(w + k * r->channels, lanes);
    extreme = vf32_select((vi32)magnitude(x) > (vi32)magnitude(extreme), x, extreme);
  }
  extreme = vf32_select(magnitude(extreme) < 0x1p-60F, vf32_splat(1), extreme);
  if (r->bits > 4) return magnitude(extreme) / (half - 1);
  for (int i = -3; i <= 3; i++) {
    vf32 inverse = -(half + 0.3F * (float)i) / extreme, products = {0}, squares = {0};
    for (int64_t k = 0; k < rows; k++) {
      vf32 x = vf32_load_n(w + k * r->channels, lanes),
           steps = nearest(x * inverse, -half, half - 1);
      products += x * steps;
      squares += steps * steps;
    }
    vf32 scale = products / vf32_max(squares, vf32_splat(1));
    vi32 better = ~(scale * products <= most);
    best = vf32_select(better, scale, best);
    most = vf32_select(better, scale * products, most);
  }
  return best;
}

static bool round_blocks(const oxl_rounding *r) {
  float half = ldexpf(1, r->bits - 1);
  vf32 largest = {0};
  for (int64_t first = 0; first < r->outer; first += r->block) EACH_VECTOR(c, r->channels) {
      int64_t rows = oxl_min(r->block, r->outer - first), lanes = r->channels - c;
      vf32 scale = block_scale(r, r->weights + first * r->channels + c, rows, lanes);
      largest = larger(largest, magnitude(scale));
      vf32_store_n(r->scales + first / r->block * r->channels + c, scale, lanes);
      for (int64_t k = first; k < first + rows; k++)
        round_vector(r, k * r->channels + c, lanes, scale, -half, half - 1);
    }
  return isfinite(vf32_fold(largest, larger)[0]);
}

static void raise_scales(const oxl_rounding *r, float levels) {
  const float *w = r->weights;
  for (int64_t k = 0; r->inner == 1 && k < r->outer; k++, w += r->channels)
    EACH_VECTOR(c, r->channels) {
      int64_t lanes = r->channels - c;
      vf32 scale = magnitude(vf32_load_n(w + c, lanes)) / levels;
      vf32_store_n(r->scales + c, larger(scale, vf32_load_n(r->scales + c, lanes)), lanes);
    }
  for (int64_t row = 0; r->inner > 1 && row < r->outer * r->channels; row++, w += r->inner) {
    vf32 largest = {0};
    EACH_VECTOR(i, r->inner) largest = larger(largest, magnitude(vf32_load_n(w + i, r->inner - i)));
    float *scale = &r->scales[row % r->channels];
    *scale = larger(vf32_fold(largest, larger) / levels, vf32_splat(*scale))[0];
  }
}

/* Neighbouring pixels are alike, so errors that add up to nothing do the least harm. The weights
 * that were nearest to a tie are rounded the other way until they do. The rest is given back. */
static float cancel_errors(float *errors, int8_t *codes, int64_t count, float scale, float levels,
                           float sum) {
  for (int64_t i = 0; i < count; i++) sum += errors[i];
  while (fabsf(sum) > 0.55F * scale) {
    float sign = sum > 0 ? 1 : -1, most = 0;
    int64_t chosen = -1;
    for (int64_t i = 0; i < count; i++)
      if (errors[i] * sign > most && (float)codes[i] * sign > -levels)
        most = errors[chosen = i] * sign;
    if (chosen < 0) break;
    codes[chosen] = (int8_t)(codes[chosen] - (int)sign);
    errors[chosen] -= sign * scale;
    sum -= sign * scale;
  }
  return sum;
}

bool oxl_round_weights(const oxl_rounding *r) {
  if (r->block) return round_blocks(r);
  float levels = ldexpf(1, r->bits - 1) - 1, largest = 0;
  raise_scales(r, levels);
  for (int64_t c = 0; c < r->channels; c++) {
    if (!isfinite(r->scales[c])) return false;
    largest = fmaxf(largest, r->scales[c]);
  }
  for (int64_t c = 0; c < r->channels; c++) {
    float scale = r->per_tensor ? largest : r->scales[c];
    scale = fmaxf(scale, largest > 0 ? 0x1p-36F : 0x1p-16F);
    r->scales[c] = r->power_of_two ? oxl_power_of_two_above(scale) : scale;
  }
  for (int64_t k = 0; r->inner == 1 && k < r->outer; k++) EACH_VECTOR(c, r->channels) {
      vf32 scale = vf32_load_or(r->scales + c, r->channels - c, vf32_splat(1));
      round_vector(r, k * r->channels + c, r->channels - c, scale, -levels, levels);
    }
  for (int64_t row = 0; r->inner > 1 && row < r->outer * r->channels; row++) {
    vf32 scale = vf32_splat(r->scales[row % r->channels]);
    EACH_VECTOR(i, r->inner)
    round_vector(r, row * r->inner + i, r->inner - i, scale, -levels, levels);
    bool colours = r->inner <= 4 * r->taps; /* These are alike too. */
    float rest = 0;
    for (int64_t at = row * r->inner; r->taps > 1 && r->bits <= 8 && at < (row + 1) * r->inner;
         at += r->taps)
      rest = cancel_errors(r->weights + at, (int8_t *)r->codes + at, r->taps, scale[0], levels,
                           colours ? rest : 0);
  }
  return true;
}

void oxl_scale_matrix(float *matrix, int64_t rows, int64_t columns, const float *by_row,
                      const float *by_column) {
  for (int64_t row = 0; (by_row || by_column) && row < rows; row++, matrix += columns)
    EACH_VECTOR(i, columns) {
      vf32 x = vf32_load_n(matrix + i, columns - i) * (by_row ? by_row[row] : 1);
      vf32_store_n(matrix + i, by_column ? x * vf32_load_n(by_column + i, columns - i) : x,
                   columns - i);
    }
}

void oxl_subtract_product(float *from, const float *matrix, int64_t rows, int64_t columns,
                          const float *vector, bool along_rows) {
  for (int64_t row = 0; row < rows; row++, matrix += columns) {
    vf32 sum = {0};
    EACH_VECTOR(i, columns) {
      int64_t lanes = columns - i;
      vf32 x = vf32_load_n(matrix + i, lanes);
      if (along_rows)
        sum += x * vf32_load_n(vector + i, lanes);
      else
        vf32_store_n(from + i, vf32_load_n(from + i, lanes) - x * vector[row], lanes);
    }
    if (along_rows) from[row] -= vf32_fold(sum, vf32_add)[0];
  }
}
