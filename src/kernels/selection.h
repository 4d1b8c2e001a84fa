/* Kernels that pick out parts of dense data. */
#ifndef OXL_KERNELS_SELECTION_H
#define OXL_KERNELS_SELECTION_H

#include "kernels/kernel.h"

/* Turns each tuple of coordinates into a row-major position. Operands: int64 positions; int64
 * tuples; an oxl_fault for a coordinate out of range. */
typedef struct {
  int64_t depth, sizes[OXL_MAX_RANK];
  bool from_end;     /* Negative coordinates count from the end, and are not refused. */
  int64_t per_batch; /* Every so many tuples, positions move on by one whole grid. */
  oxl_split tuples;
} oxl_locate_params;

/* The coordinates of the true elements. One task. Operands: int64 [rank, count of elements], each
 * row filled from its start; how many there are; the bools. */
typedef struct {
  int64_t rank, dims[OXL_MAX_RANK], count;
} oxl_non_zero_params;

/* Takes the blocks of [outer, length] whose flags are true to the start of each row of
 * [outer, flag_count]. Operands: the result; how many flags are true; the data; the flags. */
typedef struct {
  int64_t length, flag_count, block_bytes;
  oxl_split blocks; /* One for each flag in each row. Small ones go in whole rows. */
} oxl_compress_params;
enum { OXL_SMALL_BLOCK = 8 };

/* Keeps a triangle of each matrix, and zeroes the rest. Operands: the result; the data; the int64
 * diagonal at which it ends. */
typedef struct {
  int64_t height, width, element_bytes;
  bool upper;
  oxl_split rows;
} oxl_triangle_params;

extern const oxl_kernel oxl_kernel_locate, oxl_kernel_non_zero, oxl_kernel_compress,
    oxl_kernel_triangle;

#endif
