/* A compiled model, private to src/engine and src/emit. */
#ifndef OXL_ENGINE_PROGRAM_H
#define OXL_ENGINE_PROGRAM_H

#include "base/map.h"
#include "engine/engine.h"
#include "lower/plan.h"

struct oxl_program {
  oxl_model *model; /* A clone, rewritten by the passes. */
  oxl_value_list inputs, outputs;
  oxl_map inputs_by_name; /* To the entry in `inputs`. */
  const oxl_plan *plan;
  oxl_constants *constants;
  oxl_arena arena;
  oxl_error warning;
  const oxl_model *source; /* What was compiled. It is retained. */
  _Atomic size_t sessions;
};

/* As oxl_compile, but the plan is for this target. Constants are still folded with the options'
 * instruction set, and no session may run a plan for a set that the machine lacks. */
oxl_status oxl_compile_for(const oxl_model *model, const oxl_compile_options *options,
                           const oxl_target *target, oxl_program **program, oxl_error *err);

#endif
