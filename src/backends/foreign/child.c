#include "backends/foreign/child.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include "base/file.h"
#include "base/folder.h"

enum { CHILD_SOCKET = 3, CHILD_LIFELINE = 4, FIRST_SPARE = 10, MOST_INHERITED = 1024 };
enum { SOCKET_BUFFER = 4 << 20, LAST_BYTES = 900 };
static const char child_flag[] = "--serve-back-end";

static bool can_be_child; /* The program's main has called oxl_become_child. */
static char program_path[OXL_LONGEST_PATH];

const char *oxl_program_path(void) { return program_path; }

/* Both ends lie above the numbers that the child gets them under, and no other child gets them. */
static bool open_pair(int ends[2]) {
  int pair[2], size = SOCKET_BUFFER;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair)) return false;
  for (int i = 0; i < 2; i++) {
    setsockopt(pair[i], SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    ends[i] = fcntl(pair[i], F_DUPFD_CLOEXEC, FIRST_SPARE);
    close(pair[i]);
  }
  return ends[0] >= 0 && ends[1] >= 0;
}

static const char *log_path(const oxl_child *child, oxl_text *path) {
  oxl_text_printf(path, "%s/log", child->folder);
  return oxl_text_string(path);
}

/* Gives an errno. What foreign code prints goes to a file, and is shown if the child dies. */
static int spawn(oxl_child *child, int socket, int lifeline) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t group;
  oxl_text log = {0};
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&group);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&group, &none);
  /* Ctrl-C is the parent's business. */
  posix_spawnattr_setflags(&group, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log_path(child, &log),
                                   O_WRONLY | O_CREAT | O_APPEND, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, CHILD_SOCKET);
  posix_spawn_file_actions_adddup2(&files, lifeline, CHILD_LIFELINE);
  char *words[] = {"onnxlab", (char *)child_flag, child->folder, NULL};
  /* Linux can start the very same program even after an upgrade has replaced its file. */
  const char *program = access("/proc/self/exe", X_OK) ? program_path : "/proc/self/exe";
  int fault = posix_spawn(&child->id, program, &files, &group, words, environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&group);
  oxl_text_free(&log);
  return fault;
}

oxl_status oxl_child_start(oxl_child *child, const oxl_backend_options *patience, oxl_error *err) {
  if (!can_be_child)
    return oxl_fail(err, OXL_UNSUPPORTED, "this program has only the native back end");
  oxl_text folder = {0};
  OXL_TRY(oxl_folder_create_temporary(&folder, err));
  snprintf(child->folder, sizeof child->folder, "%s", oxl_text_string(&folder));
  oxl_text_free(&folder);
  int sockets[2] = {-1, -1}, lifeline[2] = {-1, -1};
  int fault =
      open_pair(sockets) && open_pair(lifeline) ? spawn(child, sockets[1], lifeline[1]) : errno;
  for (int i = !fault; i < 2; i++) {
    if (sockets[i] >= 0) close(sockets[i]);
    if (lifeline[i] >= 0) close(lifeline[i]);
  }
  child->lifeline = lifeline[0];
  child->channel = (oxl_channel){sockets[0], patience};
  if (!fault) return OXL_OK;
  child->id = 0;
  oxl_folder_remove(child->folder);
  return oxl_fail(err, OXL_IO_ERROR, "cannot start a process: %s", strerror(fault));
}

/* One that is dying already keeps its own cause. */
static int reap(oxl_child *child) {
  int wait_status = 0;
  kill(-child->id, SIGKILL);
  while (waitpid(child->id, &wait_status, 0) < 0 && errno == EINTR) continue;
  close(child->channel.socket);
  close(child->lifeline);
  child->id = 0;
  return wait_status;
}

void oxl_child_end(oxl_child *child) {
  if (!child->id) return;
  reap(child);
  oxl_folder_remove(child->folder);
}

void oxl_describe_ending(oxl_text *text, int wait_status) {
  if (!WIFSIGNALED(wait_status))
    oxl_text_printf(text, "quit with status %d", WEXITSTATUS(wait_status));
  else if (WTERMSIG(wait_status) == SIGKILL)
    oxl_text_printf(text, "was killed (perhaps for lack of memory)");
  else
    oxl_text_printf(text, "crashed (%s)", strsignal(WTERMSIG(wait_status)));
}

void oxl_append_last_lines(oxl_text *text, const char *lead, const char *path) {
  oxl_bytes file;
  oxl_error ignored;
  if (oxl_file_map(path, &file, &ignored) != OXL_OK) return;
  size_t end = file.size;
  while (end && file.data[end - 1] <= ' ') end--;
  size_t begin = end > LAST_BYTES ? end - LAST_BYTES : 0;
  const uint8_t *newline = begin ? memchr(file.data + begin, '\n', end - begin) : NULL;
  if (newline) begin = (size_t)(newline + 1 - file.data);
  if (end) oxl_text_printf(text, "%s\n%.*s", lead, (int)(end - begin), file.data + begin);
  oxl_file_unmap(&file);
}

oxl_status oxl_child_give_up(oxl_child *child, const char *who, const char *doing, oxl_error *err) {
  oxl_status status = child->channel.status;
  int wait_status = reap(child);
  oxl_text what = {0}, log = {0};
  if (status == OXL_IO_ERROR)
    oxl_describe_ending(&what, wait_status);
  else if (status == OXL_OVER_LIMIT)
    oxl_text_printf(&what, "gave no answer for %g s", child->channel.patience->timeout);
  else
    oxl_text_printf(&what, status == OXL_STOPPED ? "was stopped" : "gave a garbled answer");
  oxl_text_printf(&what, " while %s", doing);
  if (status != OXL_STOPPED) oxl_append_last_lines(&what, ". It printed:", log_path(child, &log));
  oxl_error_set(err, "%s %s", who, oxl_text_string(&what));
  oxl_text_free(&what);
  oxl_text_free(&log);
  oxl_folder_remove(child->folder);
  if (status == OXL_NO_MEMORY) return oxl_no_memory(err);
  return status == OXL_BAD_FILE ? OXL_IO_ERROR : status;
}

/* Nothing is ever sent on the lifeline, so a read ends only when the parent is gone. */
static void *outlive_nobody(void *folder) {
  char byte;
  while (read(CHILD_LIFELINE, &byte, 1) < 0 && errno == EINTR) continue;
  oxl_folder_remove(folder);
  kill(0, SIGKILL);
  return NULL;
}

static void find_program(void) {
#ifdef __APPLE__
  char path[OXL_LONGEST_PATH];
  if (_NSGetExecutablePath(path, &(uint32_t){sizeof path})) return;
#else
  const char *path = "/proc/self/exe";
#endif
  if (!realpath(path, program_path)) program_path[0] = '\0';
}

/* Typed by hand, the flag must not get a folder removed. */
static bool has_parent(const char *folder) {
  const char *name = strrchr(folder, '/');
  int type;
  return name && strncmp(name, "/onnxlab-", 9) == 0 && getpgrp() == getpid() &&
         !getsockopt(CHILD_LIFELINE, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
}

bool oxl_become_child(int argc, char *const *argv, oxl_child *self) {
  can_be_child = true;
  find_program();
  if (argc != 3 || strcmp(argv[1], child_flag) != 0 || !has_parent(argv[2])) return false;
  for (int other = CHILD_LIFELINE + 1; other < MOST_INHERITED; other++) close(other);
  fcntl(CHILD_SOCKET, F_SETFD, FD_CLOEXEC);
  fcntl(CHILD_LIFELINE, F_SETFD, FD_CLOEXEC);
  setvbuf(stdout, NULL, _IOLBF, 0);
  snprintf(self->folder, sizeof self->folder, "%s", argv[2]);
  self->channel.socket = CHILD_SOCKET;
  pthread_t watcher;
  if (pthread_create(&watcher, NULL, outlive_nobody, self->folder))
    self->channel.status = OXL_NO_MEMORY;
  return true;
}
