#include "backends/foreign/programs.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/foreign/child.h"
#include "backends/foreign/remote.h"
#include "base/folder.h"
#include "base/path.h"

/* A link keeps its own name, which tells a program such as ccache what to be. */
const char *oxl_if_program(oxl_arena *arena, const char *path) {
  if (!path || access(path, X_OK) || oxl_is_folder(path)) return NULL;
  const char *folder = oxl_path_real(arena, oxl_path_folder(arena, path));
  return folder ? oxl_path_join(arena, folder, oxl_path_name(path)) : NULL;
}

const char *oxl_find_program(oxl_arena *arena, const char *name) {
  if (strchr(name, '/')) return oxl_if_program(arena, name);
  const char *found = NULL;
  for (const char *at = getenv("PATH"); !found && at && *at;) {
    const char *folder = oxl_next_search_folder(arena, &at);
    if (folder) found = oxl_if_program(arena, oxl_path_join(arena, folder, name));
  }
  return found;
}

oxl_status oxl_process_start(oxl_process *process, const char *const *words, oxl_error *err) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, process->log,
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  int fault = posix_spawn(&process->id, words[0], &files, NULL, (char *const *)words, environ);
  posix_spawn_file_actions_destroy(&files);
  if (!fault) return OXL_OK;
  process->id = 0;
  return oxl_fail(err, OXL_IO_ERROR, "cannot start '%s': %s", words[0], strerror(fault));
}

oxl_status oxl_process_wait(oxl_process *process, oxl_error *err) {
  int wait_status = 0;
  while (waitpid(process->id, &wait_status, 0) < 0 && errno == EINTR) continue;
  process->id = 0;
  if (!wait_status) return OXL_OK;
  oxl_text what = {0};
  oxl_describe_ending(&what, wait_status);
  oxl_append_last_lines(&what, ". It printed:", process->log);
  oxl_error_set(err, "%s %s", process->who, oxl_text_string(&what));
  oxl_text_free(&what);
  return OXL_BAD_MODEL;
}

oxl_status oxl_run_program(const char *who, const char *const *words, const char *log,
                           oxl_error *err) {
  oxl_process process = {who, log};
  OXL_TRY(oxl_process_start(&process, words, err));
  return oxl_process_wait(&process, err);
}
