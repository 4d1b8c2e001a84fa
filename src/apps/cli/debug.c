#include <signal.h>
#include <stdlib.h>

#include "apps/cli/loading.h"
#include "apps/cli/prompt.h"
#include "apps/cli/runner.h"
#include "apps/cli/script.h"
#include "apps/cli/terminal.h"
#include "workspace/words.h"

static const cli_option batch = {"--batch", NULL,
                                 "End after the commands of -ex and -x, with no prompt"};
static const cli_option command = {"--eval-command", "COMMAND", "A command to start with", "-ex",
                                   true};
static const cli_option script = {"--command", "FILE", "A file with a command on each line", "-x",
                                  true};
static const cli_option optimized = {"--optimized", NULL,
                                     "Debug the optimized plan, as 'run' would run it"};
static const cli_option budget = {"--budget", "SIZE",
                                  "The memory for kept values, such as 500MB (default 1 GB)"};

enum { DEEPEST_SOURCE = 16 };

typedef struct {
  cli_script script; /* First, so that take_line can find the rest. */
  oxl_text repeated; /* What an empty line does. */
  int depth;
  bool is_live, was_warned;
  bool assertion_failed, run_failed;
} session;

static oxl_workspace *volatile interrupted_workspace;

static void interrupt(int number) {
  (void)number;
  if (interrupted_workspace) oxl_workspace_interrupt(interrupted_workspace);
}

/* Unless it `restarts`, the signal also ends a read of the terminal. */
static void catch_interrupts(oxl_workspace *workspace, bool restarts) {
  interrupted_workspace = workspace;
  struct sigaction action = {.sa_flags = restarts ? SA_RESTART : 0};
  action.sa_handler = workspace ? interrupt : SIG_DFL;
  sigaction(SIGINT, &action, NULL);
}

static void quit(session *s, bool was_warned) {
  s->was_warned = s->is_live && !was_warned && oxl_workspace_has_unsaved_edits(s->script.workspace);
  s->script.has_ended = !s->was_warned;
  if (s->was_warned)
    cli_line("There are edits that 'save PATH' has not saved. Quit again to drop them.");
}

static oxl_status source(session *s, const oxl_words *words, oxl_error *err) {
  if (words->count != 2) return oxl_fail(err, OXL_BAD_USAGE, "usage: source FILE");
  if (s->depth == DEEPEST_SOURCE)
    return oxl_fail(err, OXL_OVER_LIMIT, "scripts can call one another only %d deep",
                    DEEPEST_SOURCE);
  s->depth++;
  oxl_status status = cli_script_file(&s->script, words->items[1].text, err);
  s->depth--;
  return status;
}

static bool is_run(oxl_bytes line) {
  size_t size = 0;
  while (size < line.size && line.data[size] != ' ') size++;
  return !strncmp("run", (const char *)line.data, size);
}

/* A script goes on after a run has failed, so that it can look at why. */
static oxl_status send(session *s, oxl_bytes line, oxl_error *err) {
  oxl_reply reply = {0};
  catch_interrupts(s->script.workspace, true);
  oxl_status status = cli_script_execute(&s->script, "console ", line, &reply, err);
  catch_interrupts(s->is_live ? s->script.workspace : NULL, false);
  const char *state =
      json_string_value(json_object_get(json_object_get(reply.fields, "debugger"), "state"));
  bool has_moved = state && json_object_get(reply.fields, "computed");
  s->assertion_failed |= json_is_false(json_object_get(reply.fields, "holds"));
  if (has_moved) s->run_failed = status != OXL_OK || !strcmp(state, "interrupted");
  if (has_moved && status == OXL_OK && strcmp(state, "finished") != 0 && !is_run(line))
    oxl_text_append(&s->repeated, line.data, line.size);
  if (has_moved && status != OXL_OK) cli_report("error", err->message);
  oxl_reply_free(&reply);
  return has_moved ? OXL_OK : status;
}

static oxl_status take_line(cli_script *base, oxl_bytes line, oxl_error *err) {
  session *s = (session *)base;
  bool was_warned = s->was_warned;
  s->was_warned = false;
  s->repeated.size = 0;
  line = cli_trim_line(line);
  if (!line.size) return OXL_OK;
  const uint8_t *space = memchr(line.data, ' ', line.size);
  oxl_label name = oxl_format_label(
      "%.*s", (int)oxl_min(space ? space - line.data : (int64_t)line.size, 80), line.data);
  if (oxl_choice_index("q|quit|exit", name.text) >= 0) return quit(s, was_warned), OXL_OK;
  if (!strcmp(name.text, "echo")) {
    if (!base->steps)
      cli_line("%.*s", space ? (int)(line.data + line.size - space - 1) : 0,
               space ? space + 1 : line.data);
    return OXL_OK;
  }
  if (strcmp(name.text, "source") != 0) return send(s, line, err);
  oxl_arena arena = {0};
  oxl_words words;
  oxl_status status = oxl_split_words(line, &arena, &words, err);
  if (status == OXL_OK) status = source(s, &words, err);
  oxl_arena_free(&arena);
  return status;
}

static oxl_status converse(session *s, oxl_error *err) {
  cli_prompt *prompt = cli_prompt_open(s->script.workspace);
  if (!prompt) return oxl_no_memory(err);
  s->is_live = cli_prompt_is_live(prompt);
  if (s->is_live) catch_interrupts(s->script.workspace, false);
  if (s->is_live)
    cli_line(
        "Try 'break nan', 'run', 'step' or 'print NAME'. 'help' lists more, and Tab completes.");
  while (!s->script.has_ended) {
    const char *typed = cli_prompt_read(prompt);
    bool repeats = s->is_live && typed && !typed[strspn(typed, " \t\n")];
    char *line = strdup(repeats ? oxl_text_string(&s->repeated) : typed ? typed : "quit");
    oxl_status status = line ? take_line(&s->script, oxl_bytes_of(line), err) : oxl_no_memory(err);
    free(line);
    if (status != OXL_OK) cli_report("error", err->message);
    s->script.failures += status != OXL_OK;
  }
  catch_interrupts(NULL, false);
  cli_prompt_close(prompt);
  return OXL_OK;
}

static oxl_status apply_setting(const session *s, const char *name, const char *value,
                                oxl_error *err) {
  oxl_text line = {0};
  oxl_reply reply = {0};
  oxl_text_printf(&line, "%s %s", name, value);
  oxl_status status =
      line.failed ? oxl_no_memory(err)
                  : oxl_workspace_execute(s->script.workspace,
                                          (oxl_bytes){(const uint8_t *)line.data, line.size},
                                          (oxl_bytes){0}, &reply, err);
  oxl_reply_free(&reply);
  oxl_text_free(&line);
  return status;
}

static oxl_status open_session(session *s, const cli_call *call, cli_runner *runner,
                               oxl_arena *arena, oxl_error *err) {
  const char *name = cli_has(call, &cli_backend) ? cli_value(call, &cli_backend) : "native";
  oxl_backend_options backend;
  OXL_TRY(cli_backend_options(call, &name, 1, arena, &backend, err));
  OXL_TRY(cli_runner_load(runner, call->operands.items[0], err));
  OXL_TRY(cli_runner_gather(runner, call, true, err));
  oxl_model *model = runner->model;
  runner->model = NULL;
  OXL_TRY(oxl_workspace_open(model, runner->path, &s->script.workspace, err));
  oxl_workspace_allow_files(s->script.workspace);
  OXL_TRY(oxl_workspace_give_inputs(s->script.workspace, &runner->inputs, "the command line", err));
  OXL_TRY(oxl_workspace_choose_backend(s->script.workspace, &backend, err));
  if (cli_has(call, &optimized)) OXL_TRY(apply_setting(s, "plan", "optimized", err));
  return cli_has(call, &budget) ? apply_setting(s, "budget", cli_value(call, &budget), err)
                                : OXL_OK;
}

static oxl_status work(session *s, const cli_call *call, oxl_error *err) {
  bool is_batch = cli_has(call, &batch) || cli_has(call, &cli_json);
  if (is_batch && !cli_has(call, &command) && !cli_has(call, &script))
    return oxl_fail(err, OXL_BAD_USAGE, "with no prompt, 'debug' needs -ex COMMAND or -x FILE");
  if (cli_has(call, &cli_json) && !(s->script.steps = json_array())) return oxl_no_memory(err);
  if (!is_batch) cli_load_copies(); /* The model may be exported again while the prompt waits. */
  cli_runner runner = {0};
  oxl_arena arena = {0};
  oxl_status status = open_session(s, call, &runner, &arena, err);
  cli_runner_free(&runner);
  oxl_arena_free(&arena);
  OXL_TRY(status);
  status = cli_script_follow(&s->script, call, &command, &script, err);
  if (is_batch) OXL_TRY(status);
  if (status != OXL_OK) cli_report("error", err->message), s->script.failures++;
  if (!is_batch && !s->script.has_ended) OXL_TRY(converse(s, err));
  if (!s->is_live && oxl_workspace_has_unsaved_edits(s->script.workspace))
    cli_report("note", "the edits were not saved; 'save PATH' saves them");
  return s->script.steps ? cli_print_json(json_pack("{sO}", "steps", s->script.steps), 0, err)
                         : OXL_OK;
}

static oxl_status debug(cli_call *call, oxl_error *err) {
  session s = {{.take = take_line}};
  oxl_status status = work(&s, call, err);
  if (!s.is_live)
    call->exit_status = s.script.failures    ? CLI_FAILED
                        : s.assertion_failed ? CLI_DIFFERENT
                        : s.run_failed       ? CLI_FAILED
                                             : CLI_DONE;
  json_decref(s.script.steps);
  oxl_text_free(&s.repeated);
  oxl_workspace_close(s.script.workspace);
  return status;
}

const cli_command cli_debug = {
    .name = "debug",
    .operands = "MODEL",
    .summary = "Stop inside a model, look at its values, change them and go on",
    .details =
        "The commands are gdb's, such as break, run, step, print and backtrace, and all those of "
        "'edit'.\n"
        "'help' at the prompt lists them. Without inputs it makes some up.\n"
        "A script ends with status 1 if an 'assert' fails, and with 2 if a command or the last run "
        "does.",
    .example =
        "onnxlab debug examples/digits/model.onnx --batch -ex 'break Relu' -ex run -ex histogram",
    .options = CLI_OPTIONS(&batch, &command, &script, &optimized, &budget, CLI_INPUT_OPTIONS,
                           CLI_ENGINE_OPTIONS, &cli_json, CLI_READ_OPTIONS),
    .run = debug};
