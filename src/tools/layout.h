/* A top-to-bottom drawing of an acyclic graph, in time O(n log n) however long its edges are.
 *
 * Boxes stand in rows. The graph is cut into strands, heaviest path first, and each strand is
 * drawn as one straight vertical line. An edge changes column only in the gaps between rows, so
 * it never passes through a box, and the edges of one wire share their vertical stretch. */
#ifndef OXL_TOOLS_LAYOUT_H
#define OXL_TOOLS_LAYOUT_H

#include "base/error.h"
#include "base/memory.h"

/* With these limits every coordinate fits in 32 bits. */
enum { OXL_LAYOUT_MAX_ITEMS = 4000000, OXL_LAYOUT_MAX_EXTENT = 2000000000 };

/* The room that is kept under every box for the labels of its wires. */
enum { OXL_LAYOUT_LABEL_ROOM = 24 };

typedef struct {
  int32_t x, y; /* Set by the layout: the top left corner. */
  int32_t width, height;
  int32_t weight; /* How much the box deserves to be on a straight main path. */
} oxl_layout_box;

/* Something that a box gives out. */
typedef struct {
  int32_t box;
  int32_t offset; /* Where it leaves the box's bottom side, from the middle. */
} oxl_layout_wire;

/* Down from the wire's start to leave_y, a bend to (lane_x, lane_top), down to lane_bottom, and
 * a bend to (end_x, end_y) on the top side of the target. A stretch may have no length. */
typedef struct {
  int32_t leave_y, lane_x, lane_top, lane_bottom, end_x, end_y;
} oxl_layout_route;

typedef struct {
  int32_t wire, target;   /* The target comes after the wire's box in the list of boxes. */
  oxl_layout_route route; /* Set by the layout. */
} oxl_layout_edge;

typedef struct {
  oxl_layout_box *boxes;
  const oxl_layout_wire *wires;
  oxl_layout_edge *edges;
  int32_t box_count, wire_count, edge_count;
  int32_t width, height; /* Set by the layout; the drawing starts at (0, 0). */
} oxl_layout;

oxl_status oxl_layout_arrange(oxl_layout *layout, oxl_error *err);

typedef struct {
  int32_t lane_x, edge, end_x;
} oxl_layout_arrival;

/* Edges reach a box in the order of their lanes, and the one from straight above stays straight.
 * Sorts them so, and sets each end_x. */
void oxl_layout_spread(const oxl_layout_box *box, oxl_layout_arrival *arrivals, int32_t count);

#endif
