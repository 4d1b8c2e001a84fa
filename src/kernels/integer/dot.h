/* All that the integer product spells per instruction set. Nothing here saturates. */
#ifndef OXL_KERNELS_INTEGER_DOT_H
#define OXL_KERNELS_INTEGER_DOT_H

#include "kernels/simd_bytes.h"

/* Whether one instruction does dot_quads. If not, the product works on staged rows. */
#if defined(OXL_BUILD_AVX512VNNI) || defined(OXL_BUILD_AVXVNNI)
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
#elif defined(OXL_BUILD_AVXVNNI)
  __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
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
#elif defined(__aarch64__)
  return sums + (vu32)vpaddq_s32(vmull_s16(vget_low_s16((vi16)a), vget_low_s16((vi16)b)),
                                 vmull_high_s16((vi16)a, (vi16)b));
#elif defined(__wasm_simd128__)
  return sums + (vu32)wasm_i32x4_dot_i16x8((v128_t)a, (v128_t)b);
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
#elif defined(OXL_BUILD_AVXVNNI)
  __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
  return sums;
#elif defined(OXL_BUILD_NEONDOT)
  /* Arm's instruction takes both as signed, so `a` is split into a - 128 and 128. */
  return (vu32)vdotq_s32((vi32)sums, (int8x16_t)(a ^ 0x80808080), (int8x16_t)b) -
         (vu32)vdotq_s32((vi32){0}, vdupq_n_s8(-128), (int8x16_t)b);
#elif defined(__aarch64__)
  OXL_EACH (odd, 2)
    sums = (vu32)vpadalq_s16((vi32)sums, (vi16)unsigned_pairs(a, odd) * (vi16)signed_pairs(b, odd));
  return sums;
#else
  sums = dot_pairs(sums, unsigned_pairs(a, 0), signed_pairs(b, 0));
  return dot_pairs(sums, unsigned_pairs(a, 1), signed_pairs(b, 1));
#endif
}

/* A row of A is staged as a word for each of its quads, in one pass or two. dot_staged multiplies
 * one such word with every lane of stage_weights. */
#if defined(OXL_BUILD_NEONDOT)
enum { PASSES = 1, STAGED_LESS = 128 }; /* Four signed bytes, each so much less than in A. */
#define STAGE_QUADS(quads, pass) ((quads) ^ 0x80808080)
#else
enum { PASSES = 2, STAGED_LESS = 0 }; /* The even bytes, and then the odd, as 16-bit halves. */
#define STAGE_QUADS(quads, pass) ((quads) >> 8 * (pass)&0x00ff00ff)
#endif

OXL_INLINE vu32 stage_weights(vu32 b, __attribute__((unused)) int pass) {
#if defined(OXL_BUILD_NEONDOT)
  return b;
#elif defined(__aarch64__)
  /* The first half of every lane, and then the second. */
  const uint8x16_t order = {0, 0, 4, 4, 8, 8, 12, 12, 2, 2, 6, 6, 10, 10, 14, 14};
  return (vu32)((vi16)vqtbl1q_u8((uint8x16_t)b, order + (uint8_t)pass) >> 8);
#else
  return signed_pairs(b, pass);
#endif
}

#if defined(__aarch64__)
/* By way of a float, which compilers load straight into a vector register. */
OXL_INLINE float load_word(const void *p) {
  float word;
  memcpy(&word, p, sizeof word);
  return word;
}
#endif

OXL_INLINE vu32 dot_staged(vu32 sums, const uint32_t *word, vu32 weights) {
#if defined(OXL_BUILD_NEONDOT)
  __asm__("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sums) : "w"(weights), "w"(load_word(word)));
  return sums;
#elif defined(__aarch64__)
  int16x4_t pair = (int16x4_t)(float32x2_t){load_word(word), 0};
  vi32 half_done = vmlal_lane_s16((vi32)sums, vget_low_s16((vi16)weights), pair, 0);
  return (vu32)vmlal_high_lane_s16(half_done, (vi16)weights, pair, 1);
#else
  return dot_pairs(sums, vu32_splat(*word), weights);
#endif
}

/* Adds one byte of `pixel` times a 16-bit weight to each lane. Only a lone vector may be partial.
 */
OXL_INLINE void add_tap(vu32 *sums, const uint8_t *pixel, const vu32 *weights, const int vectors,
                        int64_t channels) {
  OXL_EACH (v, vectors) {
    const uint8_t *at = pixel + (int64_t)v * VF32_LANES;
#if defined(__aarch64__)
    if ((v | 1) < vectors) {
      vi16 x = (vi16)vmovl_u8(vld1_u8(at - v % 2 * VF32_LANES));
      vi16 both = vuzp1q_s16((vi16)weights[v & ~1], (vi16)weights[v | 1]);
      sums[v] = (vu32)(v % 2 ? vmlal_high_s16((vi32)sums[v], x, both)
                             : vmlal_s16((vi32)sums[v], vget_low_s16(x), vget_low_s16(both)));
      continue;
    }
#endif
    sums[v] =
        dot_pairs(sums[v], vu32_load_bytes(at, vectors > 1 ? VF32_LANES : channels), weights[v]);
  }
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
  return vectors < VF32_PANEL_VECTORS ? 8 : 6;
}

#endif
