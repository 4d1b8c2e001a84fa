#include "apps/cli/sides.h"

#include <signal.h>
#include <unistd.h>

#include "apps/cli/terminal.h"
#include "base/clock.h"
#include "base/heap.h"
#include "tools/inputs.h"

const cli_option cli_two_backends = {"--backends", "A,B",
                                     "Two back ends, such as native,ort; A is the reference"};
const cli_option cli_against = {"--against", "PATH",
                                "Saved values as the reference: .npz, Polygraphy .json, a folder"};
const cli_option cli_rtol_given = {"--rtol", "X", "Your own relative tolerance, for each element"};
const cli_option cli_atol_given = {"--atol", "X", "Your own absolute tolerance, added to that"};
const cli_option cli_value_memory = {"--memory", "MB", "For values at one time (default 1024)"};

static volatile sig_atomic_t interrupted;
static double begun;
static bool progress_shown;

/* A second one ends the program at once. */
static void interrupt(int number) {
  interrupted = 1;
  signal(number, SIG_DFL);
}

static bool should_stop(void *context) {
  (void)context;
  return interrupted;
}

static bool show_progress(void *context, const char *stage, double share) {
  (void)context;
  if (stage && oxl_now() - begun > 1 && isatty(STDERR_FILENO)) {
    fprintf(stderr, "\r\033[K%s: %.0f%%", stage, 100 * share);
    progress_shown = true;
  }
  return !interrupted;
}

void cli_sides_end_progress(void) {
  if (progress_shown) fputs("\r\033[K", stderr);
  progress_shown = false;
}

static oxl_status open_backends(cli_sides *s, const cli_call *call, const char *other,
                                oxl_error *err) {
  oxl_backend_options options[2];
  const char *names[2];
  bool against = cli_has(call, &cli_against);
  OXL_TRY(oxl_name_sides(cli_value(call, &cli_two_backends), cli_value(call, &cli_backend), against,
                         &s->arena, names, err));
  OXL_TRY(cli_backend_options(call, names, 2, &s->arena, options, err));
  /* With nothing else to compare it with, a back end is compared with its unoptimized self. */
  if (!other && !against && !cli_has(call, &cli_two_backends)) options[0].opt_level = OXL_OPT_NONE;
  for (int side = against; side < 2; side++) {
    options[side].should_stop = should_stop;
    options[side].runs_once = true;
    if (!options[side].timeout) options[side].timeout = s->timeout;
    OXL_TRY(oxl_backend_open(&options[side], &s->options.backends[side], err));
    bool native = !strcmp(oxl_backend_settings(s->options.backends[side])->name, "native");
    oxl_text title = {0};
    if (other) oxl_text_printf(&title, "%s on ", side ? other : call->operands.items[0]);
    oxl_text_printf(&title, "%s%s",
                    native ? "native" : oxl_backend_title(s->options.backends[side]),
                    options[side].opt_level == OXL_OPT_NONE ? ", unoptimized" : "");
    s->titles[side] = oxl_arena_string(&s->arena, oxl_text_string(&title), title.size);
    oxl_text_free(&title);
    if (!s->titles[side]) return oxl_no_memory(err);
  }
  if (against) s->titles[0] = cli_value(call, &cli_against);
  return OXL_OK;
}

static oxl_status gather_inputs(cli_sides *s, const cli_call *call, oxl_error *err) {
  cli_runner *runner = &s->runners[0];
  const char *against = cli_value(call, &cli_against);
  /* With --random-inputs they are those that other commands make up from the same seed. */
  runner->both_signs = !against && !cli_has(call, &cli_random_inputs) &&
                       oxl_takes_either_sign(runner->model) &&
                       (!s->runners[1].model || oxl_takes_either_sign(s->runners[1].model));
  if (!against) return cli_runner_gather(runner, call, true, err);
  OXL_TRY(oxl_load_saved_values(runner->model, against, (oxl_bytes){0},
                                cli_value(call, &cli_read_options[OXL_OPTION_ITERATION]), &s->saved,
                                err));
  s->options.saved = &s->saved;
  if (cli_has(call, &cli_input) || cli_has(call, &cli_inputs))
    return cli_runner_gather(runner, call, true, err);
  OXL_TRY(oxl_take_saved_inputs(runner->model, &s->saved, &runner->inputs, err));
  size_t saved = runner->inputs.count;
  if (cli_has(call, &cli_read_options[OXL_OPTION_ITERATION]))
    return oxl_fail(err, OXL_BAD_USAGE, "--iteration needs --inputs, with that iteration's inputs");
  OXL_TRY(cli_runner_gather(runner, call, true, err));
  if (runner->inputs.count > saved && !cli_has(call, &cli_random_inputs))
    cli_report("warning",
               "the saved values hold no inputs. Unless they came from these same made-up ones, "
               "give theirs with --inputs");
  return OXL_OK;
}

oxl_status cli_sides_open(cli_sides *s, const cli_call *call, const char *other, oxl_error *err) {
  if (other && cli_has(call, &cli_against))
    return oxl_fail(err, OXL_BAD_USAGE, "give either a second model or --against, not both");
  int64_t megabytes = 0;
  OXL_TRY(cli_integer(call, &cli_value_memory, 1, 1 << 30, &megabytes, err));
  OXL_TRY(cli_nonnegative(call, &cli_rtol_given, &s->tolerance.relative, err));
  OXL_TRY(cli_nonnegative(call, &cli_atol_given, &s->tolerance.absolute, err));
  if (cli_has(call, &cli_rtol_given) || cli_has(call, &cli_atol_given))
    s->options.tolerance = &s->tolerance;
  s->options.memory = (size_t)megabytes << 20;
  OXL_TRY(cli_runner_load(&s->runners[0], call->operands.items[0], err));
  if (other) OXL_TRY(cli_runner_load(&s->runners[1], other, err));
  OXL_TRY(open_backends(s, call, other, err));
  OXL_TRY(gather_inputs(s, call, err));
  s->options.models[0] = s->options.saved ? NULL : s->runners[0].model;
  s->options.models[1] = s->runners[other != NULL].model;
  s->options.inputs = &s->runners[0].inputs;
  s->options.progress = show_progress;
  oxl_keep_freed_memory();
  begun = oxl_now();
  signal(SIGINT, interrupt);
  signal(SIGTERM, interrupt);
  return OXL_OK;
}

void cli_sides_free(cli_sides *s) {
  cli_sides_end_progress();
  for (int side = 0; side < 2; side++) {
    cli_runner_free(&s->runners[side]);
    oxl_backend_close(s->options.backends[side]);
  }
  oxl_data_set_free(&s->saved);
  oxl_arena_free(&s->arena);
}
