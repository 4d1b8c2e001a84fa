/* Edits to the parts of a model that only their messages hold. Each plans them in a patch. */
#ifndef OXL_FORMATS_ONNX_AMEND_H
#define OXL_FORMATS_ONNX_AMEND_H

#include "graph/copy.h"

/* NULL removes the key. Gives whether the node had it. */
bool oxl_patch_set_node_metadata(oxl_patch *patch, const oxl_node *node, const char *key,
                                 const char *value);
/* The elements of a numeric tensor that are not zero. */
const oxl_weight *oxl_patch_sparse_weight(oxl_patch *patch, const oxl_tensor *dense);

/* For a copier that has put all of another model's main graph into this one's. */
/* Gives the number left out, since the value has an annotation already. */
size_t oxl_copy_quantization(oxl_copier *copier, const oxl_graph *from);
/* Refused if it has a name of its own that the first model has too. */
void oxl_copy_training(oxl_copier *copier, const oxl_model *from);

/* Whether it lists an attribute of this name, with a default or without. */
bool oxl_function_declares(const oxl_function *function, const char *name);

typedef void oxl_name_visitor(void *context, oxl_bytes name);
/* Each name, as the file has it, by which these may refer to a value of the main graph. */
void oxl_visit_training_names(const oxl_model *model, oxl_name_visitor *visit, void *context);
void oxl_visit_quantization_names(const oxl_graph *graph, oxl_name_visitor *visit, void *context);

#endif
