/* The onnx-mlir back end, in the parent process. */
#include <errno.h>
#include <stdlib.h>

#include "backends/foreign/programs.h"
#include "backends/foreign/remote.h"
#include "backends/onnx-mlir/mlir.h"
#include "base/path.h"
#include "formats/onnx/scratch.h"
#include "graph/patch.h"
#include "ops/annotations.h"
#include "passes/passes.h"

#define HOW_TO_GET_IT                                                                         \
  "Build it as github.com/onnx/onnx-mlir describes, and put it on the PATH, or name it with " \
  "--compiler or ONNXLAB_ONNX_MLIR"

static oxl_status find_compiler(oxl_backend *backend, oxl_error *err) {
  oxl_backend_options *options = &backend->options;
  oxl_arena *arena = &backend->arena;
  const char *named = options->compiler ? options->compiler : getenv("ONNXLAB_ONNX_MLIR");
  const char *home = getenv("ONNX_MLIR_HOME");
  if (named && *named) {
    if ((options->compiler = oxl_find_program(arena, named))) return OXL_OK;
    if ((options->compiler = oxl_if_program(arena, named))) return OXL_OK;
    return oxl_fail(err, OXL_IO_ERROR, "there is no program '%s' to take as onnx-mlir", named);
  }
  options->compiler = oxl_find_program(arena, "onnx-mlir");
  if (!options->compiler && home && *home == '/')
    options->compiler = oxl_if_program(arena, oxl_path_join(arena, home, "bin/onnx-mlir"));
  if (options->compiler || options->library) return OXL_OK;
  return oxl_fail(err, OXL_UNSUPPORTED,
                  "the onnx-mlir compiler was not found. " HOW_TO_GET_IT
                  ". A model that is compiled already needs only --library MODEL.so");
}

static oxl_status open_mlir(oxl_backend *backend, oxl_error *err) {
  oxl_backend_options *options = &backend->options;
  const char *library = options->library;
  if (library && !(options->library = oxl_path_real(&backend->arena, library)))
    return oxl_fail(err, OXL_IO_ERROR, "cannot open '%s': %s", library, strerror(errno));
  if (!options->threads) options->threads = 1; /* More need a compiler built with OpenMP. */
  OXL_TRY(find_compiler(backend, err));
  OXL_TRY(oxl_remote_open(backend, "the onnx-mlir back end", err));
  backend->path = options->compiler;
  if (backend->version && !*backend->version) backend->version = NULL;
  const char *which = library ? oxl_path_name(library) : backend->version;
  snprintf(backend->title.text, sizeof backend->title.text, "onnx-mlir%s%s",
           !which    ? ""
           : library ? "'s "
                     : " ",
           which ? which : "");
  return OXL_OK;
}

static bool lacks_type(const oxl_value *value) {
  const oxl_type *type = value ? value->declared : NULL;
  return value &&
         (!type || !type->kind || (type->kind == OXL_TENSOR && (!type->dtype || type->rank < 0)));
}

/* The compiler wants a type for every output, which an exposed value may not have. */
static oxl_status type_outputs(oxl_prepared *p, oxl_error *err) {
  const oxl_graph *graph = p->clone->graph;
  oxl_facts *facts = NULL;
  oxl_patch patch = oxl_patch_begin(p->clone, "type-outputs", err);
  for (size_t i = 0; patch.status == OXL_OK && i < graph->output_count; i++) {
    const oxl_value *value = graph->outputs[i].value;
    if (!lacks_type(value)) continue;
    if (!facts) patch.status = oxl_infer_model(p->clone, (oxl_infer_options){0}, &facts, err);
    oxl_type_draft draft;
    const oxl_type *type =
        facts ? oxl_draft_type(&draft, oxl_facts_symbols(facts), oxl_facts_of(facts, value)) : NULL;
    if (type) oxl_patch_set_type(&patch, value, type);
  }
  oxl_status status = oxl_patch_apply(&patch);
  oxl_patch_free(&patch);
  oxl_facts_free(facts);
  return status;
}

/* To the compiler, an input with an initializer is a constant. */
static oxl_status drop_given_defaults(oxl_prepared *p, const oxl_prepare_options *options,
                                      oxl_error *err) {
  for (size_t i = 0; i < options->given_input_count; i++) {
    oxl_value *value = oxl_graph_find_value(p->clone->graph, options->given_inputs[i]);
    if (value && value->is_input && value->initializer &&
        p->clone->ir_version >= OXL_FIRST_IR_WITH_CONSTANTS)
      OXL_TRY(oxl_drop_default(p->clone, value, err));
  }
  return OXL_OK;
}

/* A library that was given stands only for the model as it is in its file. */
static oxl_status prepare(oxl_prepared *p, const oxl_prepare_options *options, oxl_error *err) {
  const oxl_backend_options *settings = &p->backend->options;
  OXL_TRY(oxl_prepared_own_model(p, err));
  OXL_TRY(drop_given_defaults(p, options, err));
  bool fits = false;
  if (settings->library) OXL_TRY(oxl_onnx_is_unchanged(p->model, &fits, err));
  if (fits)
    return oxl_remote_prepare(p, options, (oxl_load_order){.library = settings->library}, err);
  if (!settings->compiler)
    return oxl_fail(err, OXL_UNSUPPORTED,
                    "'%s' computes only the outputs of the model as it was compiled. Other values, "
                    "parts and edits need the onnx-mlir compiler. " HOW_TO_GET_IT,
                    settings->library);
  if (settings->library)
    p->warning = "the library does not give all that is asked for, so the model was compiled anew";
  OXL_TRY(type_outputs(p, err));
  return oxl_remote_prepare(p, options, (oxl_load_order){0}, err);
}

const oxl_adapter oxl_onnx_mlir_adapter = {.name = "onnx-mlir",
                                           .summary = "The onnx-mlir compiler",
                                           .options = "threads|opt-level|library|compiler|timeout",
                                           .open = open_mlir,
                                           .close = oxl_remote_close,
                                           .prepare = prepare,
                                           .release = oxl_remote_release,
                                           .run = oxl_remote_run,
                                           .runtime = &oxl_mlir_runtime};
