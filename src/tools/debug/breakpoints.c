/* Deciding whether the run stops. */
#include <fnmatch.h>
#include <math.h>

#include "base/tensor.h"
#include "tools/debug/core.h"

/* In order of gravity. */
typedef enum { FINITE, INFINITE, NOT_A_NUMBER } health;

/* A node has just run, or is about to be entered, or else a graph starts. */
typedef struct {
  oxl_debugger *d;
  oxl_frame *frame;
  const oxl_stage *stage;
  oxl_value *const *made;
  size_t made_count;
} event;

bool oxl_breakpoint_covers(const oxl_breakpoint *b, const oxl_node *node) {
  if (b->kind == OXL_BREAK_OPERATOR) return !strcmp(b->text, node->op_type);
  if (b->kind == OXL_BREAK_NODE) return node == oxl_breakpoint_node(b);
  if (b->kind != OXL_BREAK_PATTERN) return false;
  bool matches = node->name && *node->name && !fnmatch(b->text, node->name, 0);
  for (int i = 0; i < node->output_count; i++)
    matches |= node->outputs[i] && !fnmatch(b->text, node->outputs[i]->name, 0);
  return matches;
}

static bool is_made(const event *e, const oxl_value *value) {
  const oxl_cell *cell = value ? oxl_find_cell(e->d, e->frame, value) : NULL;
  return cell && cell->datum.kind;
}

/* ---- Not a number ---- */

static health health_of(const oxl_datum *datum) {
  health worst = FINITE;
  if (datum->kind != OXL_TENSOR) {
    for (size_t i = 0; i < datum->count; i++)
      worst = (health)oxl_max(worst, health_of(&datum->items[i]));
    return worst;
  }
  oxl_dtype part = oxl_dtype_part(datum->tensor.dtype);
  size_t width = oxl_dtype_size(part);
  int64_t count =
      oxl_dtype_is_float(part) ? (int64_t)(oxl_tensor_bytes(&datum->tensor) / width) : 0;
  double block[256];
  for (int64_t at = 0; at < count && worst != NOT_A_NUMBER; at += OXL_COUNT(block)) {
    int64_t size = oxl_min(OXL_COUNT(block), count - at);
    oxl_tensor_read(&datum->tensor, at, size, block);
    for (int64_t i = 0; i < size; i++)
      if (!isfinite(block[i]))
        worst = (health)oxl_max(worst, isnan(block[i]) ? NOT_A_NUMBER : INFINITE);
  }
  return worst;
}

static oxl_status examine(const event *e, const oxl_value *value, health *found) {
  oxl_datum datum;
  OXL_TRY(oxl_fetch(e->d, e->frame, value, &datum));
  *found = health_of(&datum);
  oxl_datum_release(&datum);
  return OXL_OK;
}

/* A sequence's items were tensors before, unless it is an input. Looking at them all each time that
 * one is added would take quadratic time. */
static bool holds_only_what_was_seen(const event *e, const oxl_value *value) {
  return (e->stage || e->frame->parent) &&
         oxl_find_cell(e->d, e->frame, value)->datum.kind == OXL_SEQUENCE;
}

/* After the first, it stops only where things get worse: all that reads a NaN gives one too. */
static oxl_status check_nan(const event *e, const oxl_breakpoint *b, bool *hit) {
  health made = FINITE, read = FINITE, found;
  if (b->has_stopped && (!e->stage || e->stage->opens)) return OXL_OK;
  if (e->stage && !strcmp(e->stage->node->op_type, "Constant")) return OXL_OK; /* As a weight. */
  for (size_t i = 0; i < e->made_count; i++) {
    if (!is_made(e, e->made[i]) || holds_only_what_was_seen(e, e->made[i])) continue;
    OXL_TRY(examine(e, e->made[i], &found));
    if (found > made) made = found, e->d->halt.value = e->made[i];
  }
  for (int i = 0; b->has_stopped && made > read && i < e->stage->read_count; i++) {
    if (!is_made(e, e->stage->reads[i])) continue;
    OXL_TRY(examine(e, e->stage->reads[i], &found));
    read = (health)oxl_max(read, found);
  }
  *hit = made > read;
  return OXL_OK;
}

/* ---- Conditions and watches ---- */

static oxl_status fetch_if_reached(void *context, const oxl_value *value, oxl_datum *datum,
                                   oxl_error *err) {
  const event *e = context;
  oxl_frame *home = oxl_home_of(e->frame, value);
  if (!home || !oxl_note_of(e->d, value)->fingerprint || !oxl_is_reached(e->d, home, value))
    return oxl_fail(err, OXL_NOT_KNOWN, "'%.200s' has not been computed", value->name);
  return oxl_fetch(e->d, home, value, datum);
}

/* A condition on each new value passes over those that it does not suit. Any other that cannot be
 * told stops the run, which would else seem to have met no such case. */
static oxl_status test(const event *e, const oxl_breakpoint *b, const oxl_value *subject,
                       bool *hit) {
  oxl_expression_scope scope = oxl_debugger_scope(e->d);
  scope.fetch = fetch_if_reached;
  scope.context = (void *)e;
  scope.subject = subject;
  int64_t true_count = 0, count;
  oxl_status status = oxl_expression_test(b->condition, &scope, &true_count, &count, e->d->err);
  *hit = true_count > 0;
  if (status == OXL_STOPPED || status == OXL_NO_MEMORY) return status;
  bool is_general = b->kind == OXL_BREAK_CONDITION && oxl_expression_reads_subject(b->condition);
  if (status == OXL_OK || status == OXL_NOT_KNOWN || is_general) return OXL_OK;
  e->d->halt.trouble = *e->d->err;
  *hit = true;
  return OXL_OK;
}

static oxl_status check_condition(const event *e, const oxl_breakpoint *b, bool *hit) {
  bool has_subject = oxl_expression_reads_subject(b->condition);
  for (size_t i = 0; i < e->made_count; i++) {
    const oxl_value *value = e->made[i];
    if (!is_made(e, value) ||
        (has_subject ? !e->stage && e->frame->parent : !oxl_expression_reads(b->condition, value)))
      continue;
    e->d->halt.value = value;
    OXL_TRY(test(e, b, value, hit));
    if (*hit || !has_subject) return OXL_OK;
  }
  e->d->halt.value = NULL;
  bool starts_afresh = !e->stage && (!e->frame->parent || e->frame->owner->iterates);
  return starts_afresh && !oxl_expression_reads_results(b->condition) ? test(e, b, NULL, hit)
                                                                      : OXL_OK;
}

static oxl_status check_watch(const event *e, oxl_breakpoint *b, bool *hit) {
  size_t i = 0;
  while (i < e->made_count && e->made[i] != b->value) i++;
  if (i == e->made_count || !is_made(e, b->value)) return OXL_OK;
  oxl_datum now;
  OXL_TRY(oxl_fetch(e->d, e->frame, b->value, &now));
  *hit = !oxl_same_datum(&now, &b->seen);
  oxl_datum_release(&e->d->halt.previous);
  e->d->halt.previous = b->seen;
  e->d->halt.value = b->value;
  b->seen = now;
  return OXL_OK;
}

static oxl_status show_values(const event *e, const oxl_breakpoint *b) {
  for (size_t i = 0; i < e->made_count; i++) {
    oxl_datum datum;
    if (!is_made(e, e->made[i])) continue;
    OXL_TRY(oxl_fetch(e->d, e->frame, e->made[i], &datum));
    b->show(b->context, e->made[i], &datum);
    oxl_datum_release(&datum);
  }
  return OXL_OK;
}

static oxl_status check(const event *e, oxl_breakpoint *b, bool *hit) {
  *hit = false;
  e->d->halt.value = NULL;
  if (b->show) return show_values(e, b);
  if (b->kind == OXL_BREAK_CONDITION) return check_condition(e, b, hit);
  if (b->kind == OXL_BREAK_NAN)
    OXL_TRY(check_nan(e, b, hit));
  else if (b->kind == OXL_BREAK_WATCH)
    OXL_TRY(check_watch(e, b, hit));
  else if (e->stage && e->frame->after != e->stage->opens)
    *hit = oxl_breakpoint_covers(b, e->stage->node);
  if (!*hit || !b->condition) return OXL_OK;
  const oxl_value *subject = e->d->halt.value;
  return test(e, b, subject || !e->stage ? subject : oxl_node_output(e->stage->node, 0), hit);
}

oxl_status oxl_check_breakpoints(oxl_debugger *d, oxl_frame *frame, bool counts, bool *hit) {
  const oxl_graph *graph = frame->survey->graph;
  event e = {d, frame, NULL, graph->inputs, graph->input_count};
  if (frame->at >= 0) {
    e.stage = &frame->survey->stages[frame->at];
    e.made = e.stage->node->outputs;
    e.made_count = frame->after ? (size_t)e.stage->node->output_count : 0;
  }
  oxl_breakpoint *first = NULL;
  const oxl_value *value = NULL;
  oxl_breakpoint_cursor at = {0};
  for (oxl_breakpoint *b; (b = oxl_next_breakpoint_at(d, e.stage ? e.stage->node : NULL, &at));) {
    OXL_TRY(check(&e, b, hit));
    if (!*hit) continue;
    b->has_stopped = true;
    b->hits += counts;
    if (counts && b->ignored)
      b->ignored--;
    else if (!first)
      first = b, value = d->halt.value;
  }
  *hit = first != NULL;
  d->halt.value = value;
  if (!first || first->kind != OXL_BREAK_WATCH) oxl_datum_release(&d->halt.previous);
  if (!first) return OXL_OK;
  d->halt.breakpoint = first->number;
  if (counts && first->temporary) oxl_debugger_remove_breakpoint(d, first);
  return OXL_OK;
}
