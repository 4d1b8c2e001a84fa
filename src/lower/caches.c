/* Outputs that come back as inputs, and that a node only adds to, grow in place. */
#include "lower/lowering.h"

enum { LEAST_SPARE_ROOM = 32 };

static const oxl_cache *cache_of(const oxl_lowering *l, int input, int output) {
  const oxl_plan *plan = l->binding->plan;
  const oxl_plan_node *node = l->node;
  if (input >= node->node->input_count || output >= node->node->output_count) return NULL;
  int from = node->inputs[input], to = node->outputs[output];
  const oxl_cache *found = NULL;
  for (size_t i = 0; i < l->binding->caches.count; i++) {
    const oxl_cache *cache = &l->binding->caches.items[i];
    if (plan->outputs[cache->output] != to) continue;
    /* The room is private, so neither of its ends may be in use for anything else. */
    if (found || plan->inputs[cache->input] != from || plan->slots[from].output >= 0) return NULL;
    found = cache;
  }
  for (int i = 0; found && i < plan->output_count; i++)
    if (plan->outputs[i] == to && i != found->output) return NULL;
  return found;
}

static bool has_room(const oxl_cache *cache, const oxl_shape *shape) {
  bool fits = cache->is_in_room;
  for (int i = 0; fits && i < shape->rank; i++) fits = shape->dims[i] <= cache->kept.shape.dims[i];
  return fits;
}

oxl_view oxl_grow_in_place(oxl_lowering *l, int input, int output, int axis) {
  const oxl_cache *cache = cache_of(l, input, output);
  if (!cache || l->status != OXL_OK) return (oxl_view){0};
  oxl_slot_state *result = &l->slots[l->node->outputs[output]];
  oxl_view past = oxl_input(l, input), all = past;
  oxl_shape room = result->fact.shape;
  if (past.dtype == OXL_STRING || past.dtype != result->fact.dtype || past.shape.rank != room.rank)
    return (oxl_view){0};
  result->home = has_room(cache, &room) ? OXL_IN_OLD_ROOM : OXL_IN_NEW_ROOM;
  if (result->home == OXL_IN_NEW_ROOM) {
    if (room.dims[axis] > past.shape.dims[axis] && oxl_shape_count(&room))
      room.dims[axis] += room.dims[axis] / 2 + LEAST_SPARE_ROOM;
    all = oxl_region_view(l, past.dtype, &room, NULL);
    oxl_add_port(l,
                 (oxl_port){oxl_buffer_of(l, &all)->region, NULL, cache->output, all.dtype, room});
    oxl_copy_into(l, oxl_slice(all, axis, 0, past.shape.dims[axis], 1), past);
  }
  all.shape = result->fact.shape;
  return all;
}

void oxl_receive_caches(oxl_lowering *l) {
  for (size_t i = 0; i < l->binding->caches.count; i++) {
    const oxl_cache *cache = &l->binding->caches.items[i];
    int slot = l->binding->plan->inputs[cache->input];
    if (!cache->is_in_room) continue;
    oxl_view view = oxl_region_view(l, cache->kept.dtype, &cache->kept.shape, NULL);
    oxl_add_port(l, (oxl_port){oxl_buffer_of(l, &view)->region, l->slots[slot].given});
    view.shape = cache->filled;
    l->slots[slot].view = oxl_save_view(l, &view);
    l->slots[slot].given = NULL;
  }
}

oxl_home oxl_binding_home(const oxl_binding *binding, int output, oxl_shape *filled) {
  const oxl_slot_state *state = &binding->lowering->slots[binding->plan->outputs[output]];
  if (state->home != OXL_DENSE) *filled = state->fact.shape;
  return state->home;
}
