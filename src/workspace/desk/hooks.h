/* What the rest of the workspace calls when it has a desk. */
#ifndef OXL_WORKSPACE_DESK_HOOKS_H
#define OXL_WORKSPACE_DESK_HOOKS_H

#include "workspace/state.h"

const oxl_workspace_command *oxl_desk_command(const char *name); /* Or NULL. */
/* Runs a line, in the workspace's stead. */
oxl_status oxl_desk_dispatch(oxl_request *call, oxl_bytes line);
oxl_status oxl_desk_check_path(const oxl_request *call, const char *path, oxl_access access);
void oxl_desk_free(oxl_workspace *workspace);

#endif
