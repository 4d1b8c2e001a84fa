#include "kernels/chain.h"

#include <string.h>

typedef struct {
  int64_t begin, end;
} lines;

/* Those of a stage's input that some lines of one image of its result rest on. */
static lines lines_under(const oxl_stage *stage, lines result) {
  const oxl_window_axis *y = &stage->y;
  if (!y->size || result.begin == result.end) return result;
  int64_t image = result.begin / y->output, count = result.end - result.begin;
  int64_t top = result.begin % y->output * y->stride - y->pad_before;
  int64_t bottom = top + (count - 1) * y->stride + (y->size - 1) * y->dilation + 1;
  return (lines){image * y->input + oxl_max(0, top), image * y->input + oxl_min(y->input, bottom)};
}

/* Keeps what the buffer holds of the wanted lines, and gives the rest of them. */
static lines slide(char *buffer, int64_t line_bytes, lines *held, lines wanted) {
  if (wanted.begin == wanted.end) return wanted;
  int64_t kept = oxl_max(0, held->end - wanted.begin);
  if (kept)
    memmove(buffer, buffer + (wanted.begin - held->begin) * line_bytes,
            (size_t)(kept * line_bytes));
  *held = wanted;
  return (lines){wanted.begin + kept, wanted.end};
}

/* Where line 0 would be, if the buffer held all lines. */
static void *origin(const oxl_stage *stage, char *scratch, lines held) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie outside the buffer
  return (void *)((uintptr_t)(scratch + stage->buffer_offset) -
                  (uintptr_t)(held.begin * stage->line_bytes));
}

static void run_stage(const oxl_chain_params *p, const oxl_stage *stage, void *const *operands,
                      lines todo, void *scratch) {
  const void *params = (const char *)p + stage->params_offset;
  switch (stage->kind) {
    case OXL_GEMM_STAGE:
      OXL_ISA(oxl_gemm_some_rows)
      (params, operands, todo.begin * stage->width, todo.end * stage->width, scratch);
      break;
    case OXL_DEPTHWISE_STAGE:
      OXL_ISA(oxl_depthwise_some_rows)(params, operands, todo.begin, todo.end, scratch);
      break;
    case OXL_POOL_STAGE:
      OXL_ISA(oxl_pool_some_rows)(params, operands, todo.begin, todo.end, scratch);
      break;
  }
}

OXL_KERNEL(chain) {
  const oxl_chain_params *p = params;
  const int64_t last = p->stage_count - 1, end = oxl_split_end(p->lines, task);
  lines held[OXL_MAX_STAGES] = {0}, todo[OXL_MAX_STAGES] = {0};
  for (int64_t line = oxl_split_begin(p->lines, task); line < end; line = todo[last].end) {
    todo[last] = (lines){line, oxl_min(end, line + oxl_min(p->band, p->height - line % p->height))};
    for (int64_t i = last; i-- > 0;)
      todo[i] = slide((char *)scratch + p->stages[i].buffer_offset, p->stages[i].line_bytes,
                      &held[i], lines_under(&p->stages[i + 1], todo[i + 1]));
    void *const *next = operands;
    for (int64_t i = 0; i <= last; i++) {
      const oxl_stage *stage = &p->stages[i];
      void *own[OXL_MAX_OPERANDS];
      for (int k = 0; k < stage->operand_count; k++)
        own[k] = i > 0 && k == stage->input       ? origin(stage - 1, scratch, held[i - 1])
                 : i < last && k == stage->output ? origin(stage, scratch, held[i])
                                                  : *next++;
      run_stage(p, stage, own, todo[i], scratch);
    }
  }
}
