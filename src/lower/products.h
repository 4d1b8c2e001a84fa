/* What the kernels that work from oxl_gemm_params share: their geometry and their tasks. */
#ifndef OXL_LOWER_PRODUCTS_H
#define OXL_LOWER_PRODUCTS_H

#include "kernels/gemm.h"
#include "lower/lowering.h"
#include "ops/quantized.h"

oxl_shape oxl_product_shape(const oxl_shape *a, const oxl_shape *b);
/* Fills in all of `params` but b_batch and the tasks. `left` becomes the operand A, and `right`
 * [batch axes, K, N], with size 1 on the axes along which it stays the same. */
oxl_anchor oxl_describe_product(oxl_lowering *l, oxl_gemm_params *params, oxl_view *left,
                                oxl_view *right);

oxl_shape oxl_bordered_shape(oxl_shape shape, const oxl_window *w);
/* Gives x its border, and puts its channels side by side unless they are a few floats. */
oxl_view oxl_convolution_input(oxl_lowering *l, oxl_view x, const oxl_window *w, oxl_view fill);

typedef struct {
  oxl_anchor anchor;
  oxl_view taps;         /* The part of x under one filter: [channels, window axes]. */
  int64_t fresh_per_row; /* How much of that the filter before did not cover. */
} oxl_gemm_convolution;

/* As oxl_describe_product, for an x from oxl_convolution_input. The groups are the batch. */
oxl_gemm_convolution oxl_describe_convolution(oxl_gemm_params *params, oxl_view x, int64_t filters,
                                              int64_t groups, const oxl_window *w);

/* The int32 offset of each element of a view from its first. */
oxl_view oxl_offsets_of(oxl_lowering *l, oxl_view taps);
/* Fills in b_batch from B in its final form, [batch axes, elements]. */
void oxl_note_right_operand(oxl_gemm_params *params, const oxl_view *packed);
/* Plans the tasks. An anchor without a kernel gets the plain product for the result's type. One
 * with a kernel has its sizes too, and parameters that begin with `params`. */
oxl_view oxl_defer_gemm(oxl_lowering *l, oxl_view result, oxl_anchor anchor,
                        oxl_gemm_params *params, const oxl_view *operands, int64_t row_floats);

/* How many rows of narrow weights become floats at a time. Those that serve few rows of A must stay
 * in the first-level cache. */
static inline int64_t oxl_expanded_depth(int64_t rows) {
  return rows <= OXL_GEMM_ROW_MULTIPLE ? 96 : 768;
}

/* The narrowest type that holds b without loss if it is a weight of `least` floats; else float32.
 */
oxl_dtype oxl_narrowest_type(oxl_lowering *l, const oxl_view *b, size_t least);
/* Gives `result` its recipe if b is a weight that stays in 16 bits. Otherwise it gives false. */
bool oxl_multiply_by_halves(oxl_lowering *l, oxl_view a, oxl_view b, oxl_view *result);

/* Fills the dense `result` without packing, if that is quicker. Otherwise it gives false. */
bool oxl_multiply_directly(oxl_lowering *l, oxl_view a, oxl_view b, const oxl_view *result);

/* The same for a float32 convolution of one group, by Winograd's method. */
bool oxl_convolve_by_winograd(oxl_lowering *l, oxl_view x, oxl_view weights, const oxl_window *w,
                              oxl_view *result);

/* These two give `result` its recipe in a plan for least memory, if their kernels can do the work.
 * `terms` is NULL for floats; it has one zero point of `a`, and the rest by column. */
bool oxl_multiply_leanly(oxl_lowering *l, oxl_view a, oxl_view b, const oxl_integer_terms *terms,
                         oxl_view *result);
bool oxl_convolve_leanly(oxl_lowering *l, oxl_view x, oxl_view weights, int64_t groups,
                         const oxl_window *w, const oxl_integer_terms *terms, oxl_view *result);
/* For floats or bytes, which it pools at once. A mean of bytes is less their `zero`, as float32. */
bool oxl_pool_leanly(oxl_lowering *l, oxl_pooling pooling, oxl_view x, oxl_view zero,
                     const oxl_window *w, oxl_view *result);

/* Whether making bytes of this type signed makes each of their dense zero points 0. */
bool oxl_is_centred(oxl_lowering *l, oxl_view zero, oxl_dtype dtype);

#endif
