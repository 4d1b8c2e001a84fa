/* Preparing numeric features, which lie along the last axis. */
#include "ops/ml.h"

OXL_INFER(infer_extractor) {
  OXL_TRY(oxl_expect_rank(c, 0, 1, OXL_MAX_RANK));
  const oxl_shape *x = oxl_input_shape(c, 0), *indices = oxl_input_shape(c, 1);
  oxl_shape shape = x->rank == 1 ? OXL_SHAPE(1, 0) : *x; /* A vector is one row. */
  oxl_dim features = x->dims[x->rank - 1];
  oxl_dim picks = shape.dims[shape.rank - 1] = oxl_dim_span(c->symbols, indices, 0, indices->rank);
  if (features == 0 && oxl_dims_conflict(picks, 0))
    return oxl_reject(c, "X has no features to pick from");
  const oxl_dim *known = oxl_dim_is_number(features) ? c->inputs[1]->elements : NULL;
  for (int64_t i = 0; known && i < picks; i++)
    if (oxl_dim_is_number(known[i]) && (known[i] < -features || known[i] >= features))
      return oxl_reject(c, "index %" PRId64 " is out of range for %" PRId64 " features", known[i],
                        features);
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_extractor) {
  oxl_view x = oxl_input(l, 0), indices = oxl_input(l, 1);
  if (indices.shape.rank > 1)
    indices = oxl_reshape(l, indices, OXL_SHAPE(oxl_shape_count(&indices.shape)));
  return oxl_set_reshaped(l, 0, oxl_gather(l, x, x.shape.rank - 1, indices));
}

/* The first input in a type that holds both its values and a float32. */
static oxl_view real_input(oxl_lowering *l) {
  oxl_view x = oxl_input(l, 0);
  return x.dtype == OXL_F32 ? x : oxl_cast(l, x, OXL_F64);
}

OXL_LOWER(lower_binarizer) {
  oxl_view x = real_input(l);
  return oxl_set_result(
      l, 0, oxl_less(l, oxl_like(l, x, oxl_get_float(oxl_inferred(l), "threshold")), x));
}

/* The list is empty, or has one item for all features, or one for each. */
static oxl_status check_per_feature(const oxl_inference *c, const char *name) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  oxl_dim features = x->rank ? x->dims[x->rank - 1] : 1;
  int64_t length = oxl_list_length(OXL_LIST(c->node, name));
  if (length <= 1 || !oxl_dims_conflict(features, length)) return OXL_OK;
  return oxl_reject(c, "X has %" PRId64 " feature%s, but '%s' is for %" PRId64, features,
                    oxl_plural(features), name, length);
}

static oxl_view per_feature(oxl_lowering *l, const char *name, oxl_dtype dtype, double otherwise) {
  oxl_view list = oxl_list_view(l, name);
  if (!oxl_is_present(&list)) return oxl_scalar(l, dtype, otherwise);
  return oxl_cast(l, list.shape.dims[0] == 1 ? oxl_select(list, 0, 0) : list, dtype);
}

static const char *imputed_name(oxl_dtype dtype) {
  return oxl_dtype_is_float(dtype) ? "imputed_value_floats" : "imputed_value_int64s";
}

OXL_INFER(infer_imputer) {
  oxl_dtype dtype = c->inputs[0]->dtype;
  if (dtype && !oxl_list_length(OXL_LIST(c->node, imputed_name(dtype))))
    return oxl_malformed(c->err, "X is %s, so it needs '%s'", oxl_dtype_name(dtype),
                         imputed_name(dtype));
  OXL_TRY(check_per_feature(c, imputed_name(dtype)));
  return oxl_infer_same_shape(c, attrs);
}

static oxl_view is_missing(oxl_lowering *l, oxl_view x) {
  if (!oxl_dtype_is_float(x.dtype)) {
    int64_t marker = oxl_get_int(oxl_inferred(l), "replaced_value_int64");
    return oxl_binary(l, OXL_EQUAL, oxl_cast(l, x, OXL_I64),
                      oxl_literal(l, OXL_I64, (oxl_shape){0}, &marker));
  }
  return oxl_binary(l, OXL_EQUAL, x,
                    oxl_like(l, x, oxl_get_float(oxl_inferred(l), "replaced_value_float")));
}

OXL_LOWER(lower_imputer) {
  oxl_view x = oxl_input(l, 0), imputed = per_feature(l, imputed_name(x.dtype), x.dtype, 0);
  if (oxl_dtype_is_float(x.dtype) && isnan(oxl_get_float(oxl_inferred(l), "replaced_value_float")))
    return oxl_set_result(l, 0, oxl_where(l, oxl_binary(l, OXL_EQUAL, x, x), x, imputed));
  return oxl_set_result(l, 0, oxl_where(l, is_missing(l, x), imputed, x));
}

OXL_INFER(infer_scaler) {
  OXL_TRY(check_per_feature(c, "offset"));
  OXL_TRY(check_per_feature(c, "scale"));
  return oxl_infer_same_shape(c, attrs);
}

OXL_LOWER(lower_scaler) {
  oxl_view x = oxl_input(l, 0);
  if (x.dtype != OXL_F64) x = oxl_cast(l, x, OXL_F32);
  x = oxl_sub(l, x, per_feature(l, "offset", x.dtype, 0));
  return oxl_set_result(l, 0, oxl_mul(l, x, per_feature(l, "scale", x.dtype, 1)));
}

enum { BY_MAX, BY_L1, BY_L2 };

static oxl_status parse_normalizer(oxl_inference *c, void *attrs) {
  OXL_TRY(oxl_expect_rank(c, 0, 1, 2));
  return oxl_get_choice(c, "norm", "MAX|L1|L2", attrs);
}

OXL_LOWER(lower_normalizer) {
  int norm = *(const int *)attrs;
  oxl_view x = real_input(l);
  oxl_view terms = norm == BY_MAX ? x : norm == BY_L1 ? oxl_unary(l, OXL_ABS, x) : oxl_mul(l, x, x);
  oxl_view size = oxl_reduce(l, norm == BY_MAX ? OXL_REDUCE_MAX : OXL_REDUCE_SUM, terms,
                             1U << (x.shape.rank - 1));
  if (norm == BY_L2) size = oxl_unary(l, OXL_SQRT, size);
  oxl_view is_zero = oxl_binary(l, OXL_EQUAL, size, oxl_like(l, x, 0));
  size = oxl_dense(l, oxl_where(l, is_zero, oxl_like(l, x, 1), size));
  return oxl_set_result(l, 0, oxl_div(l, x, size));
}

/* An input as [rows, features]. */
static oxl_shape as_rows(const oxl_inference *c, int index) {
  const oxl_shape *x = oxl_input_shape(c, index);
  return OXL_SHAPE(x->rank > 1 ? x->dims[0] : 1, oxl_dim_span(c->symbols, x, x->rank > 1, x->rank));
}

/* An input is cut or padded to the width that the node gives it. */
static oxl_dim vectorized_width(const oxl_inference *c, int index) {
  const oxl_attr *widths = OXL_LIST(c->node, "inputdimensions");
  return oxl_list_length(widths) ? widths->ints[index] : as_rows(c, index).dims[1];
}

OXL_INFER(infer_vectorizer) {
  const oxl_attr *widths = OXL_LIST(c->node, "inputdimensions");
  if (oxl_list_length(widths))
    OXL_TRY(oxl_expect_length(c->node, "inputdimensions", c->node->input_count, "input", c->err));
  for (int64_t i = 0; i < oxl_list_length(widths); i++)
    if (widths->ints[i] < 0) return oxl_malformed(c->err, "'inputdimensions' has a negative size");
  oxl_dim rows = as_rows(c, 0).dims[0], width = 0;
  for (int i = 0; i < c->node->input_count; i++) {
    oxl_dim own = as_rows(c, i).dims[0];
    if (oxl_dims_conflict(rows, own))
      return oxl_reject(c, "input %d has %" PRId64 " rows, but those before it have %" PRId64,
                        i + 1, own, rows);
    rows = oxl_dim_merge(rows, own);
    width = oxl_dim_add(c->symbols, width, vectorized_width(c, i));
  }
  return oxl_set_shape(c, 0, &OXL_SHAPE(rows, width));
}

OXL_LOWER(lower_vectorizer) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_view y = oxl_allocate(l, OXL_F32, *oxl_result_shape(l, 0));
  int64_t at = 0;
  for (int i = 0; i < c->node->input_count; i++) {
    oxl_view x = oxl_reshape(l, oxl_input(l, i), as_rows(c, i));
    int64_t width = vectorized_width(c, i), kept = oxl_min(width, x.shape.dims[1]);
    if (kept) oxl_copy_into(l, oxl_slice(y, 1, at, kept, 1), oxl_slice(x, 1, 0, kept, 1));
    if (kept < width)
      oxl_copy_into(l, oxl_slice(y, 1, at + kept, width - kept, 1), oxl_like(l, y, 0));
    at += width;
  }
  return oxl_set_result(l, 0, y);
}

static const oxl_op ops[] = {
    {"ArrayFeatureExtractor", OXL_ML, .infer = infer_extractor, .lower = lower_extractor,
     OXL_ABOUT(CLASSICAL, "Picks columns by index.")},
    {"Binarizer", OXL_ML, OXL_SAME_SHAPE, .lower = lower_binarizer,
     OXL_ABOUT(CLASSICAL, "Gives 1 for numbers above a threshold, and 0 for the others.")},
    {"FeatureVectorizer", OXL_ML, .infer = infer_vectorizer, .lower = lower_vectorizer,
     OXL_ABOUT(CLASSICAL, "Joins several inputs into one row of features.")},
    {"Imputer", OXL_ML, OXL_OP_ELEMENTWISE, .infer = infer_imputer, .lower = lower_imputer,
     OXL_ABOUT(CLASSICAL, "Fills in missing values with given ones.")},
    {"Normalizer", OXL_ML, .attrs_size = sizeof(int), .parse = parse_normalizer,
     .infer = oxl_infer_same_shape, .lower = lower_normalizer,
     OXL_ABOUT(CLASSICAL, "Divides each row by its maximum, its sum or its length.")},
    {"Scaler", OXL_ML, OXL_OP_ELEMENTWISE, .infer = infer_scaler, .lower = lower_scaler,
     OXL_ABOUT(CLASSICAL, "Subtracts an offset from each feature, then multiplies it by a scale.")},
};
OXL_FAMILY(ml_features, ops);
