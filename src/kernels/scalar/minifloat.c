#include "kernels/convert.h"
#include "kernels/series64.h"

static double power_of_two(int exponent) {
  return oxl_from_bits((uint64_t)(exponent + 1023) << 52);
}

uint32_t oxl_minifloat_encode(oxl_dtype dtype, double value) {
  uint64_t bits = oxl_to_bits(value);
  int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
  if (dtype == OXL_F8E8M0) /* A bare exponent; the top bit of the mantissa rounds it. */
    return (uint32_t)oxl_min(0xff, oxl_max(0, exponent + 127 + (int)(bits >> 51 & 1)));
  oxl_minifloat f = oxl_minifloat_of(dtype);
  uint32_t sign = (uint32_t)(bits >> 63) << (f.bits - 1);
  if (value != value) return f.nan | sign;
  if (exponent > 200) return f.overflow | sign;
  exponent = (int)oxl_max(exponent, 1 - f.bias);
  /* Adding 2^52 rounds to a whole number, ties to even. A carry lands in the exponent. */
  double scaled = __builtin_fabs(value) * power_of_two(f.mantissa_bits - exponent);
  uint32_t code = (uint32_t)(scaled + 0x1p52 - 0x1p52);
  code += (uint32_t)(exponent + f.bias - 1) << f.mantissa_bits;
  if (code == 0 && f.nan == 0x80) return 0;
  return (code > f.largest ? f.overflow : code) | sign;
}
