/* Reductions along axes. */
#include <float.h>

#include "ops/kit.h"

typedef enum { SUM, PRODUCT, MIN, MAX, MEAN, L1, L2, SUM_SQUARE, LOG_SUM, LOG_SUM_EXP } reducer;

typedef struct {
  unsigned axes;
} reduce_attrs;

/* Only the reduction of all elements to one, which is what shape arithmetic uses. */
static oxl_status follow_reduce(oxl_inference *c) {
  static const oxl_opcode opcodes[] = {
      [SUM] = OXL_ADD, [PRODUCT] = OXL_MUL, [MIN] = OXL_MIN, [MAX] = OXL_MAX};
  const oxl_fact *x = c->inputs[0];
  if (c->op->variant > MAX || !x->elements || !oxl_shape_count(&x->shape) ||
      oxl_followed_count(&c->outputs[0]) != 1)
    return OXL_OK;
  oxl_dim *result;
  OXL_TRY(oxl_follow_output(c, 0, &result));
  *result = x->elements[0];
  for (int i = 1; i < oxl_shape_count(&x->shape); i++)
    *result = oxl_element_binary(c, opcodes[c->op->variant], *result, x->elements[i], x->dtype);
  return OXL_OK;
}

OXL_INFER(infer_reduce) {
  reduce_attrs *a = c->attrs;
  const oxl_shape *x = oxl_input_shape(c, 0);
  bool keep = oxl_get_int(c, "keepdims");
  oxl_list list;
  oxl_axes axes;
  oxl_status status = oxl_get_numbers(c, "axes", &list);
  if (status == OXL_NOT_KNOWN) {
    int count = keep ? 0 : oxl_followed_count(c->inputs[1]);
    if (count >= 0 && count <= x->rank) OXL_TRY(oxl_set_rank(c, 0, x->rank - count));
  }
  OXL_TRY(status);
  OXL_TRY(oxl_resolve_axes(c, list, x->rank, &axes));
  if (!list.count && !oxl_get_int(c, "noop_with_empty_axes")) axes = oxl_axis_range(0, x->rank);
  a->axes = axes.mask;
  oxl_shape shape = {0};
  for (int i = 0; i < x->rank; i++) {
    bool reduced = axes.mask >> i & 1;
    if (keep || !reduced) oxl_append_dim(&shape, reduced ? 1 : x->dims[i]);
  }
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  return follow_reduce(c);
}

static oxl_view sum(oxl_lowering *l, oxl_view x, unsigned axes) {
  return oxl_reduce(l, OXL_REDUCE_SUM, x, axes);
}

static oxl_view as_float(oxl_lowering *l, oxl_view x) {
  return oxl_dtype_is_float(x.dtype) ? oxl_widen(l, x) : oxl_cast(l, x, OXL_F64);
}

/* The largest element is taken out first, so that nothing overflows. It is kept finite, or an
 * infinite element would give NaN. */
static oxl_view log_sum_exp(oxl_lowering *l, oxl_view x, unsigned axes) {
  double limit = x.dtype == OXL_F64 ? DBL_MAX : FLT_MAX;
  oxl_view peak = oxl_clamp(l, oxl_reduce(l, OXL_REDUCE_MAX, x, axes), -limit, limit);
  oxl_view total = sum(l, oxl_unary(l, OXL_EXP, oxl_sub(l, x, peak)), axes);
  return oxl_add(l, oxl_unary(l, OXL_LOG, total), peak);
}

static oxl_view reduce(oxl_lowering *l, reducer kind, oxl_view x, unsigned axes) {
  switch (kind) {
    case SUM: return sum(l, x, axes);
    case PRODUCT: return oxl_reduce(l, OXL_REDUCE_PRODUCT, x, axes);
    case MIN: return oxl_reduce(l, OXL_REDUCE_MIN, x, axes);
    case MAX: return oxl_reduce(l, OXL_REDUCE_MAX, x, axes);
    case MEAN: /* The sum of 32-bit integers may overflow where their mean does not. */
      if (x.dtype == OXL_I32 || x.dtype == OXL_U32) x = oxl_cast(l, x, OXL_I64);
      return oxl_mean(l, x, axes);
    case L1: return sum(l, oxl_unary(l, OXL_ABS, x), axes);
    case L2: return oxl_unary(l, OXL_SQRT, sum(l, oxl_power(l, as_float(l, x), 2), axes));
    case SUM_SQUARE: x = oxl_widen(l, x); return sum(l, oxl_mul(l, x, x), axes);
    case LOG_SUM: return oxl_unary(l, OXL_LOG, sum(l, as_float(l, x), axes));
    default: return log_sum_exp(l, as_float(l, x), axes);
  }
}

OXL_LOWER(lower_reduce) {
  const reduce_attrs *a = attrs;
  return oxl_set_reshaped(l, 0, reduce(l, oxl_variant(l), oxl_input(l, 0), a->axes));
}

#define REDUCER(kind)                                                           \
  .variant = (kind), .attrs_size = sizeof(reduce_attrs), .infer = infer_reduce, \
  .lower = lower_reduce

static const oxl_op ops[] = {
    {"ReduceSum", REDUCER(SUM), OXL_ABOUT(TOTALS, "Adds up the numbers along some axes.")},
    {"ReduceProd", REDUCER(PRODUCT),
     OXL_ABOUT(TOTALS, "Multiplies together the numbers along some axes.")},
    {"ReduceMin", REDUCER(MIN), OXL_ABOUT(TOTALS, "Keeps the smallest number along some axes.")},
    {"ReduceMax", REDUCER(MAX), OXL_ABOUT(TOTALS, "Keeps the largest number along some axes.")},
    {"ReduceMean", REDUCER(MEAN), OXL_ABOUT(TOTALS, "Averages the numbers along some axes.")},
    {"ReduceL1", REDUCER(L1), OXL_ABOUT(TOTALS, "Adds up the absolute values along some axes.")},
    {"ReduceL2", REDUCER(L2),
     OXL_ABOUT(TOTALS, "Gives the length along some axes: the root of the sum of squares.")},
    {"ReduceSumSquare", REDUCER(SUM_SQUARE),
     OXL_ABOUT(TOTALS, "Adds up the squares along some axes.")},
    {"ReduceLogSum", REDUCER(LOG_SUM),
     OXL_ABOUT(TOTALS, "Gives the logarithm of the sum along some axes.")},
    {"ReduceLogSumExp", REDUCER(LOG_SUM_EXP),
     OXL_ABOUT(
         TOTALS,
         "Gives the logarithm of the sum of exponentials along some axes: a smooth maximum.")},
};
OXL_FAMILY(reduce, ops);
