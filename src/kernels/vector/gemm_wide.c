/* The matrix product for 8-byte numbers. B is not packed beforehand, so each task copies it to its
 * scratch a block at a time. */
#include "kernels/gemm.h"
#include "kernels/simd.h"

typedef uint64_t vu64 __attribute__((vector_size(sizeof(vf32))));

enum {
  LANES = VF32_LANES / 2,
  VECTORS = VF32_PANEL_VECTORS,
  WIDTH = VECTORS * LANES,
  ROWS = VF32_REGISTERS == 32 ? 6 : 4,
  DEPTH = OXL_GEMM_WIDE_SCRATCH / (32 * 8)
};

typedef struct {
  const char *a[ROWS];
  const int32_t *offsets;
  const vu64 *b;
  int64_t k_begin, k_end;
  vu64 sums[ROWS][VECTORS];
} tile;

#define EACH_SUM \
  OXL_UNROLL for (int r = 0; r < ROWS; r++) OXL_UNROLL for (int v = 0; v < VECTORS; v++)

OXL_INLINE void add_products(tile *t, const bool is_float) {
  vu64 sums[ROWS][VECTORS];
  EACH_SUM sums[r][v] = t->sums[r][v];
  const vu64 *b = t->b;
  for (int64_t k = t->k_begin; k < t->k_end; k++, b += VECTORS) {
    int64_t at = (t->offsets ? t->offsets[k] : k) * 8;
    EACH_SUM {
      uint64_t bits;
      memcpy(&bits, t->a[r] + at, sizeof bits);
      vu64 a = bits + (vu64){0};
      sums[r][v] =
          is_float ? (vu64)vf64_fma((vf64)a, (vf64)b[v], (vf64)sums[r][v]) : a * b[v] + sums[r][v];
    }
  }
  EACH_SUM t->sums[r][v] = sums[r][v];
}

OXL_INLINE void multiply(const oxl_gemm_params *p, void *const *operands, int64_t task, vu64 *block,
                         const bool is_float) {
  const oxl_batch *batch = &p->batch;
  const oxl_batch_strides *out = &p->epilogue.strides[0];
  const int64_t n = p->cols.count, matrix = task / oxl_split_tasks(p->rows);
  const int64_t first = oxl_split_begin(p->rows, task % oxl_split_tasks(p->rows));
  const int64_t count = oxl_min(p->rows.per_task, p->rows.count - first);
  const char *a =
      (char *)operands[0] + 8 * oxl_grid_offset(matrix, batch->rank, batch->dims, p->a_batch);
  char *b = (char *)operands[2] + 8 * oxl_grid_offset(matrix, batch->rank, batch->dims, p->b_batch);
  char *y = (char *)operands[3] + 8 * oxl_grid_offset(matrix, batch->rank, batch->dims, out->batch);
  tile t = {.offsets = operands[1], .b = block};
  const oxl_plane sums = {(char *)t.sums, WIDTH, 1};
  for (int64_t col = 0; col < n; col += WIDTH)
    for (t.k_begin = 0; t.k_begin < oxl_max(1, p->k); t.k_begin += DEPTH) {
      int64_t cols = oxl_min(WIDTH, n - col);
      t.k_end = oxl_min(p->k, t.k_begin + DEPTH);
      if (cols < WIDTH) memset(block, 0, (size_t)(t.k_end - t.k_begin) * WIDTH * 8);
      oxl_copy_plane((oxl_plane){(char *)block, WIDTH, 1},
                     oxl_plane_at((oxl_plane){b, n, 1}, t.k_begin, col, 8), t.k_end - t.k_begin,
                     cols, 8);
      for (int64_t row = first; row < first + count; row += ROWS) {
        int64_t rows = oxl_min(ROWS, first + count - row); /* Spare rows repeat the last. */
        for (int r = 0; r < ROWS; r++)
          t.a[r] = a + 8 * oxl_grid_offset(row + oxl_min(r, rows - 1), p->a_rows.rank,
                                           p->a_rows.dims, p->a_rows.strides);
        oxl_plane result = oxl_plane_at((oxl_plane){y, out->row, 1}, row, col, 8);
        memset(t.sums, 0, sizeof t.sums);
        if (t.k_begin) oxl_copy_plane(sums, result, rows, cols, 8);
        add_products(&t, is_float);
        oxl_copy_plane(result, sums, rows, cols, 8);
      }
    }
}

OXL_KERNEL(gemm_f64) { multiply(params, operands, task, scratch, true); }
OXL_KERNEL(gemm_i64) { multiply(params, operands, task, scratch, false); }
