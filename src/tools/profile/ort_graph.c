#include "tools/profile/ort_graph.h"

#include "formats/onnx/fields.h"
#include "graph/patch.h"

static void *get(const oxl_map *map, oxl_bytes key) {
  return key.size ? oxl_map_get(map, key.data, key.size) : NULL;
}

/* ONNX Runtime writes names into its JSON as they are. */
static bool is_safe(const char *name) {
  for (; *name; name++)
    if (*name < ' ' || *name > '~' || *name == '"' || *name == '\\') return false;
  return true;
}

static const char *plain_name(oxl_patch *patch, const char *kind, uint32_t id) {
  char name[48];
  snprintf(name, sizeof name, "onnxlab_%s_%u", kind, (unsigned)id);
  return oxl_patch_text(patch, name);
}

oxl_status oxl_ort_graph_name_nodes(oxl_ort_graph *g) {
  oxl_model *model = g->survey->clone;
  oxl_patch patch = oxl_patch_begin(model, "profile", g->survey->err);
  for (const oxl_node *node = model->graph->first; node && patch.status == OXL_OK;
       node = oxl_next_in_depth(node)) {
    const char *name = node->name;
    if (!name || !*name || !is_safe(name) || oxl_map_get_name(&g->source_nodes, name))
      OXL_PLAN(&patch, node->name, name = plain_name(&patch, "node", node->id));
    oxl_patch_has_memory(&patch, name && oxl_map_put_name(&g->source_nodes, name, (void *)node));
    for (int i = 0; i < node->input_count; i++) {
      const oxl_value *input = node->inputs[i].value;
      if (input && input->is_input)
        oxl_patch_has_memory(&patch,
                             oxl_map_put_name(&g->source_values, input->name, (void *)input));
    }
    for (int i = 0; i < node->output_count; i++) { /* Some nodes are named after their outputs. */
      const oxl_value *value = node->outputs[i];
      if (!value) continue;
      name = is_safe(value->name) ? value->name : plain_name(&patch, "value", value->id);
      if (name != value->name) oxl_patch_rename_value(&patch, value, name);
      oxl_patch_has_memory(&patch,
                           name && oxl_map_put_name(&g->source_values, name, (void *)value));
    }
  }
  oxl_status status = oxl_patch_apply(&patch);
  oxl_patch_free(&patch);
  return status;
}

static oxl_ort_node *add_node(oxl_ort_graph *g, oxl_bytes name, oxl_bytes op_type) {
  oxl_ort_node *node = OXL_NEW(&g->survey->arena, oxl_ort_node, 1);
  if (!node || !OXL_PUSH(&g->nodes, node)) return NULL;
  node->name = name;
  node->op_type = op_type;
  return !name.size || oxl_map_put(&g->by_name, name.data, name.size, node) ? node : NULL;
}

static bool read_nodes(oxl_ort_graph *g, oxl_bytes graph, int depth) {
  for (oxl_wire at = oxl_wire_open(graph, NULL); oxl_wire_find(&at, GRAPH_NODE);) {
    oxl_ort_node *node = add_node(g, oxl_wire_bytes(at.bytes, NODE_NAME, NULL),
                                  oxl_wire_bytes(at.bytes, NODE_OP_TYPE, NULL));
    if (!node) return false;
    node->message = at.bytes;
    for (oxl_wire field = oxl_wire_open(at.bytes, NULL); oxl_wire_next(&field);) {
      if (field.tag == NODE_OUTPUT &&
          !oxl_map_put(&g->by_output, field.bytes.data, field.bytes.size, node))
        return false;
      if (field.tag == NODE_ATTR && depth < OXL_MAX_NESTING &&
          !read_nodes(g, oxl_wire_bytes(field.bytes, ATTR_GRAPH, NULL), depth + 1))
        return false;
    }
  }
  return true;
}

static bool claim(oxl_ort_graph *g, oxl_ort_node *node, const oxl_node *source) {
  if (!source || g->claimed_by[source->id]) return true;
  g->claimed_by[source->id] = node;
  return OXL_PUSH(&node->sources, source);
}

static const oxl_node *producer_of(const oxl_ort_graph *g, oxl_bytes name) {
  const oxl_value *value = get(&g->source_values, name);
  return value ? value->producer : NULL;
}

static const oxl_node *only_reader(const oxl_node *node) {
  const oxl_value *value = oxl_node_output(node, 0);
  return value && value->uses && !value->uses->next ? value->uses->node : NULL;
}

static oxl_bytes activation_of(const oxl_ort_node *node) {
  for (oxl_wire at = oxl_wire_open(node->message, NULL); oxl_wire_find(&at, NODE_ATTR);)
    if (oxl_bytes_are(oxl_wire_bytes(at.bytes, ATTR_NAME, NULL), "activation"))
      return oxl_wire_bytes(at.bytes, ATTR_STRING, NULL);
  return (oxl_bytes){0};
}

/* A node in the blocked layout is named VALUE_nchwc, VALUE_bn_nchwc or so, after what it first
 * made. It may then have taken in a sum, as a fourth input, and an activation. */
static bool claim_blocked(oxl_ort_graph *g, oxl_ort_node *node) {
  if (!node->name.size || !memmem(node->name.data, node->name.size, "_nchwc", 6)) return true;
  const oxl_node *source = NULL;
  for (oxl_bytes stem = node->name; !source && stem.size--;)
    if (stem.data[stem.size] == '_') source = producer_of(g, stem);
  if (!source) return true;
  bool fits = claim(g, node, source);
  if (oxl_bytes_are(node->op_type, "Conv") && oxl_wire_count(node->message, NODE_INPUT, NULL) == 4)
    fits &= claim(g, node, source = only_reader(source));
  oxl_bytes activation = activation_of(node);
  if (source && !oxl_bytes_are(activation, source->op_type) && (source = only_reader(source)) &&
      oxl_bytes_are(activation, source->op_type))
    fits &= claim(g, node, source);
  return fits;
}

/* What lies before a node's own sources and has no node of its own has been fused into it. */
static bool claim_upstream(oxl_ort_graph *g, oxl_ort_node *node) {
  bool fits = true;
  for (size_t at = 0; at < node->sources.count; at++) {
    const oxl_node *source = node->sources.items[at];
    for (int i = 0; i < source->input_count; i++) {
      const oxl_value *input = source->inputs[i].value;
      if (input && input->producer && input->graph == source->graph &&
          g->varies[input->producer->id])
        fits &= claim(g, node, input->producer);
    }
  }
  return fits;
}

/* A node that ONNX Runtime has added, to change a layout say, is charged to the one it serves. */
static bool adopt(oxl_ort_node *helper, const oxl_node *served) {
  if (!helper || helper->sources.count || !served) return true;
  helper->is_helper = true;
  return OXL_PUSH(&helper->sources, served);
}

static const oxl_node *last_source(const oxl_ort_node *node) {
  return node && node->sources.count ? node->sources.items[node->sources.count - 1] : NULL;
}

static bool adopt_helpers(oxl_ort_graph *g) {
  bool fits = true;
  for (size_t i = g->nodes.count; i-- > 0;) {
    oxl_ort_node *node = g->nodes.items[i];
    for (oxl_wire at = oxl_wire_open(node->message, NULL); oxl_wire_find(&at, NODE_OUTPUT);)
      fits &= adopt(node, producer_of(g, at.bytes));
    for (oxl_wire at = oxl_wire_open(node->message, NULL); oxl_wire_find(&at, NODE_INPUT);) {
      oxl_ort_node *before = get(&g->by_output, at.bytes);
      if (!producer_of(g, at.bytes)) fits &= adopt(before, last_source(node));
    }
    if (node->name.size) continue;
    node->next_unnamed = get(&g->unnamed, node->op_type);
    fits &= oxl_map_put(&g->unnamed, node->op_type.data, node->op_type.size, node);
  }
  return fits;
}

static void find_varying(const oxl_ort_graph *g) {
  for (const oxl_node *node = g->survey->clone->graph->first; node; node = oxl_next_in_depth(node))
    for (int i = 0; i < node->input_count && strcmp(node->op_type, "Shape") != 0; i++) {
      const oxl_value *input = node->inputs[i].value;
      if (input)
        g->varies[node->id] |=
            input->producer ? g->varies[input->producer->id] : !input->initializer;
    }
}

oxl_status oxl_ort_graph_read(oxl_ort_graph *g, oxl_bytes model) {
  oxl_survey *s = g->survey;
  g->claimed_by = OXL_NEW(&s->arena, oxl_ort_node *, s->clone->node_count + 1);
  g->varies = OXL_NEW(&s->arena, bool, s->clone->node_count + 1);
  bool fits =
      g->claimed_by && g->varies && read_nodes(g, oxl_wire_bytes(model, MODEL_GRAPH, NULL), 0);
  if (!fits) return oxl_no_memory(s->err);
  find_varying(g);
  for (size_t i = 0; i < g->nodes.count; i++)
    fits &= claim(g, g->nodes.items[i], get(&g->source_nodes, g->nodes.items[i]->name));
  for (size_t i = 0; i < g->nodes.count; i++) {
    oxl_ort_node *node = g->nodes.items[i];
    fits &= claim_blocked(g, node);
    for (oxl_wire at = oxl_wire_open(node->message, NULL); oxl_wire_find(&at, NODE_OUTPUT);)
      fits &= claim(g, node, producer_of(g, at.bytes));
  }
  for (size_t i = 0; i < g->nodes.count; i++) fits &= claim_upstream(g, g->nodes.items[i]);
  return fits && adopt_helpers(g) ? OXL_OK : oxl_no_memory(s->err);
}

/* An event calls a node that has no name OPERATOR_INDEX. They run in the order of the file. */
oxl_ort_node *oxl_ort_graph_find(oxl_ort_graph *g, oxl_bytes name, oxl_bytes op_type) {
  oxl_ort_node *node = get(&g->by_name, name);
  if (node) return node;
  oxl_arena *arena = &g->survey->arena;
  name.data = (const uint8_t *)oxl_arena_string(arena, name.data, name.size);
  if (!name.data) return NULL;
  if ((node = get(&g->unnamed, op_type)))
    return oxl_map_put(&g->unnamed, node->op_type.data, node->op_type.size, node->next_unnamed) &&
                   oxl_map_put(&g->by_name, name.data, name.size, node)
               ? node
               : NULL;
  node = add_node(g, name, (oxl_bytes){0});
  return node && claim(g, node, get(&g->source_nodes, name)) ? node : NULL;
}

void oxl_ort_graph_free(oxl_ort_graph *g) {
  for (size_t i = 0; i < g->nodes.count; i++) oxl_free((void *)g->nodes.items[i]->sources.items);
  oxl_free((void *)g->nodes.items);
  oxl_map *maps[] = {&g->by_name, &g->by_output, &g->unnamed, &g->source_nodes, &g->source_values};
  for (size_t i = 0; i < OXL_COUNT(maps); i++) oxl_map_free(maps[i]);
}
