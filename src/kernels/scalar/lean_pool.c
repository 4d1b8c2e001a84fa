/* Sums are added up in the order in which pool.c adds them. */
#include "kernels/lean.h"
#include "kernels/windows.h"

static float pool_floats(const oxl_lean_tap *tap, const oxl_lean_tap *end, const float *a,
                         bool maximum) {
  float result = maximum ? -__builtin_inff() : 0;
  for (; tap != end; tap++) {
    float next = a[tap->input];
    result = !maximum ? result + next : next > result ? next : result;
  }
  return result;
}

/* Flipping the top bit puts signed bytes in the order of unsigned ones. */
static int32_t pool_bytes(const oxl_lean_tap *tap, const oxl_lean_tap *end, const uint8_t *a,
                          bool maximum, int32_t flip) {
  int32_t result = 0;
  for (; maximum && tap != end; tap++)
    if ((a[tap->input] ^ flip) > result) result = a[tap->input] ^ flip;
  for (; tap != end; tap++) result += a[tap->input] ^ flip;
  return result;
}

OXL_KERNEL(lean_pool) {
  const oxl_lean_params *p = params;
  const uint8_t *a = operands[OXL_LEAN_A], *zero = operands[OXL_LEAN_B];
  const bool maximum = p->pooling == OXL_POOL_MAX;
  const int32_t flip = p->a_type == OXL_I8 ? 0x80 : 0, middle = (zero ? *zero : 0) ^ flip;
  oxl_lean_tap *taps = operands[OXL_LEAN_ROOM];
  uint8_t *bytes = operands[OXL_LEAN_FLOAT_OPERANDS];
  float *floats = operands[OXL_LEAN_FLOAT_OPERANDS];
  (void)task;
  for (int32_t pixel = 0; pixel < p->pixels; pixel++) {
    const oxl_lean_tap *end = oxl_list_taps(p, pixel, taps);
    const int32_t count = (int32_t)(end - taps);
    const float divisor = (float)(p->pooling == OXL_POOL_MEAN_WITH_PADDING ? oxl_lean_taps(p)
                                  : p->pooling == OXL_POOL_MEAN && count   ? count
                                                                           : 1);
    for (ptrdiff_t channel = 0; channel < p->channels; channel++) {
      ptrdiff_t at = channel * p->channel_stride;
      if (p->a_type == OXL_F32)
        *floats++ = pool_floats(taps, end, (const float *)a + at, maximum) / divisor;
      else if (maximum)
        *bytes++ = (uint8_t)(pool_bytes(taps, end, a + at, true, flip) ^ flip);
      else
        *floats++ = (float)(pool_bytes(taps, end, a + at, false, flip) - count * middle) / divisor;
    }
  }
}
