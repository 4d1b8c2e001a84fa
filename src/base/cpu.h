/* What the processor that we run on offers. */
#ifndef OXL_BASE_CPU_H
#define OXL_BASE_CPU_H

#include "base/error.h"
#include "kernels/kernel.h"

const char *oxl_isa_name(oxl_isa isa); /* As ONNXLAB_ISA takes it. */
bool oxl_isa_is_available(oxl_isa isa);
/* The set called `name`; with NULL the one that ONNXLAB_ISA names, else the best available. */
oxl_status oxl_choose_isa(const char *name, oxl_isa *isa, oxl_error *err);
/* Whether a core's second-level cache is known to hold less than 1 MB. */
bool oxl_has_small_cache(void);
/* The cores that this process may use. */
int oxl_core_count(void);

#endif
