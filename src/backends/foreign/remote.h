/* The parent's side of a back end that runs in a child process: most of its adapter. */
#ifndef OXL_BACKENDS_FOREIGN_REMOTE_H
#define OXL_BACKENDS_FOREIGN_REMOTE_H

#include "backends/adapter.h"
#include "backends/foreign/runtime.h"

/* `who` names it in messages. This sets the back end's version and details. */
oxl_status oxl_remote_open(oxl_backend *backend, const char *who, oxl_error *err);
void oxl_remote_close(oxl_backend *backend);

/* Takes the next folder off a list such as PATH. NULL for one that is not absolute. */
const char *oxl_next_search_folder(oxl_arena *arena, const char **list);

/* The caller sets `weights`, `library` and `profiled`. */
oxl_status oxl_remote_prepare(oxl_prepared *prepared, const oxl_prepare_options *options,
                              oxl_load_order order, oxl_error *err);
void oxl_remote_release(oxl_prepared *prepared);
oxl_status oxl_remote_run(oxl_prepared *prepared, const oxl_named_datum *inputs, size_t input_count,
                          size_t runs, double *seconds, oxl_error *err);
/* Gives the path of the events, and that of the order. */
oxl_status oxl_remote_end_profile(oxl_prepared *prepared, const char **events, const char **model,
                                  oxl_error *err);

#endif
