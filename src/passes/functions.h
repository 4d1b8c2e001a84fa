/* Inlining functions in a model that is to be saved. */
#ifndef OXL_PASSES_FUNCTIONS_H
#define OXL_PASSES_FUNCTIONS_H

#include "graph/calls.h"
#include "graph/patch.h"

/* Plans the imports that a node of `graph` needs. */
void oxl_patch_need_import(oxl_patch *patch, const oxl_graph *graph, const char *domain, int opset);

/* A function has opsets of its own. Its inlined nodes, from `first` up to `end`, take on those
 * around them, unless that changes their meaning. It applies the patch, and begins it again. */
oxl_status oxl_adopt_opsets(oxl_patch *patch, const oxl_node *first, const oxl_node *end);

/* Inlines all calls of the chosen functions, and of those that call them, which become chosen too;
 * one that is never called ceases to be. Then it removes those that nothing calls any more. It
 * changes nothing if it fails. */
oxl_status oxl_dissolve_functions(oxl_model *model, bool *chosen, oxl_error *err);

bool oxl_has_references(const oxl_graph *body);

#endif
