#include "engine/feedback.h"

#include "engine/watch.h"

oxl_datum oxl_cached_input(const oxl_cache *cache) {
  oxl_tensor tensor = cache->kept;
  tensor.shape = cache->filled;
  return tensor.storage ? oxl_datum_of(tensor) : (oxl_datum){0};
}

void oxl_note_rooms(oxl_binding *binding) {
  for (size_t i = 0; i < binding->caches.count; i++) {
    oxl_cache *cache = &binding->caches.items[i];
    bool in_room =
        cache->is_roomy && binding->inputs[cache->input].tensor.storage == cache->kept.storage;
    if (in_room != cache->is_in_room) oxl_binding_truncate(binding, 0);
    cache->is_in_room = in_room;
  }
}

/* Gives whether the next run needs another binding, whatever its shapes. */
static bool take(oxl_cache *cache, oxl_home home, oxl_tensor *made) {
  if (home == OXL_IN_OLD_ROOM) return false;
  oxl_tensor_release(&cache->kept);
  cache->kept = *made;
  cache->is_roomy = home == OXL_IN_NEW_ROOM;
  return cache->is_roomy;
}

oxl_status oxl_keep_caches(oxl_binding *binding, oxl_datum *outputs, oxl_error *err) {
  const oxl_plan *plan = binding->plan;
  bool moved = false;
  for (size_t i = 0; i < binding->caches.count; i++) {
    oxl_cache *cache = &binding->caches.items[i];
    oxl_datum *output = &outputs[plan->slots[plan->outputs[cache->output]].output];
    oxl_shape filled = output->tensor.shape;
    oxl_home home = oxl_binding_home(binding, cache->output, &filled);
    oxl_tensor made = {0};
    if (home == OXL_DENSE && output->kind != OXL_TENSOR)
      return oxl_fail(err, OXL_UNSUPPORTED, "only tensors can be fed back");
    if (home != OXL_IN_OLD_ROOM) OXL_TRY(oxl_tensor_keep(&made, &output->tensor, err));
    if (home != OXL_DENSE) oxl_datum_release(output);
    moved |= take(cache, home, &made);
    cache->filled = filled;
  }
  if (moved) oxl_binding_truncate(binding, 0);
  return OXL_OK;
}

oxl_status oxl_copy_cache(const oxl_cache *cache, oxl_tensor *copy, oxl_error *err) {
  if (!cache->is_roomy) return oxl_tensor_keep(copy, &cache->kept, err);
  oxl_view room = {.shape = cache->kept.shape};
  oxl_make_dense(&room);
  oxl_sighting seen = {.datum = oxl_cached_input(cache), .strides = room.strides};
  seen.datum.tensor.storage = NULL;
  oxl_datum dense;
  OXL_TRY(oxl_sighting_keep(&dense, &seen, OXL_NO_DTYPE, err));
  *copy = dense.tensor;
  return OXL_OK;
}
