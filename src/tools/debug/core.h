/* The inside of the debugger. */
#ifndef OXL_TOOLS_DEBUG_CORE_H
#define OXL_TOOLS_DEBUG_CORE_H

#include <stdatomic.h>

#include "engine/lone_node.h"
#include "tools/debugger.h"

typedef struct oxl_frame oxl_frame;
typedef struct oxl_visit oxl_visit;

/* ---- survey.c: what the model says, worked out again after each edit ---- */

typedef struct {
  const oxl_node *node;
  const oxl_value **reads; /* Its inputs, and what its subgraphs capture. */
  int read_count;
  const oxl_function *function;
  bool opens;     /* The run goes into its subgraph or function. */
  bool needed;    /* By an output of its graph. */
  bool is_random; /* Then each run computes it anew. */
} oxl_stage;

static inline bool oxl_stage_iterates(const oxl_stage *stage) {
  return stage->opens && !stage->function && strcmp(stage->node->op_type, "If") != 0;
}

typedef struct {
  const oxl_graph *graph;
  oxl_stage *stages;
  int count, slot_count;
  uint64_t fingerprint;
  bool is_random;
} oxl_survey;

typedef struct oxl_reader {
  const oxl_stage *stage;
  const struct oxl_reader *next;
} oxl_reader;

typedef struct oxl_value_note {
  uint64_t fingerprint; /* Of what defines it; 0 for a value that nothing does. */
  int slot;             /* In a frame. The main graph's is the id, so that it outlasts edits. */
  int maker, last_read; /* Stages of its own graph; `maker` is -1 for an input or weight. */
  bool changed;         /* It is among the debugger's `changes`. */
  const oxl_reader *readers; /* In its own graph. */
  struct oxl_value_note *next_change;
} oxl_value_note;

typedef struct {
  oxl_arena arena;
  oxl_map by_graph;
  const oxl_survey *main;
  oxl_value_note *notes; /* By id. */
  int *stage_of;         /* By node id. */
  uint32_t value_count, node_count;
} oxl_surveys;

oxl_status oxl_survey_model(const oxl_model *model, oxl_surveys *surveys, oxl_error *err);
void oxl_surveys_free(oxl_surveys *surveys);
const oxl_survey *oxl_survey_of(const oxl_surveys *surveys, const oxl_graph *graph); /* Or NULL. */
oxl_status oxl_describe_stage(const oxl_node *node, oxl_arena *arena, oxl_stage *stage,
                              oxl_error *err);

/* ---- frames.c: the values that are kept ---- */

typedef struct oxl_cell {
  oxl_datum datum; /* Of no kind until it is made. Once it is dropped, the type and shape stay. */
  const oxl_value *value;
  const oxl_frame *frame;
  struct oxl_cell *older, *newer;
  size_t bytes;
  int holds;
  bool kept, pinned, overwritten, widened, recomputed;
  bool absent; /* An input of a function that the call leaves out. */
  bool wanted; /* By the recomputing that is under way. */
} oxl_cell;

typedef struct oxl_stretch oxl_stretch;

/* What a frame has for each stage. Only a frame that repeats holds on to `lone` and `stretch`. */
typedef struct {
  const oxl_stage *stage; /* With a call's attributes, or a seed, in place. */
  oxl_lone_node *lone;
  oxl_stretch *stretch;
  uint64_t key; /* Of the inputs that those two were made for. */
  oxl_visit *visit;
  oxl_attr *seed; /* Given to a random node, so that an iteration can be done again. */
} oxl_station;

/* One run of a graph. The frame of a loop's body serves each iteration in turn. */
struct oxl_frame {
  const oxl_survey *survey;
  oxl_frame *parent, *sibling;
  const oxl_visit *owner;
  const oxl_stage *call; /* Of the function that it lies in, or NULL. */
  int depth;
  int64_t iteration;
  bool repeats;
  int at; /* A stage; -1 at the start. It is the count unless the run has stopped inside. */
  bool after;
  oxl_visit *open, *last_closed; /* The run is inside `open`. */
  oxl_cell **cells;
  size_t cell_count;
  oxl_station *stations;
  oxl_arena arena;
};

/* The outputs of an iteration. */
typedef struct {
  int64_t iteration;
  oxl_datum *outputs;
  size_t count, bytes;
} oxl_checkpoint;

/* What is known of a stage that opens. */
struct oxl_visit {
  const oxl_stage *stage;
  int index;
  bool iterates;
  oxl_frame *frames, *current; /* One for each of its graphs. `current` may be NULL. */
  int64_t iterations;          /* -1 until it has run to its end. */
  /* Item i is iteration (i + 1) * spacing - 1. */
  OXL_ARRAY(oxl_checkpoint) checkpoints;
  int64_t spacing;
  oxl_checkpoint latest;
};

typedef struct {
  const oxl_value *value;
  oxl_datum datum, original; /* The second for an input of the model. */
  bool widened;
  int depth;
  oxl_level *levels; /* Down to the value's own graph. */
} oxl_overwrite;

/* The model as its back end optimizes it. */
typedef struct {
  oxl_model *clone;
  oxl_prepared *prepared;
  bool *gives;   /* By value id; NULL until it has run. */
  void *harvest; /* While it runs. */
  size_t given_bytes;
  int fails_at; /* The first stage that has no result, if `status` is a failure. */
  oxl_status status;
  oxl_error failure;
} oxl_whole_run;

typedef OXL_ARRAY(int) oxl_breakpoint_numbers; /* In rising order. */

typedef struct {
  OXL_ARRAY(oxl_breakpoint_numbers) by_node; /* By id. */
  oxl_breakpoint_numbers anywhere;           /* Those that are on no one node. */
  oxl_breakpoint_numbers inside;             /* Those that may stop in a subgraph or function. */
  oxl_breakpoint_numbers none;               /* Stays empty. */
  int last;                                  /* The last number that has been looked at. */
} oxl_breakpoint_index;

struct oxl_debugger {
  const oxl_model *model;
  bool (*should_stop)(void *context);
  void *stop_context;
  oxl_error *err; /* Of the call that is under way. */
  oxl_arena arena;

  oxl_backend *backend, *native; /* The second stands in for one that is precompiled. */
  oxl_machine machine;
  bool is_native, optimized;
  bool is_precompiled, edited; /* Such a back end can only run the model as it was, and whole. */
  oxl_whole_run whole;

  oxl_surveys surveys;
  bool model_changed;
  oxl_value_note *changes; /* For oxl_forget_downstream. */
  oxl_frame *root, *top;   /* The run has stopped in `top`, unless it is displaced. */
  oxl_place *displaced;    /* Where it has to find its way back to, or NULL. */
  bool is_fresh;           /* Breakpoints have not seen the inputs yet. */
  oxl_halt halt;

  oxl_cell *oldest, *newest; /* Those that can be dropped. */
  size_t budget, kept_bytes, largest;
  int64_t computed;
  uint64_t seed; /* Of this run. */
  OXL_ARRAY(oxl_overwrite) overwrites;
  OXL_ARRAY(const oxl_node *) widened_nodes;

  OXL_ARRAY(oxl_breakpoint) breakpoints;
  int last_breakpoint;
  oxl_breakpoint_index breakpoint_index;
  struct oxl_goal *goal;
  atomic_int done, count;
  _Atomic(int64_t) iteration;
};

static inline oxl_value_note *oxl_note_of(const oxl_debugger *d, const oxl_value *value) {
  return &d->surveys.notes[value->id];
}

static inline bool oxl_must_stop(const oxl_debugger *d) {
  return d->should_stop && d->should_stop(d->stop_context);
}

static inline bool oxl_runs_whole(const oxl_debugger *d) {
  return d->optimized || d->is_precompiled;
}

/* Each refill runs the whole plan, so a tiny budget would make one pass take quadratic time. */
static inline size_t oxl_usable_budget(const oxl_debugger *d) {
  size_t least = oxl_runs_whole(d) ? d->whole.given_bytes / 16 : 0;
  return d->budget > least ? d->budget : least;
}

/* `owner` is a visit of `parent`; both are NULL for the main graph. */
oxl_status oxl_frame_create(oxl_debugger *d, const oxl_graph *graph, oxl_frame *parent,
                            const oxl_visit *owner, oxl_frame **frame);
oxl_status oxl_frame_refit(oxl_debugger *d, oxl_frame *root); /* To a new survey. */
void oxl_frame_free(oxl_debugger *d, oxl_frame *frame);
void oxl_frame_clear(oxl_debugger *d, oxl_frame *frame); /* For another iteration. */
void oxl_station_release(oxl_station *station);          /* Its `lone` and `stretch`. */

/* The frame, or the one around it, that has the value; or NULL. */
static inline oxl_frame *oxl_home_of(oxl_frame *frame, const oxl_value *value) {
  while (frame && frame->survey->graph != value->graph) frame = frame->parent;
  return frame;
}

oxl_cell *oxl_find_cell(const oxl_debugger *d, oxl_frame *frame, const oxl_value *value);
oxl_status oxl_cell_for(oxl_debugger *d, oxl_frame *frame, const oxl_value *value, oxl_cell **cell);
void oxl_cell_fill(oxl_debugger *d, oxl_cell *cell, oxl_datum *datum, bool pinned); /* Takes it. */
void oxl_cell_clear(oxl_debugger *d, oxl_cell *cell);
size_t oxl_estimate_bytes(const oxl_datum *datum);
/* Drops old values while there are too many. Unless `thoroughly`, it takes constant time. */
void oxl_keep_to_budget(oxl_debugger *d, bool thoroughly);
bool oxl_is_reached(const oxl_debugger *d, const oxl_frame *home, const oxl_value *value);
bool oxl_outputs_are(const oxl_debugger *d, oxl_frame *frame, const oxl_node *node, bool kept);
void oxl_mark_changed(oxl_debugger *d, oxl_value_note *note);
/* Forgets all in the frame that depends on the values that are marked as changed. */
void oxl_forget_downstream(oxl_debugger *d, oxl_frame *frame);
void oxl_forget_outputs(oxl_debugger *d, oxl_frame *frame, int index); /* And marks them. */

/* ---- calls.c ---- */

oxl_status oxl_stage_at(oxl_debugger *d, oxl_frame *frame, int index, const oxl_stage **stage);

/* ---- compute.c ---- */

/* Has each value at hand, until it is let go of. A failure holds none. */
oxl_status oxl_hold(oxl_debugger *d, oxl_frame *frame, const oxl_value *const *values, int count);
void oxl_let_go(oxl_debugger *d, oxl_frame *frame, const oxl_value *const *values, int count);
oxl_status oxl_fetch(oxl_debugger *d, oxl_frame *frame, const oxl_value *value, oxl_datum *datum);
oxl_status oxl_compute(oxl_debugger *d, oxl_frame *frame, int index);

/* The values that go into some stages and come out of them. */
typedef struct {
  oxl_frame *frame;
  int first, count;
  const oxl_value **given;
  oxl_datum *data, *results; /* One for each of `given`, and for each output slot. */
  size_t given_count, result_count;
  bool widened;
} oxl_work;

/* The reads are held. End the work even if this fails. */
oxl_status oxl_begin_work(oxl_debugger *d, oxl_work *work);
oxl_status oxl_run_alone(oxl_debugger *d, oxl_work *work, const oxl_graph_delegate *delegate);
oxl_status oxl_end_work(oxl_debugger *d, oxl_work *work,
                        oxl_status status); /* Keeps the results. */

/* ---- stretches.c: on a back end ---- */

/* Runs the stage, and as many after it as it can. Its reads are held. */
oxl_status oxl_run_stretch(oxl_debugger *d, oxl_frame *frame, int index);
void oxl_stretch_free(oxl_stretch *stretch); /* Accepts NULL. */
const oxl_type *oxl_type_for(oxl_arena *arena, const oxl_datum *datum, bool fixed_sizes);

/* ---- whole.c ---- */

/* Gives the stage of the main graph whichever of its outputs the whole model has. */
oxl_status oxl_supply_from_whole(oxl_debugger *d, int index);
void oxl_forget_whole(oxl_debugger *d, bool and_program);

/* ---- visits.c: subgraphs and functions ---- */

enum { OXL_LAST_ITERATION = -1 };

/* Runs the stage to its end. If `watched`, it goes on from where it has stopped, and can stop. */
oxl_status oxl_run_visit(oxl_debugger *d, oxl_frame *frame, int index, bool watched);
/* Gives the stage's frame in that iteration, or NULL if there is no such iteration. */
oxl_status oxl_enter(oxl_debugger *d, oxl_frame *frame, int index, int64_t iteration,
                     oxl_frame **inner);
void oxl_close_visit(oxl_debugger *d, oxl_frame *frame, oxl_visit *visit);
void oxl_forget_iterations(oxl_debugger *d, oxl_visit *visit, int64_t from);
void oxl_visit_reset(oxl_debugger *d, oxl_visit *visit);
void oxl_visit_free(oxl_debugger *d, oxl_frame *frame, int index);

/* ---- moves.c ---- */

/* Goes on to the frame's end, or gives OXL_STOPPED. */
oxl_status oxl_walk(oxl_debugger *d, oxl_frame *frame);
oxl_status oxl_arrive(oxl_debugger *d, oxl_frame *frame); /* At the frame's `at`. Likewise. */
void oxl_note_place(const oxl_frame *top, oxl_place *place);
void oxl_leave_frames(oxl_debugger *d, oxl_frame *outermost);
/* Remembers the place and leaves all frames, so that they can be changed. */
oxl_status oxl_displace(oxl_debugger *d);
oxl_status oxl_return_to_place(oxl_debugger *d);

/* ---- breakpoints.c ---- */

/* Fills in the halt if one stops the run here. Unless `counts`, it is only a trial. */
oxl_status oxl_check_breakpoints(oxl_debugger *d, oxl_frame *frame, bool counts, bool *hit);

/* ---- breakpoint_list.c ---- */

void oxl_rewind_breakpoints(oxl_debugger *d);
/* The node that it was set on, or the one that an edit has put in its place; or NULL. */
const oxl_node *oxl_breakpoint_node(const oxl_breakpoint *b);
void oxl_drop_breakpoint_index(oxl_debugger *d);
oxl_status oxl_index_breakpoints(oxl_debugger *d); /* The functions below need it. */
typedef struct {
  size_t anywhere, own;
} oxl_breakpoint_cursor;
/* In their order, those that are enabled and not on another node; then NULL. `node` may be NULL. */
oxl_breakpoint *oxl_next_breakpoint_at(oxl_debugger *d, const oxl_node *node,
                                       oxl_breakpoint_cursor *at);
bool oxl_breakpoints_reach_inside(const oxl_debugger *d);

/* ---- debugger.c and overwrites.c ---- */

/* Starts every call: catches up with edits, and with `placed` finds the way back to the place. */
oxl_status oxl_settle(oxl_debugger *d, bool placed, oxl_error *err);
oxl_status oxl_apply_overwrites(oxl_debugger *d, oxl_frame *frame);
oxl_status oxl_note_widening(oxl_debugger *d, const oxl_node *node);
void oxl_drop_overwrite(oxl_debugger *d, size_t index);
bool oxl_same_datum(const oxl_datum *a, const oxl_datum *b);

#endif
