/* Some of the command line, for Node. It is linked from the objects of the browser's module, so
 * that the end-to-end tests and `bench` reach the same code. */
#include <stdio.h>
#include <string.h>

#include "apps/cli/command.h"
#include "apps/cli/loading.h"
#include "apps/cli/terminal.h"
#include "base/cpu.h"

static const cli_command *const commands[] = {
    &cli_info,     &cli_check,    &cli_run,     &cli_test,     &cli_bench, &cli_profile,
    &cli_classify, &cli_optimize, &cli_convert, &cli_quantize, &cli_edit,
};

static oxl_status dispatch(char *const *words, int count, cli_call *call, oxl_error *err) {
  oxl_isa isa;
  OXL_TRY(oxl_choose_isa(NULL, &isa, err));
  if (count && !strcmp(words[0], "--version")) {
    printf("Available: %s\n", oxl_isa_name(isa));
    return OXL_OK;
  }
  for (size_t i = 0; count && i < OXL_COUNT(commands); i++) {
    if (strcmp(words[0], commands[i]->name) != 0) continue;
    OXL_TRY(cli_parse(commands[i], words + 1, count - 1, call, err));
    OXL_TRY(cli_loading_begin(call, err));
    return commands[i]->run(call, err);
  }
  return oxl_fail(err, OXL_BAD_USAGE, "that command needs the native program");
}

int main(int argc, char **argv) {
  cli_call call = {0};
  oxl_error err;
  if (dispatch(argv + 1, argc - 1, &call, &err) == OXL_OK) return call.exit_status;
  cli_report("error", err.message);
  return CLI_FAILED;
}
