/* Follows a graph through each case of each segment's end. Runs that come to the same state share
 * all that follows. */
#include "emit/build.h"
#include "emit/explorer.h"
#include "kernels/convert.h"

enum { MOST_TABLE_BYTES = 64 << 20, WORK_BEFORE_GUESSING = 20000 };

static oxl_status pack_now(__attribute__((unused)) void *runner, const oxl_job *job,
                           __attribute__((unused)) oxl_error *err) {
  for (int64_t task = 0; task < job->tasks; task++)
    job->kernel(job->params, job->operands, task, NULL);
  return OXL_OK;
}

static void note_slots(oxl_unit *u) {
  const oxl_plan *plan = u->plan;
  for (int i = 0; i < plan->slot_count; i++) u->slots[i] = (struct oxl_slot_note){-1, -1, -1};
  for (int i = 0; i < plan->input_count; i++) u->slots[plan->inputs[i]].input = i;
  for (int k = 0; k < plan->node_count; k++) {
    const oxl_plan_node *node = &plan->nodes[k];
    for (int i = 0; i < node->input_count; i++)
      if (node->inputs[i] != OXL_NO_SLOT) u->slots[node->inputs[i]].last_need = k;
    for (int i = 0; i < node->node->output_count; i++)
      if (node->outputs[i] != OXL_NO_SLOT) u->slots[node->outputs[i]].maker = k;
  }
  for (int i = 0; i < plan->output_count; i++) {
    int slot = plan->outputs[i], first = plan->slots[slot].output;
    if (u->outer) u->slots[slot].last_need = plan->node_count; /* An exit tells its shape. */
    u->same_output[i] = i == first ? -1 : u->same_output[first];
    if (i != first) u->same_output[first] = i;
  }
}

oxl_status oxl_unit_create(oxl_explorer *e, const oxl_plan *plan, oxl_unit *outer,
                           oxl_unit **unit) {
  oxl_assembly *a = e->assembly;
  oxl_unit *u = *unit = oxl_assembly_alloc(a, 1, sizeof *u);
  if (!u || !OXL_PUSH(&e->units, u)) return oxl_no_memory(e->err);
  *u = (oxl_unit){
      e,
      outer,
      plan,
      .first_input = a->region_count,
      .first_output = a->region_count + plan->input_count,
      .yes_input = -1,
      .condition = -1,
      .entry = oxl_new_family(a),
      .sites = (oxl_site **)oxl_assembly_alloc(a, (size_t)plan->node_count, sizeof(oxl_site *)),
      .is_deciding = oxl_assembly_alloc(a, (size_t)plan->input_count, sizeof(bool)),
      .slots = oxl_assembly_alloc(a, (size_t)plan->slot_count, sizeof *u->slots),
      .same_output = oxl_assembly_alloc(a, (size_t)plan->output_count, sizeof(int))};
  a->region_count += plan->input_count + plan->output_count;
  u->arena = oxl_new_room(a, &u->floor, -1);
  u->arena->last_node = plan->node_count;
  OXL_TRY(oxl_explorer_status(e));
  OXL_TRY(oxl_binding_create(plan, &u->binding, e->err));
  u->binding->run_now = pack_now;
  u->binding->instructions = &e->assembly->instructions;
  note_slots(u);
  return OXL_OK;
}

void oxl_explorer_free(oxl_explorer *e) {
  for (size_t i = 0; i < e->units.count; i++) {
    oxl_unit *u = e->units.items[i];
    oxl_binding_free(u->binding);
    oxl_free((void *)u->floor.rooms.items);
    oxl_map_free(&u->routines);
    oxl_map_free(&u->families);
    oxl_free(u->filled.items);
    oxl_free(u->regions.items);
  }
  oxl_free((void *)e->units.items);
  oxl_free(e->notes.items);
  oxl_map_free(&e->weights);
}

/* Frees the key. */
static void remember(oxl_assembly *a, oxl_map *map, oxl_text *key, const void *value) {
  void *kept = oxl_arena_copy(&a->arena, oxl_text_string(key), key->size);
  a->failed |= key->failed || !kept || !value || !oxl_map_put(map, kept, key->size, (void *)value);
  oxl_text_free(key);
}

static void *recall(const oxl_map *map, const oxl_text *key) {
  return key->failed ? NULL : oxl_map_get(map, oxl_text_string(key), key->size);
}

int64_t oxl_number_tensors(oxl_assembly *a, oxl_tensor_lists *known, const oxl_tensor *tensors,
                           size_t count) {
  oxl_text key = {0};
  for (size_t i = 0; i < count; i++) oxl_add_tensor_key(&key, &tensors[i]);
  const int64_t *found = recall(&known->numbers, &key);
  if (found) {
    oxl_text_free(&key);
    return *found;
  }
  int64_t number = (int64_t)known->lists.count;
  remember(a, &known->numbers, &key, oxl_arena_copy(&a->arena, &number, sizeof number));
  const oxl_tensor *kept = oxl_arena_copy(&a->arena, tensors, count * sizeof *tensors);
  a->failed |= !kept || !OXL_PUSH(&known->lists, kept);
  return number;
}

const oxl_tensor *const *oxl_keep_tensor_lists(oxl_assembly *a, oxl_tensor_lists *known) {
  const void *kept = oxl_arena_copy(&a->arena, (const void *)known->lists.items,
                                    known->lists.count * sizeof(oxl_tensor *));
  a->failed |= !kept;
  oxl_free((void *)known->lists.items);
  oxl_map_free(&known->numbers);
  return (const oxl_tensor *const *)kept;
}

/* A run passes each of these once at most, so the blocks of one are written in their order. */
oxl_block_family *oxl_next_family(oxl_unit *u) {
  oxl_assembly *a = u->explorer->assembly;
  const oxl_segment *last = oxl_last_segment(u), *first = last;
  while (first > u->binding->segments.items && first[-1].node == last->node) first--;
  int64_t where[] = {oxl_node_index(u, last->node), last - first};
  oxl_block_family *family = oxl_map_get(&u->families, where, sizeof where);
  if (family) return family;
  oxl_text key = {0};
  oxl_text_append(&key, where, sizeof where);
  family = oxl_new_family(a);
  remember(a, &u->families, &key, family);
  return family ? family : u->entry;
}

/* ---- One routine ---- */

typedef struct {
  oxl_cases cases;
  int64_t done, work_before;
  const oxl_words *ending; /* Of the block that leads here, if another can come to this state. */
} fork_in_road;

typedef struct {
  oxl_unit *u;
  OXL_ARRAY(fork_in_road) forks; /* One for each of the binding's segments. */
  int64_t wide_forks;            /* Those with more than one case. */
  oxl_map endings;               /* By state. */
  oxl_tensor_lists exits;
  oxl_tensor *outputs;
} walk;

static oxl_status write_dead_end(oxl_unit *u, oxl_status status) {
  oxl_explorer *e = u->explorer;
  if (status != OXL_BAD_SHAPE && status != OXL_BAD_INPUT && status != OXL_BAD_MODEL) return status;
  if (!*e->dead_end.message) e->dead_end = *e->err;
  const char *end = strstr(e->err->message, ": "); /* Of the node's label. */
  int length = end ? (int)(end - e->err->message) : 0;
  OXL_WRITE(e->assembly, OXL_DO_FAIL,
            oxl_add_message(e->assembly, ONNXLAB_BAD_INPUT,
                            "%.*s cannot take the shapes or values that this data leads to",
                            (int)oxl_min(length, 100), e->err->message));
  return OXL_OK;
}

static bool counts(const oxl_unit *u) {
  for (int i = 0; i < u->subplan->own_input_count; i++)
    if (u->is_deciding[i] && i != u->yes_input) return true;
  return false;
}

/* Working out one carried value can make another one matter. */
static oxl_status foresee_outputs(oxl_unit *u, oxl_tensor *outputs) {
  const int *slots = u->plan->outputs;
  for (int i = 0; i < u->plan->output_count; i++) {
    outputs[i] = oxl_outline_of_slot(u, slots[i]);
    if (!u->is_body && oxl_followed_count(oxl_bound_fact(u->binding, slots[i])) > 0)
      OXL_TRY(oxl_foresee_slot(u, slots[i], OXL_ON_SHAPES, &outputs[i]));
  }
  if (u->condition >= 0)
    OXL_TRY(oxl_foresee_slot(u, slots[u->condition], counts(u) ? OXL_ON_COUNTERS : OXL_ON_SHAPES,
                             &outputs[u->condition]));
  for (int i = 0; i < u->carried_count; i++) {
    oxl_tensor *carried = &outputs[u->carried_output + i];
    if (!u->is_deciding[u->carried_input + i] || carried->data) continue;
    OXL_TRY(oxl_foresee_slot(u, slots[u->carried_output + i], OXL_ON_COUNTERS, carried));
    if (carried->data) i = -1;
  }
  return OXL_OK;
}

static oxl_status write_exit(walk *w) {
  oxl_unit *u = w->u;
  oxl_assembly *a = u->explorer->assembly;
  size_t count = u->outer ? (size_t)u->plan->output_count : 0;
  bool is_last = true;
  for (size_t i = 0; i < w->forks.count; i++)
    is_last &= w->forks.items[i].done == w->forks.items[i].cases.count;
  if (u->outer) OXL_TRY(foresee_outputs(u, w->outputs));
  if (is_last || !w->exits.lists.count) OXL_TRY(oxl_note_peak(u->explorer, u->binding));
  int64_t number = oxl_number_tensors(a, &w->exits, w->outputs, count);
  OXL_WRITE(a, OXL_DO_RETURN, number);
  return OXL_OK;
}

/* What follows a node with subgraphs is written as blocks of its own, so this one waits. */
static oxl_status find_ending(oxl_unit *u, oxl_cases *cases, oxl_words *ending) {
  oxl_assembly *a = u->explorer->assembly;
  oxl_words block = a->block;
  oxl_remarks remarks = a->block_remarks;
  a->block = (oxl_words){0};
  a->block_remarks = (oxl_remarks){0};
  *cases = (oxl_cases){oxl_next_family(u)};
  const oxl_segment *segment = oxl_last_segment(u);
  oxl_status status =
      segment->stop == OXL_AT_READ ? oxl_write_reads(u, cases) : oxl_write_control(u, cases);
  ending->count = a->block.count;
  ending->items = oxl_arena_copy(&a->arena, a->block.items, a->block.count * sizeof(int64_t));
  a->failed |= !ending->items;
  oxl_free(a->block.items);
  oxl_free(a->block_remarks.items);
  a->block = block;
  a->block_remarks = remarks;
  if (status == OXL_OK) return oxl_explorer_status(u->explorer);
  return oxl_context(u->explorer->err, status, "%s", oxl_node_label(segment->node->node).text);
}

static oxl_status write_fork(walk *w) {
  oxl_unit *u = w->u;
  oxl_assembly *a = u->explorer->assembly;
  oxl_text key = {0};
  if (w->wide_forks) oxl_add_state_key(u, &key);
  const oxl_words *ending = w->wide_forks ? recall(&w->endings, &key) : NULL;
  oxl_text_free(&key);
  if (!ending) {
    fork_in_road fork = {.work_before = u->explorer->work};
    oxl_words *found = oxl_assembly_alloc(a, 1, sizeof *found);
    if (!found) return oxl_explorer_status(u->explorer);
    OXL_TRY(find_ending(u, &fork.cases, found));
    ending = found;
    if (w->wide_forks) fork.ending = found;
    w->wide_forks += fork.cases.count > 1;
    OXL_ADD(a, &w->forks, fork);
  }
  oxl_append_words(a, &a->block, ending->items, ending->count);
  return OXL_OK;
}

static oxl_status refuse_text(const oxl_unit *u, int first_node) {
  for (int k = first_node; k < oxl_next_node(u->binding); k++) {
    const oxl_plan_node *node = &u->plan->nodes[k];
    for (int i = 0; i < node->input_count + node->node->output_count; i++) {
      bool is_input = i < node->input_count;
      int slot = is_input ? node->inputs[i] : node->outputs[i - node->input_count];
      if (slot != OXL_NO_SLOT && oxl_bound_fact(u->binding, slot)->dtype == OXL_STRING)
        return oxl_fail(u->explorer->err, OXL_UNSUPPORTED,
                        "%s works on text, which a bundle cannot hold",
                        oxl_node_label(node->node).text);
    }
  }
  return OXL_OK;
}

static oxl_status write_block(walk *w, oxl_block_family *family, int64_t one_of) {
  oxl_unit *u = w->u;
  oxl_explorer *e = u->explorer;
  size_t first_region = u->binding->segments.count ? u->binding->regions.count : 0;
  int first_node = oxl_next_node(u->binding);
  bool is_one_of_many = family->count >= OXL_FEW_CASES;
  oxl_status status =
      oxl_bind_ahead(u->binding, oxl_max(one_of, is_one_of_many * (OXL_FEW_CASES + 1)), e->err);
  if (status != OXL_OK) {
    OXL_TRY(write_dead_end(u, status));
  } else {
    if (!is_one_of_many) OXL_TRY(refuse_text(u, first_node));
    oxl_write_segment(u, first_region, is_one_of_many);
    OXL_TRY(oxl_explorer_status(e));
    OXL_TRY(oxl_last_segment(u)->stop == OXL_AT_END ? write_exit(w) : write_fork(w));
  }
  if (is_one_of_many) e->work += 1 + oxl_next_node(u->binding) - first_node;
  oxl_end_block(e->assembly, family);
  return oxl_explorer_status(e);
}

static void enter_case(oxl_unit *u, const oxl_cases *cases, int64_t number) {
  oxl_segment *segment = oxl_last_segment(u);
  for (size_t i = 0; i < cases->digit_count; i++) {
    const struct oxl_digit *digit = &cases->digits[i];
    oxl_convert(digit->dtype, digit->element, OXL_I64,
                &(int64_t){number / digit->unit % digit->count}, 1);
  }
  for (int i = 0; i < segment->result_count; i++) {
    oxl_tensor result = cases->results ? cases->results[number][i] : cases->values[i];
    if (cases->results && segment->node->outputs[i] != OXL_NO_SLOT)
      u->slots[segment->node->outputs[i]].result = &cases->results[number][i];
    segment->results[i] = oxl_datum_of(result);
  }
}

oxl_status oxl_refuse_work(oxl_explorer *e) {
  e->is_too_much = true;
  return oxl_fail(
      e->err, OXL_OVER_LIMIT,
      "the sizes that depend on data come to too many cases; give them a lower --bound");
}

oxl_status oxl_check_work(oxl_explorer *e, int64_t work_before, int64_t done, int64_t count) {
  OXL_TRY(oxl_ask_to_go_on(e->options, e->err));
  int64_t spent = e->work - work_before;
  double to_come = spent > WORK_BEFORE_GUESSING && done > OXL_FEW_CASES
                       ? (double)spent / (double)done * (double)(count - done)
                       : 0;
  if ((double)e->work + to_come <= (double)e->most_work &&
      e->assembly->table_bytes <= MOST_TABLE_BYTES)
    return OXL_OK;
  return oxl_refuse_work(e);
}

static oxl_status follow_cases(walk *w) {
  oxl_unit *u = w->u;
  OXL_TRY(write_block(w, u->entry, 1));
  while (w->forks.count) {
    fork_in_road *fork = &w->forks.items[w->forks.count - 1];
    oxl_binding_truncate(u->binding, w->forks.count);
    if (fork->done < fork->cases.count) {
      oxl_status status =
          oxl_check_work(u->explorer, fork->work_before, fork->done, fork->cases.count);
      if (status != OXL_OK)
        return oxl_context(u->explorer->err, status, "%s",
                           oxl_node_label(oxl_last_segment(u)->node->node).text);
      enter_case(u, &fork->cases, fork->done++);
      OXL_TRY(write_block(w, fork->cases.family, fork->cases.count));
      continue;
    }
    if (fork->ending) { /* Only now is it known what the rest depends on. */
      oxl_text key = {0};
      oxl_add_state_key(u, &key);
      remember(u->explorer->assembly, &w->endings, &key, fork->ending);
    }
    w->wide_forks -= fork->cases.count > 1;
    w->forks.count--;
  }
  return OXL_OK;
}

static oxl_status add_arguments_key(oxl_unit *u, const oxl_argument *arguments, oxl_text *key) {
  for (int i = 0; u->outer && i < u->plan->input_count; i++) {
    oxl_tensor tensor = {arguments[i].tensor.dtype, arguments[i].tensor.shape};
    if (u->is_deciding[i]) OXL_TRY(oxl_foresee_argument(u, &arguments[i], OXL_ON_INPUTS, &tensor));
    oxl_add_tensor_key(key, &tensor);
  }
  return OXL_OK;
}

static oxl_status explore(oxl_unit *u, oxl_routine *routine) {
  oxl_assembly *a = u->explorer->assembly;
  oxl_binding_truncate(u->binding, 0);
  for (int i = 0; i < u->plan->input_count; i++) {
    const oxl_tensor *given = &u->arguments[i].tensor;
    u->binding->inputs[i] = oxl_datum_of((oxl_tensor){given->dtype, given->shape});
  }
  walk w = {u, .outputs = oxl_alloc((size_t)u->plan->output_count, sizeof(oxl_tensor))};
  routine->block = u->entry->count;
  oxl_status status = w.outputs ? follow_cases(&w) : oxl_no_memory(u->explorer->err);
  routine->exit_count = (int64_t)w.exits.lists.count;
  routine->exits = oxl_keep_tensor_lists(a, &w.exits);
  oxl_free(w.outputs);
  oxl_free(w.forks.items);
  oxl_map_free(&w.endings);
  return status;
}

oxl_status oxl_routine_for(oxl_unit *u, const oxl_argument *arguments,
                           const oxl_routine **routine) {
  oxl_assembly *a = u->explorer->assembly;
  oxl_text key = {0};
  u->arguments = arguments;
  oxl_status status = add_arguments_key(u, arguments, &key);
  *routine = recall(&u->routines, &key);
  if (status == OXL_OK && !*routine) {
    oxl_routine *made = oxl_assembly_alloc(a, 1, sizeof *made);
    status = made ? explore(u, made) : oxl_no_memory(u->explorer->err);
    key.size = 0; /* More of the arguments may have come to matter. */
    if (status == OXL_OK) status = add_arguments_key(u, arguments, &key);
    if (status == OXL_OK) remember(a, &u->routines, &key, made);
    *routine = made;
  }
  oxl_text_free(&key);
  return status == OXL_OK ? oxl_explorer_status(u->explorer) : status;
}
