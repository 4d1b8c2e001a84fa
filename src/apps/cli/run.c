#include <string.h>
#include <unistd.h>

#include "apps/cli/devices.h"
#include "apps/cli/feeding.h"
#include "apps/cli/run_each.h"
#include "apps/cli/terminal.h"
#include "apps/cli/values.h"
#include "base/folder.h"
#include "base/output_folder.h"
#include "base/path.h"
#include "formats/tensor_file.h"

static const cli_option output = {
    "--output", "PATH", "Save to .npz, .npy, .json, .csv, or a folder of output_K.pb", "-o"};
static const cli_option save_inputs = {"--save-inputs", "PATH",
                                       "Save the inputs too, as the model gets them"};
static const cli_option plain = {"--plain", NULL,
                                 "Save .json as nested lists, not as Polygraphy's"};
static const cli_option all_values = {"--all-values", NULL,
                                      "Add every value on the way to the outputs"};
static const cli_option each = {"--each", "FOLDER",
                                "Run each file or folder of inputs in it; -o is a folder"};
static const cli_option runs = {"--runs", "N", "With --feed: run so many times, and show the last"};

/* A name such as out.png is meant as a file, though we cannot write one of that kind. */
static bool means_folder(const char *path) {
  return oxl_is_folder(path) ||
         !(oxl_is_tensor_file_name(path) || oxl_path_ends_in(path, "onnx|xlsx"));
}

static oxl_status save_to_folder(const char *folder, const char *stem,
                                 const oxl_named_datum *values, size_t count, oxl_error *err) {
  oxl_output_folder files;
  OXL_TRY(oxl_output_folder_begin(&files, folder, err));
  oxl_status status = oxl_output_folder_end(
      &files, oxl_tensor_files_save(files.aside.data, stem, values, count, err), err);
  oxl_text next = {0};
  oxl_text_printf(&next, "%s/%s_%zu.pb", folder, stem, count);
  if (status == OXL_OK && access(oxl_text_string(&next), F_OK) == 0) {
    oxl_error warning;
    oxl_error_set(&warning, "'%s' and any after it are left from an earlier run", next.data);
    cli_report("warning", warning.message);
  }
  oxl_text_free(&next);
  return status;
}

static oxl_status save(const cli_call *call, const cli_option *option,
                       const oxl_named_datum *values, size_t count, oxl_error *err) {
  const char *path = cli_value(call, option);
  if (!path) return OXL_OK;
  bool are_outputs = option == &output;
  if (means_folder(path))
    return save_to_folder(path, are_outputs ? "output" : "input", values, count, err);
  oxl_json_style style = are_outputs ? OXL_POLYGRAPHY_OUTPUTS : OXL_POLYGRAPHY_INPUTS;
  return oxl_tensor_file_save(path, cli_has(call, &plain) ? OXL_NESTED_LISTS : style, values, count,
                              err);
}

typedef struct {
  cli_call *call;
  cli_runner runner;
  cli_devices devices;
  cli_feeding feeding;
  oxl_backend *backend; /* Unless it runs on devices. */
} running;

static oxl_status show(running *r, const oxl_named_datum *values, size_t count, bool differ,
                       oxl_error *err) {
  const char *path = cli_value(r->call, &output);
  if (differ) r->call->exit_status = CLI_DIFFERENT;
  OXL_TRY(save(r->call, &output, values, count, err));
  if (cli_has(r->call, &cli_json)) {
    json_t *reply = json_pack("{so so}", "outputs", cli_values_json(values, count), "saved",
                              oxl_json_string(path));
    if (r->devices.options.every_device)
      oxl_json_set(&reply, "devices_match", json_boolean(!differ));
    return cli_print_json(reply, 17, err);
  }
  for (size_t i = 0; i < count; i++) cli_print_value(&values[i]);
  if (path) cli_line("Saved %zu value%s to %s", count, oxl_plural((int64_t)count), path);
  if (r->devices.options.every_device) cli_show_agreement(&r->devices, differ, 1, "runs");
  return OXL_OK;
}

static oxl_status run_job(void *context, const oxl_series_job *job, oxl_device *device,
                          oxl_error *err) {
  const running *r = context;
  oxl_status status =
      oxl_replicas_run(r->devices.replicas, device, cli_mini_batch(&r->runner, job->index),
                       oxl_device_outputs(device), &(double){0}, err);
  return cli_blame_model(&r->runner, status, err);
}

static oxl_status show_job(void *context, const oxl_series_job *job, oxl_error *err) {
  if (job->difference) cli_report("difference", job->difference);
  return show(context, job->outputs, job->output_count, job->difference, err);
}

static oxl_status run_here(running *r, int64_t count, oxl_error *err) {
  OXL_TRY(cli_feeding_begin(&r->feeding, &r->runner, r->call, err));
  for (double seconds; count > 1; count--)
    OXL_TRY(cli_feeding_run(&r->feeding, &r->runner, &seconds, err));
  OXL_TRY(cli_runner_run(&r->runner, err));
  size_t value_count;
  const oxl_named_datum *values;
  OXL_TRY(cli_feeding_outputs(&r->feeding, &r->runner, &values, &value_count, err));
  return show(r, values, value_count, false, err);
}

static oxl_status run_each(running *r, oxl_prepare_options options, oxl_error *err) {
  static const cli_option *const others[] = {&cli_inputs, &save_inputs, &plain, &cli_feed};
  for (size_t i = 0; i < OXL_COUNT(others); i++)
    if (cli_has(r->call, others[i]))
      return oxl_fail(err, OXL_BAD_USAGE, "--each does not go with %s", others[i]->name);
  const char *path = cli_value(r->call, &output);
  if (path && !means_folder(path))
    return oxl_fail(err, OXL_BAD_USAGE,
                    "with --each, -o is a folder, which gets an .npz file for each run");
  OXL_TRY(cli_devices_load(&r->devices, &r->runner, err));
  return cli_run_each(&r->devices, &r->runner, r->call, cli_value(r->call, &each), path, options,
                      err);
}

static oxl_status run_and_show(running *r, oxl_error *err) {
  const cli_call *call = r->call;
  cli_runner *runner = &r->runner;
  oxl_prepare_options options = {.all_values = cli_has(call, &all_values)};
  int64_t count = 1;
  OXL_TRY(cli_integer(call, &runs, 1, INT32_MAX, &count, err));
  if (count > 1 && !cli_has(call, &cli_feed))
    return oxl_fail(err, OXL_BAD_INPUT, "--runs needs --feed, or every run would be the same");
  OXL_TRY(cli_devices_begin(&r->devices, call, err));
  if (cli_has(call, &each)) return run_each(r, options, err);
  if (!cli_devices_are_needed(&r->devices))
    OXL_TRY(oxl_backend_open(&r->devices.backend, &r->backend, err));
  OXL_TRY(cli_devices_load(&r->devices, runner, err));
  const char *path = cli_value(call, &output);
  if (path && !means_folder(path))
    OXL_TRY(oxl_tensor_file_check_room(path, runner->model->graph->output_count, err));
  OXL_TRY(cli_runner_gather(runner, call, false, err));
  if (cli_has(call, &cli_feed))
    OXL_TRY(oxl_add_starting_state(runner->model, &runner->inputs, err));
  OXL_TRY(save(call, &save_inputs, runner->inputs.items, runner->inputs.count, err));
  if (r->backend) {
    OXL_TRY(cli_runner_prepare(runner, r->backend, options, err));
    return run_here(r, count, err);
  }
  if (r->devices.options.devices > 1 && !r->devices.options.every_device)
    cli_report("note", "one run takes one device; --each FOLDER or --every-device uses them all");
  OXL_TRY(cli_devices_open(&r->devices, runner, options, err));
  return oxl_replicas_serve(r->devices.replicas,
                            &(oxl_series){1, 0, run_job, show_job, .context = r}, err);
}

static oxl_status run(cli_call *call, oxl_error *err) {
  running r = {call};
  oxl_status status = run_and_show(&r, err);
  cli_devices_close(&r.devices);
  cli_feeding_free(&r.feeding);
  cli_runner_free(&r.runner);
  oxl_backend_close(r.backend);
  cli_devices_end(&r.devices);
  return status;
}

const cli_command cli_run = {
    .name = "run",
    .operands = "MODEL",
    .summary = "Run a model and sum up its outputs",
    .details =
        "Inputs are .npy, .npz, .pb, JSON, CSV, text, raw .bin, PNG, JPEG or WAV files, or\n"
        "typed values. Their type is converted when that changes no integer, and a missing\n"
        "batch axis of 1 is added. What is worked out from a file is said in a note.",
    .example =
        "onnxlab run examples/digits/model.onnx -i examples/digits/image.npy\n"
        "onnxlab run examples/digits/model.onnx -i examples/digits/seven.jpg -o scores.csv\n"
        "onnxlab run examples/digits/model.onnx --random-inputs --all-values -o values.npz",
    .options =
        CLI_OPTIONS(CLI_INPUT_OPTIONS, &each, &output, &save_inputs, &plain, &all_values, &cli_feed,
                    &runs, CLI_DEVICE_OPTIONS, CLI_ENGINE_OPTIONS, &cli_json, CLI_READ_OPTIONS),
    .run = run};
