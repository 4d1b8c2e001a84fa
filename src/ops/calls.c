#include "graph/inline.h"
#include "ops/facts_state.h"

const oxl_function *oxl_callee_of(const oxl_node *node) {
  const oxl_function *function = oxl_function_of(node);
  return function && !oxl_is_built_in(node) ? function : NULL;
}

static oxl_body_state *find_state(const oxl_facts *facts, const oxl_graph *body) {
  return oxl_map_get(&facts->bodies, (const void *)&body, sizeof(const oxl_graph *));
}

oxl_body_state *oxl_body_state_of(oxl_facts *facts, const oxl_graph *body) {
  oxl_body_state *state = find_state(facts, body);
  if (state) return state;
  state = oxl_arena_copy(&facts->arena, &(oxl_body_state){body}, sizeof *state);
  bool made = state && oxl_map_put(&facts->bodies, (const void *)&state->body,
                                   sizeof(const oxl_graph *), state);
  return made ? state : NULL;
}

bool oxl_unsettle(oxl_facts *facts, oxl_body_state *state) {
  return state &&
         (state->is_unsettled || (state->is_unsettled = OXL_PUSH(&facts->unsettled, state)));
}

const oxl_node *oxl_shown_call(const oxl_facts *facts, const oxl_graph *body) {
  const oxl_body_state *state = find_state(facts, body);
  return state ? state->call : NULL;
}

/* ---- What the caller decides. A function that calls itself is never entered, so these end. ----
 */

static const oxl_node *call_around(const oxl_facts *facts, const oxl_graph *graph) {
  return oxl_shown_call(facts, oxl_graph_root(graph));
}

static bool is_left_out(const oxl_facts *facts, const oxl_value *value) {
  return !value || (value->is_input && oxl_shown_call(facts, value->graph) &&
                    oxl_has_entry(facts, value) && oxl_entry_of(facts, value)->left_out);
}

/* NULL for a reference that neither the call nor a default fills. */
static const oxl_attr *resolve(const oxl_facts *facts, const oxl_node *node, const oxl_attr *attr) {
  const oxl_node *call = attr->reference ? call_around(facts, node->graph) : NULL;
  const oxl_function *function = call ? oxl_function_of(call) : NULL;
  if (!function) return attr;
  for (int i = 0; i < call->attr_count; i++) {
    if (strcmp(call->attrs[i].name, attr->reference) != 0) continue;
    const oxl_attr *given = resolve(facts, call, &call->attrs[i]);
    if (given) return given;
  }
  for (size_t i = 0; i < function->default_count; i++)
    if (!strcmp(function->defaults[i].name, attr->reference)) return &function->defaults[i];
  return NULL;
}

const oxl_node *oxl_as_called(oxl_facts *facts, const oxl_node *node) {
  if (!facts->bodies.count || !call_around(facts, node->graph)) return node;
  oxl_node *copy = oxl_arena_copy(&facts->scratch, node, sizeof *node);
  oxl_use *inputs = OXL_NEW(&facts->scratch, oxl_use, (size_t)node->input_count);
  oxl_attr *attrs = OXL_NEW(&facts->scratch, oxl_attr, (size_t)node->attr_count);
  if (!copy || !inputs || !attrs) return NULL;
  if (!copy->opset) copy->opset = oxl_graph_opset(node->graph->model->graph, node->domain);
  copy->inputs = inputs;
  copy->attrs = attrs;
  copy->input_count = copy->attr_count = 0;
  for (int i = 0; i < node->input_count; i++) {
    inputs[i] = node->inputs[i];
    if (inputs[i].value && is_left_out(facts, inputs[i].value))
      inputs[i].value = NULL;
    else
      copy->input_count = i + 1;
  }
  for (int i = 0; i < node->attr_count; i++) {
    const oxl_attr *attr = resolve(facts, node, &node->attrs[i]);
    if (!attr) continue;
    attrs[copy->attr_count] = *attr;
    attrs[copy->attr_count++].name = node->attrs[i].name;
  }
  return copy;
}

/* ---- One call ---- */

static oxl_status check_call(const oxl_facts *facts, const oxl_node *node,
                             const oxl_function *function, oxl_error *err) {
  OXL_TRY(oxl_check_call(node, function, err));
  for (const oxl_node *call = node; call; call = call_around(facts, call->graph))
    if (oxl_graph_root(call->graph) == function->body)
      return oxl_fail(err, OXL_BAD_MODEL,
                      "function '%s' calls itself, directly or through others, which ONNX forbids",
                      function->name);
  if (facts->call_depth >= OXL_MAX_CALL_DEPTH)
    return oxl_fail(err, OXL_OVER_LIMIT, "functions call others past the limit of %d deep",
                    OXL_MAX_CALL_DEPTH);
  if (facts->nesting + node->graph->depth > OXL_MAX_NESTING)
    return oxl_fail(err, OXL_OVER_LIMIT, "subgraphs would be nested past the limit of %d levels",
                    OXL_MAX_NESTING);
  if (facts->expanded <= OXL_MAX_INLINED_NODES) return OXL_OK;
  return oxl_fail(err, OXL_OVER_LIMIT, "functions expand past the limit of %d nodes",
                  OXL_MAX_INLINED_NODES);
}

/* Walking to the limit takes a second, so a long walk is measured first. */
oxl_status oxl_count_expanded(oxl_facts *facts, const oxl_node *node, oxl_error *err) {
  enum { LONG_WALK = 20000 };
  if (++facts->expanded != LONG_WALK) return OXL_OK;
  oxl_status status = oxl_check_expansion(node->graph->model, oxl_is_built_in, err);
  if (status == OXL_OVER_LIMIT) facts->expanded = OXL_MAX_INLINED_NODES + 1;
  return status == OXL_OVER_LIMIT ? OXL_OK : status;
}

/* An input that is left out has the same empty fact as one that is unknown, so nothing would wake.
 */
static bool leaves_out_the_same(const oxl_facts *facts, const oxl_node *node,
                                const oxl_graph *body) {
  for (size_t i = 0; i < body->input_count; i++)
    if (is_left_out(facts, body->inputs[i]) != is_left_out(facts, oxl_node_input(node, (int)i)))
      return false;
  return true;
}

static oxl_status infer_body(oxl_facts *facts, const oxl_node *node, oxl_body_state *state,
                             oxl_error *err) {
  const oxl_graph *body = state->body;
  oxl_facts_watcher *watcher = facts->watcher;
  if (facts->follows_calls && node != state->due && !oxl_unsettle(facts, state))
    return oxl_no_memory(err);
  bool outer_resumes = facts->resumes;
  facts->resumes = watcher && !facts->round && state->call == node &&
                   (outer_resumes || !facts->call_depth) && watcher->can_resume(watcher, node) &&
                   leaves_out_the_same(facts, node, body);
  state->call = node;
  state->is_open = true;
  facts->call_depth++;
  facts->nesting += node->graph->depth;
  oxl_status status = OXL_OK;
  for (size_t i = 0; status == OXL_OK && i < body->input_count; i++) {
    const oxl_value *given = oxl_node_input(node, (int)i);
    status = oxl_facts_assign(facts, node, body->inputs[i], oxl_facts_of(facts, given), err);
    if (status == OXL_OK)
      oxl_entry_of(facts, body->inputs[i])->left_out = is_left_out(facts, given);
  }
  if (status == OXL_OK) status = oxl_facts_infer_graph(facts, body, err);
  facts->nesting -= node->graph->depth;
  facts->call_depth--;
  state->is_open = false;
  facts->resumes = outer_resumes;
  return status;
}

static const oxl_node *first_at_fault(const oxl_facts *facts, const oxl_graph *graph) {
  for (const oxl_node *node = graph->first; facts->problems.count && node; node = node->next) {
    if (oxl_facts_problem(facts, node)) return node;
    OXL_EACH_SUBGRAPH(inner, node) {
      const oxl_node *culprit = first_at_fault(facts, inner);
      if (culprit) return culprit;
    }
  }
  return NULL;
}

/* Through calls within calls, only the innermost function is named. */
static oxl_status blame(const oxl_facts *facts, const oxl_function *function, oxl_error *err) {
  const oxl_node *culprit = first_at_fault(facts, function->body);
  if (!culprit) return OXL_OK;
  const char *problem = oxl_facts_problem(facts, culprit);
  oxl_status status = oxl_facts_problem_status(facts, culprit);
  bool is_placed = oxl_starts_with(problem, "in function");
  if (oxl_callee_of(culprit) && (is_placed || status == OXL_OVER_LIMIT))
    return oxl_fail(err, status, "%s", problem);
  return oxl_fail(err, status, "in function '%.200s', %s: %s", function->name,
                  oxl_node_label(culprit).text, problem);
}

/* An annotation fills only new unknowns, and those of a body that was resumed may be old. */
static void open_gaps(const oxl_facts *facts, const oxl_node *node, oxl_fact *result) {
  for (int axis = 0; result->kind && axis < result->shape.rank; axis++) {
    oxl_dim *dim = &result->shape.dims[axis];
    if (oxl_dim_holds_unknown(facts->symbols, *dim) && !oxl_is_given_size(facts, node, *dim))
      *dim = oxl_dim_unknown(facts->symbols);
  }
}

bool oxl_outdate_call(oxl_facts *facts, const oxl_node *node) {
  const oxl_function *function = oxl_callee_of(node);
  oxl_body_state *state = function ? find_state(facts, function->body) : NULL;
  if (!state || (state->call != node && state->due != node) || state->is_open) return true;
  if (state->call == node) state->call = NULL;
  return !facts->follows_calls || oxl_unsettle(facts, state);
}

oxl_status oxl_infer_call(oxl_facts *facts, const oxl_node *node, const oxl_function *function,
                          oxl_fact *outputs, oxl_error *err) {
  oxl_status status = check_call(facts, node, function, err);
  if (status != OXL_OK) return oxl_outdate_call(facts, node) ? status : oxl_no_memory(err);
  oxl_body_state *state = oxl_body_state_of(facts, function->body);
  if (!state) return oxl_no_memory(err);
  if (state->is_open) return OXL_OK; /* It was handed a graph that calls it. Nothing is known. */
  OXL_TRY(infer_body(facts, node, state, err));
  for (int i = 0; i < node->output_count; i++) {
    const oxl_value *result = function->body->outputs[i].value;
    outputs[i] = *oxl_facts_of(facts, result);
    if (!node->outputs[i]) continue;
    if (facts->watcher && node->outputs[i]->declared) open_gaps(facts, node, &outputs[i]);
    if (!oxl_value_is_defined(result))
      return oxl_fail(err, OXL_BAD_MODEL, "in function '%.200s', nothing defines the output '%s'",
                      function->name, result->name);
    if (is_left_out(facts, result))
      return oxl_fail(err, OXL_BAD_MODEL, "input '%s' is left out, but is needed as an output",
                      result->name);
  }
  return blame(facts, function, err);
}

/* ---- Whole bodies ---- */

static oxl_status forget(oxl_facts *facts, const oxl_graph *graph, oxl_error *err) {
  static const oxl_fact nothing;
  for (size_t i = 0; i < graph->input_count; i++)
    OXL_TRY(oxl_facts_assign(facts, NULL, graph->inputs[i], &nothing, err));
  for (size_t i = 0; i < graph->initializer_count; i++)
    OXL_TRY(oxl_facts_assign(facts, NULL, graph->initializers[i], &nothing, err));
  for (const oxl_node *node = graph->first; node; node = node->next) {
    if (!oxl_outdate_call(facts, node)) return oxl_no_memory(err);
    if (node->id < facts->problems.count) facts->problems.items[node->id] = (oxl_node_problem){0};
    for (int i = 0; i < node->output_count; i++)
      if (node->outputs[i]) OXL_TRY(oxl_facts_assign(facts, NULL, node->outputs[i], &nothing, err));
    OXL_EACH_SUBGRAPH(inner, node) OXL_TRY(forget(facts, inner, err));
  }
  return OXL_OK;
}

oxl_status oxl_show_due(oxl_facts *facts, oxl_body_state *state, oxl_error *err) {
  const oxl_node *call = state->due;
  if (call && call == state->call) return OXL_OK;
  if (call && check_call(facts, call, state->body->function, err) == OXL_OK)
    return infer_body(facts, call, state, err);
  state->call = NULL;
  return forget(facts, state->body, err);
}

static oxl_status show(oxl_facts *facts, const oxl_function *function, const oxl_node_list *calls,
                       oxl_error *err) {
  oxl_body_state *state = oxl_body_state_of(facts, function->body);
  if (!state) return oxl_no_memory(err);
  state->due = calls->count ? calls->items[0] : NULL;
  for (size_t i = 0; i < calls->count; i++)
    if (calls->items[i] == state->chosen) state->due = state->chosen;
  return oxl_show_due(facts, state, err);
}

oxl_status oxl_show_calls(oxl_facts *facts, const oxl_model *model, oxl_error *err) {
  oxl_call_graph found;
  oxl_status status = oxl_find_calls(model, oxl_is_built_in, &found, err);
  for (size_t i = 0; status == OXL_OK && i < found.function_count; i++)
    if (!found.calls[i].count) status = show(facts, &model->functions[i], &found.calls[i], err);
  for (size_t i = 0; status == OXL_OK && i < found.order.count; i++) {
    size_t index = found.order.items[i];
    status = show(facts, &model->functions[index], &found.calls[index], err);
  }
  oxl_call_graph_free(&found);
  return status;
}

oxl_status oxl_choose_call(oxl_facts *facts, const oxl_node *call, oxl_error *err) {
  oxl_body_state *state = oxl_body_state_of(facts, oxl_function_of(call)->body);
  if (!state) return oxl_no_memory(err);
  state->chosen = call;
  facts->expanded = 0;
  return oxl_show_calls(facts, call->graph->model, err);
}

oxl_status oxl_infer_for_calls(oxl_facts *facts, const oxl_graph *body, const oxl_node_list *calls,
                               oxl_error *err) {
  oxl_body_state *state = find_state(facts, body);
  if (state) state->call = NULL;
  for (size_t i = 0; i < body->input_count; i++) {
    oxl_fact fact = {0};
    for (size_t k = 0; k < calls->count; k++) {
      const oxl_fact *given = oxl_facts_of(facts, oxl_node_input(calls->items[k], (int)i));
      fact = k ? oxl_fact_either(facts->symbols, &fact, given) : oxl_fact_type(given);
    }
    oxl_facts_fill_gaps(facts, &fact, body->inputs[i]->declared);
    OXL_TRY(oxl_facts_assign(facts, NULL, body->inputs[i], &fact, err));
  }
  facts->expanded = 0;
  return oxl_facts_infer_graph(facts, body, err);
}
