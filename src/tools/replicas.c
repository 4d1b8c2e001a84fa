#include "tools/replicas.h"

#include "base/clock.h"
#include "tools/tolerance.h"

enum { JOBS_PER_DEVICE = 4 }; /* How far devices may get ahead of the slowest. */

typedef struct {
  oxl_backend *backend; /* With `prepared`, NULL where it uses the first device's. */
  oxl_prepared *prepared;
  oxl_session *session; /* NULL unless the back end is native. */
} replica;

struct oxl_replicas {
  oxl_device_options options;
  oxl_scheduler *scheduler;
  pthread_mutex_t turn; /* On a back end that devices share. */
  int count;
  replica items[];
};

oxl_status oxl_replicas_call(oxl_replicas *r, int device, oxl_device_fn *function, void *context,
                             oxl_error *err) {
  oxl_event *event;
  oxl_device_work work = {function, .context = context, .device = device};
  OXL_TRY(oxl_scheduler_submit(r->scheduler, &work, &event, err));
  oxl_event_wait(event, OXL_FOREVER);
  oxl_status status = oxl_event_status(event, err);
  oxl_event_release(event);
  return status;
}

/* ---- Opening ---- */

typedef struct {
  oxl_replicas *replicas;
  oxl_backend_options backend;
  const oxl_model *model;
  const oxl_prepare_options *prepare;
} opening;

/* On the device, so that a process that it starts stays on its cores. */
static oxl_status open_replica(void *context, oxl_device *device, oxl_error *err) {
  const opening *o = context;
  replica *first = o->replicas->items, *own = &first[oxl_device_number(device) - 1];
  if (first->session)
    return oxl_session_create(oxl_prepared_program(first->prepared), &own->session, err);
  if (own != first && o->replicas->options.are_informal) return OXL_OK;
  OXL_TRY(oxl_backend_open(&o->backend, &own->backend, err));
  OXL_TRY(oxl_backend_prepare(own->backend, o->model, o->prepare, &own->prepared, err));
  own->session = oxl_prepared_session(own->prepared);
  return OXL_OK;
}

static oxl_status open_all(oxl_replicas *r, opening *o, oxl_error *err) {
  const oxl_device_options *asked = &r->options;
  bool shares_backend = asked->are_informal && oxl_is_foreign(&o->backend);
  oxl_scheduler_options settings = {r->count,
                                    shares_backend ? 1 : o->backend.threads,
                                    .queue_limit = SIZE_MAX,
                                    .unpinned = asked->are_informal,
                                    .on_caller = !asked->devices,
                                    .should_stop = o->backend.should_stop,
                                    .stop_context = o->backend.stop_context};
  oxl_status status = oxl_scheduler_create(&settings, &r->scheduler, err);
  if (status == OXL_OVER_LIMIT && asked->are_informal) { /* No threads, as in a browser. */
    if (!shares_backend) o->backend.threads *= r->count;
    r->options.devices = 0;
    r->options.are_informal = false;
    r->count = 1;
    return open_all(r, o, err);
  }
  OXL_TRY(status);
  if (r->count > 1 && !shares_backend)
    o->backend.threads = oxl_scheduler_settings(r->scheduler)->threads;
  for (int device = 1; device <= r->count; device++)
    OXL_TRY(oxl_replicas_call(r, device, open_replica, o, err));
  return OXL_OK;
}

oxl_status oxl_replicas_open(const oxl_device_options *devices, const oxl_backend_options *backend,
                             const oxl_model *model, const oxl_prepare_options *prepare,
                             oxl_replicas **replicas, oxl_error *err) {
  int count = (int)oxl_max(devices->devices, 1);
  oxl_replicas *r = oxl_alloc(1, sizeof *r + (size_t)count * sizeof(replica));
  if (!r) return oxl_no_memory(err);
  r->options = *devices;
  r->count = count;
  pthread_mutex_init(&r->turn, NULL);
  oxl_status status = open_all(r, &(opening){r, *backend, model, prepare}, err);
  if (status == OXL_OK)
    *replicas = r;
  else
    oxl_replicas_close(r);
  return status;
}

void oxl_replicas_close(oxl_replicas *r) {
  if (!r) return;
  oxl_scheduler_free(r->scheduler);
  for (int i = r->count; i-- > 0;) {
    if (!r->items[i].prepared) oxl_session_free(r->items[i].session);
    oxl_prepared_free(r->items[i].prepared);
    oxl_backend_close(r->items[i].backend);
  }
  pthread_mutex_destroy(&r->turn);
  oxl_free(r);
}

int oxl_replicas_count(const oxl_replicas *r) { return r->count; }
oxl_backend *oxl_replicas_backend(const oxl_replicas *r) { return r->items->backend; }
const oxl_prepared *oxl_replicas_prepared(const oxl_replicas *r) { return r->items->prepared; }

/* ---- Running ---- */

/* Without `outputs` it times each run where it is computed. With them, it runs once. */
static oxl_status run_on(const replica *on, oxl_device *device, const oxl_mini_batch *batch,
                         size_t runs, double *seconds, oxl_data_set *outputs, oxl_error *err) {
  if (!on->session && !outputs)
    return oxl_prepared_time(on->prepared, batch->inputs, batch->input_count, runs, seconds, err);
  if (on->session) OXL_TRY(oxl_device_adopt(device, on->session, err));
  for (size_t i = 0; i < runs; i++) {
    double start = oxl_now();
    OXL_TRY(on->session ? oxl_session_run(on->session, batch->inputs, batch->input_count, err)
                        : oxl_prepared_run(on->prepared, batch->inputs, batch->input_count, err));
    seconds[i] = oxl_now() - start;
  }
  size_t count;
  const oxl_named_datum *results = on->session ? oxl_session_outputs(on->session, &count)
                                               : oxl_prepared_outputs(on->prepared, &count);
  for (size_t i = 0; outputs && i < count; i++) {
    oxl_datum kept;
    OXL_TRY(oxl_datum_keep(&kept, &results[i].datum, err));
    OXL_TRY(oxl_data_set_add(outputs, results[i].name, &kept, err));
  }
  return OXL_OK;
}

static oxl_status run_in_turn(oxl_replicas *r, oxl_device *device, const oxl_mini_batch *batch,
                              size_t runs, double *seconds, oxl_data_set *outputs, oxl_error *err) {
  const replica *own = &r->items[oxl_device_number(device) - 1];
  if (own->session || !r->options.are_informal)
    return run_on(own, device, batch, runs, seconds, outputs, err);
  pthread_mutex_lock(&r->turn);
  oxl_status status = run_on(r->items, device, batch, runs, seconds, outputs, err);
  pthread_mutex_unlock(&r->turn);
  return status;
}

oxl_status oxl_replicas_run(oxl_replicas *r, oxl_device *device, oxl_mini_batch batch,
                            oxl_data_set *outputs, double *seconds, oxl_error *err) {
  oxl_hook_list *hooks = batch.count ? r->options.hooks : NULL;
  oxl_data_set copies = {0};
  size_t before = outputs->count;
  batch.model = r->options.name;
  batch.device = oxl_device_number(device);
  oxl_status status = oxl_hooks_before_batch(hooks, &batch, &copies, err);
  if (status == OXL_OK) status = run_in_turn(r, device, &batch, 1, seconds, outputs, err);
  batch.output_count = outputs->count - before;
  batch.outputs = batch.output_count ? outputs->items + before : NULL;
  if (status == OXL_OK) status = oxl_hooks_after_batch(hooks, &batch, err);
  oxl_data_set_free(&copies);
  return status;
}

oxl_status oxl_replicas_time(oxl_replicas *r, oxl_device *device, oxl_mini_batch batch, size_t runs,
                             double *seconds, oxl_error *err) {
  if (!oxl_hooks_see_batches(r->options.hooks))
    return run_in_turn(r, device, &batch, runs, seconds, NULL, err);
  oxl_status status = OXL_OK;
  for (size_t i = 0; status == OXL_OK && i < runs; i++, batch.first++) {
    oxl_data_set outputs = {0};
    status = oxl_replicas_run(r, device, batch, &outputs, &seconds[i], err);
    oxl_data_set_free(&outputs);
  }
  return status;
}

/* ---- A series ---- */

typedef struct {
  const oxl_series *series;
  oxl_series_job job;
  oxl_event *event; /* NULL while the slot is free. */
} slot;

typedef struct {
  oxl_scheduler *scheduler;
  const oxl_series *series;
  size_t copies, depth; /* A job has a row of `copies` slots, and the rows form a ring. */
  slot *slots;
  oxl_work_group group;
  oxl_text difference;
} serving;

static slot *row_of(const serving *s, size_t index) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): there is a device
  return &s->slots[index % s->depth * s->copies];
}

static oxl_status run_slot(void *context, oxl_device *device, oxl_error *err) {
  const slot *own = context;
  return own->series->run(own->series->context, &own->job, device, err);
}

static oxl_status submit_job(serving *s, size_t index, oxl_error *err) {
  for (size_t i = 0; i < s->copies; i++) {
    slot *own = &row_of(s, index)[i];
    own->job.index = index;
    memset(own->job.state, 0, s->series->state_size);
    oxl_device_work work = {run_slot, NULL, own, &s->group,
                            .device = s->copies > 1 ? (int)i + 1 : 0};
    OXL_TRY(oxl_scheduler_submit(s->scheduler, &work, &own->event, err));
  }
  return OXL_OK;
}

static void clear_slot(slot *own) {
  if (own->event && own->series->clear) own->series->clear(own->job.state);
  oxl_event_release(own->event);
  own->event = NULL;
}

static bool agrees(const oxl_series_job *first, const oxl_event *other, oxl_text *why) {
  size_t count;
  const oxl_named_datum *outputs = oxl_event_outputs(other, &count);
  for (size_t i = 0; i < count || i < first->output_count; i++) {
    why->size = 0;
    oxl_text_printf(why, "device %d differs from device 1", oxl_event_device(other));
    if (count != first->output_count) return false;
    oxl_text_printf(why, " in output '%s': ", outputs[i].name);
    if (!oxl_datum_matches(&outputs[i].datum, &first->outputs[i].datum, (oxl_tolerance){0}, why))
      return false;
  }
  return true;
}

static oxl_status report_job(serving *s, size_t index, oxl_error *err) {
  slot *row = row_of(s, index);
  for (size_t i = 0; i < s->copies; i++) {
    oxl_event_wait(row[i].event, OXL_FOREVER);
    oxl_status status = oxl_event_status(row[i].event, err);
    if (status != OXL_OK) return i ? oxl_context(err, status, "only on device %zu", i + 1) : status;
  }
  oxl_series_job job = row->job;
  job.device = oxl_event_device(row->event);
  job.outputs = oxl_event_outputs(row->event, &job.output_count);
  for (size_t i = 1; !job.difference && i < s->copies; i++)
    if (!agrees(&job, row[i].event, &s->difference))
      job.difference = oxl_text_string(&s->difference);
  if (s->difference.failed) return oxl_no_memory(err);
  if (s->series->report) OXL_TRY(s->series->report(s->series->context, &job, err));
  for (size_t i = 0; i < s->copies; i++) clear_slot(&row[i]);
  return OXL_OK;
}

static oxl_status serve(serving *s, oxl_error *err) {
  for (size_t reported = 0, submitted = 0; reported < s->series->count; reported++) {
    while (submitted < s->series->count && submitted < reported + s->depth)
      OXL_TRY(submit_job(s, submitted++, err));
    OXL_TRY(report_job(s, reported, err));
  }
  return OXL_OK;
}

oxl_status oxl_replicas_serve(oxl_replicas *r, const oxl_series *series, oxl_error *err) {
  bool compares = r->options.every_device;
  size_t copies = compares ? (size_t)r->count : 1;
  size_t depth = r->options.devices ? JOBS_PER_DEVICE * (size_t)(compares ? 1 : r->count) : 1;
  size_t count = depth * copies;
  oxl_arena arena = {0};
  serving s = {r->scheduler, series, copies, depth, OXL_NEW(&arena, slot, count)};
  bool fits = s.slots;
  for (size_t i = 0; fits && i < count; i++) {
    s.slots[i] = (slot){series, {.state = oxl_arena_alloc(&arena, 1, series->state_size)}};
    fits = s.slots[i].job.state;
  }
  oxl_status status = fits ? serve(&s, err) : oxl_no_memory(err);
  oxl_scheduler_close(r->scheduler, &s.group, true);
  for (size_t i = 0; fits && i < count; i++) clear_slot(&s.slots[i]);
  oxl_text_free(&s.difference);
  oxl_arena_free(&arena);
  return status;
}
