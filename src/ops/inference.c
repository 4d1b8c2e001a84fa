/* Running a shape rule, and its checks of shapes and axes. */
#include "ops/inference.h"

#include <inttypes.h>
#include <string.h>

#include "ops/signature.h"

/* ---- Inputs ---- */

const char *oxl_input_name(const oxl_inference *c, int index) {
  return oxl_param_at(c->signature->inputs, index)->name;
}

const oxl_shape *oxl_input_shape(const oxl_inference *c, int index) {
  static const oxl_shape unknown = {OXL_UNKNOWN_RANK};
  return oxl_has_input(c, index) && c->inputs[index]->kind ? &c->inputs[index]->shape : &unknown;
}

#define reject_input(c, index, format, ...)                                    \
  oxl_reject(c, "%s has shape %s, but must " format, oxl_input_name(c, index), \
             OXL_SHAPE_TEXT(c, oxl_input_shape(c, index)), __VA_ARGS__)

oxl_status oxl_expect_rank(const oxl_inference *c, int index, int lowest, int highest) {
  int rank = oxl_input_shape(c, index)->rank;
  if (rank < 0 || (rank >= lowest && rank <= highest)) return OXL_OK;
  int limit = rank < lowest ? lowest : highest;
  const char *side = lowest == highest ? "" : rank < lowest ? "at least " : "at most ";
  return reject_input(c, index, "have %s%d %s", side, limit, limit == 1 ? "axis" : "axes");
}

oxl_status oxl_expect_shape(const oxl_inference *c, int index, oxl_shape shape) {
  const oxl_shape *actual = oxl_input_shape(c, index);
  bool fits = actual->rank < 0 || actual->rank == shape.rank;
  for (int i = 0; fits && i < actual->rank; i++)
    fits = !oxl_dims_conflict(actual->dims[i], shape.dims[i]);
  return fits ? OXL_OK : reject_input(c, index, "be %s", OXL_SHAPE_TEXT(c, &shape));
}

oxl_status oxl_expect_scalar(const oxl_inference *c, int index) {
  const oxl_shape *shape = oxl_input_shape(c, index);
  for (int i = 0; i < shape->rank; i++)
    if (oxl_dims_conflict(shape->dims[i], 1)) return reject_input(c, index, "%s", "be one value");
  return OXL_OK;
}

oxl_status oxl_expect_scalar_or_empty(const oxl_inference *c, int index) {
  const oxl_shape *shape = oxl_input_shape(c, index);
  return shape->rank == 1 && shape->dims[0] == 0 ? OXL_OK : oxl_expect_scalar(c, index);
}

static bool broadcasts_to(const oxl_shape *from, const oxl_shape *to) {
  if (from->rank > to->rank) return false;
  for (int i = 0, at = to->rank - from->rank; i < from->rank; i++, at++)
    if (from->dims[i] != 1 && oxl_dims_conflict(from->dims[i], to->dims[at])) return false;
  return true;
}

oxl_status oxl_expect_broadcast_to(const oxl_inference *c, int index, const oxl_shape *shape) {
  if (shape->rank < 0 || broadcasts_to(oxl_input_shape(c, index), shape)) return OXL_OK;
  return reject_input(c, index, "broadcast to %s", OXL_SHAPE_TEXT(c, shape));
}

/* ---- Axes and shapes ---- */

oxl_status oxl_resolve_axis(const oxl_inference *c, int64_t number, int rank, int *axis) {
  if (number < -rank || number >= rank)
    return oxl_reject(c, "axis %" PRId64 " is out of range for a tensor with %d %s", number, rank,
                      rank == 1 ? "axis" : "axes");
  *axis = (int)(number < 0 ? number + rank : number);
  return OXL_OK;
}

static oxl_status check_rank(const oxl_inference *c, int rank) {
  if (rank <= OXL_MAX_RANK) return OXL_OK;
  return oxl_fail(c->err, OXL_OVER_LIMIT, "the result would have %d axes; the limit is %d", rank,
                  OXL_MAX_RANK);
}

oxl_status oxl_resolve_axes(const oxl_inference *c, oxl_list list, int rank, oxl_axes *axes) {
  *axes = (oxl_axes){0};
  OXL_TRY(check_rank(c, rank));
  for (int i = 0; i < list.count; i++) {
    int axis;
    OXL_TRY(oxl_resolve_axis(c, list.items[i], rank, &axis));
    if (axes->mask >> axis & 1) return oxl_reject(c, "axis %d is named twice", axis);
    axes->mask |= 1U << axis;
    axes->items[axes->count++] = axis;
  }
  return OXL_OK;
}

oxl_axes oxl_axis_range(int begin, int end) {
  oxl_axes axes = {0};
  for (int axis = begin; axis < end; axis++) {
    axes.mask |= 1U << axis;
    axes.items[axes.count++] = axis;
  }
  return axes;
}

oxl_shape oxl_unknown_shape(const oxl_inference *c, int rank) {
  oxl_shape shape = {rank};
  for (int i = 0; i < rank && i < OXL_MAX_RANK; i++) shape.dims[i] = oxl_dim_unknown(c->symbols);
  return shape;
}

oxl_status oxl_broadcast_shapes(const oxl_inference *c, oxl_shape *shape, const oxl_shape *other) {
  oxl_shape result = {(int)oxl_max(shape->rank, other->rank)};
  for (int back = 1; back <= result.rank; back++) {
    oxl_dim a = back <= shape->rank ? shape->dims[shape->rank - back] : 1;
    oxl_dim b = back <= other->rank ? other->dims[other->rank - back] : 1;
    if (a != 1 && b != 1 && oxl_dims_conflict(a, b))
      return oxl_reject(c, "shapes %s and %s do not broadcast: %" PRId64 " meets %" PRId64,
                        OXL_SHAPE_TEXT(c, shape), OXL_SHAPE_TEXT(c, other), a, b);
    result.dims[result.rank - back] = oxl_dim_broadcast(c->symbols, a, b);
  }
  *shape = result;
  return OXL_OK;
}

/* ---- Outputs ---- */

oxl_status oxl_set_shape(oxl_inference *c, int index, const oxl_shape *shape) {
  OXL_TRY(check_rank(c, shape->rank));
  if (index < c->node->output_count) c->outputs[index].shape = *shape;
  return OXL_OK;
}

oxl_status oxl_set_rank(oxl_inference *c, int index, int rank) {
  oxl_shape shape = oxl_unknown_shape(c, rank);
  return oxl_set_shape(c, index, &shape);
}

void oxl_set_dtype(oxl_inference *c, int index, oxl_dtype dtype) {
  if (index < c->node->output_count) c->outputs[index].dtype = dtype;
}

oxl_status oxl_infer_same_shape(oxl_inference *c, const void *attrs) {
  (void)attrs;
  return oxl_set_shape(c, 0, oxl_input_shape(c, 0));
}

bool oxl_keeps_shape(const oxl_node *node) {
  const oxl_op *op = oxl_op_find(node);
  return op && node->output_count == 1 && node->input_count == 1 &&
         (op->infer == oxl_infer_same_shape || op->flags & (OXL_OP_ELEMENTWISE | OXL_OP_PASSES_ON));
}

static bool has_legacy_axis(const oxl_inference *c) {
  return c->node->opset < 7 && oxl_attr_int(c->node, "broadcast", 0) && oxl_has_attr(c, "axis");
}

oxl_shape oxl_aligned_shape(const oxl_inference *c, int index) {
  oxl_shape shape = *oxl_input_shape(c, index);
  if (index != 1 || !has_legacy_axis(c)) return shape;
  int64_t axis = oxl_get_int(c, "axis");
  int64_t reach = axis < 0 ? -axis : oxl_input_shape(c, 0)->rank - axis;
  while (shape.rank < reach) oxl_append_dim(&shape, 1);
  return shape;
}

oxl_status oxl_infer_broadcast(oxl_inference *c, const void *attrs) {
  (void)attrs;
  oxl_shape shape = *oxl_input_shape(c, 0);
  if (has_legacy_axis(c)) {
    int axis;
    OXL_TRY(oxl_get_axis(c, "axis", shape.rank, &axis));
    if (axis + oxl_input_shape(c, 1)->rank > shape.rank)
      return reject_input(c, 1, "fit in %s from axis %d on", OXL_SHAPE_TEXT(c, &shape), axis);
  }
  for (int i = 1; i < c->node->input_count; i++) {
    oxl_shape other = oxl_aligned_shape(c, i);
    OXL_TRY(oxl_broadcast_shapes(c, &shape, &other));
  }
  return oxl_set_shape(c, 0, &shape);
}

/* ---- One node ---- */

static oxl_status run_rule(oxl_inference *c) {
  OXL_TRY(oxl_apply_signature(c));
  const oxl_op *op = c->op;
  if (!op) return OXL_OK;
  for (int i = 0; !(op->flags & OXL_OP_ANY_RANK) && i < c->node->input_count; i++)
    if (c->inputs[i] && oxl_input_shape(c, i)->rank < 0) return OXL_NOT_KNOWN;
  if (op->attrs_size) memset(c->attrs, 0, op->attrs_size);
  if (op->parse) OXL_TRY(op->parse(c, c->attrs));
  return op->infer ? op->infer(c, c->attrs) : OXL_OK;
}

static oxl_status check_output(const oxl_inference *c, oxl_fact *out) {
  if (!out->kind || out->shape.rank < 0) return OXL_OK;
  oxl_shape numbers = out->shape;
  for (int i = 0; i < numbers.rank; i++)
    if (!oxl_dim_is_number(numbers.dims[i])) numbers.dims[i] = 1;
  oxl_status status = oxl_shape_check(&numbers, c->err);
  if (status != OXL_OK)
    return oxl_fail(c->err, status, "the result would have shape %s, %s",
                    OXL_SHAPE_TEXT(c, &out->shape),
                    status == OXL_OVER_LIMIT ? "which is past the limit of 2^40 elements"
                                             : "which has a negative size");
  /* When binding, followed elements are the result, so each must be a number. */
  if (out->elements && !c->symbols)
    for (int i = oxl_followed_count(out); out->elements && i-- > 0;)
      if (!oxl_dim_is_number(out->elements[i])) out->elements = NULL;
  return OXL_OK;
}

oxl_status oxl_infer_node(oxl_inference *c) {
  c->wanted_inputs = 0;
  c->must_evaluate = false;
  oxl_status status = run_rule(c);
  if (status != OXL_OK && status != OXL_NOT_KNOWN) return status;
  for (int i = 0; i < c->node->output_count; i++) OXL_TRY(check_output(c, &c->outputs[i]));
  return OXL_OK;
}
