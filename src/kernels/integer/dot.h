/* All that the integer product spells per instruction set. Nothing here saturates. */
#ifndef OXL_KERNELS_INTEGER_DOT_H
#define OXL_KERNELS_INTEGER_DOT_H

#include "kernels/simd_bytes.h"

/* Whether one instruction does dot_quads. If not, the product works on 16-bit halves. */
#if defined(OXL_BUILD_AVX512VNNI)
#define HAS_QUAD_DOT 1
#else
#define HAS_QUAD_DOT 0
#endif

typedef uint16_t vu16 __attribute__((vector_size(sizeof(vu32))));
typedef int16_t vi16 __attribute__((vector_size(sizeof(vu32))));

/* Bytes 0 and 2 of each lane, or bytes 1 and 3, as its halves. */
OXL_INLINE vu32 unsigned_pairs(vu32 x, int odd) {
  return (vu32)(odd ? (vu16)x >> 8 : (vu16)x & 0xff);
}
OXL_INLINE vu32 signed_pairs(vu32 x, int odd) {
  return (vu32)((vi16)((vu16)x << (odd ? 0 : 8)) >> 8);
}

/* Adds the two products of each lane's signed 16-bit halves to `sums`. */
OXL_INLINE vu32 dot_pairs(vu32 sums, vu32 a, vu32 b) {
#if defined(OXL_BUILD_AVX512VNNI)
  __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
#elif defined(OXL_BUILD_AVX512) || defined(OXL_BUILD_AVX2)
  /* As one piece, or the compiler gathers the products first and runs out of registers. */
  vu32 products;
  __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
          : "+v"(sums), "=&v"(products)
          : "v"(a), "v"(b));
  return sums;
#elif defined(__SSE2__)
  return sums + (vu32)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
  return sums + (vu32)(((vi32)(a << 16) >> 16) * ((vi32)(b << 16) >> 16)) +
         (vu32)(((vi32)a >> 16) * ((vi32)b >> 16));
#endif
}

/* Adds the four products of each lane's bytes, unsigned in `a` and signed in `b`, to `sums`. */
OXL_INLINE vu32 dot_quads(vu32 sums, vu32 a, vu32 b) {
#if defined(OXL_BUILD_AVX512VNNI)
  /* With the intrinsic, gcc copies every sum to another register and back in each round. */
  __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
  return sums;
#else
  sums = dot_pairs(sums, unsigned_pairs(a, 0), signed_pairs(b, 0));
  return dot_pairs(sums, unsigned_pairs(a, 1), signed_pairs(b, 1));
#endif
}

#if defined(OXL_BUILD_AVX512)
/* Loads up to 64 channels at each of four taps, and gives each channel a lane with its four bytes.
 */
OXL_INLINE void load_tap_quads(const uint8_t *pixel, const int32_t *offsets, __mmask64 channels,
                               vu32 quads[4]) {
  __m512i taps[4];
  OXL_UNROLL for (int i = 0; i < 4; i++) taps[i] =
      (__m512i)vu32_across_lanes((vu32)_mm512_maskz_loadu_epi8(channels, pixel + offsets[i]));
  __m512i low[] = {_mm512_unpacklo_epi8(taps[0], taps[1]), _mm512_unpacklo_epi8(taps[2], taps[3])};
  __m512i high[] = {_mm512_unpackhi_epi8(taps[0], taps[1]), _mm512_unpackhi_epi8(taps[2], taps[3])};
  quads[0] = (vu32)_mm512_unpacklo_epi16(low[0], low[1]);
  quads[1] = (vu32)_mm512_unpackhi_epi16(low[0], low[1]);
  quads[2] = (vu32)_mm512_unpacklo_epi16(high[0], high[1]);
  quads[3] = (vu32)_mm512_unpackhi_epi16(high[0], high[1]);
}
#elif defined(OXL_BUILD_AVX2)
/* Loads 16 channels at each of two taps, and gives each channel a lane with both as its halves. */
OXL_INLINE void load_tap_pairs(const uint8_t *first, const uint8_t *second, vu32 pairs[2]) {
  __m128i a = _mm_loadu_si128((const void *)first), b = _mm_loadu_si128((const void *)second);
  pairs[0] = (vu32)_mm256_cvtepu8_epi16(_mm_unpacklo_epi8(a, b));
  pairs[1] = (vu32)_mm256_cvtepu8_epi16(_mm_unpackhi_epi8(a, b));
}
#endif

/* The most rows whose sums stay in registers, for a tile so many vectors wide. */
OXL_INLINE int tile_rows(int vectors, bool depthwise) {
  if (depthwise && vectors > 1) return 4;
  return vectors * 4 < VF32_LANES || vectors == 1 ? 8 : 6;
}

#endif
