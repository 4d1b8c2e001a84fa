/* The commands that close and open folds. A graph that nobody has arranged is then laid out afresh;
 * in any other, the boxes around a fold keep their places and only close up or make room. */
#include <stdlib.h>

#include "tools/layout_stages.h"
#include "workspace/picture/picture.h"

int64_t oxl_fold_changes(const oxl_workspace *workspace) {
  return workspace->canvas ? workspace->canvas->fold_changes : 0;
}

static int32_t fold_around(const oxl_sheet *sheet, const oxl_box *box) {
  if (box->kind == OXL_FOLD_BOX) return sheet->folds.list.items[box->id].parent;
  return box->kind == OXL_NODE_BOX ? sheet->folds.of_node.items[box->id] : 0;
}

static bool is_hidden(const oxl_sheet *sheet, int32_t fold) {
  while ((fold = sheet->folds.list.items[fold].parent))
    if (oxl_is_closed(sheet, fold)) return true;
  return false;
}

/* ---- In place ---- */

/* What lies at `y` or lower moves down by the distance. */
typedef struct {
  int64_t y, distance;
} shift;

/* Folds that all close or all open at once. None lies in another. */
typedef struct {
  const oxl_request *call;
  oxl_sheet *sheet;
  oxl_picture *picture;
  oxl_arena arena;
  int32_t *owner;          /* By fold: the one of them that it is, or lies in; else 0. */
  oxl_layout_groups boxes; /* By owner. */
  shift *shifts;
  size_t shift_count;
} folding;

static int by_height(const void *a, const void *b) {
  return (((const shift *)a)->y > ((const shift *)b)->y) -
         (((const shift *)a)->y < ((const shift *)b)->y);
}

/* How many of the sorted ones are at `y` or higher. */
static size_t count_above(const shift *shifts, size_t count, int64_t y) {
  size_t low = 0;
  while (low < count) {
    size_t middle = (low + count) / 2;
    if (shifts[middle].y <= y)
      low = middle + 1;
    else
      count = middle;
  }
  return low;
}

static void apply_shifts(const folding *f) {
  qsort(f->shifts, f->shift_count, sizeof *f->shifts, by_height);
  for (size_t i = 1; i < f->shift_count; i++) f->shifts[i].distance += f->shifts[i - 1].distance;
  for (int kind = 0; kind <= OXL_FOLD_BOX; kind++)
    for (size_t i = 0; i < f->sheet->now[kind].count / 3; i++) {
      oxl_spot *spot = oxl_spot_of(f->sheet, kind, (int64_t)i);
      size_t above = spot->height > 0 ? count_above(f->shifts, f->shift_count, spot->y) : 0;
      if (above) spot->y = oxl_within_reach(spot->y + f->shifts[above - 1].distance);
    }
}

static oxl_spot *spot_at(const folding *f, int32_t box) {
  return oxl_spot_of(f->sheet, f->picture->boxes.items[box].kind, f->picture->boxes.items[box].id);
}

static oxl_status group_boxes(folding *f) {
  OXL_TRY(oxl_make_boxes(f->call->workspace, f->sheet, f->call->err));
  int32_t count = (int32_t)f->picture->boxes.count;
  int32_t *owners = OXL_NEW(&f->arena, int32_t, count + 1);
  for (int32_t box = 0; owners && box < count; box++)
    owners[box] = f->owner[fold_around(f->sheet, &f->picture->boxes.items[box])];
  return owners && oxl_layout_group(&f->arena, owners, count, (int32_t)f->sheet->folds.list.count,
                                    &f->boxes)
             ? OXL_OK
             : oxl_no_memory(f->call->err);
}

/* Puts the fold where its highest box is, and gives how low its boxes reached. */
static int64_t pack_away(const folding *f, int32_t fold) {
  const int32_t *first = f->boxes.members + f->boxes.starts[fold];
  const int32_t *end = f->boxes.members + f->boxes.starts[fold + 1];
  oxl_spot top = *spot_at(f, *first);
  int64_t bottom = INT32_MIN;
  for (const int32_t *box = first; box < end; box++) {
    if (spot_at(f, *box)->y < top.y) top = *spot_at(f, *box);
    bottom = oxl_max(bottom, oxl_box_bottom(&f->picture->boxes.items[*box]));
  }
  for (const int32_t *box = first; box < end; box++) {
    oxl_spot *spot = spot_at(f, *box);
    *spot = (oxl_spot){spot->x - top.x, spot->y - top.y, -spot->height};
  }
  *oxl_spot_of(f->sheet, OXL_FOLD_BOX, fold) = top;
  return bottom;
}

/* Each fold leaves a gap above where its boxes ended, up to the lowest box that remains. */
static oxl_status close_up(folding *f) {
  OXL_TRY(oxl_make_boxes(f->call->workspace, f->sheet, f->call->err));
  shift *rest = OXL_NEW(&f->arena, shift, f->picture->boxes.count + 1);
  if (!rest) return oxl_no_memory(f->call->err);
  size_t count = 0;
  for (int32_t box = 0; box < (int32_t)f->picture->boxes.count; box++) {
    const oxl_box *record = &f->picture->boxes.items[box];
    oxl_spot *spot = spot_at(f, box);
    if (record->kind == OXL_FOLD_BOX && f->owner[record->id]) spot->height = record->height;
    if (spot->height > 0) rest[count++] = (shift){spot->y, (int64_t)spot->y + spot->height};
  }
  qsort(rest, count, sizeof *rest, by_height);
  for (size_t i = 1; i < count; i++)
    rest[i].distance = oxl_max(rest[i].distance, rest[i - 1].distance);
  qsort(f->shifts, f->shift_count, sizeof *f->shifts, by_height);
  for (size_t i = 0; i < f->shift_count; i++) {
    int64_t bottom = f->shifts[i].y;
    size_t above = count_above(rest, count, bottom - 1);
    int64_t needed = above ? rest[above - 1].distance : bottom;
    f->shifts[i].distance = oxl_min(0, oxl_max(needed, i ? f->shifts[i - 1].y : needed) - bottom);
  }
  apply_shifts(f);
  return OXL_OK;
}

static void set_states(const folding *f, const bool *chosen, oxl_fold_state state) {
  for (size_t fold = 1; fold < f->sheet->folds.list.count; fold++)
    if (chosen[fold]) f->sheet->now[OXL_FOLD_STATES].items[fold] = (int32_t)state;
}

static bool has_boxes(const folding *f, int32_t fold) {
  return f->boxes.starts[fold] < f->boxes.starts[fold + 1];
}

static oxl_status close_in_place(folding *f, const bool *chosen) {
  OXL_TRY(group_boxes(f));
  OXL_TRY(oxl_arrange(f->picture, f->sheet, NULL, f->call->err));
  for (int32_t fold = 1; fold < (int32_t)f->sheet->folds.list.count; fold++)
    if (has_boxes(f, fold)) f->shifts[f->shift_count++].y = pack_away(f, fold);
  set_states(f, chosen, OXL_CLOSED);
  return close_up(f);
}

/* The height that a fold's boxes need. If they have never had places, they are laid out. */
static oxl_status measure_inside(const folding *f, int32_t fold, int32_t *height) {
  const int32_t *first = f->boxes.members + f->boxes.starts[fold];
  const int32_t *end = f->boxes.members + f->boxes.starts[fold + 1], *highest = first;
  const oxl_box *boxes = f->picture->boxes.items;
  *height = 0;
  for (const int32_t *box = first; box < end; box++)
    if (spot_at(f, *box)->height < 0)
      *height = (int32_t)oxl_max(*height, spot_at(f, *box)->y - spot_at(f, *box)->height);
  if (*height) return OXL_OK;
  OXL_TRY(oxl_lay_out(f->picture, f->sheet, first, (int32_t)(end - first), f->call->err));
  for (const int32_t *box = first; box < end; box++)
    if (boxes[*box].y < boxes[*highest].y) highest = box;
  for (const int32_t *box = first; box < end; box++) {
    *spot_at(f, *box) = (oxl_spot){oxl_box_middle(&boxes[*box]) - oxl_box_middle(&boxes[*highest]),
                                   boxes[*box].y, -boxes[*box].height};
    *height = (int32_t)oxl_max(*height, oxl_box_bottom(&boxes[*box]));
  }
  return OXL_OK;
}

static oxl_status open_in_place(folding *f) {
  int32_t count = (int32_t)f->sheet->folds.list.count;
  OXL_TRY(group_boxes(f));
  for (int32_t fold = 1; fold < count; fold++) {
    oxl_spot was = *oxl_spot_of(f->sheet, OXL_FOLD_BOX, fold);
    int32_t height;
    if (!has_boxes(f, fold) || was.height <= 0) continue;
    OXL_TRY(measure_inside(f, fold, &height));
    f->shifts[f->shift_count++] = (shift){was.y + was.height, oxl_max(0, height - was.height)};
  }
  apply_shifts(f);
  for (int32_t fold = 1; fold < count; fold++) {
    if (f->owner[fold] != fold) continue;
    oxl_spot was = *oxl_spot_of(f->sheet, OXL_FOLD_BOX, fold);
    *oxl_spot_of(f->sheet, OXL_FOLD_BOX, fold) = (oxl_spot){0};
    for (int32_t i = f->boxes.starts[fold]; was.height > 0 && i < f->boxes.starts[fold + 1]; i++) {
      oxl_spot *spot = spot_at(f, f->boxes.members[i]);
      if (spot->height < 0)
        *spot = (oxl_spot){oxl_within_reach((int64_t)was.x + spot->x),
                           oxl_within_reach((int64_t)was.y + spot->y), -spot->height};
    }
  }
  return OXL_OK;
}

/* `chosen` is by fold, and none of those lies in another. */
static oxl_status change_many(const oxl_request *call, oxl_sheet *sheet, const bool *chosen,
                              oxl_fold_state state) {
  size_t count = sheet->folds.list.count;
  bool closes = state == OXL_CLOSED, in_place = false;
  folding f = {call, sheet, &call->workspace->canvas->picture};
  f.owner = OXL_NEW(&f.arena, int32_t, count);
  f.shifts = OXL_NEW(&f.arena, shift, count);
  oxl_status status = f.owner && f.shifts ? OXL_OK : oxl_no_memory(call->err);
  for (int32_t fold = 1; status == OXL_OK && oxl_is_arranged(sheet) && fold < (int32_t)count;
       fold++) {
    bool moves = chosen[fold] && oxl_is_closed(sheet, fold) != closes && !is_hidden(sheet, fold);
    f.owner[fold] = moves ? fold : f.owner[sheet->folds.list.items[fold].parent];
    in_place |= moves;
  }
  if (status == OXL_OK && !(in_place && closes)) set_states(&f, chosen, state);
  if (in_place) status = closes ? close_in_place(&f, chosen) : open_in_place(&f);
  call->workspace->canvas->fold_changes++;
  oxl_arena_free(&f.arena);
  return status;
}

/* ---- The commands ---- */

static oxl_status change(const oxl_request *call, oxl_sheet *sheet, int32_t fold,
                         oxl_fold_state state) {
  bool *chosen = OXL_NEW(call->scratch, bool, sheet->folds.list.count);
  if (!chosen) return oxl_no_memory(call->err);
  chosen[fold] = true;
  return change_many(call, sheet, chosen, state);
}

static oxl_status finish(oxl_sheet *sheet) {
  if (!oxl_is_arranged(sheet)) oxl_forget_spots(sheet);
  return OXL_OK;
}

/* A fold that is most of the graph stays open, or nothing would be left to see. */
static oxl_status change_all(const oxl_request *call, oxl_sheet *sheet, bool closes) {
  const oxl_fold *folds = sheet->folds.list.items;
  int32_t count = (int32_t)sheet->folds.list.count, deepest = 0;
  bool *chosen = OXL_NEW(call->scratch, bool, count);
  if (!chosen) return oxl_no_memory(call->err);
  for (int32_t fold = 1; fold < count; fold++)
    deepest = (int32_t)oxl_max(deepest, folds[fold].depth);
  /* A level at a time: those that open from the outside in, then the others from the inside out. */
  for (int32_t turn = 0; turn < 2 * (deepest + 1); turn++) {
    bool closing = turn > deepest;
    int32_t depth = closing ? 2 * deepest + 1 - turn : turn;
    for (int32_t fold = 1; fold < count; fold++) {
      bool is_small = folds[fold].repeats || 2 * folds[fold].size <= folds->size;
      /* Its boxes are placed from the closed fold around it, and it has no place itself. */
      bool must_stay = closing && oxl_is_arranged(sheet) && is_hidden(sheet, fold);
      chosen[fold] = folds[fold].depth == depth && (closes && is_small) == closing && !must_stay;
    }
    OXL_TRY(change_many(call, sheet, chosen, closing ? OXL_CLOSED : OXL_FLAT));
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
  if (!word->quoted && oxl_starts_with(word->text, "fold:"))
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
  return reader && oxl_is_tucked_away(reader) ? node_showing(reader->outputs[0], scope) : reader;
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
  bool was_there = graph == oxl_scope(workspace);
  int64_t changes = oxl_fold_changes(workspace);
  workspace->entered = graph == workspace->model->graph ? NULL : graph;
  OXL_TRY(open_around(call, sheet, node ? sheet->folds.of_node.items[node->id] : 0));
  oxl_reply_set(call->reply, "samePicture",
                json_boolean(was_there && changes == oxl_fold_changes(workspace)));
  return OXL_OK;
}
