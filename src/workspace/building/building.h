/* What helps a person to build a model: the catalog, ready-made layers, and fixes. */
#ifndef OXL_WORKSPACE_BUILDING_BUILDING_H
#define OXL_WORKSPACE_BUILDING_BUILDING_H

#include "workspace/editing.h"

/* history.c */
oxl_command_fn oxl_command_together;
/* Makes the edit that the line says, as a part of the call's. */
oxl_status oxl_edit_within(oxl_request *call, const char *line);

/* catalog.c */
oxl_command_fn oxl_command_catalog;

#endif
