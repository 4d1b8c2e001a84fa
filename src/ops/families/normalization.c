/* Normalizations and softmax. */
#include "ops/kit.h"
#include "ops/microsoft.h"
#include "ops/shared_rules.h"

static float epsilon(const oxl_lowering *l) { return oxl_get_float(oxl_inferred(l), "epsilon"); }

/* An optional input, in the type of `x`. */
static oxl_view parameter(oxl_lowering *l, int index, oxl_view x) {
  return oxl_cast(l, oxl_input(l, index), x.dtype);
}

/* ---- Over the batch ---- */

OXL_INFER(infer_batch_norm) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  OXL_TRY(oxl_expect_rank(c, 0, 1, OXL_MAX_RANK));
  oxl_shape statistics = OXL_SHAPE(x->rank > 1 ? x->dims[1] : 1);
  /* Before opset 9, each position can have statistics of its own. */
  if (!oxl_attr_int(c->node, "spatial", 1) && oxl_input_shape(c, 1)->rank > 1)
    oxl_append_dims(&statistics, x, 2, x->rank);
  for (int i = 1; i < 5; i++) {
    OXL_TRY(oxl_expect_shape(c, i, statistics));
    OXL_TRY(oxl_set_shape(c, i, &statistics));
  }
  return oxl_set_shape(c, 0, x);
}

enum { SCALE, BIAS, MEAN, VARIANCE };

/* Before opset 14, asking for the running statistics is what turns training on. */
static bool is_training(const oxl_inference *c) {
  bool training = oxl_get_int(c, "training_mode");
  for (int i = 1; c->node->opset < 14 && i <= 4; i++) training |= oxl_has_output(c, i);
  return training;
}

/* Gives the updated running statistics as outputs, and puts the batch's own in their place. */
static oxl_status train_batch_norm(oxl_lowering *l, oxl_view x, oxl_view *given) {
  double momentum = oxl_get_float(oxl_inferred(l), "momentum");
  unsigned axes = 1;
  if (oxl_input_shape(oxl_inferred(l), 1)->rank == 1) axes |= oxl_axis_range(2, x.shape.rank).mask;
  oxl_view mean = oxl_mean(l, x, axes);
  oxl_view batch[] = {mean, oxl_mean(l, oxl_power(l, oxl_sub(l, x, mean), 2), axes)};
  for (int i = 0; i < 2; i++) {
    oxl_view kept = oxl_times(l, given[MEAN + i], momentum);
    OXL_TRY(oxl_set_reshaped(l, 1 + i, oxl_add(l, kept, oxl_times(l, batch[i], 1 - momentum))));
    OXL_TRY(oxl_set_reshaped(l, 3 + i, batch[i]));
    given[MEAN + i] = batch[i];
  }
  return OXL_OK;
}

OXL_LOWER(lower_batch_norm) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_view x = oxl_wide_input(l, 0), given[4];
  for (int i = 0; i < 4; i++) given[i] = oxl_per_channel(l, parameter(l, 1 + i, x), x.shape.rank);
  if (is_training(c))
    OXL_TRY(train_batch_norm(l, x, given));
  else if (oxl_has_output(c, 1) || oxl_has_output(c, 2))
    return oxl_refuse(l, OXL_BAD_MODEL, "it gives running statistics only when training_mode is 1");
  oxl_view deviation = oxl_unary(l, OXL_SQRT, oxl_plus(l, given[VARIANCE], epsilon(l)));
  oxl_view gain = oxl_div(l, given[SCALE], deviation), centred = oxl_sub(l, x, given[MEAN]);
  return oxl_set_result(l, 0, oxl_ternary(l, OXL_MUL_ADD, centred, gain, given[BIAS]));
}

/* ---- Over neighbouring channels ---- */

OXL_INFER(infer_lrn) {
  if (oxl_get_int(c, "size") < 1)
    return oxl_fail(c->err, OXL_BAD_MODEL, "size is %" PRId64 ", but must be at least 1",
                    oxl_get_int(c, "size"));
  OXL_TRY(oxl_expect_rank(c, 0, 2, OXL_MAX_RANK));
  return oxl_infer_same_shape(c, attrs);
}

OXL_LOWER(lower_lrn) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_view x = oxl_wide_input(l, 0);
  int64_t size = oxl_get_int(c, "size"), channels = x.shape.dims[1];
  int64_t before[OXL_MAX_RANK] = {0, oxl_min((size - 1) / 2, channels - 1)};
  int64_t after[OXL_MAX_RANK] = {0, oxl_min(size / 2, channels - 1)};
  oxl_view squares = oxl_pad(l, oxl_mul(l, x, x), before, after, oxl_like(l, x, 0));
  oxl_view sum = oxl_slice(squares, 1, 0, channels, 1);
  for (int64_t i = 1; i <= before[1] + after[1]; i++)
    sum = oxl_add(l, sum, oxl_slice(squares, 1, i, channels, 1));
  oxl_view energy = oxl_times(l, sum, oxl_get_float(c, "alpha") / (double)size);
  energy = oxl_plus(l, energy, oxl_get_float(c, "bias"));
  return oxl_set_result(l, 0, oxl_mul(l, x, oxl_power(l, energy, -oxl_get_float(c, "beta"))));
}

/* ---- Over groups of channels. InstanceNormalization has one channel in each. ---- */

typedef struct {
  oxl_dim groups;
} group_attrs;

OXL_INFER(infer_group_norm) {
  group_attrs *a = c->attrs;
  const oxl_shape *x = oxl_input_shape(c, 0);
  OXL_TRY(oxl_expect_rank(c, 0, 2, OXL_MAX_RANK));
  oxl_dim channels = x->dims[1], scales = channels;
  a->groups = channels;
  if (oxl_has_attr(c, "num_groups")) {
    a->groups = oxl_get_int(c, "num_groups");
    if (a->groups < 1 || (oxl_dim_is_number(channels) && channels % a->groups))
      return oxl_reject(c, "%s channels cannot be dealt to %" PRId64 " groups",
                        OXL_DIM_TEXT(c, channels), a->groups);
    if (c->node->opset < 21) scales = a->groups;
  }
  OXL_TRY(oxl_expect_shape(c, 1, OXL_SHAPE(scales)));
  OXL_TRY(oxl_expect_shape(c, 2, OXL_SHAPE(scales)));
  return oxl_set_shape(c, 0, x);
}

OXL_LOWER(lower_group_norm) {
  const group_attrs *a = attrs;
  oxl_view x = oxl_wide_input(l, 0), scale = parameter(l, 1, x), bias = parameter(l, 2, x);
  int64_t area = oxl_shape_span(&x.shape, 2, x.shape.rank);
  oxl_shape grouped = OXL_SHAPE(x.shape.dims[0], a->groups, x.shape.dims[1] / a->groups, area);
  oxl_shape each = OXL_SHAPE(a->groups, scale.shape.dims[0] / a->groups, 1);
  oxl_normalization how = {.axis = 2,
                           .epsilon = epsilon(l),
                           .scale = oxl_reshape(l, scale, each),
                           .bias = oxl_reshape(l, bias, each)};
  return oxl_set_reshaped(l, 0, oxl_normalize(l, oxl_reshape(l, x, grouped), &how));
}

/* ---- Over the trailing axes, or one axis ---- */

enum { CENTRED, ROOT_MEAN_SQUARE };

OXL_INFER(infer_layer_norm) {
  const oxl_axis_attrs *a = attrs;
  oxl_shape shape = *oxl_input_shape(c, 0);
  OXL_TRY(oxl_expect_broadcast_to(c, 1, &shape));
  OXL_TRY(oxl_expect_broadcast_to(c, 2, &shape));
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  if (c->node->output_count == 1) return OXL_OK;
  oxl_dtype stash;
  OXL_TRY(oxl_get_dtype(c, "stash_type", &stash));
  if (!oxl_dtype_is_float(stash))
    return oxl_fail(c->err, OXL_BAD_MODEL, "stash_type is %s, which is not a floating-point type",
                    oxl_dtype_name(stash));
  for (int i = a->axis; i < shape.rank; i++) shape.dims[i] = 1;
  for (int i = 1; i <= 2; i++) {
    oxl_set_dtype(c, i, stash);
    OXL_TRY(oxl_set_shape(c, i, &shape));
  }
  return OXL_OK;
}

oxl_status oxl_set_statistics(oxl_lowering *l, oxl_view x, const oxl_normalization *how,
                              int mean_index, int inverse_index) {
  const oxl_inference *c = oxl_inferred(l);
  if (!oxl_has_output(c, mean_index) && !oxl_has_output(c, inverse_index)) return OXL_OK;
  unsigned axes = oxl_axis_range(how->axis, x.shape.rank).mask;
  oxl_view mean = oxl_mean(l, x, axes);
  if (how->keep_mean) mean = oxl_broadcast(oxl_like(l, x, 0), &mean.shape);
  oxl_view variance = oxl_mean(l, oxl_power(l, oxl_sub(l, x, mean), 2), axes);
  oxl_view deviation = oxl_unary(l, OXL_SQRT, oxl_plus(l, variance, how->epsilon));
  OXL_TRY(oxl_set_result(l, mean_index, mean));
  return oxl_set_result(l, inverse_index, oxl_div(l, oxl_like(l, x, 1), deviation));
}

OXL_LOWER(lower_layer_norm) {
  const oxl_axis_attrs *a = attrs;
  oxl_view x = oxl_wide_input(l, 0);
  if (oxl_inferred(l)->outputs[0].dtype == OXL_F64) x = oxl_cast(l, x, OXL_F64);
  oxl_normalization how = {a->axis, epsilon(l), oxl_variant(l) == ROOT_MEAN_SQUARE,
                           parameter(l, 1, x), parameter(l, 2, x)};
  /* Without centring there is no output for the mean, so it goes past the last. */
  OXL_TRY(oxl_set_statistics(l, x, &how, how.keep_mean ? 2 : 1, how.keep_mean ? 1 : 2));
  return oxl_set_result(l, 0, oxl_normalize(l, x, &how));
}

/* ONNX Runtime defines these two in the default domain, from opset 1 on. */
#define LAYER_NORM_ATTRS                                                     \
  OXL_ATTR_SPECS(OXL_INT_ATTR("axis", -1), OXL_FLOAT_ATTR("epsilon", 1e-5F), \
                 OXL_INT_ATTR("stash_type", 1))
#define STATISTIC(name) \
  { name, &oxl_float_tensors, 0, OXL_OMISSIBLE }

static const oxl_signature early_layer_norm = {
    .since = 1,
    .inputs = OXL_PARAMS({"X", &oxl_float_tensors}, OXL_REAL("Scale"), OXL_MAYBE_REAL("B")),
    .outputs = OXL_PARAMS(OXL_REAL("Y"), STATISTIC("Mean"), STATISTIC("InvStdDev")),
    .attrs = LAYER_NORM_ATTRS};

static const oxl_signature simplified_layer_norm = {
    .since = 1,
    .inputs = OXL_PARAMS({"X", &oxl_float_tensors}, OXL_REAL("scale")),
    .outputs = OXL_PARAMS(OXL_REAL("Y"), STATISTIC("inv_std_var")),
    .attrs = LAYER_NORM_ATTRS};

enum { PLAIN, LOGARITHM };

OXL_LOWER(lower_softmax) {
  const oxl_axis_attrs *a = attrs;
  oxl_view x = oxl_input(l, 0);
  /* Before opset 13 it spans all the trailing axes. */
  int end = oxl_inferred(l)->node->opset < 13 ? x.shape.rank : a->axis + 1;
  return oxl_set_result(l, 0, oxl_softmax(l, x, a->axis, end, oxl_variant(l) == LOGARITHM));
}

#define GROUP_NORM \
  .attrs_size = sizeof(group_attrs), .infer = infer_group_norm, .lower = lower_group_norm
#define WITH_AXIS(kind) \
  .variant = (kind), .attrs_size = sizeof(oxl_axis_attrs), .parse = oxl_parse_axis

static const oxl_op ops[] = {
    {"BatchNormalization", .flags = OXL_OP_ELEMENTWISE, .infer = infer_batch_norm,
     .lower = lower_batch_norm,
     OXL_ABOUT(NORMALIZATION,
               "Centres and scales each channel with a mean and variance learnt in training.")},
    {"LRN", .infer = infer_lrn, .lower = lower_lrn,
     OXL_ABOUT(NORMALIZATION,
               "Damps each number by how large the neighbouring channels are at that place.")},
    {"InstanceNormalization", GROUP_NORM,
     OXL_ABOUT(NORMALIZATION,
               "Gives each channel of each picture a mean of 0 and a spread of 1, then rescales.")},
    {"GroupNormalization", GROUP_NORM,
     OXL_ABOUT(NORMALIZATION,
               "Gives each group of channels a mean of 0 and a spread of 1, then rescales.")},
    {"LayerNormalization", WITH_AXIS(CENTRED), .infer = infer_layer_norm, .lower = lower_layer_norm,
     .signature = &early_layer_norm,
     OXL_ABOUT(
         NORMALIZATION,
         "Gives the last axes of each example a mean of 0 and a spread of 1, then rescales.")},
    {"SimplifiedLayerNormalization", WITH_AXIS(ROOT_MEAN_SQUARE), .infer = infer_layer_norm,
     .lower = lower_layer_norm, .signature = &simplified_layer_norm,
     .topic = OXL_TOPIC_NORMALIZATION},
    {"RMSNormalization", WITH_AXIS(ROOT_MEAN_SQUARE), .infer = infer_layer_norm,
     .lower = lower_layer_norm,
     OXL_ABOUT(NORMALIZATION, "Divides the last axes by their root mean square, then rescales.")},
    {"Softmax", WITH_AXIS(PLAIN), .infer = oxl_infer_same_shape, .lower = lower_softmax,
     OXL_ABOUT(
         ACTIVATIONS,
         "Turns scores into probabilities: positive numbers that add up to 1 along an axis.")},
    {"LogSoftmax", WITH_AXIS(LOGARITHM), .infer = oxl_infer_same_shape, .lower = lower_softmax,
     OXL_ABOUT(ACTIVATIONS,
               "Gives the logarithm of Softmax, without losing the very small probabilities.")},
};
OXL_FAMILY(normalization, ops);
