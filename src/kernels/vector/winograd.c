/* A tile of 4 evaluates at 0, ±A, ±B and infinity. These points round less than ±1 and ±2. */
#include "kernels/winograd.h"

#include "kernels/convert.h"
#include "kernels/gemm.h"
#include "kernels/simd_math.h"

#define A 0.70710678F
#define B 1.41421356F

enum { MAX_SPAN = 6, PANEL_WIDTH = VF32_PANEL_VECTORS * VF32_LANES };

OXL_INLINE vf32 plus_times(vf32 a, float factor, vf32 b) {
  return vf32_fma(vf32_splat(factor), b, a);
}

/* The three transforms work along one axis, in place, on items `step` apart. */
OXL_INLINE void spread_weights(vf32 *g, const int64_t step, const int outputs) {
  vf32 first = g[0], middle = g[step], last = g[2 * step];
  if (outputs == 2) {
    g[step] = (first + last + middle) * 0.5F;
    g[2 * step] = (first + last - middle) * 0.5F;
  } else {
    /* Nothing is fused, so that every instruction set gives the same weights. */
    vf32 near = first + 0.5F * last, far = first + 2 * last;
    g[step] = (near + A * middle) * (-1 / 1.5F);
    g[2 * step] = (near - A * middle) * (-1 / 1.5F);
    g[3 * step] = (far + B * middle) * (1 / 6.0F);
    g[4 * step] = (far - B * middle) * (1 / 6.0F);
  }
  g[(outputs + 1) * step] = last;
}

OXL_INLINE void spread_inputs(vf32 *d, const int64_t step, const int outputs) {
  vf32 d0 = d[0], d1 = d[step], d2 = d[2 * step], d3 = d[3 * step];
  if (outputs == 2) {
    d[0] = d0 - d2;
    d[step] = d2 + d1;
    d[2 * step] = d2 - d1;
    d[3 * step] = d3 - d1;
    return;
  }
  vf32 d4 = d[4 * step], d5 = d[5 * step];
  vf32 near_even = plus_times(d4, -2, d2), near_odd = plus_times(d3, -2, d1);
  vf32 far_even = plus_times(d4, -0.5F, d2), far_odd = plus_times(d3, -0.5F, d1);
  d[0] = plus_times(d0 + d4, -2.5F, d2);
  d[step] = plus_times(near_even, A, near_odd);
  d[2 * step] = plus_times(near_even, -A, near_odd);
  d[3 * step] = plus_times(far_even, B, far_odd);
  d[4 * step] = plus_times(far_even, -B, far_odd);
  d[5 * step] = plus_times(d1 + d5, -2.5F, d3);
}

OXL_INLINE void gather_products(vf32 *m, const int64_t step, const int outputs) {
  vf32 near_sum = m[step] + m[2 * step], near_gap = m[step] - m[2 * step];
  if (outputs == 2) {
    m[0] += near_sum;
    m[step] = near_gap + m[3 * step];
    return;
  }
  vf32 far_sum = m[3 * step] + m[4 * step], far_gap = m[3 * step] - m[4 * step];
  m[0] += near_sum + far_sum;
  m[step] = plus_times(near_gap * A, B, far_gap);
  m[2 * step] = plus_times(far_sum + far_sum, 0.5F, near_sum);
  m[3 * step] = plus_times(plus_times(m[5 * step], A / 2, near_gap), 2 * B, far_gap);
}

/* Calls function(arguments, height, width) with the last two as constants. */
#define WITH_TILE(tile, function, ...) \
  if ((tile).height == 4)              \
    function(__VA_ARGS__, 4, 4);       \
  else if ((tile).width == 4)          \
    function(__VA_ARGS__, 2, 4);       \
  else                                 \
    function(__VA_ARGS__, 2, 2)

OXL_INLINE void transform_filters(float *out, int64_t point_pitch, const vf32 *window,
                                  const int height, const int width) {
  const int down = height + 2, across = width + 2;
  vf32 g[MAX_SPAN * MAX_SPAN];
  OXL_EACH (y, 3) {
    OXL_EACH (x, 3) g[y * MAX_SPAN + x] = window[y * 3 + x];
    spread_weights(&g[(int64_t)y * MAX_SPAN], 1, width);
  }
  OXL_EACH (x, across) {
    spread_weights(&g[x], MAX_SPAN, height);
    OXL_EACH (y, down) vf32_store(out + (y * across + x) * point_pitch, g[y * MAX_SPAN + x]);
  }
}

OXL_KERNEL(winograd_weights) {
  enum { CHUNK = 16, LONGEST = CHUNK * 9 };
  const oxl_winograd_weights_params *p = params;
  int64_t first = task * p->width, count = oxl_min(p->width, p->filters - first);
  int64_t pitch = oxl_round_up(count, p->lanes), taps = 9;
  int64_t size = (int64_t)oxl_dtype_size((oxl_dtype)p->dtype);
  float *panel = (float *)operands[0] + first * oxl_winograd_points(p->tile) * p->channels;
  for (int64_t channel = 0; channel < p->channels; channel += CHUNK)
    for (int64_t col = 0; col < pitch; col += VF32_LANES) {
      float by_filter[VF32_LANES][LONGEST];
      vf32 by_tap[LONGEST];
      int64_t channels = oxl_min(CHUNK, p->channels - channel);
      for (int64_t i = 0; i < VF32_LANES; i++)
        if (col + i < count)
          oxl_convert(
              OXL_F32, by_filter[i], (oxl_dtype)p->dtype,
              (char *)operands[1] + ((first + col + i) * p->channels + channel) * taps * size,
              channels * taps);
        else
          memset(by_filter[i], 0, sizeof by_filter[i]);
      oxl_copy_plane((oxl_plane){(char *)by_tap, VF32_LANES, 1},
                     (oxl_plane){(char *)by_filter, 1, LONGEST}, channels * taps, VF32_LANES, 4);
      for (int64_t i = 0; i < channels; i++) {
        WITH_TILE(p->tile, transform_filters, panel + (channel + i) * pitch + col,
                  p->channels * pitch, by_tap + i * taps);
      }
    }
}

/* Neighbouring tiles of one row, by their first output. */
typedef struct {
  int64_t image, y, x, count;
} tile_run;

static tile_run run_at(const oxl_winograd_params *p, int64_t tile, int64_t most) {
  int64_t across = oxl_ceil_div(p->x.output, p->tile.width);
  int64_t down = oxl_ceil_div(p->y.output, p->tile.height), row = tile / across;
  return (tile_run){row / down, row % down * p->tile.height, tile % across * p->tile.width,
                    oxl_min(most, across - tile % across)};
}

/* Bit i is set where start + i lies in [0, size). */
OXL_INLINE uint32_t bits_within(int64_t start, int64_t size, int64_t span) {
  int64_t first = oxl_min(span, oxl_max(0, -start)), end = oxl_min(span, oxl_max(0, size - start));
  return ((1U << end) - 1) >> first << first;
}

typedef struct {
  const float *image;
  int64_t corner, row_stride, pixel_stride; /* The corner may lie outside the image. */
  uint32_t rows, cols;                      /* Those that lie inside. */
  float *out;
  int64_t point_pitch;
} input_tile;

OXL_INLINE void transform_channels(input_tile t, int64_t channel, int64_t lanes, const bool whole,
                                   const int height, const int width) {
  const int down = height + 2, across = width + 2;
  vf32 d[MAX_SPAN * MAX_SPAN];
  int64_t offset = t.corner + channel;
  OXL_EACH (y, down) {
    OXL_EACH (x, across)
      d[y * MAX_SPAN + x] = whole || (t.rows >> y & t.cols >> x & 1)
                                ? vf32_load_n(t.image + (offset + x * t.pixel_stride), lanes)
                                : (vf32){0};
    spread_inputs(&d[(int64_t)y * MAX_SPAN], 1, width);
    offset += t.row_stride;
  }
  OXL_EACH (x, across) {
    spread_inputs(&d[x], MAX_SPAN, height);
    OXL_EACH (y, down)
      vf32_store(t.out + (y * across + x) * t.point_pitch + channel, d[y * MAX_SPAN + x]);
  }
}

OXL_INLINE void transform_tile(input_tile t, int64_t channels, const int height, const int width) {
  int64_t channel = 0;
  if (t.rows + 1 == 1U << (height + 2) && t.cols + 1 == 1U << (width + 2))
    for (; channels - channel >= VF32_LANES; channel += VF32_LANES)
      transform_channels(t, channel, VF32_LANES, true, height, width);
  for (; channels - channel >= VF32_LANES; channel += VF32_LANES)
    transform_channels(t, channel, VF32_LANES, false, height, width);
  if (channel < channels) transform_channels(t, channel, channels - channel, false, height, width);
}

static void transform_inputs(const oxl_winograd_params *p, const float *x, tile_run run,
                             float *out) {
  int64_t top = run.y - p->y.pad_before, left = run.x - p->x.pad_before;
  input_tile t = {x + run.image * p->image_stride, .row_stride = p->y.input_stride,
                  .pixel_stride = p->x.input_stride,
                  .rows = bits_within(top, p->y.input, oxl_winograd_span(p->tile.height)),
                  .point_pitch = oxl_round_up(p->channels, 16)};
  for (int64_t i = 0; i < run.count; i++, left += p->tile.width) {
    t.corner = top * t.row_stride + left * t.pixel_stride;
    t.cols = bits_within(left, p->x.input, oxl_winograd_span(p->tile.width));
    t.out = out + i * oxl_winograd_pitch(p->tile, p->channels);
    WITH_TILE(p->tile, transform_tile, t, p->channels);
  }
}

typedef struct {
  const oxl_winograd_params *p;
  const float *image, *weights;
  const oxl_plane *planes; /* Of the tile's first row. */
  const float *products;
  int64_t y, x, rows, cols;
} output_tile;

/* Undoes spread_weights. */
static void recover_weights(vf32 *g, int64_t step, int64_t outputs) {
  g[step] = (g[step] - g[2 * step]) * (outputs == 2 ? 1 : -0.75F / A);
  g[2 * step] = g[(outputs + 1) * step];
}

/* The transforms would spread a NaN or an infinity to outputs whose windows do not hold it. So a
 * tile that meets one is convolved the plain way, for one vector of filters. */
static __attribute__((noinline)) void convolve_plainly(const output_tile *t, int64_t col,
                                                       vf32 *sums) {
  const oxl_winograd_params *p = t->p;
  int64_t across = oxl_winograd_span(p->tile.width), points = oxl_winograd_points(p->tile);
  int64_t first = col / PANEL_WIDTH * PANEL_WIDTH;
  int64_t pitch = oxl_round_up(oxl_min(PANEL_WIDTH, p->filters.count - first), VF32_LANES);
  const float *weights = t->weights + first * points * p->channels + (col - first);
  memset(sums, 0, sizeof(vf32[MAX_SPAN * MAX_SPAN]));
  for (int64_t channel = 0; channel < p->channels; channel++) {
    vf32 g[MAX_SPAN * MAX_SPAN] = {0};
    for (int64_t i = 0; i < points; i++)
      g[i] = vf32_load(weights + (i * p->channels + channel) * pitch);
    for (int64_t i = 0; i < points; i += across) recover_weights(g + i, 1, p->tile.width);
    for (int64_t i = 0; i < 3; i++) recover_weights(g + i, across, p->tile.height);
    for (int64_t y = 0; y < t->rows; y++) {
      oxl_taps rows = oxl_taps_within(&p->y, t->y + y, 0, p->y.input);
      for (int64_t x = 0; x < oxl_min(t->cols, p->tile.width); x++) {
        oxl_taps cols = oxl_taps_within(&p->x, t->x + x, 0, p->x.input);
        for (int64_t r = rows.begin; r < rows.end; r++)
          for (int64_t c = cols.begin; c < cols.end; c++)
            sums[y * MAX_SPAN + x] +=
                g[r * across + c] * t->image[(rows.origin + r) * p->y.input_stride +
                                             (cols.origin + c) * p->x.input_stride + channel];
      }
    }
  }
}

OXL_INLINE float *pixel_in(const output_tile *t, int operand, int64_t y, int64_t x, int64_t col) {
  const oxl_plane *plane = &t->planes[operand];
  return (float *)plane->data + y * t->p->epilogue.strides[operand].batch[1] +
         (t->x + x) * plane->row_stride + col;
}

OXL_INLINE void finish_filters(const output_tile *t, const float *products, int64_t col,
                               int64_t lanes, const bool whole, const int height, const int width) {
  const oxl_epilogue *e = &t->p->epilogue;
  const int down = height + 2, across = width + 2;
  vf32 m[MAX_SPAN * MAX_SPAN];
  OXL_EACH (y, down) {
    OXL_EACH (x, across)
      m[y * MAX_SPAN + x] = vf32_load(products + (int64_t)(y * across + x) * PANEL_WIDTH);
    gather_products(&m[(int64_t)y * MAX_SPAN], 1, width);
  }
  OXL_EACH (x, width) gather_products(&m[x], MAX_SPAN, height);
  const vf32 *bottom = &m[(int64_t)(height - 1) * MAX_SPAN];
  vf32 corners =
      m[0] + m[width - 1] + (bottom[0] + bottom[width - 1]); /* Each input reaches one. */
  if (__builtin_expect(vi32_any(vf32_is_nan(corners * 0)), 0)) {
    vf32 sums[MAX_SPAN * MAX_SPAN];
    convolve_plainly(t, col, sums);
    OXL_EACH (y, height)
      OXL_EACH (x, width) m[y * MAX_SPAN + x] = sums[y * MAX_SPAN + x];
  }
#define EACH_OUTPUT     \
  OXL_EACH (y, height)  \
    OXL_EACH (x, width) \
      if (whole || (y < t->rows && x < t->cols))
  for (int i = 1; i <= e->addend_count; i++)
    EACH_OUTPUT m[y * MAX_SPAN + x] += vf32_load_n(pixel_in(t, i, y, x, col), lanes);
  if (e->clamps)
    OXL_EACH (y, height)
      OXL_EACH (x, width)
        m[y * MAX_SPAN + x] =
            vf32_clamp(m[y * MAX_SPAN + x], vf32_splat(e->low), vf32_splat(e->high));
  float *out = pixel_in(t, 0, 0, 0, col);
  int64_t row_stride = e->strides[0].batch[1], pixel_stride = t->planes[0].row_stride;
  EACH_OUTPUT vf32_store_n(out + y * row_stride + x * pixel_stride, m[y * MAX_SPAN + x], lanes);
}

OXL_INLINE void finish_tile(const output_tile *t, int64_t col, int64_t cols, const int height,
                            const int width) {
  int64_t i = 0;
  if (t->rows >= height && t->cols >= width)
    for (; cols - i >= VF32_LANES; i += VF32_LANES)
      finish_filters(t, t->products + i, col + i, VF32_LANES, true, height, width);
  for (; i < cols; i += VF32_LANES)
    finish_filters(t, t->products + i, col + i, cols - i, false, height, width);
}

static void finish_run(const oxl_winograd_params *p, void *const *operands, tile_run run,
                       const float *products, int64_t col, int64_t cols, void *scratch) {
  const oxl_epilogue *e = &p->epilogue;
  oxl_plane planes[OXL_MAX_ADDENDS + OXL_MAX_LEAVES];
  int64_t row = run.image * p->y.output + run.y;
  void *const *ends = operands + OXL_WINOGRAD_OWN_OPERANDS;
  oxl_epilogue_planes(e, &p->batch, row, ends, planes);
  output_tile t = {p,           (const float *)operands[0] + run.image * p->image_stride,
                   operands[1], planes,
                   .y = run.y,  .rows = oxl_min(p->tile.height, p->y.output - run.y)};
  for (int64_t i = 0; i < run.count; i++) {
    t.products = products + i * oxl_winograd_pitch(p->tile, PANEL_WIDTH);
    t.x = run.x + i * p->tile.width;
    t.cols = p->x.output - t.x;
    WITH_TILE(p->tile, finish_tile, &t, col, cols);
  }
  int64_t pixels = oxl_min(run.count * p->tile.width, p->x.output - run.x);
  for (int64_t y = 0; e->formula.instruction_count && y < t.rows; y++) {
    oxl_epilogue_planes(e, &p->batch, row + y, ends, planes);
    oxl_run_epilogue_formula(e, planes, run.x, col, pixels, cols, scratch);
  }
}

OXL_KERNEL(winograd) {
  const oxl_winograd_params *p = params;
  int64_t blocks = oxl_split_tasks(p->tiles), points = oxl_winograd_points(p->tile);
  int64_t first = oxl_split_begin(p->tiles, task % blocks);
  int64_t count = oxl_split_end(p->tiles, task % blocks) - first;
  int64_t input_pitch = oxl_winograd_pitch(p->tile, p->channels);
  int64_t product_pitch = oxl_winograd_pitch(p->tile, PANEL_WIDTH);
  int64_t depth = oxl_round_up(p->channels, 16);
  float *inputs = scratch, *products = inputs + p->tiles.per_task * input_pitch;
  tile_run run;
  for (int64_t i = 0; i < count; i += run.count) {
    run = run_at(p, first + i, count - i);
    transform_inputs(p, operands[0], run, inputs + i * input_pitch);
  }
  for (int64_t col = oxl_split_begin(p->filters, task / blocks);
       col < oxl_split_end(p->filters, task / blocks); col += PANEL_WIDTH) {
    int64_t cols = oxl_min(PANEL_WIDTH, p->filters.count - col);
    int64_t pitch = oxl_round_up(cols, VF32_LANES);
    const float *panel = (const float *)operands[1] + col * points * p->channels;
    for (int64_t point = 0; point < points; point++) {
      const float *weights = panel + point * p->channels * pitch;
      oxl_gemm_block_of_b b = {.floats = weights,
                               .k_end = p->channels,
                               .cols = pitch,
                               .next = weights + p->channels * pitch,
                               .bits = 32};
      oxl_gemm_block((oxl_plane){(char *)(products + point * PANEL_WIDTH), product_pitch, 1},
                     (oxl_plane){(char *)(inputs + point * depth), input_pitch, 1}, &b, count);
    }
    for (int64_t i = 0; i < count; i += run.count) {
      run = run_at(p, first + i, count - i);
      finish_run(p, operands, run, products + i * product_pitch, col, cols,
                 products + p->tiles.per_task * product_pitch);
    }
  }
}
