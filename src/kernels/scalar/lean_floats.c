/* Each sum is added up in the order of its weights. */
#include <string.h>

#include "kernels/lean.h"

enum { WIDTH = OXL_LEAN_CHANNELS, OWN_OPERANDS = OXL_LEAN_FLOAT_OPERANDS, BLOCK = 8 * WIDTH };

#define EACH_OF_FOUR(X) X(0) X(1) X(2) X(3)

/* Applies the addends and the clamp. `operands` are the epilogue's. */
static void store(const oxl_epilogue *e, void *const *operands, float *sums, int32_t pixel,
                  int32_t column, int32_t count) {
  for (int i = 1; i <= e->addend_count; i++) {
    const float *addend = (float *)operands[i] + pixel * (ptrdiff_t)e->strides[i].row + column;
    for (int32_t k = 0; k < count; k++) sums[k] += addend[k];
  }
  float *to = (float *)operands[0] + pixel * (ptrdiff_t)e->strides[0].row + column;
  const float low = e->clamps ? e->low : -__builtin_inff();
  const float high = e->clamps ? e->high : __builtin_inff();
  for (int32_t k = 0; k < count; k++) {
    float x = low > sums[k] ? low : sums[k];
    to[k] = high < x ? high : x;
  }
}

/* ---- Dense and grouped ---- */

/* Gives a pixel's window as one run, which it gathers into `room` if it must. */
static const float *window_of(const oxl_lean_params *p, const float *a, int32_t pixel,
                              oxl_lean_tap *tap, float *room) {
  const oxl_lean_tap *end = oxl_list_taps(p, pixel, tap);
  const int32_t channels = p->channels, stride = p->channel_stride;
  if (p->reads_in_place) return a + tap->input;
  if (end - tap < oxl_lean_taps(p))
    memset(room, 0, (size_t)oxl_lean_taps(p) * (size_t)channels * sizeof *room);
  for (; tap != end; tap++) {
    float *to = room + tap->weight, *last = to + channels;
    ptrdiff_t at = tap->input;
    do {
      *to = a[at];
      at += stride;
    } while (++to != last);
  }
  return room;
}

OXL_SPECIALIZED float load_weight(const char *at, const oxl_dtype type) {
  if (type == OXL_F32) return *(const float *)at;
  uint32_t half = *(const uint16_t *)at;
  union {
    uint32_t bits;
    float value;
  } x = {half << 16};
  if (type == OXL_BF16) return x.value;
#if defined(__ARM_FP) && __ARM_ARCH_PROFILE == 'M'
  x.bits = half;
  __asm__("vcvtb.f32.f16 %0, %0" : "+t"(x.value));
  return x.value;
#else
  x.bits = (half & 0x8000) << 16 | (half & 0x7fff) << 13 | (~half & 0x7c00 ? 0 : 0x7f800000);
  return x.value * 0x1p112F;
#endif
}

/* Where there are fewer than four filters, the last is taken again. */
OXL_SPECIALIZED void multiply(const float *const *windows, const char *b, int32_t depth,
                              int32_t filters, float *sums, const int pixels,
                              const oxl_dtype type) {
  const float *first = windows[0], *second = windows[pixels - 1], *end = first + depth;
  const ptrdiff_t size = type == OXL_F32 ? 4 : 2;
#define BEGIN(i)                                                             \
  const char *b##i = b + size * ((i) < filters ? (i) : filters - 1) * depth; \
  float first##i = 0, second##i = 0;
  EACH_OF_FOUR(BEGIN)
  do {
    float x = *first++, y = *second++, w;
#define STEP(i)                \
  w = load_weight(b##i, type); \
  b##i += size;                \
  first##i += x * w;           \
  if (pixels > 1) second##i += y * w;
    EACH_OF_FOUR(STEP)
  } while (first != end);
#define END(i) sums[i] = first##i, sums[BLOCK + (i)] = second##i;
  EACH_OF_FOUR(END)
}

typedef void multiply_fn(const float *const *windows, int32_t pixels, const char *b, int32_t depth,
                         int32_t filters, float *sums);

#define DEFINE_MULTIPLY(name, type)                                                           \
  static void name(const float *const *windows, int32_t pixels, const char *b, int32_t depth, \
                   int32_t filters, float *sums) {                                            \
    if (pixels == 1)                                                                          \
      multiply(windows, b, depth, filters, sums, 1, type);                                    \
    else                                                                                      \
      multiply(windows, b, depth, filters, sums, OXL_LEAN_PIXELS, type);                      \
  }
DEFINE_MULTIPLY(multiply_by_singles, OXL_F32)
DEFINE_MULTIPLY(multiply_by_halves, OXL_F16)
DEFINE_MULTIPLY(multiply_by_bfloats, OXL_BF16)

static void multiply_group(const oxl_lean_params *p, void *const *operands, int32_t pixel,
                           int32_t pixels, int32_t group, multiply_fn *multiply_tile) {
  const int32_t depth = oxl_lean_taps(p) * p->channels;
  const ptrdiff_t pitch = (ptrdiff_t)depth * (p->b_type == OXL_F32 ? 4 : 2);
  const float *a = operands[OXL_LEAN_A], *windows[OXL_LEAN_PIXELS];
  const char *b = operands[OXL_LEAN_B];
  oxl_lean_tap *taps = operands[OXL_LEAN_ROOM];
  float *room = (float *)(taps + oxl_lean_taps(p)), sums[OXL_LEAN_PIXELS * BLOCK];
  a += (ptrdiff_t)group * p->channels * p->channel_stride;
  windows[0] = windows[1] = window_of(p, a, pixel, taps, room);
  if (pixels > 1)
    windows[1] = window_of(p, a, pixel + 1, taps, p->reads_in_place ? room : room + depth);
  for (int32_t column = group * p->filters, end = column + p->filters, count; column < end;
       column += count) {
    count = end - column < BLOCK ? end - column : BLOCK;
    for (int32_t i = 0; i < count; i += WIDTH)
      multiply_tile(windows, pixels, b + (column + i) * pitch, depth, count - i, sums + i);
    for (int32_t i = 0; i < pixels; i++)
      store(&p->epilogue, operands + OWN_OPERANDS, sums + (ptrdiff_t)i * BLOCK, pixel + i, column,
            count);
  }
}

static void multiply_pixels(const oxl_lean_params *p, void *const *operands, void *scratch,
                            multiply_fn *multiply_tile) {
  for (int32_t pixel = 0, pixels; pixel < p->pixels; pixel += pixels) {
    pixels = pixel + 1 == p->pixels ? 1 : OXL_LEAN_PIXELS;
    for (int32_t group = 0; group < p->groups; group++)
      multiply_group(p, operands, pixel, pixels, group, multiply_tile);
    oxl_finish_pixels(p, operands + OWN_OPERANDS, pixel, pixels, scratch);
  }
}

OXL_KERNEL(lean_floats) {
  (void)task;
  multiply_pixels(params, operands, scratch, multiply_by_singles);
}

OXL_KERNEL(lean_halves) {
  const oxl_lean_params *p = params;
  (void)task;
  multiply_pixels(p, operands, scratch,
                  p->b_type == OXL_F16 ? multiply_by_halves : multiply_by_bfloats);
}

/* ---- Depthwise ---- */

static __attribute__((noinline)) void add_taps(const oxl_lean_tap *tap, const oxl_lean_tap *end,
                                               const float *a, const float *b, float *sums) {
  float sum0 = 0, sum1 = 0, sum2 = 0, sum3 = 0;
  if (tap != end) do {
      const float *x = a + tap->input, *w = b + tap->weight;
#define ADD_TAP(i) sum##i += x[i] * w[i];
      EACH_OF_FOUR(ADD_TAP)
    } while (++tap != end);
  sums[0] = sum0, sums[1] = sum1, sums[2] = sum2, sums[3] = sum3;
}

OXL_KERNEL(lean_depthwise_floats) {
  const oxl_lean_params *p = params;
  const float *a = operands[OXL_LEAN_A], *b = operands[OXL_LEAN_B];
  oxl_lean_tap *taps = operands[OXL_LEAN_ROOM];
  float sums[BLOCK];
  (void)task;
  for (int32_t pixel = 0; pixel < p->pixels; pixel++) {
    const oxl_lean_tap *end = oxl_list_taps(p, pixel, taps);
    for (int32_t column = 0, count; column < p->channels; column += count) {
      column = oxl_next_channels(p, column, BLOCK, &count);
      for (int32_t i = 0; i < count; i += WIDTH)
        add_taps(taps, end, a + column + i, b + column + i, sums + i);
      store(&p->epilogue, operands + OWN_OPERANDS, sums, pixel, column, count);
    }
    oxl_finish_pixels(p, operands + OWN_OPERANDS, pixel, 1, scratch);
  }
}
