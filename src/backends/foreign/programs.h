/* Finding and starting other programs. No shell is involved, so a path is never read as a command.
 */
#ifndef OXL_BACKENDS_FOREIGN_PROGRAMS_H
#define OXL_BACKENDS_FOREIGN_PROGRAMS_H

#include <sys/types.h>

#include "base/error.h"
#include "base/memory.h"

/* These give an absolute path, or NULL. The second looks as a shell would, but never in the current
 * folder. */
const char *oxl_if_program(oxl_arena *arena, const char *path);
const char *oxl_find_program(oxl_arena *arena, const char *name);

typedef struct {
  const char *who; /* For messages: "the C compiler". */
  const char *log; /* What it prints goes to this file, and the end of that into any error. */
  pid_t id;
} oxl_process;

/* `words` ends with NULL, and starts with the program's path. */
oxl_status oxl_process_start(oxl_process *process, const char *const *words, oxl_error *err);
oxl_status oxl_process_wait(oxl_process *process, oxl_error *err);
oxl_status oxl_run_program(const char *who, const char *const *words, const char *log,
                           oxl_error *err);

#endif
