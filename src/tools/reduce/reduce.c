#include "tools/reduce/reducer.h"

static int64_t count_nodes(const oxl_graph *graph) {
  int64_t count = 0;
  for (const oxl_node *node = graph->first; node; node = node->next, count++)
    OXL_EACH_SUBGRAPH(inner, node) { count += count_nodes(inner); }
  return count;
}

/* A comparison cuts its first fault out, so that is the case. */
static oxl_status take_difference(const oxl_reduce_options *options, oxl_reduction *result,
                                  oxl_error *err) {
  const oxl_divergence *fault = result->comparison.fault;
  result->symptom = OXL_DIFFERS;
  result->side = OXL_CANDIDATE;
  if (!fault)
    return oxl_fail(err, OXL_BAD_USAGE,
                    "there is nothing to reduce: the model runs, and the two sides match. Say what "
                    "goes wrong with a second model, --backends, --against or a command");
  for (; fault->inside; fault = fault->inside->fault)
    oxl_text_printf(&result->place, "%s%s of %s", result->place.size ? ", and there " : "",
                    fault->place, oxl_node_label(fault->node).text);
  oxl_text_printf(&result->what, "in '%s'%s%s", fault->row->values[1]->name,
                  fault->row->detail ? ", " : "", fault->row->detail ? fault->row->detail : "");
  result->part = &fault->parts[OXL_CANDIDATE];
  result->expected = &fault->expected;
  if (options->sides.saved || options->sides.models[0] == options->sides.models[1]) return OXL_OK;
  result->reference = &fault->parts[OXL_REFERENCE];
  return oxl_declare_outputs(result->reference->model, result->expected, err);
}

/* A comparison runs the engine in this process, so it is first tried in another. */
static oxl_status try_the_engine(const oxl_reduce_options *options, oxl_reduction *result, int side,
                                 bool *fails, oxl_error *err) {
  const oxl_compare_options *sides = &options->sides;
  const oxl_backend *backend = sides->backends[side];
  if (!backend || strcmp(oxl_backend_settings(backend)->name, "native") != 0) return OXL_OK;
  oxl_data_set inputs = {0};
  const oxl_model *first = sides->models[sides->saved != NULL];
  oxl_status status = oxl_carry_inputs(first, sides->models[side], sides->inputs, &inputs, err);
  if (status == OXL_OK) status = oxl_reduce_failure(options, result, side, &inputs, fails, err);
  oxl_data_set_free(&inputs);
  return status;
}

static oxl_status find_case(const oxl_reduce_options *options, oxl_reduction *result,
                            oxl_error *err) {
  bool fails = false;
  if (options->command) {
    OXL_TRY(oxl_reduce_failure(options, result, 1, options->sides.inputs, &fails, err));
    return fails ? OXL_OK
                 : oxl_fail(err, OXL_BAD_USAGE,
                            "there is nothing to reduce: the command succeeds on the whole model");
  }
  for (int side = 0; side < 2 && !fails; side++)
    OXL_TRY(try_the_engine(options, result, side, &fails, err));
  if (fails) return OXL_OK;
  oxl_status status = oxl_compare(&options->sides, &result->comparison, err);
  result->trials += result->comparison.run_count;
  if (status == OXL_OK) return take_difference(options, result, err);
  int side = !result->comparison.cannot_run[0];
  if (!result->comparison.cannot_run[side]) return status;
  oxl_error why = *err;
  OXL_TRY(oxl_reduce_failure(options, result, side,
                             side ? &result->comparison.inputs : options->sides.inputs, &fails,
                             err));
  return fails ? OXL_OK
               : oxl_fail(err, status, "the failure did not come again: %.1900s", why.message);
}

oxl_status oxl_reduce_model(const oxl_reduce_options *options, oxl_reduction *result,
                            oxl_error *err) {
  *result = (oxl_reduction){0};
  OXL_TRY(find_case(options, result, err));
  result->nodes_before = count_nodes(options->sides.models[result->side]->graph);
  result->nodes_after = count_nodes(result->part->model->graph);
  return oxl_declare_outputs(result->part->model, result->expected, err);
}

void oxl_reduction_free(oxl_reduction *result) {
  for (size_t i = result->parts.count; i-- > 0;) {
    oxl_part_free(result->parts.items[i]);
    oxl_free(result->parts.items[i]);
  }
  oxl_free((void *)result->parts.items);
  oxl_comparison_free(&result->comparison);
  oxl_data_set_free(&result->results);
  oxl_text_free(&result->what);
  oxl_text_free(&result->place);
  *result = (oxl_reduction){0};
}

json_t *oxl_reduction_json(const oxl_reduction *result) {
  static const char *const symptoms[] = {"difference", "failure", "command"};
  json_t *nodes = json_array();
  for (const oxl_node *node = result->part->model->graph->first; node; node = node->next)
    oxl_json_append(&nodes, json_pack("{so so}", "node", oxl_json_string(oxl_node_handle(node)),
                                      "operator", oxl_json_string(node->op_type)));
  return json_pack("{ss so sI sI so so sI sI sb sb}", "symptom", symptoms[result->symptom], "what",
                   oxl_json_string(oxl_text_string(&result->what)), "nodes_before",
                   (json_int_t)result->nodes_before, "nodes_after", (json_int_t)result->nodes_after,
                   "nodes", nodes, "from", oxl_json_string(result->place.data), "trials",
                   (json_int_t)result->trials, "made_up_inputs", (json_int_t)result->made_up_inputs,
                   "has_outputs", result->expected->count > 0, "has_reference",
                   result->reference != NULL);
}
