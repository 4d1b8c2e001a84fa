/* Running the user's command. Its words go to the program as they are. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "backends/foreign/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "tools/reduce/reducer.h"

extern char **environ;  // NOLINT(readability-redundant-declaration): macOS does not declare it

static const struct {
  const char *name, *path;
} placeholders[] = {{"{}", "/model.onnx"},
                    {"{model}", "/model.onnx"},
                    {"{inputs}", "/test_data_set_0"},
                    {"{dir}", ""}};

bool oxl_command_mentions(const oxl_reduce_options *options, const char *placeholder) {
  for (const char *const *word = options->command; *word; word++)
    if (strstr(*word, placeholder)) return true;
  return false;
}

/* A bare {} counts only as a word or after '=', since programs' own text is full of them. */
static char *fill_in(const char *word, const char *folder, oxl_arena *arena, bool *filled) {
  oxl_text text = {0};
  for (const char *at = word; *at;) {
    size_t i = !at[1] || at[2] || (at > word && at[-1] != '=');
    while (i < OXL_COUNT(placeholders) && !oxl_starts_with(at, placeholders[i].name)) i++;
    if (i == OXL_COUNT(placeholders)) {
      oxl_text_append(&text, at++, 1);
      continue;
    }
    oxl_text_printf(&text, "%s%s", folder, placeholders[i].path);
    at += strlen(placeholders[i].name);
    *filled = true;
  }
  char *copy = text.failed ? NULL : oxl_arena_string(arena, oxl_text_string(&text), text.size);
  oxl_text_free(&text);
  return copy;
}

static char **make_words(const char *const *command, const char *folder, oxl_arena *arena) {
  size_t count = 0;
  while (command[count]) count++;
  char **words = OXL_NEW(arena, char *, count + 2);
  bool filled = false;
  for (size_t i = 0; words && i < count + !filled; i++)
    if (!(words[i] = fill_in(i < count ? command[i] : "{}", folder, arena,
                             i < count ? &filled : &(bool){false})))
      return NULL;
  return words;
}

/* In a process group of its own, so that all of it can be ended. */
static int start(char *const *words, char *const logs[2], pid_t *child) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  int error = posix_spawn_file_actions_init(&actions);
  if (error) return error;
  if (!(error = posix_spawnattr_init(&attributes))) {
    error = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    if (!error) error = posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
    for (int i = 0; !error && i < 2; i++)
      error = posix_spawn_file_actions_addopen(&actions, i + 1, logs[i],
                                               O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (!error) error = posix_spawnp(child, words[0], &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
  }
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

static oxl_status await(const oxl_reduce_options *options, pid_t child, oxl_outcome *outcome,
                        oxl_error *err) {
  const oxl_compare_options *sides = &options->sides;
  double begun = oxl_now();
  int ending = 0;
  bool hangs = false, stopped = false;
  while (waitpid(child, &ending, WNOHANG) == 0) {
    hangs = options->timeout > 0 && oxl_now() - begun > options->timeout;
    stopped = sides->progress && !sides->progress(sides->context, NULL, 0);
    if (hangs || stopped) {
      kill(-child, SIGKILL);
      while (waitpid(child, &ending, 0) < 0 && errno == EINTR) continue;
      break;
    }
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
  }
  if (stopped) return oxl_fail(err, OXL_STOPPED, "the reduction was stopped");
  outcome->failed = !WIFEXITED(ending) || WEXITSTATUS(ending);
  oxl_text text = {0};
  if (hangs)
    oxl_text_printf(&text, "did not end within %g s", options->timeout);
  else
    oxl_describe_ending(&text, ending);
  snprintf(outcome->ending.text, sizeof outcome->ending.text, "%s", oxl_text_string(&text));
  oxl_text_free(&text);
  return OXL_OK;
}

static bool holds(oxl_bytes log, const char *text) {
  return !*text || (log.size && memmem(log.data, log.size, text, strlen(text)));
}

static void take_last_line(oxl_bytes log, oxl_text *line) {
  enum { LONGEST = 1000 };
  size_t end = log.size;
  while (end && log.data[end - 1] <= ' ') end--;
  size_t begin = end;
  while (begin && log.data[begin - 1] != '\n') begin--;
  if (end > begin)
    oxl_text_printf(line, "%.*s", (int)oxl_min(LONGEST, (int64_t)(end - begin)), log.data + begin);
}

static oxl_status run(const oxl_reduce_options *options, const char *folder, oxl_arena *arena,
                      oxl_outcome *outcome, oxl_error *err) {
  char **words = make_words(options->command, folder, arena);
  char *logs[] = {fill_in("{dir}/.output", folder, arena, &(bool){false}),
                  fill_in("{dir}/.errors", folder, arena, &(bool){false})};
  if (!words || !logs[0] || !logs[1]) return oxl_no_memory(err);
  pid_t child = 0;
  int error = start(words, logs, &child);
  if (error)
    return oxl_fail(err, OXL_BAD_USAGE, "cannot start '%s': %s%s", words[0], strerror(error),
                    strchr(words[0], ' ') ? ". No shell is used, so give each word apart" : "");
  OXL_TRY(await(options, child, outcome, err));
  for (int i = 0; i < 2; i++) {
    oxl_bytes log;
    OXL_TRY(oxl_file_map(logs[i], &log, err));
    outcome->has_message |= options->message && holds(log, options->message);
    if (i) take_last_line(log, &outcome->said);
    oxl_file_unmap(&log);
  }
  return OXL_OK;
}

oxl_status oxl_try_command(const oxl_reduce_options *options, const char *folder,
                           oxl_outcome *outcome, oxl_error *err) {
  oxl_arena arena = {0};
  oxl_status status = run(options, folder, &arena, outcome, err);
  oxl_arena_free(&arena);
  return status;
}
