/* Calling a list of hooks. */
#ifndef OXL_HOST_HOOKS_H
#define OXL_HOST_HOOKS_H

#include <pthread.h>

#include "formats/data_set.h"
#include "onnxlab/hooks.h"

typedef struct {
  oxl_hooks *items;
  size_t count, capacity;
  pthread_mutex_t turn;
} oxl_hook_list;

void oxl_hooks_begin(oxl_hook_list *list);
void oxl_hooks_end(oxl_hook_list *list); /* Closes each, the last first. */

oxl_status oxl_hooks_after_load(oxl_hook_list *list, const char *name, const oxl_model **model,
                                oxl_error *err);

/* `list` may be NULL in these three. */
bool oxl_hooks_see_batches(const oxl_hook_list *list);
/* Where a hook could write to the batch's inputs, they first become copies, which are added to the
 * empty `copies`. Free that after the run, also on failure. */
oxl_status oxl_hooks_before_batch(oxl_hook_list *list, oxl_mini_batch *batch, oxl_data_set *copies,
                                  oxl_error *err);
/* The caller owns the batch's outputs. Those that have storage become copies likewise, in place. */
oxl_status oxl_hooks_after_batch(oxl_hook_list *list, oxl_mini_batch *batch, oxl_error *err);

#endif
