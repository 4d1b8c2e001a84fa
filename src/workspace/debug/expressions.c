/* What expressions mean in a workspace: its names, its run, and files. */
#include "formats/tensor_file.h"
#include "tools/load.h"
#include "tools/second_run.h"
#include "workspace/debug/debugging.h"

const char *oxl_text_from(const oxl_request *call, size_t argument) {
  if (argument >= call->argument_count) return "";
  const char *start = call->arguments[argument].typed;
  const oxl_word *last = &call->arguments[call->argument_count - 1];
  const char *text =
      oxl_arena_string(call->scratch, start, (size_t)(last->typed + last->typed_size - start));
  call->reply->failed |= !text;
  return text ? text : "";
}

/* NULL before the first run. */
static oxl_status find_place(const oxl_request *call, oxl_place **place) {
  oxl_debugger *d;
  *place = NULL;
  OXL_TRY(oxl_idle_debugger(call, &d));
  if (!oxl_debugger_halt(d)->reason) return OXL_OK;
  if (!(*place = OXL_NEW(call->scratch, oxl_place, 1))) return oxl_no_memory(call->err);
  return oxl_debugger_place(d, true, *place, call->err);
}

static const oxl_value *value_nearby(const oxl_place *place, const oxl_word *word) {
  const oxl_value *value = NULL;
  for (int i = place ? place->depth : 0; i > 0 && !value && (word->quoted || *word->text != '#');
       i--)
    value = oxl_graph_find_value(place->levels[i].graph, word->text);
  return value;
}

oxl_status oxl_find_run_value(const oxl_request *call, const oxl_word *word,
                              const oxl_value **value) {
  oxl_place *place;
  OXL_TRY(find_place(call, &place));
  if ((*value = value_nearby(place, word))) return OXL_OK;
  return oxl_lookup_value(call, word, value, NULL);
}

oxl_status oxl_find_run_node(const oxl_request *call, const oxl_word *word, const oxl_node **node) {
  oxl_place *place;
  OXL_TRY(find_place(call, &place));
  const oxl_graph *graph = place && place->depth ? place->levels[place->depth].graph : NULL;
  for (*node = graph ? graph->first : NULL; *node; *node = (*node)->next)
    if ((*node)->name && !strcmp((*node)->name, word->text)) return OXL_OK;
  return oxl_lookup_node(call, word, node);
}

typedef struct {
  const oxl_request *call;
  oxl_place *place;
} finder;

static oxl_status find(void *context, const char *name, bool quoted, const oxl_value **value,
                       oxl_error *err) {
  (void)err;
  const finder *f = context;
  oxl_word word = {name, quoted};
  if ((*value = value_nearby(f->place, &word)) || oxl_names_no_value(f->call, &word)) return OXL_OK;
  oxl_status status = oxl_lookup_value(f->call, &word, value, NULL);
  return *name == '#' && !quoted ? OXL_OK : status;
}

oxl_status oxl_read_expression(const oxl_request *call, const char *text, bool is_condition,
                               oxl_arena *arena, const oxl_expression **expression) {
  finder f = {call};
  OXL_TRY(find_place(call, &f.place));
  return oxl_expression_parse(text, &(oxl_expression_names){find, &f, is_condition}, arena,
                              expression, call->err);
}

/* ---- Evaluating ---- */

static oxl_status fetch_next_input(const oxl_request *call, const oxl_value *input,
                                   oxl_datum *datum) {
  oxl_data_set inputs = {0};
  oxl_status status = oxl_feeds_gather(call, &inputs);
  if (status == OXL_OK)
    status = oxl_datum_keep(datum, &oxl_data_set_find(&inputs, input->name)->datum, call->err);
  oxl_data_set_free(&inputs);
  return status;
}

static oxl_status fetch(void *context, const oxl_value *value, oxl_datum *datum, oxl_error *err) {
  oxl_evaluator_state *state = context;
  const oxl_workspace *workspace = state->call->workspace;
  if (!oxl_debugger_halt(workspace->debugger)->reason && value->is_input && !value->initializer &&
      value->graph == workspace->model->graph)
    return fetch_next_input(state->call, value, datum);
  const oxl_tensor *stored = NULL;
  oxl_look look;
  oxl_status status = oxl_debugger_look(workspace->debugger, value, true, &look, err);
  if (status == OXL_NOT_KNOWN) OXL_TRY(oxl_stored_tensor(workspace, value, &stored, err));
  if (stored)
    return *datum = oxl_datum_of((oxl_tensor){stored->dtype, stored->shape, stored->data}), OXL_OK;
  OXL_TRY(status);
  state->look.recomputed |= look.recomputed;
  state->look.overwritten |= look.overwritten;
  state->look.widened |= look.widened;
  if (look.iteration >= 0) state->look.iteration = look.iteration;
  *datum = look.datum;
  return OXL_OK;
}

static oxl_status load_from_model(const oxl_request *call, const char *path, const char *name,
                                  oxl_datum *datum) {
  if (!name)
    return oxl_refuse(call, "name the value to take from the model: file(\"%.200s\", \"NAME\")",
                      path);
  oxl_model *other;
  OXL_TRY(oxl_load_model(path, NULL, &other, call->err));
  oxl_status status =
      oxl_value_in_second_run(call->workspace->debugger, other, name, datum, call->err);
  oxl_model_free(other);
  return status == OXL_OK ? status : oxl_context(call->err, OXL_BAD_INPUT, "'%s'", path);
}

static oxl_status load(void *context, const char *path, const char *name, oxl_datum *datum,
                       oxl_error *err) {
  const oxl_evaluator_state *state = context;
  const char *wanted = name ? name : state->usual_name;
  OXL_TRY(oxl_check_path(state->call, path, OXL_TO_READ));
  if (!oxl_is_tensor_file_name(path)) return load_from_model(state->call, path, wanted, datum);
  oxl_data_set set = {0};
  oxl_status status = oxl_tensor_file_load(path, &(oxl_reading){0}, &set, err);
  const oxl_named_datum *found = wanted ? oxl_data_set_find(&set, wanted) : NULL;
  if (!found && set.count == 1 && (!name || !*set.items->name)) found = set.items;
  if (status == OXL_OK && !found)
    status = wanted
                 ? oxl_fail(err, OXL_BAD_INPUT, "'%s' has no value '%.200s'", path, wanted)
                 : oxl_fail(err, OXL_BAD_INPUT, "'%s' holds %zu values; name one", path, set.count);
  if (status == OXL_OK) status = oxl_datum_keep(datum, &found->datum, err);
  oxl_data_set_free(&set);
  return status;
}

oxl_expression_scope oxl_scope_for(oxl_evaluator_state *state) {
  oxl_expression_scope scope = oxl_debugger_scope(state->call->workspace->debugger);
  state->look.iteration = -1;
  return (oxl_expression_scope){fetch, load, state, scope.subject, scope.iteration};
}

oxl_status oxl_evaluate_text(oxl_evaluator_state *state, const char *text) {
  const oxl_request *call = state->call;
  const oxl_expression *expression;
  OXL_TRY(oxl_read_expression(call, text, false, call->scratch, &expression));
  oxl_expression_scope scope = oxl_scope_for(state);
  return oxl_expression_evaluate(expression, &scope, &state->look.datum, call->err);
}
