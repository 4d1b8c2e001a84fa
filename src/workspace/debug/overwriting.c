/* Putting other numbers in a run's values. */
#include <inttypes.h>
#include <math.h>

#include "tools/inputs.h"
#include "tools/statistics.h"
#include "workspace/debug/debugging.h"

json_t *oxl_describe_overwrites(const oxl_request *call, const oxl_debugger *d) {
  json_t *list = json_array();
  const oxl_value *value;
  int64_t iteration;
  for (size_t i = 0; (value = oxl_debugger_overwritten(d, i, &iteration)); i++)
    oxl_json_append(&list, json_pack("{s:o, s:I}", "value", oxl_value_link(call->workspace, value),
                                     "iteration", (json_int_t)iteration));
  return list;
}

static void append_node_word(oxl_text *text, const oxl_node *node) {
  oxl_text_printf(text, " ");
  if (node->name && *node->name)
    oxl_append_name(text, node->name);
  else
    oxl_text_printf(text, "#%u", node->id);
}

void oxl_tell_of_widening(const oxl_request *call, const oxl_debugger *d) {
  if (!oxl_debugger_widened_node(d, 0)) return;
  oxl_text text = {0};
  oxl_text_printf(&text,
                  "Some nodes had to work in float32. This makes that part of the model: float32");
  for (size_t i = 0; oxl_debugger_widened_node(d, i); i++)
    append_node_word(&text, oxl_debugger_widened_node(d, i));
  oxl_say_and_free(call, &text);
}

/* The first '=' that is outside quotes and brackets, and no part of a comparison; or NULL. */
static const char *find_assignment(const char *text) {
  int depth = 0;
  for (const char *at = text; *at; at++) {
    if (*at == '"' || *at == '\'') {
      if (!(at = strchr(at + 1, *at))) return NULL;
    }
    depth += (strchr("[(", *at) != NULL) - (strchr("])", *at) != NULL);
    if (!depth && *at == '=' && at > text && at[1] != '=' && !strchr("<>!=", at[-1])) return at;
  }
  return NULL;
}

static oxl_status split(const oxl_request *call, const char **target, const char **source) {
  const char *all = oxl_text_from(call, 0), *sign = find_assignment(all);
  const oxl_word *words = call->arguments;
  *target = oxl_arena_string(call->scratch, all, sign ? (size_t)(sign - all) : words->typed_size);
  *source = sign ? sign + 1 : oxl_text_from(call, 1);
  if (!sign && call->argument_count > 2 && call->argument_count <= 4 &&
      oxl_word_is(&words[1], "from")) {
    oxl_text text = {0};
    for (size_t i = 2; i < call->argument_count; i++) {
      oxl_text_printf(&text, i == 2 ? "file(" : ", ");
      oxl_quote_word(&text, words[i].text, strlen(words[i].text));
    }
    oxl_text_printf(&text, ")");
    *source = text.failed ? NULL : oxl_arena_string(call->scratch, text.data, text.size);
    oxl_text_free(&text);
  }
  return *target && *source ? OXL_OK : oxl_no_memory(call->err);
}

static bool overflows_float16(const oxl_tensor *tensor) {
  oxl_statistics s = oxl_tensor_statistics(tensor);
  return fmax(-s.min, s.max) >= OXL_FLOAT16_OVERFLOW;
}

/* Makes `given` what the value is to be. */
static oxl_status fit(const oxl_request *call, const oxl_expression *target, const oxl_look *old,
                      const oxl_expression_scope *scope, oxl_datum *given, bool *widened) {
  const oxl_tensor *like = &old->datum.tensor;
  bool is_sliced;
  oxl_expression_target(target, &is_sliced);
  if (given->kind != old->datum.kind || (is_sliced && given->kind != OXL_TENSOR))
    return oxl_refuse(call, "%s cannot take the place of %s", oxl_datum_label(given).text,
                      oxl_datum_label(&old->datum).text);
  if (given->kind != OXL_TENSOR) return OXL_OK;
  bool is_half = like->dtype == OXL_F16 || old->widened;
  *widened = is_half && ((is_sliced && old->widened) || overflows_float16(&given->tensor));
  oxl_dtype dtype = *widened ? OXL_F32 : is_half ? OXL_F16 : like->dtype;
  OXL_TRY(oxl_change_dtype(call, &given->tensor, dtype));
  if (!is_sliced && oxl_shape_equal(&given->tensor.shape, &like->shape)) return OXL_OK;
  oxl_tensor whole;
  OXL_TRY(oxl_expression_assign(target, scope, &given->tensor, dtype, &whole, call->err));
  oxl_datum_release(given);
  *given = oxl_datum_of(whole);
  return OXL_OK;
}

static oxl_status overwrite(oxl_request *call, oxl_debugger *d, oxl_evaluator_state *state,
                            oxl_look *look) {
  const char *target_text, *source_text;
  const oxl_expression *target;
  bool is_sliced, widened = false;
  OXL_TRY(split(call, &target_text, &source_text));
  OXL_TRY(oxl_read_expression(call, target_text, false, call->scratch, &target));
  const oxl_value *value = oxl_expression_target(target, &is_sliced);
  if (oxl_expression_targets_subject(target)) value = oxl_debugger_scope(d).subject;
  if (!value) return oxl_refuse(call, "only a value, or a slice of one, can be overwritten");
  OXL_TRY(oxl_debugger_look(d, value, true, look, call->err));
  state->usual_name = value->name;
  OXL_TRY(oxl_evaluate_text(state, source_text));
  oxl_expression_scope scope = oxl_debugger_scope(d);
  OXL_TRY(fit(call, target, look, &scope, &state->look.datum, &widened));
  OXL_TRY(oxl_debugger_overwrite(d, value, &state->look.datum, widened, call->err));
  oxl_text text = {0};
  oxl_append_name(&text, value->name);
  oxl_text_printf(&text, ": ");
  oxl_append_summary(
      &text, &(oxl_look){state->look.datum, .overwritten = true, .iteration = look->iteration});
  oxl_say_and_free(call, &text);
  if (widened)
    oxl_say(
        call,
        "It is too large for float16, so nodes that read it work in float32 until a result fits");
  call->workspace->run_count++;
  return oxl_command_status(call);
}

oxl_status oxl_command_overwrite(oxl_request *call) {
  oxl_debugger *d;
  oxl_evaluator_state state = {call};
  oxl_look old = {0};
  OXL_TRY(oxl_idle_debugger(call, &d));
  oxl_status status = overwrite(call, d, &state, &old);
  oxl_datum_release(&state.look.datum);
  oxl_datum_release(&old.datum);
  return status;
}

oxl_status oxl_command_restore(oxl_request *call) {
  oxl_debugger *d;
  const oxl_value *value = NULL;
  size_t count;
  OXL_TRY(oxl_idle_debugger(call, &d));
  if (call->argument_count) OXL_TRY(oxl_find_run_value(call, call->arguments, &value));
  OXL_TRY(oxl_debugger_restore(d, value, &count, call->err));
  if (value && !count) return oxl_refuse(call, "'%.200s' is not overwritten", value->name);
  oxl_say(call, "Took back %zu overwrite%s", count, oxl_plural(count));
  call->workspace->run_count++;
  return oxl_command_status(call);
}

oxl_status oxl_command_overwrites(oxl_request *call) {
  oxl_debugger *d;
  const oxl_value *value;
  int64_t iteration;
  OXL_TRY(oxl_idle_debugger(call, &d));
  OXL_TRY(oxl_command_status(call));
  for (size_t i = 0; (value = oxl_debugger_overwritten(d, i, &iteration)); i++) {
    oxl_text text = {0};
    oxl_append_name(&text, value->name);
    oxl_append_marks(&text, &(oxl_look){.iteration = iteration});
    oxl_say_and_free(call, &text);
  }
  if (!oxl_debugger_overwritten(d, 0, &iteration)) oxl_say(call, "Nothing is overwritten");
  oxl_tell_of_widening(call, d);
  return OXL_OK;
}
