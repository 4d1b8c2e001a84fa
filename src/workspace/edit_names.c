/* The commands on names, descriptions and metadata. */
#include "formats/onnx/amend.h"
#include "workspace/editing.h"

oxl_status oxl_command_rename_node(oxl_request *call) {
  const oxl_node *node;
  OXL_TRY(oxl_lookup_node(call, call->arguments, &node));
  OXL_TRY(oxl_plan_node_name(call, node, call->arguments[1].text));
  oxl_say(call, "Renamed %s to '%s'", oxl_node_label(node).text, call->arguments[1].text);
  return oxl_apply(call);
}

oxl_status oxl_command_rename(oxl_request *call) {
  const oxl_value *value;
  const oxl_node *node;
  if (oxl_names_no_value(call, call->arguments)) {
    if (oxl_lookup_node(call, call->arguments, &node) == OXL_OK)
      return oxl_command_rename_node(call);
    if (oxl_starts_with(call->err->message, "several")) return OXL_BAD_USAGE;
    return oxl_refuse(call, "there is no value or node '%.200s'", call->arguments->text);
  }
  OXL_TRY(oxl_lookup_value(call, call->arguments, &value, NULL));
  oxl_patch_rename_value(&call->patch, value, call->arguments[1].text);
  oxl_say(call, "Renamed '%s' to '%s'", value->name, call->arguments[1].text);
  return oxl_apply(call);
}

/* The key is the last of the first `count` words. NULL removes it. */
static oxl_status set_metadata(oxl_request *call, size_t count, const char *value) {
  const oxl_model *model = call->workspace->model;
  const char *key = call->arguments[count - 1].text;
  const oxl_node *node = NULL;
  if (count > 1) OXL_TRY(oxl_lookup_node(call, call->arguments, &node));
  size_t before = model->metadata_count;
  bool had_key = node && oxl_patch_set_node_metadata(&call->patch, node, key, value);
  if (!node) oxl_patch_set_metadata(&call->patch, key, value);
  OXL_TRY(oxl_apply(call));
  oxl_label owner = node ? oxl_node_label(node) : (oxl_label){"the model"};
  if (!value && !had_key && model->metadata_count == before)
    return oxl_refuse(call, "the metadata has no key '%.200s', in %s", key, owner.text);
  oxl_say(call, "%s '%s' in the metadata of %s", value ? "Set" : "Removed", key, owner.text);
  return OXL_OK;
}

oxl_status oxl_command_meta(oxl_request *call) {
  size_t last = call->argument_count - 1;
  return set_metadata(call, last, call->arguments[last].text);
}

oxl_status oxl_command_remove_meta(oxl_request *call) {
  return set_metadata(call, call->argument_count, NULL);
}

oxl_status oxl_command_doc(oxl_request *call) {
  const oxl_model *model = call->workspace->model;
  const oxl_graph *graph = oxl_scope(call->workspace);
  const char *text = call->arguments[call->argument_count - 1].text;
  const oxl_node *node = NULL;
  if (call->argument_count > 1) OXL_TRY(oxl_lookup_node(call, call->arguments, &node));
  if (node)
    oxl_patch_set_node_doc(&call->patch, node, text);
  else if (graph != model->graph)
    oxl_patch_set_graph_doc(&call->patch, graph, text);
  else
    oxl_patch_set_text(&call->patch, &model->doc, *text ? text : NULL);
  oxl_say(call, "Described %s",
          node                    ? oxl_node_label(node).text
          : graph != model->graph ? "the graph"
                                  : "the model");
  return oxl_apply(call);
}

static oxl_status plan_field(oxl_request *call, const char *name, const oxl_word *value) {
  const oxl_model *model = call->workspace->model;
  static const char *const names[] = {"name", "producer", "producer_version", "domain"};
  const char *const *texts[] = {&model->graph->name, &model->producer_name,
                                &model->producer_version, &model->domain};
  size_t at = 0;
  while (at < OXL_COUNT(names) && strcmp(name, names[at]) != 0) at++;
  bool is_ir = !strcmp(name, "ir_version");
  int64_t number;
  if (at < OXL_COUNT(names)) {
    oxl_patch_set_text(&call->patch, texts[at], *value->text ? value->text : NULL);
  } else if (is_ir || !strcmp(name, "version")) {
    OXL_TRY(oxl_word_integer(value, name, is_ir ? OXL_FIRST_IR_WITH_OPSETS : 0,
                             is_ir ? OXL_NEWEST_IR_VERSION : INT64_MAX, &number, call->err));
    oxl_patch_set_number(&call->patch, is_ir ? &model->ir_version : &model->version, number);
  } else {
    return oxl_refuse(call,
                      "a model has no field '%.80s'; it has name, producer, producer_version, "
                      "domain, version and ir_version",
                      name);
  }
  oxl_say(call, "Set %s to '%s'", name, value->text);
  return OXL_OK;
}

oxl_status oxl_command_set_model(oxl_request *call) {
  for (size_t i = 0; i < call->argument_count; i++) {
    const char *name;
    oxl_word value;
    if (!oxl_split_setting(call, &call->arguments[i], &name, &value))
      return oxl_refuse(call, "a field is set as NAME=VALUE, not '%.80s'", call->arguments[i].text);
    OXL_TRY(name ? plan_field(call, name, &value) : oxl_no_memory(call->err));
  }
  return oxl_apply(call);
}
