#ifndef OXL_BASE_SHAPE_H
#define OXL_BASE_SHAPE_H

#include "base/cstring.h"
#include "kernels/kernel.h"

/* No tensor has more elements, so that sizes in bytes and strides never overflow. */
#define OXL_MAX_ELEMENTS ((int64_t)1 << 40)

/* OXL_SHAPE(2, 3) */
#define OXL_SHAPE(...) ((oxl_shape){OXL_COUNT(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})

/* Refuses negative sizes and shapes past the limits. */
oxl_status oxl_shape_check(const oxl_shape *shape, oxl_error *err);
bool oxl_shape_equal(const oxl_shape *a, const oxl_shape *b);

/* The product of dims[begin..end) of a shape that passed the check. */
static inline int64_t oxl_shape_span(const oxl_shape *shape, int begin, int end) {
  uint64_t count = 1;
  for (int i = begin; i < end; i++) count *= (uint64_t)shape->dims[i];
  return (int64_t)count;
}

static inline int64_t oxl_shape_count(const oxl_shape *shape) {
  return oxl_shape_span(shape, 0, shape->rank);
}

oxl_label oxl_shape_label(const oxl_shape *shape); /* "[1,3,224,224]" */

#endif
