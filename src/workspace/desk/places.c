/* Which files commands may reach, and browsing those. */
#include <sys/stat.h>

#include "base/folder.h"
#include "base/path.h"
#include "formats/tensor_file.h"
#include "workspace/desk/hooks.h"
#include "workspace/desk/inside.h"

enum { MOST_ENTRIES = 2000 };

const char *oxl_full_path(oxl_arena *arena, const char *path) {
  if (oxl_is_folder(path)) return oxl_path_real(arena, path);
  const char *folder = oxl_path_real(arena, oxl_path_folder(arena, path));
  return folder ? oxl_path_join(arena, folder[1] ? folder : "", oxl_path_name(path)) : NULL;
}

/* Only in its subfolders, since the journal is not for commands. */
bool oxl_is_in_draft(const oxl_draft *draft, const char *real_path) {
  const char *rest = *draft->id.text ? oxl_path_below(draft->folder, real_path) : NULL;
  return rest && *rest && (strchr(rest + 1, '/') || oxl_is_folder(real_path));
}

bool oxl_is_reachable(const oxl_desk *desk, const char *real_path) {
  for (size_t i = 0; real_path && i < desk->folders.count; i++) {
    const char *rest = oxl_path_below(desk->folders.items[i], real_path);
    if (rest && !oxl_is_hidden(rest)) return true;
  }
  return false;
}

oxl_status oxl_desk_allow(oxl_workspace *workspace, const char *folder, oxl_error *err) {
  oxl_desk *desk = workspace->desk;
  const char *real = oxl_path_real(&desk->arena, folder);
  if (!real || !oxl_is_folder(real))
    return oxl_fail(err, OXL_IO_ERROR, "there is no folder '%s'", folder);
  if (oxl_is_reachable(desk, real)) return OXL_OK;
  return OXL_PUSH(&desk->folders, real) ? OXL_OK : oxl_no_memory(err);
}

static bool is_model_name(const char *path) {
  return oxl_path_ends_in(path, "onnx|tflite|pbtxt|prototxt");
}

/* Tensors and Caffe2's nets both end in .pb. */
static bool is_model(const char *path) {
  return is_model_name(path) || (oxl_path_ends_in(path, "pb") && oxl_foreign_format(path));
}

static bool is_data_name(const char *path) {
  return oxl_is_tensor_file_name(path) || oxl_path_ends_in(path, "svg");
}

/* It does not tell whether there is such a file. */
static oxl_status refuse_outside(const oxl_request *call, const char *path) {
  return oxl_refuse(call,
                    "'%.400s' is not within the folders that the workbench was opened on. Upload "
                    "or download the file, or start it with: onnxlab open --folder FOLDER",
                    path);
}

/* Whoever reads a folder of samples would follow its links, and those of its subfolders. */
static oxl_status check_links(const oxl_request *call, const char *real_folder, int depth) {
  oxl_folder folder = {0};
  oxl_status status = oxl_folder_list(real_folder, &folder, call->err);
  for (size_t i = 0; status == OXL_OK && i < folder.count; i++) {
    const char *path = folder.items[i].path;
    struct stat info;
    if (*folder.items[i].name == '.' || lstat(path, &info)) continue;
    const char *real = S_ISLNK(info.st_mode) ? oxl_path_real(&folder.arena, path) : path;
    if (real && !oxl_is_reachable(call->workspace->desk, real))
      status = refuse_outside(call, path);
    else if (real && depth && oxl_is_folder(real))
      status = check_links(call, real, depth - 1);
  }
  oxl_folder_free(&folder);
  return status;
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
  bool is_ours = oxl_is_in_draft(&document->draft, real) || oxl_is_in_draft(&desk->inbox, real);
  bool is_open = document->file.path && !strcmp(full, document->file.path);
  if (!is_ours && !is_open && !oxl_is_reachable(desk, real)) return refuse_outside(call, path);
  bool is_folder = access == OXL_TO_READ && oxl_is_folder(real);
  if (!is_ours && !is_open && !is_folder && !is_model_name(real) && !is_data_name(real))
    return oxl_refuse(call, "'%.400s' is not named as a model or a file of tensors is", path);
  if (access == OXL_TO_WRITE && exists)
    return oxl_refuse(call, "'%.400s' is there already; choose another name", path);
  if (is_ours || access != OXL_TO_READ) return OXL_OK;
  if (is_folder) return check_links(call, real, 1);
  if (!call->patch.model) return OXL_OK;
  /* An edit that reads a file can be made again only from the same file. */
  oxl_stamp stamp = oxl_stamp_of(oxl_arena_text(&document->arena, full));
  if (!stamp.path) return oxl_no_memory(call->err);
  if (stamp.size >= 0) oxl_journal_stamp(document, "needs", &stamp);
  return OXL_OK;
}

/* ---- Browsing ---- */

/* To find a place to save, the names of folders can be seen anywhere. */
static bool can_list(const oxl_desk *desk, const char *real_path, bool to_save) {
  return oxl_is_reachable(desk, real_path) ||
         (to_save && real_path && !oxl_is_hidden(real_path) && oxl_is_folder(real_path));
}

static json_t *list_entries(const oxl_request *call, const oxl_folder *folder, bool to_save,
                            size_t *total) {
  json_t *entries = json_array();
  for (const oxl_folder_entry *e = folder->items; e && e < folder->items + folder->count; e++) {
    bool is_folder = oxl_is_folder(e->path);
    if (!(is_folder || is_model_name(e->name) || is_data_name(e->name)) || *e->name == '.' ||
        !can_list(call->workspace->desk, oxl_path_real(call->scratch, e->path), to_save) ||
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
  size_t count = call->argument_count;
  bool to_save = count && oxl_word_is(&call->arguments[count - 1], "--to-save");
  const char *asked = count > to_save       ? call->arguments->text
                      : desk->folders.count ? *desk->folders.items
                                            : ".";
  const char *real = oxl_path_real(call->scratch, asked);
  if (!real || !can_list(desk, real, to_save)) return refuse_outside(call, asked);
  const char *parent = oxl_path_folder(call->scratch, real);
  oxl_folder folder = {0};
  oxl_status status = oxl_folder_list(real, &folder, call->err);
  if (status == OXL_OK) {
    size_t total = 0;
    bool is_opened = oxl_is_reachable(desk, real);
    json_t *tops = json_array(), *entries = list_entries(call, &folder, to_save, &total);
    for (size_t i = 0; i < desk->folders.count; i++)
      oxl_json_append(&tops, oxl_json_text(desk->folders.items[i]));
    oxl_reply_merge(
        call->reply,
        json_pack("{s:o, s:b, s:b, s:o, s:o, s:o, s:I}", "folder", oxl_json_text(real), "isOpened",
                  is_opened, "isModel", is_opened && oxl_foreign_format(real), "parent",
                  oxl_json_text(real[1] && can_list(desk, parent, to_save) ? parent : ""), "tops",
                  tops, "entries", entries, "total", (json_int_t)total));
  }
  oxl_folder_free(&folder);
  return status;
}
