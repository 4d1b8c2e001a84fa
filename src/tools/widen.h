/* Taking a few nodes of a float16 model back to float32. */
#ifndef OXL_TOOLS_WIDEN_H
#define OXL_TOOLS_WIDEN_H

#include "graph/patch.h"
#include "ops/facts.h"

/* Adds a Cast that makes `to` of `from`, as early as it can stand. */
void oxl_patch_add_cast(oxl_patch *patch, const oxl_value *from, const oxl_value *to,
                        oxl_dtype dtype);

typedef struct {
  size_t nodes, casts;
} oxl_widening;

/* Applies patches, so that the nodes `chosen` by id work in float32, with casts only where a value
 * enters or leaves them. A failure may leave some applied: call it within an oxl_change. */
oxl_status oxl_widen_nodes(oxl_model *model, const oxl_facts *facts, const bool *chosen,
                           oxl_widening *done, oxl_error *err);

#endif
