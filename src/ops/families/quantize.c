/* Between floats and quantized numbers. */
#include "ops/quantized_kit.h"

enum { X, SCALE, ZERO };

typedef struct {
  enum { PER_TENSOR, PER_AXIS, PER_BLOCK } granularity;
  int axis;
  int64_t block;
  oxl_dtype precision;
} scaling;

static bool may_be_single(const oxl_shape *shape) {
  for (int i = 0; i < shape->rank; i++)
    if (oxl_dims_conflict(shape->dims[i], 1)) return false;
  return true;
}

static oxl_status check_scaling(oxl_inference *c, scaling *s) {
  const oxl_shape *x = oxl_input_shape(c, X), *scale = oxl_input_shape(c, SCALE);
  s->block = oxl_get_int(c, "block_size");
  if (s->block < 0) return oxl_reject(c, "block_size is %" PRId64 ", which is negative", s->block);
  if (x->rank < 0 || !oxl_shape_is_numeric(scale)) return OXL_OK;
  if (!oxl_attr_spec_find(c->signature, "axis")) OXL_TRY(oxl_expect_scalar(c, SCALE));
  if (may_be_single(scale) && (!s->block || scale->rank != x->rank))
    return oxl_expect_scalar(c, ZERO);
  OXL_TRY(oxl_get_axis(c, "axis", x->rank, &s->axis));
  s->granularity = s->block ? PER_BLOCK : PER_AXIS;
  s->block = oxl_min(s->block, OXL_MAX_ELEMENTS);
  oxl_shape wanted = s->block ? *x : OXL_SHAPE(x->dims[s->axis]);
  if (s->block) wanted.dims[s->axis] = oxl_dim_ceil_div(c->symbols, x->dims[s->axis], s->block);
  OXL_TRY(oxl_expect_shape(c, SCALE, wanted));
  return oxl_expect_shape(c, ZERO, *scale);
}

/* An attribute that names one of the `allowed` types, or is 0 and leaves `dtype` alone. */
static oxl_status get_optional_dtype(oxl_inference *c, const char *name, uint32_t allowed,
                                     oxl_dtype *dtype) {
  if (!oxl_get_int(c, name)) return OXL_OK;
  OXL_TRY(oxl_get_dtype(c, name, dtype));
  if (allowed & OXL_TYPE_BIT(*dtype)) return OXL_OK;
  return oxl_fail(c->err, OXL_BAD_MODEL, "%s cannot be %s", name, oxl_dtype_name(*dtype));
}

static uint32_t output_types(const oxl_inference *c) {
  return c->signature->outputs.items[0].types->tensors;
}

OXL_INFER(infer_quantize) {
  scaling *s = c->attrs;
  oxl_dtype dtype = oxl_has_input(c, ZERO) ? c->inputs[ZERO]->dtype : OXL_U8, given = dtype;
  OXL_TRY(get_optional_dtype(c, "output_dtype", output_types(c), &dtype));
  if (oxl_has_input(c, ZERO) && given && given != dtype)
    return oxl_fail(c->err, OXL_BAD_MODEL, "output_dtype is %s, but the zero point is %s",
                    oxl_dtype_name(dtype), oxl_dtype_name(given));
  if (dtype) oxl_set_dtype(c, 0, dtype);
  oxl_dtype scale = c->inputs[SCALE]->dtype;
  s->precision = scale == OXL_I32 ? OXL_F64 : scale == OXL_F8E8M0 ? OXL_F32 : scale;
  OXL_TRY(get_optional_dtype(c, "precision", oxl_float_tensors.tensors, &s->precision));
  OXL_TRY(check_scaling(c, s));
  return oxl_infer_same_shape(c, attrs);
}

OXL_INFER(infer_dequantize) {
  oxl_dtype dtype = c->inputs[SCALE]->dtype;
  OXL_TRY(get_optional_dtype(c, "output_dtype", output_types(c), &dtype));
  if (dtype == OXL_F8E8M0)
    return oxl_fail(c->err, OXL_BAD_MODEL, "with a float8e8m0 scale, output_dtype must be given");
  if (dtype) oxl_set_dtype(c, 0, dtype);
  OXL_TRY(check_scaling(c, c->attrs));
  return oxl_infer_same_shape(c, attrs);
}

/* Whole blocks become an axis of their own, along which the scale broadcasts. */
static bool has_block_axis(const scaling *s, const oxl_shape *x) {
  return s->granularity == PER_BLOCK && x->dims[s->axis] % s->block == 0 && x->rank < OXL_MAX_RANK;
}

static oxl_view spread(oxl_lowering *l, const scaling *s, int index) {
  const oxl_shape *x = oxl_input_shape(oxl_inferred(l), X);
  if (!oxl_has_input(oxl_inferred(l), index)) return (oxl_view){0};
  if (s->granularity == PER_TENSOR) return oxl_scalar_input(l, index);
  oxl_view term = oxl_input(l, index);
  if (s->granularity == PER_AXIS) return oxl_per_channel(l, term, x->rank - s->axis + 1);
  if (has_block_axis(s, x)) return oxl_insert_axis(l, term, s->axis + 1);
  oxl_view blocks =
      oxl_div(l, oxl_iota(l, x->dims[s->axis]), oxl_scalar(l, OXL_I64, (double)s->block));
  return oxl_gather(l, term, s->axis, blocks);
}

static oxl_quantized scaled_input(oxl_lowering *l, const scaling *s) {
  oxl_view x = oxl_input(l, X);
  if (has_block_axis(s, &x.shape)) {
    x = oxl_insert_axis(l, x, s->axis);
    x.shape.dims[s->axis] = x.shape.dims[s->axis + 1] / s->block;
    x.shape.dims[s->axis + 1] = s->block;
    x.strides[s->axis] = x.strides[s->axis + 1] * s->block;
  }
  return (oxl_quantized){x, spread(l, s, SCALE), spread(l, s, ZERO)};
}

OXL_LOWER(lower_quantize) {
  const scaling *s = attrs;
  const oxl_inference *c = oxl_inferred(l);
  oxl_quantized q = scaled_input(l, s);
  oxl_view y = oxl_quantize(l, oxl_cast(l, q.values, s->precision), q.scale, q.zero,
                            c->outputs[0].dtype, oxl_attr_int(c->node, "saturate", 1));
  return oxl_set_reshaped(l, 0, y);
}

OXL_LOWER(lower_dequantize) {
  oxl_view y = oxl_dequantize(l, scaled_input(l, attrs));
  return oxl_set_reshaped(l, 0, oxl_cast(l, y, oxl_inferred(l)->outputs[0].dtype));
}

OXL_INFER(infer_dynamic_quantize) {
  OXL_TRY(oxl_set_rank(c, SCALE, 0));
  OXL_TRY(oxl_set_rank(c, ZERO, 0));
  return oxl_infer_same_shape(c, attrs);
}

OXL_LOWER(lower_dynamic_quantize) {
  oxl_quantized y = oxl_quantize_dynamically(l, oxl_input(l, X));
  OXL_TRY(oxl_set_result(l, X, y.values));
  OXL_TRY(oxl_set_result(l, SCALE, y.scale));
  return oxl_set_result(l, ZERO, y.zero);
}

#define STEPS                                                                              \
  (OXL_BYTE_TYPES | OXL_TYPE_BIT(OXL_U16) | OXL_TYPE_BIT(OXL_I16) | OXL_TYPE_BIT(OXL_U4) | \
   OXL_TYPE_BIT(OXL_I4))
static const oxl_type_set steps = {STEPS}, steps_or_sums = {STEPS | OXL_TYPE_BIT(OXL_I32)};

static const oxl_signature microsoft_quantize = {
    .since = 1,
    .inputs = OXL_PARAMS({"x", &oxl_half_or_single, 1}, {"y_scale", &oxl_half_or_single, 1},
                         {"y_zero_point", &steps, 2, OXL_OMISSIBLE}),
    .outputs = OXL_PARAMS({"y", &steps, 2}),
    .attrs = OXL_ATTR_SPECS(OXL_INT_ATTR("axis", 1))};

static const oxl_signature microsoft_dequantize = {
    .since = 1,
    .inputs = OXL_PARAMS({"x", &steps_or_sums, 1}, {"x_scale", &oxl_half_or_single, 2},
                         {"x_zero_point", &steps_or_sums, 1, OXL_OMISSIBLE}),
    .outputs = OXL_PARAMS({"y", &oxl_half_or_single, 2}),
    .attrs = OXL_ATTR_SPECS(OXL_INT_ATTR("axis", 1))};

#define SCALING(name, more_flags)                                                                \
  .flags = OXL_OP_ANY_RANK | (more_flags), .attrs_size = sizeof(scaling), .infer = infer_##name, \
  .lower = lower_##name
#define QUANTIZE SCALING(quantize, 0)
#define DEQUANTIZE SCALING(dequantize, OXL_OP_ELEMENTWISE)

static const oxl_op ops[] = {
    {"QuantizeLinear", QUANTIZE,
     OXL_ABOUT(TYPES, "Stores floats as small integers, using a scale and a zero point.")},
    {"DequantizeLinear", DEQUANTIZE,
     OXL_ABOUT(TYPES, "Turns quantized integers back into floats.")},
    {"DynamicQuantizeLinear", .flags = OXL_OP_ANY_RANK, .infer = infer_dynamic_quantize,
     .lower = lower_dynamic_quantize,
     OXL_ABOUT(TYPES,
               "Quantizes to bytes, with a scale and zero point worked out from the input.")},
    {"QuantizeLinear", "com.microsoft", QUANTIZE, .signature = &microsoft_quantize,
     OXL_ABOUT(TYPES, "QuantizeLinear with more element types than older opsets allow.")},
    {"DequantizeLinear", "com.microsoft", DEQUANTIZE, .signature = &microsoft_dequantize,
     OXL_ABOUT(TYPES, "DequantizeLinear with more element types than older opsets allow.")},
};
OXL_FAMILY(quantize, ops);
