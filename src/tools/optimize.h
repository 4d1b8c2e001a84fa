/* Making a model smaller and simpler, as standard ONNX with the same results. */
#ifndef OXL_TOOLS_OPTIMIZE_H
#define OXL_TOOLS_OPTIMIZE_H

#include "formats/json.h"
#include "passes/passes.h"
#include "tools/same_results.h"

/* {0} gives the defaults. */
typedef struct {
  uint32_t skipped;     /* See oxl_skip_passes. */
  bool freeze_defaults; /* Inputs that have initializers become constants. */
  bool unchecked;
  oxl_data_set *inputs; /* Optional. What it lacks is made up, and added. */
  int threads;
} oxl_optimize_options;

enum { OXL_BEFORE, OXL_AFTER };

typedef struct {
  const char *domain, *op_type;
  int64_t counts[2];
} oxl_operator_count;

/* Each pair has a number from before and one from after. Subgraphs and functions count too. */
typedef struct {
  bool changed;
  oxl_pass_tally tally;
  int64_t nodes[2], weights[2], weight_bytes[2], defaults[2], ir_version[2];
  OXL_ARRAY(oxl_operator_count) operators; /* Sorted by name. */
  oxl_trial_report trial;
} oxl_optimize_report;

/* Adds the passes in a list such as "fuse-gemm,fold-pad". */
oxl_status oxl_skip_passes(const char *names, uint32_t *skipped, oxl_error *err);

/* The model stays as it was if this fails, or if the check finds a difference, which is no failure.
 * The caller frees the report in any case. */
oxl_status oxl_optimize(oxl_model *model, const oxl_optimize_options *options,
                        oxl_optimize_report *report, oxl_error *err);
void oxl_optimize_report_free(oxl_optimize_report *report);

json_t *oxl_optimize_json(const oxl_optimize_report *report);
/* A sentence on what the check found. */
void oxl_describe_check(const oxl_optimize_report *report, oxl_text *text);

#endif
