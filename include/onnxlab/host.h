/* Asynchronous runs. A host owns devices, which are groups of cores, and one queue of requests.
 * Every function may be called from any thread. An inference-only build has none of this. */
#ifndef ONNXLAB_HOST_H
#define ONNXLAB_HOST_H

#include "hooks.h"
#include "run.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct oxl_host oxl_host;
/* The end of a request, with its results. It may outlive its model and its host. */
typedef struct oxl_event oxl_event;

enum { OXL_MAX_DEVICES = 1024 };

/* ---- The host ---- */

/* {0} gives the defaults. */
typedef struct {
  int devices;        /* 0: one. */
  int threads;        /* Of each device. 0: an equal share of the cores. */
  size_t queue_limit; /* How many requests may wait for a device. 0: 1,024. */
  bool unpinned;      /* Lets the system move a device off its own cores. */
  /* Copied, and called in this order. If the host cannot be made, none is called. */
  const oxl_hooks *hooks;
  size_t hook_count;

  void *reserved[8]; /* Zero. */
} oxl_host_options;

/* `options` may be NULL. */
OXL_API oxl_status oxl_host_create(const oxl_host_options *options, oxl_host **host,
                                   oxl_error *err);
/* Cancels every request and waits for those that run. Not from a hook or `done`. Accepts NULL. */
OXL_API void oxl_host_free(oxl_host *host);

/* Compiles the model once for all devices, while others go on running. The model may be freed
 * afterwards. `options` may be NULL, and its `threads` do not count. */
OXL_API oxl_status oxl_host_add_model(oxl_host *host, const char *name, const oxl_model *model,
                                      const oxl_compile_options *options, oxl_error *err);
/* Frees the name at once, and then waits until the model's requests have ended. With `cancel` they
 * are cancelled first. Refused in a mini-batch's hook or in `done`. */
OXL_API oxl_status oxl_host_remove_model(oxl_host *host, const char *name, bool cancel,
                                         oxl_error *err);

/* ---- Requests ---- */

/* All but `model` may be left zero. Lists and names are copied. Memory that an input borrows, and
 * the buffers, must stay until the event is done. */
typedef struct {
  const char *model;
  const oxl_named_datum *inputs;
  size_t input_count;
  const oxl_output_buffer *buffers; /* As in oxl_session_run_into. */
  size_t buffer_count;
  int priority;     /* The highest starts first, and among equals the oldest. */
  int device;       /* From 1. 0: the first that is free. */
  oxl_event *after; /* It starts only when that has succeeded, and fails if that fails. */
  bool traced;      /* See oxl_event_trace. */
  /* A full queue refuses a request with OXL_OVER_LIMIT. With this set it waits for room, unless it
   * comes from a mini-batch's hook or from `done`. */
  bool waits_for_room;
  /* Called once, however the request ends, on its device or on the thread that cancelled it. It can
   * read the event and submit requests. Others see the event done when it has returned. */
  void (*done)(void *context, oxl_event *event);
  void *context;

  void *reserved[8]; /* Zero. */
} oxl_host_request;

/* Returns at once. Release the event; or pass NULL, where `done` is enough. */
OXL_API oxl_status oxl_host_submit(oxl_host *host, const oxl_host_request *request,
                                   oxl_event **event, oxl_error *err);

/* ---- Events ---- */

#define OXL_FOREVER (-1.0)

/* Whether it is done, after waiting at most so many seconds. 0 only looks. */
OXL_API bool oxl_event_wait(oxl_event *event, double seconds);
/* How it ended, with the message: OXL_STOPPED if it was cancelled. OXL_NOT_KNOWN until then. */
OXL_API oxl_status oxl_event_status(const oxl_event *event, oxl_error *err);
/* A request that waits ends now, and one that runs ends before its next step, if it has one. */
OXL_API void oxl_event_cancel(oxl_event *event);
/* Does not cancel a request. Accepts NULL. */
OXL_API void oxl_event_release(oxl_event *event);

/* In the model's order; none unless it is done and has succeeded. They last as long as the event,
 * and oxl_datum_keep holds one for longer without a copy. */
OXL_API const oxl_named_datum *oxl_event_outputs(const oxl_event *event, size_t *count);
OXL_API int oxl_event_device(const oxl_event *event); /* That took it, once it is done; or 0. */

typedef struct {
  /* "queue": from submitting to starting. "run": all that the device did. "step": one kernel. */
  const char *kind;
  const char *name; /* For a step, its first node's name, or else its operator. */
  double start;     /* In seconds since 1970. */
  double seconds;
} oxl_trace_event;

/* Of a traced request that is done, in the order of starting, with at most a million steps. They
 * last as long as the event. */
OXL_API const oxl_trace_event *oxl_event_trace(const oxl_event *event, size_t *count);

/* An event of no request, for `after`. It is done when it is signalled or cancelled, and releasing
 * it before that cancels it. */
OXL_API oxl_status oxl_event_create(oxl_event **event, oxl_error *err);
OXL_API oxl_status oxl_event_signal(oxl_event *event, oxl_error *err); /* Once. */

#ifdef __cplusplus
}
#endif

#endif
