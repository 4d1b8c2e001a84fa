/* Bytes in the 32-bit lanes of simd.h's vectors. */
#ifndef OXL_KERNELS_SIMD_BYTES_H
#define OXL_KERNELS_SIMD_BYTES_H

#include "kernels/simd.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

typedef uint8_t vu8_narrow __attribute__((vector_size(VF32_LANES)));

OXL_INLINE vu32 vu32_splat(uint32_t x) { return x + (vu32){0}; }
OXL_INLINE vu32 vu32_load(const void *p) { return (vu32)vf32_load(p); }
OXL_INLINE vf32 vf32_of_ints(vu32 x) { return __builtin_convertvector((vi32)x, vf32); }

/* A byte to a lane, for the first n lanes. Loads extend with zeros, and stores keep low bytes. */
#if defined(OXL_BUILD_AVX512)

OXL_INLINE vu32 vu32_load_bytes(const void *p, int64_t n) {
  return (vu32)_mm512_cvtepu8_epi32(n >= VF32_LANES ? _mm_loadu_si128(p)
                                                    : _mm_maskz_loadu_epi8(first_lanes(n), p));
}

OXL_INLINE void vu32_store_bytes(void *p, vu32 x, int64_t n) {
  __m128i bytes = _mm512_cvtepi32_epi8((__m512i)x);
  if (n >= VF32_LANES)
    _mm_storeu_si128(p, bytes);
  else
    _mm_mask_storeu_epi8(p, first_lanes(n), bytes);
}

/* As a matrix of 4 by 4, transposed. Instructions that pack or unpack work within its rows. */
OXL_INLINE vu32 vu32_across_lanes(vu32 x) {
  return __builtin_shufflevector(x, x, 0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
}

#else

OXL_INLINE vu32 vu32_load_bytes(const void *p, int64_t n) {
  uint64_t bytes = 0;
  if (n >= VF32_LANES)
    memcpy(&bytes, p, VF32_LANES);
  else
    while (n-- > 0) bytes = bytes << 8 | ((const uint8_t *)p)[n];
#if defined(OXL_BUILD_AVX2)
  return (vu32)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)bytes));
#elif defined(__SSE2__)
  __m128i zero = _mm_setzero_si128();
  return (vu32)_mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128((int)bytes), zero), zero);
#elif defined(__aarch64__)
  return vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes))));
#elif defined(__wasm_simd128__)
  return (vu32)wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16((vi32){(int32_t)bytes}));
#else
  vu8_narrow narrow;
  memcpy(&narrow, &bytes, sizeof narrow);
  return __builtin_convertvector(narrow, vu32);
#endif
}

OXL_INLINE void vu32_store_bytes(void *p, vu32 x, int64_t n) {
#if defined(OXL_BUILD_AVX2)
  __m256i low = (__m256i)(x & 0xff);
  __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
  uint64_t bytes = (uint64_t)_mm_cvtsi128_si64(_mm_packus_epi16(halves, halves));
#elif defined(__aarch64__)
  uint8x8_t halves = (uint8x8_t)vmovn_u32(x);
  uint64_t bytes = vget_lane_u32((uint32x2_t)vuzp1_u8(halves, halves), 0);
#elif defined(__wasm_simd128__)
  uint64_t bytes = ((vu32)wasm_i8x16_swizzle((vi32)x, (vi32){0x0c080400, -1, -1, -1}))[0];
#else
  vu8_narrow narrow = __builtin_convertvector(x, vu8_narrow);
  uint64_t bytes = 0;
  memcpy(&bytes, &narrow, sizeof narrow);
#endif
  if (n >= VF32_LANES)
    memcpy(p, &bytes, VF32_LANES);
  else
    for (int64_t i = 0; i < n; i++, bytes >>= 8) ((uint8_t *)p)[i] = (uint8_t)bytes;
}

#endif

/* Byte `index` of each lane, as a signed number. */
OXL_INLINE vu32 vu32_signed_byte(vu32 x, int index) {
  return (vu32)((vi32)(x << (24 - 8 * index)) >> 24);
}

/* Rounds floats to steps of an 8-bit type, ties to even, adds its zero point and saturates. */
typedef struct {
  vf32 low, high;
  vu32 zero;
  int16_t above_lowest; /* The zero point, counted from the least number of the type. */
  char flip;            /* Turns such a count into the type's bits. */
} vbyte_range;

/* `zero` points to one byte, or is NULL for 0. */
OXL_INLINE vbyte_range vbyte_range_of(const void *zero, bool is_signed) {
  int byte = zero ? *(const uint8_t *)zero : 0, above_lowest = is_signed ? byte ^ 0x80 : byte;
  return (vbyte_range){vf32_splat((float)-above_lowest), vf32_splat((float)(255 - above_lowest)),
                       vu32_splat((uint32_t)byte), (int16_t)above_lowest,
                       (char)(is_signed ? 0x80 : 0)};
}

/* Only the low byte of each lane counts. */
OXL_INLINE vu32 vbyte_quantize(const vbyte_range *range, vf32 x) {
  return (vu32)(vf32_min(vf32_max(x, range->low), range->high) + 0x1.8p23F) + range->zero;
}

/* Quantizes the first n lanes of four vectors, to adjacent bytes. */
OXL_INLINE void vbyte_store_4(const vbyte_range *range, void *p, const vf32 x[4], int64_t n) {
#if defined(OXL_BUILD_AVX512)
  __m512i whole[4], zero = _mm512_set1_epi16(range->above_lowest);
  OXL_UNROLL for (int i = 0; i < 4; i++) whole[i] = _mm512_cvtps_epi32(vf32_min(range->high, x[i]));
  __m512i bytes =
      _mm512_packus_epi16(_mm512_adds_epi16(_mm512_packs_epi32(whole[0], whole[1]), zero),
                          _mm512_adds_epi16(_mm512_packs_epi32(whole[2], whole[3]), zero));
  bytes = (__m512i)vu32_across_lanes((vu32)bytes) ^ _mm512_set1_epi8(range->flip);
  if (n >= 64)
    _mm512_storeu_si512(p, bytes);
  else
    _mm512_mask_storeu_epi8(p, ((uint64_t)1 << n) - 1, bytes);
#else
#if defined(OXL_BUILD_AVX2)
  if (n == 16 || n >= 32) {
    __m256i whole[4], zero = _mm256_set1_epi16(range->above_lowest);
    OXL_UNROLL for (int i = 0; i < 4; i++) whole[i] =
        _mm256_cvtps_epi32(vf32_min(range->high, x[i]));
    __m256i low = _mm256_adds_epi16(_mm256_packs_epi32(whole[0], whole[1]), zero);
    __m256i high = n == 16 ? low : _mm256_adds_epi16(_mm256_packs_epi32(whole[2], whole[3]), zero);
    vu32 bytes = (vu32)(_mm256_packus_epi16(low, high) ^ _mm256_set1_epi8(range->flip));
    bytes = __builtin_shufflevector(bytes, bytes, 0, 4, 1, 5, 2, 6, 3, 7);
    memcpy(p, &bytes, n == 16 ? 16 : 32);
    return;
  }
#elif defined(__aarch64__)
  if (n >= 16) {
    int16x8_t halves[2];
    vi32 whole[4];
    OXL_EACH (i, 4) whole[i] = vcvtnq_s32_f32(vf32_max(x[i], range->low));
    OXL_EACH (i, 2)
      halves[i] = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(whole[2 * i]), whole[2 * i + 1]),
                             vdupq_n_s16(range->above_lowest));
    vst1q_u8(p, vqmovun_high_s16(vqmovun_s16(halves[0]), halves[1]) ^ (uint8_t)range->flip);
    return;
  }
#elif defined(__wasm_simd128__)
  if (n >= 16) {
    vi32 low[4];
    OXL_EACH (i, 4) low[i] = (vi32)vbyte_quantize(range, x[i]) & 0xff;
    wasm_v128_store(p, wasm_u8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(low[0], low[1]),
                                               wasm_i16x8_narrow_i32x4(low[2], low[3])));
    return;
  }
#endif
  OXL_UNROLL for (int64_t i = 0; i < 4; i++) if (n > i * VF32_LANES)
      vu32_store_bytes((char *)p + i * VF32_LANES, vbyte_quantize(range, x[i]), n - i * VF32_LANES);
#endif
}

#endif
