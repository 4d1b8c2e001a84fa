/* Chooses whether a convolution is worth Winograd's method, and with which tile. */
#include "kernels/winograd.h"

#include <stddef.h>

#include "lower/products.h"

/* Costs count multiply-adds of one float. */
enum {
  LEAST_CHANNELS = 8,
  TRANSFORM_COST = 20, /* For each point of a tile, in each channel and each filter. */
  FETCH_COST = 14,     /* Of a weight from memory, which goes on while others are in use. */
  CACHED_FLOATS = 160 << 10,
  SMALL_BLOCK = 48, /* Tiles in a task. */
  LARGE_BLOCK = 72
};

static int64_t tile_count(oxl_winograd_tile tile, const oxl_winograd_params *p) {
  return p->batch.dims[0] * oxl_ceil_div(p->y.output, tile.height) *
         oxl_ceil_div(p->x.output, tile.width);
}

static double product_cost(double rows, double weights) {
  return weights * (rows > FETCH_COST ? rows + 1 : FETCH_COST + rows / FETCH_COST);
}

/* Leaves the tile at 0 if the direct way is as good. The thread count plays no part, since it
 * must not change the results. */
static void choose_tile(oxl_winograd_params *p, int64_t filters, int64_t lanes) {
  static const oxl_winograd_tile tiles[] = {{2, 2}, {2, 4}, {4, 4}};
  double pairs = (double)p->channels * (double)filters;
  if (filters == lanes) pairs *= 4.0 / 3; /* A product one vector wide waits for its loads. */
  double least = 0.85 * product_cost((double)tile_count((oxl_winograd_tile){1, 1}, p),
                                     pairs * (double)(p->y.size * p->x.size));
  for (size_t i = 0; i < OXL_COUNT(tiles); i++) {
    double count = (double)tile_count(tiles[i], p), points = (double)oxl_winograd_points(tiles[i]);
    double cost = product_cost(count, points * pairs) +
                  count * points * (double)(p->channels + filters) * TRANSFORM_COST;
    if (cost >= least) continue;
    least = cost;
    p->tile = tiles[i];
  }
}

static void plan_tasks(const oxl_lowering *l, oxl_winograd_params *p, int64_t filters) {
  int64_t tiles = tile_count(p->tile, p), points = oxl_winograd_points(p->tile);
  int64_t width = oxl_isa_panel_width(l->target.isa), panels = oxl_ceil_div(filters, width);
  int64_t wanted =
      oxl_min(l->target.threads,
              oxl_split_tasks(oxl_split_work(l, tiles * filters, points * p->channels / 2)));
  /* Weights that do not stay in the cache had better pass by few blocks of tiles. */
  bool cached = points * p->channels * filters <= oxl_fit_to_cache(&l->target, CACHED_FLOATS);
  int64_t blocks =
      oxl_ceil_div(tiles, cached ? oxl_fit_to_cache(&l->target, SMALL_BLOCK) : LARGE_BLOCK);
  int64_t col_tasks = cached || blocks >= 2 * wanted ? 1 : oxl_min(panels, wanted);
  blocks = oxl_round_up(blocks, oxl_ceil_div(wanted, col_tasks));
  p->tiles =
      (oxl_split){tiles, oxl_round_up(oxl_ceil_div(tiles, blocks), tiles / blocks > 24 ? 6 : 2)};
  p->filters = (oxl_split){filters, oxl_ceil_div(panels, col_tasks) * width};
}

static bool suits(const oxl_window_axis *axis) {
  return axis->size == 3 && axis->stride == 1 && axis->dilation == 1;
}

static oxl_view transformed(oxl_lowering *l, oxl_view weights, const oxl_winograd_params *p) {
  oxl_winograd_weights_params params = {p->tile,
                                        p->filters.count,
                                        p->channels,
                                        weights.dtype,
                                        oxl_isa_panel_width(l->target.isa),
                                        oxl_isa_lanes(l->target.isa)};
  int64_t columns = oxl_round_up(params.filters, params.lanes);
  oxl_view operands[] = {
      {OXL_F32, .shape = OXL_SHAPE(oxl_winograd_points(p->tile) * p->channels * columns)}, weights};
  return oxl_derive(l, (oxl_call){&oxl_kernel_winograd_weights, &params, sizeof params, operands, 2,
                                  oxl_ceil_div(params.filters, params.width)});
}

bool oxl_convolve_by_winograd(oxl_lowering *l, oxl_view x, oxl_view weights, const oxl_window *w,
                              oxl_view *result) {
  int64_t images = x.shape.dims[0], filters = weights.shape.dims[0];
  oxl_winograd_params plan = {.batch = {2, {images}},
                              .y = oxl_window_axis_from_end(w, &x, 1),
                              .x = oxl_window_axis_from_end(w, &x, 0),
                              .channels = x.shape.dims[1]};
  if (!l->binding->plan->optimized || w->rank > 2 || plan.channels < LEAST_CHANNELS ||
      4 * filters <= oxl_isa_lanes(l->target.isa) || !suits(&plan.x) || !suits(&plan.y) ||
      !oxl_buffer_of(l, &weights)->is_weight || !oxl_is_dense(&weights))
    return false;
  int64_t lanes = oxl_isa_lanes(l->target.isa);
  choose_tile(&plan, oxl_round_up(filters, lanes), lanes);
  oxl_winograd_params *p = plan.tile.width ? oxl_lowering_alloc(l, 1, sizeof *p) : NULL;
  if (!p) return false;
  *p = plan;
  x = oxl_channels_last(l, x);
  p->y = oxl_window_axis_from_end(w, &x, 1);
  p->x = oxl_window_axis_from_end(w, &x, 0);
  p->batch.dims[1] = p->y.output;
  p->image_stride = x.strides[0];
  plan_tasks(l, p, filters);
  oxl_anchor anchor = {.kernel = &oxl_kernel_winograd,
                       .params = p,
                       .params_size = sizeof *p,
                       .epilogue_offset = offsetof(oxl_winograd_params, epilogue),
                       .own_scratch = oxl_winograd_scratch(p, oxl_isa_panel_width(l->target.isa)),
                       .operand_count = OXL_WINOGRAD_OWN_OPERANDS,
                       .tasks = oxl_split_tasks(p->tiles) * oxl_split_tasks(p->filters),
                       .channels_last = true,
                       .space = OXL_SHAPE(images, p->y.output, p->x.output, filters)};
  *result = oxl_defer_anchor(l, *result, anchor, (oxl_view[]){x, transformed(l, weights, p)});
  return true;
}
