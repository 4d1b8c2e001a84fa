#include "apps/cli/runner.h"

#include <string.h>
#include <unistd.h>

#include "apps/cli/loading.h"
#include "apps/cli/terminal.h"
#include "formats/numbers.h"
#include "formats/tensor_file.h"
#include "tools/input_files.h"
#include "tools/inputs.h"

const cli_option cli_input = {"--input", "NAME=FILE",
                              "One input, or just FILE for the only one. Also x=1,2,3", "-i", true};
const cli_option cli_inputs = {
    "--inputs", "PATH", "All inputs: .npz, .json, .csv, or a folder of NAME.npy or input_K.pb"};
const cli_option cli_random_inputs = {"--random-inputs", NULL,
                                      "Make up the inputs that are not given"};
const cli_option cli_seed = {"--seed", "N", "The seed of made-up inputs (default 0)"};
const cli_option cli_shape = {"--shape", "NAME=SHAPE",
                              "The shape of a made-up or flat input, such as 1x3x224x224", NULL,
                              true};
const cli_option cli_read_options[] = {
#define X(id, name, value, help) {name, value, help},
    OXL_READ_OPTIONS(X)
#undef X
};

void cli_runner_warn(const cli_runner *runner, const char *text) {
  if (!text) return;
  oxl_error warning;
  oxl_error_set(&warning, "'%s': %s", runner->path, text);
  cli_report("warning", warning.message);
}

oxl_status cli_runner_load(cli_runner *runner, const char *path, oxl_error *err) {
  runner->path = path;
  OXL_TRY(cli_load_model(path, &runner->model, err));
  for (size_t i = 0; i < runner->model->warnings.count; i++)
    cli_runner_warn(runner, runner->model->warnings.items[i]);
  return OXL_OK;
}

/* Names and paths may both hold '=', so the longest input name that `text` starts with wins. */
static oxl_status split_input(const oxl_model *model, const char *text, oxl_arena *arena,
                              const oxl_value **input, const char **path, oxl_error *err) {
  char *name = oxl_arena_text(arena, text);
  if (!name) return oxl_no_memory(err);
  for (char *sign; (sign = strrchr(name, '='));) {
    *sign = '\0';
    *path = text + (sign + 1 - name);
    *input = oxl_input_named(model, name);
    if (*input) return OXL_OK;
  }
  bool is_path = !strchr(text, '=') || access(text, F_OK) == 0;
  if (is_path) *path = text;
  oxl_status status = oxl_find_input(model, is_path ? "" : name, input, err);
  return status == OXL_OK || !is_path ? status : oxl_context(err, status, "-i needs NAME=FILE");
}

/* What follows NAME= is a path, unless it is plainly values. */
static bool is_typed(const oxl_value *input, const char *text) {
  bool has_spaces = strchr(text, ' '), exists = access(text, F_OK) == 0;
  if (oxl_tensor_type(input->declared)->dtype == OXL_STRING)
    return oxl_is_tensor_file_name(text) ? has_spaces && !exists : !exists || !strchr(text, '/');
  if (exists || oxl_is_tensor_file_name(text) || strchr(text, '/')) return false;
  oxl_number number;
  return strchr("[+-.0123456789", *text) || !oxl_scan_number(text, strcspn(text, ",; "), &number);
}

static oxl_status read_input(cli_runner *runner, const oxl_input_reader *reader, const char *given,
                             oxl_arena *arena, oxl_error *err) {
  const oxl_value *input = NULL;
  const char *text = given;
  OXL_TRY(split_input(runner->model, given, arena, &input, &text, err));
  if (oxl_data_set_find(&runner->inputs, input->name))
    return oxl_fail(err, OXL_BAD_USAGE, "input '%s' is given twice", input->name);
  if (!is_typed(input, text)) return oxl_load_input(reader, input, text, &runner->inputs, err);
  oxl_status status = oxl_type_input(reader, input, text, &runner->inputs, err);
  return status == OXL_OK ? OXL_OK : oxl_context(err, status, "-i %.80s", given);
}

static void report_note(void *context, const char *file_name, const char *note) {
  (void)context;
  oxl_error line;
  oxl_error_set(&line, "'%s': %s", file_name, note);
  cli_report("note", line.message);
}

static oxl_status read_files(cli_runner *runner, const cli_call *call, oxl_input_reader reader,
                             oxl_arena *arena, oxl_error *err) {
  for (size_t i = 0; i < call->given.count; i++)
    if (call->given.items[i].option == &cli_input)
      OXL_TRY(read_input(runner, &reader, call->given.items[i].value, arena, err));
  const char *all = runner->input_set ? runner->input_set : cli_value(call, &cli_inputs);
  if (all) OXL_TRY(oxl_load_inputs(&reader, all, &runner->inputs, err));
  return runner->is_quiet ? OXL_OK : oxl_options_check_used(reader.options, err);
}

static oxl_status read_shapes(const cli_call *call, oxl_arena *arena, oxl_input_reader *reader,
                              oxl_error *err) {
  oxl_input_shape *shapes = OXL_NEW(arena, oxl_input_shape, call->given.count);
  if (!shapes) return oxl_no_memory(err);
  reader->shapes = shapes;
  for (size_t i = 0; i < call->given.count; i++) {
    if (call->given.items[i].option != &cli_shape) continue;
    const char *text = call->given.items[i].value, *sign = strrchr(text, '=');
    oxl_input_shape *shape = &shapes[reader->shape_count++];
    shape->name = oxl_arena_string(arena, text, sign ? (size_t)(sign - text) : 0);
    if (!shape->name) return oxl_no_memory(err);
    OXL_TRY(oxl_parse_shape(sign ? sign + 1 : text, &shape->shape, err));
  }
  return OXL_OK;
}

oxl_status cli_input_reader(const cli_call *call, const oxl_model *model, oxl_arena *arena,
                            oxl_input_reader *reader, oxl_error *err) {
  *reader = (oxl_input_reader){model, OXL_NEW(arena, oxl_read_options, 1), .note = report_note};
  if (!reader->options) return oxl_no_memory(err);
  for (int i = 0; i < OXL_OPTION_COUNT; i++)
    reader->options->given[i] = cli_value(call, &cli_read_options[i]);
  return read_shapes(call, arena, reader, err);
}

static oxl_status make_up_rest(cli_runner *runner, const cli_call *call,
                               const oxl_input_reader *reader, oxl_error *err) {
  int64_t seed = 0;
  OXL_TRY(cli_integer(call, &cli_seed, 0, INT64_MAX, &seed, err));
  oxl_made_up_options options = {(uint64_t)seed, reader->shapes, reader->shape_count,
                                 runner->both_signs};
  oxl_text notes = {0};
  oxl_text_printf(&notes, "made up random inputs (--seed %lld; --shape sets a shape):\n",
                  (long long)seed);
  size_t before = runner->inputs.count;
  oxl_status status = oxl_make_up_inputs(runner->model, &options, &runner->inputs, &notes, err);
  runner->made_up_count = runner->inputs.count - before;
  if (status == OXL_OK && runner->made_up_count && !runner->is_quiet)
    cli_report("note", oxl_text_string(&notes));
  oxl_text_free(&notes);
  return status;
}

/* An input of the optional type that is not given is empty. Any other is missing. */
static oxl_status require_the_rest(cli_runner *runner, oxl_error *err) {
  const oxl_graph *graph = runner->model->graph;
  enum { MOST_NAMED = 4 };
  oxl_text missing = {0};
  size_t count = 0;
  oxl_status status = OXL_OK;
  for (size_t i = 0; status == OXL_OK && i < graph->input_count; i++) {
    const oxl_value *input = graph->inputs[i];
    if (input->initializer || oxl_data_set_find(&runner->inputs, input->name)) continue;
    if (input->declared && input->declared->kind == OXL_OPTIONAL) {
      status = oxl_data_set_add(&runner->inputs, input->name, &(oxl_datum){OXL_OPTIONAL}, err);
    } else if (++count <= MOST_NAMED) {
      oxl_text_printf(&missing, "%s'%s' (%s)", missing.size ? ", " : "", input->name,
                      oxl_type_label(input->declared).text);
    }
  }
  if (count > MOST_NAMED) oxl_text_printf(&missing, " and %zu more", count - MOST_NAMED);
  if (status == OXL_OK && missing.size)
    status = oxl_fail(err, OXL_BAD_INPUT,
                      "no data was given for input %.1500s. Use -i NAME=FILE, --inputs PATH or "
                      "--random-inputs",
                      missing.data);
  oxl_text_free(&missing);
  return status;
}

oxl_status cli_runner_gather(cli_runner *runner, const cli_call *call, bool make_up,
                             oxl_error *err) {
  bool from_files = cli_has(call, &cli_input) || cli_has(call, &cli_inputs) || runner->input_set;
  make_up = (make_up && !from_files) || runner->fills_gaps || cli_has(call, &cli_random_inputs);
  if (!make_up && (cli_has(call, &cli_seed) || (cli_has(call, &cli_shape) && !from_files)))
    return oxl_fail(err, OXL_BAD_USAGE,
                    "--seed and --shape describe made-up inputs, so they need --random-inputs");
  oxl_arena arena = {0};
  oxl_input_reader reader;
  oxl_status status = cli_input_reader(call, runner->model, &arena, &reader, err);
  if (runner->is_quiet) reader.note = NULL;
  if (status == OXL_OK) status = read_files(runner, call, reader, &arena, err);
  if (status == OXL_OK && make_up) status = make_up_rest(runner, call, &reader, err);
  oxl_arena_free(&arena);
  return status == OXL_OK ? require_the_rest(runner, err) : status;
}

oxl_status cli_runner_name_inputs(const cli_runner *runner, oxl_prepare_options *options,
                                  oxl_error *err) {
  const char **names = OXL_NEW(&runner->model->arena, const char *, runner->inputs.count);
  if (!names) return oxl_no_memory(err);
  for (size_t i = 0; i < runner->inputs.count; i++)
    names[i] = oxl_input_named(runner->model, runner->inputs.items[i].name)->name;
  options->given_inputs = names;
  options->given_input_count = runner->inputs.count;
  return OXL_OK;
}

oxl_status cli_runner_prepare(cli_runner *runner, oxl_backend *backend, oxl_prepare_options options,
                              oxl_error *err) {
  bool is_first = !runner->prepared;
  oxl_prepared_free(runner->prepared);
  runner->prepared = NULL;
  OXL_TRY(cli_runner_name_inputs(runner, &options, err));
  oxl_status status = oxl_backend_prepare(backend, runner->model, &options, &runner->prepared, err);
  if (status != OXL_OK) return oxl_context(err, status, "cannot run '%s'", runner->path);
  if (is_first) cli_runner_warn(runner, oxl_prepared_warning(runner->prepared));
  return OXL_OK;
}

oxl_status cli_runner_run(cli_runner *runner, oxl_error *err) {
  return cli_runner_time(runner, 1, NULL, err);
}

oxl_status cli_runner_time(cli_runner *runner, size_t runs, double *seconds, oxl_error *err) {
  oxl_status status = oxl_prepared_time(runner->prepared, runner->inputs.items,
                                        runner->inputs.count, runs, seconds, err);
  return cli_blame_model(runner, status, err);
}

oxl_status cli_blame_model(const cli_runner *runner, oxl_status status, oxl_error *err) {
  return status == OXL_OK ? OXL_OK : oxl_context(err, status, "cannot run '%s'", runner->path);
}

void cli_runner_free(cli_runner *runner) {
  oxl_prepared_free(runner->prepared);
  oxl_data_set_free(&runner->inputs);
  oxl_model_free(runner->model);
  *runner = (cli_runner){0};
}
