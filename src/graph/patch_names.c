/* New names, and renaming. */
#include <stdio.h>

#include "graph/build.h"
#include "graph/patch.h"

/* model->taken_names gives each name the last number that was added to it to make a fresh one. */
static bool take(oxl_model *model, const char *name) {
  static size_t none_yet;
  return !name || oxl_map_get_name(&model->taken_names, name) ||
         oxl_map_put_name(&model->taken_names, name, &none_yet);
}

static bool set_aside(oxl_model *model, const char *name) {
  return !name || OXL_PUSH(&model->names_set_aside, name);
}

static bool each_name_of(oxl_model *model, const oxl_node *node,
                         bool (*action)(oxl_model *, const char *)) {
  bool ok = action(model, node->name);
  for (int i = 0; ok && i < node->output_count; i++)
    ok = !node->outputs[i] || action(model, node->outputs[i]->name);
  for (int i = 0; ok && i < node->input_count; i++) {
    const oxl_value *value = node->inputs[i].value;
    ok = !value || oxl_value_is_defined(value) || action(model, value->name);
  }
  return ok;
}

bool oxl_set_names_aside(oxl_model *model, const oxl_edit *edit) {
  if (model->taken_names.count) return true;
  const oxl_value *value = NULL;
  if (edit->kind == OXL_EDIT_PLACE) return each_name_of(model, edit->place.node, set_aside);
  if (edit->kind == OXL_EDIT_FIELD) value = edit->field->value;
  if (edit->kind == OXL_EDIT_USE) value = edit->use.use->value;
  /* The slot may be one that the same patch adds. */
  if (edit->kind == OXL_EDIT_OUTPUT) value = oxl_node_output(edit->output.node, edit->output.index);
  if (edit->kind == OXL_EDIT_INITIALIZER) value = edit->initializer.value;
  if (edit->kind == OXL_EDIT_PORT) value = edit->port.item->value;
  return !value || set_aside(model, value->name);
}

static bool take_present_names(oxl_model *model) {
  bool ok = oxl_map_reserve(&model->taken_names, model->value_count);
  for (size_t i = 0; ok && i < model->names_set_aside.count; i++)
    ok = take(model, model->names_set_aside.items[i]);
  for (const oxl_graph *graph = model->last_graph; ok && graph; graph = graph->made_before) {
    for (size_t i = 0; ok && i < graph->input_count; i++) ok = take(model, graph->inputs[i]->name);
    for (size_t i = 0; ok && i < graph->initializer_count; i++)
      ok = take(model, graph->initializers[i]->name);
    for (size_t i = 0; ok && i < graph->output_count; i++)
      ok = take(model, graph->outputs[i].value->name);
    for (const oxl_node *node = graph->first; ok && node; node = node->next)
      ok = each_name_of(model, node, take);
  }
  if (!ok) oxl_map_free(&model->taken_names);
  return ok;
}

/* The names are gathered on first need, since most models are never given a new one. */
static bool has_taken_names(oxl_patch *patch) {
  return patch->status == OXL_OK &&
         oxl_patch_has_memory(patch,
                              patch->model->taken_names.count || take_present_names(patch->model));
}

bool oxl_patch_take_name(oxl_patch *patch, const char *name) {
  return has_taken_names(patch) && !oxl_map_get_name(&patch->model->taken_names, name) &&
         oxl_patch_has_memory(patch, take(patch->model, name));
}

const char *oxl_patch_spare_name(oxl_patch *patch, const char *hint) {
  if (!has_taken_names(patch)) return NULL;
  if (!*hint) hint = "unnamed";
  oxl_map *taken = &patch->model->taken_names;
  size_t size = strlen(hint) + sizeof "_18446744073709551615";
  char *name = oxl_patch_alloc(patch, size, 1);
  if (!name) return NULL;
  snprintf(name, size, "%s", hint);
  const size_t *last = oxl_map_get_name(taken, hint);
  if (last) {
    size_t *number = oxl_patch_alloc(patch, 1, sizeof *number);
    char *stem = oxl_arena_text(&patch->model->arena, hint);
    if (!number || !oxl_patch_has_memory(patch, stem && oxl_map_put_name(taken, stem, number)))
      return NULL;
    *number = *last;
    while (oxl_map_get_name(taken, name)) snprintf(name, size, "%s_%zu", hint, ++*number);
  }
  return name;
}

const char *oxl_patch_fresh_name(oxl_patch *patch, const char *hint) {
  const char *name = oxl_patch_spare_name(patch, hint);
  return oxl_patch_has_memory(patch, take(patch->model, name)) ? name : NULL;
}

static bool encloses(const oxl_graph *outer, const oxl_graph *graph) {
  while (graph && graph != outer) graph = oxl_graph_parent(graph);
  return graph == outer;
}

static bool has_other(const oxl_graph *graph, const oxl_value *value, const char *name) {
  const oxl_value *holder = oxl_graph_find_in_use(graph, name);
  return holder && holder != value;
}

static bool clashes(const oxl_value *value, const char *name) {
  const oxl_model *model = value->graph->model;
  if (!oxl_map_get_name(&model->taken_names, name)) return false;
  for (const oxl_graph *graph = value->graph; graph; graph = oxl_graph_parent(graph))
    if (has_other(graph, value, name)) return true;
  /* A subgraph is made after the graph around it. */
  for (const oxl_graph *graph = model->last_graph; graph != value->graph;
       graph = graph->made_before)
    if (encloses(value->graph, graph) && has_other(graph, value, name) &&
        oxl_graph_is_present(graph))
      return true;
  return false;
}

/* Records the change, and gives the model's own copy of the name. */
static const char *set_name(oxl_patch *patch, const char *const *at, const char *name) {
  char *kept = name ? oxl_arena_text(&patch->model->arena, name) : NULL;
  if (name && !oxl_patch_has_memory(patch, kept && take(patch->model, kept))) return NULL;
  oxl_patch_record(patch, (oxl_edit){OXL_EDIT_NAME, .name = {(const char **)at, kept}});
  return kept;
}

static void check_name(oxl_patch *patch, const oxl_value *value, const char *name) {
  if (!*name) oxl_patch_refuse(patch, OXL_BAD_USAGE, "a value cannot have an empty name");
  if (clashes(value, name) || oxl_map_get_name(&patch->new_names, name))
    oxl_patch_refuse(patch, OXL_BAD_USAGE, "there is already a value called '%s'", name);
}

void oxl_patch_rename_value(oxl_patch *patch, const oxl_value *value, const char *name) {
  if (!has_taken_names(patch)) return;
  check_name(patch, value, name);
  name = patch->status == OXL_OK ? set_name(patch, &value->name, name) : NULL;
  if (name)
    oxl_patch_has_memory(patch, oxl_map_put_name(&patch->new_names, name, patch) &&
                                    oxl_graph_index_value(value->graph, name, (oxl_value *)value));
}

const oxl_value *oxl_patch_named_value(oxl_patch *patch, const oxl_graph *graph, const char *name) {
  if (!has_taken_names(patch)) return NULL;
  check_name(patch, &(oxl_value){.graph = (oxl_graph *)graph}, name);
  name = oxl_patch_text(patch, name);
  oxl_value *value = name ? oxl_value_create((oxl_graph *)graph, name) : NULL;
  bool made = value && take(patch->model, name) && oxl_map_put_name(&patch->new_names, name, patch);
  return oxl_patch_has_memory(patch, made) ? value : NULL;
}

void oxl_patch_rename_node(oxl_patch *patch, const oxl_node *node, const char *name) {
  if (has_taken_names(patch)) set_name(patch, &node->name, name);
}
