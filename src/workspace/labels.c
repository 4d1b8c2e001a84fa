/* Short descriptions of values and nodes. */
#include <stdio.h>

#include "ops/signature.h"
#include "tools/statistics.h"
#include "workspace/categories.h"
#include "workspace/state.h"

enum { MOST_PREVIEWED = 6 };

static oxl_label take_label(oxl_text *text) {
  oxl_label label = oxl_format_label("%s", oxl_text_string(text));
  oxl_text_free(text);
  return label;
}

oxl_label oxl_value_type_label(const oxl_workspace *workspace, const oxl_value *value) {
  const oxl_datum *result = oxl_result_of(workspace, value);
  if (result) return oxl_datum_label(result);
  return oxl_fact_label(oxl_facts_symbols(workspace->facts), oxl_facts_of(workspace->facts, value));
}

oxl_label oxl_value_size_label(const oxl_workspace *workspace, const oxl_value *value) {
  const oxl_datum *result = oxl_result_of(workspace, value);
  const oxl_fact *fact = oxl_facts_of(workspace->facts, value);
  oxl_kind kind = result ? result->kind : fact->kind;
  const oxl_shape *shape = result ? &result->tensor.shape : &fact->shape;
  if (kind == OXL_SEQUENCE) return (oxl_label){"sequence"};
  if (kind == OXL_MAP) return (oxl_label){"map"};
  if (kind == OXL_OPTIONAL) return (oxl_label){"optional"};
  if (kind == OXL_NO_KIND || shape->rank < 0) return (oxl_label){"?"};
  if (!shape->rank) return (oxl_label){"scalar"};
  oxl_text text = {0};
  for (int i = 0; i < shape->rank; i++) {
    oxl_label dim = oxl_dim_label(oxl_facts_symbols(workspace->facts), shape->dims[i]);
    bool bracket = shape->rank > 1 && strpbrk(dim.text, "+-*/");
    oxl_text_printf(&text, "%s%s%s%s", i ? "×" : "", bracket ? "(" : "", dim.text,
                    bracket ? ")" : "");
  }
  return take_label(&text);
}

oxl_label oxl_value_preview(const oxl_workspace *workspace, const oxl_value *value) {
  const oxl_fact *fact = oxl_facts_of(workspace->facts, value);
  if (!oxl_is_stored(value) || fact->kind != OXL_TENSOR || !oxl_shape_is_numeric(&fact->shape) ||
      fact->shape.rank > 1 || !oxl_dtype_is_numeric(fact->dtype))
    return (oxl_label){""};
  int64_t count = oxl_shape_count(&fact->shape);
  const oxl_tensor *tensor;
  oxl_error shown_when_opened;
  if (count > (oxl_dtype_is_float(fact->dtype) ? 1 : MOST_PREVIEWED) ||
      oxl_stored_tensor(workspace, value, &tensor, &shown_when_opened) != OXL_OK || !tensor)
    return (oxl_label){""};
  oxl_text text = {0};
  if (fact->shape.rank) oxl_text_printf(&text, "[");
  for (int64_t i = 0; i < count; i++) {
    if (i) oxl_text_printf(&text, ", ");
    /* Exporters write "to the end" in a Slice so, and nineteen digits would bury the rest. */
    int64_t whole = tensor->dtype == OXL_I64 ? oxl_tensor_int(tensor, i) : 0;
    if (workspace->desk && (whole == INT64_MAX || whole <= -INT64_MAX))
      oxl_text_printf(&text, whole > 0 ? "max" : "min");
    else
      oxl_element_text(&text, tensor, i);
  }
  if (fact->shape.rank) oxl_text_printf(&text, "]");
  return take_label(&text);
}

oxl_label oxl_slot_label(const oxl_node *node, bool output, int index) {
  const oxl_signature *signature = oxl_signature_find(node);
  const oxl_param *param =
      signature ? oxl_param_at(output ? signature->outputs : signature->inputs, index) : NULL;
  const oxl_function *function = signature || output ? NULL : oxl_function_of(node);
  oxl_label label;
  if (function && (size_t)index < function->body->input_count)
    snprintf(label.text, sizeof label.text, "%s", function->body->inputs[index]->name);
  else if (param && param->presence < OXL_ONE_OR_MORE)
    snprintf(label.text, sizeof label.text, "%s", param->name);
  else
    snprintf(label.text, sizeof label.text, "%d", index);
  return label;
}

json_t *oxl_value_link(const oxl_workspace *workspace, const oxl_value *value) {
  return json_pack(
      "{s:I, s:o, s:o, s:o, s:b}", "id", (json_int_t)value->id, "name", oxl_json_text(value->name),
      "type", oxl_json_text(oxl_value_type_label(workspace, value).text), "preview",
      oxl_json_text(oxl_value_preview(workspace, value).text), "stored", oxl_is_stored(value));
}

json_t *oxl_node_link(const oxl_node *node) {
  return json_pack("{s:I, s:o, s:o, s:i}", "id", (json_int_t)node->id, "name",
                   oxl_json_text(node->name), "operator", oxl_json_text(node->op_type), "category",
                   (int)oxl_category_of(node->domain, node->op_type));
}
