/* Going into subgraphs and functions. If, Loop and Scan are the engine's own: it asks for each run
 * of a subgraph, and the debugger does that run.
 *
 * Stopping unwinds the operator, so going on starts it again. The iterations that it has done are
 * then answered from checkpoints. One that has none gets the outputs of a later iteration: that
 * carries the right values forward at no cost, and spoils only what is stacked. */
#include "tools/debug/core.h"

enum { MOST_CHECKPOINTS = 64, SHARE_OF_BUDGET = 4 };

typedef enum { SILENTLY, WATCHED, SEEKING } manner;

typedef struct {
  oxl_debugger *d;
  oxl_frame *frame;
  oxl_visit *visit;
  manner manner;
  int64_t next, first; /* Iterations before `first` are done again in silence, if at all. */
  const oxl_checkpoint *shortcut;
  bool spoilt, found;
} passage;

/* ---- Checkpoints ---- */

static void drop_checkpoint(oxl_debugger *d, oxl_checkpoint *checkpoint) {
  for (size_t i = 0; i < checkpoint->count; i++) oxl_datum_release(&checkpoint->outputs[i]);
  oxl_free(checkpoint->outputs);
  d->kept_bytes -= checkpoint->bytes;
  *checkpoint = (oxl_checkpoint){0};
}

static oxl_status copy_data(oxl_debugger *d, oxl_datum *to, const oxl_datum *from, size_t count) {
  for (size_t i = 0; i < count; i++) OXL_TRY(oxl_datum_keep(&to[i], &from[i], d->err));
  return OXL_OK;
}

static oxl_status make_checkpoint(oxl_debugger *d, const oxl_frame *inner, const oxl_datum *outputs,
                                  oxl_checkpoint *made) {
  size_t count = inner->survey->graph->output_count;
  *made = (oxl_checkpoint){inner->iteration, oxl_alloc(count + 1, sizeof *outputs)};
  if (!made->outputs) return oxl_no_memory(d->err);
  made->count = count;
  oxl_status status = copy_data(d, made->outputs, outputs, count);
  for (size_t i = 0; i < count; i++) made->bytes += oxl_estimate_bytes(&made->outputs[i]);
  d->kept_bytes += made->bytes;
  if (status != OXL_OK) drop_checkpoint(d, made);
  return status;
}

static oxl_status note_iteration(oxl_debugger *d, oxl_visit *visit, const oxl_datum *outputs) {
  size_t count = visit->checkpoints.count;
  if (!visit->iterates || visit->current->iteration + 1 != (int64_t)(count + 1) * visit->spacing)
    return OXL_OK;
  if (!OXL_RESERVE(&visit->checkpoints, count + 1)) return oxl_no_memory(d->err);
  oxl_checkpoint *items = visit->checkpoints.items;
  OXL_TRY(make_checkpoint(d, visit->current, outputs, &items[count]));
  visit->checkpoints.count = ++count;
  if (count < MOST_CHECKPOINTS && count * items[count - 1].bytes <= d->budget / SHARE_OF_BUDGET)
    return OXL_OK;
  for (size_t i = 0; i < count; i++)
    if (i % 2)
      items[i / 2] = items[i];
    else
      drop_checkpoint(d, &items[i]);
  visit->checkpoints.count /= 2;
  visit->spacing *= 2;
  return OXL_OK;
}

static const oxl_checkpoint *last_before(const oxl_visit *visit, int64_t iteration) {
  int64_t count = oxl_min((int64_t)visit->checkpoints.count, iteration / visit->spacing);
  const oxl_checkpoint *spaced = count ? &visit->checkpoints.items[count - 1] : NULL;
  const oxl_checkpoint *latest = &visit->latest;
  bool is_later = !spaced || latest->iteration > spaced->iteration;
  return latest->outputs && latest->iteration < iteration && is_later ? latest : spaced;
}

void oxl_forget_iterations(oxl_debugger *d, oxl_visit *visit, int64_t from) {
  while ((int64_t)visit->checkpoints.count * visit->spacing > from)
    drop_checkpoint(d, &visit->checkpoints.items[--visit->checkpoints.count]);
  if (visit->latest.outputs && visit->latest.iteration >= from) drop_checkpoint(d, &visit->latest);
  visit->iterations = -1;
}

/* ---- Visits ---- */

void oxl_visit_reset(oxl_debugger *d, oxl_visit *visit) {
  oxl_forget_iterations(d, visit, 0);
  if (visit->current) oxl_frame_clear(d, visit->current);
  visit->current = NULL;
  visit->spacing = 1;
}

void oxl_visit_free(oxl_debugger *d, oxl_frame *frame, int index) {
  oxl_visit *visit = frame->stations[index].visit;
  if (!visit) return;
  oxl_forget_iterations(d, visit, 0);
  for (oxl_frame *inner = visit->frames, *next; inner; inner = next) {
    next = inner->sibling;
    oxl_frame_free(d, inner);
  }
  if (frame->last_closed == visit) frame->last_closed = NULL;
  oxl_free(visit->checkpoints.items);
  oxl_free(visit);
  frame->stations[index].visit = NULL;
}

/* The last one stays, since looking into it or stepping back is what people do next. */
void oxl_close_visit(oxl_debugger *d, oxl_frame *frame, oxl_visit *visit) {
  if (frame->open == visit) frame->open = NULL;
  const oxl_visit *before = frame->last_closed;
  if (before && before != visit && before != frame->open && !frame->repeats)
    oxl_visit_free(d, frame, before->index);
  frame->last_closed = visit;
}

static oxl_status visit_for(oxl_debugger *d, oxl_frame *frame, int index, oxl_visit **visit) {
  if ((*visit = frame->stations[index].visit)) return OXL_OK;
  const oxl_stage *stage;
  OXL_TRY(oxl_stage_at(d, frame, index, &stage));
  if (!(*visit = frame->stations[index].visit = oxl_alloc(1, sizeof **visit)))
    return oxl_no_memory(d->err);
  **visit = (oxl_visit){stage, index, oxl_stage_iterates(stage), .iterations = -1, .spacing = 1};
  return OXL_OK;
}

/* An input of no kind is one that a call leaves out. */
static oxl_status open_frame(const passage *p, const oxl_graph *graph, const oxl_datum *inputs) {
  oxl_debugger *d = p->d;
  oxl_visit *visit = p->visit;
  oxl_frame *inner = visit->frames;
  while (inner && inner->survey->graph != graph) inner = inner->sibling;
  if (!inner) {
    OXL_TRY(oxl_frame_create(d, graph, p->frame, visit, &inner));
    inner->sibling = visit->frames;
    visit->frames = inner;
  }
  if (visit->current && visit->current != inner) oxl_frame_clear(d, visit->current);
  oxl_frame_clear(d, inner);
  visit->current = NULL;
  inner->iteration = p->next;
  inner->at = inner->survey->count;
  for (size_t i = 0; i < graph->input_count; i++) {
    if (graph->inputs[i]->initializer) continue;
    oxl_cell *cell;
    oxl_datum kept;
    const oxl_datum *input = inputs++;
    OXL_TRY(oxl_cell_for(d, inner, graph->inputs[i], &cell));
    if ((cell->absent = !input->kind)) continue;
    /* A function's weights are not copied, and outlast the run. */
    if (visit->stage->function && input->kind == OXL_TENSOR && !input->tensor.storage)
      kept = *input;
    else
      OXL_TRY(oxl_datum_keep(&kept, input, d->err));
    oxl_cell_fill(d, cell, &kept, true);
  }
  OXL_TRY(oxl_apply_overwrites(d, inner));
  visit->current = inner;
  return OXL_OK;
}

static oxl_status collect_outputs(oxl_debugger *d, oxl_frame *inner, oxl_datum *outputs) {
  const oxl_graph *graph = inner->survey->graph;
  for (size_t i = 0; i < graph->output_count; i++) {
    const oxl_value *value = graph->outputs[i].value;
    if (!value) return oxl_fail(d->err, OXL_BAD_MODEL, "a graph's output has no name");
    OXL_TRY(oxl_fetch(d, inner, value, &outputs[i]));
    bool is_wide = oxl_find_cell(d, inner, value)->widened;
    if (outputs[i].kind != OXL_TENSOR || (outputs[i].tensor.storage && !is_wide)) continue;
    oxl_tensor found = outputs[i].tensor;
    oxl_status status =
        oxl_tensor_convert(&outputs[i].tensor, &found, is_wide ? OXL_F16 : found.dtype, d->err);
    OXL_TRY(status);
    oxl_tensor_release(&found);
  }
  return OXL_OK;
}

/* Goes on in the open frame, and leaves it at its end. */
static oxl_status walk_out(oxl_debugger *d, oxl_frame *frame, oxl_datum *outputs) {
  oxl_frame *inner = frame->open->current;
  OXL_TRY(oxl_walk(d, inner));
  OXL_TRY(collect_outputs(d, inner, outputs));
  inner->at = inner->survey->count;
  frame->open = NULL;
  d->top = frame;
  return OXL_OK;
}

static oxl_status run_iteration(passage *p, const oxl_graph *graph, const oxl_datum *inputs,
                                oxl_datum *outputs) {
  oxl_debugger *d = p->d;
  if (p->next < p->first) {
    const oxl_checkpoint *known = last_before(p->visit, p->next + 1);
    if (known && known->iteration == p->next)
      return copy_data(d, outputs, known->outputs, known->count);
    if (p->shortcut && p->shortcut->iteration > p->next) {
      p->spoilt = true;
      return copy_data(d, outputs, p->shortcut->outputs, p->shortcut->count);
    }
  }
  p->shortcut = NULL;
  OXL_TRY(open_frame(p, graph, inputs));
  oxl_frame *inner = p->visit->current;
  if (p->next < p->first || p->manner == SILENTLY) {
    if (oxl_must_stop(d)) return oxl_fail(d->err, OXL_STOPPED, "the run was stopped");
    OXL_TRY(collect_outputs(d, inner, outputs));
  } else if (p->manner == SEEKING) {
    p->found = true;
    return oxl_fail(d->err, OXL_STOPPED, "found");
  } else {
    p->frame->open = p->visit;
    inner->at = -1;
    OXL_TRY(oxl_arrive(d, inner));
    OXL_TRY(walk_out(d, p->frame, outputs));
  }
  return note_iteration(d, p->visit, outputs);
}

static oxl_status run_graph(void *context, const oxl_graph *graph, const oxl_datum *inputs,
                            oxl_datum *outputs) {
  passage *p = context;
  OXL_TRY(run_iteration(p, graph, inputs, outputs));
  p->next++;
  return OXL_OK;
}

static oxl_status call_function(passage *p, oxl_work *work) {
  const oxl_node *node = p->visit->stage->node;
  const oxl_graph *body = p->visit->stage->function->body;
  oxl_error *err = p->d->err;
  if ((size_t)node->input_count > body->input_count || work->result_count > body->output_count)
    return oxl_fail(err, OXL_BAD_MODEL, "%s: it has more inputs or outputs than its function",
                    oxl_node_label(node).text);
  oxl_datum *inputs = oxl_alloc(body->input_count + body->output_count + 1, sizeof *inputs);
  if (!inputs) return oxl_no_memory(err);
  oxl_datum *outputs = inputs + body->input_count;
  for (int i = 0, next = 0; i < node->input_count; i++)
    if (node->inputs[i].value) inputs[i] = work->data[next++];
  oxl_status status = run_graph(p, body, inputs, outputs);
  for (size_t i = 0; i < body->output_count; i++)
    if (i < work->result_count)
      work->results[i] = outputs[i];
    else
      oxl_datum_release(&outputs[i]);
  oxl_free(inputs);
  return status == OXL_OK ? status : oxl_context(err, status, "%s", oxl_node_label(node).text);
}

static bool only_carries(const oxl_node *node) {
  return !strcmp(node->op_type, "Loop") && node->output_count <= node->input_count - 2;
}

/* Keeps the results only if they are right. */
static oxl_status pass_through(passage *p) {
  oxl_debugger *d = p->d;
  oxl_work work = {p->frame, p->visit->index, 1};
  oxl_status status = oxl_begin_work(d, &work);
  if (status == OXL_OK)
    status = p->visit->stage->function
                 ? call_function(p, &work)
                 : oxl_run_alone(d, &work, &(oxl_graph_delegate){run_graph, p});
  p->spoilt &= !only_carries(p->visit->stage->node);
  if (status == OXL_OK && p->manner == WATCHED) p->visit->iterations = oxl_max(p->next, p->first);
  if (status == OXL_OK && p->manner == SILENTLY) p->visit->iterations = p->next;
  if (status != OXL_OK || !p->spoilt) return oxl_end_work(d, &work, status);
  (void)oxl_end_work(d, &work, OXL_STOPPED);
  return OXL_OK;
}

static oxl_status resume(passage *p) {
  oxl_debugger *d = p->d;
  oxl_visit *visit = p->visit;
  size_t count = visit->current->survey->graph->output_count;
  oxl_datum *outputs = oxl_alloc(count + 1, sizeof *outputs);
  oxl_status status = outputs ? walk_out(d, p->frame, outputs) : oxl_no_memory(d->err);
  if (status == OXL_OK) status = note_iteration(d, visit, outputs);
  if (status == OXL_OK) {
    drop_checkpoint(d, &visit->latest);
    status = make_checkpoint(d, visit->current, outputs, &visit->latest);
    p->first = visit->current->iteration + 1;
    p->shortcut = &visit->latest;
  }
  for (size_t i = 0; outputs && i < count; i++) oxl_datum_release(&outputs[i]);
  oxl_free(outputs);
  return status;
}

static oxl_status pass(passage *p) {
  if (p->manner == WATCHED && p->frame->open) OXL_TRY(resume(p));
  if (p->manner == SEEKING) p->shortcut = last_before(p->visit, p->first);
  OXL_TRY(pass_through(p));
  if (!p->spoilt || p->manner == SEEKING) return OXL_OK;
  return pass_through(&(passage){p->d, p->frame, p->visit, SILENTLY, .first = INT64_MAX});
}

static oxl_status begin(passage *p, int index) {
  oxl_debugger *d = p->d;
  const oxl_stage *stage;
  OXL_TRY(oxl_stage_at(d, p->frame, index, &stage));
  OXL_TRY(oxl_hold(d, p->frame, stage->reads, stage->read_count));
  oxl_status status = visit_for(d, p->frame, index, &p->visit);
  if (status == OXL_OK) status = pass(p);
  oxl_let_go(d, p->frame, stage->reads, stage->read_count);
  if (p->visit && p->frame->open != p->visit) oxl_close_visit(d, p->frame, p->visit);
  return status;
}

oxl_status oxl_run_visit(oxl_debugger *d, oxl_frame *frame, int index, bool watched) {
  OXL_TRY(begin(&(passage){d, frame, .manner = watched ? WATCHED : SILENTLY,
                           .first = watched ? 0 : INT64_MAX},
                index));
  oxl_keep_to_budget(d, false);
  return OXL_OK;
}

oxl_status oxl_enter(oxl_debugger *d, oxl_frame *frame, int index, int64_t iteration,
                     oxl_frame **inner) {
  const oxl_station *station = &frame->stations[index];
  *inner = NULL;
  if (iteration == OXL_LAST_ITERATION) {
    bool runs_once = !oxl_stage_iterates(&frame->survey->stages[index]);
    if (!runs_once && (!station->visit || station->visit->iterations < 0))
      OXL_TRY(oxl_run_visit(d, frame, index, false));
    iteration = runs_once || !station->visit ? 0 : station->visit->iterations - 1;
    if (iteration < 0) return OXL_OK;
  }
  if (!station->visit || !station->visit->current ||
      station->visit->current->iteration != iteration) {
    passage p = {d, frame, .manner = SEEKING, .first = iteration};
    oxl_status status = begin(&p, index);
    if (!p.found) return status;
  }
  *inner = station->visit ? station->visit->current : NULL;
  return OXL_OK;
}
