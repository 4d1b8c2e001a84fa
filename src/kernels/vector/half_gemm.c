#include "kernels/half_gemm.h"

#include "kernels/convert.h"
#include "kernels/expanded_gemm.h"

enum { PACKED_ROWS = 32, WIDEST_PANEL = 64, SETS = 4, HALVES_PER_LINE = 32 };

typedef uint16_t vu16_narrow __attribute__((vector_size(VF32_LANES * 2)));

OXL_KERNEL(pack_halves) {
  const oxl_pack_halves_params *p = params;
  oxl_dtype given = (oxl_dtype)p->given_type;
  int64_t size = given == OXL_F32 ? 4 : 2;
  oxl_plane from = {operands[1], p->k_stride, p->n_stride};
  for (int64_t i = oxl_split_begin(p->panels, task); i < oxl_split_end(p->panels, task); i++) {
    int64_t col = i * p->width, cols = oxl_min(p->width, p->n - col);
    int64_t pitch = oxl_round_up(cols, p->lanes);
    float tile[PACKED_ROWS * WIDEST_PANEL] = {0};
    for (int64_t k = 0; k < p->k; k += PACKED_ROWS) {
      int64_t rows = oxl_min(PACKED_ROWS, p->k - k);
      oxl_copy_plane((oxl_plane){(char *)tile, pitch, 1}, oxl_plane_at(from, k, col, size), rows,
                     cols, size);
      oxl_convert((oxl_dtype)p->type, (uint16_t *)operands[0] + col * p->k + k * pitch, given, tile,
                  rows * pitch);
    }
  }
}

OXL_INLINE vf32 widen(const uint16_t *halves, const oxl_dtype type) {
#if defined(OXL_BUILD_AVX512)
  __m256i x = _mm256_loadu_si256((const void *)halves);
  return type == OXL_F16 ? (vf32)_mm512_cvtph_ps(x) : (vf32)((vu32)_mm512_cvtepu16_epi32(x) << 16);
#elif defined(OXL_BUILD_AVX2)
  __m128i x = _mm_loadu_si128((const void *)halves);
  return type == OXL_F16 ? (vf32)_mm256_cvtph_ps(x) : (vf32)((vu32)_mm256_cvtepu16_epi32(x) << 16);
#elif defined(__aarch64__)
  uint16x4_t x = vld1_u16(halves);
  return type == OXL_F16 ? (vf32)vcvt_f32_f16((float16x4_t)x) : (vf32)vshll_n_u16(x, 16);
#else
  vu16_narrow narrow;
  memcpy(&narrow, halves, sizeof narrow);
  vu32 x = __builtin_convertvector(narrow, vu32), size = x & 0x7fff;
  if (type == OXL_BF16) return (vf32)(x << 16);
  vu32 normal = (size << 13) + (112 << 23) + ((vu32)((vi32)size >= 0x7c00) & 112 << 23);
  vf32 y = vf32_select((vi32)size < 0x400, vf32_of_ints(size) * 0x1p-24F, (vf32)normal);
  return (vf32)((vu32)y | (x ^ size) << 16);
#endif
}

typedef struct {
  const uint16_t *halves;
  int64_t cols, pitch;
  oxl_dtype type;
} panel;

/* Several sets of sums hide the latency. They add up as those of the float32 product do. */
OXL_INLINE void multiply_row(const panel *p, const float *a, int64_t depth, int64_t col, float *out,
                             const int vectors, const oxl_dtype type) {
  const uint16_t *b = p->halves + col;
  const int64_t pitch = p->pitch, lanes = VF32_LANES;
  vf32 sums[SETS][VF32_PANEL_VECTORS] = {{{0}}};
  int64_t k = 0;
  for (; k + SETS <= depth; k += SETS, b += SETS * pitch)
    OXL_EACH (s, SETS)
      OXL_EACH (v, vectors) {
        if ((s * vectors + v) * VF32_LANES % HALVES_PER_LINE == 0)
          __builtin_prefetch((const char *)(b + s * pitch + v * lanes) + OXL_STREAM_AHEAD);
        sums[s][v] =
            vf32_fma(vf32_splat(a[k + s]), widen(b + s * pitch + v * lanes, type), sums[s][v]);
      }
  OXL_EACH (v, vectors) {
    vf32 sum = sums[0][v] + sums[1][v] + (sums[2][v] + sums[3][v]);
    for (int64_t i = 0; k + i < depth; i++)
      sum = vf32_fma(vf32_splat(a[k + i]), widen(b + i * pitch + v * lanes, type), sum);
    vf32_store_n(out + col + v * lanes, sum, p->cols - col - v * lanes);
  }
}

OXL_INLINE void multiply_panel_row(const panel *p, const float *a, int64_t depth, float *out,
                                   const oxl_dtype type) {
  if (p->pitch == PANEL_WIDTH)
    multiply_row(p, a, depth, 0, out, VF32_PANEL_VECTORS, type);
  else
    for (int64_t col = 0; col < p->cols; col += VF32_LANES)
      multiply_row(p, a, depth, col, out, 1, type);
}

static const void *expand(const void *source, int64_t begin, int64_t end, vf32 *out) {
  const panel p = *(const panel *)source;
  for (int64_t i = begin * p.pitch; i < end * p.pitch; i += VF32_LANES)
    *out++ = p.type == OXL_F16 ? widen(p.halves + i, OXL_F16) : widen(p.halves + i, OXL_BF16);
  return p.halves + end * p.pitch;
}

OXL_KERNEL(half_gemm) {
  const oxl_half_gemm_params *p = params;
  const oxl_gemm_params *g = &p->gemm;
  oxl_gemm_part part = oxl_gemm_part_of(g, task);
  oxl_plane planes[OXL_MAX_LEAVES];
  oxl_epilogue_planes(&g->epilogue, &g->batch, 0, operands + OXL_GEMM_OWN_OPERANDS, planes);
  float *a = (float *)operands[0] + part.row * g->k;
  for (int64_t col = part.col; col < part.col_end; col += PANEL_WIDTH) {
    int64_t cols = oxl_min(PANEL_WIDTH, part.col_end - col);
    panel b = {(uint16_t *)operands[2] + col * g->k, cols, oxl_round_up(cols, VF32_LANES), p->type};
    oxl_plane out = oxl_plane_at(planes[0], part.row, col, sizeof(float));
    if (p->depth)
      oxl_multiply_expanded(&(oxl_expansion){expand, &b, g->k, p->depth, cols, 16, scratch}, a, out,
                            part.rows);
    else if (p->type == OXL_F16)
      multiply_panel_row(&b, a, g->k, (float *)out.data, OXL_F16);
    else
      multiply_panel_row(&b, a, g->k, (float *)out.data, OXL_BF16);
    oxl_run_epilogue_formula(&g->epilogue, planes, part.row, col, part.rows, cols,
                             (char *)scratch + p->own_scratch);
  }
}
