#include "base/folder.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static const char DIGITS[] = "0123456789";

bool oxl_is_same_file(const char *a, const char *b) {
  struct stat x, y;
  return b && !stat(a, &x) && !stat(b, &y) && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

bool oxl_is_folder(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

oxl_status oxl_folder_create(const char *path, oxl_error *err) {
  size_t size = strlen(path), end = 0;
  char *part = oxl_alloc(size + 1, 1);
  if (!part) return oxl_no_memory(err);
  oxl_status status = OXL_OK;
  while (status == OXL_OK && end < size) {
    end += 1 + strcspn(path + end + 1, "/");
    memcpy(part, path, end);
    if (!oxl_is_folder(part) && mkdir(part, 0777))
      status =
          oxl_fail(err, OXL_IO_ERROR, "cannot make the folder '%s': %s", part, strerror(errno));
  }
  oxl_free(part);
  return status;
}

static int compare_entries(const void *left, const void *right) {
  const char *a = ((const oxl_folder_entry *)left)->name;
  const char *b = ((const oxl_folder_entry *)right)->name;
  for (; *a || *b; a++, b++) {
    size_t a_digits = strspn(a, DIGITS), b_digits = strspn(b, DIGITS);
    if (a_digits && b_digits && a_digits != b_digits) return a_digits < b_digits ? -1 : 1;
    if (*a != *b) break;
  }
  return (unsigned char)*a - (unsigned char)*b;
}

static bool add_entry(oxl_folder *folder, const char *path, const char *name) {
  size_t size = strlen(path) + strlen(name) + 2;
  char *whole = OXL_NEW(&folder->arena, char, size);
  if (!whole) return false;
  int length =
      snprintf(whole, size, "%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", name);
  return OXL_PUSH(folder, (oxl_folder_entry){whole + length - strlen(name), whole});
}

oxl_status oxl_folder_list(const char *path, oxl_folder *folder, oxl_error *err) {
  DIR *stream = opendir(path);
  if (!stream)
    return oxl_fail(err, OXL_IO_ERROR, "cannot open the folder '%s': %s", path, strerror(errno));
  bool added = true;
  for (const struct dirent *entry; added && (entry = readdir(stream));)
    if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
      added = add_entry(folder, path, entry->d_name);
  closedir(stream);
  if (!added) return oxl_no_memory(err);
  if (folder->count) qsort(folder->items, folder->count, sizeof *folder->items, compare_entries);
  return OXL_OK;
}

oxl_status oxl_folder_create_temporary(oxl_text *path, oxl_error *err) {
  oxl_text_printf(path, "%s/onnxlab-XXXXXX", oxl_temporary_folder());
  if (!path->failed && mkdtemp(path->data)) return OXL_OK;
  oxl_status status =
      path->failed
          ? oxl_no_memory(err)
          : oxl_fail(err, OXL_IO_ERROR, "cannot make a folder in '%s' (TMPDIR names another): %s",
                     oxl_temporary_folder(), strerror(errno));
  oxl_text_free(path);
  return status;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *at) {
  (void)info, (void)kind, (void)at;
  remove(path);
  return 0;
}

void oxl_folder_remove(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

void oxl_folder_free(oxl_folder *folder) {
  oxl_free(folder->items);
  oxl_arena_free(&folder->arena);
  *folder = (oxl_folder){0};
}

int64_t oxl_name_number(const char *name, const char *before, const char *after) {
  if (!oxl_starts_with(name, before)) return -1;
  const char *number = name + strlen(before);
  size_t digits = strspn(number, DIGITS);
  return digits && digits < 10 && strcmp(number + digits, after) == 0 ? strtol(number, NULL, 10)
                                                                      : -1;
}
