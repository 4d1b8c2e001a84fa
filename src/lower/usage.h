/* What a binding knows of its values' shapes, and of when they take up memory. */
#ifndef OXL_LOWER_USAGE_H
#define OXL_LOWER_USAGE_H

#include "lower/binding.h"

/* A moment of a run is a step, or the end of a segment. Step i of the binding, in segment s, is
 * moment i + s. */
typedef struct {
  const oxl_value *value; /* NULL for a node's working space. */
  size_t bytes, first_moment, last_moment;
} oxl_block;
typedef OXL_ARRAY(oxl_block) oxl_block_list;

/* Of a slot whose node has been bound. */
const oxl_fact *oxl_bound_fact(const oxl_binding *binding, int slot);
/* After a run: appends all that it computed into memory. Inputs and weights are not among it. */
oxl_status oxl_list_blocks(const oxl_binding *binding, oxl_block_list *blocks, oxl_error *err);
size_t oxl_datum_bytes(const oxl_datum *datum);

#endif
