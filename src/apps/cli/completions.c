/* Completion scripts for bash, zsh and fish. */
#include <string.h>

#include "apps/cli/reference.h"
#include "base/shape.h"

/* ---- What a value can be ---- */

static bool names_a_file(const char *placeholder) {
  static const char *const signs[] = {"FILE", "PATH", "DIR", "FOLDER", "SCRIPT", "OTHER", "."};
  for (size_t i = 0; i < OXL_COUNT(signs); i++)
    if (strstr(placeholder, signs[i]) && !strstr(placeholder, "...")) return true;
  return false;
}

/* The words of "a|b", or of a list such as "a (default), b or c", with spaces between them. An item
 * that is not one plain word is passed over. Fewer than two are no list. */
static oxl_label words_in(const char *text) {
  oxl_label words = {""};
  size_t size = 0, count = 0;
  while (*text) {
    int length = (int)strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-");
    const char *end = text + length;
    if (!strncmp(end, " (", 2)) end += strcspn(end, ")") + (strchr(end, ')') != NULL);
    bool is_word = length && (!*end || strchr(",|;.", *end) || !strncmp(end, " or ", 4));
    if (is_word && size + (size_t)length + 2 < sizeof words.text)
      size += (size_t)snprintf(words.text + size, sizeof words.text - size, "%s%.*s",
                               count++ ? " " : "", length, text);
    while (*end && !strchr(",|;", *end) && strncmp(end, " or ", 4) != 0) end++;
    if (!*end || *end == ';') break;
    text = end + (*end == ' ' ? 4 : 1 + (end[1] == ' '));
  }
  return count > 1 ? words : (oxl_label){""};
}

static oxl_label choices_of(const cli_option *option) {
  if (strchr(option->value, '|')) return words_in(option->value);
  if (names_a_file(option->value) || strpbrk(option->value, "=,")) return (oxl_label){""};
  if (strstr(option->help, "such as") || strstr(option->help, ", say")) return (oxl_label){""};
  const char *colon = strstr(option->help, ": "), *remark = strchr(option->help, '(');
  return words_in(colon && (!remark || colon < remark) ? colon + 2 : option->help);
}

/* For between single quotes, with a backslash before each of `special`. */
static void print_quoted(const char *text, const char *quote, const char *special) {
  for (; *text; text++) {
    if (*text == '\'') {
      fputs(quote, stdout);
      continue;
    }
    if (strchr(special, *text)) putchar('\\');
    putchar(*text);
  }
}

/* ---- bash ---- */

static void print_bash_command(const cli_command *command) {
  printf("    %s)\n      case $before in\n", command->name);
  const cli_option *option;
  for (size_t i = 0; (option = cli_option_at(command, i)); i++) {
    if (!option->value) continue;
    printf("        %s%s%s) ", option->name, option->alias ? "|" : "",
           option->alias ? option->alias : "");
    printf(names_a_file(option->value) ? "return ;;\n" : "words='%s' ;;\n",
           choices_of(option).text);
  }
  printf("        *)\n          if [[ $word == -* ]]; then words='");
  for (size_t i = 0; (option = cli_option_at(command, i)); i++)
    printf("%s%s", i ? " " : "", option->name);
  oxl_label operands = words_in(command->operands);
  printf(*operands.text ? "'; else words='%s'; fi" : "'; else return; fi", operands.text);
  printf(" ;;\n      esac ;;\n");
}

static void print_bash(void) {
  printf(
      "_onnxlab() {\n"
      "  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]}\n"
      "  local command=${COMP_WORDS[1]} words=\n"
      "  if [[ $word == = ]]; then word=; elif [[ $before == = ]]; then "
      "before=${COMP_WORDS[COMP_CWORD-2]}; fi\n"
      "  ((COMP_CWORD == 1)) && command=help\n"
      "  case $command in\n"
      "    help) words='--help --version");
  for (const cli_command *const *command = cli_commands(); *command; command++)
    printf(" %s", (*command)->name);
  printf("' ;;\n");
  for (const cli_command *const *command = cli_commands(); *command; command++)
    print_bash_command(*command);
  printf(
      "  esac\n"
      "  compopt +o default 2>/dev/null\n"
      "  COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
      "}\n"
      "complete -o default -F _onnxlab onnxlab\n");
}

/* ---- zsh ---- */

static void print_zsh_option(const cli_option *option, const char *name) {
  printf(" \\\n        '%s%s%s[", option->repeats && option->value ? "*" : "", name,
         option->value && name == option->name ? "=" : "");
  print_quoted(option->help, "'\\''", "[]\\");
  putchar(']');
  if (option->value) {
    oxl_label choices = choices_of(option);
    putchar(':');
    print_quoted(option->value, "'\\''", ":\\");
    if (names_a_file(option->value))
      printf(":{compset -P \"*=\"; _files}");
    else
      printf(*choices.text ? ":(%s)" : ": ", choices.text);
  }
  putchar('\'');
}

static void print_zsh(void) {
  printf("#compdef onnxlab\n\n_onnxlab() {\n  local -a commands=(\n");
  for (const cli_command *const *command = cli_commands(); *command; command++) {
    printf("    '%s:", (*command)->name);
    print_quoted((*command)->summary, "'\\''", "");
    printf("'\n");
  }
  printf(
      "  )\n"
      "  if (( CURRENT == 2 )) || [[ $words[2] == help ]]; then\n"
      "    _describe command commands\n"
      "    return\n"
      "  fi\n"
      "  shift words\n"
      "  (( CURRENT-- ))\n"
      "  case $words[1] in\n");
  for (const cli_command *const *command = cli_commands(); *command; command++) {
    oxl_label operands = words_in((*command)->operands);
    printf("    %s)\n      _arguments -S ", (*command)->name);
    printf(*operands.text ? "':choice:(%s)'" : "'*:file:_files'", operands.text);
    const cli_option *option;
    for (size_t i = 0; (option = cli_option_at(*command, i)); i++) {
      print_zsh_option(option, option->name);
      if (option->alias) print_zsh_option(option, option->alias);
    }
    printf(" ;;\n");
  }
  printf(
      "  esac\n}\n\n"
      "if [[ $funcstack[1] == _onnxlab ]]; then _onnxlab \"$@\"; else compdef _onnxlab onnxlab; "
      "fi\n");
}

/* ---- fish ---- */

static void print_fish_description(const char *text) {
  printf(" -d '");
  print_quoted(text, "\\'", "\\");
  printf("'\n");
}

static void print_fish_command(const cli_command *command) {
  printf("complete -c onnxlab -n '__onnxlab_in \"\"; or __onnxlab_in help' -f -a %s",
         command->name);
  print_fish_description(command->summary);
  oxl_label operands = words_in(command->operands);
  if (*operands.text)
    printf("complete -c onnxlab -n '__onnxlab_in %s' -f -a '%s'\n", command->name, operands.text);
  const cli_option *option;
  for (size_t i = 0; (option = cli_option_at(command, i)); i++) {
    printf("complete -c onnxlab -n '__onnxlab_in %s' -l %s", command->name, option->name + 2);
    const char *alias = option->alias ? option->alias + strspn(option->alias, "-") : NULL;
    if (alias) printf(" -%c %s", option->alias[1] == '-' ? 'l' : alias[1] ? 'o' : 's', alias);
    if (option->value)
      printf(names_a_file(option->value) ? " -r" : " -x -a '%s'", choices_of(option).text);
    print_fish_description(option->help);
  }
}

static void print_fish(void) {
  printf(
      "function __onnxlab_in\n"
      "    set -l words (commandline -opc)\n"
      "    test \"$words[2]\" = \"$argv[1]\"\n"
      "end\n");
  for (const cli_command *const *command = cli_commands(); *command; command++)
    print_fish_command(*command);
}

static oxl_status completions(cli_call *call, oxl_error *err) {
  static const struct {
    const char *name;
    void (*print)(void);
  } shells[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
  for (size_t i = 0; i < OXL_COUNT(shells); i++) {
    if (strcmp(call->operands.items[0], shells[i].name) != 0) continue;
    shells[i].print();
    return OXL_OK;
  }
  return oxl_fail(err, OXL_BAD_USAGE, "there are completions for bash, zsh and fish, not '%s'",
                  call->operands.items[0]);
}

const cli_command cli_completions = {
    .name = "completions",
    .operands = "bash|zsh|fish",
    .summary = "Print a script that lets a shell complete commands and options",
    .details =
        "An installed onnxlab has these in place. Otherwise add to the shell's start-up file:\n"
        "  eval \"$(onnxlab completions bash)\"\n  eval \"$(onnxlab completions zsh)\"\n  onnxlab "
        "completions fish | source",
    .example = "onnxlab completions bash",
    .options = CLI_OPTIONS(NULL),
    .run = completions};
