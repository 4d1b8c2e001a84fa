#include "tools/reduce/shrink.h"

#include <string.h>

enum { MOST_TRIALS = 1000 };

typedef struct {
  bool *kept;
  size_t *left, count; /* Those that are kept, in order. */
  oxl_shrink_trial *trial;
  void *context;
  int trials;
} shrinker;

/* Leaves left[from..to) out, for good if the rest still fails. */
static oxl_status try_without(shrinker *s, size_t from, size_t to, bool *fails) {
  *fails = false;
  if (to - from == s->count || s->trials++ >= MOST_TRIALS) return OXL_OK;
  for (size_t i = from; i < to; i++) s->kept[s->left[i]] = false;
  oxl_status status = s->trial(s->context, s->kept, fails);
  *fails &= status == OXL_OK;
  for (size_t i = from; !*fails && i < to; i++) s->kept[s->left[i]] = true;
  if (!*fails) return status;
  memmove(s->left + from, s->left + to, (s->count - to) * sizeof *s->left);
  s->count -= to - from;
  return OXL_OK;
}

/* Bisects for the longest run at one end that is not needed. */
static oxl_status trim(shrinker *s, bool at_back) {
  for (size_t doubtful = s->count - 1; doubtful;) {
    size_t half = (doubtful + 1) / 2, from = at_back ? s->count - half : 0;
    bool fails;
    OXL_TRY(try_without(s, from, from + half, &fails));
    doubtful = fails ? doubtful - half : half - 1;
  }
  return OXL_OK;
}

static oxl_status drop_runs(shrinker *s, size_t size) {
  for (size_t to = s->count; to > 0;) {
    size_t from = to > size ? to - size : 0;
    bool fails;
    OXL_TRY(try_without(s, from, to, &fails));
    to = from;
  }
  return OXL_OK;
}

static oxl_status shrink(shrinker *s) {
  OXL_TRY(trim(s, true));
  OXL_TRY(trim(s, false));
  if (s->count <= 2) return OXL_OK;
  for (size_t size = s->count / 2; size > 1; size /= 2) OXL_TRY(drop_runs(s, size));
  for (size_t before = 0; before != s->count;) {
    before = s->count;
    OXL_TRY(drop_runs(s, 1));
  }
  return OXL_OK;
}

oxl_status oxl_shrink(bool *kept, size_t count, oxl_shrink_trial *trial, void *context,
                      oxl_error *err) {
  shrinker s = {kept, oxl_alloc(count + 1, sizeof(size_t)), 0, trial, context};
  if (!s.left) return oxl_no_memory(err);
  for (size_t i = 0; i < count; i++)
    if (kept[i]) s.left[s.count++] = i;
  oxl_status status = s.count ? shrink(&s) : OXL_OK;
  oxl_free(s.left);
  return status;
}
