#include "tools/second_run.h"

#include "tools/debug/core.h"
#include "tools/inputs.h"

static oxl_status copy_inputs(oxl_debugger *first, const oxl_model *other, oxl_data_set *inputs,
                              oxl_error *err) {
  for (size_t i = 0; i < other->graph->input_count; i++) {
    const oxl_value *input = other->graph->inputs[i];
    const oxl_value *ours = oxl_input_named(first->model, input->name);
    const oxl_cell *cell = ours ? oxl_find_cell(first, first->root, ours) : NULL;
    oxl_datum datum;
    if (!cell || !cell->kept) {
      if (input->initializer) continue;
      return oxl_fail(err, OXL_BAD_INPUT, "this run has no input '%.200s' to give it", input->name);
    }
    OXL_TRY(oxl_datum_keep(&datum, &cell->datum, err));
    OXL_TRY(oxl_data_set_add(inputs, input->name, &datum, err));
    OXL_TRY(oxl_fit_input(input, &inputs->items[inputs->count - 1].datum, err));
  }
  return OXL_OK;
}

/* Two branches may both use the name. Then the one with the name of our own graph is meant. */
static const oxl_value *find_anywhere(const oxl_model *model, const char *name,
                                      const oxl_graph *like) {
  const oxl_value *found = oxl_graph_find_value(model->graph, name);
  for (const oxl_graph *graph = model->last_graph; graph; graph = graph->made_before) {
    const oxl_value *value = oxl_graph_find_value(graph, name);
    bool is_alike = graph->name && like->name && !strcmp(graph->name, like->name);
    if (value && (!found || is_alike)) found = value;
  }
  return found;
}

static oxl_status take(oxl_debugger *first, oxl_debugger *second, const char *name,
                       oxl_data_set *inputs, oxl_datum *datum, oxl_error *err) {
  const oxl_value *value = find_anywhere(second->model, name, first->top->survey->graph);
  if (!value) return oxl_fail(err, OXL_BAD_INPUT, "it has no value '%.200s'", name);
  OXL_TRY(copy_inputs(first, second->model, inputs, err));
  OXL_TRY(oxl_debugger_start(second, inputs->items, inputs->count, err));
  /* Every value then counts as reached, and only what this one needs is computed. */
  second->root->at = second->root->survey->count;
  int64_t iterations[OXL_DEEPEST_PLACE], *outermost = iterations + OXL_DEEPEST_PLACE;
  for (const oxl_frame *frame = first->top; frame->parent; frame = frame->parent)
    if (frame->owner->iterates) *--outermost = frame->iteration;
  oxl_look look;
  OXL_TRY(oxl_debugger_look_in(second, value, outermost,
                               (size_t)(iterations + OXL_DEEPEST_PLACE - outermost), &look, err));
  oxl_status status = oxl_datum_keep(datum, &look.datum, err);
  oxl_datum_release(&look.datum);
  return status;
}

oxl_status oxl_value_in_second_run(oxl_debugger *first, const oxl_model *other, const char *name,
                                   oxl_datum *datum, oxl_error *err) {
  if (!first->halt.reason)
    return oxl_fail(err, OXL_BAD_USAGE, "it takes its inputs from a run; 'start' begins one");
  OXL_TRY(oxl_settle(first, true, err));
  oxl_debugger *second;
  oxl_data_set inputs = {0};
  OXL_TRY(oxl_debugger_create(other, first->should_stop, first->stop_context, &second, err));
  second->budget = 0;
  oxl_status status = take(first, second, name, &inputs, datum, err);
  oxl_debugger_free(second);
  oxl_data_set_free(&inputs);
  return status;
}
