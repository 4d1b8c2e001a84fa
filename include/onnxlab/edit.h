/* Editing and saving. An inference-only build has none of this. */
#ifndef ONNXLAB_EDIT_H
#define ONNXLAB_EDIT_H

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A model with its history, driven by the command language of `onnxlab edit`. */
typedef struct oxl_workspace oxl_workspace;

/* Takes the model, even on failure. Faulty nodes and unknown operators are no failure. */
OXL_API oxl_status oxl_workspace_open(oxl_model *model, const char *title,
                                      oxl_workspace **workspace, oxl_error *err);
/* Frees the model too. When no command is running. Accepts NULL. */
OXL_API void oxl_workspace_close(oxl_workspace *workspace);
/* Lets commands read and write the files that they name. A workspace starts without that. */
OXL_API void oxl_workspace_allow_files(oxl_workspace *workspace);

/* Carries out one command, such as "rename image pixels"; an edit that is refused changes nothing.
 * Unless `reply` is NULL it gets the answer as JSON, for oxl_free. */
OXL_API oxl_status oxl_workspace_apply(oxl_workspace *workspace, const char *command, char **reply,
                                       oxl_error *err);
/* Ends the command that is under way, such as a run or `optimize` on an endless loop. A run is
 * paused, and an edit changes nothing. Another thread or a signal handler may call it. */
OXL_API void oxl_workspace_interrupt(oxl_workspace *workspace);
/* The command `weight`, with a copy of `values`. */
OXL_API oxl_status oxl_workspace_set_weight(oxl_workspace *workspace, const char *name,
                                            const oxl_tensor *values, oxl_error *err);
/* To inspect, compile or save before the next command. No later command changes a program. */
OXL_API const oxl_model *oxl_workspace_model(const oxl_workspace *workspace);

/* Writes the model as ONNX, and the side files that it needs, whole or not at all. */
OXL_API oxl_status oxl_save_model(const oxl_model *model, const char *path, oxl_error *err);
/* The model as ONNX with all its weights inside, for oxl_free. Past 2 GB only onnxlab reads it. */
OXL_API oxl_status oxl_encode_model(const oxl_model *model, uint8_t **bytes, size_t *size,
                                    oxl_error *err);

#ifdef __cplusplus
}
#endif

#endif
