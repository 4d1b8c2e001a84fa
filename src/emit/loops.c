/* Loop and Scan. A loop goes from state to state: the shapes that it carries, and those of the
 * values that its body's shapes depend on. Most loops have one state, or two. */
#include <inttypes.h>
#include <stddef.h>

#include "emit/explorer.h"
#include "ops/body.h"
#include "ops/scan_layout.h"

enum { TRIP_COUNT, CONDITION, FIRST_CARRIED };
enum { MOST_PLAIN_TRIPS = 65536, USUAL_STACK_BYTES = 64 << 20, UNEVEN = -1 };

/* A state's tensors: these two, what it carries, and then an item of each stack. */
enum { ITERATION, GOES_ON, OWN_TENSORS };

typedef struct {
  const oxl_routine *routine; /* NULL if no iteration can start from it. */
  int64_t *next;              /* A state for each exit, or UNEVEN. */
  int64_t earliest, latest;   /* The iterations at which it can be. */
  int64_t ways_in;
} loop_state;

typedef struct {
  oxl_unit *u, *body;
  oxl_assembly *a;
  oxl_site *site;
  const oxl_plan_node *node;
  const oxl_export *inputs;
  bool scans;
  oxl_scan_layout scan;
  int first_carried, carried, stacks, first_item; /* The last is among the body's outputs. */
  int64_t trips;                                  /* -1 if only the run can tell. */
  int64_t bound;
  bool is_cut; /* The bound keeps some state from going on. */
  oxl_tensor_lists keys, results;
  OXL_ARRAY(loop_state) states;
  oxl_tensor *work; /* Room for a state's tensors. */
} loop;

static size_t tensor_count(const loop *l) { return (size_t)(OWN_TENSORS + l->carried + l->stacks); }
static int64_t place_in_loop(const loop *l, size_t offset) {
  return OXL_PLACE(l->site->loop->region, offset);
}
static bool is_given(const loop *l, int input) {
  return oxl_node_input(l->node->node, input) != NULL;
}

static oxl_tensor scalar(loop *l, oxl_dtype dtype, oxl_shape shape, int64_t value) {
  void *data = oxl_arena_copy(&l->a->arena, &value, sizeof value);
  l->a->failed |= !data;
  return (oxl_tensor){dtype, shape, data};
}

/* In opset 8 all has a batch axis, which must be of size 1 here. */
static oxl_tensor input_of(const loop *l, int index) {
  oxl_tensor input = oxl_outline_of_slot(l->u, l->inputs[l->first_carried + index].slot);
  if (l->scan.batched) input.shape = oxl_shape_without(&input.shape, 0);
  return input;
}

static int axis_in(const oxl_attr *axes, int index, int rank) {
  int64_t axis = oxl_scan_item(axes, index);
  return (int)(axis < 0 ? axis + rank : axis);
}

static oxl_tensor slice_of(const loop *l, int index, int *axis) {
  oxl_tensor slice = input_of(l, l->carried + index);
  *axis = axis_in(l->scan.input_axes, index, slice.shape.rank);
  slice.shape = oxl_shape_without(&slice.shape, *axis);
  return slice;
}

static const oxl_argument *arguments_for(loop *l, int64_t number) {
  oxl_argument *arguments = oxl_new_arguments(l->u, l->body);
  const oxl_tensor *carried = l->keys.lists.items[number] + OWN_TENSORS;
  if (!arguments) return NULL;
  for (int i = 0; !l->scans && i < FIRST_CARRIED; i++) {
    oxl_shape shape = oxl_counter_shape(l->body->subplan->graph, i);
    arguments[i] = i == TRIP_COUNT
                       ? (oxl_argument){scalar(l, OXL_I64, shape, l->states.items[number].earliest),
                                        OXL_ON_COUNTERS, OXL_NO_SLOT}
                       : (oxl_argument){scalar(l, OXL_BOOL, shape, 1), OXL_ON_SHAPES, OXL_NO_SLOT};
  }
  if (number && !l->scans && !l->keys.lists.items[number][ITERATION].data)
    arguments[TRIP_COUNT].tensor.data = NULL;
  for (int i = 0; i < l->carried; i++)
    arguments[l->body->carried_input + i] = (oxl_argument){
        carried[i], OXL_ON_COUNTERS,
        number || l->scan.batched ? OXL_NO_SLOT : l->inputs[l->first_carried + i].slot};
  for (int i = 0, axis; i < l->scan.scanned; i++)
    arguments[l->carried + i] = (oxl_argument){slice_of(l, i, &axis), .outer_slot = OXL_NO_SLOT};
  return arguments;
}

/* ---- Finding the states ---- */

static int64_t state_of_work(loop *l, int64_t iteration) {
  int64_t number = oxl_number_tensors(l->a, &l->keys, l->work, tensor_count(l));
  if (number == (int64_t)l->states.count)
    OXL_ADD(l->a, &l->states, (loop_state){.earliest = iteration});
  return number;
}

static int64_t state_after(loop *l, int64_t number, const oxl_tensor *outputs) {
  const oxl_tensor *before = l->keys.lists.items[number] + OWN_TENSORS + l->carried;
  int64_t iteration = l->states.items[number].earliest + 1;
  oxl_tensor *work = l->work, *items = work + OWN_TENSORS + l->carried;
  /* Its type tells it from the first state, whose values come from outside. */
  work[ITERATION] = (oxl_tensor){OXL_I64};
  work[GOES_ON] = scalar(l, OXL_BOOL, (oxl_shape){0}, 1);
  if (!l->scans) {
    if (outputs[0].dtype != OXL_BOOL || oxl_tensor_count(&outputs[0]) != 1) return UNEVEN;
    work[GOES_ON].data = outputs[0].data;
    if (l->body->is_deciding[TRIP_COUNT] &&
        (!number || l->keys.lists.items[number][ITERATION].data))
      work[ITERATION] = scalar(l, OXL_I64, (oxl_shape){0}, iteration);
  }
  memcpy(work + OWN_TENSORS, outputs + l->body->carried_output, (size_t)l->carried * sizeof *work);
  for (int i = 0; i < l->stacks; i++) {
    items[i] = outputs[l->first_item + i];
    int rank = items[i].shape.rank + 1, axis = axis_in(l->scan.output_axes, i, rank);
    if (axis < 0 || axis >= rank || rank + l->scan.batched > OXL_MAX_RANK ||
        (number &&
         !oxl_binds_alike(&(oxl_datum){OXL_TENSOR, before[i]}, &(oxl_datum){OXL_TENSOR, items[i]})))
      return UNEVEN;
  }
  return state_of_work(l, iteration);
}

/* Once the first iteration has shown whether the body can break, and how much it stacks. */
static oxl_status choose_bound(loop *l, const oxl_routine *first) {
  oxl_explorer *e = l->u->explorer;
  bool breaks = false;
  size_t bytes = 1;
  for (int64_t k = 0; !l->scans && k < first->exit_count; k++) {
    breaks |= oxl_truth_of(&first->exits[k][0]) != 1;
    for (int i = 0; !k && i < l->stacks; i++)
      bytes += oxl_tensor_bytes(&first->exits[k][l->first_item + i]);
  }
  l->bound = l->scans ? -1
                      : oxl_given_bound(e, l->node->node, oxl_node_input(l->node->node, TRIP_COUNT),
                                        false);
  if (l->trips >= 0 && l->trips < INT64_MAX && !breaks) {
    l->bound = l->trips;
  } else if (l->bound < 0 && l->trips >= 0 && l->trips <= MOST_PLAIN_TRIPS) {
    l->bound = oxl_open_bound(e, l->trips);
  } else if (l->bound < 0) {
    oxl_tensor sample = {0};
    /* Asking can give an outer loop a state for each iteration, and so a bound of its own. */
    if (l->trips < 0 && (l->stacks || !l->u->outer))
      OXL_TRY(oxl_foresee_slot(l->u, l->inputs[TRIP_COUNT].slot, OXL_ON_SETTINGS, &sample));
    int64_t trips = sample.data ? oxl_tensor_int(&sample, 0) : 0;
    l->bound = oxl_min(OXL_USUAL_BOUND, (int64_t)(USUAL_STACK_BYTES / bytes) + 1);
    l->bound = oxl_open_bound(e, trips <= MOST_PLAIN_TRIPS ? oxl_max(l->bound, trips) : l->bound);
  }
  if (l->trips >= 0) l->bound = oxl_min(l->bound, l->trips);
  return OXL_OK;
}

static oxl_status find_states(loop *l) {
  oxl_explorer *e = l->u->explorer;
  int64_t work_before = e->work;
  for (int64_t number = 0; number < (int64_t)l->states.count; number++) {
    int64_t iteration = l->states.items[number].earliest;
    if (!oxl_truth_of(&l->keys.lists.items[number][GOES_ON]) || iteration == l->trips) continue;
    if (number && iteration >= l->bound) {
      l->is_cut = true;
      continue;
    }
    OXL_TRY(oxl_check_work(e, work_before, iteration, l->bound));
    const oxl_argument *arguments = arguments_for(l, number);
    const oxl_routine *routine;
    OXL_TRY(oxl_explorer_status(e));
    OXL_TRY(oxl_routine_for(l->body, arguments, &routine));
    if (!number) OXL_TRY(choose_bound(l, routine));
    int64_t *next = oxl_assembly_alloc(l->a, (size_t)routine->exit_count, sizeof *next);
    for (int64_t k = 0; !l->a->failed && k < routine->exit_count; k++)
      next[k] = state_after(l, number, routine->exits[k]);
    OXL_TRY(oxl_explorer_status(e));
    l->states.items[number].routine = routine;
    l->states.items[number].next = next;
    e->work += number > OXL_FEW_CASES ? routine->exit_count : 0;
  }
  return OXL_OK;
}

/* A state that no cycle leads to is taken after all that lead to it. Any other can come at any
 * time.
 */
static void find_latest(loop *l) {
  loop_state *states = l->states.items;
  int64_t *ready = oxl_assembly_alloc(l->a, l->states.count, sizeof *ready), count = 1;
  for (size_t i = 0; i < l->states.count; i++)
    for (int64_t k = 0; states[i].routine && k < states[i].routine->exit_count; k++)
      if (states[i].next[k] != UNEVEN) states[states[i].next[k]].ways_in++;
  while (ready && count) {
    const loop_state *state = &states[ready[--count]];
    for (int64_t k = 0; state->routine && k < state->routine->exit_count; k++) {
      if (state->next[k] == UNEVEN) continue;
      loop_state *next = &states[state->next[k]];
      next->latest = oxl_max(next->latest, state->latest + 1);
      if (!--next->ways_in) ready[count++] = state->next[k];
    }
  }
  for (size_t i = 0; i < l->states.count; i++)
    if (states[i].ways_in) states[i].latest = INT64_MAX;
}

/* ---- Writing them ---- */

static oxl_room *room_of_stack(const loop *l, int index) {
  return l->site->results[l->carried + index].room;
}

/* Moves the iteration's piece of `whole`, which has it `length` times along `axis`. */
static void write_slice(loop *l, const oxl_tensor *piece, int axis, int64_t length, bool backwards,
                        int64_t place, int64_t whole, bool stacks) {
  int64_t rows = oxl_shape_span(&piece->shape, 0, axis), bytes = (int64_t)oxl_tensor_bytes(piece);
  if (!bytes) return;
  bytes /= rows;
  if (backwards) whole += (length - 1) * bytes;
  int64_t step = backwards ? -bytes : bytes, state = place_in_loop(l, 0);
  if (stacks)
    OXL_WRITE(l->a, OXL_DO_SLICE, state, whole, place, bytes, rows, length * bytes, step, bytes, 0);
  else
    OXL_WRITE(l->a, OXL_DO_SLICE, state, place, whole, bytes, rows, bytes, 0, length * bytes, step);
}

static int64_t past_bound(const loop *l) {
  return oxl_add_message(l->a, ONNXLAB_PAST_BOUND,
                         "%.100s runs more often than its bound, %" PRId64,
                         oxl_node_label(l->node->node).text, l->bound);
}

static void write_iteration(loop *l, const loop_state *state) {
  oxl_assembly *a = l->a;
  if (!state->routine) {
    OXL_WRITE(a, OXL_DO_FAIL, past_bound(l));
    return;
  }
  if (l->stacks && l->bound != l->trips)
    OXL_WRITE(a, OXL_DO_PICK, place_in_loop(l, 0), sizeof(int64_t), 0, l->bound, past_bound(l));
  for (int i = 0, axis; i < l->scan.scanned; i++) {
    oxl_tensor slice = slice_of(l, i, &axis);
    oxl_room *room = l->site->pieces[l->stacks + i];
    oxl_need_room(room, oxl_tensor_bytes(&slice));
    write_slice(l, &slice, axis, l->trips, oxl_scan_item(l->scan.input_directions, i),
                OXL_PLACE(room->region, 0),
                oxl_place_of_export(l->u, &l->inputs[l->first_carried + l->carried + i]), false);
  }
  OXL_WRITE(a, OXL_DO_CALL, l->body->entry->id, state->routine->block);
  OXL_WRITE(a, OXL_DO_JUMP, l->site->tails->id, l->site->tails->count);
}

/* As the engine does for a loop that has not run. */
static oxl_status foresee_items(loop *l, oxl_tensor *items) {
  const oxl_argument *arguments = arguments_for(l, 0);
  int own = l->body->subplan->own_input_count, count = l->body->plan->input_count;
  oxl_fact *facts =
      oxl_assembly_alloc(l->a, (size_t)(own + l->first_item + l->stacks), sizeof *facts);
  oxl_datum *data = oxl_assembly_alloc(l->a, (size_t)count, sizeof *data);
  OXL_TRY(oxl_explorer_status(l->u->explorer));
  for (int i = 0; i < count; i++) {
    data[i] = oxl_datum_of(arguments[i].tensor);
    if (i < own) facts[i] = oxl_fact_of_datum(&data[i]);
  }
  OXL_TRY(oxl_foresee_subgraph(l->body->subplan->graph, facts, data + own, facts + own,
                               l->u->explorer->err));
  for (int i = 0; i < l->stacks; i++) {
    const oxl_fact *fact = &facts[own + l->first_item + i];
    items[i] = (oxl_tensor){fact->dtype, fact->shape.rank < 0 ? (oxl_shape){0} : fact->shape};
    int rank = items[i].shape.rank + 1, axis = axis_in(l->scan.output_axes, i, rank);
    if (!fact->dtype || axis < 0 || axis >= rank || rank + l->scan.batched > OXL_MAX_RANK)
      return OXL_BAD_MODEL;
  }
  return OXL_OK;
}

static int64_t number_results(loop *l, const oxl_tensor *carried, const oxl_tensor *items,
                              int64_t iterations) {
  for (int i = 0; i < l->carried + l->stacks; i++) {
    oxl_tensor *result = &l->work[i];
    *result = i < l->carried ? carried[i] : items[i - l->carried];
    result->data = NULL;
    if (i >= l->carried)
      result->shape = oxl_shape_with(
          &result->shape, axis_in(l->scan.output_axes, i - l->carried, result->shape.rank + 1),
          iterations);
    if (l->scan.batched) result->shape = oxl_shape_with(&result->shape, 0, 1);
  }
  return oxl_number_tensors(l->a, &l->results, l->work, (size_t)(l->carried + l->stacks));
}

static oxl_status write_end(loop *l, int64_t number, const oxl_block_family *next) {
  oxl_assembly *a = l->a;
  const loop_state *state = &l->states.items[number];
  const oxl_tensor *tensors = l->keys.lists.items[number],
                   *items = tensors + OWN_TENSORS + l->carried;
  int64_t least = state->earliest,
          most = l->stacks ? oxl_min(state->latest, number ? l->bound : 0) : state->latest;
  if (oxl_truth_of(&tensors[GOES_ON]) == 1 && l->trips >= 0) {
    least = l->trips == INT64_MAX ? INT64_MAX : oxl_max(least, l->trips);
    most = oxl_min(most, oxl_min(l->trips, INT64_MAX - 1));
  }
  if (!number && l->stacks && least <= most) {
    oxl_tensor *foreseen = oxl_assembly_alloc(a, (size_t)l->stacks, sizeof *foreseen);
    oxl_status status = foreseen ? foresee_items(l, foreseen) : OXL_NO_MEMORY;
    if (status == OXL_NO_MEMORY) return oxl_no_memory(l->u->explorer->err);
    if (status != OXL_OK) most = -1;
    items = foreseen;
  }
  if (least > most) {
    OXL_WRITE(a, OXL_DO_FAIL,
              oxl_add_message(a, ONNXLAB_BAD_INPUT, "%.100s has no results of a known type",
                              oxl_node_label(l->node->node).text));
    return OXL_OK;
  }
  if (!l->stacks) most = least;
  if (most - least >= l->u->explorer->most_work) return oxl_refuse_work(l->u->explorer);
  for (int i = 0; i < l->carried; i++)
    OXL_WRITE(a, OXL_DO_POINT, l->site->results[i].region,
              OXL_PLACE(l->body->first_input + l->body->carried_input + i, 0));
  if (least < most)
    OXL_WRITE(a, OXL_DO_PICK, place_in_loop(l, 0), sizeof(int64_t), least, most - least + 1,
              past_bound(l));
  OXL_WRITE(a, OXL_DO_JUMP, l->site->ends->id, l->site->ends->count);
  oxl_end_block(a, l->site->heads);
  for (int64_t iterations = least; iterations <= most; iterations++) {
    int64_t result = number_results(l, tensors + OWN_TENSORS, items, iterations);
    OXL_WRITE(a, OXL_DO_JUMP, next->id, next->count + result);
    oxl_end_block(a, l->site->ends);
  }
  l->u->explorer->work += most - least;
  return OXL_OK;
}

static void need_carried_room(loop *l, int index, const oxl_tensor *tensor) {
  oxl_room *room = l->site->results[index].room;
  oxl_need_room(room, oxl_tensor_bytes(tensor));
  oxl_need_room(room->twin, oxl_tensor_bytes(tensor));
}

static oxl_status write_tail(loop *l, const oxl_tensor *outputs, int64_t next, int64_t first_head) {
  oxl_assembly *a = l->a;
  const oxl_unit *body = l->body;
  for (int i = 0; i < l->carried; i++) {
    need_carried_room(l, i, &outputs[body->carried_output + i]);
    OXL_WRITE(a, OXL_DO_SWAP, body->first_input + body->carried_input + i,
              body->first_output + body->carried_output + i);
  }
  if (!l->scans)
    oxl_need_room(l->site->loop, offsetof(oxl_loop, goes_on) + oxl_tensor_bytes(outputs));
  for (int i = 0; i < l->stacks; i++) {
    const oxl_tensor *item = &outputs[l->first_item + i];
    oxl_need_room(l->site->pieces[i], oxl_tensor_bytes(item));
    if (next == UNEVEN) continue;
    if ((double)l->bound * (double)oxl_tensor_bytes(item) >= (double)OXL_MAX_ELEMENTS)
      return oxl_refuse_work(l->u->explorer);
    oxl_need_room(room_of_stack(l, i), (size_t)l->bound * oxl_tensor_bytes(item));
    write_slice(l, item, axis_in(l->scan.output_axes, i, item->shape.rank + 1), l->bound,
                oxl_scan_item(l->scan.output_directions, i),
                OXL_PLACE(l->site->pieces[i]->region, 0), OXL_PLACE(room_of_stack(l, i)->region, 0),
                true);
  }
  OXL_WRITE(a, OXL_DO_NEXT, place_in_loop(l, 0));
  if (next == UNEVEN)
    OXL_WRITE(a, OXL_DO_FAIL,
              oxl_add_message(a, ONNXLAB_BAD_INPUT,
                              "%.100s: its body's outputs do not have shapes that it can use",
                              oxl_node_label(l->node->node).text));
  else
    OXL_WRITE(a, OXL_DO_JUMP, l->site->heads->id, first_head + next);
  oxl_end_block(a, l->site->tails);
  return OXL_OK;
}

static oxl_status write_state(loop *l, int64_t number, int64_t first_head,
                              const oxl_block_family *next) {
  oxl_assembly *a = l->a;
  const loop_state *state = &l->states.items[number];
  OXL_WRITE(a, OXL_DO_WHILE, place_in_loop(l, 0), 0);
  size_t skipped_from = a->block.count;
  write_iteration(l, state);
  OXL_TRY(oxl_explorer_status(l->u->explorer));
  a->block.items[skipped_from - 1] = (int64_t)(a->block.count - skipped_from);
  OXL_TRY(write_end(l, number, next));
  if (a->block.count) oxl_end_block(a, l->site->heads);
  for (int64_t k = 0; state->routine && k < state->routine->exit_count; k++)
    OXL_TRY(write_tail(l, state->routine->exits[k], state->next[k], first_head));
  return OXL_OK;
}

static void write_start(loop *l, int64_t first_head) {
  oxl_assembly *a = l->a;
  const oxl_unit *body = l->body;
  int64_t goes_on = place_in_loop(l, offsetof(oxl_loop, goes_on));
  OXL_WRITE(a, OXL_DO_START, place_in_loop(l, 0), l->trips);
  if (l->trips < 0)
    oxl_write_copy(a, place_in_loop(l, offsetof(oxl_loop, trips)),
                   oxl_place_of_export(l->u, &l->inputs[TRIP_COUNT]), sizeof(int64_t));
  if (!l->scans) {
    if (is_given(l, CONDITION))
      oxl_write_copy(a, goes_on, oxl_place_of_export(l->u, &l->inputs[CONDITION]), 1);
    OXL_WRITE(a, OXL_DO_POINT, body->first_input + TRIP_COUNT, place_in_loop(l, 0));
    OXL_WRITE(a, OXL_DO_POINT, body->first_input + CONDITION,
              place_in_loop(l, offsetof(oxl_loop, yes)));
    OXL_WRITE(a, OXL_DO_POINT, body->first_output, goes_on);
  }
  oxl_point_at_captures(l->u, body);
  for (int i = 0; i < l->carried; i++) {
    const oxl_room *room = l->site->results[i].room;
    oxl_tensor first = input_of(l, i);
    need_carried_room(l, i, &first);
    oxl_write_copy(a, OXL_PLACE(room->region, 0),
                   oxl_place_of_export(l->u, &l->inputs[l->first_carried + i]),
                   oxl_tensor_bytes(&first));
    OXL_WRITE(a, OXL_DO_POINT, body->first_input + body->carried_input + i,
              OXL_PLACE(room->region, 0));
    OXL_WRITE(a, OXL_DO_POINT, body->first_output + body->carried_output + i,
              OXL_PLACE(room->twin->region, 0));
  }
  for (int i = 0; i < l->stacks + l->scan.scanned; i++)
    OXL_WRITE(a, OXL_DO_POINT,
              i < l->stacks ? body->first_output + l->first_item + i
                            : body->first_input + l->carried + i - l->stacks,
              OXL_PLACE(l->site->pieces[i]->region, 0));
  OXL_WRITE(a, OXL_DO_JUMP, l->site->heads->id, first_head);
}

/* Two rooms take turns for each carried value, and its result is whichever has it last. */
static void furnish_site(loop *l) {
  oxl_site *site = l->site;
  oxl_floor *floor = &l->u->floor;
  int index = oxl_node_index(l->u, l->node), pieces = l->stacks + l->scan.scanned;
  site->ends = oxl_new_family(l->a);
  site->loop = oxl_new_room(l->a, floor, index);
  oxl_need_room(site->loop, sizeof(oxl_loop));
  site->pieces = (oxl_room **)oxl_assembly_alloc(l->a, (size_t)pieces, sizeof(oxl_room *));
  for (int i = 0; site->pieces && i < pieces; i++)
    site->pieces[i] = oxl_new_room(l->a, floor, index);
  for (int i = 0; i < l->carried; i++) {
    site->results[i].room->twin = oxl_new_room(l->a, floor, index);
    site->results[i].region = l->a->region_count++;
  }
  l->body->is_body = true;
  l->body->carried_count = l->carried;
  if (l->scans) return;
  l->body->yes_input = CONDITION;
  l->body->carried_input = FIRST_CARRIED;
  l->body->condition = 0;
  l->body->carried_output = 1;
}

static oxl_status add_first_state(loop *l) {
  oxl_tensor trips = {0}, *goes_on = &l->work[GOES_ON];
  *goes_on = scalar(l, OXL_BOOL, (oxl_shape){0}, 1);
  l->trips = INT64_MAX;
  if (l->scan.batched &&
      (is_given(l, 0) || oxl_outline_of_slot(l->u, l->inputs[1].slot).shape.dims[0] != 1))
    return oxl_fail(
        l->u->explorer->err, OXL_UNSUPPORTED,
        "in opset 8 it can be compiled only for a batch of 1, and without sequence_lens");
  if (l->scans) {
    oxl_tensor first = input_of(l, l->carried);
    l->trips = first.shape.dims[axis_in(l->scan.input_axes, 0, first.shape.rank)];
  } else if (is_given(l, TRIP_COUNT)) {
    OXL_TRY(oxl_foresee_slot(l->u, l->inputs[TRIP_COUNT].slot, OXL_ON_SHAPES, &trips));
    l->trips = trips.data ? oxl_max(0, oxl_tensor_int(&trips, 0)) : -1;
  }
  if (!l->scans && is_given(l, CONDITION))
    OXL_TRY(oxl_foresee_slot(l->u, l->inputs[CONDITION].slot, OXL_ON_SHAPES, goes_on));
  for (int i = 0; i < l->carried; i++) l->work[OWN_TENSORS + i] = input_of(l, i);
  state_of_work(l, 0);
  return oxl_explorer_status(l->u->explorer);
}

static oxl_status write_loop(loop *l, const oxl_block_family *next) {
  oxl_explorer *e = l->u->explorer;
  if (!l->site->loop) furnish_site(l);
  OXL_TRY(oxl_explorer_status(e));
  OXL_TRY(add_first_state(l));
  OXL_TRY(find_states(l));
  find_latest(l);
  for (size_t i = 0; l->stacks && l->bound != l->trips && i < l->states.count; i++)
    l->is_cut |= l->states.items[i].latest > l->bound;
  if (l->is_cut)
    oxl_note_limit(e, l->node, l->bound, "%.120s runs at most %" PRId64 " times; --bound sets that",
                   oxl_node_label(l->node->node).text, l->bound);
  int64_t first_head = l->site->heads->count;
  for (int64_t number = 0; number < (int64_t)l->states.count; number++)
    OXL_TRY(write_state(l, number, first_head, next));
  write_start(l, first_head);
  return OXL_OK;
}

oxl_status oxl_write_loop(oxl_unit *u, oxl_site *site, bool scans, oxl_cases *cases) {
  const oxl_segment *segment = oxl_last_segment(u);
  const oxl_node *node = segment->node->node;
  loop l = {u, site->units[0], u->explorer->assembly, site, segment->node, segment->exports, scans};
  if (scans) l.scan = oxl_scan_layout_of(node);
  l.first_carried = scans ? l.scan.first : FIRST_CARRIED;
  l.carried = scans ? l.scan.states : (int)oxl_max(0, node->input_count - FIRST_CARRIED);
  l.stacks = node->output_count - l.carried;
  l.first_item = l.carried + !scans;
  l.work = oxl_alloc(tensor_count(&l), sizeof *l.work);
  oxl_status status = l.work ? write_loop(&l, cases->family) : oxl_no_memory(u->explorer->err);
  cases->count = (int64_t)l.results.lists.count;
  cases->results = oxl_keep_tensor_lists(l.a, &l.results);
  oxl_keep_tensor_lists(l.a, &l.keys);
  oxl_free(l.states.items);
  oxl_free(l.work);
  return status;
}
