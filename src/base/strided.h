/* Copying elements that do not lie in row-major order. */
#ifndef OXL_BASE_STRIDED_H
#define OXL_BASE_STRIDED_H

#include "base/tensor.h"

/* A new tensor of the type and shape of `from`, whose data is its first element. Strides count
 * elements, and may be zero or negative. */
oxl_status oxl_tensor_from_strides(oxl_tensor *out, const oxl_tensor *from, const int64_t *strides,
                                   oxl_error *err);

#endif
