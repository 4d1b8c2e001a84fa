#include "tools/compare/subject.h"

#include <stdlib.h>

#include "graph/patch.h"
#include "ops/annotations.h"
#include "passes/passes.h"

/* ---- What is known beforehand ---- */

void oxl_declare_as(oxl_patch *patch, const oxl_value *value, const oxl_datum *datum,
                    oxl_dtype dtype) {
  oxl_fact fact = oxl_fact_of_datum(datum);
  const oxl_datum *item = datum;
  while (item->count) item = item->items;
  fact.dtype = item->tensor.dtype ? item->tensor.dtype : dtype;
  if (datum->kind == OXL_OPTIONAL) fact.held = datum->count ? datum->items->kind : OXL_TENSOR;
  oxl_type_draft draft;
  const oxl_type *type = oxl_draft_type(&draft, NULL, &fact);
  if (type && (datum->kind == OXL_TENSOR || !value->declared))
    oxl_patch_set_type(patch, value, type);
}

static void note_value(oxl_subject *s, const oxl_facts *facts, const oxl_value *value,
                       int64_t guess) {
  const oxl_fact *fact = oxl_facts_of(facts, value);
  oxl_value_note *note = &s->notes[value->id];
  bool known = fact->kind == OXL_TENSOR && fact->shape.rank >= 0;
  for (int i = 0; known && i < fact->shape.rank; i++) known = fact->shape.dims[i] >= 0;
  *note = (oxl_value_note){fact->dtype, !s->given[value->id] && value->initializer,
                           known ? fact->shape : (oxl_shape){OXL_UNKNOWN_RANK},
                           known ? oxl_shape_count(&fact->shape) : guess};
}

static oxl_status note_graph(oxl_subject *s, const oxl_facts *facts, const oxl_graph *graph,
                             uint32_t *position, oxl_error *err) {
  for (size_t i = 0; i < graph->input_count; i++) note_value(s, facts, graph->inputs[i], 1);
  for (size_t i = 0; i < graph->initializer_count; i++)
    note_value(s, facts, graph->initializers[i], 1);
  oxl_value_list reads = {0};
  oxl_status status = OXL_OK;
  for (const oxl_node *node = graph->first; status == OXL_OK && node; node = node->next) {
    status = oxl_node_reads(node, &reads, err);
    OXL_EACH_SUBGRAPH(inner, node) {
      if (status == OXL_OK) status = note_graph(s, facts, inner, position, err);
    }
    s->positions[node->id] = (*position)++;
    bool fixed = !oxl_may_be_random(node) && !oxl_has_subgraphs(node) && !oxl_function_of(node);
    int64_t guess = 1;
    bool of_sizes = fixed;
    for (size_t i = 0; i < reads.count; i++) {
      const oxl_value_note *read = &s->notes[reads.items[i]->id];
      fixed &= read->fixed;
      of_sizes &= read->fixed || read->of_sizes;
      if (!read->fixed) guess = oxl_max(guess, read->count);
    }
    for (int i = 0; i < node->output_count; i++) {
      if (!node->outputs[i]) continue;
      note_value(s, facts, node->outputs[i], guess);
      s->notes[node->outputs[i]->id].fixed = fixed;
      s->notes[node->outputs[i]->id].of_sizes = of_sizes || !strcmp(node->op_type, "Shape");
    }
  }
  oxl_free((void *)reads.items);
  return status;
}

static oxl_status take_notes(oxl_subject *s, oxl_model *clone, oxl_error *err) {
  oxl_patch patch = oxl_patch_begin(clone, "compare", err);
  for (size_t i = 0; i < s->inputs->count; i++) {
    const oxl_value *input = oxl_graph_find_value(clone->graph, s->inputs->items[i].name);
    if (!input) continue;
    s->given[input->id] = &s->inputs->items[i].datum;
    if (input->initializer) oxl_patch_set_initializer(&patch, input, NULL);
    oxl_declare_as(&patch, input, s->given[input->id], OXL_NO_DTYPE);
  }
  oxl_status status = oxl_patch_apply(&patch);
  oxl_patch_free(&patch);
  OXL_TRY(status);
  oxl_facts *facts;
  OXL_TRY(oxl_infer_model(clone, (oxl_infer_options){0}, &facts, err));
  uint32_t position = 0;
  status = note_graph(s, facts, clone->graph, &position, err);
  oxl_facts_free(facts);
  return status;
}

oxl_status oxl_subject_open(oxl_subject *s, const oxl_model *model, oxl_backend *backend,
                            const oxl_data_set *inputs, oxl_error *err) {
  size_t values = model->value_count + 1, nodes = model->node_count + 1;
  *s = (oxl_subject){model,
                     backend,
                     inputs,
                     oxl_alloc(values, sizeof *s->notes),
                     (const oxl_datum **)oxl_alloc(values, sizeof *s->given),
                     oxl_alloc(nodes, sizeof(uint32_t)),
                     oxl_alloc(nodes, sizeof(uint32_t)),
                     oxl_alloc(values, sizeof(uint32_t))};
  if (!s->notes || !s->given || !s->positions || !s->node_visits || !s->value_visits)
    return oxl_no_memory(err);
  oxl_model *clone;
  OXL_TRY(oxl_model_clone(model, &clone, err));
  oxl_status status = take_notes(s, clone, err);
  oxl_model_free(clone);
  return status;
}

void oxl_subject_free(oxl_subject *s) {
  oxl_free(s->notes);
  oxl_free((void *)s->given);
  oxl_free(s->positions);
  oxl_free(s->node_visits);
  oxl_free(s->value_visits);
  *s = (oxl_subject){0};
}

static oxl_status keep_outputs(const oxl_prepared *prepared, oxl_data_set *outputs,
                               oxl_error *err) {
  size_t count;
  const oxl_named_datum *results = oxl_prepared_outputs(prepared, &count);
  return oxl_data_set_keep(outputs, results, count, err);
}

oxl_status oxl_run_whole(oxl_backend *backend, const oxl_model *model, const oxl_data_set *inputs,
                         oxl_watcher *watcher, void *context, oxl_data_set *outputs,
                         oxl_error *err) {
  oxl_arena arena = {0};
  const char **names = oxl_data_set_names(inputs, &arena);
  if (!names) return oxl_no_memory(err);
  oxl_prepare_options options = {.given_inputs = names, .given_input_count = inputs->count};
  oxl_prepared *prepared = NULL;
  oxl_status status = oxl_backend_prepare(backend, model, &options, &prepared, err);
  if (status == OXL_OK && watcher && oxl_prepared_session(prepared))
    oxl_session_watch(oxl_prepared_session(prepared), watcher, context);
  if (status == OXL_OK) status = oxl_prepared_run(prepared, inputs->items, inputs->count, err);
  if (status == OXL_OK) status = keep_outputs(prepared, outputs, err);
  oxl_prepared_free(prepared);
  oxl_arena_free(&arena);
  return status;
}

/* ---- Cones ---- */

static bool visit_producer(oxl_subject *s, const oxl_value *value, oxl_cone *cone) {
  const oxl_node *node = value->producer;
  if (!node || s->node_visits[node->id] == s->visit) return true;
  s->node_visits[node->id] = s->visit;
  return OXL_PUSH(&cone->nodes, node);
}

static bool visit_read(oxl_subject *s, const bool *stops, const oxl_value *value, oxl_cone *cone) {
  if (s->value_visits[value->id] == s->visit) return true;
  s->value_visits[value->id] = s->visit;
  if (stops[value->id] || s->given[value->id]) return OXL_PUSH(&cone->starts, value);
  return visit_producer(s, value, cone);
}

typedef struct {
  uint32_t position;
  const oxl_node *node;
} placed_node;

static int by_position(const void *left, const void *right) {
  const placed_node *a = left, *b = right;
  return (a->position > b->position) - (a->position < b->position);
}

static bool sort_nodes(const oxl_subject *s, oxl_node_list *nodes) {
  placed_node *placed = oxl_alloc(nodes->count + 1, sizeof *placed);
  if (!placed) return false;
  for (size_t i = 0; i < nodes->count; i++)
    placed[i] = (placed_node){s->positions[nodes->items[i]->id], nodes->items[i]};
  qsort(placed, nodes->count, sizeof *placed, by_position);
  for (size_t i = 0; i < nodes->count; i++) nodes->items[i] = placed[i].node;
  oxl_free(placed);
  return true;
}

oxl_status oxl_find_cone(oxl_subject *s, const bool *stops, oxl_cone *cone, oxl_error *err) {
  s->visit++;
  cone->starts.count = cone->nodes.count = 0;
  bool ok = true;
  for (size_t i = 0; ok && i < cone->ends.count; i++) {
    const oxl_value *end = cone->ends.items[i];
    ok = end->producer ? visit_producer(s, end, cone) : visit_read(s, stops, end, cone);
  }
  oxl_value_list reads = {0};
  for (size_t i = 0; ok && i < cone->nodes.count; i++) {
    ok = oxl_node_reads(cone->nodes.items[i], &reads, err) == OXL_OK;
    for (size_t k = 0; ok && k < reads.count; k++) ok = visit_read(s, stops, reads.items[k], cone);
  }
  oxl_free((void *)reads.items);
  return ok && sort_nodes(s, &cone->nodes) ? OXL_OK : oxl_no_memory(err);
}

void oxl_cone_free(oxl_cone *cone) {
  oxl_free((void *)cone->ends.items);
  oxl_free((void *)cone->starts.items);
  oxl_free((void *)cone->nodes.items);
  *cone = (oxl_cone){0};
}
