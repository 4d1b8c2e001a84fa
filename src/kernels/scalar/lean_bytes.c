/* Sums are exact and are rounded as integer_gemm.c rounds them, so the two give the same bits. */
#include "kernels/lean.h"
#include "kernels/scalar/pairs.h"

enum { BLOCK = 32, QUAD = 4 }; /* So many columns' sums wait to be stored together. */

#define ALL_SIGNS 0x80808080U
#define ROUNDER 0x1.8p23F /* Added to a float, it leaves the nearest integer in the low bits. */
#define ROUNDER_BITS 0x4b400000

typedef struct {
  const oxl_lean_params *p;
  void *const *operands;
  uint32_t flip;    /* Makes four bytes of A signed. */
  uint32_t offsets; /* Then takes its zero point off a pair. */
} layer;

static int32_t signed_zero(const void *zero, uint32_t flip) {
  return (int8_t)((zero ? *(const uint8_t *)zero : 0) ^ flip);
}

static layer layer_of(const oxl_lean_params *p, void *const *operands) {
  uint32_t flip = p->a_type == OXL_I8 ? 0 : ALL_SIGNS;
  int32_t zero = signed_zero(operands[OXL_INTEGER_A_ZERO], flip);
  return (layer){p, operands, flip, pair_of(-zero, -zero)};
}

static int32_t centred(const layer *l, uint8_t a) {
  return (int8_t)(a ^ l->flip) + half_of(l->offsets, 0);
}

static __attribute__((noinline)) void store_bytes(const layer *l, const uint32_t *sums,
                                                  const uint32_t *end, const float *scale,
                                                  uint8_t *to) {
  uint32_t flip = l->p->epilogue.formula.result == OXL_I8 ? 0x80 : 0;
  int32_t lowest = ROUNDER_BITS - 128 - signed_zero(l->operands[OXL_INTEGER_Y_ZERO], flip ^ 0x80);
  int step = l->p->scale_per_column;
  do {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): all the sums are set
    float rounded = (float)(int32_t)*sums * *scale + ROUNDER;
    *to++ = (uint8_t)(steps_above((int32_t)load_quad(&rounded), lowest) ^ flip);
    scale += step;
  } while (++sums != end);
}

static bool gives_floats(const layer *l) { return l->p->epilogue.formula.result == OXL_F32; }

/* What the sums of the columns from `column` on start at. */
static const uint32_t *first_sums(const layer *l, int32_t column) {
  static const uint32_t zeros[BLOCK];
  const uint32_t *bias = l->operands[OXL_INTEGER_BIAS];
  return !bias || (gives_floats(l) && l->operands[OXL_INTEGER_SCALE]) ? zeros : bias + column;
}

static void store(const layer *l, const uint32_t *sums, int32_t pixel, int32_t column,
                  int32_t count) {
  const oxl_lean_params *p = l->p;
  const float *scale = l->operands[OXL_INTEGER_SCALE];
  const float *bias = scale ? l->operands[OXL_INTEGER_BIAS] : NULL;
  char *result = l->operands[OXL_INTEGER_OWN_OPERANDS];
  size_t at = (size_t)pixel * (size_t)p->epilogue.strides[0].row + (size_t)column;
  if (p->scale_per_column && scale) scale += column;
  if (gives_floats(l))
    for (int32_t i = 0; i < count; i++)
      ((float *)result)[at + i] =
          (float)(int32_t)sums[i] * (scale ? scale[p->scale_per_column ? i : 0] : 1) +
          (bias ? bias[column + i] : 0);
  else if (scale)
    store_bytes(l, sums, sums + count, scale, (uint8_t *)result + at);
  else
    for (int32_t i = 0; i < count; i++) ((uint32_t *)result)[at + i] = sums[i];
}

/* ---- Dense and grouped ---- */

typedef wide_quad quad_of_pixels[OXL_LEAN_PIXELS];
typedef int16_t __attribute__((may_alias)) half;

/* Widens a window into its place in each quad. The border and the end of the last quad are 0. */
static void gather(const layer *l, const uint8_t *a, int32_t pixel, wide_quad *to, int32_t quads) {
  const oxl_lean_params *p = l->p;
  oxl_lean_tap *tap = l->operands[OXL_LEAN_ROOM], *end = oxl_list_taps(p, pixel, tap);
  const int32_t channels = p->channels, stride = p->channel_stride;
  const uint32_t flip = l->flip, offsets = l->offsets;
  for (int32_t i = end - tap < oxl_lean_taps(p) ? 0 : quads - 1; i < quads; i++)
    to[(size_t)i * OXL_LEAN_PIXELS] = (wide_quad){0};
  for (; tap != end; tap++) {
    const uint8_t *from = a + tap->input;
    uint32_t k = (uint32_t)tap->weight, last = k + (uint32_t)channels;
    if (stride == 1 && channels % QUAD == 0) {
      wide_quad *quad = to + (size_t)(k / QUAD) * OXL_LEAN_PIXELS;
      const uint8_t *stop = from + channels;
      do {
        *quad = widen_quad(load_quad(from) ^ flip, offsets);
        quad += OXL_LEAN_PIXELS;
      } while ((from += QUAD) != stop);
      continue;
    }
    for (int32_t at = 0; k != last; k++, at += stride)
      ((half *)to)[k / QUAD * 8 + k % 2 * 2 + k / 2 % 2] =
          (half)((int8_t)(from[at] ^ flip) + half_of(offsets, 0));
  }
}

/* Two pixels by two filters, which is what fourteen registers can hold. */
static __attribute__((noinline)) void multiply_pixels(const wide_quad *a, const wide_quad *end,
                                                      const int8_t *b, int32_t pitch,
                                                      uint32_t *sums) {
  uint32_t first[2] = {sums[0], sums[0]}, second[2] = {sums[1], sums[1]};
  do {
    const wide_quad quads[2] = {a[0], a[1]};
    add_dots(second, quads, 2, b + pitch);
    add_dots(first, quads, 2, b);
    b += QUAD;
  } while ((a += OXL_LEAN_PIXELS) != end);
  sums[0] = first[0], sums[BLOCK] = first[1];
  sums[1] = second[0], sums[BLOCK + 1] = second[1];
}

/* One pixel, read in place, by two filters. */
static __attribute__((noinline)) void multiply_run(const layer *l, const uint8_t *a, int32_t depth,
                                                   const int8_t *b, int32_t pitch, uint32_t *sums) {
  const uint32_t flip = l->flip, offsets = l->offsets;
  uint32_t first = sums[0], second = sums[1];
  for (; depth % QUAD; depth--, a++, b++) {
    first += (uint32_t)(centred(l, *a) * b[0]);
    second += (uint32_t)(centred(l, *a) * b[pitch]);
  }
  const uint8_t *end = a + depth;
  if (depth) do {
      wide_quad quad = widen_quad(load_quad(a) ^ flip, offsets);
      add_dots(&second, &quad, 1, b + pitch);
      add_dots(&first, &quad, 1, b);
      b += QUAD;
    } while ((a += QUAD) != end);
  sums[0] = first, sums[1] = second;
}

/* sum a (b - zero) = sum ab - zero sum a. */
static void take_off_zeros(const layer *l, uint32_t *sums, uint32_t total, int32_t column,
                           int32_t count) {
  const uint8_t *zero = l->operands[OXL_INTEGER_B_ZERO];
  for (int32_t i = 0; i < count; i++)
    sums[i] -= total * (uint32_t)signed_zero(l->p->b_zero_per_column ? zero + column + i : zero,
                                             l->p->b_flip);
}

static void multiply_group(const layer *l, int32_t pixel, int32_t pixels, int32_t group) {
  const oxl_lean_params *p = l->p;
  const int32_t depth = oxl_lean_taps(p) * p->channels, quads = (depth + QUAD - 1) / QUAD;
  const uint8_t *a = l->operands[OXL_LEAN_A];
  oxl_lean_tap *taps = l->operands[OXL_LEAN_ROOM];
  quad_of_pixels *windows = (quad_of_pixels *)(taps + oxl_lean_taps(p));
  const bool has_zeros = l->operands[OXL_INTEGER_B_ZERO] || p->b_flip;
  uint32_t totals[OXL_LEAN_PIXELS] = {0}, sums[OXL_LEAN_PIXELS * BLOCK];
  a += (ptrdiff_t)group * p->channels * p->channel_stride;
  if (p->reads_in_place) {
    oxl_list_taps(p, pixel, taps);
    a += taps->input;
    for (int32_t k = 0; has_zeros && k < depth; k++) totals[0] += (uint32_t)centred(l, a[k]);
  } else {
    for (int i = 0; i < OXL_LEAN_PIXELS; i++) {
      gather(l, a, pixel + (i < pixels ? i : 0), &windows[0][i], quads);
      for (int32_t k = 0; has_zeros && k < quads; k++)
        add_dots(&totals[i], &windows[k][i], 1, (const int8_t *)"\1\1\1\1");
    }
  }
  for (int32_t column = group * p->filters, end = column + p->filters, count; column < end;
       column += count) {
    const int8_t *b = (const int8_t *)l->operands[OXL_LEAN_B] + (ptrdiff_t)column * depth;
    const uint32_t *start = first_sums(l, column);
    count = end - column < BLOCK ? end - column : BLOCK;
    for (int32_t i = 0; i < count; i += 2) {
      int32_t next = i + 1 < count; /* A last filter on its own is taken twice. */
      sums[i] = start[i], sums[i + 1] = start[i + next];
      if (p->reads_in_place)
        multiply_run(l, a, depth, b + (ptrdiff_t)i * depth, next * depth, sums + i);
      else
        multiply_pixels(windows[0], windows[quads], b + (ptrdiff_t)i * depth, next * depth,
                        sums + i);
    }
    for (int32_t i = 0; i < pixels; i++) {
      if (has_zeros) take_off_zeros(l, sums + (ptrdiff_t)i * BLOCK, totals[i], column, count);
      store(l, sums + (ptrdiff_t)i * BLOCK, pixel + i, column, count);
    }
  }
}

OXL_KERNEL(lean_bytes) {
  const oxl_lean_params *p = params;
  const layer l = layer_of(p, operands);
  (void)task;
  for (int32_t pixel = 0, pixels; pixel < p->pixels; pixel += pixels) {
    pixels = p->reads_in_place || pixel + 1 == p->pixels ? 1 : OXL_LEAN_PIXELS;
    for (int32_t group = 0; group < p->groups; group++) multiply_group(&l, pixel, pixels, group);
    oxl_finish_pixels(p, operands + OXL_INTEGER_OWN_OPERANDS, pixel, pixels, scratch);
  }
}

/* ---- Depthwise ---- */

typedef struct {
  const oxl_lean_tap *first, *end;
  uint32_t a_offsets, b_offsets;
} window;

OXL_SPECIALIZED void add_taps(const window *w, const uint8_t *a, const int8_t *b,
                              const uint32_t *start, uint32_t *to, const uint32_t flip) {
  uint32_t sums[] = {start[0], start[1], start[2], start[3]};
  const oxl_lean_tap *tap = w->first, *end = w->end;
  const uint32_t a_offsets = w->a_offsets, b_offsets = w->b_offsets;
  if (tap != end) do
      add_products(sums, a + tap->input, flip, a_offsets, b + tap->weight, b_offsets);
    while (++tap != end);
  to[0] = sums[0], to[1] = sums[1], to[2] = sums[2], to[3] = sums[3];
}

/* With the flip as a constant, the loop just fits the registers. */
#define DEFINE_TAPS(name, flip)                                                                  \
  static __attribute__((noinline)) void name(const window *w, const uint8_t *a, const int8_t *b, \
                                             const uint32_t *start, uint32_t *to) {              \
    add_taps(w, a, b, start, to, flip);                                                          \
  }
DEFINE_TAPS(add_signed_taps, 0)
DEFINE_TAPS(add_unsigned_taps, ALL_SIGNS)

OXL_KERNEL(lean_depthwise_bytes) {
  const oxl_lean_params *p = params;
  const layer l = layer_of(p, operands);
  const int32_t zero = signed_zero(operands[OXL_INTEGER_B_ZERO], p->b_flip);
  window w = {operands[OXL_LEAN_ROOM], NULL, l.offsets, pair_of(-zero, -zero)};
  uint32_t sums[BLOCK];
  (void)task;
  for (int32_t pixel = 0; pixel < p->pixels; pixel++) {
    w.end = oxl_list_taps(p, pixel, operands[OXL_LEAN_ROOM]);
    for (int32_t column = 0, count; column < p->channels; column += count) {
      column = oxl_next_channels(p, column, BLOCK, &count);
      const uint8_t *a = (const uint8_t *)operands[OXL_LEAN_A] + column;
      const int8_t *b = (const int8_t *)operands[OXL_LEAN_B] + column;
      const uint32_t *start = first_sums(&l, column);
      for (int32_t i = 0; i < count; i += QUAD)
        (p->a_type == OXL_I8 ? add_signed_taps : add_unsigned_taps)(&w, a + i, b + i, start + i,
                                                                    sums + i);
      store(&l, sums, pixel, column, count);
    }
    oxl_finish_pixels(p, operands + OXL_INTEGER_OWN_OPERANDS, pixel, 1, scratch);
  }
}
