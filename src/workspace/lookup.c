/* From words to nodes and values, and from values to their data. */
#include <ctype.h>
#include <stdlib.h>

#include "workspace/editing.h"

/* workspace->node_names leads from a name to all the nodes that have had it. `inner_names` leads to
 * the graphs, other than the main one, that have had such a value. Neither ever forgets. */
typedef struct namesake {
  const void *thing;
  struct namesake *next;
} namesake;

static void index_name(oxl_workspace *workspace, oxl_map *names, const char *name,
                       const void *thing) {
  if (!name || !*name) return;
  namesake *first = oxl_map_get_name(names, name);
  if (first && first->thing == thing) return;
  first = oxl_arena_copy(&workspace->arena, &(namesake){thing, first}, sizeof *first);
  workspace->names_lost |= !first || !oxl_map_put_name(names, name, first);
}

static void index_node(oxl_workspace *workspace, const oxl_node *node) {
  if (node) index_name(workspace, &workspace->node_names, node->name, node);
}

static void note_value(oxl_workspace *workspace, const oxl_value *value) {
  if (!value) return;
  workspace->values.items[value->id] = value;
  if (value->graph != workspace->model->graph)
    index_name(workspace, &workspace->inner_names, value->name, value->graph);
}

/* Which node or value the edit is about is told only by where its name lies. */
static void note_rename(oxl_workspace *workspace, const oxl_edit *edit) {
  _Static_assert(offsetof(oxl_node, name) == offsetof(oxl_value, name), "each starts with its id");
  uint32_t id = *(const uint32_t *)((const char *)edit->name.at - offsetof(oxl_node, name));
  if (id < workspace->nodes.count) index_node(workspace, workspace->nodes.items[id]);
  if (id < workspace->values.count) note_value(workspace, workspace->values.items[id]);
}

static void note_graph(oxl_workspace *workspace, const oxl_graph *graph);

static void note_node(oxl_workspace *workspace, const oxl_node *node) {
  workspace->nodes.items[node->id] = node;
  index_node(workspace, node);
  for (int i = 0; i < node->input_count; i++) note_value(workspace, node->inputs[i].value);
  for (int i = 0; i < node->output_count; i++) note_value(workspace, node->outputs[i]);
  OXL_EACH_SUBGRAPH(inner, node) note_graph(workspace, inner);
}

static void note_outputs(oxl_workspace *workspace, const oxl_graph *graph) {
  for (size_t i = 0; i < graph->output_count; i++) note_value(workspace, graph->outputs[i].value);
}

static void note_graph(oxl_workspace *workspace, const oxl_graph *graph) {
  for (size_t i = 0; i < graph->input_count; i++) note_value(workspace, graph->inputs[i]);
  for (size_t i = 0; i < graph->initializer_count; i++)
    note_value(workspace, graph->initializers[i]);
  for (const oxl_node *node = graph->first; node; node = node->next) note_node(workspace, node);
  note_outputs(workspace, graph);
}

static oxl_status make_room(oxl_workspace *workspace, oxl_error *err) {
  while (workspace->nodes.count < workspace->model->node_count)
    if (!OXL_PUSH(&workspace->nodes, NULL)) return oxl_no_memory(err);
  while (workspace->values.count < workspace->model->value_count)
    if (!OXL_PUSH(&workspace->values, NULL)) return oxl_no_memory(err);
  return OXL_OK;
}

oxl_status oxl_workspace_index(oxl_workspace *workspace, oxl_error *err) {
  const oxl_model *model = workspace->model;
  OXL_TRY(make_room(workspace, err));
  workspace->names_lost = false;
  note_graph(workspace, model->graph);
  for (size_t i = 0; i < model->function_count; i++)
    note_graph(workspace, model->functions[i].body);
  return workspace->names_lost ? oxl_no_memory(err) : OXL_OK;
}

oxl_status oxl_workspace_index_edits(oxl_workspace *workspace, const oxl_edit *edits, size_t count,
                                     oxl_error *err) {
  OXL_TRY(make_room(workspace, err));
  for (size_t i = 0; i < count; i++) {
    const oxl_edit *edit = &edits[i];
    switch (edit->kind) {
      case OXL_EDIT_PLACE: note_node(workspace, edit->place.node); break;
      case OXL_EDIT_USE: note_value(workspace, edit->use.use->value); break;
      case OXL_EDIT_OUTPUT:
        note_value(workspace, oxl_node_output(edit->output.node, edit->output.index));
        break;
      case OXL_EDIT_INITIALIZER: note_value(workspace, edit->initializer.value); break;
      case OXL_EDIT_FIELD: note_value(workspace, edit->field->value); break;
      case OXL_EDIT_LINKS:
        if (edit->links.node)
          note_node(workspace, edit->links.node);
        else
          note_outputs(workspace, edit->links.graph);
        break;
      case OXL_EDIT_NAME: note_rename(workspace, edit); break;
      case OXL_EDIT_PORT: note_value(workspace, edit->port.item->value); break;
      case OXL_EDIT_FUNCTIONS: break;
    }
  }
  return workspace->names_lost ? oxl_no_memory(err) : OXL_OK;
}

static const oxl_value *value_with_id(const oxl_workspace *workspace, uint64_t id) {
  const oxl_value *value = id < workspace->values.count ? workspace->values.items[id] : NULL;
  bool in_use = value && (oxl_value_is_defined(value) || value->uses);
  return in_use && oxl_graph_is_present(value->graph) ? value : NULL;
}

const oxl_graph *oxl_scope(const oxl_workspace *workspace) {
  const oxl_graph *entered = workspace->entered;
  return entered && oxl_graph_is_present(entered) ? entered : workspace->model->graph;
}

static bool read_id(const oxl_word *word, uint64_t *id, char **rest) {
  if (word->quoted || word->text[0] != '#' || !isdigit((unsigned char)word->text[1])) return false;
  *id = strtoull(word->text + 1, rest, 10);
  return true;
}

/* The first two things that have a name. */
typedef struct {
  const char *name;
  const void *found[2];
  uint32_t ids[2];
  int count;
  const namesake *nodes;
} search;

static void note_match(search *s, const void *thing, uint32_t id) {
  if (s->count == 2 || (s->count && s->found[0] == thing)) return;
  s->found[s->count] = thing;
  s->ids[s->count++] = id;
}

/* In all graphs, if `graph` is NULL. */
static void search_nodes(search *s, const oxl_graph *graph) {
  for (const namesake *at = s->nodes; at; at = at->next) {
    const oxl_node *node = at->thing;
    if ((!graph || node->graph == graph) && !node->removed && node->name &&
        !strcmp(node->name, s->name) && oxl_graph_is_present(node->graph))
      note_match(s, node, node->id);
  }
}

static void search_values(search *s, const oxl_graph *graph) {
  const oxl_value *value = oxl_graph_find_in_use(graph, s->name);
  if (value && oxl_graph_is_present(graph)) note_match(s, value, value->id);
}

/* Looks in the scope, then in the graphs around it, and then everywhere. */
static oxl_status find_named(const oxl_request *call, search *s, bool nodes) {
  void (*look)(search *, const oxl_graph *) = nodes ? search_nodes : search_values;
  for (const oxl_graph *g = oxl_scope(call->workspace); g && !s->count; g = oxl_graph_parent(g))
    look(s, g);
  if (!s->count && nodes) {
    search_nodes(s, NULL);
  } else if (!s->count) {
    search_values(s, call->workspace->model->graph);
    const namesake *at = oxl_map_get_name(&call->workspace->inner_names, s->name);
    for (; at && s->count < 2; at = at->next) search_values(s, at->thing);
  }
  if (s->count < 2) return OXL_OK;
  return oxl_fail(call->err, OXL_BAD_USAGE,
                  "several %s are called '%.200s'; name one by number, such as #%u or #%u, or "
                  "'enter' its subgraph first",
                  nodes ? "nodes" : "values", s->name, (uint32_t)oxl_min(s->ids[0], s->ids[1]),
                  (uint32_t)oxl_max(s->ids[0], s->ids[1]));
}

oxl_status oxl_lookup_node(const oxl_request *call, const oxl_word *word, const oxl_node **node) {
  const oxl_workspace *workspace = call->workspace;
  uint64_t id;
  char *rest;
  *node = NULL;
  if (read_id(word, &id, &rest)) {
    if (!*rest && id < workspace->nodes.count) *node = workspace->nodes.items[id];
    if (*node && ((*node)->removed || !oxl_graph_is_present((*node)->graph))) *node = NULL;
  } else {
    search s = {word->text, .nodes = oxl_map_get_name(&workspace->node_names, word->text)};
    OXL_TRY(find_named(call, &s, true));
    *node = s.found[0];
    if (!*node) OXL_TRY(find_named(call, &s, false));
    if (!*node && s.count) *node = ((const oxl_value *)s.found[0])->producer;
  }
  return *node ? OXL_OK
               : oxl_fail(call->err, OXL_BAD_USAGE, "there is no node '%.200s'", word->text);
}

oxl_status oxl_plan_node_name(oxl_request *call, const oxl_node *node, const char *name) {
  search s = {name, .nodes = oxl_map_get_name(&call->workspace->node_names, name)};
  search_nodes(&s, node->graph);
  if (s.count > (s.found[0] == node))
    return oxl_refuse(call, "there is already a node called '%s'", name);
  oxl_patch_rename_node(&call->patch, node, name);
  return OXL_OK;
}

oxl_status oxl_lookup_nodes(const oxl_request *call, const oxl_word *word, oxl_node_list *nodes) {
  const oxl_workspace *workspace = call->workspace;
  const oxl_node *node;
  if (!word->plain || *word->text != '#') {
    OXL_TRY(oxl_lookup_node(call, word, &node));
    return OXL_PUSH(nodes, node) ? OXL_OK : oxl_no_memory(call->err);
  }
  for (char *at = (char *)word->text; *at;) {
    if (*at != (at == word->text ? '#' : ',') || !isdigit((unsigned char)at[1]))
      return oxl_refuse(call, "'%.80s' is not a list of nodes such as #1,4,7-20", word->text);
    unsigned long long id = strtoull(at + 1, &at, 10), last = id;
    if (*at == '-' && isdigit((unsigned char)at[1])) last = strtoull(at + 1, &at, 10);
    for (; id <= last; id++) {
      node = id < workspace->nodes.count ? workspace->nodes.items[id] : NULL;
      if (!node || node->removed || !oxl_graph_is_present(node->graph))
        return oxl_refuse(call, "there is no node '#%llu'", id);
      if (nodes->count >= workspace->nodes.count + OXL_MAX_WORDS)
        return oxl_refuse(call, "the list names its nodes too many times");
      if (!OXL_PUSH(nodes, node)) return oxl_no_memory(call->err);
    }
  }
  return OXL_OK;
}

oxl_status oxl_lookup_value(const oxl_request *call, const oxl_word *word, const oxl_value **value,
                            const char **path) {
  uint64_t id;
  char *rest = NULL;
  *value = NULL;
  if (!read_id(word, &id, &rest)) {
    search s = {word->text};
    OXL_TRY(find_named(call, &s, false));
    *value = s.found[0];
  } else if (!*rest || (path && *rest == '/')) {
    *value = value_with_id(call->workspace, id);
  }
  if (path) *path = rest ? rest : "";
  if (*value) return OXL_OK;
  search s = {word->text, .nodes = oxl_map_get_name(&call->workspace->node_names, word->text)};
  search_nodes(&s, oxl_scope(call->workspace));
  const oxl_value *made = s.count ? oxl_node_output(s.found[0], 0) : NULL;
  if (made)
    return oxl_fail(call->err, OXL_BAD_USAGE,
                    "there is no value '%.200s'. The node of that name makes '%.200s'", word->text,
                    made->name);
  return oxl_fail(call->err, OXL_BAD_USAGE, "there is no value '%.200s'", word->text);
}

bool oxl_names_no_value(const oxl_request *call, const oxl_word *word) {
  search s = {word->text};
  uint64_t id;
  char *rest;
  return !read_id(word, &id, &rest) && find_named(call, &s, false) == OXL_OK && !s.count;
}

bool oxl_is_constant_node(const oxl_node *node) {
  return node && !node->domain[0] && strcmp(node->op_type, "Constant") == 0;
}

bool oxl_is_stored(const oxl_value *value) {
  return value->initializer || oxl_is_constant_node(value->producer);
}

oxl_status oxl_stored_tensor(const oxl_workspace *workspace, const oxl_value *value,
                             const oxl_tensor **tensor, oxl_error *err) {
  *tensor = NULL;
  if (!oxl_is_stored(value)) return OXL_OK;
  const oxl_fact *fact = oxl_facts_of(workspace->facts, value);
  const oxl_weight *weight = value->initializer ? value->initializer : fact->weight;
  if (weight) return oxl_weight_tensor(weight, tensor, err);
  *tensor = fact->tensor;
  return OXL_OK;
}
