/* The man page and the shells' completions, which are printed from the commands' own tables. */
#ifndef OXL_APPS_CLI_REFERENCE_H
#define OXL_APPS_CLI_REFERENCE_H

#include "apps/cli/command.h"

extern const cli_command cli_completions;
extern const cli_command cli_manual; /* Not in the help. */

const cli_command *const *cli_commands(void); /* Those of the help. It ends with NULL. */
/* All that a command takes, in the order of its help; NULL past the last. */
const cli_option *cli_option_at(const cli_command *command, size_t index);

#endif
