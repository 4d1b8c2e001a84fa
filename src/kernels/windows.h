/* Sliding windows, and the depthwise convolution of float32 maps with adjacent channels. */
#ifndef OXL_KERNELS_WINDOWS_H
#define OXL_KERNELS_WINDOWS_H

#include "kernels/epilogue.h"

enum { OXL_MAX_WINDOW_RANK = OXL_MAX_RANK - 2 };

typedef struct {
  int64_t input, output, size, stride, dilation, pad_before, pad_after;
  int64_t input_stride; /* In memory. */
} oxl_window_axis;

/* The taps [begin, end) of a window that fall within [low, high) of the input. */
typedef struct {
  int64_t origin, begin, end;
} oxl_taps;

OXL_INLINE oxl_taps oxl_taps_within(const oxl_window_axis *axis, int64_t position, int64_t low,
                                    int64_t high) {
  oxl_taps taps = {position * axis->stride - axis->pad_before, 0, axis->size};
  if (taps.origin < low) taps.begin = oxl_ceil_div(low - taps.origin, axis->dilation);
  if (taps.origin + (axis->size - 1) * axis->dilation >= high)
    taps.end = oxl_ceil_div(oxl_max(0, high - taps.origin), axis->dilation);
  taps.begin = oxl_min(taps.begin, taps.end);
  return taps;
}

/* Operands: the input; the weights, packed one vector wide; then the epilogue's, whose batch is
 * images by output rows. Its only addend is a bias. */
typedef struct {
  oxl_batch batch;
  oxl_window_axis y, x;
  int64_t channels, image_stride;
  int64_t group; /* Channels that mix. More than one must divide a vector, in a plain 3x3 window. */
  int64_t pieces_per_row, piece_width; /* Only a very long row is cut up. */
  int64_t band, block; /* The rows and the channels that are worked through together. */
  oxl_split pieces;
  oxl_epilogue epilogue;
} oxl_depthwise_params;

enum { OXL_DEPTHWISE_OWN_OPERANDS = 2, OXL_DEPTHWISE_TILE = 7, OXL_DEPTHWISE_BLOCK = 160 };

typedef enum OXL_32_BITS {
  OXL_POOL_MAX,
  OXL_POOL_MEAN,
  OXL_POOL_MEAN_WITH_PADDING,
  OXL_POOL_SUM
} oxl_pooling;

extern const oxl_kernel oxl_kernel_depthwise;

#endif
