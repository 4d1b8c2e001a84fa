#include "base/output_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/interrupts.h"

static oxl_status cannot_write(const char *path, oxl_error *err) {
  return oxl_fail(err, OXL_IO_ERROR, "cannot write '%s': %s", path, strerror(errno));
}

static int open_folder(const char *path) {
  return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_if_abandoned(const char *path) {
  int fd = open_folder(path);
  if (fd < 0) return;
  if (!flock(fd, LOCK_EX | LOCK_NB) && oxl_is_open_as(fd, path)) oxl_folder_remove(path);
  close(fd);
}

/* -1 with EEXIST when another writer has the name. */
static int claim(const char *path) {
  remove_if_abandoned(path);
  if (mkdir(path, S_IRWXU)) return -1;
  int fd = open_folder(path);
  if (fd < 0 && errno != ENOENT) return -1;
  /* Until it is locked it looks abandoned, so another writer may have removed it, or made it anew.
   */
  if (fd >= 0) flock(fd, LOCK_EX);
  if (fd >= 0 && oxl_is_open_as(fd, path)) return fd;
  if (fd >= 0) close(fd);
  errno = EEXIST;
  return -1;
}

/* Inside the folder if it exists, and else beside it: either way on its file system. */
static oxl_status make_room(oxl_output_folder *f, oxl_error *err) {
  size_t size = strlen(f->path);
  if (!oxl_is_folder(f->path)) {
    if (!size || !lstat(f->path, &(struct stat){0}))
      return oxl_fail(err, OXL_IO_ERROR, "'%s' is not a folder", f->path);
    while (size && f->path[size - 1] == '/') size--;
    while (size && f->path[size - 1] != '/') size--;
  }
  oxl_text_append(&f->around, size ? f->path : ".", size ? size : 1);
  OXL_TRY(oxl_folder_create(oxl_text_string(&f->around), err));
  size = f->around.size;
  unsigned number = 0;
  do {
    f->around.size = size;
    oxl_text_printf(&f->around, "/.onnxlab-%u.new", number++);
    if (f->around.failed) return oxl_no_memory(err);
    f->lock = claim(f->around.data);
  } while (f->lock < 0 && errno == EEXIST);
  if (f->lock < 0) return cannot_write(f->path, err);
  oxl_text_printf(&f->aside, "%s/files", f->around.data);
  if (f->aside.failed) return oxl_no_memory(err);
  return mkdir(f->aside.data, 0777) ? cannot_write(f->path, err) : OXL_OK;
}

oxl_status oxl_output_folder_begin(oxl_output_folder *folder, const char *path, oxl_error *err) {
  *folder = (oxl_output_folder){path, .lock = -1};
  oxl_status status = make_room(folder, err);
  return status == OXL_OK ? OXL_OK : oxl_output_folder_end(folder, status, err);
}

/* Walks all that was written. Unless it `moves`, it only finds what would be in the way. */
static oxl_status take_place(const char *from, const char *to, bool moves, oxl_error *err) {
  struct stat old;
  bool exists = !stat(to, &old), is_folder = oxl_is_folder(from);
  if (exists && (is_folder ? !S_ISDIR(old.st_mode) : !S_ISREG(old.st_mode)))
    return oxl_fail(err, OXL_IO_ERROR, "'%s' is not a %s", to, is_folder ? "folder" : "file");
  if (exists && access(to, W_OK)) return cannot_write(to, err);
  if (!exists || !is_folder) {
    if (exists && !moves) chmod(from, old.st_mode & 0777);
    return moves && rename(from, to) ? cannot_write(to, err) : OXL_OK;
  }
  oxl_folder files = {0};
  oxl_text path = {0};
  oxl_status status = oxl_folder_list(from, &files, err);
  for (size_t i = 0; status == OXL_OK && i < files.count; i++) {
    path.size = 0;
    oxl_text_printf(&path, "%s/%s", to, files.items[i].name);
    status =
        path.failed ? oxl_no_memory(err) : take_place(files.items[i].path, path.data, moves, err);
  }
  oxl_text_free(&path);
  oxl_folder_free(&files);
  return status;
}

/* A message should name the file as the user knows it. */
static void name_as_given(const oxl_output_folder *f, oxl_error *err) {
  const oxl_error said = *err;
  const char *at = f->aside.size ? strstr(said.message, f->aside.data) : NULL;
  if (at)
    oxl_error_set(err, "%.*s%s%s", (int)(at - said.message), said.message, f->path,
                  at + f->aside.size);
}

oxl_status oxl_output_folder_end(oxl_output_folder *folder, oxl_status status, oxl_error *err) {
  sigset_t signals = oxl_hold_interrupts(); /* Ctrl-C must not leave half of the files moved. */
  if (status == OXL_OK) status = take_place(folder->aside.data, folder->path, false, err);
  if (status == OXL_OK) status = take_place(folder->aside.data, folder->path, true, err);
  if (status != OXL_OK) name_as_given(folder, err);
  if (folder->lock >= 0) {
    oxl_folder_remove(folder->around.data);
    close(folder->lock);
  }
  oxl_let_interrupts_through(&signals);
  oxl_text_free(&folder->aside);
  oxl_text_free(&folder->around);
  return status;
}
