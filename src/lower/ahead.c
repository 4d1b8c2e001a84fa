#include "lower/ahead.h"

#include "base/cpu.h"
#include "kernels/convert.h"
#include "lower/lowering.h"
#include "lower/usage.h"

/* Shares of work are rounded, so they do not follow a size regularly. */
enum { MOST_THREADED_CASES = 4096 };

oxl_status oxl_bind_ahead(oxl_binding *binding, int64_t one_of, oxl_error *err) {
  oxl_lowering *l = binding->lowering;
  if (!l->binding->segments.count && !oxl_isa_is_available(l->packing_isa))
    l->packing_isa = OXL_ISA_PORTABLE;
  l->rounds_sizes = one_of > OXL_FEW_CASES;
  l->target.threads = one_of > MOST_THREADED_CASES ? 1 : binding->plan->target.threads;
  return oxl_try_segment(binding, err);
}

void oxl_describe_regions(const oxl_binding *binding, oxl_filled_region *regions) {
  const oxl_lowering *l = binding->lowering;
  for (size_t i = l->first_buffer; i < l->buffers.count; i++) {
    const oxl_buffer *buffer = &l->buffers.items[i];
    if (buffer->region >= OXL_FIXED_REGIONS && binding->regions.items[buffer->region])
      regions[buffer->region] = (oxl_filled_region){
          buffer->bytes, buffer->is_weight || buffer->is_derived, !buffer->data};
  }
}

oxl_slot_layout oxl_layout_of_slot(const oxl_binding *binding, int slot) {
  const oxl_slot_state *state = &binding->lowering->slots[slot];
  oxl_slot_layout layout = {state->given, state->view != NULL};
  if (!state->view) return layout;
  layout.view = oxl_load_view(state->view);
  const oxl_buffer *buffer = oxl_buffer_of(binding->lowering, &layout.view);
  layout.place = (oxl_operand){buffer->region, buffer->offset};
  layout.buffer_bytes = buffer->bytes;
  return layout;
}

bool oxl_is_settled(const oxl_binding *binding, int slot) {
  return oxl_holds_its_value(oxl_bound_fact(binding, slot));
}

oxl_status oxl_settled_value(const oxl_binding *binding, int slot, oxl_arena *arena,
                             oxl_tensor *value, oxl_error *err) {
  const oxl_fact *fact = oxl_bound_fact(binding, slot);
  const oxl_tensor *stored = fact->tensor;
  if (fact->weight) OXL_TRY(oxl_weight_tensor(fact->weight, &stored, err));
  int64_t count = oxl_shape_count(&fact->shape);
  void *data = stored ? stored->data
                      : oxl_arena_alloc(arena, (size_t)count + 1, oxl_dtype_size(fact->dtype));
  if (!stored && !data) return oxl_no_memory(err);
  if (!stored && count) oxl_convert(fact->dtype, data, OXL_I64, fact->elements, count);
  *value = (oxl_tensor){fact->dtype, fact->shape, data};
  return OXL_OK;
}
