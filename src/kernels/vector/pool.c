#include "kernels/chain.h"
#include "kernels/pooling.h"
#include "kernels/simd_math.h"

enum { MOST_VECTORS = 4 };

typedef struct {
  const void *input;
  int64_t corner; /* The offset of the first tap inside the input. */
  int64_t counts[3], steps[3];
  float divisor;
} window;

OXL_INLINE void pool_channels(const window *w, int64_t channel, float *out, int64_t lanes,
                              const int vectors, const bool maximum) {
  vf32 results[MOST_VECTORS];
  OXL_UNROLL for (int v = 0; v < vectors; v++) results[v] = maximum ? -VF32_INFINITY : (vf32){0};
  for (int64_t z = 0; z < w->counts[0]; z++)
    for (int64_t y = 0; y < w->counts[1]; y++)
      for (int64_t x = 0; x < w->counts[2]; x++) {
        const float *in = (const float *)w->input + w->corner + z * w->steps[0] + y * w->steps[1] +
                          x * w->steps[2] + channel;
        OXL_UNROLL for (int v = 0; v < vectors; v++) {
          vf32 next = vf32_load_n(in + (int64_t)v * VF32_LANES, lanes);
          results[v] = maximum ? vf32_max(next, results[v]) : results[v] + next;
        }
      }
  OXL_UNROLL for (int v = 0; v < vectors; v++)
      vf32_store_n(out + channel + (int64_t)v * VF32_LANES,
                   maximum ? results[v] : results[v] / w->divisor, lanes);
}

OXL_INLINE void pool_pixel(const window *w, int64_t channels, float *out, const bool maximum) {
  const int64_t wide = (int64_t)MOST_VECTORS * VF32_LANES;
  int64_t channel = 0;
  for (; channels - channel >= wide; channel += wide)
    pool_channels(w, channel, out, VF32_LANES, MOST_VECTORS, maximum);
  for (; channel < channels; channel += VF32_LANES)
    pool_channels(w, channel, out, channels - channel, 1, maximum);
}

/* Flipping the top bit puts signed bytes in the order of unsigned ones. */
OXL_INLINE void max_of_bytes(const window *w, int64_t channels, uint8_t *out, uint8_t flip,
                             const int width) {
  for (int64_t channel = 0; channel < channels; channel += width) {
    channel = oxl_min(channel, channels - width); /* The last stretch overlaps the one before. */
    uint8_t best[sizeof(vf32)] = {0};
    for (int64_t z = 0; z < w->counts[0]; z++)
      for (int64_t y = 0; y < w->counts[1]; y++)
        for (int64_t x = 0; x < w->counts[2]; x++) {
          const uint8_t *in = (const uint8_t *)w->input + w->corner + z * w->steps[0] +
                              y * w->steps[1] + x * w->steps[2] + channel;
          for (int i = 0; i < width; i++) {
            uint8_t next = in[i] ^ flip;
            best[i] = next > best[i] ? next : best[i];
          }
        }
    for (int i = 0; i < width; i++) out[channel + i] = best[i] ^ flip;
  }
}

static void pool_bytes(const window *w, int64_t channels, uint8_t *out, uint8_t flip) {
  if (channels >= (int64_t)sizeof(vf32))
    max_of_bytes(w, channels, out, flip, sizeof(vf32));
  else if (channels >= 8)
    max_of_bytes(w, channels, out, flip, 8);
  else
    max_of_bytes(w, channels, out, flip, 1);
}

/* Places the window along one axis, and gives its share of the divisor. */
OXL_INLINE int64_t place(const oxl_pool_params *p, int i, int64_t position, window *w) {
  const oxl_window_axis *axis = &p->axes[i];
  oxl_taps taps = oxl_taps_within(axis, position, 0, axis->input);
  w->counts[i] = taps.end - taps.begin;
  w->steps[i] = axis->dilation * axis->input_stride;
  if (w->counts[i]) w->corner += (taps.origin + taps.begin * axis->dilation) * axis->input_stride;
  return oxl_pool_divisor(p->pooling, axis, position);
}

/* Places it along all axes but the last. */
OXL_INLINE window place_row(const oxl_pool_params *p, const void *input, int64_t row) {
  int64_t depth = p->axes[0].output, height = p->axes[1].output;
  window w = {input, row / (depth * height) * p->image_stride};
  w.divisor = (float)place(p, 0, row / height % depth, &w);
  w.divisor *= (float)place(p, 1, row % height, &w);
  return w;
}

void OXL_ISA(oxl_pool_some_rows)(const void *params, void *const *operands, int64_t begin,
                                 int64_t end, __attribute__((unused)) void *scratch) {
  const oxl_pool_params *p = params;
  const int64_t width = p->axes[2].output;
  for (int64_t row = begin; row < end; row++) {
    const window rows = place_row(p, operands[1], row);
    for (int64_t x = 0, at = row * width * p->channels; x < width; x++, at += p->channels) {
      window w = rows;
      w.divisor *= (float)place(p, 2, x, &w);
      if (p->dtype != OXL_F32)
        pool_bytes(&w, p->channels, (uint8_t *)operands[0] + at, p->dtype == OXL_I8 ? 0x80 : 0);
      else if (p->pooling == OXL_POOL_MAX)
        pool_pixel(&w, p->channels, (float *)operands[0] + at, true);
      else
        pool_pixel(&w, p->channels, (float *)operands[0] + at, false);
    }
  }
}

OXL_KERNEL(pool) {
  oxl_split rows = ((const oxl_pool_params *)params)->rows;
  OXL_ISA(oxl_pool_some_rows)
  (params, operands, oxl_split_begin(rows, task), oxl_split_end(rows, task), scratch);
}

/* ---- Along rows. The window's rows become one line, and the window then slides along that. ----
 */

OXL_INLINE void fill_neutral(float *line, int64_t count, const bool maximum) {
  for (int64_t i = 0; i < count; i += VF32_LANES)
    vf32_store(line + i, maximum ? -VF32_INFINITY : (vf32){0});
}

/* The line gets `span` pixels from column `origin` on. */
OXL_INLINE void merge_rows(const oxl_pool_params *p, window w, int64_t origin, int64_t span,
                           float *line, const bool maximum) {
  int64_t begin = oxl_min(span, oxl_max(0, -origin));
  int64_t end = oxl_max(begin, oxl_min(span, p->axes[2].input - origin));
  fill_neutral(line, begin * p->channels, maximum);
  if (begin < end) w.corner += (origin + begin) * p->channels;
  w.counts[2] = 1;
  w.divisor = 1;
  pool_pixel(&w, (end - begin) * p->channels, line + begin * p->channels, maximum);
  fill_neutral(line + end * p->channels, (span - end) * p->channels, maximum);
}

OXL_INLINE void slide(const oxl_pool_params *p, float *line, float *restrict out, int64_t pixels,
                      const bool maximum) {
  const oxl_window_axis *axis = &p->axes[2];
  const int64_t channels = p->channels, step = axis->stride * channels;
  window w = {line, 0, {1, 1, axis->size}, {0, 0, axis->dilation * channels}, 1};
  if (axis->stride > VF32_LANES) {
    for (int64_t i = 0; i < pixels * channels; i++) {
      const float *tap = line + i / channels * step + i % channels;
      out[i] = *tap;
      for (int64_t t = 1; t < axis->size; t++) {
        float next = *(tap += w.steps[2]);
        out[i] = !maximum ? out[i] + next : next > out[i] ? next : out[i];
      }
    }
    return;
  }
  /* Every position costs little more than the wanted ones. */
  pool_pixel(&w, (pixels - 1) * step + channels, axis->stride == 1 ? out : line, maximum);
  if (axis->stride == 2 && channels == 1)
    for (int64_t x = 0; x < pixels; x += VF32_LANES) {
      vf32 evens = vf32_evens(vf32_load(line + 2 * x), vf32_load(line + 2 * x + VF32_LANES));
      vf32_store_n(out + x, evens, pixels - x);
    }
  else if (axis->stride > 1)
    for (int64_t c = 0; c < channels; c++)
      for (int64_t x = 0; x < pixels; x++) out[x * channels + c] = line[x * step + c];
}

OXL_INLINE void pool_pieces(const oxl_pool_params *p, void *const *operands, int64_t task,
                            float *divisors, const bool maximum) {
  const oxl_window_axis *axis = &p->axes[2];
  const int64_t piece = oxl_pool_piece(axis, p->channels);
  float *line = divisors + OXL_POOL_ROW_FLOATS;
  for (int64_t first = 0; first < axis->output; first += piece) {
    int64_t pixels = oxl_min(piece, axis->output - first), floats = pixels * p->channels;
    int64_t span = (pixels - 1) * axis->stride + (axis->size - 1) * axis->dilation + 1;
    for (int64_t x = 0; !maximum && x < pixels; x++)
      vf32_store(divisors + x * p->channels,
                 vf32_splat((float)oxl_pool_divisor(p->pooling, axis, first + x)));
    for (int64_t row = oxl_split_begin(p->rows, task); row < oxl_split_end(p->rows, task); row++) {
      float *out = (float *)operands[0] + (row * axis->output + first) * p->channels;
      window w = place_row(p, operands[1], row);
      merge_rows(p, w, first * axis->stride - axis->pad_before, span, line, maximum);
      slide(p, line, out, pixels, maximum);
      for (int64_t i = 0; !maximum && i < floats; i += VF32_LANES)
        vf32_store_n(out + i,
                     vf32_load_n(out + i, floats - i) / (vf32_load(divisors + i) * w.divisor),
                     floats - i);
    }
  }
}

OXL_KERNEL(pool_rows) {
  const oxl_pool_params *p = params;
  if (p->pooling == OXL_POOL_MAX)
    pool_pieces(p, operands, task, scratch, true);
  else
    pool_pieces(p, operands, task, scratch, false);
}
