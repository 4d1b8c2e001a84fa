#ifndef OXL_WORKSPACE_COMPILING_H
#define OXL_WORKSPACE_COMPILING_H

#include "workspace/state.h"

oxl_command_fn oxl_command_compile, oxl_command_targets;

#endif
