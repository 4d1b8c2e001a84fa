#include "apps/cli/loading.h"
#include "apps/cli/terminal.h"
#include "workspace/words.h"
#include "workspace/workspace.h"

static const cli_option output = {"--output", "FILE", "The .svg or .dot file to write", "-o"};
static const cli_option against = {
    "--against", "OTHER", "Colour what differs from this model, and show what only it has"};
static const cli_option fold = {"--fold", "SCOPE", "Draw a scope as one box; or 'all'",
                                .repeats = true};
static const cli_option unfold = {"--unfold", "SCOPE", "Draw the nodes of a scope; or 'all'",
                                  .repeats = true};
static const cli_option enter = {
    "--enter", "NODE", "Draw its subgraph or function; NODE:else picks a branch", .repeats = true};

static oxl_status execute(oxl_workspace *workspace, const char *command, const char *word,
                          oxl_reply *reply, oxl_error *err) {
  const char *colon = !strcmp(command, "enter") ? strrchr(word, ':') : NULL;
  oxl_text line = {0};
  oxl_text_printf(&line, "%s ", command);
  if (strstr(command, "fold") && !strcmp(word, "all"))
    oxl_text_printf(&line, "all");
  else
    oxl_quote_word(&line, word, colon ? (size_t)(colon - word) : strlen(word));
  if (colon) {
    oxl_text_printf(&line, " ");
    oxl_quote_word(&line, colon + 1, strlen(colon + 1));
  }
  oxl_reply_free(reply);
  oxl_status status =
      line.failed ? oxl_no_memory(err)
                  : oxl_workspace_execute(workspace, (oxl_bytes){(uint8_t *)line.data, line.size},
                                          (oxl_bytes){0}, reply, err);
  oxl_text_free(&line);
  return status;
}

static oxl_status draw_with(oxl_workspace *workspace, const cli_call *call, oxl_reply *reply,
                            oxl_error *err) {
  const char *path = cli_value(call, &output);
  oxl_workspace_allow_files(workspace);
  for (const cli_given *given = call->given.items; given < call->given.items + call->given.count;
       given++) {
    if (given->option == &against)
      OXL_TRY(execute(workspace, "show-diff", given->value, reply, err));
    if (given->option == &fold || given->option == &unfold || given->option == &enter)
      OXL_TRY(execute(workspace, given->option->name + strlen("--"), given->value, reply, err));
  }
  OXL_TRY(execute(workspace, "draw", path, reply, err));
  json_int_t boxes = json_integer_value(json_object_get(reply->fields, "boxes"));
  json_int_t edges = json_integer_value(json_object_get(reply->fields, "edges"));
  if (cli_has(call, &cli_json))
    return cli_print_json(
        json_pack("{so sI sI}", "output", oxl_json_string(path), "boxes", boxes, "edges", edges), 0,
        err);
  cli_line("Drew %s, with %s box%s", path, cli_count_label(boxes).text, boxes == 1 ? "" : "es");
  return OXL_OK;
}

static oxl_status draw(cli_call *call, oxl_error *err) {
  if (!cli_has(call, &output) || !strchr(cli_value(call, &output), '.'))
    return oxl_fail(err, OXL_BAD_USAGE, "'draw' needs -o FILE.svg or -o FILE.dot");
  oxl_model *model;
  oxl_workspace *workspace;
  OXL_TRY(cli_load_model(call->operands.items[0], &model, err));
  OXL_TRY(oxl_workspace_open(model, call->operands.items[0], &workspace, err));
  oxl_reply reply = {0};
  oxl_status status = draw_with(workspace, call, &reply, err);
  oxl_reply_free(&reply);
  oxl_workspace_close(workspace);
  return status;
}

const cli_command cli_draw = {
    .name = "draw",
    .operands = "MODEL",
    .summary = "Draw a model's graph as SVG or DOT",
    .details =
        "The picture is the workbench's, with any places that were set by hand. A graph of 1,000\n"
        "nodes or more has its repeated layers folded, unless --unfold all is given.",
    .example = "onnxlab draw examples/digits/model.onnx -o digits.svg",
    .options = CLI_OPTIONS(&output, &against, &fold, &unfold, &enter, &cli_json),
    .run = draw};
