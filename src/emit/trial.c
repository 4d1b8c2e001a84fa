#include "emit/trial.h"

#include "emit/build.h"

typedef struct {
  oxl_printed_plan plan; /* First, so that the rest can be found. */
  const oxl_kernel *const *kernels;
  oxl_isa isa;
  const oxl_bundle_options *options;
} trial;

/* A loop may be endless. */
static int status_after_a_round(const oxl_printed_plan *plan) {
  oxl_error unread;
  return oxl_ask_to_go_on(((const trial *)plan)->options, &unread) ? OXL_TRIAL_STOPPED : ONNXLAB_OK;
}

#define OXL_STATUS_AFTER_A_ROUND status_after_a_round
#include "emit/runtime/run.h"

static void oxl_call_kernel_at(const oxl_printed_plan *plan, int kernel, const void *params,
                               void *const *operands, int64_t task, void *scratch) {
  const trial *t = (const trial *)plan;
  t->kernels[kernel]->run[t->isa](params, operands, task, scratch);
}

int oxl_try_plan(const oxl_assembly *a, const oxl_printed_plan *plan, oxl_isa isa,
                 const oxl_bundle_options *options, onnxlab_call *call) {
  const trial t = {*plan, a->kernels.items, isa, options};
  void *weights = oxl_alloc_aligned(a->weights.size);
  call->workspace = oxl_alloc_aligned((size_t)(plan->scratch + plan->scratch_bytes));
  int status = OXL_TRIAL_NO_MEMORY;
  if (weights && call->workspace)
    status = oxl_run_plan(&t.plan, memcpy(weights, a->weights.data, a->weights.size), call);
  oxl_free(weights);
  oxl_free(call->workspace);
  return status;
}
