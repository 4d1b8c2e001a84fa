/* Checking what a run is given against what the model declares. */
#ifndef OXL_ENGINE_INPUT_CHECK_H
#define OXL_ENGINE_INPUT_CHECK_H

#include "graph/graph.h"

/* Finds among `inputs` one that fits for each of `wanted`, and puts it in `given`. `by_name` leads
 * to the entries of `wanted`. */
oxl_status oxl_match_inputs(const oxl_value_list *wanted, const oxl_map *by_name,
                            const oxl_named_datum *inputs, size_t count, const oxl_datum **given,
                            oxl_error *err);

#endif
