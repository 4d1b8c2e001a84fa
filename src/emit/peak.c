/* Which values the workspace holds when it is fullest. */
#include <stdlib.h>

#include "emit/explorer.h"

static int largest_first(const void *left, const void *right) {
  const oxl_peak_value *a = left, *b = right;
  if (a->bytes != b->bytes) return a->bytes < b->bytes ? 1 : -1;
  return strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static const char *kept_text(oxl_explorer *e, const char *text) {
  const char *kept = oxl_arena_text(&e->bundle->arena, text);
  e->assembly->failed |= !kept;
  return kept;
}

static const oxl_node *node_at(const oxl_binding *binding, size_t moment) {
  for (size_t s = 0; s < binding->segments.count; s++) {
    const oxl_segment *segment = &binding->segments.items[s];
    if (moment - s < segment->end_step) {
      const oxl_step *step = &binding->steps.items[moment - s];
      return step->node_count ? step->nodes[0] : NULL;
    }
    if (moment - s == segment->end_step) return segment->node ? segment->node->node : NULL;
  }
  return NULL;
}

static void list_peak(oxl_explorer *e, const oxl_binding *binding, const oxl_block_list *blocks,
                      size_t moment) {
  oxl_bundle *bundle = e->bundle;
  bundle->peak.count = 0;
  size_t unnamed = 0;
  for (const oxl_block *b = blocks->items; b < blocks->items + blocks->count; b++) {
    if (!b->bytes || b->first_moment > moment || moment > b->last_moment) continue;
    if (b->value)
      OXL_ADD(e->assembly, &bundle->peak, (oxl_peak_value){kept_text(e, b->value->name), b->bytes});
    else
      unnamed += b->bytes;
  }
  if (unnamed) OXL_ADD(e->assembly, &bundle->peak, (oxl_peak_value){NULL, unnamed});
  if (bundle->peak.count)
    qsort(bundle->peak.items, bundle->peak.count, sizeof(oxl_peak_value), largest_first);
  const oxl_node *node = node_at(binding, moment);
  bundle->peak_node = node ? kept_text(e, oxl_node_label(node).text) : NULL;
}

oxl_status oxl_note_peak(oxl_explorer *e, const oxl_binding *binding) {
  size_t moments = binding->steps.count + binding->segments.count, peak = 0;
  int64_t *changes = oxl_alloc(moments + 1, sizeof *changes), live = 0, most = 0;
  oxl_block_list blocks = {0};
  oxl_status status = changes ? oxl_list_blocks(binding, &blocks, e->err) : oxl_no_memory(e->err);
  for (size_t i = 0; status == OXL_OK && i < blocks.count; i++) {
    oxl_block *b = &blocks.items[i];
    if (b->value && !b->value->graph->owner && oxl_value_is_output(b->value))
      b->bytes = 0; /* The caller has its memory. */
    changes[b->first_moment] += (int64_t)b->bytes;
    changes[b->last_moment + 1] -= (int64_t)b->bytes;
  }
  for (size_t moment = 0; status == OXL_OK && moment < moments; moment++) {
    live += changes[moment];
    if (live <= most) continue;
    most = live;
    peak = moment;
  }
  if (most > e->peak_bytes) {
    e->peak_bytes = most;
    list_peak(e, binding, &blocks, peak);
  }
  oxl_free(changes);
  oxl_free(blocks.items);
  return status;
}
