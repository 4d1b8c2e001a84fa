/* Values that are not the rules' to change: the defaults of inputs, which a run can replace, and
 * what training or a quantization annotation names. */
#include "formats/onnx/amend.h"
#include "passes/rule.h"

static oxl_status apply_once(oxl_patch *patch) {
  oxl_status status = oxl_patch_apply(patch);
  oxl_patch_free(patch);
  return status;
}

oxl_status oxl_drop_default(oxl_model *model, oxl_value *input, oxl_error *err) {
  oxl_patch patch = oxl_patch_begin(model, "drop-default", err);
  oxl_patch_set_initializer(&patch, input, NULL);
  return apply_once(&patch);
}

static void freeze(oxl_patch *patch, const oxl_graph *graph, bool in_subgraphs) {
  const oxl_value **kept =
      (const oxl_value **)oxl_patch_alloc(patch, graph->input_count, sizeof(const oxl_value *));
  size_t count = 0;
  for (size_t i = 0; kept && i < graph->input_count; i++)
    if (!graph->inputs[i]->initializer) kept[count++] = graph->inputs[i];
  if (count < graph->input_count) {
    oxl_patch_set_inputs(patch, graph, kept, count);
    oxl_patch_need_ir_version(patch, OXL_FIRST_IR_WITH_CONSTANTS);
  }
  for (const oxl_node *node = graph->first; in_subgraphs && node; node = node->next) {
    OXL_EACH_SUBGRAPH(inner, node) freeze(patch, inner, true);
  }
}

oxl_status oxl_freeze_defaults(oxl_model *model, oxl_error *err) {
  oxl_patch patch = oxl_patch_begin(model, "freeze-defaults", err);
  freeze(&patch, model->graph, model->ir_version < OXL_FIRST_IR_WITH_CONSTANTS);
  return apply_once(&patch);
}

typedef struct {
  oxl_shelter *shelter;
  oxl_patch *patch;
  uint8_t *marks; /* By value id. */
} marker;

enum { KEPT = 1, REPLACEABLE = 2 };

static void mark(const marker *m, const oxl_value *value, unsigned marks) {
  if (!value || !oxl_value_is_defined(value)) return;
  oxl_shelter *shelter = m->shelter;
  unsigned added = marks & ~(unsigned)m->marks[value->id];
  m->marks[value->id] |= (uint8_t)marks;
  bool hides = added & REPLACEABLE && value->initializer;
  if ((added & KEPT && !OXL_PUSH(&shelter->outputs, value)) ||
      (hides && !OXL_PUSH(&shelter->hidden, (oxl_hidden_weight){value, value->initializer})))
    oxl_patch_refuse(m->patch, OXL_NO_MEMORY, "out of memory");
}

static void mark_trained(void *context, oxl_bytes name) {
  const marker *m = context;
  mark(m, oxl_graph_source_value(m->patch->model->graph, name), KEPT | REPLACEABLE);
}

static void mark_quantized(void *context, oxl_bytes name) {
  const marker *m = context;
  mark(m, oxl_graph_source_value(m->patch->model->graph, name), KEPT);
}

static void mark_all(marker *m, const oxl_model *model) {
  const oxl_graph *graph = model->graph;
  for (size_t i = 0; i < graph->input_count; i++) mark(m, graph->inputs[i], REPLACEABLE);
  if (OXL_IS_REDUCED) return; /* It never saves, and lacks these two. */
  oxl_visit_training_names(model, mark_trained, m);
  oxl_visit_quantization_names(graph, mark_quantized, m);
}

oxl_status oxl_shelter_begin(oxl_shelter *shelter, oxl_patch *patch) {
  const oxl_graph *graph = patch->model->graph;
  oxl_patch_restart(patch, "shelter");
  marker m = {shelter, patch, oxl_alloc((size_t)patch->model->value_count + 1, 1)};
  if (!m.marks || !OXL_RESERVE(&shelter->outputs, graph->output_count)) {
    oxl_free(m.marks);
    return oxl_no_memory(patch->err);
  }
  for (size_t i = 0; i < graph->output_count; i++) {
    shelter->outputs.items[shelter->outputs.count++] = graph->outputs[i].value;
    m.marks[graph->outputs[i].value->id] = KEPT;
  }
  shelter->own_output_count = graph->output_count;
  mark_all(&m, patch->model);
  oxl_free(m.marks);
  if (shelter->outputs.count > graph->output_count)
    oxl_patch_set_outputs(patch, graph, shelter->outputs.items, shelter->outputs.count);
  for (size_t i = shelter->hidden.count; i-- > 0;)
    oxl_patch_set_initializer(patch, shelter->hidden.items[i].value, NULL);
  return oxl_patch_apply(patch);
}

oxl_status oxl_shelter_end(const oxl_shelter *shelter, oxl_patch *patch) {
  oxl_patch_restart(patch, "shelter");
  for (size_t i = 0; i < shelter->hidden.count; i++)
    oxl_patch_set_initializer(patch, shelter->hidden.items[i].value,
                              shelter->hidden.items[i].weight);
  if (shelter->outputs.count > shelter->own_output_count)
    oxl_patch_set_outputs(patch, patch->model->graph, shelter->outputs.items,
                          shelter->own_output_count);
  return oxl_patch_apply(patch);
}

void oxl_shelter_free(oxl_shelter *shelter) {
  oxl_free(shelter->hidden.items);
  oxl_free((void *)shelter->outputs.items);
}
