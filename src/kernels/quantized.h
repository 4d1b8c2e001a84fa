/* Kernels for quantized bytes, apart from products. */
#ifndef OXL_KERNELS_QUANTIZED_H
#define OXL_KERNELS_QUANTIZED_H

#include "kernels/opcodes.h"
#include "kernels/plane.h"

/* The parameters of these three are an oxl_split of the elements. Operands of
 * find_range: two floats for each task, which are the least and greatest of 0 and its part of x; x.
 * quantize_to_range: uint8 y, its scale and zero point; x; what find_range gave.
 * look_up: y; x; the table. */
extern const oxl_kernel oxl_kernel_find_range, oxl_kernel_quantize_to_range, oxl_kernel_look_up;

/* Operands: the values, scale and zero point (or NULL) of y, then of a and b, which have a column
 * stride of 0 or 1. */
typedef struct {
  oxl_opcode opcode; /* OXL_ADD, OXL_MUL or OXL_COPY */
  bool is_signed[3];
  oxl_nest nest;
  int64_t strides[3][OXL_MAX_RANK];
} oxl_combine_params;

extern const oxl_kernel oxl_kernel_combine_quantized;

/* y = round(x / scale) + zero, saturated. Operands: y, of one or two bytes; then float32 x, scale
 * and zero, which have a column stride of 0 or 1. */
typedef struct {
  float low, high;
  int64_t size;
  oxl_nest nest;
  int64_t strides[4][OXL_MAX_RANK];
} oxl_quantize_params;

extern const oxl_kernel oxl_kernel_quantize;

/* Operands: float32 [outer, inner]; dense bytes [outer, length, inner]. */
typedef struct {
  int64_t length, inner;
  bool is_signed;
  oxl_split groups; /* Of OXL_MEAN_COLUMNS along `inner`, for each of `outer`. */
} oxl_mean_of_bytes_params;

enum { OXL_MEAN_COLUMNS = 512 };

extern const oxl_kernel oxl_kernel_mean_of_bytes;

/* Writes the border of channels-last maps of bytes, and can fill them from a few channels too.
 * Operands: the dense maps; the byte of the border; the channels, or NULL. */
typedef struct {
  int64_t height, width, pixel; /* With the border; a pixel has so many bytes. */
  int64_t top, left, inner_height, inner_width;
  int64_t channels, strides[4]; /* Of the last operand, as [N, C, H, W]. Its pixels become quads. */
  oxl_split rows;               /* Of all the maps. */
} oxl_frame_params;

extern const oxl_kernel oxl_kernel_frame_bytes;

#endif
