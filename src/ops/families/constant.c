/* Operators that make a tensor from attributes, shapes or a few numbers. */
#include "ops/kit.h"

/* ---- Constant ---- */

static const oxl_attr *constant_attr(const oxl_node *node) {
  const oxl_attr *found = NULL;
  for (int i = 0; i < node->attr_count; i++) {
    if (!strncmp(node->attrs[i].name, "__", 2)) continue;
    if (found) return NULL;
    found = &node->attrs[i];
  }
  return found;
}

static oxl_shape shape_of_attr(const oxl_attr *attr) {
  return attr->type < OXL_ATTR_FLOATS ? (oxl_shape){0} : OXL_SHAPE((int64_t)attr->count);
}

OXL_INFER(infer_constant) {
  const oxl_attr *attr = constant_attr(c->node);
  if (!attr) return oxl_fail(c->err, OXL_BAD_MODEL, "exactly one attribute must give the value");
  if (attr->type == OXL_ATTR_TENSOR || attr->type == OXL_ATTR_SPARSE_TENSOR)
    return oxl_fact_of_weight(&c->outputs[0], attr->weights[0], c->arena, c->err);
  oxl_tensor value = {OXL_I64, shape_of_attr(attr), (void *)attr->ints};
  if (attr->type == OXL_ATTR_INT || attr->type == OXL_ATTR_INTS) {
    OXL_TRY(oxl_fact_of_tensor(&c->outputs[0], &value, c->arena, c->err));
    c->outputs[0].tensor = NULL;
    return OXL_OK;
  }
  c->must_evaluate = attr->type == OXL_ATTR_STRING || attr->type == OXL_ATTR_STRINGS;
  oxl_set_dtype(c, 0, c->must_evaluate ? OXL_STRING : OXL_F32);
  return oxl_set_shape(c, 0, &value.shape);
}

OXL_LOWER(lower_constant) {
  const oxl_fact *out = &oxl_inferred(l)->outputs[0];
  const oxl_attr *attr = constant_attr(oxl_inferred(l)->node);
  const void *data = out->dtype == OXL_F32 ? (const void *)attr->floats : attr->ints;
  return oxl_set_result(l, 0, oxl_literal(l, out->dtype, out->shape, data));
}

static oxl_status evaluate_constant_strings(oxl_evaluation *e) {
  const oxl_attr *attr = constant_attr(e->node);
  oxl_shape shape = shape_of_attr(attr);
  oxl_tensor *out = &e->outputs[0].tensor;
  e->outputs[0].kind = OXL_TENSOR;
  OXL_TRY(oxl_tensor_create(out, OXL_STRING, &shape, e->err));
  for (size_t i = 0; i < attr->count; i++)
    OXL_TRY(oxl_tensor_set_string(out, (int64_t)i, attr->strings[i], e->err));
  return OXL_OK;
}

/* ---- ConstantOfShape ---- */

typedef struct {
  const oxl_tensor *value; /* NULL for a float32 0. */
} fill_attrs;

static oxl_status parse_fill(oxl_inference *c, void *attrs) {
  fill_attrs *a = attrs;
  const oxl_attr *attr = oxl_attr_find(c->node, "value", OXL_ATTR_TENSOR);
  if (!attr) return OXL_OK;
  const oxl_weight *weight = attr->weights[0];
  if (oxl_shape_count(&weight->shape) != 1)
    return oxl_reject(c, "value has shape %s, but must be one value",
                      oxl_shape_label(&weight->shape).text);
  return oxl_weight_tensor(weight, &a->value, c->err);
}

OXL_INFER(infer_fill) {
  const fill_attrs *a = attrs;
  oxl_set_dtype(c, 0, a->value ? a->value->dtype : OXL_F32);
  oxl_shape shape;
  OXL_TRY(oxl_get_shape(c, "input", &shape));
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  if (!a->value || oxl_followed_count(&c->outputs[0]) < 0) return OXL_OK;
  oxl_fact value;
  oxl_dim *elements = NULL;
  OXL_TRY(oxl_fact_of_tensor(&value, a->value, c->arena, c->err));
  if (value.elements) OXL_TRY(oxl_follow_output(c, 0, &elements));
  for (int i = 0; elements && i < oxl_shape_count(&shape); i++) elements[i] = value.elements[0];
  return OXL_OK;
}

OXL_LOWER(lower_fill) {
  const fill_attrs *a = attrs;
  oxl_view value = a->value ? oxl_reshape(l, oxl_constant(l, a->value), (oxl_shape){0})
                            : oxl_scalar(l, OXL_F32, 0);
  return oxl_set_result(l, 0, oxl_broadcast(value, oxl_result_shape(l, 0)));
}

/* ---- Shape and Size. When binding, their elements are always known. ---- */

static int clamp_axis(int64_t number, int rank) {
  return (int)(number < 0 ? oxl_max(number + rank, 0) : oxl_min(number, rank));
}

OXL_INFER(infer_shape) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  if (x->rank < 0) return oxl_set_rank(c, 0, 1);
  int start = clamp_axis(oxl_get_int(c, "start"), x->rank);
  int end = clamp_axis(oxl_attr_int(c->node, "end", x->rank), x->rank);
  oxl_dim *elements;
  OXL_TRY(oxl_set_shape(c, 0, &OXL_SHAPE(oxl_max(end - start, 0))));
  OXL_TRY(oxl_follow_output(c, 0, &elements));
  for (int i = start; elements && i < end; i++) elements[i - start] = x->dims[i];
  return OXL_OK;
}

OXL_INFER(infer_size) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  oxl_dim *elements = NULL;
  OXL_TRY(oxl_set_rank(c, 0, 0));
  if (x->rank >= 0) OXL_TRY(oxl_follow_output(c, 0, &elements));
  if (elements) *elements = oxl_dim_span(c->symbols, x, 0, x->rank);
  return OXL_OK;
}

/* ---- Range ---- */

static oxl_status refuse_zero_delta(const oxl_inference *c) {
  return oxl_reject(c, "delta is 0, so the range never ends");
}

static oxl_status count_floats(oxl_inference *c, oxl_dim *count) {
  double start, limit, delta;
  OXL_TRY(oxl_input_scalar(c, 0, &start));
  OXL_TRY(oxl_input_scalar(c, 1, &limit));
  OXL_TRY(oxl_input_scalar(c, 2, &delta));
  if (delta == 0) return refuse_zero_delta(c);
  double span = c->outputs[0].dtype == OXL_F64 ? limit - start : (float)(limit - start);
  double steps = ceil(span / delta);
  if (isnan(steps) || steps > (double)OXL_MAX_ELEMENTS)
    return oxl_reject(c, "the range from %g to %g in steps of %g is too long", start, limit, delta);
  *count = steps > 0 ? (int64_t)steps : 0;
  return OXL_OK;
}

static oxl_status count_symbols(oxl_inference *c, int64_t delta, oxl_dim *count) {
  oxl_list low, high;
  OXL_TRY(oxl_get_dims(c, delta > 0 ? "start" : "limit", &low));
  OXL_TRY(oxl_get_dims(c, delta > 0 ? "limit" : "start", &high));
  if (delta == INT64_MIN) return OXL_NOT_KNOWN;
  oxl_dim span = oxl_dim_max(c->symbols, oxl_dim_sub(c->symbols, high.items[0], low.items[0]), 0);
  *count = oxl_dim_ceil_div(c->symbols, span, delta > 0 ? delta : -delta);
  return OXL_OK;
}

static oxl_status count_integers(oxl_inference *c, oxl_dim *count) {
  const oxl_tensor *start, *limit, *step;
  OXL_TRY(oxl_input_tensor(c, 2, &step));
  int64_t delta = oxl_tensor_int(step, 0);
  if (delta == 0) return refuse_zero_delta(c);
  oxl_status status = oxl_input_tensor(c, 0, &start);
  if (status == OXL_OK) status = oxl_input_tensor(c, 1, &limit);
  if (status == OXL_NOT_KNOWN) return count_symbols(c, delta, count);
  OXL_TRY(status);
  int64_t low = oxl_tensor_int(delta > 0 ? start : limit, 0);
  int64_t high = oxl_tensor_int(delta > 0 ? limit : start, 0);
  uint64_t stride = delta > 0 ? (uint64_t)delta : -(uint64_t)delta;
  uint64_t steps = high > low ? ((uint64_t)high - (uint64_t)low - 1) / stride + 1 : 0;
  *count = steps < INT64_MAX ? (int64_t)steps : INT64_MAX;
  return OXL_OK;
}

OXL_INFER(infer_range) {
  oxl_dtype dtype = c->outputs[0].dtype;
  for (int i = 0; i < 3; i++) OXL_TRY(oxl_expect_scalar(c, i));
  OXL_TRY(oxl_set_rank(c, 0, 1));
  oxl_want_inputs(c, 0);
  oxl_dim count, *elements = NULL;
  OXL_TRY(oxl_dtype_is_integer(dtype) ? count_integers(c, &count) : count_floats(c, &count));
  OXL_TRY(oxl_set_shape(c, 0, &OXL_SHAPE(count)));
  const oxl_dim *start = c->inputs[0]->elements, *delta = c->inputs[2]->elements;
  if (start && delta) OXL_TRY(oxl_follow_output(c, 0, &elements));
  for (int i = 0; elements && i < count; i++)
    elements[i] = i ? oxl_element_binary(c, OXL_ADD, elements[i - 1], *delta, dtype) : *start;
  return OXL_OK;
}

OXL_LOWER(lower_range) {
  oxl_view start = oxl_widen(l, oxl_scalar_input(l, 0));
  oxl_view delta = oxl_widen(l, oxl_scalar_input(l, 2));
  oxl_view index = oxl_cast(l, oxl_iota(l, oxl_result_shape(l, 0)->dims[0]), start.dtype);
  return oxl_set_result(l, 0, oxl_add(l, oxl_mul(l, index, delta), start));
}

static const oxl_op ops[] = {
    {"Constant", .infer = infer_constant, .lower = lower_constant,
     .evaluate = evaluate_constant_strings,
     OXL_ABOUT(CONSTANTS, "Holds a fixed number or list of numbers.")},
    {"ConstantOfShape", .flags = OXL_OP_ANY_RANK, .attrs_size = sizeof(fill_attrs),
     .parse = parse_fill, .infer = infer_fill, .lower = lower_fill,
     OXL_ABOUT(CONSTANTS, "Fills a given shape with one number.")},
    {"Shape", .flags = OXL_OP_SHAPE_ONLY | OXL_OP_ANY_RANK, .infer = infer_shape,
     OXL_ABOUT(SHAPES, "Gives the input's sizes as a list of numbers.")},
    {"Size", .flags = OXL_OP_SHAPE_ONLY | OXL_OP_ANY_RANK, .infer = infer_size,
     OXL_ABOUT(SHAPES, "Counts the numbers in the input.")},
    {"Range", .flags = OXL_OP_ANY_RANK, .infer = infer_range, .lower = lower_range,
     OXL_ABOUT(CONSTANTS, "Counts from a start up to a limit, in equal steps.")},
};
OXL_FAMILY(constant, ops);
