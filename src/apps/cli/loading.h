/* The options that say how a model of another format is imported. Every command that takes a model
 * has them, without listing them. */
#ifndef OXL_APPS_CLI_LOADING_H
#define OXL_APPS_CLI_LOADING_H

#include "apps/cli/command.h"
#include "tools/load.h"

/* Those of a command; the list ends with NULL. Its own option of the same name goes first. */
const cli_option *const *cli_import_options(const cli_command *command);

/* Reads them from the call, for all later loads. */
oxl_status cli_loading_begin(const cli_call *call, oxl_error *err);
void cli_loading_end(void);
const oxl_load_options *cli_load_options(void);

/* oxl_load_model with those options. */
oxl_status cli_load_model(const char *path, oxl_model **model, oxl_error *err);
void cli_load_float_products(void); /* From now on, as if the user had given --float-products. */
void cli_load_copies(void);         /* From now on, so that the files may be written over. */

#endif
