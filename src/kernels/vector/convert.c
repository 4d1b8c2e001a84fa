#include "kernels/convert.h"

#include <string.h>

#include "kernels/trimming.h"

#if defined(__F16C__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* Every type widens without loss to one of five hubs, and each hub narrows to every type. */
#ifdef OXL_SMALL
enum { BLOCK = 16, ALIGNMENT = 8 };
#else
enum { BLOCK = 256, ALIGNMENT = 64 };
#endif

static oxl_dtype hub_of(oxl_dtype dtype) {
  switch (dtype) {
    case OXL_F64:
    case OXL_U64:
    case OXL_I64: return dtype;
    case OXL_U32: return OXL_I64;
    case OXL_F32:
    case OXL_F16:
    case OXL_BF16:
    case OXL_F8E4M3FN:
    case OXL_F8E4M3FNUZ:
    case OXL_F8E5M2:
    case OXL_F8E5M2FNUZ:
    case OXL_F4E2M1:
    case OXL_F8E8M0: return OXL_F32;
    default: return OXL_I32;
  }
}

#define MAP(to_type, from_type, expression)                         \
  for (int64_t i = 0; i < n; i++) {                                 \
    from_type x;                                                    \
    memcpy(&x, (const char *)in + i * (int64_t)sizeof x, sizeof x); \
    to_type y = (to_type)(expression);                              \
    memcpy((char *)out + i * (int64_t)sizeof y, &y, sizeof y);      \
  }                                                                 \
  return

OXL_INLINE uint32_t bits_of(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

OXL_INLINE float float_of(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

/* These two work on the bits of a float32, and without branches, so that loops over them become
 * vector code. They serve the formats whose subnormals are normal in float32. */
OXL_INLINE uint32_t decode(oxl_minifloat f, uint32_t x) {
  uint32_t sign = 1U << (f.bits - 1), code = x & (sign - 1);
  uint32_t normal = (code << (23 - f.mantissa_bits)) + ((uint32_t)(127 - f.bias) << 23);
  float smallest = float_of((uint32_t)(128 - f.bias - f.mantissa_bits) << 23);
  uint32_t y = code >> f.mantissa_bits ? normal : bits_of((float)(int32_t)code * smallest);
  if (f.overflow != f.nan && f.overflow > f.largest) y = code == f.overflow ? 0x7f800000 : y;
  y = code > (f.overflow == f.nan ? f.largest : f.overflow) ? 0x7fc00000 : y;
  y |= (x & sign) << (32 - f.bits);
  return f.nan == 0x80 && x == 0x80 ? 0x7fc00000 : y;
}

OXL_INLINE uint32_t encode(oxl_minifloat f, uint32_t x) {
  int dropped = 23 - f.mantissa_bits;
  uint32_t size = x & 0x7fffffff, sign = x >> 31 << (f.bits - 1);
  /* Adding a number whose last place is worth the smallest subnormal does the rounding. */
  uint32_t anchor = (uint32_t)(128 - f.bias + dropped) << 23;
  uint32_t subnormal = bits_of(float_of(size) + float_of(anchor)) - anchor;
  uint32_t rounded = (size + (1U << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
  uint32_t normal = rounded - ((uint32_t)(127 - f.bias) << f.mantissa_bits);
  uint32_t code = size < (uint32_t)(128 - f.bias) << 23 ? subnormal : normal;
  code = code > f.largest ? f.overflow : code;
  code = size > 0x7f800000 ? f.nan : code;
  return f.nan == 0x80 && code == 0 ? 0 : code | sign;
}

#define EACH_SMALL_FLOAT(X) \
  X(OXL_F8E4M3FN) X(OXL_F8E4M3FNUZ) X(OXL_F8E5M2) X(OXL_F8E5M2FNUZ) X(OXL_F4E2M1)

static void from_small_float(void *restrict out, oxl_dtype from, const void *restrict in,
                             int64_t n) {
#define DECODE(dtype) \
  case dtype: MAP(uint32_t, uint8_t, decode(oxl_minifloat_of(dtype), x));
  switch (from) {
    EACH_SMALL_FLOAT(DECODE)
    default: MAP(uint32_t, uint8_t, (uint32_t)x << 23 | (x == 0 || x == 0xff ? 0x400000 : 0));
  }
}

/* float8e8m0 is a bare exponent. Its smallest value is a subnormal of float32. */
OXL_INLINE uint32_t encode_exponent(uint32_t size) {
  uint32_t code = (size + 0x400000) >> 23;
  return size < 0x600000 ? 0 : code > 0xff ? 0xff : code;
}

static void to_small_float(oxl_dtype to, void *restrict out, const void *restrict in, int64_t n) {
#define ENCODE(dtype) \
  case dtype: MAP(uint8_t, uint32_t, encode(oxl_minifloat_of(dtype), x));
  switch (to) {
    EACH_SMALL_FLOAT(ENCODE)
    default: MAP(uint8_t, uint32_t, encode_exponent(x & 0x7fffffff));
  }
}

static void from_half(void *restrict out, const void *restrict in, int64_t n) {
#ifdef __F16C__
  for (; n >= 8; n -= 8, in = (const char *)in + 16, out = (char *)out + 32)
    _mm256_storeu_ps(out, _mm256_cvtph_ps(_mm_loadu_si128(in)));
#elif defined(__aarch64__)
  for (; n >= 4; n -= 4, in = (const char *)in + 8, out = (char *)out + 16)
    vst1q_u8(out, (uint8x16_t)vcvt_f32_f16((float16x4_t)vld1_u8(in)));
#endif
  MAP(uint32_t, uint16_t, decode(oxl_minifloat_of(OXL_F16), x));
}

static void to_half(void *restrict out, const void *restrict in, int64_t n) {
#ifdef __F16C__
  for (; n >= 8; n -= 8, in = (const char *)in + 32, out = (char *)out + 16)
    _mm_storeu_si128(out, _mm256_cvtps_ph(_mm256_loadu_ps(in), _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
  for (; n >= 4; n -= 4, in = (const char *)in + 16, out = (char *)out + 8)
    vst1_u8(out, (uint8x8_t)vcvt_f16_f32((float32x4_t)vld1q_u8(in)));
#endif
  MAP(uint16_t, uint32_t, encode(oxl_minifloat_of(OXL_F16), x));
}

static void to_bfloat(void *restrict out, const void *restrict in, int64_t n) {
  MAP(uint16_t, uint32_t,
      (x & 0x7fffffff) > 0x7f800000 ? x >> 16 | 0x40 : (x + 0x7fff + (x >> 16 & 1)) >> 16);
}

static void widen(void *restrict out, oxl_dtype from, const void *restrict in, int64_t n) {
  switch (from) {
    case OXL_BOOL: MAP(int32_t, uint8_t, x != 0);
    case OXL_U2:
    case OXL_U4:
    case OXL_U8: MAP(int32_t, uint8_t, x);
    case OXL_I2:
    case OXL_I4:
    case OXL_I8: MAP(int32_t, int8_t, x);
    case OXL_U16: MAP(int32_t, uint16_t, x);
    case OXL_I16: MAP(int32_t, int16_t, x);
    case OXL_U32: MAP(int64_t, uint32_t, x);
    case OXL_BF16: MAP(uint32_t, uint16_t, (uint32_t)x << 16);
    case OXL_F16: from_half(out, in, n); return;
    default: from_small_float(out, from, in, n);
  }
}

/* C leaves a float outside the integer's range undefined, so these saturate. */
#define FLOAT_TO_I32(x) \
  ((x) >= 0x1p31F ? INT32_MAX : (x) <= -0x1p31F ? INT32_MIN : (int32_t)((x) == (x) ? (x) : 0))
#define FLOAT_TO_I64(x) \
  ((x) >= 0x1p63F ? INT64_MAX : (x) <= -0x1p63F ? INT64_MIN : (int64_t)((x) == (x) ? (x) : 0))
#define FLOAT_TO_U64(x) \
  ((x) >= 0x1p64F ? UINT64_MAX : (x) >= 0x1p63F ? (uint64_t)(x) : (uint64_t)FLOAT_TO_I64(x))
#define WHOLE(x) (x)

#define DEFINE_NARROW(name, hub, TO_I32, TO_I64, TO_U64)                                   \
  static void name(oxl_dtype to, void *restrict out, const void *restrict in, int64_t n) { \
    switch (to) {                                                                          \
      case OXL_F32: MAP(float, hub, x);                                                    \
      case OXL_F64: MAP(double, hub, x);                                                   \
      case OXL_BOOL: MAP(uint8_t, hub, x != 0);                                            \
      case OXL_U2: MAP(uint8_t, hub, TO_I32(x) & 3);                                       \
      case OXL_U4: MAP(uint8_t, hub, TO_I32(x) & 15);                                      \
      case OXL_I2: MAP(int8_t, hub, (int)((TO_I32(x) & 3) ^ 2) - 2);                       \
      case OXL_I4: MAP(int8_t, hub, (int)((TO_I32(x) & 15) ^ 8) - 8);                      \
      case OXL_U8:                                                                         \
      case OXL_I8: MAP(uint8_t, hub, TO_I32(x));                                           \
      case OXL_U16:                                                                        \
      case OXL_I16: MAP(uint16_t, hub, TO_I32(x));                                         \
      case OXL_I32: MAP(int32_t, hub, TO_I32(x));                                          \
      case OXL_U32: MAP(uint32_t, hub, TO_I64(x));                                         \
      case OXL_I64: MAP(int64_t, hub, TO_I64(x));                                          \
      case OXL_U64: MAP(uint64_t, hub, TO_U64(x));                                         \
      case OXL_F16:                                                                        \
      case OXL_BF16: MAP(uint16_t, hub, oxl_minifloat_encode(to, (double)x));              \
      default: MAP(uint8_t, hub, oxl_minifloat_encode(to, (double)x));                     \
    }                                                                                      \
  }

DEFINE_NARROW(narrow_f32, float, FLOAT_TO_I32, FLOAT_TO_I64, FLOAT_TO_U64)
DEFINE_NARROW(narrow_f64, double, FLOAT_TO_I32, FLOAT_TO_I64, FLOAT_TO_U64)
DEFINE_NARROW(narrow_i32, int32_t, WHOLE, WHOLE, WHOLE)
DEFINE_NARROW(narrow_i64, int64_t, WHOLE, WHOLE, WHOLE)
DEFINE_NARROW(narrow_u64, uint64_t, WHOLE, WHOLE, WHOLE)

static void narrow(oxl_dtype to, void *out, oxl_dtype hub, const void *in, int64_t n) {
  if (hub == OXL_F32 && to == OXL_F16) {
    to_half(out, in, n);
  } else if (hub == OXL_F32 && to == OXL_BF16) {
    to_bfloat(out, in, n);
  } else if (hub == OXL_F32 && hub_of(to) == OXL_F32 && to != OXL_F32) {
    to_small_float(to, out, in, n);
  } else {
    (hub == OXL_F32   ? narrow_f32
     : hub == OXL_F64 ? narrow_f64
     : hub == OXL_I32 ? narrow_i32
     : hub == OXL_I64 ? narrow_i64
                      : narrow_u64)(to, out, in, n);
  }
}

/* Integers reach a narrow float through float32 wherever that does not round twice: either they
 * fit it, or those that do not are too large for the narrow type anyway. */
static bool goes_through_float(oxl_dtype to, oxl_dtype from) {
  if (to == OXL_F32 || hub_of(to) != OXL_F32 || from == OXL_F64 || hub_of(from) == OXL_F32)
    return false;
  return oxl_dtype_size(from) <= 2 || (to != OXL_BF16 && to != OXL_F8E8M0);
}

static void bytes_to_float(void *restrict out, bool is_signed, const void *restrict in, int64_t n) {
  if (is_signed) {
    MAP(float, int8_t, x);
  }
  MAP(float, uint8_t, x);
}

/* Between types of which one is a hub, or from bytes to floats. */
static void convert_directly(oxl_dtype to, void *out, oxl_dtype from, const void *in, int64_t n) {
  if (from == hub_of(from))
    narrow(to, out, from, in, n);
  else if (to == OXL_F32 && (from == OXL_U8 || from == OXL_I8))
    bytes_to_float(out, from == OXL_I8, in, n);
  else
    widen(out, from, in, n);
}

static bool is_direct(oxl_dtype to, oxl_dtype from) {
  return from == hub_of(from) || to == hub_of(from) ||
         (to == OXL_F32 && (from == OXL_U8 || from == OXL_I8));
}

/* By way of the hub of `from`. */
static void convert_in_two(oxl_dtype to, void *out, oxl_dtype from, const void *in, int64_t n) {
  if (is_direct(to, from)) {
    convert_directly(to, out, from, in, n);
    return;
  }
  for (int64_t at = 0; at < n; at += BLOCK) {
    _Alignas(ALIGNMENT) int64_t wide[BLOCK];
    int64_t count = oxl_min(BLOCK, n - at);
    widen(wide, from, (const char *)in + (size_t)at * oxl_dtype_size(from), count);
    narrow(to, (char *)out + (size_t)at * oxl_dtype_size(to), hub_of(from), wide, count);
  }
}

static void convert(oxl_dtype to, void *out, oxl_dtype from, const void *in, int64_t n) {
  if (!goes_through_float(to, from)) {
    convert_in_two(to, out, from, in, n);
    return;
  }
  for (int64_t at = 0; at < n; at += BLOCK) {
    _Alignas(ALIGNMENT) float floats[BLOCK];
    int64_t count = oxl_min(BLOCK, n - at);
    convert_in_two(OXL_F32, floats, from, (const char *)in + (size_t)at * oxl_dtype_size(from),
                   count);
    narrow(to, (char *)out + (size_t)at * oxl_dtype_size(to), OXL_F32, floats, count);
  }
}

#ifdef OXL_CONVERTS_ONLY_IN_FORMULAS
#undef oxl_convert
static
    __attribute__((unused))
#endif
    void
    oxl_convert(oxl_dtype to, void *out, oxl_dtype from, const void *in, int64_t n) {
  if (n == 0) return;
  if (to == from)
    memcpy(out, in, (size_t)n * oxl_dtype_size(to));
  else
    convert(to, out, from, in, n);
}

#ifdef OXL_USED_CONVERSIONS
/* With all of it inlined for constant types, only the loops for those remain. */
__attribute__((flatten)) void oxl_convert_in_formula(oxl_dtype to, void *out, oxl_dtype from,
                                                     const void *in, int64_t n) {
#define CONVERT(a, b) \
  if (to == (a) && from == (b)) convert((oxl_dtype)(a), out, (oxl_dtype)(b), in, n);
  OXL_USED_CONVERSIONS(CONVERT)
  (void)to, (void)out, (void)from, (void)in, (void)n;
}
#endif
