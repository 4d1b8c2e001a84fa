/* If and Loop. */
#include "ops/body.h"
#include "ops/kit.h"

/* ---- If ---- */

static const char *const branch_names[] = {"else_branch", "then_branch"};

static oxl_status merge_branches(oxl_inference *c, int index, const oxl_fact *no,
                                 const oxl_fact *yes) {
  oxl_fact *out = &c->outputs[index];
  *out = oxl_fact_either(c->symbols, no, yes);
  if (c->optimistic && no->dtype && yes->dtype && !out->dtype)
    return oxl_fail(c->err, OXL_BAD_MODEL, "output %d is %s in then_branch, but %s in else_branch",
                    index + 1, oxl_fact_label(c->symbols, yes).text,
                    oxl_fact_label(c->symbols, no).text);
  int count = oxl_followed_count(out);
  if (count > 0 && no->elements && yes->elements &&
      !memcmp(no->elements, yes->elements, (size_t)count * sizeof(oxl_dim)))
    out->elements = no->elements;
  return OXL_OK;
}

OXL_INFER(infer_if) {
  OXL_TRY(oxl_expect_scalar(c, 0));
  const oxl_graph *branches[2];
  for (int i = 0; i < 2; i++) {
    OXL_TRY(oxl_expect_subgraph(c, branch_names[i], 0, c->node->output_count));
    branches[i] = oxl_subgraph_named(c->node, branch_names[i]);
  }
  if (!c->facts) return OXL_OK;
  for (int i = 0; i < 2; i++)
    OXL_TRY(oxl_infer_subgraph(c->facts, branches[i], NULL, (oxl_carried){0}, c->err));
  int taken = oxl_fact_truth(c->inputs[0]);
  /* Rewrites still need to know which nodes to leave alone. */
  if (taken >= 0 && c->optimistic) oxl_excuse_shapes(c->facts, branches[!taken]);
  for (int i = 0; i < c->node->output_count; i++)
    OXL_TRY(merge_branches(c, i, oxl_subgraph_fact(c, branches[taken == 1], i),
                           oxl_subgraph_fact(c, branches[taken != 0], i)));
  return OXL_OK;
}

static oxl_status evaluate_if(oxl_evaluation *e) {
  const char *name = branch_names[oxl_tensor_int(&e->inputs[0].tensor, 0) != 0];
  oxl_status status = e->run_graph(e, oxl_subgraph_named(e->node, name), NULL, e->outputs);
  return status == OXL_OK ? OXL_OK : oxl_context(e->err, status, "%s", name);
}

/* ---- Loop. The body takes (iteration, condition, carried values) and gives (condition, carried
 * values, values to stack). ---- */

enum { TRIP_COUNT, CONDITION, FIRST_CARRIED };
/* A stack gets room for the whole trip count if that is small, and else starts short and doubles.
 */
enum { SMALL_STACK_BYTES = 64 << 20, FIRST_CAPACITY = 16 };

static oxl_carried carried_by(const oxl_node *loop) {
  return (oxl_carried){FIRST_CARRIED, 1, (int)oxl_max(loop->input_count - FIRST_CARRIED, 0)};
}

static oxl_dim count_iterations(const oxl_inference *c, const oxl_graph *body) {
  int starts = oxl_has_input(c, CONDITION) ? oxl_fact_truth(c->inputs[CONDITION]) : 1;
  if (starts == 0) return 0;
  const oxl_dim *trips = oxl_has_input(c, TRIP_COUNT) ? c->inputs[TRIP_COUNT]->elements : NULL;
  bool never_breaks = starts == 1 && oxl_fact_truth(oxl_subgraph_fact(c, body, 0)) == 1;
  return trips && never_breaks ? oxl_dim_max(c->symbols, *trips, 0) : oxl_dim_unknown(c->symbols);
}

static oxl_status infer_iterations(oxl_inference *c, const oxl_graph *body, oxl_carried carried) {
  static const oxl_dim goes_on = 1;
  oxl_fact *inputs = OXL_NEW(c->arena, oxl_fact, (size_t)carried.count + FIRST_CARRIED);
  if (!inputs) return oxl_no_memory(c->err);
  inputs[TRIP_COUNT] = (oxl_fact){OXL_TENSOR, OXL_I64, oxl_counter_shape(body, TRIP_COUNT)};
  inputs[CONDITION] =
      (oxl_fact){OXL_TENSOR, OXL_BOOL, oxl_counter_shape(body, CONDITION), &goes_on};
  for (int i = FIRST_CARRIED; i < c->node->input_count; i++) inputs[i] = *c->inputs[i];
  oxl_dim inherited = oxl_symbols_newest(c->symbols);
  OXL_TRY(oxl_infer_subgraph(c->facts, body, inputs, carried, c->err));
  memcpy(c->outputs, inputs + FIRST_CARRIED, (size_t)carried.count * sizeof *inputs);
  oxl_dim iterations = count_iterations(c, body);
  for (int i = carried.count; i < c->node->output_count; i++)
    OXL_TRY(oxl_infer_stacked(c, i, oxl_subgraph_fact(c, body, i + 1), inherited, 0, iterations));
  return OXL_OK;
}

OXL_INFER(infer_loop) {
  oxl_carried carried = carried_by(c->node);
  OXL_TRY(oxl_expect_scalar(c, TRIP_COUNT));
  OXL_TRY(oxl_expect_scalar(c, CONDITION));
  OXL_TRY(oxl_expect_carried(c, FIRST_CARRIED, carried.count));
  OXL_TRY(oxl_expect_subgraph(c, "body", carried.count + FIRST_CARRIED, c->node->output_count + 1));
  return c->facts ? infer_iterations(c, oxl_subgraph_named(c->node, "body"), carried) : OXL_OK;
}

static oxl_status grow_stack(oxl_tensor *stack, int64_t most, oxl_error *err) {
  oxl_tensor grown, full = *stack;
  oxl_shape shape = full.shape;
  shape.dims[0] = oxl_min(2 * shape.dims[0], most);
  OXL_TRY(oxl_tensor_create(&grown, full.dtype, &shape, err));
  *stack = grown;
  oxl_status status = oxl_put_piece(stack, 0, 0, &full, err);
  oxl_tensor_release(&full);
  return status;
}

static oxl_status stack_outputs(const oxl_body *body, int first, int64_t iteration, int64_t most) {
  oxl_evaluation *e = body->e;
  for (int i = first; i < e->node->output_count; i++) {
    oxl_datum *stack = &e->outputs[i];
    if (stack->kind && iteration == stack->tensor.shape.dims[0])
      OXL_TRY(grow_stack(&stack->tensor, most, e->err));
    int64_t bytes =
        stack->kind ? 1 : oxl_max((int64_t)oxl_tensor_bytes(&body->outputs[i + 1].tensor), 1);
    int64_t room = most <= SMALL_STACK_BYTES / bytes ? most : oxl_min(most, FIRST_CAPACITY);
    const oxl_shape *before =
        &e->spares[i].tensor.shape; /* As many as last time fit there again. */
    if (before->rank && before->dims[0] && before->dims[0] <= most) room = before->dims[0];
    OXL_TRY(oxl_stack_output(body, i + 1, i, 0, room, iteration));
  }
  return OXL_OK;
}

static oxl_status read_condition(const oxl_body *body, bool *goes_on) {
  const oxl_datum *condition = &body->outputs[0];
  if (condition->tensor.dtype == OXL_BOOL && oxl_tensor_count(&condition->tensor) == 1) {
    *goes_on = *(const uint8_t *)condition->tensor.data;
    return OXL_OK;
  }
  oxl_fact fact = oxl_fact_of_datum(condition);
  return oxl_fail(body->e->err, OXL_BAD_MODEL,
                  "its body's first output is %s, but must be one bool, the condition",
                  oxl_fact_label(NULL, &fact).text);
}

/* A body may give the contents of an optional that it takes. */
static oxl_status restore_optionals(oxl_body *body) {
  for (int i = FIRST_CARRIED; i < body->input_count; i++) {
    if (body->e->inputs[i].kind != OXL_OPTIONAL || body->inputs[i].kind == OXL_OPTIONAL) continue;
    oxl_datum optional;
    OXL_TRY(oxl_datum_create(&optional, OXL_OPTIONAL, 1, body->e->err));
    optional.items[0] = body->inputs[i];
    body->inputs[i] = optional;
  }
  return OXL_OK;
}

static oxl_status iterate_loop(oxl_body *body) {
  oxl_evaluation *e = body->e;
  oxl_carried carried = carried_by(e->node);
  const oxl_datum *trips = oxl_given(e, TRIP_COUNT), *starts = oxl_given(e, CONDITION);
  int64_t most = trips ? oxl_tensor_int(&trips->tensor, 0) : INT64_MAX, iteration = 0;
  bool goes_on = !starts || oxl_tensor_int(&starts->tensor, 0);
  body->inputs[TRIP_COUNT] =
      oxl_datum_of((oxl_tensor){OXL_I64, oxl_counter_shape(body->graph, TRIP_COUNT), &iteration});
  body->inputs[CONDITION] =
      oxl_datum_of((oxl_tensor){OXL_BOOL, oxl_counter_shape(body->graph, CONDITION), &goes_on});
  for (int i = FIRST_CARRIED; i < body->input_count; i++)
    if (e->inputs[i].kind == OXL_TENSOR && !e->inputs[i].tensor.storage)
      body->inputs[i] = e->inputs[i];
    else
      OXL_TRY(oxl_datum_keep(&body->inputs[i], &e->inputs[i], e->err));
  for (; goes_on && iteration < most; iteration++) {
    OXL_TRY(restore_optionals(body));
    OXL_TRY(oxl_run_body(body, iteration));
    /* This holds with no condition as an input too: exporters write `break` in that way. */
    OXL_TRY(read_condition(body, &goes_on));
    OXL_TRY(stack_outputs(body, carried.count, iteration, most));
    oxl_carry_over(body, carried);
  }
  if (!iteration) {
    OXL_TRY(oxl_foresee_body(body, carried.count + 1));
    OXL_TRY(stack_outputs(body, carried.count, 0, 0));
  }
  for (int i = 0; i < carried.count; i++)
    OXL_TRY(oxl_pass_output(e, i, &body->inputs[FIRST_CARRIED + i]));
  for (int i = carried.count; i < e->node->output_count; i++)
    e->outputs[i].tensor.shape.dims[0] = iteration;
  return OXL_OK;
}

static oxl_status evaluate_loop(oxl_evaluation *e) { return oxl_with_body(e, iterate_loop); }

static const oxl_op ops[] = {
    {"If", OXL_EVALUATED(infer_if, evaluate_if),
     OXL_ABOUT(CONTROL, "Runs one of two subgraphs, depending on a condition.")},
    {"Loop", OXL_EVALUATED(infer_loop, evaluate_loop),
     OXL_ABOUT(CONTROL,
               "Runs a subgraph again and again, for a count or while a condition holds.")},
};
OXL_FAMILY(control, ops);
