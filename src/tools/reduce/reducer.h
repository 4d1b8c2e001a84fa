/* What the files that reduce a model share. */
#ifndef OXL_TOOLS_REDUCE_REDUCER_H
#define OXL_TOOLS_REDUCE_REDUCER_H

#include "tools/reduce/reduce.h"

/* How one trial went. Starts as {0}; free the text. */
typedef struct {
  bool failed;
  oxl_label ending; /* "quit with status 3". It must stay the same. */
  oxl_text said;    /* It must stay much the same. */
  bool has_message; /* The user's text is in all that it said. */
} oxl_outcome;

/* failure.c */
/* If the side fails, on its back end or with the command, this fills in the result. */
oxl_status oxl_reduce_failure(const oxl_reduce_options *options, oxl_reduction *result, int side,
                              const oxl_data_set *inputs, bool *fails, oxl_error *err);

/* command.c */
/* Runs the user's command on the case in `folder`. */
oxl_status oxl_try_command(const oxl_reduce_options *options, const char *folder,
                           oxl_outcome *outcome, oxl_error *err);
bool oxl_command_mentions(const oxl_reduce_options *options, const char *placeholder);

/* case.c */
oxl_status oxl_write_case(const char *folder, const oxl_model *model, const oxl_model *reference,
                          const oxl_data_set *inputs, const oxl_data_set *outputs, oxl_error *err);

#endif
