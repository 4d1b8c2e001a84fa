/* Starting the compiler. No shell is involved, so a path is never read as a command. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backends/foreign/child.h"
#include "backends/mlir/mlir.h"

oxl_status oxl_run_compiler(const char *const *words, const char *log, oxl_error *err) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  pid_t id;
  int fault = posix_spawn(&id, words[0], &files, NULL, (char *const *)words, environ);
  posix_spawn_file_actions_destroy(&files);
  if (fault) return oxl_fail(err, OXL_IO_ERROR, "cannot start '%s': %s", words[0], strerror(fault));
  int wait_status = 0;
  while (waitpid(id, &wait_status, 0) < 0 && errno == EINTR) continue;
  if (!wait_status) return OXL_OK;
  oxl_text what = {0};
  oxl_describe_ending(&what, wait_status);
  oxl_append_last_lines(&what, ". It printed:", log);
  oxl_error_set(err, "the onnx-mlir compiler %s", oxl_text_string(&what));
  oxl_text_free(&what);
  return OXL_BAD_MODEL;
}
