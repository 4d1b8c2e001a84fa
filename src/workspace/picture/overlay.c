/* Two models as one picture: the open one, with what it has gained or changed marked, and with
 * ghosts of the nodes and edges that only the other has. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/path.h"
#include "tools/check.h"
#include "tools/load.h"
#include "workspace/picture/picture.h"

enum { MOST_LISTED = 500 };

void oxl_overlay_free(oxl_overlay *overlay) {
  oxl_diff_free(&overlay->diff);
  oxl_workspace_close(overlay->other);
  *overlay = (oxl_overlay){0};
}

static oxl_status bring_up_to_date(const oxl_workspace *workspace, oxl_error *err) {
  oxl_overlay *overlay = &workspace->canvas->overlay;
  if (overlay->is_current) return OXL_OK;
  oxl_diff_free(&overlay->diff);
  overlay->diff = (oxl_diff){0};
  OXL_TRY(oxl_diff_models(overlay->other->model, workspace->model, &overlay->diff, err));
  overlay->is_current = true;
  return OXL_OK;
}

/* ---- Drawing ---- */

typedef struct {
  oxl_canvas *canvas;
  oxl_picture *picture;
  const oxl_workspace *other;
  const oxl_diff *diff;
  const oxl_graph *old;        /* The other model's graph that is this one; or NULL. */
  int32_t *wire_of, *ghost_of; /* By the other model's ids, one more than the record's number. */
  const oxl_value **renamed;   /* By those too: what a value has become. */
  int32_t *terminals; /* As wire_of, but by this model's: an input's and an output's box. */
  bool failed;
} merger;

static const oxl_graph *old_graph(const merger *m) {
  const oxl_graph *graph = m->picture->graph;
  if (graph == graph->model->graph) return m->other->model->graph;
  for (const oxl_node *node = graph->first; node; node = node->next)
    if (m->diff->partners[1][node->id]) return m->diff->partners[1][node->id]->graph;
  return NULL;
}

static void mark(const merger *m, int32_t box, int32_t change) {
  if (box < 0) return;
  oxl_box *record = &m->picture->boxes.items[box];
  if (record->change != OXL_IS_NEW)
    record->change = record->kind == OXL_FOLD_BOX ? OXL_IS_CHANGED : change;
}

/* A change inside a subgraph is one of the node that holds it. */
static void mark_node(const merger *m, const oxl_node *node, int32_t change) {
  const oxl_graph *graph = m->picture->graph;
  if (node && node->graph != graph)
    node = oxl_owner_in(graph, node->graph), change = OXL_IS_CHANGED;
  int32_t home = node ? m->picture->homes.items[node->id] : OXL_NO_RECORD;
  mark(m, home < 0 ? oxl_listed_in(home) : home, home < 0 ? OXL_IS_CHANGED : change);
}

static int32_t *terminal_entry(const merger *m, int32_t kind, size_t id) {
  return &m->terminals[2 * id + (kind == OXL_OUTPUT_BOX)];
}

static int32_t terminal_of(const merger *m, oxl_box_kind kind, const oxl_value *value) {
  return value ? *terminal_entry(m, (int32_t)kind, value->id) - 1 : OXL_NO_RECORD;
}

/* Going backwards leaves the first of each. */
static void index_ends(const merger *m) {
  for (size_t i = m->picture->boxes.count; i-- > 0;) {
    const oxl_box *box = &m->picture->boxes.items[i];
    if (box->kind == OXL_INPUT_BOX || box->kind == OXL_OUTPUT_BOX)
      *terminal_entry(m, box->kind, (size_t)box->id) = (int32_t)i + 1;
  }
  for (int pass = 0; pass < 2; pass++) {
    const oxl_differences *list = pass ? &m->diff->changes : &m->diff->renames;
    for (size_t i = list->count; i-- > 0;) {
      const oxl_difference *d = &list->items[i];
      if (d->value[0] && d->value[1] && !d->node[0]) m->renamed[d->value[0]->id] = d->value[1];
    }
  }
}

static void mark_difference(const merger *m, const oxl_difference *d) {
  int32_t change = d->kind == OXL_ADDED ? OXL_IS_NEW : OXL_IS_CHANGED;
  const oxl_node *old_owner = d->kind == OXL_REMOVED && d->graph ? d->graph->owner : NULL;
  if (old_owner && d->graph != m->old)
    mark_node(m, m->diff->partners[0][old_owner->id], OXL_IS_CHANGED);
  if (d->kind == OXL_REMOVED) return;
  if (d->node[1]) {
    mark_node(m, d->node[1], change);
  } else if (!strcmp(d->subject, "input") || !strcmp(d->subject, "output")) {
    mark(m, terminal_of(m, *d->subject == 'i' ? OXL_INPUT_BOX : OXL_OUTPUT_BOX, d->value[1]),
         change);
  } else if (d->value[1]) {
    for (const oxl_use *use = d->value[1]->uses; use; use = use->next)
      mark_node(m, use->node, OXL_IS_CHANGED);
  }
}

static int32_t add_ghost(merger *m, int32_t id, oxl_category category, const char *title,
                         const char *name, oxl_value *const *outputs, int output_count) {
  oxl_picture *p = m->picture;
  oxl_string_table *strings = &m->canvas->strings;
  oxl_box box = {id,
                 OXL_GHOST_BOX,
                 (int32_t)category,
                 oxl_strings_share(strings, title),
                 .name = oxl_strings_share(strings, name ? name : ""),
                 .change = OXL_IS_GONE};
  size_t first_wire = p->wires.count;
  for (int i = 0; i < output_count; i++) {
    if (!outputs[i]) continue;
    m->failed |= !oxl_add_wire(m->canvas, m->other, outputs[i], (int32_t)p->boxes.count);
    m->wire_of[outputs[i]->id] = (int32_t)p->wires.count;
  }
  oxl_size_box(m->canvas, &box, p->wires.count - first_wire);
  m->failed |= !OXL_PUSH(&p->boxes, box) || !OXL_PUSH(&p->weights, 1);
  return (int32_t)p->boxes.count - 1;
}

static void share_wire(const merger *m, const oxl_value *old, const oxl_value *now) {
  if (old && now) m->wire_of[old->id] = m->picture->wire_of.items[now->id] + 1;
}

/* The input or output that stands for the old one: that of its name, or that it was renamed to. */
static const oxl_value *end_for(const merger *m, const oxl_value *old, bool output) {
  const oxl_value *now = oxl_graph_find_value(m->picture->graph, old->name);
  return now && (output ? oxl_value_is_output(now) : now->is_input) ? now : m->renamed[old->id];
}

static void add_ghosts(merger *m) {
  int32_t terminal = (int32_t)m->other->model->node_count;
  for (size_t i = 0; i < m->old->input_count; i++) {
    oxl_value *input = m->old->inputs[i];
    const oxl_value *now = end_for(m, input, false);
    share_wire(m, input, now);
    if (!now && !input->initializer)
      add_ghost(m, terminal + (int32_t)input->id, OXL_CATEGORY_INPUT, input->name, input->name,
                &input, 1);
  }
  for (const oxl_node *node = m->old->first; node && !m->failed; node = node->next) {
    const oxl_node *partner = m->diff->partners[0][node->id];
    for (int i = 0; partner && i < node->output_count; i++)
      share_wire(m, node->outputs[i], oxl_node_output(partner, i));
    if (!partner && !oxl_is_tucked_away(node))
      m->ghost_of[node->id] =
          1 + add_ghost(m, (int32_t)node->id, oxl_category_of(node->domain, node->op_type),
                        node->op_type, node->name, node->outputs, node->output_count);
  }
}

static int compare_ends(const void *left, const void *right) {
  const oxl_edge *a = left, *b = right;
  return a->target != b->target ? a->target - b->target : a->wire - b->wire;
}

/* Edges start as new. One that the other model has too is then the same; any other of its own is
 * added as gone. */
static void meet_edge(merger *m, const oxl_value *old, int32_t target, size_t own_edges) {
  oxl_picture *p = m->picture;
  int32_t wire = old ? m->wire_of[old->id] - 1 : OXL_NO_RECORD;
  if (wire < 0 || target < 0 || p->wires.items[wire].box == target) return;
  oxl_edge ends = {.wire = wire, .target = target}, *edges = p->edges.items;
  oxl_edge *e = own_edges ? bsearch(&ends, edges, own_edges, sizeof ends, compare_ends) : NULL;
  if (e && e->change != OXL_SAME) { /* A box may read the wire several times. */
    while (e > edges && !compare_ends(e - 1, &ends)) e--;
    for (; e < edges + own_edges && !compare_ends(e, &ends); e++) e->change = OXL_SAME;
  } else if (!e)
    m->failed |= !OXL_PUSH(
        &p->edges, (oxl_edge){OXL_NO_RECORD, wire, target, OXL_NO_RECORD, .change = OXL_IS_GONE});
}

static void meet_edges(merger *m) {
  size_t own_edges = m->picture->edges.count;
  if (own_edges) qsort(m->picture->edges.items, own_edges, sizeof(oxl_edge), compare_ends);
  oxl_value_list reads = {0};
  for (const oxl_node *node = m->old->first; node && !m->failed; node = node->next) {
    const oxl_node *partner = m->diff->partners[0][node->id];
    m->failed |= oxl_node_reads(node, &reads, &(oxl_error){0}) != OXL_OK;
    for (size_t i = 0; i < reads.count; i++)
      meet_edge(m, reads.items[i],
                partner ? m->picture->homes.items[partner->id] : m->ghost_of[node->id] - 1,
                own_edges);
  }
  oxl_free((void *)reads.items);
  for (size_t i = 0; i < m->old->output_count && !m->failed; i++) {
    const oxl_value *output = m->old->outputs[i].value;
    int32_t box = output ? terminal_of(m, OXL_OUTPUT_BOX, end_for(m, output, true)) : 0;
    if (box < 0)
      box = add_ghost(m, (int32_t)(m->other->model->node_count + output->id), OXL_CATEGORY_OUTPUT,
                      output->name, output->name, NULL, 0);
    if (!m->failed) meet_edge(m, output, box, own_edges);
  }
}

static int compare_edges(const void *left, const void *right) {
  const oxl_edge *a = left, *b = right;
  return a->target != b->target ? a->target - b->target
         : a->slot != b->slot   ? a->slot - b->slot
                                : a->wire - b->wire;
}

static bool index_edges(oxl_picture *p) {
  if (p->edges.count) qsort(p->edges.items, p->edges.count, sizeof(oxl_edge), compare_edges);
  p->first_edges.count = 0;
  for (size_t box = 0, e = 0; box <= p->boxes.count; box++) {
    while (e < p->edges.count && (size_t)p->edges.items[e].target < box) e++;
    if (!OXL_PUSH(&p->first_edges, (int32_t)e)) return false;
  }
  return true;
}

static void merge(merger *m, const oxl_workspace *workspace) {
  oxl_picture *p = m->picture;
  index_ends(m);
  m->old = old_graph(m);
  for (const oxl_node *node = p->graph->first; node; node = node->next)
    if (!m->diff->partners[1][node->id] && !oxl_is_tucked_away(node))
      mark_node(m, node, OXL_IS_NEW);
  for (size_t i = 0; i < m->diff->changes.count; i++)
    mark_difference(m, &m->diff->changes.items[i]);
  for (size_t e = 0; e < p->edges.count; e++) {
    oxl_edge *edge = &p->edges.items[e];
    if (edge->wire >= 0 && workspace->values.items[edge->value]->graph == p->graph)
      edge->change = OXL_IS_NEW;
  }
  if (m->old && !m->failed) add_ghosts(m);
  if (m->old && !m->failed) meet_edges(m);
}

oxl_status oxl_add_overlay(oxl_workspace *workspace, oxl_error *err) {
  OXL_TRY(bring_up_to_date(workspace, err));
  oxl_canvas *canvas = workspace->canvas;
  oxl_picture *p = &canvas->picture;
  const oxl_model *other = canvas->overlay.other->model;
  merger m = {canvas,
              p,
              canvas->overlay.other,
              &canvas->overlay.diff,
              NULL,
              oxl_alloc(other->value_count + 1, sizeof(int32_t)),
              oxl_alloc(other->node_count + 1, sizeof(int32_t)),
              (const oxl_value **)oxl_alloc(other->value_count, sizeof(const oxl_value *)),
              oxl_alloc(workspace->model->value_count, 2 * sizeof(int32_t))};
  m.failed = !m.wire_of || !m.ghost_of || !m.renamed || !m.terminals;
  if (!m.failed) merge(&m, workspace);
  oxl_free((void *)m.renamed);
  oxl_free(m.terminals);
  oxl_free(m.wire_of);
  oxl_free(m.ghost_of);
  return m.failed || !index_edges(p) ? oxl_no_memory(err) : OXL_OK;
}

/* ---- The command ---- */

static json_t *describe_details(const oxl_difference *d) {
  json_t *lines = json_array();
  for (const oxl_detail *detail = d->details; detail; detail = detail->next) {
    oxl_text line = {0};
    const char *const *text = detail->text;
    if (detail->gap)
      oxl_text_printf(&line, "%s: %" PRId64 " of %" PRId64 " differ", detail->what,
                      detail->gap->differing, detail->gap->count);
    else if (d->kind <= OXL_REMOVED)
      oxl_text_printf(&line, "%.200s",
                      text[d->kind == OXL_ADDED] ? text[d->kind == OXL_ADDED] : "");
    else
      oxl_text_printf(&line, "%s: %.200s → %.200s", detail->what, text[0] ? text[0] : "none",
                      text[1] ? text[1] : "none");
    if (detail->gap && detail->gap->has_sizes)
      oxl_text_printf(&line, ", by up to %.3g", detail->gap->largest);
    oxl_json_append(&lines, oxl_json_text(oxl_text_string(&line)));
    oxl_text_free(&line);
  }
  return lines;
}

static json_t *describe_difference(const oxl_overlay *overlay, const oxl_difference *d) {
  int side = d->kind != OXL_REMOVED;
  const oxl_node *node = d->node[side];
  const oxl_value *value = d->value[side];
  json_t *entry = json_pack("{s:s, s:o, s:o, s:o}", "kind",
                            !side                  ? "removed"
                            : d->kind == OXL_ADDED ? "added"
                                                   : "changed",
                            "subject", oxl_json_text(node ? node->op_type : d->subject), "name",
                            oxl_json_text(d->name[side] || !value ? d->name[side] : value->name),
                            "details", describe_details(d));
  uint32_t first_terminal = side ? 0 : overlay->other->model->node_count;
  if (node || value)
    oxl_json_set(&entry,
                 !side  ? "ghost"
                 : node ? "node"
                        : "value",
                 json_integer(node ? node->id : first_terminal + value->id));
  return entry;
}

static oxl_status list_differences(const oxl_request *call) {
  const oxl_overlay *overlay = &call->workspace->canvas->overlay;
  OXL_TRY(bring_up_to_date(call->workspace, call->err));
  json_t *list = json_array();
  json_int_t counts[OXL_ANNOTATED + 1] = {0};
  for (size_t i = 0; i < overlay->diff.changes.count; i++) {
    const oxl_difference *d = &overlay->diff.changes.items[i];
    counts[d->kind <= OXL_REMOVED ? d->kind : OXL_CHANGED]++;
    if (i < MOST_LISTED) oxl_json_append(&list, describe_difference(overlay, d));
  }
  oxl_reply_merge(call->reply, json_pack("{s:o, s:o, s:I, s:I, s:I, s:I}", "other",
                                         oxl_json_text(overlay->other->title), "changes", list,
                                         "added", counts[OXL_ADDED], "removed", counts[OXL_REMOVED],
                                         "changed", counts[OXL_CHANGED], "renamed",
                                         (json_int_t)overlay->diff.renames.count));
  return OXL_OK;
}

oxl_status oxl_command_show_diff(oxl_request *call) {
  oxl_canvas *canvas;
  OXL_TRY(oxl_canvas_of(call->workspace, &canvas, call->err));
  if (!call->argument_count)
    return canvas->overlay.other ? list_differences(call) : oxl_refuse(call, "no diff is shown");
  if (oxl_word_is(call->arguments, "--off")) return oxl_overlay_free(&canvas->overlay), OXL_OK;
  oxl_model *model;
  const char *path = call->arguments->text, *title = oxl_path_name(path);
  oxl_workspace *other;
  OXL_TRY(oxl_check_path(call, path, OXL_TO_READ));
  OXL_TRY(oxl_load_model(path, NULL, &model, call->err));
  OXL_TRY(oxl_workspace_open(model, title, &other, call->err));
  oxl_overlay_free(&canvas->overlay);
  canvas->overlay.other = other;
  oxl_status status = list_differences(call);
  if (status != OXL_OK) oxl_overlay_free(&canvas->overlay);
  return status;
}
