#include "formats/onnx/scratch.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/path.h"
#include "formats/onnx.h"
#include "formats/onnx/writer.h"

static const oxl_model *as_loaded(const oxl_model *model) {
  while (model->original) model = model->original;
  return model;
}

const char *oxl_onnx_side_folder(const oxl_model *model, oxl_arena *arena) {
  const oxl_model *loaded = as_loaded(model);
  if (model->has_foreign_weights || !loaded->file.path || !loaded->side_files.count) return NULL;
  const char *folder = oxl_path_folder(arena, loaded->file.path);
  for (size_t i = 0; folder && i < loaded->side_files.count; i++) {
    const oxl_model_file *file = &loaded->side_files.items[i];
    const char *path = oxl_path_join(arena, folder, file->path);
    struct stat info;
    if (!path || lstat(path, &info) || (uint64_t)info.st_dev != file->device ||
        (uint64_t)info.st_ino != file->inode || info.st_nlink != 1)
      return NULL;
  }
  return folder;
}

typedef struct {
  char text[PATH_MAX];
} side_path;

static side_path side_path_of(const char *path) {
  side_path side;
  snprintf(side.text, sizeof side.text, "%s.data", path);
  return side;
}

static oxl_status write_file(oxl_onnx_writer *w, const char *path, bool is_side_file) {
  FILE *stream = fopen(path, "wbe");
  if (stream && is_side_file) {
    w->status = oxl_write_side_file(w, stream);
  } else if (stream) {
    oxl_writer_start(&w->wire, stream);
    oxl_write_model(w);
  }
  bool failed = !stream || ferror(stream);
  if ((stream && fclose(stream)) || failed)
    return oxl_fail(w->err, OXL_IO_ERROR, "cannot write '%s' (TMPDIR names another folder): %s",
                    path, strerror(errno));
  return w->status;
}

static oxl_status write_scratch(oxl_onnx_writer *w, const char *path, const side_path *side,
                                const char **side_folder) {
  if (!*side_folder) w->side_name = oxl_path_name(side->text);
  OXL_TRY(oxl_onnx_measure(w));
  if (w->wire.size > INT32_MAX) {
    *side_folder = NULL;
    w->side_name = oxl_path_name(side->text);
    w->move_out = true;
    OXL_TRY(oxl_onnx_measure(w));
  }
  if (w->placements.count) OXL_TRY(write_file(w, side->text, true));
  return write_file(w, path, false);
}

oxl_status oxl_onnx_write_scratch(const oxl_model *model, const char *path,
                                  const char **side_folder, oxl_error *err) {
  /* Shape inference in other programs cannot read a size or an axis from a side file. */
  oxl_onnx_writer w = {.model = model, .err = err, .small_in = true};
  side_path side = side_path_of(path);
  if (*side_folder && !oxl_onnx_side_folder(model, &w.arena)) *side_folder = NULL;
  oxl_status status = write_scratch(&w, path, &side, side_folder);
  oxl_onnx_writer_free(&w);
  return status;
}

void oxl_onnx_remove_scratch(const char *path) {
  remove(path);
  side_path side = side_path_of(path);
  remove(side.text);
}

/* `*file` is a temporary file, read from its start, which the caller closes. */
static oxl_status write_nameless(const oxl_model *model, FILE **file, oxl_error *err) {
  if (!(*file = tmpfile()))
    return oxl_fail(err, OXL_IO_ERROR, "cannot make a temporary file: %s", strerror(errno));
  oxl_onnx_writer w = {.model = model, .err = err};
  if (oxl_onnx_measure(&w) == OXL_OK) {
    oxl_writer_start(&w.wire, *file);
    oxl_write_model(&w);
  }
  oxl_onnx_writer_free(&w);
  if (fflush(*file) || ferror(*file))
    return oxl_fail(err, OXL_IO_ERROR, "cannot write a temporary file: %s", strerror(errno));
  rewind(*file);
  return w.status;
}

static bool have_same_bytes(FILE *a, FILE *b) {
  char first[1 << 14], second[sizeof first];
  for (size_t size = sizeof first; size == sizeof first;) {
    size = fread(first, 1, sizeof first, a);
    if (fread(second, 1, sizeof second, b) != size || memcmp(first, second, size) != 0)
      return false;
  }
  return true;
}

oxl_status oxl_onnx_is_unchanged(const oxl_model *model, bool *unchanged, oxl_error *err) {
  const oxl_model *loaded = as_loaded(model);
  *unchanged = false;
  if (!loaded->source.size) return OXL_OK;
  oxl_arena arena = {0};
  const char *folder = loaded->file.path ? oxl_path_folder(&arena, loaded->file.path) : NULL;
  oxl_model *fresh = NULL;
  FILE *files[2] = {0};
  oxl_status status = oxl_onnx_parse(loaded->source, folder, &fresh, err);
  if (status == OXL_OK) status = write_nameless(model, &files[0], err);
  if (status == OXL_OK) status = write_nameless(fresh, &files[1], err);
  if (status == OXL_OK) *unchanged = have_same_bytes(files[0], files[1]);
  for (int i = 0; i < 2; i++)
    if (files[i]) fclose(files[i]);
  oxl_model_free(fresh);
  oxl_arena_free(&arena);
  return status;
}
