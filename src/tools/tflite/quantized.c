/* Quantized tensors, as QuantizeLinear and DequantizeLinear. */
#include <inttypes.h>
#include <math.h>

#include "kernels/convert.h"
#include "tools/tflite/translation.h"

static int64_t scale_count(const tfl_tensor *t) {
  return t->scaling ? oxl_shape_count(&t->scaling->scales->shape) : 1;
}

bool tfl_is_per_tensor(const tfl_tensor *t) {
  return !t->scaling || (scale_count(t) == 1 && !t->scaling->block_size);
}

static double item(tfl_context *c, const oxl_weight *weight, int64_t index, double fallback) {
  const oxl_tensor *items = oxl_build_elements(c->b, weight);
  if (!items || !oxl_tensor_count(items)) return fallback;
  return oxl_tensor_double(items, index < oxl_tensor_count(items) ? index : 0);
}

double tfl_scale(tfl_context *c, const tfl_tensor *t, int64_t channel) {
  return item(c, t->scaling ? t->scaling->scales : NULL, channel, 1);
}

double tfl_zero(tfl_context *c, const tfl_tensor *t, int64_t channel) {
  double zero = item(c, t->scaling ? t->scaling->zeros : NULL, channel, 0);
  return fabs(zero) <= INT32_MAX ? zero : 0;
}

bool tfl_same_scaling(tfl_context *c, const tfl_tensor *a, const tfl_tensor *b) {
  return a->dtype == b->dtype && tfl_is_per_tensor(a) && tfl_is_per_tensor(b) &&
         tfl_scale(c, a, 0) == tfl_scale(c, b, 0) && tfl_zero(c, a, 0) == tfl_zero(c, b, 0);
}

static bool has_zeros(tfl_context *c, const tfl_tensor *t) {
  for (int64_t i = 0; t->scaling->zeros && i < scale_count(t); i++)
    if (tfl_zero(c, t, i) != 0) return true;
  return false;
}

static bool create(tfl_context *c, oxl_tensor *tensor, oxl_dtype dtype, const oxl_shape *shape) {
  return tfl_ok(c) && oxl_build_try(c->b, oxl_tensor_create(tensor, dtype, shape, c->b->patch.err));
}

static tfl_value part_of(tfl_context *c, const tfl_tensor *t, const char *part,
                         const oxl_weight *weight) {
  return oxl_build_constant(c->b, oxl_build_text(c->b, "%s_%s", tfl_short_name(c, t), part),
                            weight);
}

static tfl_value zero_points(tfl_context *c, const tfl_tensor *t, oxl_dtype dtype) {
  oxl_tensor zeros;
  if (!create(c, &zeros, dtype, &t->scaling->scales->shape)) return NULL;
  for (int64_t i = 0; i < oxl_tensor_count(&zeros); i++) {
    double zero = tfl_zero(c, t, i);
    oxl_convert(dtype, (char *)zeros.data + i * oxl_dtype_size(dtype), OXL_F64, &zero, 1);
    if (oxl_tensor_double(&zeros, i) != zero)
      (void)tfl_fail(c, "'%s' has the zero point %.0f, which is no %s", tfl_short_name(c, t), zero,
                     oxl_dtype_name(dtype));
  }
  return part_of(c, t, "zero_point", oxl_build_weight(c->b, &zeros));
}

static tfl_value convert(tfl_context *c, const char *op_type, const tfl_tensor *t, oxl_dtype dtype,
                         tfl_value x, tfl_order order) {
  if (!tfl_ok(c)) return NULL;
  tfl_scaling *s = t->scaling;
  if (!s->scale_value) s->scale_value = part_of(c, t, "scale", s->scales);
  bool needs_zeros = !((s->block_size || dtype == OXL_I32) && !has_zeros(c, t));
  if (needs_zeros && (!s->zero_value || oxl_build_dtype(c->b, s->zero_value) != dtype))
    s->zero_value = zero_points(c, t, dtype);
  tfl_value scales = s->scale_value, zeros = needs_zeros ? s->zero_value : NULL;
  if (tfl_is_per_tensor(t)) return NODE(op_type, x, scales, zeros);
  int rank = oxl_build_shape(c->b, x).rank, axis = tfl_place(order, tfl_axis(c, s->axis, rank));
  if (s->block_size) {
    int64_t perm[OXL_MAX_RANK];
    for (int i = 0; i < rank; i++) perm[i] = tfl_axis_at(order, i);
    scales = oxl_build_transpose(c->b, scales, perm);
    if (zeros) zeros = oxl_build_transpose(c->b, zeros, perm);
  }
  return NODE_WITH(op_type,
                   OXL_ATTRS(OXL_WITH_INT("axis", axis),
                             OXL_WITH_INT(s->block_size ? "block_size" : NULL, s->block_size)),
                   x, scales, zeros);
}

tfl_value tfl_dequantize(tfl_context *c, const tfl_tensor *t, tfl_value held, tfl_order order) {
  oxl_dtype dtype = oxl_build_dtype(c->b, held);
  if (oxl_dtype_bits(dtype) <= 16 || (dtype == OXL_I32 && !has_zeros(c, t)))
    return convert(c, "DequantizeLinear", t, dtype, held, order);
  if (!tfl_is_per_tensor(t))
    (void)tfl_unsupported(c, "'%s' has wide integers with several scales", t->name);
  tfl_value x = oxl_build_cast(c->b, held, OXL_F32);
  return NODE("Mul", NODE("Sub", x, SCALAR(x, tfl_zero(c, t, 0))), SCALAR(x, tfl_scale(c, t, 0)));
}

tfl_value tfl_quantize(tfl_context *c, const tfl_tensor *t, tfl_value real, tfl_order order) {
  if (!t->scaling) return NULL; /* After a failure. */
  real = oxl_build_cast(c->b, real, OXL_F32);
  if (t->is_quantized) return convert(c, "QuantizeLinear", t, t->dtype, real, order);
  tfl_value steps = NODE("Round", NODE("Div", real, SCALAR(real, tfl_scale(c, t, 0))));
  return oxl_build_cast(c->b, NODE("Add", steps, SCALAR(real, tfl_zero(c, t, 0))), t->dtype);
}

/* ---- Weights ---- */

tfl_tensor *tfl_weights_for(tfl_context *c, const tfl_tensor *x, tfl_tensor *weights) {
  const oxl_weight *held = weights->weight;
  if (!held || !weights->scaling) return weights;
  bool meets_floats = oxl_dtype_is_float(x->dtype) && x != weights;
  bool is_narrow = oxl_dtype_bits(held->dtype) < 8 && !weights->scaling->block_size;
  /* Early converters stored signed weights for floats as uint8. */
  bool is_mistyped =
      meets_floats && weights->dtype == OXL_U8 && held->raw.data && !has_zeros(c, weights);
  if (meets_floats && (c->options->float_products || weights->is_expanded)) is_narrow = false;
  if (!is_narrow && !is_mistyped) return weights;
  weights = tfl_copy(c, weights);
  weights->weight = is_narrow ? oxl_build_converted(c->b, held, OXL_I8)
                              : oxl_build_raw_weight(c->b, OXL_I8, &held->shape, held->raw);
  if (!weights->is_expanded) weights->dtype = OXL_I8;
  return weights;
}

tfl_value tfl_floats(tfl_context *c, tfl_tensor *t) {
  t = tfl_weights_for(c, &(tfl_tensor){.dtype = OXL_F32}, t);
  if (!t->scaling) return tfl_stored(c, t, TFL_PLAIN);
  if (!t->weight || t->scaling->block_size)
    return t->is_quantized ? tfl_real(c, t, TFL_PLAIN)
                           : tfl_dequantize(c, t, tfl_stored(c, t, TFL_PLAIN), TFL_PLAIN);
  const oxl_shape *shape = &t->weight->shape;
  int axis = tfl_is_per_tensor(t) ? -1 : tfl_axis(c, t->scaling->axis, shape->rank);
  const oxl_tensor *held = oxl_build_elements(c->b, t->weight);
  oxl_tensor real;
  if (!held || !oxl_build_try(c->b, oxl_tensor_convert(&real, held, OXL_F32, c->b->patch.err)))
    return NULL;
  int64_t run = oxl_shape_span(shape, axis + 1, shape->rank);
  for (int64_t at = 0; at < oxl_tensor_count(&real); at += run) {
    int64_t channel = axis < 0 ? 0 : at / run % shape->dims[axis];
    float zero = (float)tfl_zero(c, t, channel), scale = (float)tfl_scale(c, t, channel);
    for (float *x = (float *)real.data + at, *end = x + run; x < end; x++) *x = (*x - zero) * scale;
  }
  return oxl_build_constant(c->b, tfl_short_name(c, t), oxl_build_weight(c->b, &real));
}

/* TFLite adds an integer bias to the sums as it is, whatever scale the file gives it. */
tfl_value tfl_bias(tfl_context *c, tfl_tensor *bias, const tfl_tensor *x,
                   const tfl_tensor *weights) {
  if (!bias) return NULL;
  oxl_shape shape = tfl_shape(c, bias), list = OXL_SHAPE(tfl_span(c, &shape, 0, shape.rank));
  if (!list.dims[0]) return NULL;
  if (*c->b->scope && !strcmp(tfl_short_name(c, bias), tfl_short_name(c, tfl_out(c, 0)))) {
    bias = tfl_copy(c, bias); /* Converters call both after all that the layer has absorbed. */
    bias->name = oxl_build_text(c->b, "%s/bias", c->b->scope);
  }
  if (oxl_dtype_is_float(bias->dtype) || !x->is_quantized || !weights->is_quantized)
    return oxl_build_reshape(c->b, tfl_floats(c, bias), &list);
  tfl_scaling *scaling = tfl_alloc(c, 1, sizeof *scaling);
  oxl_tensor scales;
  if (!scaling || !create(c, &scales, OXL_F32, &weights->scaling->scales->shape)) return NULL;
  for (int64_t i = 0; i < oxl_tensor_count(&scales); i++)
    ((float *)scales.data)[i] = (float)(tfl_scale(c, x, 0) * tfl_scale(c, weights, i));
  scaling->scales = oxl_build_weight(c->b, &scales);
  bias = tfl_copy(c, bias);
  bias->scaling = NULL;
  bias->is_quantized = false;
  bias = tfl_copy(c, tfl_reshaped(c, bias, &list));
  if (!tfl_ok(c)) return NULL;
  bias->scaling = scaling;
  if (bias->dtype == OXL_I64) return tfl_floats(c, bias);
  return tfl_dequantize(c, bias, tfl_stored(c, bias, TFL_PLAIN), TFL_PLAIN);
}

/* They scale a sum by a fraction from 1/2 to 1 and round it, and then shift it right and round
 * again, with halves going away from zero. So a result moves away from zero by half of the last bit
 * that is shifted out. */
tfl_value tfl_round_twice(tfl_context *c, tfl_value y, const tfl_tensor *x,
                          const tfl_tensor *weights, const tfl_tensor *result) {
  oxl_tensor nudges;
  if (!x->is_quantized || !weights->is_quantized || !result->is_quantized ||
      oxl_dtype_bits(result->dtype) != 8 ||
      !create(c, &nudges, OXL_F32, &OXL_SHAPE(scale_count(weights), 1, 1)))
    return y;
  double step = tfl_scale(c, result, 0);
  for (int64_t i = 0; i < oxl_tensor_count(&nudges); i++) {
    int exponent = 0;
    frexp(tfl_scale(c, x, 0) * tfl_scale(c, weights, i) / step, &exponent);
    ((float *)nudges.data)[i] = exponent < 0 ? (float)ldexp(step, exponent - 1) : 0;
  }
  tfl_value sizes = part_of(c, result, "nudge", oxl_build_weight(c->b, &nudges));
  return NODE("Add", y, NODE("Mul", NODE("Sign", y), sizes));
}

/* ---- Dynamic range ---- */

bool tfl_is_dynamic_range(const tfl_context *c, const tfl_tensor *x, const tfl_tensor *weights) {
  return x->dtype == OXL_F32 && weights->is_quantized && !weights->is_expanded &&
         !c->options->float_products;
}

tfl_rounded tfl_round(tfl_context *c, tfl_value x, int first_axis, bool asymmetric) {
  const double tiny = 1e-30; /* Keeps a range of 0 from being divided by. */
  int64_t list[OXL_MAX_RANK];
  int count = 0;
  oxl_shape shape = oxl_build_shape(c->b, x);
  if (asymmetric && tfl_span(c, &shape, 0, first_axis) == 1) {
    tfl_value made[3];
    oxl_build_many(c->b, "DynamicQuantizeLinear", OXL_NO_ATTRS, OXL_VALUES(x), made, 3);
    return (tfl_rounded){made[0], made[1], made[2], true};
  }
  for (int i = first_axis; i < shape.rank; i++) list[count++] = i;
  tfl_value axes = oxl_build_ints(c->b, list, count), steps;
  tfl_rounded r = {0};
  if (asymmetric) {
    tfl_value low = NODE("Min", NODE("ReduceMin", x, axes), SCALAR(x, 0));
    tfl_value high = NODE("Max", NODE("ReduceMax", x, axes), SCALAR(x, tiny));
    r.step = NODE("Div", NODE("Sub", high, low), SCALAR(x, 255));
    r.zero = NODE("Round", NODE("Sub", SCALAR(x, -128), NODE("Div", low, r.step)));
    steps = NODE("Add", NODE("Mul", x, NODE("Reciprocal", r.step)), r.zero);
  } else {
    tfl_value range = NODE("Max", NODE("ReduceMax", NODE("Abs", x), axes), SCALAR(x, tiny));
    r.step = NODE("Div", range, SCALAR(x, 127));
    steps = NODE("Mul", x, NODE("Div", SCALAR(x, 127), range));
  }
  r.bytes = NODE("QuantizeLinear", steps, SCALAR(x, 1), oxl_build_scalar(c->b, OXL_I8, 0));
  return r;
}

tfl_value tfl_rounded_floats(tfl_context *c, tfl_rounded x) {
  if (x.is_whole) return NODE("DequantizeLinear", x.bytes, x.step, x.zero);
  tfl_value steps = oxl_build_cast(c->b, x.bytes, OXL_F32);
  return NODE("Mul", x.zero ? NODE("Sub", steps, x.zero) : steps, x.step);
}

tfl_value tfl_scale_sums(tfl_context *c, tfl_value sums, tfl_rounded x, const tfl_tensor *weights,
                         int axis) {
  if (!tfl_ok(c)) return NULL;
  tfl_value scales = part_of(c, weights, "scale", weights->scaling->scales);
  sums = oxl_build_cast(c->b, sums, OXL_F32);
  if (tfl_is_per_tensor(weights)) return NODE("Mul", sums, NODE("Mul", x.step, scales));
  oxl_shape shape = OXL_SHAPE(scale_count(weights));
  while (shape.rank < oxl_build_shape(c->b, sums).rank - axis) shape.dims[shape.rank++] = 1;
  return NODE("Mul", NODE("Mul", sums, x.step), oxl_build_reshape(c->b, scales, &shape));
}
