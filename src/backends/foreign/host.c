/* The child's side: carries out what remote.c asks. */
#include <unistd.h>

#include "backends/adapter.h"
#include "backends/foreign/child.h"
#include "backends/foreign/runtime.h"
#include "base/clock.h"
#include "base/heap.h"

typedef struct {
  oxl_load_order order;
  void *model;
  oxl_datum *inputs;
  oxl_arena arena;
} hosted;

typedef struct {
  oxl_channel *channel;
  const oxl_runtime *runtime;
  oxl_backend_options options;
  OXL_ARRAY(hosted *) models; /* NULL where there is room. */
  oxl_arena arena;
  oxl_error err;
} host;

static void open_runtime(host *h, const char *folder) {
  oxl_backend_options *options = &h->options;
  oxl_receive(h->channel, options, sizeof *options);
  options->should_stop = NULL;
  options->name = oxl_receive_text(h->channel, &h->arena);
  options->provider = oxl_receive_text(h->channel, &h->arena);
  options->library = oxl_receive_text(h->channel, &h->arena);
  options->compiler = oxl_receive_text(h->channel, &h->arena);
  const oxl_adapter *adapter = NULL;
  oxl_channel_fail(h->channel, oxl_find_adapter(options->name, &adapter, &h->err));
  if (h->channel->status != OXL_OK) return;
  h->runtime = adapter->runtime ? adapter->runtime : oxl_apart_adapter.runtime;
  if (options->runs_once) oxl_keep_freed_memory();
  oxl_label version = {0};
  oxl_text details = {0};
  oxl_status status = h->runtime->open(options, folder, &version, &details, &h->err);
  if (oxl_send_outcome(h->channel, status, &h->err) == OXL_OK) {
    oxl_send_text(h->channel, version.text);
    oxl_send_text(h->channel, oxl_text_string(&details));
  }
  oxl_text_free(&details);
}

static const char **receive_names(oxl_channel *channel, oxl_arena *arena, size_t *count) {
  *count = (size_t)oxl_receive_number(channel, INT32_MAX);
  const char **names = OXL_NEW(arena, const char *, *count + 1);
  if (!names) oxl_channel_fail(channel, OXL_NO_MEMORY);
  for (size_t i = 0; names && i < *count; i++) names[i] = oxl_receive_text(channel, arena);
  return names;
}

static void unload(host *h, size_t place) {
  hosted *m = h->models.items[place];
  h->runtime->unload(m->model);
  for (size_t i = 0; i < m->order.input_count; i++) oxl_datum_release(&m->inputs[i]);
  oxl_arena_free(&m->arena);
  oxl_free(m);
  h->models.items[place] = NULL;
}

static void load(host *h) {
  oxl_channel *channel = h->channel;
  size_t place = 0;
  while (place < h->models.count && h->models.items[place]) place++;
  hosted *m =
      place < h->models.count || OXL_PUSH(&h->models, NULL) ? oxl_alloc(1, sizeof *m) : NULL;
  if (!m) {
    oxl_channel_fail(channel, OXL_NO_MEMORY);
    return;
  }
  h->models.items[place] = m;
  oxl_load_order *order = &m->order;
  order->path = oxl_receive_text(channel, &m->arena);
  order->weights = oxl_receive_text(channel, &m->arena);
  order->library = oxl_receive_text(channel, &m->arena);
  order->opt_level = (oxl_opt_level)oxl_receive_number(channel, OXL_OPT_ALL);
  order->profiled = oxl_receive_number(channel, 1);
  order->inputs = receive_names(channel, &m->arena, &order->input_count);
  order->outputs = receive_names(channel, &m->arena, &order->output_count);
  m->inputs = OXL_NEW(&m->arena, oxl_datum, order->input_count + 1);
  m->model = oxl_arena_alloc(&m->arena, 1, h->runtime->model_size);
  order->item_types = OXL_NEW(&m->arena, oxl_dtype, order->input_count + 1);
  if (m->inputs && m->model && order->item_types)
    oxl_receive(channel, order->item_types, order->input_count * sizeof(oxl_dtype));
  else
    oxl_channel_fail(channel, OXL_NO_MEMORY);
  if (channel->status != OXL_OK) return;
  oxl_error warning = {0};
  oxl_status status = h->runtime->load(m->model, order, &warning, &h->err);
  if (oxl_send_outcome(channel, status, &h->err) != OXL_OK) {
    unload(h, place);
    return;
  }
  oxl_send_number(channel, (int64_t)place);
  oxl_send_text(channel, *warning.message ? warning.message : NULL);
}

/* The parent is woken only now and then, so that it does not disturb the timing. */
static oxl_status run_often(host *h, const hosted *m, int64_t runs) {
  double flushed = oxl_now();
  for (int64_t i = 0; i < runs && h->channel->status == OXL_OK; i++) {
    double start = oxl_now();
    oxl_status status = h->runtime->run(m->model, &h->err);
    double end = oxl_now(), seconds = end - start;
    OXL_TRY(oxl_send_outcome(h->channel, status, &h->err));
    oxl_send(h->channel, &seconds, sizeof seconds);
    if (end - flushed < 0.05) continue;
    oxl_channel_flush(h->channel);
    flushed = end;
  }
  return OXL_OK;
}

static void send_outputs(host *h, const hosted *m) {
  oxl_status status = OXL_OK;
  for (size_t i = 0; status == OXL_OK && i < m->order.output_count; i++) {
    oxl_datum output = {0};
    status = h->runtime->fetch(m->model, i, &output, &h->err);
    if (status != OXL_OK) oxl_error_prefix(&h->err, "output '%s'", m->order.outputs[i]);
    if (oxl_send_outcome(h->channel, status, &h->err) == OXL_OK)
      oxl_send_datum(h->channel, &output);
    oxl_datum_release(&output);
  }
}

static void run(host *h, const hosted *m) {
  int64_t runs = oxl_receive_number(h->channel, INT64_MAX);
  bool wants_outputs = oxl_receive_number(h->channel, 1);
  for (size_t i = 0; i < m->order.input_count; i++) oxl_receive_datum(h->channel, &m->inputs[i]);
  if (h->channel->status != OXL_OK) return;
  oxl_status status = h->runtime->feed(m->model, m->inputs, &h->err);
  status = status == OXL_OK ? run_often(h, m, runs) : oxl_send_outcome(h->channel, status, &h->err);
  if (status == OXL_OK && wants_outputs) send_outputs(h, m);
  oxl_channel_flush(h->channel);
  if (h->runtime->forget) h->runtime->forget(m->model);
}

static void end_profile(host *h, const hosted *m) {
  oxl_text path = {0};
  oxl_status status = h->runtime->end_profile(m->model, &path, &h->err);
  if (oxl_send_outcome(h->channel, status, &h->err) == OXL_OK)
    oxl_send_text(h->channel, oxl_text_string(&path));
  oxl_text_free(&path);
}

static void answer(host *h, oxl_ask ask) {
  if (ask == OXL_ASK_LOAD) {
    load(h);
    return;
  }
  size_t place = (size_t)oxl_receive_number(h->channel, (int64_t)h->models.count - 1);
  if (h->channel->status != OXL_OK) return;
  if (ask == OXL_ASK_RUN) run(h, h->models.items[place]);
  if (ask == OXL_ASK_PROFILE) end_profile(h, h->models.items[place]);
  if (ask == OXL_ASK_UNLOAD) unload(h, place);
}

bool oxl_backend_serve(int argc, char *const *argv) {
  static oxl_child self;
  static host h = {&self.channel};
  if (!oxl_become_child(argc, argv, &self)) return false;
  open_runtime(&h, self.folder);
  while (h.channel->status == OXL_OK) {
    oxl_ask ask = (oxl_ask)oxl_receive_number(h.channel, OXL_ASK_UNLOAD);
    if (h.channel->status == OXL_OK) answer(&h, ask);
  }
  if (h.channel->status == OXL_IO_ERROR) sleep(10); /* The lifeline's thread is clearing up. */
  return true;
}
