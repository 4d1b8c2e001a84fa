/* The commands that put boxes somewhere, and how boxes are named. */
#include <stdlib.h>

#include "workspace/picture/picture.h"

/* ---- Naming boxes ---- */

static oxl_status join_graph(const oxl_request *call, oxl_choice *choice, const oxl_graph *graph) {
  if (choice->graph && choice->graph != graph)
    return oxl_refuse(call, "these are not all in one graph");
  choice->graph = graph;
  return OXL_OK;
}

static oxl_status choose_nodes(const oxl_request *call, oxl_choice *choice, const oxl_word *word) {
  oxl_node_list list = {0};
  oxl_status status = oxl_lookup_nodes(call, word, &list);
  for (size_t i = 0; status == OXL_OK && i < list.count; i++) {
    choice->nodes[list.items[i]->id] = true;
    status = join_graph(call, choice, list.items[i]->graph);
  }
  oxl_free((void *)list.items);
  return status;
}

static oxl_status choose_end(const oxl_request *call, oxl_choice *choice, const oxl_word *word,
                             bool output) {
  size_t skipped = strlen(output ? "output:" : "input:");
  const oxl_graph *scope = oxl_scope(call->workspace);
  const oxl_value *value;
  OXL_TRY(oxl_lookup_value(call, &(oxl_word){word->text + skipped, word->quoted}, &value, NULL));
  bool is_outside = oxl_owner_in(value->graph, scope) != NULL;
  if (!is_outside && !(output ? oxl_value_is_output(value) : value->is_input))
    return oxl_refuse(call, "'%.200s' is not an %s", value->name, output ? "output" : "input");
  (output ? choice->outputs : choice->inputs)[value->id] = true;
  return join_graph(call, choice, is_outside ? scope : value->graph);
}

static bool starts_with(const oxl_word *word, const char *start) {
  return word->plain >= strlen(start) && oxl_starts_with(word->text, start);
}

oxl_status oxl_read_choice(const oxl_request *call, size_t first_word, oxl_choice *choice) {
  const oxl_model *model = call->workspace->model;
  *choice = (oxl_choice){NULL, OXL_NEW(call->scratch, bool, model->node_count),
                         OXL_NEW(call->scratch, bool, model->value_count),
                         OXL_NEW(call->scratch, bool, model->value_count)};
  if (!choice->nodes || !choice->inputs || !choice->outputs) return oxl_no_memory(call->err);
  for (size_t i = first_word; i < call->argument_count; i++) {
    const oxl_word *word = &call->arguments[i];
    bool is_end = starts_with(word, "input:") || starts_with(word, "output:");
    OXL_TRY(is_end ? choose_end(call, choice, word, *word->text == 'o')
                   : choose_nodes(call, choice, word));
  }
  if (!choice->graph) choice->graph = oxl_scope(call->workspace);
  return OXL_OK;
}

oxl_status oxl_read_point(const oxl_request *call, int32_t *x, int32_t *y) {
  int64_t numbers[2];
  for (int i = 0; i < 2; i++)
    OXL_TRY(oxl_word_integer(&call->arguments[i], i ? "Y" : "X", -OXL_FARTHEST, OXL_FARTHEST,
                             &numbers[i], call->err));
  *x = (int32_t)numbers[0];
  *y = (int32_t)numbers[1];
  return OXL_OK;
}

/* ---- Moving ---- */

oxl_status oxl_lay_boxes(const oxl_request *call, const oxl_graph *graph,
                         const oxl_landing *landing, oxl_sheet **sheet) {
  OXL_TRY(oxl_catch_up(call));
  OXL_TRY(oxl_sheet_of(call->workspace, graph, sheet, call->err));
  oxl_canvas *canvas = call->workspace->canvas;
  canvas->is_shown = true;
  OXL_TRY(oxl_make_boxes(call->workspace, *sheet, call->err));
  return oxl_arrange(&canvas->picture, *sheet, landing, call->err);
}

/* By box. A node in a closed fold stands for that fold. */
static bool *chosen_boxes(const oxl_request *call, const oxl_choice *choice) {
  const oxl_picture *p = &call->workspace->canvas->picture;
  bool *chosen = OXL_NEW(call->scratch, bool, p->boxes.count);
  for (const oxl_node *node = choice->graph->first; chosen && node; node = node->next)
    if (choice->nodes[node->id] && p->homes.items[node->id] >= 0)
      chosen[p->homes.items[node->id]] = true;
  for (size_t i = 0; chosen && i < p->boxes.count; i++) {
    const oxl_box *box = &p->boxes.items[i];
    if (box->kind == OXL_INPUT_BOX) chosen[i] = choice->inputs[box->id];
    if (box->kind == OXL_OUTPUT_BOX) chosen[i] = choice->outputs[box->id];
  }
  return chosen;
}

/* Unless the move is relative, the first of the boxes goes to the point. */
static oxl_status move_boxes(const oxl_request *call, bool relative) {
  int32_t x, y;
  oxl_choice choice;
  oxl_sheet *sheet;
  OXL_TRY(oxl_read_point(call, &x, &y));
  OXL_TRY(oxl_read_choice(call, 2, &choice));
  oxl_canvas *canvas;
  OXL_TRY(oxl_canvas_of(call->workspace, &canvas, call->err));
  if (relative && canvas->overlay.other)
    return oxl_refuse(call, "a diff lays itself out; close it to move nodes");
  /* What the same step has made lands there at once, so that nothing makes room for it elsewhere.
   */
  bool lands = !relative && canvas->is_shown;
  OXL_TRY(oxl_lay_boxes(call, choice.graph, lands ? &(oxl_landing){x, y} : NULL, &sheet));
  const oxl_picture *p = &call->workspace->canvas->picture;
  const bool *chosen = chosen_boxes(call, &choice);
  if (!chosen) return oxl_no_memory(call->err);
  int64_t right = x, down = y;
  size_t count = 0;
  for (size_t i = 0; i < p->boxes.count; i++) {
    if (!chosen[i]) continue;
    oxl_spot *spot = oxl_spot_of(sheet, p->boxes.items[i].kind, p->boxes.items[i].id);
    if (!count++ && !relative) right -= spot->x, down -= spot->y;
    if (llabs(spot->x + right) > OXL_FARTHEST || llabs(spot->y + down) > OXL_FARTHEST)
      return oxl_refuse(call, "that is too far away");
    spot->x = (int32_t)(spot->x + right);
    spot->y = (int32_t)(spot->y + down);
  }
  oxl_set_arranged(sheet, true);
  return OXL_OK;
}

oxl_status oxl_command_move(oxl_request *call) { return move_boxes(call, true); }

oxl_status oxl_command_place(oxl_request *call) { return move_boxes(call, false); }

/* Boxes that are named are placed as if they were new. */
oxl_status oxl_command_tidy(oxl_request *call) {
  oxl_choice choice;
  oxl_sheet *sheet;
  OXL_TRY(oxl_read_choice(call, 0, &choice));
  if (!call->argument_count) {
    OXL_TRY(oxl_sheet_of(call->workspace, choice.graph, &sheet, call->err));
    oxl_forget_spots(sheet);
    oxl_set_arranged(sheet, false);
    return OXL_OK;
  }
  OXL_TRY(oxl_lay_boxes(call, choice.graph, NULL, &sheet));
  oxl_picture *p = &call->workspace->canvas->picture;
  const bool *chosen = chosen_boxes(call, &choice);
  if (!chosen) return oxl_no_memory(call->err);
  for (size_t i = 0; i < p->boxes.count; i++)
    if (chosen[i])
      *oxl_spot_of(sheet, p->boxes.items[i].kind, p->boxes.items[i].id) = (oxl_spot){0};
  return oxl_arrange(p, sheet, NULL, call->err);
}
