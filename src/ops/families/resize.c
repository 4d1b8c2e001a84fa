/* Resize and Upsample. Each axis gets a table of the pixels that its positions read. */
#include "ops/kit.h"

enum {
  HALF_PIXEL,
  HALF_PIXEL_SYMMETRIC,
  PYTORCH_HALF_PIXEL,
  ALIGN_CORNERS,
  ASYMMETRIC,
  TF_HALF_PIXEL_FOR_NN,
  TF_CROP_AND_RESIZE
};
enum { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL, BY_DIRECTION };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };
enum { LONGEST_AXIS = 1 << 28 }; /* Its table takes gigabytes. */

typedef struct {
  int64_t input, output;
  double grown,
      original;      /* The scale is their ratio, kept apart so that whole results are exact. */
  double start, end; /* Of the region of interest. */
} resized_axis;

typedef struct {
  int interpolation, transform, rounding, policy;
  bool antialias, exclude_outside;
  bool by_scales;
  double cubic_a;
  resized_axis axes[OXL_MAX_RANK];
} resize_attrs;

/* ---- Attributes and shapes ---- */

static oxl_status parse_resize(oxl_inference *c, void *attrs) {
  resize_attrs *a = attrs;
  if (c->signature->since < 11) { /* The specification was silent; this is ONNX Runtime's way. */
    a->transform = ASYMMETRIC;
    a->rounding = BY_DIRECTION;
    return oxl_get_choice(c, "mode",
                          c->signature->since < 7 ? "nearest|bilinear" : "nearest|linear",
                          &a->interpolation);
  }
  a->antialias = oxl_get_int(c, "antialias");
  a->exclude_outside = oxl_get_int(c, "exclude_outside");
  a->cubic_a = oxl_get_float(c, "cubic_coeff_a");
  OXL_TRY(oxl_get_choice(c, "mode", "nearest|linear|cubic", &a->interpolation));
  OXL_TRY(oxl_get_choice(c, "nearest_mode", "round_prefer_floor|round_prefer_ceil|floor|ceil",
                         &a->rounding));
  OXL_TRY(
      oxl_get_choice(c, "keep_aspect_ratio_policy", "stretch|not_larger|not_smaller", &a->policy));
  return oxl_get_choice(c, "coordinate_transformation_mode",
                        "half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|"
                        "asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize",
                        &a->transform);
}

static oxl_status expect_items(const oxl_inference *c, const char *name, int64_t count,
                               int wanted) {
  if (count == wanted) return OXL_OK;
  return oxl_reject(c, "%s has %" PRId64 " items, but the input %s needs %d", name, count,
                    OXL_SHAPE_TEXT(c, oxl_input_shape(c, 0)), wanted);
}

static oxl_status get_reals(oxl_inference *c, int index, int count, double *items) {
  const oxl_tensor *tensor;
  OXL_TRY(oxl_input_tensor(c, index, &tensor));
  OXL_TRY(expect_items(c, oxl_input_name(c, index), oxl_tensor_count(tensor), count));
  for (int i = 0; i < count; i++) items[i] = oxl_tensor_double(tensor, i);
  return OXL_OK;
}

static oxl_status get_scales(oxl_inference *c, int count, double *scales) {
  int since = c->signature->since;
  if (since >= 9) return get_reals(c, since < 11 ? 1 : 2, count, scales);
  if (since < 7) {
    scales[0] = scales[1] = 1;
    scales[2] = oxl_get_float(c, "height_scale");
    scales[3] = oxl_get_float(c, "width_scale");
    return oxl_expect_rank(c, 0, 4, 4);
  }
  const oxl_attr *given = oxl_attr_find(c->node, "scales", OXL_ATTR_FLOATS);
  OXL_TRY(expect_items(c, "scales", given ? (int64_t)given->count : 0, count));
  for (int i = 0; given && i < count; i++) scales[i] = given->floats[i];
  return OXL_OK;
}

static oxl_dim scaled_size(oxl_inference *c, oxl_dim size, double scale) {
  for (int64_t divisor = 1; divisor <= 256; divisor *= 2) {
    double factor = scale * (double)divisor;
    if (factor == floor(factor))
      return oxl_dim_floor_div(c->symbols, oxl_dim_mul(c->symbols, size, (int64_t)factor), divisor);
  }
  if (!oxl_dim_is_number(size)) return oxl_dim_unknown(c->symbols);
  /* In the scale's own precision, where 10 times 0.7 is 7. */
  double product = (double)size * scale;
  return (int64_t)(product < 0x1p24 ? (float)product : product);
}

static oxl_status apply_scales(oxl_inference *c, resize_attrs *a, const oxl_axes *axes,
                               oxl_shape *shape) {
  double scales[OXL_MAX_RANK] = {0};
  OXL_TRY(get_scales(c, axes->count, scales));
  for (int i = 0; i < axes->count; i++) {
    int axis = axes->items[i];
    if (!(scales[i] > 0 && scales[i] <= (double)OXL_MAX_ELEMENTS))
      return oxl_reject(c, "a scale is %g, but must be above 0 and at most 2^40", scales[i]);
    a->axes[axis].grown = scales[i];
    shape->dims[axis] = scaled_size(c, oxl_input_shape(c, 0)->dims[axis], scales[i]);
  }
  return OXL_OK;
}

static oxl_status apply_sizes(oxl_inference *c, resize_attrs *a, const oxl_axes *axes,
                              oxl_shape *shape) {
  const oxl_dim *input = oxl_input_shape(c, 0)->dims;
  oxl_list sizes;
  OXL_TRY((a->policy == STRETCH ? oxl_get_dims : oxl_get_numbers)(c, "sizes", &sizes));
  OXL_TRY(expect_items(c, "sizes", sizes.count, axes->count));
  resized_axis ruling = {.grown = 1, .original = 1};
  for (int i = 0; i < axes->count; i++) {
    int axis = axes->items[i];
    oxl_dim size = sizes.items[i];
    if (oxl_dim_is_number(size) && (size < 0 || size > OXL_MAX_ELEMENTS))
      return oxl_reject(c, "sizes holds %" PRId64 ", but must be from 0 to 2^40", size);
    resized_axis *r = &a->axes[axis];
    r->grown = (double)size;
    r->original = input[axis] ? (double)input[axis] : 1;
    if (a->policy == STRETCH) shape->dims[axis] = size;
    if (a->policy != STRETCH && !oxl_dim_is_number(input[axis])) return OXL_NOT_KNOWN;
    bool smaller = r->grown * ruling.original < ruling.grown * r->original;
    if (i == 0 || smaller == (a->policy == NOT_LARGER)) ruling = *r;
  }
  for (int i = 0; a->policy != STRETCH && i < axes->count; i++) {
    int axis = axes->items[i];
    a->axes[axis] = ruling;
    double size = (double)input[axis] * ruling.grown / ruling.original;
    shape->dims[axis] = (int64_t)fmin(size + 0.5, 0x1p62);
  }
  return OXL_OK;
}

/* An empty tensor stands for an input that is left out. Gives 0 then, and -1 if it is not known. */
static int64_t item_count(const oxl_inference *c, int index) {
  const oxl_shape *shape = oxl_input_shape(c, index);
  if (!oxl_has_input(c, index)) return 0;
  return oxl_shape_is_numeric(shape) ? oxl_shape_count(shape) : -1;
}

static oxl_status choose_scales_or_sizes(oxl_inference *c, resize_attrs *a, int axis_count) {
  a->by_scales = true;
  if (c->signature->since < 11) return OXL_OK;
  int64_t scales = item_count(c, 2), sizes = item_count(c, 3);
  if (scales > 0 && sizes > 0) return oxl_reject(c, "both scales and sizes are given; give one");
  if (!scales && !sizes && axis_count) return oxl_reject(c, "neither scales nor sizes is given");
  a->by_scales = scales > 0 || (scales && !sizes);
  return scales < 0 && sizes < 0 ? OXL_NOT_KNOWN : OXL_OK;
}

static oxl_status read_region(oxl_inference *c, resize_attrs *a, const oxl_axes *axes) {
  double ends[2 * OXL_MAX_RANK] = {0};
  bool crops = a->transform == TF_CROP_AND_RESIZE && item_count(c, 1);
  if (crops) OXL_TRY(get_reals(c, 1, 2 * axes->count, ends));
  for (int i = 0; i < OXL_MAX_RANK; i++) a->axes[i].end = 1;
  for (int i = 0; crops && i < axes->count; i++) {
    a->axes[axes->items[i]].start = ends[i];
    a->axes[axes->items[i]].end = ends[axes->count + i];
    if (!isfinite(ends[i] - ends[axes->count + i]))
      return oxl_reject(c, "roi holds a number that is not finite");
  }
  return OXL_OK;
}

OXL_INFER(infer_resize) {
  resize_attrs *a = c->attrs;
  const oxl_shape *x = oxl_input_shape(c, 0);
  if (x->rank < 0) return OXL_NOT_KNOWN;
  oxl_axes axes = oxl_axis_range(0, x->rank);
  oxl_list named;
  OXL_TRY(oxl_get_numbers(c, "axes", &named));
  if (named.count) OXL_TRY(oxl_resolve_axes(c, named, x->rank, &axes));
  oxl_shape shape = *x;
  for (int i = 0; i < x->rank; i++) {
    a->axes[i].grown = a->axes[i].original = 1;
    if (axes.mask >> i & 1 && c->symbols) shape.dims[i] = oxl_dim_unknown(c->symbols);
  }
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  OXL_TRY(choose_scales_or_sizes(c, a, axes.count));
  OXL_TRY((a->by_scales ? apply_scales : apply_sizes)(c, a, &axes, &shape));
  for (int i = 0; i < x->rank; i++) {
    a->axes[i].input = x->dims[i];
    a->axes[i].output = shape.dims[i];
    if (x->dims[i] == 0 && oxl_dims_conflict(shape.dims[i], 0))
      return oxl_reject(c, "axis %d is empty, so it cannot be resized to %" PRId64, i,
                        shape.dims[i]);
    if (oxl_dims_conflict(x->dims[i], shape.dims[i]) && shape.dims[i] > LONGEST_AXIS)
      return oxl_fail(c->err, OXL_OVER_LIMIT,
                      "axis %d would have size %" PRId64 "; the limit is 2^28", i, shape.dims[i]);
  }
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  return read_region(c, a, &axes);
}

/* ---- Coordinates ---- */

static double source_of(const resize_attrs *a, const resized_axis *r, int64_t position) {
  double x = (double)position, last = (double)(r->input - 1);
  double length = (double)r->input * r->grown / r->original; /* Before it is made whole. */
  double centered = (x + 0.5) * r->original / r->grown;
  switch (a->transform) {
    case HALF_PIXEL_SYMMETRIC:
      return (double)r->input / 2 * (1 - (double)r->output / length) + centered - 0.5;
    case PYTORCH_HALF_PIXEL: return r->output > 1 ? centered - 0.5 : 0;
    case ALIGN_CORNERS: return r->output > 1 ? x * last / (length - 1) : 0;
    case ASYMMETRIC: return x * r->original / r->grown;
    case TF_HALF_PIXEL_FOR_NN: return centered;
    case TF_CROP_AND_RESIZE:
      if (r->output == 1) return (float)((r->start + r->end) / 2 * last);
      /* Rounded like the region, so that a position on the edge stays on it. */
      return (float)(r->start * last + x * (r->end - r->start) * last / (double)(r->output - 1));
    default: return centered - 0.5;
  }
}

static int64_t within(const resized_axis *r, double index) {
  return (int64_t)fmin(fmax(index, 0), (double)(r->input - 1));
}

static int64_t nearest_to(const resize_attrs *a, const resized_axis *r, double x) {
  if (a->by_scales && x < 0x1p20) x = (float)x; /* A scale is no more precise than that. */
  switch (a->rounding) {
    case PREFER_FLOOR: return within(r, ceil(x - 0.5));
    case PREFER_CEIL: return within(r, floor(x + 0.5));
    case FLOOR: return within(r, floor(x));
    case CEIL: return within(r, ceil(x));
    default: return within(r, r->grown < r->original ? ceil(x) : floor(x));
  }
}

/* The positions of an axis that are interpolated. Those around them are extrapolated. */
typedef struct {
  const resized_axis *axis;
  int64_t first, count;
  bool changes;
} stretch;

/* How many positions of a region come before the input; or with `past`, before those past it. */
static int64_t count_ahead(const resize_attrs *a, const resized_axis *r, bool past) {
  double last = (double)(r->input - 1);
  int64_t low = 0;
  for (int64_t high = r->output; low < high;) {
    int64_t middle = low + (high - low) / 2;
    double x = source_of(a, r, middle);
    bool is_ahead = r->end >= r->start ? (past ? x <= last : x < 0) : (past ? x >= 0 : x > last);
    if (is_ahead)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static stretch stretch_of(const resize_attrs *a, const resized_axis *r) {
  stretch s = {r, 0, r->output, r->input != r->output};
  if (a->transform == TF_CROP_AND_RESIZE) {
    s.changes |= r->start != 0 || r->end != 1;
    if (s.changes) s.first = count_ahead(a, r, false);
    if (s.changes) s.count = oxl_max(0, count_ahead(a, r, true) - s.first);
  }
  s.changes |= r->grown != r->original && r->input > 1;
  return s;
}

/* ---- Lowering. Here x is dense, with its axes in the order that they have in memory. ---- */

static void *new_table(oxl_lowering *l, int64_t count, size_t size) {
  void *table = oxl_arena_alloc(oxl_inferred(l)->arena, (size_t)count, size);
  if (!table) oxl_refuse(l, OXL_NO_MEMORY, "there is not enough memory for the coordinates");
  return table;
}

static oxl_view pick_nearest(oxl_lowering *l, const resize_attrs *a, oxl_view x,
                             const stretch *axes) {
  oxl_view operands[2 + OXL_MAX_RANK] = {{0}, x};
  int64_t size = (int64_t)oxl_dtype_size(x.dtype);
  oxl_pick_params p = {0};
  oxl_shape shape = x.shape;
  for (int i = 0; i < shape.rank; i++) {
    const stretch *s = &axes[i];
    shape.dims[i] = p.dims[i] = s->count;
    p.byte_strides[i] = oxl_shape_span(&x.shape, i + 1, shape.rank) * size;
    int64_t *table = s->changes ? new_table(l, s->count, sizeof *table) : NULL;
    if (!table) continue;
    for (int64_t k = 0; k < s->count; k++)
      table[k] = nearest_to(a, s->axis, source_of(a, s->axis, s->first + k));
    operands[2 + i] = oxl_literal(l, OXL_I64, OXL_SHAPE(s->count), table);
    p.rank = i + 1;
    p.block_bytes = p.byte_strides[i];
  }
  if (!p.rank) return x;
  operands[0] = oxl_allocate(l, x.dtype, shape);
  p.rows = oxl_split_work(l, oxl_shape_span(&shape, 0, p.rank - 1),
                          p.dims[p.rank - 1] * (4 + p.block_bytes / 4));
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_pick, &p, sizeof p, operands, 2 + p.rank,
                                 oxl_split_tasks(p.rows)});
  return operands[0];
}

/* `narrowing` is below 1 when antialiasing spreads the filter. */
static void fill_taps(const resize_attrs *a, const resized_axis *r, double x, double narrowing,
                      const oxl_resample_params *p, oxl_tap *taps) {
  double total = 0, first = floor(x) - (double)p->taps / 2 + 1;
  for (int64_t t = 0; t < p->taps; t++) {
    double index = first + (double)t, distance = fabs(index - x) * narrowing;
    double weight = a->interpolation == OXL_CUBIC ? oxl_cubic_weight(distance, a->cubic_a)
                                                  : fmax(1 - distance, 0);
    if (a->exclude_outside && (index < 0 || index >= (double)r->input)) weight = 0;
    taps[t] = (oxl_tap){within(r, index) * p->inner, weight};
    total += weight;
  }
  for (int64_t t = 0; total != 0 && t < p->taps; t++) taps[t].weight /= total;
}

static oxl_view interpolate_axis(oxl_lowering *l, const resize_attrs *a, oxl_view x, int axis,
                                 const stretch *s) {
  const resized_axis *r = s->axis;
  double narrowing = a->antialias ? fmin(r->grown / r->original, 1) : 1;
  oxl_resample_params p = {x.dtype == OXL_F64, r->input, s->count,
                           oxl_shape_span(&x.shape, axis + 1, x.shape.rank),
                           2 * (int64_t)ceil((a->interpolation == OXL_CUBIC ? 2 : 1) / narrowing)};
  oxl_shape shape = x.shape;
  shape.dims[axis] = s->count;
  oxl_view result = oxl_allocate(l, x.dtype, shape);
  oxl_tap *taps = new_table(l, s->count * p.taps, sizeof *taps);
  if (!taps) return result;
  for (int64_t k = 0; k < s->count; k++)
    fill_taps(a, r, source_of(a, r, s->first + k), narrowing, &p, taps + k * p.taps);
  oxl_view operands[] = {result, x, oxl_literal(l, OXL_I64, OXL_SHAPE(s->count, p.taps, 2), taps)};
  p.positions = oxl_split_work(l, oxl_shape_span(&shape, 0, axis + 1), p.taps * (p.inner + 4));
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_resample, &p, sizeof p, operands, 3,
                                 oxl_split_tasks(p.positions)});
  return result;
}

/* Integers round to the nearest, and stop at the ends of their range. */
static oxl_view to_type(oxl_lowering *l, oxl_view x, oxl_dtype dtype) {
  if (oxl_dtype_is_float(dtype)) return oxl_cast(l, x, dtype);
  bool is_signed = oxl_dtype_is_integer(dtype) && !oxl_dtype_is_unsigned(dtype);
  double past = dtype == OXL_BOOL ? 2 : ldexp(1, 8 * (int)oxl_dtype_size(dtype) - is_signed);
  x = oxl_unary(l, OXL_ROUND, x);
  return oxl_cast(l, oxl_clamp(l, x, is_signed ? -past : 0, floor(nextafter(past, 0))), dtype);
}

/* The order keeps the tensor small for as long as it can, and smallest for the innermost axis,
 * where vectors help least. */
static oxl_view interpolate(oxl_lowering *l, const resize_attrs *a, oxl_view x,
                            const stretch *axes) {
  oxl_dtype dtype = x.dtype;
  x = oxl_dense(l, oxl_cast(l, x, oxl_real_type(dtype)));
  for (int i = 0; i < x.shape.rank; i++)
    if (axes[i].changes && axes[i].count < axes[i].axis->input)
      x = interpolate_axis(l, a, x, i, &axes[i]);
  for (int i = x.shape.rank - 1; i >= 0; i--)
    if (axes[i].changes && axes[i].count >= axes[i].axis->input)
      x = interpolate_axis(l, a, x, i, &axes[i]);
  return to_type(l, x, dtype);
}

OXL_LOWER(lower_resize) {
  const resize_attrs *a = attrs;
  oxl_view x = oxl_input(l, 0);
  oxl_view fill = oxl_like(l, x, oxl_get_float(oxl_inferred(l), "extrapolation_value"));
  int order[OXL_MAX_RANK];
  stretch axes[OXL_MAX_RANK];
  int64_t before[OXL_MAX_RANK], after[OXL_MAX_RANK];
  bool changes = false;
  oxl_memory_order(&x, order);
  for (int i = 0; i < x.shape.rank; i++) {
    axes[i] = stretch_of(a, &a->axes[order[i]]);
    if (!axes[i].count) return oxl_set_result(l, 0, oxl_broadcast(fill, oxl_result_shape(l, 0)));
    before[i] = axes[i].first;
    after[i] = axes[i].axis->output - axes[i].first - axes[i].count;
    changes |= axes[i].changes;
  }
  if (!changes) return oxl_set_result(l, 0, x);
  x = oxl_permute(x, order);
  x = a->interpolation == OXL_NEAREST ? pick_nearest(l, a, oxl_dense(l, x), axes)
                                      : interpolate(l, a, x, axes);
  return oxl_set_result(l, 0, oxl_unpermute(oxl_pad(l, x, before, after, fill), order));
}

#define RESIZE                                                                         \
  .flags = OXL_OP_ANY_RANK, .attrs_size = sizeof(resize_attrs), .parse = parse_resize, \
  .infer = infer_resize, .lower = lower_resize

static const oxl_op ops[] = {
    {"Resize", RESIZE,
     OXL_ABOUT(PICTURES, "Makes a picture larger or smaller, by scale factors or to given sizes.")},
    {"Upsample", RESIZE, OXL_ABOUT(PICTURES, "The older form of Resize, which only enlarges.")},
};
OXL_FAMILY(resize, ops);
