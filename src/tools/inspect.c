/* A model as the public API shows it: plain lists, which point at the model's own names. */
#include "formats/onnx/fields.h"
#include "formats/wire.h"
#include "ops/annotations.h"
#include "ops/facts.h"

typedef struct {
  oxl_model_info info; /* First, so that the rest can be found from it. */
  const oxl_model *model;
  oxl_arena arena;
} snapshot;

/* It remembers a failed allocation. */
typedef struct {
  oxl_arena *arena;
  oxl_facts *facts;       /* Or NULL. */
  const oxl_type **types; /* By value id, once found. */
  bool with_nodes, failed;
} inspector;

static const oxl_type no_type = {.rank = OXL_UNKNOWN_RANK};

static void *room(inspector *in, size_t count, size_t size) {
  void *block = oxl_arena_alloc(in->arena, count, size);
  in->failed |= !block;
  return block;
}

static const char *copy_text(inspector *in, const void *data, size_t size) {
  const char *copy = oxl_arena_string(in->arena, data, size);
  in->failed |= !copy;
  return copy;
}

static const oxl_type *copy_type(inspector *in, const oxl_type *type) {
  size_t rank = type->rank > 0 ? (size_t)type->rank : 0;
  oxl_type *copy = room(in, 1, sizeof *copy);
  oxl_declared_dim *dims = room(in, rank, sizeof *dims);
  if (!copy || !dims) return &no_type;
  *copy = *type;
  copy->dims = dims;
  for (size_t i = 0; i < rank; i++) {
    const char *name = type->dims[i].name;
    dims[i] =
        (oxl_declared_dim){type->dims[i].size, name ? copy_text(in, name, strlen(name)) : NULL};
  }
  if (type->element) copy->element = copy_type(in, type->element);
  return copy;
}

static bool is_complete(const oxl_type *type) {
  return type && type->kind && (type->kind != OXL_TENSOR || (type->dtype && type->rank >= 0));
}

/* Exporters often leave an output's axis open although it can have only one size. */
static const oxl_type *fill_in_axes(inspector *in, const oxl_value *port) {
  const oxl_type *declared = port->declared;
  if (!in->facts || port->is_input || declared->kind != OXL_TENSOR) return declared;
  oxl_type_draft draft;
  const oxl_type *found =
      oxl_draft_type(&draft, oxl_facts_symbols(in->facts), oxl_facts_of(in->facts, port));
  if (!found || found->kind != OXL_TENSOR || found->rank != declared->rank) return declared;
  oxl_declared_dim dims[OXL_MAX_RANK];
  for (int i = 0; i < found->rank; i++) {
    oxl_declared_dim dim = declared->dims[i];
    dims[i] = dim.size < 0 && (found->dims[i].size >= 0 || !dim.name) ? found->dims[i] : dim;
  }
  return copy_type(in, &(oxl_type){OXL_TENSOR, declared->dtype, declared->rank, dims});
}

static const oxl_type *find_type(inspector *in, const oxl_value *value, bool is_port) {
  const oxl_weight *weight = value->initializer;
  if (is_complete(value->declared) && is_port) return fill_in_axes(in, value);
  if (is_complete(value->declared) && !weight && value->declared->kind != OXL_TENSOR)
    return value->declared;
  oxl_type_draft draft;
  const oxl_type *found = NULL;
  if (weight)
    found = oxl_draft_type(&draft, NULL, &(oxl_fact){OXL_TENSOR, weight->dtype, weight->shape});
  else if (in->facts)
    found = oxl_draft_type(&draft, oxl_facts_symbols(in->facts), oxl_facts_of(in->facts, value));
  if (found) return copy_type(in, found);
  return value->declared ? value->declared : &no_type;
}

static oxl_value_info describe_value(inspector *in, const oxl_value *value, bool is_port) {
  if (!value) return (oxl_value_info){"", &no_type};
  if (!in->types[value->id]) in->types[value->id] = find_type(in, value, is_port);
  return (oxl_value_info){value->name, in->types[value->id], value->initializer};
}

static const oxl_value_info *describe_values(inspector *in, oxl_value *const *values, size_t count,
                                             bool are_ports) {
  oxl_value_info *infos = room(in, count, sizeof *infos);
  for (size_t i = 0; infos && i < count; i++) infos[i] = describe_value(in, values[i], are_ports);
  return infos;
}

static const oxl_value_info *describe_uses(inspector *in, const oxl_use *uses, size_t count) {
  oxl_value_info *infos = room(in, count, sizeof *infos);
  for (size_t i = 0; infos && i < count; i++)
    infos[i] = describe_value(in, uses[i].value, !uses[i].node);
  return infos;
}

static oxl_graph_info describe_graph(inspector *in, const oxl_graph *graph, const char *name,
                                     oxl_bytes doc);

static oxl_graph_info describe_plain_graph(inspector *in, const oxl_graph *graph) {
  return describe_graph(in, graph, graph->name, oxl_wire_bytes(graph->source, GRAPH_DOC, NULL));
}

static oxl_node_info describe_node(inspector *in, const oxl_node *node) {
  oxl_node_info info = {oxl_or_empty(node->name),
                        node->op_type,
                        node->domain,
                        .attrs = node->attrs,
                        .input_count = (size_t)node->input_count,
                        .output_count = (size_t)node->output_count,
                        .attr_count = (size_t)node->attr_count};
  info.inputs = describe_uses(in, node->inputs, info.input_count);
  info.outputs = describe_values(in, node->outputs, info.output_count, false);
  for (int i = 0; i < node->attr_count; i++)
    info.subgraph_count += oxl_attr_graph_count(&node->attrs[i]);
  oxl_graph_info *next = room(in, info.subgraph_count, sizeof *next);
  info.subgraphs = next;
  for (oxl_subgraph_cursor at = {node}; next && oxl_next_subgraph(&at);)
    *next++ = describe_plain_graph(in, at.graph);
  return info;
}

static oxl_graph_info describe_graph(inspector *in, const oxl_graph *graph, const char *name,
                                     oxl_bytes doc) {
  oxl_graph_info info = {oxl_or_empty(name),
                         graph->new_doc ? graph->new_doc : copy_text(in, doc.data, doc.size),
                         .input_count = graph->input_count, .output_count = graph->output_count,
                         .weight_count = graph->initializer_count};
  info.inputs = describe_values(in, graph->inputs, info.input_count, true);
  info.outputs = describe_uses(in, graph->outputs, info.output_count);
  info.weights = describe_values(in, graph->initializers, info.weight_count, false);
  if (!in->with_nodes) return info;
  for (const oxl_node *node = graph->first; node; node = node->next) info.node_count++;
  oxl_node_info *next = room(in, info.node_count, sizeof *next);
  info.nodes = next;
  for (const oxl_node *node = graph->first; next && node; node = node->next)
    *next++ = describe_node(in, node);
  return info;
}

static void describe_model(inspector *in, const oxl_model *model, oxl_model_info *info) {
  *info = (oxl_model_info){describe_plain_graph(in, model->graph),
                           model->ir_version,
                           model->version,
                           oxl_or_empty(model->producer_name),
                           oxl_or_empty(model->producer_version),
                           oxl_or_empty(model->domain),
                           oxl_or_empty(model->doc),
                           model->opsets,
                           .opset_count = model->opset_count,
                           .metadata_count = model->metadata_count,
                           .function_count = in->with_nodes ? model->function_count : 0,
                           .warning_count = model->warnings.count};
  oxl_metadata *metadata = room(in, info->metadata_count, sizeof *metadata);
  oxl_graph_info *functions = room(in, info->function_count, sizeof *functions);
  const char **warnings = (const char **)room(in, info->warning_count, sizeof(const char *));
  if (!metadata || !functions || !warnings) return;
  for (size_t i = 0; i < info->metadata_count; i++)
    metadata[i] = (oxl_metadata){model->metadata[i].key, model->metadata[i].value};
  for (size_t i = 0; i < info->function_count; i++) {
    const oxl_function *function = &model->functions[i];
    functions[i] = describe_graph(in, function->body, function->name,
                                  oxl_wire_bytes(function->source, FUNCTION_DOC, NULL));
  }
  for (size_t i = 0; i < info->warning_count; i++) warnings[i] = model->warnings.items[i];
  info->metadata = metadata;
  info->functions = functions;
  info->warnings = warnings;
}

static bool declares_its_outputs(const oxl_graph *graph) {
  for (size_t i = 0; i < graph->output_count; i++)
    if (!is_complete(graph->outputs[i].value->declared)) return false;
  return true;
}

static oxl_status inspect(inspector *in, const oxl_model *model, oxl_model_info *info,
                          oxl_error *err) {
  in->types = (const oxl_type **)oxl_alloc(model->value_count, sizeof(const oxl_type *));
  if (!in->types) return oxl_no_memory(err);
  if (in->with_nodes || !declares_its_outputs(model->graph))
    OXL_TRY(oxl_infer_model(model, (oxl_infer_options){.into_functions = in->with_nodes},
                            &in->facts, err));
  describe_model(in, model, info);
  return in->failed ? oxl_no_memory(err) : OXL_OK;
}

oxl_status oxl_inspect(const oxl_model *model, unsigned flags, const oxl_model_info **info,
                       oxl_error *err) {
  *info = NULL;
  snapshot *made = oxl_alloc(1, sizeof *made);
  if (!made) return oxl_no_memory(err);
  oxl_model_retain(made->model = model);
  inspector in = {&made->arena, .with_nodes = flags & OXL_WITH_NODES};
  oxl_status status = inspect(&in, model, &made->info, err);
  oxl_facts_free(in.facts);
  oxl_free((void *)in.types);
  if (status == OXL_OK)
    *info = &made->info;
  else
    oxl_model_info_free(&made->info);
  return status;
}

void oxl_model_info_free(const oxl_model_info *info) {
  snapshot *made = (snapshot *)info;
  if (!made) return;
  oxl_model_free((oxl_model *)made->model);
  oxl_arena_free(&made->arena);
  oxl_free(made);
}
