#include "tools/reduce/reduce.h"

#include "apps/cli/sides.h"
#include "apps/cli/terminal.h"
#include "workspace/words.h"

enum { MOST_NODES_SHOWN = 20 };

static const cli_option output = {"--output", "DIR", "The folder for the small case", "-o"};
static const cli_option check = {"--check", "COMMAND",
                                 "Keep this command failing; {} stands for the model"};
static const cli_option message = {"--message", "TEXT",
                                   "What the failure must say; \"\" accepts any message"};

static bool is_shell_syntax(const oxl_word *word) {
  size_t plain = word->quoted ? word->plain : strlen(word->text);
  return strcspn(word->text, "|&;<>`$") < plain;
}

/* From --check, or the words after "--". */
static oxl_status read_command(const cli_call *call, oxl_arena *arena, oxl_reduce_options *options,
                               size_t *model_count, oxl_error *err) {
  const char *line = cli_value(call, &check);
  size_t after = call->operands.count > call->plain_operands ? call->plain_operands : 0;
  *model_count = after ? after : call->operands.count;
  oxl_words words = {0};
  if (line) OXL_TRY(oxl_split_words(oxl_bytes_of(line), arena, &words, err));
  if (line && (after || !words.count))
    return oxl_fail(err, OXL_BAD_USAGE, "give one command, either with --check or after --");
  if (*model_count > (line || after ? 1 : 2))
    return oxl_fail(err, OXL_BAD_USAGE, "'%s' is one model too many. A command goes after --",
                    call->operands.items[*model_count - 1]);
  size_t count = after ? call->operands.count - after : words.count;
  const char **command = OXL_NEW(arena, const char *, count + 1);
  if (!command) return oxl_no_memory(err);
  for (size_t i = 0; i < count; i++) {
    command[i] = after ? call->operands.items[after + i] : words.items[i].text;
    if (!after && is_shell_syntax(&words.items[i]))
      return oxl_fail(
          err, OXL_BAD_USAGE,
          "no shell runs the command, so '%s' would be passed on as it is. Quote it, or "
          "ask for a shell: -- sh -c 'COMMAND \"$1\"' sh {}",
          command[i]);
  }
  if (count && (cli_has(call, &cli_against) || cli_has(call, &cli_two_backends)))
    return oxl_fail(err, OXL_BAD_USAGE, "a command cannot go with --against or --backends");
  options->command = count ? command : NULL;
  return OXL_OK;
}

static void print_reduction(const oxl_reduction *result, const char *folder) {
  static const char *const symptoms[] = {"The difference:", "The failure:", "The command"};
  cli_line("Reduced %s node%s to %s in %s trials.", cli_count_label(result->nodes_before).text,
           oxl_plural(result->nodes_before), cli_count_label(result->nodes_after).text,
           cli_count_label(result->trials).text);
  int shown = 0;
  for (const oxl_node *node = result->part->model->graph->first; node; node = node->next) {
    if (shown < MOST_NODES_SHOWN) cli_line("  %s", oxl_node_label(node).text);
    if (shown++ == MOST_NODES_SHOWN) cli_line("  ...");
  }
  if (result->place.size) cli_line("They come from %s.", result->place.data);
  cli_line("%s %s", symptoms[result->symptom], oxl_text_string(&result->what));
  if (result->made_up_inputs)
    cli_line("Some inputs are made up, since nothing here can compute their real values.");
  cli_line("Saved %s/model.onnx%s, with its inputs%s in test_data_set_0.", folder,
           result->reference ? " and reference.onnx" : "",
           result->expected->count ? " and the right outputs" : "");
}

/* --timeout is for the command and for any back end, here the native one too. */
static oxl_status take_timeout(cli_call *call, oxl_reduce_options *options, oxl_error *err) {
  OXL_TRY(cli_nonnegative(call, &cli_timeout, &options->timeout, err));
  size_t kept = 0;
  for (size_t i = 0; i < call->given.count; i++)
    if (call->given.items[i].option != &cli_timeout)
      call->given.items[kept++] = call->given.items[i];
  call->given.count = kept;
  return OXL_OK;
}

static oxl_status reduce_and_save(cli_call *call, cli_sides *sides, oxl_reduction *result,
                                  oxl_error *err) {
  const char *folder = cli_value(call, &output);
  if (!folder) return oxl_fail(err, OXL_BAD_USAGE, "'reduce' needs -o DIR, where the case goes");
  oxl_reduce_options options = {.message = cli_value(call, &message)};
  size_t model_count;
  OXL_TRY(read_command(call, &sides->arena, &options, &model_count, err));
  OXL_TRY(take_timeout(call, &options, err));
  sides->timeout = options.timeout;
  OXL_TRY(cli_sides_open(sides, call, model_count > 1 ? call->operands.items[1] : NULL, err));
  options.sides = sides->options;
  OXL_TRY(oxl_check_case_folder(&options, folder, err));
  OXL_TRY(oxl_reduce_model(&options, result, err));
  cli_sides_end_progress();
  OXL_TRY(oxl_reduction_save(result, folder, err));
  if (!cli_has(call, &cli_json)) {
    print_reduction(result, folder);
    return OXL_OK;
  }
  json_t *json = oxl_reduction_json(result);
  oxl_json_set(&json, "saved", oxl_json_string(folder));
  return cli_print_json(json, 6, err);
}

static oxl_status reduce(cli_call *call, oxl_error *err) {
  cli_sides sides = {0};
  oxl_reduction result = {0};
  oxl_status status = reduce_and_save(call, &sides, &result, err);
  oxl_reduction_free(&result);
  cli_sides_free(&sides);
  return status;
}

const cli_command cli_reduce = {
    .name = "reduce",
    .operands = "MODEL [OTHER] [COMMAND...]",
    .summary = "Shrink a model that differs or fails to a few nodes",
    .details =
        "It keeps the difference that 'compare' finds with the same options, or the failure or\n"
        "crash of a back end, or the failure of a command that follows --. No shell runs the\n"
        "command. In its words, {} is the model, {inputs} the folder of its inputs and {dir} the\n"
        "whole case. The result is in the ONNX backend-test layout, with real values as inputs.",
    .example =
        "onnxlab reduce model.onnx --backends native,ort -o case\n"
        "onnxlab reduce original.onnx optimized.onnx -o case\n"
        "onnxlab reduce model.onnx -o case -- python3 check.py {}",
    .options = CLI_OPTIONS(&output, &check, &message, CLI_SIDE_OPTIONS),
    .run = reduce};
