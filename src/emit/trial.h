/* Runs a plan here, with the engine's kernels, as its bundle would. */
#ifndef OXL_EMIT_TRIAL_H
#define OXL_EMIT_TRIAL_H

#include "emit/assembly.h"
#include "emit/bundle.h"

enum { OXL_TRIAL_NO_MEMORY = -1, OXL_TRIAL_STOPPED = -2 };

/* `call` has all but its workspace and weights. Gives the bundle's status, or one of those. */
int oxl_try_plan(const oxl_assembly *a, const oxl_printed_plan *plan, oxl_isa isa,
                 const oxl_bundle_options *options, onnxlab_call *call);

#endif
