#include "apps/cli/runner.h"
#include "apps/cli/script.h"
#include "apps/cli/terminal.h"
#include "workspace/words.h"

static const cli_option command = {"--execute", "COMMAND", "A command; 'help' lists them", "-e",
                                   true};
static const cli_option script = {"--file", "SCRIPT", "A file with a command on each line", "-f",
                                  true};
static const cli_option output = {"--output", "OUT.onnx", "Where to save the model at the end",
                                  "-o"};
static const cli_option keep_going = {"--keep-going", NULL,
                                      "Go on after a command fails; -o then saves nothing", "-k"};

static oxl_status save(cli_script *e, const char *path, oxl_error *err) {
  oxl_text line = {0};
  oxl_reply reply = {0};
  oxl_text_printf(&line, "save ");
  oxl_quote_word(&line, path, strlen(path));
  oxl_status status =
      line.failed ? oxl_no_memory(err)
                  : cli_script_execute(e, "", (oxl_bytes){(const uint8_t *)line.data, line.size},
                                       &reply, err);
  oxl_reply_free(&reply);
  oxl_text_free(&line);
  return status;
}

static oxl_status open_workspace(const cli_call *call, oxl_workspace **workspace, oxl_error *err) {
  cli_runner runner = {0};
  const char *path = call->operands.count ? call->operands.items[0] : NULL;
  OXL_TRY(path ? cli_runner_load(&runner, path, err)
               : oxl_model_new(oxl_ir_version_for_opset(OXL_USUAL_OPSET), OXL_USUAL_OPSET,
                               &runner.model, err));
  OXL_TRY(oxl_workspace_open(runner.model, path ? path : "new model", workspace, err));
  oxl_workspace_allow_files(*workspace);
  return OXL_OK;
}

static oxl_status edit_with(cli_script *e, const cli_call *call, oxl_error *err) {
  if (cli_has(call, &cli_json) && !(e->steps = json_array())) return oxl_no_memory(err);
  OXL_TRY(open_workspace(call, &e->workspace, err));
  OXL_TRY(cli_script_follow(e, call, &command, &script, err));
  if (cli_has(call, &output) && !e->failures) OXL_TRY(save(e, cli_value(call, &output), err));
  if (oxl_workspace_has_unsaved_edits(e->workspace) && !cli_has(call, &output))
    cli_report("note", "the edits were not saved; -o OUT.onnx saves them");
  return e->steps ? cli_print_json(json_pack("{sO}", "steps", e->steps), 0, err) : OXL_OK;
}

static oxl_status edit(cli_call *call, oxl_error *err) {
  if (!cli_has(call, &command) && !cli_has(call, &script))
    return oxl_fail(err, OXL_BAD_USAGE,
                    "'edit' needs -e COMMAND or -f SCRIPT; -e help lists the commands, and "
                    "'onnxlab debug MODEL' has a prompt for them");
  cli_script e = {.keeps_going = cli_has(call, &keep_going)};
  oxl_status status = edit_with(&e, call, err);
  if (e.failures) call->exit_status = CLI_FAILED;
  json_decref(e.steps);
  oxl_workspace_close(e.workspace);
  return status;
}

const cli_command cli_edit = {
    .name = "edit",
    .operands = "[MODEL]",
    .summary = "Change a model, or build one, with commands",
    .details =
        "Commands run in the order given, and the first that fails ends the program without "
        "saving.\n"
        "Without MODEL they start from an empty one. -e list prints the graph, -e help lists the\n"
        "commands, and -e 'help add' or -e 'help Conv' tells of one command or operator.",
    .example = "onnxlab edit examples/digits/model.onnx -e 'rename image pixels' -o renamed.onnx",
    .options = CLI_OPTIONS(&command, &script, &output, &keep_going, &cli_json),
    .run = edit};
