/* The end of building: dropping what no output needs, and settling the names. */
#include "graph/build.h"
#include "tools/import/builder.h"

static bool is_needed(const oxl_node *node) {
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i]->uses) return true;
  return false;
}

static void drop_unneeded(oxl_graph *graph) {
  for (oxl_node *node = graph->last; node; node = node->previous) {
    node->removed = !is_needed(node);
    OXL_EACH_SUBGRAPH(inner, node) {
      for (; node->removed && inner->output_count; inner->output_count--)
        oxl_use_detach(&inner->outputs[inner->output_count - 1]);
      drop_unneeded(inner);
    }
    if (!node->removed) continue;
    for (int i = 0; i < node->input_count; i++) oxl_use_detach(&node->inputs[i]);
    for (int i = 0; i < node->output_count; i++) node->outputs[i]->producer = NULL;
    *(node->previous ? &node->previous->next : &graph->first) = node->next;
    *(node->next ? &node->next->previous : &graph->last) = node->previous;
  }
  size_t kept = 0;
  for (size_t i = 0; i < graph->initializer_count; i++) {
    oxl_value *value = graph->initializers[i];
    value->initializer_index = (uint32_t)kept;
    if (value->uses || value->is_input)
      graph->initializers[kept++] = value;
    else
      value->initializer = NULL;
  }
  graph->initializer_count = kept;
}

/* Each map gives a name the last number that was added to it. */
typedef struct {
  oxl_builder *b;
  oxl_map nodes, values;
  bool *named; /* By a value's id. */
} naming;

static const char *unique(naming *n, oxl_map *taken, const char *hint) {
  if (!*hint) hint = "unnamed";
  const char *name = hint;
  size_t *last = oxl_map_get_name(taken, hint), *none = OXL_BUILD_NEW(n->b, size_t, 1);
  while (last && oxl_build_ok(n->b) && oxl_map_get_name(taken, name))
    name = oxl_build_text(n->b, "%.900s_%zu", hint, ++*last);
  if (none) oxl_patch_has_memory(&n->b->patch, oxl_map_put_name(taken, name, none));
  return name;
}

static void name_value(naming *n, oxl_value *value) {
  if (n->named[value->id]) return;
  n->named[value->id] = true;
  value->name = unique(n, &n->values, value->name);
  oxl_patch_has_memory(&n->b->patch, oxl_graph_index_value(value->graph, value->name, value));
}

static void settle(naming *n, oxl_graph *graph) {
  graph->input_sources = OXL_BUILD_NEW(n->b, oxl_bytes, graph->input_count);
  graph->output_sources = OXL_BUILD_NEW(n->b, oxl_bytes, graph->output_count);
  for (size_t i = 0; i < graph->input_count; i++) name_value(n, graph->inputs[i]);
  for (size_t i = 0; i < graph->output_count; i++) name_value(n, graph->outputs[i].value);
  for (size_t i = 0; i < graph->initializer_count; i++) name_value(n, graph->initializers[i]);
  for (oxl_node *node = graph->first; node; node = node->next) {
    node->name = unique(n, &n->nodes, node->name);
    for (int i = 0; i < node->output_count; i++) name_value(n, node->outputs[i]);
    OXL_EACH_SUBGRAPH(inner, node) settle(n, inner);
  }
}

static bool needs_opset_21(oxl_builder *b, const oxl_graph *graph) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    bool quantizes = !strcmp(node->op_type, "QuantizeLinear");
    const oxl_value *value = quantizes ? node->outputs[0] : oxl_node_input(node, 0);
    oxl_dtype dtype = oxl_build_dtype(b, value);
    bool converts = quantizes || !strcmp(node->op_type, "DequantizeLinear");
    if (dtype == OXL_I4 || dtype == OXL_U4 || oxl_attr_int(node, "block_size", 0) ||
        (converts && oxl_dtype_bits(dtype) == 16))
      return true;
    OXL_EACH_SUBGRAPH(inner, node) {
      if (needs_opset_21(b, inner)) return true;
    }
  }
  return false;
}

static void set_node_opsets(oxl_graph *graph, int opset) {
  for (oxl_node *node = graph->first; node; node = node->next) {
    if (!*node->domain) node->opset = opset;
    OXL_EACH_SUBGRAPH(inner, node) set_node_opsets(inner, opset);
  }
}

static void set_opset(oxl_builder *b, int opset) {
  oxl_model *model = b->patch.model;
  oxl_opset *opsets = oxl_patch_list(&b->patch, model->opsets, model->opset_count,
                                     model->opset_count, sizeof *opsets);
  if (!opsets) return;
  opsets->version = opset;
  model->opsets = model->graph->opsets = opsets;
  model->ir_version = oxl_ir_version_for_opset(opset);
  set_node_opsets(model->graph, opset);
}

oxl_status oxl_build_end(oxl_builder *b, oxl_model **model) {
  if (oxl_build_ok(b)) {
    oxl_graph *graph = b->patch.model->graph;
    drop_unneeded(graph);
    if (b->prefers_opset_20 && !needs_opset_21(b, graph)) set_opset(b, 20);
    naming n = {b, .named = oxl_alloc(b->patch.model->value_count + 1, sizeof(bool))};
    if (oxl_patch_has_memory(&b->patch, n.named) && n.named) settle(&n, graph);
    oxl_free(n.named);
    oxl_map_free(&n.nodes);
    oxl_map_free(&n.values);
  }
  oxl_status status = b->patch.status;
  oxl_facts_free(b->facts);
  oxl_map_free(&b->small_constants);
  if (status != OXL_OK) oxl_model_free(b->patch.model);
  *model = status == OXL_OK ? b->patch.model : NULL;
  oxl_patch_free(&b->patch);
  return status;
}
