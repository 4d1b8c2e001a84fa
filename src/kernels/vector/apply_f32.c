/* The instructions of a formula, for float32. */
#include "kernels/formula.h"
#include "kernels/simd_trigonometry.h"
#include "kernels/trimming.h"

OXL_SPECIALIZED vf32 compute(oxl_opcode opcode, vf32 a, vf32 b, vf32 c) {
  switch (opcode) {
    case OXL_NEG: return -a;
    case OXL_ABS: return vf32_abs(a);
    case OXL_SQRT: return vf32_sqrt(a);
    case OXL_EXP: return vf32_exp(a);
    case OXL_LOG: return vf32_log(a);
    case OXL_TANH: return vf32_tanh(a);
    case OXL_SIGMOID: return vf32_sigmoid(a);
    case OXL_ERF: return vf32_erf(a);
    case OXL_SIN: return vf32_sin(a);
    case OXL_COS: return vf32_cos(a);
    case OXL_TAN: return vf32_tan(a);
    case OXL_ASIN: return vf32_asin(a);
    case OXL_ACOS: return vf32_acos(a);
    case OXL_ATAN: return vf32_atan(a);
    case OXL_SINH: return vf32_sinh(a);
    case OXL_COSH: return vf32_cosh(a);
    case OXL_ASINH: return vf32_asinh(a);
    case OXL_ACOSH: return vf32_acosh(a);
    case OXL_ATANH: return vf32_atanh(a);
    case OXL_FLOOR: return vf32_floor(a);
    case OXL_CEIL: return vf32_ceil(a);
    case OXL_ROUND: return vf32_round(a);
    case OXL_SILU: return vf32_silu(a);
    case OXL_GELU: return vf32_gelu(a);
    case OXL_HARD_SWISH: return vf32_hard_swish(a);
    case OXL_ADD: return a + b;
    case OXL_SUB: return a - b;
    case OXL_MUL: return a * b;
    case OXL_DIV: return a / b;
    case OXL_REMAINDER: return vf32_remainder(a, b);
    case OXL_LEAKY: return vf32_select(a < 0, a * b, a);
    case OXL_ELU: return vf32_select(a < 0, vf32_exp_minus_one(a) * b, a);
    case OXL_POW: return vf32_pow(a, b);
    case OXL_MIN: return vf32_min_or_nan(a, b);
    case OXL_MAX: return vf32_max_or_nan(a, b);
    case OXL_EQUAL: return vf32_of_mask(a == b);
    case OXL_LESS: return vf32_of_mask(a < b);
    case OXL_LESS_EQUAL: return vf32_of_mask(a <= b);
    case OXL_SELECT: return vf32_select(a != 0, b, c);
    case OXL_CLAMP: return vf32_min(c, vf32_max(b, a)); /* A bound may be NaN. */
    case OXL_MUL_ADD: return vf32_fma(a, b, c);
    default: return a;
  }
}

OXL_SPECIALIZED void apply(oxl_opcode opcode, oxl_plane out, oxl_plane a, oxl_plane b, oxl_plane c,
                           int64_t rows, int64_t cols) {
  int arity = oxl_opcode_arity(opcode);
  for (int64_t row = 0; row < rows; row++) {
    float *y = (float *)out.data + row * out.row_stride;
    const float *pa = (const float *)a.data + row * a.row_stride;
    const float *pb = (const float *)b.data + row * b.row_stride;
    const float *pc = (const float *)c.data + row * c.row_stride;
#define COMPUTE(n)                                                                     \
  vf32_store_n(y + i,                                                                  \
               compute(opcode, vf32_load_n(pa + i * a.col_stride, n),                  \
                       arity > 1 ? vf32_load_n(pb + i * b.col_stride, n) : (vf32){0},  \
                       arity > 2 ? vf32_load_n(pc + i * c.col_stride, n) : (vf32){0}), \
               n)
    int64_t i = 0;
#ifdef OXL_SMALL
    for (; i < cols; i += VF32_LANES) COMPUTE(cols - i);
#else
    for (; cols - i >= VF32_LANES; i += VF32_LANES) COMPUTE(VF32_LANES);
    if (i < cols) COMPUTE(cols - i);
#endif
  }
}

void OXL_ISA(oxl_apply_f32)(oxl_opcode opcode, const oxl_plane *out, const oxl_plane *a,
                            const oxl_plane *b, const oxl_plane *c, int64_t rows, int64_t cols) {
  switch (opcode) {
#define CASE(name)                                                                 \
  case name:                                                                       \
    if (OXL_USES_OPCODE(OXL_F32, name)) apply(name, *out, *a, *b, *c, rows, cols); \
    break;
    OXL_OPCODES(CASE)
  }
}
