/* NumPy's .npy format, versions 1 to 3. Errors do not name the file. */
#ifndef OXL_FORMATS_NPY_H
#define OXL_FORMATS_NPY_H

#include "base/tensor.h"
#include "base/text.h"

#define OXL_NPY_MAGIC "\x93NUMPY"

/* Bytes that arrive in order, so that an array is unpacked straight into its tensor. */
typedef struct {
  oxl_status (*read)(void *context, void *out, size_t size, oxl_error *err);
  void *context;
  uint64_t size; /* No more than this is asked for. */
} oxl_npy_source;

oxl_status oxl_npy_read(oxl_npy_source source, oxl_tensor *tensor, oxl_error *err);
oxl_status oxl_npy_parse(oxl_bytes bytes, oxl_tensor *tensor, oxl_error *err);
/* Gives a tensor that borrows from the bytes; false unless they are a sound array of numbers that
 * lie as ours do. */
bool oxl_npy_borrow(oxl_bytes bytes, oxl_tensor *tensor);

/* A file is `head` followed by `body`, which may borrow from the tensor that was encoded. */
typedef struct {
  oxl_text head;
  oxl_tensor body;
} oxl_npy_image;

/* A type that NumPy lacks is widened to float32, int8 or uint8. Free the image either way. */
oxl_status oxl_npy_encode(const oxl_tensor *tensor, oxl_npy_image *image, oxl_error *err);
void oxl_npy_image_free(oxl_npy_image *image);

#endif
