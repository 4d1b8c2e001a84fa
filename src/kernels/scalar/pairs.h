/* Two 16-bit numbers in a word: all that the lean kernels spell for Arm's DSP extension. */
#ifndef OXL_KERNELS_SCALAR_PAIRS_H
#define OXL_KERNELS_SCALAR_PAIRS_H

#include <string.h>

#include "kernels/trimming.h"

/* Without optimizing, gcc has too few registers for it. */
#if defined(__ARM_FEATURE_SIMD32) && defined(__OPTIMIZE__)
#define HAS_DSP 1
#else
#define HAS_DSP 0
#endif

/* Of four bytes, `even` has the first and third, and `odd` the others. */
typedef struct {
  uint32_t even, odd;
} wide_quad;

OXL_SPECIALIZED uint32_t load_quad(const void *p) {
  uint32_t quad;
  __builtin_memcpy(&quad, p, sizeof quad);
  return quad;
}

OXL_SPECIALIZED uint32_t pair_of(int32_t low, int32_t high) {
  return (uint32_t)(uint16_t)low | (uint32_t)high << 16;
}

OXL_SPECIALIZED int32_t half_of(uint32_t pair, int high) { return (int16_t)(pair >> 16 * high); }

/* Byte `index` of a wide quad. */
OXL_SPECIALIZED int32_t part_of(wide_quad x, int index) {
  return half_of(index & 1 ? x.odd : x.even, index >> 1);
}

/* Widens four signed bytes, and adds to each the number that both halves of `offsets` hold. */
OXL_SPECIALIZED wide_quad widen_quad(uint32_t quad, uint32_t offsets) {
  wide_quad x;
#if HAS_DSP
  __asm__("sxtab16 %0, %1, %2" : "=r"(x.even) : "r"(offsets), "r"(quad));
  __asm__("sxtab16 %0, %1, %2, ror #8" : "=r"(x.odd) : "r"(offsets), "r"(quad));
#else
  int32_t offset = half_of(offsets, 0);
  x.even = pair_of((int8_t)quad + offset, (int8_t)(quad >> 16) + offset);
  x.odd = pair_of((int8_t)(quad >> 8) + offset, (int8_t)(quad >> 24) + offset);
#endif
  return x;
}

/* Adds the products of four signed bytes with each of `count` quads to that quad's sum. */
OXL_SPECIALIZED void add_dots(uint32_t *sums, const wide_quad *quads, const int count,
                              const int8_t *bytes) {
#if HAS_DSP
  uint32_t quad = load_quad(bytes), even;
  __asm__("sxtb16 %0, %1" : "=r"(even) : "r"(quad));
  __asm__("sxtb16 %0, %0, ror #8" : "+r"(quad));
#define ADD_DOT(i)                                                                 \
  __asm__("smlad %0, %1, %2, %0" : "+r"(sums[i]) : "r"(quads[i].even), "r"(even)); \
  __asm__("smlad %0, %1, %2, %0" : "+r"(sums[i]) : "r"(quads[i].odd), "r"(quad))
#else
#define ADD_DOT(i)                                                                          \
  sums[i] += (uint32_t)(part_of(quads[i], 0) * bytes[0] + part_of(quads[i], 1) * bytes[1] + \
                        part_of(quads[i], 2) * bytes[2] + part_of(quads[i], 3) * bytes[3])
#endif
  ADD_DOT(0);
  if (count > 1) {
    ADD_DOT(1);
  }
}

/* Adds (a[i] + a's offset) * (b[i] + b's offset) to each of four sums. `flip` makes `a` signed. */
OXL_SPECIALIZED void add_products(uint32_t sums[4], const uint8_t *a, const uint32_t flip,
                                  uint32_t a_offsets, const int8_t *b, uint32_t b_offsets) {
#if HAS_DSP
  uint32_t x = load_quad(a) ^ flip, w = load_quad(b), x_even, w_even;
  /* As one piece, or the compiler runs out of registers. */
  __asm__(
      "sxtab16 %6, %8, %4\n\tsxtab16 %4, %8, %4, ror #8\n\t"
      "sxtab16 %7, %9, %5\n\tsxtab16 %5, %9, %5, ror #8\n\t"
      "smlabb %0, %6, %7, %0\n\tsmlabb %1, %4, %5, %1\n\t"
      "smlatt %2, %6, %7, %2\n\tsmlatt %3, %4, %5, %3"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]), "+r"(x), "+r"(w), "=&r"(x_even),
        "=&r"(w_even)
      : "r"(a_offsets), "r"(b_offsets));
#else
#define ADD_PRODUCT(i) \
  sums[i] +=           \
      (uint32_t)(((int8_t)(a[i] ^ flip) + half_of(a_offsets, 0)) * (b[i] + half_of(b_offsets, 0)))
  ADD_PRODUCT(0), ADD_PRODUCT(1), ADD_PRODUCT(2), ADD_PRODUCT(3);
#endif
}

/* x - lowest, limited to a byte. */
OXL_SPECIALIZED uint32_t steps_above(int32_t x, int32_t lowest) {
#if HAS_DSP
  __asm__("qsub %0, %0, %1\n\tusat %0, #8, %0" : "+r"(x) : "r"(lowest));
  return (uint32_t)x;
#else
  return x < lowest ? 0 : x - lowest > 255 ? 255 : (uint32_t)(x - lowest);
#endif
}

#endif
