/* What the rest of onnxlab knows of the ONNX Runtime back end. */
#ifndef OXL_BACKENDS_ORT_ORT_H
#define OXL_BACKENDS_ORT_ORT_H

#include "backends/foreign/runtime.h"

#define OXL_ORT_GRAPH_SUFFIX ".optimized.onnx"

typedef OXL_ARRAY(const char *) oxl_path_list;

extern const oxl_runtime oxl_ort_runtime;

/* The libraries to try, best first. With a `place`, only what that file or folder holds. */
oxl_status oxl_ort_find_libraries(const char *place, oxl_arena *arena, oxl_path_list *found,
                                  oxl_error *err);

/* For a model that was prepared as `profiled`: maps the events of all its runs, and its graph as
 * optimized, which is empty if the provider hides that. The caller unmaps both. */
oxl_status oxl_ort_end_profile(oxl_prepared *prepared, oxl_bytes *events, oxl_bytes *graph,
                               oxl_error *err);

#endif
