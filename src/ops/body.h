/* What the operators that run a subgraph again and again have in common. */
#ifndef OXL_OPS_BODY_H
#define OXL_OPS_BODY_H

#include "ops/evaluation.h"
#include "ops/facts.h"
#include "ops/pieces.h"

/* The subgraph in an attribute that the signature requires. */
const oxl_graph *oxl_subgraph_named(const oxl_node *node, const char *name);
/* Its inputs with an initializer do not count. */
oxl_status oxl_expect_subgraph(const oxl_inference *c, const char *name, int inputs, int outputs);
/* No input from `first` on may be left out, and `count` of them need outputs to end up in. */
oxl_status oxl_expect_carried(const oxl_inference *c, int first, int count);
/* The output is `size` of `item` along a new axis. Unknown sizes newer than the handle `inherited`
 * belong to one iteration. */
oxl_status oxl_infer_stacked(oxl_inference *c, int index, const oxl_fact *item, oxl_dim inherited,
                             int64_t axis, oxl_dim size);

static inline const oxl_fact *oxl_subgraph_fact(const oxl_inference *c, const oxl_graph *graph,
                                                int output) {
  return oxl_facts_of(c->facts, graph->outputs[output].value);
}

/* Some exporters declare a Loop's iteration number and the condition as vectors of one element. */
static inline oxl_shape oxl_counter_shape(const oxl_graph *body, int index) {
  const oxl_type *type = body->inputs[index]->declared;
  return type && type->kind == OXL_TENSOR && type->rank == 1 ? OXL_SHAPE(1) : (oxl_shape){0};
}

/* The graph in the attribute `body`, during one evaluation. Both lists start zeroed, and what they
 * hold at the end is released. */
typedef struct {
  oxl_evaluation *e;
  const oxl_graph *graph;
  oxl_datum *inputs, *outputs;
  int input_count, output_count;
} oxl_body;

oxl_status oxl_with_body(oxl_evaluation *e, oxl_status (*iterate)(oxl_body *body));
/* Releases the outputs of the run before. */
oxl_status oxl_run_body(oxl_body *body, int64_t iteration);
/* Moves outputs to inputs, for the next iteration. */
void oxl_carry_over(oxl_body *body, oxl_carried carried);
/* In place of a run: each output from `first` on becomes a tensor with the type and shape that the
 * inputs would give, but with no data. The inputs need none either. */
oxl_status oxl_foresee_body(oxl_body *body, int first);

/* Puts a body's output at position `at` of the new `axis` of the node's output `target`. The first
 * time, it makes that, with room for `size`. An output with no data is not copied. */
oxl_status oxl_stack_output(const oxl_body *body, int output, int target, int64_t axis,
                            int64_t size, int64_t at);

#endif
