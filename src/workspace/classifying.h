#ifndef OXL_WORKSPACE_CLASSIFYING_H
#define OXL_WORKSPACE_CLASSIFYING_H

#include "workspace/state.h"

oxl_command_fn oxl_command_classify;

#endif
