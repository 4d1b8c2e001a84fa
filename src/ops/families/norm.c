/* Norms, and scaling by them. */
#include "ops/kit.h"

typedef struct {
  unsigned axes;
  double p;
} norm_attrs;

static oxl_view norm(oxl_lowering *l, oxl_view x, const norm_attrs *a) {
  oxl_view sum = oxl_reduce(l, OXL_REDUCE_SUM,
                            oxl_power(l, a->p == 2 ? x : oxl_unary(l, OXL_ABS, x), a->p), a->axes);
  return a->p == 2 ? oxl_unary(l, OXL_SQRT, sum) : oxl_power(l, sum, 1 / a->p);
}

OXL_INFER(infer_lp_normalization) {
  int axis;
  OXL_TRY(oxl_get_axis(c, "axis", oxl_input_shape(c, 0)->rank, &axis));
  int64_t p = oxl_get_int(c, "p");
  if (p != 1 && p != 2)
    return oxl_fail(c->err, OXL_BAD_MODEL, "p is %" PRId64 ", but must be 1 or 2", p);
  *(norm_attrs *)c->attrs = (norm_attrs){1U << axis, (double)p};
  return oxl_infer_same_shape(c, attrs);
}

OXL_LOWER(lower_lp_normalization) {
  oxl_view x = oxl_wide_input(l, 0), size = norm(l, x, attrs);
  /* Where the norm is 0, so is the result. */
  size = oxl_where(l, oxl_binary(l, OXL_EQUAL, size, oxl_like(l, x, 0)), oxl_like(l, x, INFINITY),
                   size);
  return oxl_set_result(l, 0, oxl_div(l, x, size));
}

OXL_INFER(infer_global_lp_pool) {
  norm_attrs *a = c->attrs;
  oxl_shape shape = *oxl_input_shape(c, 0);
  OXL_TRY(oxl_expect_rank(c, 0, 2, OXL_MAX_RANK));
  a->axes = oxl_axis_range(2, shape.rank).mask;
  a->p = c->node->opset < 2 ? oxl_get_float(c, "p") : (double)oxl_get_int(c, "p");
  if (!(a->p > 0)) return oxl_fail(c->err, OXL_BAD_MODEL, "p is %g, but must be above 0", a->p);
  for (int i = 2; i < shape.rank; i++) shape.dims[i] = 1;
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_global_lp_pool) {
  return oxl_set_result(l, 0, norm(l, oxl_wide_input(l, 0), attrs));
}

/* The experimental form, from before opset 9. */
static const oxl_signature early_standardization = {
    .since = 1,
    .inputs = OXL_PARAMS({"input", &oxl_float_tensors, 1}),
    .outputs = OXL_PARAMS({"output", &oxl_float_tensors, 1}),
    .attrs = OXL_ATTR_SPECS({"across_channels", OXL_ATTR_INT, OXL_DEFAULTED, .integer = 0},
                            {"normalize_variance", OXL_ATTR_INT, OXL_DEFAULTED, .integer = 1})};

OXL_INFER(infer_standardization) {
  static const oxl_dim all_but_channels[] = {0, 2, 3};
  int rank = oxl_input_shape(c, 0)->rank;
  oxl_list list = {all_but_channels, OXL_COUNT(all_but_channels)};
  oxl_axes axes;
  if (oxl_has_attr(c, "axes")) OXL_TRY(oxl_get_numbers(c, "axes", &list));
  OXL_TRY(oxl_resolve_axes(c, list, rank, &axes));
  if (oxl_get_int(c, "across_channels")) list.count = 0;
  ((norm_attrs *)c->attrs)->axes = list.count ? axes.mask : oxl_axis_range(0, rank).mask;
  return oxl_infer_same_shape(c, attrs);
}

OXL_LOWER(lower_standardization) {
  const double epsilon = 1e-9; /* As in the specification's function. */
  unsigned axes = ((const norm_attrs *)attrs)->axes;
  oxl_view x = oxl_wide_input(l, 0), centred = oxl_sub(l, x, oxl_mean(l, x, axes));
  const oxl_inference *c = oxl_inferred(l);
  if (c->signature == &early_standardization && !oxl_get_int(c, "normalize_variance"))
    return oxl_set_result(l, 0, centred);
  oxl_view deviation = oxl_unary(l, OXL_SQRT, oxl_mean(l, oxl_power(l, centred, 2), axes));
  return oxl_set_result(l, 0, oxl_div(l, centred, oxl_plus(l, deviation, epsilon)));
}

#define WITH_ATTRS .attrs_size = sizeof(norm_attrs)

static const oxl_op ops[] = {
    {"LpNormalization", WITH_ATTRS, .infer = infer_lp_normalization,
     .lower = lower_lp_normalization,
     OXL_ABOUT(NORMALIZATION, "Scales each vector along an axis to a length of 1.")},
    {"GlobalLpPool", WITH_ATTRS, .infer = infer_global_lp_pool, .lower = lower_global_lp_pool,
     OXL_ABOUT(POOLING, "Takes the length, or p-norm, of each whole channel of a picture.")},
    {"MeanVarianceNormalization", WITH_ATTRS, .infer = infer_standardization,
     .lower = lower_standardization, .signature = &early_standardization,
     OXL_ABOUT(NORMALIZATION, "Gives the chosen axes a mean of 0 and a spread of 1.")},
};
OXL_FAMILY(norm, ops);
