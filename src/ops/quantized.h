/* The primitives for quantized data; see primitives.h. "Bytes" are uint8 or int8. A zero point has
 * the type of its data, and an absent one is 0. Results are the same on every instruction set,
 * except those of oxl_block_matmul. */
#ifndef OXL_OPS_QUANTIZED_H
#define OXL_OPS_QUANTIZED_H

#include "ops/primitives.h"

/* Stands for (values - zero) * scale. */
typedef struct {
  oxl_view values, scale, zero;
} oxl_quantized;

/* ---- Products of bytes ---- */

/* All are optional. The result is the exact int32 sum of (a - a_zero) * (b - b_zero), plus `bias`;
 * a cast of it to float32 costs no step. With a float32 `scale` and a `y_zero` of one element, the
 * result is instead round(sum * scale) + y_zero, saturated to y_zero's type. With a `scale` alone
 * it is the float32 sum * scale + bias, and `bias` is float32 too. */
typedef struct {
  oxl_view a_zero, b_zero, bias, scale, y_zero;
} oxl_integer_terms;

/* The `scale` of such terms: what one unit of the integer sum is worth, in steps of the result. */
oxl_view oxl_rescaling(oxl_lowering *l, oxl_view a_scale, oxl_view b_scale, oxl_view y_scale);

/* As oxl_matmul. The terms broadcast to the result: `a_zero` does not change along its rows, nor
 * `b_zero` down its columns. */
oxl_view oxl_integer_matmul(oxl_lowering *l, oxl_view a, oxl_view b, oxl_integer_terms terms);
/* As oxl_convolve. `a_zero` has one element; `b_zero` and `scale` one, or like `bias` one for each
 * filter. */
oxl_view oxl_integer_convolve(oxl_lowering *l, oxl_view x, oxl_view weights, int64_t groups,
                              const oxl_window *window, oxl_integer_terms terms);

/* ---- Elementwise, on bytes with one float32 scale and one zero point each ---- */

/* To uint8, with a range that just holds x and 0. */
oxl_quantized oxl_quantize_dynamically(oxl_lowering *l, oxl_view x);
/* Writes a + b or a * b, or for OXL_COPY just a, to y.values, which is fresh memory. */
void oxl_combine_quantized(oxl_lowering *l, oxl_opcode opcode, oxl_quantized y, oxl_quantized a,
                           oxl_quantized b);
/* `table` has 256 bytes, in the order of x's bit patterns. */
oxl_view oxl_look_up(oxl_lowering *l, oxl_view x, oxl_view table);

/* The float32 mean over the axes after the first two, which stay with size 1. */
oxl_view oxl_mean_of_bytes(oxl_lowering *l, oxl_view x);
/* As oxl_pool, for the float32 mean of x - zero. */
oxl_view oxl_pool_steps(oxl_lowering *l, oxl_pooling pooling, oxl_view x, oxl_view zero,
                        const oxl_window *window);

/* ---- Floats times weights of a few bits, which stay that small in memory ---- */

/* Each of N columns has blocks of `block` weights along K. A block has a scale and a zero point. */
typedef struct {
  int64_t n, bits, block; /* 2, 4 or 8 bits; a power of two from 16. */
  oxl_view codes;         /* uint8, column by column, lowest bits first, in whole blocks. */
  oxl_view scales;        /* Floats, column by column. */
  oxl_view zeros;  /* As the scales, or as the codes in whole bytes. If absent, 2^(bits - 1). */
  oxl_view groups; /* Optional: for each weight along K, the block whose scale and zero it takes. */
  bool may_round;  /* The other operand may be rounded to int8, with a scale for each block. */
} oxl_block_weights;

/* [..., K] to float32 [..., N]. */
oxl_view oxl_block_matmul(oxl_lowering *l, oxl_view a, const oxl_block_weights *weights);

/* ---- For any type and granularity: scales and zero points broadcast ---- */

/* Of an integer type of up to 16 bits. */
typedef struct {
  float low, high;
} oxl_step_range;

static inline oxl_step_range oxl_step_range_of(oxl_dtype dtype) {
  float count = (float)(1 << oxl_dtype_bits(dtype));
  float low = oxl_dtype_is_unsigned(dtype) ? 0 : -count / 2;
  return (oxl_step_range){low, low + count - 1};
}

/* oxl_quantize from float32 to such a type, as one kernel. */
oxl_view oxl_quantize_singles(oxl_lowering *l, oxl_view x, oxl_view scale, oxl_view zero,
                              oxl_dtype dtype);

oxl_view oxl_dequantize(oxl_lowering *l, oxl_quantized x); /* To float32. */
/* Rounds float `steps`, adds `zero` and saturates to the integer type `dtype`. */
oxl_view oxl_round_steps(oxl_lowering *l, oxl_view steps, oxl_view zero, oxl_dtype dtype);
/* Limits x to the finite range of a float8 `dtype`, and leaves it alone for any other. */
oxl_view oxl_saturate_float8(oxl_lowering *l, oxl_view x, oxl_dtype dtype);
double oxl_largest_float8(oxl_dtype dtype); /* 0 for a type that does not saturate. */
/* To any quantized type. The division is in x's type, and only float8 can do without `saturate`. */
oxl_view oxl_quantize(oxl_lowering *l, oxl_view x, oxl_view scale, oxl_view zero, oxl_dtype dtype,
                      bool saturate);

#endif
