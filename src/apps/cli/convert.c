#include "tools/convert.h"

#include "apps/cli/runner.h"
#include "apps/cli/terminal.h"
#include "formats/onnx.h"

static const cli_option output = {"--output", "OUT.onnx", "Where to save the model", "-o"};
static const cli_option batch = {
    "--batch", "SIZE", "Set the inputs' first axis to a number, or to a name for any size"};
static const cli_option dimension = {
    "--dim", "WHICH=SIZE", "Likewise for a named dimension, or INPUT:AXIS[,INPUT:AXIS...]", NULL,
    true};
static const cli_option opset = {"--opset", "N", "Change the opset, keeping the meaning"};
static const cli_option float16 = {"--float16", NULL, "Compute and store in float16"};
static const cli_option keep = {"--keep-float32", "NAME",
                                "A node or operator to leave out of that; * matches any text", NULL,
                                true};
static const cli_option float16_ends = {"--float16-io", NULL,
                                        "As --float16, and convert the inputs and outputs too"};
static const cli_option no_check = {"--no-check", NULL, "Do not run the model to check the result"};
static const cli_option storage = {"--weights", "PLACE",
                                   "'external' for a side file, 'internal' for one file"};

static oxl_status set_dimension(oxl_model *model, const char *given, oxl_conversion_report *report,
                                oxl_error *err) {
  char *text = oxl_arena_text(&report->arena, given);
  const char **which = OXL_NEW(&report->arena, const char *, strlen(given) + 1);
  if (!text || !which) return oxl_no_memory(err);
  char *sign = strrchr(text, '=');
  if (!sign)
    return oxl_fail(err, OXL_BAD_USAGE,
                    "--dim takes WHICH=SIZE, such as tokens=128 or input:2=height, not '%.200s'",
                    given);
  *sign = 0;
  size_t count = 0;
  while (text) which[count++] = strsep(&text, ",");
  return oxl_set_dimension(model, which, count, sign + 1, report, err);
}

static oxl_status to_float16(const cli_call *call, cli_runner *runner,
                             oxl_conversion_report *report, oxl_error *err) {
  const char **kept = OXL_NEW(&report->arena, const char *, call->given.count + 1);
  if (!kept) return oxl_no_memory(err);
  oxl_float16_options options = {kept, 0, cli_has(call, &float16_ends), cli_has(call, &no_check)};
  for (size_t i = 0; i < call->given.count; i++)
    if (call->given.items[i].option == &keep)
      kept[options.kept_count++] = call->given.items[i].value;
  bool has_inputs = cli_has(call, &cli_input) || cli_has(call, &cli_inputs);
  if (!options.convert_ends && !cli_has(call, &float16)) {
    if (options.kept_count) return oxl_fail(err, OXL_BAD_USAGE, "--keep-float32 needs --float16");
    return has_inputs ? oxl_fail(err, OXL_BAD_USAGE, "inputs serve only to check --float16")
                      : OXL_OK;
  }
  if (has_inputs) OXL_TRY(cli_runner_gather(runner, call, false, err));
  options.inputs = has_inputs ? &runner->inputs : NULL;
  return oxl_convert_to_float16(runner->model, options, report, err);
}

/* Mending and float16 both gain from a new opset, and an old one from fixed sizes. */
static oxl_status change(const cli_call *call, cli_runner *runner, oxl_conversion_report *report,
                         oxl_error *err) {
  oxl_model *model = runner->model;
  int64_t target = 0;
  OXL_TRY(cli_integer(call, &opset, 1, INT32_MAX, &target, err));
  bool up = target >= oxl_graph_opset(model->graph, "");
  if (target && up) OXL_TRY(oxl_convert_opset(model, target, report, err));
  for (size_t i = 0; i < call->given.count; i++) {
    const cli_given *given = &call->given.items[i];
    if (given->option == &batch)
      OXL_TRY(oxl_set_dimension(model, NULL, 0, given->value, report, err));
    if (given->option == &dimension) OXL_TRY(set_dimension(model, given->value, report, err));
  }
  if (target && !up) OXL_TRY(oxl_convert_opset(model, target, report, err));
  OXL_TRY(to_float16(call, runner, report, err));
  return cli_has(call, &storage) ? oxl_set_storage(model, cli_value(call, &storage), err) : OXL_OK;
}

static json_t *json_lines(const oxl_lines *lines) {
  json_t *list = json_array();
  for (size_t i = 0; i < lines->count; i++)
    json_array_append_new(list, oxl_json_string(lines->items[i]));
  return list;
}

static oxl_status print_result(const cli_call *call, const oxl_conversion_report *report,
                               const char *path, oxl_error *err) {
  for (size_t i = 0; i < report->notes.count; i++) cli_report("note", report->notes.items[i]);
  if (cli_has(call, &cli_json))
    return cli_print_json(json_pack("{sososo}", "saved", oxl_json_string(path), "changes",
                                    json_lines(&report->done), "notes", json_lines(&report->notes)),
                          0, err);
  for (size_t i = 0; i < report->done.count; i++) cli_line("%s", report->done.items[i]);
  cli_line("Saved %s", path);
  return OXL_OK;
}

/* The error has room for only the first of them. */
static void print_obstacles(const oxl_lines *obstacles, const oxl_error *err) {
  oxl_text text = {0};
  oxl_text_append(&text, err->message, strcspn(err->message, "\n"));
  for (size_t i = 0; i < obstacles->count; i++) oxl_text_printf(&text, "\n%s", obstacles->items[i]);
  cli_report("error", text.failed ? err->message : text.data);
  oxl_text_free(&text);
}

static oxl_status convert(cli_call *call, oxl_error *err) {
  const char *path = cli_value(call, &output);
  if (!path) return oxl_fail(err, OXL_BAD_USAGE, "'convert' needs -o OUT.onnx");
  cli_runner runner = {0};
  oxl_conversion_report report = {0};
  oxl_status status = cli_runner_load(&runner, call->operands.items[0], err);
  if (status == OXL_OK) status = change(call, &runner, &report, err);
  if (status == OXL_OK) status = oxl_save_model(runner.model, path, err);
  if (status == OXL_OK) status = print_result(call, &report, path, err);
  if (status != OXL_OK && report.obstacles.count) {
    oxl_error_prefix(err, "'%s'", call->operands.items[0]);
    print_obstacles(&report.obstacles, err);
    call->exit_status = CLI_FAILED;
    status = OXL_OK;
  }
  oxl_conversion_report_free(&report);
  cli_runner_free(&runner);
  return status;
}

const cli_command cli_convert = {
    .name = "convert",
    .operands = "MODEL",
    .summary = "Save a model as ONNX, or change its batch size, opset or precision",
    .details =
        "With no options an ONNX model comes out equal to what went in. --float16 runs it first, "
        "on\n"
        "the inputs given or on made-up ones, and leaves in float32 the nodes that would overflow.",
    .example = "onnxlab convert examples/digits/model.onnx --batch 1 --float16 -o small.onnx",
    .options = CLI_OPTIONS(&output, &batch, &dimension, &opset, &float16, &keep, &float16_ends,
                           &cli_input, &cli_inputs, &no_check, &storage, &cli_json),
    .run = convert};
