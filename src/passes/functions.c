#include "passes/functions.h"

#include "graph/inline.h"
#include "ops/op.h"
#include "ops/signature.h"

static oxl_status apply(oxl_patch *patch) {
  oxl_status status = oxl_patch_apply(patch);
  oxl_patch_restart(patch, patch->label);
  return status;
}

void oxl_patch_need_import(oxl_patch *patch, const oxl_graph *graph, const char *domain,
                           int opset) {
  const oxl_graph *main = graph->model->graph;
  if (!opset) return; /* The node's own model did not import its domain either. */
  if (!oxl_graph_opset(graph, domain)) oxl_patch_import(patch, graph, domain, opset);
  if (oxl_graph_root(graph) != main && !oxl_graph_opset(main, domain))
    oxl_patch_import(patch, main, domain, opset);
}

oxl_status oxl_adopt_opsets(oxl_patch *patch, const oxl_node *first, const oxl_node *end) {
  for (const oxl_node *node = first; node != end; node = node->next) {
    oxl_patch_need_import(patch, node->graph, node->domain, node->opset);
    OXL_TRY(apply(patch));
    oxl_node adopted = *node;
    adopted.opset = oxl_graph_opset(node->graph, node->domain);
    bool is_added =
        node->origin && node->origin->source_count == 1 && !strcmp(node->op_type, "Identity");
    if (!is_added && oxl_signature_find(&adopted) != oxl_signature_find(node))
      return oxl_fail(patch->err, OXL_BAD_USAGE,
                      "%s is written for opset %d, and would mean something else in opset %d",
                      oxl_node_label(node).text, node->opset, adopted.opset);
    if (adopted.opset != node->opset) oxl_patch_set_node_opset(patch, node, adopted.opset);
    OXL_EACH_SUBGRAPH(inner, node) OXL_TRY(oxl_adopt_opsets(patch, inner->first, NULL));
  }
  return apply(patch);
}

bool oxl_has_references(const oxl_graph *body) {
  for (const oxl_node *node = body->first; node; node = node->next)
    if (oxl_refers_to_attributes(node)) return true;
  return false;
}

/* A function that stays may call one that was to go, which then stays too. */
static bool spare_callees(const oxl_graph *graph, bool *dropped) {
  bool spared = false;
  for (const oxl_node *node = graph->first; node; node = node->next) {
    const oxl_function *function = oxl_function_of(node);
    if (function) {
      spared |= dropped[function - graph->model->functions];
      dropped[function - graph->model->functions] = false;
    }
    OXL_EACH_SUBGRAPH(inner, node) spared |= spare_callees(inner, dropped);
  }
  return spared;
}

static oxl_status dissolve(oxl_patch *patch, const bool *chosen) {
  oxl_model *model = patch->model;
  const oxl_node *call;
  oxl_status status = oxl_inline_functions(model, oxl_is_built_in, chosen, &call, patch->err);
  if (call) return oxl_context(patch->err, status, "%s", oxl_node_label(call).text);
  OXL_TRY(status);
  OXL_TRY(oxl_adopt_opsets(patch, model->graph->first, NULL));
  size_t count = model->function_count;
  bool *dropped = oxl_patch_list(patch, chosen, count, count, sizeof *dropped);
  for (bool again = dropped && !model->training_count; again;) {
    again = false;
    for (size_t i = 0; i < count; i++)
      if (!dropped[i]) again |= spare_callees(model->functions[i].body, dropped);
  }
  if (dropped && !model->training_count) oxl_patch_remove_functions(patch, dropped);
  return apply(patch);
}

oxl_status oxl_dissolve_functions(oxl_model *model, bool *chosen, oxl_error *err) {
  oxl_call_graph found;
  oxl_status status = oxl_find_calls(model, oxl_is_built_in, &found, err);
  bool any = false;
  if (status == OXL_OK) oxl_mark_callers(model, &found, chosen);
  for (size_t i = 0; i < found.function_count; i++) {
    chosen[i] &= found.calls[i].count > 0;
    any |= chosen[i];
  }
  oxl_call_graph_free(&found);
  if (status != OXL_OK || !any) return status;
  oxl_patch patch = oxl_patch_begin(model, "inline-functions", err);
  oxl_change change;
  oxl_change_begin(&change, model);
  status = oxl_change_end(&change, dissolve(&patch, chosen));
  oxl_change_free(&change);
  oxl_patch_free(&patch);
  return status;
}
