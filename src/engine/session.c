/* The door to a run: checks what the caller gives against what the model declares. */
#include <inttypes.h>

#include "base/text.h"
#include "engine/feedback.h"
#include "engine/input_check.h"
#include "engine/program.h"
#include "engine/runner.h"
#include "engine/trace.h"

struct oxl_session {
  const oxl_program *program;
  oxl_machine machine;
  oxl_runner *runner;
  const oxl_datum **given; /* One for each of the program's inputs. */
  oxl_named_datum *outputs;
  OXL_ARRAY(oxl_named_datum) inputs; /* A run's own, and then those that are fed back. */
};

oxl_status oxl_session_create(oxl_program *program, oxl_session **session, oxl_error *err) {
  oxl_session *s = oxl_alloc(1, sizeof *s);
  if (!s) return oxl_no_memory(err);
  *s = (oxl_session){
      program,
      {program->plan->target},
      .given = (const oxl_datum **)oxl_alloc(program->inputs.count, sizeof(oxl_datum *)),
      .outputs = oxl_alloc(program->outputs.count, sizeof(oxl_named_datum))};
  oxl_status status = s->given && s->outputs
                          ? oxl_runner_create(program->plan, &s->machine, &s->runner, err)
                          : oxl_no_memory(err);
  if (status == OXL_OK)
    *session = s;
  else
    oxl_session_free(s);
  return status;
}

void oxl_session_free(oxl_session *session) {
  if (!session) return;
  oxl_runner_free(session->runner);
  oxl_machine_release(&session->machine);
  oxl_free((void *)session->given);
  oxl_free(session->outputs);
  oxl_free(session->inputs.items);
  oxl_free(session);
}

static oxl_status unknown_input(const oxl_value_list *wanted, const char *name, oxl_error *err) {
  oxl_text names = {0};
  for (size_t i = 0; i < wanted->count; i++)
    oxl_text_printf(&names, "%s'%s'", i ? ", " : "", wanted->items[i]->name);
  oxl_error_set(err, "the model has no input named '%s'; it takes %s", name,
                names.size ? names.data : "none");
  oxl_text_free(&names);
  return OXL_BAD_INPUT;
}

static oxl_status check_tensor(const oxl_type *type, const oxl_tensor *tensor, oxl_error *err) {
  const oxl_shape *shape = &tensor->shape;
  OXL_TRY(oxl_shape_check(shape, err));
  if (type->dtype && type->dtype != tensor->dtype)
    return oxl_fail(err, OXL_BAD_INPUT, "its type is %s, but the model takes %s",
                    oxl_dtype_name(tensor->dtype), oxl_type_label(type).text);
  if (type->rank == OXL_UNKNOWN_RANK) return OXL_OK;
  if (type->rank != shape->rank)
    return oxl_fail(err, OXL_BAD_INPUT, "its shape %s has %d axes, but the model takes %s, with %d",
                    oxl_shape_label(shape).text, shape->rank, oxl_type_label(type).text,
                    type->rank);
  for (int i = 0; i < type->rank; i++)
    if (type->dims[i].size >= 0 && type->dims[i].size != shape->dims[i])
      return oxl_fail(err, OXL_BAD_INPUT,
                      "its shape is %s, but the model takes %s: axis %d must have size %" PRId64,
                      oxl_shape_label(shape).text, oxl_type_label(type).text, i,
                      type->dims[i].size);
  return OXL_OK;
}

static oxl_status check_input(const oxl_type *type, const oxl_datum *datum, oxl_error *err) {
  static const char *const kinds[] = {"nothing", "a tensor", "a sequence", "a map", "an optional"};
  if (!datum->kind || (type && type->kind && type->kind != datum->kind))
    return oxl_fail(err, OXL_BAD_INPUT, "it is %s, but the model takes %s", kinds[datum->kind],
                    oxl_type_label(type).text);
  if (datum->kind == OXL_TENSOR)
    return check_tensor(type && type->kind ? type : &(oxl_type){.rank = OXL_UNKNOWN_RANK},
                        &datum->tensor, err);
  /* The shapes of the tensors inside a container are only a hint. */
  for (size_t i = 0; type && type->element && datum->kind != OXL_MAP && i < datum->count; i++) {
    oxl_type element = *type->element;
    element.rank = datum->kind == OXL_OPTIONAL ? element.rank : OXL_UNKNOWN_RANK;
    OXL_TRY(check_input(&element, &datum->items[i], err));
  }
  return OXL_OK;
}

oxl_status oxl_match_inputs(const oxl_value_list *wanted, const oxl_map *by_name,
                            const oxl_named_datum *inputs, size_t count, const oxl_datum **given,
                            oxl_error *err) {
  memset((void *)given, 0, wanted->count * sizeof *given);
  for (size_t i = 0; i < count; i++) {
    const oxl_value *const *entry =
        (const oxl_value *const *)oxl_map_get_name(by_name, inputs[i].name);
    if (!entry) return unknown_input(wanted, inputs[i].name, err);
    const oxl_datum **place = &given[entry - wanted->items];
    if (*place) return oxl_fail(err, OXL_BAD_INPUT, "input '%s' is given twice", inputs[i].name);
    *place = &inputs[i].datum;
    oxl_status status = check_input((*entry)->declared, *place, err);
    if (status != OXL_OK) return oxl_context(err, status, "input '%s'", inputs[i].name);
  }
  for (size_t i = 0; i < wanted->count; i++)
    if (!given[i])
      return oxl_fail(err, OXL_BAD_INPUT, "input '%s' (%s) is missing", wanted->items[i]->name,
                      oxl_type_label(wanted->items[i]->declared).text);
  return OXL_OK;
}

static const oxl_cache *cache_for(const oxl_session *s, const char *input) {
  const oxl_binding *binding = oxl_runner_binding(s->runner);
  for (size_t i = 0; i < binding->caches.count; i++)
    if (!strcmp(s->program->inputs.items[binding->caches.items[i].input]->name, input))
      return &binding->caches.items[i];
  return NULL;
}

oxl_status oxl_session_feed_back(oxl_session *s, const char *output, const char *input,
                                 oxl_error *err) {
  const oxl_value_list *inputs = &s->program->inputs, *outputs = &s->program->outputs;
  const oxl_value *const *entry =
      (const oxl_value *const *)oxl_map_get_name(&s->program->inputs_by_name, input);
  if (!entry) return unknown_input(inputs, input, err);
  if (cache_for(s, input)) return oxl_fail(err, OXL_BAD_INPUT, "input '%s' is fed already", input);
  oxl_cache cache = {.input = (int)(entry - inputs->items)};
  while (cache.output < (int)outputs->count &&
         strcmp(outputs->items[cache.output]->name, output) != 0)
    cache.output++;
  if (cache.output == (int)outputs->count)
    return oxl_fail(err, OXL_BAD_INPUT, "the model has no output named '%s'", output);
  oxl_binding *binding = oxl_runner_binding(s->runner);
  oxl_binding_truncate(binding, 0);
  return OXL_PUSH(&binding->caches, cache) ? OXL_OK : oxl_no_memory(err);
}

oxl_status oxl_session_read_state(const oxl_session *s, const char *input, oxl_tensor *state,
                                  oxl_error *err) {
  const oxl_cache *cache = cache_for(s, input);
  if (cache && cache->kept.storage) return oxl_copy_cache(cache, state, err);
  return oxl_fail(err, OXL_BAD_INPUT, "no run has left anything for input '%s'", input);
}

static oxl_status add_fed_inputs(oxl_session *s, const oxl_named_datum *given, size_t count,
                                 oxl_error *err) {
  const oxl_binding *binding = oxl_runner_binding(s->runner);
  if (!OXL_RESERVE(&s->inputs, count + binding->caches.count)) return oxl_no_memory(err);
  for (s->inputs.count = 0; s->inputs.count < count; s->inputs.count++)
    s->inputs.items[s->inputs.count] = given[s->inputs.count];
  for (size_t i = 0; i < binding->caches.count; i++) {
    const oxl_cache *cache = &binding->caches.items[i];
    oxl_named_datum fed = {s->program->inputs.items[cache->input]->name, oxl_cached_input(cache)};
    size_t at = 0;
    while (at < count && strcmp(given[at].name, fed.name) != 0) at++;
    if (at == count && fed.datum.kind) s->inputs.items[s->inputs.count++] = fed;
  }
  return OXL_OK;
}

oxl_status oxl_session_run(oxl_session *s, const oxl_named_datum *inputs, size_t input_count,
                           oxl_error *err) {
  const oxl_program *program = s->program;
  const oxl_binding *binding = oxl_runner_binding(s->runner);
  if (binding->caches.count) {
    OXL_TRY(add_fed_inputs(s, inputs, input_count, err));
    inputs = s->inputs.items;
    input_count = s->inputs.count;
  }
  OXL_TRY(oxl_match_inputs(&program->inputs, &program->inputs_by_name, inputs, input_count,
                           s->given, err));
  for (size_t i = 0; i < program->inputs.count; i++)
    OXL_TRY(oxl_runner_set_input(s->runner, (int)i, s->given[i], err));
  OXL_TRY(oxl_runner_run(s->runner, err));
  for (size_t i = 0; i < program->outputs.count; i++)
    s->outputs[i] =
        (oxl_named_datum){program->outputs.items[i]->name, *oxl_runner_output(s->runner, (int)i)};
  for (size_t i = 0; i < binding->caches.count; i++)
    s->outputs[binding->caches.items[i].output].datum = (oxl_datum){0};
  return OXL_OK;
}

const oxl_named_datum *oxl_session_outputs(const oxl_session *session, size_t *count) {
  *count = session->program->outputs.count;
  return session->outputs;
}

void oxl_session_trace(oxl_session *session, oxl_tracer *tracer) {
  session->machine.tracer = tracer;
}

void oxl_session_observe(oxl_session *session, oxl_observer *observer, void *context) {
  session->machine.observer = observer;
  session->machine.observer_context = context;
}

void oxl_session_watch(oxl_session *session, oxl_watcher *watcher, void *context) {
  session->machine.watcher = watcher;
  session->machine.watcher_context = context;
}
