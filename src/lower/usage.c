#include "lower/usage.h"

#include "lower/lowering.h"

const oxl_fact *oxl_bound_fact(const oxl_binding *binding, int slot) {
  const oxl_fact *constant = binding->plan->slots[slot].constant;
  return constant ? constant : &binding->lowering->slots[slot].fact;
}

size_t oxl_datum_bytes(const oxl_datum *datum) {
  size_t bytes = datum->kind == OXL_TENSOR ? oxl_tensor_bytes(&datum->tensor) : 0;
  for (size_t i = 0; i < datum->count; i++) bytes += oxl_datum_bytes(&datum->items[i]);
  return bytes;
}

/* The block of the buffer that a slot is a view of, or NULL. */
static oxl_block *block_of(const oxl_lowering *l, oxl_block *by_buffer, int slot) {
  if (slot == OXL_NO_SLOT || !l->slots[slot].view) return NULL;
  size_t buffer = (size_t)oxl_load_view(l->slots[slot].view).buffer;
  return buffer < l->buffers.count ? &by_buffer[buffer] : NULL;
}

/* A buffer is named after the first value in it; later ones are views of that. */
static void name_blocks(const oxl_lowering *l, oxl_block *const *of_output, oxl_block *by_buffer) {
  const oxl_plan *plan = l->binding->plan;
  for (int k = 0; k < plan->node_count; k++) {
    const oxl_plan_node *node = &plan->nodes[k];
    for (int i = 0; i < node->node->output_count; i++) {
      oxl_block *block = block_of(l, by_buffer, node->outputs[i]);
      if (block && !block->value) block->value = node->node->outputs[i];
      int output = block ? plan->slots[node->outputs[i]].output : -1;
      if (output >= 0 && of_output[output]) of_output[output]->value = node->node->outputs[i];
    }
  }
}

static void time_blocks(const oxl_binding *binding, const oxl_port *const *port_of_region,
                        size_t last_moment, oxl_block *by_buffer, oxl_block **of_output) {
  const oxl_lowering *l = binding->lowering;
  for (size_t i = 1; i < l->buffers.count; i++) {
    const oxl_buffer *buffer = &l->buffers.items[i];
    const oxl_port *port = port_of_region[buffer->region];
    if (!buffer->is_used || (buffer->region != OXL_REGION_ARENA && (!port || port->given)))
      continue;
    size_t last = port || buffer->last_moment > last_moment ? last_moment : buffer->last_moment;
    by_buffer[i] = (oxl_block){NULL, buffer->bytes, buffer->first_moment, last};
    if (port) of_output[port->output] = &by_buffer[i];
  }
}

static bool list_results(const oxl_binding *binding, size_t last_moment, oxl_block *by_buffer,
                         oxl_block_list *blocks) {
  bool fits = true;
  for (size_t s = 0; s < binding->segments.count; s++) {
    const oxl_segment *segment = &binding->segments.items[s];
    size_t moment = segment->end_step + s;
    for (int i = 0; i < segment->export_count; i++) {
      oxl_block *read = block_of(binding->lowering, by_buffer, segment->exports[i].slot);
      if (read && read->last_moment < moment) read->last_moment = moment;
    }
    for (int i = 0; segment->stop == OXL_AT_EVALUATE && i < segment->result_count; i++)
      fits &=
          OXL_PUSH(blocks, (oxl_block){segment->node->node->outputs[i],
                                       oxl_datum_bytes(&segment->results[i]), moment, last_moment});
  }
  return fits;
}

oxl_status oxl_list_blocks(const oxl_binding *binding, oxl_block_list *blocks, oxl_error *err) {
  const oxl_lowering *l = binding->lowering;
  if (!binding->segments.count) return OXL_OK;
  size_t last_moment = binding->steps.count + binding->segments.count - 1;
  oxl_block *by_buffer = oxl_alloc(l->buffers.count, sizeof *by_buffer);
  const oxl_port **ports = (const oxl_port **)oxl_alloc(binding->regions.count, sizeof *ports);
  oxl_block **of_output =
      (oxl_block **)oxl_alloc((size_t)binding->plan->output_count + 1, sizeof *of_output);
  bool fits = by_buffer && ports && of_output;
  if (fits) {
    for (size_t i = 0; i < binding->ports.count; i++)
      ports[binding->ports.items[i].region] = &binding->ports.items[i];
    time_blocks(binding, ports, last_moment, by_buffer, of_output);
    name_blocks(l, of_output, by_buffer);
    fits = list_results(binding, last_moment, by_buffer, blocks);
  }
  for (size_t i = 0; fits && i < l->buffers.count; i++)
    if (by_buffer[i].bytes) fits = OXL_PUSH(blocks, by_buffer[i]);
  oxl_free(by_buffer);
  oxl_free((void *)ports);
  oxl_free((void *)of_output);
  return fits ? OXL_OK : oxl_no_memory(err);
}
