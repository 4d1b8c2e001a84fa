/* What detectors do with their boxes: RoiAlign, MaxRoiPool and NonMaxSuppression. */
#include <stdio.h>

#include "kernels/suppression.h"
#include "ops/kit.h"
#include "ops/sliding.h"

/* ---- Regions ---- */

enum { MOST_SAMPLES = 1024 };

static oxl_status parse_roi_align(oxl_inference *c, void *attrs) {
  oxl_regions_params *p = attrs;
  int maximum, legacy = 1;
  OXL_TRY(oxl_get_choice(c, "mode", "avg|max", &maximum));
  if (c->node->opset >= 16)
    OXL_TRY(oxl_get_choice(c, "coordinate_transformation_mode", "half_pixel|output_half_pixel",
                           &legacy));
  *p = (oxl_regions_params){.pooling = maximum ? OXL_REGION_MAX : OXL_REGION_MEAN,
                            .half_pixel = !legacy,
                            .scale = oxl_get_float(c, "spatial_scale"),
                            .samples = oxl_max(0, oxl_get_int(c, "sampling_ratio")),
                            .bin_rows = oxl_get_int(c, "output_height"),
                            .bin_columns = oxl_get_int(c, "output_width")};
  if (p->samples > MOST_SAMPLES)
    return oxl_fail(c->err, OXL_OVER_LIMIT, "sampling_ratio is %" PRId64 "; the limit is %d",
                    p->samples, MOST_SAMPLES);
  return OXL_OK;
}

static oxl_status parse_max_roi_pool(oxl_inference *c, void *attrs) {
  int64_t bins[2];
  OXL_TRY(oxl_get_window_items(c, "pooled_shape", 2, 1, bins));
  *(oxl_regions_params *)attrs = (oxl_regions_params){.pooling = OXL_REGION_MAX_OF_PIXELS,
                                                      .scale = oxl_get_float(c, "spatial_scale"),
                                                      .bin_rows = bins[0],
                                                      .bin_columns = bins[1]};
  return OXL_OK;
}

OXL_INFER(infer_regions) {
  const oxl_regions_params *p = attrs;
  if (oxl_min(p->bin_rows, p->bin_columns) < 1)
    return oxl_reject(c, "the output is %" PRId64 " by %" PRId64 ", but must be at least 1 by 1",
                      p->bin_rows, p->bin_columns);
  OXL_TRY(oxl_expect_rank(c, 0, 4, 4));
  OXL_TRY(oxl_expect_rank(c, 1, 2, 2));
  oxl_dim regions = oxl_input_shape(c, 1)->dims[0];
  OXL_TRY(oxl_expect_shape(c, 1, OXL_SHAPE(regions, oxl_has_input(c, 2) ? 4 : 5)));
  OXL_TRY(oxl_expect_shape(c, 2, OXL_SHAPE(regions)));
  return oxl_set_shape(
      c, 0, &OXL_SHAPE(regions, oxl_input_shape(c, 0)->dims[1], p->bin_rows, p->bin_columns));
}

OXL_LOWER(lower_regions) {
  oxl_regions_params p = *(const oxl_regions_params *)attrs;
  oxl_view x = oxl_input(l, 0), corners = oxl_input(l, 1), images = oxl_input(l, 2);
  if (!oxl_is_present(&images)) {
    images = oxl_select(corners, 1, 0);
    corners = oxl_slice(corners, 1, 1, 4, 1);
  }
  oxl_dtype dtype = oxl_real_type(x.dtype);
  int64_t regions = corners.shape.dims[0], channels = x.shape.dims[1], taps_per_bin = 16;
  int64_t rows = regions * p.bin_rows;
  x = oxl_sampled_maps(l, x, dtype, (double)(rows * p.bin_columns * taps_per_bin));
  oxl_view operands[] = {
      oxl_allocate(l, dtype, OXL_SHAPE(regions, p.bin_rows, p.bin_columns, channels)), x,
      oxl_dense(l, oxl_cast(l, corners, dtype)), oxl_dense(l, oxl_cast(l, images, OXL_I64))};
  p.wide = dtype == OXL_F64;
  memcpy(p.dims, x.shape.dims, sizeof p.dims);
  memcpy(p.strides, x.strides, sizeof p.strides);
  p.rows = oxl_split_work(l, rows, p.bin_columns * taps_per_bin * (channels + 16));
  char fault[80];
  snprintf(fault, sizeof fault, "is out of range for a batch of %" PRId64, p.dims[0]);
  oxl_call_kernel(
      l, &(oxl_call){&oxl_kernel_pool_regions, &p, sizeof p, operands, 4, oxl_split_tasks(p.rows),
                     .fault_subject = "batch index", .fault = fault});
  return oxl_set_result(l, 0, oxl_move_axis(operands[0], 3, 1));
}

/* ---- NonMaxSuppression ---- */

enum { BOXES, SCORES, MOST, MOST_OVERLAP, LEAST_SCORE };

static bool is_given(const oxl_inference *c, int index) {
  const oxl_shape *shape = oxl_input_shape(c, index);
  return oxl_has_input(c, index) && !(shape->rank == 1 && shape->dims[0] == 0);
}

static oxl_status read_limits(oxl_inference *c, oxl_suppress_params *p) {
  double limits[LEAST_SCORE + 1] = {0};
  oxl_want_inputs(c, MOST);
  for (int i = MOST; i <= LEAST_SCORE; i++)
    if (is_given(c, i)) OXL_TRY(oxl_input_scalar(c, i, &limits[i]));
  if (!(limits[MOST_OVERLAP] >= 0 && limits[MOST_OVERLAP] <= 1))
    return oxl_reject(c, "iou_threshold is %g, but must be from 0 to 1", limits[MOST_OVERLAP]);
  p->most = (int64_t)fmin(fmax(limits[MOST], 0), INT32_MAX);
  p->most_overlap = (float)limits[MOST_OVERLAP];
  p->has_least_score = is_given(c, LEAST_SCORE);
  p->least_score = (float)limits[LEAST_SCORE];
  return OXL_OK;
}

OXL_INFER(infer_suppression) {
  oxl_suppress_params *p = c->attrs;
  const oxl_shape *scores = oxl_input_shape(c, SCORES);
  int64_t format = oxl_get_int(c, "center_point_box");
  if (format != 0 && format != 1)
    return oxl_fail(c->err, OXL_BAD_MODEL, "center_point_box is %" PRId64 ", but must be 0 or 1",
                    format);
  p->centered = format;
  oxl_set_dtype(c, 0, OXL_I64);
  OXL_TRY(oxl_set_shape(c, 0, &OXL_SHAPE(oxl_dim_unknown(c->symbols), 3)));
  OXL_TRY(oxl_expect_rank(c, BOXES, 3, 3));
  OXL_TRY(oxl_expect_rank(c, SCORES, 3, 3));
  if (scores->rank == 3)
    OXL_TRY(oxl_expect_shape(c, BOXES, OXL_SHAPE(scores->dims[0], scores->dims[2], 4)));
  return read_limits(c, p);
}

OXL_LOWER(lower_suppression) {
  oxl_suppress_params p = *(const oxl_suppress_params *)attrs;
  oxl_view scores = oxl_dense(l, oxl_input(l, SCORES));
  p.classes = scores.shape.dims[1];
  p.boxes = scores.shape.dims[2];
  if (p.boxes > INT32_MAX) return oxl_refuse(l, OXL_OVER_LIMIT, "the limit is 2^31-1 boxes");
  p.most = oxl_min(p.most, p.boxes);
  int64_t lists = p.most ? oxl_shape_span(&scores.shape, 0, 2) : 0;
  p.lists = oxl_split_work(l, lists, p.boxes * 32);
  oxl_view chosen[] = {oxl_allocate(l, OXL_I64, OXL_SHAPE(lists, 1 + p.most)),
                       oxl_dense(l, oxl_input(l, BOXES)), scores};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_suppress, &p, sizeof p, chosen, 3,
                                 oxl_split_tasks(p.lists), oxl_suppress_scratch(&p)});
  oxl_view listed[] = {oxl_allocate(l, OXL_I64, OXL_SHAPE(lists * p.most, 3)),
                       oxl_allocate(l, OXL_I64, (oxl_shape){0}), chosen[0]};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_list_survivors, &p, sizeof p, listed, 3, 1});
  return oxl_set_bounded_result(l, 0, listed[0], 0, listed[1]);
}

#define REGIONS \
  .attrs_size = sizeof(oxl_regions_params), .infer = infer_regions, .lower = lower_regions

static const oxl_op ops[] = {
    {"RoiAlign", REGIONS, .parse = parse_roi_align,
     OXL_ABOUT(PICTURES, "Cuts regions out of feature maps and resamples each to one size.")},
    {"MaxRoiPool", REGIONS, .parse = parse_max_roi_pool,
     OXL_ABOUT(PICTURES,
               "Cuts regions out of feature maps and pools each to one size by maximum.")},
    {"NonMaxSuppression", .flags = OXL_OP_ANY_RANK, .attrs_size = sizeof(oxl_suppress_params),
     .infer = infer_suppression, .lower = lower_suppression,
     OXL_ABOUT(PICTURES, "Keeps the best of each cluster of overlapping boxes.")},
};
OXL_FAMILY(detection, ops);
