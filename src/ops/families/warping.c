/* Operators that read a map along a grid that is data: GridSample, AffineGrid and DeformConv. */
#include "ops/kit.h"
#include "ops/sliding.h"

/* first, first + step, ... along `axis` of a tensor of `rank` axes. */
static oxl_view ramp(oxl_lowering *l, oxl_dtype dtype, int64_t count, double first, double step,
                     int axis, int rank) {
  oxl_view x = oxl_plus(l, oxl_times(l, oxl_cast(l, oxl_iota(l, count), OXL_F64), step), first);
  x = oxl_cast(l, x, dtype);
  while (x.shape.rank < rank - axis) x = oxl_insert_axis(l, x, 1);
  return x;
}

/* ---- GridSample ---- */

static oxl_status parse_grid_sample(oxl_inference *c, void *attrs) {
  int mode, outside;
  /* Opset 20 renamed the modes, and exporters mix the names up. */
  OXL_TRY(oxl_get_choice(c, "mode", "nearest|linear|cubic|bilinear|bicubic", &mode));
  OXL_TRY(oxl_get_choice(c, "padding_mode", "zeros|border|reflection", &outside));
  *(oxl_sampling *)attrs =
      (oxl_sampling){mode > OXL_CUBIC ? mode - OXL_CUBIC : mode, outside,
                     oxl_get_int(c, "align_corners") ? OXL_CENTER_TO_CENTER : OXL_EDGE_TO_EDGE};
  return OXL_OK;
}

OXL_INFER(infer_grid_sample) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  OXL_TRY(oxl_expect_rank(c, 0, 3, OXL_MAX_RANK));
  OXL_TRY(oxl_expect_rank(c, 1, x->rank, x->rank));
  oxl_shape grid = *oxl_input_shape(c, 1);
  oxl_shape shape = OXL_SHAPE(oxl_dim_merge(x->dims[0], grid.dims[0]), x->dims[1]);
  oxl_append_dims(&shape, &grid, 1, grid.rank - 1);
  grid.dims[0] = x->dims[0];
  grid.dims[grid.rank - 1] = x->rank - 2;
  OXL_TRY(oxl_expect_shape(c, 1, grid));
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_grid_sample) {
  oxl_view grid = oxl_input(l, 1);
  int rank = grid.shape.rank - 2;
  int64_t points = oxl_shape_span(&grid.shape, 1, rank + 1);
  grid = oxl_reshape(l, grid, OXL_SHAPE(grid.shape.dims[0], points, rank));
  oxl_view in_axis_order = oxl_slice(grid, 2, rank - 1, rank, -1);
  return oxl_set_reshaped(
      l, 0,
      oxl_sample(l, oxl_input(l, 0), in_axis_order, (oxl_view){0}, *(const oxl_sampling *)attrs));
}

/* ---- AffineGrid ---- */

OXL_INFER(infer_affine_grid) {
  oxl_shape size;
  OXL_TRY(oxl_expect_rank(c, 0, 3, 3));
  OXL_TRY(oxl_get_shape(c, "size", &size));
  if (size.rank != 4 && size.rank != 5)
    return oxl_reject(c, "size has %d items, but must have 4 or 5", size.rank);
  OXL_TRY(oxl_expect_shape(c, 0, OXL_SHAPE(size.dims[0], size.rank - 2, size.rank - 1)));
  oxl_shape shape = OXL_SHAPE(oxl_dim_merge(oxl_input_shape(c, 0)->dims[0], size.dims[0]));
  oxl_append_dims(&shape, &size, 2, size.rank);
  oxl_append_dim(&shape, size.rank - 2);
  return oxl_set_shape(c, 0, &shape);
}

/* Each coordinate is a plane of its own in memory, which keeps the loops long. */
OXL_LOWER(lower_affine_grid) {
  const oxl_shape *shape = oxl_result_shape(l, 0);
  bool aligned = oxl_get_int(oxl_inferred(l), "align_corners");
  int rank = shape->rank - 2;
  oxl_view theta = oxl_wide_input(l, 0);
  while (theta.shape.rank <= shape->rank) theta = oxl_insert_axis(l, theta, 3);
  oxl_view grid = oxl_select(theta, 2, rank);
  for (int i = 0; i < rank; i++) {
    int64_t size = shape->dims[1 + i];
    double step = 2 / (double)oxl_max(1, size - aligned);
    oxl_view along = ramp(l, theta.dtype, size, aligned ? -1 : step / 2 - 1, step, i, rank);
    grid = oxl_ternary(l, OXL_MUL_ADD, oxl_select(theta, 2, rank - 1 - i), along, grid);
  }
  return oxl_set_result(l, 0, oxl_move_axis(grid, 1, rank + 1));
}

/* ---- DeformConv ---- */

enum { X, WEIGHTS, OFFSETS, BIAS, MASK };

OXL_INFER(infer_deform_conv) {
  const oxl_shape *w = oxl_input_shape(c, WEIGHTS);
  int64_t groups;
  oxl_shape shape = *oxl_input_shape(c, X);
  OXL_TRY(oxl_infer_convolution(c, WEIGHTS, BIAS, c->attrs, &shape));
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  OXL_TRY(oxl_get_groups(c, "offset_group", oxl_input_shape(c, X)->dims[1], "channels", &groups));
  shape.dims[1] = oxl_dim_mul(c->symbols, oxl_dim_span(c->symbols, w, 2, w->rank), groups);
  OXL_TRY(oxl_expect_shape(c, MASK, shape));
  shape.dims[1] = oxl_dim_mul(c->symbols, shape.dims[1], w->rank - 2);
  return oxl_expect_shape(c, OFFSETS, shape);
}

/* [maps, positions * taps, axes], in pixels. */
static oxl_view deformed_taps(oxl_lowering *l, const oxl_window *w, int64_t maps, int64_t positions,
                              int64_t taps) {
  oxl_view offsets = oxl_wide_input(l, OFFSETS);
  offsets = oxl_reshape(l, offsets, OXL_SHAPE(maps, taps, w->rank, positions));
  oxl_view all = oxl_allocate(l, offsets.dtype, OXL_SHAPE(maps, w->rank, positions, taps));
  oxl_shape places = {w->rank}, window = {w->rank};
  memcpy(places.dims, w->output, (size_t)w->rank * sizeof(int64_t));
  memcpy(window.dims, w->size, (size_t)w->rank * sizeof(int64_t));
  for (int i = 0; i < w->rank; i++) {
    oxl_view corner = ramp(l, all.dtype, w->output[i], (double)-w->pad_before[i],
                           (double)w->stride[i], i, w->rank);
    oxl_view tap = ramp(l, all.dtype, w->size[i], 0, (double)w->dilation[i], i, w->rank);
    corner = oxl_reshape(l, oxl_broadcast(corner, &places), OXL_SHAPE(positions));
    tap = oxl_reshape(l, oxl_broadcast(tap, &window), OXL_SHAPE(taps, 1));
    oxl_view moved = oxl_add(l, oxl_select(offsets, 2, i), oxl_add(l, corner, tap));
    oxl_copy_into(l, oxl_move_axis(oxl_select(all, 1, i), 1, 2), moved);
  }
  return oxl_reshape(l, oxl_move_axis(all, 1, 3), OXL_SHAPE(maps, positions * taps, w->rank));
}

/* Samples every tap of every window into one long row, and convolves that a window at a time. */
OXL_LOWER(lower_deform_conv) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_view x = oxl_input(l, X), weights = oxl_input(l, WEIGHTS), mask = oxl_input(l, MASK);
  int64_t images = x.shape.dims[0], channels = x.shape.dims[1];
  int64_t groups = oxl_get_int(c, "offset_group"), maps = images * groups;
  int64_t positions = oxl_shape_span(oxl_result_shape(l, 0), 2, x.shape.rank);
  int64_t taps = oxl_shape_span(&weights.shape, 2, x.shape.rank);
  oxl_shape grouped = x.shape;
  grouped.dims[0] = maps;
  grouped.dims[1] /= groups;
  if (oxl_is_present(&mask))
    mask = oxl_move_axis(oxl_reshape(l, mask, OXL_SHAPE(maps, taps, positions)), 1, 2);
  oxl_view coordinates = deformed_taps(l, attrs, maps, positions, taps);
  oxl_view row = oxl_sample(l, oxl_reshape(l, x, grouped), coordinates, mask,
                            (oxl_sampling){OXL_LINEAR, OXL_OUTSIDE_ZERO, OXL_IN_PIXELS});
  row = oxl_reshape(l, row, OXL_SHAPE(images, groups, grouped.dims[1], positions * taps));
  row = oxl_reshape(l, oxl_move_axis(row, 3, 1), OXL_SHAPE(images, positions * taps, channels));
  weights = oxl_reshape(l, weights, OXL_SHAPE(weights.shape.dims[0], weights.shape.dims[1], taps));
  oxl_window each = {1, {taps}, {taps}, {1}, .output = {positions}};
  oxl_view y = oxl_convolve(l, oxl_move_axis(row, 2, 1), weights, oxl_get_int(c, "group"), &each);
  return oxl_set_reshaped(l, 0, oxl_add_bias(l, y, BIAS));
}

static const oxl_op ops[] = {
    {"GridSample", .attrs_size = sizeof(oxl_sampling), .parse = parse_grid_sample,
     .infer = infer_grid_sample, .lower = lower_grid_sample,
     OXL_ABOUT(PICTURES, "Reads a picture at given coordinates, which warps it.")},
    {"AffineGrid", .infer = infer_affine_grid, .lower = lower_affine_grid,
     OXL_ABOUT(PICTURES,
               "Makes the coordinates with which GridSample rotates, scales or shifts a picture.")},
    {"DeformConv", .attrs_size = sizeof(oxl_window), .infer = infer_deform_conv,
     .lower = lower_deform_conv,
     OXL_ABOUT(MATRICES, "A convolution whose filters look at places shifted by given offsets.")},
};
OXL_FAMILY(warping, ops);
