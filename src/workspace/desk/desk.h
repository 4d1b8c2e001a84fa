/* A desk makes a workspace fit to stand behind a page. It adds the commands that open and save
 * models, confines them to the folders that the user has opened, keeps a draft from which unsaved
 * edits can be recovered, and tells each tab of the others' edits. docs/workbench.md has more.
 *
 * A line may start with "@DOCUMENT:TAB ". It is then refused once another model has been opened. */
#ifndef OXL_WORKSPACE_DESK_DESK_H
#define OXL_WORKSPACE_DESK_DESK_H

#include "base/embedded.h"
#include "tools/load.h"
#include "workspace/workspace.h"

typedef struct {
  const char *state_folder; /* For drafts and the recent files. Made when needed; may be NULL. */
  const embedded_file *examples; /* By their paths under examples/; or NULL. */
} oxl_desk_options;

/* A workspace with no model open. oxl_workspace_close ends both. */
oxl_status oxl_desk_create(const oxl_desk_options *options, oxl_workspace **workspace,
                           oxl_error *err);
/* Lets commands reach the models and tensor files in the folder and below it. */
oxl_status oxl_desk_allow(oxl_workspace *workspace, const char *folder, oxl_error *err);
/* Opens any file, and allows its folder. Warnings are in the reply's "said". */
oxl_status oxl_desk_open(oxl_workspace *workspace, const char *path,
                         const oxl_load_options *options, oxl_reply *reply, oxl_error *err);

#endif
