/* What the page's forms show: a node's settings and slots, and the parts of a model. */
#include <inttypes.h>

#include "formats/onnx.h"
#include "ops/calls.h"
#include "tools/check.h"
#include "tools/load.h"
#include "tools/optimize.h"
#include "tools/statistics.h"
#include "workspace/building/layers.h"

enum { MOST_TYPED_ITEMS = 64, LONGEST_TYPED = 2000, MOST_LISTED = 200 };

oxl_label oxl_default_label(const oxl_attr_spec *spec) {
  oxl_label label = {""};
  if (spec->presence != OXL_DEFAULTED) return label;
  if (spec->type == OXL_ATTR_INT)
    snprintf(label.text, sizeof label.text, "%" PRId64, spec->integer);
  else if (spec->type == OXL_ATTR_FLOAT)
    snprintf(label.text, sizeof label.text, "%g", (double)spec->real);
  else
    snprintf(label.text, sizeof label.text, "%s", spec->text);
  return label;
}

/* ---- A node ---- */

/* As a literal spells it: [[1, 2], [3, 4]]. */
static void append_literal(oxl_text *text, const oxl_tensor *tensor, int axis, int64_t *next) {
  if (axis == tensor->shape.rank) {
    oxl_element_text(text, tensor, (*next)++);
    return;
  }
  oxl_text_printf(text, "[");
  for (int64_t i = 0; i < tensor->shape.dims[axis]; i++) {
    if (i) oxl_text_printf(text, ", ");
    append_literal(text, tensor, axis + 1, next);
  }
  oxl_text_printf(text, "]");
}

static bool can_be_typed(oxl_dtype dtype, const oxl_shape *shape) {
  return oxl_dtype_is_numeric(dtype) && oxl_shape_is_numeric(shape) &&
         oxl_shape_count(shape) <= MOST_TYPED_ITEMS && (oxl_shape_count(shape) || shape->rank == 1);
}

static json_t *take_text(oxl_text *text) {
  json_t *string = text->failed ? NULL : oxl_json_text(oxl_text_string(text));
  oxl_text_free(text);
  return string;
}

/* Gives whether setting the attribute to this text would leave it as it is. */
static bool spell_attribute(oxl_text *text, const oxl_attr *attr, bool is_dtype) {
  const oxl_weight *weight = attr->type == OXL_ATTR_TENSOR && attr->count ? *attr->weights : NULL;
  const oxl_tensor *tensor;
  if (attr->reference) {
    oxl_text_printf(text, "the caller's %s", attr->reference);
    return false;
  }
  if (weight && can_be_typed(weight->dtype, &weight->shape) &&
      oxl_weight_tensor(weight, &tensor, &(oxl_error){0}) == OXL_OK) {
    oxl_text_printf(text, "%s:", oxl_dtype_name(tensor->dtype));
    append_literal(text, tensor, 0, &(int64_t){0});
    return true;
  }
  if (is_dtype && attr->type == OXL_ATTR_INT && attr->count && oxl_dtype_is_valid(*attr->ints))
    oxl_text_printf(text, "%s", oxl_dtype_name((oxl_dtype)*attr->ints));
  else
    oxl_attribute_text(text, attr);
  bool is_short = text->size <= LONGEST_TYPED && attr->count <= MOST_TYPED_ITEMS;
  if (text->size > LONGEST_TYPED) text->data[text->size = LONGEST_TYPED] = '\0';
  return is_short && !oxl_attr_holds_weights(attr) && !oxl_attr_graph_count(attr) &&
         !strchr(oxl_text_string(text), '\n');
}

static json_t *list_choices(const char *choices, const oxl_signature *signature) {
  json_t *list = json_array();
  if (choices && !strcmp(choices, OXL_ELEMENT_TYPES)) {
    uint32_t allowed =
        signature && signature->outputs.count ? signature->outputs.items->types->tensors : 0;
    if (!(allowed & OXL_TYPE_BIT(OXL_F32))) allowed = UINT32_MAX;
    for (oxl_dtype dtype = OXL_F32; dtype < OXL_DTYPE_COUNT; dtype++)
      if (allowed & OXL_TYPE_BIT(dtype)) oxl_json_append(&list, json_string(oxl_dtype_name(dtype)));
    return list;
  }
  for (const char *at = choices; at && *at; at += *at == ' ') {
    oxl_json_append(&list, json_stringn(at, strcspn(at, " ")));
    at += strcspn(at, " ");
  }
  return list;
}

/* Either `spec` or `attr` may be NULL. */
static json_t *attribute_field(const oxl_node *node, const oxl_signature *signature,
                               const oxl_attr_spec *spec, const oxl_attr *attr) {
  const char *name = spec ? spec->name : attr->name;
  const oxl_attribute_note *note = oxl_note_on_attribute(node, spec ? name : "");
  oxl_attr_type type = spec ? spec->type : attr->type;
  bool is_dtype = note->choices && !strcmp(note->choices, OXL_ELEMENT_TYPES);
  oxl_label usual = spec ? oxl_default_label(spec) : (oxl_label){""};
  if (is_dtype && *usual.text)
    snprintf(usual.text, sizeof usual.text, "%s",
             spec->integer ? oxl_dtype_name((oxl_dtype)spec->integer) : "");
  oxl_text text = {0};
  bool editable = !attr || spell_attribute(&text, attr, is_dtype);
  return json_pack("{s:o, s:s, s:s, s:o, s:s, s:o, s:b, s:b, s:b, s:b}", "name",
                   oxl_json_text(name), "about", note->about, "type", oxl_attr_type_name(type),
                   "text", take_text(&text), "usual", usual.text, "choices",
                   list_choices(note->choices, signature), "isSet", attr != NULL, "required",
                   spec && spec->presence == OXL_REQUIRED, "editable", editable, "isGraph",
                   type == OXL_ATTR_GRAPH);
}

static json_t *attribute_fields(const oxl_node *node) {
  const oxl_signature *signature = oxl_signature_find(node);
  json_t *fields = json_array();
  for (int i = 0; signature && i < signature->attrs.count; i++) {
    const oxl_attr_spec *spec = &signature->attrs.items[i];
    oxl_json_append(&fields,
                    attribute_field(node, signature, spec, oxl_attr_named(node, spec->name)));
  }
  for (int i = 0; i < node->attr_count; i++)
    if (node->attrs[i].name && !(signature && oxl_attr_spec_find(signature, node->attrs[i].name)))
      oxl_json_append(&fields, attribute_field(node, signature, NULL, &node->attrs[i]));
  return fields;
}

static json_t *layer_form(const oxl_layer *layer) {
  const oxl_layer_kind *kind = layer->kind;
  json_t *fields = json_array();
  for (int i = 0; i < OXL_MOST_SETTINGS && kind->settings[i].name; i++) {
    const oxl_setting *s = &kind->settings[i];
    json_t *choices = *s->choices ? json_pack("[ss]", s->choices[0], s->choices[1]) : json_array();
    oxl_json_append(&fields,
                    json_pack("{s:s, s:s, s:s, s:o}", "name", s->name, "about", s->about, "text",
                              oxl_setting_label(s, layer->settings[i]).text, "choices", choices));
  }
  return json_pack("{s:s, s:s, s:o, s:I}", "title", kind->title, "description", kind->description,
                   "settings", fields, "seed", (json_int_t)layer->seed);
}

/* Of a stored value that is small enough to be typed in; else empty. */
static json_t *literal_of(const oxl_workspace *workspace, const oxl_value *value) {
  const oxl_fact *fact = oxl_facts_of(workspace->facts, value);
  const oxl_tensor *tensor = NULL;
  oxl_text text = {0};
  if (value && can_be_typed(fact->dtype, &fact->shape))
    oxl_stored_tensor(workspace, value, &tensor, &(oxl_error){0});
  if (tensor) append_literal(&text, tensor, 0, &(int64_t){0});
  return take_text(&text);
}

/* The empty ones too, and one more where there can be any number. */
static json_t *input_slots(const oxl_workspace *workspace, const oxl_node *node) {
  const oxl_signature *signature = oxl_signature_find(node);
  const oxl_function *function = signature ? NULL : oxl_function_of(node);
  int named = signature ? signature->inputs.count : function ? (int)function->body->input_count : 0;
  bool grows = signature ? oxl_param_at(signature->inputs, named) != NULL : !function;
  json_t *slots = json_array();
  for (int i = 0; i < oxl_max(named, node->input_count + grows); i++) {
    const oxl_value *value = oxl_node_input(node, i);
    const oxl_param *param = signature ? oxl_param_at(signature->inputs, i) : NULL;
    bool optional =
        i >= named ||
        (param && (param->presence == OXL_OMISSIBLE || param->presence == OXL_ZERO_OR_MORE));
    oxl_label label = oxl_input_title(node, i);
    oxl_json_append(
        &slots, json_pack("{s:o, s:b, s:o, s:o}", "slot", oxl_json_text(label.text), "optional",
                          optional, "value", value ? oxl_value_link(workspace, value) : json_null(),
                          "literal", literal_of(workspace, value)));
  }
  return slots;
}

static json_t *value_part(const oxl_workspace *workspace, const oxl_value *value) {
  json_t *part = oxl_value_link(workspace, value);
  bool declares = value->is_input && value->declared;
  oxl_label type = declares ? oxl_type_label(value->declared)
                            : oxl_fact_label(oxl_facts_symbols(workspace->facts),
                                             oxl_facts_of(workspace->facts, value));
  oxl_json_set(&part, "declared", oxl_json_text(type.text));
  oxl_json_set(&part, "isInput", json_boolean(value->is_input));
  oxl_json_set(&part, "isOutput", json_boolean(oxl_value_is_output(value)));
  oxl_json_set(&part, "isRead", json_boolean(value->uses));
  return part;
}

static oxl_status value_form(oxl_request *call) {
  const oxl_value *value;
  OXL_TRY(oxl_lookup_value(call, &call->arguments[1], &value, NULL));
  oxl_reply_merge(call->reply, value_part(call->workspace, value));
  oxl_reply_set(call->reply, "literal", literal_of(call->workspace, value));
  return OXL_OK;
}

oxl_status oxl_command_form(oxl_request *call) {
  if (oxl_word_is(call->arguments, "value")) return value_form(call);
  if (!oxl_word_is(call->arguments, "node")) return oxl_refuse(call, "say 'node' or 'value' first");
  const oxl_node *node;
  oxl_layer layer;
  OXL_TRY(oxl_lookup_node(call, &call->arguments[1], &node));
  bool is_layer = oxl_read_layer(node, &layer);
  bool is_call = oxl_callee_of(node) != NULL;
  const oxl_op *op = oxl_op_find(node);
  json_t *outputs = json_array();
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i])
      oxl_json_append(&outputs, json_pack("{s:s, s:o}", "slot", oxl_slot_label(node, true, i).text,
                                          "value", value_part(call->workspace, node->outputs[i])));
  oxl_bytes doc = is_layer ? (oxl_bytes){0} : oxl_onnx_node_doc(node);
  oxl_reply_merge(call->reply, oxl_node_link(node));
  oxl_reply_merge(
      call->reply,
      json_pack("{s:o, s:i, s:s, s:o, s:b, s:b, s:o, s:o, s:o, s:o}", "domain",
                oxl_json_text(node->domain), "opset", node->opset, "description",
                oxl_or_empty(op ? op->description : NULL), "doc",
                doc.size ? oxl_json_bytes(doc) : json_string(""), "hasProblem",
                oxl_problem_of(call->workspace, node) != NULL, "isCall", is_call, "layer",
                is_layer ? layer_form(&layer) : json_null(), "fields", attribute_fields(node),
                "inputs", input_slots(call->workspace, node), "outputs", outputs));
  return OXL_OK;
}

/* ---- The model ---- */

static void note_dimensions(json_t **names, const oxl_type *type) {
  for (int i = 0; type && type->kind == OXL_TENSOR && i < type->rank; i++) {
    json_t *name = type->dims[i].name ? oxl_json_string(type->dims[i].name) : NULL;
    if (name) oxl_json_set(names, json_string_value(name), json_true());
    json_decref(name);
  }
}

oxl_status oxl_command_parts(oxl_request *call) {
  static const char *const storages[] = {"", "internal", "external"};
  const oxl_workspace *workspace = call->workspace;
  const oxl_model *model = workspace->model;
  const oxl_graph *graph = oxl_scope(workspace);
  json_t *inputs = json_array(), *outputs = json_array(), *functions = json_array();
  json_t *dimensions = json_object(), *passes = json_array();
  for (size_t i = 0; i < graph->input_count; i++) {
    if (graph->inputs[i]->initializer) continue;
    oxl_json_append(&inputs, value_part(workspace, graph->inputs[i]));
    note_dimensions(&dimensions, graph->inputs[i]->declared);
  }
  for (size_t i = 0; i < graph->output_count; i++)
    if (graph->outputs[i].value)
      oxl_json_append(&outputs, value_part(workspace, graph->outputs[i].value));
  for (size_t i = 0; i < model->function_count && i < MOST_LISTED; i++)
    oxl_json_append(&functions, oxl_json_text(model->functions[i].name));
  for (int i = 0; i < OXL_PASS_COUNT; i++)
    oxl_json_append(&passes, json_pack("{s:s, s:s}", "name", oxl_passes[i].name, "text",
                                       oxl_passes[i].summary));
  const char *storage = model->storage            ? storages[model->storage]
                        : model->side_files.count ? "external"
                                                  : "internal";
  oxl_reply_merge(
      call->reply,
      json_pack("{s:o, s:o, s:o, s:o, s:o, s:b, s:s, s:i, s:o, s:o, s:I}", "inputs", inputs,
                "outputs", outputs, "functions", functions, "dimensions", dimensions, "passes",
                passes, "isMain", graph == model->graph, "storage", storage, "newestOpset",
                oxl_newest_opset(""), "name", oxl_json_text(model->graph->name), "domain",
                oxl_json_text(model->domain), "version", (json_int_t)model->version));
  return OXL_OK;
}

static void consider(const oxl_request *call, const oxl_value *value, json_t **list,
                     json_int_t *total) {
  if (value && strcasestr(value->name, call->arguments[1].text) && ++*total <= MOST_LISTED)
    oxl_json_append(list, value_part(call->workspace, value));
}

/* The latest wires come first, as they are the likeliest to be wanted. */
oxl_status oxl_command_values(oxl_request *call) {
  const oxl_graph *scope = oxl_scope(call->workspace);
  bool weights = oxl_word_is(call->arguments, "weights");
  bool ends = oxl_word_is(call->arguments, "ends");
  if (!weights && !ends && !oxl_word_is(call->arguments, "wires"))
    return oxl_refuse(call, "say 'wires', 'ends' or 'weights' first");
  json_t *list = json_array();
  json_int_t total = 0;
  for (size_t i = 0; weights && i < scope->initializer_count; i++)
    consider(call, scope->initializers[i], &list, &total);
  for (const oxl_graph *graph = scope; !weights && graph;
       graph = ends ? NULL : oxl_graph_parent(graph)) {
    for (const oxl_node *node = graph->last; node; node = node->previous)
      for (int i = 0; i < node->output_count; i++)
        if (!ends || (!i && node->outputs[0] && !node->outputs[0]->uses))
          consider(call, node->outputs[i], &list, &total);
    for (size_t i = graph->input_count; i-- > 0;)
      if (!graph->inputs[i]->initializer && !(ends && graph->inputs[i]->uses))
        consider(call, graph->inputs[i], &list, &total);
  }
  oxl_reply_merge(call->reply, json_pack("{s:o, s:I}", "values", list, "total", total));
  return OXL_OK;
}

oxl_status oxl_command_peek(oxl_request *call) {
  oxl_model *model;
  OXL_TRY(oxl_check_path(call, call->arguments->text, OXL_TO_READ));
  OXL_TRY(oxl_load_model(call->arguments->text, NULL, &model, call->err));
  json_t *inputs = json_array();
  for (size_t i = 0; i < model->graph->input_count; i++) {
    const oxl_value *input = model->graph->inputs[i];
    if (input->initializer) continue;
    oxl_label type = oxl_type_label(input->declared);
    oxl_say(call, "input %s: %s", input->name, type.text);
    oxl_json_append(&inputs, json_pack("{s:o, s:o}", "name", oxl_json_text(input->name), "text",
                                       oxl_json_text(type.text)));
  }
  oxl_model_free(model);
  oxl_reply_set(call->reply, "inputs", inputs);
  return OXL_OK;
}
