/* The picture of the model, as the rest of the workspace meets it. docs/graph-view.md tells of it.
 */
#ifndef OXL_WORKSPACE_PICTURE_CANVAS_H
#define OXL_WORKSPACE_PICTURE_CANVAS_H

#include "workspace/state.h"

oxl_command_fn oxl_command_graph;                                                /* scene.c */
oxl_command_fn oxl_command_fold, oxl_command_unfold, oxl_command_reveal;         /* folding.c */
oxl_command_fn oxl_command_move, oxl_command_place, oxl_command_tidy;            /* moving.c */
oxl_command_fn oxl_command_erase, oxl_command_connect_output, oxl_command_slots; /* wiring.c */
oxl_command_fn oxl_command_copy, oxl_command_paste, oxl_command_clone;           /* clipboard.c */
oxl_command_fn oxl_command_find, oxl_command_related, oxl_command_border;        /* finding.c */
oxl_command_fn oxl_command_show_diff;                                            /* overlay.c */
oxl_command_fn oxl_command_draw;                                                 /* drawing.c */

/* Places are part of history, though not of the model. These three keep them in step with it. */
oxl_status oxl_canvas_begin_step(oxl_workspace *workspace, oxl_error *err);
void oxl_canvas_end_step(oxl_workspace *workspace, bool made);
/* Just before steps_done changes by one. */
void oxl_canvas_travel(oxl_workspace *workspace, bool back);
/* Grows whenever a fold opens or closes, which decides what a later move moves. */
int64_t oxl_fold_changes(const oxl_workspace *workspace);
void oxl_canvas_free(oxl_workspace *workspace);

/* Saves the model, with the places of the graphs that someone has arranged in its metadata. */
oxl_status oxl_save_with_places(oxl_workspace *workspace, const char *path, oxl_error *err);
extern const char oxl_places_key[]; /* The metadata that this writes, and that is not for people. */

#endif
