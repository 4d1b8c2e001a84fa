#ifndef OXL_WORKSPACE_PROFILING_H
#define OXL_WORKSPACE_PROFILING_H

#include "workspace/state.h"

oxl_command_fn oxl_command_profile, oxl_command_profile_progress, oxl_command_backends;

#endif
