/* Symbolic shape inference over a whole model. */
#ifndef OXL_OPS_FACTS_H
#define OXL_OPS_FACTS_H

#include "ops/fact.h"

typedef struct oxl_facts oxl_facts;

typedef struct {
  /* Trust only what a run will check. Inputs' sizes that share a name may still differ, and no
   * annotation fills a gap. Rewrites need this; showing a model does not. */
  bool proven_only;
  bool sizes_fit; /* Even so, arithmetic on sizes is taken not to overflow int32 or int64. */
  bool without_annotations; /* Only the inputs' declared types count, names of sizes included. */
  bool into_functions;      /* Ends with oxl_show_calls. */
} oxl_infer_options;

/* Fails only for lack of memory or an unreadable weight. A node at fault gets a problem, and
 * outputs of which nothing is known. An input with an initializer counts as that constant. */
oxl_status oxl_infer_model(const oxl_model *model, oxl_infer_options options, oxl_facts **facts,
                           oxl_error *err);
/* Infers one node again, after a patch has added it or changed its inputs. */
oxl_status oxl_facts_update(oxl_facts *facts, const oxl_node *node, oxl_error *err);
void oxl_facts_free(oxl_facts *facts); /* Accepts NULL. */

const oxl_fact *oxl_facts_of(const oxl_facts *facts, const oxl_value *value); /* Never NULL. */
const oxl_symbols *oxl_facts_symbols(const oxl_facts *facts);
/* What is wrong with the node, in plain words that do not name it; or NULL. An operator that we
 * do not know is no problem. */
const char *oxl_facts_problem(const oxl_facts *facts, const oxl_node *node);
/* OXL_UNSUPPORTED and OXL_OVER_LIMIT mean that the shortcoming is ours. */
oxl_status oxl_facts_problem_status(const oxl_facts *facts, const oxl_node *node);

/* ---- For following edits; see reinfer.h ---- */

/* Is told of each value as it is inferred again. `node` makes it, or owns the subgraph or calls
 * the function whose input it is. */
typedef struct oxl_facts_watcher {
  /* Gives the annotation that is to fill the gaps of what was found, or NULL. */
  const oxl_type *(*review)(struct oxl_facts_watcher *watcher, const oxl_node *node,
                            const oxl_value *value, const oxl_fact *old, const oxl_fact *found);
  void (*settled)(struct oxl_facts_watcher *watcher, const oxl_node *node, const oxl_value *value,
                  const oxl_fact *old, const oxl_fact *now);
  /* Whether a call is as it was, but for its inputs' facts. If its function still has the facts of
   * that call, `resume` infers those of the nodes there that need it. */
  bool (*can_resume)(struct oxl_facts_watcher *watcher, const oxl_node *call);
  oxl_status (*resume)(struct oxl_facts_watcher *watcher, const oxl_graph *body, oxl_error *err);
} oxl_facts_watcher;

void oxl_facts_watch(oxl_facts *facts, oxl_facts_watcher *watcher); /* Or NULL. */
/* Starts afresh on a value that no node makes. */
oxl_status oxl_facts_reseed(oxl_facts *facts, const oxl_value *value, oxl_error *err);

/* ---- For operators with subgraphs ---- */

/* The outputs of a loop's body that become its inputs in the next iteration. */
typedef struct {
  int first_input, first_output, count;
} oxl_carried;

/* For a rule, when it has c->facts. `inputs` has a fact for each input without an initializer, as
 * on the first iteration. Those that are carried are changed to what holds after any number. */
oxl_status oxl_infer_subgraph(oxl_facts *facts, const oxl_graph *graph, oxl_fact *inputs,
                              oxl_carried carried, oxl_error *err);
/* For a branch that is never taken: the shapes that it would meet are no problem. */
void oxl_excuse_shapes(oxl_facts *facts, const oxl_graph *graph);
/* The types that a subgraph would give, if it were run. `captures` are the outer values that it
 * reads, as an evaluation has them. A size that cannot be told is 0. */
oxl_status oxl_foresee_subgraph(const oxl_graph *graph, oxl_fact *inputs, const oxl_datum *captures,
                                oxl_fact *outputs, oxl_error *err);

#endif
