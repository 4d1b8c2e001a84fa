#include <string.h>

#include "kernels/block_gemm.h"
#include "kernels/convert.h"

static float element(const char *floats, oxl_dtype dtype, int64_t index) {
  float value;
  oxl_convert(OXL_F32, &value, dtype, floats + (size_t)index * oxl_dtype_size(dtype), 1);
  return value;
}

static float zero_point(const oxl_pack_blocks_params *p, const void *zeros, int64_t col,
                        int64_t block) {
  const oxl_block_format *f = &p->format;
  if (p->zero_type != OXL_U8)
    return element(zeros, (oxl_dtype)p->zero_type, col * f->blocks + block);
  int64_t bit = col * oxl_round_up(f->blocks * f->bits, 8) + block * f->bits;
  return (float)(((const uint8_t *)zeros)[bit / 8] >> bit % 8 & ((1 << f->bits) - 1));
}

OXL_KERNEL(pack_blocks) {
  const oxl_pack_blocks_params *p = params;
  const oxl_block_format *f = &p->format;
  int64_t rows = oxl_block_panel_rows(f), words = oxl_block_words(f);
  for (int64_t i = oxl_split_begin(p->panels, task); i < oxl_split_end(p->panels, task); i++) {
    int64_t first = i * p->width, cols = oxl_min(p->width, p->n - first);
    int64_t pitch = oxl_round_up(cols, p->lanes);
    float *panel = (float *)operands[0] + first * rows;
    if (cols < pitch) memset(panel, 0, (size_t)(rows * pitch) * sizeof(float));
    for (int64_t block = 0; block < f->blocks; block++, panel += (f->terms + words) * pitch)
      for (int64_t c = 0; c < cols; c++) {
        int64_t index = (first + c) * f->blocks + block;
        const uint8_t *codes = (const uint8_t *)operands[1] + index * words * 4;
        panel[c] = element(operands[2], (oxl_dtype)p->scale_type, index);
        if (operands[3]) panel[pitch + c] = zero_point(p, operands[3], first + c, block);
        for (int64_t word = 0; word < words; word++)
          memcpy(panel + (f->terms + word) * pitch + c, codes + word * 4, 4);
      }
  }
}
