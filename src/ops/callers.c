/* Following a model's calls through edits, so that an edit need not search the model for them.
 * Which call a body shows is worked out here for a function that calls no others, if no function
 * calls it or it has just one call. For any other, oxl_show_calls goes through them all. */
#include "ops/facts_state.h"

/* A node as it was last seen, in the list of those with its operator's name. */
struct oxl_caller {
  const oxl_node *node;
  oxl_caller *next, **link;
  const oxl_graph *callee;
  const oxl_attr *subgraphs; /* Its attributes, if there are graphs among them. */
};

static oxl_caller *caller_for(oxl_facts *facts, const oxl_node *node) {
  while (facts->callers.count <= node->id)
    if (!OXL_PUSH(&facts->callers, NULL)) return NULL;
  oxl_caller **slot = &facts->callers.items[node->id];
  if (!*slot) *slot = oxl_arena_copy(&facts->arena, &(oxl_caller){node}, sizeof(oxl_caller));
  return *slot;
}

static void unlist(oxl_caller *caller) {
  if (!caller->link) return;
  *caller->link = caller->next;
  if (caller->next) caller->next->link = caller->link;
  caller->link = NULL;
}

static bool list(oxl_facts *facts, oxl_caller *caller) {
  const char *name = caller->node->op_type;
  oxl_caller *head = oxl_map_get_name(&facts->by_operator, name);
  if (!head) {
    head = OXL_NEW(&facts->arena, oxl_caller, 1);
    if (!head || !oxl_map_put_name(&facts->by_operator, name, head)) return false;
  }
  caller->next = head->next;
  if (caller->next) caller->next->link = &caller->next;
  caller->link = &head->next;
  head->next = caller;
  return true;
}

static const oxl_caller *first_caller(const oxl_facts *facts, const char *name) {
  const oxl_caller *head = oxl_map_get_name(&facts->by_operator, name);
  return head ? head->next : NULL;
}

/* A subgraph that another has replaced is not followed, so its nodes stay listed. */
const oxl_node *oxl_next_caller(const oxl_caller **callers) {
  while (*callers) {
    const oxl_node *node = (*callers)->node;
    *callers = (*callers)->next;
    if (oxl_graph_is_present(node->graph)) return node;
  }
  return NULL;
}

/* ---- Reading the edits. Each function is false when memory runs out. ---- */

/* In the order of oxl_find_calls, reversed. Neither is in a function. */
static bool comes_after(const oxl_node *a, const oxl_node *b) {
  if (a->graph == b->graph) return a->rank > b->rank;
  const oxl_node *above_a = a->graph->owner, *above_b = b->graph->owner;
  if (a->graph->depth > b->graph->depth) return above_a != b && comes_after(above_a, b);
  if (a->graph->depth < b->graph->depth) return above_b == a || comes_after(a, above_b);
  if (above_a != above_b) return comes_after(above_a, above_b);
  OXL_EACH_SUBGRAPH(inner, above_a) {
    if (inner == a->graph || inner == b->graph) return inner == a->graph;
  }
  return false;
}

static const oxl_node *later(const oxl_node *a, const oxl_node *b) {
  return !a || (b && comes_after(b, a)) ? b : a;
}

static bool note_call(oxl_facts *facts, const oxl_node *node, const oxl_graph *body,
                      bool calls_it) {
  if (!body) return true;
  oxl_body_state *state = oxl_body_state_of(facts, body);
  if (!oxl_unsettle(facts, state)) return false;
  bool is_in_function = oxl_is_in_function(node->graph);
  state->has_other_calls = true;
  state->lost_due |= is_in_function || node == state->due || node == state->chosen;
  if (calls_it && !is_in_function) state->rival = later(state->rival, node);
  return true;
}

static bool follow_graph(oxl_facts *facts, const oxl_graph *graph, bool moved);

static bool follow_node(oxl_facts *facts, const oxl_node *node, bool moved) {
  oxl_caller *caller = caller_for(facts, node);
  if (!caller) return false;
  bool is_present = !node->removed && oxl_graph_is_present(node->graph);
  const oxl_function *function = is_present ? oxl_callee_of(node) : NULL;
  const oxl_graph *callee = function ? function->body : NULL, *old = caller->callee;
  facts->lost_calls |= caller->subgraphs && caller->subgraphs != node->attrs;
  caller->subgraphs = oxl_has_subgraphs(node) ? node->attrs : NULL;
  caller->callee = callee;
  unlist(caller);
  bool ok = !is_present || list(facts, caller);
  if (moved || callee != old)
    ok = ok && note_call(facts, node, old, false) && note_call(facts, node, callee, true);
  OXL_EACH_SUBGRAPH(inner, node) ok = ok && follow_graph(facts, inner, moved);
  return ok;
}

static bool follow_graph(oxl_facts *facts, const oxl_graph *graph, bool moved) {
  for (const oxl_node *node = graph->first; node; node = node->next)
    if (!follow_node(facts, node, moved)) return false;
  return true;
}

/* It has come, gone or changed. */
static bool follow_function(oxl_facts *facts, const oxl_function *function) {
  oxl_body_state *state = oxl_body_state_of(facts, function->body);
  if (!oxl_unsettle(facts, state)) return false;
  state->call = NULL;
  oxl_node_list named = {0}; /* Following a node moves it in its list. */
  bool ok = follow_graph(facts, function->body, false);
  const oxl_caller *callers = first_caller(facts, function->name);
  for (const oxl_node *node; ok && (node = oxl_next_caller(&callers));) ok = OXL_PUSH(&named, node);
  for (size_t i = 0; ok && i < named.count; i++) ok = follow_node(facts, named.items[i], false);
  oxl_free((void *)named.items);
  return ok;
}

static bool follow(oxl_facts *facts, const oxl_edit *edit) {
  if (edit->kind == OXL_EDIT_PLACE) return follow_node(facts, edit->place.node, true);
  if (edit->kind == OXL_EDIT_LINKS && edit->links.node)
    return follow_node(facts, edit->links.node, false);
  for (size_t i = 0; edit->kind == OXL_EDIT_FUNCTIONS && i < edit->functions.count; i++)
    if (!follow_function(facts, &edit->functions.items[i].function)) return false;
  return true;
}

static bool start_following(oxl_facts *facts, const oxl_model *model) {
  if (facts->follows_calls) return true;
  bool ok = follow_graph(facts, model->graph, false);
  for (size_t i = 0; ok && i < model->function_count; i++)
    ok = follow_graph(facts, model->functions[i].body, false);
  facts->lost_calls = true;
  return facts->follows_calls = ok;
}

oxl_status oxl_follow_calls(oxl_facts *facts, const oxl_model *model, const oxl_edit *edits,
                            size_t count, oxl_error *err) {
  bool ok = !model->function_count || start_following(facts, model);
  for (size_t i = 0; ok && i < count; i++) {
    if (edits[i].kind == OXL_EDIT_FUNCTIONS) ok = start_following(facts, model);
    ok = ok && (!facts->follows_calls || follow(facts, &edits[i]));
  }
  return ok ? OXL_OK : oxl_no_memory(err);
}

oxl_status oxl_find_callers(oxl_facts *facts, const oxl_model *model, const char *name,
                            const oxl_caller **callers, oxl_error *err) {
  if (!start_following(facts, model)) return oxl_no_memory(err);
  *callers = first_caller(facts, name);
  return OXL_OK;
}

/* ---- Showing the calls that are due ---- */

static bool holds_call(const oxl_graph *graph) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    if (oxl_callee_of(node)) return true;
    OXL_EACH_SUBGRAPH(inner, node) {
      if (holds_call(inner)) return true;
    }
  }
  return false;
}

/* Both are false if only oxl_show_calls can tell. */
static bool search_due(oxl_facts *facts, oxl_body_state *state) {
  const oxl_node *in_function = NULL;
  size_t count = 0;
  state->due = NULL;
  const oxl_caller *callers = first_caller(facts, state->body->function->name);
  for (const oxl_node *node; (node = oxl_next_caller(&callers));) {
    if (facts->callers.items[node->id]->callee != state->body) continue;
    if (oxl_is_in_function(node->graph)) in_function = node;
    if (count++ && in_function) return false;
    if (in_function || (state->due && state->due == state->chosen)) continue;
    state->due = node == state->chosen ? node : later(state->due, node);
  }
  if (!in_function) return true;
  const oxl_body_state *around = oxl_body_state_of(facts, oxl_graph_root(in_function->graph));
  if (around && around->due) state->due = in_function;
  return around != NULL;
}

static bool find_due(oxl_facts *facts, oxl_body_state *state) {
  const oxl_function *function = state->body->function;
  if (!function) state->due = NULL;
  if (!function || !state->has_other_calls) return true;
  if (holds_call(state->body)) return false;
  if (state->lost_due || (state->due && oxl_is_in_function(state->due->graph)))
    return search_due(facts, state);
  if (!state->due || state->due != state->chosen) state->due = later(state->due, state->rival);
  return true;
}

oxl_status oxl_settle_calls(oxl_facts *facts, const oxl_model *model, oxl_error *err) {
  size_t count = facts->unsettled.count;
  bool lost = facts->lost_calls;
  for (size_t i = 0; !lost && i < count; i++) lost = !find_due(facts, facts->unsettled.items[i]);
  /* Showing a call mostly brings along those that are due within it. */
  for (size_t i = 0; !lost && i < count; i++) {
    oxl_body_state *state = facts->unsettled.items[i];
    if (state->body->function && !(state->due && oxl_is_in_function(state->due->graph)))
      OXL_TRY(oxl_show_due(facts, state, err));
  }
  for (size_t i = 0; i < facts->unsettled.count; i++)
    lost |= facts->unsettled.items[i]->call != facts->unsettled.items[i]->due;
  if (lost) OXL_TRY(oxl_show_calls(facts, model, err));
  while (facts->unsettled.count) {
    oxl_body_state *state = facts->unsettled.items[--facts->unsettled.count];
    *state = (oxl_body_state){state->body, state->call, state->chosen,
                              state->body->function ? state->due : NULL};
  }
  facts->lost_calls = false;
  return OXL_OK;
}
