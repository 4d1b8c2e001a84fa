/* ONNX Runtime's graph as optimized, with each node traced back to those of the model. It keeps no
 * record of that, so this goes by the names of nodes and values that survive. */
#ifndef OXL_TOOLS_PROFILE_ORT_GRAPH_H
#define OXL_TOOLS_PROFILE_ORT_GRAPH_H

#include "tools/profile/survey.h"

typedef struct oxl_ort_node {
  oxl_bytes message; /* Its NodeProto; empty for one that only an event has told of. */
  oxl_bytes name, op_type;
  oxl_node_list sources;
  bool is_helper;
  oxl_gauge *gauge; /* Once it has run. */
  size_t output_bytes, last_read;
  struct oxl_ort_node *next_unnamed; /* Of the same operator. */
} oxl_ort_node;

/* Starts with only `survey` set. */
typedef struct {
  oxl_survey *survey;
  OXL_ARRAY(oxl_ort_node *) nodes;
  oxl_map by_name, by_output, unnamed; /* To the above; the last from an operator to its next. */
  oxl_map source_nodes, source_values; /* The clone's, by name. */
  oxl_ort_node **claimed_by;           /* By the clone's ids. */
  bool *varies;                        /* Likewise: it depends on an input. */
} oxl_ort_graph;

/* Before the model is prepared: gives each node a name that an event can be told by. */
oxl_status oxl_ort_graph_name_nodes(oxl_ort_graph *graph);
oxl_status oxl_ort_graph_read(oxl_ort_graph *graph, oxl_bytes model); /* Which may be empty. */
/* The node that an event is about. NULL when memory runs out. */
oxl_ort_node *oxl_ort_graph_find(oxl_ort_graph *graph, oxl_bytes name, oxl_bytes op_type);
void oxl_ort_graph_free(oxl_ort_graph *graph);

#endif
