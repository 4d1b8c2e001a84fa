/* The child process in which foreign code runs: this same program, started again. It has a
 * temporary folder and a process group of its own, and takes both with it if its parent dies. */
#ifndef OXL_BACKENDS_FOREIGN_CHILD_H
#define OXL_BACKENDS_FOREIGN_CHILD_H

#include <sys/types.h>

#include "backends/foreign/channel.h"
#include "base/text.h"

#ifdef __APPLE__
extern char **environ;
#endif

enum { OXL_LONGEST_PATH = 4096 };

typedef struct {
  pid_t id; /* 0 when there is none. */
  int lifeline;
  char folder[OXL_LONGEST_PATH];
  oxl_channel channel;
} oxl_child;

oxl_status oxl_child_start(oxl_child *child, const oxl_backend_options *patience, oxl_error *err);
void oxl_child_end(oxl_child *child); /* Accepts one that is not running. */
/* Ends a child whose channel has failed, and says what became of `who` while `doing` something. */
oxl_status oxl_child_give_up(oxl_child *child, const char *who, const char *doing, oxl_error *err);

/* In the child: whether that is what the arguments ask for. If so, it sets up its own side. */
bool oxl_become_child(int argc, char *const *argv, oxl_child *self);

const char *oxl_program_path(void); /* Of the running program; "" if unknown. */
/* Appends "crashed (Segmentation fault)" or the like, given what waitpid gave. */
void oxl_describe_ending(oxl_text *text, int wait_status);
/* Appends `lead` and the last lines of a file, if it has any. */
void oxl_append_last_lines(oxl_text *text, const char *lead, const char *path);

#endif
