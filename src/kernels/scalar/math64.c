#include "kernels/math64.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static const double inverse_sqrt_pi = 0.56418958354775628695;

double oxl_round64(double x) {
  double size = __builtin_fabs(x);
  return size < 0x1p52 ? __builtin_copysign(size + 0x1p52 - 0x1p52, x) : x;
}

double oxl_floor64(double x) { return oxl_round64(x) > x ? oxl_round64(x) - 1 : oxl_round64(x); }

double oxl_expm1_64(double x) {
  return __builtin_fabs(x) < 0.34 ? oxl_expm1_near_zero(x) : oxl_exp64(x) - 1;
}

double oxl_log64(double x) {
  if (x == 0) return -__builtin_inf();
  if (!(x > 0)) return __builtin_nan("");
  if (x == __builtin_inf()) return x;
  double exponent = x < 0x1p-1022 ? -54 : 0, m = x < 0x1p-1022 ? x * 0x1p54 : x;
  uint64_t bits;
  memcpy(&bits, &m, sizeof bits);
  exponent += (double)(bits >> 52) - 1023;
  /* Within a factor of sqrt(2) from 1. There is no branch, as it could not be predicted. */
  uint64_t fraction = bits & 0xfffffffffffffU, halved = fraction > 0x6a09e667f3bcdU;
  m = oxl_from_bits(fraction | (1023 - halved) << 52);
  exponent += (double)(int)halved;
  double s = (m - 1) / (m + 1), sum = 2 * oxl_odd_series64(s * s, 12);
  return exponent * OXL_LN2_HIGH + (exponent * OXL_LN2_LOW + s * sum);
}

static double whole_power(double x, uint64_t n) {
  double result = 1;
  for (; n; n /= 2) {
    if (n & 1) result *= x;
    x *= x;
  }
  return result;
}

/* For y a multiple of 1/16, up to 64. It is exact where the power and the roots are. */
static double power_by_roots(double x, double y) {
  unsigned sixteenths = (unsigned)(__builtin_fabs(y) * 16);
  double result = whole_power(x, sixteenths / 16);
  for (unsigned rest = sixteenths % 16; rest; rest = rest * 2 % 16) {
    x = __builtin_sqrt(x);
    if (rest & 8) result *= x;
  }
  return y < 0 ? 1 / result : result;
}

double oxl_pow64(double x, double y) {
  bool whole = oxl_round64(y) == y, odd = whole && oxl_round64(y / 2) != y / 2;
  if (whole && y >= 0 && y <= 64) return whole_power(x, (uint64_t)y);
  if (x < 0 && x > -__builtin_inf() && !whole) return __builtin_nan("");
  double size = __builtin_fabs(x);
  bool has_roots = __builtin_fabs(y) <= 64 && oxl_round64(y * 16) == y * 16;
  double power = has_roots ? power_by_roots(size, y) : 0;
  if (power >= 0x1p-1000 && power <= 0x1p1000)
    size = power;
  else if (size != 1)
    size = oxl_exp64(y * oxl_log64(size));
  return odd ? __builtin_copysign(size, x) : size;
}

/* A finite size is significand * 2^(exponent - 1075). */
static uint64_t significand_of(double size, int *exponent) {
  uint64_t bits;
  memcpy(&bits, &size, sizeof bits);
  *exponent = bits >> 52 ? (int)(bits >> 52) : 1;
  return bits - ((uint64_t)(*exponent - 1) << 52);
}

double oxl_remainder64(double x, double y) {
  double size = __builtin_fabs(x), unit = __builtin_fabs(y);
  if (!(size < __builtin_inf() && unit > 0)) return __builtin_nan("");
  if (size < unit) return x;
  int exponent, unit_exponent;
  uint64_t rest = significand_of(size, &exponent), divisor = significand_of(unit, &unit_exponent);
  do { /* Long division, with as many bits at a time as fit. */
    int step = exponent - unit_exponent < 11 ? exponent - unit_exponent : 11;
    rest = (rest << step) % divisor;
    exponent -= step;
  } while (exponent > unit_exponent);
  return __builtin_copysign((double)rest * 0x1p-52 * oxl_from_bits((uint64_t)exponent << 52), x);
}

double oxl_tanh64(double x) {
  double e = oxl_expm1_64(-2 * __builtin_fabs(x));
  return __builtin_copysign(e / (e + 2), x);
}

double oxl_erf64(double x) {
  if (!(__builtin_fabs(x) < 2)) return __builtin_copysign(1 - oxl_erfc64(__builtin_fabs(x)), x);
  double sum = 1; /* A series with no cancellation. */
  for (int odd = 81; odd > 1; odd -= 2) sum = 1 + sum * (2 * x * x / odd);
  return 2 * inverse_sqrt_pi * x * oxl_exp64(-x * x) * sum;
}

double oxl_erfc64(double x) {
  if (x < 2) return 1 - oxl_erf64(x);
  double fraction = x; /* Laplace's continued fraction. */
  for (int term = 70; term > 0; term--) fraction = x + 0.5 * term / fraction;
  return inverse_sqrt_pi * oxl_exp64(-x * x) / fraction;
}
