/* What facts.c, calls.c, callers.c and reinfer.c share. */
#ifndef OXL_OPS_FACTS_STATE_H
#define OXL_OPS_FACTS_STATE_H

#include "graph/patch.h"
#include "ops/calls.h"
#include "ops/op.h"

/* Facts are kept in pages, so that one stays where it is when a patch adds values. */
enum { OXL_FACTS_PAGE = 256 };

typedef struct {
  oxl_fact fact;
  uint32_t nest, doubts; /* The doubts count only while that nest is being inferred. */
  bool left_out;         /* Of a function's input, in the call that it shows. */
} oxl_fact_entry;

typedef struct {
  const char *text;
  oxl_status status;
} oxl_node_problem;

typedef struct {
  const oxl_graph *body;
  const oxl_node *call; /* The one whose facts the body has. */
  const oxl_node *chosen;
  const oxl_node *due; /* The one that it is to show. */
  bool is_open;

  /* While edits are followed: */
  const oxl_node *rival; /* The last of the calls that they have placed. */
  bool is_unsettled, has_other_calls, lost_due;
} oxl_body_state;

/* Kept from edit to edit, so that clearing them costs only as much as setting them did. */
typedef struct {
  OXL_ARRAY(uint8_t) by_id;
  OXL_ARRAY(uint32_t) marked;
} oxl_marks;

struct oxl_facts {
  oxl_infer_options options;
  oxl_facts_watcher *watcher;
  oxl_symbols *symbols;
  oxl_arena arena;
  OXL_ARRAY(oxl_fact_entry *) pages;    /* NULL until one of its values is met. */
  OXL_ARRAY(oxl_node_problem) problems; /* By node id, up to the last node that has had one. */
  oxl_node_list faulty; /* Outside functions: all that have a problem, and some that had one. */
  /* Faults of shape and new doubts so far. An If further out may excuse the first, and a whole nest
   * shares its rounds. */
  size_t nest_matters;
  oxl_node_list reinferred;
  oxl_marks node_marks, value_marks;
  uint32_t nest;
  int round;
  bool has_new_doubts;
  const oxl_node *last_owner; /* Of the subgraph that was last finished. */

  oxl_map bodies;          /* From the address of a function's body to its oxl_body_state. */
  int call_depth, nesting; /* Of the calls that are open, and of the subgraphs around them. */
  size_t expanded;         /* Nodes inferred for calls, towards OXL_MAX_INLINED_NODES. */
  bool resumes;            /* The body being inferred still has the facts of this same call. */

  /* For callers.c. Filled by the first edit of a model that has functions. */
  oxl_map by_operator;
  OXL_ARRAY(struct oxl_caller *) callers; /* By node id. */
  OXL_ARRAY(oxl_body_state *) unsettled;  /* Those that may not show the call that is due. */
  bool follows_calls, lost_calls;

  /* Scratch space. The attributes do not last through a subgraph's inference. */
  oxl_arena scratch;
  _Alignas(16) char attrs[OXL_MAX_ATTRS_SIZE];
};

static inline bool oxl_has_entry(const oxl_facts *facts, const oxl_value *value) {
  size_t page = value->id / OXL_FACTS_PAGE;
  return page < facts->pages.count && facts->pages.items[page];
}

static inline oxl_fact_entry *oxl_entry_of(const oxl_facts *facts, const oxl_value *value) {
  return &facts->pages.items[value->id / OXL_FACTS_PAGE][value->id % OXL_FACTS_PAGE];
}

/* facts.c */
/* `node` is the one to tell a watcher of, or NULL. */
oxl_status oxl_facts_assign(oxl_facts *facts, const oxl_node *node, const oxl_value *value,
                            const oxl_fact *fact, oxl_error *err);
void oxl_facts_fill_gaps(oxl_facts *facts, oxl_fact *fact, const oxl_type *type);
/* Whether an input of the node has it, as a size or as an element. */
bool oxl_is_given_size(const oxl_facts *facts, const oxl_node *node, oxl_dim dim);
oxl_status oxl_facts_infer_graph(oxl_facts *facts, const oxl_graph *graph, oxl_error *err);
/* Whether a value that the subgraph carries was last seen to change its shape or type. */
bool oxl_has_doubts(const oxl_facts *facts, const oxl_graph *graph);

/* callers.c */
/* Before anything is inferred for the edits, */
oxl_status oxl_follow_calls(oxl_facts *facts, const oxl_model *model, const oxl_edit *edits,
                            size_t count, oxl_error *err);
/* and afterwards, to the effect of oxl_show_calls. */
oxl_status oxl_settle_calls(oxl_facts *facts, const oxl_model *model, oxl_error *err);

/* calls.c */
oxl_body_state *oxl_body_state_of(oxl_facts *facts,
                                  const oxl_graph *body);   /* NULL without memory. */
bool oxl_unsettle(oxl_facts *facts, oxl_body_state *state); /* False without memory, or for NULL. */
oxl_status oxl_show_due(oxl_facts *facts, oxl_body_state *state, oxl_error *err);
/* A node of a function as the present call makes it: `node` itself, or a copy in scratch space with
 * the caller's attributes and without the inputs that it leaves out. NULL if memory runs out. */
const oxl_node *oxl_as_called(oxl_facts *facts, const oxl_node *node);
oxl_status oxl_count_expanded(oxl_facts *facts, const oxl_node *node, oxl_error *err);
/* For a node that gets new facts without its function being entered. False without memory. */
bool oxl_outdate_call(oxl_facts *facts, const oxl_node *node);
/* Fails with what is wrong with the call. A fault inside the function still leaves `outputs`. */
oxl_status oxl_infer_call(oxl_facts *facts, const oxl_node *node, const oxl_function *function,
                          oxl_fact *outputs, oxl_error *err);

#endif
