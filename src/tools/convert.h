/* Changes to a whole model (docs/converting.md). Each applies patches, and changes nothing when it
 * fails. */
#ifndef OXL_TOOLS_CONVERT_H
#define OXL_TOOLS_CONVERT_H

#include "formats/data_set.h"
#include "graph/graph.h"

typedef OXL_ARRAY(const char *) oxl_lines;

/* Starts as {0}, and can serve several conversions. */
typedef struct {
  oxl_lines done;      /* What has changed. */
  oxl_lines notes;     /* What the user should know. */
  oxl_lines obstacles; /* After a refusal, every node in the way. The error may hold only some. */
  oxl_arena arena;
} oxl_conversion_report;

void oxl_conversion_report_free(oxl_conversion_report *report);

/* Each of `which` is a dimension's name, or INPUT:AXIS. With none, it is the batch: the first axis
 * of the inputs. `size` is a number, a name, or "?". */
oxl_status oxl_set_dimension(oxl_model *model, const char *const *which, size_t count,
                             const char *size, oxl_conversion_report *report, oxl_error *err);

typedef struct {
  const char *const
      *kept; /* Names of nodes or operators that stay in float32; `*` is a wildcard. */
  size_t kept_count;
  bool convert_ends; /* The model's inputs and outputs become float16 too. */
  /* Unless `unchecked`, the model is run before and after. Inputs that are not given are made up.
   */
  bool unchecked;
  const oxl_data_set *inputs;
} oxl_float16_options;

oxl_status oxl_convert_to_float16(oxl_model *model, oxl_float16_options options,
                                  oxl_conversion_report *report, oxl_error *err);

/* Of ai.onnx, in the model and in its functions. */
oxl_status oxl_convert_opset(oxl_model *model, int64_t opset, oxl_conversion_report *report,
                             oxl_error *err);

/* `place` is "internal" or "external". It takes effect when the model is saved. */
oxl_status oxl_set_storage(oxl_model *model, const char *place, oxl_error *err);

#endif
