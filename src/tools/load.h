/* Opening a model of any format, which is told by content. Other formats become ONNX on the way in.
 * Errors name the file. */
#ifndef OXL_TOOLS_LOAD_H
#define OXL_TOOLS_LOAD_H

#include "tools/inputs.h"

/* The format that the path would be imported from, such as "TFLite"; NULL for ONNX or a fault. */
const char *oxl_foreign_format(const char *path);
/* Whether it was opened from a file of another format, which saving refuses to replace. */
static inline bool oxl_model_is_imported(const oxl_model *model) {
  return model->file.path && !model->source.data;
}

/* "NAME=SHAPE" or "NAME=TYPE", where "NAME=" may be left out. */
oxl_status oxl_parse_hint(const char *text, bool is_type, oxl_arena *arena, oxl_input_hint *hint,
                          oxl_error *err);
/* For importers: all that the hints say of the input called `name`, one of `count`. */
oxl_input_hint oxl_hint_for(const oxl_load_options *options, const char *name, size_t count);

#endif
