/* Kernels that read maps at other places than their pixels. Where there is a `wide`, the numbers
 * are float64 if it is set and else float32. */
#ifndef OXL_KERNELS_SAMPLING_H
#define OXL_KERNELS_SAMPLING_H

#include "kernels/kernel.h"

typedef enum OXL_32_BITS { OXL_NEAREST, OXL_LINEAR, OXL_CUBIC } oxl_interpolation;

typedef struct {
  int64_t offset; /* In elements. */
  double weight;
} oxl_tap;

/* Keys' cubic, at a distance that is not negative. */
static inline double oxl_cubic_weight(double distance, double a) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * a : 0;
}

/* Copies blocks of bytes, choosing along each axis by a table. Operands: the dense result; the
 * input; then for each axis the int64 index of each position, or NULL to keep the positions. The
 * last axis has a table. */
typedef struct {
  int rank;
  int64_t dims[OXL_MAX_RANK], byte_strides[OXL_MAX_RANK]; /* Of the result; of the input. */
  int64_t block_bytes;
  oxl_split rows;
} oxl_pick_params;

/* Dense [outer, input, inner] to [outer, output, inner]. Operands: the result; the input;
 * oxl_tap[output][taps]. */
typedef struct {
  bool wide;
  int64_t input, output, inner, taps;
  oxl_split positions; /* outer by output */
} oxl_resample_params;

typedef enum OXL_32_BITS { OXL_OUTSIDE_ZERO, OXL_OUTSIDE_BORDER, OXL_OUTSIDE_REFLECT } oxl_outside;
typedef enum OXL_32_BITS {
  OXL_IN_PIXELS,
  OXL_EDGE_TO_EDGE,    /* -1 and 1 are the outer edges of the first and last pixels. */
  OXL_CENTER_TO_CENTER /* They are their centers. */
} oxl_units;

typedef struct {
  oxl_interpolation interpolation;
  oxl_outside outside;
  oxl_units units;
} oxl_sampling;

/* Operands: the dense result [images, points, channels]; the maps; the coordinates [images, points,
 * rank], in the order of the axes; a dense factor [images, points], or NULL. */
typedef struct {
  oxl_sampling how;
  bool wide;
  int rank;
  int64_t dims[OXL_MAX_RANK], strides[OXL_MAX_RANK]; /* Of a map's spatial axes. */
  int64_t channels, channel_stride, image_stride;
  int64_t points_per_image, coordinate_strides[3];
  oxl_split points;
} oxl_sample_params;

/* Operands: the dense result [regions, rows, columns, channels]; the maps; dense corners
 * [regions, 4], as x1, y1, x2, y2; each region's image as int64; a fault, for a bad image. */
typedef enum OXL_32_BITS {
  OXL_REGION_MEAN,
  OXL_REGION_MAX,
  OXL_REGION_MAX_OF_PIXELS
} oxl_region_pooling;

typedef struct {
  oxl_region_pooling pooling;
  bool wide, half_pixel;
  float scale;
  int64_t samples;             /* Along each side of a bin; 0 for about one a pixel. */
  int64_t dims[4], strides[4]; /* Of the maps: images, channels, height, width. */
  int64_t bin_rows, bin_columns;
  oxl_split rows; /* Regions by rows of bins. */
} oxl_regions_params;

extern const oxl_kernel oxl_kernel_pick, oxl_kernel_resample, oxl_kernel_sample,
    oxl_kernel_pool_regions;

#endif
