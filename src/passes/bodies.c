#include "passes/bodies.h"
#include "ops/op.h"
#include "passes/functions.h"

/* Inlining is chosen where it adds no nodes, and where the callers give attributes, since nothing
 * can be done to nodes that wait for those. `copies` counts how often a body would be copied. */
static void choose(const oxl_model *model, const oxl_call_graph *found, bool *chosen,
                   size_t *copies) {
  for (size_t i = 0; i < model->function_count; i++)
    chosen[i] = found->calls[i].count && oxl_has_references(model->functions[i].body);
  oxl_mark_callers(model, found, chosen);
  for (size_t i = 0; i < found->order.count; i++) {
    size_t index = found->order.items[i];
    const oxl_graph *body = model->functions[index].body;
    bool is_reached = true;
    for (size_t k = 0; k < found->calls[index].count; k++) {
      const oxl_function *caller = oxl_function_around(found->calls[index].items[k]->graph);
      is_reached &= !caller || chosen[caller - model->functions];
      copies[index] += caller && copies[caller - model->functions] > 1 ? 2 : 1;
    }
    bool is_one_node =
        body->first == body->last &&
        !(body->first && (oxl_function_of(body->first) || oxl_has_subgraphs(body->first)));
    chosen[index] |= is_reached && (copies[index] == 1 || is_one_node);
  }
}

oxl_status oxl_inline_where_it_pays(oxl_model *model, size_t *count, oxl_error *err) {
  size_t function_count = model->function_count;
  *count = 0;
  if (!function_count) return OXL_OK;
  oxl_call_graph found;
  bool *chosen = oxl_alloc(function_count, sizeof *chosen);
  size_t *copies = oxl_alloc(function_count, sizeof *copies);
  oxl_status status = oxl_find_calls(model, oxl_is_built_in, &found, err);
  if (status == OXL_OK && (!chosen || !copies)) status = oxl_no_memory(err);
  if (status == OXL_OK) {
    choose(model, &found, chosen, copies);
    status = oxl_dissolve_functions(model, chosen, err);
  }
  for (size_t i = 0; status == OXL_OK && i < function_count; i++) *count += chosen[i];
  oxl_call_graph_free(&found);
  oxl_free(chosen);
  oxl_free(copies);
  return status == OXL_NO_MEMORY ? status : OXL_OK; /* What cannot be inlined stays a call. */
}

static const oxl_weight *held_by(const oxl_node *constant) {
  const oxl_attr *value = oxl_attr_find(constant, "value", OXL_ATTR_TENSOR);
  bool is_plain = oxl_node_is(constant, "Constant") && constant->attr_count == 1 &&
                  !constant->input_count && constant->output_count == 1 && constant->outputs[0];
  return is_plain && value ? value->weights[0] : NULL;
}

oxl_status oxl_lift_body_constants(oxl_patch *patch, const oxl_graph *body, oxl_node_list *lifted) {
  oxl_patch_restart(patch, "lift-constants");
  for (const oxl_node *node = body->first; node; node = node->next) {
    if (!held_by(node)) continue;
    oxl_patch_has_memory(patch, OXL_PUSH(lifted, node));
    oxl_patch_set_initializer(patch, node->outputs[0], held_by(node));
  }
  return oxl_patch_apply(patch);
}

oxl_status oxl_lower_body_constants(oxl_patch *patch, const oxl_graph *body,
                                    const oxl_node_list *lifted) {
  const oxl_node *first = body->first;
  oxl_patch_restart(patch, "fold-constants");
  for (size_t i = 0; i < lifted->count; i++) {
    const oxl_node *node = lifted->items[i];
    if (node->outputs[0]->initializer != held_by(node)) continue;
    oxl_patch_set_initializer(patch, node->outputs[0], NULL);
    oxl_patch_move_node(patch, node, first);
  }
  OXL_TRY(oxl_patch_apply(patch));
  oxl_patch_restart(patch, "fold-constants");
  for (size_t i = 0; i < body->initializer_count; i++) {
    const oxl_value *value = body->initializers[i];
    oxl_attr attr = {"value", OXL_ATTR_TENSOR, 1,
                     .weights = oxl_patch_list(patch, (const void *)&value->initializer, 1, 1,
                                               sizeof(const oxl_weight *))};
    oxl_patch_add_node(
        patch, &(oxl_node_spec){"Constant", .graph = body, .before = first, .outputs = &value,
                                .attrs = &attr, .output_count = 1, .attr_count = 1});
  }
  return oxl_patch_apply(patch);
}
