/* One panel of weights that are quantized in blocks, as both of their products read it. */
#ifndef OXL_KERNELS_BLOCK_PANEL_H
#define OXL_KERNELS_BLOCK_PANEL_H

#include "kernels/block_gemm.h"
#include "kernels/expanded_gemm.h"

typedef struct {
  oxl_block_format format;
  const vf32 *rows;
  int64_t cols, vectors;
  const int64_t *groups;
} oxl_block_panel;

OXL_INLINE oxl_block_panel oxl_block_panel_at(const oxl_block_format *f, void *const *operands,
                                              int64_t col, int64_t col_end) {
  int64_t cols = oxl_min(PANEL_WIDTH, col_end - col);
  return (oxl_block_panel){*f,
                           (const vf32 *)operands[2] + col / VF32_LANES * oxl_block_panel_rows(f),
                           cols, oxl_ceil_div(cols, VF32_LANES), operands[1]};
}

/* A block's row of scales, which its zero points and codes follow. */
OXL_INLINE const vf32 *oxl_block_at(const oxl_block_panel *p, int64_t block) {
  return p->rows + block * (p->format.terms + oxl_block_words(&p->format)) * p->vectors;
}

OXL_INLINE const vu32 *oxl_block_codes(const oxl_block_panel *p, const vf32 *scales) {
  return (const vu32 *)(scales + p->format.terms * p->vectors);
}

OXL_INLINE vf32 oxl_block_zero(const oxl_block_panel *p, const vf32 *scales, const int bits) {
  return p->format.terms == 2 ? scales[p->vectors] : vf32_splat((float)(1 << (bits - 1)));
}

/* Loads a vector of a stream that is read from memory once. */
OXL_INLINE vu32 oxl_streamed(const void *vector) {
  __builtin_prefetch((const char *)vector + OXL_STREAM_AHEAD);
  return *(const vu32 *)vector;
}

#define OXL_WITH_BITS(bits, function, ...)  \
  ((bits) == 2   ? function(__VA_ARGS__, 2) \
   : (bits) == 4 ? function(__VA_ARGS__, 4) \
                 : function(__VA_ARGS__, 8))

#endif
