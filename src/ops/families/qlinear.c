/* com.microsoft's operators on bytes, apart from products. Each means: dequantize the inputs, apply
 * the float operator, and quantize its result. */
#include "ops/quantized_kit.h"
#include "ops/sliding.h"

enum { UNARY_RESULT = 3, BINARY_RESULT = 6 }; /* The slot of the result's scale. */

/* The input at `index`, with the scale and zero point that follow it. */
static oxl_quantized quantized_input(oxl_lowering *l, int index) {
  return (oxl_quantized){oxl_input(l, index), oxl_scalar_input(l, index + 1),
                         oxl_scalar_input(l, index + 2)};
}

/* Memory for output 0, whose scale is the input at `index`. */
static oxl_quantized quantized_result(oxl_lowering *l, int index, oxl_view like) {
  const oxl_fact *y = &oxl_inferred(l)->outputs[0];
  return (oxl_quantized){oxl_allocate_like(l, y->dtype, y->shape, like), oxl_scalar_input(l, index),
                         oxl_scalar_input(l, index + 1)};
}

static oxl_view quantize_unary_result(oxl_lowering *l, oxl_view y) {
  return oxl_quantize(l, y, oxl_scalar_input(l, UNARY_RESULT),
                      oxl_scalar_input(l, UNARY_RESULT + 1), oxl_inferred(l)->outputs[0].dtype,
                      true);
}

static oxl_status check_unary(const oxl_inference *c) {
  OXL_TRY(oxl_expect_per_tensor(c, 1));
  return oxl_expect_per_tensor(c, UNARY_RESULT);
}

/* ---- Elementwise ---- */

OXL_INFER(infer_binary) {
  OXL_TRY(oxl_expect_per_tensor(c, 1));
  OXL_TRY(oxl_expect_per_tensor(c, 4));
  OXL_TRY(oxl_expect_per_tensor(c, BINARY_RESULT));
  oxl_shape shape = *oxl_input_shape(c, 0);
  OXL_TRY(oxl_broadcast_shapes(c, &shape, oxl_input_shape(c, 3)));
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_binary) {
  oxl_quantized a = quantized_input(l, 0), b = quantized_input(l, 3);
  bool a_is_larger = oxl_shape_count(&a.values.shape) >= oxl_shape_count(&b.values.shape);
  oxl_view like = oxl_broadcast(a_is_larger ? a.values : b.values, oxl_result_shape(l, 0));
  oxl_quantized y = quantized_result(l, BINARY_RESULT, like);
  oxl_combine_quantized(l, oxl_variant(l), y, a, b);
  return oxl_set_result(l, 0, y.values);
}

OXL_INFER(infer_unary) {
  OXL_TRY(check_unary(c));
  return oxl_infer_same_shape(c, attrs);
}

/* What each of the 256 bit patterns of the input stands for. */
static oxl_view all_values(oxl_lowering *l) {
  uint8_t patterns[256];
  for (int i = 0; i < 256; i++) patterns[i] = (uint8_t)i;
  oxl_quantized x = quantized_input(l, 0);
  x.values = oxl_literal(l, x.values.dtype, OXL_SHAPE(256), patterns);
  return oxl_dequantize(l, x);
}

static oxl_status set_looked_up(oxl_lowering *l, oxl_view results) {
  return oxl_set_result(l, 0, oxl_look_up(l, oxl_input(l, 0), quantize_unary_result(l, results)));
}

OXL_LOWER(lower_sigmoid) { return set_looked_up(l, oxl_unary(l, OXL_SIGMOID, all_values(l))); }

OXL_LOWER(lower_leaky_relu) {
  oxl_view x = all_values(l), leak = oxl_times(l, x, oxl_get_float(oxl_inferred(l), "alpha"));
  return set_looked_up(l, oxl_where(l, oxl_less(l, x, oxl_like(l, x, 0)), leak, x));
}

/* ---- Softmax ---- */

OXL_INFER(infer_softmax) {
  OXL_TRY(oxl_get_axis(c, "axis", oxl_input_shape(c, 0)->rank, c->attrs));
  return infer_unary(c, attrs);
}

OXL_LOWER(lower_softmax) {
  int axis = *(const int *)attrs;
  oxl_view x = oxl_dequantize(l, quantized_input(l, 0));
  int end = oxl_get_int(oxl_inferred(l), "opset") < 13 ? x.shape.rank : axis + 1;
  return oxl_set_result(l, 0, quantize_unary_result(l, oxl_softmax(l, x, axis, end, false)));
}

/* ---- Concat: the result's scale and zero point, and then three inputs for each part ---- */

enum { FIRST_PART = 2 };

OXL_INFER(infer_concat) {
  if ((c->node->input_count - FIRST_PART) % 3)
    return oxl_fail(c->err, OXL_BAD_MODEL, "each part needs a scale and a zero point after it");
  for (int i = FIRST_PART; i < c->node->input_count; i++) {
    oxl_dtype given = c->inputs[i]->dtype, wanted = i % 3 == 0 ? OXL_F32 : c->inputs[1]->dtype;
    if (given && wanted && given != wanted)
      return oxl_fail(c->err, OXL_BAD_MODEL, "input %d is %s, but must be %s", i + 1,
                      oxl_dtype_name(given), oxl_dtype_name(wanted));
  }
  for (int i = 0; i < c->node->input_count; i += 3) OXL_TRY(oxl_expect_per_tensor(c, i));
  return oxl_infer_concat(c, FIRST_PART, 3, c->attrs);
}

OXL_LOWER(lower_concat) {
  int axis = *(const int *)attrs;
  oxl_quantized whole = quantized_result(l, 0, oxl_input(l, FIRST_PART)), place = whole;
  int64_t start = 0;
  for (int i = FIRST_PART; i < oxl_inferred(l)->node->input_count; i += 3) {
    oxl_quantized part = quantized_input(l, i);
    int64_t length = part.values.shape.dims[axis];
    if (!length) continue;
    place.values = oxl_slice(whole.values, axis, start, length, 1);
    oxl_combine_quantized(l, OXL_COPY, place, part, (oxl_quantized){0});
    start += length;
  }
  return oxl_set_result(l, 0, whole.values);
}

/* ---- Pools ---- */

enum { MEAN, GLOBAL_MEAN, MAXIMUM };

static bool has_channels_last(const oxl_inference *c) {
  return c->op->variant == MAXIMUM || oxl_get_int(c, "channels_last");
}

OXL_INFER(infer_pool) {
  OXL_TRY(check_unary(c));
  OXL_TRY(oxl_expect_rank(c, 0, 3, OXL_MAX_RANK));
  bool channels_last = has_channels_last(c);
  oxl_view x = oxl_to_channels_first((oxl_view){.shape = *oxl_input_shape(c, 0)}, channels_last);
  oxl_view y = {.shape = OXL_SHAPE(x.shape.dims[0], x.shape.dims[1])};
  if (c->op->variant != GLOBAL_MEAN)
    OXL_TRY(oxl_infer_window(c, &x.shape, NULL, c->attrs, &y.shape));
  while (y.shape.rank < x.shape.rank) oxl_append_dim(&y.shape, 1);
  y = oxl_from_channels_first(y, channels_last);
  return oxl_set_shape(c, 0, &y.shape);
}

OXL_LOWER(lower_pool) {
  const oxl_inference *c = oxl_inferred(l);
  bool channels_last = has_channels_last(c);
  oxl_quantized x = quantized_input(l, 0);
  x.values = oxl_to_channels_first(x.values, channels_last);
  oxl_view y;
  if (oxl_variant(l) == MAXIMUM) {
    y = oxl_pool(l, OXL_POOL_MAX, x.values, attrs);
  } else if (oxl_variant(l) == GLOBAL_MEAN) {
    x.values = oxl_mean_of_bytes(l, x.values);
    y = quantize_unary_result(l, oxl_dequantize(l, x));
  } else {
    oxl_pooling pooling =
        oxl_get_int(c, "count_include_pad") ? OXL_POOL_MEAN_WITH_PADDING : OXL_POOL_MEAN;
    oxl_view steps = oxl_pool_steps(l, pooling, x.values, x.zero, attrs);
    y = quantize_unary_result(l, oxl_mul(l, steps, x.scale));
  }
  return oxl_set_result(l, 0, oxl_from_channels_first(y, channels_last));
}

/* ---- Signatures ---- */

#define ONE_RESULT .since = 1, .outputs = OXL_PARAMS({"Y", &oxl_bytes_only, 1})
#define UNARY                                                                   \
  ONE_RESULT, .inputs = OXL_PARAMS(OXL_QUANTIZED_PARAMS("X", 1, OXL_OMISSIBLE), \
                                   OXL_SCALING_PARAMS("Y", 1, OXL_OMISSIBLE))

static const oxl_signature binary = {
    ONE_RESULT, .inputs = OXL_PARAMS(OXL_QUANTIZED_PARAMS("A", 1, OXL_OMISSIBLE),
                                     OXL_QUANTIZED_PARAMS("B", 1, OXL_OMISSIBLE),
                                     OXL_SCALING_PARAMS("C", 1, OXL_OMISSIBLE))};
/* Our own, for operands of either sign. */
static const oxl_signature mixed_binary = {
    ONE_RESULT, .inputs = OXL_PARAMS(OXL_QUANTIZED_PARAMS("A", 2, OXL_REQUIRED),
                                     OXL_QUANTIZED_PARAMS("B", 3, OXL_REQUIRED),
                                     OXL_SCALING_PARAMS("C", 1, OXL_REQUIRED))};
static const oxl_signature sigmoid = {UNARY};
static const oxl_signature leaky_relu = {
    UNARY, .attrs = OXL_ATTR_SPECS({"alpha", OXL_ATTR_FLOAT, OXL_DEFAULTED, .real = 0.01F})};
static const oxl_signature softmax = {
    UNARY, .attrs = OXL_ATTR_SPECS(OXL_INT_ATTR("axis", -1), {"opset", OXL_ATTR_INT})};
static const oxl_signature global_average_pool = {
    UNARY, .attrs = OXL_ATTR_SPECS(OXL_INT_ATTR("channels_last", 0))};
static const oxl_signature average_pool = {
    UNARY, .attrs = OXL_ATTR_SPECS(OXL_WINDOW_ATTRS(OXL_REQUIRED), OXL_INT_ATTR("ceil_mode", 0),
                                   OXL_INT_ATTR("count_include_pad", 0),
                                   OXL_INT_ATTR("channels_last", 0))};
static const oxl_signature max_pool = {
    ONE_RESULT, .inputs = OXL_PARAMS({"x", &oxl_bytes_only, 1}),
    .attrs = OXL_ATTR_SPECS(OXL_WINDOW_ATTRS(OXL_REQUIRED), OXL_INT_ATTR("ceil_mode", 0),
                            {"dilations", OXL_ATTR_INTS, OXL_OMISSIBLE})};
static const oxl_signature concat = {
    ONE_RESULT,
    .inputs = OXL_PARAMS(OXL_SCALING_PARAMS("Y", 1, OXL_REQUIRED),
                         {"inputs", &oxl_bytes_or_single, 0, OXL_ONE_OR_MORE}),
    .attrs = OXL_ATTR_SPECS({"axis", OXL_ATTR_INT})};

#define OPERATOR(name, rule, lowering, its_signature)                      \
  name, "com.microsoft", .infer = infer_##rule, .lower = lower_##lowering, \
                         .signature = &(its_signature)
#define MIXED(name) \
  name, OXL_OWN_DOMAIN, .infer = infer_binary, .lower = lower_binary, .signature = &mixed_binary
#define POOL(kind) .variant = (kind), .attrs_size = sizeof(oxl_window)

static const oxl_op ops[] = {
    {OPERATOR("QLinearAdd", binary, binary, binary), .variant = OXL_ADD,
     OXL_ABOUT(ARITHMETIC, "Adds two quantized inputs.")},
    {OPERATOR("QLinearMul", binary, binary, binary), .variant = OXL_MUL,
     OXL_ABOUT(ARITHMETIC, "Multiplies two quantized inputs, number by number.")},
    {MIXED("QLinearAdd"), .variant = OXL_ADD},
    {MIXED("QLinearMul"), .variant = OXL_MUL},
    {OPERATOR("QLinearSigmoid", unary, sigmoid, sigmoid),
     OXL_ABOUT(ACTIVATIONS, "Sigmoid of a quantized input.")},
    {OPERATOR("QLinearLeakyRelu", unary, leaky_relu, leaky_relu),
     OXL_ABOUT(ACTIVATIONS, "LeakyRelu of a quantized input.")},
    {OPERATOR("QLinearSoftmax", softmax, softmax, softmax), .attrs_size = sizeof(int),
     OXL_ABOUT(ACTIVATIONS, "Softmax of a quantized input.")},
    {OPERATOR("QLinearConcat", concat, concat, concat), .attrs_size = sizeof(int),
     OXL_ABOUT(SHAPES, "Joins quantized inputs end to end, at one scale.")},
    {OPERATOR("QLinearAveragePool", pool, pool, average_pool), POOL(MEAN),
     OXL_ABOUT(POOLING, "AveragePool of a quantized input.")},
    {OPERATOR("QLinearGlobalAveragePool", pool, pool, global_average_pool), POOL(GLOBAL_MEAN),
     OXL_ABOUT(POOLING, "GlobalAveragePool of a quantized input.")},
    {OPERATOR("NhwcMaxPool", pool, pool, max_pool), POOL(MAXIMUM),
     OXL_ABOUT(POOLING, "MaxPool of a quantized picture with its channels last.")},
};
OXL_FAMILY(qlinear, ops);
