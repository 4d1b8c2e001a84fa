/* Runs in which outputs come back as inputs, as a decoder's cache or a recurrent state does. */
#ifndef OXL_APPS_CLI_FEEDING_H
#define OXL_APPS_CLI_FEEDING_H

#include "apps/cli/runner.h"

extern const cli_option cli_feed;

typedef struct {
  const char *output, *input;
} cli_fed_pair;

/* Starts as {0}. */
typedef struct {
  OXL_ARRAY(cli_fed_pair) pairs;
  oxl_data_set outputs;
} cli_feeding;

/* Reads --feed, for a runner that is prepared. */
oxl_status cli_feeding_begin(cli_feeding *feeding, cli_runner *runner, const cli_call *call,
                             oxl_error *err);
/* Times one run, and then changes the runner's inputs into those of the next. */
oxl_status cli_feeding_run(const cli_feeding *feeding, cli_runner *runner, double *seconds,
                           oxl_error *err);
/* Those of the last run, with what was fed back. They last as long as `feeding`. */
oxl_status cli_feeding_outputs(cli_feeding *feeding, const cli_runner *runner,
                               const oxl_named_datum **values, size_t *count, oxl_error *err);
void cli_feeding_free(cli_feeding *feeding);

#endif
