#include "workspace/branches.h"

#include "formats/reading.h"
#include "graph/inline.h"
#include "passes/rule.h"
#include "workspace/editing.h"

static const oxl_graph *branch_of(const oxl_node *node, bool is_then) {
  const oxl_attr *attr =
      oxl_attr_find(node, is_then ? "then_branch" : "else_branch", OXL_ATTR_GRAPH);
  return attr && oxl_node_is(node, "If") ? attr->graphs[0] : NULL;
}

static oxl_status read_side(const oxl_request *call, const char *side, bool *is_then) {
  int index = oxl_choice_index("then|else|then_branch|else_branch", side);
  *is_then = index % 2 == 0;
  return index < 0 ? oxl_refuse(call, "a branch is 'then' or 'else', not '%.200s'", side) : OXL_OK;
}

static oxl_status take_branch(oxl_request *call, const oxl_node *node, bool is_then) {
  const oxl_graph *branch = branch_of(node, is_then);
  const char *side = is_then ? "then" : "else";
  if (!branch || branch->input_count || branch->output_count < (size_t)node->output_count)
    return oxl_refuse(call, "the %s_branch of %s is missing, or does not fit the node", side,
                      oxl_node_label(node).text);
  oxl_say(call, "Replaced %s by its %s_branch", oxl_node_label(node).text, side);
  oxl_patch_inline(&call->patch, &(oxl_inlining){node, branch, .keeps_names = true});
  return oxl_apply(call);
}

oxl_status oxl_inline_if(oxl_request *call, const oxl_node *node, const char *side) {
  int truth = oxl_fact_truth(oxl_facts_of(call->workspace->facts, oxl_node_input(node, 0)));
  bool is_then = truth > 0;
  if (side) OXL_TRY(read_side(call, side, &is_then));
  if (side || truth >= 0) return take_branch(call, node, is_then);
  return oxl_refuse(call, "only a run tells which branch %s takes; add 'then' or 'else'",
                    oxl_node_label(node).text);
}

static oxl_status find_inside(const oxl_request *call, const oxl_graph *graph, const char *name,
                              const char *side, const oxl_value **value) {
  *value = oxl_graph_find_value(graph, name);
  for (const oxl_node *node = graph->first; node && !*value; node = node->next) {
    const oxl_value *found[2] = {0};
    for (int i = 0; i < 2; i++)
      if (branch_of(node, i)) OXL_TRY(find_inside(call, branch_of(node, i), name, side, &found[i]));
    if (found[0] && found[1] && !side)
      return oxl_refuse(call,
                        "both branches of %s have a value '%.200s'; choose one with --branch then "
                        "or --branch else",
                        oxl_node_label(node).text, name);
    bool is_then = found[1];
    if (found[0] && found[1]) OXL_TRY(read_side(call, side, &is_then));
    *value = found[is_then];
  }
  return OXL_OK;
}

oxl_status oxl_find_past_branches(const oxl_request *call, const char *name, const char *side,
                                  const oxl_value **value) {
  const oxl_graph *main = call->workspace->model->graph;
  for (const oxl_graph *graph = oxl_scope(call->workspace);
       !side && graph && oxl_graph_root(graph) == main; graph = oxl_graph_parent(graph))
    if ((*value = oxl_graph_find_value(graph, name))) return OXL_OK;
  return find_inside(call, main, name, side, value);
}

/* `first` is the first node that inlining has made. */
static const oxl_value *copy_of(const oxl_value *value, const oxl_node *first) {
  for (const oxl_node *node = first; value->producer && node; node = node->next) {
    if (!node->origin || oxl_inlined_from(node) != value->producer) continue;
    for (int i = 0; i < node->output_count; i++)
      if (value->producer->outputs[i] == value) return node->outputs[i];
  }
  const oxl_graph *graph = oxl_graph_parent(value->graph);
  for (size_t i = graph->initializer_count; i-- > 0;)
    if (graph->initializers[i]->initializer == value->initializer) return graph->initializers[i];
  return value;
}

static int depth_of(const oxl_graph *graph) {
  int depth = 0;
  while ((graph = oxl_graph_parent(graph))) depth++;
  return depth;
}

oxl_status oxl_lift_from_branches(oxl_request *call, const oxl_value **values, size_t count) {
  while (count) {
    const oxl_value *deepest = values[0];
    for (size_t i = 1; i < count; i++)
      if (depth_of(values[i]->graph) > depth_of(deepest->graph)) deepest = values[i];
    const oxl_graph *branch = deepest->graph;
    const oxl_node *owner = branch->owner;
    if (!owner) break;
    if (!oxl_node_is(owner, "If"))
      return oxl_refuse(call, "'%.200s' is inside %s, and only an If can be cut open",
                        deepest->name, oxl_node_label(owner).text);
    if (owner->removed)
      return oxl_refuse(call, "the values lie in both branches of %s, which never run together",
                        oxl_node_label(owner).text);
    const oxl_node *previous = owner->previous;
    OXL_TRY(take_branch(call, owner, branch == branch_of(owner, true)));
    for (size_t i = 0; i < count; i++)
      if (values[i]->graph == branch)
        values[i] = copy_of(values[i], previous ? previous->next : owner->graph->first);
  }
  return oxl_catch_up(call);
}
