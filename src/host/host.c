/* The public host: models by name, and requests as work for the scheduler. */
#include <stdatomic.h>

#include "graph/fit.h"
#include "host/hooks.h"
#include "host/scheduler.h"

typedef struct {
  atomic_size_t references; /* The host's, and one for each request. */
  char *name;
  oxl_program *program;
  oxl_work_group requests;
  atomic_size_t submitted;
  int devices;
  oxl_session *sessions[]; /* One for each device, which makes it when it first needs it. */
} hosted_model;

struct oxl_host {
  oxl_scheduler *scheduler;
  oxl_hook_list hooks;
  pthread_mutex_t lock; /* For the models. */
  OXL_ARRAY(hosted_model *) models;
};

/* A request, with its own copy of all that it lists. */
typedef struct {
  oxl_host *host;
  hosted_model *model;
  oxl_host_request asked;
  size_t number;
  oxl_data_set inputs;
} request;

/* ---- Models ---- */

static void let_go(hosted_model *model) {
  if (!model || atomic_fetch_sub(&model->references, 1) > 1) return;
  for (int i = 0; i < model->devices; i++) oxl_session_free(model->sessions[i]);
  oxl_program_free(model->program);
  oxl_free(model);
}

/* With the lock held. The list is sorted: this is where the name is, or would go. */
static size_t place_of(const oxl_host *host, const char *name, bool *is_there) {
  size_t low = 0, high = host->models.count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (strcmp(host->models.items[middle]->name, name) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  *is_there = low < host->models.count && !strcmp(host->models.items[low]->name, name);
  return low;
}

/* Gives a reference: a new one, or with `unlists` the host's own. */
static oxl_status find_model(oxl_host *host, const char *name, bool unlists, hosted_model **model,
                             oxl_error *err) {
  bool is_there;
  if (!name) return oxl_fail(err, OXL_BAD_USAGE, "no model is named");
  pthread_mutex_lock(&host->lock);
  size_t place = place_of(host, name, &is_there);
  if (is_there) {
    hosted_model **entry = &host->models.items[place];
    *model = *entry;
    if (unlists)
      memmove((void *)entry, (void *)(entry + 1), (--host->models.count - place) * sizeof(void *));
    else
      atomic_fetch_add(&(*model)->references, 1);
  }
  pthread_mutex_unlock(&host->lock);
  return is_there ? OXL_OK : oxl_fail(err, OXL_BAD_USAGE, "the host has no model '%s'", name);
}

static oxl_status list_model(oxl_host *host, hosted_model *model, oxl_error *err) {
  bool is_there;
  pthread_mutex_lock(&host->lock);
  size_t place = place_of(host, model->name, &is_there);
  bool fits = !is_there && OXL_RESERVE(&host->models, host->models.count + 1);
  if (fits) {
    hosted_model **entry = &host->models.items[place];
    memmove((void *)(entry + 1), (void *)entry, (host->models.count++ - place) * sizeof(void *));
    *entry = model;
  }
  pthread_mutex_unlock(&host->lock);
  if (is_there)
    return oxl_fail(err, OXL_BAD_USAGE, "the host has a model '%s' already", model->name);
  return fits ? OXL_OK : oxl_no_memory(err);
}

oxl_status oxl_host_add_model(oxl_host *host, const char *name, const oxl_model *model,
                              const oxl_compile_options *options, oxl_error *err) {
  if (!name) return oxl_fail(err, OXL_BAD_USAGE, "a model on a host needs a name");
  OXL_TRY(oxl_hooks_after_load(&host->hooks, name, &model, err));
  const oxl_scheduler_options *settings = oxl_scheduler_settings(host->scheduler);
  size_t head = sizeof(hosted_model) + (size_t)settings->devices * sizeof(oxl_session *);
  hosted_model *made = oxl_alloc(1, head + strlen(name) + 1);
  if (!made) return oxl_no_memory(err);
  atomic_init(&made->references, 1);
  made->name = memcpy((char *)made + head, name, strlen(name) + 1);
  made->devices = settings->devices;
  oxl_compile_options compiling = options ? *options : (oxl_compile_options){0};
  compiling.threads = settings->threads;
  oxl_status status = oxl_compile(model, &compiling, &made->program, err);
  if (status != OXL_OK) oxl_error_prefix(err, "model '%s'", name);
  if (status == OXL_OK) status = list_model(host, made, err);
  if (status != OXL_OK) let_go(made);
  return status;
}

oxl_status oxl_host_remove_model(oxl_host *host, const char *name, bool cancel, oxl_error *err) {
  if (oxl_is_within_work())
    return oxl_fail(err, OXL_BAD_USAGE,
                    "a model cannot be removed from within a request, which it might wait for");
  hosted_model *model;
  OXL_TRY(find_model(host, name, true, &model, err));
  oxl_scheduler_close(host->scheduler, &model->requests, cancel);
  let_go(model);
  return OXL_OK;
}

/* ---- Requests ---- */

static bool is_in_buffer(const oxl_host_request *asked, const oxl_named_datum *output) {
  for (size_t i = 0; i < asked->buffer_count; i++)
    if (!strcmp(asked->buffers[i].name, output->name)) return true;
  return false;
}

static oxl_status run_batch(request *r, oxl_session *session, oxl_mini_batch *batch,
                            oxl_data_set *outputs, oxl_error *err) {
  OXL_TRY(oxl_session_run_into(session, batch->inputs, batch->input_count, r->asked.buffers,
                               r->asked.buffer_count, err));
  const oxl_named_datum *results = oxl_session_outputs(session, &batch->output_count);
  for (size_t i = 0; i < batch->output_count; i++) {
    oxl_datum kept = results[i].datum;
    if (!is_in_buffer(&r->asked, &results[i]))
      OXL_TRY(oxl_datum_keep(&kept, &results[i].datum, err));
    OXL_TRY(oxl_data_set_add(outputs, results[i].name, &kept, err));
  }
  batch->outputs = outputs->items;
  return oxl_hooks_after_batch(&r->host->hooks, batch, err);
}

static oxl_status run_request(void *context, oxl_device *device, oxl_error *err) {
  request *r = context;
  oxl_mini_batch batch = {r->model->name,
                          oxl_device_number(device),
                          r->number,
                          1,
                          .inputs = r->inputs.items,
                          .input_count = r->inputs.count,
                          .context = r->asked.context};
  oxl_session **session = &r->model->sessions[batch.device - 1];
  if (!*session) OXL_TRY(oxl_session_create(r->model->program, session, err));
  OXL_TRY(oxl_device_adopt(device, *session, err));
  oxl_data_set copies = {0};
  oxl_status status = oxl_hooks_before_batch(&r->host->hooks, &batch, &copies, err);
  if (status == OXL_OK) status = run_batch(r, *session, &batch, oxl_device_outputs(device), err);
  oxl_data_set_free(&copies);
  return status == OXL_OK ? OXL_OK : oxl_context(err, status, "model '%s'", r->model->name);
}

static void free_request(request *r) {
  oxl_data_set_free(&r->inputs);
  let_go(r->model);
  oxl_free(r);
}

static void end_request(void *context, oxl_event *event) {
  request *r = context;
  if (r->asked.done) r->asked.done(r->asked.context, event);
  free_request(r);
}

static oxl_status copy_lists(request *r, const oxl_host_request *asked, oxl_error *err) {
  for (size_t i = 0; i < asked->input_count; i++) {
    oxl_datum input = asked->inputs[i].datum;
    if (!asked->inputs[i].name) return oxl_fail(err, OXL_BAD_INPUT, "input %zu has no name", i);
    oxl_status status = oxl_check_datum(NULL, &input, false, err);
    if (status != OXL_OK) return oxl_context(err, status, "input '%s'", asked->inputs[i].name);
    if (input.kind != OXL_TENSOR || input.tensor.storage)
      OXL_TRY(oxl_datum_keep(&input, &asked->inputs[i].datum, err));
    OXL_TRY(oxl_data_set_add(&r->inputs, asked->inputs[i].name, &input, err));
  }
  if (!asked->buffer_count) return OXL_OK;
  oxl_output_buffer *buffers = OXL_NEW(&r->inputs.names, oxl_output_buffer, asked->buffer_count);
  if (!buffers) return oxl_no_memory(err);
  for (size_t i = 0; i < asked->buffer_count; i++) {
    const char *name = asked->buffers[i].name;
    if (!name) return oxl_fail(err, OXL_BAD_INPUT, "buffer %zu has no name", i);
    buffers[i] = asked->buffers[i];
    buffers[i].name = oxl_arena_text(&r->inputs.names, name);
    if (!buffers[i].name) return oxl_no_memory(err);
  }
  r->asked.buffers = buffers;
  return OXL_OK;
}

static oxl_status submit(request *r, const oxl_host_request *asked, oxl_event **event,
                         oxl_error *err) {
  OXL_TRY(find_model(r->host, asked->model, false, &r->model, err));
  OXL_TRY(copy_lists(r, asked, err));
  r->number = atomic_fetch_add(&r->model->submitted, 1);
  oxl_device_work work = {run_request,         end_request,   r,
                          &r->model->requests, asked->after,  asked->priority,
                          asked->device,       asked->traced, asked->waits_for_room};
  return oxl_scheduler_submit(r->host->scheduler, &work, event, err);
}

oxl_status oxl_host_submit(oxl_host *host, const oxl_host_request *asked, oxl_event **event,
                           oxl_error *err) {
  if (event) *event = NULL;
  request *r = oxl_alloc(1, sizeof *r);
  if (!r) return oxl_no_memory(err);
  *r = (request){host, .asked = *asked};
  oxl_status status = submit(r, asked, event, err);
  if (status != OXL_OK) free_request(r);
  return status;
}

/* ---- The host ---- */

oxl_status oxl_host_create(const oxl_host_options *options, oxl_host **host, oxl_error *err) {
  oxl_host_options o = options ? *options : (oxl_host_options){0};
  oxl_host *made = oxl_alloc(1, sizeof *made);
  if (!made) return oxl_no_memory(err);
  pthread_mutex_init(&made->lock, NULL);
  oxl_hooks_begin(&made->hooks);
  oxl_scheduler_options settings = {o.devices, o.threads, o.queue_limit, o.unpinned};
  oxl_status status = OXL_RESERVE(&made->hooks, o.hook_count)
                          ? oxl_scheduler_create(&settings, &made->scheduler, err)
                          : oxl_no_memory(err);
  if (status != OXL_OK) {
    oxl_host_free(made);
    return status;
  }
  for (size_t i = 0; i < o.hook_count; i++) made->hooks.items[made->hooks.count++] = o.hooks[i];
  *host = made;
  return OXL_OK;
}

void oxl_host_free(oxl_host *host) {
  if (!host) return;
  oxl_scheduler_free(host->scheduler);
  for (size_t i = 0; i < host->models.count; i++) let_go(host->models.items[i]);
  oxl_free((void *)host->models.items);
  oxl_hooks_end(&host->hooks);
  pthread_mutex_destroy(&host->lock);
  oxl_free(host);
}
