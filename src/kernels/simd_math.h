/* Functions of float vectors. The polynomials are minimax fits, good to about 1e-7. */
#ifndef OXL_KERNELS_SIMD_MATH_H
#define OXL_KERNELS_SIMD_MATH_H

#include "kernels/simd.h"

#define VF32_INFINITY vf32_splat(__builtin_inff())
#define VF32_NAN vf32_splat(__builtin_nanf(""))

OXL_INLINE vf32 vf32_abs(vf32 x) { return (vf32)((vi32)x & INT32_MAX); }
OXL_INLINE vf32 vf32_times_sign(vf32 x, vf32 sign) {
  return (vf32)((vi32)x ^ ((vi32)sign & INT32_MIN));
}
OXL_INLINE vf32 vf32_of_mask(vi32 mask) { return (vf32)(mask & (vi32)vf32_splat(1)); }
OXL_INLINE vi32 vf32_is_nan(vf32 x) { return x != x; }  // NOLINT(misc-redundant-expression)

/* vf32_clamp keeps a NaN, and its bounds are numbers. */
#ifdef __aarch64__
OXL_INLINE vf32 vf32_clamp(vf32 x, vf32 low, vf32 high) {
  return vminq_f32(high, vmaxq_f32(low, x));
}
OXL_INLINE vf32 vf32_min_or_nan(vf32 a, vf32 b) { return vminq_f32(a, b); }
OXL_INLINE vf32 vf32_max_or_nan(vf32 a, vf32 b) { return vmaxq_f32(a, b); }
OXL_INLINE vf32 vf32_floor(vf32 x) { return vrndmq_f32(x); }
#else
OXL_INLINE vf32 vf32_clamp(vf32 x, vf32 low, vf32 high) { return vf32_min(high, vf32_max(low, x)); }
OXL_INLINE vf32 vf32_min_or_nan(vf32 a, vf32 b) {
  return vf32_select(vf32_is_nan(a), a, vf32_min(a, b));
}
OXL_INLINE vf32 vf32_max_or_nan(vf32 a, vf32 b) {
  return vf32_select(vf32_is_nan(a), a, vf32_max(a, b));
}
OXL_INLINE vf32 vf32_floor(vf32 x) { return vf32_round(x) - vf32_of_mask(vf32_round(x) > x); }
#endif
OXL_INLINE vf32 vf32_ceil(vf32 x) { return -vf32_floor(-x); }

OXL_INLINE vf32 vf32_horner(vf32 x, const float *highest_first, int count) {
  vf32 sum = vf32_splat(highest_first[0]);
  OXL_UNROLL for (int i = 1; i < count; i++) sum = vf32_fma(sum, x, vf32_splat(highest_first[i]));
  return sum;
}

#define VF32_POLYNOMIAL(x, ...) \
  vf32_horner(x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

#define LOG2_E 1.44269504F
/* ln 2 in two parts; the first is short, so that its products with exponents are exact. */
#define LN2_HIGH 0.693359375F
#define LN2_LOW (-2.12194440e-4F)

/* exp(x) is 2^n * exp(r). */
typedef struct {
  vf32 n, r;
} vf32_exp_parts;

/* For x in [-170, 170]. */
OXL_INLINE vf32_exp_parts vf32_split_exp(vf32 x) {
  vf32 n = vf32_fma(x, vf32_splat(LOG2_E), vf32_splat(0x1.8p23F)) - 0x1.8p23F;
  vf32 r = vf32_fma(n, vf32_splat(-LN2_LOW), vf32_fma(n, vf32_splat(-LN2_HIGH), x));
  return (vf32_exp_parts){n, r};
}

OXL_INLINE vf32 vf32_exp_of_rest(vf32 r) {
  return VF32_POLYNOMIAL(r, 0.00829022937F, 0.0418983884F, 0.166676402F, 0.499991447F, 0.999999702F,
                         1);
}

/* For x in [-170, 170]. */
OXL_INLINE vf32 vf32_exp_in_range(vf32 x) {
  vf32_exp_parts e = vf32_split_exp(x);
  return vf32_scale(vf32_exp_of_rest(e.r), e.n);
}

/* For x <= 0. It loses no digits near 0. */
OXL_INLINE vf32 vf32_exp_minus_one(vf32 x) {
  vf32_exp_parts e = vf32_split_exp(vf32_clamp(x, vf32_splat(-80), vf32_splat(0)));
  vf32 power = vf32_scale_near(vf32_splat(1), e.n);
  vf32 slope =
      VF32_POLYNOMIAL(e.r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1);
  return vf32_fma(slope * e.r, power, power - 1);
}

OXL_INLINE vf32 vf32_exp(vf32 x) {
  return vf32_exp_in_range(vf32_clamp(x, vf32_splat(-170), vf32_splat(170)));
}

/* It may overflow at 2^127.5 already. */
OXL_INLINE vf32 vf32_one_plus_exp(vf32 x) {
  vf32_exp_parts e = vf32_split_exp(vf32_clamp(x, vf32_splat(-80), vf32_splat(89)));
  return 1 + vf32_scale_near(vf32_exp_of_rest(e.r), e.n);
}

/* In half the work of vf32_exp, for an argument whose own rounding matters little. A result
 * below 2^-126 may come out as 0. */
OXL_INLINE vf32 vf32_exp2(vf32 x) {
#ifdef OXL_BUILD_AVX512
  vf32 whole = x, part = vf32_above_floor(x); /* This set's scaling rounds down by itself. */
#else
  x = vf32_clamp(x, vf32_splat(-126.75F), vf32_splat(128.25F));
  vf32 whole = x - 0.5F + 0x1.8p23F - 0x1.8p23F, part = x - whole;
#endif
  return vf32_scale_near(VF32_POLYNOMIAL(part, 0.00186712993F, 0.00901703071F, 0.0557999127F,
                                         0.240164444F, 0.693151295F, 1),
                         whole);
}

/* A positive x is 2^e * m, with m within a factor of sqrt(2) from 1. Gives m. */
OXL_INLINE vf32 vf32_split_log(vf32 x, vf32 *e) {
  vi32 subnormal = x < 0x1p-126F;
  vu32 bits = (vu32)vf32_select(subnormal, x * 0x1p24F, x);
  vi32 exponent = (vi32)(bits - (vu32)vf32_splat(0.70710678F)) >> 23;
  *e = __builtin_convertvector(exponent - (subnormal & 24), vf32);
  return (vf32)(bits - ((vu32)exponent << 23));
}

OXL_INLINE vf32 vf32_log(vf32 x) {
  vf32 e, m = vf32_split_log(x, &e), s = (m - 1) / (m + 1); /* log m = 2 atanh s. */
  vf32 y = s * VF32_POLYNOMIAL(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2);
  y = vf32_fma(e, vf32_splat(LN2_HIGH), vf32_fma(e, vf32_splat(LN2_LOW), y));
  y = vf32_select(x < VF32_INFINITY, y, x);
  return vf32_select(x > 0, y, vf32_select(x == 0, -VF32_INFINITY, VF32_NAN));
}

/* For x >= 0. It works in float64, so a power that float32 can hold comes out exact: models work
 * out sizes with Pow, and 1369^0.5 must not fall short of 37. */
OXL_INLINE vf32 vf32_positive_pow(vf32 x, vf32 y) {
  typedef double wide __attribute__((vector_size(VF32_LANES * 8)));
  const double ln2 = 0.69314718055994530942;
#define WIDE(floats) __builtin_convertvector(floats, wide)
  vf32 e, m = vf32_split_log(x, &e), inverse = 1 / (m + 1);
  e = vf32_select(x == 0, -VF32_INFINITY, vf32_select(x < VF32_INFINITY, e, x));
  /* The small terms of both series need only float32. */
  vf32 near = (m - 1) * inverse, square = near * near;
  vf32 tail = square * VF32_POLYNOMIAL(square, 1.0F / 13, 1.0F / 11, 1.0F / 9, 1.0F / 7, 0.2F);
  wide s = WIDE(m - 1) * WIDE(inverse) * (2 - (WIDE(m) + 1) * WIDE(inverse));
  wide bits = WIDE(y) * (WIDE(e) + s * (2 / ln2) * (1 + s * s * (WIDE(tail) + 1.0 / 3)));
  vf32 rough = __builtin_convertvector(bits, vf32);
  vi32 in_range = vf32_abs(rough) < 200;
  vf32 n = vf32_round(vf32_select(in_range, rough, vf32_splat(0)));
  wide r = (bits - WIDE(n)) * ln2;
  near = __builtin_convertvector(r, vf32);
  tail = near * VF32_POLYNOMIAL(near, 1.0F / 40320, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24,
                                1.0F / 6);
  wide power = 1 + r + r * r * (WIDE(tail) + 0.5);
#undef WIDE
  return vf32_select(in_range, vf32_scale(__builtin_convertvector(power, vf32), n),
                     vf32_select(rough < 0, vf32_splat(0), rough * VF32_INFINITY));
}

OXL_INLINE vf32 vf32_pow(vf32 x, vf32 y) {
  vf32 size =
      vf32_select((y == 0) | (vf32_abs(x) == 1), vf32_splat(1), vf32_positive_pow(vf32_abs(x), y));
  vi32 whole = vf32_round(y) == y, odd = whole & (vf32_round(y * 0.5F) != y * 0.5F);
  size = vf32_select(odd, vf32_times_sign(size, x), size);
  return vf32_select((x < 0) & (x > -VF32_INFINITY) & ~whole, VF32_NAN, size);
}

OXL_INLINE vf32 vf32_sigmoid(vf32 x) { return 1 / vf32_one_plus_exp(-x); }
OXL_INLINE vf32 vf32_silu(vf32 x) { return x / vf32_one_plus_exp(-x); }

OXL_INLINE vf32 vf32_tanh(vf32 x) {
  vf32 size = vf32_abs(x), square = x * x;
  vf32 small = VF32_POLYNOMIAL(square, -0.00570498733F, 0.020639088F, -0.0537397154F, 0.133314416F,
                               -0.333332807F, 1);
  vf32 large = 1 - 2 / (1 + vf32_exp2(size * (2 * LOG2_E)));
  return vf32_select(size < 0.625F, x * small, vf32_times_sign(large, x));
}

/* The chance that a standard normal variable exceeds t, for t from 0 to 6. */
OXL_INLINE vf32 vf32_normal_tail(vf32 t) {
  return vf32_exp2(VF32_POLYNOMIAL(t, 2.93851238e-06F, -6.28309615e-06F, -0.000573369374F,
                                   0.0076149504F, -0.0528491937F, -0.459106913F, -1.15111445F, -1));
}

OXL_INLINE vf32 vf32_erf(vf32 x) {
  vf32 small = VF32_POLYNOMIAL(x * x, 0.00415882841F, -0.0263602547F, 0.112737358F, -0.376119286F,
                               1.12837911F);
  vf32 large = 1 - 2 * vf32_normal_tail(vf32_min(vf32_splat(6), vf32_abs(x) * 1.41421356F));
  return vf32_select(vf32_abs(x) < 0.75F, x * small, vf32_times_sign(large, x));
}

OXL_INLINE vf32 vf32_gelu(vf32 x) {
  vf32 size = vf32_abs(x), tail = vf32_select(size > 6, vf32_splat(0), vf32_normal_tail(size));
  return x * vf32_select(x > 0, 1 - tail, tail);
}

OXL_INLINE vf32 vf32_hard_swish(vf32 x) {
  vf32 gate = vf32_fma(x, vf32_splat(1.0F / 6), vf32_splat(0.5F));
  return x * vf32_clamp(gate, vf32_splat(0), vf32_splat(1));
}

#endif
