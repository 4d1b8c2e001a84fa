#include "ops/pieces.h"

#include <string.h>

#include "kernels/convert.h"

oxl_status oxl_create_result(oxl_datum *datum, oxl_dtype dtype, const oxl_shape *shape,
                             oxl_error *err) {
  OXL_TRY(oxl_tensor_create(&datum->tensor, dtype, shape, err));
  datum->kind = OXL_TENSOR;
  return OXL_OK;
}

oxl_status oxl_create_output(oxl_evaluation *e, int index, oxl_dtype dtype,
                             const oxl_shape *shape) {
  oxl_datum *spare = &e->spares[index];
  OXL_TRY(oxl_shape_check(shape, e->err));
  if (spare->tensor.dtype != dtype || dtype == OXL_STRING ||
      oxl_tensor_count(&spare->tensor) != oxl_shape_count(shape)) {
    oxl_datum_release(spare);
    return oxl_create_result(&e->outputs[index], dtype, shape, e->err);
  }
  e->outputs[index] = *spare;
  e->outputs[index].tensor.shape = *shape;
  *spare = (oxl_datum){0};
  return OXL_OK;
}

oxl_status oxl_pass_output(oxl_evaluation *e, int index, const oxl_datum *datum) {
  const oxl_tensor *from = &datum->tensor;
  if (datum->kind != OXL_TENSOR || from->storage || from->dtype == OXL_STRING)
    return oxl_datum_keep(&e->outputs[index], datum, e->err);
  OXL_TRY(oxl_create_output(e, index, from->dtype, &from->shape));
  size_t bytes = oxl_tensor_bytes(from);
  if (bytes) memcpy(e->outputs[index].tensor.data, from->data, bytes);
  return OXL_OK;
}

oxl_status oxl_scalar_output(oxl_evaluation *e, int index, oxl_dtype dtype, int64_t number) {
  OXL_TRY(oxl_create_output(e, index, dtype, &(oxl_shape){0}));
  oxl_convert(dtype, e->outputs[index].tensor.data, OXL_I64, &number, 1);
  return OXL_OK;
}

oxl_shape oxl_shape_without(const oxl_shape *shape, int axis) {
  oxl_shape result = {shape->rank - 1};
  for (int i = 0; i < result.rank; i++) result.dims[i] = shape->dims[i + (i >= axis)];
  return result;
}

oxl_shape oxl_shape_with(const oxl_shape *shape, int axis, int64_t size) {
  oxl_shape result = {shape->rank + 1};
  for (int i = 0; i < result.rank && i < OXL_MAX_RANK; i++)
    result.dims[i] = i == axis ? size : shape->dims[i - (i > axis)];
  return result;
}

/* Runs of elements in a tensor: where the first begins, and how far apart they are. */
typedef struct {
  int64_t first, pitch;
} runs;

/* Inlined for a constant size, it needs no call for each run. */
static inline void copy_runs(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                             int64_t count, int64_t bytes) {
  for (int64_t i = 0; i < count; i++)
    memcpy(to + i * to_pitch, from + i * from_pitch, (size_t)bytes);
}

static oxl_status copy(oxl_tensor *to, runs to_runs, const oxl_tensor *from, runs from_runs,
                       int64_t count, int64_t length, oxl_error *err) {
  if (to->dtype == OXL_STRING) {
    for (int64_t i = 0; i < count; i++)
      for (int64_t k = 0; k < length; k++)
        OXL_TRY(oxl_tensor_set_string(
            to, to_runs.first + i * to_runs.pitch + k,
            oxl_tensor_string(from, from_runs.first + i * from_runs.pitch + k), err));
    return OXL_OK;
  }
  int64_t size = (int64_t)oxl_dtype_size(to->dtype);
  char *out = (char *)to->data + to_runs.first * size;
  const char *in = (const char *)from->data + from_runs.first * size;
  if (length * size == sizeof(float))
    copy_runs(out, to_runs.pitch * size, in, from_runs.pitch * size, count, sizeof(float));
  else
    copy_runs(out, to_runs.pitch * size, in, from_runs.pitch * size, count, length * size);
  return OXL_OK;
}

static runs runs_within(const oxl_shape *whole, int axis, int64_t at) {
  int64_t inner = oxl_shape_span(whole, axis + 1, whole->rank);
  return (runs){at * inner, whole->dims[axis] * inner};
}

oxl_status oxl_take_piece(oxl_tensor *piece, const oxl_tensor *whole, int axis, int64_t at,
                          oxl_error *err) {
  int64_t elements = oxl_tensor_count(piece), count = oxl_shape_span(&whole->shape, 0, axis);
  if (!elements) return OXL_OK;
  return copy(piece, (runs){0, elements / count}, whole, runs_within(&whole->shape, axis, at),
              count, elements / count, err);
}

oxl_status oxl_put_piece(oxl_tensor *whole, int axis, int64_t at, const oxl_tensor *piece,
                         oxl_error *err) {
  int64_t elements = oxl_tensor_count(piece), count = oxl_shape_span(&whole->shape, 0, axis);
  if (!elements) return OXL_OK;
  return copy(whole, runs_within(&whole->shape, axis, at), piece, (runs){0, elements / count},
              count, elements / count, err);
}
