/* Runs a plan here, with the engine's kernels, as its bundle would. */
#ifndef OXL_EMIT_TRIAL_H
#define OXL_EMIT_TRIAL_H

#include "emit/assembly.h"

/* `call` has all but its workspace and weights. Gives the bundle's status, or -1 without memory. */
int oxl_try_plan(const oxl_assembly *a, const oxl_printed_plan *plan, oxl_isa isa,
                 onnxlab_call *call);

#endif
