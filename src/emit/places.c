/* From a binding's regions to a bundle's places. */
#include "emit/explorer.h"

static int position(const oxl_unit *u) {
  const oxl_segment *segment = oxl_last_segment(u);
  return segment->stop == OXL_AT_END ? u->plan->node_count : oxl_node_index(u, segment->node);
}

static struct oxl_region_note note_of_slot(const oxl_unit *u, int slot) {
  const struct oxl_slot_note *note = &u->slots[slot];
  if (note->input >= 0) return (struct oxl_region_note){OXL_PLACE(u->first_input + note->input, 0)};
  const oxl_plan_node *node = &u->plan->nodes[note->maker];
  int index = 0;
  while (node->outputs[index] != slot) index++;
  const struct oxl_result *result = &u->sites[note->maker]->results[index];
  return (struct oxl_region_note){OXL_PLACE(result->region, 0), result->room};
}

static int slot_of_datum(const oxl_unit *u, const oxl_datum *given) {
  const oxl_binding *binding = u->binding;
  size_t input = ((uintptr_t)given - (uintptr_t)binding->inputs) / sizeof *given;
  if (input < (size_t)u->plan->input_count) return u->plan->inputs[input];
  for (const oxl_segment *segment = oxl_last_segment(u);; segment--) {
    size_t result = ((uintptr_t)given - (uintptr_t)segment->results) / sizeof *given;
    if (result < (size_t)segment->result_count) return segment->node->outputs[result];
  }
}

static int64_t use(const oxl_unit *u, struct oxl_region_note note) {
  if (note.room && note.room->last_node < position(u)) note.room->last_node = position(u);
  return note.place;
}

/* A node that is bound again and again has one seed in all of those blocks. */
static int64_t place_of_seed(oxl_unit *u, const oxl_node *node) {
  oxl_assembly *a = u->explorer->assembly;
  int64_t key[] = {node ? (int64_t)node->id : -1, 0};
  const int64_t *found = oxl_map_get(&u->explorer->weights, key, sizeof *key);
  if (found) return found[1];
  OXL_ADD(a, &a->seeds, a->region_count);
  key[1] = OXL_PLACE(a->region_count++, 0);
  a->branches = true;
  void *kept = oxl_arena_copy(&a->arena, key, sizeof key);
  a->failed |= !kept || !oxl_map_put(&u->explorer->weights, kept, sizeof *key, kept);
  return key[1];
}

static int64_t place_of_constant(oxl_unit *u, const void *data, oxl_filled_region region) {
  oxl_assembly *a = u->explorer->assembly;
  int64_t key[] = {(int64_t)(uintptr_t)data, (int64_t)region.bytes, 0};
  const int64_t *found = oxl_map_get(&u->explorer->weights, key, 2 * sizeof *key);
  if (found && region.is_weight) return found[2];
  size_t before = a->weights.size;
  key[2] = OXL_PLACE(OXL_WEIGHTS, oxl_add_weights(a, data, region.bytes, true));
  /* Each case can have constants of its own, such as the taps of a Resize. */
  if (!region.is_weight && u->binding->segments.count > 1)
    a->table_bytes += a->weights.size - before;
  if (!region.is_weight) return key[2];
  void *kept = oxl_arena_copy(&a->arena, key, sizeof key);
  a->failed |= !kept || !oxl_map_put(&u->explorer->weights, kept, 2 * sizeof *key, kept);
  return key[2];
}

static int64_t place_of(oxl_unit *u, oxl_operand operand) {
  struct oxl_region_note *note = &u->regions.items[operand.region];
  const void *data = u->binding->regions.items[operand.region];
  if (note->place < 0)
    note->place = data ? place_of_constant(u, data, u->filled.items[operand.region]) : 0;
  /* The first element of an empty view may lie anywhere. */
  return note->place && operand.offset == (size_t)OXL_OFFSET_OF((uint64_t)operand.offset)
             ? use(u, *note) + (int64_t)operand.offset
             : note->place;
}

int64_t oxl_place_of_export(oxl_unit *u, const oxl_export *item) {
  return item->given ? use(u, note_of_slot(u, item->slot)) : place_of(u, item->place);
}

oxl_tensor oxl_outline_of_slot(const oxl_unit *u, int slot) {
  const oxl_fact *fact = oxl_bound_fact(u->binding, slot);
  return (oxl_tensor){fact->dtype, fact->shape};
}

static void widen_output(onnxlab_tensor *output, const oxl_tensor *tensor) {
  bool is_first = !output->type;
  output->varies |= !is_first && output->shape.rank != tensor->shape.rank;
  output->type = (int)tensor->dtype;
  output->shape.rank = oxl_max(output->shape.rank, tensor->shape.rank);
  for (int i = 0; i < tensor->shape.rank; i++) {
    output->varies |= !is_first && output->shape.dims[i] != tensor->shape.dims[i];
    output->shape.dims[i] = oxl_max(output->shape.dims[i], tensor->shape.dims[i]);
  }
  if (oxl_tensor_bytes(tensor) > output->bytes) output->bytes = oxl_tensor_bytes(tensor);
}

/* Gives every output that the slot is. */
static void deliver(oxl_unit *u, int slot, int64_t from) {
  oxl_assembly *a = u->explorer->assembly;
  oxl_tensor tensor = oxl_outline_of_slot(u, slot);
  for (int i = u->plan->slots[slot].output; i >= 0; i = u->same_output[i]) {
    int64_t to = OXL_PLACE(u->first_output + i, 0), words[1 + OXL_MAX_RANK] = {i};
    if (to != from) oxl_write_copy(a, to, from, oxl_tensor_bytes(&tensor));
    if (u->outer) continue;
    memcpy(words + 1, tensor.shape.dims, sizeof tensor.shape.dims);
    oxl_write_words(a, OXL_DO_SHAPE, words, 1 + (size_t)tensor.shape.rank);
    widen_output(&u->explorer->bundle->outputs[i], &tensor);
  }
}

static void pass_on(oxl_unit *u, const int *slots, int count) {
  for (int i = 0; i < count; i++)
    if (slots[i] != OXL_NO_SLOT && u->plan->slots[slots[i]].output >= 0)
      deliver(u, slots[i], use(u, note_of_slot(u, slots[i])));
}

static bool note_regions(oxl_unit *u, const oxl_segment *segment, size_t first) {
  const oxl_binding *binding = u->binding;
  size_t count = binding->regions.count;
  if (!OXL_RESERVE(&u->regions, count) || !OXL_RESERVE(&u->filled, count)) return false;
  struct oxl_region_note *notes = u->regions.items;
  for (size_t i = first; i < count; i++) notes[i] = (struct oxl_region_note){-1};
  notes[OXL_REGION_ARENA].place = OXL_PLACE(u->arena->region, 0);
  notes[OXL_REGION_FAULT].place = OXL_PLACE(OXL_FAULT, 0);
  oxl_describe_regions(binding, u->filled.items);
  for (size_t i = segment->first_port; i < segment->end_port; i++) {
    const oxl_port *port = &binding->ports.items[i];
    notes[port->region] =
        port->given ? note_of_slot(u, slot_of_datum(u, port->given))
                    : (struct oxl_region_note){OXL_PLACE(u->first_output + port->output, 0)};
  }
  oxl_need_room(u->arena, binding->arena_bytes);
  return true;
}

void oxl_write_segment(oxl_unit *u, size_t first_region, bool is_one_of_many) {
  oxl_assembly *a = u->explorer->assembly;
  const oxl_binding *binding = u->binding;
  const oxl_segment *segment = oxl_last_segment(u);
  a->failed |= !note_regions(u, segment, first_region);
  if (a->failed) return;
  if (binding->segments.count == 1)
    pass_on(u, u->plan->inputs, u->plan->input_count);
  else if (segment[-1].stop == OXL_AT_EVALUATE)
    pass_on(u, segment[-1].node->outputs, segment[-1].result_count);
  for (size_t i = segment->first_step; i < segment->end_step; i++) {
    const oxl_step *step = &binding->steps.items[i];
    int64_t places[OXL_MAX_OPERANDS];
    for (int k = 0; k < step->operand_count; k++) {
      int region = step->operands[k].region;
      bool is_seed = binding->regions.items[region] && u->filled.items[region].is_variable;
      places[k] = is_seed ? place_of_seed(u, step->nodes[0]) : place_of(u, step->operands[k]);
    }
    oxl_write_step(a, step, places, is_one_of_many);
  }
  for (size_t i = segment->first_port; i < segment->end_port; i++) {
    const oxl_port *port = &binding->ports.items[i];
    if (!port->given)
      deliver(u, u->plan->outputs[port->output], u->regions.items[port->region].place);
  }
}

/* ---- Keys ---- */

static void add_word(oxl_text *key, int64_t word) { oxl_text_append(key, &word, sizeof word); }

void oxl_add_tensor_key(oxl_text *key, const oxl_tensor *tensor) {
  add_word(key, (int64_t)tensor->dtype << 16 | tensor->shape.rank << 1 | (tensor->data != NULL));
  oxl_text_append(key, tensor->shape.dims, (size_t)tensor->shape.rank * sizeof(int64_t));
  if (tensor->data) oxl_text_append(key, tensor->data, oxl_tensor_bytes(tensor));
}

static void add_slot_key(oxl_unit *u, int slot, bool has_data, oxl_text *key) {
  const oxl_fact *fact = oxl_bound_fact(u->binding, slot);
  oxl_tensor outline = {fact->dtype, fact->shape, fact->tensor ? fact->tensor->data : NULL};
  oxl_add_tensor_key(key, &outline);
  add_word(key, (int64_t)(uintptr_t)fact->weight | (fact->elements != NULL));
  if (fact->elements)
    oxl_text_append(key, fact->elements, (size_t)oxl_followed_count(fact) * sizeof(oxl_dim));
  if (u->slots[slot].result) oxl_add_tensor_key(key, u->slots[slot].result);
  oxl_slot_layout layout = oxl_layout_of_slot(u->binding, slot);
  add_word(key, has_data && layout.has_view);
  if (!has_data || !layout.has_view) return;
  add_word(key, place_of(u, layout.place));
  add_word(key, (int64_t)layout.buffer_bytes);
  add_word(key, layout.view.offset);
  oxl_text_append(key, layout.view.strides, (size_t)fact->shape.rank * sizeof(int64_t));
}

void oxl_add_state_key(oxl_unit *u, oxl_text *key) {
  const oxl_segment *segment = oxl_last_segment(u);
  int node = position(u), next = oxl_next_node(u->binding);
  int made = segment->stop == OXL_AT_EVALUATE ? node : next;
  add_word(key, oxl_next_family(u)->id);
  for (int i = 0; i < segment->export_count; i++)
    add_word(key, oxl_place_of_export(u, &segment->exports[i]));
  for (int slot = 0; slot < u->plan->slot_count; slot++) {
    const struct oxl_slot_note *note = &u->slots[slot];
    if (u->plan->slots[slot].constant || note->maker >= made) continue;
    bool is_counted = note->maker == node;
    if (is_counted || note->last_need >= made)
      add_slot_key(u, slot, is_counted || u->plan->slots[slot].last_use >= next, key);
  }
}
