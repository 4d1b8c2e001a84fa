/* float32 times weights that are quantized in blocks; see oxl_block_weights. */
#ifndef OXL_KERNELS_BLOCK_GEMM_H
#define OXL_KERNELS_BLOCK_GEMM_H

#include "kernels/gemm.h"

/* The weights are packed into panels as wide as those of floats. For each block, a panel has a row
 * of float32 scales, one of zero points if there are any, and then the rows of codes, 32 bits to a
 * column. */
typedef struct {
  int64_t bits, block, blocks;
  int64_t terms; /* 2 with zero points, else 1. */
} oxl_block_format;

static inline int64_t oxl_block_words(const oxl_block_format *f) { return f->block * f->bits / 32; }
static inline int64_t oxl_block_panel_rows(const oxl_block_format *f) {
  return f->blocks * (f->terms + oxl_block_words(f));
}

/* Operands: the panels; then the dense codes, scales and zero points (or NULL), at any alignment.
 */
typedef struct {
  oxl_block_format format;
  int64_t n, width, lanes, scale_type, zero_type;
  oxl_split panels;
} oxl_pack_blocks_params;

/* Operands: dense A; the int64 block of each weight along K, or NULL; the panels; the epilogue's.
 */
typedef struct {
  oxl_gemm_params gemm;
  oxl_block_format format;
  /* So many weights along K become floats at a time, or with 0 each row of A meets the codes. */
  int64_t depth;
  int64_t own_scratch;
} oxl_block_gemm_params;

/* ---- With A rounded to int8, block by block. A block's bytes are followed by this. ---- */

typedef struct {
  float scale, sum; /* The sum is of the bytes. */
} oxl_rounded_block;

static inline int64_t oxl_rounded_block_size(const oxl_block_format *f) {
  return f->block + (int64_t)sizeof(oxl_rounded_block);
}

/* Operands: the rounded rows, and dense A. oxl_kernel_block_dot takes those rows in A's place. */
typedef struct {
  oxl_block_format format;
  int64_t k;
  oxl_split rows;
} oxl_round_blocks_params;

extern const oxl_kernel oxl_kernel_pack_blocks, oxl_kernel_block_gemm, oxl_kernel_round_blocks,
    oxl_kernel_block_dot;

#endif
