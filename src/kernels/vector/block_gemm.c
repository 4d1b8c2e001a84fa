#include "kernels/block_panel.h"

/* The lowest code of each lane. */
OXL_INLINE vf32 decode(vu32 word, const int bits) {
#ifdef OXL_BUILD_AVX512
  const vu32 numbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  if (bits <= 4) /* A permutation reads only four bits, which saves masking them. */
    return _mm512_permutexvar_ps((__m512i)word, vf32_of_ints(numbers & ((1U << bits) - 1)));
#endif
  return vf32_of_ints(word & ((1U << bits) - 1));
}

/* ---- Few rows: each meets the codes, and a block's scale and zero point apply to its sum ---- */

/* Copies a row, filled up to whole blocks, and follows it with the sum of each block. */
static void stage_row(const oxl_block_format *f, const float *a, int64_t k, float *row) {
  float *sums = row + f->blocks * f->block;
  memcpy(row, a, (size_t)k * sizeof(float));
  memset(row + k, 0, (size_t)(sums - row - k) * sizeof(float));
  for (int64_t block = 0; block < f->blocks; block++) {
    vf32 sum = {0};
    for (int64_t i = 0; i < f->block; i += VF32_LANES, row += VF32_LANES) sum += vf32_load(row);
    sums[block] = vf32_fold(sum, vf32_add)[0];
  }
}

#define EACH_VECTOR OXL_UNROLL for (int v = 0; v < vectors; v++)

OXL_INLINE void multiply_row(const oxl_block_panel *p, const float *a, int64_t first, float *out,
                             const int vectors, const int bits) {
  const oxl_block_format *f = &p->format;
  const float *a_sums = a + f->blocks * f->block;
  vf32 totals[VF32_PANEL_VECTORS] = {{0}};
  for (int64_t block = 0, words = oxl_block_words(f); block < f->blocks; block++) {
    const vf32 *scales = oxl_block_at(p, block) + first;
    const vu32 *codes = oxl_block_codes(p, scales);
    vf32 sums[2][VF32_PANEL_VECTORS] = {{{0}}}; /* Two sets hide the latency. */
    for (int64_t word = 0; word < words; word++, codes += p->vectors, a += 32 / bits) EACH_VECTOR {
        vu32 some = oxl_streamed(codes + v);
        OXL_EACH (i, 32 / bits)
          sums[i % 2][v] =
              vf32_fma(vf32_splat(a[i]), decode(some >> i * bits, bits), sums[i % 2][v]);
      }
    EACH_VECTOR {
      vf32 sum = sums[0][v] + sums[1][v] - oxl_block_zero(p, scales + v, bits) * a_sums[block];
      totals[v] = vf32_fma(sum, (vf32)oxl_streamed(scales + v), totals[v]);
    }
  }
  EACH_VECTOR {
    int64_t col = (first + v) * VF32_LANES;
    vf32_store_n(out + col, totals[v], p->cols - col);
  }
}

OXL_INLINE void multiply_panel_row(const oxl_block_panel *p, const float *a, float *out,
                                   const int bits) {
  if (p->vectors == VF32_PANEL_VECTORS)
    multiply_row(p, a, 0, out, VF32_PANEL_VECTORS, bits);
  else
    for (int64_t v = 0; v < p->vectors; v++) multiply_row(p, a, v, out, 1, bits);
}

/* ---- More rows: a part of the panel becomes floats, for the float product ---- */

/* Writes whole words, so up to 15 rows past `end`. */
OXL_INLINE void expand_codes(oxl_block_panel p, int64_t begin, int64_t end, vf32 *out,
                             const int bits) {
  const int per_word = 32 / bits, shift = __builtin_ctzll((uint64_t)p.format.block);
  for (int64_t k = begin; k < end; k += per_word, out += per_word * p.vectors)
    for (int64_t v = 0; v < p.vectors; v++) {
      const vf32 *scales = oxl_block_at(&p, k >> shift) + v;
      vu32 word = oxl_streamed(oxl_block_codes(&p, scales) +
                               (k & (p.format.block - 1)) / per_word * p.vectors);
      if (p.groups) {
        for (int64_t i = 0; i < oxl_min(per_word, end - k); i++, word >>= bits) {
          scales = oxl_block_at(&p, p.groups[k + i]) + v;
          out[i * p.vectors + v] =
              (decode(word, bits) - oxl_block_zero(&p, scales, bits)) * *scales;
        }
        continue;
      }
      vf32 scale = *scales, zero = oxl_block_zero(&p, scales, bits);
      OXL_UNROLL for (int i = 0; i < per_word; i++) out[i * p.vectors + v] =
          (decode(word >> i * bits, bits) - zero) * scale;
    }
}

static const void *expand(const void *panel, int64_t begin, int64_t end, vf32 *out) {
  const oxl_block_panel *p = panel;
  OXL_WITH_BITS(p->format.bits, expand_codes, *p, begin, end, out);
  return oxl_block_at(p, end / p->format.block);
}

OXL_KERNEL(block_gemm) {
  const oxl_block_gemm_params *p = params;
  const oxl_gemm_params *g = &p->gemm;
  const oxl_block_format *f = &p->format;
  oxl_gemm_part part = oxl_gemm_part_of(g, task);
  oxl_plane planes[OXL_MAX_LEAVES];
  oxl_epilogue_planes(&g->epilogue, &g->batch, 0, operands + OXL_GEMM_OWN_OPERANDS, planes);
  float *a = (float *)operands[0] + part.row * g->k, *staged = scratch;
  int64_t staged_pitch = f->blocks * (f->block + 1);
  for (int64_t row = 0; !p->depth && row < part.rows; row++)
    stage_row(f, a + row * g->k, g->k, staged + row * staged_pitch);
  for (int64_t col = part.col; col < part.col_end; col += PANEL_WIDTH) {
    oxl_block_panel b = oxl_block_panel_at(f, operands, col, part.col_end);
    oxl_plane out = oxl_plane_at(planes[0], part.row, col, sizeof(float));
    if (p->depth)
      oxl_multiply_expanded(&(oxl_expansion){expand, &b, g->k, p->depth, b.cols, f->bits, scratch},
                            a, out, part.rows);
    for (int64_t row = 0; !p->depth && row < part.rows; row++)
      OXL_WITH_BITS(f->bits, multiply_panel_row, &b, staged + row * staged_pitch,
                    (float *)out.data + row * out.row_stride);
    oxl_run_epilogue_formula(&g->epilogue, planes, part.row, col, part.rows, b.cols,
                             (char *)scratch + p->own_scratch);
  }
}
