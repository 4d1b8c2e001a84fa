/* onnxlab's own engine in a child process, for a tool that has to outlive a crash or a hang of it.
 * The child runs the native back end. */
#include <stdio.h>

#include "backends/foreign/ordered_model.h"
#include "backends/foreign/remote.h"

/* ---- In the child ---- */

static oxl_backend *engine;

typedef struct {
  oxl_ordered_model source;
  oxl_prepared *prepared;
} loaded;

static oxl_status open_engine(const oxl_backend_options *options, const char *folder,
                              oxl_label *version, oxl_text *details, oxl_error *err) {
  (void)folder, (void)details;
  OXL_TRY(oxl_backend_open(&(oxl_backend_options){.threads = options->threads}, &engine, err));
  *version = engine->title;
  return OXL_OK;
}

static oxl_status load(void *model, const oxl_load_order *order, oxl_error *warning,
                       oxl_error *err) {
  (void)warning;
  loaded *m = model;
  OXL_TRY(oxl_load_ordered(&m->source, order, err));
  oxl_prepare_options options = {.unoptimized = order->opt_level == OXL_OPT_NONE,
                                 .given_inputs = order->inputs,
                                 .given_input_count = order->input_count};
  return oxl_backend_prepare(engine, m->source.model, &options, &m->prepared, err);
}

static void unload(void *model) {
  loaded *m = model;
  oxl_prepared_free(m->prepared);
  oxl_unload_ordered(&m->source);
}

static oxl_status feed(void *model, const oxl_datum *inputs, oxl_error *err) {
  (void)err;
  oxl_name_inputs(&((loaded *)model)->source, inputs);
  return OXL_OK;
}

static oxl_status run(void *model, oxl_error *err) {
  const loaded *m = model;
  return oxl_prepared_run(m->prepared, m->source.inputs, m->source.order->input_count, err);
}

static oxl_status fetch(void *model, size_t output, oxl_datum *datum, oxl_error *err) {
  return oxl_datum_keep(datum, &((const loaded *)model)->prepared->outputs[output].datum, err);
}

static const oxl_runtime runtime = {
    open_engine, load, unload, feed, run, fetch, .model_size = sizeof(loaded)};

/* ---- In the parent ---- */

static oxl_status open_apart(oxl_backend *backend, oxl_error *err) {
  OXL_TRY(oxl_remote_open(backend, "the native engine", err));
  snprintf(backend->title.text, sizeof backend->title.text, "%s", backend->version);
  return OXL_OK;
}

const oxl_adapter oxl_apart_adapter = {.name = "native",
                                       .open = open_apart,
                                       .close = oxl_remote_close,
                                       .prepare = oxl_remote_prepare_in_place,
                                       .release = oxl_remote_release,
                                       .run = oxl_remote_run,
                                       .runtime = &runtime};
