/* The commands that close and open folds. A graph that nobody has arranged is then laid out afresh;
 * in any other, the boxes around a fold keep their places and only close up or make room. */
#include "workspace/picture/picture.h"

int64_t oxl_fold_changes(const oxl_workspace *workspace) {
  return workspace->canvas ? workspace->canvas->fold_changes : 0;
}

static int32_t fold_around(const oxl_sheet *sheet, const oxl_box *box) {
  if (box->kind == OXL_FOLD_BOX) return sheet->folds.list.items[box->id].parent;
  return box->kind == OXL_NODE_BOX ? sheet->folds.of_node.items[box->id] : 0;
}

static bool is_inside(const oxl_sheet *sheet, int32_t fold, const oxl_box *box) {
  return oxl_fold_holds(&sheet->folds, fold, fold_around(sheet, box));
}

static oxl_status make_boxes(const oxl_request *call, oxl_sheet *sheet) {
  return oxl_make_boxes(call->workspace, sheet, call->err);
}

static oxl_status close_in_place(const oxl_request *call, oxl_sheet *sheet, int32_t fold) {
  oxl_picture *p = &call->workspace->canvas->picture;
  OXL_TRY(make_boxes(call, sheet));
  OXL_TRY(oxl_arrange(p, sheet, NULL, call->err));
  oxl_spot top = {0};
  int32_t bottom = INT32_MIN, needed = INT32_MIN;
  for (size_t i = 0; i < p->boxes.count; i++) {
    const oxl_box *box = &p->boxes.items[i];
    if (!is_inside(sheet, fold, box)) continue;
    if (!top.height || box->y < top.y) top = *oxl_spot_of(sheet, box->kind, box->id);
    bottom = (int32_t)oxl_max(bottom, oxl_box_bottom(box));
  }
  if (!top.height) return OXL_OK;
  for (size_t i = 0; i < p->boxes.count; i++) {
    const oxl_box *box = &p->boxes.items[i];
    oxl_spot *spot = oxl_spot_of(sheet, box->kind, box->id);
    if (is_inside(sheet, fold, box))
      *spot = (oxl_spot){spot->x - top.x, spot->y - top.y, -spot->height};
    else if (box->y < bottom)
      needed = (int32_t)oxl_max(needed, oxl_box_bottom(box));
  }
  *oxl_spot_of(sheet, OXL_FOLD_BOX, fold) = top;
  needed = (int32_t)oxl_max(needed, top.y + top.height);
  if (needed < bottom) oxl_shift_spots(sheet, bottom, needed - bottom);
  return OXL_OK;
}

/* The fold has been opened, and its boxes come back as they were, or else as a new cluster. */
static oxl_status open_in_place(const oxl_request *call, oxl_sheet *sheet, int32_t fold) {
  oxl_picture *p = &call->workspace->canvas->picture;
  oxl_spot was = *oxl_spot_of(sheet, OXL_FOLD_BOX, fold);
  *oxl_spot_of(sheet, OXL_FOLD_BOX, fold) = (oxl_spot){0};
  if (was.height <= 0) return OXL_OK;
  OXL_TRY(make_boxes(call, sheet));
  int32_t height = 0;
  for (size_t i = 0; i < p->boxes.count; i++) {
    const oxl_spot *spot = oxl_spot_of(sheet, p->boxes.items[i].kind, p->boxes.items[i].id);
    if (spot->height < 0) height = (int32_t)oxl_max(height, spot->y - spot->height);
  }
  if (!height) {
    oxl_shift_spots(sheet, was.y + was.height, -was.height - OXL_BOX_GAP);
    return oxl_arrange(p, sheet, &(oxl_landing){was.x, was.y, true}, call->err);
  }
  oxl_shift_spots(sheet, was.y + was.height, (int32_t)oxl_max(0, height - was.height));
  for (size_t i = 0; i < p->boxes.count; i++) {
    oxl_spot *spot = oxl_spot_of(sheet, p->boxes.items[i].kind, p->boxes.items[i].id);
    if (spot->height < 0) *spot = (oxl_spot){was.x + spot->x, was.y + spot->y, -spot->height};
  }
  return OXL_OK;
}

static bool is_hidden(const oxl_sheet *sheet, int32_t fold) {
  while ((fold = sheet->folds.list.items[fold].parent))
    if (oxl_is_closed(sheet, fold)) return true;
  return false;
}

static oxl_status change(const oxl_request *call, oxl_sheet *sheet, int32_t fold,
                         oxl_fold_state state) {
  bool was_closed = oxl_is_closed(sheet, fold), closes = state == OXL_CLOSED;
  bool in_place = oxl_is_arranged(sheet) && was_closed != closes && !is_hidden(sheet, fold);
  if (in_place && closes) OXL_TRY(close_in_place(call, sheet, fold));
  sheet->now[OXL_FOLD_STATES].items[fold] = (int32_t)state;
  call->workspace->canvas->fold_changes++;
  return in_place && !closes ? open_in_place(call, sheet, fold) : OXL_OK;
}

static oxl_status finish(oxl_sheet *sheet) {
  if (!oxl_is_arranged(sheet)) oxl_forget_spots(sheet);
  return OXL_OK;
}

/* A fold that is most of the graph stays open, or nothing would be left to see. */
static oxl_status change_all(const oxl_request *call, oxl_sheet *sheet, bool closes) {
  enum { MOST_WORK = 20000000 };
  const oxl_fold *folds = sheet->folds.list.items;
  int32_t count = (int32_t)sheet->folds.list.count;
  if (oxl_is_arranged(sheet) && (int64_t)count * folds->size > MOST_WORK)
    return oxl_refuse(call,
                      "this graph has too many folds to change at once while it is arranged "
                      "by hand; tidy it first");
  for (int32_t i = 1; i < count; i++) {
    int32_t fold = closes ? count - i : i;
    bool is_small = folds[fold].repeats || 2 * folds[fold].size <= folds->size;
    OXL_TRY(change(call, sheet, fold, closes && is_small ? OXL_CLOSED : OXL_FLAT));
  }
  return finish(sheet);
}

/* "all", or a fold by its scope or number; or else a node, for the fold that shows it or is the
 * nearest around what shows it. */
static oxl_status change_named(const oxl_request *call, bool closes) {
  const oxl_word *word = call->arguments;
  oxl_sheet *sheet;
  OXL_TRY(oxl_sheet_of(call->workspace, oxl_scope(call->workspace), &sheet, call->err));
  if (oxl_word_is(word, "all")) return change_all(call, sheet, closes);
  const oxl_folds *folds = &sheet->folds;
  int64_t fold = (int64_t)folds->list.count - 1;
  while (fold && strcmp(folds->list.items[fold].path, word->text) != 0) fold--;
  if (!word->quoted && !strncmp(word->text, "fold:", strlen("fold:")))
    OXL_TRY(oxl_word_integer(&(oxl_word){word->text + strlen("fold:")}, "the number of the fold", 1,
                             (int64_t)folds->list.count - 1, &fold, call->err));
  if (!fold) {
    const oxl_node *node;
    OXL_TRY(oxl_lookup_node(call, word, &node));
    int32_t closed = 0;
    fold = node->graph == sheet->graph ? folds->of_node.items[node->id] : 0;
    for (int32_t at = (int32_t)fold; at; at = folds->list.items[at].parent)
      if (oxl_is_closed(sheet, at)) closed = at;
    if (closed || !closes) fold = closes ? folds->list.items[closed].parent : closed;
    if (!fold)
      return oxl_refuse(call, "%s is in nothing that can be %s", oxl_node_label(node).text,
                        closes ? "folded" : "unfolded");
  }
  OXL_TRY(change(call, sheet, (int32_t)fold, closes ? OXL_CLOSED : OXL_OPENED));
  return finish(sheet);
}

oxl_status oxl_command_fold(oxl_request *call) { return change_named(call, true); }

oxl_status oxl_command_unfold(oxl_request *call) { return change_named(call, false); }

static oxl_status open_around(const oxl_request *call, oxl_sheet *sheet, int32_t fold) {
  if (!fold) return OXL_OK;
  OXL_TRY(open_around(call, sheet, sheet->folds.list.items[fold].parent));
  if (!oxl_is_closed(sheet, fold)) return OXL_OK;
  OXL_TRY(change(call, sheet, fold, OXL_OPENED));
  return finish(sheet);
}

/* A stored value is shown inside a node that reads it: for choice, one in the graph on show. */
static const oxl_node *node_showing(const oxl_value *value, const oxl_graph *scope) {
  if (value->producer && !oxl_is_tucked_away(value->producer)) return value->producer;
  const oxl_node *reader = NULL;
  for (const oxl_use *use = value->is_input && !value->initializer ? NULL : value->uses; use;
       use = use->next)
    if (use->node && (!reader || reader->graph != scope)) reader = use->node;
  return reader;
}

oxl_status oxl_command_reveal(oxl_request *call) {
  oxl_workspace *workspace = call->workspace;
  const oxl_node *node = NULL;
  const oxl_value *value = NULL;
  if (call->argument_count > 1 && oxl_word_is(call->arguments, "value"))
    OXL_TRY(oxl_lookup_value(call, &call->arguments[1], &value, NULL));
  else
    OXL_TRY(oxl_lookup_node(call, &call->arguments[call->argument_count - 1], &node));
  if (node && oxl_is_tucked_away(node)) value = node->outputs[0];
  if (value) node = node_showing(value, oxl_scope(workspace));
  const oxl_graph *graph = node ? node->graph : value ? value->graph : oxl_scope(workspace);
  oxl_sheet *sheet;
  OXL_TRY(oxl_sheet_of(workspace, graph, &sheet, call->err));
  workspace->entered = graph == workspace->model->graph ? NULL : graph;
  return open_around(call, sheet, node ? sheet->folds.of_node.items[node->id] : 0);
}
