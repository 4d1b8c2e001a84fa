#include "ops/indices.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "kernels/selection.h"
#include "ops/inference.h"

/* Narrower bands of columns waste the processor's prefetching. */
enum { NARROWEST_BAND = 512 };

oxl_status oxl_expect_indices(const oxl_inference *c, int axis) {
  const oxl_fact *indices = c->inputs[1];
  oxl_dim size = oxl_input_shape(c, 0)->dims[axis];
  for (int i = 0; indices->elements && i < oxl_shape_count(&indices->shape); i++) {
    oxl_dim index = indices->elements[i];
    if (oxl_dim_is_number(index) && oxl_dim_is_number(size) && (index < -size || index >= size))
      return oxl_reject(c, "index %" PRId64 " is out of range for axis %d, of size %" PRId64, index,
                        axis, size);
  }
  if (size == 0 && oxl_shape_is_numeric(&indices->shape) && oxl_shape_count(&indices->shape))
    return oxl_reject(c, "axis %d is empty, so every index is out of range", axis);
  return OXL_OK;
}

oxl_status oxl_expect_element_indices(const oxl_inference *c, int axis) {
  const oxl_shape *data = oxl_input_shape(c, 0), *indices = oxl_input_shape(c, 1);
  OXL_TRY(oxl_expect_rank(c, 1, data->rank, data->rank));
  for (int i = 0; i < data->rank; i++)
    if (i != axis && oxl_dims_conflict(data->dims[i], indices->dims[i]) &&
        data->dims[i] < indices->dims[i])
      return oxl_reject(c, "indices %s reach past the data %s on axis %d",
                        OXL_SHAPE_TEXT(c, indices), OXL_SHAPE_TEXT(c, data), i);
  return oxl_expect_indices(c, axis);
}

oxl_along oxl_split_along(const oxl_lowering *l, const oxl_shape *shape, int axis, int64_t cost) {
  int64_t inner = oxl_shape_span(shape, axis + 1, shape->rank);
  oxl_split lines = oxl_split_work(l, oxl_shape_span(shape, 0, axis) * inner, cost);
  if (inner) lines.per_task = oxl_round_up(lines.per_task, oxl_min(inner, NARROWEST_BAND));
  return (oxl_along){shape->dims[axis], inner, lines};
}

oxl_view oxl_integer(oxl_lowering *l, int64_t value) {
  return oxl_literal(l, OXL_I64, (oxl_shape){0}, &value);
}

oxl_view oxl_filled(oxl_lowering *l, oxl_shape shape, oxl_view value) {
  oxl_view room = oxl_allocate(l, value.dtype, shape);
  oxl_copy_into(l, room, value);
  return room;
}

static oxl_view dense_indices(oxl_lowering *l, oxl_view indices) {
  return oxl_dense(l, oxl_cast(l, indices, OXL_I64));
}

static oxl_view locate(oxl_lowering *l, oxl_shape shape, oxl_view tuples, oxl_locate_params *p,
                       const char *subject, const char *fault) {
  oxl_view operands[] = {oxl_allocate(l, OXL_I64, shape), dense_indices(l, tuples)};
  p->tuples = oxl_split_work(l, oxl_shape_count(&shape), 4 + 4 * p->depth);
  oxl_call_kernel(
      l, &(oxl_call){&oxl_kernel_locate, p, sizeof *p, operands, 2, oxl_split_tasks(p->tuples),
                     .fault_subject = subject, .fault = fault});
  return operands[0];
}

oxl_view oxl_within(oxl_lowering *l, oxl_view indices, int64_t size, const char *subject) {
  char fault[64];
  snprintf(fault, sizeof fault, "is outside the range from 0 to %" PRId64, size - 1);
  oxl_locate_params p = {1, {size}, false, oxl_shape_count(&indices.shape)};
  return locate(l, indices.shape, indices, &p, subject, fault);
}

oxl_view oxl_locate(oxl_lowering *l, oxl_view tuples, const oxl_shape *data, int batch_rank) {
  oxl_shape shape = tuples.shape;
  shape.rank--;
  oxl_locate_params p = {shape.dims[shape.rank], .from_end = true,
                         .per_batch = oxl_shape_span(&shape, batch_rank, shape.rank)};
  memcpy(p.sizes, data->dims + batch_rank, (size_t)p.depth * sizeof *p.sizes);
  char fault[sizeof(oxl_label) + 64];
  snprintf(fault, sizeof fault, "is out of range for data of shape %s", oxl_shape_label(data).text);
  return locate(l, shape, tuples, &p, "index", fault);
}

void oxl_scatter_into(oxl_lowering *l, oxl_view data, const oxl_scatter *scatter) {
  oxl_view operands[] = {data, dense_indices(l, scatter->indices),
                         oxl_dense(l, oxl_cast(l, scatter->updates, data.dtype))};
  int64_t count = scatter->updates.shape.dims[scatter->axis];
  bool per_row = scatter->indices.shape.rank < data.shape.rank;
  oxl_scatter_params p;
  memset(&p, 0, sizeof p); /* A bundle holds its padding too. */
  p.along = oxl_split_along(l, &data.shape, scatter->axis, per_row ? count : 8 * count);
  p.count = count;
  p.dtype = data.dtype;
  p.how = scatter->how;
  p.index_per_row = per_row;
  p.skips_outside = scatter->skips_outside;
  char fault[64];
  snprintf(fault, sizeof fault, "is out of range for an axis of size %" PRId64, p.along.length);
  oxl_call_kernel(l,
                  &(oxl_call){&oxl_kernel_scatter, &p, sizeof p, operands, 3,
                              count ? oxl_split_tasks(p.along.lines) : 0, .fault_subject = "index",
                              .fault = p.skips_outside ? NULL : fault});
}

oxl_view oxl_one_hot(oxl_lowering *l, oxl_shape shape, int axis, oxl_view indices, oxl_view off,
                     oxl_view on) {
  oxl_view result = oxl_filled(l, shape, off);
  oxl_scatter_into(
      l, result,
      &(oxl_scatter){axis, indices, oxl_broadcast(on, &indices.shape), .skips_outside = true});
  return result;
}

oxl_view oxl_cumulate(oxl_lowering *l, oxl_view x, oxl_cumulation how) {
  x = oxl_dense(l, oxl_promote(l, x));
  oxl_view operands[] = {oxl_allocate(l, x.dtype, x.shape), x};
  oxl_cumulate_params p = {oxl_split_along(l, &x.shape, how.axis, 4 * x.shape.dims[how.axis]),
                           x.dtype, how.multiplies, how.exclusive, how.reverse};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_cumulate, &p, sizeof p, operands, 2,
                                 p.along.length ? oxl_split_tasks(p.along.lines) : 0});
  return operands[0];
}
