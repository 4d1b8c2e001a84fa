/* Layers that run together, a band of lines at a time, so that what passes between them stays in
 * the cache. A line is one row of pixels, and lines are counted through the whole batch. */
#ifndef OXL_KERNELS_CHAIN_H
#define OXL_KERNELS_CHAIN_H

#include "kernels/windows.h"

enum { OXL_MAX_STAGES = 8 };

typedef enum OXL_32_BITS { OXL_GEMM_STAGE, OXL_DEPTHWISE_STAGE, OXL_POOL_STAGE } oxl_stage_kind;

typedef struct {
  oxl_stage_kind kind;
  int operand_count, input, output; /* Among its kernel's operands. */
  int64_t params_offset;            /* From the start of the chain's. */
  oxl_window_axis y;                /* For a product, a size of 0. */
  int64_t width, line_bytes;        /* Of its result. */
  int64_t buffer_offset;            /* Where in scratch the lines of that are held. */
} oxl_stage;

/* The stages' parameters follow. Operands: those of each stage in turn, but for the ones that pass
 * between stages. */
typedef struct {
  int64_t stage_count, band;
  oxl_split lines; /* Of the last result. */
  int64_t height;  /* Of one image of it. */
  oxl_stage stages[OXL_MAX_STAGES];
} oxl_chain_params;

/* Does part of the kernel's work: its result's rows, as its own parameters count them. */
typedef void oxl_rows_fn(const void *params, void *const *operands, int64_t begin, int64_t end,
                         void *scratch);
oxl_rows_fn OXL_ISA(oxl_gemm_some_rows), OXL_ISA(oxl_depthwise_some_rows),
    OXL_ISA(oxl_pool_some_rows);

extern const oxl_kernel oxl_kernel_chain;

#endif
