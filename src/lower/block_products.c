/* Products with weights that are quantized in blocks. */
#include "kernels/block_gemm.h"
#include "lower/products.h"
#include "ops/quantized.h"

enum {
  FEW_ROWS = 5, /* Up to here it is quicker to decode the weights anew for each row. */
  LARGEST_ROUNDED_BLOCK = 512 /* float32 still holds its sum exactly. */
};

static oxl_view pack_blocks(oxl_lowering *l, const oxl_block_weights *w, oxl_block_format format) {
  oxl_isa isa = l->target.isa;
  oxl_pack_blocks_params p = {
      format, w->n, oxl_isa_panel_width(isa), oxl_isa_lanes(isa), w->scales.dtype, w->zeros.dtype};
  int64_t rows = oxl_block_panel_rows(&format);
  p.panels = oxl_split_work(l, oxl_ceil_div(p.n, p.width), 8 * rows * p.width);
  oxl_view operands[] = {{OXL_F32, .shape = OXL_SHAPE(oxl_round_up(p.n, p.lanes), rows)},
                         oxl_dense(l, w->codes),
                         oxl_dense(l, w->scales),
                         oxl_dense(l, w->zeros)};
  return oxl_derive(
      l, (oxl_call){&oxl_kernel_pack_blocks, &p, sizeof p, operands, 4, oxl_split_tasks(p.panels)});
}

static oxl_view round_blocks(oxl_lowering *l, oxl_view a, oxl_block_format format, int64_t m) {
  int64_t k = a.shape.dims[a.shape.rank - 1];
  oxl_round_blocks_params p = {format, k, oxl_split_work(l, m, 2 * k)};
  oxl_view operands[] = {
      oxl_allocate(l, OXL_I8, OXL_SHAPE(m, format.blocks * oxl_rounded_block_size(&format))), a};
  oxl_call_kernel(
      l, &(oxl_call){&oxl_kernel_round_blocks, &p, sizeof p, operands, 2, oxl_split_tasks(p.rows)});
  return operands[0];
}

oxl_view oxl_block_matmul(oxl_lowering *l, oxl_view a, const oxl_block_weights *weights) {
  oxl_shape shape = a.shape;
  int64_t k = shape.dims[shape.rank - 1], m = oxl_shape_span(&shape, 0, shape.rank - 1);
  shape.dims[shape.rank - 1] = weights->n;
  if (k == 0) return oxl_broadcast(oxl_scalar(l, OXL_F32, 0), &shape);
  oxl_view result = oxl_allocate(l, OXL_F32, shape);
  oxl_block_gemm_params *p = oxl_lowering_alloc(l, 1, sizeof *p);
  if (l->status != OXL_OK || oxl_shape_count(&shape) == 0) return result;
  p->format = (oxl_block_format){weights->bits, weights->block, oxl_ceil_div(k, weights->block),
                                 1 + oxl_is_present(&weights->zeros)};
  oxl_view operands[] = {
      oxl_dense(l, oxl_cast(l, a, OXL_F32)), {0}, pack_blocks(l, weights, p->format)};
  if (oxl_is_present(&weights->groups))
    operands[1] = oxl_checked_indices(l, oxl_slice(weights->groups, 0, 0, k, 1), p->format.blocks);
  bool on_integers = weights->may_round && !oxl_is_present(&weights->groups) &&
                     weights->block <= LARGEST_ROUNDED_BLOCK;
  int64_t floats = 0;
  if (on_integers) {
    operands[0] = round_blocks(l, operands[0], p->format, m);
  } else if (m > FEW_ROWS || oxl_is_present(&weights->groups)) {
    p->depth = oxl_expanded_depth(m);
    floats = p->depth * oxl_isa_panel_width(l->target.isa);
  } else {
    floats = m * p->format.blocks * (weights->block + 1);
  }
  p->own_scratch = oxl_round_up(floats * (int64_t)sizeof(float), OXL_ALIGNMENT);
  p->gemm = (oxl_gemm_params){.k = k, .rows = {m}, .cols = {weights->n}};
  oxl_anchor anchor = {.kernel = on_integers ? &oxl_kernel_block_dot : &oxl_kernel_block_gemm,
                       .params_size = sizeof *p,
                       .own_scratch = (size_t)p->own_scratch,
                       .operand_count = OXL_GEMM_OWN_OPERANDS,
                       .space = OXL_SHAPE(m, weights->n),
                       .formula_only = true};
  return oxl_defer_gemm(l, result, anchor, &p->gemm, operands, k);
}
