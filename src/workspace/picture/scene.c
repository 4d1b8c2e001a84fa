/* Sending the picture to the page: whole, or as what differs from the one that it has. */
#include "base/clock.h"
#include "workspace/picture/picture.h"

#define TABLE(name, picture)                                              \
  (named_table) {                                                         \
#name, sizeof *(picture)->name.items / sizeof(int32_t), (oxl_table) { \
      (const int32_t *)(picture)->name.items, (picture)->name.count       \
    }                                                                     \
  }

typedef struct {
  const char *name;
  size_t columns;
  oxl_table table;
} named_table;

enum { TABLES = 6 };

static void list_tables(const oxl_picture *p, named_table *tables) {
  named_table list[TABLES] = {TABLE(boxes, p), TABLE(rows, p),   TABLE(wires, p),
                              TABLE(edges, p), TABLE(frames, p), TABLE(homes, p)};
  memcpy(tables, list, sizeof list);
}

/* The first column names the record, so it tells where records have come or gone. */
static size_t first_difference(oxl_table old, oxl_table now, size_t columns) {
  size_t row = 0, rows = old.rows < now.rows ? old.rows : now.rows;
  while (row < rows && (columns == 1 || old.cells[row * columns] == now.cells[row * columns]))
    row++;
  return row;
}

/* Changes go as NAME with the field "spliced": {NAME: [row, rows]}; else NAME is the whole table.
 */
static void send_table(oxl_reply *reply, json_t **spliced, const named_table *now,
                       const oxl_table *old) {
  size_t size = now->table.rows * now->columns;
  size_t at = old ? first_difference(*old, now->table, now->columns) : 0;
  oxl_numbers changes = {0};
  if (old && oxl_list_changes(*old, now->table, now->columns, at, &changes) &&
      changes.count < size) {
    oxl_json_set(spliced, now->name,
                 json_pack("[II]", (json_int_t)at, (json_int_t)now->table.rows));
    oxl_reply_add_array(reply, now->name, OXL_I32, changes.items, changes.count);
  } else {
    oxl_reply_add_array(reply, now->name, OXL_I32, now->table.cells, size);
  }
  oxl_free(changes.items);
}

static void send_strings(oxl_reply *reply, const oxl_string_table *strings, size_t first) {
  size_t start = first ? (size_t)strings->ends.items[first - 1] : 0;
  oxl_reply_add_array(reply, "text", OXL_U8, strings->bytes.size ? strings->bytes.data + start : "",
                      strings->bytes.size - start);
  oxl_reply_add_array(reply, "textEnds", OXL_I32, strings->ends.items + first,
                      strings->ends.count - first);
}

/* One step of the way to a graph. Its siblings are the other subgraphs of the same node. */
static json_t *crumb(const oxl_graph *graph) {
  const oxl_node *owner = graph->owner;
  const char *title = "Main graph";
  json_t *siblings = json_array();
  for (size_t i = 0; !owner && i < graph->model->function_count; i++)
    if (graph->model->functions[i].body == graph) title = graph->model->functions[i].name;
  for (oxl_subgraph_cursor at = {owner}; owner && oxl_next_subgraph(&at);) {
    if (at.graph == graph) title = owner->attrs[at.attr].name;
    oxl_json_append(&siblings, oxl_json_text(owner->attrs[at.attr].name));
  }
  return json_pack("{s:o, s:o, s:o}", "title", oxl_json_text(title), "owner",
                   owner ? oxl_node_link(owner) : json_null(), "siblings", siblings);
}

static void add_crumbs(json_t **crumbs, const oxl_graph *graph) {
  if (graph != graph->model->graph)
    add_crumbs(crumbs, graph->owner ? graph->owner->graph : graph->model->graph);
  oxl_json_append(crumbs, crumb(graph));
}

static void describe(const oxl_request *call, const oxl_sheet *sheet) {
  const oxl_canvas *canvas = call->workspace->canvas;
  const oxl_picture *p = &canvas->picture;
  json_t *crumbs = json_array();
  size_t index = 0;
  while (canvas->sheets.items[index] != sheet) index++;
  add_crumbs(&crumbs, p->graph);
  oxl_reply_merge(
      call->reply,
      json_pack("{s:I, s:I, s:{s:i, s:i, s:i, s:i}, s:o, s:b, s:b}", "serial",
                (json_int_t)canvas->serial, "sheet", (json_int_t)index, "bounds", "left", p->left,
                "top", p->top, "right", p->right, "bottom", p->bottom, "crumbs", crumbs, "canFold",
                sheet->folds.list.count > 1, "showsDiff", canvas->overlay.other != NULL));
}

oxl_status oxl_command_graph(oxl_request *call) {
  int64_t held = 0;
  oxl_sheet *sheet;
  if (call->argument_count)
    OXL_TRY(oxl_word_integer(call->arguments, "the serial", 0, INT64_MAX, &held, call->err));
  OXL_TRY(oxl_picture_graph(call->workspace, oxl_scope(call->workspace), &sheet, call->err));
  oxl_canvas *canvas = call->workspace->canvas;
  bool follows = held && held == canvas->serial;
  /* From the clock, so that a page cannot mistake the picture of another model for its own. */
  canvas->serial = canvas->serial ? canvas->serial + 1 : (int64_t)(oxl_now() * 1e6) + 1;
  named_table now[TABLES], sent[TABLES];
  list_tables(&canvas->picture, now);
  list_tables(&canvas->sent, sent);
  json_t *spliced = json_object();
  for (int i = 0; i < TABLES; i++)
    send_table(call->reply, &spliced, &now[i], follows ? &sent[i].table : NULL);
  send_strings(call->reply, &canvas->strings, follows ? canvas->strings_sent : 0);
  oxl_reply_merge(call->reply, json_pack("{s:o, s:b}", "spliced", spliced, "follows", follows));
  describe(call, sheet);
  canvas->strings_sent = canvas->strings.ends.count;
  oxl_picture spare = canvas->sent;
  canvas->sent = canvas->picture;
  canvas->picture = spare;
  return OXL_OK;
}
