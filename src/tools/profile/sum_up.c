/* From measured steps to rows for the model's own nodes, its operators and its memory. */
#include <math.h>
#include <stdlib.h>

#include "formats/reading.h"
#include "lower/usage.h"
#include "ops/calls.h"
#include "ops/op.h"
#include "tools/profile/survey.h"

typedef struct {
  oxl_survey *survey;
  oxl_profile *profile;
  oxl_profile_node **rows;      /* By the model's ids. */
  const oxl_node **clone_nodes; /* The rest by the clone's ids. */
  size_t *order;
  oxl_profile_step **main_steps;
  bool *listed;                     /* Two for each node: see list_for_step. */
  const oxl_gauge **gauges;         /* For each step. */
  int64_t *live_bytes;              /* For each moment. */
  const oxl_profile_step **step_at; /* Likewise. */
  oxl_node_list found, nodes, within;
} summary;

static int64_t bytes_of(const oxl_profile_value *value) {
  if (!value->dtype) return 0;
  return (oxl_shape_count(&value->shape) * oxl_max(oxl_dtype_bits(value->dtype), 1) + 7) / 8;
}

static int64_t total_bytes(oxl_value_span values, bool weights) {
  int64_t bytes = 0;
  for (size_t i = 0; i < values.count; i++)
    if (values.items[i]->is_weight == weights) bytes += bytes_of(values.items[i]);
  return bytes;
}

static bool list_values(const summary *m, const oxl_node *node, bool outputs,
                        oxl_value_span *span) {
  int count = outputs ? node->output_count : node->input_count;
  *span =
      (oxl_value_span){OXL_NEW(&m->profile->arena, const oxl_profile_value *, (size_t)count + 1)};
  for (int i = 0; span->items && i < count; i++) {
    const oxl_value *value = outputs ? node->outputs[i] : node->inputs[i].value;
    if (value) span->items[span->count++] = &m->survey->values[value->id];
  }
  return span->items != NULL;
}

/* The model's nodes that a node of the clone stands for, in `m->found`. */
static oxl_status trace_back(summary *m, const oxl_node *node) {
  m->found.count = 0;
  OXL_TRY(oxl_survey_sources(m->survey, (oxl_node_span){&node, 1}, m->survey->model->node_count,
                             &m->found, NULL));
  size_t kept = 0;
  for (size_t i = 0; i < m->found.count; i++)
    if (m->rows[m->found.items[i]->id])
      m->found.items[kept++] = m->rows[m->found.items[i]->id]->node;
  m->found.count = kept;
  return OXL_OK;
}

/* Of those, the one that it is a copy of; the others are calls. */
static oxl_profile_node *found_row(const summary *m) {
  return m->found.count ? m->rows[m->found.items[m->found.count - 1]->id] : NULL;
}

static bool add_once(oxl_node_list *list, const oxl_node *node) {
  for (size_t i = list->count > 64 ? list->count - 64 : 0; i < list->count; i++)
    if (list->items[i] == node) return true;
  return OXL_PUSH(list, node);
}

static bool add_rows(oxl_profile *profile, const oxl_graph *graph) {
  for (const oxl_node *node = graph->first; node; node = oxl_next_in_depth(node))
    if (!OXL_PUSH(&profile->nodes, (oxl_profile_node){node})) return false;
  return true;
}

static oxl_status make_rows(summary *m) {
  oxl_survey *s = m->survey;
  oxl_profile *profile = m->profile;
  bool fits = add_rows(profile, s->model->graph);
  for (size_t i = 0; i < s->model->function_count; i++)
    fits &= add_rows(profile, s->model->functions[i].body);
  if (!fits) return oxl_no_memory(s->err);
  for (size_t i = 0; i < profile->nodes.count; i++)
    m->rows[profile->nodes.items[i].node->id] = &profile->nodes.items[i];
  size_t order = 0;
  for (const oxl_node *node = s->clone->graph->first; node; node = oxl_next_in_depth(node)) {
    m->clone_nodes[node->id] = node;
    m->order[node->id] = order++;
    OXL_TRY(trace_back(m, node));
    oxl_profile_node *row = found_row(m);
    if (!row || oxl_callee_of(row->node)) continue;
    if (!list_values(m, node, false, &row->inputs) || !list_values(m, node, true, &row->outputs))
      return oxl_no_memory(s->err);
    row->cost.calls += s->calls[node->id] / (double)profile->timed_runs;
    row->cost.output_bytes += total_bytes(row->outputs, false);
    row->cost.weight_bytes += total_bytes(row->inputs, true);
  }
  for (uint32_t id = 0; id < s->clone->value_count; id++)
    if (s->values[id].is_weight) profile->weight_bytes += bytes_of(&s->values[id]);
  return OXL_OK;
}

/* The node with the most arithmetic is charged. A branch that was inlined only surrounds it, and
 * so do conversions. */
static double claim_of(const summary *m, const oxl_node *node) {
  if (oxl_has_subgraphs(node)) return -2;
  bool converts = oxl_choice_index("Cast|DequantizeLinear|QuantizeLinear", node->op_type) >= 0;
  return converts ? -1 : m->survey->flops[node->id];
}

static const oxl_node *choose_charged(const summary *m, const oxl_gauge *gauge) {
  const oxl_node *best = NULL;
  for (size_t i = 0; i < gauge->nodes.count; i++) {
    const oxl_node *node = m->clone_nodes[gauge->nodes.items[i]->id];
    if (node && (!best || oxl_has_subgraphs(best) || claim_of(m, node) > claim_of(m, best)))
      best = node;
  }
  return best;
}

/* A node with very many values has as many steps, so only the first of them lists the values. */
static bool list_for_step(const summary *m, const oxl_node *node, bool outputs,
                          oxl_value_span *span) {
  enum { MOST_REPEATED = 64 };
  bool *listed = &m->listed[2 * (size_t)node->id + outputs];
  if (*listed) return true;
  *listed = (outputs ? node->output_count : node->input_count) > MOST_REPEATED;
  return list_values(m, node, outputs, span);
}

static oxl_status place_step(summary *m, const oxl_gauge *gauge, oxl_profile_step *step) {
  const oxl_node *charged = choose_charged(m, gauge), *last = charged;
  if (!charged) return OXL_OK;
  bool fits = true;
  m->nodes.count = m->within.count = 0;
  for (const oxl_node *node = charged; node; node = node->graph->owner) {
    OXL_TRY(trace_back(m, node));
    for (size_t i = m->found.count; i-- > 0;)
      fits &= add_once(m->nodes.count ? &m->within : &m->nodes, m->found.items[i]);
  }
  for (size_t i = 0; i < gauge->nodes.count; i++) {
    const oxl_node *node = m->clone_nodes[gauge->nodes.items[i]->id];
    if (!node || (node != charged && oxl_has_subgraphs(node))) continue;
    if (m->order[node->id] > m->order[last->id]) last = node;
    OXL_TRY(trace_back(m, node));
    if (found_row(m)) fits &= add_once(&m->nodes, found_row(m)->node);
    const oxl_profile_step *main = m->main_steps[node->id];
    if (!gauge->is_helper && (!main || step->cost.seconds > main->cost.seconds))
      m->main_steps[node->id] = step;
  }
  oxl_arena *arena = &m->profile->arena;
  if (!fits || !oxl_survey_keep_nodes(arena, &m->nodes, &step->nodes) ||
      !oxl_survey_keep_nodes(arena, &m->within, &step->within) ||
      !list_for_step(m, charged, false, &step->inputs) ||
      !list_for_step(m, last, true, &step->outputs))
    return oxl_no_memory(m->survey->err);
  step->cost.output_bytes = total_bytes(step->outputs, false);
  step->cost.weight_bytes = total_bytes(step->inputs, true);
  return OXL_OK;
}

/* The median, unless the step is left out of so many runs that only the mean says anything. */
static double typical_seconds(const oxl_gauge *gauge, int64_t timed_runs) {
  if (!timed_runs) return 0;
  double samples[OXL_KEPT_SAMPLES], sum = 0;
  size_t count = (size_t)oxl_min(timed_runs, OXL_KEPT_SAMPLES);
  for (size_t i = 0; i < count; i++) sum += samples[i] = fmax(gauge->seconds[i], 0);
  return gauge->calls % timed_runs ? sum / (double)count : oxl_median(samples, count);
}

/* What timing adds is about the same for each call, so that much goes first. The rest is scaled. */
static void fit_to_total(oxl_profile *profile, double total) {
  oxl_profile_step *steps = profile->steps.items;
  double measured = 0, calls = 0, left = 0;
  for (size_t i = 0; i < profile->steps.count; i++) {
    measured += steps[i].cost.seconds;
    calls += steps[i].cost.calls;
  }
  for (size_t i = 0; i < profile->steps.count; i++) {
    oxl_cost *cost = &steps[i].cost;
    double excess = fmax(measured - total, 0) * cost->calls / calls;
    left += cost->seconds = fmax(cost->seconds - excess, cost->seconds / 4);
  }
  for (size_t i = 0; left > 0 && i < profile->steps.count; i++)
    steps[i].cost.seconds *= total / left;
}

static oxl_status make_steps(summary *m) {
  oxl_survey *s = m->survey;
  oxl_profile *profile = m->profile;
  size_t *step_of = OXL_NEW(&s->arena, size_t, s->gauges.count + 1), count = 0;
  if (!step_of || !OXL_RESERVE(&profile->steps, s->gauges.count)) return oxl_no_memory(s->err);
  for (size_t i = 0; i < s->gauges.count; i++) {
    const oxl_gauge *gauge = s->gauges.items[i];
    if (!gauge->calls) continue;
    m->gauges[step_of[i] = count] = gauge;
    oxl_cost cost = {typical_seconds(gauge, profile->timed_runs),
                     .calls = (double)gauge->calls / (double)profile->timed_runs,
                     .live_bytes = m->live_bytes[gauge->moment]};
    m->step_at[gauge->moment] = &profile->steps.items[count];
    profile->steps.items[count++] =
        (oxl_profile_step){gauge->kernel, gauge->passes, .cost = cost, .tasks = gauge->tasks};
  }
  profile->steps.count = count;
  if (s->step_seconds) fit_to_total(profile, s->step_seconds);
  for (size_t i = 0; i < count; i++) {
    profile->step_seconds += profile->steps.items[i].cost.seconds;
    OXL_TRY(place_step(m, m->gauges[i], &profile->steps.items[i]));
  }
  for (size_t i = 0; i < profile->timeline.count; i++)
    profile->timeline.items[i].step = step_of[profile->timeline.items[i].step];
  for (uint32_t id = 0; id < s->clone->node_count; id++)
    if (m->main_steps[id])
      m->main_steps[id]->cost.flops += s->flops[id] / (double)profile->timed_runs;
  return OXL_OK;
}

/* Time decides last, so that a slow change of layout does not hide what a node was fused with. */
static bool tells_more(const summary *m, const oxl_profile_step *a, const oxl_profile_step *b) {
  const oxl_profile_step *steps = m->profile->steps.items;
  bool helps = m->gauges[a - steps]->is_helper;
  if (helps != m->gauges[b - steps]->is_helper) return !helps;
  if (a->nodes.count != b->nodes.count) return a->nodes.count > b->nodes.count;
  return a->cost.seconds > b->cost.seconds;
}

static void charge_nodes(const summary *m) {
  oxl_profile *profile = m->profile;
  for (size_t k = 0; k < profile->steps.count; k++) {
    const oxl_profile_step *step = &profile->steps.items[k];
    profile->flops += step->cost.flops;
    for (size_t i = 0; i < step->nodes.count; i++) {
      oxl_profile_node *row = m->rows[step->nodes.items[i]->id];
      bool is_charged = row->main_step && !row->fused_into;
      row->cost.live_bytes = oxl_max(row->cost.live_bytes, step->cost.live_bytes);
      if (!row->main_step || (!i && !is_charged) ||
          (!i == is_charged && tells_more(m, step, row->main_step))) {
        row->main_step = step;
        row->fused_into = i ? step->nodes.items[0] : NULL;
      }
      if (i) continue;
      row->cost.seconds += step->cost.seconds;
      row->total_seconds += step->cost.seconds;
      row->cost.flops += step->cost.flops;
    }
    for (size_t i = 0; i < step->within.count; i++)
      m->rows[step->within.items[i]->id]->total_seconds += step->cost.seconds;
  }
}

static oxl_status add_up_operators(oxl_profile *profile, oxl_error *err) {
  oxl_map places = {0};
  /* Reserved at once, so that entries stay where they are. */
  bool fits = OXL_RESERVE(&profile->operators, profile->nodes.count);
  for (size_t i = 0; fits && i < profile->nodes.count; i++) {
    const oxl_profile_node *row = &profile->nodes.items[i];
    if (!row->main_step) continue;
    oxl_profile_operator *sum = oxl_map_get_name(&places, row->node->op_type);
    if (!sum) {
      sum = &profile->operators.items[profile->operators.count++];
      *sum = (oxl_profile_operator){row->node->op_type};
      fits = oxl_map_put_name(&places, sum->op_type, sum);
    }
    sum->node_count++;
    sum->fused_count += row->fused_into != NULL;
    sum->cost.seconds += row->cost.seconds;
    sum->cost.flops += row->cost.flops;
    sum->cost.calls += row->cost.calls;
    sum->cost.output_bytes += row->cost.output_bytes;
    sum->cost.weight_bytes += row->cost.weight_bytes;
    sum->cost.live_bytes = oxl_max(sum->cost.live_bytes, row->cost.live_bytes);
  }
  oxl_map_free(&places);
  return fits ? OXL_OK : oxl_no_memory(err);
}

static oxl_status count_live_bytes(summary *m) {
  oxl_survey *s = m->survey;
  for (size_t i = 0; i < s->inputs->count; i++) {
    const oxl_named_datum *input = &s->inputs->items[i];
    if (!OXL_PUSH(&s->blocks, (oxl_surveyed_block){
                                  input->name, oxl_graph_find_value(s->clone->graph, input->name),
                                  oxl_datum_bytes(&input->datum), 0, s->moment_count}))
      return oxl_no_memory(s->err);
  }
  for (size_t i = 0; i < s->blocks.count; i++) {
    oxl_surveyed_block *block = &s->blocks.items[i];
    if (block->last_moment < block->first_moment) block->last_moment = block->first_moment;
    m->live_bytes[block->first_moment] += (int64_t)block->bytes;
    m->live_bytes[block->last_moment + 1] -= (int64_t)block->bytes;
  }
  for (size_t i = 1; i <= s->moment_count; i++) m->live_bytes[i] += m->live_bytes[i - 1];
  return OXL_OK;
}

static oxl_status hold(summary *m, const oxl_surveyed_block *block) {
  oxl_survey *s = m->survey;
  oxl_profile_holding held = {.bytes = (int64_t)block->bytes};
  if (block->name && !(held.name = oxl_arena_text(&m->profile->arena, block->name)))
    return oxl_no_memory(s->err);
  if (block->value && block->value->id < s->clone->value_count)
    held.value = &s->values[block->value->id];
  const oxl_profile_step *maker = m->step_at[block->first_moment];
  if (maker && maker->nodes.count) held.node = maker->nodes.items[0];
  const oxl_node *producer =
      held.value && block->value->producer && block->value->producer->id < s->clone->node_count
          ? m->clone_nodes[block->value->producer->id]
          : NULL;
  if (producer) OXL_TRY(trace_back(m, producer));
  if (producer && found_row(m)) held.node = found_row(m)->node;
  return OXL_PUSH(&m->profile->peak, held) ? OXL_OK : oxl_no_memory(s->err);
}

static int by_bytes(const void *left, const void *right) {
  const oxl_surveyed_block *a = left, *b = right;
  if (a->bytes != b->bytes) return a->bytes < b->bytes ? 1 : -1;
  return (a->first_moment > b->first_moment) - (a->first_moment < b->first_moment);
}

static oxl_status explain_peak(summary *m) {
  enum { MOST_HOLDINGS = 1000 };
  oxl_survey *s = m->survey;
  oxl_profile *profile = m->profile;
  size_t moment = 0;
  for (size_t i = 0; i < profile->steps.count; i++) {
    if (profile->peak_step && m->live_bytes[m->gauges[i]->moment] <= m->live_bytes[moment])
      continue;
    moment = m->gauges[i]->moment;
    profile->peak_step = &profile->steps.items[i];
  }
  profile->peak_bytes = m->live_bytes[moment];
  if (s->blocks.count) qsort(s->blocks.items, s->blocks.count, sizeof *s->blocks.items, by_bytes);
  for (size_t i = 0; i < s->blocks.count && profile->peak.count < MOST_HOLDINGS; i++) {
    const oxl_surveyed_block *block = &s->blocks.items[i];
    if (block->bytes && block->first_moment <= moment && moment <= block->last_moment)
      OXL_TRY(hold(m, block));
  }
  return OXL_OK;
}

static int by_node_time(const void *left, const void *right) {
  const oxl_profile_node *a = left, *b = right;
  if (a->cost.seconds != b->cost.seconds) return a->cost.seconds < b->cost.seconds ? 1 : -1;
  return (a->node->id > b->node->id) - (a->node->id < b->node->id);
}

static int by_operator_time(const void *left, const void *right) {
  const oxl_profile_operator *a = left, *b = right;
  if (a->cost.seconds != b->cost.seconds) return a->cost.seconds < b->cost.seconds ? 1 : -1;
  return strcmp(a->op_type, b->op_type);
}

static oxl_status sum_up(summary *m) {
  oxl_profile *profile = m->profile;
  OXL_TRY(make_rows(m));
  OXL_TRY(count_live_bytes(m));
  OXL_TRY(make_steps(m));
  OXL_TRY(explain_peak(m));
  charge_nodes(m);
  OXL_TRY(add_up_operators(profile, m->survey->err));
  if (profile->nodes.count)
    qsort(profile->nodes.items, profile->nodes.count, sizeof(oxl_profile_node), by_node_time);
  if (profile->operators.count)
    qsort(profile->operators.items, profile->operators.count, sizeof(oxl_profile_operator),
          by_operator_time);
  return OXL_OK;
}

oxl_status oxl_survey_sum_up(oxl_survey *s) {
  size_t nodes = s->clone->node_count + 1;
  summary m = {s,
               s->profile,
               OXL_NEW(&s->arena, oxl_profile_node *, nodes),
               OXL_NEW(&s->arena, const oxl_node *, nodes),
               OXL_NEW(&s->arena, size_t, nodes),
               OXL_NEW(&s->arena, oxl_profile_step *, nodes),
               OXL_NEW(&s->arena, bool, 2 * nodes),
               OXL_NEW(&s->arena, const oxl_gauge *, s->gauges.count + 1),
               OXL_NEW(&s->arena, int64_t, s->moment_count + 2),
               OXL_NEW(&s->arena, const oxl_profile_step *, s->moment_count + 1)};
  bool fits = m.rows && m.clone_nodes && m.order && m.main_steps && m.listed && m.gauges &&
              m.live_bytes && m.step_at;
  oxl_status status = fits ? sum_up(&m) : oxl_no_memory(s->err);
  oxl_free((void *)m.found.items);
  oxl_free((void *)m.nodes.items);
  oxl_free((void *)m.within.items);
  return status;
}
