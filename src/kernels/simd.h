/* One vector type for every instruction set. Arithmetic and comparison use the C operators, which
 * gcc and clang extend to vectors; only what those cannot say well is spelt per set. */
#ifndef OXL_KERNELS_SIMD_H
#define OXL_KERNELS_SIMD_H

#include <string.h>

#include "kernels/kernel.h"

#if defined(OXL_BUILD_AVX512)
#include <immintrin.h>
#define VF32_LANES 16
#elif defined(OXL_BUILD_AVX2)
#include <immintrin.h>
#define VF32_LANES 8
#elif defined(__aarch64__)
#include <arm_neon.h>
#define VF32_LANES 4
#elif defined(__wasm_simd128__)
#include <wasm_simd128.h>
#define VF32_LANES 4
#else
#define VF32_LANES 4
#endif

#if defined(OXL_BUILD_AVX512) || defined(__aarch64__)
#define VF32_REGISTERS 32
#else
#define VF32_REGISTERS 16
#endif
#define VF32_PANEL_VECTORS (VF32_REGISTERS / 8) /* See oxl_isa_panel_width. */

typedef float vf32 __attribute__((vector_size(VF32_LANES * 4)));
typedef int32_t vi32 __attribute__((vector_size(VF32_LANES * 4))); /* Also a mask: 0 or -1. */
typedef double vf64 __attribute__((vector_size(VF32_LANES * 4)));
typedef uint32_t vu32 __attribute__((vector_size(VF32_LANES * 4)));

#if defined(OXL_SANITIZED) || defined(OXL_SMALL)
#define OXL_UNROLL
#elif defined(__clang__)
#define OXL_UNROLL _Pragma("clang loop unroll(full)")
#else
#define OXL_UNROLL _Pragma("GCC unroll 32")
#endif

// NOLINTNEXTLINE(bugprone-macro-parentheses): i is a name
#define OXL_EACH(i, count) OXL_UNROLL for (int i = 0; i < (count); i++)

OXL_INLINE vf32 vf32_splat(float x) { return x - (vf32){0}; }

/* Loads and stores take any alignment. The _n forms touch only the first n lanes, 0 to all. */
OXL_INLINE vf32 vf32_load(const void *p) {
  vf32 x;
  memcpy(&x, p, sizeof x);
  return x;
}

OXL_INLINE void vf32_store(void *p, vf32 x) { memcpy(p, &x, sizeof x); }

OXL_INLINE vf32 vf32_select(vi32 mask, vf32 a, vf32 b) {
#if defined(OXL_BUILD_AVX2)
  return _mm256_blendv_ps(b, a, (vf32)mask);
#elif defined(__aarch64__)
  return vbslq_f32((vu32)mask, a, b);
#elif defined(__wasm_relaxed_simd__)
  return (vf32)wasm_i32x4_relaxed_laneselect((v128_t)a, (v128_t)b, mask);
#else
  return (vf32)((mask & (vi32)a) | (~mask & (vi32)b));
#endif
}

/* Bit i is set where lane i of the mask is. */
OXL_INLINE uint32_t vi32_bits(vi32 mask) {
#if defined(OXL_BUILD_AVX512)
  return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask);
#elif defined(OXL_BUILD_AVX2)
  return (uint32_t)_mm256_movemask_ps((vf32)mask);
#elif defined(__aarch64__)
  return vaddvq_u32((vu32)mask & (vu32){1, 2, 4, 8});
#elif defined(__wasm_simd128__)
  return wasm_i32x4_bitmask(mask);
#else
  mask &= (vi32){1, 2, 4, 8};
  mask |= __builtin_shufflevector(mask, mask, 2, 3, 0, 1);
  return (uint32_t)(mask[0] | mask[1]);
#endif
}

OXL_INLINE bool vi32_any(vi32 mask) { return vi32_bits(mask) != 0; }

/* vf32_min and vf32_max give b when either is NaN. vf32_scale is x * 2^n, for whole n in
 * [-252, 254]. The zips interleave the low or the high halves of a and b. */
#if defined(OXL_BUILD_AVX512)

OXL_INLINE __mmask16 first_lanes(int64_t n) { return (__mmask16)((1U << n) - 1); }
OXL_INLINE vf32 load_lanes(const void *p, int64_t n) {
  return _mm512_maskz_loadu_ps(first_lanes(n), p);
}
OXL_INLINE void store_lanes(void *p, vf32 x, int64_t n) {
  _mm512_mask_storeu_ps(p, first_lanes(n), x);
}
OXL_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return _mm512_fmadd_ps(a, b, c); }
OXL_INLINE vf32 vf32_min(vf32 a, vf32 b) { return _mm512_min_ps(a, b); }
OXL_INLINE vf32 vf32_max(vf32 a, vf32 b) { return _mm512_max_ps(a, b); }
OXL_INLINE vf32 vf32_sqrt(vf32 x) { return _mm512_sqrt_ps(x); }
OXL_INLINE vf32 vf32_round(vf32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_NO_EXC); }
OXL_INLINE vf32 vf32_scale(vf32 x, vf32 n) { return _mm512_scalef_ps(x, n); }
OXL_INLINE vf32 vf32_above_floor(vf32 x) {
  return _mm512_reduce_ps(x, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}
#define VF32_ZIP(h)                                                                            \
  h, 16 + h, h + 1, 17 + h, h + 2, 18 + h, h + 3, 19 + h, h + 4, 20 + h, h + 5, 21 + h, h + 6, \
      22 + h, h + 7, 23 + h

#elif defined(OXL_BUILD_AVX2)

OXL_INLINE __m256i first_lanes(int64_t n) {
  return (__m256i)((vi32){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)n);
}
OXL_INLINE vf32 load_lanes(const void *p, int64_t n) {
  return _mm256_maskload_ps(p, first_lanes(n));
}
/* In halves, since a masked store is very slow on AMD's cores. */
OXL_INLINE void store_lanes(void *p, vf32 x, int64_t n) {
  char *at = p;
  __m128 rest = _mm256_castps256_ps128(x);
  if (n & 4) {
    memcpy(at, &rest, 16);
    rest = _mm256_extractf128_ps(x, 1);
    at += 16;
  }
  if (n & 2) {
    memcpy(at, &rest, 8);
    rest = _mm_movehl_ps(rest, rest);
    at += 8;
  }
  if (n & 1) memcpy(at, &rest, 4);
}
OXL_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return _mm256_fmadd_ps(a, b, c); }
OXL_INLINE vf32 vf32_min(vf32 a, vf32 b) { return _mm256_min_ps(a, b); }
OXL_INLINE vf32 vf32_max(vf32 a, vf32 b) { return _mm256_max_ps(a, b); }
OXL_INLINE vf32 vf32_sqrt(vf32 x) { return _mm256_sqrt_ps(x); }
OXL_INLINE vf32 vf32_round(vf32 x) { return _mm256_round_ps(x, _MM_FROUND_NO_EXC); }
#define VF32_ZIP(h) h, 8 + h, h + 1, 9 + h, h + 2, 10 + h, h + 3, 11 + h

#elif defined(__wasm_simd128__)

OXL_INLINE vf32 load_lanes(const void *p, int64_t n) {
  if (n < 2) return n ? (vf32)wasm_v128_load32_zero(p) : (vf32){0};
  v128_t pair = wasm_v128_load64_zero(p);
  return (vf32)(n & 1 ? wasm_v128_load32_lane((const char *)p + 8, pair, 2) : pair);
}
OXL_INLINE void store_lanes(void *p, vf32 x, int64_t n) {
  if (n & 2) wasm_v128_store64_lane(p, (v128_t)x, 0);
  if (n & 1) memcpy((char *)p + (n & 2) * 4, &(float){n & 2 ? x[2] : x[0]}, 4);
}
OXL_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) {
#ifdef __wasm_relaxed_simd__
  return (vf32)wasm_f32x4_relaxed_madd((v128_t)a, (v128_t)b, (v128_t)c);
#else
  return a * b + c;
#endif
}
OXL_INLINE vf32 vf32_min(vf32 a, vf32 b) { return (vf32)wasm_f32x4_pmin((v128_t)b, (v128_t)a); }
OXL_INLINE vf32 vf32_max(vf32 a, vf32 b) { return (vf32)wasm_f32x4_pmax((v128_t)b, (v128_t)a); }
OXL_INLINE vf32 vf32_sqrt(vf32 x) { return (vf32)wasm_f32x4_sqrt((v128_t)x); }
OXL_INLINE vf32 vf32_round(vf32 x) { return (vf32)wasm_f32x4_nearest((v128_t)x); }
#define VF32_ZIP(h) h, 4 + h, h + 1, 5 + h

#else

#if defined(__aarch64__)
OXL_INLINE vf32 load_lanes(const void *p, int64_t n) {
  float32x2_t pair = {0};
  float odd = 0;
  if (n & 2) memcpy(&pair, p, 8);
  if (n & 1) memcpy(&odd, (const char *)p + (n & 2) * 4, 4);
  float32x2_t last = {odd, 0};
  return n & 2 ? vcombine_f32(pair, last) : vcombine_f32(last, pair);
}
OXL_INLINE void store_lanes(void *p, vf32 x, int64_t n) {
  float32x2_t low = vget_low_f32(x);
  if (n & 2) memcpy(p, &low, 8);
  if (n & 1) memcpy((char *)p + (n & 2) * 4, &(float){n & 2 ? x[2] : x[0]}, 4);
}
OXL_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return vfmaq_f32(c, a, b); }
OXL_INLINE vf32 vf32_sqrt(vf32 x) { return vsqrtq_f32(x); }
OXL_INLINE vf32 vf32_round(vf32 x) { return vrndnq_f32(x); }
#else
OXL_INLINE vf32 load_lanes(const void *p, int64_t n) {
  float lanes[3] = {0};
  for (int i = 0; i < 3; i++)
    if (i < n) memcpy(&lanes[i], (const char *)p + i * sizeof(float), sizeof(float));
  return (vf32){lanes[0], lanes[1], lanes[2], 0};
}
OXL_INLINE void store_lanes(void *p, vf32 x, int64_t n) {
  for (int i = 0; i < 3; i++)
    if (i < n) memcpy((char *)p + i * sizeof(float), &(float){x[i]}, sizeof(float));
}
OXL_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c) { return a * b + c; }
OXL_INLINE vf32 vf32_sqrt(vf32 x) {
  for (int i = 0; i < VF32_LANES; i++) x[i] = __builtin_sqrtf(x[i]);
  return x;
}
OXL_INLINE vf32 vf32_round(vf32 x) {
  vf32 size = (vf32)((vi32)x & INT32_MAX), whole = size + 0x1p23F - 0x1p23F;
  return vf32_select(size < 0x1p23F, (vf32)((vi32)whole | ((vi32)x & INT32_MIN)), x);
}
#endif
OXL_INLINE vf32 vf32_min(vf32 a, vf32 b) { return vf32_select(a < b, a, b); }
OXL_INLINE vf32 vf32_max(vf32 a, vf32 b) { return vf32_select(a > b, a, b); }
#define VF32_ZIP(h) h, 4 + h, h + 1, 5 + h

#endif

#ifndef OXL_BUILD_AVX512
OXL_INLINE vf32 vf32_scale(vf32 x, vf32 n) {
  /* In two factors, so that the result can be subnormal or infinite. */
  vu32 biased = (vu32)(n + (0x1p23F + 254)) & 0x1ff, half = biased >> 1;
  return x * (vf32)(half << 23) * (vf32)((biased - half) << 23);
}
#endif

/* As vf32_scale in less work, for n in [-127, 128]. The two ends may give 0 and infinity. */
OXL_INLINE vf32 vf32_scale_near(vf32 x, vf32 n) {
#ifdef OXL_BUILD_AVX512
  return vf32_scale(x, n);
#else
  return x * (vf32)((vu32)(n + (0x1.8p23F + 127)) << 23);
#endif
}

OXL_INLINE vf32 vf32_load_n(const void *p, int64_t n) {
  return n >= VF32_LANES ? vf32_load(p) : load_lanes(p, n);
}

OXL_INLINE void vf32_store_n(void *p, vf32 x, int64_t n) {
  if (n >= VF32_LANES)
    vf32_store(p, x);
  else
    store_lanes(p, x, n);
}

OXL_INLINE vi32 vi32_lane_numbers(void) {
  static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return (vi32)vf32_load(numbers);
}

/* The first n lanes from memory, and `rest` in the others. */
OXL_INLINE vf32 vf32_load_or(const void *p, int64_t n, vf32 rest) {
  if (n >= VF32_LANES) return vf32_load(p);
  return vf32_select(vi32_lane_numbers() < (int32_t)n, load_lanes(p, n), rest);
}

/* Lanes [begin, end) of the vector at base[at], and 0 in the others, which may lie outside it. */
OXL_INLINE vf32 vf32_load_between(const float *base, int64_t at, int64_t begin, int64_t end) {
  begin = oxl_max(begin, 0);
  end = oxl_min(end, VF32_LANES);
  if (begin >= end) return (vf32){0};
  if (begin == 0) return vf32_load_n(base + at, end);
#if defined(OXL_BUILD_AVX512)
  return _mm512_maskz_expand_ps(first_lanes(end) & ~first_lanes(begin),
                                load_lanes(base + (at + begin), end - begin));
#else
  vf32 x = {0};
  for (int64_t i = begin; i < end; i++) x[i] = base[at + i];
  return x;
#endif
}

OXL_INLINE vf64 vf64_fma(vf64 a, vf64 b, vf64 c) {
#if defined(OXL_BUILD_AVX512)
  return _mm512_fmadd_pd(a, b, c);
#elif defined(OXL_BUILD_AVX2)
  return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f64(c, a, b);
#elif defined(__wasm_relaxed_simd__)
  return (vf64)wasm_f64x2_relaxed_madd((v128_t)a, (v128_t)b, (v128_t)c);
#else
  return a * b + c;
#endif
}

OXL_INLINE vf32 vf32_zip_low(vf32 a, vf32 b) { return __builtin_shufflevector(a, b, VF32_ZIP(0)); }
OXL_INLINE vf32 vf32_zip_high(vf32 a, vf32 b) {
  return __builtin_shufflevector(a, b, VF32_ZIP(VF32_LANES / 2));
}

/* Gives each lane the lane of x that `places` names for it. */
OXL_INLINE vf32 vf32_fetch(vf32 x, vi32 places) {
#if defined(OXL_BUILD_AVX512)
  return _mm512_permutexvar_ps((__m512i)places, x);
#elif defined(OXL_BUILD_AVX2)
  return _mm256_permutevar8x32_ps(x, (__m256i)places);
#elif defined(__aarch64__)
  return (vf32)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)(places * 0x04040404 + 0x03020100));
#elif defined(__wasm_simd128__)
  return (vf32)wasm_i8x16_swizzle((v128_t)x, places * 0x04040404 + 0x03020100);
#else
  return (vf32){x[places[0]], x[places[1]], x[places[2]], x[places[3]]};
#endif
}

/* Lanes 0, 2, 4 and so on of a, and then those of b. */
OXL_INLINE vf32 vf32_evens(vf32 a, vf32 b) {
#if VF32_LANES == 16
  return __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
#elif VF32_LANES == 8
  return __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14);
#else
  return __builtin_shufflevector(a, b, 0, 2, 4, 6);
#endif
}

OXL_INLINE void vf32_transpose(vf32 rows[VF32_LANES]) {
  OXL_UNROLL for (int round = 0; round < __builtin_ctz(VF32_LANES); round++) {
    vf32 zipped[VF32_LANES];
    OXL_UNROLL for (int i = 0; i < VF32_LANES; i += 2) {
      zipped[i] = vf32_zip_low(rows[i / 2], rows[(i + VF32_LANES) / 2]);
      zipped[i + 1] = vf32_zip_high(rows[i / 2], rows[(i + VF32_LANES) / 2]);
    }
    OXL_UNROLL for (int i = 0; i < VF32_LANES; i++) rows[i] = zipped[i];
  }
}

/* Combines all lanes, and gives the result in each. */
OXL_INLINE vf32 vf32_fold(vf32 x, vf32 combine(vf32, vf32)) {
  OXL_UNROLL for (int round = 0; round < __builtin_ctz(VF32_LANES); round++) x =
      combine(vf32_zip_low(x, x), vf32_zip_high(x, x));
  return x;
}

/* Lane j gets the sum of all lanes of sums[j]. Spoils them. */
OXL_INLINE vf32 vf32_sums(vf32 sums[VF32_LANES]) {
  OXL_UNROLL for (int round = 1; round <= __builtin_ctz(VF32_LANES); round++) {
    const int half = VF32_LANES >> round;
    OXL_UNROLL for (int j = 0; j < VF32_LANES / 2; j++) if (j < half) sums[j] =
        vf32_zip_low(sums[j], sums[j + half]) + vf32_zip_high(sums[j], sums[j + half]);
  }
  return sums[0];
}

OXL_INLINE vf32 vf32_add(vf32 a, vf32 b) { return a + b; }
OXL_INLINE vf32 vf32_mul(vf32 a, vf32 b) { return a * b; }

#endif
