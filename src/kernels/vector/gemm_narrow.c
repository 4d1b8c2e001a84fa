/* Too few columns to fill a vector, so the vectors run along K. */
#include "kernels/gemm.h"
#include "kernels/simd.h"

enum { ROWS = VF32_LANES / 2 < 4 ? VF32_LANES / 2 : 4, MOST_COLUMNS = VF32_LANES / ROWS };

OXL_INLINE void add_products(vf32 *sums, const float *const *a, int64_t at, const float *b,
                             int64_t k, int64_t lanes, const int cols) {
  OXL_EACH (c, cols) {
    vf32 weights = vf32_load_n(b + c * k, lanes);
    OXL_EACH (r, ROWS)
      sums[c * ROWS + r] = vf32_fma(vf32_load_n(a[r] + at, lanes), weights, sums[c * ROWS + r]);
  }
}

/* Lane c * ROWS + r gets the product of row r with column c. */
OXL_INLINE vf32 multiply_tile(const oxl_narrow_gemm_params *p, const float *const *a,
                              const int32_t *offsets, const float *b, const int cols) {
  vf32 sums[VF32_LANES];
  const int64_t k = p->gemm.k, run = p->run;
  OXL_EACH (i, VF32_LANES) sums[i] = (vf32){0};
  for (const float *end = b + k; b < end; b += run) {
    int64_t start = *offsets++, i = 0;
    for (; run - i >= VF32_LANES; i += VF32_LANES)
      add_products(sums, a, start + i, b + i, k, VF32_LANES, cols);
    if (i < run) add_products(sums, a, start + i, b + i, k, run - i, cols);
  }
  return vf32_sums(sums);
}

OXL_INLINE void finish_tile(const oxl_epilogue *e, const oxl_plane *planes, vf32 sums, int64_t row,
                            int64_t rows, int64_t col, int64_t cols) {
  for (int64_t r = 0; r < rows; r++)
    for (int64_t c = 0; c < cols; c++) {
      float sum = sums[c * ROWS + r];
      for (int i = 1; i <= e->addend_count; i++)
        sum += *(const float *)oxl_plane_at(planes[i], row + r, col + c, sizeof(float)).data;
      if (e->clamps) sum = sum < e->low ? e->low : sum;
      if (e->clamps) sum = sum > e->high ? e->high : sum;
      *(float *)oxl_plane_at(planes[0], row + r, col + c, sizeof(float)).data = sum;
    }
}

OXL_KERNEL(narrow_gemm) {
  const oxl_narrow_gemm_params *p = params;
  const oxl_gemm_params *g = &p->gemm;
  oxl_gemm_part part = oxl_gemm_part_of(g, task);
  oxl_plane planes[OXL_MAX_ADDENDS + OXL_MAX_LEAVES];
  oxl_epilogue_planes(&g->epilogue, &g->batch, part.matrix, operands + OXL_GEMM_OWN_OPERANDS,
                      planes);
  const void **rows = scratch;
  oxl_locate_rows(g, &part, operands[0], sizeof(float), rows);
  for (int64_t row = 0; row < part.rows; row += ROWS) {
    const float *a[ROWS];
    OXL_EACH (r, ROWS) a[r] = rows[oxl_min(row + r, part.rows - 1)];
    for (int64_t col = part.col; col < part.col_end; col += MOST_COLUMNS) {
      const float *b = (const float *)operands[2] + (part.matrix * g->cols.count + col) * g->k;
      int64_t cols = oxl_min(MOST_COLUMNS, part.col_end - col);
      vf32 sums = cols == 1              ? multiply_tile(p, a, operands[1], b, 1)
                  : cols == MOST_COLUMNS ? multiply_tile(p, a, operands[1], b, MOST_COLUMNS)
                  : cols == 2            ? multiply_tile(p, a, operands[1], b, 2)
                                         : multiply_tile(p, a, operands[1], b, MOST_COLUMNS - 1);
      finish_tile(&g->epilogue, planes, sums, part.row + row, oxl_min(ROWS, part.rows - row), col,
                  cols);
    }
  }
  oxl_run_epilogue_formula(&g->epilogue, planes, part.row, part.col, part.rows,
                           part.col_end - part.col, (char *)scratch + OXL_GEMM_OWN_SCRATCH);
}
