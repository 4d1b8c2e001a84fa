#include "apps/cli/summary.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "ops/annotations.h"
#include "ops/op.h"

typedef struct {
  const char *name;
  int64_t count;
  bool unsupported;
} operator_count;

typedef struct {
  const oxl_model *model;
  oxl_facts *facts;
  oxl_arena arena;
  oxl_text name;
  oxl_map operators_by_name;
  OXL_ARRAY(operator_count *) operators;
  int64_t nodes, weights, weight_elements, weight_bytes;
  json_t *problems;
  bool out_of_memory;
} census;

/* Lasts until the next call. */
static const char *qualified_name(census *c, const char *domain, const char *name) {
  if (!domain || !*domain) return name ? name : "";
  c->name.size = 0;
  oxl_text_printf(&c->name, "%s.%s", domain, name ? name : "");
  return oxl_text_string(&c->name);
}

static void count_weight(census *c, const oxl_weight *weight) {
  if (!weight) return;
  int64_t count = oxl_shape_count(&weight->shape);
  c->weights++;
  c->weight_elements += count;
  if (weight->dtype != OXL_STRING)
    c->weight_bytes += (count * oxl_dtype_bits(weight->dtype) + 7) / 8;
}

static bool count_operator(census *c, const oxl_node *node) {
  const char *name = qualified_name(c, node->domain, node->op_type);
  operator_count *entry = oxl_map_get_name(&c->operators_by_name, name);
  if (!entry) {
    entry = OXL_NEW(&c->arena, operator_count, 1);
    if (!entry) return false;
    entry->name = oxl_arena_text(&c->arena, name);
    if (!entry->name || !oxl_map_put_name(&c->operators_by_name, entry->name, entry) ||
        !OXL_PUSH(&c->operators, entry))
      return false;
  }
  entry->count++;
  entry->unsupported |= !oxl_can_run(node);
  return true;
}

static void count_graph(census *c, const oxl_graph *graph, bool inferred) {
  for (size_t i = 0; i < graph->initializer_count; i++)
    count_weight(c, graph->initializers[i]->initializer);
  for (const oxl_node *node = graph->first; node; node = node->next) {
    c->nodes++;
    c->out_of_memory |= !count_operator(c, node);
    const char *problem = inferred ? oxl_facts_problem(c->facts, node) : NULL;
    if (problem)
      oxl_json_append(&c->problems, json_pack("{so so so}", "node", oxl_json_string(node->name),
                                              "where", oxl_json_string(oxl_node_label(node).text),
                                              "problem", oxl_json_string(problem)));
    OXL_EACH_SUBGRAPH(subgraph, node) count_graph(c, subgraph, inferred);
    for (int a = 0; a < node->attr_count; a++) {
      const oxl_attr *attr = &node->attrs[a];
      bool weights = attr->type == OXL_ATTR_TENSOR || attr->type == OXL_ATTR_SPARSE_TENSOR;
      for (size_t i = 0; weights && i < attr->count; i++) count_weight(c, attr->weights[i]);
    }
  }
}

static json_t *count_functions(census *c) {
  json_t *names = json_array();
  for (size_t i = 0; i < c->model->function_count; i++) {
    const oxl_function *function = &c->model->functions[i];
    oxl_json_append(&names, oxl_json_string(qualified_name(c, function->domain, function->name)));
    count_graph(c, function->body, false);
  }
  return names;
}

static json_t *shape_json(const oxl_symbols *symbols, const oxl_shape *shape) {
  json_t *sizes = json_array();
  for (int i = 0; i < shape->rank; i++) {
    oxl_label label = oxl_dim_label(symbols, shape->dims[i]);
    oxl_json_append(&sizes, oxl_dim_is_number(shape->dims[i])
                                ? json_integer(shape->dims[i])
                                : oxl_json_string(strcmp(label.text, "?") ? label.text : NULL));
  }
  return sizes;
}

static json_t *value_json(const census *c, const oxl_value *value) {
  const oxl_fact *fact = oxl_facts_of(c->facts, value);
  const oxl_symbols *symbols = oxl_facts_symbols(c->facts);
  bool is_tensor = fact->kind == OXL_TENSOR;
  oxl_label type = is_tensor || !value->declared ? oxl_fact_label(symbols, fact)
                                                 : oxl_type_label(value->declared);
  return json_pack(
      "{so so ss? so}", "name", oxl_json_string(value->name), "type", oxl_json_string(type.text),
      "dtype", is_tensor && fact->dtype ? oxl_dtype_name(fact->dtype) : NULL, "shape",
      is_tensor && fact->shape.rank >= 0 ? shape_json(symbols, &fact->shape) : json_null());
}

static void add_interface(const census *c, json_t **summary) {
  const oxl_graph *graph = c->model->graph;
  json_t *inputs = json_array(), *defaults = json_array(), *outputs = json_array();
  for (size_t i = 0; i < graph->input_count; i++)
    oxl_json_append(graph->inputs[i]->initializer ? &defaults : &inputs,
                    value_json(c, graph->inputs[i]));
  for (size_t i = 0; i < graph->output_count; i++)
    if (graph->outputs[i].value) oxl_json_append(&outputs, value_json(c, graph->outputs[i].value));
  oxl_json_set(summary, "inputs", inputs);
  oxl_json_set(summary, "inputs_with_defaults", defaults);
  oxl_json_set(summary, "outputs", outputs);
}

static int most_used_first(const void *left, const void *right) {
  const operator_count *a = *(operator_count *const *)left, *b = *(operator_count *const *)right;
  return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->name, b->name);
}

static void add_contents(census *c, json_t **summary) {
  json_t *functions = count_functions(c), *operators = json_object(), *unsupported = json_array();
  count_graph(c, c->model->graph, true);
  if (c->operators.count)
    qsort(c->operators.items, c->operators.count, sizeof *c->operators.items, most_used_first);
  for (size_t i = 0; i < c->operators.count; i++) {
    const operator_count *entry = c->operators.items[i];
    oxl_json_set(&operators, entry->name, json_integer(entry->count));
    if (entry->unsupported) oxl_json_append(&unsupported, oxl_json_string(entry->name));
  }
  oxl_json_set(summary, "nodes", json_integer(c->nodes));
  oxl_json_set(summary, "operators", operators);
  oxl_json_set(summary, "weights",
               json_pack("{sI sI sI}", "tensors", (json_int_t)c->weights, "elements",
                         (json_int_t)c->weight_elements, "bytes", (json_int_t)c->weight_bytes));
  oxl_json_set(summary, "functions", functions);
  oxl_json_set(summary, "unsupported", unsupported);
  oxl_json_set(summary, "problems", c->problems);
}

static json_t *describe_file(const oxl_model *model, const oxl_facts *facts) {
  json_t *opsets = json_object(), *metadata = json_object(), *warnings = json_array();
  for (size_t i = 0; i < model->opset_count; i++)
    oxl_json_set(&opsets, oxl_domain_name(model->opsets[i].domain),
                 json_integer(model->opsets[i].version));
  for (size_t i = 0; i < model->metadata_count; i++) {
    oxl_property entry = model->metadata[i];
    oxl_json_set(&metadata, entry.key ? entry.key : "",
                 oxl_json_string(entry.value ? entry.value : ""));
  }
  for (size_t i = 0; i < model->warnings.count; i++)
    oxl_json_append(&warnings, oxl_json_string(model->warnings.items[i]));
  oxl_error stale;
  if (oxl_has_stale_annotations(facts, model->graph, &stale))
    oxl_json_append(&warnings, oxl_json_string(stale.message));
  return json_pack("{so so so so sI so so so}", "name", oxl_json_string(model->graph->name), "doc",
                   oxl_json_string(model->doc), "producer", oxl_json_string(model->producer_name),
                   "producer_version", oxl_json_string(model->producer_version), "ir_version",
                   (json_int_t)model->ir_version, "opsets", opsets, "metadata", metadata,
                   "warnings", warnings);
}

oxl_status cli_summarize(const oxl_model *model, json_t **summary, oxl_error *err) {
  census c = {model};
  OXL_TRY(oxl_infer_model(model, (oxl_infer_options){0}, &c.facts, err));
  c.problems = json_array();
  *summary = describe_file(model, c.facts);
  add_interface(&c, summary);
  add_contents(&c, summary);
  bool failed = !*summary || c.out_of_memory || c.name.failed;
  oxl_facts_free(c.facts);
  oxl_arena_free(&c.arena);
  oxl_text_free(&c.name);
  oxl_map_free(&c.operators_by_name);
  oxl_free(c.operators.items);
  if (!failed) return OXL_OK;
  json_decref(*summary);
  return oxl_no_memory(err);
}
