/* The commands that make and dissolve functions, and that go into them and into subgraphs. */
#include <stdlib.h>

#include "graph/copy.h"
#include "graph/inline.h"
#include "graph/order.h"
#include "ops/calls.h"
#include "passes/functions.h"
#include "passes/rule.h"
#include "tools/check.h"
#include "workspace/branches.h"
#include "workspace/editing.h"

#define LOCAL_DOMAIN "local"

const oxl_function *oxl_function_named(const oxl_model *model, const char *name) {
  const oxl_function *found = oxl_first_function(model, NULL, name);
  for (const char *dot = name; !found && (dot = strchr(dot, '.')); dot++)
    found =
        oxl_first_function(model, oxl_format_label("%.*s", (int)(dot - name), name).text, dot + 1);
  return found;
}

/* ---- Going in and out ---- */

static oxl_status choose_subgraph(const oxl_request *call, const oxl_node *node,
                                  const oxl_graph **graph) {
  const char *wanted = call->argument_count > 1 ? call->arguments[1].text : NULL;
  oxl_text names = {0};
  size_t matches = 0;
  for (oxl_subgraph_cursor at = {node}; oxl_next_subgraph(&at);) {
    const char *name = node->attrs[at.attr].name;
    oxl_text_printf(&names, "%s%.60s", names.size ? " or " : "", name);
    if (wanted && !oxl_starts_with(name, wanted)) continue;
    *graph = at.graph;
    matches++;
  }
  if (matches != 1)
    oxl_error_set(call->err, "%s %s%s", oxl_node_label(node).text,
                  names.size ? "is entered through " : "has no subgraph", oxl_text_string(&names));
  oxl_text_free(&names);
  return matches == 1 ? OXL_OK : OXL_BAD_USAGE;
}

static oxl_status go_to(oxl_request *call, const oxl_graph *graph) {
  oxl_text place = {0};
  call->workspace->entered = graph == graph->model->graph ? NULL : graph;
  oxl_describe_graph(&place, graph);
  oxl_say(call, "In %s", place.size ? place.data : "the main graph");
  oxl_text_free(&place);
  return OXL_OK;
}

oxl_status oxl_command_enter(oxl_request *call) {
  const oxl_node *node = NULL;
  const oxl_function *function = oxl_function_named(call->workspace->model, call->arguments->text);
  if (!function) OXL_TRY(oxl_lookup_node(call, call->arguments, &node));
  if (node && call->argument_count == 1) function = oxl_function_of(node);
  if (node && function) OXL_TRY(oxl_choose_call(call->workspace->facts, node, call->err));
  const oxl_graph *graph = function ? function->body : NULL;
  if (node && !function) OXL_TRY(choose_subgraph(call, node, &graph));
  return graph ? go_to(call, graph) : OXL_BAD_USAGE;
}

oxl_status oxl_command_leave(oxl_request *call) {
  const oxl_graph *graph = oxl_scope(call->workspace);
  if (graph == graph->model->graph) return oxl_refuse(call, "this is the main graph already");
  return go_to(call, graph->owner ? graph->owner->graph : graph->model->graph);
}

/* ---- Grouping ---- */

typedef struct {
  const oxl_graph *graph;
  bool *members; /* By node id. */
  OXL_ARRAY(const oxl_node *) nodes;
  oxl_value_list reads, inputs, outputs;
  oxl_node_list named; /* The members, as the command lists them. */
  oxl_node_queue ordered;
} grouping;

static bool leaves_group(const grouping *g, const oxl_value *value) {
  for (const oxl_use *use = value->uses; use; use = use->next)
    if (!oxl_use_reader(use) || !g->members[oxl_use_reader(use)->id]) return true;
  return !value->uses;
}

static oxl_status find_ends(const oxl_request *call, grouping *g, const oxl_node *node,
                            bool *listed) {
  if (oxl_refers_to_attributes(node))
    return oxl_refuse(call, "%s uses an attribute of the function that it is in",
                      oxl_node_label(node).text);
  bool ok = OXL_PUSH(&g->nodes, node);
  g->reads.count = 0;
  for (int i = 0; ok && i < node->input_count; i++)
    ok = !node->inputs[i].value || OXL_PUSH(&g->reads, node->inputs[i].value);
  OXL_EACH_SUBGRAPH(inner, node) OXL_TRY(oxl_graph_captures(inner, &g->reads, call->err));
  for (size_t i = 0; ok && i < g->reads.count; i++) {
    const oxl_value *value = g->reads.items[i];
    if (listed[value->id] || (value->producer && g->members[value->producer->id])) continue;
    listed[value->id] = true;
    ok = OXL_PUSH(&g->inputs, value);
  }
  for (int i = 0; ok && i < node->output_count; i++)
    if (node->outputs[i] && leaves_group(g, node->outputs[i]))
      ok = OXL_PUSH(&g->outputs, node->outputs[i]);
  return ok ? OXL_OK : oxl_no_memory(call->err);
}

/* A function serves any types, so its values are not annotated. */
static void plan_body(oxl_request *call, const grouping *g, const oxl_graph *body,
                      const oxl_value **ports) {
  oxl_patch *patch = &call->patch;
  oxl_copier copier = {patch, .keeps_names = true};
  const oxl_graph *root = oxl_graph_root(g->graph);
  for (size_t i = 0; root != root->model->graph && i < root->opset_count; i++)
    oxl_patch_import(patch, body, root->opsets[i].domain, root->opsets[i].version);
  for (size_t i = 0; i < g->inputs.count; i++) {
    ports[i] = oxl_patch_named_value(patch, body, g->inputs.items[i]->name);
    oxl_copier_map(&copier, g->inputs.items[i], ports[i]);
  }
  oxl_patch_set_inputs(patch, body, ports, g->inputs.count);
  for (size_t i = 0; i < g->nodes.count; i++) {
    const oxl_node *node = g->nodes.items[i];
    oxl_copy_node(&copier, node, body, NULL);
    for (int k = 0; k < node->output_count; k++)
      if (node->outputs[k] && node->outputs[k]->declared)
        oxl_patch_set_type(patch, oxl_copier_find(&copier, node->outputs[k]), NULL);
    oxl_patch_remove_node(patch, node);
  }
  for (size_t i = 0; i < g->outputs.count; i++)
    ports[i] = oxl_copier_find(&copier, g->outputs.items[i]);
  oxl_patch_set_outputs(patch, body, ports, g->outputs.count);
  oxl_copier_free(&copier);
}

static oxl_status group(oxl_request *call, grouping *g) {
  const oxl_model *model = call->workspace->model;
  oxl_patch *patch = &call->patch;
  const char *name = oxl_patch_text(patch, call->arguments->text);
  bool *listed = OXL_NEW(call->scratch, bool, model->value_count);
  g->members = OXL_NEW(call->scratch, bool, model->node_count);
  if (!name || !listed || !g->members) return oxl_no_memory(call->err);
  if (!*name || oxl_function_named(model, name))
    return oxl_refuse(call, "the function needs a name that no other has");
  for (size_t i = 1; i < call->argument_count; i++)
    OXL_TRY(oxl_lookup_nodes(call, &call->arguments[i], &g->named));
  for (size_t i = 0; i < g->named.count; i++) {
    const oxl_node *node = g->named.items[i];
    if (g->graph && g->graph != node->graph)
      return oxl_refuse(call, "%s is in another graph than the nodes before it",
                        oxl_node_label(node).text);
    g->graph = node->graph;
    g->members[node->id] = true;
    if (!oxl_queue_node(&g->ordered, node)) return oxl_no_memory(call->err);
  }
  if (!g->graph) return oxl_refuse(call, "name the nodes to group");
  while (oxl_next_queued(&g->ordered)) OXL_TRY(find_ends(call, g, g->ordered.taken, listed));
  const oxl_value **ports =
      OXL_NEW(call->scratch, const oxl_value *, g->inputs.count + g->outputs.count);
  if (!ports) return oxl_no_memory(call->err);

  oxl_plan_import(call, g->graph, LOCAL_DOMAIN,
                  (int)oxl_max(oxl_graph_opset(model->graph, LOCAL_DOMAIN), 1));
  OXL_TRY(oxl_apply(call));
  const oxl_graph *body = oxl_patch_add_function(patch, LOCAL_DOMAIN, name, NULL);
  if (body) plan_body(call, g, body, ports);
  const oxl_node *node = oxl_patch_add_node(
      patch, &(oxl_node_spec){name, LOCAL_DOMAIN, .name = name, .graph = g->graph,
                              .before = g->ordered.taken, .inputs = g->inputs.items,
                              .outputs = g->outputs.items, .input_count = (int)g->inputs.count,
                              .output_count = (int)g->outputs.count});
  OXL_TRY(oxl_apply(call));
  oxl_status status = oxl_put_in_order(call, node);
  if (status == OXL_BAD_USAGE)
    return oxl_refuse(call, "a path leaves these nodes and comes back; group the nodes on it too");
  OXL_TRY(status);
  return oxl_tell_of_node(call, "Grouped them into", node);
}

oxl_status oxl_command_group(oxl_request *call) {
  grouping g = {0};
  call->keeps_shapes = true;
  oxl_status status = group(call, &g);
  oxl_free((void *)g.named.items);
  oxl_free((void *)g.ordered.heap.items);
  oxl_free((void *)g.nodes.items);
  oxl_free((void *)g.reads.items);
  oxl_free((void *)g.inputs.items);
  oxl_free((void *)g.outputs.items);
  return status;
}

/* ---- Inlining ---- */

static int by_id(const void *a, const void *b) {
  uint32_t first = (*(const oxl_node *const *)a)->id, second = (*(const oxl_node *const *)b)->id;
  return (first > second) - (first < second);
}

/* At most so many. A call comes before those in its own subgraphs. */
static oxl_status list_calls(const oxl_request *call, const oxl_function *function, size_t most,
                             oxl_node_list *calls) {
  const oxl_workspace *workspace = call->workspace;
  const oxl_caller *callers;
  OXL_TRY(
      oxl_find_callers(workspace->facts, workspace->model, function->name, &callers, call->err));
  for (const oxl_node *node; calls->count < most && (node = oxl_next_caller(&callers));)
    if (oxl_function_of(node) == function && !OXL_PUSH(calls, node))
      return oxl_no_memory(call->err);
  if (calls->count) qsort((void *)calls->items, calls->count, sizeof(const oxl_node *), by_id);
  return OXL_OK;
}

static oxl_status inline_call(oxl_request *call, const oxl_node *node) {
  const oxl_function *function = oxl_function_of(node);
  const oxl_node *previous = node->previous, *next = node->next;
  if (oxl_graph_root(node->graph) == function->body)
    return oxl_refuse(call, "function '%.200s' calls itself", function->name);
  if ((size_t)node->input_count > function->body->input_count ||
      (size_t)node->output_count > function->body->output_count)
    return oxl_refuse(call, "%s has more inputs or outputs than its function",
                      oxl_node_label(node).text);
  oxl_patch_inline(&call->patch, &(oxl_inlining){node, function->body, function});
  OXL_TRY(oxl_apply(call));
  return oxl_adopt_opsets(&call->patch, previous ? previous->next : node->graph->first, next);
}

static oxl_status inline_calls(oxl_request *call, oxl_node_list *calls) {
  const oxl_model *model = call->workspace->model;
  const oxl_function *function = oxl_function_named(model, call->arguments->text);
  const oxl_node *node = NULL;
  if (!function) {
    OXL_TRY(oxl_lookup_node(call, call->arguments, &node));
    if (oxl_node_is(node, "If"))
      return oxl_inline_if(call, node, call->argument_count > 1 ? call->arguments[1].text : NULL);
    function = oxl_function_of(node);
    if (!function)
      return oxl_refuse(call, "%s calls no function of the model", oxl_node_label(node).text);
  }
  if (call->argument_count > 1) return oxl_refuse(call, "only an If has a branch to choose");
  call->keeps_shapes = true;
  OXL_TRY(list_calls(call, function, node ? 2 : SIZE_MAX, calls));
  size_t count = node ? 1 : calls->count;
  for (size_t i = count; i-- > 0;) OXL_TRY(inline_call(call, node ? node : calls->items[i]));
  oxl_say(call, "Inlined %zu call%s of '%s'", count, oxl_plural(count), function->name);
  if (calls->count > count) return OXL_OK;
  oxl_patch_remove_function(&call->patch, function);
  oxl_say(call, "Removed the function, which nothing calls now");
  return oxl_apply(call);
}

oxl_status oxl_command_inline(oxl_request *call) {
  oxl_node_list calls = {0};
  oxl_status status = inline_calls(call, &calls);
  oxl_free((void *)calls.items);
  return status;
}
