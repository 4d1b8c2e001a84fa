/* What a back end implements. To add one, define oxl_NAME_adapter in NAME/adapter.c. */
#ifndef OXL_BACKENDS_ADAPTER_H
#define OXL_BACKENDS_ADAPTER_H

#include "backends/backend.h"

typedef struct {
  const char *name, *summary;
  const char *options; /* Those that it takes, as "threads|opt-level". */
  /* Sets the title, and may settle the threads. `close` is called even if this fails. */
  oxl_status (*open)(oxl_backend *backend, oxl_error *err);
  void (*close)(oxl_backend *backend); /* Optional. */
  /* The model has the exposed values among its outputs already. `release` is called even if this
   * fails. */
  oxl_status (*prepare)(oxl_prepared *prepared, const oxl_prepare_options *options, oxl_error *err);
  void (*release)(oxl_prepared *prepared);
  /* With `seconds` it times each run; without, it runs once and sets the outputs. */
  oxl_status (*run)(oxl_prepared *prepared, const oxl_named_datum *inputs, size_t input_count,
                    size_t runs, double *seconds, oxl_error *err);
  bool gives_all_values;             /* By itself, with no outputs added to the model. */
  const struct oxl_runtime *runtime; /* If it runs in a child process; see foreign/remote.h. */
} oxl_adapter;

struct oxl_backend {
  const oxl_adapter *adapter;
  oxl_backend_options options;
  int asked_threads;
  oxl_label title;
  const char *version, *path, *details; /* Of what was found; each may be NULL. */
  oxl_arena arena;
  void *state;
};

struct oxl_prepared {
  oxl_backend *backend;
  const oxl_model *model;
  oxl_model *clone; /* The same as `model`, if that had to be changed. */
  oxl_opt_level opt_level;
  const char *warning;
  const oxl_named_datum *outputs;
  size_t output_count;
  oxl_program *program;
  oxl_session *session;
  oxl_arena arena;
  void *state;
};

extern const oxl_adapter oxl_native_adapter;
extern const oxl_adapter oxl_apart_adapter; /* Takes the native one's place, if that is `apart`. */
extern const oxl_adapter *const oxl_adapters[]; /* Ends with NULL. */
#define OXL_ALL_BACKEND_OPTIONS "threads|opt-level|provider|target|library|compiler|timeout"

oxl_status oxl_find_adapter(const char *name, const oxl_adapter **adapter, oxl_error *err);

int oxl_default_threads(void);
/* Makes sure that `model` is the prepared model's own clone, so that it can be changed. */
oxl_status oxl_prepared_own_model(oxl_prepared *prepared, oxl_error *err);

static inline bool oxl_is_asked_to_stop(const oxl_backend_options *options) {
  return options->should_stop && options->should_stop(options->stop_context);
}

#endif
