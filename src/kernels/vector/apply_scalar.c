/* The instructions of a formula for float64 and the integers, as plain loops that the compiler
 * turns into vector code. */
#include "kernels/formula.h"
#include "kernels/math64.h"

#define EACH(expression)                                                \
  for (int64_t row = 0; row < rows; row++) {                            \
    number *y = (number *)out->data + row * out->row_stride;            \
    const number *pa = (const number *)as->data + row * as->row_stride; \
    const number *pb = (const number *)bs->data + row * bs->row_stride; \
    const number *pc = (const number *)cs->data + row * cs->row_stride; \
    for (int64_t i = 0; i < cols; i++) {                                \
      __attribute__((unused)) number a = pa[i], b = pb[i], c = pc[i];   \
      y[i] = (number)(expression);                                      \
    }                                                                   \
  }                                                                     \
  break

/* `wide` is unsigned for the integers, so that overflow wraps. */
#define SHARED_CASES                                             \
  case OXL_NEG: EACH(-(wide)a);                                  \
  case OXL_ADD: EACH((wide)a + (wide)b);                         \
  case OXL_SUB: EACH((wide)a - (wide)b);                         \
  case OXL_MUL: EACH((wide)a *(wide)b);                          \
  case OXL_MUL_ADD: EACH((wide)a *(wide)b + (wide)c);            \
  case OXL_EQUAL: EACH(a == b);                                  \
  case OXL_LESS: EACH(a < b);                                    \
  case OXL_LESS_EQUAL: EACH(a <= b);                             \
  case OXL_SELECT: EACH(a != 0 ? b : c);                         \
  case OXL_CLAMP: EACH((a < b ? b : a) > c ? c : a < b ? b : a); \
  default:                                                       \
    EACH(a)

#define APPLY_HEAD(name)                                                           \
  void OXL_ISA(name)(oxl_opcode opcode, const oxl_plane *out, const oxl_plane *as, \
                     const oxl_plane *bs, const oxl_plane *cs, int64_t rows, int64_t cols)

static bool are_small_angles(const oxl_plane *angles, int64_t rows, int64_t cols) {
  int64_t large = 0;
  for (int64_t row = 0; row < rows; row++)
    for (int64_t i = 0; i < cols; i++)
      large += __builtin_fabs(((const double *)angles->data)[row * angles->row_stride + i]) >
               OXL_SMALL_ANGLE;
  return !large;
}

APPLY_HEAD(oxl_apply_f64) {
  typedef double number, wide;
  switch (opcode) {
    case OXL_SIN:
    case OXL_COS:
      if (are_small_angles(as, rows, cols)) {
        EACH(oxl_sine_of(oxl_reduce_small_angle(a), opcode == OXL_COS));
      }
      EACH(opcode == OXL_COS ? oxl_cos64(a) : oxl_sin64(a));
    case OXL_ABS: EACH(__builtin_fabs(a));
    case OXL_FLOOR: EACH(oxl_floor64(a));
    case OXL_CEIL: EACH(-oxl_floor64(-a));
    case OXL_ROUND: EACH(oxl_round64(a));
    case OXL_SQRT: EACH(__builtin_sqrt(a));
    case OXL_EXP: EACH(oxl_exp64(a));
    case OXL_LOG: EACH(oxl_log64(a));
    case OXL_TANH: EACH(oxl_tanh64(a));
    case OXL_SIGMOID: EACH(1 / (1 + oxl_exp64(-a)));
    case OXL_ERF: EACH(oxl_erf64(a));
    case OXL_TAN: EACH(oxl_tan64(a));
    case OXL_ASIN: EACH(oxl_asin64(a));
    case OXL_ACOS: EACH(oxl_acos64(a));
    case OXL_ATAN: EACH(oxl_atan64(a));
    case OXL_SINH: EACH(oxl_sinh64(a));
    case OXL_COSH: EACH(oxl_cosh64(a));
    case OXL_ASINH: EACH(oxl_asinh64(a));
    case OXL_ACOSH: EACH(oxl_acosh64(a));
    case OXL_ATANH: EACH(oxl_atanh64(a));
    case OXL_SILU: EACH(a / (1 + oxl_exp64(-a)));
    case OXL_GELU: EACH(a / 2 * oxl_erfc64(a * -0.70710678118654752440));
    case OXL_HARD_SWISH: EACH(a * (a < -3 ? 0 : a > 3 ? 1 : a / 6 + 0.5));
    case OXL_DIV: EACH(a / b);
    case OXL_REMAINDER: EACH(oxl_remainder64(a, b));
    case OXL_LEAKY: EACH(a < 0 ? a * b : a);
    case OXL_ELU: EACH(a < 0 ? oxl_expm1_64(a) * b : a);
    case OXL_POW: EACH(oxl_pow64(a, b));
    case OXL_MIN: EACH(a < b || a != a ? a : b);
    case OXL_MAX: EACH(a > b || a != a ? a : b); SHARED_CASES;
  }
}

static uint64_t integer_power(uint64_t base, uint64_t exponent, bool negative_exponent) {
  if (negative_exponent && base != 1 && base != UINT64_MAX) return 0;
  uint64_t result = 1;
  for (; exponent; exponent /= 2, base *= base)
    if (exponent & 1) result *= base;
  return result;
}

#define SIGNED_IS_NEGATIVE(x) ((x) < 0)
#define UNSIGNED_IS_NEGATIVE(x) false
/* 0 and -1 leave no remainder, and the processor may trap on them. */
#define DIVIDES_ALL(x, IS_NEGATIVE) ((x) == 0 || (IS_NEGATIVE(x) && (x) + 1 == 0))

#define DEFINE_INTEGER_APPLY(name, type, wide_type, IS_NEGATIVE)                                \
  APPLY_HEAD(name) {                                                                            \
    typedef type number;                                                                        \
    typedef wide_type wide;                                                                     \
    switch (opcode) {                                                                           \
      case OXL_ABS: EACH(IS_NEGATIVE(a) ? -(wide)a : (wide)a);                                  \
      case OXL_DIV: EACH(b == 0 ? 0 : IS_NEGATIVE(b) && b + 1 == 0 ? -(wide)a : (wide)(a / b)); \
      case OXL_REMAINDER: EACH(DIVIDES_ALL(b, IS_NEGATIVE) ? 0 : a % b);                        \
      case OXL_MODULO:                                                                          \
        EACH(DIVIDES_ALL(b, IS_NEGATIVE)                                                        \
                 ? 0                                                                            \
                 : a % b + (b & -(number)((a % b != 0) & IS_NEGATIVE(a ^ b))));                 \
      case OXL_SHIFT_LEFT: EACH((wide)b < 8 * sizeof(wide) ? (wide)a << b : 0);                 \
      case OXL_SHIFT_RIGHT: EACH((wide)b < 8 * sizeof(wide) ? (wide)a >> b : 0);                \
      case OXL_POW: EACH(integer_power((uint64_t)a, (uint64_t)b, IS_NEGATIVE(b)));              \
      case OXL_MIN: EACH(a < b ? a : b);                                                        \
      case OXL_MAX: EACH(a > b ? a : b);                                                        \
      case OXL_AND: EACH(a &b);                                                                 \
      case OXL_OR: EACH(a | b);                                                                 \
      case OXL_XOR: EACH(a ^ b); SHARED_CASES;                                                  \
    }                                                                                           \
  }

DEFINE_INTEGER_APPLY(oxl_apply_u8, uint8_t, uint32_t, UNSIGNED_IS_NEGATIVE)
DEFINE_INTEGER_APPLY(oxl_apply_i32, int32_t, uint32_t, SIGNED_IS_NEGATIVE)
DEFINE_INTEGER_APPLY(oxl_apply_i64, int64_t, uint64_t, SIGNED_IS_NEGATIVE)
DEFINE_INTEGER_APPLY(oxl_apply_u64, uint64_t, uint64_t, UNSIGNED_IS_NEGATIVE)
