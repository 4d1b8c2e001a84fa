/* Element types, and how a string is stored. */
#ifndef OXL_KERNELS_DTYPE_H
#define OXL_KERNELS_DTYPE_H

#include "onnxlab/dtype.h"

/* What a string element points to. The empty string is NULL. */
typedef struct {
  size_t size;
  unsigned char data[];
} oxl_stored_string;

#endif
