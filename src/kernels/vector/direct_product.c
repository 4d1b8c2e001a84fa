#include "kernels/direct_product.h"

#include "kernels/simd.h"

enum {
  TILE_ROWS = 6,
  TILE_VECTORS = VF32_PANEL_VECTORS,
  TILE_WIDTH = TILE_VECTORS * VF32_LANES,
  DOTS_AT_ONCE = 4,
  SHORT_COLUMN = 256,
  COLUMNS_AHEAD = 32,
  STREAMS = 16 /* How many far-apart rows of B the processor can fetch ahead in. */
};

OXL_INLINE float *at(oxl_plane plane, int64_t row, int64_t col) {
  return (float *)oxl_plane_at(plane, row, col, sizeof(float)).data;
}

/* ---- B's columns are adjacent: its rows are weighed and added up. ---- */

typedef struct {
  oxl_plane out, a, b;
  int64_t rows, k, cols;
  bool accumulate;
} strip;

#define OVER_TILE \
  OXL_UNROLL for (int r = 0; r < rows; r++) OXL_UNROLL for (int v = 0; v < vectors; v++)

OXL_INLINE void weigh_tile(const strip *s, int64_t row, const int rows, const int vectors,
                           int64_t lanes) {
  vf32 sums[TILE_ROWS][TILE_VECTORS], terms[TILE_VECTORS];
  const float *a = at(s->a, row, 0), *b = at(s->b, 0, 0);
  float *out = at(s->out, row, 0);
  const int64_t a_row = s->a.row_stride, a_col = s->a.col_stride, b_row = s->b.row_stride;
  const int64_t out_row = s->out.row_stride, width = VF32_LANES;
  OVER_TILE sums[r][v] = (vf32){0};
  for (int64_t k = 0, depth = s->k; k < depth; k++) {
    OXL_UNROLL for (int v = 0; v < vectors; v++) terms[v] =
        vf32_load_n(b + k * b_row + v * width, lanes);
    OVER_TILE sums[r][v] = vf32_fma(vf32_splat(a[r * a_row + k * a_col]), terms[v], sums[r][v]);
  }
  if (s->accumulate) OVER_TILE sums[r][v] += vf32_load_n(out + r * out_row + v * width, lanes);
  OVER_TILE vf32_store_n(out + r * out_row + v * width, sums[r][v], lanes);
}

OXL_INLINE void weigh_strip(const strip *s, const int vectors, int64_t lanes) {
  int64_t row = 0;
  for (; s->rows - row >= TILE_ROWS; row += TILE_ROWS)
    weigh_tile(s, row, TILE_ROWS, vectors, lanes);
  for (; s->rows - row >= 3; row += 3) weigh_tile(s, row, 3, vectors, lanes);
  if (s->rows - row == 2) weigh_tile(s, row, 2, vectors, lanes);
  if (s->rows - row == 1) weigh_tile(s, row, 1, vectors, lanes);
}

static __attribute__((noinline)) void weigh_wide(const strip *s) {
  weigh_strip(s, TILE_VECTORS, VF32_LANES);
}
static __attribute__((noinline)) void weigh_pair(const strip *s) { weigh_strip(s, 2, VF32_LANES); }
static __attribute__((noinline)) void weigh_narrow(const strip *s) { weigh_strip(s, 1, s->cols); }

static void weigh_rows(const strip *whole) {
  const int64_t pair = (int64_t)2 * VF32_LANES;
  strip s = *whole;
  for (int64_t col = 0; col < whole->cols; col += s.cols) {
    int64_t left = whole->cols - col;
    s.cols = left >= TILE_WIDTH ? TILE_WIDTH : left >= pair ? pair : oxl_min(left, VF32_LANES);
    s.out.data = (char *)at(whole->out, 0, col);
    s.b.data = (char *)at(whole->b, 0, col);
    (s.cols == TILE_WIDTH ? weigh_wide : s.cols == pair ? weigh_pair : weigh_narrow)(&s);
  }
}

/* ---- Both are adjacent along K: each result is a dot product. ---- */

/* Lane j gets the product of `a` with column j; past `cols`, the last column is repeated. */
OXL_INLINE vf32 dot_columns(const float *a, const float *b, int64_t stride, int64_t k,
                            int64_t cols) {
  vf32 sums[VF32_LANES];
  OXL_UNROLL for (int first = 0; first < VF32_LANES; first += DOTS_AT_ONCE) {
    const float *column[DOTS_AT_ONCE];
    vf32 *sum = sums + first;
    OXL_UNROLL for (int j = 0; j < DOTS_AT_ONCE; j++) {
      column[j] = b + oxl_min(first + j, cols - 1) * stride;
      sum[j] = (vf32){0};
    }
    if (first >= cols) continue;
    int64_t i = 0;
    for (; k - i >= VF32_LANES; i += VF32_LANES)
      OXL_UNROLL for (int j = 0; j < DOTS_AT_ONCE; j++) sum[j] =
          vf32_fma(vf32_load(a + i), vf32_load(column[j] + i), sum[j]);
    if (i < k)
      OXL_UNROLL for (int j = 0; j < DOTS_AT_ONCE; j++) sum[j] =
          vf32_fma(load_lanes(a + i, k - i), load_lanes(column[j] + i, k - i), sum[j]);
  }
  return vf32_sums(sums);
}

/* Short columns, such as the keys of a cache, end before the processor sees where reading leads.
 * Each row fetches its share of a later group. */
OXL_INLINE void fetch_columns(const strip *s, int64_t first, int64_t row) {
  for (int64_t col = first + row; col < first + VF32_LANES && s->k <= SHORT_COLUMN; col += s->rows)
    for (int64_t i = 0; i < s->k; i += 16)
      __builtin_prefetch((const float *)s->b.data + col * s->b.col_stride + i);
}

static void dot_rows(const strip *s) {
  for (int64_t col = 0; col < s->cols; col += VF32_LANES)
    for (int64_t row = 0, left = s->cols - col; row < s->rows; row++) {
      const float *a = at(s->a, row, 0), *b = at(s->b, 0, col);
      float *out = at(s->out, row, col);
      fetch_columns(s, col + COLUMNS_AHEAD, row);
      vf32 sums = left >= VF32_LANES ? dot_columns(a, b, s->b.col_stride, s->k, VF32_LANES)
                                     : dot_columns(a, b, s->b.col_stride, s->k, left);
      vf32_store_n(out, s->accumulate ? sums + vf32_load_n(out, left) : sums, left);
    }
}

void oxl_multiply_planes(oxl_plane out, oxl_plane a, oxl_plane b, int64_t rows, int64_t k,
                         int64_t cols, bool accumulate) {
  (b.col_stride == 1 ? weigh_rows : dot_rows)(&(strip){out, a, b, rows, k, cols, accumulate});
}

OXL_KERNEL(direct_product) {
  const oxl_direct_product_params *p = params;
  const int rank = p->batch_rank;
  int64_t per_matrix = oxl_ceil_div(p->cols, OXL_DIRECT_COLUMNS);
  /* A wide B is read a few whole rows at a time, and not down its columns. */
  int64_t depth = p->b_strides[rank + 1] == 1 && p->cols > OXL_DIRECT_COLUMNS ? STREAMS : p->k;
  for (int64_t i = oxl_split_begin(p->blocks, task), end = oxl_split_end(p->blocks, task);
       i < end;) {
    int64_t matrix = i / per_matrix, col = i % per_matrix * OXL_DIRECT_COLUMNS;
    int64_t blocks = oxl_min(end, (matrix + 1) * per_matrix) - i;
    float *out = (float *)operands[0] + matrix * p->rows * p->cols + col;
    float *a = (float *)operands[1] + oxl_grid_offset(matrix, rank, p->batch, p->a_strides);
    float *b = (float *)operands[2] + oxl_grid_offset(matrix, rank, p->batch, p->b_strides);
    oxl_plane left = {(char *)a, p->a_strides[rank], p->a_strides[rank + 1]};
    oxl_plane right = {(char *)b, p->b_strides[rank], p->b_strides[rank + 1]};
    for (int64_t k = 0; k < p->k; k += depth)
      oxl_multiply_planes(
          (oxl_plane){(char *)out, p->cols, 1}, oxl_plane_at(left, 0, k, sizeof(float)),
          oxl_plane_at(right, k, col, sizeof(float)), p->rows, oxl_min(depth, p->k - k),
          oxl_min(blocks * OXL_DIRECT_COLUMNS, p->cols - col), k > 0);
    i += blocks;
  }
}
