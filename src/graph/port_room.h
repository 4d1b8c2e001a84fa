/* Spare room behind a graph's inputs and outputs, so that adding one need not copy the list. */
#ifndef OXL_GRAPH_PORT_ROOM_H
#define OXL_GRAPH_PORT_ROOM_H

#include "graph/graph.h"

/* The lists that a patch has made last. No slot is given out twice, since history and clones may
 * still point to it. */
typedef struct {
  void *items;
  oxl_bytes *sources;
  size_t used, capacity;
} oxl_port_room;

/* What oxl_graph_create makes. */
typedef struct {
  oxl_graph graph;
  oxl_port_room inputs, outputs;
} oxl_roomy_graph;

static inline oxl_port_room *oxl_port_room_of(const oxl_graph *graph, bool outputs) {
  oxl_roomy_graph *whole = (oxl_roomy_graph *)graph;
  return outputs ? &whole->outputs : &whole->inputs;
}

#endif
