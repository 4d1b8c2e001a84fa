#include "base/path.h"

#include <limits.h>
#include <stdlib.h>

const char *oxl_path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

bool oxl_path_ends_in(const char *path, const char *endings) {
  const char *dot = strrchr(path, '.');
  return dot && oxl_choice_index(endings, dot + 1) >= 0;
}

const char *oxl_path_stem(oxl_arena *arena, const char *path) {
  const char *name = oxl_path_name(path), *dot = strrchr(name, '.');
  return oxl_arena_string(arena, name, dot ? (size_t)(dot - name) : strlen(name));
}

const char *oxl_path_folder(oxl_arena *arena, const char *path) {
  size_t size = (size_t)(oxl_path_name(path) - path);
  return size ? oxl_arena_string(arena, path, size > 1 ? size - 1 : 1) : ".";
}

char *oxl_path_join(oxl_arena *arena, const char *folder, const char *name) {
  return oxl_arena_printf(arena, "%s/%s", folder, name);
}

const char *oxl_path_real(oxl_arena *arena, const char *path) {
  char real[PATH_MAX];
  return path && realpath(path, real) ? oxl_arena_text(arena, real) : NULL;
}

const char *oxl_path_below(const char *folder, const char *path) {
  size_t size = folder[1] ? strlen(folder) : 0;
  return !strncmp(folder, path, size) && (!path[size] || path[size] == '/') ? path + size : NULL;
}
