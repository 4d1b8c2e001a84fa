/* Places in a model's metadata. docs/graph-view.md gives the format. Boxes go by the names of
 * values, so they keep their places when another tool edits the file. */
#include "formats/onnx.h"
#include "workspace/picture/picture.h"

const char oxl_places_key[] = "onnxlab.places";
enum { PLACES_VERSION = 1, TALLEST = 10000 };

static const char *const lists[] = {"nodes", "inputs", "outputs", "folds"}; /* By kind of box. */

const char *oxl_metadata_value(const oxl_model *model, const char *key) {
  for (size_t i = 0; i < model->metadata_count; i++)
    if (!strcmp(model->metadata[i].key, key)) return model->metadata[i].value;
  return NULL;
}

static const char *key_of_node(const oxl_node *node) {
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i]) return node->outputs[i]->name;
  return node->name ? node->name : "";
}

static void append_path(oxl_text *path, const oxl_graph *graph) {
  const oxl_model *model = graph->model;
  for (size_t i = 0; !graph->owner && i < model->function_count; i++) {
    const oxl_function *f = &model->functions[i];
    if (f->body == graph)
      oxl_text_printf(path, "%s:%s:%s", f->domain, f->name, f->overload ? f->overload : "");
  }
  if (!graph->owner) return;
  append_path(path, graph->owner->graph);
  for (oxl_subgraph_cursor at = {graph->owner}; oxl_next_subgraph(&at);)
    if (at.graph == graph)
      oxl_text_printf(path, "/%s/%s", key_of_node(graph->owner), graph->owner->attrs[at.attr].name);
}

typedef struct {
  oxl_sheet *sheet;
  json_t *entry; /* The graph's. */
  bool writes, failed;
} visit;

static int32_t number_at(const json_t *list, size_t index, int64_t most) {
  return (int32_t)oxl_min(oxl_max(json_integer_value(json_array_get(list, index)), -most), most);
}

static void visit_box(visit *v, oxl_box_kind kind, uint32_t id, const char *name) {
  oxl_spot *spot = oxl_spot_of(v->sheet, (int32_t)kind, id);
  int32_t *state = kind == OXL_FOLD_BOX ? &v->sheet->now[OXL_FOLD_STATES].items[id] : NULL;
  json_t *list = json_object_get(v->entry, lists[kind]), *key = oxl_json_text(name);
  const json_t *item = key ? json_object_get(list, json_string_value(key)) : NULL;
  bool is_closed = state && oxl_is_closed(v->sheet, (int32_t)id);
  if (!v->writes) {
    *spot = (oxl_spot){number_at(item, 0, OXL_FARTHEST), number_at(item, 1, OXL_FARTHEST),
                       number_at(item, 2, TALLEST)};
    if (state) *state = item ? OXL_CLOSED : OXL_FLAT;
  } else if (key && (state ? is_closed : spot->height)) {
    v->failed |= json_object_set_new(list, json_string_value(key),
                                     json_pack("[iii]", spot->x, spot->y, spot->height)) != 0;
  }
  v->failed |= !key;
  json_decref(key);
}

static void visit_graph(visit *v) {
  const oxl_graph *graph = v->sheet->graph;
  oxl_value_list outer = {0};
  if (graph->owner) v->failed |= oxl_graph_captures(graph, &outer, &(oxl_error){0}) != OXL_OK;
  for (const oxl_node *node = graph->first; node; node = node->next)
    visit_box(v, OXL_NODE_BOX, node->id, key_of_node(node));
  for (size_t i = 0; i < graph->input_count + outer.count; i++) {
    const oxl_value *input = i < outer.count ? outer.items[i] : graph->inputs[i - outer.count];
    visit_box(v, OXL_INPUT_BOX, input->id, input->name);
  }
  for (size_t i = 0; i < graph->output_count; i++) {
    const oxl_value *output = graph->outputs[i].value;
    if (output) visit_box(v, OXL_OUTPUT_BOX, output->id, output->name);
  }
  for (uint32_t fold = 1; fold < v->sheet->folds.list.count; fold++)
    visit_box(v, OXL_FOLD_BOX, fold, v->sheet->folds.list.items[fold].path);
  oxl_free((void *)outer.items);
}

/* A new reference to the graph's key; NULL without memory. */
static json_t *path_of(const oxl_graph *graph) {
  oxl_text path = {0};
  append_path(&path, graph);
  json_t *key = path.failed ? NULL : oxl_json_text(oxl_text_string(&path));
  oxl_text_free(&path);
  return key;
}

/* Places that cannot be read, or are of a later version, count as none. */
oxl_status oxl_load_places(oxl_workspace *workspace, oxl_error *err) {
  const char *text = oxl_metadata_value(workspace->model, oxl_places_key);
  json_t *whole = text ? json_loads(text, 0, NULL) : NULL;
  const json_t *graphs = json_integer_value(json_object_get(whole, "version")) == PLACES_VERSION
                             ? json_object_get(whole, "graphs")
                             : NULL;
  oxl_status status = OXL_OK;
  for (const oxl_graph *graph = workspace->model->last_graph; graphs && graph && status == OXL_OK;
       graph = graph->made_before) {
    json_t *path = oxl_graph_is_present(graph) ? path_of(graph) : NULL;
    visit v = {.entry = path ? json_object_get(graphs, json_string_value(path)) : NULL};
    json_decref(path);
    if (!v.entry || (status = oxl_sheet_of(workspace, graph, &v.sheet, err)) != OXL_OK) continue;
    visit_graph(&v);
    oxl_set_arranged(v.sheet, true);
    workspace->canvas->has_loaded_places = true;
    if (v.failed) status = oxl_no_memory(err);
  }
  json_decref(whole);
  return status;
}

static json_t *describe_places(oxl_workspace *workspace) {
  json_t *graphs = json_object();
  for (size_t i = 0; graphs && i < workspace->canvas->sheets.count; i++) {
    visit v = {workspace->canvas->sheets.items[i], .writes = true};
    const oxl_graph *graph = v.sheet->graph;
    if (!oxl_is_arranged(v.sheet) || !oxl_graph_is_present(graph)) continue;
    v.entry = json_pack("{s{} s{} s{} s{}}", lists[0], lists[1], lists[2], lists[3]);
    v.failed = oxl_sheet_of(workspace, graph, &v.sheet, &(oxl_error){0}) != OXL_OK;
    if (!v.failed) visit_graph(&v);
    json_t *path = path_of(graph);
    if (v.failed || !path) json_decref(v.entry);
    oxl_json_set(&graphs, path ? json_string_value(path) : "", v.failed || !path ? NULL : v.entry);
    json_decref(path);
  }
  return graphs;
}

static void plan_places(oxl_workspace *workspace, oxl_patch *patch) {
  json_t *graphs = describe_places(workspace);
  size_t count = json_object_size(graphs);
  json_t *whole = json_pack("{si so}", "version", PLACES_VERSION, "graphs", graphs);
  oxl_text text = {0};
  oxl_json_dump(whole, &text);
  if (oxl_patch_has_memory(patch, !text.failed) && (count || workspace->canvas->has_loaded_places))
    oxl_patch_set_metadata(patch, oxl_places_key, count ? oxl_text_string(&text) : NULL);
  oxl_text_free(&text);
  json_decref(whole);
}

oxl_status oxl_save_with_places(oxl_workspace *workspace, const char *path, oxl_error *err) {
  if (!workspace->canvas || !workspace->steps_done)
    return oxl_save_model(workspace->model, path, err);
  OXL_TRY(oxl_canvas_begin_step(workspace, err));
  oxl_patch patch = oxl_patch_begin(workspace->model, "places", err);
  plan_places(workspace, &patch);
  oxl_status status = oxl_patch_apply(&patch);
  if (status == OXL_OK) {
    status = oxl_save_model(workspace->model, path, err);
    oxl_patch_undo(&patch);
  }
  oxl_patch_free(&patch);
  return status;
}
