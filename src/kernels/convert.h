/* Conversion between numeric element types. */
#ifndef OXL_KERNELS_CONVERT_H
#define OXL_KERNELS_CONVERT_H

#include "kernels/dtype.h"
#include "kernels/kernel.h"

/* Converts n adjacent elements, at any alignment. Floats round to nearest even, and overflow to
 * infinity (to NaN, or else the largest value, in a type without one). Float to integer
 * truncates, with NaN as 0. Integers wrap. Strings and complex numbers are not accepted. */
typedef void oxl_convert_fn(oxl_dtype to, void *out, oxl_dtype from, const void *in, int64_t n);
oxl_convert_fn oxl_convert_portable, oxl_convert_avx2, oxl_convert_avx512;
#define oxl_convert OXL_ISA(oxl_convert)

/* ---- The floating-point types narrower than 32 bits ---- */

/* Codes are without the sign bit, except a `nan` of 0x80, which takes the place of minus zero. */
typedef struct {
  int bits, mantissa_bits, bias;
  uint32_t largest, overflow, nan;
} oxl_minifloat;

static inline oxl_minifloat oxl_minifloat_of(oxl_dtype dtype) {
  switch (dtype) {
    case OXL_F16: return (oxl_minifloat){16, 10, 15, 0x7bff, 0x7c00, 0x7e00};
    case OXL_BF16: return (oxl_minifloat){16, 7, 127, 0x7f7f, 0x7f80, 0x7fc0};
    case OXL_F8E4M3FN: return (oxl_minifloat){8, 3, 7, 0x7e, 0x7f, 0x7f};
    case OXL_F8E4M3FNUZ: return (oxl_minifloat){8, 3, 8, 0x7f, 0x80, 0x80};
    case OXL_F8E5M2: return (oxl_minifloat){8, 2, 15, 0x7b, 0x7c, 0x7e};
    case OXL_F8E5M2FNUZ: return (oxl_minifloat){8, 2, 16, 0x7f, 0x80, 0x80};
    default: return (oxl_minifloat){4, 1, 1, 0x7, 0x7, 0x8};
  }
}

/* One element at a time. */
uint32_t oxl_minifloat_encode(oxl_dtype dtype, double value);

#endif
