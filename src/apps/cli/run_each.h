/* `run --each`: one run for each set of inputs in a folder. */
#ifndef OXL_APPS_CLI_RUN_EACH_H
#define OXL_APPS_CLI_RUN_EACH_H

#include "apps/cli/devices.h"

/* The runner has its model. `output` is a folder, or NULL. It sets the exit status. */
oxl_status cli_run_each(cli_devices *devices, cli_runner *runner, cli_call *call,
                        const char *folder, const char *output, oxl_prepare_options options,
                        oxl_error *err);

#endif
