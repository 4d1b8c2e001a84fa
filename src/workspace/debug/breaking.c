/* The commands that set breakpoints, and `float32`, which picks nodes in the same way. */
#include <inttypes.h>
#include <stdlib.h>

#include "formats/reading.h"
#include "ops/op.h"
#include "tools/widen.h"
#include "workspace/debug/debugging.h"

/* In the order of oxl_break_kind. */
static const char *const kinds[] = {"node", "operator", "pattern", "nan", "condition", "watch"};

static size_t mark_covered(const oxl_workspace *workspace, const oxl_breakpoint *b, bool *marks) {
  size_t count = 0;
  for (size_t id = 0; id < workspace->nodes.count; id++) {
    const oxl_node *node = workspace->nodes.items[id];
    if (!node || node->removed || !oxl_breakpoint_covers(b, node) ||
        !oxl_graph_is_present(node->graph))
      continue;
    if (marks) marks[id] = true;
    count++;
  }
  return count;
}

void oxl_append_breakpoint(oxl_text *text, const oxl_breakpoint *b) {
  if (b->kind == OXL_BREAK_NODE) oxl_text_printf(text, "at %s", oxl_node_label(b->node).text);
  if (b->kind == OXL_BREAK_OPERATOR) oxl_text_printf(text, "at every %s", b->text);
  if (b->kind == OXL_BREAK_PATTERN) oxl_text_printf(text, "at names like %s", b->text);
  if (b->kind == OXL_BREAK_NAN) oxl_text_printf(text, "at a value that is not finite");
  if (b->kind == OXL_BREAK_WATCH) oxl_text_printf(text, "when '%s' changes", b->value->name);
  if (b->condition)
    oxl_text_printf(text, "%sif %s", b->kind == OXL_BREAK_CONDITION ? "" : ", ", b->condition_text);
}

/* The ids of the nodes that a breakpoint on an operator or a pattern stands for. */
static json_t *list_covered(const oxl_request *call, const oxl_breakpoint *b) {
  json_t *ids = json_array();
  size_t count = b->text ? call->workspace->nodes.count : 0;
  bool *marks = count ? OXL_NEW(call->scratch, bool, count) : NULL;
  if (marks) mark_covered(call->workspace, b, marks);
  for (size_t id = 0; marks && id < count; id++)
    if (marks[id]) oxl_json_append(&ids, json_integer((json_int_t)id));
  return ids;
}

json_t *oxl_describe_breakpoints(const oxl_request *call, const oxl_debugger *d) {
  json_t *list = json_array();
  const oxl_breakpoint *b;
  for (size_t i = 0; (b = oxl_debugger_breakpoint(d, i)); i++) {
    oxl_text text = {0};
    oxl_append_breakpoint(&text, b);
    oxl_json_append(
        &list, json_pack("{s:i, s:s, s:o, s:o, s:o, s:o, s:b, s:I, s:o}", "number", b->number,
                         "kind", kinds[b->kind], "text", oxl_json_text(oxl_text_string(&text)),
                         "node", b->node ? oxl_node_link(b->node) : json_null(), "value",
                         b->value ? oxl_value_link(call->workspace, b->value) : json_null(),
                         "condition", oxl_json_text(b->condition_text), "enabled", !b->disabled,
                         "hits", (json_int_t)b->hits, "covers", list_covered(call, b)));
    oxl_text_free(&text);
  }
  return list;
}

static void say_breakpoint(const oxl_request *call, const oxl_breakpoint *b) {
  oxl_text text = {0};
  oxl_text_printf(&text, "Breakpoint %d ", b->number);
  oxl_append_breakpoint(&text, b);
  if (b->kind == OXL_BREAK_OPERATOR || b->kind == OXL_BREAK_PATTERN) {
    size_t count = mark_covered(call->workspace, b, NULL);
    oxl_text_printf(&text, " (%zu node%s)", count, oxl_plural(count));
  }
  if (b->kind == OXL_BREAK_CONDITION && oxl_expression_reads_subject(b->condition))
    oxl_text_printf(&text, ", for each new value");
  if (b->temporary) oxl_text_printf(&text, "; once");
  if (b->disabled) oxl_text_printf(&text, "; disabled");
  if (b->hits) oxl_text_printf(&text, "; hit %" PRId64 " time%s", b->hits, oxl_plural(b->hits));
  if (b->ignored) oxl_text_printf(&text, "; passes over the next %" PRId64, b->ignored);
  oxl_say_and_free(call, &text);
}

static oxl_status reply_with_list(const oxl_request *call, const oxl_debugger *d) {
  if (!oxl_needs_no_lists(call))
    oxl_reply_set(call->reply, "breakpoints", oxl_describe_breakpoints(call, d));
  return OXL_OK;
}

static oxl_status read_condition(const oxl_request *call, oxl_debugger *d, size_t from,
                                 oxl_breakpoint *b) {
  const char *text = oxl_text_from(call, from);
  const oxl_expression *condition;
  OXL_TRY(oxl_read_expression(call, text, true, oxl_debugger_arena(d), &condition));
  if (!(text = oxl_arena_text(oxl_debugger_arena(d), text))) return oxl_no_memory(call->err);
  b->condition = condition;
  b->condition_text = text;
  return OXL_OK;
}

/* Spares a node's name the search through the model for an operator of that name. */
static bool may_mean_operator(const oxl_model *model, const char *name, const oxl_node *namesake) {
  bool may = !namesake || !strcmp(namesake->op_type, name);
  const oxl_op *op;
  for (size_t i = 0; !may && (op = oxl_op_at(i)); i++) may = !strcmp(op->name, name);
  for (size_t i = 0; !may && i < model->function_count; i++)
    may = !strcmp(model->functions[i].name, name);
  return may;
}

/* An operator's name goes before a node's, which exporters often leave the same. */
static oxl_status read_nodes(const oxl_request *call, const oxl_word *word, bool in_run,
                             oxl_breakpoint *b) {
  const oxl_node *node;
  if ((in_run ? oxl_find_run_node : oxl_lookup_node)(call, word, &node) != OXL_OK) node = NULL;
  *b = (oxl_breakpoint){OXL_BREAK_OPERATOR, .text = word->text};
  if (!word->quoted && may_mean_operator(call->workspace->model, word->text, node) &&
      mark_covered(call->workspace, b, NULL))
    return OXL_OK;
  *b = (oxl_breakpoint){OXL_BREAK_NODE, node};
  if (node) return OXL_OK;
  *b = (oxl_breakpoint){OXL_BREAK_PATTERN, .text = word->text};
  if (mark_covered(call->workspace, b, NULL)) return OXL_OK;
  return oxl_refuse(call, "no node has '%.200s' as its name or operator, or makes such a value",
                    word->text);
}

static oxl_status add_breakpoint(oxl_request *call, oxl_debugger *d, oxl_breakpoint b,
                                 size_t next) {
  if (next < call->argument_count) {
    if (!oxl_word_is(&call->arguments[next], "if"))
      return oxl_refuse(call, "expected 'if' before '%.80s'", call->arguments[next].text);
    OXL_TRY(read_condition(call, d, next + 1, &b));
  }
  if (b.text && !(b.text = oxl_arena_text(oxl_debugger_arena(d), b.text)))
    return oxl_no_memory(call->err);
  const oxl_breakpoint *added = oxl_debugger_add_breakpoint(d, b);
  if (!added) return oxl_no_memory(call->err);
  say_breakpoint(call, added);
  const oxl_value *x = oxl_graph_find_value(call->workspace->model->graph, "x");
  if (x && b.kind == OXL_BREAK_CONDITION && oxl_expression_reads(b.condition, x))
    oxl_say(call, "Here x is the model's own value of that name. Write $ to test each new value.");
  oxl_reply_set(call->reply, "number", json_integer(added->number));
  return reply_with_list(call, d);
}

static oxl_status set_breakpoint(oxl_request *call, bool temporary) {
  oxl_debugger *d;
  OXL_TRY(oxl_idle_debugger(call, &d));
  const oxl_word *words = call->arguments;
  oxl_breakpoint b = {OXL_BREAK_CONDITION};
  size_t count = call->argument_count;
  size_t next = count > 1 && (oxl_word_is(words, "op") || oxl_word_is(words, "node")) ? 2 : 1;
  bool stands_alone = next == count || oxl_word_is(&words[next], "if");
  oxl_status status = OXL_BAD_USAGE;
  if (oxl_word_is(words, "if")) {
    next = 0;
  } else if (stands_alone && !words->quoted && oxl_choice_index("nan|inf", words->text) >= 0) {
    b.kind = OXL_BREAK_NAN;
  } else if (next == 2 && oxl_word_is(words, "node")) {
    b.kind = OXL_BREAK_NODE;
    OXL_TRY(oxl_find_run_node(call, &words[1], &b.node));
  } else if (!stands_alone || (status = read_nodes(call, &words[next - 1], true, &b)) != OXL_OK) {
    if (stands_alone && !strpbrk(words->text, "(<>=")) return status;
    b = (oxl_breakpoint){OXL_BREAK_CONDITION};
    OXL_TRY(read_condition(call, d, 0, &b));
    next = count;
  }
  b.temporary = temporary;
  return add_breakpoint(call, d, b, next);
}

oxl_status oxl_command_break(oxl_request *call) { return set_breakpoint(call, false); }
oxl_status oxl_command_tbreak(oxl_request *call) { return set_breakpoint(call, true); }

oxl_status oxl_command_watch(oxl_request *call) {
  oxl_debugger *d;
  oxl_breakpoint b = {OXL_BREAK_WATCH};
  OXL_TRY(oxl_idle_debugger(call, &d));
  if (call->argument_count > 1 && !oxl_word_is(&call->arguments[1], "if"))
    return set_breakpoint(call, false);
  OXL_TRY(oxl_find_run_value(call, call->arguments, &b.value));
  if (b.value->initializer && !b.value->is_input)
    return oxl_refuse(call, "'%.200s' is a weight, which a run never changes", b.value->name);
  oxl_look now = {0};
  oxl_status status = oxl_result_of(call->workspace, b.value)
                          ? oxl_debugger_look(d, b.value, false, &now, call->err)
                          : OXL_OK;
  b.seen = now.datum;
  if (status == OXL_OK) status = add_breakpoint(call, d, b, 1);
  if (status != OXL_OK) oxl_datum_release(&b.seen);
  return status;
}

static oxl_status find_breakpoint(const oxl_request *call, const oxl_word *word, oxl_debugger **d,
                                  oxl_breakpoint **b) {
  int64_t number;
  OXL_TRY(oxl_idle_debugger(call, d));
  OXL_TRY(oxl_word_integer(word, "a breakpoint's number", 1, INT32_MAX, &number, call->err));
  *b = oxl_debugger_find_breakpoint(*d, (int)number);
  return *b ? OXL_OK : oxl_refuse(call, "there is no breakpoint %" PRId64, number);
}

typedef enum { ENABLE, DISABLE, REMOVE } change;

/* Those that are named, or else all. */
static oxl_status change_breakpoints(oxl_request *call, change what) {
  oxl_debugger *d;
  oxl_breakpoint *b;
  OXL_TRY(oxl_idle_debugger(call, &d));
  for (size_t i = 0; i < call->argument_count; i++)
    OXL_TRY(find_breakpoint(call, &call->arguments[i], &d, &b));
  size_t end = 0, count = 0;
  while (oxl_debugger_breakpoint(d, end)) end++;
  while (end--) { /* From the last, so that removing all moves none. */
    b = oxl_debugger_breakpoint(d, end);
    bool is_meant = !call->argument_count;
    for (size_t k = 0; k < call->argument_count; k++)
      is_meant |= strtol(call->arguments[k].text, NULL, 10) == b->number;
    if (!is_meant) continue;
    count++;
    b->disabled = what == DISABLE;
    if (what == REMOVE) oxl_debugger_remove_breakpoint(d, b);
  }
  oxl_say(call, "%s %zu breakpoint%s", (const char *[]){"Enabled", "Disabled", "Deleted"}[what],
          count, oxl_plural(count));
  return reply_with_list(call, d);
}

oxl_status oxl_command_unbreak(oxl_request *call) { return change_breakpoints(call, REMOVE); }
oxl_status oxl_command_enable(oxl_request *call) { return change_breakpoints(call, ENABLE); }
oxl_status oxl_command_disable(oxl_request *call) { return change_breakpoints(call, DISABLE); }

oxl_status oxl_command_condition(oxl_request *call) {
  oxl_debugger *d;
  oxl_breakpoint *b;
  OXL_TRY(find_breakpoint(call, call->arguments, &d, &b));
  if (call->argument_count > 1) {
    OXL_TRY(read_condition(call, d, 1, b));
  } else if (b->kind == OXL_BREAK_CONDITION) {
    return oxl_refuse(call, "breakpoint %d is nothing but its condition", b->number);
  } else {
    b->condition = NULL;
    b->condition_text = NULL;
  }
  say_breakpoint(call, b);
  return reply_with_list(call, d);
}

oxl_status oxl_command_ignore(oxl_request *call) {
  oxl_debugger *d;
  oxl_breakpoint *b;
  int64_t count;
  OXL_TRY(find_breakpoint(call, call->arguments, &d, &b));
  OXL_TRY(oxl_word_integer(&call->arguments[1], "COUNT", 0, INT64_MAX, &count, call->err));
  b->ignored = count;
  say_breakpoint(call, b);
  return reply_with_list(call, d);
}

oxl_status oxl_command_breakpoints(oxl_request *call) {
  oxl_debugger *d;
  OXL_TRY(oxl_idle_debugger(call, &d));
  for (size_t i = 0; oxl_debugger_breakpoint(d, i); i++)
    say_breakpoint(call, oxl_debugger_breakpoint(d, i));
  if (!oxl_debugger_breakpoint(d, 0)) oxl_say(call, "There are no breakpoints");
  return reply_with_list(call, d);
}

static oxl_status mark_named(const oxl_request *call, const oxl_word *word, bool *marks) {
  if (!word->plain || *word->text != '#') {
    oxl_breakpoint b;
    OXL_TRY(read_nodes(call, word, false, &b));
    mark_covered(call->workspace, &b, marks);
    return OXL_OK;
  }
  oxl_node_list nodes = {0};
  oxl_status status = oxl_lookup_nodes(call, word, &nodes);
  for (size_t i = 0; i < nodes.count; i++) marks[nodes.items[i]->id] = true;
  oxl_free((void *)nodes.items);
  return status;
}

oxl_status oxl_command_float32(oxl_request *call) {
  oxl_workspace *workspace = call->workspace;
  size_t node_count = workspace->model->node_count;
  bool *chosen = OXL_NEW(call->scratch, bool, 2 * node_count), *was_sound = chosen + node_count;
  if (!chosen) return oxl_no_memory(call->err);
  for (size_t i = 0; i < call->argument_count; i++)
    OXL_TRY(mark_named(call, &call->arguments[i], chosen));
  for (size_t id = 0; id < node_count; id++)
    was_sound[id] = chosen[id] && !oxl_facts_problem(workspace->facts, workspace->nodes.items[id]);
  oxl_widening done;
  OXL_TRY(oxl_widen_nodes(workspace->model, workspace->facts, chosen, &done, call->err));
  if (!done.nodes) return oxl_refuse(call, "none of those is an operator that reads float16");
  OXL_TRY(oxl_catch_up(call));
  for (size_t id = 0; id < node_count; id++) {
    const oxl_node *node = workspace->nodes.items[id];
    const char *problem =
        was_sound[id] && !node->removed ? oxl_facts_problem(workspace->facts, node) : NULL;
    if (problem)
      return oxl_refuse(call, "%s cannot work in float32: %s", oxl_node_label(node).text, problem);
  }
  oxl_say(call, "%zu node%s now work%s in float32, with %zu new cast%s", done.nodes,
          oxl_plural(done.nodes), done.nodes == 1 ? "s" : "", done.casts, oxl_plural(done.casts));
  return OXL_OK;
}
