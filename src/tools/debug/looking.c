/* Finding a value: in the frames where the run has stopped, or in those that it has left. */
#include "tools/debug/core.h"

typedef struct {
  oxl_debugger *d;
  const oxl_value *value;
  const int64_t *iterations;
  size_t iteration_count;
  bool refresh;
  bool *leads_there; /* By node id: a call or subgraph of it holds the value. */
} search;

static oxl_status not_yet(const search *s) {
  return oxl_fail(s->d->err, OXL_NOT_KNOWN, "the run has not reached '%.200s' yet", s->value->name);
}

static oxl_status out_of_date(const search *s) {
  return oxl_fail(s->d->err, OXL_NOT_KNOWN, "'%.200s' has changed since the last run",
                  s->value->name);
}

/* `seen` spares a function's body a second search. It is by the id of the body's first node. */
static bool mark_way(const search *s, const oxl_graph *graph, uint8_t *seen) {
  enum { UNSEEN, ELSEWHERE, HERE };
  const oxl_survey *survey = oxl_survey_of(&s->d->surveys, graph);
  if (graph == s->value->graph || !survey || !survey->count) return graph == s->value->graph;
  uint8_t *known = &seen[survey->stages->node->id];
  if (*known) return *known == HERE;
  *known = ELSEWHERE;
  for (const oxl_stage *stage = survey->stages; stage < survey->stages + survey->count; stage++) {
    bool *leads = &s->leads_there[stage->node->id];
    if (stage->function) *leads = mark_way(s, stage->function->body, seen);
    OXL_EACH_SUBGRAPH(inner, stage->node) *leads |= stage->opens && mark_way(s, inner, seen);
    if (*leads) *known = HERE;
  }
  return *known == HERE;
}

/* The latest run of the value's graph, in or below `frame`. */
static oxl_status search_in(search s, oxl_frame *frame, oxl_frame **home) {
  if (frame->survey->graph == s.value->graph) return *home = frame, OXL_OK;
  oxl_status status = not_yet(&s);
  for (int i = (int)oxl_min(frame->at, frame->survey->count - 1); i >= 0; i--) {
    const oxl_stage *stage = &frame->survey->stages[i];
    bool is_open = i == frame->at && frame->open;
    if (!s.leads_there[stage->node->id] || (i == frame->at && !frame->after && !is_open)) continue;
    if (!is_open && !s.refresh && !frame->parent &&
        !oxl_outputs_are(s.d, frame, stage->node, false))
      return out_of_date(&s);
    search deeper = s;
    int64_t iteration = OXL_LAST_ITERATION;
    if (oxl_stage_iterates(stage) && s.iteration_count)
      iteration = *deeper.iterations++, deeper.iteration_count--;
    oxl_frame *inner = is_open ? frame->open->current : NULL;
    if (!is_open) OXL_TRY(oxl_enter(s.d, frame, i, iteration, &inner));
    status = inner ? search_in(deeper, inner, home) : OXL_NOT_KNOWN;
    if (status != OXL_NOT_KNOWN) return status;
    if (!is_open)
      oxl_error_set(s.d->err, "'%.200s' lies in a part of %s that did not run", s.value->name,
                    oxl_node_label(stage->node).text);
  }
  return status;
}

static oxl_status find_home(search s, oxl_frame **home) {
  oxl_debugger *d = s.d;
  if ((*home = oxl_home_of(d->top, s.value))) return OXL_OK;
  s.leads_there = oxl_alloc(d->surveys.node_count + 1, sizeof(bool) + sizeof(uint8_t));
  if (!s.leads_there) return oxl_no_memory(d->err);
  mark_way(&s, d->model->graph, (uint8_t *)(s.leads_there + d->surveys.node_count));
  oxl_status status = search_in(s, d->root, home);
  oxl_free(s.leads_there);
  return status;
}

static int64_t iteration_of(const oxl_frame *frame) {
  while (frame->parent && !frame->owner->iterates) frame = frame->parent;
  return frame->parent ? frame->iteration : -1;
}

static oxl_status look_at_weight(const oxl_value *value, oxl_look *look, oxl_error *err) {
  const oxl_tensor *weight;
  OXL_TRY(oxl_weight_tensor(value->initializer, &weight, err));
  look->datum = oxl_datum_of((oxl_tensor){weight->dtype, weight->shape, weight->data});
  return OXL_OK;
}

static oxl_status look_for(search s, oxl_look *look, oxl_error *err) {
  oxl_debugger *d = s.d;
  const oxl_value *value = s.value;
  *look = (oxl_look){.iteration = -1};
  if (!d->halt.reason)
    return value->initializer
               ? look_at_weight(value, look, err)
               : oxl_fail(err, OXL_NOT_KNOWN, "'%.200s' has no values until the model has run",
                          value->name);
  OXL_TRY(oxl_settle(d, true, err));
  oxl_frame *home = oxl_home_of(d->top, value);
  if (value->initializer && !home) return look_at_weight(value, look, err);
  if (!oxl_note_of(d, value)->fingerprint)
    return oxl_fail(err, OXL_NOT_KNOWN, "the run does not make '%.200s'", value->name);
  OXL_TRY(find_home(s, &home));
  if (!oxl_is_reached(d, home, value)) return not_yet(&s);
  const oxl_cell *cell = oxl_find_cell(d, home, value);
  if (!s.refresh && !home->parent && !value->initializer && (!cell || !cell->datum.kind))
    return out_of_date(&s);
  OXL_TRY(oxl_fetch(d, home, value, &look->datum));
  cell = oxl_find_cell(d, home, value);
  if (cell->absent)
    return oxl_fail(err, OXL_NOT_KNOWN, "the call leaves '%.200s' out", value->name);
  *look = (oxl_look){look->datum, cell->recomputed, cell->overwritten, cell->widened,
                     value->initializer ? -1 : iteration_of(home)};
  oxl_keep_to_budget(d, false);
  return OXL_OK;
}

oxl_status oxl_debugger_look(oxl_debugger *d, const oxl_value *value, bool refresh, oxl_look *look,
                             oxl_error *err) {
  return look_for((search){d, value, .refresh = refresh}, look, err);
}

oxl_status oxl_debugger_look_in(oxl_debugger *d, const oxl_value *value, const int64_t *iterations,
                                size_t count, oxl_look *look, oxl_error *err) {
  return look_for((search){d, value, iterations, count, true}, look, err);
}

static const oxl_frame *frame_at_hand(const oxl_frame *frame, const oxl_graph *graph) {
  if (!frame || frame->survey->graph == graph) return frame;
  const oxl_frame *found = frame->open ? frame_at_hand(frame->open->current, graph) : NULL;
  if (found || !frame->last_closed || frame->last_closed == frame->open) return found;
  return frame->last_closed->index <= frame->at ? frame_at_hand(frame->last_closed->current, graph)
                                                : NULL;
}

const oxl_datum *oxl_debugger_outline(oxl_debugger *d, const oxl_value *value) {
  oxl_error ignored;
  if (!d->halt.reason || oxl_settle(d, false, &ignored) != OXL_OK) return NULL;
  d->err = NULL;
  if (value->id >= d->surveys.value_count) return NULL;
  oxl_frame *home = (oxl_frame *)frame_at_hand(d->root, value->graph);
  const oxl_cell *cell = home ? oxl_find_cell(d, home, value) : NULL;
  return cell && cell->datum.kind && oxl_is_reached(d, home, value) ? &cell->datum : NULL;
}

static oxl_status fetch(void *d, const oxl_value *value, oxl_datum *datum, oxl_error *err) {
  oxl_look look;
  OXL_TRY(oxl_debugger_look(d, value, true, &look, err));
  *datum = look.datum;
  return OXL_OK;
}

oxl_expression_scope oxl_debugger_scope(oxl_debugger *d) {
  const oxl_frame *top = d->halt.reason && !d->model_changed ? d->top : NULL;
  bool is_at_node = top && top->at >= 0 && top->at < top->survey->count;
  const oxl_value *subject =
      is_at_node ? oxl_node_output(top->survey->stages[top->at].node, 0) : NULL;
  if (d->halt.reason == OXL_FINISHED && d->model->graph->output_count)
    subject = d->model->graph->outputs[0].value;
  return (oxl_expression_scope){fetch, NULL, d, subject, top ? iteration_of(top) : -1};
}
