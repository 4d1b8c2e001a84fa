/* Paths as text. A result that needs an arena is NULL, with errno set, on failure. */
#ifndef OXL_BASE_PATH_H
#define OXL_BASE_PATH_H

#include "base/cstring.h"
#include "base/memory.h"

const char *oxl_path_name(const char *path); /* What follows the last slash. */
/* Whether it has one of some endings, such as "npy|npz", in any letter case. */
bool oxl_path_ends_in(const char *path, const char *endings);
const char *oxl_path_stem(oxl_arena *arena, const char *path); /* Its name without the ending. */
const char *oxl_path_folder(oxl_arena *arena, const char *path);
char *oxl_path_join(oxl_arena *arena, const char *folder, const char *name);
/* Absolute, with every link followed. Accepts NULL. */
const char *oxl_path_real(oxl_arena *arena, const char *path);
/* What follows `folder` in `path`, from the slash on: "" for the folder itself, and NULL for a path
 * outside it. Both are real paths. */
const char *oxl_path_below(const char *folder, const char *path);

#endif
