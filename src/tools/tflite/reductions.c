/* Operators that work along axes, wherever those lie. */
#include "tools/tflite/translation.h"

enum { OF_TRUTHS = 1, AVERAGES };

/* The order of what is left when some axes go. */
static tfl_order order_without(tfl_order order, unsigned axes) {
  int64_t left[OXL_MAX_RANK];
  int count = 0;
  for (int i = 0; i < order.rank; i++) {
    int axis = tfl_axis_at(order, i);
    if (!(axes >> axis & 1)) left[count++] = axis - __builtin_popcount(axes & ((1U << axis) - 1));
  }
  return tfl_order_of(left, count);
}

static tfl_value reduce_along(tfl_context *c, tfl_value x, tfl_value axes, bool keeps) {
  bool of_truths = c->call.kind->variant == OF_TRUTHS;
  oxl_dtype dtype = oxl_build_dtype(c->b, x);
  bool widens = of_truths || (oxl_dtype_is_integer(dtype) && oxl_dtype_bits(dtype) < 32);
  tfl_value y = NODE_WITH(
      c->call.kind->op_type,
      OXL_ATTRS(OXL_WITH_INT("keepdims", keeps),
                OXL_WITH_INT(axes && axes->initializer ? NULL : "noop_with_empty_axes", 1)),
      widens ? oxl_build_cast(c->b, x, OXL_I32) : x, axes);
  return of_truths ? NODE("Greater", y, SCALAR(y, 0)) : oxl_build_cast(c->b, y, dtype);
}

static void reduce(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0), *y = tfl_out(c, 0);
  bool keeps = tfl_byte_option(c, 0);
  int64_t list[2 * OXL_MAX_RANK];
  tfl_value given = tfl_list(c, tfl_in(c, 1));
  int rank = tfl_shape(c, x).rank, count = tfl_known(c, given, list, OXL_COUNT(list));
  if (count < 0) {
    tfl_give(c, reduce_along(c, tfl_real(c, x, TFL_PLAIN), given, keeps), TFL_PLAIN);
    return;
  }
  unsigned axes = 0, places = 0;
  for (int i = 0; rank && i < count; i++) axes |= 1U << tfl_axis(c, list[i], rank);
  tfl_order order = tfl_best_order(c, x);
  bool pools = c->call.kind->variant == AVERAGES && rank == 4 && axes == 6 &&
               (x->is_quantized || oxl_dtype_is_float(x->dtype)) && (order.rank || x->is_quantized);
  if (pools) {
    tfl_tensor *pooled = keeps ? y : tfl_copy(c, y);
    order = tfl_channels_first(4);
    tfl_fill(c, pooled, NODE("GlobalAveragePool", tfl_real(c, x, order)), order);
    if (!keeps) tfl_adopt(c, y, tfl_without_axes(c, pooled, axes));
    return;
  }
  for (int i = count = 0; i < rank; i++) places |= (axes >> tfl_axis_at(order, i) & 1) << i;
  for (int i = 0; i < rank; i++)
    if (places >> i & 1) list[count++] = i;
  tfl_value value = tfl_real(c, x, order);
  if (count) value = reduce_along(c, value, oxl_build_ints(c->b, list, count), keeps);
  tfl_give(c, value, keeps ? order : order_without(order, axes));
}

static void position_of_extreme(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  int axis = tfl_constant_axis(c, 1, tfl_shape(c, x).rank);
  tfl_value values = tfl_real(c, x, x->order);
  if (!oxl_dtype_is_float(oxl_build_dtype(c->b, values)) && x->dtype != OXL_I64)
    values = oxl_build_cast(c->b, values, OXL_I32);
  tfl_value at = NODE_WITH(
      c->call.kind->op_type,
      OXL_ATTRS(OXL_WITH_INT("axis", tfl_place(x->order, axis)), OXL_WITH_INT("keepdims", 0)),
      values);
  tfl_give(c, oxl_build_cast(c->b, at, tfl_out(c, 0)->dtype), order_without(x->order, 1U << axis));
}

static void running_sum(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  int place = tfl_place(x->order, tfl_constant_axis(c, 1, tfl_shape(c, x).rank));
  tfl_give(c,
           NODE_WITH("CumSum",
                     OXL_ATTRS(OXL_WITH_INT("exclusive", !!tfl_byte_option(c, 0)),
                               OXL_WITH_INT("reverse", !!tfl_byte_option(c, 1))),
                     tfl_real(c, x, x->order), oxl_build_scalar(c->b, OXL_I64, place)),
           x->order);
}

static int last_axis(tfl_context *c, const tfl_tensor *x) {
  return tfl_place(x->order, tfl_axis(c, -1, tfl_shape(c, x).rank));
}

static void softmax(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  tfl_value logits = tfl_real(c, x, x->order);
  float beta = c->call.kind->variant ? oxl_flat_float(c->call.options, 0) : 1;
  if (beta != 1) logits = NODE("Mul", logits, SCALAR(logits, beta));
  tfl_give(c, NODE_WITH(c->call.kind->op_type, AXIS(last_axis(c, x)), logits), x->order);
}

static void normalize(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  tfl_value values = tfl_real(c, x, x->order);
  tfl_value length =
      NODE("Max", NODE("ReduceL2", values, INTS(last_axis(c, x))), SCALAR(values, 1e-6));
  tfl_fill_activated(c, tfl_out(c, 0), NODE("Div", values, length), x->order,
                     tfl_byte_option(c, 0));
}

static void largest(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  tfl_value found[2], values = tfl_real(c, x, x->order);
  oxl_dtype dtype = oxl_build_dtype(c->b, values);
  if (oxl_dtype_bits(dtype) < 32 && oxl_dtype_is_integer(dtype))
    values = oxl_build_cast(c->b, values, OXL_I32);
  oxl_build_many(c->b, "TopK", AXIS(last_axis(c, x)), OXL_VALUES(values, tfl_list(c, tfl_in(c, 1))),
                 found, 2);
  tfl_give(c, oxl_build_cast(c->b, found[0], dtype), x->order);
  tfl_fill(c, tfl_out(c, 1), oxl_build_cast(c->b, found[1], tfl_out(c, 1)->dtype), x->order);
}

const tfl_operator tfl_reductions[] = {
    {"MEAN", reduce, "ReduceMean", AVERAGES, TFL_FOLLOWS},
    {"SUM", reduce, "ReduceSum", 0, TFL_FOLLOWS},
    {"REDUCE_PROD", reduce, "ReduceProd", 0, TFL_FOLLOWS},
    {"REDUCE_MAX", reduce, "ReduceMax", 0, TFL_FOLLOWS},
    {"REDUCE_MIN", reduce, "ReduceMin", 0, TFL_FOLLOWS},
    {"REDUCE_ANY", reduce, "ReduceMax", OF_TRUTHS},
    {"REDUCE_ALL", reduce, "ReduceMin", OF_TRUTHS},
    {"ARG_MAX", position_of_extreme, "ArgMax"},
    {"ARG_MIN", position_of_extreme, "ArgMin"},
    {"CUMSUM", running_sum},
    {"SOFTMAX", softmax, "Softmax", true},
    {"LOG_SOFTMAX", softmax, "LogSoftmax"},
    {"L2_NORMALIZATION", normalize},
    {"TOPK_V2", largest},
    {0},
};
