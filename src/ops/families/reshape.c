/* Operators that change a tensor's shape and keep its elements in order. */
#include "ops/kit.h"

static oxl_status set_same_elements(oxl_inference *c, const oxl_shape *shape) {
  OXL_TRY(oxl_set_shape(c, 0, shape));
  return oxl_follow_same(c);
}

/* ---- Reshape ---- */

static bool is_multiple(const oxl_inference *c, oxl_dim whole, oxl_dim part) {
  return oxl_dim_mul(c->symbols, oxl_dim_floor_div(c->symbols, whole, part), part) == whole;
}

/* The size that item `axis` of the wanted shape stands for. A -1 stays. */
static oxl_status resolve_size(oxl_inference *c, const oxl_shape *wanted, int axis, oxl_dim *size) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  bool zero_copies = !oxl_get_int(c, "allowzero"), can_copy = x->rank < 0 || axis < x->rank;
  *size = wanted->dims[axis];
  if (!oxl_dim_is_number(*size)) {
    int64_t lowest = oxl_dim_bounds(c->symbols, *size).low;
    if (axis < x->rank && *size == x->dims[axis]) return OXL_OK;
    /* A 0 that copies a multiple of itself is still 0. */
    if (can_copy && x->rank >= 0 && !c->optimistic)
      can_copy = !is_multiple(c, x->dims[axis], *size);
    if (lowest < 0 || (lowest == 0 && zero_copies && can_copy && !c->optimistic))
      *size = oxl_dim_unknown(c->symbols);
  } else if (*size == 0 && zero_copies) {
    if (!can_copy)
      return oxl_reject(c, "the 0 in shape %s copies axis %d, but the input is only %s",
                        OXL_SHAPE_TEXT(c, wanted), axis, OXL_SHAPE_TEXT(c, x));
    *size = x->rank < 0 ? oxl_dim_unknown(c->symbols) : x->dims[axis];
  } else if (*size < -1) {
    return oxl_reject(c, "shape %s has a size below -1", OXL_SHAPE_TEXT(c, wanted));
  }
  return OXL_OK;
}

/* Takes out of both shapes the sizes that they share, so that those need no dividing. An empty
 * axis that a 0 has copied goes too, which lets -1 work on an empty batch. */
static void cancel_shared_sizes(oxl_shape *a, oxl_shape *b, bool zero_copies) {
  for (int i = 0; zero_copies && i < a->rank && i < b->rank; i++)
    if (a->dims[i] == b->dims[i]) a->dims[i] = b->dims[i] = 1;
  for (int i = 0; i < a->rank; i++)
    for (int j = 0; j < b->rank; j++)
      if (a->dims[i] == b->dims[j] && a->dims[i] != 0) a->dims[i] = b->dims[j] = 1;
}

static oxl_status solve_free_size(oxl_inference *c, oxl_shape *shape, int axis) {
  oxl_shape from = *oxl_input_shape(c, 0), to = *shape;
  if (from.rank < 0) {
    shape->dims[axis] = oxl_dim_unknown(c->symbols);
    return OXL_OK;
  }
  to.dims[axis] = 1;
  cancel_shared_sizes(&from, &to, !oxl_get_int(c, "allowzero"));
  oxl_dim total = oxl_dim_span(c->symbols, &from, 0, from.rank);
  oxl_dim rest = oxl_dim_span(c->symbols, &to, 0, to.rank);
  if (rest == 0)
    return oxl_reject(c, "the -1 in shape %s could be any size, since another size is 0",
                      OXL_SHAPE_TEXT(c, shape));
  shape->dims[axis] = oxl_dim_floor_div(c->symbols, total, rest);
  return OXL_OK;
}

OXL_INFER(infer_reshape) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  oxl_shape wanted;
  OXL_TRY(oxl_get_shape(c, "shape", &wanted));
  oxl_shape shape = {wanted.rank};
  int free_axis = -1;
  for (int i = 0; i < shape.rank; i++) {
    OXL_TRY(resolve_size(c, &wanted, i, &shape.dims[i]));
    if (shape.dims[i] != -1) continue;
    if (free_axis >= 0)
      return oxl_reject(c, "shape %s has more than one -1", OXL_SHAPE_TEXT(c, &wanted));
    free_axis = i;
  }
  if (free_axis >= 0) OXL_TRY(solve_free_size(c, &shape, free_axis));
  if (oxl_shape_is_numeric(x) && oxl_shape_is_numeric(&shape)) {
    oxl_dim count = oxl_dim_span(NULL, x, 0, x->rank);
    if (count != oxl_dim_span(NULL, &shape, 0, shape.rank))
      return oxl_reject(c, "the input %s has %" PRId64 " elements, which do not fit shape %s",
                        OXL_SHAPE_TEXT(c, x), count, OXL_SHAPE_TEXT(c, &wanted));
  }
  return set_same_elements(c, &shape);
}

/* ---- Flatten, Squeeze and Unsqueeze ---- */

OXL_INFER(infer_flatten) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  if (x->rank < 0) return oxl_set_rank(c, 0, 2);
  int axis = x->rank;
  if (oxl_get_int(c, "axis") != x->rank) OXL_TRY(oxl_get_axis(c, "axis", x->rank, &axis));
  oxl_dim rows = oxl_dim_span(c->symbols, x, 0, axis);
  oxl_dim columns = oxl_dim_span(c->symbols, x, axis, x->rank);
  return set_same_elements(c, &OXL_SHAPE(rows, columns));
}

/* Reads the axes. If only their number is known, the result's rank still follows from it. */
static oxl_status get_axes(oxl_inference *c, int rank_per_axis, oxl_list *list) {
  oxl_status status = oxl_get_numbers(c, "axes", list);
  int count = status == OXL_NOT_KNOWN ? oxl_followed_count(c->inputs[1]) : -1;
  int rank = oxl_input_shape(c, 0)->rank + rank_per_axis * count;
  if (count > 0 && rank >= 0) OXL_TRY(oxl_set_rank(c, 0, rank));
  return status;
}

OXL_INFER(infer_squeeze) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  oxl_list list;
  oxl_axes axes;
  OXL_TRY(get_axes(c, -1, &list));
  OXL_TRY(oxl_resolve_axes(c, list, x->rank, &axes));
  oxl_shape shape = {0};
  for (int i = 0; i < x->rank; i++) {
    bool named = axes.mask >> i & 1;
    if (named && oxl_dims_conflict(x->dims[i], 1))
      return oxl_reject(c, "axis %d of %s cannot be removed, since its size is not 1", i,
                        OXL_SHAPE_TEXT(c, x));
    if (!list.count && !oxl_dim_is_number(x->dims[i])) return OXL_NOT_KNOWN;
    if (list.count ? !named : x->dims[i] != 1) oxl_append_dim(&shape, x->dims[i]);
  }
  return set_same_elements(c, &shape);
}

OXL_INFER(infer_unsqueeze) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  oxl_list list;
  oxl_axes axes;
  OXL_TRY(get_axes(c, 1, &list));
  oxl_shape shape = {x->rank + list.count};
  OXL_TRY(oxl_resolve_axes(c, list, shape.rank, &axes));
  for (int i = 0, from = 0; i < shape.rank; i++)
    shape.dims[i] = axes.mask >> i & 1 ? 1 : x->dims[from++];
  return set_same_elements(c, &shape);
}

static const oxl_op ops[] = {
    {"Reshape", .flags = OXL_OP_ANY_RANK, .infer = infer_reshape, .lower = oxl_lower_reshape,
     OXL_ABOUT(SHAPES, "Arranges the same numbers, in the same order, in another shape.")},
    {"Flatten", .flags = OXL_OP_ANY_RANK, .infer = infer_flatten, .lower = oxl_lower_reshape,
     OXL_ABOUT(SHAPES,
               "Lays each example out as one row, as a dense layer needs after a convolution.")},
    {"Squeeze", .infer = infer_squeeze, .lower = oxl_lower_reshape,
     OXL_ABOUT(SHAPES, "Removes axes of size 1.")},
    {"Unsqueeze", .infer = infer_unsqueeze, .lower = oxl_lower_reshape,
     OXL_ABOUT(SHAPES, "Inserts axes of size 1.")},
};
OXL_FAMILY(reshape, ops);
