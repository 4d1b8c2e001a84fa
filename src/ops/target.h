/* What a lowering may ask about the machine that it plans for. */
#ifndef OXL_OPS_TARGET_H
#define OXL_OPS_TARGET_H

#include "ops/primitives.h"

/* False for a microcontroller, which works out float64 in software. */
bool oxl_has_cheap_doubles(const oxl_lowering *l);

#endif
