/* Convolution with a 3x3 window and a stride of 1, by Winograd's minimal filtering. Along an axis,
 * a tile of 2 or 4 outputs takes 4 or 6 products where the direct way takes 6 or 12. */
#ifndef OXL_KERNELS_WINOGRAD_H
#define OXL_KERNELS_WINOGRAD_H

#include "kernels/windows.h"

/* Outputs per tile. */
typedef struct {
  int64_t height, width;
} oxl_winograd_tile;

static inline int64_t oxl_winograd_span(int64_t outputs) { return outputs + 2; }
static inline int64_t oxl_winograd_points(oxl_winograd_tile tile) {
  return oxl_winograd_span(tile.height) * oxl_winograd_span(tile.width);
}

/* Operands: the result, which is a packed matrix of points * channels rows; then dense weights,
 * [filters, channels, window], at any alignment. A task is a panel. */
typedef struct {
  oxl_winograd_tile tile;
  int64_t filters, channels, dtype, width, lanes;
} oxl_winograd_weights_params;

/* Operands: the input, with adjacent channels and no border; the weights; then the epilogue's,
 * whose batch is images by output rows. */
typedef struct {
  oxl_batch batch;
  oxl_window_axis y, x;
  oxl_winograd_tile tile;
  int64_t channels, image_stride;
  oxl_split tiles, filters;
  oxl_epilogue epilogue;
} oxl_winograd_params;

enum { OXL_WINOGRAD_OWN_OPERANDS = 2 };

/* Floats from one tile's points to the next tile's, uneven so that they use all of the cache. */
static inline int64_t oxl_winograd_pitch(oxl_winograd_tile tile, int64_t width) {
  return oxl_round_up(oxl_winograd_points(tile) * oxl_round_up(width, 16), 32) + 16;
}
static inline size_t oxl_winograd_scratch(const oxl_winograd_params *p, int64_t panel_width) {
  int64_t each =
      oxl_winograd_pitch(p->tile, p->channels) + oxl_winograd_pitch(p->tile, panel_width);
  return (size_t)(p->tiles.per_task * each) * sizeof(float);
}

extern const oxl_kernel oxl_kernel_winograd_weights, oxl_kernel_winograd;

#endif
