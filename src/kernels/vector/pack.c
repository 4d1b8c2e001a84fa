#include "kernels/gemm.h"
#include "kernels/simd.h"

OXL_KERNEL(pack) {
  const oxl_pack_params *p = params;
  int last = p->k.rank - 1;
  int64_t run = p->k.dims[last], runs = 1, per_matrix = oxl_ceil_div(p->n, p->width);
  for (int i = 0; i < last; i++) runs *= p->k.dims[i];
  for (int64_t i = oxl_split_begin(p->panels, task); i < oxl_split_end(p->panels, task); i++) {
    int64_t matrix = i / per_matrix, col = i % per_matrix * p->width;
    int64_t cols = oxl_min(p->width, p->n - col), pitch = oxl_round_up(cols, p->lanes);
    float *panel =
        (float *)operands[0] + (matrix * oxl_round_up(p->n, p->lanes) + col) * runs * run;
    int64_t start =
        oxl_grid_offset(matrix, p->batch.rank, p->batch.dims, p->batch_strides) + col * p->n_stride;
    for (int64_t k = 0; cols < pitch && k < runs * run; k++)
      for (int64_t lane = pitch - p->lanes; lane < pitch; lane += VF32_LANES)
        vf32_store(panel + k * pitch + lane, (vf32){0});
    for (int64_t r = 0; r < runs; r++) {
      int64_t offset = start + oxl_grid_offset(r, last, p->k.dims, p->k.strides);
      oxl_copy_plane((oxl_plane){(char *)(panel + r * run * pitch), pitch, 1},
                     (oxl_plane){(char *)operands[1] + offset * 4, p->k.strides[last], p->n_stride},
                     run, cols, sizeof(float));
    }
  }
}
