/* NumPy's subscripts, for reading and for overwriting. */
#include "tools/debug/terms.h"

static oxl_status narrow_to_range(evaluator *e, const oxl_expression *range, int axis,
                                  oxl_view *view) {
  int64_t size = view->shape.dims[axis], step = 1;
  OXL_TRY(oxl_evaluate_whole(e, range->parts[2], &step));
  if (!step) return oxl_fail(e->err, OXL_BAD_USAGE, "the step of a slice cannot be 0");
  int64_t low = step > 0 ? 0 : -1, high = size + low;
  int64_t ends[] = {step > 0 ? low : high, step > 0 ? high : low};
  for (int i = 0; i < 2; i++) {
    if (!range->parts[i]) continue;
    OXL_TRY(oxl_evaluate_whole(e, range->parts[i], &ends[i]));
    ends[i] = oxl_max(low, oxl_min(ends[i] + (ends[i] < 0 ? size : 0), high));
  }
  int64_t span = step > 0 ? ends[1] - ends[0] : ends[0] - ends[1];
  int64_t count = span > 0 ? oxl_ceil_div(span, step > 0 ? step : -step) : 0;
  *view = oxl_slice(*view, axis, count ? ends[0] : 0, count, count > 1 ? step : 1);
  return OXL_OK;
}

/* One axis of a slice may have a list of indices, which a view cannot express. */
typedef struct {
  const oxl_expression *list;
  int axis;
  bool leads; /* As in NumPy, its axis comes first if it stands apart from the other indices. */
} picking;

static bool stands_apart(const oxl_expression *syntax) {
  int runs = 0;
  for (int i = 1; i < syntax->count; i++)
    runs += syntax->parts[i]->kind < OXL_SYNTAX_RANGE &&
            (i == 1 || syntax->parts[i - 1]->kind >= OXL_SYNTAX_RANGE);
  return runs > 1;
}

/* Without `picks`, a list is refused. */
static oxl_status slice(evaluator *e, const oxl_expression *syntax, oxl_view *view,
                        picking *picks) {
  int spare = view->shape.rank, ellipses = 0;
  for (int i = 1; i < syntax->count; i++) {
    ellipses += syntax->parts[i]->kind == OXL_SYNTAX_ELLIPSIS;
    spare -= syntax->parts[i]->kind < OXL_SYNTAX_ELLIPSIS;
  }
  if (ellipses > 1) return oxl_fail(e->err, OXL_BAD_USAGE, "a slice can have only one '...'");
  if (spare < 0)
    return oxl_fail(e->err, OXL_BAD_USAGE, "too many indices for the shape %s",
                    oxl_shape_label(&view->shape).text);
  for (int i = 1, axis = 0; i < syntax->count; i++) {
    const oxl_expression *part = syntax->parts[i];
    int64_t index;
    if (part->kind == OXL_SYNTAX_ELLIPSIS) {
      axis += spare;
    } else if (part->kind == OXL_SYNTAX_NEW_AXIS) {
      OXL_TRY(oxl_add_unit_axis(e, view, axis++));
    } else if (part->kind == OXL_SYNTAX_RANGE) {
      OXL_TRY(narrow_to_range(e, part, axis++, view));
    } else if (part->kind == OXL_SYNTAX_LIST) {
      if (!picks || picks->list)
        return oxl_fail(e->err, OXL_BAD_USAGE, "%s",
                        picks ? "only one axis can have a list of indices"
                              : "overwrite one index or range at a time, not a list of them");
      *picks = (picking){part, axis++, stands_apart(syntax)};
    } else {
      OXL_TRY(oxl_evaluate_index(e, part, "index", view->shape.dims[axis], &index));
      *view = oxl_select(*view, axis, index);
    }
  }
  return OXL_OK;
}

/* x[:, [0, 2]] */
static oxl_status pick_listed(evaluator *e, const oxl_tensor *x, oxl_view view,
                              const picking *picks, term **out) {
  if (x->dtype == OXL_STRING)
    return oxl_fail(e->err, OXL_BAD_USAGE, "a list of indices can pick only numbers");
  view = oxl_move_axis(view, picks->axis, 0);
  oxl_shape shape = view.shape;
  shape.dims[0] = picks->list->count;
  term *picked;
  OXL_TRY(oxl_new_tensor_term(e, x->dtype, &shape, &picked));
  size_t width = oxl_dtype_size(x->dtype);
  char *to = picked->datum.tensor.data;
  for (int i = 0; i < picks->list->count; i++) {
    int64_t index;
    OXL_TRY(oxl_evaluate_index(e, picks->list->parts[i], "index", view.shape.dims[0], &index));
    oxl_view row = oxl_select(view, 0, index);
    for (int64_t k = 0, count = oxl_shape_count(&row.shape); k < count; k++, to += width)
      memcpy(to, (const char *)x->data + (size_t)offset_in(&row, k) * width, width);
  }
  view = oxl_move_axis(view_of(&picked->datum.tensor), 0, picks->leads ? 0 : picks->axis);
  return oxl_copy_view_term(e, &picked->datum.tensor, &view, out);
}

/* x[x > 0] */
static oxl_status pick_where(evaluator *e, const oxl_tensor *x, term *mask, term **out) {
  if (!oxl_shape_equal(&x->shape, shape_of(mask)) || x->dtype == OXL_STRING)
    return oxl_fail(e->err, OXL_BAD_USAGE, "a mask must have the shape %s, and pick numbers",
                    oxl_shape_label(&x->shape).text);
  OXL_TRY(oxl_new_tensor_term(e, x->dtype, &OXL_SHAPE(oxl_tensor_count(x)), out));
  oxl_tensor *picked = &(*out)->datum.tensor;
  size_t width = oxl_dtype_size(x->dtype), count = 0;
  for (reader r = {mask}; oxl_read_on(&r);)
    for (int i = 0; i < r.size; i++)
      if (r.block[i] != 0)
        memcpy((char *)picked->data + width * count++,
               (const char *)x->data + width * (size_t)(r.at + i), width);
  picked->shape.dims[0] = (int64_t)count;
  return OXL_OK;
}

static bool is_mask(const oxl_expression *subscript) {
  const oxl_math_function *function = subscript->parts[1]->function;
  return subscript->count == 2 && function && function->each && function->gives == OXL_GIVES_BOOL;
}

oxl_status oxl_evaluate_subscript(evaluator *e, const oxl_expression *syntax, term **out) {
  term *x, *mask;
  OXL_TRY(oxl_evaluate_term(e, syntax->parts[0], &x));
  OXL_TRY(oxl_store_term(e, &x));
  if (x->datum.kind != OXL_TENSOR) {
    int64_t index;
    if (syntax->count > 2 || syntax->parts[1]->kind >= OXL_SYNTAX_RANGE)
      return oxl_fail(e->err, OXL_BAD_USAGE, "pick one item first, as in s[0][1:3]");
    OXL_TRY(oxl_evaluate_index(e, syntax->parts[1], "item", (int64_t)x->datum.count, &index));
    OXL_TRY(oxl_new_term(e, out));
    return oxl_datum_keep(&(*out)->datum, &x->datum.items[index], e->err);
  }
  if (is_mask(syntax)) {
    OXL_TRY(oxl_evaluate_term(e, syntax->parts[1], &mask));
    return pick_where(e, &x->datum.tensor, mask, out);
  }
  oxl_view view = view_of(&x->datum.tensor);
  picking picks = {0};
  OXL_TRY(slice(e, syntax, &view, &picks));
  if (picks.list) return pick_listed(e, &x->datum.tensor, view, &picks, out);
  return oxl_copy_view_term(e, &x->datum.tensor, &view, out);
}

oxl_status oxl_assign_subscript(evaluator *e, const oxl_expression *target,
                                const oxl_tensor *source, oxl_dtype dtype, oxl_tensor *result) {
  term *old, *given, *mask = NULL;
  OXL_TRY(oxl_evaluate_numbers(e, target->count ? target->parts[0] : target, &old));
  OXL_TRY(oxl_new_term(e, &given));
  OXL_TRY(oxl_tensor_convert(&given->datum.tensor, source, dtype, e->err));
  oxl_view to = view_of(&old->datum.tensor);
  if (target->count && is_mask(target))
    OXL_TRY(oxl_evaluate_term(e, target->parts[1], &mask));
  else if (target->count)
    OXL_TRY(slice(e, target, &to, NULL));
  for (int i = 0; i < 2; i++) {
    const oxl_shape *other = i && mask ? shape_of(mask) : &source->shape;
    oxl_shape both = to.shape;
    if (oxl_broadcast_term(e, &both, other) != OXL_OK || !oxl_shape_equal(&both, &to.shape))
      return oxl_fail(e->err, OXL_BAD_USAGE, "the shape %s does not fit in %s",
                      oxl_shape_label(other).text, oxl_shape_label(&to.shape).text);
  }
  OXL_TRY(oxl_tensor_convert(result, &old->datum.tensor, dtype, e->err));
  oxl_view from = oxl_broadcast(view_of(source), &to.shape);
  size_t width = oxl_dtype_size(dtype);
  for (int64_t i = 0, count = oxl_shape_count(&to.shape); i < count; i++) {
    double chosen = 1;
    if (mask) oxl_read_term(mask, &to.shape, i, 1, &chosen);
    if (chosen != 0)
      memcpy((char *)result->data + (size_t)offset_in(&to, i) * width,
             (const char *)given->datum.tensor.data + (size_t)offset_in(&from, i) * width, width);
  }
  return OXL_OK;
}
