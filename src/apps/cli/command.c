#include "apps/cli/command.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "apps/cli/loading.h"
#include "apps/cli/reference.h"
#include "base/path.h"
#include "kernels/kernel.h"

const cli_option cli_help = {"--help", NULL, "Show this help", "-h", true};
const cli_option cli_json = {"--json", NULL, "Print one JSON value and nothing else"};

void cli_consider(oxl_guess *guess, const char *candidate) {
  const char *a = guess->word + strspn(guess->word, "-"), *b = candidate + strspn(candidate, "-");
  size_t distance = oxl_typo_distance(a, strcspn(a, "="), b);
  if (distance < (guess->best ? guess->distance : SIZE_MAX))
    *guess = (oxl_guess){guess->word, candidate, distance};
}

static bool spells(const char *word, const char *name) {
  size_t size = word[1] == '-' ? strcspn(word, "=") : strlen(word);
  return name && strlen(name) == size && strncmp(word, name, size) == 0;
}

static oxl_status find_option(const cli_command *command, const char *word,
                              const cli_option **found, oxl_error *err) {
  *found = &cli_help;
  if (spells(word, cli_help.name) || spells(word, cli_help.alias)) return OXL_OK;
  oxl_guess guess = {word};
  cli_consider(&guess, cli_help.name);
  const cli_option *const *lists[] = {command->options, cli_import_options(command)};
  for (size_t i = 0; i < OXL_COUNT(lists); i++) {
    for (const cli_option *const *option = lists[i]; *option; option++) {
      *found = *option;
      if (spells(word, (*option)->name) || spells(word, (*option)->alias)) return OXL_OK;
      cli_consider(&guess, (*option)->name);
    }
  }
  if (guess.best)
    return oxl_fail(err, OXL_BAD_USAGE, "'%s' has no option '%s'. Did you mean %s?", command->name,
                    word, guess.best);
  return oxl_fail(err, OXL_BAD_USAGE, "'%s' has no option '%s'. See 'onnxlab %s --help'",
                  command->name, word, command->name);
}

/* Takes the option at words[*at], and its value. */
static oxl_status take_option(const cli_command *command, char *const *words, int count, int *at,
                              cli_call *call, oxl_error *err) {
  const char *word = words[*at], *value = strchr(word, '=');
  const cli_option *option;
  OXL_TRY(find_option(command, word, &option, err));
  if (value && !option->value)
    return oxl_fail(err, OXL_BAD_USAGE, "%s takes no value", option->name);
  if (value) {
    value++;
  } else if (option->value && *at + 1 < count && strncmp(words[*at + 1], "--", 2) != 0) {
    value = words[++*at];
  }
  if (option->value && (!value || !*value))
    return oxl_fail(err, OXL_BAD_USAGE, "%s needs a value: %s %s", word, option->name,
                    option->value);
  if (option->value && !option->repeats && cli_has(call, option))
    return oxl_fail(err, OXL_BAD_USAGE, "%s is given twice", option->name);
  /* In "--trace *.jpg" the first picture would be lost. */
  if (value && oxl_is_among(option->name, "--trace --csv --save-profile") &&
      oxl_path_ends_in(value, "onnx|data|tflite|pb|npy|npz|png|jpg|jpeg|ppm|pgm|wav"))
    return oxl_fail(err, OXL_BAD_USAGE,
                    "%s names a file to write, but '%s' is the name of a model or an input",
                    option->name, value);
  return OXL_PUSH(&call->given, (cli_given){option, value}) ? OXL_OK : oxl_no_memory(err);
}

static oxl_status check_operands(const cli_command *command, const cli_call *call, oxl_error *err) {
  size_t least = 0, most = 0;
  for (const char *word = command->operands; *word; word += strspn(word, " ")) {
    least += *word != '[';
    most++;
    word += strcspn(word, " ");
  }
  if (call->operands.count < least)
    return oxl_fail(err, OXL_BAD_USAGE, "'%s' needs %s, as in: %.*s", command->name,
                    command->operands, (int)strcspn(command->example, "\n"), command->example);
  if (call->operands.count > most && !strstr(command->operands, "..."))
    return oxl_fail(err, OXL_BAD_USAGE,
                    "'%s' takes only %s, so '%s' is one too many. See "
                    "'onnxlab %s --help'",
                    command->name, command->operands, call->operands.items[most], command->name);
  return OXL_OK;
}

oxl_status cli_parse(const cli_command *command, char *const *words, int count, cli_call *call,
                     oxl_error *err) {
  bool options_ended = false;
  const cli_option *list = NULL; /* Once there is an operand, it takes all the words that follow. */
  for (int at = 0; at < count; at++) {
    const char *word = words[at];
    if (list && !options_ended && word[0] != '-') {
      if (!OXL_PUSH(&call->given, (cli_given){list, word})) return oxl_no_memory(err);
    } else if (options_ended || word[0] != '-' || !word[1]) {
      if (!OXL_PUSH(&call->operands, word)) return oxl_no_memory(err);
      call->plain_operands += !options_ended;
    } else if (strcmp(word, "--") == 0) {
      options_ended = true;
    } else {
      OXL_TRY(take_option(command, words, count, &at, call, err));
      const cli_option *taken = call->given.items[call->given.count - 1].option;
      bool is_list = taken->value && !strcmp(taken->value, "VALUE...");
      list = is_list && call->operands.count ? taken : NULL;
    }
  }
  return cli_has(call, &cli_help) ? OXL_OK : check_operands(command, call, err);
}

void cli_call_free(cli_call *call) {
  oxl_free(call->operands.items);
  oxl_free(call->given.items);
}

static void print_option(const cli_option *option) {
  int width = printf("  %s%s%s %s", option->alias ? option->alias : "", option->alias ? ", " : "",
                     option->name, option->value ? option->value : "");
  printf("%*s%s\n", (int)oxl_max(1, 26 - width), "", option->help);
}

const cli_option *cli_option_at(const cli_command *command, size_t index) {
  const cli_option *const *lists[] = {command->options, CLI_OPTIONS(&cli_help),
                                      cli_import_options(command)};
  for (size_t i = 0; i < OXL_COUNT(lists); i++) {
    for (const cli_option *const *option = lists[i]; *option; option++) {
      const cli_option *meant;
      find_option(command, (*option)->name, &meant, &(oxl_error){0});
      if (meant == *option && !index--) return meant;
    }
  }
  return NULL;
}

void cli_print_help(const cli_command *command) {
  printf("Usage: onnxlab %s %s [options]\n\n%s.\n", command->name, command->operands,
         command->summary);
  if (command->details) printf("\n%s\n", command->details);
  printf("\nOptions:\n");
  const cli_option *option;
  for (size_t i = 0; (option = cli_option_at(command, i)); i++) {
    print_option(option);
    if (option == &cli_help && cli_option_at(command, i + 1))
      printf("\nFor a TFLite or Caffe2 model:\n");
  }
  printf("\nExample:\n");
  for (const char *line = command->example; *line; line += strspn(line, "\n")) {
    printf("  %.*s\n", (int)strcspn(line, "\n"), line);
    line += strcspn(line, "\n");
  }
}

static const cli_given *find_given(const cli_call *call, const cli_option *option) {
  for (size_t i = 0; i < call->given.count; i++)
    if (call->given.items[i].option == option) return &call->given.items[i];
  return NULL;
}

bool cli_has(const cli_call *call, const cli_option *option) { return find_given(call, option); }

const char *cli_value(const cli_call *call, const cli_option *option) {
  const cli_given *given = find_given(call, option);
  return given ? given->value : NULL;
}

oxl_status cli_integer(const cli_call *call, const cli_option *option, int64_t low, int64_t high,
                       int64_t *number, oxl_error *err) {
  const char *text = cli_value(call, option);
  if (!text) return OXL_OK;
  char *end;
  errno = 0;
  int64_t value = strtoll(text, &end, 10);
  if (*end || errno || value < low || value > high)
    return oxl_fail(err, OXL_BAD_USAGE,
                    "%s needs a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                    option->name, low, high, text);
  *number = value;
  return OXL_OK;
}

oxl_status cli_nonnegative(const cli_call *call, const cli_option *option, double *number,
                           oxl_error *err) {
  const char *text = cli_value(call, option);
  if (!text) return OXL_OK;
  char *end;
  double value = strtod(text, &end);
  if (*end || !isfinite(value) || value < 0)
    return oxl_fail(err, OXL_BAD_USAGE, "%s needs a number such as 0.001 or 1e-3, not '%s'",
                    option->name, text);
  *number = value;
  return OXL_OK;
}
