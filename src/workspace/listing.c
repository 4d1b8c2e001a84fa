/* The graph, its problems and the operators, as lines of text. */
#include "tools/check.h"
#include "workspace/building/layers.h"

void oxl_append_name(oxl_text *text, const char *name) {
  if (*name && !strpbrk(name, " \t\r\n\"'=") && *name != '#' && strcmp(name, "_") != 0) {
    oxl_text_printf(text, "%s", name);
    return;
  }
  oxl_quote_word(text, name, strlen(name));
}

static void append_value(const oxl_request *call, oxl_text *text, const oxl_value *value,
                         bool typed) {
  oxl_text_printf(text, value ? " " : " _");
  if (value) oxl_append_name(text, value->name);
  if (value && typed && oxl_facts_of(call->workspace->facts, value)->kind)
    oxl_text_printf(text, ": %s", oxl_value_type_label(call->workspace, value).text);
}

void oxl_say_and_free(const oxl_request *call, oxl_text *text) {
  oxl_say(call, "%s", oxl_text_string(text));
  call->reply->failed |= text->failed;
  oxl_text_free(text);
}

static bool names_a_type(const oxl_node *node, const oxl_attr *attr) {
  return !*node->domain && attr->type == OXL_ATTR_INT && attr->count && attr->ints[0] > 0 &&
         attr->ints[0] < OXL_DTYPE_COUNT &&
         (!strcmp(attr->name, "to") || !strcmp(attr->name, "dtype"));
}

/* With at most so many inputs, and outputs. */
static void append_node(const oxl_request *call, oxl_text *text, const oxl_node *node, int most) {
  oxl_text_printf(text, "#%u ", node->id);
  if (node->name && *node->name) oxl_append_name(text, node->name);
  oxl_text_printf(text, "%s%s%s%s", node->name && *node->name ? " = " : "", node->domain,
                  *node->domain ? "." : "", node->op_type);
  for (int i = 0; i < node->input_count && i < most; i++)
    append_value(call, text, node->inputs[i].value, false);
  if (node->input_count > most) oxl_text_printf(text, " and %d more", node->input_count - most);
  for (int i = 0; i < node->attr_count; i++) {
    const oxl_attr *attr = &node->attrs[i];
    bool is_list = attr->type >= OXL_ATTR_FLOATS && attr->type <= OXL_ATTR_GRAPHS;
    if (oxl_attr_graph_count(attr)) continue;
    oxl_text_printf(text, " %s=%s", attr->name, attr->reference ? "@" : is_list ? "[" : "");
    if (attr->reference)
      oxl_text_printf(text, "%s", attr->reference);
    else if (names_a_type(node, attr))
      oxl_text_printf(text, "%s", oxl_dtype_name((oxl_dtype)attr->ints[0]));
    else
      oxl_attribute_text(text, attr);
    if (is_list && !attr->reference) oxl_text_printf(text, "]");
  }
  oxl_text_printf(text, " ->");
  for (int i = 0; i < node->output_count && i < most; i++)
    append_value(call, text, node->outputs[i], true);
  if (node->output_count > most) oxl_text_printf(text, " and %d more", node->output_count - most);
}

void oxl_append_node(const oxl_request *call, oxl_text *text, const oxl_node *node) {
  enum { MANY = 12, FEW = 3 };
  append_node(call, text, node, oxl_max(node->input_count, node->output_count) > MANY ? FEW : MANY);
}

oxl_status oxl_tell_of_node(const oxl_request *call, const char *verb, const oxl_node *node) {
  OXL_TRY(oxl_catch_up(call));
  oxl_text text = {0};
  oxl_text_printf(&text, "%s ", verb);
  oxl_append_node(call, &text, node);
  oxl_say_and_free(call, &text);
  const char *problem = oxl_facts_problem(call->workspace->facts, node);
  if (problem) oxl_say(call, "  For now %s", problem);
  oxl_reply_set(call->reply, "node", oxl_node_link(node));
  return OXL_OK;
}

static void list_graph(const oxl_request *call, const oxl_graph *graph, int indent);

static void list_node(const oxl_request *call, const oxl_node *node, int indent) {
  oxl_text text = {0};
  oxl_text_printf(&text, "%*s", indent, "");
  append_node(call, &text, node, INT32_MAX);
  oxl_say_and_free(call, &text);
  const char *problem = oxl_facts_problem(call->workspace->facts, node);
  if (problem) oxl_say(call, "%*s  ! %s", indent, "", problem);
  for (oxl_subgraph_cursor at = {node}; oxl_next_subgraph(&at);) {
    oxl_say(call, "%*s  %s:", indent, "", node->attrs[at.attr].name);
    list_graph(call, at.graph, indent + 4);
  }
}

static void list_value(const oxl_request *call, const char *role, const oxl_value *value,
                       int indent) {
  oxl_text text = {0};
  oxl_text_printf(&text, "%*s%s", indent, "", role);
  append_value(call, &text, value, true);
  oxl_label preview = oxl_value_preview(call->workspace, value);
  if (*preview.text) oxl_text_printf(&text, " = %s", preview.text);
  oxl_say_and_free(call, &text);
}

static void list_graph(const oxl_request *call, const oxl_graph *graph, int indent) {
  for (size_t i = 0; i < graph->input_count; i++)
    list_value(call, "input", graph->inputs[i], indent);
  for (size_t i = 0; i < graph->initializer_count; i++)
    list_value(call, "weight", graph->initializers[i], indent);
  for (const oxl_node *node = graph->first; node; node = node->next) list_node(call, node, indent);
  for (size_t i = 0; i < graph->output_count; i++)
    list_value(call, "output", graph->outputs[i].value, indent);
}

oxl_status oxl_command_list(oxl_request *call) {
  if (!call->argument_count) list_graph(call, oxl_scope(call->workspace), 0);
  for (size_t i = 0; i < call->argument_count; i++) {
    const oxl_node *node;
    OXL_TRY(oxl_lookup_node(call, &call->arguments[i], &node));
    list_node(call, node, 0);
  }
  return OXL_OK;
}

/* ---- Searching and tracing ---- */

enum { MOST_FOUND = 50, USUAL_STEPS = 2, MOST_STEPS = 100 };

static bool mentions(const oxl_node *node, const char *text) {
  bool found = (node->name && strcasestr(node->name, text)) || strcasestr(node->op_type, text);
  for (int i = 0; !found && i < node->output_count; i++)
    found = node->outputs[i] && strcasestr(node->outputs[i]->name, text);
  return found;
}

static void search_graph(const oxl_request *call, const oxl_graph *graph, size_t *count) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    if (mentions(node, call->arguments->text) && ++*count <= MOST_FOUND) {
      oxl_text text = {0};
      oxl_append_node(call, &text, node);
      if (graph != graph->model->graph) oxl_text_printf(&text, ", in ");
      oxl_describe_graph(&text, graph);
      oxl_say_and_free(call, &text);
    }
    OXL_EACH_SUBGRAPH(inner, node) search_graph(call, inner, count);
  }
}

oxl_status oxl_command_search(oxl_request *call) {
  const oxl_model *model = call->workspace->model;
  size_t count = 0;
  search_graph(call, model->graph, &count);
  for (size_t i = 0; i < model->function_count; i++)
    search_graph(call, model->functions[i].body, &count);
  if (!count)
    oxl_say(call, "No node has '%s' in its name, operator or outputs", call->arguments->text);
  if (count > MOST_FOUND) oxl_say(call, "... and %zu more", count - MOST_FOUND);
  oxl_reply_set(call->reply, "total", json_integer((json_int_t)count));
  return OXL_OK;
}

/* `followed` holds, by node id, one more than the steps for which its inputs have been shown. */
static oxl_status trace_node(const oxl_request *call, const oxl_node *node, int indent, int steps,
                             uint8_t *followed) {
  oxl_text text = {0};
  oxl_text_printf(&text, "%*s", indent, "");
  oxl_append_node(call, &text, node);
  if (followed[node->id] > steps) oxl_text_printf(&text, " (as above)");
  oxl_say_and_free(call, &text);
  if (followed[node->id] > steps || !steps) return OXL_OK;
  followed[node->id] = (uint8_t)(steps + 1);
  oxl_value_list reads = {0};
  oxl_status status = oxl_node_reads(node, &reads, call->err);
  for (size_t i = 0; status == OXL_OK && i < reads.count; i++) {
    const oxl_value *value = reads.items[i];
    const char *role = value->initializer ? "weight" : value->is_input ? "input" : "undefined";
    if (value->producer)
      status = trace_node(call, value->producer, indent + 2, steps - 1, followed);
    else
      list_value(call, role, value, indent + 2);
  }
  oxl_free((void *)reads.items);
  return status;
}

oxl_status oxl_command_trace(oxl_request *call) {
  const oxl_node *node;
  int64_t steps = USUAL_STEPS;
  OXL_TRY(oxl_lookup_node(call, call->arguments, &node));
  if (call->argument_count > 1)
    OXL_TRY(oxl_word_integer(&call->arguments[1], "the number of steps", 1, MOST_STEPS, &steps,
                             call->err));
  uint8_t *followed = OXL_NEW(call->scratch, uint8_t, call->workspace->model->node_count);
  return followed ? trace_node(call, node, 0, (int)steps, followed) : oxl_no_memory(call->err);
}

/* ---- Problems ---- */

static json_t *tell_of_faults(const oxl_request *call, const oxl_findings *faults) {
  json_t *list = json_array();
  for (size_t i = 0; i < faults->count; i++) {
    const oxl_finding *fault = &faults->items[i];
    oxl_text place = {0};
    oxl_describe_finding(&place, fault);
    oxl_say(call, "%s%s%s", oxl_text_string(&place), place.size ? ": " : "", fault->text);
    oxl_json_append(&list, json_pack("{s:o, s:o, s:o}", "node",
                                     fault->node ? oxl_node_link(fault->node) : json_null(),
                                     "where", oxl_json_text(oxl_text_string(&place)), "text",
                                     oxl_json_text(fault->text)));
    oxl_text_free(&place);
  }
  if (!faults->count) oxl_say(call, "There are no problems");
  return list;
}

oxl_status oxl_command_problems(oxl_request *call) {
  oxl_check_report report;
  oxl_status status =
      oxl_check_model(call->workspace->model, call->workspace->facts, &report, call->err);
  if (status == OXL_OK)
    oxl_reply_set(call->reply, "problems", tell_of_faults(call, &report.faults));
  oxl_check_report_free(&report);
  return status;
}

oxl_status oxl_count_problems(const oxl_request *call, size_t *count) {
  oxl_check_report report;
  oxl_status status =
      oxl_check_model(call->workspace->model, call->workspace->facts, &report, call->err);
  *count = report.faults.count;
  oxl_check_report_free(&report);
  return status;
}

/* ---- Operators ---- */

static void append_params(oxl_text *text, oxl_params params) {
  for (const oxl_param *p = params.items; p && p < params.items + params.count; p++) {
    bool optional = p->presence == OXL_OMISSIBLE || p->presence == OXL_ZERO_OR_MORE;
    oxl_text_printf(text, " %s%s%s%s", optional ? "[" : "", p->name,
                    p->presence >= OXL_ONE_OR_MORE ? "..." : "", optional ? "]" : "");
  }
}

static void tell_of_attribute(const oxl_request *call, const oxl_node *like,
                              const oxl_attr_spec *spec) {
  oxl_text text = {0};
  oxl_text_printf(&text, "  %s: %s", spec->name, oxl_attr_type_name(spec->type));
  if (spec->presence == OXL_REQUIRED) oxl_text_printf(&text, ", required");
  if (spec->presence == OXL_DEFAULTED)
    oxl_text_printf(&text, ", by default %s", oxl_default_label(spec).text);
  const oxl_attribute_note *note = oxl_note_on_attribute(like, spec->name);
  if (*note->about) oxl_text_printf(&text, ". %s", note->about);
  if (note->choices && spec->type == OXL_ATTR_STRING) oxl_text_printf(&text, ": %s", note->choices);
  oxl_say_and_free(call, &text);
}

oxl_status oxl_tell_of_operator(const oxl_request *call, const char *name) {
  const oxl_layer_kind *layer = oxl_layer_kind_named(name);
  if (layer) {
    oxl_tell_of_layer(call, layer);
    return OXL_OK;
  }
  oxl_node like;
  const oxl_signature *signature =
      oxl_lookup_operator(call, name, oxl_scope(call->workspace), &like) == OXL_OK
          ? oxl_signature_find(&like)
          : NULL;
  if (!signature)
    return oxl_refuse(call, "'%.80s' is no command, and no operator of the model's opset", name);
  oxl_text text = {0};
  oxl_text_printf(&text, "%s", like.op_type);
  append_params(&text, signature->inputs);
  oxl_text_printf(&text, " ->");
  append_params(&text, signature->outputs);
  oxl_say_and_free(call, &text);
  const oxl_op *op = oxl_op_find(&like);
  if (op && op->description) oxl_say(call, "%s", op->description);
  for (int i = 0; i < signature->attrs.count; i++)
    tell_of_attribute(call, &like, &signature->attrs.items[i]);
  return OXL_OK;
}
