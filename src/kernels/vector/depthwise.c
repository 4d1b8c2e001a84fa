#include "kernels/chain.h"
#include "kernels/simd_math.h"

enum {
  WIDTH = OXL_DEPTHWISE_TILE,
  HEIGHT = VF32_REGISTERS == 32 ? 2 : 1,
  LARGEST_UNROLLED = 7,
  MOST_ROWS = 8,
  MOST_COLUMNS = 24
};

/* A strip is a few columns of some output rows, for a block of channels. It is worked downwards a
 * tile at a time, so that the rows which tiles share stay in the first-level cache. */
typedef struct {
  const oxl_depthwise_params *p;
  const float *image, *weights, *bias; /* These and `out` start at the block's first channel. */
  float *out;
  int64_t x, y, pixels, rows, channels;
} strip;

static const float zeros[OXL_DEPTHWISE_BLOCK];

#define EACH_SUM       \
  OXL_EACH (r, HEIGHT) \
    OXL_EACH (i, WIDTH)

/* Each pixel is reached through a table, in which the border is a row of zeros and results past
 * the edge go to a spare row. So the arithmetic has no branches. */
typedef struct {
  uintptr_t in[MOST_ROWS][MOST_COLUMNS];
  float *out[HEIGHT][WIDTH];
} pixel_table;

OXL_INLINE vf32 load_pixel(uintptr_t pixel, int64_t channel, int64_t lanes) {
  return vf32_load_n((const float *)pixel + channel, lanes);  // NOLINT(performance-no-int-to-ptr)
}

OXL_INLINE void add_square(vf32 sums[][WIDTH], const pixel_table *table, const float *weights,
                           vi32 places, int64_t channel, int64_t lanes, const int size,
                           const int stride, const bool grouped) {
  vf32 taps[LARGEST_UNROLLED][LARGEST_UNROLLED];
  OXL_EACH (row, (HEIGHT - 1) * stride + size) {
    if (row < size)
      OXL_EACH (tap, size)
        taps[row][tap] = vf32_load(weights + (int64_t)(row * size + tap) * VF32_LANES);
    OXL_EACH (column, (WIDTH - 1) * stride + size) {
      vf32 x = load_pixel(table->in[row][column], channel, lanes);
      if (grouped) x = vf32_fetch(x, places);
      EACH_SUM {
        int down = row - r * stride, across = column - i * stride;
        if (down >= 0 && down < size && across >= 0 && across < size)
          sums[r][i] = vf32_fma(x, taps[down][across], sums[r][i]);
      }
    }
  }
}

OXL_INLINE void add_any(vf32 *sums, const strip *s, int64_t y, const float *weights,
                        int64_t channel, int64_t lanes) {
  const oxl_window_axis *down = &s->p->y, *across = &s->p->x;
  oxl_taps rows = oxl_taps_within(down, y, 0, down->input);
  int64_t step = across->stride * across->input_stride;
  for (int64_t row = rows.begin; row < rows.end; row++) {
    const float *in =
        s->image + (rows.origin + row * down->dilation) * down->input_stride + channel;
    int64_t first = s->x * across->stride - across->pad_before;
    for (int64_t tap = 0; tap < across->size; tap++, first += across->dilation) {
      vf32 weight = vf32_load(weights + (row * across->size + tap) * VF32_LANES);
      int64_t at = first * across->input_stride;
      if (first >= 0 && first + (WIDTH - 1) * across->stride < across->input)
        OXL_EACH (i, WIDTH)
          sums[i] = vf32_fma(vf32_load_n(in + (at + i * step), lanes), weight, sums[i]);
      else
        OXL_EACH (i, WIDTH)
          if ((uint64_t)(first + i * across->stride) < (uint64_t)across->input)
            sums[i] = vf32_fma(vf32_load_n(in + (at + i * step), lanes), weight, sums[i]);
    }
  }
}

/* A `size` of 0 stands for any window. */
OXL_INLINE void convolve_channels(const strip *s, const pixel_table *table, int64_t y,
                                  int64_t channel, int64_t lanes, const int size, const int stride,
                                  const bool grouped) {
  const oxl_depthwise_params *p = s->p;
  const float *weights = s->weights + channel * (grouped ? p->group : 1) *
                                          (size ? (int64_t)size * size : p->y.size * p->x.size);
  vf32 sums[HEIGHT][WIDTH], bias = vf32_load_n(s->bias + channel, lanes);
  EACH_SUM sums[r][i] = bias;
  vi32 places = vi32_lane_numbers() & -(int32_t)p->group;
  if (size)
    for (int64_t i = 0; i < (grouped ? p->group : 1); i++, places += 1)
      add_square(sums, table, weights + i * size * size * VF32_LANES, places, channel, lanes, size,
                 stride, grouped);
  else
    OXL_EACH (r, HEIGHT)
      if (y + r < s->rows) add_any(sums[r], s, s->y + y + r, weights, channel, lanes);
  if (p->epilogue.clamps) {
    vf32 low = vf32_splat(p->epilogue.low), high = vf32_splat(p->epilogue.high);
    EACH_SUM sums[r][i] = vf32_clamp(sums[r][i], low, high);
  }
  EACH_SUM vf32_store_n(table->out[r][i] + channel, sums[r][i], lanes);
}

OXL_INLINE void convolve_strip(const strip *strip_to_do, const int size, const int stride,
                               const bool grouped) {
  const strip s = *strip_to_do;
  const oxl_depthwise_params *p = s.p;
  const oxl_batch_strides *out = &p->epilogue.strides[0];
  const int columns = ((WIDTH - 1) * stride + size + 7) / 8 * 8;
  pixel_table table;
  uintptr_t inside[MOST_COLUMNS], offsets[MOST_COLUMNS];
  float spare[OXL_DEPTHWISE_BLOCK];
  for (int i = 0; i < columns; i++) {
    int64_t x = s.x * stride - p->x.pad_before + i;
    inside[i] = (uint64_t)x < (uint64_t)p->x.input ? UINTPTR_MAX : 0;
    offsets[i] = inside[i] ? (uintptr_t)(x * p->x.input_stride) * sizeof(float) : (uintptr_t)zeros;
  }
  for (int64_t y = 0; y < s.rows; y += HEIGHT) {
    OXL_EACH (r, (HEIGHT - 1) * stride + size) {
      int64_t row = (s.y + y) * stride - p->y.pad_before + r;
      if ((uint64_t)row < (uint64_t)p->y.input && (r < size || y + 1 < s.rows))
        for (int i = 0; i < columns; i++)
          table.in[r][i] =
              ((uintptr_t)(s.image + row * p->y.input_stride) & inside[i]) + offsets[i];
      else
        for (int i = 0; i < columns; i++) table.in[r][i] = (uintptr_t)zeros;
    }
    EACH_SUM table.out[r][i] =
        y + r < s.rows && i < s.pixels ? s.out + (y + r) * out->batch[1] + i * out->row : spare;
    int64_t channel = 0;
    for (; s.channels - channel >= VF32_LANES; channel += VF32_LANES) {
      __asm__("" : : "r"(&table) : "memory"); /* Or the compiler copies the table to the stack. */
      convolve_channels(&s, &table, y, channel, VF32_LANES, size, stride, grouped);
    }
    if (channel < s.channels)
      convolve_channels(&s, &table, y, channel, s.channels - channel, size, stride, grouped);
  }
}

static void strip_3_1(const strip *s) { convolve_strip(s, 3, 1, false); }
static void strip_3_2(const strip *s) { convolve_strip(s, 3, 2, false); }
static void strip_5_1(const strip *s) { convolve_strip(s, 5, 1, false); }
static void strip_5_2(const strip *s) { convolve_strip(s, 5, 2, false); }
static void strip_7_1(const strip *s) { convolve_strip(s, 7, 1, false); }
static void grouped_3_1(const strip *s) { convolve_strip(s, 3, 1, true); }
static void grouped_3_2(const strip *s) { convolve_strip(s, 3, 2, true); }
static void strip_any(const strip *s) { convolve_strip(s, 0, 0, false); }

typedef void strip_fn(const strip *s);

static strip_fn *choose_strip(const oxl_depthwise_params *p) {
  const oxl_window_axis *y = &p->y, *x = &p->x;
  if (p->group > 1) return x->stride == 1 ? grouped_3_1 : grouped_3_2;
  if (x->dilation != 1 || y->dilation != 1 || x->size != y->size || x->stride != y->stride ||
      x->stride > 2)
    return strip_any;
  if (x->size == 3) return x->stride == 1 ? strip_3_1 : strip_3_2;
#ifdef OXL_NO_WIDE_DEPTHWISE /* See ops/reduced.h. */
  return strip_any;
#endif
  if (x->size == 5) return x->stride == 1 ? strip_5_1 : strip_5_2;
  return x->size == 7 && x->stride == 1 ? strip_7_1 : strip_any;
}

/* The rows `s` stands for, from `begin` to `end`. The planes are those of its first row. */
static void convolve_band(strip s, oxl_plane *planes, int64_t begin, int64_t end, void *scratch) {
  const oxl_depthwise_params *p = s.p;
  const oxl_epilogue *e = &p->epilogue;
  strip_fn *convolve = choose_strip(p);
  for (int64_t channel = 0; channel < p->channels; channel += p->block) {
    s.channels = oxl_min(p->block, p->channels - channel);
    s.bias = e->addend_count ? (const float *)planes[1].data + channel : zeros;
    for (s.x = begin; s.x < end; s.x += WIDTH) {
      s.pixels = oxl_min(WIDTH, end - s.x);
      s.out = (float *)planes[0].data + s.x * planes[0].row_stride + channel;
      convolve(&s);
    }
    s.image += s.channels;
    s.weights += s.channels * p->group * p->y.size * p->x.size;
    if (!e->formula.instruction_count) continue;
    for (int64_t y = 0; y < s.rows; y++, oxl_epilogue_move(e, planes, 1, 1))
      oxl_run_epilogue_formula(e, planes, begin, channel, end - begin, s.channels, scratch);
    oxl_epilogue_move(e, planes, 1, -s.rows);
  }
}

void OXL_ISA(oxl_depthwise_some_rows)(const void *params, void *const *operands, int64_t first,
                                      int64_t last, void *scratch) {
  const oxl_depthwise_params *p = params;
  oxl_plane planes[OXL_MAX_ADDENDS + OXL_MAX_LEAVES];
  strip s = {.p = p, .weights = operands[1]};
  for (int64_t i = first; i < last; i += s.rows) {
    int64_t row = i / p->pieces_per_row, begin = i % p->pieces_per_row * p->piece_width;
    s.y = row % p->y.output;
    s.rows = oxl_min(oxl_min(p->band, last - i), p->y.output - s.y);
    s.image = (const float *)operands[0] + row / p->y.output * p->image_stride;
    oxl_epilogue_planes(&p->epilogue, &p->batch, row, operands + OXL_DEPTHWISE_OWN_OPERANDS,
                        planes);
    convolve_band(s, planes, begin, oxl_min(p->x.output, begin + p->piece_width), scratch);
  }
}

OXL_KERNEL(depthwise) {
  oxl_split pieces = ((const oxl_depthwise_params *)params)->pieces;
  OXL_ISA(oxl_depthwise_some_rows)
  (params, operands, oxl_split_begin(pieces, task), oxl_split_end(pieces, task), scratch);
}
