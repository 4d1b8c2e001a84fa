/* Depthwise convolution. */
#include <stddef.h>

#include "kernels/gemm.h"
#include "lower/lowering.h"

enum { LONGEST_PIECE = 64 * OXL_DEPTHWISE_TILE, BAND = 14 };

oxl_window_axis oxl_window_axis_from_end(const oxl_window *w, const oxl_view *x, int from_end) {
  int i = w->rank - 1 - from_end;
  if (i < 0) return (oxl_window_axis){1, 1, 1, 1, 1};
  return oxl_window_axis_of(w, i, x->shape.dims[2 + i], x->strides[2 + i]);
}

bool oxl_suits_depthwise(const oxl_lowering *l, const oxl_view *weights, int64_t groups,
                         const oxl_window *w) {
  int64_t group = weights->shape.dims[1];
  if (groups == 1 || w->rank > 2 || weights->shape.dims[0] != groups * group) return false;
  /* A product would leave most of each vector empty. */
  bool small_groups = group > 0 && oxl_isa_lanes(l->target.isa) / 2 % group == 0 && w->rank == 2 &&
                      w->stride[0] <= 2;
  for (int i = 0; i < w->rank; i++)
    small_groups &= w->size[i] == 3 && w->dilation[i] == 1 && w->stride[i] == w->stride[0];
  return group == 1 || small_groups;
}

oxl_view oxl_convolve_depthwise(oxl_lowering *l, oxl_view x, oxl_view weights,
                                const oxl_window *window, oxl_view result) {
  oxl_depthwise_params *p = oxl_lowering_alloc(l, 1, sizeof *p);
  if (!p) return result;
  x = oxl_channels_last(l, x);
  int64_t images = x.shape.dims[0];
  p->y = oxl_window_axis_from_end(window, &x, 1);
  p->x = oxl_window_axis_from_end(window, &x, 0);
  p->batch = (oxl_batch){2, {images, p->y.output}};
  p->channels = x.shape.dims[1];
  p->group = weights.shape.dims[1];
  p->image_stride = x.strides[0];
  p->band = BAND;
  p->block =
      oxl_round_up(oxl_ceil_div(p->channels, oxl_ceil_div(p->channels, OXL_DEPTHWISE_BLOCK)), 16);
  p->piece_width = oxl_min(p->x.output, LONGEST_PIECE);
  p->pieces_per_row = oxl_ceil_div(p->x.output, p->piece_width);
  if (p->pieces_per_row > 1) p->band = 1;
  p->pieces =
      oxl_split_work(l, images * p->y.output * p->pieces_per_row,
                     p->piece_width * p->channels * (2 + p->group * p->y.size * p->x.size / 2));
  p->pieces.per_task = oxl_round_up(p->pieces.per_task, 2); /* A tile may be two rows high. */
  oxl_view operands[] = {x, oxl_pack(l, oxl_move_axis(weights, 0, weights.shape.rank - 1), 0,
                                     oxl_isa_lanes(l->target.isa))};
  oxl_anchor anchor = {.kernel = &oxl_kernel_depthwise,
                       .params = p,
                       .params_size = sizeof *p,
                       .epilogue_offset = offsetof(oxl_depthwise_params, epilogue),
                       .operand_count = OXL_DEPTHWISE_OWN_OPERANDS,
                       .tasks = oxl_split_tasks(p->pieces),
                       .channels_last = true,
                       .bias_only = true,
                       .space = OXL_SHAPE(images, p->y.output, p->x.output, p->channels)};
  return oxl_defer_anchor(l, result, anchor, operands);
}
