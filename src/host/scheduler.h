/* Devices, and the queue of work for them. Work is any function, so the public host, ONNXIFI and
 * the command line each bring their own. Events are in onnxlab/host.h. */
#ifndef OXL_HOST_SCHEDULER_H
#define OXL_HOST_SCHEDULER_H

#include "engine/engine.h"
#include "formats/data_set.h"
#include "onnxlab/host.h"

typedef struct oxl_scheduler oxl_scheduler;
typedef struct oxl_device oxl_device;

/* {0} gives the defaults. The first four are as in oxl_host_options. */
typedef struct {
  int devices, threads;
  size_t queue_limit;
  bool unpinned;
  /* There is one device, with no thread of its own: work is done while it is submitted. */
  bool on_caller;
  /* Optional. Asked often, from the devices. True stops what they run, as cancelling does. */
  bool (*should_stop)(void *context);
  void *stop_context;
} oxl_scheduler_options;

oxl_status oxl_scheduler_create(const oxl_scheduler_options *options, oxl_scheduler **scheduler,
                                oxl_error *err);
void oxl_scheduler_free(oxl_scheduler *scheduler); /* Cancels all, and waits. Accepts NULL. */
/* As it was created, with the defaults filled in. */
const oxl_scheduler_options *oxl_scheduler_settings(const oxl_scheduler *scheduler);

/* Work that is waited for together, such as one model's. Starts as {0}; the rest is private. */
typedef struct {
  size_t unfinished;
  bool is_closed;
} oxl_work_group;

typedef oxl_status oxl_device_fn(void *context, oxl_device *device, oxl_error *err);

/* All but `run` may be left zero. Most are as in oxl_host_request. */
typedef struct {
  oxl_device_fn *run;
  void (*done)(void *context, oxl_event *event); /* Not called if submitting fails. */
  void *context;
  oxl_work_group *group;
  oxl_event *after;
  int priority, device;
  bool traced, waits_for_room;
} oxl_device_work;

/* `event` may be NULL. It is set before the work can start. */
oxl_status oxl_scheduler_submit(oxl_scheduler *scheduler, const oxl_device_work *work,
                                oxl_event **event, oxl_error *err);
/* Refuses more work of the group, and waits until what it has has ended. */
void oxl_scheduler_close(oxl_scheduler *scheduler, oxl_work_group *group, bool cancel);
/* Whether this thread is in some work's `run` or `done`, where waiting for other work can hang. */
bool oxl_is_within_work(void);

void oxl_event_retain(oxl_event *event);

/* ---- For `run` ---- */

int oxl_device_number(const oxl_device *device); /* From 1. */
/* Before each run of a session: it uses the device's threads, stops when the work is cancelled, and
 * adds its steps to the trace. It must have been compiled for the device's number of threads. */
oxl_status oxl_device_adopt(oxl_device *device, oxl_session *session, oxl_error *err);
/* What oxl_event_outputs will give. */
oxl_data_set *oxl_device_outputs(oxl_device *device);

#endif
