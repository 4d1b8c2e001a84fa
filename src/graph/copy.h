/* Copying nodes within a model or from another, with their subgraphs, weights, annotations,
 * metadata and unknown fields. Copies point into the model that they came from, which must outlive
 * the one that gets them; see oxl_model_keep. No weight is read. */
#ifndef OXL_GRAPH_COPY_H
#define OXL_GRAPH_COPY_H

#include "graph/patch.h"

/* Starts as {patch}, and serves one source graph. A copy has the name of its original after
 * `prefix`, with a number added if the model has used that name. */
typedef struct {
  oxl_patch *patch;
  const char *prefix; /* Or NULL. */
  bool keeps_names;   /* For a function's body, where no name can clash. */
  oxl_map values, names;
} oxl_copier;

void oxl_copier_free(oxl_copier *copier);

/* Copies read, or make, `to` where their originals have `from`. */
void oxl_copier_map(oxl_copier *copier, const oxl_value *from, const oxl_value *to);
const oxl_value *oxl_copier_find(const oxl_copier *copier, const oxl_value *from); /* Or NULL. */

/* What `from` is mapped to; or else a new value of `graph`, with its type and initializer. */
const oxl_value *oxl_copy_value(oxl_copier *copier, const oxl_value *from, const oxl_graph *graph);
/* Places the copy before a node of `graph`, or with NULL at the end. It keeps its opset. An input
 * that is not mapped is read as it is if it is in scope there, and else goes through
 * oxl_copy_value, so it may be left undefined. */
const oxl_node *oxl_copy_node(oxl_copier *copier, const oxl_node *from, const oxl_graph *graph,
                              const oxl_node *before);
/* Fills an empty graph with all that `from` has, and with its name, description and metadata. */
void oxl_copy_graph(oxl_copier *copier, const oxl_graph *from, const oxl_graph *graph);
/* After the same patch has set the inputs and outputs of `graph`: those that are new, and copies of
 * those of `from`, get their descriptions and metadata. */
void oxl_copy_port_notes(oxl_copier *copier, const oxl_graph *from, const oxl_graph *graph);

/* Refused if the model has a function of that name. Its domain is not imported. */
void oxl_copy_function(oxl_patch *patch, const oxl_function *from);

#endif
