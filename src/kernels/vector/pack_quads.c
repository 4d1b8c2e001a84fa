#include "kernels/integer_gemm.h"
#include "kernels/simd_bytes.h"

/* The first `count` bytes along K, of `lanes` columns from `col` on. */
OXL_INLINE vu32 load_quads(const oxl_pack_quads_params *p, const uint8_t *row, int64_t col,
                           int64_t count, int64_t lanes) {
  vu32 quads = {0};
  if (p->n_stride == 1 && p->period == p->n) {
    OXL_UNROLL for (int i = 0; i < 4; i++) if (i < count) quads |=
        vu32_load_bytes(row + col + i * p->k_stride, lanes) << 8 * i;
    return quads;
  }
  uint8_t bytes[VF32_LANES][4] = {{0}};
  for (int64_t lane = 0; lane < lanes; lane++, col++) {
    while (col >= p->period) col -= p->period;
    const uint8_t *from = row + col * p->n_stride;
    if (p->k_stride == 1 && count == 4)
      memcpy(bytes[lane], from, 4);
    else
      for (int64_t i = 0; i < count; i++) bytes[lane][i] = from[i * p->k_stride];
  }
  return vu32_load(bytes);
}

static void pack_panel(const oxl_pack_quads_params *p, vu32 *panel, vu32 *sums, const uint8_t *from,
                       int64_t first, int64_t cols) {
  int64_t vectors = oxl_round_up(cols, p->lanes) / VF32_LANES;
  memset(sums, 0, (size_t)vectors * sizeof *sums);
  for (int64_t run = 0; run < p->runs; run++)
    for (int64_t k = 0; k < p->run; k += 4) {
      int64_t count = oxl_min(4, p->run - k);
      uint32_t flip = (uint32_t)p->flip * 0x01010101 >> 8 * (4 - count);
      const uint8_t *row = from + run * p->run_stride + k * p->k_stride;
      for (int64_t v = 0, col = 0; v < vectors; v++, col += VF32_LANES) {
        vu32 quads = {0};
        if (col < cols)
          quads = load_quads(p, row, first + col, count, oxl_min(VF32_LANES, cols - col));
        quads ^= flip;
        OXL_UNROLL for (int i = 0; i < 4; i++) sums[v] += vu32_signed_byte(quads, i);
        *panel++ = quads;
      }
    }
}

OXL_KERNEL(pack_quads) {
  const oxl_pack_quads_params *p = params;
  int64_t quads = p->runs * oxl_ceil_div(p->run, 4), per_matrix = oxl_ceil_div(p->n, p->width);
  for (int64_t i = oxl_split_begin(p->panels, task); i < oxl_split_end(p->panels, task); i++) {
    int64_t matrix = i / per_matrix, col = i % per_matrix * p->width;
    int64_t cols = oxl_min(p->width, p->n - col);
    int64_t start = oxl_grid_offset(matrix, (int)p->batch_rank, p->batch_dims, p->batch_strides);
    vu32 *panel = (vu32 *)operands[0] +
                  (matrix * oxl_round_up(p->n, p->lanes) + col) / VF32_LANES * (quads + 1);
    pack_panel(p, panel, panel + quads * oxl_round_up(cols, p->lanes) / VF32_LANES,
               (const uint8_t *)operands[1] + start, col, cols);
  }
}
