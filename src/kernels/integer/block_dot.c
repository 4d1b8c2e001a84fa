/* Weights that are quantized in blocks, times rows that are too. A block's sum is exact. */
#include "kernels/block_panel.h"
#include "kernels/integer/dot.h"

enum { TILE_ROWS = 3 };

OXL_INLINE vf32 load_block(const float *x, int64_t left) {
  return left > 0 ? vf32_load_n(x, left) : (vf32){0};
}

/* Codes that share a word come out of it in `fields` rounds of four, so the bytes are dealt to
 * match. */
OXL_INLINE void round_block(const float *x, int64_t count, int64_t block, int8_t *bytes,
                            oxl_rounded_block *terms, const int bits) {
  const int fields = 8 / bits;
  vf32 top = {0}, poison = {0}, sum = {0};
  for (int64_t i = 0; i < count; i += VF32_LANES) {
    vf32 some = vf32_load_n(x + i, count - i);
    top = vf32_max(top, vf32_max(some, -some));
    poison += some * 0;
  }
  float largest = vf32_fold(top, vf32_max)[0], factor = largest > 0x1p-120F ? 127 / largest : 0;
  for (int64_t first = 0; first < block; first += 16) {
    int8_t in_order[16];
    OXL_UNROLL for (int64_t i = 0; i < 16; i += VF32_LANES) {
      int64_t at = oxl_min(first + i, count);
      vf32 steps = load_block(x + at, count - at) * factor + 0x1.8p23F;
      sum += steps - 0x1.8p23F;
      vu32_store_bytes(in_order + i, (vu32)steps, VF32_LANES);
    }
    OXL_EACH (i, 16)
      bytes[first + i] = in_order[i / (4 * fields) * 4 * fields + i % 4 * fields + i / 4 % fields];
  }
  terms->scale = largest / 127 + vf32_fold(poison, vf32_add)[0];
  terms->sum = vf32_fold(sum, vf32_add)[0];
}

OXL_INTEGER_KERNEL(round_blocks) {
  const oxl_round_blocks_params *p = params;
  const oxl_block_format *f = &p->format;
  for (int64_t row = oxl_split_begin(p->rows, task); row < oxl_split_end(p->rows, task); row++)
    for (int64_t block = 0, k = 0; block < f->blocks; block++, k += f->block) {
      int8_t *to = (int8_t *)operands[0] + (row * f->blocks + block) * oxl_rounded_block_size(f);
      OXL_WITH_BITS(f->bits, round_block, (float *)operands[1] + row * p->k + k,
                    oxl_min(f->block, p->k - k), f->block, to, (void *)(to + f->block));
    }
}

/* Products of up to four bits by eight cannot overflow the 16-bit sums of pairs. */
OXL_INLINE vu32 dot_codes(vu32 sums, vu32 codes, const void *four_bytes, const int bits) {
  uint32_t quad;
  memcpy(&quad, four_bytes, sizeof quad);
  vu32 bytes = vu32_splat(quad);
#if !HAS_QUAD_DOT && defined(OXL_BUILD_AVX512)
  if (bits < 8)
    return dot_pairs(sums, (vu32)_mm512_maddubs_epi16((__m512i)codes, (__m512i)bytes),
                     vu32_splat(0x10001));
#elif !HAS_QUAD_DOT && defined(OXL_BUILD_AVX2)
  if (bits < 8)
    return dot_pairs(sums, (vu32)_mm256_maddubs_epi16((__m256i)codes, (__m256i)bytes),
                     vu32_splat(0x10001));
#elif defined(OXL_BUILD_NEONDOT)
  if (bits < 8) return dot_staged(sums, four_bytes, codes);
#elif defined(__aarch64__)
  if (bits < 8) {
    int8x16_t a = (int8x16_t)codes, b = (int8x16_t)bytes;
    int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
    return (vu32)vpadalq_s16((vi32)sums, pairs);
  }
#endif
  (void)bits;
  return dot_quads(sums, codes, bytes);
}

#define EACH_SUM     \
  OXL_EACH (r, rows) \
    OXL_EACH (v, vectors)

OXL_INLINE void multiply_tile(const oxl_block_panel *panel, const int8_t *a, oxl_plane out,
                              int64_t first, const int rows, const int vectors, const int bits) {
  const oxl_block_panel p = *panel;
  const int64_t size = oxl_rounded_block_size(&p.format), pitch = size * p.format.blocks;
  const uint32_t mask = ((1U << bits) - 1) * 0x01010101U;
  vf32 totals[TILE_ROWS][VF32_PANEL_VECTORS] = {{{0}}};
  for (int64_t block = 0; block < p.format.blocks; block++, a += sizeof(oxl_rounded_block)) {
    const vf32 *scales = oxl_block_at(&p, block) + first;
    const vu32 *codes = oxl_block_codes(&p, scales);
    vu32 sums[TILE_ROWS][VF32_PANEL_VECTORS] = {{{0}}};
    for (const int8_t *end = a + p.format.block; a < end; codes += p.vectors) {
      vu32 words[VF32_PANEL_VECTORS];
      OXL_EACH (v, vectors) words[v] = rows == 1 ? oxl_streamed(codes + v) : codes[v];
      OXL_EACH (field, 8 / bits) {
        EACH_SUM {
          sums[r][v] = dot_codes(sums[r][v], words[v] >> field * bits & mask, a + r * pitch, bits);
        }
        a += 4;
      }
    }
    EACH_SUM {
      const oxl_rounded_block *terms = (const void *)(a + r * pitch);
      vf32 sum = vf32_fma(oxl_block_zero(&p, scales + v, bits), vf32_splat(-terms->sum),
                          vf32_of_ints(sums[r][v]));
      totals[r][v] = vf32_fma(sum, (vf32)oxl_streamed(scales + v) * terms->scale, totals[r][v]);
    }
  }
  EACH_SUM {
    int64_t col = (first + v) * VF32_LANES;
    vf32_store_n((float *)out.data + r * out.row_stride + col, totals[r][v], p.cols - col);
  }
}

OXL_INLINE void multiply_panel(const oxl_block_panel *p, const int8_t *a, int64_t pitch,
                               oxl_plane out, int64_t rows, const int bits) {
  for (int64_t row = 0; row < rows;) {
    oxl_plane to = oxl_plane_at(out, row, 0, sizeof(float));
    bool whole = p->vectors == VF32_PANEL_VECTORS, tall = whole && rows - row >= TILE_ROWS;
    if (tall)
      multiply_tile(p, a + row * pitch, to, 0, TILE_ROWS, VF32_PANEL_VECTORS, bits);
    else if (whole)
      multiply_tile(p, a + row * pitch, to, 0, 1, VF32_PANEL_VECTORS, bits);
    else
      for (int64_t v = 0; v < p->vectors; v++) multiply_tile(p, a + row * pitch, to, v, 1, 1, bits);
    row += tall ? TILE_ROWS : 1;
  }
}

OXL_INTEGER_KERNEL(block_dot) {
  const oxl_block_gemm_params *p = params;
  const oxl_gemm_params *g = &p->gemm;
  oxl_gemm_part part = oxl_gemm_part_of(g, task);
  oxl_plane planes[OXL_MAX_LEAVES];
  oxl_epilogue_planes(&g->epilogue, &g->batch, 0, operands + OXL_GEMM_OWN_OPERANDS, planes);
  int64_t pitch = p->format.blocks * oxl_rounded_block_size(&p->format);
  for (int64_t col = part.col; col < part.col_end; col += PANEL_WIDTH) {
    oxl_block_panel b = oxl_block_panel_at(&p->format, operands, col, part.col_end);
    OXL_WITH_BITS(p->format.bits, multiply_panel, &b, (int8_t *)operands[0] + part.row * pitch,
                  pitch, oxl_plane_at(planes[0], part.row, col, sizeof(float)), part.rows);
    oxl_run_epilogue_formula(&g->epilogue, planes, part.row, col, part.rows, b.cols, scratch);
  }
}
