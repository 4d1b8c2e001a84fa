/* Products of matrices. */
#include "tools/tflite/translation.h"

static const tfl_order swapped = {2, {1, 0}};

static tfl_order last_two_swapped(int rank) {
  int64_t axes[OXL_MAX_RANK];
  for (int i = 0; i < rank; i++) axes[i] = i < rank - 2 ? i : 2 * rank - 3 - i;
  return tfl_order_of(axes, rank);
}

/* The sum of each column. Runtimes work it out once for weights, which so are not read now. */
static tfl_value column_sums(tfl_context *c, tfl_value bytes) {
  tfl_value rows = tfl_size(c, bytes, oxl_build_shape(c->b, bytes).rank - 2);
  return NODE("MatMulInteger", tfl_filled(c, OXL_I8, 1, JOIN(INTS(1), rows)), bytes);
}

/* Each row of `x` has its own range. `order` puts the weights' outputs last. */
static tfl_value dynamic_product(tfl_context *c, tfl_value x, tfl_tensor *w, tfl_order order,
                                 bool asymmetric) {
  bool in_blocks = w->scaling && w->scaling->block_size;
  tfl_rounded r = tfl_round(c, x, oxl_build_shape(c->b, x).rank - 1, asymmetric || in_blocks);
  if (in_blocks || w->dtype != OXL_I8)
    return NODE("MatMul", tfl_rounded_floats(c, r), tfl_real(c, w, order));
  tfl_value bytes = tfl_stored(c, w, order);
  tfl_value sums = NODE("MatMulInteger", r.bytes, bytes, r.is_whole ? r.zero : NULL);
  if (r.zero && !r.is_whole)
    sums = NODE("Sub", sums,
                NODE("Mul", oxl_build_cast(c->b, r.zero, OXL_I32), column_sums(c, bytes)));
  return tfl_scale_sums(c, sums, r, w, oxl_build_shape(c->b, sums).rank - 1);
}

/* ---- FULLY_CONNECTED ---- */

/* `x` as rows of `depth`. Where that flattens a feature map, the map stays as it lies and the
 * columns of the weights are put in its order instead. */
static tfl_tensor *as_rows(tfl_context *c, tfl_tensor *x, tfl_tensor **w, oxl_shape weights) {
  tfl_tensor *map = x->unreshaped ? x->unreshaped : x;
  oxl_shape shape = tfl_shape(c, map);
  int first = shape.rank;
  while (first > 0 && tfl_span(c, &shape, first, shape.rank) != weights.dims[1]) first--;
  while (first > 1 && shape.dims[first - 1] == 1) first--;
  bool can_stay = map->order.rank && first > 0 && (*w)->weight &&
                  (tfl_is_per_tensor(*w) || !(*w)->scaling->axis);
  for (int i = 0; i < first; i++) can_stay &= tfl_axis_at(map->order, i) == i;
  tfl_order order = can_stay ? map->order : TFL_PLAIN;
  if (can_stay) {
    oxl_shape view = OXL_SHAPE(weights.dims[0]);
    int64_t perm[OXL_MAX_RANK] = {0};
    for (int i = first; i < shape.rank; i++) {
      perm[view.rank] = tfl_axis_at(order, i) - first + 1;
      view.dims[view.rank++] = shape.dims[i];
    }
    *w = tfl_copy(c, *w);
    (*w)->weight = oxl_build_rearranged(c->b, (*w)->weight, &view, perm, &weights);
  }
  tfl_value stored = tfl_stored(c, can_stay ? map : x, order);
  return tfl_holding(
      c, x, tfl_reshape(c, stored, JOIN(INTS(-1), tfl_size(c, tfl_real(c, *w, TFL_PLAIN), 1))),
      TFL_PLAIN);
}

/* A dense layer on each pixel of a feature map is a convolution. */
static bool is_pointwise(tfl_context *c, tfl_tensor *x, const tfl_tensor *w) {
  tfl_order planes = tfl_channels_first(4);
  oxl_shape shape = tfl_shape(c, x);
  return !memcmp(&x->order, &planes, sizeof planes) && tfl_span(c, &shape, 1, 3) != 1 &&
         w->weight && shape.dims[3] == w->weight->shape.dims[1] && !tfl_is_dynamic_range(c, x, w) &&
         (tfl_is_per_tensor(w) || !w->scaling->axis);
}

static tfl_tensor *on_each_pixel(tfl_context *c, tfl_tensor *map, tfl_tensor *w, tfl_value bias,
                                 int activation, bool keeps_axes) {
  oxl_shape shape = tfl_shape(c, map), weights = tfl_shape(c, w);
  w = tfl_copy(c, w);
  w->weight = oxl_build_rearranged(c->b, w->weight,
                                   &OXL_SHAPE(weights.dims[0], weights.dims[1], 1, 1), NULL, NULL);
  tfl_tensor *y = tfl_copy(c, tfl_out(c, 0));
  tfl_fill_activated(c, y,
                     NODE("Conv", tfl_real(c, map, map->order), tfl_real(c, w, TFL_PLAIN), bias),
                     map->order, activation);
  return keeps_axes ? y
                    : tfl_reshaped(c, y, &OXL_SHAPE(tfl_span(c, &shape, 0, 3), weights.dims[0]));
}

static void fully_connected(tfl_context *c) {
  enum { ACTIVATION, SHUFFLED, KEEP_AXES, ASYMMETRIC };
  tfl_tensor *x = tfl_in(c, 0), *w = tfl_weights_for(c, x, tfl_in(c, 1)), *y = tfl_out(c, 0);
  oxl_shape shape, weights;
  if (tfl_byte_option(c, SHUFFLED)) (void)tfl_unsupported(c, "its weights are shuffled");
  if (!tfl_has_rank(c, x, 1, OXL_MAX_RANK, &shape) || !tfl_has_rank(c, w, 2, 2, &weights)) return;
  int activation = tfl_byte_option(c, ACTIVATION);
  bool keeps = tfl_byte_option(c, KEEP_AXES) && shape.rank != 2;
  tfl_value bias = tfl_bias(c, tfl_optional(c, 2), x, w), product;
  tfl_tensor *map = x->unreshaped && !keeps ? x->unreshaped : x;
  if (is_pointwise(c, map, w)) {
    tfl_adopt(c, y, on_each_pixel(c, map, w, bias, activation, keeps));
    return;
  }
  /* Only Gemm can take a bias into its integer sums. */
  bool flat = !keeps || (x->is_quantized && bias);
  tfl_value floats = tfl_real(c, flat ? as_rows(c, x, &w, weights) : x, TFL_PLAIN);
  if (tfl_is_dynamic_range(c, x, w)) {
    product = dynamic_product(c, floats, w, swapped, tfl_byte_option(c, ASYMMETRIC));
  } else if (flat) {
    product = NODE_WITH("Gemm", OXL_ATTRS(OXL_WITH_INT("transB", 1)), floats,
                        tfl_real(c, w, TFL_PLAIN), bias);
    bias = NULL;
  } else {
    product = NODE("MatMul", floats, tfl_real(c, w, swapped));
  }
  if (bias) product = NODE("Add", product, bias);
  tfl_tensor *rows = keeps && flat ? tfl_copy(c, y) : y;
  tfl_fill_activated(c, rows, product, TFL_PLAIN, activation);
  if (rows == y) return;
  tfl_value outer = oxl_build_sizes(c->b, tfl_stored(c, x, TFL_PLAIN), 0, shape.rank - 1);
  tfl_give(c, tfl_reshape(c, tfl_stored(c, rows, TFL_PLAIN), JOIN(outer, tfl_size(c, product, 1))),
           TFL_PLAIN);
}

static void batch_product(tfl_context *c) {
  enum { SWAP_X, SWAP_W, ASYMMETRIC };
  tfl_tensor *x = tfl_in(c, 0), *w = tfl_weights_for(c, x, tfl_in(c, 1));
  oxl_shape left, right;
  if (!tfl_has_rank(c, x, 2, OXL_MAX_RANK, &left) || !tfl_has_rank(c, w, 2, OXL_MAX_RANK, &right))
    return;
  tfl_value rows =
      tfl_real(c, x, tfl_byte_option(c, SWAP_X) ? last_two_swapped(left.rank) : TFL_PLAIN);
  tfl_order order = tfl_byte_option(c, SWAP_W) ? last_two_swapped(right.rank) : TFL_PLAIN;
  tfl_tensor *y = tfl_out(c, 0);
  if (tfl_is_dynamic_range(c, x, w))
    tfl_give(c, dynamic_product(c, rows, w, order, tfl_byte_option(c, ASYMMETRIC)), TFL_PLAIN);
  else if (x->dtype == OXL_I8 && y->dtype == OXL_I32 && !x->is_quantized)
    tfl_give(c, NODE("MatMulInteger", rows, tfl_stored(c, w, order)), TFL_PLAIN);
  else
    tfl_give(c, NODE("MatMul", rows, tfl_real(c, w, order)), TFL_PLAIN);
}

const tfl_operator tfl_products[] = {
    {"FULLY_CONNECTED", fully_connected},
    {"BATCH_MATMUL", batch_product},
    {0},
};
