/* Making events, waiting for them and reading them. The scheduler moves them from state to state.
 */
#include "host/event.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

pthread_mutex_t oxl_event_lock = PTHREAD_MUTEX_INITIALIZER;

oxl_status oxl_event_create(oxl_event **event, oxl_error *err) {
  oxl_event *e = oxl_alloc(1, sizeof *e);
  if (!e) return oxl_no_memory(err);
  atomic_init(&e->references, 1);
  e->in_scheduler.event = e->as_follower.event = e;
  e->followers = (oxl_link){&e->followers, &e->followers};
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
#ifndef __APPLE__
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
  pthread_cond_init(&e->done, &attributes);
  pthread_condattr_destroy(&attributes);
  *event = e;
  return OXL_OK;
}

void oxl_event_retain(oxl_event *event) { atomic_fetch_add(&event->references, 1); }

void oxl_event_release(oxl_event *event) {
  if (!event || atomic_fetch_sub(&event->references, 1) > 1) return;
  if (!event->work.run) oxl_event_cancel(event); /* Or what comes after it would wait for ever. */
  pthread_cond_destroy(&event->done);
  oxl_data_set_free(&event->outputs);
  oxl_free(event->trace.items);
  oxl_arena_free(&event->trace_names);
  oxl_free(event);
}

static struct timespec as_timespec(double seconds) {
  return (struct timespec){(time_t)seconds, (int32_t)(1e9 * (seconds - floor(seconds)))};
}

static void sleep_until(oxl_event *event, double deadline) {
#ifdef __APPLE__
  struct timespec left = as_timespec(fmax(deadline - oxl_now(), 0));
  pthread_cond_timedwait_relative_np(&event->done, &oxl_event_lock, &left);
#else
  struct timespec end = as_timespec(deadline);
  pthread_cond_timedwait(&event->done, &oxl_event_lock, &end);
#endif
}

/* With the lock held. */
static bool is_readable(const oxl_event *event) {
  return event->state == OXL_EVENT_DONE ||
         (event->state == OXL_EVENT_ENDING && pthread_equal(event->ender, pthread_self()));
}

bool oxl_event_wait(oxl_event *event, double seconds) {
  bool is_endless = seconds < 0 || seconds > 1e8;
  double deadline = oxl_now() + seconds;
  pthread_mutex_lock(&oxl_event_lock);
  while (!is_readable(event) && is_endless) pthread_cond_wait(&event->done, &oxl_event_lock);
  while (!is_readable(event) && oxl_now() < deadline) sleep_until(event, deadline);
  bool is_done = is_readable(event);
  pthread_mutex_unlock(&oxl_event_lock);
  return is_done;
}

static bool is_done(const oxl_event *event) { return oxl_event_wait((oxl_event *)event, 0); }

oxl_status oxl_event_status(const oxl_event *event, oxl_error *err) {
  if (!is_done(event)) return oxl_fail(err, OXL_NOT_KNOWN, "the event is not done yet");
  oxl_error_set(err, "%s", event->status == OXL_OK ? "" : event->error.message);
  return event->status;
}

const oxl_named_datum *oxl_event_outputs(const oxl_event *event, size_t *count) {
  *count = is_done(event) && event->status == OXL_OK ? event->outputs.count : 0;
  return *count ? event->outputs.items : NULL;
}

int oxl_event_device(const oxl_event *event) { return is_done(event) ? event->device : 0; }

const oxl_trace_event *oxl_event_trace(const oxl_event *event, size_t *count) {
  *count = is_done(event) ? event->trace.count : 0;
  return *count ? event->trace.items : NULL;
}

bool oxl_event_add_span(oxl_event *event, const char *kind, const char *name, double start,
                        double end) {
  const char *kept = oxl_arena_text(&event->trace_names, name);
  return kept && OXL_PUSH(&event->trace,
                          (oxl_trace_event){kind, kept, start + event->since_1970, end - start});
}
