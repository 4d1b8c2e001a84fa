/* A model as one graph of hashed vertices, subgraphs and functions included, for matching it with
 * another. Whatever lies in a subgraph or a function has a link to that graph's owner. */
#ifndef OXL_TOOLS_OUTLINE_H
#define OXL_TOOLS_OUTLINE_H

#include "graph/graph.h"

typedef enum {
  OXL_ROLE_NODE,
  OXL_ROLE_WEIGHT,
  OXL_ROLE_INPUT,
  OXL_ROLE_OUTPUT,
  OXL_ROLE_UNDEFINED,
  OXL_ROLE_FUNCTION
} oxl_role;

enum { OXL_BACK, OXL_AHEAD };                               /* To producers; to readers. */
enum { OXL_NEXT, OXL_NEARBY, OXL_ALL_THE_WAY, OXL_RANGES }; /* How far a hash sees. */

typedef struct oxl_vertex oxl_vertex;

typedef struct {
  oxl_vertex *to;
  uint64_t slots; /* A hash of those at both ends. */
} oxl_link;

struct oxl_vertex {
  oxl_role role;
  uint32_t order;           /* Its place in the outline. */
  uint32_t index, position; /* Of an input or output: in its graph's list, and without weights. */
  const oxl_graph *graph;
  const oxl_node *node;
  const oxl_value *value; /* For a node, its first output. */
  const oxl_function *function;
  oxl_vertex *owner, *partner;
  bool is_in_second; /* Of the two outlines that are matched. */

  uint64_t scope; /* The attributes and function that it lies in. */
  uint64_t kind;  /* That, the role and the operator. */
  uint64_t exact; /* Those, and the attributes or elements. No hash holds a name. */
  uint64_t sight[2][OXL_RANGES];
  oxl_link *links[2];
  uint32_t link_count[2];
};

typedef struct {
  const oxl_model *model;
  OXL_ARRAY(oxl_vertex *) vertices; /* Each comes after all that link to it. */
  oxl_vertex **of_value;            /* By id, what defines it. */
  uint32_t *slots;                  /* By id, which output of its node a value is. */
  oxl_arena arena;
} oxl_outline;

/* Unless `whole`, of its functions alone. Free it, even on failure. */
oxl_status oxl_outline_model(const oxl_model *model, bool whole, oxl_outline *outline,
                             oxl_error *err);
void oxl_outline_free(oxl_outline *outline);
uint64_t oxl_hash_name(uint64_t hash, const char *name); /* NULL is as "". */

/* Sets `partner` in the vertices of both. Partners have one role, and their owners are partners. */
oxl_status oxl_match_outlines(oxl_outline outlines[2], oxl_error *err);

#endif
