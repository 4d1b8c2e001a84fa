/* Works out small values that binding does not follow, by running the nodes that make them. */
#include <stdlib.h>

#include "emit/explorer.h"
#include "engine/engine.h"
#include "passes/passes.h"

enum { MOST_ELEMENTS = 4096 };

/* The slots that a value is made from. */
typedef struct {
  int64_t trial; /* If not 0, some slots may be guessed. */
  OXL_ARRAY(int) pending, leaves, guessed, nodes;
} cone;

static bool can_foresee(oxl_unit *u, int slot, oxl_footing footing);

static bool is_known_argument(const oxl_unit *u, const oxl_argument *argument,
                              oxl_footing footing) {
  if (argument->footing > footing) return false;
  return argument->tensor.data || (argument->outer_slot != OXL_NO_SLOT &&
                                   can_foresee(u->outer, argument->outer_slot, footing));
}

static bool trace(oxl_unit *u, int sought, oxl_footing footing, cone *c) {
  oxl_assembly *a = u->explorer->assembly;
  int64_t visit = ++u->explorer->visits;
  OXL_ADD(a, &c->pending, sought);
  while (!a->failed && c->pending.count) {
    int slot = c->pending.items[--c->pending.count];
    if (slot == OXL_NO_SLOT || u->slots[slot].visit == visit) continue;
    struct oxl_slot_note *note = &u->slots[slot];
    const oxl_fact *fact = oxl_bound_fact(u->binding, slot);
    note->visit = visit;
    if (fact->dtype == OXL_STRING ||
        (slot != sought && oxl_shape_count(&fact->shape) > MOST_ELEMENTS))
      return false;
    if (oxl_is_settled(u->binding, slot) || (note->result && note->result->data) ||
        (note->input >= 0 && is_known_argument(u, &u->arguments[note->input], footing))) {
      OXL_ADD(a, &c->leaves, slot);
      continue;
    }
    if (c->trial && slot != sought && oxl_dtype_is_integer(fact->dtype) &&
        oxl_shape_count(&fact->shape) == 1 && !can_foresee(u, slot, footing)) {
      note->visit = visit;
      OXL_ADD(a, &c->guessed, slot);
      continue;
    }
    if (note->maker < 0) return false;
    const oxl_plan_node *node = &u->plan->nodes[note->maker];
    if (node->subplan_count || oxl_may_be_random(node->node)) return false;
    OXL_ADD(a, &c->nodes, note->maker);
    for (int i = 0; i < node->input_count; i++) OXL_ADD(a, &c->pending, node->inputs[i]);
  }
  return !a->failed;
}

static void free_cone(cone *c) {
  oxl_free(c->pending.items);
  oxl_free(c->leaves.items);
  oxl_free(c->guessed.items);
  oxl_free(c->nodes.items);
}

static bool can_foresee(oxl_unit *u, int slot, oxl_footing footing) {
  cone c = {0};
  bool can = trace(u, slot, footing, &c);
  free_cone(&c);
  return can;
}

static oxl_status keep_value(oxl_explorer *e, oxl_tensor *to, const oxl_tensor *from) {
  size_t bytes = oxl_tensor_bytes(from);
  *to = (oxl_tensor){from->dtype, from->shape, oxl_assembly_alloc(e->assembly, bytes + 1, 1)};
  if (to->data && bytes) memcpy(to->data, from->data, bytes);
  return oxl_explorer_status(e);
}

static oxl_status load_leaf(oxl_unit *u, int slot, oxl_footing footing) {
  oxl_explorer *e = u->explorer;
  struct oxl_slot_note *note = &u->slots[slot];
  const oxl_segment *segment = oxl_last_segment(u);
  int now = segment->stop == OXL_AT_END ? u->plan->node_count : oxl_node_index(u, segment->node);
  if (note->last_need < now) note->last_need = now;
  if (oxl_is_settled(u->binding, slot))
    return oxl_settled_value(u->binding, slot, &e->assembly->arena, &note->value, e->err);
  if (note->input < 0) {
    note->value = *note->result;
    return OXL_OK;
  }
  u->is_deciding[note->input] = true;
  return oxl_foresee_argument(u, &u->arguments[note->input], footing, &note->value);
}

static oxl_status run_node(oxl_unit *u, const oxl_plan_node *node) {
  oxl_explorer *e = u->explorer;
  size_t count = (size_t)node->node->output_count;
  const oxl_tensor **inputs =
      (const oxl_tensor **)oxl_alloc((size_t)node->input_count, sizeof *inputs);
  oxl_tensor *outputs = oxl_alloc(count, sizeof *outputs);
  for (int i = 0; inputs && i < node->input_count; i++)
    if (node->inputs[i] != OXL_NO_SLOT) inputs[i] = &u->slots[node->inputs[i]].value;
  oxl_status status = inputs && outputs
                          ? oxl_evaluate_node(&e->host, node->node, inputs, outputs, e->err)
                          : oxl_no_memory(e->err);
  for (size_t i = 0; outputs && i < count; i++) {
    if (status == OXL_OK && node->outputs[i] != OXL_NO_SLOT)
      status = keep_value(e, &u->slots[node->outputs[i]].value, &outputs[i]);
    oxl_tensor_release(&outputs[i]);
  }
  oxl_free((void *)inputs);
  oxl_free(outputs);
  e->work += u->entry->count > OXL_FEW_CASES ? 4 : 0;
  return status;
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static oxl_status work_out(oxl_unit *u, oxl_footing footing, cone *c) {
  for (size_t i = 0; i < c->leaves.count; i++) OXL_TRY(load_leaf(u, c->leaves.items[i], footing));
  for (size_t i = 0; i < c->guessed.count; i++) {
    oxl_tensor guess = oxl_outline_of_slot(u, c->guessed.items[i]);
    int64_t number = c->trial * (int64_t)(i + 1); /* Its first bytes serve a narrower type. */
    guess.data = &number;
    OXL_TRY(keep_value(u->explorer, &u->slots[c->guessed.items[i]].value, &guess));
  }
  if (c->nodes.count) qsort(c->nodes.items, c->nodes.count, sizeof(int), ascending);
  for (size_t i = 0; i < c->nodes.count; i++)
    OXL_TRY(run_node(u, &u->plan->nodes[c->nodes.items[i]]));
  return OXL_OK;
}

static oxl_status find_value(oxl_unit *u, int slot, oxl_footing footing, int64_t trial,
                             oxl_tensor *value) {
  cone c = {trial};
  oxl_status status = trace(u, slot, footing, &c) ? work_out(u, footing, &c) : OXL_NOT_KNOWN;
  free_cone(&c);
  *value = oxl_outline_of_slot(u, slot);
  if (status == OXL_OK) return keep_value(u->explorer, value, &u->slots[slot].value);
  /* A node that fails here fails in the run too, which tells why. */
  return status == OXL_NO_MEMORY ? status : oxl_explorer_status(u->explorer);
}

oxl_status oxl_foresee_slot(oxl_unit *u, int slot, oxl_footing footing, oxl_tensor *value) {
  return find_value(u, slot, footing, 0, value);
}

oxl_status oxl_guess_slot(oxl_unit *u, int slot, int64_t trial, oxl_tensor *value) {
  return find_value(u, slot, OXL_ON_COUNTERS, trial, value);
}

oxl_status oxl_foresee_argument(const oxl_unit *u, const oxl_argument *argument,
                                oxl_footing footing, oxl_tensor *value) {
  *value = argument->tensor;
  if (value->data || argument->outer_slot == OXL_NO_SLOT) return OXL_OK;
  return oxl_foresee_slot(u->outer, argument->outer_slot, footing, value);
}
