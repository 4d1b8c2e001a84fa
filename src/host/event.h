/* The inside of an event, private to src/host. */
#ifndef OXL_HOST_EVENT_H
#define OXL_HOST_EVENT_H

#include <pthread.h>
#include <stdatomic.h>

#include "host/scheduler.h"

/* A member of a ring of events, or with no event the ring's head. */
typedef struct oxl_link {
  struct oxl_link *previous, *next;
  oxl_event *event;
} oxl_link;

typedef enum {
  OXL_EVENT_HELD, /* For the event that it comes after; or for a signal, if it has no work. */
  OXL_EVENT_QUEUED,
  OXL_EVENT_RUNNING,
  OXL_EVENT_ENDING, /* Its result stands, and `ender` tells the work. */
  OXL_EVENT_DONE
} oxl_event_state;

struct oxl_event {
  atomic_size_t references;
  atomic_bool is_cancelled;
  oxl_device_work work;
  oxl_scheduler *scheduler; /* Only until it is done. NULL if it has no work. */

  /* Under oxl_event_lock. */
  oxl_event_state state;
  pthread_t ender;
  pthread_cond_t done;
  uint64_t number; /* In the order of submitting. */
  size_t place;    /* In its queue. */
  oxl_link in_scheduler, as_follower, followers;

  /* Written by the thread that runs or ends it. */
  int device;
  oxl_status status;
  oxl_data_set outputs;
  OXL_ARRAY(oxl_trace_event) trace;
  oxl_arena trace_names;
  double submitted, since_1970; /* By oxl_now, and what to add to such a time. */
  oxl_error error;
};

/* One for all schedulers, since an event can outlive its own, and come after another's. */
extern pthread_mutex_t oxl_event_lock;

/* False when memory runs out. `kind` is not copied. */
bool oxl_event_add_span(oxl_event *event, const char *kind, const char *name, double start,
                        double end);

/* ---- queue.c: the highest priority first, and among equals the oldest ---- */

typedef OXL_ARRAY(oxl_event *) oxl_event_queue;

bool oxl_goes_before(const oxl_event *a, const oxl_event *b);
void oxl_queue_add(oxl_event_queue *queue, oxl_event *event); /* Room has been reserved. */
void oxl_queue_remove(oxl_event_queue *queue, oxl_event *event);

#endif
