/* The instructions of a formula for float64 and the integers, as plain loops that the compiler
 * turns into vector code. */
#include "kernels/formula.h"
#include "kernels/math64.h"
#include "kernels/trimming.h"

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

#define ON(name, expression)                    \
  case name:                                    \
    if (!OXL_USES_OPCODE(compute, name)) break; \
    EACH(expression)

/* `wide` is unsigned for the integers, so that overflow wraps. */
#define SHARED_CASES                                      \
  ON(OXL_NEG, -(wide)a);                                  \
  ON(OXL_ADD, (wide)a + (wide)b);                         \
  ON(OXL_SUB, (wide)a - (wide)b);                         \
  ON(OXL_MUL, (wide)a *(wide)b);                          \
  ON(OXL_MUL_ADD, (wide)a *(wide)b + (wide)c);            \
  ON(OXL_EQUAL, a == b);                                  \
  ON(OXL_LESS, a < b);                                    \
  ON(OXL_LESS_EQUAL, a <= b);                             \
  ON(OXL_SELECT, a != 0 ? b : c);                         \
  ON(OXL_CLAMP, (a < b ? b : a) > c ? c : a < b ? b : a); \
  default:                                                \
    if (!OXL_USED_OPCODES(compute)) break;                \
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
  __attribute__((unused)) const oxl_dtype compute = OXL_F64;
  switch (opcode) {
    case OXL_SIN:
    case OXL_COS:
      if (!OXL_USES_OPCODE(compute, OXL_SIN) && !OXL_USES_OPCODE(compute, OXL_COS)) break;
      if (are_small_angles(as, rows, cols)) {
        EACH(oxl_sine_of(oxl_reduce_small_angle(a), opcode == OXL_COS));
      }
      EACH(opcode == OXL_COS ? oxl_cos64(a) : oxl_sin64(a));
      ON(OXL_ABS, __builtin_fabs(a));
      ON(OXL_FLOOR, oxl_floor64(a));
      ON(OXL_CEIL, -oxl_floor64(-a));
      ON(OXL_ROUND, oxl_round64(a));
      ON(OXL_SQRT, __builtin_sqrt(a));
      ON(OXL_EXP, oxl_exp64(a));
      ON(OXL_LOG, oxl_log64(a));
      ON(OXL_TANH, oxl_tanh64(a));
      ON(OXL_SIGMOID, 1 / (1 + oxl_exp64(-a)));
      ON(OXL_ERF, oxl_erf64(a));
      ON(OXL_TAN, oxl_tan64(a));
      ON(OXL_ASIN, oxl_asin64(a));
      ON(OXL_ACOS, oxl_acos64(a));
      ON(OXL_ATAN, oxl_atan64(a));
      ON(OXL_SINH, oxl_sinh64(a));
      ON(OXL_COSH, oxl_cosh64(a));
      ON(OXL_ASINH, oxl_asinh64(a));
      ON(OXL_ACOSH, oxl_acosh64(a));
      ON(OXL_ATANH, oxl_atanh64(a));
      ON(OXL_SILU, a / (1 + oxl_exp64(-a)));
      ON(OXL_GELU, a / 2 * oxl_erfc64(a * -0.70710678118654752440));
      ON(OXL_HARD_SWISH, a * (a < -3 ? 0 : a > 3 ? 1 : a / 6 + 0.5));
      ON(OXL_DIV, a / b);
      ON(OXL_REMAINDER, oxl_remainder64(a, b));
      ON(OXL_LEAKY, a < 0 ? a * b : a);
      ON(OXL_ELU, a < 0 ? oxl_expm1_64(a) * b : a);
      ON(OXL_POW, oxl_pow64(a, b));
      ON(OXL_MIN, a < b || a != a ? a : b);
      ON(OXL_MAX, a > b || a != a ? a : b);
      SHARED_CASES;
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

#define DEFINE_INTEGER_APPLY(name, dtype, type, wide_type, IS_NEGATIVE)                  \
  APPLY_HEAD(name) {                                                                     \
    typedef type number;                                                                 \
    typedef wide_type wide;                                                              \
    __attribute__((unused)) const oxl_dtype compute = dtype;                             \
    switch (opcode) {                                                                    \
      ON(OXL_ABS, IS_NEGATIVE(a) ? -(wide)a : (wide)a);                                  \
      ON(OXL_DIV, b == 0 ? 0 : IS_NEGATIVE(b) && b + 1 == 0 ? -(wide)a : (wide)(a / b)); \
      ON(OXL_REMAINDER, DIVIDES_ALL(b, IS_NEGATIVE) ? 0 : a % b);                        \
      ON(OXL_MODULO, DIVIDES_ALL(b, IS_NEGATIVE)                                         \
                         ? 0                                                             \
                         : a % b + (b & -(number)((a % b != 0) & IS_NEGATIVE(a ^ b))));  \
      ON(OXL_SHIFT_LEFT, (wide)b < 8 * sizeof(wide) ? (wide)a << b : 0);                 \
      ON(OXL_SHIFT_RIGHT, (wide)b < 8 * sizeof(wide) ? (wide)a >> b : 0);                \
      ON(OXL_POW, integer_power((uint64_t)a, (uint64_t)b, IS_NEGATIVE(b)));              \
      ON(OXL_MIN, a < b ? a : b);                                                        \
      ON(OXL_MAX, a > b ? a : b);                                                        \
      ON(OXL_AND, a &b);                                                                 \
      ON(OXL_OR, a | b);                                                                 \
      ON(OXL_XOR, a ^ b);                                                                \
      SHARED_CASES;                                                                      \
    }                                                                                    \
  }

DEFINE_INTEGER_APPLY(oxl_apply_u8, OXL_U8, uint8_t, uint32_t, UNSIGNED_IS_NEGATIVE)
DEFINE_INTEGER_APPLY(oxl_apply_i32, OXL_I32, int32_t, uint32_t, SIGNED_IS_NEGATIVE)
DEFINE_INTEGER_APPLY(oxl_apply_i64, OXL_I64, int64_t, uint64_t, SIGNED_IS_NEGATIVE)
DEFINE_INTEGER_APPLY(oxl_apply_u64, OXL_U64, uint64_t, uint64_t, UNSIGNED_IS_NEGATIVE)
