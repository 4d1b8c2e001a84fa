/* What `compare` and `reduce` share: from the command line to the two sides. */
#ifndef OXL_APPS_CLI_SIDES_H
#define OXL_APPS_CLI_SIDES_H

#include "apps/cli/runner.h"
#include "tools/compare/compare.h"

extern const cli_option cli_two_backends, cli_against, cli_rtol_given, cli_atol_given,
    cli_value_memory;
#define CLI_SIDE_OPTIONS                                                                           \
  &cli_two_backends, &cli_against, &cli_rtol_given, &cli_atol_given, &cli_value_memory, &cli_json, \
      CLI_INPUT_OPTIONS, CLI_ENGINE_OPTIONS, CLI_READ_OPTIONS

/* Starts as {0}, and is freed whatever has failed. */
typedef struct {
  oxl_compare_options options;
  const char *titles[2];
  cli_runner runners[2];
  oxl_data_set saved;
  double timeout; /* If it is set beforehand, it stands for --timeout. */
  oxl_tolerance tolerance;
  oxl_arena arena;
} cli_sides;

/* `other` may be NULL. From here on, Ctrl-C stops the work with OXL_STOPPED. */
oxl_status cli_sides_open(cli_sides *sides, const cli_call *call, const char *other,
                          oxl_error *err);
void cli_sides_end_progress(void);
void cli_sides_free(cli_sides *sides);

#endif
