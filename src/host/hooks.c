#include "host/hooks.h"

typedef enum { AFTER_LOAD, BEFORE_BATCH, AFTER_BATCH } moment;

void oxl_hooks_begin(oxl_hook_list *list) {
  *list = (oxl_hook_list){0};
  pthread_mutexattr_t attributes; /* A hook may add a model, which calls hooks. */
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  pthread_mutex_init(&list->turn, &attributes);
  pthread_mutexattr_destroy(&attributes);
}

void oxl_hooks_end(oxl_hook_list *list) {
  for (size_t i = list->count; i-- > 0;)
    if (list->items[i].close) list->items[i].close(list->items[i].context);
  oxl_free(list->items);
  pthread_mutex_destroy(&list->turn);
}

static bool is_for(const oxl_hooks *hooks, moment when) {
  return when == AFTER_LOAD     ? hooks->after_load != NULL
         : when == BEFORE_BATCH ? hooks->before_batch != NULL
                                : hooks->after_batch != NULL;
}

static bool has_any(const oxl_hook_list *list, moment when) {
  for (size_t i = 0; list && i < list->count; i++)
    if (is_for(&list->items[i], when)) return true;
  return false;
}

bool oxl_hooks_see_batches(const oxl_hook_list *list) {
  return has_any(list, BEFORE_BATCH) || has_any(list, AFTER_BATCH);
}

/* Each gets a copy of `batch`, so that none can change its lists or counts. */
static oxl_status call_all(oxl_hook_list *list, moment when, const oxl_mini_batch *batch,
                           const oxl_model **model, oxl_error *err) {
  static const char *const names[] = {"after_load", "before_batch", "after_batch"};
  for (size_t i = 0; i < list->count; i++) {
    const oxl_hooks *h = &list->items[i];
    if (!is_for(h, when)) continue;
    oxl_mini_batch own = *batch;
    oxl_error_set(err, "it has failed");
    if (!h->is_thread_safe) pthread_mutex_lock(&list->turn);
    oxl_status status = when == AFTER_LOAD     ? h->after_load(h->context, own.model, model, err)
                        : when == BEFORE_BATCH ? h->before_batch(h->context, &own, err)
                                               : h->after_batch(h->context, &own, err);
    if (!h->is_thread_safe) pthread_mutex_unlock(&list->turn);
    if (status == OXL_OK && model && !*model)
      status = oxl_fail(err, OXL_BAD_USAGE, "it has left no model");
    if (status != OXL_OK) return oxl_context(err, status, "the hook %s", names[when]);
  }
  return OXL_OK;
}

oxl_status oxl_hooks_after_load(oxl_hook_list *list, const char *name, const oxl_model **model,
                                oxl_error *err) {
  return call_all(list, AFTER_LOAD, &(oxl_mini_batch){name}, model, err);
}

oxl_status oxl_hooks_before_batch(oxl_hook_list *list, oxl_mini_batch *batch, oxl_data_set *copies,
                                  oxl_error *err) {
  if (!has_any(list, BEFORE_BATCH)) return OXL_OK;
  for (size_t i = 0; i < batch->input_count; i++) {
    oxl_datum copy;
    OXL_TRY(oxl_datum_copy(&copy, &batch->inputs[i].datum, err));
    OXL_TRY(oxl_data_set_add(copies, batch->inputs[i].name, &copy, err));
  }
  batch->inputs = copies->items;
  return call_all(list, BEFORE_BATCH, batch, NULL, err);
}

oxl_status oxl_hooks_after_batch(oxl_hook_list *list, oxl_mini_batch *batch, oxl_error *err) {
  if (!has_any(list, AFTER_BATCH)) return OXL_OK;
  for (size_t i = 0; i < batch->output_count; i++) {
    oxl_datum *output = &batch->outputs[i].datum, copy;
    if (output->kind == OXL_TENSOR && !output->tensor.storage) continue;
    OXL_TRY(oxl_datum_copy(&copy, output, err));
    oxl_datum_release(output);
    *output = copy;
  }
  return call_all(list, AFTER_BATCH, batch, NULL, err);
}
