/* The commands that take an expression and show, check or save it. */
#include <inttypes.h>
#include <math.h>

#include "formats/tensor_file.h"
#include "tools/statistics.h"
#include "workspace/debug/debugging.h"

enum { MOST_IN_REPLY = 1000 };

typedef oxl_status shower(const oxl_request *call, const char *text, const oxl_look *look);

/* With no expression, it is the result of the node where the run has stopped. */
static oxl_status show(const oxl_request *call, shower *how) {
  const char *text = call->argument_count ? oxl_text_from(call, 0) : "$";
  oxl_evaluator_state state = {call};
  oxl_status status = oxl_evaluate_text(&state, text);
  if (status == OXL_OK) {
    oxl_reply_set(call->reply, "type", oxl_json_text(oxl_datum_label(&state.look.datum).text));
    oxl_reply_merge(call->reply, oxl_describe_marks(&state.look));
    status = how(call, text, &state.look);
  }
  oxl_datum_release(&state.look.datum);
  return status;
}

static void say_heading(const oxl_request *call, const char *text, const oxl_look *look) {
  oxl_text line = {0};
  oxl_text_printf(&line, "%s: %s", text, oxl_datum_label(&look->datum).text);
  oxl_append_marks(&line, look);
  oxl_say_and_free(call, &line);
}

static oxl_status print(const oxl_request *call, const char *text, const oxl_look *look) {
  const oxl_tensor *tensor = &look->datum.tensor;
  if (look->datum.kind == OXL_TENSOR && !tensor->shape.rank) {
    oxl_text line = {0};
    oxl_text_printf(&line, "%s = ", text);
    oxl_append_element(&line, tensor, 0);
    oxl_append_marks(&line, look);
    oxl_say_and_free(call, &line);
  } else {
    say_heading(call, text, look);
    oxl_say_elements(call, &look->datum, 0);
  }
  if (!oxl_dtype_is_numeric(tensor->dtype)) return OXL_OK;
  json_t *shape = oxl_json_integers(tensor->shape.dims, tensor->shape.rank),
         *numbers = json_array();
  for (int64_t i = 0; i < oxl_tensor_count(tensor) && i < MOST_IN_REPLY; i++)
    oxl_json_append(&numbers, oxl_json_number(oxl_tensor_double(tensor, i)));
  oxl_reply_merge(call->reply, json_pack("{s:o, s:o}", "shape", shape, "numbers", numbers));
  return OXL_OK;
}

static oxl_status begin_on_numbers(const oxl_request *call, const char *text,
                                   const oxl_look *look) {
  const oxl_tensor *tensor = &look->datum.tensor;
  if (!oxl_dtype_is_numeric(tensor->dtype) || !oxl_tensor_count(tensor))
    return oxl_refuse(call, "'%.200s' is %s, which has no real numbers to show", text,
                      oxl_datum_label(&look->datum).text);
  say_heading(call, text, look);
  oxl_reply_set(call->reply, "tensor", oxl_describe_tensor(tensor));
  return OXL_OK;
}

static void say_extreme(const oxl_request *call, const char *name, const oxl_tensor *tensor,
                        int64_t at) {
  oxl_text line = {0};
  oxl_text_printf(&line, "  %-10s ", name);
  oxl_append_element(&line, tensor, at);
  oxl_text_printf(&line, " at %s", oxl_index_label(&tensor->shape, at).text);
  oxl_say_and_free(call, &line);
}

static oxl_status tell_statistics(const oxl_request *call, const char *text, const oxl_look *look) {
  OXL_TRY(begin_on_numbers(call, text, look));
  const oxl_tensor *tensor = &look->datum.tensor;
  oxl_statistics s = oxl_tensor_statistics(tensor);
  if (s.finite) {
    say_extreme(call, "min", tensor, s.min_at);
    say_extreme(call, "max", tensor, s.max_at);
    oxl_say(call, "  mean       %.7g", s.mean);
    oxl_say(call, "  deviation  %.7g", s.deviation);
  }
  oxl_say(call, "  elements   %" PRId64 ": %" PRId64 " zero, %" PRId64 " NaN, %" PRId64 " infinite",
          s.count, s.zeros, s.nans, s.infinities);
  return OXL_OK;
}

static oxl_status draw_histogram(const oxl_request *call, const char *text, const oxl_look *look) {
  OXL_TRY(begin_on_numbers(call, text, look));
  oxl_say_histogram(call, &look->datum.tensor);
  return OXL_OK;
}

static oxl_status draw_heat_map(const oxl_request *call, const char *text, const oxl_look *look) {
  OXL_TRY(begin_on_numbers(call, text, look));
  oxl_say_heat_map(call, &look->datum.tensor);
  return OXL_OK;
}

oxl_status oxl_command_print(oxl_request *call) { return show(call, print); }
oxl_status oxl_command_stats(oxl_request *call) { return show(call, tell_statistics); }
oxl_status oxl_command_histogram(oxl_request *call) { return show(call, draw_histogram); }
oxl_status oxl_command_heat(oxl_request *call) { return show(call, draw_heat_map); }

/* One that means nothing where the run is now is left out. */
void oxl_show_displays(const oxl_request *call, size_t first) {
  for (size_t i = first; i < call->workspace->displays.count; i++) {
    oxl_evaluator_state state = {call};
    oxl_text line = {0};
    if (oxl_evaluate_text(&state, call->workspace->displays.items[i]) != OXL_OK) continue;
    oxl_text_printf(&line, "%zu: %s = ", i + 1, call->workspace->displays.items[i]);
    oxl_append_summary(&line, &state.look);
    oxl_say_and_free(call, &line);
    oxl_datum_release(&state.look.datum);
  }
}

oxl_status oxl_command_display(oxl_request *call) {
  oxl_workspace *workspace = call->workspace;
  const char *text = oxl_text_from(call, 0);
  const oxl_expression *expression;
  OXL_TRY(oxl_read_expression(call, text, false, call->scratch, &expression));
  text = oxl_arena_text(&workspace->arena, text);
  if (!text || !OXL_PUSH(&workspace->displays, text)) return oxl_no_memory(call->err);
  oxl_say(call, "Each stop will show %s", text);
  oxl_show_displays(call, workspace->displays.count - 1);
  return OXL_OK;
}

oxl_status oxl_command_undisplay(oxl_request *call) {
  const char **items = call->workspace->displays.items;
  size_t *count = &call->workspace->displays.count;
  int64_t number;
  if (!*count) return oxl_refuse(call, "nothing is displayed");
  if (call->argument_count) {
    OXL_TRY(oxl_word_integer(call->arguments, "NUMBER", 1, (int64_t)*count, &number, call->err));
    for (size_t i = (size_t)number; i < *count; i++) items[i - 1] = items[i];
  }
  *count = call->argument_count ? *count - 1 : 0;
  oxl_say(call, "Each stop will show %zu expression%s", *count, oxl_plural(*count));
  return OXL_OK;
}

/* ---- Assertions ---- */

static void append_sides(oxl_text *why, const oxl_expression *e,
                         const oxl_expression_scope *scope) {
  const oxl_expression *sides[2];
  for (int i = 0; i < 2 && oxl_expression_sides(e, sides); i++) {
    oxl_datum side;
    if (oxl_expression_evaluate(sides[i], scope, &side, &(oxl_error){0}) != OXL_OK) return;
    oxl_text_printf(why, i ? " and " : "the two sides are ");
    if (side.kind == OXL_TENSOR && oxl_tensor_count(&side.tensor) == 1)
      oxl_append_element(why, &side.tensor, 0);
    oxl_datum_release(&side);
  }
}

/* What the run has not computed does not hold. */
static oxl_status check(const oxl_request *call, const char *text, bool *holds, oxl_text *why) {
  oxl_debugger *d;
  OXL_TRY(oxl_idle_debugger(call, &d));
  if (!strcmp(text, "finished") || !strcmp(text, "stopped")) {
    oxl_halt_reason reason = oxl_debugger_halt(d)->reason;
    *holds = reason == (*text == 'f' ? OXL_FINISHED : OXL_AT_BREAKPOINT);
    return OXL_OK;
  }
  const oxl_expression *expression;
  oxl_evaluator_state state = {call};
  int64_t true_count, count;
  OXL_TRY(oxl_read_expression(call, text, false, call->scratch, &expression));
  oxl_expression_scope scope = oxl_scope_for(&state);
  oxl_status status = oxl_expression_test(expression, &scope, &true_count, &count, call->err);
  *holds = status == OXL_OK && true_count == count;
  if (status == OXL_NOT_KNOWN) return oxl_text_printf(why, "%s", call->err->message), OXL_OK;
  OXL_TRY(status);
  if (!*holds && count > 1)
    oxl_text_printf(why, "it is false for %" PRId64 " of %" PRId64 " elements", count - true_count,
                    count);
  else if (!*holds)
    append_sides(why, expression, &scope);
  return OXL_OK;
}

oxl_status oxl_command_assert(oxl_request *call) {
  const char *text = oxl_text_from(call, 0);
  oxl_text why = {0};
  bool holds = false;
  OXL_TRY(check(call, text, &holds, &why));
  oxl_say(call, "Assertion %s: %s%s%s", holds ? "holds" : "failed", text, why.size ? "; " : "",
          oxl_text_string(&why));
  oxl_text_free(&why);
  oxl_reply_set(call->reply, "holds", json_boolean(holds));
  return OXL_OK;
}

/* ---- Saving ---- */

oxl_status oxl_command_dump(oxl_request *call) {
  const char *path = call->arguments[--call->argument_count].text, *text = oxl_text_from(call, 0);
  OXL_TRY(oxl_check_path(call, path, OXL_TO_WRITE));
  const oxl_expression *expression;
  bool is_sliced;
  OXL_TRY(oxl_read_expression(call, text, false, call->scratch, &expression));
  const oxl_value *value = oxl_expression_target(expression, &is_sliced);
  oxl_evaluator_state state = {call};
  oxl_status status = oxl_evaluate_text(&state, text);
  oxl_named_datum named = {value ? value->name : text, state.look.datum};
  if (status == OXL_OK) status = oxl_tensor_file_save(path, OXL_NESTED_LISTS, &named, 1, call->err);
  if (status == OXL_OK)
    oxl_say(call, "Wrote %s, %s, to %s", text, oxl_datum_label(&named.datum).text, path);
  oxl_datum_release(&state.look.datum);
  return status;
}
