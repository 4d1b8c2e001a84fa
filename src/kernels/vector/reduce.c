#include "kernels/row_sums.h"
#include "kernels/rows.h"

enum { VECTORS = 4, RUN_ROWS = 16, BLOCK_ROWS = 256 };

OXL_INLINE void reduce_columns(float *y, const float *x, int64_t length, int64_t stride,
                               int64_t lanes, const int vectors, vf32 neutral,
                               vf32 combine(vf32, vf32)) {
  vf32 totals[VECTORS] = {neutral, neutral, neutral, neutral};
  /* Three levels of short sums round less than one long one. */
  for (int64_t block = 0; block < length; block += BLOCK_ROWS) {
    vf32 parts[VECTORS] = {neutral, neutral, neutral, neutral};
    for (int64_t run = block; run < oxl_min(length, block + BLOCK_ROWS); run += RUN_ROWS) {
      vf32 runs[VECTORS] = {neutral, neutral, neutral, neutral};
      for (int64_t i = run; i < oxl_min(length, run + RUN_ROWS); i++)
        OXL_EACH (v, vectors)
          runs[v] = combine(runs[v], vf32_load_n(x + i * stride + (int64_t)v * VF32_LANES, lanes));
      OXL_EACH (v, vectors) parts[v] = combine(parts[v], runs[v]);
    }
    OXL_UNROLL for (int v = 0; v < vectors; v++) totals[v] = combine(totals[v], parts[v]);
  }
  OXL_UNROLL for (int v = 0; v < vectors; v++)
      vf32_store_n(y + (int64_t)v * VF32_LANES, totals[v], lanes);
}

OXL_INLINE void reduce_groups(const oxl_reduce_params *p, float *ys, const float *xs, int64_t task,
                              vf32 neutral, vf32 combine(vf32, vf32)) {
  const int64_t wide = (int64_t)VECTORS * VF32_LANES,
                per_row = oxl_ceil_div(p->inner, OXL_REDUCE_COLUMNS);
  for (int64_t i = oxl_split_begin(p->groups, task); i < oxl_split_end(p->groups, task); i++) {
    if (p->inner == 1) {
      ys[i] =
          vf32_combine_row(xs + i * p->length, p->length, neutral, combine, vf32_as_is, neutral)[0];
      continue;
    }
    int64_t col = i % per_row * OXL_REDUCE_COLUMNS,
            end = oxl_min(p->inner, col + OXL_REDUCE_COLUMNS);
    const float *x = xs + i / per_row * p->length * p->inner;
    float *y = ys + i / per_row * p->inner;
    for (; end - col >= wide; col += wide)
      reduce_columns(y + col, x + col, p->length, p->inner, VF32_LANES, VECTORS, neutral, combine);
    for (; col < end; col += VF32_LANES)
      reduce_columns(y + col, x + col, p->length, p->inner, end - col, 1, neutral, combine);
  }
}

OXL_KERNEL(reduce) {
  const oxl_reduce_params *p = params;
  float *y = operands[0];
  const float *x = operands[1];
  switch (p->reduction) {
    case OXL_REDUCE_SUM: reduce_groups(p, y, x, task, vf32_splat(0), vf32_add); break;
    case OXL_REDUCE_PRODUCT: reduce_groups(p, y, x, task, vf32_splat(1), vf32_mul); break;
    case OXL_REDUCE_MIN: reduce_groups(p, y, x, task, VF32_INFINITY, vf32_min_or_nan); break;
    case OXL_REDUCE_MAX: reduce_groups(p, y, x, task, -VF32_INFINITY, vf32_max_or_nan); break;
  }
}

#define REDUCE_WIDE(type, neutral, expression)                                                  \
  for (int64_t i = oxl_split_begin(p->groups, task); i < oxl_split_end(p->groups, task); i++) { \
    typedef type number;                                                                        \
    int64_t col = i % per_row * OXL_REDUCE_COLUMNS;                                             \
    int64_t cols = oxl_min(p->inner - col, OXL_REDUCE_COLUMNS);                                 \
    const number *x = (const number *)operands[1] + i / per_row * p->length * p->inner + col;   \
    for (int64_t c = 0; c < cols; c++) {                                                        \
      number a = neutral;                                                                       \
      for (int64_t k = 0; k < p->length; k++) {                                                 \
        number b = x[k * p->inner + c];                                                         \
        a = expression;                                                                         \
      }                                                                                         \
      ((number *)operands[0])[i / per_row * p->inner + col + c] = a;                            \
    }                                                                                           \
  }                                                                                             \
  return

OXL_KERNEL(reduce_wide) {
  const oxl_reduce_params *p = params;
  const int64_t per_row = oxl_ceil_div(p->inner, OXL_REDUCE_COLUMNS);
  switch (p->dtype * 4 + p->reduction) {
    case OXL_F64 * 4 + OXL_REDUCE_SUM: REDUCE_WIDE(double, 0, a + b);
    case OXL_F64 * 4 + OXL_REDUCE_PRODUCT: REDUCE_WIDE(double, 1, a *b);
    case OXL_F64 * 4 + OXL_REDUCE_MIN:
      REDUCE_WIDE(double, __builtin_inf(), a < b || a != a ? a : b);
    case OXL_F64 * 4 + OXL_REDUCE_MAX:
      REDUCE_WIDE(double, -__builtin_inf(), a > b || a != a ? a : b);
    case OXL_I64 * 4 + OXL_REDUCE_MIN: REDUCE_WIDE(int64_t, INT64_MAX, a < b ? a : b);
    case OXL_I64 * 4 + OXL_REDUCE_MAX: REDUCE_WIDE(int64_t, INT64_MIN, a > b ? a : b);
    case OXL_U64 * 4 + OXL_REDUCE_MIN: REDUCE_WIDE(uint64_t, UINT64_MAX, a < b ? a : b);
    case OXL_U64 * 4 + OXL_REDUCE_MAX: REDUCE_WIDE(uint64_t, 0, a > b ? a : b);
    case OXL_I64 * 4 + OXL_REDUCE_PRODUCT:
    case OXL_U64 * 4 + OXL_REDUCE_PRODUCT: REDUCE_WIDE(uint64_t, 1, a * b);
    default: REDUCE_WIDE(uint64_t, 0, a + b);
  }
}
