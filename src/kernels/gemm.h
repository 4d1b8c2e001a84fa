/* The matrix product, which is also every dense and grouped convolution: rows of A are read in
 * place, from wherever the row grid and the table of offsets say. */
#ifndef OXL_KERNELS_GEMM_H
#define OXL_KERNELS_GEMM_H

#include "kernels/epilogue.h"

enum {
  OXL_MAX_GRID_RANK = OXL_MAX_RANK - 1,
  OXL_GEMM_ROW_MULTIPLE = 24, /* Of every tile height. */
  OXL_GEMM_MAX_TASK_ROWS = 480
};

static inline int oxl_isa_lanes(oxl_isa isa) {
  return isa >= OXL_ISA_AVX512 ? 16 : isa >= OXL_ISA_AVX2 ? 8 : 4;
}
static inline int oxl_isa_panel_width(oxl_isa isa) {
  bool has_32_registers = isa >= OXL_ISA_AVX512 || isa == OXL_ISA_NEON || isa == OXL_ISA_NEON_DOT;
  return oxl_isa_lanes(isa) * (has_32_registers ? 4 : 2);
}

typedef struct {
  int rank;
  int64_t dims[OXL_MAX_GRID_RANK], strides[OXL_MAX_GRID_RANK];
} oxl_grid;

/* Packs a batch of K x N float32 matrices into panels of `width` columns, each K rows long. The
 * last panel is only as many whole vectors wide as it needs, and is filled up with zeros.
 * Operands: the panels, then the matrices, at any alignment.
 * Like all that pack, a build with fewer lanes gives the same bytes, so any machine can plan. */
typedef struct {
  oxl_batch batch;
  int64_t batch_strides[OXL_MAX_BATCH_RANK];
  oxl_grid k;
  int64_t n, n_stride, width, lanes;
  oxl_split panels; /* Of all matrices. */
} oxl_pack_params;

/* Operands: A; the int32 offset within a row of A of each of its K elements, or NULL when they are
 * adjacent; packed B; then the epilogue's. */
typedef struct {
  oxl_batch batch;
  int64_t a_batch[OXL_MAX_BATCH_RANK], b_batch[OXL_MAX_BATCH_RANK];
  oxl_grid a_rows;
  int64_t k;
  oxl_split rows, cols;
  bool columns_outermost; /* Neighbouring tasks, which share a core, then share columns of B. */
  bool interleaved; /* The matrices are groups that share cache lines, so they share cores too. */
  oxl_epilogue epilogue;
} oxl_gemm_params;

/* What one task works on: some rows and the columns [col, col_end) of one matrix of the batch. */
typedef struct {
  int64_t matrix, row, rows, col, col_end;
} oxl_gemm_part;

OXL_INLINE oxl_gemm_part oxl_gemm_part_of(const oxl_gemm_params *p, int64_t task) {
  int64_t matrix = 0, row_task = 0, col_task = 0;
  if (task) {
    int64_t row_tasks = oxl_split_tasks(p->rows), col_tasks = oxl_split_tasks(p->cols);
    matrix = p->interleaved ? task % p->batch.dims[0] : task / (row_tasks * col_tasks);
    if (p->interleaved) task /= p->batch.dims[0];
    row_task = (p->columns_outermost ? task : task / col_tasks) % row_tasks;
    col_task = (p->columns_outermost ? task / row_tasks : task) % col_tasks;
  }
  int64_t row = oxl_split_begin(p->rows, row_task);
  return (oxl_gemm_part){matrix, row, oxl_split_end(p->rows, row_task) - row,
                         oxl_split_begin(p->cols, col_task), oxl_split_end(p->cols, col_task)};
}

/* The address of each of the part's rows of A, whose elements have `size` bytes. */
OXL_INLINE void oxl_locate_rows(const oxl_gemm_params *p, const oxl_gemm_part *part, const void *a,
                                int64_t size, const void **rows) {
  const oxl_grid *grid = &p->a_rows;
  int last = grid->rank - 1;
  int64_t start = oxl_grid_offset(part->matrix, p->batch.rank, p->batch.dims, p->a_batch);
  for (int64_t i = 0, row = part->row, count = part->rows; i < count;) {
    int64_t offset = start + oxl_grid_offset(row + i, grid->rank, grid->dims, grid->strides);
    int64_t end =
        last ? oxl_min(count, i + grid->dims[last] - (row + i) % grid->dims[last]) : count;
    for (; i < end; i++, offset += grid->strides[last]) rows[i] = (const char *)a + offset * size;
  }
}

/* The scratch holds a pointer to each row, on any target. */
enum { OXL_GEMM_OWN_OPERANDS = 3, OXL_GEMM_OWN_SCRATCH = OXL_GEMM_MAX_TASK_ROWS * 8 };

extern const oxl_kernel oxl_kernel_pack, oxl_kernel_gemm;
/* For a few columns. K is made of runs that are adjacent in A, each with one offset, and B is
 * dense, with a row for each column. */
typedef struct {
  oxl_gemm_params gemm;
  int64_t run;
} oxl_narrow_gemm_params;
extern const oxl_kernel oxl_kernel_narrow_gemm;
/* The plain product with a dense row-major B, no epilogue but the result, and this much scratch. */
enum { OXL_GEMM_WIDE_SCRATCH = 64 << 10 };
extern const oxl_kernel oxl_kernel_gemm_f64, oxl_kernel_gemm_i64;

/* out = addend + A B, for other kernels. A has at most OXL_GEMM_ROW_MULTIPLE rows. Taking the
 * panels forwards and backwards in turn finds half of a B that overflows the cache still there. */
typedef void oxl_gemm_rows_fn(oxl_plane out, oxl_plane addend, oxl_plane a, const float *packed,
                              int64_t rows, int64_t k, int64_t n, bool backwards);
oxl_gemm_rows_fn OXL_ISA(oxl_gemm_rows);

/* Some rows of one panel, made from weights of so many bits. Those at `next` are fetched meanwhile.
 */
typedef struct {
  const float *floats;
  int64_t k_begin, k_end, cols, bits;
  const void *next;
} oxl_gemm_block_of_b;
/* out = A B for the first block, and out += A B for the others. */
#define oxl_gemm_block OXL_ISA(oxl_gemm_block)
void oxl_gemm_block(oxl_plane out, oxl_plane a, const oxl_gemm_block_of_b *b, int64_t rows);

#endif
