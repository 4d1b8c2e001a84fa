#include "kernels/gemm.h"

#include "kernels/chain.h"
#include "kernels/simd_math.h"

enum {
  PANEL_VECTORS = VF32_PANEL_VECTORS,
  PANEL_WIDTH = PANEL_VECTORS * VF32_LANES,
  WIDE_TILE_ROWS = 6, /* With a full panel, this takes nearly all registers. */
  NARROW_TILE_ROWS = 8,
  MAX_DEPTH = 1152, /* A block of B this deep sits easily in the second-level cache. */
  /* Short sums round less. A small product can afford them, and as a gate it scales whole maps. */
  SHORT_DEPTH = 32,
  SMALL_WEIGHTS = 128 << 10,
  FORMULA_ELEMENTS = 1024,
  VECTORS_PER_FETCH = VF32_LANES == 4 ? PANEL_VECTORS : 2
};

/* A strip is all of a task's rows, against one block of one panel. */
typedef struct {
  const void *const *a;
  const int32_t *offsets;
  const float *b;
  int64_t k_begin, k_end;
  int64_t cols;
  oxl_plane out; /* These planes start at the strip's first row and column. */
  oxl_plane addends[OXL_MAX_ADDENDS];
  int addend_count;
  bool clamps;
  bool is_one_row; /* The whole matrix is. All other rows add up in one order, in any tile. */
  float low, high;
  /* The next block of B comes in from memory a little at a time, while this one is in use. */
  uintptr_t ahead, ahead_step;
} strip;

#define EACH_SUM \
  OXL_UNROLL for (int r = 0; r < rows; r++) OXL_UNROLL for (int v = 0; v < vectors; v++)

OXL_INLINE float *tile_address(const oxl_plane *plane, int64_t row, int vector) {
  return (float *)plane->data + row * plane->row_stride + (int64_t)vector * VF32_LANES;
}

OXL_INLINE void add_rows(vf32 sums[][PANEL_VECTORS], const float *from, int64_t stride,
                         const int rows, const int vectors, int64_t last_lanes) {
  EACH_SUM sums[r][v] += vf32_load_n(from + r * stride + (int64_t)v * VF32_LANES,
                                     v + 1 < vectors ? VF32_LANES : last_lanes);
}

OXL_INLINE void finish_tile(const strip *s, int64_t row, vf32 sums[][PANEL_VECTORS], const int rows,
                            const int vectors, int64_t last_lanes) {
  for (int i = 0; i < s->addend_count; i++) {
    const float *addend = tile_address(&s->addends[i], row, 0);
    int64_t stride = s->addends[i].row_stride;
    if (stride == 0 && rows > 1) { /* A bias is loaded once for all rows. */
      add_rows(sums, addend, 0, rows, vectors, last_lanes);
    } else {
      add_rows(sums, addend, stride, rows, vectors, last_lanes);
    }
  }
  if (s->clamps) {
    vf32 low = vf32_splat(s->low), high = vf32_splat(s->high);
    EACH_SUM sums[r][v] = vf32_clamp(sums[r][v], low, high);
  }
  oxl_plane out = s->out;
  EACH_SUM vf32_store_n(tile_address(&out, row + r, v), sums[r][v],
                        v + 1 < vectors ? VF32_LANES : last_lanes);
}

OXL_INLINE void multiply_step(vf32 sums[][PANEL_VECTORS], const float *const *a, int64_t at,
                              const float *b, const int rows, const int vectors) {
  vf32 weights[PANEL_VECTORS];
  OXL_UNROLL for (int v = 0; v < vectors; v++) weights[v] = vf32_load(b + (int64_t)v * VF32_LANES);
  EACH_SUM sums[r][v] = vf32_fma(vf32_splat(a[r][at]), weights[v], sums[r][v]);
}

OXL_INLINE void multiply_tile(strip *s, int64_t row, const int rows, const int vectors,
                              const bool indexed) {
  const int64_t pitch = (int64_t)vectors * VF32_LANES, last_lanes = s->cols - pitch + VF32_LANES;
  vf32 sums[NARROW_TILE_ROWS][PANEL_VECTORS];
  const float *a[NARROW_TILE_ROWS], *b = s->b;
  const int32_t *offsets = s->offsets;
  OXL_UNROLL for (int r = 0; r < rows; r++) a[r] = s->a[row + r];
  EACH_SUM sums[r][v] = (vf32){0};
  int64_t k = s->k_begin, end = s->k_end;

  if (rows == 1 &&
      s->is_one_row) { /* One row has too few sums to hide the latency, so it keeps four sets. */
    enum { SETS = 4 };
    OXL_UNROLL for (int r = 1; r < SETS; r++) OXL_UNROLL for (int v = 0; v < vectors; v++)
        sums[r][v] = (vf32){0};
    for (; k + SETS <= end; k += SETS, b += SETS * pitch)
      OXL_UNROLL for (int r = 0; r < SETS; r++)
          multiply_step(sums + r, a, indexed ? offsets[k + r] : k + r, b + r * pitch, 1, vectors);
    OXL_UNROLL for (int v = 0; v < vectors; v++) sums[0][v] =
        sums[0][v] + sums[1][v] + (sums[2][v] + sums[3][v]);
  }
  uintptr_t ahead = s->ahead, step = s->ahead_step;
  for (; k < end; k++, b += pitch) {
    OXL_UNROLL for (int i = 0; i < vectors / VECTORS_PER_FETCH; i++, ahead += step)
        __builtin_prefetch((const void *)ahead, 0, 2);  // NOLINT(performance-no-int-to-ptr)
    multiply_step(sums, a, indexed ? offsets[k] : k, b, rows, vectors);
  }
  s->ahead = ahead;

  if (last_lanes == VF32_LANES && !s->k_begin) {
    finish_tile(s, row, sums, rows, vectors, VF32_LANES);
    return;
  }
  if (s->k_begin)
    add_rows(sums, tile_address(&s->out, row, 0), s->out.row_stride, rows, vectors, last_lanes);
  finish_tile(s, row, sums, rows, vectors, last_lanes);
}

OXL_INLINE void multiply_rows(strip *s, int64_t row, int64_t end, const int vectors,
                              const bool indexed) {
  const int tall = vectors == PANEL_VECTORS ? WIDE_TILE_ROWS : NARROW_TILE_ROWS;
  /* A last row on its own would be slow, so the tile before it leaves it some company. */
  for (; end - row >= tall && end - row != tall + 1; row += tall)
    multiply_tile(s, row, tall, vectors, indexed);
  for (; end - row >= 4 && end - row != 5; row += 4) multiply_tile(s, row, 4, vectors, indexed);
  if (end - row >= 3) {
    multiply_tile(s, row, 3, vectors, indexed);
    row += 3;
  }
  if (end - row == 2) multiply_tile(s, row, 2, vectors, indexed);
  if (end - row == 1) multiply_tile(s, row, 1, vectors, indexed);
}

/* Each in a function of its own, or the register allocator spills inside the loops. */
#define DEFINE_STRIPS(vectors)                                                                  \
  static __attribute__((noinline)) void plain_##vectors(strip *s, int64_t row, int64_t end) {   \
    multiply_rows(s, row, end, vectors, false);                                                 \
  }                                                                                             \
  static __attribute__((noinline)) void indexed_##vectors(strip *s, int64_t row, int64_t end) { \
    multiply_rows(s, row, end, vectors, true);                                                  \
  }
DEFINE_STRIPS(1)
DEFINE_STRIPS(2)
#if VF32_PANEL_VECTORS == 4
DEFINE_STRIPS(3)
DEFINE_STRIPS(4)
#endif

static void multiply_strip(strip *s, int64_t row, int64_t end) {
  /* Not static, since a bundle has no data that a loader must write to. */
  void (*const by_width[][2])(strip *, int64_t, int64_t) = {
    {plain_1, indexed_1},
    {plain_2, indexed_2},
#if VF32_PANEL_VECTORS == 4
    {plain_3, indexed_3},
    {plain_4, indexed_4},
#endif
  };
  by_width[(s->cols - 1) / VF32_LANES][s->offsets != NULL](s, row, end);
}

typedef struct {
  const oxl_gemm_params *p;
  oxl_plane planes[OXL_MAX_ADDENDS + OXL_MAX_LEAVES];
  int64_t row, rows, depth;
  void *scratch;
} gemm_task;

static void multiply_panel(const gemm_task *t, strip *s, const float *panel, int64_t col) {
  const oxl_epilogue *e = &t->p->epilogue;
  int64_t pitch = oxl_round_up(s->cols, VF32_LANES), k = t->p->k;
  /* The formula follows each few tiles, while they are in the first-level cache. */
  int64_t band =
      e->formula.instruction_count
          ? OXL_GEMM_ROW_MULTIPLE * (pitch * 2 * OXL_GEMM_ROW_MULTIPLE <= FORMULA_ELEMENTS ? 2 : 1)
          : t->rows;
  s->out = oxl_plane_at(t->planes[0], t->row, col, sizeof(float));
  for (int i = 0; i < e->addend_count; i++)
    s->addends[i] = oxl_plane_at(t->planes[1 + i], t->row, col, sizeof(float));
  s->k_end = 0;
  do {
    s->k_begin = s->k_end;
    s->k_end = oxl_min(k, s->k_begin + t->depth);
    s->b = panel + s->k_begin * pitch;
    s->ahead = (uintptr_t)(panel + s->k_end * pitch);
    bool last = s->k_end == k;
    s->addend_count = last ? e->addend_count : 0;
    s->clamps = last && e->clamps;
    for (int64_t row = 0, end; row < t->rows; row = end) {
      end = t->rows - row < band + WIDE_TILE_ROWS ? t->rows : row + band;
      multiply_strip(s, row, end);
      if (last)
        oxl_run_epilogue_formula(e, t->planes, t->row + row, col, end - row, s->cols, t->scratch);
    }
  } while (s->k_end < k);
}

/* Bytes for each step of each tile, so that a strip fetches one block ahead. */
static uintptr_t prefetch_step(int64_t rows, int64_t bits) {
  int64_t bytes = bits * VECTORS_PER_FETCH * VF32_LANES / 8;
  return (uintptr_t)oxl_min(64, oxl_ceil_div(bytes, oxl_ceil_div(rows, WIDE_TILE_ROWS)));
}

static void multiply_part(const oxl_gemm_params *p, void *const *operands, oxl_gemm_part part,
                          void *scratch) {
  int64_t matrix = part.matrix;
  gemm_task t;
  t.p = p;
  t.row = part.row;
  t.rows = part.rows;
  int64_t most = p->rows.count > OXL_GEMM_ROW_MULTIPLE || p->k * p->cols.count > SMALL_WEIGHTS
                     ? MAX_DEPTH
                 : p->rows.count == 1 ? 4 * SHORT_DEPTH
                                      : SHORT_DEPTH;
  t.depth = p->k <= most ? p->k : oxl_ceil_div(p->k, oxl_ceil_div(p->k, most));
  t.scratch = (char *)scratch + OXL_GEMM_OWN_SCRATCH;
  oxl_epilogue_planes(&p->epilogue, &p->batch, matrix, operands + OXL_GEMM_OWN_OPERANDS, t.planes);
  const float *b = (const float *)operands[2] +
                   oxl_grid_offset(matrix, p->batch.rank, p->batch.dims, p->b_batch);
  oxl_locate_rows(p, &part, operands[0], sizeof(float), scratch);

  strip s = {
      .a = scratch, .offsets = operands[1], .low = p->epilogue.low, .high = p->epilogue.high};
  s.ahead_step = prefetch_step(t.rows, 32);
  s.is_one_row = p->rows.count == 1;
  for (int64_t col = part.col; col < part.col_end; col += PANEL_WIDTH) {
    s.cols = oxl_min(PANEL_WIDTH, part.col_end - col);
    multiply_panel(&t, &s, b + col * p->k, col);
  }
}

OXL_KERNEL(gemm) { multiply_part(params, operands, oxl_gemm_part_of(params, task), scratch); }

void OXL_ISA(oxl_gemm_some_rows)(const void *params, void *const *operands, int64_t begin,
                                 int64_t end, void *scratch) {
  const oxl_gemm_params *p = params;
  for (int64_t row = begin; row < end; row += p->rows.per_task)
    multiply_part(p, operands,
                  (oxl_gemm_part){0, row, oxl_min(p->rows.per_task, end - row), 0, p->cols.count},
                  scratch);
}

void OXL_ISA(oxl_gemm_rows)(oxl_plane out, oxl_plane addend, oxl_plane a, const float *packed,
                            int64_t rows, int64_t k, int64_t n, bool backwards) {
  const void *a_rows[OXL_GEMM_ROW_MULTIPLE] = {0};
  for (int64_t row = 0; row < rows; row++) a_rows[row] = (const float *)a.data + row * a.row_stride;
  strip s = {.a = a_rows,
             .k_end = k,
             .addend_count = 1,
             .is_one_row = rows == 1,
             .ahead = (uintptr_t)packed};
  int64_t panels = oxl_ceil_div(n, PANEL_WIDTH);
  for (int64_t i = 0; i < panels; i++) {
    int64_t col = (backwards ? panels - 1 - i : i) * PANEL_WIDTH;
    s.b = packed + col * k;
    s.cols = oxl_min(PANEL_WIDTH, n - col);
    s.out = oxl_plane_at(out, 0, col, sizeof(float));
    s.addends[0] = oxl_plane_at(addend, 0, col, sizeof(float));
    multiply_strip(&s, 0, rows);
  }
}

void oxl_gemm_block(oxl_plane out, oxl_plane a, const oxl_gemm_block_of_b *b, int64_t rows) {
  const void *a_rows[OXL_GEMM_MAX_TASK_ROWS];
  for (int64_t row = 0; row < rows; row++) a_rows[row] = (const float *)a.data + row * a.row_stride;
  strip s = {.a = a_rows,
             .b = b->floats,
             .k_begin = b->k_begin,
             .k_end = b->k_end,
             .cols = b->cols,
             .out = out};
  s.ahead = (uintptr_t)b->next;
  s.ahead_step = prefetch_step(rows, b->bits);
  multiply_strip(&s, 0, rows);
}
