/* An open model with its facts, inputs and last run, driven by lines of the command language
 * (docs/workbench.md lists the commands). It knows nothing of how the lines reach it. */
#ifndef OXL_WORKSPACE_WORKSPACE_H
#define OXL_WORKSPACE_WORKSPACE_H

#include "backends/backend.h"
#include "formats/data_set.h"
#include "onnxlab/edit.h"
#include "workspace/reply.h"

bool oxl_workspace_has_unsaved_edits(const oxl_workspace *workspace);

/* Offers the contents of a tensor file as an input's sample, and selects it. */
oxl_status oxl_workspace_add_sample(oxl_workspace *workspace, const char *input,
                                    const char *file_name, oxl_bytes contents, oxl_error *err);

/* For the runs that follow. The data fit the inputs; `detail` tells where they are from. */
oxl_status oxl_workspace_give_inputs(oxl_workspace *workspace, const oxl_data_set *inputs,
                                     const char *detail, oxl_error *err);
oxl_status oxl_workspace_choose_backend(oxl_workspace *workspace,
                                        const oxl_backend_options *options, oxl_error *err);

/* `attachment` is the file that `input ... upload` reads. Free the reply, even on failure.
 * Thread-safe: commands take turns, but others go on while `run` is computing. */
oxl_status oxl_workspace_execute(oxl_workspace *workspace, oxl_bytes line, oxl_bytes attachment,
                                 oxl_reply *reply, oxl_error *err);
/* The same for a transport. A request is a line, then optionally a newline and the attachment.
 * The answer is an encoded reply, with an "error" field if the command failed. */
void oxl_workspace_answer(oxl_workspace *workspace, oxl_bytes request, oxl_text *answer);

/* From low to high: the cells between the bars that start the lines of a reply with isHeatMap. */
#define OXL_HEAT_SHADES " .:-=+*#%@"

/* Stops a run in progress and any later one, so that the workspace can be closed soon. */
void oxl_workspace_wind_down(oxl_workspace *workspace);

#endif
