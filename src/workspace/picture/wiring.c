/* What gestures need beyond the editing commands. */
#include "workspace/building/layers.h"
#include "workspace/picture/picture.h"

static oxl_status erase_ends(oxl_request *call, const oxl_choice *choice, bool outputs) {
  const oxl_graph *graph = choice->graph;
  size_t total = outputs ? graph->output_count : graph->input_count, kept = 0;
  const oxl_value **values = OXL_NEW(call->scratch, const oxl_value *, total);
  if (!values) return oxl_no_memory(call->err);
  for (size_t i = 0; i < total; i++) {
    const oxl_value *value = outputs ? graph->outputs[i].value : graph->inputs[i];
    if (!value || !(outputs ? choice->outputs : choice->inputs)[value->id])
      values[kept++] = value;
    else if (outputs && value->producer)
      oxl_patch_keep_type(&call->patch, value);
  }
  if (kept == total) return OXL_OK;
  (outputs ? oxl_patch_set_outputs : oxl_patch_set_inputs)(&call->patch, graph, values, kept);
  oxl_say(call, "Removed %zu %s%s", total - kept, outputs ? "output" : "input",
          oxl_plural(total - kept));
  return oxl_apply(call);
}

oxl_status oxl_command_erase(oxl_request *call) {
  oxl_choice choice;
  OXL_TRY(oxl_read_choice(call, 0, &choice));
  const oxl_node **nodes =
      OXL_NEW(call->scratch, const oxl_node *, call->workspace->model->node_count);
  if (!nodes) return oxl_no_memory(call->err);
  size_t count = 0;
  /* From the end, so that each use is moved once. */
  for (const oxl_node *node = choice.graph->last; node; node = node->previous)
    if (choice.nodes[node->id]) nodes[count++] = node;
  OXL_TRY(erase_ends(call, &choice, true));
  for (size_t i = 0; i < count; i++)
    if (!nodes[i]->removed) OXL_TRY(oxl_delete_node(call, nodes[i], true));
  if (count > 1) {
    json_object_del(call->reply->fields, "said");
    oxl_say(call, "Deleted %zu nodes", count);
  }
  return erase_ends(call, &choice, false);
}

oxl_status oxl_command_connect_output(oxl_request *call) {
  const oxl_value *value = NULL, *output;
  if (!oxl_word_is(call->arguments, "_"))
    OXL_TRY(oxl_lookup_value(call, call->arguments, &value, NULL));
  OXL_TRY(oxl_lookup_value(call, &call->arguments[1], &output, NULL));
  if (!oxl_value_is_output(output))
    return oxl_refuse(call, "'%.200s' is not an output", output->name);
  if (value && value == output)
    return oxl_refuse(call, "'%.200s' is connected already", output->name);
  if (output->is_input || output->initializer)
    return oxl_refuse(call, "the output '%.200s' is no node's result; delete it and add another",
                      output->name);
  const oxl_node *producer = output->producer;
  for (int i = 0; producer && i < producer->output_count; i++) {
    if (producer->outputs[i] != output) continue;
    const oxl_value *freed = oxl_patch_value(&call->patch, output->graph, output->name);
    for (const oxl_use *use = output->uses; use; use = use->next)
      if (oxl_use_reader(use)) oxl_patch_set_use(&call->patch, use, freed);
    oxl_patch_set_output(&call->patch, producer, i, freed);
  }
  OXL_TRY(oxl_apply(call));
  return value ? oxl_feed_output(call, output, value) : OXL_OK;
}

oxl_status oxl_command_slots(oxl_request *call) {
  const oxl_node *node;
  OXL_TRY(oxl_lookup_node(call, call->arguments, &node));
  const oxl_signature *signature = oxl_signature_find(node);
  const oxl_function *function = oxl_function_of(node);
  int named = signature ? signature->inputs.count : function ? (int)function->body->input_count : 0;
  bool takes_more = signature ? oxl_param_at(signature->inputs, named) != NULL : !function;
  json_t *slots = json_array();
  for (int i = 0; i < oxl_min(oxl_max(named, node->input_count + takes_more), OXL_MAX_WORDS); i++) {
    const oxl_value *value = oxl_node_input(node, i);
    const oxl_param *param = signature ? oxl_param_at(signature->inputs, i) : NULL;
    bool is_filled = value && oxl_value_is_defined(value);
    oxl_json_append(&slots,
                    json_pack("{s:s, s:o, s:b}", "name", oxl_input_title(node, i).text, "value",
                              is_filled ? oxl_value_link(call->workspace, value) : json_null(),
                              "optional", param && param->presence == OXL_OMISSIBLE));
  }
  oxl_reply_set(call->reply, "slots", slots);
  return OXL_OK;
}
