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
  void (*expand)(const void *panel, int64_t begin, int64_t end, vf32 *floats);
  const void *panel;
  int64_t k, depth, cols;
  vf32 *floats;
} oxl_expansion;

OXL_INLINE void oxl_multiply_expanded(const oxl_expansion *b, const float *a, oxl_plane out,
                                      int64_t rows) {
  static const float zeros[PANEL_WIDTH];
  for (int64_t k = 0; k < b->k; k += b->depth) {
    int64_t end = oxl_min(b->k, k + b->depth);
    b->expand(b->panel, k, end, b->floats);
    for (int64_t row = 0; row < rows; row += OXL_GEMM_ROW_MULTIPLE) {
      oxl_plane to = oxl_plane_at(out, row, 0, sizeof(float));
      OXL_ISA(oxl_gemm_rows)
      (to, k ? to : (oxl_plane){(char *)zeros, 0, 1},
       (oxl_plane){(char *)(a + row * b->k + k), b->k, 1}, (const float *)b->floats,
       oxl_min(OXL_GEMM_ROW_MULTIPLE, rows - row), end - k, b->cols, false);
    }
  }
}

#endif
