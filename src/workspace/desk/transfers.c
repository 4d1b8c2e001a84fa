/* Files that travel through the browser, in pieces. */
#include <errno.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/path.h"
#include "workspace/desk/inside.h"

enum { PIECE = 32 << 20 };

/* The name may start with folders, as a side file's does. */
static oxl_status path_in_draft(const oxl_request *call, oxl_draft *draft, const char *folder,
                                const char *name, const char **path) {
  if (!*oxl_path_name(name) || *name == '.' || *name == '/' || strstr(name, "/."))
    return oxl_refuse(call, "'%.200s' is not a plain name for a file", name);
  OXL_TRY(oxl_draft_make(call->workspace->desk, draft, call->err));
  folder = oxl_path_join(call->scratch, draft->folder, folder);
  *path = folder ? oxl_path_join(call->scratch, folder, name) : NULL;
  folder = *path ? oxl_path_folder(call->scratch, *path) : NULL;
  if (!folder) return oxl_no_memory(call->err);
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

oxl_status oxl_command_discard_upload(oxl_request *call) {
  int64_t batch;
  OXL_TRY(oxl_word_integer(call->arguments, "the batch", 0, INT64_MAX, &batch, call->err));
  const oxl_draft *inbox = &call->workspace->desk->inbox;
  oxl_text folder = {0};
  if (*inbox->id.text) oxl_text_printf(&folder, "%s/in-%lld", inbox->folder, (long long)batch);
  if (folder.size && !folder.failed) oxl_remove_tree(folder.data);
  oxl_text_free(&folder);
  return OXL_OK;
}

oxl_status oxl_command_outbox(oxl_request *call) {
  oxl_desk *desk = call->workspace->desk;
  oxl_label folder;
  const char *path;
  snprintf(folder.text, sizeof folder.text, "out-%lld", (long long)++desk->downloads);
  return path_in_draft(call, &desk->inbox, folder.text, call->arguments->text, &path);
}

/* With the files of the folders in it, which is where a reduced case has its inputs. */
static oxl_status list_files(const char *path, bool descends, json_t **files, oxl_error *err) {
  oxl_folder folder = {0};
  oxl_status status = oxl_folder_list(path, &folder, err);
  for (size_t i = 0; status == OXL_OK && i < folder.count; i++) {
    const oxl_folder_entry *entry = &folder.items[i];
    if (*entry->name == '.') continue;
    if (!oxl_is_folder(entry->path))
      oxl_json_append(files, json_pack("{s:o, s:o, s:I}", "name", oxl_json_text(entry->name),
                                       "path", oxl_json_text(entry->path), "size",
                                       (json_int_t)oxl_stamp_of(entry->path).size));
    else if (descends)
      status = list_files(entry->path, false, files, err);
  }
  oxl_folder_free(&folder);
  return status;
}

static oxl_status list_outbox(oxl_request *call, const char *path) {
  const char *around = oxl_path_folder(call->scratch, path);
  if (!around) return oxl_no_memory(call->err);
  json_t *files = json_array();
  oxl_status status = list_files(around, true, &files, call->err);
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
