/* sum (a - za)(b - zb) = sum ab - za sum (b - zb) - zb sum a, so tiles multiply the bare bytes, and
 * the zero points come in once for each element of the result. */
#include "kernels/integer_gemm.h"

#include "kernels/integer/dot.h"

enum {
  PANEL_VECTORS = VF32_LANES == 16 ? 4 : 2,
  PANEL_WIDTH = PANEL_VECTORS * VF32_LANES,
  BAND = OXL_GEMM_ROW_MULTIPLE,
  TALLEST_TILE = 8
};

typedef vu32 panel_row[PANEL_VECTORS];

/* One panel of B, with what each of its columns needs. */
typedef struct {
  panel_row start; /* The terms that are the same in every row. */
  panel_row b_zero;
  vf32 scale[PANEL_VECTORS], float_bias[PANEL_VECTORS];
  const vu32 *b;
  const int32_t *offsets;
  int64_t k, col, cols;
  /* The next panel comes in from memory a little at a time, while this one is in use. */
  uintptr_t ahead, ahead_step;
} column_panel;

#define EACH_VECTOR OXL_UNROLL for (int v = 0; v < vectors; v++)
#define EACH_ROW OXL_UNROLL for (int r = 0; r < rows; r++)

OXL_INLINE void multiply_tile(column_panel *p, const void *const *a_rows, panel_row *out,
                              const int rows, const int vectors, const bool depthwise) {
  panel_row sums[TALLEST_TILE], weights;
  const uint8_t *a[TALLEST_TILE];
  const vu32 *b = p->b;
  const int32_t *offsets = p->offsets;
  int64_t last_lanes = p->cols - (int64_t)(vectors - 1) * VF32_LANES;
  int64_t pitch = oxl_ceil_div(p->k, 4) + 1; /* Of depthwise panels, which are a vector wide. */
  uintptr_t ahead = p->ahead, step = p->ahead_step;
  EACH_ROW a[r] = (const uint8_t *)a_rows[r] + (depthwise ? p->col : 0);
  EACH_ROW EACH_VECTOR sums[r][v] = p->start[v];
  for (int64_t k = 0, end = p->k; k < end; k++) {
    int64_t at = offsets[k];
    if (depthwise) {
      EACH_VECTOR weights[v] = vu32_signed_byte(b[v * pitch + (k >> 2)], k & 3) - p->b_zero[v];
      EACH_ROW EACH_VECTOR {
        vu32 x = vu32_load_bytes(a[r] + at + (int64_t)v * VF32_LANES,
                                 vectors > 1 ? VF32_LANES : last_lanes);
        sums[r][v] = dot_pairs(sums[r][v], x, weights[v]);
      }
      continue;
    }
    __builtin_prefetch((const void *)ahead, 0, 2);  // NOLINT(performance-no-int-to-ptr)
    ahead += step;
    EACH_VECTOR weights[v] = *b++;
    EACH_ROW {
      uint32_t quad;
      memcpy(&quad, a[r] + at, sizeof quad);
      EACH_VECTOR sums[r][v] = dot_quads(sums[r][v], vu32_splat(quad), weights[v]);
    }
  }
  p->ahead = ahead;
  EACH_ROW EACH_VECTOR out[r][v] = sums[r][v];
}

typedef void band_fn(column_panel *p, const void *const *a, panel_row *out, int64_t rows);

/* A tile may run past the band's last row, into copies of it. */
#define DEFINE_BAND(name, vectors, depthwise)                                              \
  static void name(column_panel *p, const void *const *a, panel_row *out, int64_t rows) {  \
    int64_t row = 0;                                                                       \
    for (; rows - row > 2; row += tile_rows(vectors))                                      \
      multiply_tile(p, a + row, out + row, tile_rows(vectors), vectors, depthwise);        \
    for (; row < rows; row++) multiply_tile(p, a + row, out + row, 1, vectors, depthwise); \
  }
DEFINE_BAND(dense_1, 1, false)
DEFINE_BAND(dense_2, 2, false)
#if VF32_LANES == 16
DEFINE_BAND(dense_3, 3, false)
DEFINE_BAND(dense_4, 4, false)
static band_fn *const dense_bands[] = {dense_1, dense_2, dense_3, dense_4};
#else
static band_fn *const dense_bands[] = {dense_1, dense_2};
#endif
DEFINE_BAND(depthwise_wide, PANEL_VECTORS, true)
DEFINE_BAND(depthwise_narrow, 1, true)

typedef struct {
  vbyte_range range;
  const oxl_integer_gemm_params *p;
  void *const *operands;
  const uint32_t *row_sums; /* NULL where they do not count. */
  int64_t first_column;     /* Of this matrix, among the per-column operands. */
  uint32_t a_zero;
} task_state;

static uint32_t sum_row(const oxl_integer_gemm_params *p, const uint8_t *a,
                        const int32_t *offsets) {
  vu32 sums = {0};
  for (int64_t k = 0; k < p->gemm.k; k += p->run)
    for (int64_t i = 0; i < p->run; i += VF32_LANES)
      sums = dot_quads(sums, (vu32)vf32_load_n(a + offsets[k] + 4 * i, p->run - i),
                       vu32_splat(0x01010101));
  uint32_t sum = 0;
  for (int i = 0; i < VF32_LANES; i++) sum += sums[i];
  return sum;
}

static void describe_columns(const task_state *t, column_panel *panel, int64_t quads) {
  const oxl_integer_gemm_params *p = t->p;
  const uint8_t *b_zero = t->operands[OXL_INTEGER_B_ZERO];
  const int32_t *bias = t->operands[OXL_INTEGER_BIAS];
  const float *scale = t->operands[OXL_INTEGER_SCALE];
  int64_t vectors = oxl_ceil_div(panel->cols, VF32_LANES);
  bool scales_floats = scale && p->gemm.epilogue.formula.result == OXL_F32;
  uint32_t terms = (uint32_t)(p->gemm.k * (p->depthwise ? 1 : 4));
  for (int64_t v = 0, lanes = panel->cols; lanes > 0; v++, lanes -= VF32_LANES) {
    int64_t at = t->first_column + panel->col + v * VF32_LANES;
    vu32 zero = p->b_zero_per_column ? vu32_load_bytes(b_zero + at, lanes)
                                     : vu32_splat(b_zero ? *b_zero : 0);
    panel->b_zero[v] = vu32_signed_byte(zero ^ (uint32_t)p->b_flip, 0);
    vu32 sum = panel->b[p->depthwise ? v * (quads + 1) + quads : quads * vectors + v];
    panel->start[v] = t->a_zero * (terms * panel->b_zero[v] - sum);
    vf32 addend = bias ? vf32_load_n(bias + at, lanes) : (vf32){0};
    panel->float_bias[v] = scales_floats ? addend : (vf32){0};
    if (!scales_floats) panel->start[v] += (vu32)addend;
    panel->scale[v] = scale && p->scale_per_column ? vf32_load_n(scale + at, lanes)
                                                   : vf32_splat(scale ? *scale : 1);
  }
}

OXL_INLINE void store_columns(const task_state *t, const column_panel *p, int v, panel_row *sums,
                              oxl_plane out, int64_t rows, int64_t lanes) {
  oxl_dtype type = t->p->gemm.epilogue.formula.result;
  vf32 scale = p->scale[v], bias = p->float_bias[v];
  if (type == OXL_I32 || type == OXL_F32) {
    float *to = (float *)out.data + (int64_t)v * VF32_LANES;
    for (int64_t r = 0; r < rows; r++)
      vf32_store_n(to + r * out.row_stride,
                   type == OXL_F32 ? vf32_of_ints(sums[r][v]) * scale + bias : (vf32)sums[r][v],
                   lanes);
    return;
  }
  vbyte_range range = t->range;
  char *to = out.data + (int64_t)v * VF32_LANES;
  for (int64_t r = 0; r < rows; r++)
    vu32_store_bytes(to + r * out.row_stride,
                     vbyte_quantize(&range, vf32_of_ints(sums[r][v]) * scale), lanes);
}

static void store_band(const task_state *t, const column_panel *p, panel_row *sums, oxl_plane out,
                       int64_t row, int64_t rows) {
  int64_t lanes = p->cols;
  for (int v = 0; lanes > 0; v++, lanes -= VF32_LANES) {
    if (t->row_sums)
      for (int64_t r = 0; r < rows; r++) sums[r][v] -= t->row_sums[row + r] * p->b_zero[v];
    if (lanes >= VF32_LANES)
      store_columns(t, p, v, sums, out, rows, VF32_LANES);
    else
      store_columns(t, p, v, sums, out, rows, lanes);
  }
}

OXL_INTEGER_KERNEL(integer_gemm) {
  const oxl_integer_gemm_params *p = params;
  const oxl_gemm_params *g = &p->gemm;
  oxl_gemm_part part = oxl_gemm_part_of(g, task);
  oxl_dtype type = g->epilogue.formula.result;
  oxl_plane planes[OXL_MAX_LEAVES];
  oxl_epilogue_planes(&g->epilogue, &g->batch, part.matrix, operands + OXL_INTEGER_OWN_OPERANDS,
                      planes);
  const void **a = scratch;
  uint32_t *row_sums = (uint32_t *)((char *)scratch + OXL_GEMM_OWN_SCRATCH);
  panel_row *sums = (panel_row *)(row_sums + OXL_GEMM_MAX_TASK_ROWS);
  oxl_locate_rows(g, &part, operands[OXL_INTEGER_A], 1, a);
  for (int64_t row = part.rows; row % BAND; row++) a[row] = a[row - 1];

  const uint8_t *a_zero = operands[OXL_INTEGER_A_ZERO];
  task_state t = {vbyte_range_of(operands[OXL_INTEGER_Y_ZERO], type == OXL_I8), p, operands,
                  .first_column = p->grouped ? part.matrix * g->cols.count : 0, .a_zero = *a_zero};
  column_panel panel = {.offsets = operands[OXL_INTEGER_OFFSETS], .k = g->k};
  if (!p->b_is_centred && !p->depthwise) {
    for (int64_t row = 0; row < part.rows; row++) row_sums[row] = sum_row(p, a[row], panel.offsets);
    t.row_sums = row_sums;
  }
  panel.ahead_step = (uintptr_t)oxl_min(
      64, oxl_ceil_div(sizeof(panel_row), oxl_max(1, part.rows / tile_rows(PANEL_VECTORS))));
  const uint32_t *b = (const uint32_t *)operands[OXL_INTEGER_B] +
                      oxl_grid_offset(part.matrix, g->batch.rank, g->batch.dims, g->b_batch);
  int64_t quads = p->depthwise ? oxl_ceil_div(g->k, 4) : g->k;
  for (panel.col = part.col; panel.col < part.col_end; panel.col += panel.cols) {
    panel.cols = oxl_min(PANEL_WIDTH, part.col_end - panel.col);
    if (p->depthwise && panel.cols < PANEL_WIDTH) panel.cols = oxl_min(VF32_LANES, panel.cols);
    int64_t vectors = oxl_ceil_div(panel.cols, VF32_LANES);
    band_fn *multiply = !p->depthwise ? dense_bands[vectors - 1]
                        : vectors > 1 ? depthwise_wide
                                      : depthwise_narrow;
    panel.b = (const vu32 *)(b + panel.col * (quads + 1));
    panel.ahead = (uintptr_t)(panel.b + (quads + 1) * vectors);
    describe_columns(&t, &panel, quads);
    for (int64_t row = 0; row < part.rows; row += BAND) {
      int64_t rows = oxl_min(BAND, part.rows - row);
      multiply(&panel, a + row, sums, rows);
      store_band(&t, &panel, sums,
                 oxl_plane_at(planes[0], part.row + row, panel.col, oxl_dtype_size(type)), row,
                 rows);
      oxl_run_epilogue_formula(&g->epilogue, planes, part.row + row, panel.col, rows, panel.cols,
                               (char *)scratch + OXL_INTEGER_OWN_SCRATCH);
    }
  }
}
