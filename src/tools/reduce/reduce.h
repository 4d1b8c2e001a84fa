/* Shrinking a model that goes wrong to a few nodes that go wrong in the same way. */
#ifndef OXL_TOOLS_REDUCE_REDUCE_H
#define OXL_TOOLS_REDUCE_REDUCE_H

#include "tools/compare/compare.h"

/* Without a command, a side that cannot run its model is what is kept; or else their difference. */
typedef struct {
  oxl_compare_options sides;
  /* Optional: a program and its arguments, ending with NULL, which fails on the candidate. No shell
   * sees them. In each word, {} or {model} stands for the model's file, {inputs} for the folder of
   * its input_K.pb, and {dir} for the whole case. With none of them, the file comes last. */
  const char *const *command;
  const char *message; /* Optional. What the failure must say, in place of what it said at first. */
  double timeout;      /* Seconds after which the command counts as hanging. 0: no limit. */
} oxl_reduce_options;

typedef enum { OXL_DIFFERS, OXL_CANNOT_RUN, OXL_FAILS_COMMAND } oxl_symptom;

typedef struct {
  oxl_symptom symptom;
  oxl_text what; /* The failure, in words. */
  int side;      /* That fails. */
  int64_t nodes_before, nodes_after, trials;
  int64_t made_up_inputs; /* Those for which no real values could be computed. */
  oxl_text place;         /* Where the nodes come from, if from inside another. */

  /* The case. */
  const oxl_part *part, *reference; /* The second is NULL unless there are two models. */
  const oxl_data_set *expected;     /* Empty if nothing can compute them. */

  oxl_comparison comparison;
  OXL_ARRAY(oxl_part *) parts; /* Each may point into those before it. */
  oxl_data_set results;
} oxl_reduction;

/* It is an error if nothing goes wrong. Free the result, even on failure. */
oxl_status oxl_reduce_model(const oxl_reduce_options *options, oxl_reduction *result,
                            oxl_error *err);
void oxl_reduction_free(oxl_reduction *result);

/* Writes model.onnx, any reference.onnx and test_data_set_0, in place of an earlier case. */
oxl_status oxl_reduction_save(const oxl_reduction *result, const char *folder, oxl_error *err);
/* Fails if saving there would replace one of the models. */
oxl_status oxl_check_case_folder(const oxl_reduce_options *options, const char *folder,
                                 oxl_error *err);
json_t *oxl_reduction_json(const oxl_reduction *result);

#endif
