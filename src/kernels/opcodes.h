/* The arithmetic that one instruction of a formula can do. */
#ifndef OXL_KERNELS_OPCODES_H
#define OXL_KERNELS_OPCODES_H

#include <stdbool.h>

#include "onnxlab/dtype.h"

/* In order of operand count. An opcode is defined in vector/apply_f32.c and apply_scalar.c. */
#define OXL_OPCODES(X)                                                                 \
  X(OXL_COPY)                                                                          \
  X(OXL_NEG)                                                                           \
  X(OXL_ABS)                                                                           \
  X(OXL_FLOOR)                                                                         \
  X(OXL_CEIL)                                                                          \
  X(OXL_ROUND) /* Ties go to even. */                                                  \
  X(OXL_SQRT)  /* From here to OXL_ADD, integers go through float64. */                \
  X(OXL_EXP)                                                                           \
  X(OXL_LOG)                                                                           \
  X(OXL_TANH)                                                                          \
  X(OXL_SIGMOID)                                                                       \
  X(OXL_ERF)                                                                           \
  X(OXL_SIN)                                                                           \
  X(OXL_COS)                                                                           \
  X(OXL_TAN)                                                                           \
  X(OXL_ASIN)                                                                          \
  X(OXL_ACOS)                                                                          \
  X(OXL_ATAN)                                                                          \
  X(OXL_SINH)                                                                          \
  X(OXL_COSH)                                                                          \
  X(OXL_ASINH)                                                                         \
  X(OXL_ACOSH)                                                                         \
  X(OXL_ATANH)                                                                         \
  X(OXL_SILU)       /* x * sigmoid(x) */                                               \
  X(OXL_GELU)       /* The exact form, with erf. */                                    \
  X(OXL_HARD_SWISH) /* x * clamp(x / 6 + 1/2, 0, 1) */                                 \
  X(OXL_ADD)        /* The first with two operands. */                                 \
  X(OXL_SUB)                                                                           \
  X(OXL_MUL)                                                                           \
  X(OXL_DIV)       /* Integers truncate, and x / 0 is 0. */                            \
  X(OXL_REMAINDER) /* With the sign of a. For integers, x % 0 is 0. */                 \
  X(OXL_MODULO)    /* For integers, with the sign of b. */                             \
  X(OXL_LEAKY)     /* For floats: a < 0 ? a * b : a */                                 \
  X(OXL_ELU)       /* For floats: a < 0 ? (exp(a) - 1) * b : a */                      \
  X(OXL_POW)                                                                           \
  X(OXL_MIN) /* MIN and MAX pass on a NaN from either side. */                         \
  X(OXL_MAX)                                                                           \
  X(OXL_AND) /* AND, OR and XOR are bitwise, for integers and bool. */                 \
  X(OXL_OR)                                                                            \
  X(OXL_XOR)                                                                           \
  X(OXL_SHIFT_LEFT) /* The shifts are for unsigned types. Bits that leave are lost. */ \
  X(OXL_SHIFT_RIGHT)                                                                   \
  X(OXL_EQUAL) /* The comparisons give bool. */                                        \
  X(OXL_LESS)                                                                          \
  X(OXL_LESS_EQUAL)                                                                    \
  X(OXL_SELECT)  /* The first with three operands: a ? b : c */                        \
  X(OXL_CLAMP)   /* min(max(a, b), c), passing on a NaN in a. */                       \
  X(OXL_MUL_ADD) /* a * b + c */

#define OXL_ENUMERATOR(name) name,
typedef enum OXL_32_BITS { OXL_OPCODES(OXL_ENUMERATOR) } oxl_opcode;

static inline int oxl_opcode_arity(oxl_opcode opcode) {
  return opcode < OXL_ADD ? 1 : opcode < OXL_SELECT ? 2 : 3;
}

static inline bool oxl_opcode_needs_floats(oxl_opcode opcode) {
  return opcode >= OXL_SQRT && opcode < OXL_ADD;
}

static inline bool oxl_opcode_compares(oxl_opcode opcode) {
  return opcode >= OXL_EQUAL && opcode <= OXL_LESS_EQUAL;
}

typedef enum OXL_32_BITS {
  OXL_REDUCE_SUM,
  OXL_REDUCE_PRODUCT,
  OXL_REDUCE_MIN,
  OXL_REDUCE_MAX
} oxl_reduction;

#endif
