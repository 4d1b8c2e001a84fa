/* The ONNX Runtime back end, in the parent process. */
#include <stdlib.h>

#include "backends/foreign/remote.h"
#include "backends/ort/ort.h"
#include "base/file.h"
#include "base/folder.h"
#include "formats/onnx/scratch.h"

enum { FIRST_WITH_WEIGHTS_FOLDER = 21 };
#define HOW_TO_GET_IT                                                                        \
  "Install it with 'pip install onnxruntime' (1.20 or later) or 'brew install onnxruntime'." \
  " If it is in an unusual place, name that with --library or ONNXLAB_ORT_LIBRARY"

/* The first that works is taken. If none does, the fault of the first is told. */
static oxl_status open_one_of(oxl_backend *backend, const oxl_path_list *libraries,
                              oxl_error *err) {
  oxl_status first = OXL_OK;
  for (size_t i = 0; i < libraries->count && first != OXL_STOPPED; i++) {
    oxl_error later;
    backend->options.library = backend->path = libraries->items[i];
    oxl_status status = oxl_remote_open(backend, "ONNX Runtime", i ? &later : err);
    if (status == OXL_OK) return OXL_OK;
    if (!i) first = status;
  }
  return oxl_context(err, first, "cannot use '%s'", libraries->items[0]);
}

static oxl_status open_ort(oxl_backend *backend, oxl_error *err) {
  oxl_backend_options *options = &backend->options;
  const char *place = options->library ? options->library : getenv("ONNXLAB_ORT_LIBRARY");
  if (place && !*place) place = NULL;
  if (!options->threads) options->threads = oxl_default_threads();
  oxl_path_list libraries = {0};
  oxl_status status = oxl_ort_find_libraries(place, &backend->arena, &libraries, err);
  if (status == OXL_OK && libraries.count)
    status = open_one_of(backend, &libraries, err);
  else if (status == OXL_OK && place)
    status = oxl_fail(err, OXL_IO_ERROR, "there is no ONNX Runtime library %s '%s'. " HOW_TO_GET_IT,
                      oxl_is_folder(place) ? "in" : "at", place);
  else if (status == OXL_OK)
    status = oxl_fail(err, OXL_UNSUPPORTED, "ONNX Runtime was not found. " HOW_TO_GET_IT);
  oxl_free((void *)libraries.items);
  OXL_TRY(status);
  snprintf(backend->title.text, sizeof backend->title.text, "ONNX Runtime %s (%s)",
           backend->version, options->provider ? options->provider : "CPU");
  return OXL_OK;
}

static bool can_leave_weights(const char *version) {
  return strncmp(version, "1.", 2) != 0 ||
         strtol(version + 2, NULL, 10) >= FIRST_WITH_WEIGHTS_FOLDER;
}

static oxl_status prepare(oxl_prepared *p, const oxl_prepare_options *options, oxl_error *err) {
  oxl_load_order order = {.profiled = options->profiled};
  if (can_leave_weights(p->backend->version))
    order.weights = oxl_onnx_side_folder(p->model, &p->arena);
  return oxl_remote_prepare(p, options, order, err);
}

oxl_status oxl_ort_end_profile(oxl_prepared *prepared, oxl_bytes *events, oxl_bytes *graph,
                               oxl_error *err) {
  const char *events_path = NULL, *model_path = NULL;
  OXL_TRY(oxl_remote_end_profile(prepared, &events_path, &model_path, err));
  OXL_TRY(oxl_file_map(events_path, events, err));
  remove(events_path);
  oxl_text path = {0};
  oxl_text_printf(&path, "%s" OXL_ORT_GRAPH_SUFFIX, model_path);
  if (oxl_file_map(oxl_text_string(&path), graph, err) != OXL_OK) *graph = (oxl_bytes){0};
  remove(oxl_text_string(&path));
  oxl_text_free(&path);
  return OXL_OK;
}

const oxl_adapter oxl_ort_adapter = {.name = "ort",
                                     .summary = "ONNX Runtime",
                                     .options = "threads|opt-level|provider|library|timeout",
                                     .open = open_ort,
                                     .close = oxl_remote_close,
                                     .prepare = prepare,
                                     .release = oxl_remote_release,
                                     .run = oxl_remote_run,
                                     .runtime = &oxl_ort_runtime};
