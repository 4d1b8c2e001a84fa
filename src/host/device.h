/* The inside of a device, private to src/host. */
#ifndef OXL_HOST_DEVICE_H
#define OXL_HOST_DEVICE_H

#include "base/threads.h"
#include "host/event.h"

struct oxl_device {
  oxl_scheduler *scheduler;
  const oxl_scheduler_options *settings;
  int number;
  pthread_t thread;

  /* Under oxl_event_lock. */
  oxl_event_queue queue; /* Of the work that asks for this device. */
  pthread_cond_t wake;
  bool is_idle;

  /* Its own thread's. */
  oxl_thread_pool *pool; /* For all its sessions. Started with the first. */
  oxl_event *event;
  double step_start;
  bool lacks_memory; /* For the trace. */
};

/* Does the event's work, and sets its result. */
void oxl_device_serve(oxl_device *device, oxl_event *event);

/* ---- cores.c ---- */

/* The cores that this thread may use, neighbours together. None where threads cannot be pinned. */
typedef struct {
  int count;
  int64_t cores[OXL_MAX_THREADS];
} oxl_core_order;

void oxl_order_cores(oxl_core_order *order);
/* Confines this thread, and those that it starts, to the `index`th of `count` equal groups. */
void oxl_take_core_group(const oxl_core_order *order, int index, int count);

#endif
