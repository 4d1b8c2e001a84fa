/* Names and classes of the element types. */
#ifndef OXL_BASE_DTYPE_H
#define OXL_BASE_DTYPE_H

#include "kernels/dtype.h"
#include "onnxlab/data.h"

const char *oxl_short_dtype(oxl_dtype dtype); /* "f32", "bool"; "" for none. */
/* From either name, or "float", "double" or "half", in any letter case; else OXL_NO_DTYPE. */
oxl_dtype oxl_dtype_named(const char *text, size_t size);

bool oxl_dtype_is_valid(int64_t number);
int oxl_dtype_bits(oxl_dtype dtype); /* In a file, where narrow types are packed. */
bool oxl_dtype_is_float(oxl_dtype dtype);
bool oxl_dtype_is_integer(oxl_dtype dtype); /* Bool is not. */
bool oxl_dtype_is_unsigned(oxl_dtype dtype);
bool oxl_dtype_is_numeric(oxl_dtype dtype); /* Floats, integers and bool. */

/* The type of each half of a complex number; any other type is its own. */
static inline oxl_dtype oxl_dtype_part(oxl_dtype dtype) {
  return dtype == OXL_COMPLEX64 ? OXL_F32 : dtype == OXL_COMPLEX128 ? OXL_F64 : dtype;
}

#endif
