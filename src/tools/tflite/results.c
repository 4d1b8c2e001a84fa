/* Giving a tensor its contents, with a fused activation or without. */
#include <math.h>

#include "tools/tflite/translation.h"

static bool has_open_sizes(const tfl_context *c, const oxl_shape *shape) {
  for (int i = 0; i < shape->rank; i++)
    if (oxl_dim_holds_unknown(oxl_facts_symbols(c->b->facts), shape->dims[i])) return true;
  return shape->rank < 0;
}

/* Where inference cannot tell the shape, the converter may have. */
static void fill_gaps(tfl_context *c, const tfl_tensor *t, tfl_value value, tfl_order order) {
  const oxl_fact *fact = oxl_facts_of(c->b->facts, value);
  bool trusted = t->is_declared && !c->has_new_shapes;
  if (!has_open_sizes(c, &fact->shape) ||
      !(trusted || (fact->shape.rank < 0 && t->declared.rank)) ||
      (fact->shape.rank >= 0 && fact->shape.rank != t->declared.rank))
    return;
  oxl_shape shape = t->declared;
  bool adds = fact->shape.rank < 0;
  for (int i = 0; i < shape.rank; i++) {
    shape.dims[i] = trusted ? t->declared.dims[tfl_axis_at(order, i)] : -1;
    adds |= shape.dims[i] >= 0 && fact->shape.dims[i] < 0;
  }
  oxl_type type = oxl_build_type(c->b, fact->dtype, &shape);
  if (adds) oxl_build_declare(c->b, value, &type);
}

static bool is_new(const tfl_context *c, tfl_value value) {
  return value && value->producer && value->producer->id >= c->call.first_node;
}

static void hold(tfl_context *c, tfl_tensor *t, tfl_value value, tfl_order order) {
  if (!tfl_ok(c)) return;
  oxl_dtype dtype = oxl_build_dtype(c->b, value);
  if (dtype != oxl_dtype_part(t->dtype)) {
    (void)tfl_fail(c, "its result is %s, but the file says %s", oxl_dtype_name(dtype),
                   oxl_dtype_name(t->dtype));
    return;
  }
  if (is_new(c, value)) {
    fill_gaps(c, t, value, order);
    if (*t->name && !(t->is_port && order.rank)) oxl_build_name(c->b, value, tfl_short_name(c, t));
  }
  if (!order.rank) value = tfl_settled(c, value);
  if (!tfl_ok(c)) return;
  t->weight = order.rank ? NULL : value->initializer;
  t->value = t->weight ? NULL : value;
  t->order = order;
  t->forms = NULL;
  t->unreshaped = NULL;
  t->spread = NULL;
}

void tfl_fill(tfl_context *c, tfl_tensor *t, tfl_value value, tfl_order order) {
  if (t->scaling && oxl_dtype_is_float(oxl_build_dtype(c->b, value)))
    value = tfl_quantize(c, t, value, order);
  hold(c, t, value, order);
}

void tfl_adopt(tfl_context *c, tfl_tensor *t, tfl_tensor *from) {
  if (!from->dtype) {
    if (t->dtype) (void)tfl_fail(c, "its result is a resource, but the file says it is not");
    t->resource = from->resource;
  } else if (from->weight && from->dtype == t->dtype) {
    t->weight = from->weight;
    t->value = NULL;
    t->order = TFL_PLAIN;
    t->forms = NULL;
    if (from->is_expanded || t->is_expanded) {
      t->scaling = from->scaling;
      t->is_quantized = t->is_expanded = from->is_expanded;
    }
  } else {
    tfl_tensor *unreshaped = from->unreshaped;
    tfl_fill(c, t, tfl_stored(c, from, from->order), from->order);
    if (from->dtype == t->dtype) t->unreshaped = unreshaped;
  }
}

/* ---- Activations ---- */

static bool bounds_of(int activation, double *low, double *high) {
  *low = activation == TFL_RELU_N1_TO_1 ? -1 : 0;
  *high = activation == TFL_RELU ? INFINITY : activation == TFL_RELU6 ? 6 : 1;
  return activation == TFL_RELU || activation == TFL_RELU6 || activation == TFL_RELU_N1_TO_1;
}

tfl_value tfl_activate(tfl_context *c, tfl_value x, int activation) {
  double low, high;
  if (activation == TFL_LINEAR) return x;
  if (activation == TFL_TANH) return NODE("Tanh", x);
  if (!bounds_of(activation, &low, &high))
    (void)tfl_unsupported(c, "it has the fused activation %d, which onnxlab cannot import",
                          activation);
  if (activation != TFL_RELU) return NODE("Clip", x, SCALAR(x, low), SCALAR(x, high));
  return oxl_dtype_is_float(oxl_build_dtype(c->b, x)) ? NODE("Relu", x)
                                                      : NODE("Max", x, SCALAR(x, 0));
}

/* Bytes are clamped after quantizing, so that the operator before stays one on integers. Mostly
 * their range is the activation's, and nothing is left to do. */
void tfl_fill_activated(tfl_context *c, tfl_tensor *t, tfl_value value, tfl_order order,
                        int activation) {
  double low, high;
  if (!t->is_quantized || !tfl_is_per_tensor(t) || oxl_dtype_bits(t->dtype) != 8 ||
      !bounds_of(activation, &low, &high)) {
    tfl_fill(c, t, tfl_activate(c, value, activation), order);
    return;
  }
  double least = t->dtype == OXL_I8 ? -128 : 0, most = least + 255;
  low = fmax(least, tfl_zero(c, t, 0) + round(low / tfl_scale(c, t, 0)));
  high = fmin(most, tfl_zero(c, t, 0) + round(high / tfl_scale(c, t, 0)));
  if (oxl_build_dtype(c->b, value) != t->dtype) value = tfl_quantize(c, t, value, order);
  if (low > least || high < most)
    value = NODE("Clip", value, SCALAR(value, low), SCALAR(value, high));
  hold(c, t, value, order);
}
