/* Chooses among the pooling kernels. */
#include "kernels/pooling.h"

#include <string.h>

#include "lower/products.h"

enum {
  FEW_CHANNELS = 4, /* No more than this leave most of a vector empty. */
  LONG_ROW = 64     /* Planes with shorter rows are worth transposing. */
};

static oxl_shape pooled_shape(const oxl_view *x, const oxl_window *window) {
  oxl_shape shape = x->shape;
  memcpy(&shape.dims[2], window->output, (size_t)window->rank * sizeof(int64_t));
  return shape;
}

static int64_t window_cost(const oxl_window *window, int64_t each_tap) {
  for (int i = 0; i < window->rank; i++)
    each_tap = oxl_min(each_tap * oxl_min(window->size[i], 1024), OXL_MAX_ELEMENTS);
  return each_tap;
}

static oxl_view pool_planes(oxl_lowering *l, oxl_pooling pooling, oxl_view x,
                            const oxl_window *window, oxl_view places, bool column_major) {
  oxl_shape shape = pooled_shape(&x, window);
  x = oxl_dense(l, oxl_cast(l, x, oxl_real_type(x.dtype)));
  oxl_view operands[] = {oxl_allocate(l, x.dtype, shape), x, places};
  if (l->status != OXL_OK || oxl_shape_count(&shape) == 0) return operands[0];
  oxl_pool_planes_params p = {pooling, x.dtype == OXL_F64, window->rank,
                              .plane_size = oxl_shape_span(&x.shape, 2, shape.rank)};
  for (int i = 0; i < window->rank; i++) {
    int64_t stride = oxl_shape_span(&x.shape, 3 + i, shape.rank);
    p.axes[i] = oxl_window_axis_of(window, i, x.shape.dims[2 + i], stride);
    p.place_strides[i] = column_major ? oxl_shape_span(&x.shape, 2, 2 + i) : stride;
  }
  p.rows = oxl_split_work(l, oxl_shape_span(&shape, 0, shape.rank - 1),
                          window_cost(window, shape.dims[shape.rank - 1] * 16));
  oxl_call_kernel(
      l, &(oxl_call){&oxl_kernel_pool_planes, &p, sizeof p, operands, 3, oxl_split_tasks(p.rows)});
  return operands[0];
}

oxl_view oxl_pool_places(oxl_lowering *l, oxl_view x, const oxl_window *window, bool column_major,
                         oxl_view *places) {
  *places = oxl_allocate(l, OXL_I64, pooled_shape(&x, window));
  return pool_planes(l, OXL_POOL_MAX, x, window, *places, column_major);
}

static oxl_view pool_adjacent_channels(oxl_lowering *l, oxl_pooling pooling, oxl_view x,
                                       const oxl_window *window) {
  oxl_shape shape = pooled_shape(&x, window);
  oxl_view operands[] = {oxl_allocate_channels_last(l, x.dtype, shape), x};
  if (l->status != OXL_OK || oxl_shape_count(&shape) == 0) return operands[0];
  oxl_pool_params p = {pooling, x.dtype, .channels = shape.dims[1], .image_stride = x.strides[0]};
  for (int i = 0; i < 3; i++) p.axes[i] = oxl_window_axis_from_end(window, &x, 2 - i);
  bool by_rows = !l->target.least_memory && x.dtype == OXL_F32 && p.channels <= FEW_CHANNELS &&
                 p.axes[2].input_stride == p.channels && oxl_pool_piece(&p.axes[2], p.channels);
  p.rows = oxl_split_work(l, shape.dims[0] * p.axes[0].output * p.axes[1].output,
                          window_cost(window, (p.axes[2].output + 16) * p.channels));
  oxl_call_kernel(
      l, &(oxl_call){by_rows ? &oxl_kernel_pool_rows : &oxl_kernel_pool, &p, sizeof p, operands, 2,
                     oxl_split_tasks(p.rows), by_rows ? OXL_POOL_ROW_SCRATCH : 0});
  return operands[0];
}

oxl_view oxl_pool(oxl_lowering *l, oxl_pooling pooling, oxl_view x, const oxl_window *window) {
  oxl_view lean;
  if (oxl_pool_leanly(l, pooling, x, (oxl_view){0}, window, &lean)) return lean;
  if (x.dtype == OXL_F64 || window->rank > 3)
    return pool_planes(l, pooling, x, window, (oxl_view){0}, false);
  bool bytes = pooling == OXL_POOL_MAX && (x.dtype == OXL_U8 || x.dtype == OXL_I8) &&
               x.shape.dims[1] > FEW_CHANNELS;
  if (!bytes) x = oxl_cast(l, x, OXL_F32);
  int last = x.shape.rank - 1;
  if (bytes || x.strides[1] == 1 || x.strides[last] != 1 ||
      (x.shape.dims[1] > FEW_CHANNELS && x.shape.dims[last] < LONG_ROW))
    return pool_adjacent_channels(l, pooling, oxl_channels_last(l, x), window);
  /* Each plane is an image with one channel. */
  oxl_shape planes = x.shape;
  planes.dims[0] *= planes.dims[1];
  planes.dims[1] = 1;
  return oxl_reshape(l, pool_adjacent_channels(l, pooling, oxl_reshape(l, x, planes), window),
                     pooled_shape(&x, window));
}

oxl_view oxl_pool_steps(oxl_lowering *l, oxl_pooling pooling, oxl_view x, oxl_view zero,
                        const oxl_window *window) {
  oxl_view lean;
  if (oxl_pool_leanly(l, pooling, x, zero, window, &lean)) return lean;
  /* The pool wants its channels last, and bytes move more quickly than floats. */
  int last = x.shape.rank - 1;
  x = oxl_move_axis(oxl_dense(l, oxl_move_axis(x, 1, last)), last, 1);
  /* Whole steps add up exactly, in any order. */
  return oxl_pool(l, pooling,
                  oxl_dequantize(l, (oxl_quantized){x, oxl_scalar(l, OXL_F32, 1), zero}), window);
}
