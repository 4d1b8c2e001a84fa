/* Activation functions. Each is a formula over its input, widened to at least float32. */
#include "ops/kit.h"
#include "ops/microsoft.h"
#include "ops/shared_rules.h"

/* The head of a function that other operators can name too. It sees `l`, `x`, `alpha` and `beta`.
 */
#define ACTIVATION(name)                                                                 \
  static oxl_view name(oxl_lowering *l, oxl_view x, __attribute__((unused)) float alpha, \
                       __attribute__((unused)) float beta)

static float attr(const oxl_lowering *l, const char *name) {
  return oxl_get_float(oxl_inferred(l), name);
}

static oxl_view is_negative(oxl_lowering *l, oxl_view x) {
  return oxl_less(l, x, oxl_like(l, x, 0));
}

/* log(1 + x) for x in [0, 1]. The second term puts back what the sum rounds away. */
static oxl_view log_one_plus(oxl_lowering *l, oxl_view x) {
  oxl_view sum = oxl_plus(l, x, 1);
  oxl_view lost = oxl_sub(l, x, oxl_plus(l, sum, -1));
  return oxl_add(l, oxl_unary(l, OXL_LOG, sum), oxl_div(l, lost, sum));
}

ACTIVATION(elu) { return oxl_binary(l, OXL_ELU, x, oxl_like(l, x, alpha)); }

OXL_LOWER(lower_relu) {
  oxl_view x = oxl_input(l, 0);
  if (oxl_dtype_is_float(x.dtype)) return oxl_set_result(l, 0, oxl_clamp(l, x, 0, INFINITY));
  return oxl_set_result(l, 0, oxl_binary(l, OXL_MAX, x, oxl_like(l, x, 0)));
}

ACTIVATION(leaky_relu) { return oxl_binary(l, OXL_LEAKY, x, oxl_like(l, x, alpha)); }

/* Before opset 7, a vector has one slope for each channel. */
static bool has_channel_slopes(const oxl_inference *c) {
  return c->node->opset < 7 && oxl_input_shape(c, 1)->rank == 1 && oxl_input_shape(c, 0)->rank > 2;
}

OXL_INFER(infer_prelu) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  OXL_TRY(oxl_expect_broadcast_to(c, 1, has_channel_slopes(c) ? &OXL_SHAPE(x->dims[1]) : x));
  return oxl_set_shape(c, 0, x);
}

OXL_LOWER(lower_prelu) {
  oxl_view x = oxl_input(l, 0), slope = oxl_input(l, 1);
  if (has_channel_slopes(oxl_inferred(l))) slope = oxl_per_channel(l, slope, x.shape.rank);
  if (oxl_dtype_is_float(x.dtype)) return oxl_set_result(l, 0, oxl_binary(l, OXL_LEAKY, x, slope));
  return oxl_set_result(l, 0, oxl_where(l, is_negative(l, x), oxl_mul(l, x, slope), x));
}

ACTIVATION(selu) { return oxl_times(l, elu(l, x, alpha, 0), beta); }

OXL_LOWER(lower_celu) {
  float alpha = attr(l, "alpha");
  oxl_view x = oxl_wide_input(l, 0), scaled = oxl_div(l, x, oxl_like(l, x, alpha));
  oxl_view tail = alpha > 0 ? elu(l, scaled, 1, 0) : oxl_plus(l, oxl_unary(l, OXL_EXP, scaled), -1);
  return oxl_set_result(l, 0, oxl_where(l, is_negative(l, x), oxl_times(l, tail, alpha), x));
}

ACTIVATION(thresholded_relu) {
  return oxl_where(l, oxl_less(l, oxl_like(l, x, alpha), x), x, oxl_like(l, x, 0));
}

OXL_LOWER(lower_shrink) {
  oxl_view x = oxl_wide_input(l, 0);
  if (!oxl_dtype_is_float(x.dtype)) x = oxl_cast(l, x, OXL_F64);
  oxl_view low = oxl_like(l, x, -attr(l, "lambd")), high = oxl_like(l, x, attr(l, "lambd"));
  oxl_view rest =
      oxl_where(l, oxl_less(l, high, x), oxl_plus(l, x, -attr(l, "bias")), oxl_like(l, x, 0));
  return oxl_set_result(l, 0,
                        oxl_where(l, oxl_less(l, x, low), oxl_plus(l, x, attr(l, "bias")), rest));
}

ACTIVATION(affine) {
  return oxl_ternary(l, OXL_MUL_ADD, x, oxl_like(l, x, alpha), oxl_like(l, x, beta));
}

ACTIVATION(hard_sigmoid) { return oxl_clamp(l, affine(l, x, alpha, beta), 0, 1); }

OXL_LOWER(lower_swish) {
  float alpha = attr(l, "alpha");
  oxl_view x = oxl_wide_input(l, 0);
  if (alpha == 1) return oxl_set_result(l, 0, oxl_unary(l, OXL_SILU, x));
  return oxl_set_result(l, 0, oxl_mul(l, x, oxl_unary(l, OXL_SIGMOID, oxl_times(l, x, alpha))));
}

typedef struct {
  int uses_tanh;
} gelu_attrs;

static oxl_status parse_gelu(oxl_inference *c, void *attrs) {
  return oxl_get_choice(c, "approximate", "none|tanh", &((gelu_attrs *)attrs)->uses_tanh);
}

static oxl_view gelu(oxl_lowering *l, oxl_view x, bool uses_tanh) {
  if (!uses_tanh) return oxl_unary(l, OXL_GELU, x);
  /* (1 + tanh(u)) / 2 is sigmoid(2u), which stays accurate in the negative tail. */
  double factor = 2 * sqrt(2 / M_PI);
  oxl_view slope = oxl_ternary(l, OXL_MUL_ADD, oxl_mul(l, x, x), oxl_like(l, x, 0.044715 * factor),
                               oxl_like(l, x, factor));
  return oxl_mul(l, x, oxl_unary(l, OXL_SIGMOID, oxl_mul(l, x, slope)));
}

OXL_LOWER(lower_gelu) {
  return oxl_set_result(l, 0,
                        gelu(l, oxl_wide_input(l, 0), ((const gelu_attrs *)attrs)->uses_tanh));
}

/* Those of com.microsoft may add a bias first. Their variant is whether they use tanh. */
OXL_INFER(infer_biased_gelu) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  OXL_TRY(oxl_expect_broadcast_to(c, 1, x));
  return oxl_set_shape(c, 0, x);
}

OXL_LOWER(lower_biased_gelu) {
  oxl_view x = oxl_wide_input(l, 0), bias = oxl_wide_input(l, 1);
  return oxl_set_result(l, 0,
                        gelu(l, oxl_is_present(&bias) ? oxl_add(l, x, bias) : x, oxl_variant(l)));
}

/* max(x, 0) + log(1 + exp(-|x|)), which cannot overflow. */
ACTIVATION(softplus) {
  oxl_view decay = oxl_unary(l, OXL_EXP, oxl_unary(l, OXL_NEG, oxl_unary(l, OXL_ABS, x)));
  return oxl_add(l, log_one_plus(l, decay), oxl_clamp(l, x, 0, INFINITY));
}

ACTIVATION(softsign) { return oxl_div(l, x, oxl_plus(l, oxl_unary(l, OXL_ABS, x), 1)); }

/* tanh(softplus(x)) is n / (n + 2), with n = e^x (e^x + 2). From 20 on it rounds to 1. */
OXL_LOWER(lower_mish) {
  oxl_view x = oxl_wide_input(l, 0), e = oxl_unary(l, OXL_EXP, oxl_clamp(l, x, -INFINITY, 20));
  oxl_view n = oxl_mul(l, e, oxl_plus(l, e, 2));
  return oxl_set_result(l, 0, oxl_mul(l, x, oxl_div(l, n, oxl_plus(l, n, 2))));
}

/* ---- By name ---- */

ACTIVATION(clip) { return oxl_clamp(l, x, alpha, beta); }
ACTIVATION(relu) { return oxl_clamp(l, x, 0, INFINITY); }
ACTIVATION(sigmoid) { return oxl_unary(l, OXL_SIGMOID, x); }
ACTIVATION(plain_tanh) { return oxl_unary(l, OXL_TANH, x); }
ACTIVATION(hard_swish) { return oxl_unary(l, OXL_HARD_SWISH, x); }
ACTIVATION(scaled_tanh) {
  return oxl_times(l, oxl_unary(l, OXL_TANH, oxl_times(l, x, beta)), alpha);
}
ACTIVATION(scaled_softplus) {
  return oxl_times(l, softplus(l, oxl_times(l, x, beta), 0, 0), alpha);
}

bool oxl_find_activation(const char *name, oxl_activation *activation) {
  static const struct {
    const char *name;
    oxl_activation activation;
  } named[] = {
      {"Relu", {relu}},
      {"Sigmoid", {sigmoid}},
      {"Tanh", {plain_tanh}},
      {"Clip", {clip, -INFINITY, INFINITY}},
      {"LeakyRelu", {leaky_relu, 0.01F}},
      {"ThresholdedRelu", {thresholded_relu, 1}},
      {"HardSigmoid", {hard_sigmoid, 0.2F, 0.5F}},
      {"HardSwish", {hard_swish}},
      {"Elu", {elu, 1}},
      {"Selu", {selu, 1.67326319F, 1.05070102F}},
      {"Softplus", {softplus}},
      {"Softsign", {softsign}},
      {"Affine", {affine, 1}},
      {"ScaledTanh", {scaled_tanh, 1, 1}},
      {"ParametricSoftplus", {scaled_softplus, 1, 1}},
  };
  for (size_t i = 0; i < OXL_COUNT(named); i++) {
    if (strcmp(named[i].name, name) != 0) continue;
    *activation = named[i].activation;
    return true;
  }
  return false;
}

OXL_LOWER(lower_named) {
  oxl_activation f;
  const char *name = oxl_inferred(l)->op->name;
  if (!oxl_find_activation(name, &f)) return oxl_refuse(l, OXL_UNSUPPORTED, "it is no activation");
  float second = attr(l, f.apply == selu ? "gamma" : "beta");
  return oxl_set_result(l, 0, f.apply(l, oxl_wide_input(l, 0), attr(l, "alpha"), second));
}

#define MICROSOFT_SIGNATURE(...) \
  .since = 1, .inputs = OXL_PARAMS(__VA_ARGS__), .outputs = OXL_PARAMS(OXL_REAL("Y"))
static const oxl_signature plain_gelu = {MICROSOFT_SIGNATURE(OXL_REAL("X"))};
static const oxl_signature bias_gelu = {MICROSOFT_SIGNATURE(OXL_REAL("A"), OXL_REAL("B"))};
static const oxl_signature fast_gelu = {MICROSOFT_SIGNATURE(OXL_REAL("X"), OXL_MAYBE_REAL("bias"))};
static const oxl_signature quick_gelu = {MICROSOFT_SIGNATURE(OXL_REAL("X")),
                                         .attrs = OXL_ATTR_SPECS(OXL_FLOAT_ATTR("alpha", 1.702F))};

/* These were experimental, and ONNX 1.5 withdrew them. ThresholdedRelu came back in opset 10. */
#define WITHDRAWN(...) \
  { MICROSOFT_SIGNATURE(OXL_REAL("X")), .attrs = OXL_ATTR_SPECS(__VA_ARGS__) }
static const oxl_signature early_threshold = WITHDRAWN(OXL_FLOAT_ATTR("alpha", 1));
static const oxl_signature line = WITHDRAWN(OXL_FLOAT_ATTR("alpha", 1), OXL_FLOAT_ATTR("beta", 0));
static const oxl_signature two_scales =
    WITHDRAWN({"alpha", OXL_ATTR_FLOAT, OXL_REQUIRED}, {"beta", OXL_ATTR_FLOAT, OXL_REQUIRED});

#define BIASED_GELU \
  OXL_MICROSOFT, OXL_OP_ELEMENTWISE, .infer = infer_biased_gelu, .lower = lower_biased_gelu

static const oxl_op ops[] = {
    {"Relu", OXL_SAME_SHAPE, .lower = lower_relu,
     OXL_ABOUT(ACTIVATIONS,
               "Keeps positive numbers and turns negative ones into 0. The usual choice between "
               "layers.")},
    {"LeakyRelu", OXL_SAME_SHAPE, .lower = lower_named,
     OXL_ABOUT(ACTIVATIONS, "Like Relu, but negative numbers are only scaled down, by alpha.")},
    {"PRelu", .flags = OXL_OP_ELEMENTWISE, .infer = infer_prelu, .lower = lower_prelu,
     OXL_ABOUT(ACTIVATIONS,
               "Like LeakyRelu, with the slope for negative numbers given as a weight.")},
    {"Elu", OXL_SAME_SHAPE, .lower = lower_named,
     OXL_ABOUT(ACTIVATIONS,
               "Keeps positive numbers, and bends negative ones smoothly towards -alpha.")},
    {"Selu", OXL_SAME_SHAPE, .lower = lower_named,
     OXL_ABOUT(ACTIVATIONS,
               "An Elu scaled so that values keep their mean and spread from layer to layer.")},
    {"Celu", OXL_SAME_SHAPE, .lower = lower_celu,
     OXL_ABOUT(ACTIVATIONS, "An Elu whose curve has no kink at 0, whatever alpha is.")},
    {"ThresholdedRelu", OXL_SAME_SHAPE, .lower = lower_named, .signature = &early_threshold,
     OXL_ABOUT(ACTIVATIONS, "Keeps the numbers above alpha, and turns the others into 0.")},
    {"Affine", OXL_SAME_SHAPE, .lower = lower_named, .signature = &line},
    {"ScaledTanh", OXL_SAME_SHAPE, .lower = lower_named, .signature = &two_scales},
    {"ParametricSoftplus", OXL_SAME_SHAPE, .lower = lower_named, .signature = &two_scales},
    {"Shrink", OXL_SAME_SHAPE, .lower = lower_shrink,
     OXL_ABOUT(ACTIVATIONS,
               "Turns numbers near 0 into 0, and moves the others towards it by the bias.")},
    {"Sigmoid", OXL_UNARY(OXL_SIGMOID),
     OXL_ABOUT(ACTIVATIONS,
               "Squeezes each number into the range from 0 to 1, along an S-shaped curve.")},
    {"Tanh", OXL_UNARY(OXL_TANH),
     OXL_ABOUT(ACTIVATIONS,
               "Squeezes each number into the range from -1 to 1, along an S-shaped curve.")},
    {"HardSwish", OXL_UNARY(OXL_HARD_SWISH),
     OXL_ABOUT(ACTIVATIONS, "A cheaper Swish, made with a straight ramp in place of the curve.")},
    {"HardSigmoid", OXL_SAME_SHAPE, .lower = lower_named,
     OXL_ABOUT(ACTIVATIONS, "A cheaper Sigmoid: a straight ramp, cut off at 0 and 1.")},
    {"Swish", OXL_SAME_SHAPE, .lower = lower_swish,
     OXL_ABOUT(ACTIVATIONS, "Multiplies each number by its own Sigmoid. Also known as SiLU.")},
    {"Gelu", OXL_SAME_SHAPE, .attrs_size = sizeof(gelu_attrs), .parse = parse_gelu,
     .lower = lower_gelu,
     OXL_ABOUT(ACTIVATIONS, "A smooth Relu that dips a little below 0. Common in transformers.")},
    {"Softplus", OXL_SAME_SHAPE, .lower = lower_named,
     OXL_ABOUT(ACTIVATIONS, "A smooth Relu that is always above 0: log(1 + exp(x)).")},
    {"Softsign", OXL_SAME_SHAPE, .lower = lower_named,
     OXL_ABOUT(ACTIVATIONS, "Squeezes each number into the range from -1 to 1: x / (1 + |x|).")},
    {"Mish", OXL_SAME_SHAPE, .lower = lower_mish,
     OXL_ABOUT(ACTIVATIONS, "A smooth Relu: each number times the Tanh of its Softplus.")},
    {"Gelu", BIASED_GELU, .signature = &plain_gelu,
     OXL_ABOUT(ACTIVATIONS, "Gelu, for opsets that do not have it.")},
    {"BiasGelu", BIASED_GELU, .signature = &bias_gelu,
     OXL_ABOUT(ACTIVATIONS, "Adds a bias, then applies Gelu.")},
    {"FastGelu", BIASED_GELU, .variant = true, .signature = &fast_gelu,
     OXL_ABOUT(ACTIVATIONS, "Gelu worked out with Tanh, after an optional bias.")},
    {"QuickGelu", OXL_MICROSOFT, OXL_SAME_SHAPE, .lower = lower_swish, .signature = &quick_gelu,
     OXL_ABOUT(ACTIVATIONS, "Gelu worked out with Sigmoid.")},
};
OXL_FAMILY(activation, ops);
