/* Checking a value from outside against the type that a model declares. */
#ifndef OXL_GRAPH_FIT_H
#define OXL_GRAPH_FIT_H

#include "graph/graph.h"

bool oxl_shape_fits(const oxl_type *type, const oxl_shape *shape);

/* Without a `type`, it only has to be well formed. Errors speak of the value as "it". */
oxl_status oxl_check_datum(const oxl_type *type, const oxl_datum *datum, bool may_lack_data,
                           oxl_error *err);

#endif
