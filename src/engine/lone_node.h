/* One node as a plan of its own, for folding constants and for going through a model by steps. */
#ifndef OXL_ENGINE_LONE_NODE_H
#define OXL_ENGINE_LONE_NODE_H

#include "engine/runner.h"

typedef struct oxl_lone_node oxl_lone_node;

/* Runs give the values in `given`. All else that the node reads, its subgraphs' captures included,
 * has to be a weight. The node and the machine must outlive the result. */
oxl_status oxl_lone_node_create(oxl_machine *machine, const oxl_node *node,
                                const oxl_value *const *given, size_t given_count,
                                oxl_lone_node **lone, oxl_error *err);
void oxl_lone_node_free(oxl_lone_node *lone); /* Accepts NULL. */

/* `outputs` has a zeroed datum for each of the node's slots, and the caller releases them, also on
 * failure. Subgraphs are run by `delegate`, which may be NULL if there are none. */
oxl_status oxl_lone_node_run(oxl_lone_node *lone, const oxl_datum *given, oxl_datum *outputs,
                             const oxl_graph_delegate *delegate, oxl_error *err);

#endif
