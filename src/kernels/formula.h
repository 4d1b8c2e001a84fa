/* A formula is a short program of elementwise instructions. It runs a block at a time, so a fused
 * chain reads and writes memory once, whether it is a step or the epilogue of one. */
#ifndef OXL_KERNELS_FORMULA_H
#define OXL_KERNELS_FORMULA_H

#include "kernels/dtype.h"
#include "kernels/opcodes.h"
#include "kernels/plane.h"

enum { OXL_MAX_LEAVES = 12, OXL_MAX_INSTRUCTIONS = 16 };

/* Registers hold the leaves first, and then the result of each instruction. */
typedef struct {
  uint8_t opcode, args[3];
} oxl_instruction;

/* Leaves are converted to `compute` (f32, f64, u8, i32, i64 or u64), and the last register to
 * `result`. A comparison gives 0 or 1. */
typedef struct {
  uint8_t compute, result, leaf_count, instruction_count;
  uint8_t leaf_types[OXL_MAX_LEAVES];
  oxl_instruction instructions[OXL_MAX_INSTRUCTIONS];
  bool has_small_registers; /* For least memory. It never changes a result. */
} oxl_formula;

static inline size_t oxl_register_bytes(const oxl_formula *f) {
  return f->has_small_registers ? 128 : 4096;
}

static inline size_t oxl_formula_scratch(const oxl_formula *f) {
  /* Two more stage strided elements around a conversion. */
  return (size_t)(f->leaf_count + f->instruction_count + 2) * oxl_register_bytes(f);
}

/* `out` may be the same plane as a leaf. */
typedef void oxl_run_formula_fn(const oxl_formula *f, oxl_plane out, const oxl_plane *leaves,
                                int64_t rows, int64_t cols, void *scratch);
oxl_run_formula_fn oxl_run_formula_portable, oxl_run_formula_avx2, oxl_run_formula_avx512;
#define oxl_run_formula OXL_ISA(oxl_run_formula)

/* One instruction over a block. Column strides are 1, except that a float32 argument with stride 0
 * has its value repeated across a whole vector. */
typedef void oxl_apply_fn(oxl_opcode opcode, const oxl_plane *out, const oxl_plane *a,
                          const oxl_plane *b, const oxl_plane *c, int64_t rows, int64_t cols);
oxl_apply_fn OXL_ISA(oxl_apply_f32), OXL_ISA(oxl_apply_f64), OXL_ISA(oxl_apply_u8),
    OXL_ISA(oxl_apply_i32), OXL_ISA(oxl_apply_i64), OXL_ISA(oxl_apply_u64);

/* Operands: the result, then the leaves. Only the strides of those are stored. */
typedef struct {
  oxl_formula formula;
  oxl_nest nest;
  int64_t strides[(1 + OXL_MAX_LEAVES) * OXL_MAX_RANK]; /* nest.rank for each operand. */
} oxl_elementwise_params;

extern const oxl_kernel oxl_kernel_elementwise;
/* For one leaf of the result's type and no instructions. Takes any type and alignment. */
extern const oxl_kernel oxl_kernel_copy;

#endif
