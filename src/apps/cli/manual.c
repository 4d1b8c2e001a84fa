/* The man page. */
#include <string.h>

#include "apps/cli/loading.h"
#include "apps/cli/reference.h"

static void print_roff(const char *text) {
  for (const char *at = text; *at; at++) {
    bool starts_line = at == text || at[-1] == '\n';
    if (starts_line && *at == '.') fputs("\\&", stdout);
    if (*at == '\\')
      fputs("\\e", stdout);
    else if (*at == '-')
      fputs("\\-", stdout);
    else if (*at == '\'')
      fputs("\\(aq", stdout);
    else
      putchar(*at);
  }
}

static void print_line(const char *before, const char *text, const char *after) {
  fputs(before, stdout);
  print_roff(text);
  fputs(after, stdout);
}

static void print_option(const cli_option *option) {
  printf(".TP\n");
  if (option->alias) print_line("\\fB", option->alias, "\\fR, ");
  print_line("\\fB", option->name, "\\fR");
  if (option->value) print_line(" \\fI", option->value, "\\fR");
  print_line("\n", option->help, "\n");
}

static void print_command(const cli_command *command) {
  print_line(".SS \"onnxlab ", command->name, *command->operands ? " " : "");
  print_line("", command->operands, "\"\n");
  print_line("", command->summary, ".\n");
  if (command->details) print_line(".PP\n", command->details, "\n");
  for (const cli_option *const *option = command->options; *option; option++) print_option(*option);
  print_line(".PP\nExample:\n.RS 2\n.EX\n", command->example, "\n.EE\n.RE\n");
}

static oxl_status manual(cli_call *call, oxl_error *err) {
  (void)call, (void)err;
  printf(".TH ONNXLAB 1 \"\" \"onnxlab %s\" \"User Commands\"\n.nr HY 0\n.nh\n.ad l\n",
         oxl_version());
  printf(
      ".SH NAME\nonnxlab \\- build, inspect, run and debug ONNX models\n"
      ".SH SYNOPSIS\n\\fBonnxlab\\fR \\fICOMMAND\\fR [\\fIOPERAND\\fR...] "
      "[\\fIOPTION\\fR...]\n.br\n"
      "\\fBonnxlab\\fR [\\fICOMMAND\\fR] \\fB\\-\\-help\\fR\n.br\n\\fBonnxlab \\-\\-version\\fR\n"
      ".SH DESCRIPTION\nonnxlab works on ONNX models, and imports TFLite and Caffe2 ones. It has "
      "an\n"
      "inference engine of its own. \\fBonnxlab open\\fR shows the workbench in a browser.\n");
  for (const cli_command *const *command = cli_commands(); *command; command++) {
    print_line(".TP 14\n.B ", (*command)->name, "\n");
    print_line("", (*command)->summary, "\n");
  }
  printf(".SH COMMANDS\n");
  for (const cli_command *const *command = cli_commands(); *command; command++)
    print_command(*command);
  printf(".SH IMPORTING\nEach command that takes a model has these, for a TFLite or Caffe2 one.\n");
  for (const cli_option *const *option = cli_import_options(&cli_info); *option; option++)
    print_option(*option);
  printf(
      ".SH ENVIRONMENT\n.TP\n.B ONNXLAB_ISA\nThe instruction set to run on; "
      "\\fB\\-\\-version\\fR lists them.\n"
      ".TP\n.B ONNXLAB_ORT_LIBRARY\nONNX Runtime's shared library, or its folder.\n"
      ".TP\n.B ONNXLAB_ONNX_MLIR\nThe onnx\\-mlir program.\n"
      ".SH EXIT STATUS\n0 when done, 1 when a check or test finds a fault, 2 on a failure.\n"
      ".SH SEE ALSO\nThe manual and the examples, in \\fIshare/doc/onnxlab\\fR under the same "
      "prefix.\n");
  return OXL_OK;
}

const cli_command cli_manual = {.name = "manual",
                                .operands = "",
                                .summary = "Print the man page",
                                .example = "onnxlab manual | man -l -",
                                .options = CLI_OPTIONS(NULL),
                                .run = manual};
