/* What the integers of a quantized input or output stand for. */
#ifndef OXL_GRAPH_SCALE_H
#define OXL_GRAPH_SCALE_H

#include "graph/graph.h"

/* real = scale * (integer - zero). {0} if that is not known. */
typedef struct {
  double scale, zero;
} oxl_real_scale;

/* From two neighbouring inputs of `node`, which may be NULL, or from what an importer has noted. */
oxl_real_scale oxl_scale_of(const oxl_model *model, const oxl_value *value, const oxl_node *node,
                            int scale_input);

#endif
