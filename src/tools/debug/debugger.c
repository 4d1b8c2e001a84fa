/* A debugger's life: its back end, its inputs, and keeping up with edits of the model. */
#include "base/clock.h"
#include "base/cpu.h"
#include "base/heap.h"
#include "graph/inline.h"
#include "ops/op.h"
#include "tools/debug/core.h"

enum { SHARE_OF_MEMORY = 4 };

static size_t usual_budget(void) {
  const size_t most = 1000000000;
  size_t share = oxl_memory_size() / SHARE_OF_MEMORY;
  return share < most ? share : most;
}

static bool may_go_on(void *d, const oxl_step *step, void *const *operands, bool done) {
  (void)step, (void)operands;
  return done || !oxl_must_stop(d);
}

static void forget_visits(oxl_debugger *d) {
  for (int i = 0; i < d->root->survey->count; i++) oxl_visit_free(d, d->root, i);
}

static void forget_results(oxl_debugger *d) {
  for (size_t i = 0; i < d->root->cell_count; i++) {
    oxl_cell *cell = d->root->cells[i];
    if (cell && !cell->overwritten && d->surveys.notes[i].maker >= 0) oxl_cell_clear(d, cell);
  }
}

/* ---- Edits ---- */

static bool differs(const oxl_surveys *old, const oxl_surveys *new, uint32_t id) {
  return (id < old->value_count ? old->notes[id].fingerprint : 0) != new->notes[id].fingerprint;
}

static void forget_changes(oxl_debugger *d, const oxl_surveys *old) {
  bool any = false;
  for (size_t i = d->overwrites.count; i-- > 0;)
    if (differs(old, &d->surveys, d->overwrites.items[i].value->id)) oxl_drop_overwrite(d, i);
  for (uint32_t id = 0; id < d->surveys.value_count; id++) {
    if (!differs(old, &d->surveys, id)) continue;
    any = true;
    oxl_mark_changed(d, &d->surveys.notes[id]);
    oxl_cell_clear(d, d->root->cells[id]);
  }
  oxl_forget_downstream(d, d->root);
  d->edited |= any;
  /* Any edit can change how the rest is fused. */
  if (oxl_runs_whole(d) && (any || old->main->fingerprint != d->surveys.main->fingerprint))
    forget_results(d);
  oxl_forget_whole(d, true);
}

static oxl_status catch_up(oxl_debugger *d) {
  oxl_surveys old = d->surveys;
  if (!d->root) {
    oxl_surveys_free(&d->surveys);
    OXL_TRY(oxl_survey_model(d->model, &d->surveys, d->err));
    OXL_TRY(oxl_frame_create(d, d->model->graph, NULL, NULL, &d->root));
    d->top = d->root;
    return OXL_OK;
  }
  OXL_TRY(oxl_displace(d));
  forget_visits(d);
  oxl_status status = oxl_survey_model(d->model, &d->surveys, d->err);
  if (status == OXL_OK) status = oxl_frame_refit(d, d->root);
  if (status != OXL_OK) {
    oxl_surveys_free(&d->surveys);
    d->surveys = old;
    d->root->survey = old.main;
    return status;
  }
  forget_changes(d, &old);
  oxl_surveys_free(&old);
  return OXL_OK;
}

oxl_status oxl_settle(oxl_debugger *d, bool placed, oxl_error *err) {
  d->err = err;
  if (d->model_changed) {
    oxl_drop_breakpoint_index(d);
    OXL_TRY(catch_up(d));
  }
  d->model_changed = false;
  OXL_TRY(oxl_index_breakpoints(d));
  d->count = d->surveys.main->count;
  return placed || (d->displaced && !d->displaced->depth) ? oxl_return_to_place(d) : OXL_OK;
}

void oxl_debugger_model_changed(oxl_debugger *d) { d->model_changed = true; }

/* ---- Settings ---- */

static oxl_status open_backend(oxl_debugger *d, oxl_backend_options options, oxl_error *err) {
  oxl_backend *backend, *native = NULL;
  oxl_isa isa;
  options.should_stop = d->should_stop;
  options.stop_context = d->stop_context;
  OXL_TRY(oxl_choose_isa(NULL, &isa, err));
  OXL_TRY(oxl_backend_open(&options, &backend, err));
  const oxl_backend_options *settings = oxl_backend_settings(backend);
  bool is_precompiled = settings->library && !strcmp(settings->name, "onnx-mlir");
  oxl_status status =
      is_precompiled ? oxl_backend_open(&(oxl_backend_options){0}, &native, err) : OXL_OK;
  if (status != OXL_OK) return oxl_backend_close(backend), status;
  oxl_backend_close(d->backend);
  oxl_backend_close(d->native);
  oxl_machine_release(&d->machine);
  d->backend = backend;
  d->native = native;
  d->is_precompiled = is_precompiled;
  d->is_native = is_precompiled || !strcmp(settings->name, "native");
  d->machine =
      (oxl_machine){{isa, settings->threads}, .observer = may_go_on, .observer_context = d};
  return OXL_OK;
}

oxl_status oxl_debugger_choose(oxl_debugger *d, const oxl_backend_options *backend, bool optimized,
                               oxl_error *err) {
  for (size_t i = 0; optimized && i < d->overwrites.count; i++)
    if (d->overwrites.items[i].depth || d->overwrites.items[i].widened)
      return oxl_fail(err, OXL_BAD_USAGE,
                      "the optimized plan cannot take what '%.200s' was overwritten with; "
                      "'restore' takes that back",
                      d->overwrites.items[i].value->name);
  if (d->root) {
    OXL_TRY(oxl_settle(d, false, err));
    OXL_TRY(oxl_displace(d));
    forget_visits(d);
    oxl_forget_whole(d, true);
  }
  if (backend) OXL_TRY(open_backend(d, *backend, err));
  d->optimized = optimized;
  if (d->root) forget_results(d);
  return OXL_OK;
}

oxl_debug_settings oxl_debugger_settings(const oxl_debugger *d) {
  return (oxl_debug_settings){d->optimized, d->budget, d->kept_bytes, d->computed};
}

const oxl_backend *oxl_debugger_backend(const oxl_debugger *d) { return d->backend; }

void oxl_debugger_set_budget(oxl_debugger *d, size_t bytes) {
  d->budget = bytes;
  oxl_keep_to_budget(d, true);
}

oxl_status oxl_debugger_create(const oxl_model *model, bool (*should_stop)(void *context),
                               void *context, oxl_debugger **debugger, oxl_error *err) {
  oxl_debugger *d = oxl_alloc(1, sizeof *d);
  if (!d) return oxl_no_memory(err);
  d->model = model;
  d->should_stop = should_stop;
  d->stop_context = context;
  d->model_changed = true;
  d->budget = usual_budget();
  oxl_status status = open_backend(d, (oxl_backend_options){0}, err);
  if (status == OXL_OK)
    *debugger = d;
  else
    oxl_free(d);
  return status;
}

void oxl_debugger_free(oxl_debugger *d) {
  if (!d) return;
  oxl_frame_free(d, d->root);
  oxl_forget_whole(d, true);
  while (d->overwrites.count) oxl_drop_overwrite(d, d->overwrites.count - 1);
  oxl_rewind_breakpoints(d);
  oxl_datum_release(&d->halt.previous);
  oxl_surveys_free(&d->surveys);
  oxl_backend_close(d->backend);
  oxl_backend_close(d->native);
  oxl_machine_release(&d->machine);
  oxl_arena_free(&d->arena);
  oxl_free(d->displaced);
  oxl_free(d->overwrites.items);
  oxl_free((void *)d->widened_nodes.items);
  oxl_free(d->breakpoints.items);
  oxl_drop_breakpoint_index(d);
  oxl_free(d);
}

/* ---- Starting ---- */

bool oxl_same_datum(const oxl_datum *a, const oxl_datum *b) {
  if (a->kind != b->kind || a->count != b->count || a->tensor.dtype != b->tensor.dtype ||
      !oxl_shape_equal(&a->tensor.shape, &b->tensor.shape))
    return false;
  for (size_t i = 0; i < a->count; i++)
    if (!oxl_same_datum(&a->items[i], &b->items[i])) return false;
  if (a->kind != OXL_TENSOR || a->tensor.data == b->tensor.data) return true;
  if (a->tensor.dtype != OXL_STRING)
    return !memcmp(a->tensor.data, b->tensor.data, oxl_tensor_bytes(&a->tensor));
  for (int64_t i = 0; i < oxl_tensor_count(&a->tensor); i++)
    if (!oxl_same_bytes(oxl_tensor_string(&a->tensor, i), oxl_tensor_string(&b->tensor, i)))
      return false;
  return true;
}

static oxl_status set_input(oxl_debugger *d, const oxl_named_datum *input) {
  const oxl_value *value = oxl_graph_find_value(d->model->graph, input->name);
  oxl_cell *cell;
  oxl_datum kept;
  if (!value || !value->is_input) return OXL_OK;
  OXL_TRY(oxl_cell_for(d, d->root, value, &cell));
  for (size_t i = 0; i < d->overwrites.count; i++) {
    if (d->overwrites.items[i].value != value) continue;
    oxl_datum_release(&d->overwrites.items[i].original);
    return oxl_datum_keep(&d->overwrites.items[i].original, &input->datum, d->err);
  }
  if (cell->kept && oxl_same_datum(&cell->datum, &input->datum)) return OXL_OK;
  OXL_TRY(oxl_datum_keep(&kept, &input->datum, d->err));
  oxl_forget_whole(d, !cell->kept);
  oxl_cell_fill(d, cell, &kept, true);
  oxl_mark_changed(d, oxl_note_of(d, value));
  return OXL_OK;
}

oxl_status oxl_debugger_start(oxl_debugger *d, const oxl_named_datum *inputs, size_t count,
                              oxl_error *err) {
  OXL_TRY(oxl_check_expansion(d->model->graph->model, oxl_is_built_in, err));
  OXL_TRY(oxl_settle(d, false, err));
  oxl_free(d->displaced);
  d->displaced = NULL;
  oxl_leave_frames(d, d->root);
  d->root->at = -1;
  d->root->after = false;
  oxl_status status = OXL_OK;
  for (size_t i = 0; status == OXL_OK && i < count; i++) status = set_input(d, &inputs[i]);
  for (int i = 0; i < d->surveys.main->count; i++) {
    if (!d->surveys.main->stages[i].is_random) continue;
    oxl_visit_free(d, d->root, i);
    oxl_forget_outputs(d, d->root, i);
  }
  oxl_forget_downstream(d, d->root);
  oxl_rewind_breakpoints(d);
  for (size_t i = 0; i < d->breakpoints.count; i++) d->breakpoints.items[i].hits = 0;
  oxl_datum_release(&d->halt.previous);
  d->halt = (oxl_halt){OXL_AT_START};
  d->is_fresh = true;
  d->seed += (uint64_t)(oxl_now() * 1e9) + 1;
  d->done = 0;
  d->iteration = -1;
  return status;
}

const oxl_halt *oxl_debugger_halt(const oxl_debugger *d) { return &d->halt; }

bool oxl_debugger_is_complete(oxl_debugger *d) {
  const oxl_graph *graph = d->model->graph;
  if (d->halt.reason != OXL_FINISHED) return false;
  for (size_t i = 0; i < graph->output_count; i++) {
    const oxl_value *output = graph->outputs[i].value;
    if (!output || (!output->initializer && !oxl_debugger_outline(d, output))) return false;
  }
  return true;
}
