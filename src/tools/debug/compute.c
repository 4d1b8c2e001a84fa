/* Computes a node from the values that are kept, and first whatever it needs that is not. */
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "tools/debug/core.h"
#include "tools/statistics.h"

static bool is_at_hand(const oxl_cell *cell) {
  return cell->kept || cell->absent || cell->value->initializer;
}

/* ---- Computing again ---- */

typedef struct {
  oxl_cell *cell;
  int maker;
  const oxl_stage *stage;
  int held; /* How many of its reads. */
} task;
typedef OXL_ARRAY(task) task_list;

static oxl_status add_task(oxl_debugger *d, oxl_cell *cell, task_list *tasks) {
  int maker = oxl_note_of(d, cell->value)->maker;
  if (maker < 0)
    return oxl_fail(d->err, OXL_NOT_KNOWN, "the run has no data for the input '%.200s'; run again",
                    cell->value->name);
  if (!OXL_PUSH(tasks, (task){cell, maker})) return oxl_no_memory(d->err);
  cell->wanted = true;
  return OXL_OK;
}

static oxl_status plan_tasks(oxl_debugger *d, oxl_frame *home, task_list *tasks) {
  for (size_t i = 0; i < tasks->count; i++) {
    const oxl_stage *stage;
    OXL_TRY(oxl_stage_at(d, home, tasks->items[i].maker, &stage));
    tasks->items[i].stage = stage;
    if (!home->parent && d->whole.gives && d->whole.gives[tasks->items[i].cell->value->id])
      continue;
    for (int k = 0; k < stage->read_count; k++) {
      oxl_cell *read;
      oxl_status status = oxl_cell_for(d, home, stage->reads[k], &read);
      if (status != OXL_OK)
        return oxl_context(d->err, status, "%s", oxl_node_label(stage->node).text);
      read->holds++;
      tasks->items[i].held++;
      if (read->frame == home && !is_at_hand(read) && !read->wanted)
        OXL_TRY(add_task(d, read, tasks));
    }
  }
  return OXL_OK;
}

static int by_maker(const void *a, const void *b) {
  return ((const task *)a)->maker - ((const task *)b)->maker;
}

/* Each value on the way is held until its last reader has run, so each is computed once. */
static oxl_status recompute(oxl_debugger *d, oxl_frame *home, oxl_cell *cell) {
  task_list tasks = {0};
  oxl_status status = add_task(d, cell, &tasks);
  if (status == OXL_OK && !home->parent && oxl_runs_whole(d))
    status = oxl_supply_from_whole(d, tasks.items->maker);
  if (status == OXL_OK && !cell->kept) status = plan_tasks(d, home, &tasks);
  if (tasks.count) qsort(tasks.items, tasks.count, sizeof(task), by_maker);
  for (size_t i = 0; i < tasks.count; i++) {
    const task *t = &tasks.items[i];
    if (status == OXL_OK && !t->cell->kept) status = oxl_compute(d, home, t->maker);
    if (t->held) oxl_let_go(d, home, t->stage->reads, t->held);
    t->cell->wanted = false;
  }
  oxl_free(tasks.items);
  return status;
}

oxl_status oxl_hold(oxl_debugger *d, oxl_frame *frame, const oxl_value *const *values, int count) {
  oxl_status status = OXL_OK;
  int held = 0;
  for (oxl_cell *cell; status == OXL_OK && held < count;)
    if ((status = oxl_cell_for(d, frame, values[held], &cell)) == OXL_OK) cell->holds++, held++;
  for (int i = 0; status == OXL_OK && i < count; i++) {
    oxl_cell *cell = oxl_find_cell(d, frame, values[i]);
    if (!is_at_hand(cell)) status = recompute(d, oxl_home_of(frame, values[i]), cell);
  }
  if (status != OXL_OK) oxl_let_go(d, frame, values, held);
  return status;
}

void oxl_let_go(oxl_debugger *d, oxl_frame *frame, const oxl_value *const *values, int count) {
  for (int i = 0; i < count; i++) oxl_find_cell(d, frame, values[i])->holds--;
}

static oxl_status share(oxl_debugger *d, const oxl_cell *cell, oxl_datum *datum) {
  const oxl_tensor *weight;
  *datum = (oxl_datum){0};
  bool is_weight = cell->datum.kind == OXL_TENSOR && !cell->datum.tensor.storage;
  if (cell->kept && is_weight) return *datum = cell->datum, OXL_OK; /* A function's argument. */
  if (cell->kept) return oxl_datum_keep(datum, &cell->datum, d->err);
  if (cell->absent) return OXL_OK;
  OXL_TRY(oxl_weight_tensor(cell->value->initializer, &weight, d->err));
  *datum = oxl_datum_of((oxl_tensor){weight->dtype, weight->shape, weight->data});
  return OXL_OK;
}

oxl_status oxl_fetch(oxl_debugger *d, oxl_frame *frame, const oxl_value *value, oxl_datum *datum) {
  OXL_TRY(oxl_hold(d, frame, &value, 1));
  oxl_let_go(d, frame, &value, 1);
  return share(d, oxl_find_cell(d, frame, value), datum);
}

/* ---- Running ---- */

static oxl_status change_type(oxl_debugger *d, oxl_datum *datum, oxl_dtype dtype) {
  oxl_tensor changed;
  OXL_TRY(oxl_tensor_convert(&changed, &datum->tensor, dtype, d->err));
  oxl_datum_release(datum);
  *datum = oxl_datum_of(changed);
  return OXL_OK;
}

/* A weight that is read once is not worth packing, so it is given like any other input. But an
 * input has to be aligned, and copying a large one would cost more. */
static bool is_given(const oxl_debugger *d, const oxl_work *work, const oxl_stage *stage,
                     const oxl_cell *cell) {
  const oxl_weight *weight = cell->value->initializer;
  if (cell->absent ||
      (cell->frame == work->frame && oxl_note_of(d, cell->value)->maker >= work->first))
    return false;
  if (cell->kept || stage->function || (work->widened && weight->dtype == OXL_F16)) return true;
  return d->is_native && !work->frame->repeats && !stage->opens &&
         (uintptr_t)weight->raw.data % oxl_dtype_size(weight->dtype) == 0;
}

static oxl_status give(oxl_debugger *d, oxl_work *work, const oxl_stage *stage) {
  for (int i = 0; i < stage->read_count; i++) {
    const oxl_cell *cell = oxl_find_cell(d, work->frame, stage->reads[i]);
    if (!cell || !is_given(d, work, stage, cell)) continue;
    oxl_datum *datum = &work->data[work->given_count];
    work->given[work->given_count++] = stage->reads[i];
    OXL_TRY(share(d, cell, datum));
    if (work->widened && datum->tensor.dtype == OXL_F16) OXL_TRY(change_type(d, datum, OXL_F32));
    if (stage->opens && cell->widened) OXL_TRY(change_type(d, datum, OXL_F16));
  }
  return OXL_OK;
}

oxl_status oxl_begin_work(oxl_debugger *d, oxl_work *work) {
  const oxl_stage *stage = NULL;
  size_t reads = 0;
  for (int i = work->first + work->count - 1; i >= work->first; i--) {
    OXL_TRY(oxl_stage_at(d, work->frame, i, &stage));
    reads += (size_t)stage->read_count;
    work->result_count += (size_t)stage->node->output_count;
  }
  work->results =
      oxl_realloc(NULL, work->result_count + reads + 1, sizeof(oxl_datum) + sizeof(void *));
  if (!work->results) return oxl_no_memory(d->err);
  memset(work->results, 0, work->result_count * sizeof(oxl_datum));
  work->data = work->results + work->result_count;
  work->given = (const oxl_value **)(work->data + reads);
  for (int i = 0; d->overwrites.count && stage && !stage->opens && i < stage->read_count; i++)
    work->widened |= oxl_find_cell(d, work->frame, stage->reads[i])->widened;
  for (int i = work->first; i < work->first + work->count; i++) {
    OXL_TRY(oxl_stage_at(d, work->frame, i, &stage));
    OXL_TRY(give(d, work, stage));
  }
  return OXL_OK;
}

oxl_status oxl_run_alone(oxl_debugger *d, oxl_work *work, const oxl_graph_delegate *delegate) {
  oxl_station *station = &work->frame->stations[work->first];
  const oxl_stage *stage;
  OXL_TRY(oxl_stage_at(d, work->frame, work->first, &stage));
  uint64_t key = 0;
  for (size_t i = 0; i < work->given_count; i++) key = key * 1000003 + work->given[i]->id + 1;
  if (station->key != key) oxl_station_release(station);
  station->key = key;
  if (!station->lone)
    OXL_TRY(oxl_lone_node_create(&d->machine, stage->node, work->given, work->given_count,
                                 &station->lone, d->err));
  return oxl_lone_node_run(station->lone, work->data, work->results, delegate, d->err);
}

static bool overflows_float16(const oxl_tensor *tensor) {
  oxl_statistics s = oxl_tensor_statistics(tensor);
  return fmax(-s.min, s.max) >= OXL_FLOAT16_OVERFLOW;
}

/* A widened value may pass through a block that is float32 anyway, and be cast back after it. */
static oxl_status skip_cast(oxl_debugger *d, const oxl_work *work, const oxl_node *node,
                            oxl_datum *result, bool *stays_wide) {
  const oxl_cell *cell = strcmp(node->op_type, "Cast") != 0 || result->tensor.dtype != OXL_F16
                             ? NULL
                             : oxl_find_cell(d, work->frame, oxl_node_input(node, 0));
  if (!cell || !cell->kept || cell->datum.tensor.dtype != OXL_F32 ||
      !overflows_float16(&cell->datum.tensor))
    return OXL_OK;
  *stays_wide = true;
  oxl_datum_release(result);
  OXL_TRY(oxl_datum_keep(result, &cell->datum, d->err));
  return oxl_note_widening(d, node);
}

static oxl_status narrow(oxl_debugger *d, const oxl_node *node, int slot, oxl_datum *result,
                         bool *stays_wide) {
  bool has_own_type =
      !strcmp(node->op_type, "Cast") || (slot && !strcmp(node->op_type, "LayerNormalization"));
  if (result->tensor.dtype != OXL_F32 || has_own_type) return OXL_OK;
  *stays_wide = overflows_float16(&result->tensor);
  return *stays_wide ? OXL_OK : change_type(d, result, OXL_F16);
}

static oxl_status keep_results(oxl_debugger *d, const oxl_work *work, int index,
                               oxl_datum *results) {
  const oxl_stage *stage = &work->frame->survey->stages[index];
  for (int i = 0; i < stage->node->output_count; i++) {
    oxl_cell *cell;
    bool wide = false;
    if (!stage->node->outputs[i]) continue;
    OXL_TRY(oxl_cell_for(d, work->frame, stage->node->outputs[i], &cell));
    if (cell->kept) continue;
    if (!results[i].kind)
      return oxl_fail(d->err, OXL_BAD_MODEL, "%s: it does not make its output %d",
                      oxl_node_label(stage->node).text, i);
    if (work->widened) OXL_TRY(narrow(d, stage->node, i, &results[i], &wide));
    if (d->widened_nodes.count) OXL_TRY(skip_cast(d, work, stage->node, &results[i], &wide));
    oxl_cell_fill(d, cell, &results[i], stage->is_random && !work->frame->parent);
    cell->widened = wide;
    cell->recomputed = oxl_runs_whole(d);
  }
  d->computed++;
  if (work->widened) OXL_TRY(oxl_note_widening(d, stage->node));
  for (int i = 0; !work->frame->repeats && i < stage->read_count; i++)
    if (stage->reads[i]->initializer && stage->reads[i]->initializer->external)
      oxl_file_passed(stage->reads[i]->initializer->raw.size);
  return OXL_OK;
}

oxl_status oxl_end_work(oxl_debugger *d, oxl_work *work, oxl_status status) {
  oxl_datum *next = work->results;
  for (int i = work->first; status == OXL_OK && i < work->first + work->count; i++) {
    status = keep_results(d, work, i, next);
    next += work->frame->survey->stages[i].node->output_count;
  }
  for (size_t i = 0; work->results && i < work->result_count + work->given_count; i++)
    if (work->results[i].kind) oxl_datum_release(&work->results[i]);
  oxl_free(work->results);
  oxl_station *station = &work->frame->stations[work->first];
  if (!work->frame->repeats || station->seed) oxl_station_release(station);
  return status;
}

static oxl_status run_natively(oxl_debugger *d, oxl_frame *frame, int index) {
  oxl_work work = {frame, index, 1};
  oxl_status status = oxl_begin_work(d, &work);
  return oxl_end_work(d, &work, status == OXL_OK ? oxl_run_alone(d, &work, NULL) : status);
}

oxl_status oxl_compute(oxl_debugger *d, oxl_frame *frame, int index) {
  const oxl_stage *stage;
  OXL_TRY(oxl_stage_at(d, frame, index, &stage));
  if (!frame->parent && oxl_runs_whole(d)) {
    OXL_TRY(oxl_supply_from_whole(d, index));
    if (oxl_outputs_are(d, frame, stage->node, true)) return OXL_OK;
  }
  if (stage->opens) return oxl_run_visit(d, frame, index, false);
  if (oxl_must_stop(d)) return oxl_fail(d->err, OXL_STOPPED, "the run was stopped");
  oxl_status status = oxl_hold(d, frame, stage->reads, stage->read_count);
  if (status != OXL_OK) return status;
  /* A subgraph that does not open is one that the passes expand, so it needs a model around it. */
  bool is_plain = !oxl_has_subgraphs(stage->node);
  status = (d->is_native && is_plain ? run_natively : oxl_run_stretch)(d, frame, index);
  oxl_let_go(d, frame, stage->reads, stage->read_count);
  oxl_keep_to_budget(d, false);
  return status;
}
