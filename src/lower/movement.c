/* The primitives that lay out and move data. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "kernels/indexing.h"
#include "lower/lowering.h"

oxl_view oxl_allocate_in_order(oxl_lowering *l, oxl_dtype dtype, oxl_shape shape,
                               const int *order) {
  oxl_view in_memory = oxl_permute((oxl_view){.shape = shape}, order);
  return oxl_unpermute(oxl_allocate(l, dtype, in_memory.shape), order);
}

oxl_view oxl_allocate_like(oxl_lowering *l, oxl_dtype dtype, oxl_shape shape, oxl_view like) {
  int order[OXL_MAX_RANK];
  oxl_memory_order(&like, order);
  if (oxl_keeps_order(order, shape.rank)) return oxl_allocate(l, dtype, shape);
  return oxl_allocate_in_order(l, dtype, shape, order);
}

oxl_view oxl_allocate_channels_last(oxl_lowering *l, oxl_dtype dtype, oxl_shape shape) {
  oxl_view in_memory = oxl_move_axis((oxl_view){.shape = shape}, 1, shape.rank - 1);
  return oxl_move_axis(oxl_allocate(l, dtype, in_memory.shape), shape.rank - 1, 1);
}

void oxl_copy_into(oxl_lowering *l, oxl_view to, oxl_view from) {
  oxl_view views[2] = {to, oxl_broadcast(oxl_cast(l, from, to.dtype), &to.shape)};
  if (oxl_redirect(l, &views[1], &to)) return;
  oxl_formula copy = {
      .result = (uint8_t)to.dtype, .leaf_count = 1, .leaf_types = {(uint8_t)to.dtype}};
  oxl_add_formula_step(l, &copy, views, NULL);
}

static oxl_view copied_to(oxl_lowering *l, oxl_view room, oxl_view x) {
  oxl_copy_into(l, room, x);
  return room;
}

oxl_view oxl_dense(oxl_lowering *l, oxl_view x) {
  return oxl_is_dense(&x) ? x : copied_to(l, oxl_allocate(l, x.dtype, x.shape), x);
}

oxl_view oxl_channels_last(oxl_lowering *l, oxl_view x) {
  if (x.strides[1] == 1 || x.shape.dims[1] == 1) return x;
  return copied_to(l, oxl_allocate_channels_last(l, x.dtype, x.shape), x);
}

bool oxl_is_pending_repeat(const oxl_lowering *l, const oxl_view *x) {
  return oxl_buffer_of(l, x)->is_repeat && oxl_buffer_of(l, x)->recipe;
}

static int repeated_axis(const oxl_view *x) {
  for (int i = 1; i < x->shape.rank; i++)
    if (x->shape.dims[i] > 1 && x->strides[i] == 0) return i;
  return -1;
}

/* A dense copy, which waits in case its readers can do without the repeats. */
static oxl_view repeat_later(oxl_lowering *l, oxl_view x) {
  oxl_force(l, &x);
  oxl_recipe copy = {
      .opcode = OXL_COPY, .compute = OXL_F32, .args = {oxl_save_view(l, &x)}, .leaves = 1};
  oxl_view result = oxl_defer(l, oxl_allocate(l, x.dtype, x.shape), copy);
  if (l->status == OXL_OK) oxl_buffer_of(l, &result)->is_repeat = true;
  return result;
}

oxl_view oxl_without_repeats(oxl_lowering *l, oxl_view x, int axis) {
  if (x.shape.dims[axis] > 1 && x.strides[axis] == 0) return oxl_slice(x, axis, 0, 1, 1);
  if (!oxl_is_pending_repeat(l, &x)) return x;
  oxl_view source = oxl_load_view(oxl_buffer_of(l, &x)->recipe->args[0]);
  int at = repeated_axis(&source);
  if (at < 0 || !oxl_is_dense(&x) || oxl_shape_count(&x.shape) != oxl_shape_count(&source.shape) ||
      x.dtype != source.dtype || x.shape.dims[axis] % source.shape.dims[at] ||
      oxl_shape_span(&x.shape, axis + 1, x.shape.rank) !=
          oxl_shape_span(&source.shape, at + 1, source.shape.rank))
    return x;
  oxl_shape shape = x.shape;
  shape.dims[axis] /= source.shape.dims[at];
  source = oxl_select(source, at, 0);
  return oxl_try_reshape(&source, &shape) ? source : x;
}

/* Whether the shape only joins neighbouring axes of a map that has its channels last, as a channel
 * shuffle or a pixel shuffle does. */
static bool joins_into_channels_last(const oxl_view *x, const oxl_shape *shape) {
  if (shape->rank != 4 || x->shape.rank <= 4 || x->shape.dims[0] != shape->dims[0]) return false;
  int64_t channels = 1, least[2] = {INT64_MAX, INT64_MAX};
  for (int i = 1; i < x->shape.rank; i++) {
    bool is_channel = channels < shape->dims[1];
    if (is_channel) channels *= x->shape.dims[i];
    if (x->shape.dims[i] > 4) least[is_channel] = oxl_min(least[is_channel], x->strides[i]);
  }
  return channels == shape->dims[1] && least[1] > 0 && least[1] < least[0];
}

oxl_view oxl_reshape(oxl_lowering *l, oxl_view x, oxl_shape shape) {
  if (l->status == OXL_OK && oxl_try_reshape(&x, &shape)) return x;
  if (l->status == OXL_OK && joins_into_channels_last(&x, &shape)) {
    oxl_view room = oxl_allocate_channels_last(l, x.dtype, shape), parts = room;
    if (oxl_try_reshape(&parts, &x.shape)) {
      oxl_copy_into(l, parts, x);
      return room;
    }
  }
  bool waits = l->binding->plan->optimized && x.dtype == OXL_F32 && repeated_axis(&x) >= 0;
  x = waits ? repeat_later(l, x) : oxl_dense(l, x);
  x.shape = shape;
  if (l->status == OXL_OK) oxl_make_dense(&x);
  return x;
}

static bool allows_rank(oxl_lowering *l, int rank) {
  if (rank > OXL_MAX_RANK)
    oxl_refuse(l, OXL_OVER_LIMIT, "needs a tensor of more than %d axes, which is the limit",
               OXL_MAX_RANK);
  return rank <= OXL_MAX_RANK;
}

oxl_view oxl_insert_axis(oxl_lowering *l, oxl_view x, int axis) {
  if (!allows_rank(l, x.shape.rank + 1)) return x;
  int last = x.shape.rank++;
  x.shape.dims[last] = 1;
  x.strides[last] = 0;
  return oxl_move_axis(x, last, axis);
}

oxl_view oxl_reinterpret(oxl_lowering *l, oxl_view x, oxl_dtype dtype) {
  oxl_force(l, &x);
  int64_t from = (int64_t)oxl_dtype_size(x.dtype), to = (int64_t)oxl_dtype_size(dtype);
  x.dtype = dtype;
  if (from == to) return x;
  x.offset = x.offset * from / to;
  x.shape.dims[x.shape.rank - 1] = x.shape.dims[x.shape.rank - 1] * from / to;
  oxl_make_dense(&x);
  return x;
}

void oxl_pad_into(oxl_lowering *l, oxl_view room, oxl_view x, const int64_t *before,
                  oxl_view fill) {
  int order[OXL_MAX_RANK];
  oxl_memory_order(&room, order);
  fill.shape.rank = 0;
  oxl_force(l, &fill);
  for (int i = 0; i < x.shape.rank; i++) {
    int axis = order[i];
    int64_t size = x.shape.dims[axis], end = before[axis] + size,
            after = room.shape.dims[axis] - end;
    if (before[axis]) oxl_copy_into(l, oxl_slice(room, axis, 0, before[axis], 1), fill);
    if (after) oxl_copy_into(l, oxl_slice(room, axis, end, after, 1), fill);
    room = oxl_slice(room, axis, before[axis], size, 1);
  }
  oxl_copy_into(l, room, x);
}

oxl_view oxl_pad(oxl_lowering *l, oxl_view x, const int64_t *before, const int64_t *after,
                 oxl_view fill) {
  oxl_shape shape = x.shape;
  for (int i = 0; i < shape.rank; i++) shape.dims[i] += before[i] + after[i];
  if (oxl_shape_equal(&shape, &x.shape)) return x;
  oxl_view room = oxl_allocate_like(l, x.dtype, shape, x);
  oxl_pad_into(l, room, x, before, fill);
  return room;
}

static oxl_label out_of_range(int64_t size) {
  return oxl_format_label("is out of range for an axis of size %" PRId64, size);
}

oxl_view oxl_checked_indices(oxl_lowering *l, oxl_view indices, int64_t size) {
  oxl_view operands[] = {oxl_allocate(l, OXL_I64, indices.shape),
                         oxl_dense(l, oxl_cast(l, indices, OXL_I64))};
  oxl_check_indices_params params = {size, oxl_split_work(l, oxl_shape_count(&indices.shape), 2)};
  oxl_label fault = out_of_range(size);
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_check_indices, &params, sizeof params, operands, 2,
                                 oxl_split_tasks(params.indices), .fault_subject = "index",
                                 .fault = fault.text});
  return operands[0];
}

oxl_view oxl_gather(oxl_lowering *l, oxl_view x, int axis, oxl_view indices) {
  int64_t size = x.shape.dims[axis];
  double index;
  if (indices.shape.rank == 0 && oxl_known_scalar(l, &indices, &index) && index >= (double)-size &&
      index < (double)size)
    return oxl_select(x, axis, index < 0 ? (int64_t)index + size : (int64_t)index);

  if (!allows_rank(l, x.shape.rank - 1 + indices.shape.rank)) return x;
  oxl_shape shape = {0};
  for (int i = 0; i < x.shape.rank; i++)
    for (int j = 0; j < (i == axis ? indices.shape.rank : 1); j++)
      shape.dims[shape.rank++] = i == axis ? indices.shape.dims[j] : x.shape.dims[i];
  oxl_view operands[] = {oxl_allocate(l, x.dtype, shape), oxl_dense(l, x),
                         oxl_checked_indices(l, indices, size)};
  if (l->status != OXL_OK || oxl_shape_count(&shape) == 0) return operands[0];
  int64_t inner = oxl_shape_span(&x.shape, axis + 1, x.shape.rank);
  oxl_gather_params params = {size, oxl_shape_count(&indices.shape),
                              inner * (int64_t)oxl_dtype_size(x.dtype),
                              oxl_split_work(l, oxl_shape_count(&shape) / inner, inner + 8)};
  oxl_add_step(l,
               &(oxl_call){&oxl_kernel_gather, &params, sizeof params, operands, 3,
                           oxl_split_tasks(params.blocks)},
               2, NULL);
  return operands[0];
}

oxl_view oxl_gather_elements(oxl_lowering *l, oxl_view x, int axis, oxl_view indices) {
  oxl_view operands[] = {oxl_allocate(l, x.dtype, indices.shape), x,
                         oxl_dense(l, oxl_cast(l, indices, OXL_I64))};
  oxl_label fault = out_of_range(x.shape.dims[axis]);
  oxl_view walked = x;
  walked.shape = indices.shape;
  walked.strides[axis] = 0;
  oxl_gather_elements_params params = {
      oxl_nest_over(l, &walked, 1, 8), .axis_size = x.shape.dims[axis],
      .axis_stride = x.strides[axis], .element_bytes = (int64_t)oxl_dtype_size(x.dtype)};
  memcpy(params.strides, walked.strides, sizeof params.strides);
  oxl_add_step(l,
               &(oxl_call){&oxl_kernel_gather_elements, &params, sizeof params, operands, 3,
                           oxl_split_tasks(params.nest.elements), .fault_subject = "index",
                           .fault = fault.text},
               2, NULL);
  return operands[0];
}

oxl_view oxl_iota(oxl_lowering *l, int64_t count) {
  oxl_view result = oxl_allocate(l, OXL_I64, OXL_SHAPE(count));
  oxl_split split = oxl_split_work(l, count, 2);
  oxl_call_kernel(
      l, &(oxl_call){&oxl_kernel_iota, &split, sizeof split, &result, 1, oxl_split_tasks(split)});
  return result;
}
