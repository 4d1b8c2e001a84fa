/* Shapes, orders of axes, and the changes of shape that keep a tensor's order. */
#include <inttypes.h>

#include "tools/tflite/translation.h"

/* A tensor in one order, as one graph sees it. */
typedef struct tfl_form {
  tfl_order order;
  const oxl_graph *graph;
  tfl_value held, real;
  struct tfl_form *next;
} tfl_form;

tfl_order tfl_order_of(const int64_t *axes, int rank) {
  tfl_order order = {(int8_t)rank};
  bool plain = true;
  for (int i = 0; i < rank; i++) {
    order.axes[i] = (int8_t)axes[i];
    plain &= axes[i] == i;
  }
  return plain ? TFL_PLAIN : order;
}

tfl_order tfl_channels_first(int rank) {
  int64_t axes[OXL_MAX_RANK] = {0, rank - 1};
  for (int i = 2; i < rank; i++) axes[i] = i - 1;
  return tfl_order_of(axes, rank);
}

int tfl_place(tfl_order order, int axis) {
  for (int i = 0; i < order.rank; i++)
    if (order.axes[i] == axis) return i;
  return axis;
}

static bool same_order(tfl_order a, tfl_order b) { return !memcmp(&a, &b, sizeof a); }

/* Whether the elements lie alike in both orders. */
static bool are_alike(const oxl_shape *shape, tfl_order a, tfl_order b) {
  for (int i = 0, k = 0; i < shape->rank; i++) {
    if (shape->dims[tfl_axis_at(a, i)] == 1) continue;
    while (shape->dims[tfl_axis_at(b, k)] == 1) k++;
    if (tfl_axis_at(a, i) != tfl_axis_at(b, k++)) return false;
  }
  return true;
}

oxl_shape tfl_shape(tfl_context *c, const tfl_tensor *t) {
  if (!t->weight && !t->value)
    (void)tfl_fail(c, "'%s' is a resource, where a tensor is needed", t->name);
  if (!tfl_ok(c)) return (oxl_shape){0};
  if (t->weight) return t->weight->shape;
  oxl_shape held = oxl_build_shape(c->b, t->value), shape = held;
  for (int i = 0; i < held.rank; i++) shape.dims[tfl_axis_at(t->order, i)] = held.dims[i];
  return shape;
}

bool tfl_has_rank(tfl_context *c, const tfl_tensor *t, int least, int most, oxl_shape *shape) {
  *shape = tfl_shape(c, t);
  if (shape->rank < least || shape->rank > most)
    return tfl_fail(c, "'%s' has %d axes, but needs %s%d", tfl_short_name(c, t), shape->rank,
                    least == most         ? ""
                    : shape->rank < least ? "at least "
                                          : "at most ",
                    shape->rank < least ? least : most);
  return tfl_ok(c);
}

int tfl_axis(tfl_context *c, int64_t axis, int rank) {
  if (axis >= -rank && axis < rank) return (int)(axis < 0 ? axis + rank : axis);
  (void)tfl_fail(c, "there is no axis %" PRId64 " in a tensor with %d axes", axis, rank);
  return 0;
}

oxl_dim tfl_span(tfl_context *c, const oxl_shape *shape, int begin, int end) {
  return oxl_dim_span((oxl_symbols *)oxl_facts_symbols(c->b->facts), shape, begin, end);
}

tfl_order tfl_best_order(tfl_context *c, const tfl_tensor *t) {
  bool is_picture = t->value && t->value->is_input && t->wants_planes &&
                    oxl_facts_of(c->b->facts, t->value)->shape.rank == 4;
  return is_picture ? tfl_channels_first(4) : t->order;
}

tfl_order tfl_common_order(tfl_context *c, tfl_tensor *const *tensors, size_t count, int *rank) {
  *rank = 0;
  for (size_t i = 0; i < count; i++) *rank = (int)oxl_max(*rank, tfl_shape(c, tensors[i]).rank);
  /* Each votes for its order, as far as that matters to it. Ties go to an order other than
   * TFLite's, since that comes from a convolution and most likely goes to another. */
  tfl_order best = TFL_PLAIN;
  int64_t best_votes = 0;
  for (size_t i = 0; i < count && i < OXL_MAX_OPERANDS; i++) {
    tfl_order order = tfl_best_order(c, tensors[i]);
    if (tensors[i]->weight || tfl_shape(c, tensors[i]).rank != *rank) continue;
    int64_t votes = order.rank ? 1 : 0;
    for (size_t k = 0; k < count; k++) {
      oxl_shape shape = tfl_shape(c, tensors[k]);
      if (!tensors[k]->weight && shape.rank == *rank)
        votes += are_alike(&shape, order, tfl_best_order(c, tensors[k])) ? 2 : 0;
    }
    if (votes > best_votes) best = order;
    best_votes = oxl_max(best_votes, votes);
  }
  return best;
}

/* ---- Forms ---- */

static tfl_value held_in(tfl_context *c, const tfl_tensor *t, tfl_order order) {
  if (t->value && same_order(order, t->order)) return t->value;
  oxl_shape shape = tfl_shape(c, t);
  if (order.rank && !tfl_has_rank(c, t, order.rank, order.rank, &shape)) return NULL;
  int64_t perm[OXL_MAX_RANK];
  for (int i = 0; i < shape.rank; i++) perm[i] = tfl_place(t->order, tfl_axis_at(order, i));
  if (!t->weight) return oxl_build_transpose(c->b, t->value, perm);
  return oxl_build_constant(c->b, *t->name ? tfl_short_name(c, t) : "weight",
                            oxl_build_rearranged(c->b, t->weight, &shape, perm, NULL));
}

static tfl_form *form_of(tfl_context *c, tfl_tensor *t, tfl_order order) {
  enum { MOST_TRIED = 16 };
  tfl_value held = NULL;
  int tried = 0;
  for (tfl_form *form = t->forms; tfl_ok(c) && form && tried++ < MOST_TRIED; form = form->next) {
    if (!same_order(form->order, order)) continue;
    if (form->graph == c->b->graph) return form;
    if (t->weight) held = form->held;
  }
  if (!held) held = held_in(c, t, order);
  tfl_form *form = tfl_alloc(c, 1, sizeof *form);
  if (!form) return NULL;
  *form = (tfl_form){order, c->b->graph, held, .next = t->forms};
  return t->forms = form;
}

tfl_value tfl_real(tfl_context *c, tfl_tensor *t, tfl_order order) {
  tfl_form *form = form_of(c, t, order);
  if (!form || !t->is_quantized) return form ? form->held : NULL;
  if (!form->real) form->real = tfl_dequantize(c, t, form->held, order);
  return form->real;
}

tfl_value tfl_stored(tfl_context *c, tfl_tensor *t, tfl_order order) {
  if (t->is_expanded) return tfl_real(c, t, order);
  tfl_form *form = form_of(c, t, order);
  return form ? form->held : NULL;
}

/* ---- New tensors ---- */

tfl_tensor *tfl_holding(tfl_context *c, const tfl_tensor *like, tfl_value stored, tfl_order order) {
  tfl_tensor *t = tfl_copy(c, like);
  t->weight = NULL;
  t->value = stored;
  t->order = order;
  t->resource = NULL;
  t->dtype = oxl_build_dtype(c->b, stored);
  t->is_expanded = false;
  if (oxl_dtype_is_float(t->dtype)) t->scaling = NULL;
  t->is_quantized &= t->scaling != NULL;
  return t;
}

tfl_tensor *tfl_movable(tfl_context *c, tfl_tensor *t) {
  if (t->weight && t->weight->dtype != OXL_BOOL && oxl_dtype_bits(t->weight->dtype) < 8)
    t = tfl_weights_for(c, t, t);
  if (!t->is_quantized || tfl_is_per_tensor(t)) return t;
  return tfl_holding(c, t, tfl_real(c, t, t->order), t->order);
}

tfl_tensor *tfl_transposed(tfl_context *c, tfl_tensor *t, const int64_t *perm) {
  t = tfl_copy(c, tfl_movable(c, t));
  oxl_shape shape = tfl_shape(c, t);
  if (t->weight) t->weight = oxl_build_rearranged(c->b, t->weight, &shape, perm, NULL);
  if (!t->value) return t;
  int64_t axes[OXL_MAX_RANK] = {0};
  for (int i = 0; i < shape.rank; i++) axes[tfl_place(t->order, (int)perm[i])] = i;
  t->order = tfl_order_of(axes, shape.rank);
  t->wants_planes = false;
  return t;
}

/* The axes in the order of their keys, and otherwise in their own. */
static tfl_order sorted_by(const int *keys, int rank) {
  int64_t axes[OXL_MAX_RANK] = {0};
  for (int i = 0; i < rank; i++) {
    int at = i;
    for (; at && keys[axes[at - 1]] > keys[i]; at--) axes[at] = axes[at - 1];
    axes[at] = i;
  }
  return tfl_order_of(axes, rank);
}

/* A reshape only splits and joins within runs of axes that hold the same number of elements before
 * and after. Whole runs can stay where they are in memory. */
static void plan_reshape(tfl_context *c, const oxl_shape *from, tfl_order order,
                         const oxl_shape *to, tfl_order *before, tfl_order *after) {
  int from_keys[OXL_MAX_RANK] = {0}, to_keys[OXL_MAX_RANK] = {0};
  for (int i = 0, k = 0, key = 0; i < from->rank || k < to->rank;) {
    int i_end = from->rank, k_end = to->rank;
    for (int a = from->rank - 1; a > i; a--)
      for (int b = to->rank - 1; b > k; b--)
        if (tfl_span(c, from, i, a) == tfl_span(c, to, k, b)) i_end = a, k_end = b;
    if (i < from->rank && from->dims[i] == 1) i_end = i + 1, k_end = k;
    if (k < to->rank && to->dims[k] == 1) i_end = i, k_end = k + 1;
    int first = OXL_MAX_RANK;
    for (int a = i; a < i_end; a++)
      if (from->dims[a] != 1) first = (int)oxl_min(first, tfl_place(order, a));
    if (first < OXL_MAX_RANK) key = first;
    while (i < i_end) from_keys[i++] = key;
    while (k < k_end) to_keys[k++] = key;
  }
  *before = sorted_by(from_keys, from->rank);
  if (are_alike(from, *before, order)) *before = order;
  *after = sorted_by(to_keys, to->rank);
  if (are_alike(to, *after, TFL_PLAIN))
    *after = TFL_PLAIN;
  else if (are_alike(to, *after, tfl_channels_first(to->rank)))
    *after = tfl_channels_first(to->rank);
}

tfl_tensor *tfl_reshaped(tfl_context *c, tfl_tensor *t, const oxl_shape *shape) {
  oxl_shape from = tfl_shape(c, t), held = *shape;
  if (!tfl_ok(c) || oxl_shape_equal(&from, shape)) return t;
  oxl_shape first = t->unreshaped ? tfl_shape(c, t->unreshaped) : from;
  if (t->unreshaped && oxl_shape_equal(&first, shape)) return t->unreshaped;
  t = tfl_movable(c, t);
  if (t->weight && oxl_shape_is_numeric(shape)) {
    t = tfl_copy(c, t);
    t->weight = oxl_build_rearranged(c->b, t->weight, &from, NULL, shape);
    return t;
  }
  tfl_order before, after;
  plan_reshape(c, &from, t->order, shape, &before, &after);
  for (int i = 0; i < shape->rank; i++) held.dims[i] = shape->dims[tfl_axis_at(after, i)];
  tfl_tensor *made =
      tfl_holding(c, t, oxl_build_reshape(c->b, tfl_stored(c, t, before), &held), after);
  made->unreshaped = t->unreshaped ? t->unreshaped : t;
  return made;
}

tfl_tensor *tfl_with_axis(tfl_context *c, tfl_tensor *t, int axis) {
  oxl_shape shape;
  if (!tfl_has_rank(c, t, axis, OXL_MAX_RANK - 1, &shape)) return t;
  for (int i = shape.rank++; i > axis; i--) shape.dims[i] = shape.dims[i - 1];
  shape.dims[axis] = 1;
  return tfl_reshaped(c, t, &shape);
}

tfl_tensor *tfl_with_rank(tfl_context *c, tfl_tensor *t, int rank) {
  for (int i = tfl_shape(c, t).rank; i < rank; i++) t = tfl_with_axis(c, t, 0);
  return t;
}

tfl_tensor *tfl_without_axes(tfl_context *c, tfl_tensor *t, unsigned axes) {
  oxl_shape from = tfl_shape(c, t), shape = {0};
  for (int i = 0; i < from.rank; i++)
    if (!(axes >> i & 1)) shape.dims[shape.rank++] = from.dims[i];
  return tfl_reshaped(c, t, &shape);
}
