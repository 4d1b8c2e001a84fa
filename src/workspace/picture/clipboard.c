/* Copying and pasting. A clip is an ONNX model of its own, with the weights and functions that its
 * nodes need, so that it can be pasted into any model. */
#include <stdlib.h>

#include "formats/onnx.h"
#include "graph/copy.h"
#include "tools/merge.h"
#include "workspace/picture/picture.h"

enum { LARGEST_CLIP = 96 << 20, CLONE_GAP = 32 };

/* Its version, and then "x y height" for each node, input and output in turn. */
static const char spots_key[] = "onnxlab.clip";
enum { CLIP_VERSION = 1 };

/* ---- Copying ---- */

typedef struct {
  oxl_copier copier;
  const oxl_choice *choice;
  const oxl_sheet *sheet;
  oxl_text spots;
} copying;

static void note_spot(copying *c, oxl_box_kind kind, uint32_t id) {
  const oxl_spot *spot = oxl_spot_of(c->sheet, (int32_t)kind, id);
  oxl_text_printf(&c->spots, " %d %d %d", spot->x, spot->y, spot->height);
}

/* The nodes that the node lists, unless they have been copied. */
static oxl_status copy_constants(copying *c, const oxl_node *node, const oxl_graph *to,
                                 oxl_value_list *reads, oxl_error *err) {
  OXL_TRY(oxl_node_reads(node, reads, err));
  for (size_t i = 0; i < reads->count; i++) {
    const oxl_node *producer = reads->items[i]->producer;
    bool is_listed = producer && (oxl_is_constant_node(producer) || oxl_is_tucked_away(producer));
    if (!is_listed || oxl_copier_find(&c->copier, reads->items[i])) continue;
    oxl_copy_node(&c->copier, producer, to, NULL);
    oxl_text_printf(&c->spots, " 0 0 0");
  }
  return OXL_OK;
}

static oxl_status copy_chosen(copying *c, const oxl_graph *to, oxl_error *err) {
  const oxl_graph *from = c->choice->graph;
  oxl_value_list reads = {0};
  oxl_status status = OXL_OK;
  for (const oxl_node *node = from->first; node && status == OXL_OK; node = node->next) {
    if (!c->choice->nodes[node->id] || oxl_is_tucked_away(node)) continue;
    status = copy_constants(c, node, to, &reads, err);
    oxl_copy_node(&c->copier, node, to, NULL);
    note_spot(c, OXL_NODE_BOX, node->id);
  }
  oxl_free((void *)reads.items);
  for (size_t i = 0; i < from->input_count; i++) {
    if (!c->choice->inputs[from->inputs[i]->id]) continue;
    oxl_patch_add_graph_input(c->copier.patch, oxl_copy_value(&c->copier, from->inputs[i], to));
    note_spot(c, OXL_INPUT_BOX, from->inputs[i]->id);
  }
  for (size_t i = 0; i < from->output_count; i++) {
    const oxl_value *value = from->outputs[i].value;
    if (!value || !c->choice->outputs[value->id] || !oxl_copier_find(&c->copier, value)) continue;
    oxl_patch_add_graph_output(c->copier.patch, to, oxl_copier_find(&c->copier, value));
    note_spot(c, OXL_OUTPUT_BOX, value->id);
  }
  return status;
}

/* Plans one thing that the clip's nodes need and that it lacks: an import, or a function. */
static bool plan_need(oxl_patch *patch, const oxl_model *source) {
  const oxl_model *clip = patch->model;
  for (const oxl_graph *graph = clip->last_graph; graph; graph = graph->made_before)
    for (const oxl_node *node = graph->first; node; node = node->next) {
      oxl_node there = *node;
      there.graph = source->graph;
      if (node->opset && !oxl_graph_opset(clip->graph, node->domain))
        oxl_patch_import(patch, clip->graph, node->domain, node->opset);
      else if (oxl_function_of(&there) && !oxl_function_of(node))
        oxl_copy_function(patch, oxl_function_of(&there));
      else
        continue;
      return true;
    }
  return false;
}

static oxl_status fill_clip(const oxl_request *call, const oxl_choice *choice, oxl_model *clip) {
  oxl_sheet *sheet;
  OXL_TRY(oxl_picture_graph(call->workspace, choice->graph, &sheet, call->err));
  oxl_patch patch = oxl_patch_begin(clip, "copy", call->err);
  copying c = {{&patch}, choice, sheet};
  oxl_text_printf(&c.spots, "%d", CLIP_VERSION);
  oxl_status status = copy_chosen(&c, clip->graph, call->err);
  oxl_patch_has_memory(&patch, !c.spots.failed);
  oxl_patch_set_metadata(&patch, spots_key, oxl_text_string(&c.spots));
  while (status == OXL_OK && (status = oxl_patch_apply(&patch)) == OXL_OK) {
    oxl_patch_restart(&patch, "copy");
    if (!plan_need(&patch, call->workspace->model)) break;
  }
  oxl_copier_free(&c.copier);
  oxl_patch_free(&patch);
  oxl_text_free(&c.spots);
  return status;
}

oxl_status oxl_command_copy(oxl_request *call) {
  oxl_choice choice;
  oxl_model *clip;
  OXL_TRY(oxl_read_choice(call, 0, &choice));
  int opset = oxl_graph_opset(choice.graph, "");
  OXL_TRY(oxl_model_new(call->workspace->model->ir_version, opset ? opset : OXL_USUAL_OPSET, &clip,
                        call->err));
  oxl_bytes bytes;
  oxl_status status = fill_clip(call, &choice, clip);
  if (status == OXL_OK)
    status = oxl_onnx_encode(clip, LARGEST_CLIP, call->scratch, &bytes, call->err);
  oxl_model_free(clip);
  if (status == OXL_OVER_LIMIT)
    return oxl_fail(call->err, status,
                    "that is over %d MiB, which is too much for the clipboard; "
                    "extract it, and merge the file",
                    LARGEST_CLIP >> 20);
  if (status == OXL_OK) oxl_reply_add_array(call->reply, "clip", OXL_U8, bytes.data, bytes.size);
  return status;
}

/* ---- Pasting ---- */

typedef struct {
  oxl_box_kind kind;
  uint32_t id;
  oxl_spot spot;
} made_box;

typedef OXL_ARRAY(made_box) made_boxes;

static void note_made(oxl_request *call, made_boxes *made, oxl_box_kind kind, uint32_t id) {
  oxl_patch_has_memory(&call->patch, OXL_PUSH(made, (made_box){kind, id}));
}

static void tell_of_made(const oxl_request *call, const made_boxes *made, const char *verb) {
  json_t *lists[] = {json_array(), json_array(), json_array()};
  for (size_t i = 0; i < made->count; i++) {
    const made_box *box = &made->items[i];
    if (box->kind != OXL_NODE_BOX || !oxl_is_tucked_away(call->workspace->nodes.items[box->id]))
      oxl_json_append(&lists[box->kind], json_integer(box->id));
  }
  size_t count = json_array_size(lists[OXL_NODE_BOX]);
  if (count) oxl_say(call, "%s %zu node%s", verb, count, oxl_plural(count));
  oxl_reply_set(call->reply, "made",
                json_pack("{s:o, s:o, s:o}", "nodes", lists[OXL_NODE_BOX], "inputs",
                          lists[OXL_INPUT_BOX], "outputs", lists[OXL_OUTPUT_BOX]));
}

/* The boxes stand as they stood, with the highest at the point. If some were folded away, all are
 * laid out anew. */
static oxl_status put_down(oxl_request *call, const oxl_graph *graph, const made_boxes *made,
                           int32_t x, int32_t y) {
  oxl_sheet *sheet;
  OXL_TRY(oxl_catch_up(call));
  OXL_TRY(oxl_sheet_of(call->workspace, graph, &sheet, call->err));
  oxl_spot top = {0};
  bool all_stood = true;
  for (const made_box *box = made->items; box < made->items + made->count; box++) {
    if (box->kind == OXL_NODE_BOX) sheet->folds.of_node.items[box->id] = 0;
    if (box->spot.height > 0 && (!top.height || box->spot.y < top.y)) top = box->spot;
    all_stood &=
        box->spot.height > 0 ||
        (box->kind == OXL_NODE_BOX && oxl_is_tucked_away(call->workspace->nodes.items[box->id]));
  }
  for (const made_box *box = made->items; all_stood && box < made->items + made->count; box++)
    if (box->spot.height > 0)
      *oxl_spot_of(sheet, (int32_t)box->kind, box->id) =
          (oxl_spot){oxl_within_reach((int64_t)box->spot.x - top.x + x),
                     oxl_within_reach((int64_t)box->spot.y - top.y + y), box->spot.height};
  oxl_set_arranged(sheet, true);
  return oxl_lay_boxes(call, graph, &(oxl_landing){x, y}, &sheet);
}

static void read_spots(const char *text, made_boxes *made) {
  char *at = (char *)text;
  if (!text || strtol(at, &at, 10) != CLIP_VERSION) return;
  for (size_t i = 0; i < made->count; i++) {
    int32_t numbers[3];
    for (int k = 0; k < 3; k++) numbers[k] = oxl_within_reach(strtol(at, &at, 10));
    made->items[i].spot = (oxl_spot){numbers[0], numbers[1], numbers[2]};
  }
}

/* A function has no initializers, so there the clip's weights become Constant nodes. */
static oxl_status store_weights(oxl_request *call, oxl_copier *copier, const oxl_graph *from,
                                const oxl_graph *to) {
  for (size_t i = 0; !to->input_sources && i < from->initializer_count; i++) {
    const oxl_value *weight = from->initializers[i];
    const oxl_value *value = oxl_patch_value(&call->patch, to, weight->name);
    const oxl_tensor *tensor;
    OXL_TRY(oxl_weight_tensor(weight->initializer, &tensor, call->err));
    OXL_TRY(value ? oxl_store(call, value, tensor) : call->patch.status);
    oxl_copier_map(copier, weight, value);
  }
  return OXL_OK;
}

static oxl_status copy_in(oxl_request *call, const oxl_graph *from, const oxl_graph *to,
                          made_boxes *made) {
  oxl_copier copier = {&call->patch};
  oxl_status status = store_weights(call, &copier, from, to);
  for (const oxl_node *node = from->first; node && status == OXL_OK; node = node->next) {
    oxl_plan_import(call, to, node->domain, node->opset);
    const oxl_node *copy = oxl_copy_node(&copier, node, to, NULL);
    if (copy) note_made(call, made, OXL_NODE_BOX, copy->id);
  }
  for (size_t i = 0; status == OXL_OK && i < from->input_count + from->output_count; i++) {
    bool is_input = i < from->input_count;
    const oxl_value *copy = oxl_copy_value(
        &copier, is_input ? from->inputs[i] : from->outputs[i - from->input_count].value, to);
    if (!copy) continue;
    if (is_input) oxl_patch_add_graph_input(&call->patch, copy);
    if (!is_input) oxl_patch_add_graph_output(&call->patch, to, copy);
    note_made(call, made, is_input ? OXL_INPUT_BOX : OXL_OUTPUT_BOX, copy->id);
  }
  oxl_copier_free(&copier);
  return status == OXL_OK ? oxl_apply(call) : status;
}

/* The model keeps the clip, which first comes to agree with it on opsets and functions. */
static oxl_status take_clip(oxl_request *call, oxl_model **clip, const char **spots) {
  oxl_model *model = call->workspace->model;
  oxl_bytes bytes = call->attachment;
  if (!bytes.size) return oxl_refuse(call, "there is nothing to paste");
  if (!(bytes.data = oxl_arena_copy(&model->arena, bytes.data, bytes.size)))
    return oxl_no_memory(call->err);
  oxl_status status = oxl_onnx_parse(bytes, NULL, clip, call->err);
  if (status != OXL_OK) return oxl_context(call->err, status, "the clipboard holds no nodes");
  oxl_model_keep(model, *clip);
  *spots = oxl_metadata_value(*clip, spots_key);
  oxl_patch patch = oxl_patch_begin(*clip, "paste", call->err);
  oxl_patch_set_metadata(&patch, spots_key, NULL);
  status = oxl_patch_apply(&patch);
  oxl_patch_free(&patch);
  oxl_text notes = {0};
  if (status == OXL_OK) status = oxl_merge_surroundings(model, *clip, &notes, call->err);
  if (notes.size) oxl_say(call, "%.*s", (int)notes.size - 1, notes.data);
  oxl_text_free(&notes);
  return status;
}

oxl_status oxl_command_paste(oxl_request *call) {
  const oxl_graph *graph = oxl_scope(call->workspace);
  int32_t x, y;
  oxl_model *clip;
  oxl_sheet *sheet;
  const char *spots;
  OXL_TRY(oxl_read_point(call, &x, &y));
  OXL_TRY(take_clip(call, &clip, &spots));
  OXL_TRY(oxl_lay_boxes(call, graph, NULL, &sheet));
  made_boxes made = {0};
  oxl_status status = copy_in(call, clip->graph, graph, &made);
  read_spots(spots, &made);
  if (status == OXL_OK && made.count) status = put_down(call, graph, &made, x, y);
  if (status == OXL_OK) tell_of_made(call, &made, "Pasted");
  oxl_free(made.items);
  return status;
}

/* ---- Cloning ---- */

/* To the right of all that stands at the height of the originals. */
static void find_room(const oxl_picture *p, const oxl_choice *choice, int32_t *x, int32_t *y) {
  int64_t left = INT32_MAX, right = INT32_MIN, top = INT32_MAX, bottom = INT32_MIN;
  for (const oxl_node *node = choice->graph->first; node; node = node->next) {
    if (!choice->nodes[node->id] || p->homes.items[node->id] < 0) continue;
    const oxl_box *box = &p->boxes.items[p->homes.items[node->id]];
    if (box->y < top) top = *y = box->y, *x = oxl_box_middle(box);
    left = oxl_min(left, box->x);
    bottom = oxl_max(bottom, oxl_box_bottom(box));
  }
  for (const oxl_box *box = p->boxes.items; box < p->boxes.items + p->boxes.count; box++)
    if (box->y < bottom && oxl_box_bottom(box) > top) right = oxl_max(right, box->x + box->width);
  *x = oxl_within_reach(*x + right - left + CLONE_GAP);
}

oxl_status oxl_command_clone(oxl_request *call) {
  oxl_choice choice;
  oxl_sheet *sheet;
  int32_t x = 0, y = 0;
  OXL_TRY(oxl_read_choice(call, 0, &choice));
  OXL_TRY(oxl_lay_boxes(call, choice.graph, NULL, &sheet));
  find_room(&call->workspace->canvas->picture, &choice, &x, &y);
  oxl_copier copier = {&call->patch};
  made_boxes made = {0};
  for (const oxl_node *node = choice.graph->first; node; node = node->next) {
    if (!choice.nodes[node->id] || oxl_is_tucked_away(node)) continue;
    const oxl_node *copy = oxl_copy_node(&copier, node, choice.graph, NULL);
    if (!copy) continue;
    oxl_patch_has_memory(&call->patch,
                         OXL_PUSH(&made, (made_box){OXL_NODE_BOX, copy->id,
                                                    *oxl_spot_of(sheet, OXL_NODE_BOX, node->id)}));
  }
  oxl_copier_free(&copier);
  oxl_status status = oxl_apply(call);
  if (status == OXL_OK && !made.count) status = oxl_refuse(call, "only nodes can be duplicated");
  if (status == OXL_OK) status = put_down(call, choice.graph, &made, x, y);
  if (status == OXL_OK) tell_of_made(call, &made, "Duplicated");
  oxl_free(made.items);
  return status;
}
