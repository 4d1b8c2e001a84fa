/* Telling where a run has stopped, and how it came there. */
#include <inttypes.h>
#include <math.h>

#include "tools/statistics.h"
#include "workspace/debug/debugging.h"

enum { MOST_LISTED = 12, MOST_VALUES = 50, USUAL_DEPTH = 3, MOST_PRODUCERS = 60, NEIGHBOURS = 5 };

json_t *oxl_describe_place(const oxl_place *place) {
  json_t *list = json_array();
  for (const oxl_level *level = place->levels; level <= place->levels + place->depth; level++)
    oxl_json_append(&list, json_pack("{s:o, s:i, s:i, s:I}", "node",
                                     level->node ? oxl_node_link(level->node) : json_null(),
                                     "index", level->index, "count", level->count, "iteration",
                                     (json_int_t)(level->iterates ? level->iteration : -1)));
  return list;
}

static oxl_status find_place(const oxl_request *call, oxl_debugger **d, oxl_place **place) {
  OXL_TRY(oxl_idle_debugger(call, d));
  if (!oxl_debugger_halt(*d)->reason)
    return oxl_refuse(call, "the model has not run; 'run' starts it");
  if (!(*place = OXL_NEW(call->scratch, oxl_place, 1))) return oxl_no_memory(call->err);
  return oxl_debugger_place(*d, true, *place, call->err);
}

/* A value that cannot be had is told of, and is no failure. */
static oxl_status append_value(const oxl_request *call, oxl_text *text, const oxl_value *value) {
  oxl_look look;
  oxl_error why;
  oxl_status status = oxl_debugger_look(call->workspace->debugger, value, true, &look, &why);
  oxl_append_name(text, value->name);
  oxl_text_printf(text, ": ");
  look.iteration = -1;
  if (status == OXL_OK)
    oxl_append_summary(text, &look);
  else
    oxl_text_printf(text, "(%s)", why.message);
  oxl_datum_release(&look.datum);
  if (status != OXL_STOPPED && status != OXL_NO_MEMORY) return OXL_OK;
  oxl_text_free(text);
  return *call->err = why, status;
}

static oxl_status say_value(const oxl_request *call, const char *role, const oxl_value *value,
                            size_t index) {
  oxl_text text = {0};
  if (index == MOST_LISTED) oxl_say(call, "  ... and more");
  if (!value || index >= MOST_LISTED) return OXL_OK;
  oxl_text_printf(&text, "  %s", role);
  OXL_TRY(append_value(call, &text, value));
  oxl_say_and_free(call, &text);
  return OXL_OK;
}

static void append_surroundings(oxl_text *text, const oxl_level *level) {
  const oxl_node *owner = level[-1].node;
  const char *part = NULL;
  for (oxl_subgraph_cursor at = {owner}; oxl_next_subgraph(&at);)
    if (at.graph == level->graph) part = owner->attrs[at.attr].name;
  if (level->iterates)
    oxl_text_printf(text, "iteration %" PRId64, level->iteration);
  else
    oxl_text_printf(text, "the %s", part ? part : "function");
  oxl_text_printf(text, " of %s", oxl_node_label(owner).text);
}

static void say_node(const oxl_request *call, const char *before, const oxl_node *node) {
  oxl_text text = {0};
  oxl_text_printf(&text, "%s", before);
  oxl_append_node(call, &text, node);
  oxl_say_and_free(call, &text);
}

static oxl_status say_place(const oxl_request *call, const oxl_place *place, bool with_inputs) {
  const oxl_level *level = &place->levels[place->depth];
  const oxl_node *node = level->node;
  const oxl_graph *graph = level->graph;
  oxl_text text = {0};
  for (const oxl_level *l = level; l > place->levels; l--) {
    oxl_text_printf(&text, l < level ? ", in " : level->index < 0 ? "At the start of " : "In ");
    append_surroundings(&text, l);
  }
  if (text.size) oxl_say_and_free(call, &text);
  for (size_t i = 0; level->index < 0 && i < graph->input_count; i++)
    if (!graph->inputs[i]->initializer) OXL_TRY(say_value(call, "", graph->inputs[i], i));
  for (size_t i = 0; level->index == level->count && i < graph->output_count; i++)
    OXL_TRY(say_value(call, "", graph->outputs[i].value, i));
  if (!node) return OXL_OK;
  say_node(call, place->after ? "" : "Before ", node);
  for (int i = 0; with_inputs && i < node->input_count; i++) {
    bool repeats = i && node->inputs[i].value == node->inputs[i - 1].value;
    if (!repeats) OXL_TRY(say_value(call, "in  ", node->inputs[i].value, (size_t)i));
  }
  for (int i = 0; place->after && i < node->output_count; i++)
    OXL_TRY(say_value(call, "out ", node->outputs[i], (size_t)i));
  return OXL_OK;
}

/* Gives whether that is -Inf in a type that it takes more than an overflow to reach. */
static bool append_first_not_finite(oxl_text *text, oxl_debugger *d, const oxl_value *value) {
  oxl_look look;
  if (oxl_debugger_look(d, value, true, &look, &(oxl_error){0}) != OXL_OK) return false;
  const oxl_tensor *tensor = &look.datum.tensor;
  int64_t count = oxl_dtype_is_float(tensor->dtype) ? oxl_tensor_count(tensor) : 0, at = 0;
  while (at < count && isfinite(oxl_tensor_double(tensor, at))) at++;
  oxl_text_printf(text, ": ");
  oxl_append_name(text, value->name);
  if (at < count) {
    oxl_text_printf(text, "%s is ",
                    tensor->shape.rank ? oxl_index_label(&tensor->shape, at).text : "");
    oxl_append_element(text, tensor, at);
  }
  bool may_be_meant = at < count && oxl_tensor_double(tensor, at) < 0 && tensor->dtype != OXL_F16;
  oxl_datum_release(&look.datum);
  return may_be_meant;
}

static void say_breakpoint_hit(const oxl_request *call, oxl_debugger *d, const oxl_halt *halt) {
  const oxl_breakpoint *b = oxl_debugger_find_breakpoint(d, halt->breakpoint);
  oxl_text text = {0};
  oxl_text_printf(&text, "Breakpoint %d%s", halt->breakpoint, b ? ", " : "");
  if (b) oxl_append_breakpoint(&text, b);
  bool may_be_meant = false;
  if (b && b->kind == OXL_BREAK_NAN && halt->value)
    may_be_meant = append_first_not_finite(&text, d, halt->value);
  else if (b && b->kind == OXL_BREAK_CONDITION && halt->value &&
           oxl_expression_reads_subject(b->condition))
    oxl_text_printf(&text, ", for '%s'", halt->value->name);
  oxl_say_and_free(call, &text);
  if (may_be_meant && b->hits == 1)
    oxl_say(call,
            "A mask, or a logarithm of 0, has -Inf by design: 'continue' goes on to the next");
  if (*halt->trouble.message)
    oxl_say(call, "The condition cannot be told: %s", halt->trouble.message);
  if (!halt->previous.kind) return;
  oxl_text_printf(&text, "It was ");
  oxl_append_summary(&text, &(oxl_look){halt->previous, .iteration = -1});
  oxl_say_and_free(call, &text);
}

oxl_status oxl_tell_of_halt(const oxl_request *call, oxl_debugger *d, int64_t computed) {
  const oxl_halt *halt = oxl_debugger_halt(d);
  oxl_place *place;
  if (call->workspace->winding_down) return OXL_OK;
  OXL_TRY(find_place(call, &d, &place));
  double seconds = call->workspace->run_seconds;
  if (halt->reason == OXL_AT_START) oxl_say(call, "At the start");
  if (halt->reason == OXL_INTERRUPTED) oxl_say(call, "Interrupted");
  if (halt->reason == OXL_AT_FAILURE) oxl_say(call, "The run has failed");
  if (halt->reason == OXL_AT_BREAKPOINT) say_breakpoint_hit(call, d, halt);
  if (halt->reason == OXL_FINISHED)
    oxl_say(call, "Finished: computed %" PRId64 " node%s in %.3g %s", computed,
            oxl_plural(computed), seconds < 1 ? seconds * 1e3 : seconds, seconds < 1 ? "ms" : "s");
  OXL_TRY(
      say_place(call, place, halt->reason == OXL_AT_BREAKPOINT || halt->reason == OXL_AT_FAILURE));
  oxl_show_displays(call, 0);
  if (halt->reason == OXL_FINISHED) oxl_tell_of_widening(call, d);
  return OXL_OK;
}

oxl_status oxl_command_frame(oxl_request *call) {
  oxl_debugger *d;
  oxl_place *place;
  OXL_TRY(find_place(call, &d, &place));
  if (!place->depth && !place->levels->node)
    oxl_say(call, place->levels->index < 0 ? "At the start" : "At the end");
  oxl_reply_set(call->reply, "place", oxl_describe_place(place));
  return say_place(call, place, true);
}

/* ---- Backtraces ---- */

typedef struct {
  const oxl_request *call;
  const oxl_place *place;
  bool *shown; /* By value id. */
  json_t *list;
  int count, most;
} tracer;

/* Where an input of a graph that the run is in has come from. Gives the value outside, if any. */
static const oxl_value *append_source(oxl_text *text, const oxl_place *place,
                                      const oxl_value *input) {
  const oxl_graph *graph = input->graph;
  const oxl_level *level = &place->levels[place->depth];
  int slot = 0;
  while (level > place->levels && level->graph != graph) level--;
  while ((size_t)slot < graph->input_count && graph->inputs[slot] != input) slot++;
  if (level == place->levels) return oxl_text_printf(text, "input"), NULL;
  const oxl_node *owner = level[-1].node;
  bool is_loop = level->iterates && !strcmp(owner->op_type, "Loop");
  if (is_loop && !slot) return oxl_text_printf(text, "the iteration's number"), NULL;
  int64_t scanned = oxl_attr_int(owner, "num_scan_inputs", (int64_t)graph->input_count);
  bool is_carried = is_loop || scanned < (int64_t)graph->input_count - slot;
  size_t output = (size_t)(slot - is_loop);
  if (is_carried && level->iteration && output < graph->output_count &&
      graph->outputs[output].value) {
    oxl_append_name(text, graph->outputs[output].value->name);
    oxl_text_printf(text, " of iteration %" PRId64, level->iteration - 1);
    return NULL;
  }
  oxl_text_printf(text, "%s",
                  !level->iterates ? "argument"
                  : is_carried     ? "start of the loop"
                                   : "one slice");
  if (level->iterates)
    slot += owner->input_count - (int)graph->input_count; /* Scan 8 has one more. */
  return slot < 0 ? NULL : oxl_node_input(owner, slot);
}

static oxl_status trace_value(tracer *t, const oxl_value *value, int depth, int deepest) {
  if (!value || t->shown[value->id] || t->count > t->most) return OXL_OK;
  if (t->count++ == t->most) return oxl_say(t->call, "  ... and more"), OXL_OK;
  t->shown[value->id] = true;
  const oxl_node *producer = value->producer;
  const oxl_value *argument = NULL;
  oxl_text text = {0};
  oxl_text_printf(&text, "%*s", 2 + 2 * (int)oxl_min(depth, MOST_LISTED), "");
  OXL_TRY(append_value(t->call, &text, value));
  oxl_text_printf(&text, "  <- ");
  if (producer && producer->name && *producer->name)
    oxl_text_printf(&text, "%s (%s)", producer->name, producer->op_type);
  else if (producer)
    oxl_text_printf(&text, "#%u (%s)", producer->id, producer->op_type);
  else if (value->initializer)
    oxl_text_printf(&text, "weight");
  else
    argument = append_source(&text, t->place, value);
  oxl_say_and_free(t->call, &text);
  oxl_json_append(
      &t->list,
      json_pack("{s:o, s:o, s:i}", "value", oxl_value_link(t->call->workspace, value), "node",
                producer ? oxl_node_link(producer) : json_null(), "depth", depth));
  if (depth + 1 == deepest) return OXL_OK;
  for (int i = 0; producer && i < producer->input_count; i++)
    OXL_TRY(trace_value(t, producer->inputs[i].value, depth + 1, deepest));
  return trace_value(t, argument, depth + 1, deepest);
}

static oxl_status trace_all(tracer *t, const oxl_value *value, int deepest) {
  const oxl_level *level = &t->place->levels[t->place->depth];
  if (value) return trace_value(t, value, 0, deepest);
  for (int i = 0; level->node && i < level->node->input_count; i++)
    OXL_TRY(trace_value(t, level->node->inputs[i].value, 0, deepest));
  for (size_t i = 0; level->index < 0 && i < level->graph->input_count; i++)
    OXL_TRY(trace_value(t, level->graph->inputs[i], 0, deepest));
  for (size_t i = 0; level->index == level->count && i < level->graph->output_count; i++)
    OXL_TRY(trace_value(t, level->graph->outputs[i].value, 0, deepest));
  return OXL_OK;
}

oxl_status oxl_command_backtrace(oxl_request *call) {
  oxl_debugger *d;
  oxl_place *place;
  const oxl_value *value = NULL;
  int64_t deepest = USUAL_DEPTH;
  OXL_TRY(find_place(call, &d, &place));
  const oxl_word *word = call->arguments, *end = word + call->argument_count;
  if (word < end &&
      (word + 1 < end || word->quoted || word->text[strspn(word->text, "0123456789")]))
    OXL_TRY(oxl_find_run_value(call, word++, &value));
  if (word < end) OXL_TRY(oxl_word_integer(word, "DEPTH", 1, 1000, &deepest, call->err));
  for (const oxl_level *level = &place->levels[place->depth]; !value; level--) {
    if (level->node && level == &place->levels[place->depth]) say_node(call, "At ", level->node);
    if (level == place->levels) break;
    oxl_text text = {0};
    oxl_text_printf(&text, "in ");
    append_surroundings(&text, level);
    oxl_say_and_free(call, &text);
  }
  tracer t = {call, place, OXL_NEW(call->scratch, bool, call->workspace->model->value_count),
              .most = (int)oxl_max(MOST_PRODUCERS, 4 * deepest)};
  if (!t.shown) return oxl_no_memory(call->err);
  oxl_say(call, "Values, and what made them:");
  t.list = json_array();
  oxl_status status = trace_all(&t, value, (int)deepest);
  oxl_reply_set(call->reply, "place", oxl_describe_place(place));
  oxl_reply_set(call->reply, "producers", t.list);
  return status;
}

/* ---- Lists ---- */

oxl_status oxl_command_around(oxl_request *call) {
  oxl_debugger *d;
  oxl_place *place = NULL;
  OXL_TRY(oxl_idle_debugger(call, &d));
  if (oxl_debugger_halt(d)->reason) OXL_TRY(find_place(call, &d, &place));
  const oxl_level *level = place ? &place->levels[place->depth] : NULL;
  const oxl_graph *graph = level ? level->graph : oxl_scope(call->workspace);
  const oxl_node *here = level ? level->node : NULL;
  const oxl_node *node = here ? here : level && level->index > 0 ? graph->last : graph->first;
  for (int i = 0; node && node->previous && i < NEIGHBOURS; i++) node = node->previous;
  if (node && node->previous) oxl_say(call, "   ...");
  for (int i = 0; node && i <= 2 * NEIGHBOURS; i++, node = node->next)
    say_node(call, node == here ? "=> " : "   ", node);
  if (node) oxl_say(call, "   ... 'list all' prints the whole graph");
  if (!graph->first) oxl_say(call, "The graph has no nodes");
  return OXL_OK;
}

oxl_status oxl_command_locals(oxl_request *call) {
  oxl_debugger *d;
  oxl_place *place;
  OXL_TRY(find_place(call, &d, &place));
  const oxl_level *level = &place->levels[place->depth];
  const char *part = call->argument_count ? call->arguments->text : "";
  const oxl_value *found[MOST_VALUES];
  const oxl_node *node = level->index == level->count ? level->graph->last : level->node;
  int count = 0;
  for (node = level->node && !place->after ? node->previous : node; node; node = node->previous)
    for (int i = node->output_count; i-- > 0;)
      if (node->outputs[i] && strcasestr(node->outputs[i]->name, part) && count++ < MOST_VALUES)
        found[count - 1] = node->outputs[i];
  for (size_t i = level->graph->input_count; i-- > 0;)
    if (strcasestr(level->graph->inputs[i]->name, part) && count++ < MOST_VALUES)
      found[count - 1] = level->graph->inputs[i];
  if (count > MOST_VALUES)
    oxl_say(call, "  ... %d earlier ones; 'locals TEXT' picks by name", count - MOST_VALUES);
  for (int i = (int)oxl_min(count, MOST_VALUES); i-- > 0;)
    OXL_TRY(say_value(call, "", found[i], 0));
  if (!count) oxl_say(call, "The run has made no such value");
  return OXL_OK;
}
