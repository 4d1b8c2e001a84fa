/* The primitives for bytes, apart from products. */
#include "ops/quantized.h"

#include <string.h>

#include "kernels/quantized.h"
#include "lower/lowering.h"
#include "ops/formula.h"
#include "ops/reduced.h"

/* Makes x's elements adjacent, in whatever order, and gives memory for a result in the same. */
static oxl_view compact(oxl_lowering *l, oxl_view *x, oxl_dtype result) {
  int order[OXL_MAX_RANK];
  oxl_memory_order(x, order);
  *x = oxl_dense(l, oxl_permute(*x, order));
  return oxl_unpermute(oxl_allocate(l, result, x->shape), order);
}

oxl_quantized oxl_quantize_dynamically(oxl_lowering *l, oxl_view x) {
  oxl_view values = compact(l, &x, OXL_U8);
  oxl_split split = oxl_split_work(l, oxl_shape_count(&x.shape), 2);
  if (!split.count)
    return (oxl_quantized){values, oxl_scalar(l, OXL_F32, 1), oxl_scalar(l, OXL_U8, 0)};
  split.per_task = oxl_round_up(split.per_task, OXL_ALIGNMENT);
  int64_t tasks = oxl_split_tasks(split);
  oxl_view ranges = oxl_allocate(l, OXL_F32, OXL_SHAPE(tasks, 2));
  oxl_quantized y = {values, oxl_allocate(l, OXL_F32, (oxl_shape){0}),
                     oxl_allocate(l, OXL_U8, (oxl_shape){0})};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_find_range, &split, sizeof split,
                                 (oxl_view[]){ranges, x}, 2, tasks});
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_quantize_to_range, &split, sizeof split,
                                 (oxl_view[]){y.values, y.scale, y.zero, x, ranges}, 5, tasks});
  return y;
}

oxl_view oxl_look_up(oxl_lowering *l, oxl_view x, oxl_view table) {
  oxl_view y = compact(l, &x, table.dtype);
  oxl_split split = oxl_split_work(l, oxl_shape_count(&x.shape), 8);
  oxl_call_kernel(l,
                  &(oxl_call){&oxl_kernel_look_up, &split, sizeof split,
                              (oxl_view[]){y, x, oxl_dense(l, table)}, 3, oxl_split_tasks(split)});
  return y;
}

static bool known_equal(const oxl_lowering *l, const oxl_view *a, const oxl_view *b) {
  double first, second;
  return a->dtype == b->dtype && oxl_known_scalar(l, a, &first) &&
         oxl_known_scalar(l, b, &second) && first == second;
}

/* The innermost axis of y in memory, or -1 if it has one element. */
static int column_axis(const oxl_view *y, int *order) {
  int axis = -1;
  oxl_memory_order(y, order);
  for (int i = 0; i < y->shape.rank; i++)
    if (y->shape.dims[order[i]] > 1) axis = order[i];
  return axis;
}

/* Broadcasts x to y's shape, and copies it unless its stride along y's columns is 0 or 1. */
static oxl_view line_up(oxl_lowering *l, oxl_view x, const oxl_view *y) {
  int order[OXL_MAX_RANK], axis = column_axis(y, order);
  x = oxl_broadcast(x, &y->shape);
  if (axis < 0 || x.strides[axis] == 0 || x.strides[axis] == 1) return x;
  oxl_view copy = oxl_allocate_in_order(l, x.dtype, y->shape, order);
  oxl_copy_into(l, copy, x);
  return copy;
}

/* Loops over views of one shape, in the memory order of the first. */
static oxl_nest nest_over(const oxl_lowering *l, oxl_view *views, int count,
                          int64_t strides[][OXL_MAX_RANK]) {
  int order[OXL_MAX_RANK];
  oxl_memory_order(&views[0], order);
  for (int i = 0; i < count; i++) views[i] = oxl_permute(views[i], order);
  oxl_nest nest = oxl_nest_over(l, views, count, 3);
  for (int i = 0; i < count; i++) memcpy(strides[i], views[i].strides, sizeof strides[i]);
  return nest;
}

/* As the quantize kernel does it. This joins x's own formula, so that x takes no memory. */
static oxl_view quantize_by_formula(oxl_lowering *l, oxl_view x, oxl_view scale, oxl_view zero,
                                    oxl_dtype dtype) {
  oxl_step_range range = oxl_step_range_of(dtype);
  oxl_view low = oxl_scalar(l, OXL_F32, range.low), high = oxl_scalar(l, OXL_F32, range.high);
  x = oxl_unary(l, OXL_ROUND, oxl_div(l, x, oxl_cast(l, scale, OXL_F32)));
  if (oxl_is_present(&zero)) x = oxl_add(l, x, oxl_cast(l, zero, OXL_F32));
  x = oxl_where(l, oxl_less(l, low, x), oxl_binary(l, OXL_MIN, x, high), low);
  return oxl_cast(l, x, dtype);
}

static bool quantize_leanly(oxl_lowering *l, oxl_view x, oxl_view scale, oxl_view zero,
                            oxl_dtype dtype, oxl_view *y) {
  enum { FEW = 256 };
  oxl_view bytes, values;
  if (OXL_IS_REDUCED || !l->target.least_memory) return false;
  if (oxl_dtype_size(dtype) == 1 && !scale.shape.rank && !zero.shape.rank &&
      oxl_tabulate(l, x, &bytes, &values)) {
    *y = oxl_look_up(l, bytes, quantize_by_formula(l, values, scale, zero, dtype));
    return true;
  }
  const oxl_recipe *recipe = oxl_recipe_of(l, &x);
  if (oxl_shape_count(&x.shape) <= FEW ? !oxl_buffer_of(l, &x)->data
                                       : !recipe || recipe->holds_anchor)
    return false;
  *y = quantize_by_formula(l, x, scale, zero, dtype);
  return true;
}

oxl_view oxl_quantize_singles(oxl_lowering *l, oxl_view x, oxl_view scale, oxl_view zero,
                              oxl_dtype dtype) {
  oxl_view lean;
  if (quantize_leanly(l, x, scale, zero, dtype, &lean)) return lean;
  oxl_view operands[4] = {oxl_allocate_like(l, dtype, x.shape, x)}, views[4];
  if (l->status != OXL_OK || oxl_shape_count(&x.shape) == 0) return operands[0];
  oxl_view inputs[] = {x, scale, oxl_is_present(&zero) ? zero : oxl_scalar(l, OXL_F32, 0)};
  for (int i = 0; i < 3; i++)
    operands[1 + i] = line_up(l, oxl_cast(l, inputs[i], OXL_F32), &operands[0]);
  memcpy(views, operands, sizeof views);
  oxl_step_range range = oxl_step_range_of(dtype);
  oxl_quantize_params p = {range.low, range.high, (int64_t)oxl_dtype_size(dtype)};
  p.nest = nest_over(l, views, 4, p.strides);
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_quantize, &p, sizeof p, operands, 4,
                                 oxl_split_tasks(p.nest.elements)});
  return operands[0];
}

void oxl_combine_quantized(oxl_lowering *l, oxl_opcode opcode, oxl_quantized y, oxl_quantized a,
                           oxl_quantized b) {
  const oxl_shape *shape = &y.values.shape;
  if (l->status != OXL_OK || oxl_shape_count(shape) == 0) return;
  if (opcode == OXL_COPY && known_equal(l, &a.scale, &y.scale) &&
      known_equal(l, &a.zero, &y.zero)) {
    oxl_copy_into(l, y.values, a.values);
    return;
  }
  int order[OXL_MAX_RANK], axis = column_axis(&y.values, order);
  oxl_view place = y.values;
  if (axis >= 0 && place.strides[axis] != 1)
    y.values = oxl_allocate_in_order(l, place.dtype, *shape, order);
  a.values = line_up(l, a.values, &y.values);
  if (opcode != OXL_COPY) b.values = line_up(l, b.values, &y.values);
  oxl_quantized terms[] = {y, a, opcode == OXL_COPY ? a : b};
  oxl_combine_params p = {opcode};
  oxl_view views[3], operands[9];
  for (size_t i = 0; i < 3; i++) {
    operands[3 * i] = views[i] = terms[i].values;
    operands[3 * i + 1] = terms[i].scale;
    operands[3 * i + 2] = terms[i].zero;
    p.is_signed[i] = views[i].dtype == OXL_I8;
  }
  p.nest = nest_over(l, views, 3, p.strides);
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_combine_quantized, &p, sizeof p, operands, 9,
                                 oxl_split_tasks(p.nest.elements)});
  if (place.buffer != y.values.buffer) oxl_copy_into(l, place, y.values);
}

oxl_view oxl_mean_of_bytes(oxl_lowering *l, oxl_view x) {
  oxl_shape shape = x.shape;
  for (int i = 2; i < shape.rank; i++) shape.dims[i] = 1;
  oxl_mean_of_bytes_params p = {oxl_shape_span(&x.shape, 2, shape.rank), 1, x.dtype == OXL_I8};
  if (x.strides[1] == 1 && shape.dims[1] > 1) {
    p.inner = shape.dims[1];
    x = oxl_move_axis(x, 1, shape.rank - 1);
  }
  oxl_view operands[] = {oxl_allocate(l, OXL_F32, shape), oxl_dense(l, x)};
  p.groups =
      oxl_split_work(l, oxl_shape_count(&shape) / p.inner * oxl_ceil_div(p.inner, OXL_MEAN_COLUMNS),
                     p.length * oxl_min(p.inner, OXL_MEAN_COLUMNS));
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_mean_of_bytes, &p, sizeof p, operands, 2,
                                 oxl_split_tasks(p.groups)});
  return operands[0];
}
