/* Matrix products and convolutions of quantized numbers. */
#include "ops/quantized_kit.h"
#include "ops/sliding.h"

/* The input slots of the QLinear operators, and of QGemm up to B's zero point. */
enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, Y_SCALE, Y_ZERO, BIAS };

/* ---- Matrices ---- */

/* A scale or zero point is one value, or one for each row of A or each column of B. */
static oxl_status check_term(const oxl_inference *c, int index, int matrix) {
  oxl_shape shape = *oxl_input_shape(c, matrix);
  int rank = oxl_input_shape(c, index)->rank;
  if (shape.rank < 2 || rank < 1) return oxl_expect_scalar(c, index);
  if (rank == 1) shape = OXL_SHAPE(shape.dims[shape.rank - (matrix == A ? 2 : 1)]);
  if (rank > 1) shape.dims[shape.rank - (matrix == A ? 1 : 2)] = 1;
  return oxl_expect_broadcast_to(c, index, &shape);
}

/* Such a term, ready to broadcast to the product. */
static oxl_view column_term(oxl_lowering *l, int index) {
  oxl_view term = oxl_input(l, index);
  return oxl_shape_count(&term.shape) == 1 ? oxl_scalar_input(l, index) : term;
}

static oxl_view row_term(oxl_lowering *l, int index) {
  oxl_view term = column_term(l, index);
  return term.shape.rank == 1 ? oxl_insert_axis(l, term, 1) : term;
}

/* A vector is one row on the left, and one column on the right. */
static oxl_view as_matrix(oxl_lowering *l, oxl_view x, bool left) {
  return x.shape.rank == 1 ? oxl_insert_axis(l, x, !left) : x;
}

static oxl_view multiply(oxl_lowering *l, oxl_view a, int b_index, oxl_integer_terms terms) {
  return oxl_integer_matmul(l, as_matrix(l, a, true), as_matrix(l, oxl_input(l, b_index), false),
                            terms);
}

OXL_INFER(infer_matmul_integer) {
  OXL_TRY(oxl_infer_matmul(c, 1));
  OXL_TRY(check_term(c, 2, 0));
  return check_term(c, 3, 1);
}

OXL_LOWER(lower_matmul_integer) {
  oxl_integer_terms terms = {row_term(l, 2), column_term(l, 3)};
  return oxl_set_reshaped(l, 0, multiply(l, oxl_input(l, 0), 1, terms));
}

OXL_INFER(infer_qlinear_matmul) {
  OXL_TRY(oxl_infer_matmul(c, B));
  for (int i = 1; i <= 2; i++) {
    OXL_TRY(check_term(c, A + i, A));
    OXL_TRY(check_term(c, B + i, B));
  }
  return oxl_expect_per_tensor(c, Y_SCALE);
}

OXL_LOWER(lower_qlinear_matmul) {
  oxl_quantized a = {as_matrix(l, oxl_input(l, A), true), row_term(l, A_SCALE),
                     row_term(l, A_ZERO)};
  oxl_quantized b = {as_matrix(l, oxl_input(l, B), false), column_term(l, B_SCALE),
                     column_term(l, B_ZERO)};
  oxl_view scale = oxl_scalar_input(l, Y_SCALE), zero = oxl_scalar_input(l, Y_ZERO);
  if (oxl_dtype_is_float(a.values.dtype) || oxl_dtype_is_float(b.values.dtype) ||
      oxl_dtype_is_float(zero.dtype)) {
    oxl_view y = oxl_matmul(l, oxl_dequantize(l, a), oxl_dequantize(l, b));
    return oxl_set_reshaped(l, 0, oxl_quantize(l, y, scale, zero, zero.dtype, true));
  }
  oxl_integer_terms terms = {a.zero, b.zero, .scale = oxl_rescaling(l, a.scale, b.scale, scale),
                             zero};
  return oxl_set_reshaped(l, 0, oxl_integer_matmul(l, a.values, b.values, terms));
}

/* ---- Products that give floats. B is input 1, and the bias the last. ---- */

static int bias_index(const oxl_inference *c) { return c->signature->inputs.count - 1; }

static oxl_status infer_to_floats(oxl_inference *c) {
  const oxl_shape *b = oxl_input_shape(c, 1);
  OXL_TRY(oxl_infer_matmul(c, 1));
  return oxl_expect_shape(c, bias_index(c), OXL_SHAPE(b->rank > 1 ? b->dims[b->rank - 1] : 1));
}

static oxl_integer_terms float_terms(oxl_lowering *l, oxl_view a_scale, oxl_view a_zero,
                                     oxl_view b_scale, oxl_view b_zero) {
  return (oxl_integer_terms){a_zero, b_zero, oxl_wide_input(l, bias_index(oxl_inferred(l))),
                             oxl_mul(l, oxl_widen(l, a_scale), oxl_widen(l, b_scale))};
}

OXL_INFER(infer_dynamic_matmul) {
  OXL_TRY(infer_to_floats(c));
  OXL_TRY(check_term(c, 2, 1));
  return check_term(c, 3, 1);
}

OXL_LOWER(lower_dynamic_matmul) {
  oxl_quantized a = oxl_quantize_dynamically(l, oxl_input(l, 0));
  oxl_integer_terms terms = float_terms(l, a.scale, a.zero, column_term(l, 2), column_term(l, 3));
  return oxl_set_reshaped(l, 0, multiply(l, a.values, 1, terms));
}

/* ONNX Runtime's fusion may leave the two scales in either order, so they simply broadcast. */
OXL_INFER(infer_matmul_to_float) {
  OXL_TRY(infer_to_floats(c));
  bool matrices = oxl_input_shape(c, 0)->rank > 1 && oxl_input_shape(c, 1)->rank > 1;
  oxl_shape shape = c->outputs[0].shape;
  if (!matrices)
    shape = oxl_input_shape(c, 1)->rank > 1 ? OXL_SHAPE(shape.dims[shape.rank - 1]) : OXL_SHAPE(1);
  OXL_TRY(oxl_expect_broadcast_to(c, 2, &shape));
  OXL_TRY(oxl_expect_broadcast_to(c, 3, &shape));
  OXL_TRY(check_term(c, 4, 0));
  return check_term(c, 5, 1);
}

OXL_LOWER(lower_matmul_to_float) {
  oxl_integer_terms terms =
      float_terms(l, column_term(l, 2), row_term(l, 4), column_term(l, 3), column_term(l, 5));
  return oxl_set_reshaped(l, 0, multiply(l, oxl_input(l, 0), 1, terms));
}

/* ---- QGemm ---- */

enum { GEMM_C = B_ZERO + 1, GEMM_Y_SCALE, GEMM_Y_ZERO };

/* B's scale and zero point are one value, or one for each of `count` outputs. */
static oxl_status check_per_output(const oxl_inference *c, int first, int last, oxl_dim count) {
  for (int i = first; i <= last; i++) OXL_TRY(oxl_expect_broadcast_to(c, i, &OXL_SHAPE(count)));
  return OXL_OK;
}

OXL_INFER(infer_qgemm) {
  if (oxl_has_input(c, GEMM_Y_SCALE) != oxl_has_input(c, GEMM_Y_ZERO))
    return oxl_fail(c->err, OXL_BAD_MODEL, "y_scale and y_zero_point must be given together");
  if (!oxl_has_input(c, GEMM_Y_ZERO)) oxl_set_dtype(c, 0, OXL_F32);
  OXL_TRY(oxl_infer_gemm(c, B, GEMM_C));
  OXL_TRY(oxl_expect_per_tensor(c, A_SCALE));
  OXL_TRY(oxl_expect_per_tensor(c, GEMM_Y_SCALE));
  return check_per_output(c, B_SCALE, B_ZERO, c->outputs[0].shape.dims[1]);
}

OXL_LOWER(lower_qgemm) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_view a = oxl_input(l, A), b = oxl_input(l, B);
  if (oxl_get_int(c, "transA")) a = oxl_move_axis(a, 0, 1);
  if (oxl_get_int(c, "transB")) b = oxl_move_axis(b, 0, 1);
  oxl_view a_scale = oxl_times(l, oxl_scalar_input(l, A_SCALE), oxl_get_float(c, "alpha"));
  oxl_view b_scale = column_term(l, B_SCALE);
  oxl_integer_terms terms = {oxl_scalar_input(l, A_ZERO), column_term(l, B_ZERO),
                             oxl_input(l, GEMM_C), .y_zero = oxl_scalar_input(l, GEMM_Y_ZERO)};
  if (oxl_is_present(&terms.y_zero)) {
    terms.scale = oxl_rescaling(l, a_scale, b_scale, oxl_scalar_input(l, GEMM_Y_SCALE));
    return oxl_set_result(l, 0, oxl_integer_matmul(l, a, b, terms));
  }
  oxl_view sums = oxl_cast(l, oxl_integer_matmul(l, a, b, terms), OXL_F32);
  return oxl_set_result(l, 0, oxl_mul(l, sums, oxl_mul(l, a_scale, b_scale)));
}

/* ---- Convolutions ---- */

OXL_INFER(infer_conv_integer) {
  oxl_shape shape = *oxl_input_shape(c, 0);
  OXL_TRY(oxl_infer_convolution(c, 1, c->node->input_count, c->attrs, &shape));
  OXL_TRY(oxl_expect_scalar(c, 2));
  OXL_TRY(check_per_output(c, 3, 3, shape.dims[1]));
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_conv_integer) {
  oxl_integer_terms terms = {oxl_scalar_input(l, 2), column_term(l, 3)};
  int64_t groups = oxl_get_int(oxl_inferred(l), "group");
  return oxl_set_result(
      l, 0, oxl_integer_convolve(l, oxl_input(l, 0), oxl_input(l, 1), groups, attrs, terms));
}

OXL_INFER(infer_qlinear_conv) {
  bool channels_last = oxl_get_int(c, "channels_last");
  oxl_view x = oxl_to_channels_first((oxl_view){.shape = *oxl_input_shape(c, A)}, channels_last);
  OXL_TRY(oxl_infer_convolution(c, B, BIAS, c->attrs, &x.shape));
  OXL_TRY(oxl_expect_per_tensor(c, A_SCALE));
  OXL_TRY(oxl_expect_per_tensor(c, Y_SCALE));
  OXL_TRY(check_per_output(c, B_SCALE, B_ZERO, x.shape.dims[1]));
  x = oxl_from_channels_first(x, channels_last);
  return oxl_set_shape(c, 0, &x.shape);
}

OXL_LOWER(lower_qlinear_conv) {
  const oxl_inference *c = oxl_inferred(l);
  bool channels_last = oxl_get_int(c, "channels_last");
  oxl_view scale = oxl_rescaling(l, oxl_scalar_input(l, A_SCALE), column_term(l, B_SCALE),
                                 oxl_scalar_input(l, Y_SCALE));
  oxl_integer_terms terms = {oxl_scalar_input(l, A_ZERO), column_term(l, B_ZERO),
                             oxl_input(l, BIAS), scale, oxl_scalar_input(l, Y_ZERO)};
  oxl_view y = oxl_integer_convolve(l, oxl_to_channels_first(oxl_input(l, A), channels_last),
                                    oxl_input(l, B), oxl_get_int(c, "group"), attrs, terms);
  return oxl_set_result(l, 0, oxl_from_channels_first(y, channels_last));
}

/* ---- Our own: a Conv, Gemm or MatMul of dequantized bytes, with its float bias ---- */

enum { FLOAT_BIAS = B_ZERO + 1, GEMM = 1 };

static oxl_integer_terms dequantizing_terms(oxl_lowering *l) {
  return float_terms(l, oxl_scalar_input(l, A_SCALE), oxl_scalar_input(l, A_ZERO),
                     column_term(l, B_SCALE), column_term(l, B_ZERO));
}

OXL_INFER(infer_conv_to_float) {
  oxl_shape shape = *oxl_input_shape(c, A);
  OXL_TRY(oxl_infer_convolution(c, B, FLOAT_BIAS, c->attrs, &shape));
  OXL_TRY(oxl_expect_per_tensor(c, A_SCALE));
  OXL_TRY(check_per_output(c, B_SCALE, B_ZERO, shape.dims[1]));
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_conv_to_float) {
  int64_t groups = oxl_get_int(oxl_inferred(l), "group");
  oxl_view x = oxl_input(l, A), weights = oxl_input(l, B);
  return oxl_set_result(l, 0,
                        oxl_integer_convolve(l, x, weights, groups, attrs, dequantizing_terms(l)));
}

OXL_INFER(infer_product_to_float) {
  OXL_TRY(c->op->variant == GEMM ? oxl_infer_gemm(c, B, FLOAT_BIAS) : oxl_infer_matmul(c, B));
  const oxl_shape *y = &c->outputs[0].shape;
  OXL_TRY(oxl_expect_per_tensor(c, A_SCALE));
  OXL_TRY(oxl_expect_rank(c, B, 2, OXL_MAX_RANK));
  if (c->op->variant != GEMM) OXL_TRY(oxl_refuse_input(c, FLOAT_BIAS));
  return check_per_output(c, B_SCALE, B_ZERO, y->dims[y->rank - 1]);
}

OXL_LOWER(lower_product_to_float) {
  oxl_view a = as_matrix(l, oxl_input(l, A), true), b = oxl_input(l, B);
  if (oxl_attr_int(oxl_inferred(l)->node, "transA", 0)) a = oxl_move_axis(a, 0, 1);
  if (oxl_attr_int(oxl_inferred(l)->node, "transB", 0)) b = oxl_move_axis(b, 0, 1);
  return oxl_set_reshaped(l, 0, oxl_integer_matmul(l, a, b, dequantizing_terms(l)));
}

/* ---- Signatures ---- */

#define TO_FLOAT                                                   \
  .since = 1, .outputs = OXL_PARAMS({"Y", &oxl_single_only}),      \
  .inputs = OXL_PARAMS(OXL_QUANTIZED_PARAMS("A", 1, OXL_REQUIRED), \
                       OXL_QUANTIZED_PARAMS("B", 2, OXL_REQUIRED), OXL_MAYBE_FLOAT32("bias"))
#define CONV_ATTRS                                                              \
  OXL_WINDOW_ATTRS(OXL_OMISSIBLE), {"dilations", OXL_ATTR_INTS, OXL_OMISSIBLE}, \
      OXL_INT_ATTR("group", 1)

static const oxl_signature conv_to_float = {TO_FLOAT, .attrs = OXL_ATTR_SPECS(CONV_ATTRS)};
static const oxl_signature product_to_float = {TO_FLOAT};
static const oxl_signature gemm_to_float = {
    TO_FLOAT, .attrs = OXL_ATTR_SPECS(OXL_INT_ATTR("transA", 0), OXL_INT_ATTR("transB", 0))};

static const oxl_signature dynamic_matmul = {
    .since = 1,
    .inputs = OXL_PARAMS({"A", &oxl_single_only}, OXL_QUANTIZED_PARAMS("B", 1, OXL_OMISSIBLE),
                         {"bias", &oxl_single_only, 0, OXL_OMISSIBLE}),
    .outputs = OXL_PARAMS({"Y", &oxl_single_only})};

static const oxl_signature matmul_to_float = {
    .since = 1,
    .inputs = OXL_PARAMS({"A", &oxl_bytes_only, 1}, {"B", &oxl_bytes_only, 2},
                         {"a_scale", &oxl_half_or_single, 3}, {"b_scale", &oxl_half_or_single, 3},
                         {"a_zero_point", &oxl_bytes_only, 1, OXL_OMISSIBLE},
                         {"b_zero_point", &oxl_bytes_only, 2, OXL_OMISSIBLE},
                         {"bias", &oxl_half_or_single, 3, OXL_OMISSIBLE}),
    .outputs = OXL_PARAMS({"Y", &oxl_half_or_single, 3})};

static const oxl_signature qgemm = {
    .since = 1,
    .inputs = OXL_PARAMS(
        OXL_QUANTIZED_PARAMS("A", 1, OXL_REQUIRED), OXL_QUANTIZED_PARAMS("B", 2, OXL_REQUIRED),
        {"C", &oxl_int32_only, 0, OXL_OMISSIBLE}, {"y_scale", &oxl_single_only, 0, OXL_OMISSIBLE},
        {"y_zero_point", &oxl_bytes_only, 3, OXL_OMISSIBLE}),
    .outputs = OXL_PARAMS({"Y", &oxl_bytes_or_single, 3}),
    .attrs = OXL_ATTR_SPECS({"alpha", OXL_ATTR_FLOAT, OXL_DEFAULTED, .real = 1},
                            OXL_INT_ATTR("transA", 0), OXL_INT_ATTR("transB", 0))};

static const oxl_signature qlinear_conv = {
    .since = 1,
    .inputs = OXL_PARAMS(
        OXL_QUANTIZED_PARAMS("x", 1, OXL_REQUIRED), OXL_QUANTIZED_PARAMS("w", 2, OXL_REQUIRED),
        OXL_SCALING_PARAMS("y", 3, OXL_REQUIRED), {"B", &oxl_int32_only, 0, OXL_OMISSIBLE}),
    .outputs = OXL_PARAMS({"y", &oxl_bytes_only, 3}),
    .attrs = OXL_ATTR_SPECS(CONV_ATTRS, OXL_INT_ATTR("channels_last", 0))};

#define RULES(name) .infer = infer_##name, .lower = lower_##name
#define CONVOLUTION(name) .flags = OXL_OP_ANY_RANK, .attrs_size = sizeof(oxl_window), RULES(name)

static const oxl_op ops[] = {
    {"MatMulInteger", RULES(matmul_integer),
     OXL_ABOUT(TYPES, "A matrix product of 8-bit integers that gives the 32-bit sums.")},
    {"QLinearMatMul", RULES(qlinear_matmul),
     OXL_ABOUT(TYPES, "A matrix product whose inputs and result are all quantized.")},
    {"ConvInteger", CONVOLUTION(conv_integer),
     OXL_ABOUT(TYPES, "A convolution of 8-bit integers that gives the 32-bit sums.")},
    {"QLinearConv", CONVOLUTION(qlinear_conv),
     OXL_ABOUT(TYPES, "A convolution whose input, filters and result are all quantized.")},
    {"QLinearConv", "com.microsoft", CONVOLUTION(qlinear_conv), .signature = &qlinear_conv,
     OXL_ABOUT(MATRICES, "A quantized convolution that can take its channels last.")},
    {"DynamicQuantizeMatMul", "com.microsoft", RULES(dynamic_matmul), .signature = &dynamic_matmul,
     OXL_ABOUT(MATRICES,
               "Quantizes its input, multiplies by a quantized matrix, and gives floats.")},
    {"MatMulIntegerToFloat", "com.microsoft", RULES(matmul_to_float), .signature = &matmul_to_float,
     OXL_ABOUT(MATRICES, "Multiplies two quantized matrices, and gives floats.")},
    {"QGemm", "com.microsoft", .flags = OXL_OP_ANY_RANK, RULES(qgemm), .signature = &qgemm,
     OXL_ABOUT(MATRICES, "A Gemm of quantized matrices.")},
    {"ConvToFloat", OXL_OWN_DOMAIN, CONVOLUTION(conv_to_float), .signature = &conv_to_float},
    {"MatMulToFloat", OXL_OWN_DOMAIN, RULES(product_to_float), .signature = &product_to_float},
    {"GemmToFloat", OXL_OWN_DOMAIN, .variant = GEMM, RULES(product_to_float),
     .signature = &gemm_to_float},
};
OXL_FAMILY(quantized_product, ops);
