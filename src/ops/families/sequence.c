/* Sequences of tensors. */
#include "ops/body.h"
#include "ops/kit.h"

static oxl_fact sequence_of(const oxl_fact *item) {
  oxl_fact sequence = oxl_fact_type(item);
  sequence.kind = OXL_SEQUENCE;
  return sequence;
}

/* ---- Making and changing ---- */

OXL_INFER(infer_empty) {
  oxl_dtype dtype = OXL_F32;
  if (oxl_has_attr(c, "dtype")) OXL_TRY(oxl_get_dtype(c, "dtype", &dtype));
  c->outputs[0] = (oxl_fact){OXL_SEQUENCE, dtype, {OXL_UNKNOWN_RANK}};
  return OXL_OK;
}

OXL_INFER(infer_construct) {
  oxl_fact item = *c->inputs[0];
  for (int i = 1; c->symbols && i < c->node->input_count; i++)
    item = oxl_fact_either(c->symbols, &item, c->inputs[i]);
  c->outputs[0] = sequence_of(&item);
  return OXL_OK;
}

static oxl_status evaluate_construct(oxl_evaluation *e) {
  oxl_datum lent = {OXL_SEQUENCE, .items = (oxl_datum *)e->inputs, (size_t)e->node->input_count};
  return oxl_datum_keep(&e->outputs[0], &lent, e->err);
}

/* Without the input, it is the last that is allowed. */
static oxl_status read_position(const oxl_evaluation *e, int index, bool may_be_end, size_t *at) {
  int64_t count = (int64_t)e->inputs[0].count;
  int64_t position =
      oxl_given(e, index) ? oxl_tensor_int(&e->inputs[index].tensor, 0) : count - !may_be_end;
  if (!count && !may_be_end) return oxl_fail(e->err, OXL_BAD_INPUT, "the sequence is empty");
  if (position < -count || position >= count + may_be_end)
    return oxl_fail(e->err, OXL_BAD_INPUT,
                    "position %" PRId64 " is out of range for a sequence of %" PRId64, position,
                    count);
  *at = (size_t)(position < 0 ? position + count : position);
  return OXL_OK;
}

static oxl_status refuse_mixed_types(oxl_error *err, oxl_dtype held, oxl_dtype added) {
  return oxl_fail(err, OXL_BAD_MODEL, "the sequence holds %s tensors, so it cannot take %s",
                  oxl_dtype_name(held), oxl_dtype_name(added));
}

OXL_INFER(infer_insert) {
  const oxl_fact *before = c->inputs[0];
  oxl_fact added = sequence_of(c->inputs[1]);
  if (before->dtype && added.dtype && before->dtype != added.dtype)
    return refuse_mixed_types(c->err, before->dtype, added.dtype);
  oxl_fact held = sequence_of(before);
  c->outputs[0] = oxl_fact_either(c->symbols, &held, &added);
  oxl_set_dtype(c, 0, added.dtype ? added.dtype : held.dtype);
  return oxl_expect_scalar(c, 2);
}

static oxl_status evaluate_insert(oxl_evaluation *e) {
  const oxl_datum *sequence = &e->inputs[0], *added = &e->inputs[1];
  if (sequence->count && sequence->items[0].tensor.dtype != added->tensor.dtype)
    return refuse_mixed_types(e->err, sequence->items[0].tensor.dtype, added->tensor.dtype);
  size_t at;
  OXL_TRY(read_position(e, 2, true, &at));
  return oxl_datum_splice(&e->outputs[0], sequence, at, 0, added, e->err);
}

OXL_INFER(infer_erase) {
  c->outputs[0] = sequence_of(c->inputs[0]);
  return oxl_expect_scalar(c, 1);
}

static oxl_status evaluate_erase(oxl_evaluation *e) {
  size_t at;
  OXL_TRY(read_position(e, 1, false, &at));
  return oxl_datum_splice(&e->outputs[0], &e->inputs[0], at, 1, NULL, e->err);
}

/* ---- Reading ---- */

OXL_INFER(infer_at) {
  c->outputs[0] = oxl_fact_item(c->symbols, c->inputs[0]);
  return oxl_expect_scalar(c, 1);
}

static oxl_status evaluate_at(oxl_evaluation *e) {
  size_t at;
  OXL_TRY(read_position(e, 1, false, &at));
  return oxl_pass_output(e, 0, &e->inputs[0].items[at]);
}

OXL_INFER(infer_length) { return oxl_set_rank(c, 0, 0); }

static oxl_status evaluate_length(oxl_evaluation *e) {
  return oxl_scalar_output(e, 0, OXL_I64, (int64_t)e->inputs[0].count);
}

/* ---- SplitToSequence ---- */

static bool drops_axis(const oxl_node *node) {
  return !oxl_node_input(node, 1) && !oxl_attr_int(node, "keepdims", 1);
}

OXL_INFER(infer_split) {
  oxl_fact *out = &c->outputs[0];
  *out = sequence_of(c->inputs[0]);
  OXL_TRY(oxl_expect_rank(c, 1, 0, 1));
  if (out->shape.rank < 0) return OXL_OK;
  int axis;
  OXL_TRY(oxl_get_axis(c, "axis", out->shape.rank, &axis));
  if (!c->symbols) return OXL_OK;
  oxl_dim *size = &out->shape.dims[axis], part = 1;
  const oxl_fact *split = oxl_has_input(c, 1) ? c->inputs[1] : NULL;
  if (split) part = split->elements && !split->shape.rank ? *split->elements : 0;
  bool even = part == 1 || (part > 0 && oxl_dim_is_number(*size) && *size % part == 0);
  *size = even ? part : oxl_dim_unknown(c->symbols);
  if (drops_axis(c->node)) out->shape = oxl_shape_without(&out->shape, axis);
  return OXL_OK;
}

static oxl_status check_lengths(const oxl_tensor *lengths, int64_t size, oxl_error *err) {
  int64_t left = size;
  for (int64_t i = 0; left >= 0 && i < oxl_tensor_count(lengths); i++) {
    int64_t length = oxl_tensor_int(lengths, i);
    if (length < 0)
      return oxl_fail(err, OXL_BAD_INPUT, "split holds %" PRId64 ", which is negative", length);
    left -= length;
  }
  if (!left) return OXL_OK;
  return oxl_fail(err, OXL_BAD_INPUT, "split must add up to %" PRId64 ", the size of the axis",
                  size);
}

/* A piece that lies in one run shares the tensor's storage. */
static oxl_status cut(oxl_datum *piece, const oxl_shape *shape, const oxl_tensor *x, int axis,
                      int64_t at, oxl_error *err) {
  if (oxl_shape_span(&x->shape, 0, axis) != 1) {
    OXL_TRY(oxl_create_result(piece, x->dtype, shape, err));
    return oxl_take_piece(&piece->tensor, x, axis, at, err);
  }
  size_t first = (size_t)(at * oxl_shape_span(&x->shape, axis + 1, x->shape.rank));
  oxl_tensor run = {x->dtype, *shape, (char *)x->data + first * oxl_dtype_size(x->dtype),
                    x->storage};
  return oxl_datum_keep(piece, &(oxl_datum){OXL_TENSOR, run}, err);
}

static oxl_status split_tensor(oxl_evaluation *e, const oxl_tensor *x, int axis) {
  const oxl_tensor *split = oxl_given(e, 1) ? &e->inputs[1].tensor : NULL;
  bool listed = split && split->shape.rank == 1;
  int64_t size = x->shape.dims[axis], part = split && !listed ? oxl_tensor_int(split, 0) : 1;
  if (listed) OXL_TRY(check_lengths(split, size, e->err));
  if (part < 1)
    return oxl_fail(e->err, OXL_BAD_INPUT, "split is %" PRId64 ", but must be at least 1", part);
  int64_t count = listed ? oxl_tensor_count(split) : size / part + (size % part != 0);
  OXL_TRY(oxl_datum_create(&e->outputs[0], OXL_SEQUENCE, (size_t)count, e->err));
  for (int64_t i = 0, at = 0; i < count; i++) {
    oxl_shape shape = x->shape;
    int64_t length = shape.dims[axis] =
        listed ? oxl_tensor_int(split, i) : oxl_min(part, size - at);
    if (drops_axis(e->node)) shape = oxl_shape_without(&shape, axis);
    OXL_TRY(cut(&e->outputs[0].items[i], &shape, x, axis, at, e->err));
    at += length;
  }
  return OXL_OK;
}

static oxl_status evaluate_split(oxl_evaluation *e) {
  const oxl_tensor *x = &e->inputs[0].tensor;
  int axis = (int)(oxl_attr_int(e->node, "axis", 0) + x->shape.rank) % x->shape.rank;
  if (oxl_shape_span(&x->shape, 0, axis) != 1) return split_tensor(e, x, axis);
  oxl_tensor kept;
  OXL_TRY(oxl_tensor_keep(&kept, x, e->err));
  oxl_status status = split_tensor(e, &kept, axis);
  oxl_tensor_release(&kept);
  return status;
}

/* ---- ConcatFromSequence ---- */

static oxl_shape shape_to_join(const oxl_shape *shape, bool new_axis, int axis) {
  return new_axis ? oxl_shape_with(shape, axis, 1) : *shape;
}

OXL_INFER(infer_concat) {
  int64_t new_axis = oxl_get_int(c, "new_axis");
  if (new_axis != 0 && new_axis != 1)
    return oxl_fail(c->err, OXL_BAD_MODEL, "new_axis is %" PRId64 ", but must be 0 or 1", new_axis);
  oxl_fact item = oxl_fact_item(c->symbols, c->inputs[0]);
  oxl_set_dtype(c, 0, item.dtype);
  if (item.shape.rank < 0) return OXL_OK;
  int axis;
  OXL_TRY(oxl_get_axis(c, "axis", item.shape.rank + (int)new_axis, &axis));
  oxl_shape shape = shape_to_join(&item.shape, new_axis, axis);
  if (axis < OXL_MAX_RANK) shape.dims[axis] = oxl_dim_unknown(c->symbols);
  return oxl_set_shape(c, 0, &shape);
}

static oxl_status joined_shape(const oxl_evaluation *e, bool new_axis, int axis, oxl_shape *shape) {
  const oxl_datum *sequence = &e->inputs[0];
  const oxl_tensor *first = &sequence->items[0].tensor;
  *shape = shape_to_join(&first->shape, new_axis, axis);
  OXL_TRY(oxl_shape_check(shape, e->err));
  for (size_t i = 1; i < sequence->count; i++) {
    const oxl_tensor *item = &sequence->items[i].tensor;
    oxl_shape own = shape_to_join(&item->shape, new_axis, axis);
    int64_t length = own.dims[axis];
    own.dims[axis] = shape->dims[axis];
    if (item->dtype != first->dtype || !oxl_shape_equal(&own, shape))
      return oxl_fail(e->err, OXL_BAD_SHAPE, "tensor %zu is %s%s, which cannot be joined to %s%s",
                      i, oxl_dtype_name(item->dtype), oxl_shape_label(&item->shape).text,
                      oxl_dtype_name(first->dtype), oxl_shape_label(&first->shape).text);
    shape->dims[axis] += length;
    OXL_TRY(oxl_shape_check(shape, e->err));
  }
  return OXL_OK;
}

static oxl_status evaluate_concat(oxl_evaluation *e) {
  const oxl_datum *sequence = &e->inputs[0];
  if (!sequence->count || sequence->items[0].kind != OXL_TENSOR)
    return oxl_fail(e->err, OXL_BAD_INPUT, "the sequence holds no tensor to join");
  bool new_axis = oxl_attr_int(e->node, "new_axis", 0);
  const oxl_tensor *first = &sequence->items[0].tensor;
  int axis;
  oxl_shape shape;
  OXL_TRY(oxl_resolve_axis(&(oxl_inference){.err = e->err}, oxl_attr_int(e->node, "axis", 0),
                           first->shape.rank + new_axis, &axis));
  OXL_TRY(joined_shape(e, new_axis, axis, &shape));
  OXL_TRY(oxl_create_output(e, 0, first->dtype, &shape));
  int64_t at = 0;
  for (size_t i = 0; i < sequence->count; i++) {
    const oxl_tensor *item = &sequence->items[i].tensor;
    OXL_TRY(oxl_put_piece(&e->outputs[0].tensor, axis, at, item, e->err));
    at += new_axis ? 1 : item->shape.dims[axis];
  }
  return OXL_OK;
}

/* ---- SequenceMap ---- */

OXL_INFER(infer_map) {
  int count = c->node->input_count;
  OXL_TRY(oxl_expect_carried(c, 0, 0));
  OXL_TRY(oxl_expect_subgraph(c, "body", count, c->node->output_count));
  if (!c->facts) return OXL_OK;
  const oxl_graph *body = oxl_subgraph_named(c->node, "body");
  oxl_fact *inputs = OXL_NEW(c->arena, oxl_fact, (size_t)count);
  if (!inputs) return oxl_no_memory(c->err);
  for (int i = 0; i < count; i++)
    inputs[i] = c->inputs[i]->kind == OXL_SEQUENCE ? oxl_fact_item(c->symbols, c->inputs[i])
                                                   : oxl_fact_type(c->inputs[i]);
  OXL_TRY(oxl_infer_subgraph(c->facts, body, inputs, (oxl_carried){0}, c->err));
  for (int i = 0; i < c->node->output_count; i++)
    c->outputs[i] = sequence_of(oxl_subgraph_fact(c, body, i));
  return OXL_OK;
}

static oxl_status map_item(oxl_body *body, size_t index) {
  oxl_evaluation *e = body->e;
  for (int i = 0; i < body->input_count; i++) {
    const oxl_datum *given = &e->inputs[i];
    if (given->kind != OXL_SEQUENCE && index) continue;
    oxl_datum_release(&body->inputs[i]);
    OXL_TRY(oxl_datum_keep(&body->inputs[i],
                           given->kind == OXL_SEQUENCE ? &given->items[index] : given, e->err));
  }
  OXL_TRY(oxl_run_body(body, (int64_t)index));
  for (int i = 0; i < body->output_count; i++) {
    if (body->outputs[i].kind != OXL_TENSOR)
      return oxl_fail(e->err, OXL_BAD_MODEL, "its body's output %d must be a tensor", i + 1);
    OXL_TRY(oxl_datum_keep(&e->outputs[i].items[index], &body->outputs[i], e->err));
  }
  return OXL_OK;
}

static oxl_status iterate_map(oxl_body *body) {
  oxl_evaluation *e = body->e;
  size_t count = e->inputs[0].count;
  for (int i = 1; i < body->input_count; i++)
    if (e->inputs[i].kind == OXL_SEQUENCE && e->inputs[i].count != count)
      return oxl_fail(e->err, OXL_BAD_INPUT,
                      "its sequences must have one length, but have %zu and %zu tensors", count,
                      e->inputs[i].count);
  for (int i = 0; i < body->output_count; i++)
    OXL_TRY(oxl_datum_create(&e->outputs[i], OXL_SEQUENCE, count, e->err));
  for (size_t index = 0; index < count; index++) OXL_TRY(map_item(body, index));
  return OXL_OK;
}

static oxl_status evaluate_map(oxl_evaluation *e) { return oxl_with_body(e, iterate_map); }

static const oxl_op ops[] = {
    {"SequenceEmpty", OXL_EVALUATED(infer_empty, evaluate_construct),
     OXL_ABOUT(CONTROL, "Starts a list with no tensors in it.")},
    {"SequenceConstruct", OXL_EVALUATED(infer_construct, evaluate_construct),
     OXL_ABOUT(CONTROL, "Gathers its inputs into a list of tensors.")},
    {"SequenceInsert", OXL_EVALUATED(infer_insert, evaluate_insert),
     OXL_ABOUT(CONTROL, "Adds a tensor to a list.")},
    {"SequenceErase", OXL_EVALUATED(infer_erase, evaluate_erase),
     OXL_ABOUT(CONTROL, "Removes a tensor from a list.")},
    {"SequenceAt", OXL_EVALUATED(infer_at, evaluate_at),
     OXL_ABOUT(CONTROL, "Takes one tensor out of a list, by position.")},
    {"SequenceLength", OXL_EVALUATED(infer_length, evaluate_length),
     OXL_ABOUT(CONTROL, "Counts the tensors in a list.")},
    {"SplitToSequence", OXL_EVALUATED(infer_split, evaluate_split),
     OXL_ABOUT(CONTROL, "Cuts a tensor into a list of parts.")},
    {"ConcatFromSequence", OXL_EVALUATED(infer_concat, evaluate_concat),
     OXL_ABOUT(CONTROL, "Joins or stacks the tensors of a list into one.")},
    {"SequenceMap", OXL_EVALUATED(infer_map, evaluate_map),
     OXL_ABOUT(CONTROL, "Runs a subgraph on each tensor of a list.")},
};
OXL_FAMILY(sequence, ops);
