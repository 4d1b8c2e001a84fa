/* Saving the desk's model, without harm to what others have written. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/folder.h"
#include "base/path.h"
#include "workspace/desk/inside.h"

static oxl_status check_replacing(const oxl_request *call, const char *full) {
  const oxl_document *d = &call->workspace->desk->document;
  if (oxl_stamp_of(full).size < 0) return OXL_OK;
  if (!d->file.path || strcmp(full, d->file.path) != 0)
    return oxl_refuse(call, "'%.400s' is there already; --overwrite replaces it", full);
  if (!oxl_has_changed(&d->file)) return OXL_OK;
  return oxl_refuse(call, "'%.400s' has been changed by another program; --overwrite replaces it",
                    full);
}

/* Outside the opened folders, a model can be added, but nothing is read or replaced. */
static oxl_status prepare_new_place(const oxl_request *call, const char **path) {
  const char *home = getenv("HOME");
  if (home && !strncmp(*path, "~/", 2)) *path = oxl_path_join(call->scratch, home, *path + 2);
  const char *folder = *path ? oxl_path_folder(call->scratch, *path) : NULL;
  if (!folder) return oxl_no_memory(call->err);
  const char *real = oxl_full_path(call->scratch, folder), *name = oxl_path_name(*path);
  if (!real) return oxl_refuse(call, "there is no folder '%.400s'", folder);
  if (!(*path = oxl_path_join(call->scratch, real[1] ? real : "", name)))
    return oxl_no_memory(call->err);
  if (!oxl_is_reachable(call->workspace->desk, *path) && oxl_is_hidden(*path))
    return oxl_refuse(call, "'%.400s' is hidden, or in a hidden folder", *path);
  if (!lstat(*path, &(struct stat){0}))
    return oxl_refuse(call, "'%.400s' is there already; choose another name", *path);
  return oxl_folder_create(real, call->err);
}

/* Whether a download arrives is unknown, so the edits stay in the draft. */
static oxl_status save_for_download(oxl_request *call, const char *full) {
  size_t steps_saved = call->workspace->steps_saved;
  oxl_status status = oxl_save_at(call, full);
  call->workspace->steps_saved = steps_saved;
  call->workspace->desk->document.is_downloaded |= status == OXL_OK;
  return status;
}

static oxl_status note_save(oxl_request *call, const char *full) {
  oxl_desk *desk = call->workspace->desk;
  oxl_document *d = &desk->document;
  const char *path = oxl_arena_text(&d->arena, full);
  if (!path) return oxl_no_memory(call->err);
  d->file = oxl_stamp_of(path);
  call->workspace->title = d->title = oxl_path_name(path);
  oxl_note_recent(desk, path);
  oxl_journal_stamp(d, "saved", &d->file);
  if (*d->draft.id.text) oxl_journal_write(desk);
  for (size_t i = 0; i < d->needs.count; i++) {
    if (!oxl_has_changed(&d->needs.items[i])) continue;
    oxl_say(call, "The old weights are gone from the disk, so undo starts afresh from here");
    return oxl_begin_again(call);
  }
  return OXL_OK;
}

oxl_status oxl_command_save_document(oxl_request *call) {
  oxl_workspace *workspace = call->workspace;
  const oxl_document *d = &workspace->desk->document;
  const char *path = d->file.path, *spoilt = oxl_spoilt_file(d);
  bool overwrites = false, is_new = false;
  for (size_t i = 0; i < call->argument_count; i++) {
    if (oxl_word_is(&call->arguments[i], "--overwrite"))
      overwrites = true;
    else if (oxl_word_is(&call->arguments[i], "--new"))
      is_new = true;
    else
      path = call->arguments[i].text;
  }
  if (spoilt) return oxl_refuse(call, "'%.400s' has been written over, so reload it", spoilt);
  if (d->start == OXL_CLOSED) return oxl_refuse(call, "no model is open");
  if (!path) return oxl_refuse(call, "this model has no file yet, so give a path");
  if (is_new && !oxl_path_ends_in(path, "onnx"))
    return oxl_refuse(call, "a model's name must end in .onnx");
  OXL_TRY(is_new ? prepare_new_place(call, &path) : oxl_check_path(call, path, OXL_TO_REPLACE));
  const char *full = oxl_full_path(call->scratch, path);
  if (!full) return oxl_refuse(call, "the folder of '%.400s' is gone", path);
  if (oxl_is_in_draft(&workspace->desk->inbox, full)) return save_for_download(call, full);
  bool is_own = d->file.path && !strcmp(full, d->file.path);
  if (oxl_is_in_draft(&d->draft, full) || (!is_own && !oxl_path_ends_in(path, "onnx")))
    return oxl_refuse(call, "a model's name must end in .onnx");
  if (!overwrites) OXL_TRY(check_replacing(call, full));
  /* Undo goes back past a save, so the journal still needs what is about to be replaced. */
  if (d->needs.count && oxl_stamp_of(full).inode == d->needs.items->inode)
    oxl_keep_source(workspace, SIZE_MAX);
  OXL_TRY(oxl_save_at(call, full));
  return note_save(call, full);
}
