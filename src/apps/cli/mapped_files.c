#include "apps/cli/mapped_files.h"

#include <signal.h>
#include <unistd.h>

#include "apps/cli/command.h"
#include "base/path.h"
#include "base/stamp.h"

#define WRITTEN_OVER "was written over while it was in use, so no result can be trusted. Try again"

static OXL_ARRAY(oxl_stamp) watched;
static oxl_arena arena;

static const char *first_written_over(void) {
  for (size_t i = 0; i < watched.count; i++)
    if (oxl_is_written_over(&watched.items[i])) return watched.items[i].path;
  return NULL;
}

/* Reading past the end of a file that has been cut short raises this. */
static void on_bus_error(int number) {
  static const char message[] = "onnxlab: error: a file of the model " WRITTEN_OVER "\n";
  if (first_written_over() && write(STDERR_FILENO, message, sizeof message - 1)) _exit(CLI_FAILED);
  signal(number, SIG_DFL);
  raise(number);
}

static bool watch(const char *folder, const char *name) {
  const char *path =
      *name == '/' ? oxl_arena_text(&arena, name) : oxl_path_join(&arena, folder, name);
  return path && OXL_PUSH(&watched, oxl_stamp_of(path));
}

oxl_status cli_watch_files(const oxl_model *model, const char *path, oxl_error *err) {
  const char *folder = oxl_path_folder(&arena, path);
  bool has_memory = folder;
  for (size_t i = 0; has_memory && i < model->side_files.count; i++)
    has_memory = watch(folder, model->side_files.items[i].path);
  for (const oxl_model *m = model; has_memory && m; m = m == model ? m->kept : m->next_kept)
    has_memory = !m->file.path || watch(folder, m->file.path);
  sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error}, NULL);
  return has_memory ? OXL_OK : oxl_no_memory(err);
}

oxl_status cli_end_watching(oxl_status status, oxl_error *err) {
  const char *path = first_written_over();
  if (path) status = oxl_fail(err, OXL_IO_ERROR, "'%s' " WRITTEN_OVER, path);
  watched.count = 0;
  oxl_free(watched.items);
  oxl_arena_free(&arena);
  return status;
}
