/* What `optimize` does to functions before and after the rules. */
#ifndef OXL_PASSES_BODIES_H
#define OXL_PASSES_BODIES_H

#include "graph/calls.h"
#include "passes/rule.h"

/* Gives the number of functions that it has inlined. */
oxl_status oxl_inline_where_it_pays(oxl_model *model, size_t *count, oxl_error *err);

/* The rules know constants as initializers, which a function cannot be saved with. So between these
 * two, and while model->lifts_constants is set, its Constant nodes are initializers. */
oxl_status oxl_lift_body_constants(oxl_patch *patch, const oxl_graph *body, oxl_node_list *lifted);
oxl_status oxl_lower_body_constants(oxl_patch *patch, const oxl_graph *body,
                                    const oxl_node_list *lifted);

#endif
