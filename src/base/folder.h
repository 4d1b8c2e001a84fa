#ifndef OXL_BASE_FOLDER_H
#define OXL_BASE_FOLDER_H

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

typedef struct {
  const char *name, *path;
} oxl_folder_entry;

/* What a folder holds, sorted so that "set_2" comes before "set_10". Starts as {0}. */
typedef struct {
  oxl_folder_entry *items;
  size_t count, capacity;
  oxl_arena arena;
} oxl_folder;

bool oxl_is_folder(const char *path);
bool oxl_is_same_file(const char *a, const char *b); /* Or folder. `b` may be NULL. */
/* Makes the folder and those above it, where they are missing. */
oxl_status oxl_folder_create(const char *path, oxl_error *err);
/* A new, private folder in TMPDIR. `path` is empty after a failure. */
oxl_status oxl_folder_create_temporary(oxl_text *path, oxl_error *err);
/* With all that is in it. Links are removed, never followed. */
void oxl_folder_remove(const char *path);
oxl_status oxl_folder_list(const char *path, oxl_folder *folder, oxl_error *err);
void oxl_folder_free(oxl_folder *folder); /* Also after a failure. */

/* The K of a name such as "input_K.pb", given what comes before and after it; else -1. */
int64_t oxl_name_number(const char *name, const char *before, const char *after);

#endif
