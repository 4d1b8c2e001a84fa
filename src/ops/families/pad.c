/* Pad. A negative amount crops, and cropping comes first. */
#include "ops/kit.h"

enum { CONSTANT, REFLECT, EDGE, WRAP };

typedef struct {
  int mode;
  oxl_dim before[OXL_MAX_RANK], after[OXL_MAX_RANK];
} pad_attrs;

static oxl_status parse_pad(oxl_inference *c, void *attrs) {
  return oxl_get_choice(c, "mode", "constant|reflect|edge|wrap", &((pad_attrs *)attrs)->mode);
}

/* What cropping leaves of an axis. */
static int64_t kept_size(int64_t size, int64_t before, int64_t after) {
  return oxl_max(size + oxl_min(before, 0) + oxl_min(after, 0), 0);
}

static oxl_status check_amounts(const oxl_inference *c, const pad_attrs *a, int axis) {
  oxl_dim size = oxl_input_shape(c, 0)->dims[axis], before = a->before[axis],
          after = a->after[axis];
  if (!oxl_shape_is_numeric(&OXL_SHAPE(size, before, after))) return OXL_OK;
  if (oxl_max(before, after) > OXL_MAX_ELEMENTS || oxl_min(before, after) < -OXL_MAX_ELEMENTS)
    return oxl_reject(c, "the padding of axis %d is past the limit of 2^40", axis);
  if (a->mode != CONSTANT && !kept_size(size, before, after) && size + before + after > 0)
    return oxl_reject(c, "axis %d has no elements to pad it with", axis);
  return OXL_OK;
}

OXL_INFER(infer_pad) {
  pad_attrs *a = c->attrs;
  oxl_shape shape = *oxl_input_shape(c, 0);
  oxl_axes axes = oxl_axis_range(0, shape.rank);
  oxl_list pads, named;
  OXL_TRY(oxl_set_rank(c, 0, shape.rank));
  OXL_TRY(oxl_expect_scalar_or_empty(c, 2));
  OXL_TRY(oxl_get_dims(c, c->node->opset < 2 ? "paddings" : "pads", &pads));
  OXL_TRY(oxl_get_numbers(c, "axes", &named));
  if (named.items) OXL_TRY(oxl_resolve_axes(c, named, shape.rank, &axes));
  if (pads.count != 2 * axes.count)
    return oxl_reject(c, "pads has %d items, but %d axes need %d", pads.count, axes.count,
                      2 * axes.count);
  for (int i = 0; i < axes.count; i++) {
    int axis = axes.items[i];
    a->before[axis] = pads.items[i];
    a->after[axis] = pads.items[axes.count + i];
    OXL_TRY(check_amounts(c, a, axis));
    oxl_dim added = oxl_dim_add(c->symbols, a->before[axis], a->after[axis]);
    shape.dims[axis] = oxl_dim_add(c->symbols, shape.dims[axis], added);
  }
  return oxl_set_shape(c, 0, &shape);
}

static oxl_view fill_value(oxl_lowering *l, oxl_dtype dtype) {
  static const int64_t zero[2]; /* In every type: 0, false or the empty string. */
  const oxl_inference *c = oxl_inferred(l);
  if (c->node->opset < 11) return oxl_scalar(l, dtype, oxl_get_float(c, "value"));
  oxl_view given = oxl_scalar_input(l, 2);
  return oxl_is_present(&given) ? given : oxl_literal(l, dtype, (oxl_shape){0}, zero);
}

/* The `count` elements from position `first` on, all of which lie off one end of the axis. */
static oxl_view border(oxl_lowering *l, oxl_view x, int axis, int mode, int64_t first,
                       int64_t count) {
  int64_t size = x.shape.dims[axis];
  if (mode == EDGE || size == 1) return oxl_slice(x, axis, first < 0 ? 0 : size - 1, 1, 1);
  int64_t period = mode == WRAP ? size : 2 * (size - 1);
  if (mode == WRAP && count <= size)
    return oxl_slice(x, axis, first < 0 ? size + first : 0, count, 1);
  if (count < size) return oxl_slice(x, axis, first < 0 ? -first : size - 2, count, -1);
  /* It goes round more than once. */
  oxl_view at = oxl_plus(l, oxl_iota(l, count), (double)(first % period + period));
  oxl_view cycle = oxl_like(l, at, (double)period);
  at = oxl_sub(l, at, oxl_mul(l, oxl_div(l, at, cycle), cycle));
  if (mode == REFLECT) at = oxl_binary(l, OXL_MIN, at, oxl_sub(l, cycle, at));
  return oxl_gather(l, x, axis, at);
}

/* x goes in the middle. Each axis in turn then gets its borders from what is filled so far. */
static oxl_view extend(oxl_lowering *l, oxl_view x, int mode, const int64_t *before,
                       const int64_t *after) {
  oxl_view y = oxl_allocate_like(l, x.dtype, *oxl_result_shape(l, 0), x), filled = y;
  for (int i = 0; i < x.shape.rank; i++)
    filled = oxl_slice(filled, i, before[i], x.shape.dims[i], 1);
  oxl_copy_into(l, filled, x);
  for (int i = x.shape.rank - 1; i >= 0; i--) {
    int64_t size = x.shape.dims[i];
    if (before[i])
      oxl_copy_into(l, oxl_slice(filled, i, -before[i], before[i], 1),
                    border(l, filled, i, mode, -before[i], before[i]));
    if (after[i])
      oxl_copy_into(l, oxl_slice(filled, i, size, after[i], 1),
                    border(l, filled, i, mode, size, after[i]));
    filled = oxl_slice(filled, i, -before[i], y.shape.dims[i], 1);
  }
  return y;
}

OXL_LOWER(lower_pad) {
  const pad_attrs *a = attrs;
  oxl_view x = oxl_input(l, 0);
  int64_t before[OXL_MAX_RANK] = {0}, after[OXL_MAX_RANK] = {0};
  for (int i = 0; i < x.shape.rank; i++) {
    int64_t kept = kept_size(x.shape.dims[i], a->before[i], a->after[i]);
    if (!kept)
      return oxl_set_result(l, 0, oxl_broadcast(fill_value(l, x.dtype), oxl_result_shape(l, 0)));
    x = oxl_slice(x, i, oxl_max(-a->before[i], 0), kept, 1);
    before[i] = oxl_max(a->before[i], 0);
    after[i] = oxl_max(a->after[i], 0);
  }
  if (a->mode == CONSTANT)
    return oxl_set_result(l, 0, oxl_pad(l, x, before, after, fill_value(l, x.dtype)));
  return oxl_set_result(l, 0, extend(l, x, a->mode, before, after));
}

/* The odd element is cropped from, or added at, the far end. */
OXL_INFER(infer_center_crop_pad) {
  pad_attrs *a = c->attrs;
  oxl_shape shape = *oxl_input_shape(c, 0), asked;
  oxl_axes axes = oxl_axis_range(0, shape.rank);
  oxl_list named;
  OXL_TRY(oxl_set_rank(c, 0, shape.rank));
  OXL_TRY(oxl_get_numbers(c, "axes", &named));
  if (named.items) OXL_TRY(oxl_resolve_axes(c, named, shape.rank, &axes));
  OXL_TRY(oxl_get_shape(c, "shape", &asked));
  if (asked.rank != axes.count)
    return oxl_reject(c, "shape has %d items, but there are %d axes", asked.rank, axes.count);
  for (int i = 0; i < axes.count; i++) {
    int axis = axes.items[i];
    oxl_dim added = oxl_dim_sub(c->symbols, asked.dims[i], shape.dims[axis]);
    a->before[axis] = added / 2;
    a->after[axis] = added - added / 2;
    shape.dims[axis] = asked.dims[i];
  }
  return oxl_set_shape(c, 0, &shape);
}

static const oxl_op ops[] = {
    {"CenterCropPad", .attrs_size = sizeof(pad_attrs), .infer = infer_center_crop_pad,
     .lower = lower_pad,
     OXL_ABOUT(SHAPES, "Crops or pads around the centre, to reach a given size.")},
    {"Pad", .attrs_size = sizeof(pad_attrs), .parse = parse_pad, .infer = infer_pad,
     .lower = lower_pad,
     OXL_ABOUT(SHAPES,
               "Adds a border around the input: a constant, a mirror image or the edge repeated.")},
};
OXL_FAMILY(pad, ops);
