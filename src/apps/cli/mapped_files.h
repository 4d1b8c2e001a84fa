/* A model's files are mapped, so a program that writes over one changes the model under us. That
 * must end in an error, and not in a crash or in results from half of each version. */
#ifndef OXL_APPS_CLI_MAPPED_FILES_H
#define OXL_APPS_CLI_MAPPED_FILES_H

#include "graph/graph.h"

/* `path` is the one that the model has just been loaded from. */
oxl_status cli_watch_files(const oxl_model *model, const char *path, oxl_error *err);
/* Gives `status`, unless a file has been written over. */
oxl_status cli_end_watching(oxl_status status, oxl_error *err);

#endif
