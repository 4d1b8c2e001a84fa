/* Scan. Its body takes (states, one slice of each scanned input) and gives (states, values to
 * stack). In opset 8 everything has a batch axis in front, and each row is scanned apart. */
#include "ops/body.h"
#include "ops/kit.h"
#include "ops/scan_layout.h"

/* ---- Shapes ---- */

static oxl_status check_list(const oxl_inference *c, const oxl_attr *list, int count, bool flags) {
  if (!list || !list->count) return OXL_OK;
  if (list->count != (size_t)count)
    return oxl_fail(c->err, OXL_BAD_MODEL, "%s has %zu item%s, but must have %d", list->name,
                    list->count, oxl_plural(list->count), count);
  for (int i = 0; flags && i < count; i++)
    if (list->ints[i] != 0 && list->ints[i] != 1)
      return oxl_fail(c->err, OXL_BAD_MODEL, "%s holds %" PRId64 ", but a direction is 0 or 1",
                      list->name, list->ints[i]);
  return OXL_OK;
}

static oxl_status check_layout(const oxl_inference *c, const oxl_scan_layout *s) {
  if (!s->scanned)
    return oxl_fail(c->err, OXL_BAD_MODEL,
                    "num_scan_inputs is %" PRId64 ", but must be from 1 to %d",
                    oxl_get_int(c, "num_scan_inputs"), c->node->input_count - s->first);
  OXL_TRY(oxl_expect_carried(c, s->first, s->states));
  OXL_TRY(oxl_expect_subgraph(c, "body", s->states + s->scanned, c->node->output_count));
  OXL_TRY(check_list(c, s->input_axes, s->scanned, false));
  OXL_TRY(check_list(c, s->input_directions, s->scanned, true));
  OXL_TRY(check_list(c, s->output_axes, c->node->output_count - s->states, false));
  return check_list(c, s->output_directions, c->node->output_count - s->states, true);
}

/* Takes an axis off `shape`. It must have the size that other inputs have given `size`, if any. */
static oxl_status take_axis(const oxl_inference *c, oxl_shape *shape, int64_t number,
                            const char *role, oxl_dim *size) {
  int axis;
  if (shape->rank < 0) return OXL_OK;
  OXL_TRY(oxl_resolve_axis(c, number, shape->rank, &axis));
  oxl_dim own = shape->dims[axis];
  if (*size != -1 && oxl_dims_conflict(*size, own))
    return oxl_reject(c, "its inputs must have one %s, but have %" PRId64 " and %" PRId64, role,
                      *size, own);
  *size = *size == -1 ? own : oxl_dim_merge(*size, own);
  *shape = oxl_shape_without(shape, axis);
  return OXL_OK;
}

static oxl_status infer_outputs(oxl_inference *c, const oxl_scan_layout *s, oxl_fact *inputs,
                                oxl_dim batch, oxl_dim length) {
  const oxl_graph *body = oxl_subgraph_named(c->node, "body");
  if (batch == -1) batch = oxl_dim_unknown(c->symbols);
  if (length == -1) length = oxl_dim_unknown(c->symbols);
  oxl_dim inherited = oxl_symbols_newest(c->symbols);
  OXL_TRY(oxl_infer_subgraph(c->facts, body, inputs, (oxl_carried){0, 0, s->states}, c->err));
  for (int i = 0; i < c->node->output_count; i++) {
    if (i < s->states)
      c->outputs[i] = inputs[i];
    else
      OXL_TRY(oxl_infer_stacked(c, i, oxl_subgraph_fact(c, body, i), inherited,
                                oxl_scan_item(s->output_axes, i - s->states), length));
    oxl_fact row = c->outputs[i];
    if (s->batched) OXL_TRY(oxl_infer_stacked(c, i, &row, INT64_MAX, 0, batch));
  }
  return OXL_OK;
}

OXL_INFER(infer_scan) {
  oxl_scan_layout s = oxl_scan_layout_of(c->node);
  OXL_TRY(check_layout(c, &s));
  oxl_fact *inputs = OXL_NEW(c->arena, oxl_fact, (size_t)(s.states + s.scanned));
  if (!inputs) return oxl_no_memory(c->err);
  oxl_dim batch = -1, length = -1;
  for (int i = 0; i < s.states + s.scanned; i++) {
    inputs[i] = oxl_fact_type(c->inputs[s.first + i]);
    if (s.batched) OXL_TRY(take_axis(c, &inputs[i].shape, 0, "batch size", &batch));
    if (i >= s.states)
      OXL_TRY(take_axis(c, &inputs[i].shape, oxl_scan_item(s.input_axes, i - s.states),
                        "length to scan", &length));
  }
  if (s.batched && batch != -1) OXL_TRY(oxl_expect_shape(c, 0, OXL_SHAPE(batch)));
  return c->facts ? infer_outputs(c, &s, inputs, batch, length) : OXL_OK;
}

/* ---- Running ---- */

/* One row of a batch, borrowed; with no data if there is no such row. */
static oxl_tensor row_of(const oxl_tensor *batch, int64_t row) {
  oxl_tensor part = {batch->dtype, oxl_shape_without(&batch->shape, 0)};
  if (row < batch->shape.dims[0])
    part.data = (char *)batch->data + (size_t)row * oxl_tensor_bytes(&part);
  return part;
}

static oxl_tensor input_of(const oxl_body *body, const oxl_scan_layout *s, int index, int64_t row) {
  const oxl_tensor *given = &body->e->inputs[s->first + index].tensor;
  return s->batched ? row_of(given, row) : (oxl_tensor){given->dtype, given->shape, given->data};
}

static int scanned_axis(const oxl_scan_layout *s, int index, const oxl_tensor *input) {
  int64_t axis = oxl_scan_item(s->input_axes, index);
  return (int)(axis < 0 ? axis + input->shape.rank : axis);
}

static oxl_status set_slice(oxl_datum *slice, const oxl_tensor *input, int axis, int64_t at,
                            const oxl_evaluation *e) {
  oxl_shape shape = oxl_shape_without(&input->shape, axis);
  bool exists = input->data && at >= 0 && at < input->shape.dims[axis];
  if (!exists || oxl_shape_span(&input->shape, 0, axis) == 1) {
    oxl_datum_release(slice);
    *slice = oxl_datum_of((oxl_tensor){input->dtype, shape});
    if (exists)
      slice->tensor.data = (char *)input->data + (size_t)at * oxl_tensor_bytes(&slice->tensor);
    return OXL_OK;
  }
  if (input->dtype == OXL_STRING) {
    oxl_datum_release(slice);
    OXL_TRY(oxl_create_result(slice, input->dtype, &shape, e->err));
  } else if (!slice->tensor.data) {
    *slice = oxl_datum_of((oxl_tensor){input->dtype, shape});
    slice->tensor.data = oxl_arena_alloc(e->scratch, 1, oxl_tensor_bytes(&slice->tensor));
    if (!slice->tensor.data) return oxl_no_memory(e->err);
  }
  return oxl_take_piece(&slice->tensor, input, axis, at, e->err);
}

static oxl_status set_slices(oxl_body *body, const oxl_scan_layout *s, int64_t row, int64_t step,
                             int64_t steps) {
  for (int i = 0; i < s->scanned; i++) {
    oxl_tensor input = input_of(body, s, s->states + i, row);
    OXL_TRY(set_slice(&body->inputs[s->states + i], &input, scanned_axis(s, i, &input),
                      oxl_scan_item(s->input_directions, i) ? steps - 1 - step : step, body->e));
  }
  return OXL_OK;
}

static void set_states(oxl_body *body, const oxl_scan_layout *s, int64_t row) {
  for (int i = 0; i < s->states; i++) {
    oxl_datum_release(&body->inputs[i]);
    body->inputs[i] = oxl_datum_of(input_of(body, s, i, row));
  }
}

/* The stacks have `room` positions, of which this row's begin at `start`. */
static oxl_status scan_row(oxl_body *body, const oxl_scan_layout *s, int64_t row, int64_t steps,
                           int64_t start, int64_t room) {
  set_states(body, s, row);
  for (int64_t step = 0; step < steps; step++) {
    OXL_TRY(set_slices(body, s, row, step, steps));
    OXL_TRY(oxl_run_body(body, step));
    for (int i = s->states; i < body->output_count; i++) {
      int64_t at = oxl_scan_item(s->output_directions, i - s->states) ? steps - 1 - step : step;
      OXL_TRY(oxl_stack_output(body, i, i, oxl_scan_item(s->output_axes, i - s->states), room,
                               start + at));
    }
    oxl_carry_over(body, (oxl_carried){0, 0, s->states});
  }
  return OXL_OK;
}

/* Makes the stacks if no step has. */
static oxl_status foresee_stacks(oxl_body *body, const oxl_scan_layout *s, int64_t room) {
  if (s->states == body->output_count || body->e->outputs[s->states].kind) return OXL_OK;
  set_states(body, s, 0);
  OXL_TRY(set_slices(body, s, 0, 0, 0));
  OXL_TRY(oxl_foresee_body(body, s->states));
  for (int i = s->states; i < body->output_count; i++)
    OXL_TRY(oxl_stack_output(body, i, i, oxl_scan_item(s->output_axes, i - s->states), room, 0));
  return OXL_OK;
}

static int64_t steps_of_row(const oxl_evaluation *e, int64_t row, int64_t length) {
  return oxl_given(e, 0) ? oxl_tensor_int(&e->inputs[0].tensor, row) : length;
}

/* Gives a stack of all rows' steps its batch axis, and zeros where a row has ended early. */
static oxl_status finish_batch(const oxl_evaluation *e, oxl_tensor *stack, int64_t rows,
                               int64_t length) {
  size_t bytes =
      (size_t)oxl_shape_span(&stack->shape, 1, stack->shape.rank) * oxl_dtype_size(stack->dtype);
  for (int64_t row = 0; bytes && length && row < rows; row++) {
    int64_t steps = steps_of_row(e, row, length);
    memset((char *)stack->data + (size_t)(row * length + steps) * bytes, 0,
           (size_t)(length - steps) * bytes);
  }
  stack->shape.dims[0] = length;
  stack->shape = oxl_shape_with(&stack->shape, 0, rows);
  return oxl_shape_check(&stack->shape, e->err);
}

static oxl_status scan_batch(oxl_body *body, const oxl_scan_layout *s, int64_t length) {
  oxl_evaluation *e = body->e;
  int64_t rows = e->inputs[s->first].tensor.shape.dims[0];
  for (int64_t row = 0; row < rows; row++) {
    int64_t steps = steps_of_row(e, row, length);
    if (steps < 0 || steps > length)
      return oxl_fail(e->err, OXL_BAD_INPUT,
                      "sequence_lens holds %" PRId64 ", but must be from 0 to %" PRId64, steps,
                      length);
    OXL_TRY(scan_row(body, s, row, steps, row * length, rows * length));
    for (int i = 0; i < s->states; i++) {
      body->outputs[i] = body->inputs[i];
      body->inputs[i] = (oxl_datum){0};
      OXL_TRY(oxl_stack_output(body, i, i, 0, rows, row));
      oxl_datum_release(&body->outputs[i]);
    }
  }
  for (int i = 0; !rows && i < s->states; i++)
    OXL_TRY(oxl_pass_output(e, i, &e->inputs[s->first + i]));
  OXL_TRY(foresee_stacks(body, s, rows * length));
  for (int i = s->states; i < body->output_count; i++)
    OXL_TRY(finish_batch(e, &e->outputs[i].tensor, rows, length));
  return OXL_OK;
}

static oxl_status iterate_scan(oxl_body *body) {
  oxl_evaluation *e = body->e;
  oxl_scan_layout s = oxl_scan_layout_of(e->node);
  oxl_tensor first = input_of(body, &s, s.states, 0);
  int64_t length = first.shape.dims[scanned_axis(&s, 0, &first)];
  if (s.batched) return scan_batch(body, &s, length);
  OXL_TRY(scan_row(body, &s, 0, length, 0, length));
  for (int i = 0; i < s.states; i++) OXL_TRY(oxl_pass_output(e, i, &body->inputs[i]));
  return foresee_stacks(body, &s, 0);
}

static oxl_status evaluate_scan(oxl_evaluation *e) { return oxl_with_body(e, iterate_scan); }

static const oxl_op ops[] = {
    {"Scan", OXL_EVALUATED(infer_scan, evaluate_scan),
     OXL_ABOUT(CONTROL, "Runs a subgraph on each slice of its inputs, carrying a state along.")},
};
OXL_FAMILY(scan, ops);
