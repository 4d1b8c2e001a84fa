/* What a product or convolution does to its float32 sums before it moves on. Additions and a clamp
 * happen in registers; any other work is a formula over the block just stored. */
#ifndef OXL_KERNELS_EPILOGUE_H
#define OXL_KERNELS_EPILOGUE_H

#include "kernels/formula.h"

enum { OXL_MAX_BATCH_RANK = 4, OXL_MAX_ADDENDS = 2 };

/* A kernel with an epilogue works through a batch of planes. */
typedef struct {
  int rank;
  int64_t dims[OXL_MAX_BATCH_RANK];
} oxl_batch;

typedef struct {
  int64_t row, col, batch[OXL_MAX_BATCH_RANK];
} oxl_batch_strides;

/* Its operands are the result, the addends, then the formula's leaves but the first, which is the
 * result so far. The result and the addends have a column stride of 1. */
typedef struct {
  int addend_count;
  bool clamps;
  float low, high;
  oxl_formula formula;
  oxl_batch_strides strides[OXL_MAX_ADDENDS + OXL_MAX_LEAVES];
} oxl_epilogue;

static inline int oxl_epilogue_operands(const oxl_epilogue *e) {
  return e->addend_count + (e->formula.instruction_count ? e->formula.leaf_count : 1);
}

OXL_INLINE int64_t oxl_epilogue_element_size(const oxl_epilogue *e, int operand) {
  int leaf = operand - e->addend_count;
  return (int64_t)oxl_dtype_size(leaf > 0 ? e->formula.leaf_types[leaf] : e->formula.result);
}

/* Moves the planes on along one axis of the batch. */
OXL_INLINE void oxl_epilogue_move(const oxl_epilogue *e, oxl_plane *planes, int axis, int64_t by) {
  for (int i = 0; i < oxl_epilogue_operands(e); i++)
    planes[i].data += by * e->strides[i].batch[axis] *
                      (i > e->addend_count ? oxl_epilogue_element_size(e, i) : 4);
}

/* Finds plane `index` of the batch in each operand. */
OXL_INLINE void oxl_epilogue_planes(const oxl_epilogue *e, const oxl_batch *batch, int64_t index,
                                    void *const *operands, oxl_plane *planes) {
  int i = 0;
  do {
    const oxl_batch_strides *s = &e->strides[i];
    int64_t offset = oxl_grid_offset(index, batch->rank, batch->dims, s->batch);
    planes[i] =
        (oxl_plane){(char *)operands[i] + offset * oxl_epilogue_element_size(e, i), s->row, s->col};
  } while (++i < oxl_epilogue_operands(e));
}

OXL_INLINE void oxl_run_epilogue_formula(const oxl_epilogue *e, const oxl_plane *planes,
                                         int64_t row, int64_t col, int64_t rows, int64_t cols,
                                         void *scratch) {
  if (!e->formula.instruction_count) return;
  oxl_plane leaves[OXL_MAX_LEAVES];
  leaves[0] = oxl_plane_at(planes[0], row, col, sizeof(float));
  if (e->formula.instruction_count == 1 && e->formula.leaf_count == 1) { /* An activation. */
    bool no_gaps = leaves[0].row_stride == cols;
    OXL_ISA(oxl_apply_f32)
    (e->formula.instructions[0].opcode, leaves, leaves, leaves, leaves, no_gaps ? 1 : rows,
     no_gaps ? rows * cols : cols);
    return;
  }
  for (int i = 1; i < e->formula.leaf_count; i++)
    leaves[i] = oxl_plane_at(planes[e->addend_count + i], row, col,
                             oxl_dtype_size(e->formula.leaf_types[i]));
  oxl_run_formula(&e->formula, leaves[0], leaves, rows, cols, scratch);
}

#endif
