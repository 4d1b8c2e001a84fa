/* What a person at a prompt expects: gdb's spellings, completion, and a short guide. */
#include <stdlib.h>

#include "base/guess.h"
#include "formats/reading.h"
#include "workspace/debug/debugging.h"
#include "workspace/desk/hooks.h"

enum { MOST_MATCHES = 200 };

// clang-format off
static const char *const short_forms[][2] = {
    {"r", "run"}, {"c", "continue"}, {"s", "step"}, {"si", "step"}, {"stepi", "step"}, {"n", "next"},
    {"ni", "next"}, {"fin", "finish"}, {"u", "until"}, {"advance", "until"}, {"rs", "back"},
    {"reverse-step", "back"}, {"step-back", "back"}, {"rn", "reverse-next"},
    {"rc", "reverse-continue"}, {"b", "break"}, {"br", "break"}, {"tb", "tbreak"}, {"d", "delete"},
    {"del", "delete"}, {"clear", "unbreak"}, {"dis", "disable"}, {"en", "enable"},
    {"p", "print"}, {"x", "print"}, {"inspect", "print"}, {"whatis", "stats"}, {"ptype", "stats"},
    {"stat", "stats"}, {"statistics", "stats"},
    {"hist", "histogram"}, {"heatmap", "heat"}, {"bt", "backtrace"}, {"where", "backtrace"},
    {"f", "frame"}, {"l", "list"}, {"i", "info"}, {"show", "info"}, {"h", "help"}, {"?", "help"},
    {"cont", "continue"}, {"cond", "condition"}, {"starti", "start"}};

static const char *const subjects[][2] = {
    {"breakpoints", "breakpoints"}, {"watchpoints", "breakpoints"}, {"frame", "frame"},
    {"args", "frame"}, {"inputs", "frame"}, {"outputs", "frame"}, {"node", "frame"},
    {"program", "frame"}, {"locals", "locals"}, {"values", "locals"}, {"stack", "backtrace"},
    {"memory", "budget"}, {"budget", "budget"}, {"backend", "backend"}, {"plan", "plan"},
    {"overwrites", "overwrites"}};

static const char *const guide[] = {
    "Run       run (r), start, continue (c), step (s), next (n), finish, until NODE, iteration N",
    "Go back   back (rs), reverse-next (rn), reverse-finish, reverse-continue (rc)",
    "Stop      break (b) NODE | OPERATOR | PATTERN | nan [if CONDITION], break if CONDITION, tbreak,",
    "          watch VALUE, info breakpoints, delete (d) N, disable N, enable N, condition, ignore",
    "Look      print (p), stats, histogram, heatmap: each takes an expression, such as x[0, :4]",
    "          backtrace (bt), frame (f), list (l), locals, display, search TEXT, save VALUE FILE",
    "Change    set VALUE = EXPRESSION, overwrite VALUE from FILE, restore, input",
    "Edit      weight, set NODE ATTRIBUTE=VALUE, insert, replace, float32, undo, save PATH, ...",
    "Settings  backend NAME, plan optimized | unfused, budget SIZE",
    "Scripts   assert CONDITION, source FILE, echo TEXT, quit (q)",
    "",
    "'help COMMAND' tells more of one, 'help expressions' of those, and 'help all' lists every command."};

static const char *const expression_guide[] = {
    "Values     by name, in quotes if need be, or as #ID. $ is the current node's result",
    "Slices     x[0, 2:8:2, ..., -1], x[x > 0], x.T; s[0] of a sequence",
    "Operators  + - * / // % **  < <= > >= == !=  and or not, with NumPy's broadcasting",
    "Constants  1.5, nan, inf, true, false, [1, 2], $iteration",
    "Files      file(\"a.npy\"), file(\"a.npz\", \"NAME\"), or from a run of file(\"other.onnx\", \"NAME\")"};
// clang-format on

oxl_status oxl_command_guide(oxl_request *call) {
  if (!call->argument_count) {
    for (size_t i = 0; i < OXL_COUNT(guide); i++) {
      bool is_terminal_only = call->workspace->desk && strstr(guide[i], "source FILE");
      oxl_say(call, "%s", is_terminal_only ? "Check     assert CONDITION" : guide[i]);
    }
    return OXL_OK;
  }
  for (size_t i = 0; i < OXL_COUNT(expression_guide); i++) oxl_say(call, "%s", expression_guide[i]);
  oxl_text line = {0};
  for (size_t i = 0; oxl_expression_function(i); i++) {
    if (!line.size) oxl_text_printf(&line, "%-10s", i ? "" : "Functions");
    oxl_text_printf(&line, " %s", oxl_expression_function(i));
    if (line.size > 80 || !oxl_expression_function(i + 1)) oxl_say_and_free(call, &line);
  }
  return OXL_OK;
}

/* ---- Spellings ---- */

/* A command can be cut short for as long as no other starts the same. */
static oxl_status full_name(const oxl_request *call, const char *word, const char **name) {
  for (size_t i = 0; i < OXL_COUNT(short_forms); i++)
    if (!strcmp(short_forms[i][0], word)) return *name = short_forms[i][1], OXL_OK;
  const oxl_workspace_command *c;
  const char *other = NULL;
  oxl_guess guess = {word};
  if (call->workspace->desk && oxl_desk_command(word)) return *name = word, OXL_OK;
  *name = oxl_starts_with("info", word) && strlen(word) > 2 ? "info" : NULL;
  for (size_t i = 0; (c = oxl_command_at(i)); i++) {
    if (!strcmp(c->name, word)) return *name = c->name, OXL_OK;
    oxl_consider(&guess, c->name);
    if (!oxl_starts_with(c->name, word) || (*name && oxl_starts_with(c->name, *name))) continue;
    other = *name && !oxl_starts_with(*name, c->name) ? *name : other;
    *name = c->name;
  }
  if (other) return oxl_refuse(call, "'%.80s' could be '%s' or '%s'", word, other, *name);
  if (*name) return OXL_OK;
  if (guess.best)
    return oxl_refuse(call, "there is no command '%.80s'. Did you mean %s?", word, guess.best);
  return oxl_refuse(call, "there is no command '%.80s'; 'help' lists them", word);
}

static bool are_numbers(const oxl_word *words, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (words[i].quoted || words[i].text[strspn(words[i].text, "0123456789")]) return false;
  return true;
}

/* Where gdb and the editor use one word for two things, what follows tells which is meant. Each of
 * these may take words off the front of the arguments. */
static void skip_word(oxl_request *call) { call->arguments++, call->argument_count--; }

static const char *meaning_of_set(oxl_request *call) {
  const oxl_word *word = call->arguments;
  if (oxl_word_is(word, "var") || oxl_word_is(word, "variable"))
    return skip_word(call), "overwrite";
  const char *sign = strchr(oxl_text_from(call, 0), '=');
  bool names_attribute = call->argument_count > 1 && !memchr(word->typed, '=', word->typed_size) &&
                         !strchr(word->text, '[') && word[1].text[0] != '=';
  if (sign && !names_attribute) return "overwrite";
  if (!sign &&
      (oxl_word_is(word, "budget") || oxl_word_is(word, "backend") || oxl_word_is(word, "plan")))
    return skip_word(call), word->text;
  return sign || call->argument_count < 2 ? "set" : "overwrite";
}

static oxl_status meaning_of_info(oxl_request *call, const char **name) {
  for (size_t i = 0; call->argument_count && i < OXL_COUNT(subjects); i++) {
    if (!oxl_starts_with(subjects[i][0], call->arguments->text)) continue;
    *name = call->argument_count > 1 && !strcmp(subjects[i][0], "node") ? "list" : subjects[i][1];
    skip_word(call);
    return OXL_OK;
  }
  return oxl_refuse(
      call, "info tells of breakpoints, frame, values, overwrites, memory, backend or plan");
}

static oxl_status meaning_of_help(oxl_request *call, const char **name, const char **topic) {
  const oxl_word *word = call->arguments;
  if (!call->argument_count || oxl_word_is(word, "expressions")) return *name = "guide", OXL_OK;
  if (oxl_choice_index("echo|source|quit", word->text) >= 0) /* The terminal's own. */
    return skip_word(call), *name = "guide", OXL_OK;
  if (oxl_word_is(word, "all")) return skip_word(call), OXL_OK;
  if (full_name(call, word->text, topic) != OXL_OK) return *topic = "", OXL_OK; /* An operator. */
  skip_word(call);
  if (!strcmp(*topic, "set"))
    oxl_say(call, "With a value, as in 'set x = 0', it means 'overwrite'.");
  if (!strcmp(*topic, "save")) oxl_say(call, "With a value and a file, it means 'dump'.");
  if (!strcmp(*topic, "delete")) oxl_say(call, "With numbers, or alone, it means 'unbreak'.");
  if (!strcmp(*topic, "info")) *name = "guide", *topic = "";
  return OXL_OK;
}

static oxl_status settle_meaning(oxl_request *call, const char **name, const char **first) {
  size_t count = call->argument_count;
  const oxl_word *word = call->arguments;
  if (!strcmp(*name, "info")) return meaning_of_info(call, name);
  if (!strcmp(*name, "help")) return meaning_of_help(call, name, first);
  if (!strcmp(*name, "set") && count) *name = meaning_of_set(call);
  if (!strcmp(*name, "save") && count > 1 && !oxl_starts_with(word[1].text, "--")) *name = "dump";
  if (!strcmp(*name, "list") && !count) *name = "around";
  if (!strcmp(*name, "list") && count == 1 && oxl_word_is(word, "all")) skip_word(call);
  if (!strcmp(*name, "step") && count && oxl_word_is(word, "back")) skip_word(call), *name = "back";
  if (!strcmp(*name, "delete")) {
    if (count && oxl_word_is(word, "breakpoints")) skip_word(call);
    if (are_numbers(call->arguments, call->argument_count)) *name = "unbreak";
  }
  return OXL_OK;
}

oxl_status oxl_expand_console_line(oxl_request *call, oxl_bytes *line) {
  static const char prefix[] = "console ";
  if (line->size < strlen(prefix) || memcmp(line->data, prefix, strlen(prefix)) != 0) return OXL_OK;
  oxl_words words;
  OXL_TRY(oxl_split_words(*line, call->scratch, &words, call->err));
  if (words.count < 2) return line->size = 0, OXL_OK;
  const char *name, *first = "";
  call->arguments = words.items + 2;
  call->argument_count = words.count - 2;
  OXL_TRY(full_name(call, words.items[1].text, &name));
  OXL_TRY(settle_meaning(call, &name, &first));
  oxl_text text = {0};
  oxl_text_printf(&text, "%s%s%s%s", name, *first || call->argument_count ? " " : "", first,
                  *first ? "" : oxl_text_from(call, 0));
  *line = (oxl_bytes){text.failed ? NULL : oxl_arena_copy(call->scratch, text.data, text.size),
                      text.size};
  oxl_text_free(&text);
  return line->data ? OXL_OK : oxl_no_memory(call->err);
}

/* ---- Completion ---- */

typedef struct {
  const char *start;
  oxl_map seen;
  OXL_ARRAY(const char *) matches;
  bool failed;
} completer;

static void offer(completer *c, const char *name) {
  if (!name || !*name || !oxl_starts_with(name, c->start) || oxl_map_get_name(&c->seen, name))
    return;
  c->failed |= !oxl_map_put_name(&c->seen, name, c) || !OXL_PUSH(&c->matches, name);
}

static bool is_one_of(const char *name, const char *list) {
  return oxl_choice_index(list, name) >= 0;
}

static void offer_names(completer *c, const oxl_workspace *workspace, const char *command) {
  bool takes_values = is_one_of(command,
                                "print|stats|histogram|heat|display|assert|watch|overwrite|dump|"
                                "restore|backtrace|condition|input");
  bool takes_operators = is_one_of(command, "break|tbreak|float32");
  for (size_t id = 0; id < workspace->values.count; id++) {
    const oxl_value *value = workspace->values.items[id];
    if (value && oxl_value_is_defined(value)) offer(c, value->name);
  }
  for (size_t id = 0; !takes_values && id < workspace->nodes.count; id++) {
    const oxl_node *node = workspace->nodes.items[id];
    if (!node || node->removed) continue;
    offer(c, node->name);
    if (takes_operators) offer(c, node->op_type);
  }
  if (takes_operators) offer(c, "nan");
  if (c->matches.count || (!takes_values && !takes_operators)) return;
  for (size_t i = 0; oxl_expression_function(i); i++) offer(c, oxl_expression_function(i));
}

static void offer_all(completer *c, const oxl_request *call, const char *line) {
  const char *command = "", *word = oxl_arena_string(call->scratch, line, strcspn(line, " "));
  if (c->start != line && (!word || full_name(call, word, &command) != OXL_OK)) return;
  if (!*command || !strcmp(command, "help")) {
    for (size_t i = 0; oxl_command_at(i); i++) offer(c, oxl_command_at(i)->name);
    offer(c, *command ? "expressions" : "info");
    offer(c, "reverse-step");
    return;
  }
  for (size_t i = 0; !strcmp(command, "info") && i < OXL_COUNT(subjects); i++)
    offer(c, subjects[i][0]);
  for (size_t i = 0; !strcmp(command, "backend") && oxl_backend_name_at(i); i++)
    offer(c, oxl_backend_name_at(i));
  if (!strcmp(command, "plan")) offer(c, "optimized"), offer(c, "unfused");
  if (!is_one_of(command, "info|plan|backend")) offer_names(c, call->workspace, command);
}

static int by_text(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

oxl_status oxl_command_complete(oxl_request *call) {
  const char *line = call->arguments->text + strspn(call->arguments->text, " ");
  completer c = {line + strlen(line)};
  while (c.start > line && !strchr(" ([,<>=!&|\"'", c.start[-1])) c.start--;
  offer_all(&c, call, line);
  size_t count = c.matches.count, common = 0;
  const char **names = c.matches.items;
  if (count) qsort((void *)names, count, sizeof *names, by_text);
  while (count && names[0][common] && names[0][common] == names[count - 1][common]) common++;
  while (common && (names[0][common] & 0xc0) == 0x80) common--;
  json_t *list = json_array();
  for (size_t i = 0; i < count && i < MOST_MATCHES; i++)
    oxl_json_append(&list, oxl_json_text(names[i]));
  size_t typed = strlen(c.start);
  oxl_bytes more = {count ? (const uint8_t *)names[0] + typed : (const uint8_t *)"",
                    common > typed ? common - typed : 0};
  oxl_reply_merge(call->reply, json_pack("{s:b, s:o, s:I, s:o, s:o}", "isCommand", c.start == line,
                                         "matches", list, "total", (json_int_t)count, "word",
                                         oxl_json_text(c.start), "more", oxl_json_bytes(more)));
  oxl_map_free(&c.seen);
  oxl_free((void *)names);
  return c.failed ? oxl_no_memory(call->err) : OXL_OK;
}
