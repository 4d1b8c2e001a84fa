/* Weights that the caller gives apart from the model, at once or on demand. To everything else they
 * look like weights that a patch made. */
#ifndef OXL_FORMATS_ONNX_SUPPLIED_H
#define OXL_FORMATS_ONNX_SUPPLIED_H

#include "graph/graph.h"

/* As oxl_onnx_load, or without a `path` as oxl_onnx_parse; but it opens no side file for a weight
 * that `options`, unless NULL, can give. */
oxl_status oxl_onnx_open(const char *path, oxl_bytes bytes, const char *folder,
                         const oxl_load_options *options, oxl_model **model, oxl_error *err);
/* Leaves a weight's elements to options->fetch_weight. `request` has the name and the place, which
 * live as long as the model. False when memory runs out. */
bool oxl_defer_weight(oxl_model *model, oxl_weight *weight, const oxl_weight_request *request,
                      const oxl_load_options *options);
/* Puts options->weights into a model that has just been loaded. */
oxl_status oxl_supply_weights(oxl_model *model, const oxl_load_options *options, oxl_error *err);

#endif
