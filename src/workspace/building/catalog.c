/* The list of all that can be added to a graph. */
#include "tools/check.h"
#include "workspace/building/layers.h"
#include "workspace/categories.h"

static json_t *item(const char *name, const char *word, const char *sort, const char *group,
                    oxl_category category, const char *description) {
  return json_pack("{s:o, s:o, s:s, s:s, s:i, s:s}", "name", oxl_json_text(name), "word",
                   oxl_json_text(word), "sort", sort, "group", group, "category", (int)category,
                   "description", description);
}

/* The first from `opset` on that has the operator; 0 if it has been withdrawn. */
static int first_opset_with(const char *domain, const char *name, int opset) {
  oxl_node like = {.op_type = name, .domain = domain};
  for (like.opset = opset; like.opset <= oxl_newest_opset(domain); like.opset++) {
    const oxl_signature *signature = oxl_signature_find(&like);
    if (signature && signature->name && !signature->deprecated) return like.opset;
  }
  return 0;
}

static json_t *operator_item(const oxl_model *model, const oxl_op *op, const char *group) {
  const char *domain = oxl_or_empty(op->domain), *name = op->name;
  oxl_label word = oxl_operator_label(domain, name);
  json_t *entry =
      item(name, word.text, "operator", group, oxl_category_of(domain, name), op->description);
  int newest = oxl_newest_opset(domain), opset = oxl_graph_opset(model->graph, domain);
  if (!opset) opset = newest;
  int first = newest && opset <= newest ? first_opset_with(domain, name, opset) : opset;
  const oxl_signature *signature =
      oxl_signature_find(&(oxl_node){.op_type = name, .domain = domain, .opset = first});
  if (signature && !signature->inputs.count) oxl_json_set(&entry, "readsNothing", json_true());
  if (newest && !first) oxl_json_set(&entry, "withdrawn", json_true());
  if (first > opset && !*domain) oxl_json_set(&entry, "needsOpset", json_integer(first));
  return entry;
}

static bool is_microsofts(const oxl_op *op) {
  return op->domain && !strcmp(op->domain, "com.microsoft");
}

static void add_topic(const oxl_model *model, oxl_topic topic, json_t **items) {
  const oxl_topic_row *row = &oxl_topics[topic];
  const oxl_op *op;
  for (const char *at = row->leaders; *at; at += *at == ' ') {
    size_t size = strcspn(at, " ");
    op = oxl_op_named("", oxl_format_label("%.*s", (int)size, at).text);
    if (op) oxl_json_append(items, operator_item(model, op, row->heading));
    at += size;
  }
  for (size_t i = 0; (op = oxl_op_at(i)); i++)
    if (op->description && op->topic == topic && !is_microsofts(op) &&
        (op->domain || !oxl_is_among(op->name, row->leaders)))
      oxl_json_append(items, operator_item(model, op, row->heading));
}

static void add_operators(const oxl_model *model, json_t **items) {
  for (oxl_topic topic = 0; topic < OXL_TOPIC_COUNT; topic++) add_topic(model, topic, items);
  const oxl_op *op;
  for (size_t i = 0; (op = oxl_op_at(i)); i++)
    if (op->description && is_microsofts(op))
      oxl_json_append(items, operator_item(model, op, "ONNX Runtime's own"));
}

oxl_status oxl_command_catalog(oxl_request *call) {
  static const char ends[] = "Start and end";
  const oxl_model *model = call->workspace->model;
  json_t *items = json_array();
  oxl_json_append(&items, item("Input", "add-input", "input", ends, OXL_CATEGORY_INPUT,
                               "Where numbers or a picture enter the network."));
  oxl_json_append(&items, item("Output", "add-output", "output", ends, OXL_CATEGORY_OUTPUT,
                               "Marks a wire as an answer of the network."));
  for (const oxl_layer_kind *k = oxl_layer_kinds; k < oxl_layer_kinds + oxl_layer_kind_count; k++)
    oxl_json_append(
        &items, item(k->title, k->word, "layer", "Ready-made layers", k->category, k->description));
  add_operators(model, &items);
  for (size_t i = 0; i < model->function_count; i++)
    oxl_json_append(&items, item(model->functions[i].name, model->functions[i].name, "operator",
                                 "This model's functions", OXL_CATEGORY_OTHER,
                                 "Calls a function that this model defines."));
  const char *group = "";
  for (size_t i = 0; !call->workspace->desk && i < json_array_size(items); i++) {
    const json_t *entry = json_array_get(items, i);
    const char *next = json_string_value(json_object_get(entry, "group"));
    if (strcmp(group, next) != 0) oxl_say(call, "%s", group = next);
    oxl_say(call, "  %-22s %s", json_string_value(json_object_get(entry, "word")),
            json_string_value(json_object_get(entry, "description")));
  }
  oxl_reply_set(call->reply, "items", items);
  return OXL_OK;
}

void oxl_tell_of_layer(const oxl_request *call, const oxl_layer_kind *kind) {
  oxl_say(call, "add %s [VALUE] [SETTING=VALUE...] [-> OUTPUT] [as NAME]", kind->word);
  oxl_say(call, "%s", kind->description);
  for (const oxl_setting *s = kind->settings; s < kind->settings + OXL_MOST_SETTINGS && s->name;
       s++)
    oxl_say(call, "  %s: %s%s%s. %s", s->name, oxl_setting_label(s, s->usual).text,
            *s->choices ? " or " : " unless given", *s->choices ? s->choices[1] : "", s->about);
}
