/* Taking values from a run of the whole model, as its back end optimizes it. The native engine is
 * watched, which shows all that it stores; another back end gives only the outputs. An overwritten
 * value becomes an input, so the plan changes there and nowhere else. */
#include "engine/watch.h"
#include "graph/patch.h"
#include "ops/facts.h"
#include "tools/debug/core.h"

typedef struct {
  oxl_debugger *d;
  int from, last_seen; /* Stages. */
  size_t seen_bytes, taken_bytes;
  oxl_facts *facts; /* Only once they are needed. */
} harvest;

void oxl_forget_whole(oxl_debugger *d, bool and_program) {
  oxl_whole_run *whole = &d->whole;
  oxl_free(whole->gives);
  whole->gives = NULL;
  if (!and_program) return;
  oxl_prepared_free(whole->prepared);
  oxl_model_free(whole->clone);
  whole->prepared = NULL;
  whole->clone = NULL;
}

/* Keeps the values that are asked for, and those that follow for as long as the budget lasts. */
static oxl_status take(void *context, const oxl_sighting *seen, oxl_error *err) {
  harvest *h = ((oxl_whole_run *)context)->harvest;
  oxl_debugger *d = h->d;
  uint32_t id = seen->value->id;
  if (seen->value->graph->owner || id >= d->surveys.value_count) return OXL_OK;
  const oxl_value_note *note = &d->surveys.notes[id];
  if (!note->fingerprint || note->maker < 0) return OXL_OK;
  const oxl_stage *stage = &d->surveys.main->stages[note->maker];
  const oxl_value *value = NULL;
  for (int i = 0; i < stage->node->output_count; i++)
    if (stage->node->outputs[i] && stage->node->outputs[i]->id == id)
      value = stage->node->outputs[i];
  oxl_cell *cell;
  if (!value) return OXL_OK;
  OXL_TRY(oxl_cell_for(d, d->root, value, &cell));
  if (!d->whole.gives[id]) h->seen_bytes += oxl_tensor_bytes(&seen->datum.tensor);
  d->whole.gives[id] = true;
  if (note->maker > h->last_seen) h->last_seen = note->maker;
  bool is_asked_for =
      cell->holds || note->maker == h->from || note->last_read > d->surveys.main->count;
  if (cell->kept ||
      (!is_asked_for && (note->maker < h->from || h->taken_bytes >= oxl_usable_budget(d) / 4)))
    return OXL_OK;
  oxl_datum datum;
  if (seen->datum.tensor.dtype == OXL_U8 && !h->facts)
    OXL_TRY(oxl_infer_model(d->model, (oxl_infer_options){0}, &h->facts, err));
  OXL_TRY(oxl_sighting_keep(&datum, seen,
                            h->facts ? oxl_facts_of(h->facts, value)->dtype : OXL_NO_DTYPE, err));
  oxl_cell_fill(d, cell, &datum, stage->is_random);
  h->taken_bytes += cell->bytes;
  d->computed++;
  return OXL_OK;
}

static oxl_status cut_at_overwrites(oxl_debugger *d, oxl_model *clone) {
  oxl_patch patch = oxl_patch_begin(clone, "overwrite", d->err);
  for (size_t i = 0; i < d->overwrites.count; i++) {
    const oxl_overwrite *o = &d->overwrites.items[i];
    const oxl_value *value = oxl_graph_find_value(clone->graph, o->value->name);
    if (!value) continue;
    const oxl_value *input =
        value->producer ? oxl_patch_value(&patch, clone->graph, "unread") : value;
    for (int k = 0; value->producer && k < value->producer->output_count; k++)
      if (value->producer->outputs[k] == value)
        oxl_patch_set_output(&patch, value->producer, k, input);
    if (oxl_patch_apply(&patch) != OXL_OK) break;
    oxl_patch_restart(&patch, patch.label);
    if (value->initializer) oxl_patch_set_initializer(&patch, value, NULL);
    if (!value->is_input) oxl_patch_add_graph_input(&patch, value);
    oxl_patch_set_type(&patch, value, oxl_type_for(&clone->arena, &o->datum, true));
    if (oxl_patch_apply(&patch) != OXL_OK) break;
    oxl_patch_restart(&patch, patch.label);
  }
  oxl_status status = patch.status;
  oxl_patch_free(&patch);
  return status;
}

static oxl_status run(oxl_debugger *d, oxl_arena *arena) {
  oxl_whole_run *whole = &d->whole;
  if (!whole->clone && d->overwrites.count) {
    OXL_TRY(oxl_model_clone(d->model, &whole->clone, d->err));
    OXL_TRY(cut_at_overwrites(d, whole->clone));
  }
  const oxl_model *model = whole->clone ? whole->clone : d->model;
  const oxl_graph *graph = model->graph;
  oxl_named_datum *inputs = OXL_NEW(arena, oxl_named_datum, graph->input_count);
  const char **names = OXL_NEW(arena, const char *, graph->input_count);
  if (!inputs || !names) return oxl_no_memory(d->err);
  size_t count = 0;
  for (size_t i = 0; i < graph->input_count; i++) {
    const oxl_cell *cell = d->root->cells[graph->inputs[i]->id];
    if (!cell || !cell->kept) continue;
    names[count] = graph->inputs[i]->name;
    inputs[count++] = (oxl_named_datum){graph->inputs[i]->name, cell->datum};
  }
  if (!whole->prepared) {
    oxl_prepare_options options = {.given_inputs = names, .given_input_count = count};
    OXL_TRY(oxl_backend_prepare(d->backend, model, &options, &whole->prepared, d->err));
    if (oxl_prepared_session(whole->prepared))
      oxl_session_watch(oxl_prepared_session(whole->prepared), take, whole);
  }
  OXL_TRY(oxl_prepared_run(whole->prepared, inputs, count, d->err));
  const oxl_named_datum *outputs = oxl_prepared_outputs(whole->prepared, &count);
  for (size_t i = 0; i < count && i < graph->output_count; i++)
    OXL_TRY(
        take(whole, &(oxl_sighting){graph->outputs[i].value, .datum = outputs[i].datum}, d->err));
  return OXL_OK;
}

/* The passes have computed these once and for all, and the plan has them as weights. */
static oxl_status take_folded(oxl_debugger *d) {
  const oxl_program *program = oxl_prepared_program(d->whole.prepared);
  const oxl_graph *graph = program ? oxl_program_model(program)->graph : NULL;
  for (size_t i = 0; graph && i < graph->initializer_count; i++) {
    const oxl_value *value = graph->initializers[i];
    const oxl_tensor *tensor;
    if (value->id >= d->surveys.value_count || d->surveys.notes[value->id].maker < 0) continue;
    OXL_TRY(oxl_weight_tensor(value->initializer, &tensor, d->err));
    OXL_TRY(take(&d->whole, &(oxl_sighting){value, .datum = oxl_datum_of(*tensor)}, d->err));
  }
  return OXL_OK;
}

static oxl_status run_whole(oxl_debugger *d, int from) {
  oxl_whole_run *whole = &d->whole;
  oxl_forget_whole(d, false);
  if (!(whole->gives = oxl_alloc(d->surveys.value_count + 1, sizeof(bool))))
    return oxl_no_memory(d->err);
  harvest h = {d, from, -1};
  oxl_arena arena = {0};
  whole->harvest = &h;
  oxl_status status = whole->status = run(d, &arena);
  if (status == OXL_OK) status = whole->status = take_folded(d);
  whole->harvest = NULL;
  oxl_facts_free(h.facts);
  oxl_arena_free(&arena);
  whole->given_bytes = h.seen_bytes;
  whole->fails_at = h.last_seen + 1;
  if (status != OXL_OK) whole->failure = *d->err;
  if (status != OXL_STOPPED && status != OXL_NO_MEMORY && whole->prepared) return OXL_OK;
  oxl_forget_whole(d, !whole->prepared);
  return status;
}

oxl_status oxl_supply_from_whole(oxl_debugger *d, int index) {
  oxl_whole_run *whole = &d->whole;
  if (d->is_precompiled && (d->edited || d->overwrites.count)) return OXL_OK;
  const oxl_node *node = d->surveys.main->stages[index].node;
  bool is_missing = !whole->gives;
  for (int i = 0; !is_missing && i < node->output_count; i++) {
    const oxl_cell *cell = node->outputs[i] ? d->root->cells[node->outputs[i]->id] : NULL;
    is_missing = cell && !cell->kept && whole->gives[cell->value->id];
  }
  if (is_missing) OXL_TRY(run_whole(d, index));
  if (whole->status == OXL_OK || index < whole->fails_at) return OXL_OK;
  *d->err = whole->failure;
  return whole->status;
}
