/* A foreign runtime as the child process sees it, and what the parent can ask of the child. */
#ifndef OXL_BACKENDS_FOREIGN_RUNTIME_H
#define OXL_BACKENDS_FOREIGN_RUNTIME_H

#include "backends/backend.h"
#include "base/text.h"

typedef enum { OXL_ASK_LOAD, OXL_ASK_RUN, OXL_ASK_PROFILE, OXL_ASK_UNLOAD } oxl_ask;

/* It lasts as long as the model is loaded. */
typedef struct {
  const char *path;    /* In the child's folder. Other files for the model add to this name. */
  const char *weights; /* Where its side files are, unless they are beside it. */
  const char *library; /* If set, it is the model compiled, and nothing is at `path`. */
  oxl_opt_level opt_level;
  bool profiled;
  const char **inputs, **outputs; /* Names. */
  oxl_dtype *item_types;          /* For each input: of the tensors in it, which it may not show. */
  size_t input_count, output_count;
} oxl_load_order;

/* It has one instance in a process, which is never closed. */
typedef struct oxl_runtime {
  /* `options` last, as does the temporary folder. The details are a list such as "CPU, CUDA". */
  oxl_status (*open)(const oxl_backend_options *options, const char *folder, oxl_label *version,
                     oxl_text *details, oxl_error *err);
  /* `model` has `model_size` zeros. `unload` is called even if this fails. */
  oxl_status (*load)(void *model, const oxl_load_order *order, oxl_error *warning, oxl_error *err);
  void (*unload)(void *model);
  /* There is one for each input of the order. They last until `forget`,
   * which is called even if this fails. */
  oxl_status (*feed)(void *model, const oxl_datum *inputs, oxl_error *err);
  oxl_status (*run)(void *model, oxl_error *err);
  /* Of the last run. It may borrow from the runtime. */
  oxl_status (*fetch)(void *model, size_t output, oxl_datum *datum, oxl_error *err);
  void (*forget)(void *model); /* Optional. Lets go of inputs and outputs. */
  /* Optional. Leaves the events of all runs in the file that it names. */
  oxl_status (*end_profile)(void *model, oxl_text *path, oxl_error *err);
  size_t model_size;
} oxl_runtime;

#endif
