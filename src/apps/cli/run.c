#include <string.h>
#include <unistd.h>

#include "apps/cli/feeding.h"
#include "apps/cli/terminal.h"
#include "apps/cli/values.h"
#include "base/folder.h"
#include "formats/tensor_file.h"

static const cli_option output = {
    "--output", "PATH", "Save to .npz, .npy, .json, .csv, or a folder of output_K.pb", "-o"};
static const cli_option save_inputs = {"--save-inputs", "PATH",
                                       "Save the inputs too, as the model gets them"};
static const cli_option plain = {"--plain", NULL,
                                 "Save .json as nested lists, not as Polygraphy's"};
static const cli_option all_values = {"--all-values", NULL,
                                      "Add every value on the way to the outputs"};
static const cli_option runs = {"--runs", "N", "With --feed: run so many times, and show the last"};

/* A name such as out.png is meant as a file, though we cannot write one of that kind. */
static bool means_folder(const char *path) {
  const char *dot = strrchr(path, '.');
  return oxl_is_folder(path) ||
         !(oxl_is_tensor_file_name(path) || (dot && oxl_choice_index("onnx|xlsx", dot + 1) >= 0));
}

static oxl_status save_to_folder(const char *folder, const char *stem,
                                 const oxl_named_datum *values, size_t count, oxl_error *err) {
  oxl_status status = oxl_folder_create(folder, err);
  oxl_text path = {0};
  for (size_t k = 0; status == OXL_OK && k <= count; k++) {
    path.size = 0;
    oxl_text_printf(&path, "%s/%s_%zu.pb", folder, stem, k);
    if (path.failed) {
      status = oxl_no_memory(err);
    } else if (k < count) {
      status = oxl_tensor_file_save(path.data, OXL_NESTED_LISTS, &values[k], 1, err);
    } else if (access(path.data, F_OK) == 0) {
      oxl_error warning;
      oxl_error_set(&warning, "'%s' and any after it are left from an earlier run", path.data);
      cli_report("warning", warning.message);
    }
  }
  oxl_text_free(&path);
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

static oxl_status run_all(cli_runner *runner, cli_feeding *feeding, const cli_call *call,
                          oxl_error *err) {
  int64_t count = 1;
  OXL_TRY(cli_integer(call, &runs, 1, INT32_MAX, &count, err));
  OXL_TRY(cli_feeding_begin(feeding, runner, call, err));
  if (count > 1 && !feeding->pairs.count)
    return oxl_fail(err, OXL_BAD_INPUT, "--runs needs --feed, or every run would be the same");
  for (double seconds; count > 1; count--) OXL_TRY(cli_feeding_run(feeding, runner, &seconds, err));
  return cli_runner_run(runner, err);
}

static oxl_status run_and_show(cli_runner *runner, cli_feeding *feeding, oxl_backend *backend,
                               const cli_call *call, oxl_error *err) {
  oxl_prepare_options options = {.all_values = cli_has(call, &all_values)};
  OXL_TRY(cli_runner_load(runner, call->operands.items[0], err));
  const char *path = cli_value(call, &output);
  if (path && !means_folder(path))
    OXL_TRY(oxl_tensor_file_check_room(path, runner->model->graph->output_count, err));
  OXL_TRY(cli_runner_gather(runner, call, false, err));
  OXL_TRY(save(call, &save_inputs, runner->inputs.items, runner->inputs.count, err));
  OXL_TRY(cli_runner_prepare(runner, backend, options, err));
  OXL_TRY(run_all(runner, feeding, call, err));

  size_t count;
  const oxl_named_datum *values;
  OXL_TRY(cli_feeding_outputs(feeding, runner, &values, &count, err));
  OXL_TRY(save(call, &output, values, count, err));
  if (cli_has(call, &cli_json)) {
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) oxl_json_append(&list, cli_value_json(&values[i]));
    return cli_print_json(json_pack("{so so}", "outputs", list, "saved", oxl_json_string(path)), 17,
                          err);
  }
  for (size_t i = 0; i < count; i++) cli_print_value(&values[i]);
  if (path) cli_line("Saved %zu value%s to %s", count, cli_plural((int64_t)count), path);
  return OXL_OK;
}

static oxl_status run(cli_call *call, oxl_error *err) {
  cli_runner runner = {0};
  cli_feeding feeding = {0};
  oxl_backend *backend;
  OXL_TRY(cli_backend_open(call, NULL, NULL, &backend, err));
  oxl_status status = run_and_show(&runner, &feeding, backend, call, err);
  cli_feeding_free(&feeding);
  cli_runner_free(&runner);
  oxl_backend_close(backend);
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
    .options = CLI_OPTIONS(CLI_INPUT_OPTIONS, &output, &save_inputs, &plain, &all_values, &cli_feed,
                           &runs, CLI_ENGINE_OPTIONS, &cli_json, CLI_READ_OPTIONS),
    .run = run};
