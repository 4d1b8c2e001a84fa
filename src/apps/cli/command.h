/* What a subcommand is, and how it reads its options. To add one, define a cli_command in a file
 * of its own, and list it here and in main.c. */
#ifndef OXL_APPS_CLI_COMMAND_H
#define OXL_APPS_CLI_COMMAND_H

#include <stdio.h>

#include "base/error.h"
#include "base/guess.h"
#include "base/memory.h"

enum { CLI_DONE = 0, CLI_DIFFERENT = 1, CLI_FAILED = 2 };

typedef struct {
  const char *name;  /* "--output" */
  const char *value; /* "PATH"; NULL for an option that takes none. */
  const char *help;
  const char *alias; /* "-o", or NULL. */
  bool repeats;
} cli_option;

typedef struct {
  const cli_option *option;
  const char *value;
} cli_given;

typedef struct {
  OXL_ARRAY(const char *) operands;
  size_t plain_operands; /* Those before any "--". */
  OXL_ARRAY(cli_given) given;
  int exit_status; /* Counts only when the command returns OXL_OK. */
} cli_call;

typedef struct {
  const char *name;
  const char *operands; /* "MODEL", "[MODEL]" or "DIR...", which also says how many there are. */
  const char *summary;  /* One line. */
  const char *details;  /* Optional; the rest of the help. */
  const char *example;
  const cli_option *const *options; /* Ends with NULL. */
  /* A failure is printed, and the program ends with CLI_FAILED. */
  oxl_status (*run)(cli_call *call, oxl_error *err);
} cli_command;

#define CLI_OPTIONS(...) ((const cli_option *const[]){__VA_ARGS__, NULL})

extern const cli_command cli_open, cli_info, cli_check, cli_run, cli_test, cli_bench, cli_convert;
extern const cli_command cli_edit, cli_optimize, cli_extract, cli_merge, cli_diff;
extern const cli_command cli_profile, cli_backends;
extern const cli_command cli_draw;
extern const cli_command cli_compare, cli_reduce;
extern const cli_command cli_debug;
extern const cli_command cli_quantize, cli_classify;
extern const cli_command cli_compile, cli_ops;
extern const cli_command cli_registry; /* Not in the help. */
extern const cli_option cli_help, cli_json;

oxl_status cli_parse(const cli_command *command, char *const *words, int count, cli_call *call,
                     oxl_error *err);
void cli_call_free(cli_call *call);
void cli_print_help(const cli_command *command);

bool cli_has(const cli_call *call, const cli_option *option);
const char *cli_value(const cli_call *call, const cli_option *option); /* Or NULL. */
/* These leave `*number` alone when the option was not given. */
oxl_status cli_integer(const cli_call *call, const cli_option *option, int64_t low, int64_t high,
                       int64_t *number, oxl_error *err);
oxl_status cli_nonnegative(const cli_call *call, const cli_option *option, double *number,
                           oxl_error *err);

/* As oxl_consider, but without dashes in front or a value behind. */
void cli_consider(oxl_guess *guess, const char *candidate);

#endif
