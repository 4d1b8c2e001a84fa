/* Moving through a run. Forwards it computes each node; backwards it only changes the place. */
#include <inttypes.h>

#include "tools/debug/core.h"

typedef struct oxl_goal {
  oxl_move move;
  int depth;
  bool goes_inside; /* Even a stage whose results are known. */
  bool halted;
  /* For going back to a breakpoint, which is a search from the start. */
  const oxl_place *limit;
  oxl_place *last_hit;
  oxl_halt last_halt;
} goal;

/* ---- Places ---- */

static const oxl_node *node_at(const oxl_frame *frame) {
  return frame->at >= 0 && frame->at < frame->survey->count ? frame->survey->stages[frame->at].node
                                                            : NULL;
}

void oxl_note_place(const oxl_frame *top, oxl_place *place) {
  place->depth = top->depth;
  place->after = top->after;
  for (const oxl_frame *f = top; f; f = f->parent)
    place->levels[f->depth] =
        (oxl_level){f->survey->graph, f->iteration, f->owner && f->owner->iterates,
                    node_at(f),       f->at,        f->survey->count};
}

void oxl_leave_frames(oxl_debugger *d, oxl_frame *outermost) {
  for (; d->top != outermost; d->top = d->top->parent) {
    d->top->at = d->top->survey->count;
    oxl_close_visit(d, d->top->parent, d->top->parent->open);
  }
}

static void descend(oxl_debugger *d, oxl_frame *inner, int at, bool after) {
  inner->parent->open = inner->parent->stations[inner->owner->index].visit;
  inner->parent->after = false;
  inner->at = at;
  inner->after = after;
  d->top = inner;
}

oxl_status oxl_displace(oxl_debugger *d) {
  if (d->displaced) return OXL_OK;
  if (!(d->displaced = oxl_alloc(1, sizeof *d->displaced))) return oxl_no_memory(d->err);
  oxl_note_place(d->top, d->displaced);
  oxl_leave_frames(d, d->root);
  return OXL_OK;
}

/* The run stays at a node that is still there, at the one that has taken its place, or else after
 * the last before it. False in the last case. */
static bool find_level(const oxl_debugger *d, oxl_frame *frame, const oxl_level *level) {
  const oxl_node *node = level->node;
  const oxl_value *made = node ? oxl_node_output(node, 0) : NULL;
  if (node && node->removed && made && made->producer) node = made->producer;
  bool is_same = !node || !node->removed;
  for (uint32_t left = d->surveys.node_count; node && node->removed; left--)
    node = left ? node->previous : NULL;
  frame->at = node                              ? d->surveys.stage_of[node->id]
              : level->node || level->index < 0 ? -1
                                                : frame->survey->count;
  frame->after = !is_same;
  return is_same;
}

/* It gets as far in as it can. */
static oxl_status go_to(oxl_debugger *d, const oxl_place *place) {
  oxl_leave_frames(d, d->root);
  for (const oxl_level *level = place->levels; find_level(d, d->top, level); level++) {
    oxl_frame *frame = d->top, *inner;
    if (level == &place->levels[place->depth]) return frame->after = place->after, OXL_OK;
    if (!node_at(frame) || !frame->survey->stages[frame->at].opens) break;
    OXL_TRY(oxl_enter(d, frame, frame->at, level[1].iteration, &inner));
    if (!inner || inner->survey->graph != level[1].graph) break;
    descend(d, inner, -1, false);
  }
  return OXL_OK;
}

oxl_status oxl_return_to_place(oxl_debugger *d) {
  if (!d->displaced) return OXL_OK;
  oxl_status status = go_to(d, d->displaced);
  if (status == OXL_STOPPED) return status;
  oxl_free(d->displaced);
  d->displaced = NULL;
  return status == OXL_NO_MEMORY ? status : OXL_OK; /* Going on shows any other failure. */
}

static bool is_at_or_past(const oxl_frame *top, const oxl_place *place) {
  int order = top->depth == place->depth  ? top->after - place->after
              : top->depth < place->depth ? 2 * top->after - 1
                                          : 1 - 2 * place->after;
  for (const oxl_frame *f = top; f; f = f->parent) {
    if (f->depth > place->depth) continue;
    const oxl_level *level = &place->levels[f->depth];
    if (f->at != level->index) order = f->at < level->index ? -1 : 1;
    if (f->iteration != level->iteration) order = f->iteration < level->iteration ? -1 : 1;
  }
  return order >= 0;
}

/* ---- Forwards ---- */

/* A Constant is a weight in all but name. */
static bool does_work(const oxl_node *node) {
  return node && (*node->domain || strcmp(node->op_type, "Constant") != 0);
}

static bool is_worth_a_stop(const oxl_frame *frame) { return does_work(node_at(frame)); }

static oxl_status halt(oxl_debugger *d, oxl_halt_reason reason) {
  d->halt.reason = reason;
  d->goal->halted = true;
  return oxl_fail(d->err, OXL_STOPPED, "the run was stopped");
}

static bool is_reached(goal *g, const oxl_frame *frame) {
  switch (g->move.kind) {
    case OXL_STEP: return is_worth_a_stop(frame) && --g->move.number <= 0;
    case OXL_NEXT:
      if (frame->depth > g->depth || !is_worth_a_stop(frame)) return false;
      g->depth = frame->depth;
      return --g->move.number <= 0;
    case OXL_FINISH: return frame->depth < g->depth;
    case OXL_UNTIL: return node_at(frame) == g->move.node;
    default: return false;
  }
}

static oxl_status search(oxl_debugger *d, oxl_frame *frame) {
  goal *g = d->goal;
  bool hit;
  if (is_at_or_past(frame, g->limit)) return halt(d, OXL_STEPPED);
  OXL_TRY(oxl_check_breakpoints(d, frame, false, &hit));
  if (!hit) return OXL_OK;
  oxl_note_place(frame, g->last_hit);
  g->last_halt.breakpoint = d->halt.breakpoint;
  g->last_halt.value = d->halt.value;
  return OXL_OK;
}

oxl_status oxl_arrive(oxl_debugger *d, oxl_frame *frame) {
  goal *g = d->goal;
  bool hit = false;
  d->top = frame;
  if (frame->at < 0) frame->after = false;
  if (!frame->parent)
    atomic_store_explicit(&d->done, frame->at + frame->after, memory_order_relaxed);
  if (frame->depth <= 1)
    atomic_store_explicit(&d->iteration, frame->repeats ? frame->iteration : -1,
                          memory_order_relaxed);
  if (g->limit)
    OXL_TRY(search(d, frame));
  else if (d->breakpoints.count && g->move.kind != OXL_RUN_THROUGH)
    OXL_TRY(oxl_check_breakpoints(d, frame, true, &hit));
  if (hit) return halt(d, OXL_AT_BREAKPOINT);
  if (is_reached(g, frame)) return halt(d, OXL_STEPPED);
  return oxl_must_stop(d) ? halt(d, OXL_INTERRUPTED) : OXL_OK;
}

static bool reads_are_made(const oxl_debugger *d, oxl_frame *frame, const oxl_stage *stage) {
  for (int i = 0; i < stage->read_count; i++) {
    const oxl_cell *cell = oxl_find_cell(d, frame, stage->reads[i]);
    if (!stage->reads[i]->initializer && (!cell || (!cell->datum.kind && !cell->absent)))
      return false;
  }
  return true;
}

static oxl_status perform(oxl_debugger *d, oxl_frame *frame, const oxl_stage *stage) {
  if (!frame->parent && oxl_runs_whole(d) && !oxl_outputs_are(d, frame, stage->node, false))
    OXL_TRY(oxl_supply_from_whole(d, frame->at));
  bool is_made = oxl_outputs_are(d, frame, stage->node, false);
  if (stage->opens && (frame->open || d->goal->goes_inside || !is_made))
    return oxl_run_visit(d, frame, frame->at, true);
  return is_made ? OXL_OK : oxl_compute(d, frame, frame->at);
}

/* A node that no output needs does not fail the run. Asking for its result tells what is wrong. */
static oxl_status finish_stage(oxl_debugger *d, oxl_frame *frame) {
  const oxl_stage *stage = &frame->survey->stages[frame->at];
  if (stage->needed || frame->open || reads_are_made(d, frame, stage)) {
    oxl_status status = perform(d, frame, stage);
    if (stage->needed || status == OXL_STOPPED || status == OXL_NO_MEMORY) OXL_TRY(status);
    oxl_leave_frames(d, frame);
  }
  frame->after = true;
  return oxl_arrive(d, frame);
}

oxl_status oxl_walk(oxl_debugger *d, oxl_frame *frame) {
  for (;;) {
    if (node_at(frame) && !frame->after) OXL_TRY(finish_stage(d, frame));
    if (frame->at + 1 >= frame->survey->count) return OXL_OK;
    frame->at++;
    frame->after = false;
    if (frame->survey->stages[frame->at].opens) OXL_TRY(oxl_arrive(d, frame));
  }
}

static oxl_status walk_to_the_end(oxl_debugger *d) {
  oxl_frame *root = d->root;
  bool is_fresh = d->is_fresh;
  d->is_fresh = false;
  if (is_fresh) OXL_TRY(oxl_arrive(d, root));
  OXL_TRY(oxl_walk(d, root));
  for (size_t i = 0; i < d->model->graph->output_count; i++) {
    const oxl_value *output = d->model->graph->outputs[i].value;
    if (!output) return oxl_fail(d->err, OXL_BAD_MODEL, "output %zu is not connected", i + 1);
    OXL_TRY(oxl_hold(d, root, &output, 1));
    oxl_let_go(d, root, &output, 1);
  }
  root->at = root->survey->count;
  d->halt.reason = OXL_FINISHED;
  return OXL_OK;
}

/* ---- Backwards ---- */

static oxl_status go_to_end_of(oxl_debugger *d, oxl_frame *frame, int64_t iteration) {
  oxl_frame *inner;
  oxl_leave_frames(d, frame);
  frame->after = false;
  OXL_TRY(oxl_enter(d, frame, frame->at, iteration, &inner));
  if (inner) descend(d, inner, inner->survey->count - 1, inner->survey->count > 0);
  return OXL_OK;
}

/* Entering an iteration takes time that grows with its number. So those that a long move only
 * passes through are counted off, where all have the same number of stops. */
static int64_t iterations_to_skip(const oxl_frame *frame, oxl_move *move) {
  int64_t stops = 0;
  for (int i = 0; i < frame->survey->count; i++) {
    if (frame->survey->stages[i].opens) return 0;
    stops += does_work(frame->survey->stages[i].node);
  }
  int64_t count = frame->iteration - 1;
  if (stops) count = oxl_min(count, (move->number - 1) / stops);
  move->number -= count * stops;
  return count;
}

static oxl_status retreat(oxl_debugger *d, oxl_move *move) {
  oxl_frame *frame = d->top;
  bool goes_inside = move->kind == OXL_STEP_BACK;
  if (node_at(frame) && frame->after && frame->survey->stages[frame->at].opens) {
    frame->after = false;
    return goes_inside ? go_to_end_of(d, frame, OXL_LAST_ITERATION) : OXL_OK;
  }
  if (frame->at > 0 || !frame->parent) {
    frame->at = (int)oxl_max(frame->at - 1, -1);
    frame->after = frame->at >= 0;
    return OXL_OK;
  }
  if (frame->iteration)
    return go_to_end_of(d, frame->parent, frame->iteration - 1 - iterations_to_skip(frame, move));
  oxl_leave_frames(d, frame->parent);
  return OXL_OK;
}

static oxl_status step_back(oxl_debugger *d, oxl_move move) {
  while (move.number > 0 && (d->top->parent || d->top->at >= 0)) {
    OXL_TRY(retreat(d, &move));
    move.number -= is_worth_a_stop(d->top);
    if (oxl_must_stop(d)) return halt(d, OXL_INTERRUPTED);
  }
  d->halt.reason = d->top->parent || d->top->at >= 0 ? OXL_STEPPED : OXL_AT_START;
  return OXL_OK;
}

static void rewind_run(oxl_debugger *d) {
  oxl_leave_frames(d, d->root);
  d->root->at = -1;
  d->root->after = false;
  d->halt.reason = OXL_AT_START;
}

static oxl_status continue_back(oxl_debugger *d) {
  goal *g = d->goal;
  oxl_place *places = oxl_alloc(2, sizeof *places);
  if (!places) return oxl_no_memory(d->err);
  oxl_note_place(d->top, places);
  g->limit = places;
  g->last_hit = places + 1;
  rewind_run(d);
  oxl_rewind_breakpoints(d);
  d->is_fresh = true;
  oxl_status status = d->breakpoints.count ? walk_to_the_end(d) : OXL_OK;
  bool is_cut_short = status == OXL_STOPPED && (!g->halted || d->halt.reason == OXL_INTERRUPTED);
  if (!is_cut_short) {
    rewind_run(d);
    status = g->last_halt.breakpoint ? go_to(d, g->last_hit) : OXL_OK;
    oxl_datum_release(&d->halt.previous);
    d->halt = g->last_halt;
    d->halt.reason = g->last_halt.breakpoint ? OXL_AT_BREAKPOINT : OXL_AT_START;
  }
  oxl_free(places);
  return status;
}

static oxl_frame *innermost_loop(const oxl_debugger *d) {
  if (node_at(d->top) && oxl_stage_iterates(&d->top->survey->stages[d->top->at])) return d->top;
  const oxl_frame *frame = d->top;
  while (frame->parent && !frame->owner->iterates) frame = frame->parent;
  return frame->parent;
}

static oxl_status go_to_iteration(oxl_debugger *d, int64_t iteration, bool *exists) {
  oxl_frame *frame = innermost_loop(d), *inner;
  oxl_place *before = oxl_alloc(1, sizeof *before);
  if (!before) return oxl_no_memory(d->err);
  oxl_note_place(d->top, before);
  oxl_leave_frames(d, frame);
  frame->after = false;
  oxl_status status = oxl_enter(d, frame, frame->at, iteration, &inner);
  if (inner) descend(d, inner, -1, false);
  if (status == OXL_OK && !(*exists = inner)) status = go_to(d, before);
  d->halt.reason = OXL_STEPPED;
  oxl_free(before);
  return status;
}

static oxl_status make_move(oxl_debugger *d, oxl_move move, bool *is_possible) {
  switch (move.kind) {
    case OXL_TO_ITERATION: return go_to_iteration(d, move.number, is_possible);
    case OXL_STEP_BACK:
    case OXL_NEXT_BACK: return step_back(d, move);
    case OXL_CONTINUE_BACK: return continue_back(d);
    case OXL_FINISH_BACK:
      oxl_leave_frames(d, d->top->parent);
      d->halt.reason = OXL_STEPPED;
      return OXL_OK;
    default: return walk_to_the_end(d);
  }
}

oxl_status oxl_debugger_move(oxl_debugger *d, oxl_move move, oxl_error *err) {
  if (!d->halt.reason)
    return oxl_fail(err, OXL_BAD_USAGE, "the model has not run; 'run' starts it");
  OXL_TRY(oxl_settle(d, true, err));
  if ((move.kind == OXL_FINISH || move.kind == OXL_FINISH_BACK) && !d->top->parent)
    return oxl_fail(err, OXL_BAD_USAGE,
                    "the run is in no subgraph or function; 'continue' goes on");
  if (move.kind == OXL_TO_ITERATION && !innermost_loop(d))
    return oxl_fail(err, OXL_BAD_USAGE, "the run is not in a loop");
  goal g = {move, d->top->depth};
  g.goes_inside = move.kind == OXL_STEP || (move.node && move.node->graph != d->model->graph) ||
                  (move.kind != OXL_RUN_THROUGH && oxl_breakpoints_reach_inside(d));
  d->goal = &g;
  if (d->whole.status != OXL_OK) oxl_forget_whole(d, false); /* A crash may not come again. */
  oxl_datum_release(&d->halt.previous);
  d->halt = (oxl_halt){OXL_STEPPED};
  bool is_possible = true;
  oxl_status status = make_move(d, move, &is_possible);
  d->goal = NULL;
  if (status == OXL_STOPPED && !g.halted) d->halt.reason = OXL_INTERRUPTED;
  if (status != OXL_OK && status != OXL_STOPPED) {
    d->halt.reason = OXL_AT_FAILURE;
    d->halt.trouble = *err;
  }
  oxl_keep_to_budget(d, true);
  if (is_possible) return OXL_OK;
  return oxl_fail(err, OXL_BAD_USAGE, "the loop ends before iteration %" PRId64, move.number);
}

oxl_status oxl_debugger_place(oxl_debugger *d, bool exactly, oxl_place *place, oxl_error *err) {
  OXL_TRY(oxl_settle(d, exactly, err));
  if (d->displaced)
    *place = *d->displaced;
  else
    oxl_note_place(d->top, place);
  return OXL_OK;
}

oxl_progress oxl_debugger_progress(const oxl_debugger *d) {
  return (oxl_progress){(int)oxl_max(d->done, 0), d->count, d->iteration};
}
