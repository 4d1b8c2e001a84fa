/* The commands that tell of the model and its nodes. */
#include <inttypes.h>

#include "tools/statistics.h"
#include "workspace/building/building.h"
#include "workspace/categories.h"
#include "workspace/picture/canvas.h"

enum { MOST_WARNINGS = 100, MOST_ITEMS = 64, LONGEST_TEXT = 2000 };

static json_t *shortened(const char *text) {
  size_t size = text ? strnlen(text, LONGEST_TEXT + 1) : 0;
  if (size <= LONGEST_TEXT) return oxl_json_text(text);
  oxl_text cut = {0};
  oxl_text_printf(&cut, "%.*s…", LONGEST_TEXT, text);
  json_t *string = oxl_json_text(oxl_text_string(&cut));
  oxl_text_free(&cut);
  return string;
}

static void count_operator(json_t **counts, const oxl_node *node) {
  const char *op_type = node->op_type;
  json_t *entry = json_object_get(*counts, op_type), *count = json_object_get(entry, "count");
  if (count)
    json_integer_set(count, json_integer_value(count) + 1);
  else if (json_object_set_new_nocheck(
               *counts, op_type,
               json_pack("{s:o, s:i, s:i}", "name", oxl_json_text(op_type), "count", 1, "category",
                         (int)oxl_category_of(node->domain, op_type))))
    json_decref(*counts), *counts = NULL;
}

typedef struct {
  json_t *operators; /* By name. */
  json_int_t nodes;
  double parameters, bytes;
} census;

static void count_weight(census *c, const oxl_weight *weight) {
  c->parameters += (double)oxl_shape_count(&weight->shape);
  c->bytes += (double)oxl_shape_count(&weight->shape) * oxl_dtype_bits(weight->dtype) / 8;
}

static void count_graph(census *c, const oxl_graph *graph) {
  for (size_t i = 0; i < graph->initializer_count; i++)
    count_weight(c, graph->initializers[i]->initializer);
  for (const oxl_node *node = graph->first; node; node = node->next, c->nodes++) {
    count_operator(&c->operators, node);
    const oxl_attr *held =
        oxl_is_constant_node(node) ? oxl_attr_find(node, "value", OXL_ATTR_TENSOR) : NULL;
    if (held && held->count) count_weight(c, held->weights[0]);
    OXL_EACH_SUBGRAPH(inner, node) count_graph(c, inner);
  }
}

static void describe_nodes(const oxl_model *model, oxl_reply *reply) {
  census c = {json_object()};
  count_graph(&c, model->graph);
  json_t *operators = c.operators ? json_array() : NULL, *entry;
  const char *name;
  json_object_foreach(c.operators, name, entry) oxl_json_append(&operators, json_incref(entry));
  json_decref(c.operators);
  oxl_reply_merge(reply, json_pack("{s:I, s:I, s:o, s:f, s:f}", "nodeCount", c.nodes,
                                   "functionCount", (json_int_t)model->function_count, "operators",
                                   operators, "parameters", c.parameters, "weightBytes", c.bytes));
}

static void describe_file(const oxl_workspace *workspace, oxl_reply *reply) {
  const oxl_model *model = workspace->model;
  json_t *opsets = json_array(), *metadata = json_array(), *warnings = json_array();
  for (size_t i = 0; i < model->opset_count; i++)
    oxl_json_append(&opsets,
                    json_pack("{s:o, s:i}", "domain", oxl_json_text(model->opsets[i].domain),
                              "version", model->opsets[i].version));
  for (size_t i = 0; i < model->metadata_count; i++)
    if (!workspace->desk || strcmp(model->metadata[i].key, oxl_places_key) != 0)
      oxl_json_append(&metadata, json_pack("{s:o, s:o}", "name", shortened(model->metadata[i].key),
                                           "text", shortened(model->metadata[i].value)));
  for (size_t i = 0; i < model->warnings.count && i < MOST_WARNINGS; i++)
    oxl_json_append(&warnings, oxl_json_text(model->warnings.items[i]));
  oxl_reply_merge(reply, json_pack("{s:I, s:o, s:o, s:o, s:o, s:o, s:o}", "irVersion",
                                   (json_int_t)model->ir_version, "producer",
                                   shortened(model->producer_name), "producerVersion",
                                   shortened(model->producer_version), "doc", shortened(model->doc),
                                   "opsets", opsets, "metadata", metadata, "warnings", warnings));
}

oxl_status oxl_command_model(oxl_request *call) {
  const oxl_workspace *workspace = call->workspace;
  size_t problems;
  OXL_TRY(oxl_count_troubles(call, &problems));
  oxl_reply_merge(call->reply, json_pack("{s:o, s:I}", "title", oxl_json_text(workspace->title),
                                         "problemCount", (json_int_t)problems));
  describe_file(workspace, call->reply);
  describe_nodes(workspace->model, call->reply);
  return OXL_OK;
}

static void append_elements(oxl_text *text, const oxl_tensor *tensor) {
  int64_t count = oxl_tensor_count(tensor);
  for (int64_t i = 0; i < count && i < MOST_ITEMS; i++) {
    if (i) oxl_text_printf(text, ", ");
    oxl_element_text(text, tensor, i);
  }
  if (count > MOST_ITEMS) oxl_text_printf(text, ", …");
}

static void append_weight(oxl_text *text, const oxl_weight *weight) {
  const oxl_tensor *tensor;
  oxl_error err;
  oxl_text_printf(text, "%s%s", oxl_dtype_name(weight->dtype),
                  oxl_shape_label(&weight->shape).text);
  if (oxl_shape_count(&weight->shape) > MOST_ITEMS) return;
  oxl_text_printf(text, ": ");
  if (oxl_weight_tensor(weight, &tensor, &err) == OXL_OK)
    append_elements(text, tensor);
  else
    oxl_text_printf(text, "%s", err.message);
}

static void append_item(oxl_text *text, const oxl_attr *attr, size_t i) {
  size_t nodes = 0;
  switch (attr->type) {
    case OXL_ATTR_FLOAT:
    case OXL_ATTR_FLOATS:
      oxl_element_text(text, &(oxl_tensor){OXL_F32, .data = (void *)attr->floats}, (int64_t)i);
      break;
    case OXL_ATTR_INT:
    case OXL_ATTR_INTS: oxl_text_printf(text, "%" PRId64, attr->ints[i]); break;
    case OXL_ATTR_STRING:
    case OXL_ATTR_STRINGS:
      oxl_text_append(text, attr->strings[i].data, attr->strings[i].size);
      break;
    case OXL_ATTR_GRAPH:
    case OXL_ATTR_GRAPHS:
      for (const oxl_node *node = attr->graphs[i]->first; node; node = node->next) nodes++;
      oxl_text_printf(text, "a graph of %zu node%s", nodes, oxl_plural(nodes));
      break;
    case OXL_ATTR_TYPE:
    case OXL_ATTR_TYPES: oxl_text_printf(text, "%s", oxl_type_label(attr->types[i]).text); break;
    case OXL_ATTR_TENSOR:
    case OXL_ATTR_TENSORS:
    case OXL_ATTR_SPARSE_TENSOR:
    case OXL_ATTR_SPARSE_TENSORS: append_weight(text, attr->weights[i]); break;
  }
}

void oxl_attribute_text(oxl_text *text, const oxl_attr *attr) {
  for (size_t i = 0; i < attr->count && i < MOST_ITEMS; i++) {
    if (i) oxl_text_printf(text, ", ");
    append_item(text, attr, i);
  }
  if (attr->count > MOST_ITEMS) oxl_text_printf(text, ", … (%zu in all)", attr->count);
}

static json_t *describe_attribute(const oxl_attr *attr) {
  oxl_text text = {0};
  oxl_attribute_text(&text, attr);
  json_t *entry = json_pack("{s:o, s:o}", "name", oxl_json_text(attr->name), "text",
                            text.failed ? NULL : shortened(oxl_text_string(&text)));
  oxl_text_free(&text);
  return entry;
}

static json_t *describe_slots(const oxl_workspace *workspace, const oxl_node *node, bool output) {
  json_t *slots = json_array();
  for (int i = 0; i < (output ? node->output_count : node->input_count); i++) {
    const oxl_value *value = output ? oxl_node_output(node, i) : oxl_node_input(node, i);
    if (value)
      oxl_json_append(&slots, json_pack("{s:s, s:o}", "slot", oxl_slot_label(node, output, i).text,
                                        "value", oxl_value_link(workspace, value)));
  }
  return slots;
}

oxl_status oxl_command_node(oxl_request *call) {
  const oxl_node *node;
  OXL_TRY(oxl_lookup_node(call, &call->arguments[0], &node));
  json_t *attributes = json_array();
  for (int i = 0; i < node->attr_count; i++)
    oxl_json_append(&attributes, describe_attribute(&node->attrs[i]));
  oxl_reply_merge(call->reply, oxl_node_link(node));
  oxl_reply_merge(
      call->reply,
      json_pack("{s:o, s:i, s:o, s:o, s:o, s:o}", "domain", oxl_json_text(node->domain), "opset",
                node->opset, "problem", oxl_json_text(oxl_problem_of(call->workspace, node)),
                "attributes", attributes, "inputs", describe_slots(call->workspace, node, false),
                "outputs", describe_slots(call->workspace, node, true)));
  return OXL_OK;
}
