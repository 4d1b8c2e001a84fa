/* Hooks: the caller's code, run after a model loads and around each mini-batch. A host takes them
 * in its options, and the command line from a plug-in. */
#ifndef ONNXLAB_HOOKS_H
#define ONNXLAB_HOOKS_H

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One run of a model. Later versions may add fields at its end. */
typedef struct {
  const char *model; /* Its name on the host, or its path. */
  int device;        /* From 1. */
  /* Where its items lie among all, from 0. An item is a picture, a set of inputs or a request. */
  size_t first, count;
  const char *const *files; /* One for each item, or NULL. */
  oxl_named_datum *inputs;
  oxl_named_datum *outputs; /* None before the run. */
  size_t input_count, output_count;
  void *context; /* Of the request; NULL on the command line. */
} oxl_mini_batch;

/* Any function may be NULL. One that fails ends what it was called for, with its message. None may
 * wait for a request. */
typedef struct {
  void *context;
  /* May set `*model` to another to use in its place, which has to last until `close`. */
  oxl_status (*after_load)(void *context, const char *name, const oxl_model **model,
                           oxl_error *err);
  /* The inputs are copies: write to them, or release a datum and put another in its place. */
  oxl_status (*before_batch)(void *context, oxl_mini_batch *batch, oxl_error *err);
  /* After a run that succeeded. The same goes for its outputs, and the inputs are read-only. */
  oxl_status (*after_batch)(void *context, oxl_mini_batch *batch, oxl_error *err);
  void (*close)(void *context); /* Once, after all other calls. */
  /* Calls come from the devices' threads, one at a time. With this set, they may overlap. */
  bool is_thread_safe;

  void *reserved[8]; /* Zero. */
} oxl_hooks;

/* A plug-in is a shared library that defines this function, which fills in the zeroed `hooks`.
 * `argument` is what follows "=" in `--plugin FILE=ARGUMENT`, or "". It is called before the model
 * loads, so it can register operators too. A later layout of oxl_hooks would get another name. */
__attribute__((visibility("default"))) oxl_status oxl_plugin_v1(const char *argument,
                                                                oxl_hooks *hooks, oxl_error *err);

#ifdef __cplusplus
}
#endif

#endif
