/* The key and value caches of a batch whose sequences differ in length. */
#include <string.h>

#include "kernels/attention.h"

OXL_KERNEL(cache_spans) {
  const oxl_cache_spans_params *p = params;
  int64_t *starts = operands[0], *lengths = operands[1];
  const int32_t *lasts = operands[2], *counts = operands[3];
  (void)task;
  for (int64_t i = 0; i < p->batch; i++) {
    lengths[i] = (int64_t)lasts[i] + 1;
    int64_t count = counts ? counts[i] : p->longest == p->queries ? lengths[i] : p->queries;
    starts[i] = lengths[i] - count;
    int64_t past = p->new_tokens ? starts[i] : lengths[i];
    if (count < 0 || count > p->queries || starts[i] < 0 || lengths[i] > p->longest ||
        past > oxl_min(p->past_room, p->room - p->new_tokens))
      oxl_raise_fault(operands[4], lasts[i]);
  }
}

OXL_KERNEL(cache_append) {
  const oxl_cache_append_params *p = params;
  const int64_t *starts = operands[3], size = p->token_bytes;
  for (int64_t i = oxl_split_begin(p->items, task); i < oxl_split_end(p->items, task); i++) {
    int64_t batch = i / p->heads, start = starts[batch], end = start + p->tokens;
    char *to = (char *)operands[0] + i * p->head_bytes;
    const char *fresh = (char *)operands[2] + batch * p->fresh.batch + i % p->heads * p->fresh.head;
    if (start && !p->in_place)
      memcpy(to, (char *)operands[1] + i * p->past_room * size, (size_t)(start * size));
    for (int64_t token = 0; token < p->tokens; token++)
      memcpy(to + (start + token) * size, fresh + token * p->fresh.token, (size_t)size);
    if (p->in_place) end = oxl_max(end, p->past_room);
    memset(to + end * size, 0, (size_t)((p->room - end) * size));
  }
}
