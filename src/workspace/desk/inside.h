/* The inside of a desk. All of it is used with the workspace's turn held. */
#ifndef OXL_WORKSPACE_DESK_INSIDE_H
#define OXL_WORKSPACE_DESK_INSIDE_H

#include <limits.h>

#include "base/file.h"
#include "base/path.h"
#include "base/stamp.h"
#include "workspace/desk/desk.h"
#include "workspace/editing.h"

#define OXL_DRAFT_PREFIX "draft-"
#define OXL_JOURNAL "journal"

/* A private folder with a journal, which is locked for as long as its desk lives. */
typedef struct {
  oxl_label id; /* Empty until it is on disk. */
  char folder[PATH_MAX];
  int journal;
} oxl_draft;

typedef enum { OXL_CLOSED, OXL_FROM_NOTHING, OXL_FROM_EXAMPLE, OXL_FROM_PATH } oxl_start;

/* The open model, as a beginning and the journal of what was done to it. Starts as {0}. */
typedef struct {
  oxl_arena arena;
  oxl_start start;
  const char *source; /* The opset, the example's name, or the path. */
  oxl_load_options options;
  const char *title;
  const char *kept;           /* A copy of the source, which no one else will change; or NULL. */
  OXL_ARRAY(oxl_stamp) needs; /* The files of others that the model has been read from. */
  oxl_stamp file;             /* Where Save writes, as it was last read or written; or no path. */
  bool is_downloaded;         /* As it is now. */
  oxl_draft draft;
  oxl_text unwritten; /* Records that wait for the first edit, or for room on the disk. */
  oxl_error not_safe; /* Why the journal cannot be written; else empty. */
} oxl_document;

struct oxl_desk {
  oxl_arena arena;
  oxl_desk_options options;
  OXL_ARRAY(const char *) folders; /* Real paths. */
  oxl_document document;
  oxl_draft inbox; /* For downloads, and the upload of a model, whose draft it then becomes. */
  int64_t downloads;
  json_t *asks; /* What the model of the command line lacks, until a page has been told. */
  bool replaying;

  pthread_cond_t changed;
  int64_t serial, revision;
  int64_t last_tab, revision_by_others; /* The latest that a tab other than that one made. */
};

#define OXL_LINE(text) ((oxl_bytes){(const uint8_t *)(text), sizeof(text) - 1})

/* desk.c */
/* Runs a request, with its attachment, for its effect alone. */
oxl_status oxl_run_quietly(const oxl_request *call, oxl_bytes request);

/* transfers.c */
oxl_command_fn oxl_command_upload, oxl_command_discard_upload, oxl_command_outbox,
    oxl_command_fetch;

/* places.c */
oxl_command_fn oxl_command_browse;
/* With the links of its folder followed; NULL if there is no such folder. */
const char *oxl_full_path(oxl_arena *arena, const char *path);
bool oxl_is_in_draft(const oxl_draft *draft, const char *real_path);
bool oxl_is_reachable(const oxl_desk *desk, const char *real_path); /* It is in an opened folder. */
static inline bool oxl_is_hidden(const char *path) { return strstr(path, "/."); }

/* recent.c. The list is a convenience, so failing to write it is no error. */
json_t *oxl_recent_files(const oxl_desk *desk);
bool oxl_is_recent(const oxl_desk *desk, const char *path);
/* False for a file that was only saved outside the opened folders. */
bool oxl_recent_opens_folder(const oxl_desk *desk, const char *path);
void oxl_note_recent(const oxl_desk *desk, const char *path);

/* documents.c */
oxl_command_fn oxl_command_open, oxl_command_open_new, oxl_command_example, oxl_command_close;
oxl_command_fn oxl_command_reload;
/* Takes the file that Save writes, or else the source, as a new beginning. */
oxl_status oxl_begin_again(oxl_request *call);
json_t *oxl_list_examples(void);
/* Puts the document's beginning in the workspace. Takes the document, even on failure. */
oxl_status oxl_begin_document(oxl_request *call, oxl_document *document);
void oxl_document_free(oxl_document *document);

/* saving.c */
oxl_command_fn oxl_command_save_document;

/* sources.c */
enum { OXL_LARGEST_COPIED = 32 << 20 }; /* Copying this much does not hold an edit up. */
/* A file that the model maps and that has been written over where it lies; or NULL. */
const char *oxl_spoilt_file(const oxl_document *document);
bool oxl_need_side_files(oxl_document *document, const oxl_model *model, const char *path);
/* Before an edit that reads a file: may give it a copy instead, and then writes its new line. */
oxl_status oxl_secure_source(oxl_request *call, const oxl_workspace_command *c, oxl_text *line);
/* Makes the model and its journal independent of the file that it was opened from. */
void oxl_keep_source(oxl_workspace *workspace, size_t largest);

/* drafts.c */
oxl_status oxl_draft_make(const oxl_desk *desk, oxl_draft *draft, oxl_error *err); /* If need be. */
oxl_status oxl_draft_claim(const oxl_desk *desk, const char *id, oxl_draft *draft, oxl_error *err);
void oxl_draft_close(oxl_draft *draft, bool removes);
void oxl_remove_tree(const char *path);
oxl_status oxl_state_path(const oxl_desk *desk, const char *name, char path[PATH_MAX],
                          oxl_error *err);

/* journal.c */
typedef struct {
  uint32_t nodes, values; /* How many the model had ever made, before the command. */
  uint32_t nodes_after, values_after;
  bool refused, unsaved;
} oxl_journal_step;

void oxl_journal_beginning(oxl_document *document);
void oxl_journal_stamp(oxl_document *document, const char *kind, const oxl_stamp *stamp);
void oxl_journal_command(oxl_document *document, oxl_journal_step step, oxl_bytes line,
                         oxl_bytes attachment);
void oxl_journal_write(oxl_desk *desk);
json_t *oxl_list_drafts(const oxl_desk *desk); /* And removes those that hold no unsaved edits. */
oxl_status oxl_recover(oxl_request *call, const char *id, bool onto_new_version);
oxl_command_fn oxl_command_recover, oxl_command_discard_draft;

#endif
