/* Profiling on ONNX Runtime, from the events that its own profiler writes. */
#include "backends/ort/ort.h"

#include <stdlib.h>

#include "base/file.h"
#include "formats/onnx/fields.h"
#include "tools/profile/ort_graph.h"

/* It holds its events in memory, a kilobyte each, and drops those past a million. */
enum { EVENTS_WANTED = 50000 };

typedef struct {
  double start, seconds;
} span;

typedef struct {
  oxl_ort_graph graph;
  int64_t run, first_counted;
  double *run_flops;        /* By the clone's ids. */
  OXL_ARRAY(span) finished; /* Events of this run that no other is known to hold. */
  OXL_ARRAY(struct {
    oxl_gauge *gauge;
    span time;
    double own_seconds;
  })
  events; /* Of this run. */
} reader;

static oxl_bytes text_of(const json_t *object, const char *key) {
  const json_t *text = json_object_get(object, key);
  return (oxl_bytes){(const uint8_t *)json_string_value(text), json_string_length(text)};
}

/* "output_type_shape" is a list such as [{"float": [1, 2]}]. */
static void note_shapes(const oxl_ort_graph *g, const oxl_ort_node *node, uint32_t side,
                        const json_t *shapes) {
  static const char *const spelled[] = {[OXL_F32] = "float", [OXL_F64] = "double"};
  if (json_array_size(shapes) != oxl_wire_count(node->message, side, NULL)) return;
  size_t index = 0;
  for (oxl_wire at = oxl_wire_open(node->message, NULL); oxl_wire_find(&at, side); index++) {
    const oxl_value *value = oxl_map_get(&g->source_values, at.bytes.data, at.bytes.size);
    void *entry = json_object_iter(json_array_get(shapes, index));
    const json_t *dims = json_object_iter_value(entry);
    if (!value || !entry || json_array_size(dims) > OXL_MAX_RANK) continue;
    oxl_profile_value *noted = &g->survey->values[value->id];
    for (size_t type = 1; !noted->dtype && type < OXL_DTYPE_COUNT; type++) {
      const char *name = type < OXL_COUNT(spelled) ? spelled[type] : NULL;
      if (!strcmp(json_object_iter_key(entry), name ? name : oxl_dtype_name((oxl_dtype)type)))
        noted->dtype = (oxl_dtype)type;
    }
    noted->shape.rank = (int)json_array_size(dims);
    for (int i = 0; i < noted->shape.rank; i++)
      noted->shape.dims[i] = json_integer_value(json_array_get(dims, (size_t)i));
  }
}

static oxl_gauge *gauge_of(const oxl_ort_graph *g, oxl_ort_node *node, const json_t *args) {
  oxl_survey *s = g->survey;
  oxl_bytes op_type = text_of(args, "op_name"), provider = text_of(args, "provider");
  if (node->gauge) return node->gauge;
  oxl_gauge *gauge = node->gauge = oxl_survey_add_gauge(s);
  if (!gauge) return NULL;
  oxl_text kernel = {0};
  oxl_bytes domain = oxl_wire_bytes(node->message, NODE_DOMAIN, NULL);
  const char *where = provider.size ? (const char *)provider.data : "CPU";
  if (strncmp(where, "CPU", 3) != 0)
    oxl_text_printf(&kernel, "%.*s:", (int)oxl_max(0, (int64_t)provider.size - 17), where);
  if (domain.size && memmem(domain.data, domain.size, "nchwc", 5))
    oxl_text_printf(&kernel, "nchwc.");
  oxl_text_append(&kernel, op_type.data, op_type.size);
  gauge->kernel = oxl_arena_string(&s->profile->arena, oxl_text_string(&kernel), kernel.size);
  oxl_text_free(&kernel);
  gauge->passes = "";
  gauge->nodes = (oxl_node_span){node->sources.items, node->sources.count};
  gauge->is_helper = node->is_helper;
  gauge->moment = ++s->moment_count;
  return gauge->kernel ? gauge : NULL;
}

/* Inside a loop, shapes may change from one call to the next. */
static void count_work(reader *r, oxl_ort_node *node, const json_t *args) {
  oxl_survey *s = r->graph.survey;
  oxl_bytes size = text_of(args, "output_size");
  size_t bytes = size.size ? strtoull((const char *)size.data, NULL, 10) : 0;
  if (bytes > node->output_bytes) node->output_bytes = bytes;
  note_shapes(&r->graph, node, NODE_INPUT, json_object_get(args, "input_type_shape"));
  note_shapes(&r->graph, node, NODE_OUTPUT, json_object_get(args, "output_type_shape"));
  for (size_t i = 0; !node->is_helper && i < node->sources.count; i++)
    r->run_flops[node->sources.items[i]->id] += oxl_count_flops(node->sources.items[i], s->values);
}

/* An event is written when it ends, so those of a subgraph come before that of its node. */
static bool add_event(reader *r, oxl_gauge *gauge, span time) {
  double own = time.seconds;
  bool holds_others = false;
  for (size_t i = 0; i < gauge->nodes.count; i++)
    holds_others |= oxl_has_subgraphs(gauge->nodes.items[i]);
  while (holds_others && r->finished.count &&
         r->finished.items[r->finished.count - 1].start >= time.start)
    own -= r->finished.items[--r->finished.count].seconds;
  return OXL_PUSH(&r->finished, time) &&
         OXL_PUSH(&r->events, (__typeof__(*r->events.items)){gauge, time, own});
}

static bool end_run(reader *r, double start) {
  oxl_survey *s = r->graph.survey;
  oxl_profile *profile = s->profile;
  size_t count = r->events.count, sample = (size_t)(profile->timed_runs % OXL_KEPT_SAMPLES);
  r->events.count = r->finished.count = 0;
  for (uint32_t id = 0; id < s->clone->node_count; id++) {
    if (r->run >= r->first_counted) s->flops[id] += r->run_flops[id];
    r->run_flops[id] = 0;
  }
  if (r->run++ < r->first_counted) return true;
  for (size_t i = 0; i < s->gauges.count; i++) s->gauges.items[i]->seconds[sample] = 0;
  if (!OXL_RESERVE(&profile->timeline, count)) return false;
  profile->timeline.count = count;
  for (size_t i = 0; i < count; i++) {
    oxl_gauge *gauge = r->events.items[i].gauge;
    span time = r->events.items[i].time;
    gauge->calls++;
    gauge->seconds[sample] += (float)r->events.items[i].own_seconds;
    profile->timeline.items[i] =
        (oxl_profile_event){gauge->index, time.start - start, time.seconds};
  }
  profile->timed_runs++;
  return true;
}

static bool read_event(reader *r, const json_t *event) {
  static const char suffix[] = "_kernel_time";
  oxl_bytes name = text_of(event, "name");
  span time = {1e-6 * json_number_value(json_object_get(event, "ts")),
               1e-6 * json_number_value(json_object_get(event, "dur"))};
  if (name.size && strcmp((const char *)name.data, "model_run") == 0) return end_run(r, time.start);
  if (name.size < sizeof suffix) return true;
  name.size -= strlen(suffix);
  if (strcmp((const char *)name.data + name.size, suffix) != 0) return true;
  const json_t *args = json_object_get(event, "args");
  oxl_ort_node *node = oxl_ort_graph_find(&r->graph, name, text_of(args, "op_name"));
  oxl_gauge *gauge = node ? gauge_of(&r->graph, node, args) : NULL;
  if (gauge) count_work(r, node, args);
  return gauge && add_event(r, gauge, time);
}

/* One at a time, since the whole list would take many times the memory of the file. */
static oxl_status read_events(reader *r, oxl_bytes file) {
  oxl_survey *s = r->graph.survey;
  for (const uint8_t *start; file.size && (start = memchr(file.data, '{', file.size));) {
    json_error_t fault;
    file = (oxl_bytes){start, file.size - (size_t)(start - file.data)};
    json_t *event = json_loadb((const char *)start, file.size, JSON_DISABLE_EOF_CHECK, &fault);
    if (!event)
      return oxl_fail(s->err, OXL_BAD_FILE, "cannot read ONNX Runtime's profile: %s", fault.text);
    bool fits = read_event(r, event);
    json_decref(event);
    if (!fits) return oxl_no_memory(s->err);
    file = (oxl_bytes){start + fault.position, file.size - (size_t)fault.position};
  }
  if (s->profile->timed_runs) return OXL_OK;
  return oxl_fail(s->err, OXL_OVER_LIMIT,
                  "ONNX Runtime's profiler is full after a million steps, before the first run "
                  "that counts. Try --warmup 0, or smaller inputs");
}

/* Memory is taken to be held from a value's node to its last reader. */
static bool add_up(oxl_ort_graph *g, oxl_bytes model) {
  oxl_survey *s = g->survey;
  for (size_t i = 0; i < g->nodes.count; i++) {
    const oxl_ort_node *node = g->nodes.items[i];
    for (oxl_wire at = oxl_wire_open(node->message, NULL);
         node->gauge && oxl_wire_find(&at, NODE_INPUT);) {
      oxl_ort_node *maker = oxl_map_get(&g->by_output, at.bytes.data, at.bytes.size);
      if (maker && maker->last_read < node->gauge->moment) maker->last_read = node->gauge->moment;
    }
  }
  for (oxl_wire at = oxl_wire_open(oxl_wire_bytes(model, MODEL_GRAPH, NULL), NULL);
       oxl_wire_find(&at, GRAPH_OUTPUT);) {
    oxl_bytes name = oxl_wire_bytes(at.bytes, INFO_NAME, NULL);
    oxl_ort_node *maker = oxl_map_get(&g->by_output, name.data, name.size);
    if (maker) maker->last_read = s->moment_count;
  }
  for (size_t i = 0; i < g->nodes.count; i++) {
    const oxl_ort_node *node = g->nodes.items[i];
    if (!node->gauge) continue;
    const oxl_value *made = NULL;
    for (size_t k = 0; !node->is_helper && k < node->sources.count; k++) {
      const oxl_node *source = node->sources.items[k];
      const oxl_value *output = oxl_node_output(source, 0);
      if (output && (!made || source->id > made->producer->id)) made = output;
      s->calls[source->id] += (double)node->gauge->calls;
    }
    if (!OXL_PUSH(&s->blocks,
                  (oxl_surveyed_block){made ? s->values[made->id].name : NULL, made,
                                       node->output_bytes, node->gauge->moment, node->last_read}))
      return false;
  }
  return true;
}

static oxl_status run_all(oxl_survey *s, int64_t uncounted) {
  oxl_profile *profile = s->profile;
  double seconds, spent = 0;
  for (int64_t i = 0; i < uncounted; i++) OXL_TRY(oxl_survey_run(s, 1, &seconds));
  int64_t most = oxl_max(3, oxl_min(200, EVENTS_WANTED / oxl_max(1, s->clone->node_count)));
  do {
    OXL_TRY(oxl_survey_run(s, 1, &seconds));
    if (!OXL_PUSH(&s->run_seconds, seconds)) return oxl_no_memory(s->err);
    spent += seconds;
    profile->runs++;
  } while (!oxl_survey_is_done(s, spent) && (s->options->runs || profile->runs < most));
  profile->mean_seconds = spent / (double)profile->runs;
  profile->run_seconds = oxl_median(s->run_seconds.items, s->run_seconds.count);
  return OXL_OK;
}

static oxl_status measure(reader *r, oxl_bytes *events, oxl_bytes *model) {
  oxl_survey *s = r->graph.survey;
  r->run_flops = OXL_NEW(&s->arena, double, s->clone->node_count + 1);
  if (!r->run_flops) return oxl_no_memory(s->err);
  OXL_TRY(oxl_ort_graph_name_nodes(&r->graph));
  OXL_TRY(oxl_survey_prepare(s));
  OXL_TRY(run_all(s, r->first_counted));
  OXL_TRY(oxl_ort_end_profile(s->prepared, events, model, s->err));
  OXL_TRY(oxl_ort_graph_read(&r->graph, *model));
  OXL_TRY(read_events(r, *events));
  if (!add_up(&r->graph, *model)) return oxl_no_memory(s->err);
  return oxl_survey_sum_up(s);
}

oxl_status oxl_survey_ort(oxl_survey *s) {
  reader r = {{s}, .first_counted = 1 + s->options->warmup};
  oxl_bytes events = {0}, model = {0};
  oxl_status status = measure(&r, &events, &model);
  oxl_ort_graph_free(&r.graph);
  oxl_free(r.finished.items);
  oxl_free(r.events.items);
  oxl_file_unmap(&events);
  oxl_file_unmap(&model);
  return status;
}
