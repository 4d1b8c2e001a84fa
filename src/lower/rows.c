/* Reductions, softmax and normalization. */
#include "kernels/rows.h"

#include <math.h>
#include <string.h>

#include "lower/lowering.h"

static oxl_dtype summing_type(oxl_dtype dtype) {
  if (dtype == OXL_F64 || dtype == OXL_U64) return dtype;
  return oxl_dtype_is_float(dtype) ? OXL_F32 : OXL_I64;
}

static unsigned axis_range(int begin, int end) { return (1U << end) - (1U << begin); }

/* Reduces the neighbouring axes [begin, end) of dense data. */
static oxl_view reduce_range(oxl_lowering *l, oxl_reduction reduction, oxl_view x, int begin,
                             int end) {
  oxl_shape shape = x.shape;
  for (int i = begin; i < end; i++) shape.dims[i] = 1;
  oxl_view operands[] = {oxl_allocate(l, x.dtype, shape), x};
  oxl_reduce_params p = {x.dtype, reduction, oxl_shape_span(&x.shape, begin, end),
                         oxl_shape_span(&x.shape, end, shape.rank)};
  p.groups = oxl_split_work(
      l, oxl_shape_span(&shape, 0, begin) * oxl_ceil_div(p.inner, OXL_REDUCE_COLUMNS),
      p.length * oxl_min(p.inner, OXL_REDUCE_COLUMNS));
  oxl_call_kernel(l, &(oxl_call){x.dtype == OXL_F32 ? &oxl_kernel_reduce : &oxl_kernel_reduce_wide,
                                 &p, sizeof p, operands, 2, oxl_split_tasks(p.groups)});
  return operands[0];
}

/* What the minimum or maximum of nothing is in a type narrower than the one that sums. */
static double extreme(oxl_dtype dtype, bool highest) {
  int bits = dtype == OXL_BOOL ? 1 : oxl_dtype_bits(dtype);
  if (dtype == OXL_BOOL || oxl_dtype_is_unsigned(dtype)) return highest ? ldexp(1, bits) - 1 : 0;
  return highest ? ldexp(1, bits - 1) - 1 : -ldexp(1, bits - 1);
}

oxl_view oxl_reduce(oxl_lowering *l, oxl_reduction reduction, oxl_view x, unsigned axes) {
  oxl_dtype given = x.dtype, dtype = summing_type(given);
  int order[OXL_MAX_RANK];
  bool of_nothing = oxl_shape_count(&x.shape) == 0;
  x = oxl_cast(l, x, dtype);
  oxl_memory_order(&x, order);
  x = oxl_permute(x, order);
  /* Each run of axes that are neighbours in memory takes one pass, the innermost first. */
  for (int end = x.shape.rank; end > 0; end--) {
    if (!(axes >> order[end - 1] & 1) || x.shape.dims[end - 1] == 1) continue;
    int begin = end - 1;
    while (begin > 0 && (axes >> order[begin - 1] & 1 || x.shape.dims[begin - 1] == 1)) begin--;
    x = reduce_range(l, reduction, oxl_dense(l, x), begin, end);
  }
  x = oxl_unpermute(x, order);
  if (dtype != OXL_I64 || given == OXL_I64) return x;
  if (of_nothing && reduction >= OXL_REDUCE_MIN)
    return oxl_broadcast(oxl_scalar(l, given, extreme(given, reduction == OXL_REDUCE_MIN)),
                         &x.shape);
  return oxl_cast(l, x, given);
}

static oxl_view softmax_by_parts(oxl_lowering *l, oxl_view x, unsigned axes, bool logarithm) {
  x = oxl_binary(l, OXL_SUB, x, oxl_reduce(l, OXL_REDUCE_MAX, x, axes));
  oxl_view powers = oxl_unary(l, OXL_EXP, x), sum = oxl_reduce(l, OXL_REDUCE_SUM, powers, axes);
  return logarithm ? oxl_binary(l, OXL_SUB, x, oxl_unary(l, OXL_LOG, sum))
                   : oxl_binary(l, OXL_DIV, powers, sum);
}

oxl_view oxl_softmax(oxl_lowering *l, oxl_view x, int begin, int end, bool logarithm) {
  x = oxl_cast(l, x, summing_type(x.dtype));
  int64_t length = oxl_shape_span(&x.shape, begin, end), count = oxl_shape_count(&x.shape);
  if (count == 0) return x;
  int in_memory[OXL_MAX_RANK], order[OXL_MAX_RANK], placed = 0;
  unsigned axes = axis_range(begin, end);
  oxl_memory_order(&x, in_memory);
  for (unsigned inside = 0; inside < 2; inside++)
    for (int i = 0; i < x.shape.rank; i++)
      if ((axes >> in_memory[i] & 1) == inside) order[placed++] = in_memory[i];
  oxl_view rows = oxl_permute(x, order);
  if (x.dtype != OXL_F32 || !oxl_is_dense(&rows)) return softmax_by_parts(l, x, axes, logarithm);
  oxl_view operands[] = {oxl_allocate(l, OXL_F32, rows.shape), rows};
  oxl_softmax_params p;
  memset(&p, 0, sizeof p); /* A bundle holds its padding too. */
  p.length = length;
  p.logarithm = logarithm;
  p.rows = oxl_split_work(l, count / length, 8 * length + 256);
  oxl_call_kernel(
      l, &(oxl_call){&oxl_kernel_softmax, &p, sizeof p, operands, 2, oxl_split_tasks(p.rows)});
  return oxl_unpermute(operands[0], order);
}

static oxl_view mean_of(oxl_lowering *l, oxl_view x, int axis) {
  oxl_view sum = oxl_reduce(l, OXL_REDUCE_SUM, x, axis_range(axis, x.shape.rank));
  return oxl_binary(l, OXL_DIV, sum,
                    oxl_scalar(l, x.dtype, (double)oxl_shape_span(&x.shape, axis, x.shape.rank)));
}

static oxl_view normalize_by_parts(oxl_lowering *l, oxl_view x, const oxl_normalization *how) {
  if (!how->keep_mean) x = oxl_binary(l, OXL_SUB, x, mean_of(l, x, how->axis));
  oxl_view variance = mean_of(l, oxl_binary(l, OXL_MUL, x, x), how->axis);
  oxl_view deviation = oxl_unary(
      l, OXL_SQRT, oxl_binary(l, OXL_ADD, variance, oxl_scalar(l, x.dtype, how->epsilon)));
  return oxl_binary(l, OXL_MUL, x, oxl_binary(l, OXL_DIV, oxl_scalar(l, x.dtype, 1), deviation));
}

/* If `term` is one dense row that all rows share, moves it to `row` for the kernel to apply. */
static void take_row(const oxl_view *x, int axis, oxl_view *term, oxl_view *row) {
  if (!oxl_is_present(term)) return;
  oxl_view spread = oxl_broadcast(*term, &x->shape);
  for (int i = 0; i < axis; i++) {
    if (spread.strides[i] != 0) return;
    spread.shape.dims[i] = 1;
  }
  if (!oxl_is_dense(&spread)) return;
  *row = spread;
  *term = (oxl_view){0};
}

oxl_view oxl_normalize(oxl_lowering *l, oxl_view x, const oxl_normalization *how) {
  x = oxl_cast(l, x, summing_type(x.dtype));
  oxl_view scale = oxl_cast(l, how->scale, x.dtype), bias = oxl_cast(l, how->bias, x.dtype), y;
  int64_t length = oxl_shape_span(&x.shape, how->axis, x.shape.rank),
          count = oxl_shape_count(&x.shape);
  if (count == 0) return x;
  if (x.dtype == OXL_F32) {
    y = oxl_allocate(l, OXL_F32, x.shape);
    oxl_view operands[4] = {y, oxl_dense(l, x)};
    take_row(&x, how->axis, &scale, &operands[2]);
    if (!oxl_is_present(&scale)) take_row(&x, how->axis, &bias, &operands[3]);
    oxl_normalize_params p;
    memset(&p, 0, sizeof p);
    p.length = length;
    p.epsilon = how->epsilon;
    p.keep_mean = how->keep_mean;
    p.rows = oxl_split_work(l, count / length, 3 * length + 256);
    oxl_call_kernel(
        l, &(oxl_call){&oxl_kernel_normalize, &p, sizeof p, operands, 4, oxl_split_tasks(p.rows)});
  } else {
    y = normalize_by_parts(l, x, how);
  }
  if (oxl_is_present(&scale)) y = oxl_binary(l, OXL_MUL, y, scale);
  return oxl_is_present(&bias) ? oxl_binary(l, OXL_ADD, y, bias) : y;
}
