/* A bundle knows what its formulas do, and builds only that. It then defines two macros:
 * OXL_USED_OPCODES(compute), a mask of opcodes for each type that formulas compute in, and
 * OXL_USED_CONVERSIONS(X), with an X(to, from) for each conversion that they make. */
#ifndef OXL_KERNELS_TRIMMING_H
#define OXL_KERNELS_TRIMMING_H

#include "kernels/convert.h"

#ifndef OXL_USED_OPCODES
#define OXL_USED_OPCODES(compute) UINT64_MAX
#endif

#define OXL_USES_OPCODE(compute, opcode) ((uint64_t)OXL_USED_OPCODES(compute) >> (opcode)&1)

#ifdef OXL_USED_CONVERSIONS
oxl_convert_fn OXL_ISA(oxl_convert_in_formula);
#define oxl_convert_in_formula OXL_ISA(oxl_convert_in_formula)
#else
#define oxl_convert_in_formula oxl_convert
#endif

/* For a function that its constant arguments shrink, so that even a small build inlines it. */
#ifdef OXL_SMALL
#define OXL_SPECIALIZED static inline __attribute__((always_inline))
#else
#define OXL_SPECIALIZED OXL_INLINE
#endif

#endif
