/* Dense row-major tensors: what onnxlab/data.h leaves out. */
#ifndef OXL_BASE_TENSOR_H
#define OXL_BASE_TENSOR_H

#include "base/dtype.h"
#include "base/memory.h"
#include "base/shape.h"

bool oxl_tensor_is_sole_owner(const oxl_tensor *tensor);
/* Each adds or drops one reference. The second accepts NULL. */
void oxl_storage_hold(oxl_storage *storage);
void oxl_storage_release(oxl_storage *storage);

/* One element of any numeric type. */
double oxl_tensor_double(const oxl_tensor *tensor, int64_t index);
int64_t oxl_tensor_int(const oxl_tensor *tensor, int64_t index);
/* Many at once. A complex number counts as two. */
void oxl_tensor_read(const oxl_tensor *tensor, int64_t first, int64_t count, double *numbers);
void oxl_tensor_write(const oxl_tensor *tensor, int64_t first, int64_t count,
                      const double *numbers);

#endif
