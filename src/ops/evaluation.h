/* What an operator's `evaluate` works with. It runs between steps, on real data, and may allocate.
 */
#ifndef OXL_OPS_EVALUATION_H
#define OXL_OPS_EVALUATION_H

#include "ops/op.h"

struct oxl_evaluation {
  const oxl_node *node;
  const oxl_op *op;
  const void *prepared;
  /* One per slot, of no kind where it is left out. Borrowed and aligned: use oxl_datum_keep to
   * pass one on. */
  const oxl_datum *inputs;
  oxl_datum *outputs; /* One per slot, zeroed. The engine releases them, also on failure. */
  oxl_error *err;

  /* Runs one of the node's subgraphs, and gives it the outer values that it reads. There is one
   * datum for each input that has no initializer, and one for each output. The caller releases the
   * outputs, also on failure. */
  oxl_status (*run_graph)(oxl_evaluation *e, const oxl_graph *graph, const oxl_datum *inputs,
                          oxl_datum *outputs);
  /* Those outer values, in the order of oxl_graph_captures, less the initializers. */
  const oxl_datum *(*captures)(const oxl_evaluation *e, const oxl_graph *graph);
  oxl_datum *spares;  /* One per output slot, for oxl_create_output. */
  oxl_arena *scratch; /* For this evaluation alone. Its memory serves the next one again. */
};

/* NULL when the slot is left out or past the end. */
static inline const oxl_datum *oxl_given(const oxl_evaluation *e, int index) {
  return oxl_node_input(e->node, index) ? &e->inputs[index] : NULL;
}

#endif
