#include "backends/adapter.h"
#include "base/cpu.h"
#include "graph/patch.h"

static bool keep_text(oxl_backend *backend, const char **text) {
  return !*text || (*text = oxl_arena_text(&backend->arena, *text));
}

int oxl_default_threads(void) { return (int)oxl_min(oxl_core_count(), OXL_MAX_THREADS); }

oxl_status oxl_backend_open(const oxl_backend_options *options, oxl_backend **backend,
                            oxl_error *err) {
  const oxl_adapter *adapter;
  OXL_TRY(oxl_find_adapter(options->name, &adapter, err));
  if (options->apart && !adapter->runtime) adapter = &oxl_apart_adapter;
  oxl_backend *b = oxl_alloc(1, sizeof *b);
  if (!b) return oxl_no_memory(err);
  *b = (oxl_backend){adapter, *options, options->threads};
  b->options.name = adapter->name;
  bool kept = keep_text(b, &b->options.provider) && keep_text(b, &b->options.library) &&
              keep_text(b, &b->options.compiler);
  oxl_status status = kept ? adapter->open(b, err) : oxl_no_memory(err);
  if (!b->options.threads) b->options.threads = oxl_default_threads();
  if (status == OXL_OK)
    *backend = b;
  else
    oxl_backend_close(b);
  return status;
}

void oxl_backend_close(oxl_backend *backend) {
  if (!backend) return;
  if (backend->adapter->close) backend->adapter->close(backend);
  oxl_arena_free(&backend->arena);
  oxl_free(backend);
}

const oxl_backend_options *oxl_backend_settings(const oxl_backend *backend) {
  return &backend->options;
}

int oxl_backend_asked_threads(const oxl_backend *backend) { return backend->asked_threads; }

const char *oxl_backend_title(const oxl_backend *backend) { return backend->title.text; }

typedef struct {
  oxl_value_list values;
  bool *listed; /* By value id. */
} output_list;

static bool list_once(output_list *list, const oxl_value *value) {
  if (!value || list->listed[value->id]) return true;
  list->listed[value->id] = true;
  return OXL_PUSH(&list->values, value);
}

static oxl_status list_outputs(const oxl_graph *graph, const oxl_prepare_options *options,
                               output_list *list, oxl_error *err) {
  bool fits = true;
  for (size_t i = 0; i < graph->output_count; i++) {
    const oxl_value *value = graph->outputs[i].value;
    if (!value) return oxl_fail(err, OXL_BAD_MODEL, "output %zu is not connected", i);
    list->listed[value->id] = true;
    fits &= OXL_PUSH(&list->values, value);
  }
  for (const oxl_node *node = graph->first; options->all_values && node; node = node->next)
    for (int i = 0; i < node->output_count; i++) fits &= list_once(list, node->outputs[i]);
  for (size_t i = 0; !options->all_values && i < options->exposed_count; i++) {
    const oxl_value *value = oxl_graph_find_value(graph, options->exposed[i]);
    if (!value)
      return oxl_fail(err, OXL_BAD_USAGE, "the main graph has no value '%s'", options->exposed[i]);
    fits &= list_once(list, value);
  }
  return fits ? OXL_OK : oxl_no_memory(err);
}

oxl_status oxl_prepared_own_model(oxl_prepared *p, oxl_error *err) {
  if (!p->clone) OXL_TRY(oxl_model_clone(p->model, &p->clone, err));
  p->model = p->clone;
  return OXL_OK;
}

static oxl_status expose(oxl_prepared *p, const oxl_prepare_options *options, oxl_error *err) {
  OXL_TRY(oxl_prepared_own_model(p, err));
  const oxl_graph *graph = p->clone->graph;
  output_list list = {.listed = oxl_alloc(p->clone->value_count + 1, sizeof(bool))};
  oxl_status status = list.listed ? list_outputs(graph, options, &list, err) : oxl_no_memory(err);
  if (status == OXL_OK && list.values.count > graph->output_count) {
    oxl_patch patch = oxl_patch_begin(p->clone, "expose", err);
    oxl_patch_set_outputs(&patch, graph, list.values.items, list.values.count);
    status = oxl_patch_apply(&patch);
    oxl_patch_free(&patch);
  }
  oxl_free((void *)list.values.items);
  oxl_free(list.listed);
  return status;
}

oxl_status oxl_backend_prepare(oxl_backend *backend, const oxl_model *model,
                               const oxl_prepare_options *options, oxl_prepared **prepared,
                               oxl_error *err) {
  static const oxl_prepare_options defaults = {0};
  if (!options) options = &defaults;
  oxl_prepared *p = oxl_alloc(1, sizeof *p);
  if (!p) return oxl_no_memory(err);
  *p = (oxl_prepared){backend, model, .opt_level = backend->options.opt_level};
  if (options->unoptimized) p->opt_level = OXL_OPT_NONE;
  if (!p->opt_level) p->opt_level = OXL_OPT_ALL;
  bool adds_outputs =
      options->all_values ? !backend->adapter->gives_all_values : options->exposed_count > 0;
  oxl_status status = adds_outputs ? expose(p, options, err) : OXL_OK;
  if (status == OXL_OK) status = backend->adapter->prepare(p, options, err);
  if (status == OXL_OK)
    *prepared = p;
  else
    oxl_prepared_free(p);
  return status;
}

void oxl_prepared_free(oxl_prepared *prepared) {
  if (!prepared) return;
  prepared->backend->adapter->release(prepared);
  oxl_model_free(prepared->clone);
  oxl_arena_free(&prepared->arena);
  oxl_free(prepared);
}

const char *oxl_prepared_warning(const oxl_prepared *prepared) { return prepared->warning; }

oxl_status oxl_prepared_run(oxl_prepared *prepared, const oxl_named_datum *inputs,
                            size_t input_count, oxl_error *err) {
  return oxl_prepared_time(prepared, inputs, input_count, 1, NULL, err);
}

const oxl_named_datum *oxl_prepared_outputs(const oxl_prepared *prepared, size_t *count) {
  *count = prepared->output_count;
  return prepared->outputs;
}

oxl_status oxl_prepared_time(oxl_prepared *prepared, const oxl_named_datum *inputs,
                             size_t input_count, size_t runs, double *seconds, oxl_error *err) {
  prepared->output_count = 0;
  if (!runs) return OXL_OK;
  return prepared->backend->adapter->run(prepared, inputs, input_count, runs, seconds, err);
}

oxl_program *oxl_prepared_program(const oxl_prepared *prepared) { return prepared->program; }
oxl_session *oxl_prepared_session(const oxl_prepared *prepared) { return prepared->session; }
