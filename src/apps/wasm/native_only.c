/* Stands in for the parts of the library that start other programs or load their code. */
#include "backends/adapter.h"
#include "other_backends.h"
#include "tools/profile/survey.h"
#include "tools/reduce/reducer.h"
#include "workspace/compiling.h"

static oxl_status needs_native(const char *what, oxl_error *err) {
  return oxl_fail(err, OXL_UNSUPPORTED,
                  "%s needs the native onnxlab program, and cannot run in a browser", what);
}

static oxl_status refuse_backend(oxl_backend *backend, oxl_error *err) {
  return needs_native(backend->adapter->summary, err);
}

#define STAND_IN(symbol, name)                                                          \
  const oxl_adapter symbol = {name, "the back end '" name "'", OXL_ALL_BACKEND_OPTIONS, \
                              refuse_backend};
OXL_OTHER_BACKENDS(STAND_IN)
const oxl_adapter oxl_apart_adapter = {"native", "A child process", "", refuse_backend};

oxl_status oxl_survey_ort(oxl_survey *s) { return needs_native("ONNX Runtime", s->err); }

bool oxl_command_mentions(const oxl_reduce_options *options, const char *placeholder) {
  (void)options, (void)placeholder;
  return false;
}

oxl_status oxl_try_command(const oxl_reduce_options *options, const char *folder,
                           oxl_outcome *outcome, oxl_error *err) {
  (void)options, (void)folder, (void)outcome;
  return needs_native("Running a command", err);
}

/* A bundle holds the kernels' sources, for which the module has no room. */
oxl_status oxl_command_compile(oxl_request *call) { return needs_native("Exporting C", call->err); }
oxl_status oxl_command_targets(oxl_request *call) { return oxl_command_compile(call); }
