/* The code and the stack of a bundle for a Cortex-M4, from what its parts measured there. */
#include "emit/printer.h"

/* The plan's interpreter, and what formulas add outside float32. */
enum {
  RUNTIME_CODE = 900,
  BRANCHING_CODE = 1100,
  RUNTIME_STACK = 320,
  CONVERSION_CODE = 60,
  INTEGER_OPCODE_CODE = 200,
  DOUBLE_OPCODE_CODE = 500,
  DOUBLE_LIBRARY_CODE = 2400
};

/* Code that any of some kernels needs: without formulas of float32, and with them. */
static const struct {
  const char *kernels;
  uint16_t code[2], stack[2];
} pieces[] = {
#define KERNELS(...) {__VA_ARGS__},
#define OPCODE(...)
#include "emit/cortex_m_sizes.inc"
#undef KERNELS
#undef OPCODE
};

static const struct {
  oxl_opcode opcode;
  uint16_t code, stack;
} opcodes[] = {
#define KERNELS(...)
#define OPCODE(...) {__VA_ARGS__},
#include "emit/cortex_m_sizes.inc"
};

static bool has_any(const oxl_bundle *bundle, const char *names) {
  for (size_t i = 0; i < bundle->kernels.count; i++)
    if (oxl_is_among(bundle->kernels.items[i], names)) return true;
  return false;
}

void oxl_estimate_cortex_m(const oxl_assembly *a, oxl_bundle *bundle) {
  const oxl_instruction_set *used = &a->instructions;
  size_t code = RUNTIME_CODE + (a->branches ? BRANCHING_CODE : 0), stack = 0, formula_stack = 0;
  bool has_formulas = used->opcodes[OXL_F32] != 0;
  for (size_t i = 0; i < OXL_COUNT(pieces); i++) {
    if (!has_any(bundle, pieces[i].kernels)) continue;
    code += pieces[i].code[has_formulas];
    if (pieces[i].stack[has_formulas] > stack) stack = pieces[i].stack[has_formulas];
  }
  for (size_t i = 0; i < OXL_COUNT(opcodes); i++) {
    if (!(used->opcodes[OXL_F32] >> opcodes[i].opcode & 1)) continue;
    code += opcodes[i].code;
    formula_stack += opcodes[i].stack;
  }
  for (int type = 0; type < OXL_DTYPE_COUNT; type++) {
    size_t each = type == OXL_F32 ? 0 : type == OXL_F64 ? DOUBLE_OPCODE_CODE : INTEGER_OPCODE_CODE;
    code += each * (size_t)__builtin_popcountll(used->opcodes[type]) +
            CONVERSION_CODE * (size_t)__builtin_popcount(used->conversions[type]);
  }
  bundle->code_bytes = code + (used->opcodes[OXL_F64] ? DOUBLE_LIBRARY_CODE : 0);
  bundle->stack_bytes = RUNTIME_STACK + stack + formula_stack;
}
