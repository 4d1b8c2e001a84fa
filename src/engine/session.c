/* The door to a run: checks what the caller gives against what the model declares. */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/text.h"
#include "engine/feedback.h"
#include "engine/input_check.h"
#include "engine/program.h"
#include "engine/runner.h"
#include "engine/trace.h"
#include "graph/fit.h"

typedef struct {
  uintptr_t start, end;
} span;

struct oxl_session {
  oxl_program *program;
  oxl_machine machine;
  oxl_runner *runner;
  const oxl_datum **given;           /* One for each of the program's inputs. */
  OXL_ARRAY(oxl_named_datum) inputs; /* A run's own, and then those that are fed back. */
  /* The memory of a run's own, by address. An end is the furthest of those so far. */
  OXL_ARRAY(span) spans;
  /* One of each for each output. */
  oxl_named_datum *outputs;
  oxl_destination *destinations;
  oxl_datum *lent; /* The last run's, while the next one reads it. */
  bool *repeats;   /* Another output is the same value. */
};

static oxl_status set_up(oxl_session *s, oxl_error *err) {
  const oxl_plan *plan = s->program->plan;
  size_t count = s->program->outputs.count;
  s->given = (const oxl_datum **)oxl_alloc(s->program->inputs.count, sizeof(oxl_datum *));
  s->outputs = oxl_alloc(count, sizeof *s->outputs);
  s->destinations = oxl_alloc(count, sizeof *s->destinations);
  s->lent = oxl_alloc(count, sizeof *s->lent);
  s->repeats = oxl_alloc(count, sizeof *s->repeats);
  if (!s->given || !s->outputs || !s->destinations || !s->lent || !s->repeats)
    return oxl_no_memory(err);
  for (size_t i = 0; i < count; i++) {
    s->outputs[i].name = s->program->outputs.items[i]->name;
    size_t first = (size_t)plan->slots[plan->outputs[i]].output;
    if (first != i) s->repeats[first] = s->repeats[i] = true;
  }
  return oxl_runner_create(plan, &s->machine, &s->runner, err);
}

oxl_status oxl_session_create(oxl_program *program, oxl_session **session, oxl_error *err) {
  *session = NULL;
  oxl_session *s = oxl_alloc(1, sizeof *s);
  if (!s) return oxl_no_memory(err);
  *s = (oxl_session){program, {program->plan->target}};
  atomic_fetch_add(&program->sessions, 1);
  oxl_status status = set_up(s, err);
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
  oxl_program_free(session->program);
  oxl_free((void *)session->given);
  oxl_free(session->inputs.items);
  oxl_free(session->spans.items);
  oxl_free(session->outputs);
  oxl_free(session->destinations);
  oxl_free(session->lent);
  oxl_free(session->repeats);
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

oxl_status oxl_match_inputs(const oxl_value_list *wanted, const oxl_map *by_name,
                            const oxl_named_datum *inputs, size_t count, const oxl_datum **given,
                            oxl_error *err) {
  memset((void *)given, 0, wanted->count * sizeof *given);
  for (size_t i = 0; i < count; i++) {
    if (!inputs[i].name) return oxl_fail(err, OXL_BAD_INPUT, "input %zu has no name", i + 1);
    const oxl_value *const *entry =
        (const oxl_value *const *)oxl_map_get_name(by_name, inputs[i].name);
    if (!entry) return unknown_input(wanted, inputs[i].name, err);
    const oxl_datum **place = &given[entry - wanted->items];
    if (*place) return oxl_fail(err, OXL_BAD_INPUT, "input '%s' is given twice", inputs[i].name);
    *place = &inputs[i].datum;
    oxl_status status = oxl_check_datum((*entry)->declared, *place, false, err);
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

/* The search starts at `likely`, since callers tend to keep the model's order. */
static oxl_status find_output(const oxl_session *s, const char *name, size_t likely, size_t *index,
                              oxl_error *err) {
  size_t count = s->program->outputs.count;
  for (size_t i = 0; name && i < count; i++) {
    *index = (likely + i) % count;
    if (!strcmp(s->outputs[*index].name, name)) return OXL_OK;
  }
  return oxl_fail(err, OXL_BAD_INPUT, "the model has no output named '%s'", name ? name : "");
}

oxl_status oxl_session_feed_back(oxl_session *s, const char *output, const char *input,
                                 oxl_error *err) {
  const oxl_value_list *inputs = &s->program->inputs;
  const oxl_value *const *entry =
      (const oxl_value *const *)oxl_map_get_name(&s->program->inputs_by_name, input);
  if (!entry) return unknown_input(inputs, input, err);
  if (cache_for(s, input)) return oxl_fail(err, OXL_BAD_INPUT, "input '%s' is fed already", input);
  size_t index;
  OXL_TRY(find_output(s, output, 0, &index, err));
  oxl_cache cache = {(int)index, (int)(entry - inputs->items)};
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

static oxl_status list_inputs(oxl_session *s, const oxl_named_datum *given, size_t count,
                              oxl_error *err) {
  const oxl_binding *binding = oxl_runner_binding(s->runner);
  if (!OXL_RESERVE(&s->inputs, count + binding->caches.count)) return oxl_no_memory(err);
  for (s->inputs.count = 0; s->inputs.count < count; s->inputs.count++) {
    s->inputs.items[s->inputs.count] = given[s->inputs.count];
    /* So that no output or cache comes to share memory which the caller may write to. */
    s->inputs.items[s->inputs.count].datum.tensor.storage = NULL;
  }
  for (size_t i = 0; i < binding->caches.count; i++) {
    const oxl_cache *cache = &binding->caches.items[i];
    oxl_named_datum fed = {s->program->inputs.items[cache->input]->name, oxl_cached_input(cache)};
    size_t at = 0;
    while (at < count && !(given[at].name && !strcmp(given[at].name, fed.name))) at++;
    if (at == count && fed.datum.kind) s->inputs.items[s->inputs.count++] = fed;
  }
  return OXL_OK;
}

static bool add_spans(oxl_session *s, const oxl_datum *datum) {
  if (datum->kind == OXL_TENSOR) {
    uintptr_t start = (uintptr_t)datum->tensor.data;
    size_t size = oxl_tensor_bytes(&datum->tensor);
    return OXL_PUSH(&s->spans, (span){start, start + (size ? size : 1)});
  }
  for (size_t i = 0; i < datum->count; i++)
    if (!add_spans(s, &datum->items[i])) return false;
  return true;
}

static int by_start(const void *a, const void *b) {
  uintptr_t first = ((const span *)a)->start, second = ((const span *)b)->start;
  return (first > second) - (first < second);
}

static oxl_status list_spans(oxl_session *s, const oxl_named_datum *inputs, size_t count,
                             oxl_error *err) {
  s->spans.count = 0;
  for (size_t i = 0; i < count; i++)
    if (!add_spans(s, &inputs[i].datum)) return oxl_no_memory(err);
  span *spans = s->spans.items;
  if (s->spans.count > 1) qsort(spans, s->spans.count, sizeof *spans, by_start);
  for (size_t i = 1; i < s->spans.count; i++)
    if (spans[i].end < spans[i - 1].end) spans[i].end = spans[i - 1].end;
  return OXL_OK;
}

static bool is_read(const oxl_session *s, oxl_bytes memory) {
  uintptr_t start = (uintptr_t)memory.data;
  size_t before = 0; /* How many start before the memory ends. */
  for (size_t end = s->spans.count; before < end;) {
    size_t middle = (before + end) / 2;
    if (s->spans.items[middle].start < start + memory.size)
      before = middle + 1;
    else
      end = middle;
  }
  return before && s->spans.items[before - 1].end > start;
}

static oxl_status assign_buffers(oxl_session *s, const oxl_output_buffer *buffers, size_t count,
                                 oxl_error *err) {
  memset(s->destinations, 0, s->program->outputs.count * sizeof *s->destinations);
  for (size_t i = 0, index = 0; i < count; i++, index++) {
    OXL_TRY(find_output(s, buffers[i].name, index, &index, err));
    if (s->destinations[index].buffer)
      return oxl_fail(err, OXL_BAD_INPUT, "output '%s' is given two buffers", buffers[i].name);
    oxl_bytes memory = {buffers[i].data, buffers[i].size};
    s->destinations[index] = (oxl_destination){&buffers[i], is_read(s, memory)};
  }
  const oxl_binding *binding = oxl_runner_binding(s->runner);
  for (size_t i = 0; i < binding->caches.count; i++) {
    const oxl_output_buffer *buffer = s->destinations[binding->caches.items[i].output].buffer;
    if (buffer)
      return oxl_fail(err, OXL_BAD_INPUT, "output '%s' is fed back, so it takes no buffer",
                      buffer->name);
  }
  return OXL_OK;
}

/* A result that comes back as an input must not be written or freed while it is read. */
static oxl_status hold_results(oxl_session *s, oxl_error *err) {
  for (size_t i = 0; i < s->program->outputs.count; i++) {
    const oxl_datum *result = oxl_runner_output(s->runner, (int)i);
    const oxl_tensor *tensor = &result->tensor;
    if (result->shared ||
        (tensor->storage && is_read(s, (oxl_bytes){tensor->data, oxl_tensor_bytes(tensor)})))
      OXL_TRY(oxl_datum_keep(&s->lent[i], result, err));
  }
  return OXL_OK;
}

static oxl_status run(oxl_session *s, const oxl_named_datum *inputs, size_t input_count,
                      const oxl_output_buffer *buffers, size_t buffer_count, oxl_error *err) {
  const oxl_program *program = s->program;
  OXL_TRY(list_inputs(s, inputs, input_count, err));
  OXL_TRY(oxl_match_inputs(&program->inputs, &program->inputs_by_name, s->inputs.items,
                           s->inputs.count, s->given, err));
  OXL_TRY(list_spans(s, inputs, input_count, err));
  if (buffer_count) OXL_TRY(assign_buffers(s, buffers, buffer_count, err));
  oxl_runner_deliver_to(s->runner, buffer_count ? s->destinations : NULL);
  OXL_TRY(hold_results(s, err));
  for (size_t i = 0; i < program->inputs.count; i++)
    OXL_TRY(oxl_runner_set_input(s->runner, (int)i, s->given[i], err));
  return oxl_runner_run(s->runner, err);
}

oxl_status oxl_session_run_into(oxl_session *s, const oxl_named_datum *inputs, size_t input_count,
                                const oxl_output_buffer *buffers, size_t buffer_count,
                                oxl_error *err) {
  oxl_status status = run(s, inputs, input_count, buffers, buffer_count, err);
  for (size_t i = 0; i < s->program->outputs.count; i++) {
    if (s->lent[i].kind) oxl_datum_release(&s->lent[i]);
    oxl_datum *output = &s->outputs[i].datum;
    *output = status == OXL_OK ? *oxl_runner_output(s->runner, (int)i) : (oxl_datum){0};
    if (status != OXL_OK || !buffer_count || !s->destinations[i].buffer) continue;
    output->tensor.data = s->destinations[i].buffer->data;
    output->tensor.storage = NULL;
  }
  const oxl_binding *binding = oxl_runner_binding(s->runner);
  for (size_t i = 0; i < binding->caches.count; i++)
    s->outputs[binding->caches.items[i].output].datum = (oxl_datum){0};
  return status;
}

oxl_status oxl_session_run(oxl_session *session, const oxl_named_datum *inputs, size_t input_count,
                           oxl_error *err) {
  return oxl_session_run_into(session, inputs, input_count, NULL, 0, err);
}

oxl_status oxl_session_take_output(oxl_session *s, size_t index, oxl_datum *output,
                                   oxl_error *err) {
  *output = (oxl_datum){0};
  if (index >= s->program->outputs.count || !s->outputs[index].datum.kind)
    return oxl_fail(err, OXL_BAD_USAGE, "the session holds no output %zu", index);
  oxl_datum *listed = &s->outputs[index].datum;
  if (!s->repeats[index] && oxl_tensor_is_sole_owner(&listed->tensor)) {
    *output = *listed;
    *listed = *oxl_runner_output(s->runner, (int)index) = (oxl_datum){0};
    return OXL_OK;
  }
  OXL_TRY(oxl_datum_copy(output, listed, err));
  *listed = (oxl_datum){0};
  return OXL_OK;
}

void oxl_session_borrow_threads(oxl_session *session, oxl_thread_pool *pool) {
  session->machine.borrowed_pool = pool;
}

void oxl_session_stop_when(oxl_session *session, bool (*should_stop)(void *context),
                           void *context) {
  session->machine.should_stop = should_stop;
  session->machine.stop_context = context;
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
