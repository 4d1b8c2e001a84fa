#include <string.h>

#include "kernels/convert.h"
#include "kernels/lean.h"

OXL_KERNEL(lean_pack) {
  const oxl_lean_pack_params *p = params;
  const oxl_dtype packed = (oxl_dtype)p->to, dtype = (oxl_dtype)p->from;
  const bool bytes = dtype == OXL_U8 || dtype == OXL_I8;
  const int64_t size = (int64_t)oxl_dtype_size(dtype), run = p->dims[3];
  uint8_t *to = operands[0];
  (void)task;
  for (int64_t row = 0; row < p->dims[0] * p->dims[1] * p->dims[2]; row++) {
    int64_t start = oxl_grid_offset(row, 3, p->dims, p->strides);
    for (int64_t i = 0; i < run; i++, to += oxl_dtype_size(packed)) {
      const uint8_t *from = (const uint8_t *)operands[1] + (start + i * p->strides[3]) * size;
      if (bytes)
        *to = *from ^ (dtype == OXL_U8 ? 0x80 : 0);
      else
        oxl_convert(packed, to, dtype, from, 1);
    }
  }
  if (bytes) memset(to, 0, OXL_LEAN_SPARE);
}
