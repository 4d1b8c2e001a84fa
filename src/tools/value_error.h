/* How far one computed value lies from another. */
#ifndef OXL_TOOLS_VALUE_ERROR_H
#define OXL_TOOLS_VALUE_ERROR_H

#include "base/datum.h"

/* Attention masks hide scores under huge negative numbers. One below this is measured against
 * itself alone, or it would hide every other error too. */
enum { OXL_MASK_LEVEL = -5000 };

/* {0} means that nothing was measured. Two NaNs are equal, and so are two like infinities. */
typedef struct {
  bool measured;
  bool unlike; /* In kind, shape or class of element. Then only `relative` is set. */
  int64_t count, differing;
  int64_t not_finite;      /* Elements that differ, with NaN or an infinity on either side. */
  double largest, mean;    /* Absolute, over the other elements. */
  double norm;             /* The Euclidean norm of the difference, over that of what was wanted. */
  double scale, mean_size; /* The largest and the mean magnitude that was wanted. */
  /* `largest` over `scale`, or `mean` over `mean_size` if that is more. Infinite when the values
   * are unlike, when `not_finite` is not 0, and when texts differ. */
  double relative;
} oxl_value_error;

/* Floats of any two types can be compared, and so can integers. Containers count as the sum of
 * their items. */
oxl_value_error oxl_measure_error(const oxl_datum *got, const oxl_datum *want);

/* How far two like tensors differ at a flat index. Texts and complex numbers give 0 or 1. */
double oxl_element_gap(const oxl_tensor *got, const oxl_tensor *want, int64_t index);
/* The flat index at which two like tensors differ most; NaN and infinity come first. */
int64_t oxl_worst_element(const oxl_tensor *got, const oxl_tensor *want);

/* The largest finite number of a floating-point type. */
double oxl_largest_float(oxl_dtype dtype);

#endif
