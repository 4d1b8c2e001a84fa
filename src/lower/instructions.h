/* What formulas do, so that a bundle can leave out the rest: see kernels/trimming.h. */
#ifndef OXL_LOWER_INSTRUCTIONS_H
#define OXL_LOWER_INSTRUCTIONS_H

#include "base/text.h"
#include "kernels/formula.h"

/* Starts as {0}. */
typedef struct oxl_instruction_set {
  uint64_t opcodes[OXL_DTYPE_COUNT];     /* A mask for each type that is computed in. */
  uint32_t conversions[OXL_DTYPE_COUNT]; /* For each type, a mask of those converted to it. */
} oxl_instruction_set;

void oxl_note_formula(oxl_instruction_set *set, const oxl_formula *formula);
/* Appends the definitions that kernels/trimming.h reads. */
void oxl_print_instructions(const oxl_instruction_set *set, oxl_text *text);

#endif
