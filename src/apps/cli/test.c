#include <inttypes.h>
#include <string.h>

#include "apps/cli/runner.h"
#include "apps/cli/terminal.h"
#include "base/folder.h"
#include "base/path.h"
#include "formats/encoding.h"
#include "formats/tensor_file.h"
#include "tools/input_files.h"
#include "tools/inputs.h"
#include "tools/tolerance.h"

/* How far below a folder on the command line tests are looked for. */
enum { SEARCH_DEPTH = 3 };

static const cli_option relative = {"--rtol", "X",
                                    "Relative tolerance (default: data.json's, or 1e-3)"};
static const cli_option absolute = {"--atol", "X",
                                    "Absolute tolerance (default: data.json's, or 1e-7)"};

typedef struct {
  const cli_call *call;
  oxl_backend *backend;
  int64_t passed, different, broken;
  json_t *results;
} test_run;

typedef struct {
  cli_runner runner;
  oxl_tolerance tolerance;
  int64_t data_sets;
  bool overridden; /* The program was compiled for inputs that replace initializers. */
  oxl_text difference;
} test_case;

static const char *find_entry(const oxl_folder *folder, const char *name) {
  for (size_t i = 0; i < folder->count; i++)
    if (strcmp(folder->items[i].name, name) == 0) return folder->items[i].path;
  return NULL;
}

static bool is_data_set(const oxl_folder_entry *entry) {
  return strncmp(entry->name, "test_data_set", 13) == 0 && oxl_is_folder(entry->path);
}

static bool is_test(const oxl_folder *folder) {
  for (size_t i = 0; i < folder->count; i++)
    if (is_data_set(&folder->items[i])) return true;
  return find_entry(folder, "model.onnx");
}

/* Model zoos name the file after the model. */
static const char *find_model(const oxl_folder *folder) {
  const char *only = NULL;
  for (size_t i = 0, count = 0; i < folder->count; i++) {
    const char *name = folder->items[i].name;
    if (strcmp(name, "model.onnx") == 0) return folder->items[i].path;
    if (name[0] != '.' && oxl_path_ends_in(name, "onnx"))
      only = count++ ? NULL : folder->items[i].path;
  }
  return only;
}

static bool read_setting(const json_t *settings, const char *key, double *number) {
  const json_t *value = json_object_get(settings, key);
  if (value) *number = json_number_value(value);
  return !value || (json_is_number(value) && *number >= 0);
}

static oxl_status read_tolerance(const cli_call *call, const char *path, oxl_tolerance *tolerance,
                                 oxl_error *err) {
  *tolerance = (oxl_tolerance){1e-3, 1e-7};
  if (path) {
    json_error_t fault;
    oxl_text text = {0};
    oxl_status status = oxl_load_text(path, &text, err);
    json_t *settings = json_loads(oxl_text_string(&text), 0, &fault);
    oxl_text_free(&text);
    if (status != OXL_OK) return json_decref(settings), status;
    if (!settings)
      return oxl_fail(err, OXL_BAD_FILE, "'%s', line %d: %s", path, fault.line, fault.text);
    bool good = read_setting(settings, "rtol", &tolerance->relative) &&
                read_setting(settings, "atol", &tolerance->absolute);
    json_decref(settings);
    if (!good)
      return oxl_fail(err, OXL_BAD_FILE, "'%s': rtol and atol must be numbers, 0 or more", path);
  }
  OXL_TRY(cli_nonnegative(call, &relative, &tolerance->relative, err));
  return cli_nonnegative(call, &absolute, &tolerance->absolute, err);
}

static oxl_status check_output(test_case *test, const oxl_folder_entry *data_set, const char *path,
                               size_t k, const oxl_named_datum *got, oxl_error *err) {
  const oxl_type *type = test->runner.model->graph->outputs[k].value->declared;
  const oxl_type undeclared = {got->datum.kind, .rank = OXL_UNKNOWN_RANK};
  oxl_data_set want = {0};
  oxl_text why = {0};
  oxl_status status = oxl_tensor_file_load(
      path, OXL_READING_FOR(type && type->kind ? type : &undeclared), &want, err);
  if (status == OXL_OK &&
      !oxl_datum_matches(&got->datum, &want.items[0].datum, test->tolerance, &why) &&
      !test->difference.size)
    oxl_text_printf(&test->difference, "%s, output '%s': %s", data_set->name, got->name,
                    oxl_text_string(&why));
  oxl_text_free(&why);
  oxl_data_set_free(&want);
  return test->difference.failed ? oxl_no_memory(err) : status;
}

static oxl_status check_outputs(test_case *test, const oxl_folder_entry *data_set,
                                const oxl_folder *files, oxl_error *err) {
  size_t count, checked = 0;
  const oxl_named_datum *got = oxl_prepared_outputs(test->runner.prepared, &count);
  for (size_t i = 0; i < files->count; i++) {
    int64_t k = oxl_name_number(files->items[i].name, "output_", ".pb");
    if (k < 0) continue;
    if ((size_t)k >= count)
      return oxl_fail(err, OXL_BAD_FILE, "there is an %s, but the model has %zu output%s",
                      files->items[i].name, count, oxl_plural((int64_t)count));
    if ((size_t)k != checked) break;
    OXL_TRY(check_output(test, data_set, files->items[i].path, checked++, &got[k], err));
  }
  if (checked == count) return OXL_OK;
  return oxl_fail(err, OXL_BAD_FILE, "output_%zu.pb is missing, so '%s' cannot be checked", checked,
                  got[checked].name);
}

static oxl_status run_data_set(const test_run *run, test_case *test,
                               const oxl_folder_entry *data_set, oxl_error *err) {
  cli_runner *runner = &test->runner;
  oxl_data_set_free(&runner->inputs);
  OXL_TRY(
      oxl_load_inputs(&(oxl_input_reader){runner->model}, data_set->path, &runner->inputs, err));
  /* One program serves all data sets, unless they differ in which weights they replace. */
  bool overrides = false;
  for (size_t i = 0; i < runner->inputs.count; i++)
    overrides |= oxl_input_named(runner->model, runner->inputs.items[i].name)->initializer != NULL;
  if (!runner->prepared || overrides || test->overridden)
    OXL_TRY(cli_runner_prepare(runner, run->backend, (oxl_prepare_options){0}, err));
  test->overridden = overrides;
  OXL_TRY(cli_runner_run(runner, err));
  oxl_folder files = {0};
  oxl_status status = oxl_folder_list(data_set->path, &files, err);
  if (status == OXL_OK) status = check_outputs(test, data_set, &files, err);
  oxl_folder_free(&files);
  return status;
}

static oxl_status run_case(const test_run *run, test_case *test, const oxl_folder *folder,
                           oxl_error *err) {
  const char *model = find_model(folder);
  if (!model) return oxl_fail(err, OXL_BAD_FILE, "it has no model.onnx");
  OXL_TRY(read_tolerance(run->call, find_entry(folder, "data.json"), &test->tolerance, err));
  OXL_TRY(cli_runner_load(&test->runner, model, err));
  for (size_t i = 0; i < folder->count; i++) {
    if (!is_data_set(&folder->items[i])) continue;
    oxl_status status = run_data_set(run, test, &folder->items[i], err);
    if (status != OXL_OK) return oxl_context(err, status, "%s", folder->items[i].name);
    test->data_sets++;
  }
  return test->data_sets ? OXL_OK : oxl_fail(err, OXL_BAD_FILE, "it has no test_data_set_0 folder");
}

/* `fault` says why it could not be run, or is NULL. */
static void record(test_run *run, const char *path, const test_case *test, const char *fault) {
  const char *message = fault ? fault : test->difference.data;
  ++*(fault ? &run->broken : message ? &run->different : &run->passed);
  if (cli_has(run->call, &cli_json)) {
    const char *result = fault ? "error" : message ? "different" : "passed";
    oxl_json_append(
        &run->results,
        json_pack("{so ss sI so}", "folder", oxl_json_string(path), "result", result, "data_sets",
                  (json_int_t)test->data_sets, "message", oxl_json_string(message)));
    return;
  }
  cli_line("%-5s %s", fault ? "ERROR" : message ? "FAIL" : "ok", path);
  if (message && !fault) cli_line("      %s", message);
  if (fault) cli_report("error", fault);
  fflush(stdout);
}

static oxl_status run_folder(test_run *run, const char *path, int depth, oxl_error *err) {
  oxl_folder folder = {0};
  oxl_status status = oxl_folder_list(path, &folder, err);
  if (status == OXL_OK && is_test(&folder)) {
    test_case test = {0};
    oxl_error fault;
    record(run, path, &test, run_case(run, &test, &folder, &fault) ? fault.message : NULL);
    cli_runner_free(&test.runner);
    oxl_text_free(&test.difference);
  } else {
    for (size_t i = 0; status == OXL_OK && depth < SEARCH_DEPTH && i < folder.count; i++)
      if (folder.items[i].name[0] != '.' && oxl_is_folder(folder.items[i].path))
        status = run_folder(run, folder.items[i].path, depth + 1, err);
  }
  oxl_folder_free(&folder);
  return status;
}

static oxl_status test_all(cli_call *call, oxl_error *err) {
  test_run run = {call};
  OXL_TRY(read_tolerance(call, NULL, &(oxl_tolerance){0}, err));
  OXL_TRY(cli_backend_open(call, NULL, NULL, &run.backend, err));
  run.results = json_array();
  for (size_t i = 0; i < call->operands.count; i++) {
    const char *path = call->operands.items[i];
    int64_t before = run.passed + run.different + run.broken;
    oxl_status status = run_folder(&run, path, 0, err);
    if (status == OXL_OK && run.passed + run.different + run.broken == before)
      status = oxl_fail(err, OXL_BAD_USAGE,
                        "there is no test in '%s'. A test is a folder with model.onnx and "
                        "test_data_set_0",
                        path);
    if (status != OXL_OK) record(&run, path, &(test_case){0}, err->message);
  }
  oxl_backend_close(run.backend);
  call->exit_status = run.broken ? CLI_FAILED : run.different ? CLI_DIFFERENT : CLI_DONE;
  int64_t failed = run.different + run.broken;
  if (cli_has(call, &cli_json))
    return cli_print_json(json_pack("{sI sI so}", "passed", (json_int_t)run.passed, "failed",
                                    (json_int_t)failed, "tests", run.results),
                          0, err);
  json_decref(run.results);
  cli_line("%" PRId64 " passed, %" PRId64 " failed", run.passed, failed);
  return OXL_OK;
}

const cli_command cli_test = {
    .name = "test",
    .operands = "DIR...",
    .summary = "Check models against their expected outputs",
    .details =
        "A DIR holds model.onnx and test_data_set_N folders of input_K.pb and output_K.pb, as in\n"
        "ONNX's backend tests, or it is a folder of such folders. A float passes when\n"
        "|got - expected| <= atol + rtol * |expected|; all else must be equal.\n"
        "The exit status is 1 if a result differs, and 2 if a test cannot be run.",
    .example = "onnxlab test onnx/backend/test/data/node/test_conv_*",
    .options = CLI_OPTIONS(&relative, &absolute, CLI_ENGINE_OPTIONS, &cli_json),
    .run = test_all};
