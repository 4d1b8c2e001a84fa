/* Reading commands from a person: line editing, history and completion, by libedit. */
#ifndef OXL_APPS_CLI_PROMPT_H
#define OXL_APPS_CLI_PROMPT_H

#include "workspace/workspace.h"

typedef struct cli_prompt cli_prompt;

/* Off a terminal, it just reads the lines of standard input. NULL when memory runs out. */
cli_prompt *cli_prompt_open(oxl_workspace *workspace);
void cli_prompt_close(cli_prompt *prompt);
bool cli_prompt_is_live(const cli_prompt *prompt); /* A person is typing. */
/* It lasts until the next call; NULL at the end of the input. Ctrl-C starts the line again. */
const char *cli_prompt_read(cli_prompt *prompt);

#endif
