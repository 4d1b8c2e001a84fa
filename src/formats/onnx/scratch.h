/* Handing a model to another program. Nothing here waits for the disk or guards an older file. */
#ifndef OXL_FORMATS_ONNX_SCRATCH_H
#define OXL_FORMATS_ONNX_SCRATCH_H

#include "graph/graph.h"

/* The folder of the model's side files, if it has any and they are plain files that another
 * program will still find there; else NULL. */
const char *oxl_onnx_side_folder(const oxl_model *model, oxl_arena *arena);

/* With a `*side_folder`, external weights stay there if they can. If not, it becomes NULL, and they
 * are copied to a side file beside `path`, as are the weights of a model too large for one file. */
oxl_status oxl_onnx_write_scratch(const oxl_model *model, const char *path,
                                  const char **side_folder, oxl_error *err);
void oxl_onnx_remove_scratch(const char *path);

/* Whether saving it would give what saving the model that was loaded gives. */
oxl_status oxl_onnx_is_unchanged(const oxl_model *model, bool *unchanged, oxl_error *err);

#endif
