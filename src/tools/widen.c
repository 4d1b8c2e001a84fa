#include "tools/widen.h"

#include <stdio.h>

#include "ops/op.h"

typedef struct {
  oxl_patch patch;
  const oxl_facts *facts;
  const bool *chosen;
  uint32_t old_nodes, old_values;
  const oxl_value **twins; /* By id: the same value in float32, which may be itself by now. */
  oxl_widening *done;
} widener;

static void apply(widener *w) {
  if (oxl_patch_apply(&w->patch) == OXL_OK) oxl_patch_restart(&w->patch, w->patch.label);
}

static bool has_type(const widener *w, const oxl_value *value, oxl_dtype dtype) {
  if (!value || value->id >= w->old_values) return value && dtype == OXL_F32;
  const oxl_fact *fact = oxl_facts_of(w->facts, value);
  return fact->kind == OXL_TENSOR && fact->dtype == dtype;
}

static bool will_widen(const widener *w, const oxl_node *node) {
  if (!node || node->id >= w->old_nodes || !w->chosen[node->id] || !oxl_is_built_in(node) ||
      oxl_has_subgraphs(node))
    return false;
  for (int i = 0; i < node->input_count; i++)
    if (has_type(w, node->inputs[i].value, OXL_F16)) return true;
  return oxl_node_is(node, "Cast") && has_type(w, oxl_node_output(node, 0), OXL_F16);
}

static oxl_attr cast_to(oxl_patch *patch, oxl_dtype dtype) {
  int64_t *number = oxl_patch_alloc(patch, 1, sizeof *number);
  if (number) *number = dtype;
  return (oxl_attr){"to", OXL_ATTR_INT, 1, .ints = number};
}

void oxl_patch_add_cast(oxl_patch *patch, const oxl_value *from, const oxl_value *to,
                        oxl_dtype dtype) {
  oxl_attr attr = cast_to(patch, dtype);
  if (patch->status != OXL_OK) return;
  const oxl_node *before = from->producer ? from->producer->next : from->graph->first;
  oxl_patch_add_node(patch, &(oxl_node_spec){"Cast", .graph = from->graph, .before = before,
                                             .inputs = &from, .outputs = &to, .attrs = &attr,
                                             .input_count = 1, .output_count = 1, .attr_count = 1});
}

static void add_cast(widener *w, const oxl_value *from, const oxl_value *to, oxl_dtype dtype) {
  oxl_patch_add_cast(&w->patch, from, to, dtype);
  w->done->casts++;
  apply(w);
}

static const oxl_value *new_twin(widener *w, const oxl_value *value) {
  oxl_label name = oxl_format_label("%.240s_float32", value->name);
  return w->twins[value->id] = oxl_patch_value(&w->patch, value->graph, name.text);
}

/* A value that was just cast from float32 is taken from before the cast, which may overflow. */
static void widen_input(widener *w, const oxl_use *use) {
  const oxl_value *value = use->value;
  const oxl_node *cast = oxl_node_is(value->producer, "Cast") ? value->producer : NULL;
  if (!w->twins[value->id] && cast && has_type(w, oxl_node_input(cast, 0), OXL_F32))
    w->twins[value->id] = oxl_node_input(cast, 0);
  if (!w->twins[value->id]) add_cast(w, value, new_twin(w, value), OXL_F32);
  if (w->twins[value->id] != value) oxl_patch_set_use(&w->patch, use, w->twins[value->id]);
  apply(w);
  if (!cast || value->uses) return;
  oxl_patch_remove_node(&w->patch, cast);
  oxl_patch_set_type(&w->patch, value, NULL);
  apply(w);
}

static void widen_output(widener *w, const oxl_node *node, int slot) {
  const oxl_value *value = node->outputs[slot];
  const oxl_use *use = value->uses;
  while (use && will_widen(w, use->node)) use = use->next;
  if (use)
    oxl_patch_set_output(&w->patch, node, slot, new_twin(w, value));
  else
    oxl_patch_set_type(&w->patch, w->twins[value->id] = value, NULL);
  apply(w);
  if (use) add_cast(w, w->twins[value->id], value, OXL_F16);
}

static void widen_graph(widener *w, const oxl_graph *graph) {
  for (const oxl_node *node = graph->first; node && w->patch.status == OXL_OK; node = node->next) {
    OXL_EACH_SUBGRAPH(inner, node) widen_graph(w, inner);
    if (!will_widen(w, node)) continue;
    w->done->nodes++;
    for (int i = 0; i < node->input_count; i++)
      if (has_type(w, node->inputs[i].value, OXL_F16)) widen_input(w, &node->inputs[i]);
    if (oxl_node_is(node, "Cast") && has_type(w, node->outputs[0], OXL_F16)) {
      oxl_attr attr = cast_to(&w->patch, OXL_F32);
      oxl_patch_set_attr(&w->patch, node, &attr);
    }
    for (int i = 0; i < node->output_count; i++)
      if (has_type(w, node->outputs[i], OXL_F16)) widen_output(w, node, i);
  }
}

oxl_status oxl_widen_nodes(oxl_model *model, const oxl_facts *facts, const bool *chosen,
                           oxl_widening *done, oxl_error *err) {
  widener w = {oxl_patch_begin(model, "float32", err),
               facts,
               chosen,
               model->node_count,
               model->value_count,
               (const oxl_value **)oxl_alloc(model->value_count + 1, sizeof(oxl_value *)),
               done};
  *done = (oxl_widening){0};
  if (oxl_patch_has_memory(&w.patch, w.twins != NULL)) widen_graph(&w, model->graph);
  for (size_t i = 0; i < model->function_count; i++) widen_graph(&w, model->functions[i].body);
  oxl_status status = w.patch.status;
  oxl_patch_free(&w.patch);
  oxl_free((void *)w.twins);
  return status;
}
