#include "kernels/quantized.h"

#include "kernels/simd_bytes.h"

enum { FOUR = 4 * VF32_LANES };

OXL_KERNEL(find_range) {
  enum { SETS = 4 };
  const oxl_split *split = params;
  const float *x = operands[1];
  int64_t i = oxl_split_begin(*split, task), end = oxl_split_end(*split, task);
  vf32 low[SETS] = {{0}}, high[SETS] = {{0}};
  while (end - i >= (int64_t)SETS * VF32_LANES)
    OXL_UNROLL for (int s = 0; s < SETS; s++, i += VF32_LANES) {
      low[s] = vf32_min(vf32_load(x + i), low[s]);
      high[s] = vf32_max(vf32_load(x + i), high[s]);
    }
  vf32 least = vf32_min(vf32_min(low[0], low[1]), vf32_min(low[2], low[3]));
  vf32 greatest = vf32_max(vf32_max(high[0], high[1]), vf32_max(high[2], high[3]));
  for (; i < end; i += VF32_LANES) {
    least = vf32_min(vf32_load_n(x + i, end - i), least);
    greatest = vf32_max(vf32_load_n(x + i, end - i), greatest);
  }
  float *range = (float *)operands[0] + 2 * task;
  range[0] = vf32_fold(least, vf32_min)[0];
  range[1] = vf32_fold(greatest, vf32_max)[0];
}

OXL_KERNEL(quantize_to_range) {
  const oxl_split *split = params;
  const float *x = operands[3], *ranges = operands[4];
  float low = 0, high = 0;
  for (int64_t i = 0; i < 2 * oxl_split_tasks(*split); i++) {
    low = ranges[i] < low ? ranges[i] : low;
    high = ranges[i] > high ? ranges[i] : high;
  }
  float scale = high == low ? 1 : (high - low) / 255;
  vbyte_range range = vbyte_range_of(NULL, false);
  uint8_t zero = (uint8_t)vbyte_quantize(&range, vf32_splat(-low / scale))[0], *y = operands[0];
  if (task == 0) {
    *(float *)operands[1] = scale;
    *(uint8_t *)operands[2] = zero;
  }
  range = vbyte_range_of(&zero, false);
  int64_t i = oxl_split_begin(*split, task), end = oxl_split_end(*split, task);
  for (; i < end; i += VF32_LANES)
    vu32_store_bytes(y + i, vbyte_quantize(&range, vf32_load_n(x + i, end - i) / scale), end - i);
}

OXL_INLINE void quantize_row(const oxl_quantize_params *p, const oxl_plane *planes, int64_t row,
                             int64_t cols, const bool uniform, const int size) {
  typedef uint16_t halves __attribute__((vector_size(VF32_LANES * 2)));
  char *y = planes[0].data + row * planes[0].row_stride * size;
  const float *in[3];
  vf32 values[3], low = vf32_splat(p->low), high = vf32_splat(p->high);
  OXL_UNROLL for (int i = 0; i < 3; i++) {
    in[i] = (const float *)planes[1 + i].data + row * planes[1 + i].row_stride;
    values[i] = vf32_splat(*in[i]);
  }
  for (int64_t col = 0; col < cols; col += VF32_LANES) {
    OXL_UNROLL for (int i = 0; i < 3; i++) if (uniform ? i == 0 : planes[1 + i].col_stride)
        values[i] = vf32_load_n(in[i] + col, cols - col);
    vf32 steps = vf32_round(values[0] / values[1]) + values[2];
    vi32 whole = __builtin_convertvector(vf32_min(vf32_max(steps, low), high), vi32);
    halves narrow = __builtin_convertvector(whole, halves);
    if (size == 1)
      vu32_store_bytes(y + col, (vu32)whole, cols - col);
    else if (cols - col >= VF32_LANES)
      memcpy(y + 2 * col, &narrow, sizeof narrow);
    else
      memcpy(y + 2 * col, &narrow, (size_t)(cols - col) * 2);
  }
}

OXL_KERNEL(quantize) {
  const oxl_quantize_params *p = params;
  for (oxl_walk w = oxl_walk_start(&p->nest, task); oxl_walk_next(&w);) {
    oxl_plane planes[4];
    for (int i = 0; i < 4; i++)
      planes[i] = oxl_walk_plane(&w, operands[i], p->strides[i], i ? 4 : (size_t)p->size);
    bool uniform = planes[1].col_stride && !planes[2].col_stride && !planes[3].col_stride;
    for (int64_t row = 0; row < w.rows; row++)
      if (p->size == 2)
        quantize_row(p, planes, row, w.cols, false, 2);
      else if (uniform)
        quantize_row(p, planes, row, w.cols, true, 1);
      else
        quantize_row(p, planes, row, w.cols, false, 1);
  }
}

OXL_KERNEL(look_up) {
  const oxl_split *split = params;
  uint8_t *restrict y = operands[0];
  const uint8_t *x = operands[1], *table = operands[2];
  int64_t i = oxl_split_begin(*split, task), end = oxl_split_end(*split, task);
  for (; end - i >= 8; i += 8) OXL_UNROLL for (int j = 0; j < 8; j++) y[i + j] = table[x[i + j]];
  for (; i < end; i++) y[i] = table[x[i]];
}

typedef struct {
  oxl_plane plane;
  uint32_t flip, zero;
  float factor;
} term;

static term term_of(void *const *operands, bool is_signed) {
  const uint8_t *zero = operands[2];
  uint32_t flip = is_signed ? 0x80 : 0;
  return (term){.flip = flip, .zero = (zero ? *zero : 0) ^ flip, .factor = *(float *)operands[1]};
}

OXL_INLINE vf32 load_steps(const term *t, int64_t row, int64_t col, int64_t lanes) {
  const uint8_t *at = (const uint8_t *)t->plane.data + row * t->plane.row_stride;
  vu32 bytes = t->plane.col_stride ? vu32_load_bytes(at + col, lanes) : vu32_splat(*at);
  return vf32_of_ints((bytes ^ t->flip) - t->zero);
}

/* In steps of the result. */
OXL_INLINE vf32 combined(const oxl_opcode opcode, const term *a, const term *b,
                         const float *factors, int64_t row, int64_t col, int64_t lanes) {
  vf32 x = load_steps(a, row, col, lanes);
  if (opcode == OXL_ADD) return x * factors[0] + load_steps(b, row, col, lanes) * factors[1];
  if (opcode == OXL_MUL) return x * load_steps(b, row, col, lanes) * factors[0];
  return x * a->factor / factors[0];
}

OXL_INLINE void combine(const oxl_opcode opcode, const oxl_walk *w, term y, term a, term b,
                        vbyte_range range) {
  float factors[] = {a.factor / y.factor, b.factor / y.factor};
  if (opcode == OXL_MUL) factors[0] = a.factor * b.factor / y.factor;
  if (opcode == OXL_COPY) factors[0] = y.factor;
  for (int64_t row = 0, cols = w->cols; row < w->rows; row++) {
    char *to = y.plane.data + row * y.plane.row_stride;
    int64_t col = 0;
    for (vf32 x[4]; a.plane.col_stride && b.plane.col_stride && col + FOUR <= cols; col += FOUR) {
      OXL_UNROLL for (int64_t i = 0; i < 4; i++) x[i] =
          combined(opcode, &a, &b, factors, row, col + i * VF32_LANES, VF32_LANES);
      vbyte_store_4(&range, to + col, x, FOUR);
    }
    for (; col < cols; col += VF32_LANES)
      vu32_store_bytes(
          to + col, vbyte_quantize(&range, combined(opcode, &a, &b, factors, row, col, cols - col)),
          cols - col);
  }
}

OXL_KERNEL(combine_quantized) {
  const oxl_combine_params *p = params;
  vbyte_range range = vbyte_range_of(operands[2], p->is_signed[0]);
  term t[3];
  for (oxl_walk w = oxl_walk_start(&p->nest, task); oxl_walk_next(&w);) {
    for (int64_t i = 0; i < 3; i++) {
      t[i] = term_of(operands + 3 * i, p->is_signed[i]);
      t[i].plane = oxl_walk_plane(&w, operands[3 * i], p->strides[i], 1);
    }
    switch (p->opcode) {
      case OXL_ADD: combine(OXL_ADD, &w, t[0], t[1], t[2], range); break;
      case OXL_MUL: combine(OXL_MUL, &w, t[0], t[1], t[2], range); break;
      default: combine(OXL_COPY, &w, t[0], t[1], t[2], range);
    }
  }
}

enum { SAFE_TERMS = 1 << 23 }; /* So many bytes add up within 31 bits. */

#ifdef OXL_SMALL
enum { MEAN_WIDTH = VF32_LANES }; /* Its sums are on the stack. */
#else
enum { MEAN_WIDTH = OXL_MEAN_COLUMNS };
#endif

static float mean_of_row(const uint8_t *x, int64_t length, uint32_t flip) {
  int64_t total = -(int64_t)flip * length;
  for (int64_t start = 0; start < length; start += SAFE_TERMS) {
    uint32_t sum = 0;
    int64_t end = oxl_min(length, start + SAFE_TERMS);
    for (int64_t i = start; i < end; i++) sum += (uint8_t)(x[i] ^ flip);
    total += sum;
  }
  return (float)total / (float)length;
}

static void mean_of_columns(const oxl_mean_of_bytes_params *p, const uint8_t *x, int64_t cols,
                            uint32_t flip, float *y) {
  enum { BAND = 32 }; /* Of rows, which stay in the cache while their columns are added up. */
  vu32 sums[MEAN_WIDTH / VF32_LANES];
  memset(y, 0, (size_t)cols * sizeof *y);
  for (int64_t start = 0; start < p->length; start += SAFE_TERMS) {
    int64_t end = oxl_min(p->length, start + SAFE_TERMS);
    for (int64_t c = 0; c < cols; c += VF32_LANES)
      sums[c / VF32_LANES] = vu32_splat(-flip * (uint32_t)(end - start));
    for (int64_t band = start; band < end; band += BAND)
      for (int64_t c = 0; c < cols; c += VF32_LANES) {
        vu32 sum = sums[c / VF32_LANES];
        for (int64_t i = band, stop = oxl_min(end, band + BAND); i < stop; i++)
          sum += vu32_load_bytes(x + i * p->inner + c, cols - c) ^ flip;
        sums[c / VF32_LANES] = sum;
      }
    for (int64_t c = 0; c < cols; c += VF32_LANES) {
      vf32 share = vf32_of_ints(sums[c / VF32_LANES]) / (float)p->length;
      vf32_store_n(y + c, vf32_load_n(y + c, cols - c) + share, cols - c);
    }
  }
}

OXL_KERNEL(mean_of_bytes) {
  const oxl_mean_of_bytes_params *p = params;
  const uint8_t *x = operands[1];
  float *y = operands[0];
  uint32_t flip = p->is_signed ? 0x80 : 0;
  int64_t per_outer = oxl_ceil_div(p->inner, OXL_MEAN_COLUMNS);
  for (int64_t i = oxl_split_begin(p->groups, task); i < oxl_split_end(p->groups, task); i++) {
    if (p->inner == 1) {
      y[i] = mean_of_row(x + i * p->length, p->length, flip);
      continue;
    }
    int64_t outer = i / per_outer, col = i % per_outer * OXL_MEAN_COLUMNS;
    for (int64_t end = oxl_min(p->inner, col + OXL_MEAN_COLUMNS); col < end; col += MEAN_WIDTH)
      mean_of_columns(p, x + outer * p->length * p->inner + col, oxl_min(MEAN_WIDTH, end - col),
                      flip, y + outer * p->inner + col);
  }
}

/* A short run is not worth a call. */
OXL_INLINE void fill_bytes(uint8_t *to, uint8_t byte, int64_t count) {
  if (count == 4) memset(to, byte, 4);
  if (count == 16) memset(to, byte, 16);
  if (count && count != 4 && count != 16) memset(to, byte, (size_t)count);
}

static void gather_quads(const oxl_frame_params *p, const uint8_t *from, uint8_t byte,
                         uint8_t *to) {
  int64_t width = p->inner_width, channels = p->channels, plane = p->strides[1],
          step = p->strides[3];
  uint32_t rest = byte * 0x01010101U << 8 * channels;
  for (int64_t x = 0; step == 1 && x < width; x += VF32_LANES) {
    vu32 quads = vu32_splat(rest);
    for (int64_t c = 0; c < channels; c++)
      quads |= vu32_load_bytes(from + c * plane + x, width - x) << (uint32_t)(8 * c);
    vf32_store_n(to + 4 * x, (vf32)quads, width - x);
  }
  int64_t x = 0;
  if (step == 3 && channels == 3 && plane == 1) {
    vi32 first_byte = vi32_lane_numbers() * 3, word = first_byte >> 2;
    vu32 shift = (vu32)(first_byte & 3) * 8;
    for (; width - x >= VF32_LANES; x += VF32_LANES, from += step * VF32_LANES) {
      vf32 words = vf32_load_n(from, VF32_LANES * 3 / 4);
      vu32 quads = (vu32)vf32_fetch(words, word) >> shift | (vu32)vf32_fetch(words, word + 1)
                                                                << 8 << (24 - shift);
      vf32_store(to + 4 * x, (vf32)((quads & 0xffffff) | rest));
    }
  }
  for (; step != 1 && x < width; x++, from += step) {
    uint32_t quad = rest | *from;
    if (channels > 1) quad |= (uint32_t)from[plane] << 8;
    if (channels > 2) quad |= (uint32_t)from[2 * plane] << 16;
    memcpy(to + 4 * x, &quad, sizeof quad);
  }
}

OXL_KERNEL(frame_bytes) {
  const oxl_frame_params *p = params;
  const uint8_t byte = *(const uint8_t *)operands[1], *from = operands[2];
  int64_t pitch = p->width * p->pixel, left = p->left * p->pixel,
          right = left + p->inner_width * p->pixel;
  int64_t row = oxl_split_begin(p->rows, task), image = row / p->height,
          y = row % p->height - p->top;
  for (int64_t end = oxl_split_end(p->rows, task); row < end; row++, y++) {
    uint8_t *to = (uint8_t *)operands[0] + row * pitch;
    if (y == p->height - p->top) y = -p->top, image++;
    if (y < 0 || y >= p->inner_height) {
      memset(to, byte, (size_t)pitch);
      continue;
    }
    fill_bytes(to, byte, left);
    fill_bytes(to + right, byte, pitch - right);
    if (from) gather_quads(p, from + image * p->strides[0] + y * p->strides[2], byte, to + left);
  }
}
