/* float32 times weights that stay float16 or bfloat16 in memory. The arithmetic is float32. */
#ifndef OXL_KERNELS_HALF_GEMM_H
#define OXL_KERNELS_HALF_GEMM_H

#include "kernels/gemm.h"

/* Makes the panels of oxl_pack_params with 16 bits to a weight. Operands: the panels, and a K x N
 * matrix at any alignment whose elements `type` holds exactly. */
typedef struct {
  int64_t k, n, k_stride, n_stride, given_type, type, width, lanes;
  oxl_split panels;
} oxl_pack_halves_params;

/* Operands: dense A; NULL; the panels; the epilogue's. */
typedef struct {
  oxl_gemm_params gemm;
  oxl_dtype type;
  int64_t depth; /* So many rows of a panel become floats at a time; 0 for an A of one row. */
  int64_t own_scratch;
} oxl_half_gemm_params;

extern const oxl_kernel oxl_kernel_pack_halves, oxl_kernel_half_gemm;

#endif
