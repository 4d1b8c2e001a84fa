/* The commands that compare and reduce. docs/comparing.md describes their replies. */
#ifndef OXL_WORKSPACE_COMPARING_H
#define OXL_WORKSPACE_COMPARING_H

#include "workspace/state.h"

oxl_command_fn oxl_command_compare, oxl_command_reduce, oxl_command_comparing;

#endif
