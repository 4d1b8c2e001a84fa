/* Elementwise operators, products and Softmax. */
#include <inttypes.h>

#include "tools/caffe2/translation.h"

/* These keep the order of axes that their input has, so that no Transpose is needed. */
static void unary(c2_context *c) {
  const oxl_value *x = c2_input(c, 0, c->inputs->turned);
  c2_result(c, c->rule->onnx ? OXL_BUILD(c->b, c->rule->onnx, x) : x, c->inputs->turned);
}

static void with_alpha(c2_context *c) {
  float alpha = c2_float(c, "alpha", strcmp(c->rule->onnx, "Elu") ? 0.01f : 1);
  c2_result(c,
            oxl_build_op(c->b, c->rule->onnx, OXL_ATTRS(OXL_WITH_FLOAT("alpha", alpha)),
                         OXL_VALUES(c2_input(c, 0, c->inputs->turned))),
            c->inputs->turned);
}

static const oxl_value *scalar_like(c2_context *c, const char *name, const oxl_value *x) {
  if (!c2_find_arg(c->op, name)) return NULL;
  return oxl_build_scalar(c->b, oxl_build_dtype(c->b, x), c2_float(c, name, 0));
}

static void clip(c2_context *c) {
  const oxl_value *x = c2_input(c, 0, c->inputs->turned);
  c2_result(c, OXL_BUILD(c->b, "Clip", x, scalar_like(c, "min", x), scalar_like(c, "max", x)),
            c->inputs->turned);
}

static void scale(c2_context *c) {
  const oxl_value *x = c2_input(c, 0, c->inputs->turned), *factor = scalar_like(c, "scale", x);
  c2_result(c, factor ? OXL_BUILD(c->b, "Mul", x, factor) : x, c->inputs->turned);
}

static void cast(c2_context *c) {
  oxl_dtype dtype = c->rule->dtype ? c->rule->dtype : c2_dtype(c, "to", OXL_F32);
  c2_result(c, oxl_build_cast(c->b, c2_input(c, 0, c->inputs->turned), dtype), c->inputs->turned);
}

/* The axis of A that B's first lines up with. */
static int first_shared_axis(c2_context *c, int a_rank, int b_rank) {
  if (!c2_int(c, "broadcast", 0)) return a_rank - b_rank;
  int64_t axis = c2_int(c, "axis", -1);
  const c2_arg *letter = c2_find_arg(c->op, "axis_str");
  if (axis == -1 && letter && letter->s.size) {
    const char *order = c2_is_nhwc(c) ? "NHWC" : "NCHW", *found = memchr(order, *letter->s.data, 4);
    if (!found || letter->s.size > 1) c2_fail(c, "'axis_str' must be a letter of %s", order);
    axis = found ? found - order : 0;
  }
  if (axis == -1) return a_rank - b_rank;
  if (axis < 0 || axis > a_rank - b_rank)
    c2_fail(c, "B has %d axes, which do not fit in A's %d from axis %" PRId64 " on", b_rank, a_rank,
            axis);
  return c2_ok(c) ? (int)axis : 0;
}

static void binary(c2_context *c) {
  c2_blob *a = c->inputs, *b = a + 1;
  int rank = c2_shape(c, a).rank;
  oxl_shape shape = c2_shape(c, b), lined_up = {0};
  bool is_single = oxl_shape_is_numeric(&shape) && oxl_shape_count(&shape) == 1;
  if (is_single && c2_int(c, "broadcast", 0)) shape.rank = 0; /* Whatever the axis says. */
  int first = shape.rank ? first_shared_axis(c, rank, shape.rank) : rank;
  bool turned = first >= 0 && (a->turned || (b->turned && shape.rank == rank));
  if (first < 0) lined_up = shape;
  for (int i = turned && shape.rank ? 0 : first; first >= 0 && i < rank; i++)
    lined_up.dims[lined_up.rank++] =
        i >= first && i - first < shape.rank ? shape.dims[i - first] : 1;
  if (lined_up.rank != c2_shape(c, b).rank) {
    b->value = oxl_build_reshape(c->b, c2_stored(c, b, false), &lined_up);
    b->turned = false;
  }
  const oxl_value *x = c2_input(c, 0, turned);
  const oxl_value *y = c2_input_like(c, 1, turned && lined_up.rank, x);
  c2_result(c, OXL_BUILD(c->b, c->rule->onnx, x, y), turned);
}

static void variadic(c2_context *c) {
  int count = c->op->inputs.count;
  bool turned = c2_are_turned(c);
  const oxl_value **terms = (const oxl_value **)c2_alloc(c, (size_t)count, sizeof(oxl_value *));
  if (!terms) return;
  for (int i = 0; i < count; i++) terms[i] = c2_input(c, i, turned);
  const oxl_value *result = *terms;
  /* ONNX's Sum takes only floats, and engines have integer kernels only for Add. */
  bool by_pairs = !strcmp(c->rule->onnx, "Sum") &&
                  (count == 2 || !oxl_dtype_is_float(oxl_build_dtype(c->b, result)));
  for (int i = 1; by_pairs && i < count; i++) result = OXL_BUILD(c->b, "Add", result, terms[i]);
  if (!by_pairs && count > 1)
    result = oxl_build_op(c->b, c->rule->onnx, OXL_NO_ATTRS, (oxl_input_list){terms, count});
  c2_result(c, result, turned);
}

static void softmax(c2_context *c) {
  oxl_builder *b = c->b;
  const oxl_value *x = c2_input(c, 0, false);
  oxl_shape shape = oxl_build_shape(b, x);
  int axis = c2_axis(c, c2_int(c, "axis", 1), shape.rank, true), only = shape.rank - 1, wide = 0;
  for (int i = axis; i < shape.rank; i++)
    if (shape.dims[i] != 1) only = i, wide++;
  bool is_one_axis = axis < shape.rank && wide <= 1;
  const oxl_value *y =
      oxl_build_op(b, "Softmax", OXL_ATTRS(OXL_WITH_INT("axis", is_one_axis ? only : 1)),
                   OXL_VALUES(is_one_axis ? x : c2_flatten(c, x, axis)));
  c2_result(c, is_one_axis ? y : c2_reshape_after(c, y, x, shape.rank, NULL), false);
}

/* The stored elements are flattened, so that a DequantizeLinear stands right before the product. */
static const oxl_value *matrix(c2_context *c, int index, const char *axis_name, int *axis) {
  const c2_blob *blob = &c->inputs[index];
  *axis = c2_axis(c, c2_int(c, axis_name, 1), c2_shape(c, blob).rank, true);
  return c2_real(c, blob, c2_flatten(c, c2_stored(c, blob, false), *axis));
}

static void fully_connected(c2_context *c) {
  oxl_builder *b = c->b;
  int axis, weight_axis;
  const oxl_value *x = matrix(c, 0, "axis", &axis), *w = matrix(c, 1, "axis_w", &weight_axis);
  if (oxl_dtype_is_float(oxl_build_dtype(b, x))) w = oxl_build_cast(b, w, oxl_build_dtype(b, x));
  const oxl_value *bias = c2_input_like(c, 2, false, x);
  if (bias && oxl_build_shape(b, bias).rank > 1) bias = c2_flatten(c, bias, 0);
  bool is_transposed = !strcmp(c->rule->type, "FCTransposed");
  c2_result(c,
            oxl_build_op(b, "Gemm", OXL_ATTRS(OXL_WITH_INT(is_transposed ? NULL : "transB", 1)),
                         OXL_VALUES(x, w, bias)),
            false);
  const oxl_value *y = c->outputs->value;
  if (axis != 1)
    c->outputs->value =
        c2_reshape_after(c, y, c2_stored(c, c->inputs, false), axis, oxl_build_sizes(b, y, 1, 2));
}

static void matrix_product(c2_context *c) {
  int axis;
  const oxl_value *a = matrix(c, 0, "axis_a", &axis), *b = matrix(c, 1, "axis_b", &axis);
  c2_result(c,
            oxl_build_op(c->b, "Gemm",
                         OXL_ATTRS(OXL_WITH_INT(c2_int(c, "trans_a", 0) ? "transA" : NULL, 1),
                                   OXL_WITH_INT(c2_int(c, "trans_b", 0) ? "transB" : NULL, 1)),
                         OXL_VALUES(a, b)),
            false);
}

const c2_rule c2_maths_rules[] = {{"Relu", unary, 1, "Relu"},
                                  {"Sigmoid", unary, 1, "Sigmoid"},
                                  {"Tanh", unary, 1, "Tanh"},
                                  {"Exp", unary, 1, "Exp"},
                                  {"Log", unary, 1, "Log"},
                                  {"Sqrt", unary, 1, "Sqrt"},
                                  {"Abs", unary, 1, "Abs"},
                                  {"Negative", unary, 1, "Neg"},
                                  {"Softplus", unary, 1, "Softplus"},
                                  {"Softsign", unary, 1, "Softsign"},
                                  {"Int8Quantize", unary, 1, NULL, C2_INT8},
                                  {"Int8Dequantize", unary, 1},
                                  {"Int8Relu", unary, 1, "Relu", C2_INT8 | C2_KEEPS_SCALE},
                                  {"LeakyRelu", with_alpha, 1, "LeakyRelu"},
                                  {"Elu", with_alpha, 1, "Elu"},
                                  {"Clip", clip, 1},
                                  {"Scale", scale, 1},
                                  {"Cast", cast, 1},
                                  {"HalfToFloat", cast, 1, .dtype = OXL_F32},
                                  {"FloatToHalf", cast, 1, .dtype = OXL_F16},
                                  {"Add", binary, 2, "Add"},
                                  {"Sub", binary, 2, "Sub"},
                                  {"Mul", binary, 2, "Mul"},
                                  {"Div", binary, 2, "Div"},
                                  {"Sum", variadic, 1, "Sum"},
                                  {"Max", variadic, 1, "Max"},
                                  {"Min", variadic, 1, "Min"},
                                  {"Mean", variadic, 1, "Mean"},
                                  {"Int8Sum", variadic, 1, "Sum", C2_INT8},
                                  {"Int8Add", variadic, 2, "Sum", C2_INT8},
                                  {"Int8SumRelu", variadic, 1, "Sum", C2_INT8 | C2_RELU},
                                  {"Int8AddRelu", variadic, 2, "Sum", C2_INT8 | C2_RELU},
                                  {"Softmax", softmax, 1},
                                  {"Int8Softmax", softmax, 1, NULL, C2_INT8},
                                  {"FC", fully_connected, 2},
                                  {"FCTransposed", fully_connected, 2},
                                  {"Int8FC", fully_connected, 2, NULL, C2_INT8},
                                  {"MatMul", matrix_product, 2},
                                  {0}};
