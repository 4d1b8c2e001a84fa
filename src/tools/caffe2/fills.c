/* The operators that make weights. Their elements are worked out only when they are needed. */
#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "base/random.h"
#include "kernels/convert.h"
#include "tools/caffe2/translation.h"

enum { LARGEST_SPELT_OUT = 1024 };

typedef struct {
  oxl_weight weight;
  c2_arg values; /* Or the one value of them all. */
  bool is_normal;
  double numbers[2]; /* The least and the most, or the mean and the deviation. */
  uint64_t seed;
} filled;

static oxl_status decode_floats(const oxl_weight *weight, oxl_tensor *tensor, oxl_error *err) {
  OXL_TRY(oxl_tensor_create(tensor, weight->dtype, &weight->shape, err));
  char *out = tensor->data;
  oxl_wire wire = oxl_wire_open(((const filled *)weight)->values.message, NULL);
  /* The file may have been written over since it was counted. */
  for (const char *end = out + oxl_tensor_bytes(tensor); oxl_wire_next(&wire);) {
    if (oxl_tag_packed(wire.tag) != oxl_tag_packed(C2_FLOATS) ||
        wire.bytes.size > (size_t)(end - out) ||
        (wire.tag != C2_FLOATS && oxl_tag_type(wire.tag) != OXL_WIRE_SIZED))
      continue;
    memcpy(out, wire.bytes.data, wire.bytes.size);
    out += wire.bytes.size;
    const uint8_t *at = wire.at;
    for (;
         end - out >= 4 && wire.end - at >= 5 && *at == C2_FLOATS && at - wire.at < OXL_FILE_CHUNK;
         at += 5, out += 4)
      memcpy(out, at + 1, 4);
    wire.at = at;
    oxl_file_passed((size_t)(at - wire.start));
  }
  return OXL_OK;
}

static oxl_status decode_ints(const oxl_weight *weight, oxl_tensor *tensor, oxl_error *err) {
  OXL_TRY(oxl_tensor_create(tensor, weight->dtype, &weight->shape, err));
  oxl_wire_numbers ints = oxl_numbers_open(((const filled *)weight)->values.message, C2_INTS, NULL);
  size_t size = oxl_dtype_size(weight->dtype);
  for (int64_t i = 0, count = oxl_tensor_count(tensor); i < count; i++) {
    uint64_t number = 0;
    oxl_numbers_next(&ints, &number);
    oxl_convert(weight->dtype, (char *)tensor->data + i * size, OXL_I64, &number, 1);
  }
  return OXL_OK;
}

static oxl_status decode_constant(const oxl_weight *weight, oxl_tensor *tensor, oxl_error *err) {
  const c2_arg *value = &((const filled *)weight)->values;
  OXL_TRY(oxl_tensor_create(tensor, weight->dtype, &weight->shape, err));
  uint64_t element = 0;
  if (value->has_f) oxl_convert(weight->dtype, &element, OXL_F32, &value->f, 1);
  if (value->has_i) oxl_convert(weight->dtype, &element, OXL_I64, &value->i, 1);
  size_t size = oxl_dtype_size(weight->dtype);
  for (int64_t i = 0, count = oxl_tensor_count(tensor); i < count; i++)
    memcpy((char *)tensor->data + i * size, &element, size);
  return OXL_OK;
}

static oxl_status decode_random(const oxl_weight *weight, oxl_tensor *tensor, oxl_error *err) {
  const filled *f = (const filled *)weight;
  OXL_TRY(oxl_tensor_create(tensor, OXL_F32, &weight->shape, err));
  oxl_random random = {f->seed};
  for (int64_t i = 0, count = oxl_tensor_count(tensor); i < count; i++) {
    double unit = oxl_random_unit(&random), spread = (f->numbers[1] - f->numbers[0]) * unit;
    if (f->is_normal)
      spread = f->numbers[1] * sqrt(-2 * log(1 - unit)) * cos(2 * M_PI * oxl_random_unit(&random));
    ((float *)tensor->data)[i] = (float)(f->numbers[0] + spread);
  }
  return OXL_OK;
}

static const oxl_weight *keep(c2_context *c, const filled *f) {
  if (!c2_ok(c) || !oxl_build_try(c->b, oxl_shape_check(&f->weight.shape, c->b->patch.err)))
    return NULL;
  return oxl_build_lazy_weight(c->b, &f->weight, sizeof *f);
}

static void give(c2_context *c, const oxl_weight *weight) {
  c->outputs->value =
      oxl_build_constant(c->b, oxl_build_text(c->b, "%s", *c->op->outputs.items), weight);
}

/* From the arguments or the first input. Gives the sizes as a value if only a run can tell them. */
static const oxl_value *read_shape(c2_context *c, oxl_shape *shape) {
  oxl_builder *b = c->b;
  *shape = (oxl_shape){0};
  if (!c->op->inputs.count) {
    shape->rank = (int)oxl_max(c2_ints(c, "shape", shape->dims, OXL_MAX_RANK), 0);
    return NULL;
  }
  const oxl_value *sizes = NULL;
  if (c2_int(c, "input_as_shape", 0)) {
    sizes = oxl_build_cast(b, c2_stored(c, c->inputs, false), OXL_I64);
    const oxl_tensor *known = sizes ? oxl_build_elements(b, sizes->initializer) : NULL;
    if (known && known->shape.rank == 1 && oxl_tensor_count(known) <= OXL_MAX_RANK) {
      for (; shape->rank < oxl_tensor_count(known); shape->rank++)
        shape->dims[shape->rank] = oxl_tensor_int(known, shape->rank);
      sizes = NULL;
    }
  } else {
    *shape = c2_shape(c, c->inputs);
    if (!oxl_shape_is_numeric(shape)) sizes = OXL_BUILD(b, "Shape", c2_stored(c, c->inputs, false));
  }
  if (sizes) shape->rank = 0;
  shape->rank += (int)oxl_max(
      c2_ints(c, "extra_shape", shape->dims + shape->rank, OXL_MAX_RANK - shape->rank), 0);
  if (!sizes || !shape->rank) return sizes;
  return oxl_build_concat(b, 0, OXL_VALUES(sizes, oxl_build_ints(b, shape->dims, shape->rank)));
}

static void given(c2_context *c) {
  oxl_builder *b = c->b;
  const c2_arg *values = c2_find_arg(c->op, "values");
  oxl_dtype dtype = c->rule->dtype == OXL_F32 ? c2_dtype(c, "dtype", OXL_F32) : c->rule->dtype;
  filled f = {{dtype, .decode = decode_ints}};
  if (values) f.values = *values;
  bool is_bytes = c->rule->dtype == OXL_U8 && f.values.string_count;
  if (f.values.string_count > is_bytes)
    c2_fail(c, "'values' must be numbers, or one string of bytes");
  size_t count = is_bytes               ? f.values.s.size
                 : f.values.float_count ? f.values.float_count
                                        : f.values.int_count;
  oxl_shape *shape = &f.weight.shape;
  if (read_shape(c, shape)) c2_fail(c, "its shape cannot be told before a run");
  if (!shape->rank && count != 1 && !c2_find_arg(c->op, "shape"))
    *shape = OXL_SHAPE((int64_t)count);
  if (!c2_ok(c) || !oxl_build_try(b, oxl_shape_check(shape, b->patch.err))) return;
  if ((int64_t)count != oxl_shape_count(shape))
    c2_fail(c, "it has %zu values, but the shape %s needs %" PRId64, count,
            oxl_shape_label(shape).text, oxl_shape_count(shape));
  if (f.values.float_count) f.weight.dtype = OXL_F32, f.weight.decode = decode_floats;
  give(c, is_bytes ? oxl_build_raw_weight(b, OXL_U8, shape, f.values.s)
                   : oxl_build_converted(b, keep(c, &f), dtype));
  if (!(c->rule->flags & C2_INT8)) return;
  c->outputs->scale = c2_float(c, "Y_scale", 1);
  c->outputs->zero = c2_int(c, "Y_zero_point", 0);
  c2_check_scaling(c, c->outputs);
}

static const oxl_value *spread_over(c2_context *c, const oxl_value *sizes, filled *f) {
  f->weight.shape = OXL_SHAPE(1);
  const oxl_weight *value = keep(c, f);
  return oxl_build_op(c->b, "ConstantOfShape",
                      OXL_ATTRS({"value", OXL_ATTR_TENSOR, 1, .weights = &value}),
                      OXL_VALUES(sizes));
}

static void constant(c2_context *c) {
  const c2_arg *value = c2_find_arg(c->op, "value");
  filled f = {{c2_dtype(c, "dtype", OXL_F32), .decode = decode_constant}};
  if (value && !value->has_f && !value->has_i) c2_fail(c, "'value' must be one number");
  if (value) f.values = *value;
  const oxl_shape *shape = &f.weight.shape;
  const oxl_value *sizes = read_shape(c, &f.weight.shape);
  if (c->op->inputs.count > 1) { /* The value is an input. */
    const oxl_value *one = oxl_build_reshape(c->b, c2_input(c, 1, false), &(oxl_shape){0});
    c->outputs->value = OXL_BUILD(c->b, "Expand", one,
                                  sizes ? sizes : oxl_build_ints(c->b, shape->dims, shape->rank));
    return;
  }
  if (!sizes && !c->in_init && oxl_shape_count(shape) > LARGEST_SPELT_OUT)
    sizes = oxl_build_ints(c->b, shape->dims, shape->rank);
  if (sizes)
    c->outputs->value = spread_over(c, sizes, &f);
  else
    give(c, keep(c, &f));
}

/* An init net runs once, so its numbers are drawn here. Those of a predict net are new each run. */
static void random_fill(c2_context *c) {
  bool is_normal = !strcmp(c->rule->onnx, "RandomNormalLike");
  float first = c2_float(c, is_normal ? "mean" : "min", 0);
  float second = c2_float(c, is_normal ? "std" : "max", 1);
  filled f = {
      {OXL_F32, .decode = decode_random}, .is_normal = is_normal, .numbers = {first, second}};
  const oxl_value *sizes = read_shape(c, &f.weight.shape);
  if (c->op->inputs.count > 1)
    oxl_build_fail(c->b, OXL_UNSUPPORTED, "its limits must be arguments, not inputs");
  if (c->in_init && !sizes) {
    f.seed = oxl_hash_mix(0, (uint64_t)(c->op - c->init.ops));
    give(c, keep(c, &f));
    c->outputs->is_random = true;
    return;
  }
  if (!sizes) sizes = oxl_build_ints(c->b, f.weight.shape.dims, f.weight.shape.rank);
  c->outputs->value = oxl_build_op(c->b, c->rule->onnx,
                                   OXL_ATTRS(OXL_WITH_FLOAT(is_normal ? "mean" : "low", first),
                                             OXL_WITH_FLOAT(is_normal ? "scale" : "high", second)),
                                   OXL_VALUES(OXL_BUILD(c->b, "ConstantOfShape", sizes)));
}

const c2_rule c2_fill_rules[] = {
    {"GivenTensorFill", given, .dtype = OXL_F32},
    {"GivenTensorFp16Fill", given, .dtype = OXL_F16},
    {"GivenTensorDoubleFill", given, .dtype = OXL_F64},
    {"GivenTensorBoolFill", given, .dtype = OXL_BOOL},
    {"GivenTensorInt16Fill", given, .dtype = OXL_I16},
    {"GivenTensorIntFill", given, .dtype = OXL_I32},
    {"GivenTensorInt64Fill", given, .dtype = OXL_I64},
    {"GivenTensorByteStringToUInt8Fill", given, .dtype = OXL_U8},
    {"Int8GivenTensorFill", given, .flags = C2_INT8, .dtype = OXL_U8},
    {"Int8GivenIntTensorFill", given, .flags = C2_INT8, .dtype = OXL_I32},
    {"ConstantFill", constant},
    {"UniformFill", random_fill, 0, "RandomUniformLike"},
    {"GaussianFill", random_fill, 0, "RandomNormalLike"},
    {0}};
