/* Cutting tensors apart, and joining them. */
#include "ops/kit.h"
#include "ops/shared_rules.h"

/* ---- Slice ---- */

typedef struct {
  oxl_axes axes;
  oxl_dim first[OXL_MAX_RANK], step[OXL_MAX_RANK]; /* In the order of `axes`. */
} slice_attrs;

/* Where `index` points on an axis of `size`. A backward slice counts from one further on, so that
 * either kind covers [low, high). Only the side that `is_low` names is clamped: past the other,
 * the slice is empty anyway. */
static oxl_dim place(const oxl_inference *c, oxl_dim index, oxl_dim size, bool backward,
                     bool is_low) {
  oxl_symbols *s = c->symbols;
  oxl_bounds bounds = oxl_dim_bounds(s, index);
  int64_t far = c->optimistic && !oxl_dim_is_number(size) ? INT32_MAX : OXL_MAX_ELEMENTS + 1;
  if (bounds.low >= far || index == size) return size;
  if (bounds.high <= -far) return 0;
  if (bounds.low < 0 && bounds.high >= 0) return oxl_dim_unknown(s);
  oxl_dim at = oxl_dim_add(s, index, backward);
  if (bounds.low >= 0) return is_low ? at : oxl_dim_min(s, at, size);
  at = oxl_dim_add(s, at, size);
  return is_low && at != size ? oxl_dim_max(s, at, 0) : at;
}

static oxl_dim count_slice(const oxl_inference *c, oxl_dim size, oxl_dim start, oxl_dim end,
                           int64_t step, oxl_dim *first) {
  oxl_symbols *s = c->symbols;
  bool backward = step < 0;
  oxl_dim low = place(c, backward ? end : start, size, backward, true);
  oxl_dim high = place(c, backward ? start : end, size, backward, false);
  /* However far before the axis a backward slice starts, it has the first element. */
  if (backward && high != size) high = oxl_dim_max(s, high, oxl_dim_min(s, size, 1));
  *first = backward ? oxl_dim_sub(s, high, 1) : low;
  oxl_dim span = oxl_dim_sub(s, high, low);
  return oxl_dim_ceil_div(s, span == size ? size : oxl_dim_max(s, span, 0),
                          backward ? -step : step);
}

static oxl_view apply_slice(oxl_view x, const slice_attrs *a, const oxl_shape *result) {
  for (int i = 0; i < a->axes.count; i++) {
    int64_t count = result->dims[a->axes.items[i]];
    x = oxl_slice(x, a->axes.items[i], count ? a->first[i] : 0, count, count > 1 ? a->step[i] : 1);
  }
  return x;
}

OXL_INFER(infer_slice) {
  slice_attrs *a = c->attrs;
  oxl_shape shape = *oxl_input_shape(c, 0);
  oxl_list starts, ends, axes, steps;
  OXL_TRY(oxl_set_rank(c, 0, shape.rank));
  oxl_want_inputs(c, 1);
  OXL_TRY(oxl_get_dims(c, "starts", &starts));
  OXL_TRY(oxl_get_dims(c, "ends", &ends));
  OXL_TRY(oxl_get_numbers(c, "axes", &axes));
  OXL_TRY(oxl_get_dims(c, "steps", &steps));
  if (ends.count != starts.count || (axes.count && axes.count != starts.count) ||
      (steps.count && steps.count != starts.count))
    return oxl_reject(c, "there are %d starts, %d ends, %d axes and %d steps, which must match",
                      starts.count, ends.count, axes.count, steps.count);
  if (starts.count > shape.rank)
    return oxl_reject(c, "there are %d starts, but the input is only %s", starts.count,
                      OXL_SHAPE_TEXT(c, &shape));
  a->axes = oxl_axis_range(0, starts.count);
  if (axes.count) OXL_TRY(oxl_resolve_axes(c, axes, shape.rank, &a->axes));

  bool can_follow = c->inputs[0]->elements;
  for (int i = 0; i < starts.count; i++) {
    oxl_dim *size = &shape.dims[a->axes.items[i]], step = steps.count ? steps.items[i] : 1;
    if (step == 0) return oxl_reject(c, "the step on axis %d is 0", a->axes.items[i]);
    a->step[i] = oxl_max(step, -INT64_MAX);
    *size = oxl_dim_is_number(step)
                ? count_slice(c, *size, starts.items[i], ends.items[i], a->step[i], &a->first[i])
                : oxl_dim_unknown(c->symbols);
    can_follow &= oxl_dim_is_number(*size) && oxl_dim_is_number(a->first[i]);
  }
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  if (!can_follow) return OXL_OK;
  return oxl_follow_view(c, 0, apply_slice(oxl_followed_view(c->inputs[0]), a, &shape));
}

OXL_LOWER(lower_slice) {
  return oxl_set_result(l, 0, apply_slice(oxl_input(l, 0), attrs, oxl_result_shape(l, 0)));
}

/* PyTorch 1.0 wrote this experimental operator, which became the Slice of opset 10. */
static const oxl_type_set any_tensor = {.tensors = UINT32_MAX};
static const oxl_type_set indices = {.tensors = OXL_TYPE_BIT(OXL_I32) | OXL_TYPE_BIT(OXL_I64)};
static const oxl_signature dynamic_slice = {
    .since = 1,
    .inputs = OXL_PARAMS({"data", &any_tensor, 1}, {"starts", &indices, 2}, {"ends", &indices, 2},
                         {"axes", &indices, 2, OXL_OMISSIBLE}),
    .outputs = OXL_PARAMS({"output", &any_tensor, 1})};

/* ---- Split ---- */

static oxl_status check_given_parts(const oxl_inference *c, oxl_list parts, oxl_dim size) {
  if (parts.count != c->node->output_count)
    return oxl_reject(c, "split gives %d sizes, but there are %d outputs", parts.count,
                      c->node->output_count);
  oxl_dim total = 0;
  for (int i = 0; i < parts.count; i++) {
    if (oxl_dim_is_number(parts.items[i]) && parts.items[i] < 0)
      return oxl_reject(c, "split has the negative size %" PRId64, parts.items[i]);
    total = oxl_dim_add(c->symbols, total, parts.items[i]);
  }
  if (!oxl_dims_conflict(total, size)) return OXL_OK;
  return oxl_reject(c, "the sizes in split add up to %" PRId64 ", but the axis has %" PRId64, total,
                    size);
}

/* With `num_outputs` the last part may be smaller than the others. */
static oxl_status divide_evenly(const oxl_inference *c, oxl_dim size, oxl_dim *part,
                                oxl_dim *last) {
  int count = c->node->output_count;
  bool uneven = oxl_has_attr(c, "num_outputs");
  if (uneven && oxl_get_int(c, "num_outputs") != count)
    return oxl_reject(c, "num_outputs is %" PRId64 ", but there are %d outputs",
                      oxl_get_int(c, "num_outputs"), count);
  *part = (uneven ? oxl_dim_ceil_div : oxl_dim_floor_div)(c->symbols, size, count);
  *last = uneven ? oxl_dim_sub(c->symbols, size, oxl_dim_mul(c->symbols, *part, count - 1)) : *part;
  if (oxl_dim_is_number(size) && (uneven ? *last < 0 : size % count != 0))
    return oxl_reject(c, "an axis of size %" PRId64 " cannot be split into %d equal parts", size,
                      count);
  return OXL_OK;
}

OXL_INFER(infer_split) {
  oxl_axis_attrs *a = c->attrs;
  oxl_shape shape = *oxl_input_shape(c, 0);
  int count = c->node->output_count;
  oxl_list parts;
  OXL_TRY(oxl_get_axis(c, "axis", shape.rank, &a->axis));
  OXL_TRY(oxl_get_dims(c, "split", &parts));
  oxl_dim size = shape.dims[a->axis], part = 0, last = 0, start = 0;
  OXL_TRY(parts.count ? check_given_parts(c, parts, size) : divide_evenly(c, size, &part, &last));
  for (int i = 0; i < count; i++) {
    oxl_dim length = parts.count ? parts.items[i] : i == count - 1 ? last : part;
    oxl_dim end = oxl_dim_add(c->symbols, start, length);
    shape.dims[a->axis] = length;
    OXL_TRY(oxl_set_shape(c, i, &shape));
    if (c->inputs[0]->elements && start >= 0 && end >= start && end <= size)
      OXL_TRY(oxl_follow_view(
          c, i, oxl_slice(oxl_followed_view(c->inputs[0]), a->axis, start, length, 1)));
    start = end;
  }
  return OXL_OK;
}

OXL_LOWER(lower_split) {
  const oxl_axis_attrs *a = attrs;
  oxl_view x = oxl_input(l, 0);
  int64_t start = 0;
  for (int i = 0; i < oxl_inferred(l)->node->output_count; i++) {
    int64_t length = oxl_result_shape(l, i)->dims[a->axis];
    OXL_TRY(oxl_set_result(l, i, oxl_slice(x, a->axis, start, length, 1)));
    start += length;
  }
  return OXL_OK;
}

/* ---- Concat ---- */

/* An input that is not known still leaves the others' elements known, as in [?,3,224]. */
static oxl_status follow_concat(oxl_inference *c, int axis) {
  int known = 0;
  for (int i = 0; i < c->node->input_count; i++) {
    if (!oxl_shape_is_numeric(oxl_input_shape(c, i))) return OXL_OK;
    known += c->inputs[i]->elements || !oxl_shape_count(oxl_input_shape(c, i));
  }
  oxl_dim *to = NULL;
  if (known >= (c->symbols ? 1 : c->node->input_count)) OXL_TRY(oxl_follow_output(c, 0, &to));
  if (!to || !oxl_shape_count(&c->outputs[0].shape)) return OXL_OK;
  for (int64_t row = 0; row < oxl_shape_span(&c->outputs[0].shape, 0, axis); row++)
    for (int i = 0; i < c->node->input_count; i++) {
      const oxl_fact *part = c->inputs[i];
      int64_t length = oxl_shape_span(&part->shape, axis, part->shape.rank);
      for (int64_t k = row * length; k < (row + 1) * length; k++)
        *to++ = part->elements ? part->elements[k] : oxl_element_unknown(c, c->outputs[0].dtype);
    }
  return OXL_OK;
}

oxl_status oxl_infer_concat(oxl_inference *c, int start, int step, int *axis) {
  const oxl_shape *first = oxl_input_shape(c, start);
  for (int i = start; first->rank < 0 && i < c->node->input_count; i += step)
    first = oxl_input_shape(c, i);
  if (first->rank < 0) return OXL_NOT_KNOWN;
  OXL_TRY(oxl_resolve_axis(c, oxl_attr_int(c->node, "axis", 1), first->rank, axis));
  oxl_shape shape = *first;
  shape.dims[*axis] = 0;
  for (int i = start; i < c->node->input_count; i += step) {
    const oxl_shape *part = oxl_input_shape(c, i);
    bool fits = part->rank < 0 || part->rank == shape.rank;
    for (int k = 0; fits && k < part->rank; k++) {
      if (k == *axis) continue;
      fits = !oxl_dims_conflict(shape.dims[k], part->dims[k]);
      shape.dims[k] = oxl_dim_merge(shape.dims[k], part->dims[k]);
    }
    if (!fits)
      return oxl_reject(c, "shapes %s and %s (input %d) may differ only on axis %d",
                        OXL_SHAPE_TEXT(c, first), OXL_SHAPE_TEXT(c, part), i + 1, *axis);
    oxl_dim length = part->rank < 0 ? oxl_dim_unknown(c->symbols) : part->dims[*axis];
    shape.dims[*axis] = oxl_dim_add(c->symbols, shape.dims[*axis], length);
  }
  return oxl_set_shape(c, 0, &shape);
}

OXL_INFER(infer_concat) {
  oxl_axis_attrs *a = c->attrs;
  OXL_TRY(oxl_infer_concat(c, 0, 1, &a->axis));
  return follow_concat(c, a->axis);
}

static oxl_status fill_parts(oxl_lowering *l, oxl_view whole, int axis, int first) {
  const oxl_inference *c = oxl_inferred(l);
  int64_t start = 0;
  for (int i = 0; i < c->node->input_count; i++) {
    int64_t length = c->inputs[i]->shape.dims[axis];
    if (length && i >= first)
      oxl_copy_into(l, oxl_slice(whole, axis, start, length, 1), oxl_input(l, i));
    start += length;
  }
  return oxl_set_result(l, 0, whole);
}

OXL_LOWER(lower_concat) {
  const oxl_axis_attrs *a = attrs;
  const oxl_inference *c = oxl_inferred(l);
  const oxl_shape *shape = oxl_result_shape(l, 0);
  oxl_view cache = oxl_grow_in_place(l, 0, 0, a->axis);
  if (oxl_is_present(&cache)) return fill_parts(l, cache, a->axis, 1);
  /* The longest part sets the layout, so that most of the data is copied straight. */
  int longest = 0;
  for (int i = 1; i < c->node->input_count; i++)
    if (c->inputs[i]->shape.dims[a->axis] > c->inputs[longest]->shape.dims[a->axis]) longest = i;
  oxl_view like = oxl_input(l, longest);
  if (like.shape.dims[a->axis] == shape->dims[a->axis]) return oxl_set_result(l, 0, like);
  return fill_parts(l, oxl_allocate_like(l, like.dtype, *shape, like), a->axis, 0);
}

static const oxl_op ops[] = {
    {"Slice", .attrs_size = sizeof(slice_attrs), .infer = infer_slice, .lower = lower_slice,
     OXL_ABOUT(PICKING, "Cuts out a range along some axes, from a start to an end.")},
    {"DynamicSlice", .attrs_size = sizeof(slice_attrs), .infer = infer_slice, .lower = lower_slice,
     .signature = &dynamic_slice},
    {"Split", .attrs_size = sizeof(oxl_axis_attrs), .infer = infer_split, .lower = lower_split,
     OXL_ABOUT(SHAPES, "Cuts an input into several parts along an axis.")},
    {"Concat", .flags = OXL_OP_ANY_RANK, .attrs_size = sizeof(oxl_axis_attrs),
     .infer = infer_concat, .lower = lower_concat,
     OXL_ABOUT(SHAPES, "Joins several inputs end to end along an axis.")},
};
OXL_FAMILY(slice, ops);
