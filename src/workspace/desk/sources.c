/* The files that a model has been read from. They are mapped, and another program may write over
 * them, so small ones are copied into the draft, and the others are watched. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/path.h"
#include "workspace/desk/inside.h"

const char *oxl_spoilt_file(const oxl_document *document) {
  for (size_t i = 0; i < document->needs.count; i++)
    if (oxl_is_written_over(&document->needs.items[i])) return document->needs.items[i].path;
  return NULL;
}

bool oxl_need_side_files(oxl_document *document, const oxl_model *model, const char *path) {
  const char *folder = oxl_path_folder(&document->arena, path);
  for (size_t i = 0; folder && i < model->side_files.count; i++) {
    const char *name = model->side_files.items[i].path;
    const char *side = *name == '/' ? oxl_full_path(&document->arena, name)
                                    : oxl_path_join(&document->arena, folder, name);
    if (!side || !OXL_PUSH(&document->needs, oxl_stamp_of(side))) return false;
  }
  return folder;
}

/* Gives the copy's descriptor, or -1. */
static int write_copy(const char *path, oxl_bytes bytes) {
  unlink(path);
  int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  size_t done = 0;
  for (ssize_t size = fd >= 0; size > 0 && done < bytes.size; done += (size_t)oxl_max(size, 0)) {
    size =
        write(fd, bytes.data + done, (size_t)oxl_min((int64_t)(bytes.size - done), OXL_FILE_CHUNK));
    oxl_file_passed((size_t)oxl_max(size, 0));
  }
  if (fd < 0 || done == bytes.size) return fd;
  close(fd);
  unlink(path);
  return -1;
}

void oxl_keep_source(oxl_workspace *workspace, size_t largest) {
  oxl_document *d = &workspace->desk->document;
  oxl_bytes bytes = workspace->model->file.bytes;
  if (d->kept || !d->needs.count || !bytes.size || bytes.size > largest ||
      oxl_model_is_imported(workspace->model) || oxl_is_in_draft(&d->draft, d->source) ||
      oxl_draft_make(workspace->desk, &d->draft, &d->not_safe) != OXL_OK)
    return;
  const char *path = oxl_path_join(&d->arena, d->draft.folder, "source.onnx");
  int fd = path ? write_copy(path, bytes) : -1;
  if (fd < 0) return;
  /* At the same address, so all that points into the model's bytes stays good. */
  if (mmap((void *)bytes.data, bytes.size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) !=
      MAP_FAILED) {
    d->kept = path;
    d->needs.items[0] = d->needs.items[--d->needs.count]; /* The source was the first. */
    oxl_journal_stamp(d, "kept", &(oxl_stamp){path});
  }
  close(fd);
}

/* NULL if it is too large, or cannot be copied. */
static const char *copy_into_draft(const oxl_request *call, const char *path) {
  oxl_desk *desk = call->workspace->desk;
  oxl_draft *draft = &desk->document.draft;
  oxl_error ignored;
  oxl_bytes bytes;
  if (oxl_stamp_of(path).size > OXL_LARGEST_COPIED ||
      oxl_draft_make(desk, draft, &ignored) != OXL_OK)
    return NULL;
  char *folder = (char *)oxl_path_join(call->scratch, draft->folder, "read-XXXXXX");
  if (!folder || !mkdtemp(folder) || oxl_file_map(path, &bytes, &ignored) != OXL_OK) return NULL;
  const char *copy = oxl_path_join(call->scratch, folder, oxl_path_name(path));
  int fd = copy ? write_copy(copy, bytes) : -1;
  oxl_file_unmap(&bytes);
  if (fd >= 0) close(fd);
  return fd >= 0 ? copy : NULL;
}

/* A model with side files has to stay beside them. */
static oxl_status choose_source(const oxl_request *call, bool is_model, const char **path) {
  oxl_document *d = &call->workspace->desk->document;
  oxl_model *model = NULL;
  if (is_model) OXL_TRY(oxl_load_model(*path, NULL, &model, call->err));
  const char *copy = model && model->side_files.count ? NULL : copy_into_draft(call, *path);
  size_t first = d->needs.count;
  bool noted = copy || !model;
  if (copy) *path = copy;
  if (!noted) {
    const char *lasting = oxl_arena_text(&d->arena, *path);
    noted = lasting && oxl_need_side_files(d, model, lasting) &&
            (oxl_is_folder(lasting) || OXL_PUSH(&d->needs, oxl_stamp_of(lasting)));
  }
  oxl_model_free(model);
  for (size_t i = first; i < d->needs.count; i++) oxl_journal_stamp(d, "needs", &d->needs.items[i]);
  return noted ? OXL_OK : oxl_no_memory(call->err);
}

oxl_status oxl_secure_source(oxl_request *call, const oxl_workspace_command *c, oxl_text *line) {
  if (c->run != oxl_command_merge && c->run != oxl_command_import) return OXL_OK;
  OXL_TRY(oxl_check_path(call, call->arguments->text, OXL_TO_READ));
  oxl_word *words =
      oxl_arena_copy(call->scratch, call->arguments, call->argument_count * sizeof *words);
  const char *path = oxl_full_path(call->scratch, call->arguments->text);
  if (!words || !path) return oxl_no_memory(call->err);
  if (!oxl_is_in_draft(&call->workspace->desk->document.draft, path))
    OXL_TRY(choose_source(call, c->run == oxl_command_merge, &path));
  *words = (oxl_word){path, true};
  call->arguments = words;
  oxl_text_printf(line, "%s%s", call->joins ? "also " : "", c->name);
  for (size_t i = 0; i < call->argument_count; i++) {
    oxl_text_printf(line, " %s", words[i].quoted ? "" : words[i].text);
    if (words[i].quoted) oxl_quote_word(line, words[i].text, strlen(words[i].text));
  }
  return line->failed ? oxl_no_memory(call->err) : OXL_OK;
}
