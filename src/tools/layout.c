/* The first and last stages of the layout: rows, and coordinates. */
#include <stdlib.h>

#include "tools/layout_stages.h"

enum {
  NEAR_ROWS = 16, /* A branch this much shorter than its neighbours still starts at its fork. */
  LEAST_DROP = 16,
  LEAST_BEND = 24,
  GREATEST_BEND = 160,
  PORT_SPACING = 22,
  PORT_MARGIN = 10
};

bool oxl_layout_group(oxl_arena *arena, const int32_t *group_of, int32_t item_count,
                      int32_t group_count, oxl_layout_groups *groups) {
  int32_t *starts = groups->starts = OXL_NEW(arena, int32_t, (size_t)group_count + 2);
  groups->members = OXL_NEW(arena, int32_t, item_count);
  if (!starts || !groups->members) return false;
  for (int32_t i = 0; i < item_count; i++) starts[group_of[i] + 2]++;
  for (int32_t g = 0; g < group_count; g++) starts[g + 2] += starts[g + 1];
  for (int32_t i = 0; i < item_count; i++) groups->members[starts[group_of[i] + 1]++] = i;
  return true;
}

static bool index_edges(oxl_layout_work *work) {
  const oxl_layout *layout = work->layout;
  int32_t count = layout->edge_count, *ends = OXL_NEW(&work->arena, int32_t, count);
  if (!ends) return false;
  for (int32_t e = 0; e < count; e++) ends[e] = layout->edges[e].target;
  if (!oxl_layout_group(&work->arena, ends, count, layout->box_count, &work->entering))
    return false;
  for (int32_t e = 0; e < count; e++) ends[e] = oxl_layout_source(layout, e);
  return oxl_layout_group(&work->arena, ends, count, layout->box_count, &work->leaving);
}

static int32_t highest_row(const oxl_layout_work *work, int32_t box) {
  int32_t row = 0;
  for (int32_t i = work->entering.starts[box]; i < work->entering.starts[box + 1]; i++) {
    int32_t below = work->row[oxl_layout_source(work->layout, work->entering.members[i])] + 1;
    if (below > row) row = below;
  }
  return row;
}

static int32_t lowest_row(const oxl_layout_work *work, int32_t box) {
  int32_t row = INT32_MAX;
  for (int32_t i = work->leaving.starts[box]; i < work->leaving.starts[box + 1]; i++) {
    int32_t above = work->row[work->layout->edges[work->leaving.members[i]].target] - 1;
    if (above < row) row = above;
  }
  return row == INT32_MAX ? work->row[box] : row;
}

/* Boxes sink to their readers, so that what only a late layer needs is drawn beside it. Then
 * those with little slack rise again, so that parallel branches start together. */
static bool assign_rows(oxl_layout_work *work) {
  int32_t count = work->layout->box_count, *row = OXL_NEW(&work->arena, int32_t, count);
  if (!(work->row = row)) return false;
  for (int32_t box = 0; box < count; box++) row[box] = highest_row(work, box);
  for (int32_t box = count - 1; box >= 0; box--) row[box] = lowest_row(work, box);
  for (int32_t box = 0; box < count; box++) {
    int32_t highest = highest_row(work, box);
    if (highest > 0 && row[box] - highest <= NEAR_ROWS) row[box] = highest;
    if (row[box] >= work->row_count) work->row_count = row[box] + 1;
  }
  return true;
}

typedef struct {
  int64_t top, bottom; /* The bottom is under the labels. */
  int64_t reach;       /* How far sideways an edge moves in the gap below. */
} row_band;

static int32_t middle_of(const oxl_layout_box *box) { return box->x + box->width / 2; }

static void widen(int64_t *low, int64_t *high, int64_t from, int64_t to) {
  if (from < *low) *low = from;
  if (to > *high) *high = to;
}

static bool set_columns(oxl_layout_work *work) {
  oxl_layout *layout = work->layout;
  int64_t left = 0, right = 0;
  for (int32_t s = 0; s < work->strand_count; s++)
    widen(&left, &right, work->strands[s].x, work->strands[s].x);
  for (int32_t b = 0; b < layout->box_count; b++) {
    int64_t x = work->strands[work->strand_of[b]].x - layout->boxes[b].width / 2;
    widen(&left, &right, x, x + layout->boxes[b].width);
  }
  if (right - left > OXL_LAYOUT_MAX_EXTENT) return false;
  layout->width = (int32_t)(right - left);
  for (int32_t b = 0; b < layout->box_count; b++)
    layout->boxes[b].x =
        (int32_t)(work->strands[work->strand_of[b]].x - left) - layout->boxes[b].width / 2;
  for (int32_t e = 0; e < layout->edge_count; e++)
    layout->edges[e].route.lane_x = (int32_t)(work->strands[work->lane_of[e]].x - left);
  return true;
}

static void note_bend(row_band *band, int64_t from_x, int64_t to_x) {
  if (llabs(to_x - from_x) > band->reach) band->reach = llabs(to_x - from_x);
}

static bool set_rows(oxl_layout_work *work, row_band *bands) {
  oxl_layout *layout = work->layout;
  for (int32_t b = 0; b < layout->box_count; b++) {
    row_band *band = &bands[work->row[b]];
    if (layout->boxes[b].height > band->bottom) band->bottom = layout->boxes[b].height;
  }
  for (int32_t e = 0; e < layout->edge_count; e++) {
    const oxl_layout_edge *edge = &layout->edges[e];
    int32_t source = oxl_layout_source(layout, e), lane_x = edge->route.lane_x;
    note_bend(&bands[work->row[source]], middle_of(&layout->boxes[source]), lane_x);
    note_bend(&bands[work->row[edge->target] - 1], lane_x, middle_of(&layout->boxes[edge->target]));
  }
  int64_t y = 0;
  for (int32_t r = 0; r < work->row_count; r++) {
    bands[r].top = y;
    bands[r].bottom += y + OXL_LAYOUT_LABEL_ROOM;
    int64_t bend = bands[r].reach ? LEAST_BEND + bands[r].reach / 12 : LEAST_DROP;
    y = bands[r].bottom + (bend < GREATEST_BEND ? bend : GREATEST_BEND);
  }
  if (y > OXL_LAYOUT_MAX_EXTENT) return false;
  layout->height = (int32_t)bands[work->row_count - 1].bottom;
  for (int32_t b = 0; b < layout->box_count; b++)
    layout->boxes[b].y = (int32_t)bands[work->row[b]].top;
  return true;
}

static void route_edge(const oxl_layout_work *work, const row_band *bands, oxl_layout_edge *edge) {
  const oxl_layout_wire *wire = &work->layout->wires[edge->wire];
  int32_t from = work->row[wire->box], to = work->row[edge->target];
  oxl_layout_route *route = &edge->route;
  route->leave_y = (int32_t)bands[from].bottom;
  route->lane_top = (int32_t)bands[from + 1].top;
  route->lane_bottom = (int32_t)bands[to - 1].bottom;
  route->end_y = (int32_t)bands[to].top;
  if (to == from + 1) {
    route->lane_x = middle_of(&work->layout->boxes[wire->box]) + wire->offset;
    route->lane_top = route->leave_y;
  }
}

static int compare_arrivals(const void *left, const void *right) {
  const oxl_layout_arrival *a = left, *b = right;
  return a->lane_x != b->lane_x ? (a->lane_x > b->lane_x ? 1 : -1) : a->edge - b->edge;
}

void oxl_layout_spread(const oxl_layout_box *box, oxl_layout_arrival *arrivals, int32_t count) {
  int32_t middle = middle_of(box);
  if (count > 1) qsort(arrivals, (size_t)count, sizeof *arrivals, compare_arrivals);
  double centre = (count - 1) / 2.0;
  for (int32_t i = count - 1; i >= 0; i--)
    if (arrivals[i].lane_x == middle) centre = i;
  double widest = centre > count - 1 - centre ? centre : count - 1 - centre;
  double room = box->width / 2.0 - PORT_MARGIN;
  if (room < 0) room = 0;
  double spacing = widest * PORT_SPACING > room ? room / widest : PORT_SPACING;
  for (int32_t i = 0; i < count; i++)
    arrivals[i].end_x = middle + (int32_t)((i - centre) * spacing);
}

static void spread_arrivals(const oxl_layout_work *work, int32_t box,
                            oxl_layout_arrival *arrivals) {
  oxl_layout *layout = work->layout;
  const int32_t *edges = work->entering.members + work->entering.starts[box];
  int32_t count = work->entering.starts[box + 1] - work->entering.starts[box];
  for (int32_t i = 0; i < count; i++)
    arrivals[i] = (oxl_layout_arrival){layout->edges[edges[i]].route.lane_x, edges[i]};
  oxl_layout_spread(&layout->boxes[box], arrivals, count);
  for (int32_t i = 0; i < count; i++)
    layout->edges[arrivals[i].edge].route.end_x = arrivals[i].end_x;
}

static oxl_status arrange(oxl_layout_work *work, oxl_error *err) {
  oxl_layout *layout = work->layout;
  if (!index_edges(work) || !assign_rows(work) || !oxl_layout_cut_strands(work) ||
      !oxl_layout_place_strands(work))
    return oxl_no_memory(err);
  row_band *bands = OXL_NEW(&work->arena, row_band, work->row_count);
  oxl_layout_arrival *arrivals = OXL_NEW(&work->arena, oxl_layout_arrival, layout->edge_count);
  if (!bands || !arrivals) return oxl_no_memory(err);
  if (!set_columns(work) || !set_rows(work, bands))
    return oxl_fail(err, OXL_OVER_LIMIT, "the drawing of the graph would be too large");
  for (int32_t e = 0; e < layout->edge_count; e++) route_edge(work, bands, &layout->edges[e]);
  for (int32_t b = 0; b < layout->box_count; b++) spread_arrivals(work, b, arrivals);
  return OXL_OK;
}

oxl_status oxl_layout_arrange(oxl_layout *layout, oxl_error *err) {
  if (layout->box_count > OXL_LAYOUT_MAX_ITEMS || layout->edge_count > OXL_LAYOUT_MAX_ITEMS)
    return oxl_fail(err, OXL_OVER_LIMIT, "a graph of over %d nodes or edges cannot be drawn",
                    OXL_LAYOUT_MAX_ITEMS);
  for (int32_t e = 0; e < layout->edge_count; e++)
    if (oxl_layout_source(layout, e) >= layout->edges[e].target)
      return oxl_fail(err, OXL_BAD_MODEL, "the graph has a cycle, or its nodes are out of order");
  layout->width = layout->height = 0;
  if (!layout->box_count) return OXL_OK;
  oxl_layout_work work = {layout};
  oxl_status status = arrange(&work, err);
  oxl_arena_free(&work.arena);
  return status;
}
