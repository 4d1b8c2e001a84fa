/* sum (a - za)(b - zb) = sum ab - za sum (b - zb) - zb sum a, so tiles multiply the bare bytes, and
 * the zero points come in once for each element of the result. */
#include "kernels/integer_gemm.h"

#include "kernels/integer/dot.h"

enum {
  PANEL_VECTORS = VF32_PANEL_VECTORS,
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
  bool is_centred;
  uintptr_t ahead, ahead_step;
} column_panel;

#define EACH_VECTOR OXL_UNROLL for (int v = 0; v < vectors; v++)
#define EACH_ROW OXL_UNROLL for (int r = 0; r < rows; r++)

#define TILE_ARGUMENTS \
  column_panel *p, const uint8_t *const *a, panel_row *sums, const int rows, const int vectors

/* The next panel comes in from memory a little at a time, while this one is in use. */
OXL_INLINE uintptr_t fetch_ahead(uintptr_t ahead, uintptr_t step) {
  __builtin_prefetch((const void *)ahead, 0, 2);  // NOLINT(performance-no-int-to-ptr)
  return ahead + step;
}

OXL_INLINE void add_quads(TILE_ARGUMENTS) {
  panel_row weights;
  const vu32 *b = p->b;
  const int32_t *offsets = p->offsets;
  uintptr_t ahead = p->ahead, step = p->ahead_step;
  for (int64_t k = 0, end = p->k; k < end; k++) {
    int64_t at = offsets[k];
    ahead = fetch_ahead(ahead, step);
    EACH_VECTOR weights[v] = *b++;
    EACH_ROW {
      uint32_t quad;
      memcpy(&quad, a[r] + at, sizeof quad);
      EACH_VECTOR sums[r][v] = dot_quads(sums[r][v], vu32_splat(quad), weights[v]);
    }
  }
  p->ahead = ahead;
}

/* The rows are as stage_rows leaves them. */
OXL_INLINE void add_staged(TILE_ARGUMENTS) {
  panel_row weights;
  uintptr_t ahead = p->ahead, step = p->ahead_step;
  OXL_EACH (pass, PASSES) {
    const vu32 *b = p->b;
    for (int64_t k = pass * p->k, end = k + p->k; k < end; k++) {
      if (pass + 1 == PASSES) ahead = fetch_ahead(ahead, step);
      EACH_VECTOR weights[v] = stage_weights(*b++, pass);
      EACH_ROW EACH_VECTOR sums[r][v] =
          dot_staged(sums[r][v], (const uint32_t *)a[r] + k, weights[v]);
    }
  }
  p->ahead = ahead;
}

/* Depthwise panels are a vector wide. Four taps go at a time where the set can pair them up. */
OXL_INLINE void add_taps(TILE_ARGUMENTS) {
  panel_row weights;
  const vu32 *b = p->b;
  const int32_t *offsets = p->offsets;
  int64_t k = 0, end = p->k, pitch = oxl_ceil_div(end, 4) + 1, cols = p->cols;
#if defined(OXL_BUILD_AVX512)
  for (; vectors > 1 && p->is_centred && k + 4 <= end; k += 4) {
    EACH_VECTOR weights[v] = b[v * pitch + (k >> 2)];
    EACH_ROW {
      panel_row x;
      load_tap_quads(a[r], offsets + k, UINT64_MAX >> (PANEL_WIDTH - vectors * VF32_LANES), x);
      EACH_VECTOR sums[r][v] = dot_quads(sums[r][v], x[v], weights[v]);
    }
  }
#elif defined(OXL_BUILD_AVX2)
  for (; vectors > 1 && p->is_centred && k + 4 <= end; k += 4)
    OXL_UNROLL for (int odd = 0; odd < 2; odd++) {
      EACH_VECTOR weights[v] = signed_pairs(b[v * pitch + (k >> 2)], odd);
      EACH_ROW {
        panel_row x;
        load_tap_pairs(a[r] + offsets[k + odd], a[r] + offsets[k + odd + 2], x);
        EACH_VECTOR sums[r][v] = dot_pairs(sums[r][v], x[v], weights[v]);
      }
    }
#endif
  for (; k < end; k++) {
    EACH_VECTOR weights[v] = vu32_signed_byte(b[v * pitch + (k >> 2)], k & 3) - p->b_zero[v];
    EACH_ROW add_tap(sums[r], a[r] + offsets[k], weights, vectors, cols);
  }
}

OXL_INLINE void multiply_tile(column_panel *p, const void *const *a_rows, panel_row *out,
                              const int rows, const int vectors, const bool depthwise) {
  panel_row sums[TALLEST_TILE];
  const uint8_t *a[TALLEST_TILE];
  EACH_ROW a[r] = (const uint8_t *)a_rows[r] + (depthwise ? p->col : 0);
  EACH_ROW EACH_VECTOR sums[r][v] = p->start[v];
  if (depthwise)
    add_taps(p, a, sums, rows, vectors);
  else if (HAS_QUAD_DOT)
    add_quads(p, a, sums, rows, vectors);
  else
    add_staged(p, a, sums, rows, vectors);
  EACH_ROW EACH_VECTOR out[r][v] = sums[r][v];
}

typedef void band_fn(column_panel *p, const void *const *a, panel_row *out, int64_t rows);

/* A tile may run past the band's last row, into copies of it. */
#define DEFINE_BAND(name, vectors, depthwise)                                                  \
  static void name(column_panel *p, const void *const *a, panel_row *out, int64_t rows) {      \
    int64_t row = 0;                                                                           \
    for (; rows - row > 2; row += tile_rows(vectors, depthwise))                               \
      multiply_tile(p, a + row, out + row, tile_rows(vectors, depthwise), vectors, depthwise); \
    for (; row < rows; row++) multiply_tile(p, a + row, out + row, 1, vectors, depthwise);     \
  }
DEFINE_BAND(dense_1, 1, false)
DEFINE_BAND(dense_2, 2, false)
DEFINE_BAND(depthwise_1, 1, true)
DEFINE_BAND(depthwise_2, 2, true)
#if VF32_PANEL_VECTORS == 4
DEFINE_BAND(dense_3, 3, false)
DEFINE_BAND(dense_4, 4, false)
DEFINE_BAND(depthwise_3, 3, true)
DEFINE_BAND(depthwise_4, 4, true)
#endif

static band_fn *band_for(bool depthwise, int64_t vectors) {
#if VF32_PANEL_VECTORS == 4
  if (vectors == 4) return depthwise ? depthwise_4 : dense_4;
  if (vectors == 3) return depthwise ? depthwise_3 : dense_3;
#endif
  if (vectors == 2) return depthwise ? depthwise_2 : dense_2;
  return depthwise ? depthwise_1 : dense_1;
}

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

/* Points each row at a copy, in the form that dot_staged takes. */
static void stage_rows(const oxl_integer_gemm_params *p, const int32_t *offsets, const void **a,
                       int64_t rows, uint32_t *to) {
  int64_t depth = p->gemm.k, run = p->run;
  for (int64_t row = 0; row < rows; row++, to += PASSES * depth) {
    const uint8_t *from = a[row];
    for (int64_t k = 0; run < VF32_LANES && k < depth; k++) {
      uint32_t quad;
      memcpy(&quad, from + offsets[k], sizeof quad);
      OXL_EACH (pass, PASSES) to[pass * depth + k] = STAGE_QUADS(quad, pass);
    }
    for (int64_t k = 0; run >= VF32_LANES && k < depth; k += run)
      for (int64_t i = 0; i < run; i += VF32_LANES) {
        int64_t at = oxl_min(i, run - VF32_LANES);
        vu32 quads = vu32_load(from + offsets[k] + 4 * at);
        OXL_EACH (pass, PASSES)
          vf32_store(to + pass * depth + k + at, (vf32)STAGE_QUADS(quads, pass));
      }
    a[row] = to;
  }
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
    if (!p->depthwise) panel->start[v] += STAGED_LESS * sum;
    vf32 addend = bias ? vf32_load_n(bias + at, lanes) : (vf32){0};
    panel->float_bias[v] = scales_floats ? addend : (vf32){0};
    if (!scales_floats) panel->start[v] += (vu32)addend;
    panel->scale[v] = scale && p->scale_per_column ? vf32_load_n(scale + at, lanes)
                                                   : vf32_splat(scale ? *scale : 1);
  }
}

OXL_INLINE void store_bytes(const task_state *t, const column_panel *p, panel_row *sums,
                            oxl_plane out, int64_t rows, const int vectors, int64_t cols) {
  vbyte_range range = t->range;
  vf32 scale[PANEL_VECTORS], steps[4] = {{0}};
  EACH_VECTOR scale[v] = p->scale[v];
  int64_t r = 0;
  if (vectors <= 2 && PANEL_VECTORS == 4 && cols == (int64_t)vectors * VF32_LANES &&
      out.row_stride == cols)
    for (; rows - r >= 4 / vectors; r += 4 / vectors) { /* Narrow rows share one store. */
      OXL_EACH (i, 4)
        steps[i] = vf32_of_ints(sums[r + i / vectors][i % vectors]) * scale[i % vectors];
      vbyte_store_4(&range, out.data + r * cols, steps, PANEL_WIDTH);
    }
  for (; r < rows; r++) {
    EACH_VECTOR steps[v] = vf32_of_ints(sums[r][v]) * scale[v];
    if (vectors == 1)
      vu32_store_bytes(out.data + r * out.row_stride, vbyte_quantize(&range, steps[0]), cols);
    else
      vbyte_store_4(&range, out.data + r * out.row_stride, steps, cols);
  }
}

OXL_INLINE void store_words(const column_panel *p, bool floats, panel_row *sums, oxl_plane out,
                            int64_t rows, int64_t cols) {
  for (int64_t r = 0; r < rows; r++)
    OXL_UNROLL for (int64_t v = 0; v < PANEL_VECTORS; v++) if (cols > v * VF32_LANES) vf32_store_n(
        (float *)out.data + r * out.row_stride + v * VF32_LANES,
        floats ? vf32_of_ints(sums[r][v]) * p->scale[v] + p->float_bias[v] : (vf32)sums[r][v],
        cols - v * VF32_LANES);
}

static void store_band(const task_state *t, const column_panel *p, panel_row *sums, oxl_plane out,
                       int64_t row, int64_t rows) {
  oxl_dtype type = t->p->gemm.epilogue.formula.result;
  int64_t cols = p->cols;
  for (int64_t v = 0; t->row_sums && v * VF32_LANES < cols; v++)
    for (int64_t r = 0; r < rows; r++) sums[r][v] -= t->row_sums[row + r] * p->b_zero[v];
  if (type == OXL_F32 && cols == PANEL_WIDTH)
    store_words(p, true, sums, out, rows, PANEL_WIDTH);
  else if (type == OXL_F32 || type == OXL_I32)
    store_words(p, type == OXL_F32, sums, out, rows, cols);
  else if (cols == PANEL_WIDTH)
    store_bytes(t, p, sums, out, rows, PANEL_VECTORS, PANEL_WIDTH);
  else if (cols <= VF32_LANES)
    store_bytes(t, p, sums, out, rows, 1, cols);
  else if (cols <= (int64_t)2 * VF32_LANES)
    store_bytes(t, p, sums, out, rows, 2, cols);
  else if (cols <= (int64_t)3 * VF32_LANES)
    store_bytes(t, p, sums, out, rows, PANEL_VECTORS - 1, cols);
  else
    store_bytes(t, p, sums, out, rows, PANEL_VECTORS, cols);
}

/* Rows [first, end) of the task's part, through all its columns. */
static void multiply_rows(const task_state *t, const oxl_gemm_part *part, const oxl_plane *planes,
                          int64_t first, int64_t end, char *scratch) {
  const oxl_integer_gemm_params *p = t->p;
  const oxl_gemm_params *g = &p->gemm;
  const void **a = (const void **)scratch;
  panel_row *sums =
      (panel_row *)(scratch + OXL_GEMM_OWN_SCRATCH + OXL_GEMM_MAX_TASK_ROWS * sizeof(uint32_t));
  const void *last = a[end - 1];
  for (int64_t row = end; end - first > 2 && row % BAND; row++) a[row] = last;
  column_panel panel; /* Clearing it would show in the time of a small layer. */
  panel.offsets = t->operands[OXL_INTEGER_OFFSETS];
  panel.k = g->k;
  panel.is_centred = p->b_is_centred;
  panel.ahead_step = (uintptr_t)oxl_min(
      64,
      oxl_ceil_div(sizeof(panel_row), oxl_max(1, (end - first) / tile_rows(PANEL_VECTORS, false))));
  const uint32_t *b = (const uint32_t *)t->operands[OXL_INTEGER_B] +
                      oxl_grid_offset(part->matrix, g->batch.rank, g->batch.dims, g->b_batch);
  int64_t quads = p->depthwise ? oxl_ceil_div(g->k, 4) : g->k;
  size_t size = oxl_dtype_size(g->epilogue.formula.result);
  for (panel.col = part->col; panel.col < part->col_end; panel.col += panel.cols) {
    panel.cols = oxl_min(PANEL_WIDTH, part->col_end - panel.col);
    if (p->depthwise && panel.cols > VF32_LANES) panel.cols -= panel.cols % VF32_LANES;
    int64_t vectors = oxl_ceil_div(panel.cols, VF32_LANES);
    panel.b = (const vu32 *)(b + panel.col * (quads + 1));
    panel.ahead = (uintptr_t)(panel.b + (quads + 1) * vectors);
    describe_columns(t, &panel, quads);
    for (int64_t row = first; row < end; row += BAND) {
      int64_t rows = oxl_min(BAND, end - row);
      band_for(p->depthwise, vectors)(&panel, a + row, sums, rows);
      store_band(t, &panel, sums, oxl_plane_at(planes[0], part->row + row, panel.col, size), row,
                 rows);
      oxl_run_epilogue_formula(&g->epilogue, planes, part->row + row, panel.col, rows, panel.cols,
                               scratch + oxl_integer_own_scratch(p));
    }
  }
}

OXL_INTEGER_KERNEL(integer_gemm) {
  const oxl_integer_gemm_params *p = params;
  const oxl_gemm_params *g = &p->gemm;
  oxl_gemm_part part = oxl_gemm_part_of(g, task);
  oxl_plane planes[OXL_MAX_LEAVES];
  oxl_epilogue_planes(&g->epilogue, &g->batch, part.matrix, operands + OXL_INTEGER_OWN_OPERANDS,
                      planes);
  const void **a = scratch;
  const int32_t *offsets = operands[OXL_INTEGER_OFFSETS];
  uint32_t *row_sums = (uint32_t *)((char *)scratch + OXL_GEMM_OWN_SCRATCH);
  oxl_locate_rows(g, &part, operands[OXL_INTEGER_A], 1, a);

  const uint8_t *a_zero = operands[OXL_INTEGER_A_ZERO];
  task_state t = {
      vbyte_range_of(operands[OXL_INTEGER_Y_ZERO], g->epilogue.formula.result == OXL_I8), p,
      operands, .first_column = p->grouped ? part.matrix * g->cols.count : 0, .a_zero = *a_zero};
  if (!p->b_is_centred && !p->depthwise) {
    for (int64_t row = 0; row < part.rows; row++) row_sums[row] = sum_row(p, a[row], offsets);
    t.row_sums = row_sums;
  }
  bool widens = !HAS_QUAD_DOT && !p->depthwise;
  for (int64_t first = 0, end; first < part.rows; first = end) {
    end = widens ? oxl_min(part.rows, first + p->widened_rows) : part.rows;
    if (widens)
      stage_rows(p, offsets, a + first, end - first,
                 (uint32_t *)((char *)scratch + OXL_INTEGER_OWN_SCRATCH));
    multiply_rows(&t, &part, planes, first, end, scratch);
  }
}
