/* Rounding weights to symmetric integers. */
#ifndef OXL_TOOLS_QUANTIZE_ROUNDING_H
#define OXL_TOOLS_QUANTIZE_ROUNDING_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  float *weights; /* [outer, channels, inner]. Each becomes the error of its rounding. */
  int64_t outer, channels, inner;
  int64_t
      block;    /* Unless it is 0: `inner` is 1, and so many of `outer` have scales of their own. */
  int64_t taps; /* Optional: runs of so many weights meet inputs that are much alike. */
  int bits;
  bool per_tensor, power_of_two;
  float *scales; /* [blocks, channels]. Without blocks, they come in as the least allowed. */
  void *codes;   /* As the weights: int16 for more than 8 bits, else a byte each. */
} oxl_rounding;

/* False if a weight is not finite. */
bool oxl_round_weights(const oxl_rounding *r);

/* For [rows, columns]. Either list of factors may be NULL. */
void oxl_scale_matrix(float *matrix, int64_t rows, int64_t columns, const float *by_row,
                      const float *by_column);
/* Subtracts the product with a vector along the rows, or down the columns. */
void oxl_subtract_product(float *from, const float *matrix, int64_t rows, int64_t columns,
                          const float *vector, bool along_rows);

#endif
