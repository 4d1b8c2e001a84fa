/* For products whose weights take fewer bits than floats: a part of a panel at a time becomes
 * floats, for the float product. */
#ifndef OXL_KERNELS_EXPANDED_GEMM_H
#define OXL_KERNELS_EXPANDED_GEMM_H

#include "kernels/gemm.h"
#include "kernels/simd_bytes.h"

enum {
  PANEL_WIDTH = VF32_PANEL_VECTORS * VF32_LANES,
  OXL_STREAM_AHEAD = 2048 /* Bytes by which weights that are read once are fetched early. */
};

typedef struct {
  /* Gives the address of the weights that follow. */
  const void *(*expand)(const void *panel, int64_t begin, int64_t end, vf32 *floats);
  const void *panel;
  int64_t k, depth, cols, bits;
  vf32 *floats;
} oxl_expansion;

OXL_INLINE void oxl_multiply_expanded(const oxl_expansion *e, const float *a, oxl_plane out,
                                      int64_t rows) {
  oxl_gemm_block_of_b b = {(const float *)e->floats, .cols = e->cols, .bits = e->bits};
  int64_t depth = oxl_round_up(oxl_ceil_div(e->k, oxl_ceil_div(e->k, e->depth)), 16);
  for (; b.k_begin < e->k; b.k_begin = b.k_end) {
    b.k_end = oxl_min(e->k, b.k_begin + depth);
    b.next = e->expand(e->panel, b.k_begin, b.k_end, e->floats);
    oxl_gemm_block(out, (oxl_plane){(char *)a, e->k, 1}, &b, rows);
  }
}

#endif
