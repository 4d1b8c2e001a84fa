#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "apps/cli/feeding.h"
#include "apps/cli/terminal.h"
#include "base/clock.h"
#include "base/cpu.h"

enum { DEFAULT_WARMUP = 3, LEAST_RUNS = 10, MOST_RUNS = 10000000, MOST_DEFAULT_RUNS = 1000 };
enum {
  DEFAULT_FED_RUNS = 32
}; /* They lengthen a cache, so their number must not follow the speed. */

static const cli_option warmup = {"--warmup", "N", "Untimed runs after the first (default 3)"};
static const cli_option runs = {"--runs", "N",
                                "Timed runs (default: 10 to 1,000, to fill a second)"};

typedef struct {
  int64_t warmup, runs; /* Asked for; 0 runs leaves it open. */
  double load_ms, first_ms, median_ms, mean_ms, best_ms, worst_ms;
  OXL_ARRAY(double) times_ms;
  oxl_backend *backend;
  cli_feeding feeding;
  int64_t memory_bytes; /* By which the process's peak has risen. */
  const char *isa;      /* Of the native back end. */
} timing;

static double now_ms(void) { return 1e3 * oxl_now(); }

static int64_t peak_memory(void) {
  struct rusage usage = {0};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return usage.ru_maxrss;
#else
  return (int64_t)usage.ru_maxrss * 1024;
#endif
}

/* Adds to the times. */
static oxl_status time_runs(cli_runner *runner, timing *t, size_t count, oxl_error *err) {
  if (!OXL_RESERVE(&t->times_ms, t->times_ms.count + count)) return oxl_no_memory(err);
  double *seconds = t->times_ms.items + t->times_ms.count;
  if (!t->feeding.pairs.count) OXL_TRY(cli_runner_time(runner, count, seconds, err));
  for (size_t i = 0; t->feeding.pairs.count && i < count; i++)
    OXL_TRY(cli_feeding_run(&t->feeding, runner, &seconds[i], err));
  while (count--) t->times_ms.items[t->times_ms.count++] *= 1e3;
  return OXL_OK;
}

static double total_ms(const timing *t) {
  double sum = 0;
  for (size_t i = 0; i < t->times_ms.count; i++) sum += t->times_ms.items[i];
  return sum;
}

/* Runs go in batches, so that a back end in another process does not go to sleep between them. */
static size_t runs_to_add(const timing *t) {
  size_t done = t->times_ms.count;
  if (t->runs || !done) return (size_t)(t->runs ? t->runs : LEAST_RUNS) - done;
  double spent = total_ms(t), wanted = ceil((1000 - spent) / (spent / (double)done));
  return (size_t)fmax(0, fmin(wanted, (double)(MOST_DEFAULT_RUNS - done)));
}

static oxl_status measure(cli_runner *runner, const cli_call *call, timing *t, oxl_error *err) {
  OXL_TRY(cli_integer(call, &warmup, 0, MOST_RUNS, &t->warmup, err));
  OXL_TRY(cli_integer(call, &runs, 1, MOST_RUNS, &t->runs, err));
  OXL_TRY(cli_backend_open(call, NULL, NULL, &t->backend, err));

  int64_t idle_peak = peak_memory();
  double start = now_ms();
  OXL_TRY(cli_runner_load(runner, call->operands.items[0], err));
  t->load_ms = now_ms() - start;
  OXL_TRY(cli_runner_gather(runner, call, true, err));
  start = now_ms();
  OXL_TRY(cli_runner_prepare(runner, t->backend, (oxl_prepare_options){0}, err));
  t->load_ms += now_ms() - start;
  const oxl_program *program = oxl_prepared_program(runner->prepared);
  if (program) t->isa = oxl_isa_name(oxl_program_target(program).isa);
  OXL_TRY(cli_feeding_begin(&t->feeding, runner, call, err));
  if (t->feeding.pairs.count && !t->runs) t->runs = DEFAULT_FED_RUNS;

  OXL_TRY(time_runs(runner, t, 1 + (size_t)t->warmup, err));
  t->first_ms = t->times_ms.items[0];
  t->times_ms.count = 0;
  for (size_t more; (more = runs_to_add(t));) OXL_TRY(time_runs(runner, t, more, err));
  t->mean_ms = total_ms(t) / (double)t->times_ms.count;
  t->memory_bytes = peak_memory() - idle_peak;
  return OXL_OK;
}

static int compare_times(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static void rank_times(timing *t) {
  double *times = t->times_ms.items;
  size_t count = t->times_ms.count;
  qsort(times, count, sizeof *times, compare_times);
  t->best_ms = times[0];
  t->worst_ms = times[count - 1];
  t->median_ms = (times[(count - 1) / 2] + times[count / 2]) / 2;
}

static oxl_status print_json(timing *t, oxl_error *err) {
  json_t *in_order = json_array();
  for (size_t i = 0; i < t->times_ms.count; i++)
    oxl_json_append(&in_order, json_real(t->times_ms.items[i]));
  rank_times(t);
  return cli_print_json(
      json_pack("{sf sf sf sf sf sf sI sI si ss ss? so? so}", "load_ms", t->load_ms, "first_ms",
                t->first_ms, "median_ms", t->median_ms, "mean_ms", t->mean_ms, "best_ms",
                t->best_ms, "worst_ms", t->worst_ms, "warmup", (json_int_t)t->warmup, "runs",
                (json_int_t)t->times_ms.count, "threads", oxl_backend_settings(t->backend)->threads,
                "backend", oxl_backend_settings(t->backend)->name, "instruction_set", t->isa,
                "memory_bytes", t->isa ? json_integer(t->memory_bytes) : NULL, "times_ms",
                in_order),
      6, err);
}

static void print_text(timing *t) {
  rank_times(t);
  int64_t count = (int64_t)t->times_ms.count;
  int threads = oxl_backend_settings(t->backend)->threads;
  cli_line("%s timed run%s on %d thread%s, with %s", cli_count_label(count).text, cli_plural(count),
           threads, cli_plural(threads), oxl_backend_title(t->backend));
  const struct {
    const char *name;
    double ms;
  } rows[] = {{"Load and compile", t->load_ms},
              {"First run", t->first_ms},
              {"Median", t->median_ms},
              {"Mean", t->mean_ms},
              {"Best", t->best_ms},
              {"Worst", t->worst_ms}};
  for (size_t i = 0; i < OXL_COUNT(rows); i++)
    cli_line("  %-16s %12.*f ms", rows[i].name, t->best_ms < 0.1 ? 4 : 2, rows[i].ms);
  if (t->feeding.pairs.count) cli_line("  %-16s %12.1f", "Runs per second", 1e3 / t->median_ms);
  if (t->isa) cli_line("  %-16s %12.1f MB", "Peak memory", (double)t->memory_bytes / 1e6);
}

static oxl_status bench(cli_call *call, oxl_error *err) {
  cli_runner runner = {0};
  timing t = {.warmup = DEFAULT_WARMUP};
  oxl_status status = measure(&runner, call, &t, err);
  cli_runner_free(&runner);
  if (status == OXL_OK && cli_has(call, &cli_json)) {
    status = print_json(&t, err);
  } else if (status == OXL_OK) {
    print_text(&t);
  }
  oxl_backend_close(t.backend);
  oxl_free(t.times_ms.items);
  cli_feeding_free(&t.feeding);
  return status;
}

const cli_command cli_bench = {
    .name = "bench",
    .operands = "MODEL",
    .summary = "Time a model",
    .details =
        "With no inputs given, it makes some up. With --feed, the first run takes the inputs as a "
        "prompt, and before each further one input_ids, attention_mask and position_ids move on by "
        "a token.",
    .example = "onnxlab bench examples/digits/model.onnx --shape image=64x1x8x8 --threads 1",
    .options = CLI_OPTIONS(&warmup, &runs, &cli_feed, CLI_INPUT_OPTIONS, CLI_ENGINE_OPTIONS,
                           &cli_json, CLI_READ_OPTIONS),
    .run = bench};
