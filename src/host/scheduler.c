/* An event's way from being submitted to being done. All of it happens under oxl_event_lock, which
 * is let go around the work's own functions. */
#include <string.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "host/device.h"

enum { USUAL_QUEUE_LIMIT = 1024, STACK_BYTES = 8 << 20 };

struct oxl_scheduler {
  oxl_scheduler_options settings;
  oxl_core_order order; /* Empty if the devices are not pinned. */
  int started;          /* Threads. */

  oxl_event_queue queue; /* Of the work that any device may take. */
  oxl_link unfinished;
  size_t waiting; /* Held or queued. */
  uint64_t submitted;
  oxl_work_group all;
  bool is_stopping;
  pthread_cond_t room, drained;
  oxl_device devices[];
};

static _Thread_local int works_entered;

bool oxl_is_within_work(void) { return works_entered > 0; }

static void lock(void) { pthread_mutex_lock(&oxl_event_lock); }
static void unlock(void) { pthread_mutex_unlock(&oxl_event_lock); }

static void join_ring(oxl_link *ring, oxl_link *link) {
  link->previous = ring->previous;
  link->next = ring;
  link->previous->next = ring->previous = link;
}

static void leave_ring(oxl_link *link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
}

/* ---- The queues ---- */

static oxl_event_queue *queue_for(oxl_scheduler *s, const oxl_device_work *work) {
  return work->device ? &s->devices[work->device - 1].queue : &s->queue;
}

/* Always the first that is idle, so that a light load finds its data in one device's caches. */
static void wake_device(oxl_scheduler *s, int wanted) {
  int end = wanted ? wanted : s->started;
  for (oxl_device *d = &s->devices[wanted ? wanted - 1 : 0]; d < &s->devices[end]; d++) {
    if (!d->is_idle) continue;
    d->is_idle = false;
    pthread_cond_signal(&d->wake);
    return;
  }
}

/* If `before` has failed, a device still ends the event, so that a long chain needs no recursion.
 */
static void enqueue(oxl_event *event, const oxl_event *before) {
  if (before && before->status != OXL_OK) {
    static const char cause[] = "what it came after has failed";
    event->status = before->status;
    event->error = before->error;
    if (!oxl_starts_with(event->error.message, cause)) oxl_error_prefix(&event->error, "%s", cause);
  }
  event->state = OXL_EVENT_QUEUED;
  oxl_queue_add(queue_for(event->scheduler, &event->work), event);
  wake_device(event->scheduler, event->work.device);
}

static void stop_waiting(oxl_event *event, oxl_event_state state) {
  oxl_scheduler *s = event->scheduler;
  if (event->state == OXL_EVENT_HELD)
    leave_ring(&event->as_follower);
  else
    oxl_queue_remove(queue_for(s, &event->work), event);
  event->state = state;
  event->ender = pthread_self();
  s->waiting--;
  pthread_cond_signal(&s->room);
}

/* ---- Ending ---- */

static void mark_done(oxl_event *event) {
  event->state = OXL_EVENT_DONE;
  pthread_cond_broadcast(&event->done);
  for (oxl_event *follower; (follower = event->followers.next->event);) {
    leave_ring(&follower->as_follower);
    enqueue(follower, event);
  }
}

static void leave_group(oxl_scheduler *s, oxl_work_group *group) {
  if (group && !--group->unfinished && group->is_closed) pthread_cond_broadcast(&s->drained);
}

/* For an event that is ending, without the lock. */
static void end(oxl_event *event) {
  oxl_scheduler *s = event->scheduler;
  works_entered++;
  if (event->work.done) event->work.done(event->work.context, event);
  works_entered--;
  lock();
  mark_done(event);
  leave_ring(&event->in_scheduler);
  leave_group(s, event->work.group);
  leave_group(s, &s->all);
  unlock();
  oxl_event_release(event);
}

/* If it was waiting, it joins `cancelled` for the caller to end. */
static void cancel(oxl_event *event, oxl_link *cancelled) {
  atomic_store(&event->is_cancelled, true);
  if (event->state > OXL_EVENT_QUEUED) return;
  if (!event->scheduler) {
    event->status = oxl_fail(&event->error, OXL_STOPPED, "the event was given up unsignalled");
    mark_done(event);
    return;
  }
  stop_waiting(event, OXL_EVENT_ENDING);
  event->status = oxl_fail(&event->error, OXL_STOPPED, "the request was cancelled before it ran");
  join_ring(cancelled, &event->as_follower);
}

static void end_all(oxl_link *cancelled) {
  for (oxl_event *event; (event = cancelled->next->event);) {
    leave_ring(&event->as_follower);
    end(event);
  }
}

void oxl_event_cancel(oxl_event *event) {
  oxl_link cancelled = {&cancelled, &cancelled};
  lock();
  cancel(event, &cancelled);
  unlock();
  end_all(&cancelled);
}

oxl_status oxl_event_signal(oxl_event *event, oxl_error *err) {
  if (event->work.run)
    return oxl_fail(err, OXL_BAD_USAGE, "the event of a request cannot be signalled");
  lock();
  bool was_done = event->state == OXL_EVENT_DONE;
  if (!was_done) mark_done(event);
  unlock();
  return was_done ? oxl_fail(err, OXL_BAD_USAGE, "the event is done already") : OXL_OK;
}

void oxl_scheduler_close(oxl_scheduler *s, oxl_work_group *group, bool cancels) {
  oxl_link cancelled = {&cancelled, &cancelled};
  lock();
  group->is_closed = true;
  pthread_cond_broadcast(&s->room);
  for (oxl_link *link = s->unfinished.next; cancels && link->event; link = link->next)
    if (group == &s->all || group == link->event->work.group) cancel(link->event, &cancelled);
  unlock();
  end_all(&cancelled);
  lock();
  while (group->unfinished) pthread_cond_wait(&s->drained, &oxl_event_lock);
  unlock();
}

/* ---- Running ---- */

/* With the lock held, which it lets go of meanwhile. False if there was nothing to do. */
static bool serve_next(oxl_device *device) {
  oxl_scheduler *s = device->scheduler;
  oxl_event *own = device->queue.count ? *device->queue.items : NULL;
  oxl_event *any = s->queue.count ? *s->queue.items : NULL;
  oxl_event *event = own && (!any || oxl_goes_before(own, any)) ? own : any;
  if (!event) return false;
  stop_waiting(event, OXL_EVENT_RUNNING);
  if (any && event != any) wake_device(s, 0); /* This one may have been woken for that. */
  unlock();
  works_entered++;
  oxl_device_serve(device, event);
  works_entered--;
  lock();
  event->state = OXL_EVENT_ENDING;
  unlock();
  end(event);
  lock();
  return true;
}

static void *serve(void *context) {
  oxl_device *device = context;
  oxl_scheduler *s = device->scheduler;
  if (s->order.count) oxl_take_core_group(&s->order, device->number - 1, s->settings.devices);
  lock();
  while (!s->is_stopping) {
    if (serve_next(device)) continue;
    device->is_idle = true;
    pthread_cond_wait(&device->wake, &oxl_event_lock);
    device->is_idle = false;
  }
  unlock();
  return NULL;
}

/* ---- Submitting ---- */

static bool is_refused(const oxl_scheduler *s, const oxl_device_work *work) {
  return s->all.is_closed || (work->group && work->group->is_closed);
}

static oxl_status admit(oxl_scheduler *s, oxl_event *event, oxl_error *err) {
  const oxl_device_work *work = &event->work;
  size_t limit = s->settings.queue_limit;
  s->all.unfinished++; /* So that the scheduler is not freed under a caller who waits. */
  while (s->waiting >= limit && work->waits_for_room && !works_entered && !is_refused(s, work))
    pthread_cond_wait(&s->room, &oxl_event_lock);
  leave_group(s, &s->all);
  if (is_refused(s, work))
    return oxl_fail(err, OXL_STOPPED, "the %s is being removed",
                    s->all.is_closed ? "host" : "model");
  if (s->waiting >= limit)
    return oxl_fail(err, OXL_OVER_LIMIT, "the queue is full, with %zu request%s", limit,
                    oxl_plural(limit));
  if (!OXL_RESERVE(queue_for(s, work), s->waiting + 1)) {
    pthread_cond_signal(&s->room); /* The room goes to the next who waits. */
    return oxl_no_memory(err);
  }
  event->scheduler = s;
  event->number = s->submitted++;
  s->waiting++;
  s->all.unfinished++;
  if (work->group) work->group->unfinished++;
  join_ring(&s->unfinished, &event->in_scheduler);
  if (work->after && work->after->state != OXL_EVENT_DONE)
    join_ring(&work->after->followers, &event->as_follower);
  else
    enqueue(event, work->after);
  return OXL_OK;
}

oxl_status oxl_scheduler_submit(oxl_scheduler *s, const oxl_device_work *work, oxl_event **event,
                                oxl_error *err) {
  if (work->device < 0 || work->device > s->settings.devices)
    return oxl_fail(err, OXL_BAD_USAGE, "there is no device %d; the host has %d", work->device,
                    s->settings.devices);
  oxl_event *made;
  OXL_TRY(oxl_event_create(&made, err));
  made->work = *work;
  if (work->traced) {
    struct timespec date;
    clock_gettime(CLOCK_REALTIME, &date);
    made->submitted = oxl_now();
    made->since_1970 = (double)date.tv_sec + 1e-9 * (double)date.tv_nsec - made->submitted;
  }
  lock();
  oxl_status status = admit(s, made, err);
  if (status == OXL_OK && event) oxl_event_retain(*event = made);
  if (status == OXL_OK && s->settings.on_caller) serve_next(s->devices);
  unlock();
  if (status != OXL_OK) oxl_event_release(made);
  return status;
}

/* ---- Starting and stopping ---- */

static oxl_status settle(oxl_scheduler_options *o, oxl_error *err) {
  if (o->devices < 0 || o->devices > OXL_MAX_DEVICES)
    return oxl_fail(err, OXL_BAD_USAGE, "the number of devices can be from 1 to %d",
                    OXL_MAX_DEVICES);
  if (!o->devices || o->on_caller) o->devices = 1;
  if (!o->threads)
    o->threads = (int)oxl_max(1, oxl_min(oxl_core_count(), OXL_MAX_THREADS) / o->devices);
  if (o->threads < 0 || o->threads > OXL_MAX_THREADS / o->devices)
    return oxl_fail(err, OXL_BAD_USAGE, "the devices can have from 1 to %d threads in all",
                    OXL_MAX_THREADS);
  if (!o->queue_limit) o->queue_limit = USUAL_QUEUE_LIMIT;
  return OXL_OK;
}

static int start_devices(oxl_scheduler *s) {
  const oxl_scheduler_options *o = &s->settings;
  if (o->devices > 1 && !o->unpinned) oxl_order_cores(&s->order);
  if (s->order.count < o->devices * o->threads) s->order.count = 0;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES); /* macOS would give half a megabyte. */
  int failure = 0;
  lock();
  while (!failure && s->started < o->devices) {
    oxl_device *device = &s->devices[s->started];
    failure = pthread_create(&device->thread, &attributes, serve, device);
    s->started += !failure;
  }
  unlock();
  pthread_attr_destroy(&attributes);
  return failure;
}

oxl_status oxl_scheduler_create(const oxl_scheduler_options *options, oxl_scheduler **scheduler,
                                oxl_error *err) {
  oxl_scheduler_options settings = *options;
  OXL_TRY(settle(&settings, err));
  oxl_scheduler *s = oxl_alloc(1, sizeof *s + (size_t)settings.devices * sizeof(oxl_device));
  if (!s) return oxl_no_memory(err);
  s->settings = settings;
  s->unfinished = (oxl_link){&s->unfinished, &s->unfinished};
  pthread_cond_init(&s->room, NULL);
  pthread_cond_init(&s->drained, NULL);
  for (int i = 0; i < settings.devices; i++) {
    s->devices[i] = (oxl_device){s, &s->settings, i + 1};
    pthread_cond_init(&s->devices[i].wake, NULL);
  }
  int failure = settings.on_caller ? 0 : start_devices(s);
  if (failure) {
    oxl_scheduler_free(s);
    return oxl_fail(err, OXL_OVER_LIMIT, "cannot start %d devices: %s", settings.devices,
                    strerror(failure));
  }
  *scheduler = s;
  return OXL_OK;
}

void oxl_scheduler_free(oxl_scheduler *s) {
  if (!s) return;
  oxl_scheduler_close(s, &s->all, true);
  lock();
  s->is_stopping = true;
  for (int i = 1; i <= s->started; i++) wake_device(s, i);
  unlock();
  for (int i = 0; i < s->settings.devices; i++) {
    oxl_device *device = &s->devices[i];
    if (i < s->started) pthread_join(device->thread, NULL);
    oxl_thread_pool_free(device->pool);
    oxl_free((void *)device->queue.items);
    pthread_cond_destroy(&device->wake);
  }
  oxl_free((void *)s->queue.items);
  pthread_cond_destroy(&s->room);
  pthread_cond_destroy(&s->drained);
  oxl_free(s);
}

const oxl_scheduler_options *oxl_scheduler_settings(const oxl_scheduler *s) { return &s->settings; }
