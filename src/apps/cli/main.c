#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "apps/cli/command.h"
#include "apps/cli/loading.h"
#include "apps/cli/mapped_files.h"
#include "apps/cli/reference.h"
#include "apps/cli/terminal.h"
#include "backends/backend.h"
#include "base/cpu.h"

/* In the order of the help. */
static const cli_command *const commands[] = {
    &cli_open,     &cli_info,     &cli_check,   &cli_run,      &cli_test,        &cli_bench,
    &cli_profile,  &cli_classify, &cli_convert, &cli_edit,     &cli_debug,       &cli_optimize,
    &cli_quantize, &cli_extract,  &cli_merge,   &cli_diff,     &cli_draw,        &cli_compare,
    &cli_reduce,   &cli_compile,  &cli_ops,     &cli_backends, &cli_completions, NULL,
};

const cli_command *const *cli_commands(void) { return commands; }

static void print_overview(void) {
  printf(
      "onnxlab: look at, run and time ONNX models.\n\nUsage: onnxlab COMMAND ...\n\nCommands:\n");
  for (const cli_command *const *command = commands; *command; command++)
    printf("  %-12s %s\n", (*command)->name, (*command)->summary);
  printf(
      "\n'onnxlab COMMAND --help' tells more, and 'onnxlab --version' shows the version.\n"
      "The exit status is 0 when done, 1 when a check or test finds a fault, 2 on a failure.\n"
      "\nExample:\n  onnxlab open examples/digits/model.onnx\n");
}

static oxl_status print_version(oxl_error *err) {
  oxl_isa chosen;
  OXL_TRY(oxl_choose_isa(NULL, &chosen, err));
  printf("onnxlab %s\nInstruction set: %s\nAvailable:", OXL_VERSION, oxl_isa_name(chosen));
  for (int isa = 0; isa < OXL_ISA_COUNT; isa++)
    if (oxl_isa_is_available((oxl_isa)isa)) printf(" %s", oxl_isa_name((oxl_isa)isa));
  printf("\nThreads: %d\n", oxl_core_count());
  return OXL_OK;
}

static oxl_status find_command(const char *word, const cli_command **found, oxl_error *err) {
  oxl_guess guess = {word};
  *found = strcmp(word, cli_manual.name) == 0 ? &cli_manual : &cli_registry;
  if (strcmp(word, (*found)->name) == 0) return OXL_OK;
  for (const cli_command *const *command = commands; *command; command++) {
    *found = *command;
    if (strcmp(word, (*command)->name) == 0) return OXL_OK;
    cli_consider(&guess, (*command)->name);
  }
  cli_consider(&guess, "--version");
  cli_consider(&guess, "--help");
  if (guess.best)
    return oxl_fail(err, OXL_BAD_USAGE, "there is no command '%s'. Did you mean '%s'?", word,
                    guess.best);
  if (access(word, F_OK) == 0)
    return oxl_fail(err, OXL_BAD_USAGE, "a command comes first, as in: onnxlab open %s", word);
  return oxl_fail(err, OXL_BAD_USAGE, "there is no command '%s'. 'onnxlab --help' lists them",
                  word);
}

static oxl_status dispatch(char *const *words, int count, cli_call *call, oxl_error *err) {
  if (count < 1) {
    print_overview();
    call->exit_status = CLI_FAILED;
    return OXL_OK;
  }
  if (strcmp(words[0], "--version") == 0) return print_version(err);
  bool help = strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0 ||
              strcmp(words[0], "help") == 0;
  if (help && count == 1) {
    print_overview();
    return OXL_OK;
  }
  const cli_command *command = NULL;
  OXL_TRY(find_command(words[help], &command, err));
  if (!help) OXL_TRY(cli_parse(command, words + 1, count - 1, call, err));
  if (!help && !cli_has(call, &cli_help)) {
    OXL_TRY(cli_loading_begin(call, err));
    return command->run(call, err);
  }
  cli_print_help(command);
  return OXL_OK;
}

/* A file would get the number of a closed stream, and all that is printed would go into it. */
static void plug_closed_streams(void) {
  int fd;
  while ((fd = open("/dev/null", O_RDONLY)) >= 0 && fd <= STDERR_FILENO) continue;
  if (fd >= 0) close(fd);
}

int main(int argc, char **argv) {
  if (oxl_backend_serve(argc, argv)) return CLI_FAILED;
  plug_closed_streams();
  cli_call call = {0};
  oxl_error err;
  signal(SIGXFSZ, SIG_IGN); /* A limit on the size of files then fails as a full disk does. */
  oxl_status status = cli_end_watching(dispatch(argv + 1, argc - 1, &call, &err), &err);
  cli_loading_end();
  cli_call_free(&call);
  if (status == OXL_OK && (fflush(stdout) || ferror(stdout)))
    status = oxl_fail(&err, OXL_IO_ERROR, "cannot write to standard output: %s", strerror(errno));
  if (status == OXL_OK) return call.exit_status;
  cli_report("error", err.message);
  return CLI_FAILED;
}
