#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "apps/cli/devices.h"
#include "apps/cli/feeding.h"
#include "apps/cli/terminal.h"
#include "base/clock.h"
#include "base/cpu.h"

enum { DEFAULT_WARMUP = 3, LEAST_RUNS = 10, MOST_RUNS = 10000000, MOST_DEFAULT_RUNS = 1000 };
enum {
  DEFAULT_FED_RUNS = 32
}; /* They lengthen a cache, so their number must not follow the speed. */

enum {
  MOST_RUNS_PER_DEVICE = 50000
}; /* Throughput is by the clock, so it needs a longer stretch. */

static const cli_option warmup = {"--warmup", "N", "Untimed runs after the first (default 3)"};
static const cli_option runs = {"--runs", "N",
                                "Timed runs (default: 10 to 1,000, to fill a second)"};

typedef struct {
  int64_t warmup, runs; /* Asked for; 0 runs leaves it open. */
  double load_ms, first_ms, median_ms, mean_ms, best_ms, worst_ms;
  OXL_ARRAY(double) times_ms;
  double elapsed_ms; /* Of the timed runs, by the clock. */
  cli_devices devices;
  OXL_ARRAY(int64_t) runs_by_device;
  bool differ;
  oxl_backend *backend; /* Its own, unless the devices have one. */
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

/* ---- On devices ---- */

/* A job is as many runs as take a few milliseconds, so that the queue's time does not count. But
 * each device gets many, or one would finish long before another. */
enum { JOB_MS = 4, JOBS_FOR_EACH = 32 };

typedef struct {
  cli_runner *runner;
  timing *t;
  size_t runs, runs_per_job;
} device_runs;

static size_t runs_in(const device_runs *d, const oxl_series_job *job) {
  size_t left = d->runs - job->index * d->runs_per_job;
  return left < d->runs_per_job ? left : d->runs_per_job;
}

static oxl_status time_job(void *context, const oxl_series_job *job, oxl_device *device,
                           oxl_error *err) {
  const device_runs *d = context;
  const timing *t = d->t;
  size_t copies = cli_device_copies(&t->devices), first = job->index * d->runs_per_job;
  size_t copy = copies > 1 ? (size_t)oxl_device_number(device) - 1 : 0;
  double *seconds = t->times_ms.items + t->times_ms.count + first * copies + copy * runs_in(d, job);
  t->runs_by_device.items[oxl_device_number(device) - 1] += (int64_t)runs_in(d, job);
  return oxl_replicas_time(t->devices.replicas, device,
                           cli_mini_batch(d->runner, t->times_ms.count / copies + first),
                           runs_in(d, job), seconds, err);
}

static oxl_status time_on_devices(cli_runner *runner, timing *t, size_t count, oxl_error *err) {
  double share = (double)count / (JOBS_FOR_EACH * oxl_replicas_count(t->devices.replicas));
  device_runs d = {runner, t, count, (size_t)ceil(fmin(JOB_MS / fmax(t->best_ms, 1e-4), share))};
  oxl_series series = {(count + d.runs_per_job - 1) / d.runs_per_job, 0, time_job, .context = &d};
  return oxl_replicas_serve(t->devices.replicas, &series, err);
}

/* The first device's first run is the one that packs the weights. */
static oxl_status warm_device(void *context, oxl_device *device, oxl_error *err) {
  const device_runs *d = context;
  timing *t = d->t;
  OXL_TRY(oxl_replicas_time(t->devices.replicas, device, cli_mini_batch(d->runner, 0), d->runs,
                            t->times_ms.items, err));
  if (oxl_device_number(device) == 1) t->first_ms = 1e3 * t->times_ms.items[0];
  t->best_ms = 1e3 * t->times_ms.items[d->runs - 1];
  return OXL_OK;
}

static oxl_status run_once(void *context, const oxl_series_job *job, oxl_device *device,
                           oxl_error *err) {
  const device_runs *d = context;
  return oxl_replicas_run(d->t->devices.replicas, device, cli_mini_batch(d->runner, job->index),
                          oxl_device_outputs(device), &(double){0}, err);
}

static oxl_status note_difference(void *context, const oxl_series_job *job, oxl_error *err) {
  (void)err;
  ((device_runs *)context)->t->differ = job->difference;
  if (job->difference) cli_report("difference", job->difference);
  return OXL_OK;
}

static oxl_status warm_devices(cli_runner *runner, timing *t, oxl_error *err) {
  oxl_replicas *replicas = t->devices.replicas;
  device_runs d = {runner, t, 1 + (size_t)t->warmup};
  if (!OXL_RESERVE(&t->times_ms, d.runs)) return oxl_no_memory(err);
  for (int device = 1; device <= oxl_replicas_count(replicas); device++) {
    if (!OXL_PUSH(&t->runs_by_device, 0)) return oxl_no_memory(err);
    OXL_TRY(oxl_replicas_call(replicas, device, warm_device, &d, err));
  }
  if (!t->devices.options.every_device) return OXL_OK;
  return oxl_replicas_serve(replicas, &(oxl_series){1, 0, run_once, note_difference, .context = &d},
                            err);
}

/* ---- Timing ---- */

/* Adds to the times. */
static oxl_status time_runs(cli_runner *runner, timing *t, size_t count, oxl_error *err) {
  size_t added = count * cli_device_copies(&t->devices);
  if (!OXL_RESERVE(&t->times_ms, t->times_ms.count + added)) return oxl_no_memory(err);
  double *seconds = t->times_ms.items + t->times_ms.count, start = now_ms();
  if (t->devices.replicas)
    OXL_TRY(cli_blame_model(runner, time_on_devices(runner, t, count, err), err));
  else if (!t->feeding.pairs.count)
    OXL_TRY(cli_runner_time(runner, count, seconds, err));
  for (size_t i = 0; t->feeding.pairs.count && i < count; i++)
    OXL_TRY(cli_feeding_run(&t->feeding, runner, &seconds[i], err));
  t->elapsed_ms += now_ms() - start;
  while (added--) t->times_ms.items[t->times_ms.count++] *= 1e3;
  return OXL_OK;
}

static double total_ms(const timing *t) {
  double sum = 0;
  for (size_t i = 0; i < t->times_ms.count; i++) sum += t->times_ms.items[i];
  return sum;
}

/* Runs go in batches, so that a back end in another process does not go to sleep between them. */
static size_t runs_to_add(const timing *t) {
  size_t copies = cli_device_copies(&t->devices), done = t->times_ms.count / copies;
  size_t side_by_side = (size_t)oxl_max(t->devices.options.devices, 1) / copies;
  if (t->runs || !done) return (t->runs ? (size_t)t->runs : LEAST_RUNS * side_by_side) - done;
  double spent = total_ms(t) / (double)(copies * side_by_side);
  double wanted = ceil((1000 - spent) / (spent / (double)done));
  size_t most =
      t->devices.options.devices ? MOST_RUNS_PER_DEVICE * side_by_side : MOST_DEFAULT_RUNS;
  return (size_t)fmax(0, fmin(wanted, (double)(most - done)));
}

static oxl_status measure(cli_runner *runner, const cli_call *call, timing *t, oxl_error *err) {
  OXL_TRY(cli_integer(call, &warmup, 0, MOST_RUNS, &t->warmup, err));
  OXL_TRY(cli_integer(call, &runs, 1, MOST_RUNS, &t->runs, err));
  OXL_TRY(cli_devices_begin(&t->devices, call, err));
  bool on_devices = cli_devices_are_needed(&t->devices);
  if (!on_devices) OXL_TRY(oxl_backend_open(&t->devices.backend, &t->backend, err));

  int64_t idle_peak = peak_memory();
  double start = now_ms();
  OXL_TRY(cli_devices_load(&t->devices, runner, err));
  t->load_ms = now_ms() - start;
  OXL_TRY(cli_runner_gather(runner, call, true, err));
  if (cli_has(call, &cli_feed))
    OXL_TRY(oxl_add_starting_state(runner->model, &runner->inputs, err));
  start = now_ms();
  OXL_TRY(on_devices ? cli_devices_open(&t->devices, runner, (oxl_prepare_options){0}, err)
                     : cli_runner_prepare(runner, t->backend, (oxl_prepare_options){0}, err));
  t->load_ms += now_ms() - start;
  const oxl_program *program = oxl_prepared_program(
      on_devices ? oxl_replicas_prepared(t->devices.replicas) : runner->prepared);
  if (program) t->isa = oxl_isa_name(oxl_program_target(program).isa);
  OXL_TRY(cli_feeding_begin(&t->feeding, runner, call, err));
  if (t->feeding.pairs.count && !t->runs) t->runs = DEFAULT_FED_RUNS;

  OXL_TRY(on_devices ? cli_blame_model(runner, warm_devices(runner, t, err), err)
                     : time_runs(runner, t, 1 + (size_t)t->warmup, err));
  if (!on_devices) t->first_ms = t->times_ms.items[0];
  t->times_ms.count = 0;
  t->elapsed_ms = 0;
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

static const oxl_backend *backend_of(const timing *t) {
  return t->backend ? t->backend : oxl_replicas_backend(t->devices.replicas);
}

/* On devices it is by the clock, with the queue and any hooks. */
static double runs_per_second(const timing *t) {
  return 1e3 * (double)t->times_ms.count / (t->devices.replicas ? t->elapsed_ms : total_ms(t));
}

static oxl_status print_json(timing *t, oxl_error *err) {
  const oxl_backend_options *settings = oxl_backend_settings(backend_of(t));
  json_t *in_order = json_array(), *by_device = json_array();
  for (size_t i = 0; i < t->runs_by_device.count; i++)
    oxl_json_append(&by_device, json_integer(t->runs_by_device.items[i]));
  if (!t->runs_by_device.count)
    oxl_json_append(&by_device, json_integer((json_int_t)t->times_ms.count));
  for (size_t i = 0; i < t->times_ms.count; i++)
    oxl_json_append(&in_order, json_real(t->times_ms.items[i]));
  rank_times(t);
  return cli_print_json(
      json_pack("{sf sf sf sf sf sf sI sI si ss ss? so? si so so so so}", "load_ms", t->load_ms,
                "first_ms", t->first_ms, "median_ms", t->median_ms, "mean_ms", t->mean_ms,
                "best_ms", t->best_ms, "worst_ms", t->worst_ms, "warmup", (json_int_t)t->warmup,
                "runs", (json_int_t)t->times_ms.count, "threads", settings->threads, "backend",
                settings->name, "instruction_set", t->isa, "memory_bytes",
                t->isa ? json_integer(t->memory_bytes) : NULL, "devices",
                (int)oxl_max(t->devices.options.devices, 1), "runs_per_second",
                oxl_json_number(runs_per_second(t)), "runs_by_device", by_device, "devices_match",
                cli_agreement_json(&t->devices, t->differ), "times_ms", in_order),
      6, err);
}

static void print_text(timing *t) {
  rank_times(t);
  int64_t count = (int64_t)t->times_ms.count;
  int threads = oxl_backend_settings(backend_of(t))->threads, devices = t->devices.options.devices;
  oxl_label place = {""};
  if (devices)
    snprintf(place.text, sizeof place.text, "%d device%s of ", devices, oxl_plural(devices));
  cli_line("%s timed run%s on %s%d thread%s, with %s", cli_count_label(count).text,
           oxl_plural(count), place.text, threads, oxl_plural(threads),
           oxl_backend_title(backend_of(t)));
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
  if (t->feeding.pairs.count || devices)
    cli_line("  %-16s %12.1f", "Runs per second",
             devices ? runs_per_second(t) : 1e3 / t->median_ms);
  if (t->isa) cli_line("  %-16s %12.1f MB", "Peak memory", (double)t->memory_bytes / 1e6);
  if (t->devices.options.every_device) cli_show_agreement(&t->devices, t->differ, 1, "runs");
}

static oxl_status bench(cli_call *call, oxl_error *err) {
  cli_runner runner = {0};
  timing t = {.warmup = DEFAULT_WARMUP};
  oxl_status status = measure(&runner, call, &t, err);
  if (status == OXL_OK && cli_has(call, &cli_json)) {
    status = print_json(&t, err);
  } else if (status == OXL_OK) {
    print_text(&t);
  }
  cli_devices_close(&t.devices);
  cli_runner_free(&runner);
  oxl_backend_close(t.backend);
  if (t.differ) call->exit_status = CLI_DIFFERENT;
  cli_devices_end(&t.devices);
  oxl_free(t.runs_by_device.items);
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
    .example =
        "onnxlab bench examples/digits/model.onnx --shape image=64x1x8x8 --threads 1\n"
        "onnxlab bench examples/digits/model.onnx --devices 2",
    .options = CLI_OPTIONS(&warmup, &runs, &cli_feed, CLI_INPUT_OPTIONS, CLI_DEVICE_OPTIONS,
                           CLI_ENGINE_OPTIONS, &cli_json, CLI_READ_OPTIONS),
    .run = bench};
