/* The port through which anything runs a model: open a back end, prepare models on it, run them.
 * Foreign code runs in a child process. If that crashes, hangs or is stopped, the call fails with a
 * message, and the back end and its prepared models stay usable: the next call starts a new child.
 * One thread at a time may use a back end and what is prepared on it. */
#ifndef OXL_BACKENDS_BACKEND_H
#define OXL_BACKENDS_BACKEND_H

#include "engine/engine.h"

typedef struct oxl_backend oxl_backend;
typedef struct oxl_prepared oxl_prepared;

/* The default is the most that a back end has. To the native one, all but NONE are the same. */
typedef enum {
  OXL_OPT_DEFAULT,
  OXL_OPT_NONE,
  OXL_OPT_BASIC,
  OXL_OPT_EXTENDED,
  OXL_OPT_ALL
} oxl_opt_level;

/* {0} gives the native back end. */
typedef struct {
  const char *name; /* One that oxl_backend_name_at gives. */
  int threads;      /* 0: the cores that the process may use. */
  oxl_opt_level opt_level;
  /* ort: "cpu", "cuda", "coreml"... then any ":KEY=VALUE" of its own. compiled: its target. */
  const char *provider;
  const char *library;  /* ort: its shared library. onnx-mlir: a model that it has compiled. */
  const char *compiler; /* compiled, onnx-mlir */
  double timeout;       /* Seconds that foreign code gets for one call. 0: no limit. */
  bool apart;           /* native: runs in a child process too, where it has no steps to look at. */
  bool runs_once; /* Many models will each run once or twice, so that loading is what counts. */
  /* Optional. Asked often during a call, on its thread. True ends the call with OXL_STOPPED. */
  bool (*should_stop)(void *context);
  void *stop_context;
} oxl_backend_options;

const char *oxl_backend_name_at(size_t index); /* NULL once `index` is past the last. */

/* Sets "threads", "opt-level", "provider", "target", "library", "compiler" or "timeout" from text,
 * which must outlive the options. Refuses an option that the back end in `options` does not take.
 */
oxl_status oxl_backend_set_option(oxl_backend_options *options, const char *key, const char *value,
                                  oxl_error *err);
bool oxl_backend_takes(const oxl_backend_options *options, const char *key);
/* Reads a name and any options after it, as in "ort:opt-level=none:provider=cuda". */
oxl_status oxl_backend_parse(const char *text, oxl_arena *arena, oxl_backend_options *options,
                             oxl_error *err);

/* A program's main calls this first, and returns at once if it gives true: the process was a back
 * end's child. A program that does not has only the native back end. */
bool oxl_backend_serve(int argc, char *const *argv);

/* Copies the options. If the back end is not installed, the error says how to get it. */
oxl_status oxl_backend_open(const oxl_backend_options *options, oxl_backend **backend,
                            oxl_error *err);
void oxl_backend_close(oxl_backend *backend); /* After what was prepared on it. Accepts NULL. */
/* As it was opened, but with `name` and `threads` filled in. */
const oxl_backend_options *oxl_backend_settings(const oxl_backend *backend);
/* 0 if that was left open: each back end has its own default. */
int oxl_backend_asked_threads(const oxl_backend *backend);
const char *oxl_backend_title(const oxl_backend *backend); /* "ONNX Runtime 1.26.0 (CPU)" */

/* {0} gives the model's own outputs. */
typedef struct {
  /* Names of values of the main graph to give after the outputs, in this order, but for those that
   * are outputs already or repeat. Optimizing goes on around them. */
  const char *const *exposed;
  size_t exposed_count;
  /* In place of `exposed`: every node's outputs. The native back end then does not optimize. */
  bool all_values;
  bool unoptimized; /* OXL_OPT_NONE for this model only. */
  /* As in oxl_compile_options. */
  const char *const *given_inputs;
  size_t given_input_count;
  bool profiled; /* ort records what each run does; see ort/ort.h. */
} oxl_prepare_options;

/* The model may be edited, a clone, or never saved. It must outlive the result, unchanged. Inputs
 * need a declared element type, but outputs need none. `options` may be NULL. */
oxl_status oxl_backend_prepare(oxl_backend *backend, const oxl_model *model,
                               const oxl_prepare_options *options, oxl_prepared **prepared,
                               oxl_error *err);
void oxl_prepared_free(oxl_prepared *prepared);                 /* Accepts NULL. */
const char *oxl_prepared_warning(const oxl_prepared *prepared); /* Or NULL. */

/* These two behave as oxl_session_run and oxl_session_outputs do. */
oxl_status oxl_prepared_run(oxl_prepared *prepared, const oxl_named_datum *inputs,
                            size_t input_count, oxl_error *err);
const oxl_named_datum *oxl_prepared_outputs(const oxl_prepared *prepared, size_t *count);
/* Runs `runs` times and times each where it is computed, so that no transfer counts. It leaves no
 * outputs. */
oxl_status oxl_prepared_time(oxl_prepared *prepared, const oxl_named_datum *inputs,
                             size_t input_count, size_t runs, double *seconds, oxl_error *err);

/* For looking at steps. NULL unless the back end is native. An observer that is set on the session
 * takes the place of `should_stop`. */
oxl_program *oxl_prepared_program(const oxl_prepared *prepared);
oxl_session *oxl_prepared_session(const oxl_prepared *prepared);

#endif
