/* Kernels that work along one axis of dense data, which they see as [outer, length, inner]. Types
 * are float32, float64, int32, int64 or uint64, unless data is only moved. The result is the first
 * operand. */
#ifndef OXL_KERNELS_ALONG_H
#define OXL_KERNELS_ALONG_H

#include "kernels/dtype.h"
#include "kernels/kernel.h"
#include "kernels/opcodes.h"

/* Tasks share out the outer * inner lines that run along the axis. */
typedef struct {
  int64_t length, inner;
  oxl_split lines;
} oxl_along;

/* Neighbouring lines: `count` of them, from column `first` of one outer item on.
 * for (oxl_band b = oxl_band_start(along, task); oxl_band_next(&b);) visits those of a task. */
typedef struct {
  int64_t outer, first, count, left, inner;
} oxl_band;

OXL_INLINE oxl_band oxl_band_start(const oxl_along *along, int64_t task) {
  int64_t begin = oxl_split_begin(along->lines, task);
  return (oxl_band){begin / along->inner, begin % along->inner, 0,
                    oxl_split_end(along->lines, task) - begin, along->inner};
}

OXL_INLINE bool oxl_band_next(oxl_band *b) {
  if (b->count) {
    b->outer++;
    b->first = 0;
  }
  b->count = oxl_min(b->left, b->inner - b->first);
  b->left -= b->count;
  return b->count > 0;
}

/* Where the band begins in data whose axis has this length. */
OXL_INLINE int64_t oxl_band_offset(const oxl_band *b, int64_t length) {
  return b->outer * length * b->inner + b->first;
}

/* Running sums or products. Operands: the result; the data. */
typedef struct {
  oxl_along along;
  oxl_dtype dtype;
  bool multiplies, exclusive, reverse;
} oxl_cumulate_params;

typedef enum OXL_32_BITS {
  OXL_SCATTER_REPLACE, /* For any type. */
  OXL_SCATTER_ADD,
  OXL_SCATTER_MUL,
  OXL_SCATTER_MAX,
  OXL_SCATTER_MIN
} oxl_scattering;

/* Applies `count` updates along the axis, in their order. Operands: the data to change; int64
 * indices, negative ones counting from the end; the updates; an oxl_fault for an index out of
 * range, unless those are skipped. */
typedef struct {
  oxl_along along;
  int64_t count;
  oxl_dtype dtype;
  oxl_scattering how;
  bool index_per_row; /* Indices are [outer, count], rather than shaped like the updates. */
  bool skips_outside;
} oxl_scatter_params;

/* Where each line has its extreme, which is a NaN if there is one. Operands: int64 indices; the
 * data. */
typedef struct {
  oxl_along along;
  oxl_dtype dtype;
  bool largest, last;
} oxl_arg_extreme_params;

extern const oxl_kernel oxl_kernel_cumulate, oxl_kernel_scatter, oxl_kernel_arg_extreme;

#endif
