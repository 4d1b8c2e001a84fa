/* What the commands that run a model share: their options, and getting from a path to a run. */
#ifndef OXL_APPS_CLI_RUNNER_H
#define OXL_APPS_CLI_RUNNER_H

#include "apps/cli/command.h"
#include "backends/backend.h"
#include "tools/input_files.h"

extern const cli_option cli_input, cli_inputs, cli_random_inputs, cli_seed, cli_shape;
extern const cli_option cli_threads, cli_backend, cli_no_optimize, cli_opt_level, cli_provider;
extern const cli_option cli_library, cli_compiler, cli_timeout;
extern const cli_option cli_read_options[OXL_OPTION_COUNT];
#define CLI_INPUT_OPTIONS &cli_input, &cli_inputs, &cli_random_inputs, &cli_seed, &cli_shape
/* It ends with a NULL, so it comes last in a command's list. */
#define CLI_READ_OPTIONS OXL_READ_OPTIONS(CLI_READ_OPTION) NULL
#define CLI_READ_OPTION(id, ...) &cli_read_options[OXL_OPTION_##id],
/* What a back end can be told. */
#define CLI_BACKEND_OPTIONS                                                                   \
  &cli_threads, &cli_no_optimize, &cli_opt_level, &cli_provider, &cli_library, &cli_compiler, \
      &cli_timeout
#define CLI_ENGINE_OPTIONS &cli_backend, CLI_BACKEND_OPTIONS

/* Starts as {0}, and is freed whatever has failed. */
typedef struct {
  const char *path;
  oxl_model *model;
  oxl_data_set inputs;
  bool both_signs;       /* For the inputs that are made up. */
  const char *input_set; /* If set, it takes the place of --inputs. */
  bool is_quiet;         /* Gathering prints no notes. */
  bool fills_gaps;       /* Inputs that are not given are made up, also beside those that are. */
  size_t made_up_count;  /* They come last. */
  oxl_prepared *prepared;
} cli_runner;

/* Fills `options` for each of `names`, such as "ort" or "ort:opt-level=none", from
 * CLI_BACKEND_OPTIONS. An option goes to those that take it, and is refused if none does. */
oxl_status cli_backend_options(const cli_call *call, const char *const *names, size_t count,
                               oxl_arena *arena, oxl_backend_options *options, oxl_error *err);
/* Reads CLI_ENGINE_OPTIONS. `should_stop` may be NULL. */
oxl_status cli_backend_open(const cli_call *call, bool (*should_stop)(void *), void *context,
                            oxl_backend **backend, oxl_error *err);

/* Reads --shape and the read options. */
oxl_status cli_input_reader(const cli_call *call, const oxl_model *model, oxl_arena *arena,
                            oxl_input_reader *reader, oxl_error *err);

/* Loads the model, and reports its warnings. */
oxl_status cli_runner_load(cli_runner *runner, const char *path, oxl_error *err);
/* Reads CLI_INPUT_OPTIONS and the read options. With `make_up`, giving no inputs is the same as
 * --random-inputs. */
oxl_status cli_runner_gather(cli_runner *runner, const cli_call *call, bool make_up,
                             oxl_error *err);
/* Lists the inputs that the runner has in the options. */
oxl_status cli_runner_name_inputs(const cli_runner *runner, oxl_prepare_options *options,
                                  oxl_error *err);
void cli_runner_warn(const cli_runner *runner, const char *text); /* Accepts NULL. */
/* For the inputs that the runner has, in place of any earlier one. The back end outlives it. */
oxl_status cli_runner_prepare(cli_runner *runner, oxl_backend *backend, oxl_prepare_options options,
                              oxl_error *err);
oxl_status cli_runner_run(cli_runner *runner, oxl_error *err);
oxl_status cli_runner_time(cli_runner *runner, size_t runs, double *seconds, oxl_error *err);
/* Gives `status` back, and on a failure adds that the model cannot be run. */
oxl_status cli_blame_model(const cli_runner *runner, oxl_status status, oxl_error *err);
void cli_runner_free(cli_runner *runner);

#endif
