/* The commands of docs/quantizing.md. */
#ifndef OXL_WORKSPACE_QUANTIZING_H
#define OXL_WORKSPACE_QUANTIZING_H

#include "workspace/state.h"

oxl_command_fn oxl_command_quantize, oxl_command_damage, oxl_command_quantize_progress;

#endif
