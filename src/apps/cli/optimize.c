#include "tools/optimize.h"

#include "apps/cli/runner.h"
#include "apps/cli/terminal.h"
#include "formats/onnx.h"

static const cli_option output = {"--output", "OUT.onnx", "Where to save the result", "-o"};
static const cli_option skip = {"--skip", "PASS,...", "Switch these passes off", NULL, true};
static const cli_option list_passes = {"--list-passes", NULL, "List the passes, and do no more"};
static const cli_option freeze = {"--freeze-defaults", NULL,
                                  "Make constants of the inputs that have a stored default"};
static const cli_option no_check = {"--no-check", NULL, "Do not run the models to compare them"};

static oxl_status print_passes(const cli_call *call, oxl_error *err) {
  json_t *list = cli_has(call, &cli_json) ? json_array() : NULL;
  for (const oxl_pass *pass = oxl_passes; pass < oxl_passes + OXL_PASS_COUNT; pass++) {
    if (cli_has(call, &cli_json))
      oxl_json_append(&list, json_pack("{ss ss}", "name", pass->name, "summary", pass->summary));
    else
      cli_line("%-17s %s", pass->name, pass->summary);
  }
  return cli_has(call, &cli_json) ? cli_print_json(list, 0, err) : OXL_OK;
}

static void print_row(const char *name, const int64_t *counts, oxl_label (*label)(int64_t)) {
  cli_line("  %-28s %10s %10s", name, label(counts[OXL_BEFORE]).text,
           label(counts[OXL_AFTER]).text);
}

static void print_changes(const oxl_optimize_report *report) {
  cli_line("%-18s %7s", "Pass", "Changes");
  for (int i = 0; i < OXL_PASS_COUNT; i++)
    if (report->tally.counts[i])
      cli_line("  %-16s %7s", oxl_passes[i].name, cli_count_label(report->tally.counts[i]).text);
  printf("\n%-30s %10s %10s\n", "Operator", "Before", "After");
  int64_t others[2] = {0};
  for (size_t i = 0; i < report->operators.count; i++) {
    const oxl_operator_count *item = &report->operators.items[i];
    oxl_label name = oxl_operator_label(item->domain, item->op_type);
    if (item->counts[OXL_BEFORE] != item->counts[OXL_AFTER])
      print_row(name.text, item->counts, cli_count_label);
    else
      others[OXL_AFTER] = others[OXL_BEFORE] += item->counts[OXL_BEFORE];
  }
  if (others[OXL_AFTER]) print_row("(others)", others, cli_count_label);
  printf("\n");
  print_row("All nodes", report->nodes, cli_count_label);
  print_row("Weights", report->weight_bytes, cli_size_label);
  printf("\n");
}

static void print_notes(const oxl_optimize_report *report) {
  oxl_error note;
  if (report->trial.verdict == OXL_UNCHECKED && report->trial.needs_inputs)
    cli_report("note",
               "to have it checked, give inputs that suit the model: -i, --inputs or --shape");
  if (report->defaults[OXL_AFTER] && report->ir_version[OXL_AFTER] >= OXL_FIRST_IR_WITH_CONSTANTS) {
    oxl_error_set(&note,
                  "weights that are also inputs (%s) were left alone, since a run can replace "
                  "them; --freeze-defaults makes them constants",
                  cli_count_label(report->defaults[OXL_AFTER]).text);
    cli_report("note", note.message);
  }
  if (report->tally.held_back) {
    oxl_error_set(&note,
                  "to spare memory, only %s of the weights in side files are rewritten at a time; "
                  "optimize the result again to go on",
                  cli_size_label(OXL_MOST_REWRITTEN).text);
    cli_report("note", note.message);
  }
}

static oxl_status show(const cli_call *call, const oxl_optimize_report *report, const char *saved,
                       oxl_error *err) {
  oxl_text check = {0};
  bool as_json = cli_has(call, &cli_json);
  if (report->changed && !as_json) print_changes(report);
  oxl_describe_check(report, &check);
  fflush(stdout);
  if (report->changed && report->trial.verdict == OXL_UNCHECKED && !cli_has(call, &no_check))
    cli_report("warning", oxl_text_string(&check));
  else if (!as_json)
    cli_line("%s", oxl_text_string(&check));
  oxl_text_free(&check);
  fflush(stdout);
  print_notes(report);
  if (as_json) {
    json_t *all = oxl_optimize_json(report);
    oxl_json_set(&all, "saved", oxl_json_string(saved));
    return cli_print_json(all, 0, err);
  }
  if (saved)
    cli_line("Saved %s", saved);
  else
    cli_line("Nothing was saved. --skip switches a pass off, and --no-check saves all the same");
  return OXL_OK;
}

static oxl_status read_options(const cli_call *call, oxl_optimize_options *options,
                               bool *has_inputs, oxl_error *err) {
  const cli_option *const input_options[] = {CLI_INPUT_OPTIONS};
  int64_t threads = 0;
  OXL_TRY(cli_integer(call, &cli_threads, 1, OXL_MAX_THREADS, &threads, err));
  *options = (oxl_optimize_options){.freeze_defaults = cli_has(call, &freeze),
                                    .unchecked = cli_has(call, &no_check),
                                    .threads = (int)threads};
  for (size_t i = 0; i < call->given.count; i++)
    if (call->given.items[i].option == &skip)
      OXL_TRY(oxl_skip_passes(call->given.items[i].value, &options->skipped, err));
  for (size_t i = 0; i < OXL_COUNT(input_options); i++)
    *has_inputs |= cli_has(call, input_options[i]);
  if (*has_inputs && options->unchecked)
    return oxl_fail(err, OXL_BAD_USAGE, "inputs serve only the check, which --no-check leaves out");
  return OXL_OK;
}

static oxl_status optimize_file(cli_call *call, cli_runner *runner, oxl_optimize_report *report,
                                oxl_error *err) {
  oxl_optimize_options options;
  bool has_inputs = false;
  const char *path = cli_value(call, &output);
  OXL_TRY(read_options(call, &options, &has_inputs, err));
  OXL_TRY(cli_runner_load(runner, call->operands.items[0], err));
  if (has_inputs) OXL_TRY(cli_runner_gather(runner, call, true, err));
  options.inputs = &runner->inputs;
  oxl_status status = oxl_optimize(runner->model, &options, report, err);
  if (status != OXL_OK) return oxl_context(err, status, "cannot optimize '%s'", runner->path);
  if (report->trial.verdict == OXL_DIFFERENT) {
    call->exit_status = CLI_DIFFERENT;
    return show(call, report, NULL, err);
  }
  OXL_TRY(oxl_save_model(runner->model, path, err));
  return show(call, report, path, err);
}

static oxl_status optimize(cli_call *call, oxl_error *err) {
  if (cli_has(call, &list_passes)) return print_passes(call, err);
  if (!call->operands.count || !cli_has(call, &output))
    return oxl_fail(err, OXL_BAD_USAGE, "'optimize' needs MODEL and -o OUT.onnx, as in: %s",
                    cli_optimize.example);
  cli_runner runner = {0};
  oxl_optimize_report report = {0};
  oxl_status status = optimize_file(call, &runner, &report, err);
  oxl_optimize_report_free(&report);
  cli_runner_free(&runner);
  return status;
}

const cli_command cli_optimize = {
    .name = "optimize",
    .operands = "[MODEL]",
    .summary = "Simplify a model, as standard ONNX with the same results",
    .details =
        "The opset, the inputs and the outputs stay as they are. The result is checked by running\n"
        "it beside the original: on the inputs given or on made-up ones, and again at other sizes\n"
        "if some are free. If the results differ, nothing is saved and the exit status is 1.",
    .example = "onnxlab optimize examples/digits/model.onnx -o simpler.onnx",
    .options = CLI_OPTIONS(&output, &skip, &list_passes, &freeze, &no_check, CLI_INPUT_OPTIONS,
                           &cli_threads, &cli_json),
    .run = optimize};
