/* Whether a rewritten model still gives the results of its original, found by running both. */
#ifndef OXL_TOOLS_SAME_RESULTS_H
#define OXL_TOOLS_SAME_RESULTS_H

#include "graph/patch.h"
#include "tools/inputs.h"

typedef enum { OXL_UNCHECKED, OXL_SAME, OXL_DIFFERENT } oxl_verdict;

enum { OXL_MOST_TRIALS = 2 };

/* Starts as {0}. */
typedef struct {
  oxl_verdict verdict;
  int run_count;                  /* Of the sets of inputs on which the original ran. */
  oxl_text runs[OXL_MOST_TRIALS]; /* Each set, as in "x float32[1,3]". */
  oxl_text why;                   /* The difference; or why there was no run, or no second. */
  bool needs_inputs;              /* Other inputs might have run. */
} oxl_trial_report;

/* Both models run as written, with no rewrites. The first run is on `inputs`, to which those that
 * it lacks are added, made up. If some sizes are free, a second run has other sizes.
 * A model that cannot be run is no failure. Stopping the change that `rewritten` is in ends the
 * runs. */
oxl_status oxl_try_both(const oxl_model *original, const oxl_model *rewritten, oxl_data_set *inputs,
                        int threads, oxl_trial_report *report, oxl_error *err);
void oxl_trial_report_free(oxl_trial_report *report);

/* One such run, on one thread, which adds to `outputs`. Stopping `change` ends it, and so
 * does a limit on its steps, since a loop may be endless on made-up inputs. */
oxl_status oxl_run_as_written(const oxl_model *model, oxl_data_set *inputs, oxl_change *change,
                              oxl_data_set *outputs, oxl_error *err);

#endif
