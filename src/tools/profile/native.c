/* Timing the engine's steps. Reading the clock can take as long as a small step, so steps are timed
 * only in as many runs as keep the cost within a budget. The other runs give the true total. */
#include <math.h>

#include "base/clock.h"
#include "engine/trace.h"
#include "engine/watch.h"
#include "formats/reading.h"
#include "lower/usage.h"
#include "tools/profile/survey.h"

static const double budget = 0.01; /* Of the time of all runs. */

/* A step keeps its gauge from one binding to the next. */
typedef struct known_step {
  oxl_gauge *gauge;
  const oxl_kernel *kernel; /* NULL for a node that is evaluated. */
  uint64_t taken_in;        /* The last description that used it. */
  struct known_step *next;
} known_step;

/* A node with thousands of inputs has as many steps, and none may cost time for all the others. */
typedef struct {
  known_step *first, *taken;
  uint64_t noted_in; /* The description in which its shapes were last noted. */
} node_steps;

typedef struct {
  uint32_t node;
  double flops;
} charge;

/* A segment as it is bound now. Its end counts as one more step. */
typedef struct segment_note {
  OXL_ARRAY(oxl_gauge *) gauges; /* The last is NULL unless a node is evaluated there. */
  OXL_ARRAY(double) seconds;
  OXL_ARRAY(charge) charges;
  int64_t calls; /* Since it was last emptied. */
  const oxl_node *evaluated;
  struct segment_note *outer; /* Whose node it runs in. */
  double next_start;          /* In the timeline. */
  struct segment_key {
    const oxl_binding *binding;
    size_t index;
  } key;
} segment_note;

typedef struct {
  oxl_tracer tracer; /* First, so that its functions can find the rest. */
  oxl_survey *survey;
  segment_note *current, *evaluating;
  double last, run_start, clock_cost;
  double own_seconds; /* Spent in this run on describing. */
  double outside;     /* Spent in this run on no step. */
  int64_t events;
  bool counts, keeps_timeline, failed;

  const oxl_plan_node **plan_nodes; /* These two by the ids of the program's model. */
  node_steps *known_steps;
  uint64_t *charged_in, description; /* By the clone's ids. */
  bool *is_settled; /* By value id: inference or the binding itself tells its shape. */
  OXL_ARRAY(segment_note *) notes;
  oxl_map notes_by_key;
  oxl_node_list sources;
} timer;

static void note_shape(const timer *t, const oxl_value *value, const oxl_fact *fact) {
  if (value->id >= t->survey->clone->value_count || fact->kind != OXL_TENSOR ||
      !oxl_shape_is_numeric(&fact->shape))
    return;
  t->survey->values[value->id].dtype = fact->dtype;
  t->survey->values[value->id].shape = fact->shape;
}

static void note_shapes(const timer *t, const oxl_binding *binding, const oxl_node *node,
                        bool has_outputs) {
  const oxl_plan *plan = binding->plan;
  uint64_t *noted_in = &t->known_steps[node->id + 1].noted_in;
  if (*noted_in == t->description) return;
  *noted_in = t->description;
  for (int i = t->plan_nodes[node->id] ? 0 : plan->node_count; i-- > 0;)
    t->plan_nodes[plan->nodes[i].node->id] = &plan->nodes[i];
  const oxl_plan_node *bound = t->plan_nodes[node->id];
  for (int i = 0; i < node->input_count; i++)
    if (bound->inputs[i] != OXL_NO_SLOT)
      note_shape(t, node->inputs[i].value, oxl_bound_fact(binding, bound->inputs[i]));
  for (int i = 0; has_outputs && i < node->output_count; i++)
    if (bound->outputs[i] != OXL_NO_SLOT)
      note_shape(t, node->outputs[i], oxl_bound_fact(binding, bound->outputs[i]));
  if (oxl_node_output(node, 0)) t->is_settled[node->outputs[0]->id] = true;
}

/* A pass may have dropped the output of a node whose shape only a run can tell. That of a Conv
 * with a BatchNormalization folded in, say, is the shape of what has taken its place. */
static void inherit_shape(const timer *t, const oxl_binding *binding, const oxl_node *made,
                          const oxl_node *source) {
  const oxl_value *output = oxl_node_output(source, 0);
  bool is_alike = strcmp(made->op_type, source->op_type) == 0 ||
                  (oxl_choice_index("Gemm|Conv|QLinearConv|QLinearMatMul", made->op_type) >= 0 &&
                   oxl_choice_index("MatMul|Gemm|Conv|BatchNormalization", source->op_type) >= 0);
  if (made->origin && is_alike && output && !t->is_settled[output->id] && oxl_node_output(made, 0))
    note_shape(t, output, oxl_bound_fact(binding, t->plan_nodes[made->id]->outputs[0]));
}

static oxl_gauge *new_gauge(timer *t, const oxl_kernel *kernel, oxl_node_span nodes) {
  oxl_survey *s = t->survey;
  oxl_gauge *gauge = oxl_survey_add_gauge(s);
  oxl_text passes = {0};
  t->sources.count = 0;
  bool made = gauge &&
              oxl_survey_sources(s, nodes, s->clone->node_count, &t->sources, &passes) == OXL_OK &&
              oxl_survey_keep_nodes(&s->arena, &t->sources, &gauge->nodes);
  if (made) {
    gauge->kernel = kernel ? kernel->name : "evaluate";
    gauge->passes = oxl_arena_string(&s->profile->arena, oxl_text_string(&passes), passes.size);
  }
  oxl_text_free(&passes);
  return made && gauge->passes ? gauge : NULL;
}

static oxl_gauge *gauge_for(timer *t, const oxl_kernel *kernel, oxl_node_span nodes) {
  node_steps *known = &t->known_steps[nodes.count ? nodes.items[0]->id + 1 : 0];
  bool goes_on =
      known->taken && known->taken->kernel == kernel && known->taken->taken_in == t->description;
  known_step **at = goes_on ? &known->taken->next : &known->first;
  while (*at && ((*at)->kernel != kernel || (*at)->taken_in == t->description)) at = &(*at)->next;
  if (!*at) {
    oxl_gauge *gauge = new_gauge(t, kernel, nodes);
    if (!gauge || !(*at = OXL_NEW(&t->survey->arena, known_step, 1))) return NULL;
    **at = (known_step){gauge, kernel};
  }
  (*at)->taken_in = t->description;
  known->taken = *at;
  return (*at)->gauge;
}

static bool add_step(timer *t, segment_note *note, const oxl_step *step) {
  oxl_node_span nodes = {(const oxl_node **)step->nodes, (size_t)step->node_count};
  /* A step of no node copies a subgraph's constant output, which is work of the node around it. */
  oxl_gauge *gauge = gauge_for(
      t, step->kernel,
      nodes.count || !t->evaluating ? nodes : (oxl_node_span){&t->evaluating->evaluated, 1});
  if (gauge && !nodes.count) gauge->is_helper = true;
  if (!gauge || !OXL_PUSH(&note->gauges, gauge) || !OXL_PUSH(&note->seconds, 0)) return false;
  gauge->tasks = step->tasks;
  if (step->kernel && !gauge->moment) gauge->moment = ++t->survey->moment_count;
  for (size_t i = 0; i < nodes.count; i++)
    note_shapes(t, note->key.binding, nodes.items[i], step->kernel != NULL);
  for (size_t i = 0; !gauge->is_helper && i < gauge->nodes.count; i++) {
    const oxl_node *node = gauge->nodes.items[i];
    if (t->charged_in[node->id] == t->description) continue;
    t->charged_in[node->id] = t->description;
    for (size_t k = 0; step->kernel && k < nodes.count; k++)
      inherit_shape(t, note->key.binding, nodes.items[k], node);
    if (!OXL_PUSH(&note->charges, (charge){node->id, oxl_count_flops(node, t->survey->values)}))
      return false;
  }
  return true;
}

/* Moves what has been counted for the segment to the gauges. */
static void empty_note(timer *t, segment_note *note) {
  oxl_survey *s = t->survey;
  size_t sample = (size_t)(s->profile->timed_runs % OXL_KEPT_SAMPLES);
  for (size_t i = 0; note->calls && i < note->gauges.count; i++) {
    oxl_gauge *gauge = note->gauges.items[i];
    if (gauge && t->counts) {
      gauge->seconds[sample] += (float)note->seconds.items[i];
      gauge->calls += note->calls;
    }
    note->seconds.items[i] = 0;
  }
  for (size_t i = 0; note->calls && t->counts && i < note->charges.count; i++) {
    s->flops[note->charges.items[i].node] += note->charges.items[i].flops * (double)note->calls;
    s->calls[note->charges.items[i].node] += (double)note->calls;
  }
  note->calls = 0;
}

static segment_note *describe(timer *t, const oxl_binding *binding, const oxl_segment *segment) {
  struct segment_key key = {binding, (size_t)(segment - binding->segments.items)};
  segment_note *note = oxl_map_get(&t->notes_by_key, &key, sizeof key);
  if (!note) {
    note = OXL_NEW(&t->survey->arena, segment_note, 1);
    if (!note || !OXL_PUSH(&t->notes, note)) return NULL;
    note->key = key;
    if (!oxl_map_put(&t->notes_by_key, &note->key, sizeof key, note)) return NULL;
  }
  empty_note(t, note);
  note->gauges.count = note->seconds.count = note->charges.count = 0;
  note->evaluated = segment->stop == OXL_AT_EVALUATE ? segment->node->node : NULL;
  t->description++;
  bool fits = true;
  for (size_t i = segment->first_step; fits && i < segment->end_step; i++)
    fits = add_step(t, note, &binding->steps.items[i]);
  if (fits && segment->stop == OXL_AT_EVALUATE)
    fits = add_step(t, note, &(oxl_step){.nodes = &segment->node->node, .node_count = 1});
  else if (fits)
    fits = OXL_PUSH(&note->gauges, NULL) && OXL_PUSH(&note->seconds, 0);
  return fits ? note : NULL;
}

/* The time since the last event. */
static double lap(timer *t) {
  double before = t->last;
  t->last = oxl_now();
  t->events++;
  return t->last - before - t->clock_cost;
}

/* Time between steps, binding included, is the work of the node whose subgraph is running. */
static void charge_gap(timer *t) {
  segment_note *around = t->evaluating;
  *(around ? &around->seconds.items[around->seconds.count - 1] : &t->outside) += lap(t);
}

/* Describing is cut out of the timeline. */
static double run_time(const timer *t) { return t->last - t->run_start - t->own_seconds; }

static void add_event(timer *t, const oxl_gauge *gauge, double start) {
  oxl_profile *profile = t->survey->profile;
  if (profile->timeline.count < OXL_MOST_EVENTS &&
      !OXL_PUSH(&profile->timeline, (oxl_profile_event){gauge->index, start, run_time(t) - start}))
    t->failed = true;
}

static oxl_status begin(oxl_tracer *tracer, const oxl_binding *binding, oxl_segment *segment,
                        oxl_error *err) {
  timer *t = (timer *)tracer;
  charge_gap(t);
  if (!segment->note) {
    if (!(segment->note = describe(t, binding, segment))) return oxl_no_memory(err);
    t->own_seconds += lap(t);
  }
  segment_note *note = t->current = segment->note;
  note->calls++;
  note->next_start = run_time(t);
  if (segment->stop != OXL_AT_EVALUATE) return OXL_OK;
  note->outer = t->evaluating;
  t->evaluating = note;
  return OXL_OK;
}

static void stepped(oxl_tracer *tracer, size_t index) {
  timer *t = (timer *)tracer;
  segment_note *note = t->current;
  note->seconds.items[index] += lap(t);
  if (!t->keeps_timeline) return;
  add_event(t, note->gauges.items[index], note->next_start);
  note->next_start = run_time(t);
}

static void evaluated(oxl_tracer *tracer, const oxl_segment *segment) {
  timer *t = (timer *)tracer;
  segment_note *note = segment->note;
  oxl_gauge *gauge = note->gauges.items[note->gauges.count - 1];
  charge_gap(t);
  t->evaluating = note->outer;
  if (t->keeps_timeline) add_event(t, gauge, note->next_start);
  if (gauge->moment) return;
  gauge->moment = ++t->survey->moment_count;
  for (int i = 0; i < segment->result_count; i++) {
    oxl_fact fact = oxl_fact_of_datum(&segment->results[i]);
    if (segment->node->node->outputs[i]) note_shape(t, segment->node->node->outputs[i], &fact);
  }
}

/* `*cost` is about what timing the steps has added. */
static oxl_status timed_run(timer *t, double *seconds, double *cost) {
  oxl_survey *s = t->survey;
  oxl_session *session = oxl_prepared_session(s->prepared);
  double start = oxl_now();
  for (size_t i = 0; s->profile->timed_runs >= OXL_KEPT_SAMPLES && i < s->gauges.count; i++)
    s->gauges.items[i]->seconds[s->profile->timed_runs % OXL_KEPT_SAMPLES] = 0;
  t->own_seconds = t->outside = 0;
  t->events = 0;
  t->last = t->run_start = oxl_now();
  oxl_session_trace(session, &t->tracer);
  oxl_status status = oxl_survey_run(s, 1, seconds);
  oxl_session_trace(session, NULL);
  OXL_TRY(t->failed ? oxl_no_memory(s->err) : status);
  charge_gap(t);
  for (size_t i = 0; i < t->notes.count; i++) empty_note(t, t->notes.items[i]);
  *seconds -= t->own_seconds;
  /* Reading the clock also keeps one step from overlapping the next, so it costs about double. */
  *cost = oxl_now() - start - *seconds + 2 * t->clock_cost * (double)t->events;
  return OXL_OK;
}

static double measure_clock(void) {
  enum { READINGS = 32 };
  double least = INFINITY;
  for (int round = 0; round < 16; round++) {
    double start = oxl_now(), end = start;
    for (int i = 0; i < READINGS; i++) end = oxl_now();
    least = fmin(least, (end - start) / READINGS);
  }
  return least;
}

static oxl_status run_all(timer *t) {
  enum { BATCH = 64 };
  oxl_survey *s = t->survey;
  oxl_profile *profile = s->profile;
  double seconds[BATCH], cost, costs = 0, least_outside = INFINITY;
  OXL_TRY(timed_run(t, seconds, &cost)); /* It binds, and each step is described. */
  for (int64_t i = 0; i < s->options->warmup; i++) OXL_TRY(oxl_survey_run(s, 1, seconds));
  if (!OXL_RESERVE(&profile->timeline, (size_t)oxl_min(t->events, OXL_MOST_EVENTS)))
    return oxl_no_memory(s->err);
  t->counts = true;
  double start = oxl_now(), spent = 0;
  size_t plain_runs = 0;
  do {
    size_t runs = 1;
    bool is_timed = !profile->timed_runs || costs + cost <= budget * spent;
    if (is_timed) {
      t->keeps_timeline = !profile->timed_runs;
      OXL_TRY(timed_run(t, seconds, &cost));
      costs += cost;
      least_outside = fmin(least_outside, t->outside);
      profile->timed_runs++;
    } else {
      if (seconds[0] < 1e-5) runs = BATCH;
      if (s->options->runs) runs = (size_t)oxl_min((int64_t)runs, s->options->runs - profile->runs);
      OXL_TRY(oxl_survey_run(s, runs, seconds));
      plain_runs += runs;
    }
    if (!OXL_RESERVE(&s->run_seconds, s->run_seconds.count + runs)) return oxl_no_memory(s->err);
    for (size_t i = 0; i < runs; i++) s->run_seconds.items[s->run_seconds.count++] = seconds[i];
    profile->runs += (int64_t)runs;
    spent = oxl_now() - start;
  } while (!oxl_survey_is_done(s, spent));
  profile->mean_seconds = spent / (double)profile->runs;
  profile->run_seconds = oxl_median(s->run_seconds.items, s->run_seconds.count);
  if ((int64_t)plain_runs > profile->timed_runs)
    s->step_seconds = fmax(profile->run_seconds - fmax(least_outside, 0), profile->run_seconds / 2);
  return OXL_OK;
}

/* The survey's moment for each of the binding's, or NULL if a run that was not timed has rebound.
 */
static size_t *moments_of(const timer *t, const oxl_binding *binding) {
  size_t *moments =
      OXL_NEW(&t->survey->arena, size_t, binding->steps.count + binding->segments.count + 1);
  for (size_t s = 0, at = 0; moments && s < binding->segments.count; s++) {
    const segment_note *note = binding->segments.items[s].note;
    if (!note) return NULL;
    for (size_t i = 0; i < note->gauges.count; i++, at++)
      moments[at] = note->gauges.items[i] ? note->gauges.items[i]->moment
                    : at                  ? moments[at - 1]
                                          : 0;
  }
  return moments;
}

static oxl_status survey_memory(timer *t) {
  oxl_survey *s = t->survey;
  oxl_block_list blocks = {0};
  oxl_status status = OXL_OK;
  size_t scratch = 0;
  for (size_t i = 0; status == OXL_OK && i < t->notes.count; i++) {
    const struct segment_key *key = &t->notes.items[i]->key;
    const size_t *moments = key->index ? NULL : moments_of(t, key->binding);
    if (!moments) continue;
    s->profile->reserved_bytes += (int64_t)key->binding->arena_bytes;
    if (key->binding->scratch_bytes > scratch) scratch = key->binding->scratch_bytes;
    blocks.count = 0;
    status = oxl_list_blocks(key->binding, &blocks, s->err);
    for (size_t k = 0; status == OXL_OK && k < blocks.count; k++) {
      const oxl_block *b = &blocks.items[k];
      if (!OXL_PUSH(&s->blocks,
                    (oxl_surveyed_block){b->value ? b->value->name : NULL, b->value, b->bytes,
                                         moments[b->first_moment], moments[b->last_moment]}))
        status = oxl_no_memory(s->err);
    }
  }
  s->profile->reserved_bytes += (int64_t)scratch * s->profile->threads;
  oxl_free(blocks.items);
  return status;
}

static oxl_status measure(timer *t) {
  oxl_survey *s = t->survey;
  OXL_TRY(oxl_survey_prepare(s));
  const oxl_model *rewritten = oxl_program_model(oxl_prepared_program(s->prepared));
  size_t nodes = rewritten->node_count + 1;
  t->is_settled = OXL_NEW(&s->arena, bool, rewritten->value_count + 1);
  t->plan_nodes = OXL_NEW(&s->arena, const oxl_plan_node *, nodes);
  t->known_steps = OXL_NEW(&s->arena, node_steps, nodes);
  t->charged_in = OXL_NEW(&s->arena, uint64_t, nodes);
  s->visits = OXL_NEW(&s->arena, uint32_t, nodes);
  if (!t->plan_nodes || !t->known_steps || !t->charged_in || !t->is_settled || !s->visits)
    return oxl_no_memory(s->err);
  for (uint32_t id = 0; id < s->clone->value_count; id++) t->is_settled[id] = s->values[id].dtype;
  t->clock_cost = measure_clock();
  OXL_TRY(run_all(t));
  /* Where each run binds anew, only one that is followed leaves a binding that we can read. */
  bool is_readable = true;
  for (size_t i = 0; i < t->notes.count; i++) {
    const struct segment_key *key = &t->notes.items[i]->key;
    is_readable &=
        key->index >= key->binding->segments.count || key->binding->segments.items[key->index].note;
  }
  t->counts = t->keeps_timeline = false;
  if (!is_readable) OXL_TRY(timed_run(t, &(double){0}, &(double){0}));
  OXL_TRY(survey_memory(t));
  return oxl_survey_sum_up(s);
}

oxl_status oxl_survey_native(oxl_survey *s) {
  timer t = {{begin, stepped, evaluated}, s};
  oxl_status status = measure(&t);
  for (size_t i = 0; i < t.notes.count; i++) {
    oxl_free((void *)t.notes.items[i]->gauges.items);
    oxl_free(t.notes.items[i]->seconds.items);
    oxl_free(t.notes.items[i]->charges.items);
  }
  oxl_free((void *)t.notes.items);
  oxl_free((void *)t.sources.items);
  oxl_map_free(&t.notes_by_key);
  return status;
}
