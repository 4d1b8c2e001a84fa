#include "emit/trial.h"

#include "emit/runtime/run.h"

typedef struct {
  oxl_printed_plan plan; /* First, so that the rest can be found. */
  const oxl_kernel *const *kernels;
  oxl_isa isa;
} trial;

static void oxl_call_kernel_at(const oxl_printed_plan *plan, int kernel, const void *params,
                               void *const *operands, int64_t task, void *scratch) {
  const trial *t = (const trial *)plan;
  t->kernels[kernel]->run[t->isa](params, operands, task, scratch);
}

int oxl_try_plan(const oxl_assembly *a, const oxl_printed_plan *plan, oxl_isa isa,
                 onnxlab_call *call) {
  const trial t = {*plan, a->kernels.items, isa};
  void *weights = oxl_alloc_aligned(a->weights.size);
  call->workspace = oxl_alloc_aligned((size_t)(plan->scratch + plan->scratch_bytes));
  int status = -1;
  if (weights && call->workspace)
    status = oxl_run_plan(&t.plan, memcpy(weights, a->weights.data, a->weights.size), call);
  oxl_free(weights);
  oxl_free(call->workspace);
  return status;
}
