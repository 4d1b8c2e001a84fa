#include "backends/foreign/remote.h"

#include <stdio.h>

#include "backends/foreign/child.h"
#include "engine/input_check.h"
#include "formats/onnx/scratch.h"

typedef struct {
  oxl_child child;
  const char *who;
  int64_t starts, loads;
} remote;

typedef struct {
  oxl_load_order order;
  int64_t loaded_in; /* The start of the child that has it; 0 for none. */
  int64_t place;     /* What that child calls it. */
  oxl_value_list inputs;
  oxl_map inputs_by_name; /* To the entry in `inputs`. */
  const oxl_datum **given;
  oxl_named_datum *outputs;
  oxl_arena arena;
} remote_model;

const char *oxl_next_search_folder(oxl_arena *arena, const char **list) {
  size_t size = strcspn(*list, ":");
  const char *folder = **list == '/' ? oxl_arena_string(arena, *list, size) : NULL;
  *list += size + ((*list)[size] == ':');
  return folder;
}

/* Ends an exchange. A failure of the channel is the end of the child. */
static oxl_status settle(remote *r, oxl_status status, const char *doing, oxl_error *err) {
  if (r->child.channel.status == OXL_OK) return status;
  return oxl_child_give_up(&r->child, r->who, doing, err);
}

static oxl_status start(oxl_backend *backend, oxl_error *err) {
  remote *r = backend->state;
  const oxl_backend_options *options = &backend->options;
  OXL_TRY(oxl_child_start(&r->child, options, err));
  r->starts++;
  oxl_channel *channel = &r->child.channel;
  oxl_send(channel, options, sizeof *options);
  oxl_send_text(channel, options->name);
  oxl_send_text(channel, options->provider);
  oxl_send_text(channel, options->library);
  oxl_send_text(channel, options->compiler);
  oxl_status status = oxl_receive_outcome(channel, err);
  if (status == OXL_OK) {
    backend->version = oxl_receive_text(channel, &backend->arena);
    backend->details = oxl_receive_text(channel, &backend->arena);
  }
  status = settle(r, status, "starting", err);
  if (status != OXL_OK) oxl_child_end(&r->child);
  return status;
}

oxl_status oxl_remote_open(oxl_backend *backend, const char *who, oxl_error *err) {
  if (!backend->state) backend->state = OXL_NEW(&backend->arena, remote, 1);
  if (!backend->state) return oxl_no_memory(err);
  ((remote *)backend->state)->who = who;
  return start(backend, err);
}

void oxl_remote_close(oxl_backend *backend) {
  if (backend->state) oxl_child_end(&((remote *)backend->state)->child);
}

static bool is_loaded(const oxl_prepared *p) {
  const remote *r = p->backend->state;
  return r->child.id && ((const remote_model *)p->state)->loaded_in == r->starts;
}

static void send_names(oxl_channel *channel, const char *const *names, size_t count) {
  oxl_send_number(channel, (int64_t)count);
  for (size_t i = 0; i < count; i++) oxl_send_text(channel, names[i]);
}

static oxl_status send_order(oxl_prepared *p, oxl_error *err) {
  remote *r = p->backend->state;
  remote_model *m = p->state;
  const oxl_load_order *order = &m->order;
  oxl_channel *channel = &r->child.channel;
  oxl_send_number(channel, OXL_ASK_LOAD);
  oxl_send_text(channel, order->path);
  oxl_send_text(channel, order->weights);
  oxl_send_text(channel, order->library);
  oxl_send_number(channel, order->opt_level);
  oxl_send_number(channel, order->profiled);
  send_names(channel, order->inputs, order->input_count);
  send_names(channel, order->outputs, order->output_count);
  oxl_send(channel, order->item_types, order->input_count * sizeof(oxl_dtype));
  oxl_status status = oxl_receive_outcome(channel, err);
  if (status == OXL_OK) {
    m->place = oxl_receive_number(channel, INT32_MAX);
    m->loaded_in = r->starts;
    const char *warning = oxl_receive_text(channel, &m->arena);
    if (warning) p->warning = warning;
  }
  return settle(r, status, "loading the model", err);
}

static oxl_status load(oxl_prepared *p, oxl_error *err) {
  remote *r = p->backend->state;
  remote_model *m = p->state;
  if (oxl_is_asked_to_stop(&p->backend->options))
    return oxl_fail(err, OXL_STOPPED, "the run was stopped");
  if (is_loaded(p)) return OXL_OK;
  if (!r->child.id) OXL_TRY(start(p->backend, err));
  size_t room = strlen(r->child.folder) + 40;
  char *path = OXL_NEW(&m->arena, char, room);
  if (!path) return oxl_no_memory(err);
  snprintf(path, room, "%s/model%lld.onnx", r->child.folder, (long long)++r->loads);
  m->order.path = path;
  oxl_status status =
      m->order.library ? OXL_OK : oxl_onnx_write_scratch(p->model, path, &m->order.weights, err);
  if (status == OXL_OK) status = send_order(p, err);
  oxl_onnx_remove_scratch(path);
  return status;
}

/* As the engine has it: an initializer can be replaced if that was announced, from IR 4 on. */
static oxl_status list_inputs(const oxl_model *model, const oxl_prepare_options *options,
                              remote_model *m, oxl_error *err) {
  const oxl_graph *graph = model->graph;
  bool *announced = OXL_NEW(&m->arena, bool, model->value_count + 1);
  m->order.inputs = OXL_NEW(&m->arena, const char *, graph->input_count + 1);
  m->given = OXL_NEW(&m->arena, const oxl_datum *, graph->input_count + 1);
  m->order.item_types = OXL_NEW(&m->arena, oxl_dtype, graph->input_count + 1);
  if (!announced || !m->order.item_types || !m->order.inputs || !m->given ||
      !OXL_RESERVE(&m->inputs, graph->input_count))
    return oxl_no_memory(err);
  for (size_t i = 0; i < options->given_input_count; i++) {
    const oxl_value *value = oxl_graph_find_value(graph, options->given_inputs[i]);
    if (value) announced[value->id] = model->ir_version >= OXL_FIRST_IR_WITH_CONSTANTS;
  }
  for (size_t i = 0; i < graph->input_count; i++) {
    const oxl_value *input = graph->inputs[i];
    if (input->initializer && !announced[input->id]) continue;
    const oxl_value **entry = &m->inputs.items[m->inputs.count++];
    *entry = input;
    for (const oxl_type *type = input->declared; type; type = type->element)
      m->order.item_types[m->order.input_count] = type->dtype;
    m->order.inputs[m->order.input_count++] = input->name;
    if (!oxl_map_put_name(&m->inputs_by_name, input->name, (void *)entry))
      return oxl_no_memory(err);
  }
  return OXL_OK;
}

oxl_status oxl_remote_prepare(oxl_prepared *p, const oxl_prepare_options *options,
                              oxl_load_order order, oxl_error *err) {
  remote_model *m = p->state = oxl_alloc(1, sizeof *m);
  if (!m) return oxl_no_memory(err);
  const oxl_graph *graph = p->model->graph;
  m->order = order;
  m->order.opt_level = p->opt_level;
  m->order.outputs = OXL_NEW(&m->arena, const char *, graph->output_count + 1);
  m->outputs = OXL_NEW(&m->arena, oxl_named_datum, graph->output_count + 1);
  if (!m->order.outputs || !m->outputs) return oxl_no_memory(err);
  for (size_t i = 0; i < graph->output_count; i++) {
    if (!graph->outputs[i].value)
      return oxl_fail(err, OXL_BAD_MODEL, "output %zu is not connected", i);
    m->outputs[i].name = m->order.outputs[m->order.output_count++] = graph->outputs[i].value->name;
  }
  OXL_TRY(list_inputs(p->model, options, m, err));
  return load(p, err);
}

static oxl_channel *ask(const oxl_prepared *p, oxl_ask what) {
  oxl_channel *channel = &((remote *)p->backend->state)->child.channel;
  oxl_send_number(channel, what);
  oxl_send_number(channel, ((const remote_model *)p->state)->place);
  return channel;
}

void oxl_remote_release(oxl_prepared *p) {
  remote_model *m = p->state;
  if (!m) return;
  if (is_loaded(p)) {
    oxl_error ignored;
    oxl_channel_flush(ask(p, OXL_ASK_UNLOAD));
    settle(p->backend->state, OXL_OK, "", &ignored);
  }
  for (size_t i = 0; i < m->order.output_count; i++) oxl_datum_release(&m->outputs[i].datum);
  oxl_free((void *)m->inputs.items);
  oxl_map_free(&m->inputs_by_name);
  oxl_arena_free(&m->arena);
  oxl_free(m);
}

/* Foreign runtimes give what an optional holds, without the optional around it. */
static oxl_status restore_optional(const oxl_value *value, oxl_datum *datum, oxl_error *err) {
  bool is_optional = value->declared && value->declared->kind
                         ? value->declared->kind == OXL_OPTIONAL
                         : value->producer && strcmp(value->producer->op_type, "Optional") == 0;
  if (!is_optional || datum->kind == OXL_OPTIONAL) return OXL_OK;
  oxl_datum around;
  OXL_TRY(oxl_datum_create(&around, OXL_OPTIONAL, 1, err));
  around.items[0] = *datum;
  *datum = around;
  return OXL_OK;
}

static oxl_status receive_results(oxl_prepared *p, oxl_channel *channel, size_t runs,
                                  double *seconds, oxl_error *err) {
  remote_model *m = p->state;
  for (size_t i = 0; i < runs; i++) {
    OXL_TRY(oxl_receive_outcome(channel, err));
    oxl_receive(channel, seconds ? &seconds[i] : &(double){0}, sizeof(double));
    if (i + 1 < runs && oxl_is_asked_to_stop(channel->patience))
      oxl_channel_fail(channel, OXL_STOPPED);
  }
  for (size_t i = 0; !seconds && i < m->order.output_count; i++) {
    OXL_TRY(oxl_receive_outcome(channel, err));
    oxl_receive_datum(channel, &m->outputs[i].datum);
    oxl_channel_fail(
        channel, restore_optional(p->model->graph->outputs[i].value, &m->outputs[i].datum, err));
  }
  return OXL_OK;
}

oxl_status oxl_remote_run(oxl_prepared *p, const oxl_named_datum *inputs, size_t input_count,
                          size_t runs, double *seconds, oxl_error *err) {
  remote_model *m = p->state;
  OXL_TRY(oxl_match_inputs(&m->inputs, &m->inputs_by_name, inputs, input_count, m->given, err));
  OXL_TRY(load(p, err));
  oxl_channel *channel = ask(p, OXL_ASK_RUN);
  oxl_send_number(channel, (int64_t)runs);
  oxl_send_number(channel, !seconds);
  for (size_t i = 0; i < m->inputs.count; i++) oxl_send_datum(channel, m->given[i]);
  oxl_status status = receive_results(p, channel, runs, seconds, err);
  OXL_TRY(settle(p->backend->state, status, "running the model", err));
  p->outputs = m->outputs;
  p->output_count = seconds ? 0 : m->order.output_count;
  return OXL_OK;
}

oxl_status oxl_remote_end_profile(oxl_prepared *p, const char **events, const char **model,
                                  oxl_error *err) {
  remote_model *m = p->state;
  OXL_TRY(load(p, err));
  oxl_channel *channel = ask(p, OXL_ASK_PROFILE);
  oxl_status status = oxl_receive_outcome(channel, err);
  if (status == OXL_OK) *events = oxl_receive_text(channel, &m->arena);
  *model = m->order.path;
  return settle(p->backend->state, status, "writing its profile", err);
}
