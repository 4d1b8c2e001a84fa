/* Files that are built into the program, by cmake/embed.cmake. */
#ifndef OXL_BASE_EMBEDDED_H
#define OXL_BASE_EMBEDDED_H

#include <string.h>

#include "base/memory.h"

typedef struct {
  const char *name;
  oxl_bytes contents;
} embedded_file;

/* A list ends with a NULL name. */
static inline const embedded_file *embedded_find(const embedded_file *files, const char *name) {
  for (; files->name; files++)
    if (strcmp(files->name, name) == 0) return files;
  return NULL;
}

#endif
