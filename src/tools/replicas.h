/* One model on each of several devices, with any back end. Native devices share one program, and so
 * its packed weights. With another back end each device has a process of its own. */
#ifndef OXL_TOOLS_REPLICAS_H
#define OXL_TOOLS_REPLICAS_H

#include "backends/backend.h"
#include "host/hooks.h"
#include "host/scheduler.h"

typedef struct oxl_replicas oxl_replicas;

/* {0} gives one device, which is the caller's thread. */
typedef struct {
  int devices;       /* The back end's `threads` are those of each. */
  bool every_device; /* Each job of a series is done on each device, and outputs are compared. */
  /* The devices are only threads that share the load: they are not pinned, and they take turns on
   * a back end that is not native, which has all the threads. */
  bool are_informal;
  oxl_hook_list *hooks; /* Or NULL. */
  const char *name;     /* Of the model, for the hooks. */
} oxl_device_options;

static inline bool oxl_is_foreign(const oxl_backend_options *backend) {
  return backend->name && strcmp(backend->name, "native") != 0;
}

/* As oxl_backend_open and oxl_backend_prepare. */
oxl_status oxl_replicas_open(const oxl_device_options *devices, const oxl_backend_options *backend,
                             const oxl_model *model, const oxl_prepare_options *prepare,
                             oxl_replicas **replicas, oxl_error *err);
void oxl_replicas_close(oxl_replicas *replicas); /* Accepts NULL. */

int oxl_replicas_count(const oxl_replicas *replicas);
/* The first device's. Nothing may run on them while it is at work. */
oxl_backend *oxl_replicas_backend(const oxl_replicas *replicas);
const oxl_prepared *oxl_replicas_prepared(const oxl_replicas *replicas);

/* Has the device with that number call the function, and waits. */
oxl_status oxl_replicas_call(oxl_replicas *replicas, int device, oxl_device_fn *function,
                             void *context, oxl_error *err);

/* ---- On a device ---- */

/* Runs the inputs of `batch`, between the hooks unless its `count` is 0, and adds to `outputs`.
 * `seconds` is what the model itself took. */
oxl_status oxl_replicas_run(oxl_replicas *replicas, oxl_device *device, oxl_mini_batch batch,
                            oxl_data_set *outputs, double *seconds, oxl_error *err);
/* As oxl_prepared_time. The hooks see `first` go up with each run. */
oxl_status oxl_replicas_time(oxl_replicas *replicas, oxl_device *device, oxl_mini_batch batch,
                             size_t runs, double *seconds, oxl_error *err);

/* ---- Many jobs, done in any order and reported in theirs. Only a few are under way at once. ----
 */

typedef struct {
  size_t index;
  void *state; /* Zeroed for `run`. */
  int device;  /* From here on, for `report`. With `every_device`, all this is of the first. */
  const oxl_named_datum *outputs; /* What `run` has put in oxl_device_outputs. */
  size_t output_count;
  const char *difference; /* Between those of the devices; or NULL. */
} oxl_series_job;

typedef struct {
  size_t count, state_size;
  oxl_status (*run)(void *context, const oxl_series_job *job, oxl_device *device, oxl_error *err);
  /* Both are optional, and called on the caller's thread. `clear` gets every state, come what may.
   */
  oxl_status (*report)(void *context, const oxl_series_job *job, oxl_error *err);
  void (*clear)(void *state);
  void *context;
} oxl_series;

/* The first failure, in the jobs' order, cancels the rest. */
oxl_status oxl_replicas_serve(oxl_replicas *replicas, const oxl_series *series, oxl_error *err);

#endif
