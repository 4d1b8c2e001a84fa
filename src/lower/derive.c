/* Runs a kernel over weights once, while binding, so that no run has to. */
#include <string.h>

#include "base/file.h"
#include "lower/lowering.h"

bool oxl_run_on_weights(oxl_lowering *l, const oxl_job *job, size_t bytes) {
  if (l->status == OXL_OK) l->status = l->binding->run_now(l->binding->runner, job, l->err);
  oxl_file_passed(bytes);
  return l->status == OXL_OK;
}

typedef struct {
  oxl_lowering *l;
  size_t bytes_read;
} derivation;

/* The key is the job, with its parameters after it. */
static bool run_derivation(void *context, void *result, const void *key) {
  const derivation *d = context;
  oxl_job job = *(const oxl_job *)key;
  job.params = (const oxl_job *)key + 1;
  job.operands[0] = result;
  return oxl_run_on_weights(d->l, &job, d->bytes_read);
}

oxl_view oxl_derive(oxl_lowering *l, oxl_call call) {
  oxl_view operands[OXL_MAX_OPERANDS];
  memcpy(operands, call.operands, (size_t)call.operand_count * sizeof *operands);
  oxl_view result = operands[0] = oxl_allocate(l, operands[0].dtype, operands[0].shape);
  size_t key_size = sizeof(oxl_job) + call.params_size;
  derivation d = {l};
  oxl_job *key = oxl_lowering_alloc(l, 1, key_size);
  if (l->status != OXL_OK || oxl_shape_count(&result.shape) == 0) return result;
  for (int i = 1; i < call.operand_count; i++) {
    const oxl_buffer *buffer = oxl_buffer_of(l, &operands[i]);
    if (!oxl_is_present(&operands[i])) continue;
    if (!buffer->is_weight) {
      call.operands = operands;
      oxl_call_kernel(l, &call);
      return result;
    }
    d.bytes_read += buffer->bytes;
    key->operands[i] =
        (char *)buffer->data + (size_t)operands[i].offset * oxl_dtype_size(operands[i].dtype);
  }
  key->kernel = call.kernel->run[l->packing_isa];
  key->tasks = call.tasks;
  memcpy(key + 1, call.params, call.params_size);
  const void *data = oxl_constants_get(l->binding->plan->constants, key, key_size,
                                       oxl_buffer_of(l, &result)->bytes, run_derivation, &d);
  return oxl_derived_view(l, result.dtype, &result.shape, data);
}
