/* Element types, numbered as in ONNX, and the limit on a tensor's axes. */
#ifndef ONNXLAB_DTYPE_H
#define ONNXLAB_DTYPE_H

#include <stddef.h>

/* Kernels' parameters travel as bytes, so their enums must have one size everywhere. Compilers for
 * microcontrollers would shrink them. */
#if defined(__ARM_SIZEOF_MINIMAL_ENUM) && __ARM_SIZEOF_MINIMAL_ENUM < 4
#define OXL_32_BITS __attribute__((mode(SI)))
#else
#define OXL_32_BITS
#endif

enum { OXL_MAX_RANK = 10 };

/* In memory the 4-bit and 2-bit types take a whole byte each (integers sign-extended), a bool is
 * 0 or 1, and a string is a pointer. So moving data only ever needs the element's size. */
typedef enum OXL_32_BITS {
  OXL_NO_DTYPE = 0,
  OXL_F32 = 1,
  OXL_U8 = 2,
  OXL_I8 = 3,
  OXL_U16 = 4,
  OXL_I16 = 5,
  OXL_I32 = 6,
  OXL_I64 = 7,
  OXL_STRING = 8,
  OXL_BOOL = 9,
  OXL_F16 = 10,
  OXL_F64 = 11,
  OXL_U32 = 12,
  OXL_U64 = 13,
  OXL_COMPLEX64 = 14,
  OXL_COMPLEX128 = 15,
  OXL_BF16 = 16,
  OXL_F8E4M3FN = 17,
  OXL_F8E4M3FNUZ = 18,
  OXL_F8E5M2 = 19,
  OXL_F8E5M2FNUZ = 20,
  OXL_U4 = 21,
  OXL_I4 = 22,
  OXL_F4E2M1 = 23,
  OXL_F8E8M0 = 24,
  OXL_U2 = 25,
  OXL_I2 = 26,
  OXL_DTYPE_COUNT
} oxl_dtype;

static inline size_t oxl_dtype_size(oxl_dtype dtype) {
  switch (dtype) {
    case OXL_U16:
    case OXL_I16:
    case OXL_F16:
    case OXL_BF16: return 2;
    case OXL_F32:
    case OXL_I32:
    case OXL_U32: return 4;
    case OXL_I64:
    case OXL_U64:
    case OXL_F64:
    case OXL_COMPLEX64: return 8;
    case OXL_COMPLEX128: return 16;
    case OXL_STRING: return sizeof(void *);
    default: return 1;
  }
}

#endif
