/* The product of 8-bit integers, which is also every convolution of them. Sums are exact modulo
 * 2^32, so all instruction sets give the same bits. A is unsigned and B is packed signed. */
#ifndef OXL_KERNELS_INTEGER_GEMM_H
#define OXL_KERNELS_INTEGER_GEMM_H

#include "kernels/gemm.h"

/* Packs a batch of byte matrices into panels as oxl_pack_params does, but an element of a panel is
 * a quad: four bytes that follow one another along K. K is made of runs, and each is filled up with
 * zeros to whole quads. A last row holds the int32 sum of each column.
 * Operands: the panels, then the matrices. */
typedef struct {
  int64_t batch_rank, batch_dims[OXL_MAX_BATCH_RANK], batch_strides[OXL_MAX_BATCH_RANK];
  int64_t runs, run_stride, run, k_stride, n, n_stride, width, lanes;
  int64_t period; /* The matrices have so many columns, which repeat until there are n. */
  int64_t flip;   /* 0x80 makes unsigned bytes signed. */
  oxl_split panels;
} oxl_pack_quads_params;

/* The operands, before the epilogue's. All from B's zero point on may be NULL. Those with one
 * element for each column go on through the batch if `grouped`. */
enum {
  OXL_INTEGER_A,
  OXL_INTEGER_OFFSETS, /* Within a row of A: of each quad, or for `depthwise` of each tap. */
  OXL_INTEGER_B,
  OXL_INTEGER_A_ZERO, /* One byte. */
  OXL_INTEGER_B_ZERO, /* One byte, or one for each column. */
  OXL_INTEGER_BIAS,   /* int32 for each column; float32 where floats are scaled. */
  OXL_INTEGER_SCALE,  /* One float32, or one for each column; not for a result of int32. */
  OXL_INTEGER_Y_ZERO, /* One byte. */
  OXL_INTEGER_OWN_OPERANDS
};

/* The type of the result is that of the epilogue's formula: int32, float32, uint8 or int8. */
typedef struct {
  oxl_gemm_params gemm; /* Its k counts offsets. */
  int64_t run;          /* So many quads at a time are adjacent in A. */
  /* Without a dot product of unsigned and signed bytes, A is staged so many rows at a time: all of
   * them, or a multiple of OXL_GEMM_ROW_MULTIPLE. */
  int64_t widened_rows;
  int b_flip;        /* As in packing B; its zero points need the same. */
  bool depthwise;    /* Column n reads the bytes n past the offsets; panels are a vector wide. */
  bool b_is_centred; /* After the flip, all of B's zero points are known to be 0. */
  bool grouped, b_zero_per_column, scale_per_column;
} oxl_integer_gemm_params;

/* The rows of A, their sums, and a band of the result. */
enum {
  OXL_INTEGER_OWN_SCRATCH =
      OXL_GEMM_OWN_SCRATCH + (OXL_GEMM_MAX_TASK_ROWS + OXL_GEMM_ROW_MULTIPLE * 64) * sizeof(int32_t)
};

static inline size_t oxl_integer_own_scratch(const oxl_integer_gemm_params *p) {
  return OXL_INTEGER_OWN_SCRATCH + (size_t)oxl_round_up(p->widened_rows * p->gemm.k * 8, 64);
}

static inline bool oxl_isa_has_quad_dot(oxl_isa isa) {
  return isa == OXL_ISA_AVX_VNNI || isa == OXL_ISA_AVX512_VNNI;
}

extern const oxl_kernel oxl_kernel_pack_quads, oxl_kernel_integer_gemm;

#endif
