/* Operators that go by the order of elements: extremes, and running totals. */
#include "kernels/order.h"
#include "ops/indices.h"
#include "ops/kit.h"
#include "ops/shared_rules.h"

enum { SMALLEST, LARGEST };

/* Orders the axes for a search, and gives the place of `axis`. They stay as they are in memory,
 * unless what is adjacent there is too short for vectors. */
static int order_for_search(const oxl_view *x, int axis, int *order) {
  enum { SHORT = 16, LONG = 64 };
  int place = 0;
  oxl_memory_order(x, order);
  while (order[place] != axis) place++;
  oxl_shape shape = oxl_permute(*x, order).shape;
  if (oxl_shape_span(&shape, place + 1, shape.rank) >= SHORT) return place;
  int wanted = shape.dims[place] >= LONG ? shape.rank - 1 : 0;
  for (int step = wanted > place ? 1 : -1; place != wanted; place += step)
    order[place] = order[place + step];
  order[place] = axis;
  return place;
}

/* The axis stays, with size 1. */
static oxl_view arg_extreme(oxl_lowering *l, oxl_view x, int axis, bool largest, bool last) {
  x = oxl_promote(l, x);
  int order[OXL_MAX_RANK], place = order_for_search(&x, axis, order);
  x = oxl_dense(l, oxl_permute(x, order));
  oxl_arg_extreme_params p = {oxl_split_along(l, &x.shape, place, 2 * x.shape.dims[place] + 8),
                              x.dtype, largest, last};
  oxl_shape shape = x.shape;
  shape.dims[place] = 1;
  oxl_view operands[] = {oxl_allocate(l, OXL_I64, shape), x};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_arg_extreme, &p, sizeof p, operands, 2,
                                 oxl_split_tasks(p.along.lines)});
  return oxl_unpermute(operands[0], order);
}

OXL_INFER(infer_arg_extreme) {
  const oxl_axis_attrs *a = attrs;
  const oxl_shape *x = oxl_input_shape(c, 0);
  oxl_shape shape = {0};
  oxl_append_dims(&shape, x, 0, a->axis);
  if (oxl_get_int(c, "keepdims")) oxl_append_dim(&shape, 1);
  oxl_append_dims(&shape, x, a->axis + 1, x->rank);
  if (x->dims[a->axis] == 0 && oxl_shape_is_numeric(&shape) && oxl_shape_count(&shape))
    return oxl_reject(c, "axis %d of %s is empty, so there is no index to give", a->axis,
                      OXL_SHAPE_TEXT(c, x));
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_arg_extreme) {
  const oxl_axis_attrs *a = attrs;
  bool last = oxl_get_int(oxl_inferred(l), "select_last_index");
  return oxl_set_reshaped(
      l, 0, arg_extreme(l, oxl_input(l, 0), a->axis, oxl_variant(l) == LARGEST, last));
}

OXL_LOWER(lower_hardmax) {
  int axis = ((const oxl_axis_attrs *)attrs)->axis;
  oxl_view x = oxl_input(l, 0);
  if (oxl_inferred(l)->node->opset < 13) { /* It spans all the trailing axes. */
    x = oxl_reshape(
        l, x,
        OXL_SHAPE(oxl_shape_span(&x.shape, 0, axis), oxl_shape_span(&x.shape, axis, x.shape.rank)));
    axis = 1;
  }
  oxl_view indices = arg_extreme(l, x, axis, true, false);
  return oxl_set_reshaped(
      l, 0, oxl_one_hot(l, x.shape, axis, indices, oxl_like(l, x, 0), oxl_like(l, x, 1)));
}

OXL_INFER(infer_top_k) {
  const oxl_axis_attrs *a = attrs;
  oxl_shape shape = *oxl_input_shape(c, 0);
  oxl_dim k = oxl_dim_of(oxl_get_int(c, "k")), length = shape.dims[a->axis];
  if (oxl_has_input(c, 1)) OXL_TRY(oxl_input_size(c, 1, &k));
  if (oxl_dim_is_number(k) && (k < 0 || oxl_dim_surely_less(c->symbols, length, k)))
    return oxl_reject(c, "cannot take %" PRId64 " elements from axis %d, of size %s", k, a->axis,
                      OXL_DIM_TEXT(c, length));
  shape.dims[a->axis] = k;
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  return oxl_set_shape(c, 1, &shape);
}

/* The result is sorted even when it need not be, which keeps it the same everywhere. */
OXL_LOWER(lower_top_k) {
  const oxl_axis_attrs *a = attrs;
  const oxl_inference *c = oxl_inferred(l);
  int last = oxl_input_shape(c, 0)->rank - 1;
  oxl_view rows = oxl_dense(l, oxl_move_axis(oxl_promote(l, oxl_input(l, 0)), a->axis, last));
  oxl_top_k_params p = {rows.dtype, c->node->opset < 11 || oxl_get_int(c, "largest"),
                        rows.shape.dims[last], oxl_result_shape(l, 0)->dims[a->axis]};
  p.rows = oxl_split_work(l, oxl_shape_span(&rows.shape, 0, last), p.length + 200 * p.k);
  oxl_shape shape = rows.shape;
  shape.dims[last] = p.k;
  oxl_view operands[] = {oxl_allocate(l, rows.dtype, shape), oxl_allocate(l, OXL_I64, shape), rows};
  oxl_call_kernel(l,
                  &(oxl_call){&oxl_kernel_top_k, &p, sizeof p, operands, 3, oxl_split_tasks(p.rows),
                              2 * (size_t)oxl_top_k_capacity(&p) * sizeof(oxl_keyed)});
  OXL_TRY(oxl_set_result(l, 0, oxl_move_axis(operands[0], last, a->axis)));
  return oxl_set_result(l, 1, oxl_move_axis(operands[1], last, a->axis));
}

OXL_INFER(infer_cumulate) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  const oxl_tensor *axis;
  OXL_TRY(oxl_set_shape(c, 0, x));
  OXL_TRY(oxl_expect_scalar(c, 1));
  OXL_TRY(oxl_input_tensor(c, 1, &axis));
  return oxl_resolve_axis(c, oxl_tensor_int(axis, 0), x->rank, &((oxl_axis_attrs *)c->attrs)->axis);
}

OXL_LOWER(lower_cumulate) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_cumulation how = {((const oxl_axis_attrs *)attrs)->axis, oxl_variant(l) == OXL_MUL,
                        oxl_get_int(c, "exclusive"), oxl_get_int(c, "reverse")};
  return oxl_set_result(l, 0, oxl_cumulate(l, oxl_input(l, 0), how));
}

#define WITH_AXIS .attrs_size = sizeof(oxl_axis_attrs), .parse = oxl_parse_axis
#define ARG_EXTREME(which) \
  WITH_AXIS, .variant = (which), .infer = infer_arg_extreme, .lower = lower_arg_extreme
#define CUMULATE(opcode)                                                              \
  .attrs_size = sizeof(oxl_axis_attrs), .variant = (opcode), .infer = infer_cumulate, \
  .lower = lower_cumulate

static const oxl_op ops[] = {
    {"ArgMax", ARG_EXTREME(LARGEST),
     OXL_ABOUT(TOTALS,
               "Tells where the largest number along an axis is, such as the winning class.")},
    {"ArgMin", ARG_EXTREME(SMALLEST),
     OXL_ABOUT(TOTALS, "Tells where the smallest number along an axis is.")},
    {"Hardmax", WITH_AXIS, .infer = oxl_infer_same_shape, .lower = lower_hardmax,
     OXL_ABOUT(ACTIVATIONS,
               "Marks the largest number along an axis with 1, and all the others with 0.")},
    {"TopK", WITH_AXIS, .infer = infer_top_k, .lower = lower_top_k,
     OXL_ABOUT(TOTALS,
               "Gives the K largest or smallest numbers along an axis, and where they are.")},
    {"CumSum", CUMULATE(OXL_ADD), OXL_ABOUT(ARITHMETIC, "Gives the running total along an axis.")},
    {"CumProd", CUMULATE(OXL_MUL),
     OXL_ABOUT(ARITHMETIC, "Gives the running product along an axis.")},
};
OXL_FAMILY(ordering, ops);
