/* Which files commands may reach, browsing those, and files that travel through the browser. */
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "formats/tensor_file.h"
#include "workspace/desk/hooks.h"
#include "workspace/desk/inside.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

enum { MOST_ENTRIES = 2000, PIECE = 32 << 20 };

oxl_stamp oxl_stamp_of(const char *path) {
  struct stat info;
  if (stat(path, &info)) return (oxl_stamp){path, -1};
  return (oxl_stamp){
      path, info.st_size,
      (int64_t)((uint64_t)info.st_mtim.tv_sec * 1000000000 + (uint64_t)info.st_mtim.tv_nsec),
      (uint64_t)info.st_dev, info.st_ino};
}

bool oxl_has_changed(const oxl_stamp *stamp) {
  oxl_stamp now = oxl_stamp_of(stamp->path);
  return now.size != stamp->size || now.changed != stamp->changed ||
         (stamp->inode && now.inode != stamp->inode);
}

const char *oxl_full_path(oxl_arena *arena, const char *path) {
  if (oxl_is_folder(path)) return oxl_path_real(arena, path);
  const char *folder = oxl_path_real(arena, oxl_path_folder(arena, path));
  return folder ? oxl_path_join(arena, folder[1] ? folder : "", oxl_path_name(path)) : NULL;
}

/* What follows the folder in the path, or NULL. */
static const char *part_below(const char *folder, const char *path) {
  size_t size = folder[1] ? strlen(folder) : 0;
  return !strncmp(folder, path, size) && (!path[size] || path[size] == '/') ? path + size : NULL;
}

/* Only in its subfolders, since the journal is not for commands. */
bool oxl_is_in_draft(const oxl_draft *draft, const char *real_path) {
  const char *rest = *draft->id.text ? part_below(draft->folder, real_path) : NULL;
  return rest && *rest && (strchr(rest + 1, '/') || oxl_is_folder(real_path));
}

static bool is_in_opened_folder(const oxl_desk *desk, const char *real_path) {
  for (size_t i = 0; real_path && i < desk->folders.count; i++) {
    const char *rest = part_below(desk->folders.items[i], real_path);
    if (rest && !strstr(rest, "/.")) return true;
  }
  return false;
}

oxl_status oxl_desk_allow(oxl_workspace *workspace, const char *folder, oxl_error *err) {
  oxl_desk *desk = workspace->desk;
  const char *real = oxl_path_real(&desk->arena, folder);
  if (!real || !oxl_is_folder(real))
    return oxl_fail(err, OXL_IO_ERROR, "there is no folder '%s'", folder);
  if (is_in_opened_folder(desk, real)) return OXL_OK;
  return OXL_PUSH(&desk->folders, real) ? OXL_OK : oxl_no_memory(err);
}

static bool is_model_name(const char *path) {
  const char *dot = strrchr(path, '.');
  return dot && oxl_choice_index("onnx|tflite|pbtxt|prototxt", dot + 1) >= 0;
}

/* Tensors and Caffe2's nets both end in .pb. */
static bool is_model(const char *path) {
  const char *dot = strrchr(path, '.');
  return is_model_name(path) || (dot && !strcasecmp(dot, ".pb") && oxl_foreign_format(path));
}

static bool is_data_name(const char *path) {
  const char *dot = strrchr(path, '.');
  return oxl_is_tensor_file_name(path) || (dot && !strcasecmp(dot, ".svg"));
}

/* It does not tell whether there is such a file. */
static oxl_status refuse_outside(const oxl_request *call, const char *path) {
  return oxl_refuse(call,
                    "'%.400s' is not within the folders that the workbench was opened on. Upload "
                    "or download the file, or start it with: onnxlab open --folder FOLDER",
                    path);
}

oxl_status oxl_desk_check_path(const oxl_request *call, const char *path, oxl_access access) {
  oxl_desk *desk = call->workspace->desk;
  oxl_document *document = &desk->document;
  if (desk->replaying && access == OXL_TO_READ) return OXL_OK;
  struct stat link;
  bool exists = !lstat(path, &link);
  const char *full = oxl_full_path(call->scratch, path);
  const char *real = exists ? oxl_path_real(call->scratch, path) : full;
  if (!full || !real) return refuse_outside(call, path);
  if (oxl_is_in_draft(&document->draft, real) || oxl_is_in_draft(&desk->inbox, real)) return OXL_OK;
  bool is_open = document->file.path && !strcmp(full, document->file.path);
  if (!is_open && !is_in_opened_folder(desk, real)) return refuse_outside(call, path);
  bool is_folder = access == OXL_TO_READ && oxl_is_folder(real);
  if (!is_open && !is_folder && !is_model_name(real) && !is_data_name(real))
    return oxl_refuse(call, "'%.400s' is not named as a model or a file of tensors is", path);
  if (access == OXL_TO_WRITE && exists)
    return oxl_refuse(call, "'%.400s' is there already; choose another name", path);
  if (access != OXL_TO_READ || !call->patch.model || is_folder) return OXL_OK;
  /* An edit that reads a file can be made again only from the same file. */
  oxl_stamp stamp = oxl_stamp_of(oxl_arena_string(&document->arena, full, strlen(full)));
  if (!stamp.path) return oxl_no_memory(call->err);
  if (stamp.size >= 0) oxl_journal_stamp(document, "needs", &stamp);
  return OXL_OK;
}

/* ---- Browsing ---- */

static json_t *list_entries(const oxl_request *call, const oxl_folder *folder, size_t *total) {
  json_t *entries = json_array();
  for (const oxl_folder_entry *e = folder->items; e && e < folder->items + folder->count; e++) {
    bool is_folder = oxl_is_folder(e->path);
    if (!(is_folder || is_model_name(e->name) || is_data_name(e->name)) ||
        !is_in_opened_folder(call->workspace->desk, oxl_path_real(call->scratch, e->path)) ||
        ++*total > MOST_ENTRIES)
      continue;
    oxl_stamp stamp = oxl_stamp_of(e->path);
    const char *sort = is_folder ? "folder" : is_model(e->path) ? "model" : "data";
    oxl_json_append(&entries,
                    json_pack("{s:o, s:o, s:s, s:I, s:f}", "name", oxl_json_text(e->name), "path",
                              oxl_json_text(e->path), "sort", sort, "size", (json_int_t)stamp.size,
                              "changed", 1e-6 * (double)stamp.changed));
  }
  return entries;
}

oxl_status oxl_command_browse(oxl_request *call) {
  const oxl_desk *desk = call->workspace->desk;
  const char *asked = call->argument_count  ? call->arguments->text
                      : desk->folders.count ? *desk->folders.items
                                            : ".";
  const char *real = oxl_path_real(call->scratch, asked);
  if (!real || !is_in_opened_folder(desk, real)) return refuse_outside(call, asked);
  const char *parent = oxl_path_folder(call->scratch, real);
  oxl_folder folder = {0};
  oxl_status status = oxl_folder_list(real, &folder, call->err);
  if (status == OXL_OK) {
    size_t total = 0;
    json_t *tops = json_array(), *entries = list_entries(call, &folder, &total);
    for (size_t i = 0; i < desk->folders.count; i++)
      oxl_json_append(&tops, oxl_json_text(desk->folders.items[i]));
    oxl_reply_merge(
        call->reply,
        json_pack("{s:o, s:b, s:o, s:o, s:o, s:I}", "folder", oxl_json_text(real), "isModel",
                  oxl_foreign_format(real) != NULL, "parent",
                  oxl_json_text(real[1] && is_in_opened_folder(desk, parent) ? parent : ""), "tops",
                  tops, "entries", entries, "total", (json_int_t)total));
  }
  oxl_folder_free(&folder);
  return status;
}

/* ---- Through the browser ---- */

static oxl_status path_in_draft(const oxl_request *call, oxl_draft *draft, const char *folder,
                                const char *name, const char **path) {
  if (!*name || *name == '.' || strchr(name, '/'))
    return oxl_refuse(call, "'%.200s' is not a plain name for a file", name);
  OXL_TRY(oxl_draft_make(call->workspace->desk, draft, call->err));
  folder = oxl_path_join(call->scratch, draft->folder, folder);
  *path = folder ? oxl_path_join(call->scratch, folder, name) : NULL;
  if (!*path) return oxl_no_memory(call->err);
  oxl_reply_set(call->reply, "path", oxl_json_text(*path));
  return oxl_folder_create(folder, call->err);
}

/* Files only grow, so one that a model has mapped stays good. */
oxl_status oxl_command_upload(oxl_request *call) {
  oxl_desk *desk = call->workspace->desk;
  int64_t batch, offset;
  OXL_TRY(oxl_word_integer(&call->arguments[1], "the batch", 0, INT64_MAX, &batch, call->err));
  OXL_TRY(oxl_word_integer(&call->arguments[3], "the offset", 0, INT64_MAX, &offset, call->err));
  oxl_label folder;
  const char *path;
  snprintf(folder.text, sizeof folder.text, "in-%lld", (long long)batch);
  OXL_TRY(path_in_draft(
      call, oxl_word_is(call->arguments, "model") ? &desk->inbox : &desk->document.draft,
      folder.text, call->arguments[2].text, &path));
  if (oxl_max(oxl_stamp_of(path).size, 0) != offset)
    return oxl_refuse(call, "the pieces of '%.200s' came out of order", call->arguments[2].text);
  FILE *stream = fopen(path, "abe");
  size_t size = call->attachment.size;
  bool whole = stream && (!size || fwrite(call->attachment.data, size, 1, stream) == 1);
  if (stream && fclose(stream)) whole = false;
  return whole ? OXL_OK
               : oxl_fail(call->err, OXL_IO_ERROR, "cannot write '%s': %s", path, strerror(errno));
}

oxl_status oxl_command_outbox(oxl_request *call) {
  oxl_desk *desk = call->workspace->desk;
  oxl_label folder;
  const char *path;
  snprintf(folder.text, sizeof folder.text, "out-%lld", (long long)++desk->downloads);
  return path_in_draft(call, &desk->inbox, folder.text, call->arguments->text, &path);
}

static oxl_status list_outbox(oxl_request *call, const char *path) {
  oxl_folder folder = {0};
  const char *around = oxl_path_folder(call->scratch, path);
  oxl_status status =
      around ? oxl_folder_list(around, &folder, call->err) : oxl_no_memory(call->err);
  json_t *files = json_array();
  for (size_t i = 0; i < folder.count; i++)
    if (*folder.items[i].name != '.')
      oxl_json_append(
          &files, json_pack("{s:o, s:o, s:I}", "name", oxl_json_text(folder.items[i].name), "path",
                            oxl_json_text(folder.items[i].path), "size",
                            (json_int_t)oxl_stamp_of(folder.items[i].path).size));
  oxl_folder_free(&folder);
  oxl_reply_set(call->reply, "files", files);
  return status;
}

/* A file goes with its last piece. */
oxl_status oxl_command_fetch(oxl_request *call) {
  const char *path = oxl_path_real(call->scratch, call->arguments->text);
  if (!path || !oxl_is_in_draft(&call->workspace->desk->inbox, path))
    return oxl_refuse(call, "'%.400s' is not waiting to be downloaded", call->arguments->text);
  if (call->argument_count == 1) return list_outbox(call, path);
  oxl_bytes bytes;
  int64_t offset;
  OXL_TRY(oxl_file_map(path, &bytes, call->err));
  oxl_status status = oxl_word_integer(&call->arguments[1], "the offset", 0, (int64_t)bytes.size,
                                       &offset, call->err);
  if (status == OXL_OK) {
    int64_t left = (int64_t)bytes.size - offset;
    oxl_reply_add_array(call->reply, "bytes", OXL_U8, left ? bytes.data + offset : NULL,
                        (size_t)oxl_min(left, PIECE));
    if (left <= PIECE) unlink(path);
  }
  oxl_file_unmap(&bytes);
  return status;
}
