/* Tells where each value lies in memory, and when, without any effect on the steps. */
#include <stdlib.h>

#include "lower/ahead.h"
#include "lower/lowering.h"

void oxl_note_value(oxl_lowering *l, int slot) {
  if (!l->binding->tells_whereabouts || slot == OXL_NO_SLOT || !l->node) return;
  const oxl_slot_state *state = &l->slots[slot];
  int count = l->node->node->output_count, index = count ? slot - l->node->outputs[0] : 0;
  /* A node's outputs mostly have slots in a row, and there may be thousands. */
  if (index < 0 || index >= count || l->node->outputs[index] != slot) index = 0;
  while (index < count && l->node->outputs[index] != slot) index++;
  if (index == count) return;
  oxl_whereabouts noted = {l->node->node->outputs[index], l->binding->steps.count,
                           l->binding->whereabouts.count, state->given};
  if (state->view) {
    noted.view = oxl_load_view(state->view);
  } else if (!state->given) {
    noted.view = (oxl_view){state->fact.dtype, .shape = state->fact.shape};
    oxl_make_dense(&noted.view);
    oxl_tensor known = {0};
    if (l->status == OXL_OK)
      l->status = oxl_settled_value(l->binding, slot, &l->arena, &known, l->err);
    noted.known = known.data;
  }
  if (!OXL_PUSH(&l->binding->whereabouts, noted)) oxl_lowering_no_memory(l);
}

/* False for a value that only ever exists inside a step. */
static bool locate(const oxl_lowering *l, oxl_whereabouts *w, size_t first_step) {
  if (w->given || w->known || !oxl_shape_count(&w->view.shape)) return true;
  const oxl_buffer *buffer = oxl_buffer_of(l, &w->view);
  if (buffer->steps_to_make > w->after_steps) w->after_steps = buffer->steps_to_make;
  if (buffer->recipe) {
    if (!buffer->redirected_to || !oxl_recipe_of(l, &w->view)) return false;
    oxl_view to = oxl_load_view(buffer->redirected_to);
    if (to.dtype != w->view.dtype) return false;
    w->view = to;
    buffer = oxl_buffer_of(l, &to);
  }
  if (buffer->is_fleeting) return false;
  if (buffer->region != OXL_REGION_ARENA || buffer->last_step == INT64_MAX) return true;
  /* Its memory serves others once its last step is done. */
  if (buffer->last_step < (int64_t)first_step)
    w->after_steps = first_step;
  else if (w->after_steps > (size_t)buffer->last_step + 1)
    w->after_steps = (size_t)buffer->last_step + 1;
  return true;
}

static int by_time(const void *a, const void *b) {
  const oxl_whereabouts *first = a, *second = b;
  if (first->after_steps != second->after_steps)
    return first->after_steps < second->after_steps ? -1 : 1;
  return (first->order > second->order) - (first->order < second->order);
}

void oxl_locate_values(oxl_lowering *l, oxl_segment *segment) {
  oxl_binding *binding = l->binding;
  size_t end = segment->first_value;
  for (size_t i = end; i < binding->whereabouts.count; i++)
    if (locate(l, &binding->whereabouts.items[i], segment->first_step))
      binding->whereabouts.items[end++] = binding->whereabouts.items[i];
  segment->end_value = binding->whereabouts.count = end;
  if (end > segment->first_value)
    qsort(binding->whereabouts.items + segment->first_value, end - segment->first_value,
          sizeof(oxl_whereabouts), by_time);
}

const void *oxl_first_element(const oxl_binding *binding, const oxl_whereabouts *w) {
  if (w->known || !oxl_shape_count(&w->view.shape)) return w->known;
  const oxl_buffer *buffer = oxl_buffer_of(binding->lowering, &w->view);
  return (const char *)binding->regions.items[buffer->region] + buffer->offset +
         (size_t)w->view.offset * oxl_dtype_size(w->view.dtype);
}
