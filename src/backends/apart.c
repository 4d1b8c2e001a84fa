/* onnxlab's own engine in a child process, for a tool that has to outlive a crash or a hang of it.
 * The child runs the native back end. */
#include "backends/foreign/remote.h"
#include "formats/onnx.h"
#include "formats/onnx/scratch.h"

/* ---- In the child ---- */

static oxl_backend *engine;

typedef struct {
  const oxl_load_order *order;
  oxl_bytes file;
  oxl_model *model;
  oxl_prepared *prepared;
  oxl_named_datum *inputs;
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
  m->order = order;
  if (!(m->inputs = oxl_alloc(order->input_count + 1, sizeof *m->inputs)))
    return oxl_no_memory(err);
  if (order->weights) OXL_TRY(oxl_file_map(order->path, &m->file, err));
  OXL_TRY(order->weights ? oxl_onnx_parse(m->file, order->weights, &m->model, err)
                         : oxl_onnx_load(order->path, &m->model, err));
  oxl_prepare_options options = {.unoptimized = order->opt_level == OXL_OPT_NONE,
                                 .given_inputs = order->inputs,
                                 .given_input_count = order->input_count};
  return oxl_backend_prepare(engine, m->model, &options, &m->prepared, err);
}

static void unload(void *model) {
  loaded *m = model;
  oxl_prepared_free(m->prepared);
  oxl_model_free(m->model);
  oxl_file_unmap(&m->file);
  oxl_free(m->inputs);
}

static oxl_status feed(void *model, const oxl_datum *inputs, oxl_error *err) {
  (void)err;
  const loaded *m = model;
  for (size_t i = 0; i < m->order->input_count; i++)
    m->inputs[i] = (oxl_named_datum){m->order->inputs[i], inputs[i]};
  return OXL_OK;
}

static oxl_status run(void *model, oxl_error *err) {
  const loaded *m = model;
  return oxl_prepared_run(m->prepared, m->inputs, m->order->input_count, err);
}

static oxl_status fetch(void *model, size_t output, oxl_datum *datum, oxl_error *err) {
  return oxl_datum_keep(datum, &((const loaded *)model)->prepared->outputs[output].datum, err);
}

static void forget(void *model) { (void)model; }

static const oxl_runtime runtime = {open_engine, load,  unload, feed,
                                    run,         fetch, forget, .model_size = sizeof(loaded)};

/* ---- In the parent ---- */

static oxl_status open_apart(oxl_backend *backend, oxl_error *err) {
  OXL_TRY(oxl_remote_open(backend, "the native engine", err));
  snprintf(backend->title.text, sizeof backend->title.text, "%s", backend->version);
  return OXL_OK;
}

static oxl_status prepare(oxl_prepared *p, const oxl_prepare_options *options, oxl_error *err) {
  oxl_load_order order = {.weights = oxl_onnx_side_folder(p->model, &p->arena)};
  return oxl_remote_prepare(p, options, order, err);
}

const oxl_adapter oxl_apart_adapter = {.name = "native",
                                       .open = open_apart,
                                       .close = oxl_remote_close,
                                       .prepare = prepare,
                                       .release = oxl_remote_release,
                                       .run = oxl_remote_run,
                                       .runtime = &runtime};
