/* What the parts of the check share. */
#ifndef OXL_TOOLS_CHECKER_H
#define OXL_TOOLS_CHECKER_H

#include "ops/facts.h"
#include "ops/op.h"
#include "tools/check.h"

typedef struct {
  oxl_check_report *report;
  const oxl_model *model;
  oxl_facts *facts;
  const oxl_function *function; /* Whose body is being checked, or NULL. */
  oxl_map said;                 /* The texts of what is said only once. */
  bool out_of_memory;
} oxl_checker;

typedef enum { OXL_FAULT, OXL_FAULT_ONCE, OXL_NOTE_ONCE } oxl_finding_kind;

/* Without a node, it is about the graph; without a graph either, about the model. */
void oxl_add_finding(oxl_checker *c, oxl_finding_kind kind, const oxl_graph *graph,
                     const oxl_node *node, const char *format, ...) OXL_PRINTF(5);
#define oxl_node_fault(c, node, ...) oxl_add_finding(c, OXL_FAULT, (node)->graph, node, __VA_ARGS__)

/* Adds a name, which outlives `seen`, and says whether it was there already. */
bool oxl_is_repeat(oxl_checker *c, oxl_map *seen, const char *name);

void oxl_check_annotation(oxl_checker *c, const oxl_value *value, const oxl_type *type);
void oxl_check_node(oxl_checker *c, const oxl_node *node); /* Without its subgraphs. */
void oxl_check_strictly(oxl_checker *c, const oxl_node *node, const oxl_signature *signature);

#endif
