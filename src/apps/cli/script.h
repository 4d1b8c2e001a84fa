/* Giving a workspace commands and printing its answers: what `edit` and `debug` share. */
#ifndef OXL_APPS_CLI_SCRIPT_H
#define OXL_APPS_CLI_SCRIPT_H

#include "apps/cli/command.h"
#include "workspace/workspace.h"

typedef struct cli_script {
  oxl_workspace *workspace;
  json_t *steps; /* NULL unless JSON is asked for. */
  size_t count, failures;
  bool keeps_going;
  /* Takes each line of an option and of a file; NULL for cli_script_execute. */
  oxl_status (*take)(struct cli_script *script, oxl_bytes line, oxl_error *err);
  bool has_ended; /* No more lines are to be taken. */
} cli_script;

/* Sends `prefix` and the line, and prints or records the reply. Free that, even on failure. */
oxl_status cli_script_execute(cli_script *script, const char *prefix, oxl_bytes line,
                              oxl_reply *reply, oxl_error *err);
/* Takes the commands and files that two options give, in order. Errors tell which has failed. */
oxl_status cli_script_follow(cli_script *script, const cli_call *call, const cli_option *command,
                             const cli_option *file, oxl_error *err);
oxl_status cli_script_file(cli_script *script, const char *path, oxl_error *err);
/* Without blanks around it, and empty if it is a comment. */
oxl_bytes cli_trim_line(oxl_bytes line);

#endif
