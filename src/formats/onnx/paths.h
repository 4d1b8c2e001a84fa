/* The paths of a model and its side files. Each result is in the arena, or NULL with errno set. */
#ifndef OXL_FORMATS_ONNX_PATHS_H
#define OXL_FORMATS_ONNX_PATHS_H

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static inline const char *oxl_path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static inline const char *oxl_path_folder(oxl_arena *arena, const char *path) {
  size_t size = (size_t)(oxl_path_name(path) - path);
  return size ? oxl_arena_string(arena, path, size > 1 ? size - 1 : 1) : ".";
}

static inline const char *oxl_path_join(oxl_arena *arena, const char *folder, const char *name) {
  size_t size = strlen(folder) + strlen(name) + 2;
  char *path = OXL_NEW(arena, char, size);
  if (path) snprintf(path, size, "%s/%s", folder, name);
  return path;
}

/* Absolute, with every link followed. Accepts NULL. */
static inline const char *oxl_path_real(oxl_arena *arena, const char *path) {
  char real[PATH_MAX];
  return path && realpath(path, real) ? oxl_arena_text(arena, real) : NULL;
}

#endif
