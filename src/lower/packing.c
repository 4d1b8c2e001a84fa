/* Packs the right-hand side of products: once for a weight, and in a step for anything else. */
#include <string.h>

#include "kernels/convert.h"
#include "kernels/gemm.h"
#include "lower/lowering.h"

/* Also the key under which the result is kept, so its padding is zeroed. */
typedef struct {
  const char *data;
  size_t bytes;
  int64_t offset;
  oxl_dtype dtype;
  oxl_isa isa;
  oxl_pack_params params;
} weight_job;

static bool pack_weight(void *lowering, void *packed, const void *key) {
  const weight_job *job = key;
  const char *source = job->data;
  void *widened = NULL;
  if (job->dtype != OXL_F32) {
    size_t count = job->bytes / oxl_dtype_size(job->dtype);
    source = widened = oxl_alloc_aligned(count * sizeof(float));
    if (!widened) return false;
    oxl_convert(OXL_F32, widened, job->dtype, job->data, (int64_t)count);
  }
  oxl_job pack = {oxl_kernel_pack.run[job->isa],
                  &job->params,
                  oxl_split_tasks(job->params.panels),
                  {packed, (void *)(source + job->offset * 4)}};
  bool done = oxl_run_on_weights(lowering, &pack, job->bytes);
  oxl_free(widened);
  return done;
}

static void describe(const oxl_lowering *l, oxl_pack_params *params, const oxl_view *b,
                     int batch_rank, int64_t width) {
  int last = b->shape.rank - 1;
  params->batch.rank = batch_rank;
  for (int i = 0; i < batch_rank; i++) {
    params->batch.dims[i] = b->shape.dims[i];
    params->batch_strides[i] = b->strides[i];
  }
  oxl_view k = oxl_select(*b, last, 0);
  for (int i = 0; i < batch_rank; i++) k.shape.dims[i] = 1;
  oxl_merge_axes(&k, 1);
  params->k.rank = (int)oxl_max(1, k.shape.rank);
  params->k.dims[0] = 1;
  for (int i = 0; i < k.shape.rank; i++) {
    params->k.dims[i] = k.shape.dims[i];
    params->k.strides[i] = k.strides[i];
  }
  params->n = b->shape.dims[last];
  params->n_stride = b->strides[last];
  params->width = width;
  params->lanes = oxl_isa_lanes(l->target.isa);
  params->panels =
      oxl_split_work(l, oxl_shape_span(&b->shape, 0, batch_rank) * oxl_ceil_div(params->n, width),
                     oxl_shape_span(&b->shape, batch_rank, last) * width);
}

oxl_view oxl_pack(oxl_lowering *l, oxl_view b, int batch_rank, int64_t width) {
  int last = b.shape.rank - 1;
  int64_t k = oxl_shape_span(&b.shape, batch_rank, last);
  oxl_shape shape = b.shape;
  shape.rank = batch_rank + 1;
  shape.dims[batch_rank] = k * oxl_round_up(b.shape.dims[last], oxl_isa_lanes(l->target.isa));
  if (l->status != OXL_OK || oxl_shape_count(&shape) == 0) return oxl_allocate(l, OXL_F32, shape);

  weight_job job;
  memset(&job, 0, sizeof job);
  const oxl_buffer *source = oxl_buffer_of(l, &b);
  if (source->is_weight) {
    job.data = source->data;
    job.bytes = source->bytes;
    job.offset = b.offset;
    job.dtype = b.dtype;
    job.isa = l->packing_isa;
    describe(l, &job.params, &b, batch_rank, width);
  }
  oxl_constants *constants = l->binding->plan->constants;
  if (source->is_weight &&
      oxl_constants_admit(constants, &job, sizeof job, (oxl_bytes){source->data, source->bytes},
                          (size_t)oxl_shape_count(&b.shape) * oxl_dtype_size(b.dtype))) {
    size_t bytes = (size_t)oxl_shape_count(&shape) * sizeof(float);
    const void *packed = oxl_constants_get(constants, &job, sizeof job, bytes, pack_weight, l);
    return oxl_derived_view(l, OXL_F32, &shape, packed);
  }
  oxl_view operands[] = {oxl_allocate(l, OXL_F32, shape), oxl_cast(l, b, OXL_F32)};
  describe(l, &job.params, &operands[1], batch_rank, width);
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_pack, &job.params, sizeof job.params, operands, 2,
                                 oxl_split_tasks(job.params.panels)});
  return operands[0];
}
