/* Convolution and pooling. */
#include "ops/kit.h"
#include "ops/shared_rules.h"
#include "ops/sliding.h"

/* ---- Conv ---- */

OXL_INFER(infer_conv) {
  oxl_shape shape = *oxl_input_shape(c, 0);
  OXL_TRY(oxl_infer_convolution(c, 1, 2, c->attrs, &shape));
  return oxl_set_shape(c, 0, &shape);
}

oxl_view oxl_lower_convolution(oxl_lowering *l, const oxl_window *window) {
  int64_t groups = oxl_get_int(oxl_inferred(l), "group");
  return oxl_add_bias(l, oxl_convolve(l, oxl_input(l, 0), oxl_input(l, 1), groups, window), 2);
}

OXL_LOWER(lower_conv) { return oxl_set_result(l, 0, oxl_lower_convolution(l, attrs)); }

/* ---- Pools ---- */

OXL_INFER(infer_pool) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  OXL_TRY(oxl_expect_rank(c, 0, 3, OXL_MAX_RANK));
  oxl_shape shape = OXL_SHAPE(x->dims[0], x->dims[1]);
  OXL_TRY(oxl_infer_window(c, x, NULL, c->attrs, &shape));
  OXL_TRY(oxl_set_shape(c, 1, &shape));
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_max_pool) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_view x = oxl_input(l, 0), places;
  if (!oxl_has_output(c, 1)) return oxl_set_result(l, 0, oxl_pool(l, OXL_POOL_MAX, x, attrs));
  oxl_view maxima = oxl_pool_places(l, x, attrs, oxl_get_int(c, "storage_order"), &places);
  OXL_TRY(oxl_set_result(l, 1, places));
  return oxl_set_result(l, 0, maxima);
}

OXL_LOWER(lower_average_pool) {
  bool with_padding = oxl_get_int(oxl_inferred(l), "count_include_pad");
  oxl_pooling pooling = with_padding ? OXL_POOL_MEAN_WITH_PADDING : OXL_POOL_MEAN;
  return oxl_set_result(l, 0, oxl_pool(l, pooling, oxl_input(l, 0), attrs));
}

OXL_LOWER(lower_lp_pool) {
  const oxl_inference *c = oxl_inferred(l);
  double p = c->node->opset < 2 ? oxl_get_float(c, "p") : (double)oxl_get_int(c, "p");
  if (!(p > 0)) return oxl_refuse(l, OXL_BAD_MODEL, "p is %g, but must be above 0", p);
  oxl_view powers = oxl_power(l, oxl_unary(l, OXL_ABS, oxl_wide_input(l, 0)), p);
  oxl_view sum = oxl_pool(l, OXL_POOL_SUM, powers, attrs);
  return oxl_set_result(l, 0, p == 2 ? oxl_unary(l, OXL_SQRT, sum) : oxl_power(l, sum, 1 / p));
}

OXL_INFER(infer_global_pool) {
  oxl_shape shape = *oxl_input_shape(c, 0);
  OXL_TRY(oxl_expect_rank(c, 0, 2, OXL_MAX_RANK));
  for (int i = 2; i < shape.rank; i++) shape.dims[i] = 1;
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_global_average_pool) {
  oxl_view x = oxl_input(l, 0);
  return oxl_set_result(l, 0, oxl_mean(l, x, oxl_axis_range(2, x.shape.rank).mask));
}

OXL_LOWER(lower_global_max_pool) {
  oxl_view x = oxl_input(l, 0);
  unsigned axes = oxl_axis_range(2, x.shape.rank).mask;
  return oxl_set_result(l, 0, oxl_reduce(l, OXL_REDUCE_MAX, x, axes));
}

#define POOL .attrs_size = sizeof(oxl_window), .infer = infer_pool

static const oxl_op ops[] = {
    {"Conv", .flags = OXL_OP_ANY_RANK, .attrs_size = sizeof(oxl_window), .infer = infer_conv,
     .lower = lower_conv,
     OXL_ABOUT(MATRICES,
               "Slides small filters over a picture or signal to find patterns: a convolution.")},
    {"MaxPool", POOL, .lower = lower_max_pool,
     OXL_ABOUT(POOLING, "Shrinks a picture by keeping the largest number of each small window.")},
    {"AveragePool", POOL, .lower = lower_average_pool,
     OXL_ABOUT(POOLING, "Shrinks a picture by averaging each small window.")},
    {"LpPool", POOL, .lower = lower_lp_pool,
     OXL_ABOUT(POOLING,
               "Shrinks a picture by taking the length, or p-norm, of each small window.")},
    {"GlobalAveragePool", .infer = infer_global_pool, .lower = lower_global_average_pool,
     OXL_ABOUT(POOLING, "Averages each channel of a picture down to one number.")},
    {"GlobalMaxPool", .infer = infer_global_pool, .lower = lower_global_max_pool,
     OXL_ABOUT(POOLING, "Keeps only the largest number of each channel of a picture.")},
};
OXL_FAMILY(window, ops);
