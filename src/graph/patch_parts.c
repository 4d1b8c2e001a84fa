/* The edits that replace a member or a whole list: of a node, a graph or the model. */
#include "graph/build.h"
#include "graph/patch.h"

static void set_links(oxl_patch *patch, const oxl_node *node, const oxl_graph *graph, bool attach) {
  oxl_patch_record(
      patch, (oxl_edit){OXL_EDIT_LINKS, .links = {(oxl_node *)node, (oxl_graph *)graph, attach}});
}

static bool has_failed(const oxl_patch *patch) { return patch->status != OXL_OK; }

static oxl_use *make_uses(oxl_patch *patch, const oxl_node *node, const oxl_graph *graph,
                          const oxl_value *const *values, size_t count, size_t room) {
  oxl_use *uses = oxl_patch_alloc(patch, room, sizeof *uses);
  for (size_t i = 0; uses && i < count; i++) {
    oxl_patch_check_scope(patch, values[i], graph);
    uses[i] = (oxl_use){(oxl_value *)values[i], (oxl_node *)node, .graph = (oxl_graph *)graph};
  }
  return uses;
}

/* ---- Nodes ---- */

void oxl_patch_set_node_inputs(oxl_patch *patch, const oxl_node *node,
                               const oxl_value *const *values, int count) {
  if (has_failed(patch)) return;
  set_links(patch, node, node->graph, false);
  OXL_PLAN(patch, node->inputs,
           make_uses(patch, node, node->graph, values, (size_t)count, (size_t)count));
  OXL_PLAN(patch, node->input_count, count);
  set_links(patch, node, node->graph, true);
}

void oxl_patch_set_node_outputs(oxl_patch *patch, const oxl_node *node,
                                const oxl_value *const *values, int count) {
  oxl_value **outputs = oxl_patch_alloc(patch, (size_t)count, sizeof(oxl_value *));
  if (!outputs) return;
  for (int i = 0; i < node->output_count; i++) oxl_patch_set_output(patch, node, i, NULL);
  set_links(patch, node, node->graph, false);
  OXL_PLAN(patch, node->outputs, outputs);
  OXL_PLAN(patch, node->output_count, count);
  set_links(patch, node, node->graph, true);
  for (int i = 0; i < count; i++) { /* One by one, so that a repeat is noticed. */
    if (values[i] && values[i]->producer != node) oxl_patch_undefine(patch, values[i], node->graph);
    oxl_patch_record(patch, (oxl_edit){OXL_EDIT_OUTPUT,
                                       .output = {(oxl_node *)node, (oxl_value *)values[i], i}});
  }
}

static void replace_attr(oxl_patch *patch, const oxl_node *node, const char *name,
                         const oxl_attr *attr) {
  if (has_failed(patch)) return;
  const oxl_attr *old = OXL_PLANNED(patch, node->attrs);
  int old_count = OXL_PLANNED(patch, node->attr_count), count = 0;
  oxl_attr *attrs = oxl_patch_alloc(patch, (size_t)old_count + 1, sizeof *attrs);
  if (!attrs) return;
  for (int i = 0; i <= old_count; i++) {
    if (i < old_count && strcmp(old[i].name, name) != 0) {
      attrs[count++] = old[i];
    } else if (attr) {
      attrs[count] = *attr;
      attrs[count++].name = oxl_patch_text(patch, name);
      attr = NULL;
    }
  }
  set_links(patch, node, node->graph, false);
  OXL_PLAN(patch, node->attrs, attrs);
  OXL_PLAN(patch, node->attr_count, count);
  set_links(patch, node, node->graph, true);
}

void oxl_patch_set_attr(oxl_patch *patch, const oxl_node *node, const oxl_attr *attr) {
  oxl_patch_check_attr(patch, attr);
  replace_attr(patch, node, attr->name, attr);
}

void oxl_patch_remove_attr(oxl_patch *patch, const oxl_node *node, const char *name) {
  replace_attr(patch, node, name, NULL);
}

oxl_graph *oxl_patch_graph(oxl_patch *patch, const oxl_node *owner) {
  static const oxl_bytes no_sources;
  if (owner && owner->graph->depth == OXL_MAX_NESTING)
    oxl_patch_refuse(patch, OXL_OVER_LIMIT, "subgraphs would be nested past the limit of %d levels",
                     OXL_MAX_NESTING);
  oxl_graph *graph = has_failed(patch) ? NULL : oxl_graph_create(patch->model, (oxl_node *)owner);
  oxl_patch_has_memory(patch, graph != NULL);
  if (graph && owner) graph->input_sources = graph->output_sources = &no_sources;
  return graph;
}

const oxl_graph *oxl_patch_add_subgraph(oxl_patch *patch, const oxl_node *node, const char *name) {
  oxl_graph **held = oxl_patch_alloc(patch, 1, sizeof(oxl_graph *));
  if (!held || !(*held = oxl_patch_graph(patch, node))) return NULL;
  (*held)->name = oxl_patch_text(patch, name);
  replace_attr(patch, node, name, &(oxl_attr){name, OXL_ATTR_GRAPH, 1, .graphs = held});
  return has_failed(patch) ? NULL : *held;
}

void oxl_patch_set_node_opset(oxl_patch *patch, const oxl_node *node, int opset) {
  if (has_failed(patch)) return;
  set_links(patch, node, node->graph, false);
  OXL_PLAN(patch, node->opset, opset);
  set_links(patch, node, node->graph, true);
}

void oxl_patch_set_operator(oxl_patch *patch, const oxl_node *node, const char *op_type) {
  if (!has_failed(patch)) oxl_patch_set_text(patch, &node->op_type, op_type);
}

void oxl_patch_set_node_doc(oxl_patch *patch, const oxl_node *node, const char *doc) {
  if (!has_failed(patch)) OXL_PLAN(patch, node->new_doc, oxl_patch_text(patch, doc ? doc : ""));
}

/* ---- Graphs ---- */

/* The inputs or outputs of a graph, as planned. */
typedef struct {
  oxl_value *const *inputs;
  const oxl_use *outputs;
  const oxl_bytes *sources;
  size_t count;
  bool are_outputs;
} ports;

static ports planned_ports(const oxl_patch *patch, const oxl_graph *graph, bool outputs) {
  if (outputs)
    return (ports){NULL, OXL_PLANNED(patch, graph->outputs),
                   OXL_PLANNED(patch, graph->output_sources),
                   OXL_PLANNED(patch, graph->output_count), true};
  return (ports){OXL_PLANNED(patch, graph->inputs), NULL, OXL_PLANNED(patch, graph->input_sources),
                 OXL_PLANNED(patch, graph->input_count)};
}

static const oxl_value *port_value(const ports *p, size_t index) {
  return p->are_outputs ? p->outputs[index].value : p->inputs[index];
}

static oxl_port_room *room_of(const oxl_graph *graph, bool outputs) {
  return (oxl_port_room *)(outputs ? &graph->output_room : &graph->input_room);
}

/* Only the main graph gets ports by the thousand. */
static size_t room_for_ports(const oxl_graph *graph, size_t count) {
  return graph == graph->model->graph ? count + count / 8 + 1 : count;
}

static oxl_bytes *carry_sources(oxl_patch *patch, const ports *old, const oxl_value *const *values,
                                size_t count, size_t room) {
  oxl_bytes *sources = old->sources ? oxl_patch_alloc(patch, room, sizeof *sources) : NULL;
  oxl_map by_id = {0};
  for (size_t i = 0; sources && i < old->count; i++)
    oxl_patch_has_memory(patch, oxl_map_put(&by_id, &port_value(old, i)->id, sizeof(uint32_t),
                                            (void *)&old->sources[i]));
  for (size_t i = 0; sources && i < count; i++) {
    const oxl_bytes *source = oxl_map_get(&by_id, &values[i]->id, sizeof(uint32_t));
    if (source) sources[i] = *source;
  }
  oxl_map_free(&by_id);
  return sources;
}

void oxl_patch_set_inputs(oxl_patch *patch, const oxl_graph *graph, const oxl_value *const *values,
                          size_t count) {
  if (has_failed(patch)) return;
  ports old = planned_ports(patch, graph, false);
  oxl_map listed = {0};
  for (size_t i = 0; !has_failed(patch) && i < count; i++) {
    const oxl_value *value = values[i];
    if (value->graph != graph || oxl_map_get(&listed, &value->id, sizeof value->id))
      oxl_patch_refuse(patch, OXL_BAD_USAGE, "'%s' %s", value->name,
                       value->graph != graph ? "belongs to another graph" : "is an input already");
    oxl_patch_has_memory(patch, oxl_map_put(&listed, &value->id, sizeof value->id, patch));
    if (value->producer) oxl_patch_remove_node(patch, value->producer);
    if (!OXL_PLANNED(patch, value->is_input)) OXL_PLAN_FOR(patch, value, value->is_input, true);
  }
  for (size_t i = 0; i < old.count; i++) {
    const oxl_value *value = old.inputs[i];
    if (oxl_map_get(&listed, &value->id, sizeof value->id)) continue;
    OXL_PLAN_FOR(patch, value, value->is_input, false);
    if (value->initializer) oxl_patch_need_ir_version(patch, OXL_FIRST_IR_WITH_CONSTANTS);
  }
  oxl_map_free(&listed);
  size_t room = room_for_ports(graph, count);
  oxl_bytes *sources = carry_sources(patch, &old, values, count, room);
  void *inputs = oxl_patch_list(patch, (const void *)values, count, room, sizeof(oxl_value *));
  *room_of(graph, false) = (oxl_port_room){inputs, sources, count, room};
  OXL_PLAN(patch, graph->input_sources, sources);
  OXL_PLAN(patch, graph->inputs, (oxl_value **)inputs);
  OXL_PLAN(patch, graph->input_count, count);
  /* These change nothing, but tell whoever reads the edits which graph is affected. */
  set_links(patch, NULL, graph, false);
  set_links(patch, NULL, graph, true);
}

void oxl_patch_set_outputs(oxl_patch *patch, const oxl_graph *graph, const oxl_value *const *values,
                           size_t count) {
  if (has_failed(patch)) return;
  ports old = planned_ports(patch, graph, true);
  size_t room = room_for_ports(graph, count);
  oxl_bytes *sources = carry_sources(patch, &old, values, count, room);
  oxl_use *outputs = make_uses(patch, NULL, graph, values, count, room);
  *room_of(graph, true) = (oxl_port_room){outputs, sources, count, room};
  set_links(patch, NULL, graph, false);
  OXL_PLAN(patch, graph->output_sources, sources);
  OXL_PLAN(patch, graph->outputs, outputs);
  OXL_PLAN(patch, graph->output_count, count);
  set_links(patch, NULL, graph, true);
}

static void change_ports(oxl_patch *patch, const oxl_graph *graph, bool outputs,
                         const oxl_value *dropped, const oxl_value *added) {
  ports old = planned_ports(patch, graph, outputs);
  const oxl_value **values = oxl_alloc(old.count + 1, sizeof(const oxl_value *));
  oxl_patch_has_memory(patch, values != NULL);
  if (!values) return;
  size_t count = 0;
  for (size_t i = 0; i < old.count; i++)
    if (port_value(&old, i) != dropped) values[count++] = port_value(&old, i);
  if (added) values[count++] = added;
  (outputs ? oxl_patch_set_outputs : oxl_patch_set_inputs)(patch, graph, values, count);
  oxl_free((void *)values);
}

/* The room, if its next slot comes right after the list as planned; else NULL. */
static oxl_port_room *room_to_add(const oxl_patch *patch, const oxl_graph *graph, bool outputs) {
  ports old = planned_ports(patch, graph, outputs);
  oxl_port_room *room = room_of(graph, outputs);
  const void *items = outputs ? (const void *)old.outputs : (const void *)old.inputs;
  bool fits = room->items && room->items == items && room->sources == old.sources &&
              room->used == old.count && room->used < room->capacity;
  return fits ? room : NULL;
}

void oxl_patch_add_graph_input(oxl_patch *patch, const oxl_value *value) {
  if (has_failed(patch)) return;
  const oxl_graph *graph = value->graph;
  oxl_port_room *room = room_to_add(patch, graph, false);
  if (!room || OXL_PLANNED(patch, value->is_input)) {
    change_ports(patch, graph, false, NULL, value);
    return;
  }
  ((const oxl_value **)room->items)[room->used++] = value;
  if (value->producer) oxl_patch_remove_node(patch, value->producer);
  OXL_PLAN_FOR(patch, value, value->is_input, true);
  OXL_PLAN(patch, graph->input_count, room->used);
}

void oxl_patch_remove_graph_input(oxl_patch *patch, const oxl_value *value) {
  if (!has_failed(patch)) change_ports(patch, value->graph, false, value, NULL);
}

void oxl_patch_add_graph_output(oxl_patch *patch, const oxl_graph *graph, const oxl_value *value) {
  if (has_failed(patch)) return;
  oxl_port_room *room = room_to_add(patch, graph, true);
  /* Setting a use has the value's type written anew, and an input keeps the one from its file. */
  if (!room || value->is_input) {
    change_ports(patch, graph, true, NULL, value);
    return;
  }
  oxl_patch_check_scope(patch, value, graph);
  oxl_use *use = (oxl_use *)room->items + room->used++;
  *use = (oxl_use){(oxl_value *)value, .graph = (oxl_graph *)graph};
  /* The slot holds the value, for the rest of the patch to see. It enters the list empty, so that
   * filling it again links this use alone. */
  oxl_patch_record(patch, (oxl_edit){OXL_EDIT_USE, .use = {use, NULL}});
  OXL_PLAN(patch, graph->output_count, room->used);
  oxl_patch_record(patch, (oxl_edit){OXL_EDIT_USE, .use = {use, (oxl_value *)value}});
}

void oxl_patch_remove_graph_output(oxl_patch *patch, const oxl_graph *graph,
                                   const oxl_value *value) {
  if (!has_failed(patch)) change_ports(patch, graph, true, value, NULL);
}

const oxl_type *oxl_patch_type(oxl_patch *patch, const oxl_type *type) {
  oxl_type *copy = type ? oxl_patch_list(patch, type, 1, 1, sizeof *type) : NULL;
  if (!copy) return NULL;
  size_t rank = type->rank > 0 ? (size_t)type->rank : 0;
  oxl_declared_dim *dims = oxl_patch_list(patch, type->dims, rank, rank, sizeof *dims);
  for (size_t i = 0; dims && i < rank; i++) dims[i].name = oxl_patch_text(patch, dims[i].name);
  copy->dims = dims;
  copy->element = oxl_patch_type(patch, type->element);
  return copy;
}

void oxl_patch_set_type(oxl_patch *patch, const oxl_value *value, const oxl_type *type) {
  if (has_failed(patch)) return;
  OXL_PLAN_FOR(patch, value, value->declared, oxl_patch_type(patch, type));
  if (!value->retyped) OXL_PLAN(patch, value->retyped, true);
}

void oxl_patch_keep_type(oxl_patch *patch, const oxl_value *value) {
  if (!value->retyped) oxl_patch_set_type(patch, value, oxl_patch_planned_type(patch, value));
}

const oxl_type *oxl_patch_planned_type(const oxl_patch *patch, const oxl_value *value) {
  return OXL_PLANNED(patch, value->declared);
}

void oxl_patch_set_graph_doc(oxl_patch *patch, const oxl_graph *graph, const char *doc) {
  if (!has_failed(patch)) oxl_patch_set_text(patch, &graph->new_doc, doc ? doc : "");
}

/* ---- The model ---- */

void oxl_patch_import(oxl_patch *patch, const oxl_graph *graph, const char *domain, int version) {
  if (has_failed(patch)) return;
  graph = oxl_graph_root(graph);
  const oxl_opset *old = OXL_PLANNED(patch, graph->opsets);
  size_t old_count = OXL_PLANNED(patch, graph->opset_count), count = 0;
  oxl_opset *opsets = oxl_patch_alloc(patch, old_count + 1, sizeof *opsets);
  for (size_t i = 0; opsets && i <= old_count; i++) {
    if (i < old_count && strcmp(old[i].domain, domain) != 0) {
      opsets[count++] = old[i];
    } else if (version) {
      opsets[count++] = (oxl_opset){oxl_patch_text(patch, domain), version};
      version = 0;
    }
  }
  if (!count && graph == patch->model->graph) return; /* A model with none would not open. */
  OXL_PLAN(patch, graph->opsets, opsets);
  OXL_PLAN(patch, graph->opset_count, count);
  OXL_PLAN(patch, graph->opsets_changed, true);
  if (graph != patch->model->graph) return;
  OXL_PLAN(patch, patch->model->opsets, opsets);
  OXL_PLAN(patch, patch->model->opset_count, count);
  oxl_patch_need_ir_version(patch, OXL_FIRST_IR_WITH_OPSETS);
}

void oxl_patch_set_number(oxl_patch *patch, const int64_t *member, int64_t number) {
  OXL_PLAN(patch, *member, number);
}

void oxl_patch_need_ir_version(oxl_patch *patch, int64_t least) {
  if (OXL_PLANNED(patch, patch->model->ir_version) < least)
    OXL_PLAN(patch, patch->model->ir_version, least);
}

void oxl_patch_set_text(oxl_patch *patch, const char *const *member, const char *text) {
  OXL_PLAN(patch, *member, oxl_patch_text(patch, text));
}

void oxl_patch_set_metadata(oxl_patch *patch, const char *key, const char *value) {
  const oxl_property *old = OXL_PLANNED(patch, patch->model->metadata);
  size_t old_count = OXL_PLANNED(patch, patch->model->metadata_count), count = 0;
  oxl_property *metadata = oxl_patch_alloc(patch, old_count + 1, sizeof *metadata);
  for (size_t i = 0; metadata && i <= old_count; i++) {
    if (i < old_count && strcmp(old[i].key, key) != 0) {
      metadata[count++] = old[i];
    } else if (value) {
      metadata[count++] = (oxl_property){oxl_patch_text(patch, key), oxl_patch_text(patch, value)};
      value = NULL;
    }
  }
  OXL_PLAN(patch, patch->model->metadata, metadata);
  OXL_PLAN(patch, patch->model->metadata_count, count);
}

/* The lists that a patch has made have room up to a power of two, so that it can add to them. */
static size_t room_for(size_t count) {
  size_t room = 1;
  while (room < count) room *= 2;
  return room;
}

static oxl_function *copy_functions(oxl_patch *patch, size_t room) {
  const oxl_model *model = patch->model;
  const oxl_function *old = OXL_PLANNED(patch, model->functions);
  const oxl_function *const *old_sorted = OXL_PLANNED(patch, model->sorted_functions);
  size_t count = OXL_PLANNED(patch, model->function_count);
  oxl_function *functions = oxl_patch_list(patch, old, count, room_for(room), sizeof *old);
  const oxl_function **sorted =
      (const oxl_function **)oxl_patch_alloc(patch, room_for(room), sizeof(const oxl_function *));
  if (!functions || !sorted) return NULL;
  for (size_t i = 0; i < count; i++) sorted[i] = &functions[old_sorted[i] - old];
  OXL_PLAN(patch, model->functions, functions);
  OXL_PLAN(patch, model->sorted_functions, sorted);
  return has_failed(patch) ? NULL : functions;
}

oxl_function *oxl_patch_function(oxl_patch *patch, const oxl_function *like) {
  const oxl_model *model = patch->model;
  oxl_function *functions = (oxl_function *)OXL_PLANNED(patch, model->functions);
  size_t count = OXL_PLANNED(patch, model->function_count), place = 0;
  if (functions == model->functions || count == room_for(count))
    functions = copy_functions(patch, count + 1);
  if (has_failed(patch) || !functions) return NULL;
  const oxl_function **sorted = (const oxl_function **)OXL_PLANNED(patch, model->sorted_functions);
  for (size_t end = count; place < end;) {
    size_t middle = (place + end) / 2;
    if (oxl_compare_functions(sorted[middle], like) < 0)
      place = middle + 1;
    else
      end = middle;
  }
  if (place < count && !oxl_compare_functions(sorted[place], like))
    oxl_patch_refuse(patch, OXL_BAD_USAGE, "there is already a function called '%s'", like->name);
  functions[count] =
      (oxl_function){oxl_patch_text(patch, like->name), oxl_patch_text(patch, like->domain),
                     oxl_patch_text(patch, like->overload), oxl_patch_graph(patch, NULL)};
  memmove((void *)&sorted[place + 1], (void *)&sorted[place],
          (count - place) * sizeof(const oxl_function *));
  sorted[place] = &functions[count];
  OXL_PLAN(patch, model->function_count, count + 1);
  oxl_patch_need_ir_version(patch, OXL_FIRST_IR_WITH_FUNCTIONS);
  if (has_failed(patch) || !functions[count].body) return NULL;
  functions[count].body->name = functions[count].name;
  return &functions[count];
}

const oxl_graph *oxl_patch_add_function(oxl_patch *patch, const char *domain, const char *name,
                                        const char *overload) {
  oxl_function *function = oxl_patch_function(patch, &(oxl_function){name, domain, overload});
  if (!function) return NULL;
  function->body->opsets = OXL_PLANNED(patch, patch->model->opsets);
  function->body->opset_count = OXL_PLANNED(patch, patch->model->opset_count);
  function->body->opsets_changed = true;
  return function->body;
}

void oxl_patch_add_default(oxl_patch *patch, const oxl_function *function, const oxl_attr *attr) {
  enum { FIRST_IR_WITH_DEFAULTS = 9 };
  size_t count = OXL_PLANNED(patch, patch->model->function_count);
  oxl_function *functions = copy_functions(patch, count);
  oxl_patch_check_attr(patch, attr);
  if (!functions) return;
  oxl_function *own = &functions[function - patch->model->functions];
  oxl_attr *defaults = oxl_patch_list(patch, own->defaults, own->default_count,
                                      own->default_count + 1, sizeof *attr);
  if (!defaults) return;
  defaults[own->default_count++] = *attr;
  own->defaults = defaults;
  oxl_patch_need_ir_version(patch, FIRST_IR_WITH_DEFAULTS);
}

void oxl_patch_remove_functions(oxl_patch *patch, const bool *dropped) {
  const oxl_model *model = patch->model;
  const oxl_function *old = OXL_PLANNED(patch, model->functions);
  size_t old_count = OXL_PLANNED(patch, model->function_count), count = 0;
  if (old != model->functions)
    oxl_patch_refuse(patch, OXL_BAD_USAGE, "functions must be removed before others are added");
  oxl_function *functions = oxl_patch_alloc(patch, room_for(old_count), sizeof *functions);
  for (size_t i = 0; functions && i < old_count; i++)
    if (!dropped[i]) functions[count++] = old[i];
  const oxl_function **sorted =
      (const oxl_function **)oxl_patch_alloc(patch, room_for(count), sizeof(const oxl_function *));
  if (has_failed(patch)) return;
  oxl_sort_functions(sorted, functions, count);
  OXL_PLAN(patch, model->functions, functions);
  OXL_PLAN(patch, model->function_count, count);
  OXL_PLAN(patch, model->sorted_functions, sorted);
}
