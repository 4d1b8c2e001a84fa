/* What facts.c, calls.c and reinfer.c share. */
#ifndef OXL_OPS_FACTS_STATE_H
#define OXL_OPS_FACTS_STATE_H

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

struct oxl_facts {
  oxl_infer_options options;
  oxl_facts_watcher *watcher;
  oxl_symbols *symbols;
  oxl_arena arena;
  OXL_ARRAY(oxl_fact_entry *) pages;    /* NULL until one of its values is met. */
  OXL_ARRAY(oxl_node_problem) problems; /* By node id, up to the last node that has had one. */
  oxl_node_list reinferred;
  uint32_t nest;
  int round;
  bool has_new_doubts;
  const oxl_node *last_owner; /* Of the subgraph that was last finished. */

  oxl_map bodies;          /* From the address of a function's body to what calls.c knows of it. */
  int call_depth, nesting; /* Of the calls that are open, and of the subgraphs around them. */
  size_t expanded;         /* Nodes inferred for calls, towards OXL_MAX_INLINED_NODES. */
  bool resumes;            /* The body being inferred still has the facts of this same call. */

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
oxl_status oxl_facts_infer_graph(oxl_facts *facts, const oxl_graph *graph, oxl_error *err);

/* calls.c */
/* A node of a function as the present call makes it: `node` itself, or a copy in scratch space with
 * the caller's attributes and without the inputs that it leaves out. NULL if memory runs out. */
const oxl_node *oxl_as_called(oxl_facts *facts, const oxl_node *node);
oxl_status oxl_count_expanded(oxl_facts *facts, const oxl_node *node, oxl_error *err);
/* Fails with what is wrong with the call. A fault inside the function still leaves `outputs`. */
oxl_status oxl_infer_call(oxl_facts *facts, const oxl_node *node, const oxl_function *function,
                          oxl_fact *outputs, oxl_error *err);

#endif
