/* Putting the nodes of a graph in the place of a node: a function's body for a call, or a branch
 * for an If. */
#ifndef OXL_GRAPH_INLINE_H
#define OXL_GRAPH_INLINE_H

#include "graph/calls.h"
#include "graph/patch.h"

/* How many nodes calls may expand to in all, and how deep calls may go. */
enum { OXL_MAX_INLINED_NODES = 2000000, OXL_MAX_CALL_DEPTH = 100 };

typedef struct {
  const oxl_node *node; /* Its inputs go to the graph's. Its outputs stay the same values. */
  const oxl_graph *graph;
  const oxl_function *function; /* Whose body the graph is, or NULL. */
  int identity_opset;           /* Of the Identity nodes that it adds; 0 for the imported one. */
  uint32_t node_limit;          /* Refused if model->node_count would pass this, unless it is 0. */
  bool keeps_names;             /* Of a branch, but for those that the rest of the model has. */
} oxl_inlining;

/* The origin of each new node lists `node`, and then the node that it is a copy of. */
void oxl_patch_inline(oxl_patch *patch, const oxl_inlining *what);

/* Among a call's attributes or a function's defaults, of any type; or NULL. */
const oxl_attr *oxl_attr_among(const oxl_attr *attrs, size_t count, const char *name);

/* Of a node that inlining has made: what it is a copy of, or NULL for an added Identity. */
static inline const oxl_node *oxl_inlined_from(const oxl_node *node) {
  return node->origin->source_count > 1 ? node->origin->sources[1] : NULL;
}

/* Fails if the call has more inputs or outputs than the function. */
oxl_status oxl_check_call(const oxl_node *call, const oxl_function *function, oxl_error *err);

/* Fails if the main graph's calls go past either limit, in a time that does not grow with what they
 * expand to. It changes nothing, and a function that calls itself is left for others to tell of. */
oxl_status oxl_check_expansion(oxl_model *model, oxl_built_in_test *is_built_in, oxl_error *err);

/* Replaces every call in the main graph and its subgraphs by the function's body, until none is
 * left. `chosen` has an item for each function, or is NULL for all. On failure `*culprit` is the
 * call. */
oxl_status oxl_inline_functions(oxl_model *model, oxl_built_in_test *is_built_in,
                                const bool *chosen, const oxl_node **culprit, oxl_error *err);

#endif
