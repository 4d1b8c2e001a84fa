#include "lower/instructions.h"

#include <inttypes.h>

static void note_conversion(oxl_instruction_set *set, int to, int from) {
  if (to != from) set->conversions[to] |= 1U << from;
}

void oxl_note_formula(oxl_instruction_set *set, const oxl_formula *formula) {
  for (int i = 0; i < formula->instruction_count; i++)
    set->opcodes[formula->compute] |= (uint64_t)1 << formula->instructions[i].opcode;
  for (int i = 0; i < formula->leaf_count; i++)
    note_conversion(set, formula->compute, formula->leaf_types[i]);
  note_conversion(set, formula->result, formula->compute);
}

void oxl_print_instructions(const oxl_instruction_set *set, oxl_text *text) {
  oxl_text_printf(text, "#define OXL_USED_OPCODES(compute) (");
  for (int type = 0; type < OXL_DTYPE_COUNT; type++)
    if (set->opcodes[type])
      oxl_text_printf(text, "(compute) == %d ? 0x%" PRIx64 "ULL : ", type, set->opcodes[type]);
  oxl_text_printf(text, "0)\n#define OXL_USED_CONVERSIONS(X)");
  for (int to = 0; to < OXL_DTYPE_COUNT; to++)
    for (int from = 0; from < OXL_DTYPE_COUNT; from++)
      if (set->conversions[to] >> from & 1) oxl_text_printf(text, " X(%d, %d)", to, from);
  oxl_text_printf(text, "\n");
}
