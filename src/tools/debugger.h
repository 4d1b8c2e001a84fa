/* Runs a model a node at a time, and keeps what the nodes give (docs/debugging.md).
 *
 * The place where a run has stopped is plain data, and any value before it can be computed again
 * from what is kept. So going back, editing the model and staying within a memory budget are one
 * thing: forgetting values, and computing them when they are asked for. One thread at a time. */
#ifndef OXL_TOOLS_DEBUGGER_H
#define OXL_TOOLS_DEBUGGER_H

#include "backends/backend.h"
#include "tools/expression.h"

typedef struct oxl_debugger oxl_debugger;

/* The model must outlive it. `should_stop`, which may be NULL, is asked often during any work. */
oxl_status oxl_debugger_create(const oxl_model *model, bool (*should_stop)(void *context),
                               void *context, oxl_debugger **debugger, oxl_error *err);
void oxl_debugger_free(oxl_debugger *d); /* Accepts NULL. */
/* After or before each edit. What depends on the change is found, and forgotten, on the next call.
 */
void oxl_debugger_model_changed(oxl_debugger *d);

typedef struct {
  /* The model runs whole, as the back end optimizes it, and what that does not give is recomputed.
   */
  bool optimized;
  size_t budget, kept_bytes;
  int64_t computed; /* Nodes, since it was created. */
} oxl_debug_settings;

oxl_debug_settings oxl_debugger_settings(const oxl_debugger *d);
const oxl_backend *oxl_debugger_backend(
    const oxl_debugger *d); /* Also while another thread runs. */
/* With NULL it keeps the back end. The run stays where it is, and all results are forgotten. */
oxl_status oxl_debugger_choose(oxl_debugger *d, const oxl_backend_options *backend, bool optimized,
                               oxl_error *err);
/* Values that the rest of the run still needs are kept even past the budget. */
void oxl_debugger_set_budget(oxl_debugger *d, size_t bytes);

/* ---- Moving ---- */

/* Goes to the start. The inputs fit the model. Results that they leave the same are kept. */
oxl_status oxl_debugger_start(oxl_debugger *d, const oxl_named_datum *inputs, size_t count,
                              oxl_error *err);

typedef enum {
  OXL_CONTINUE,
  OXL_RUN_THROUGH, /* Past all breakpoints. */
  OXL_STEP,
  OXL_NEXT,
  OXL_FINISH,
  OXL_UNTIL,
  OXL_TO_ITERATION, /* Of the innermost loop, forwards or backwards. */
  OXL_STEP_BACK,
  OXL_NEXT_BACK,
  OXL_FINISH_BACK,
  OXL_CONTINUE_BACK
} oxl_move_kind;

typedef struct {
  oxl_move_kind kind;
  int64_t number; /* How many times, or the iteration. */
  const oxl_node *node;
} oxl_move;

typedef enum {
  OXL_NOT_STARTED,
  OXL_AT_START,
  OXL_STEPPED,
  OXL_AT_BREAKPOINT,
  OXL_INTERRUPTED,
  OXL_AT_FAILURE,
  OXL_FINISHED
} oxl_halt_reason;

typedef struct {
  oxl_halt_reason reason;
  int breakpoint;
  const oxl_value *value; /* That made a breakpoint stop, or NULL. */
  oxl_datum previous;     /* What a watched value was before, if it was anything. */
  oxl_error trouble;      /* Of a failure, or of a condition that cannot be told; else "". */
} oxl_halt;

/* Fails only if the move makes no sense here. A node that fails is a reason to halt. */
oxl_status oxl_debugger_move(oxl_debugger *d, oxl_move move, oxl_error *err);
const oxl_halt *oxl_debugger_halt(const oxl_debugger *d);
/* Whether the run has ended, and no change has made an output out of date since. */
bool oxl_debugger_is_complete(oxl_debugger *d);

typedef struct {
  int done, count;   /* Nodes of the main graph. */
  int64_t iteration; /* Of the outermost loop, or -1. */
} oxl_progress;
oxl_progress oxl_debugger_progress(const oxl_debugger *d); /* From any thread, at any time. */

/* ---- Where it is ---- */

enum { OXL_DEEPEST_PLACE = 128 };

typedef struct {
  const oxl_graph *graph;
  int64_t iteration; /* 0 in a graph that runs once. */
  bool iterates;
  const oxl_node *node; /* NULL at the graph's start and at its end. */
  int index, count;     /* Of the node among the graph's: -1 at the start, `count` at the end. */
} oxl_level;

/* From the main graph inwards. The run stops after a node, but both before and after one that has a
 * subgraph or calls a function; and before one that has failed or was interrupted. */
typedef struct {
  oxl_level levels[OXL_DEEPEST_PLACE];
  int depth; /* The index of the last level. */
  bool after;
} oxl_place;

/* After a change, finding the way back into a loop takes time. Unless `exactly`, that is put off.
 */
oxl_status oxl_debugger_place(oxl_debugger *d, bool exactly, oxl_place *place, oxl_error *err);

/* ---- Values ---- */

#define OXL_FLOAT16_OVERFLOW 65520.0 /* The least magnitude that rounds to infinity. */

typedef struct {
  oxl_datum datum; /* For the caller to release. A weight's is borrowed from the model. */
  bool recomputed; /* The optimized model never had it. */
  bool overwritten;
  bool widened;      /* float32, since it does not fit the float16 that the model has for it. */
  int64_t iteration; /* That it is from, or -1. */
} oxl_look;

/* A value of a subgraph or function that the run has left is that of its last iteration or call.
 * OXL_NOT_KNOWN says why there is none. Unless `refresh`, that goes for one that is out of date. */
oxl_status oxl_debugger_look(oxl_debugger *d, const oxl_value *value, bool refresh, oxl_look *look,
                             oxl_error *err);
/* The same in given iterations of the loops around it, from the outermost. */
oxl_status oxl_debugger_look_in(oxl_debugger *d, const oxl_value *value, const int64_t *iterations,
                                size_t count, oxl_look *look, oxl_error *err);
/* Its kind, type and shape if they are at hand, or else NULL. The data is not to be read. */
const oxl_datum *oxl_debugger_outline(oxl_debugger *d, const oxl_value *value);
/* A scope for expressions at the place where the run is. */
oxl_expression_scope oxl_debugger_scope(oxl_debugger *d);

/* Holds in this iteration of this run, and changes nothing in the model. With `widened`, the datum
 * is float32 in place of float16, and nodes that read it work in float32 until a result fits. */
oxl_status oxl_debugger_overwrite(oxl_debugger *d, const oxl_value *value, const oxl_datum *datum,
                                  bool widened, oxl_error *err);
/* Takes back those of `value`, or with NULL all, and tells how many there were. */
oxl_status oxl_debugger_restore(oxl_debugger *d, const oxl_value *value, size_t *count,
                                oxl_error *err);
/* These two list things, and give NULL after the last. */
const oxl_value *oxl_debugger_overwritten(const oxl_debugger *d, size_t index, int64_t *iteration);
const oxl_node *oxl_debugger_widened_node(const oxl_debugger *d, size_t index);

/* ---- Breakpoints ---- */

typedef enum {
  OXL_BREAK_NODE,
  OXL_BREAK_OPERATOR,
  OXL_BREAK_PATTERN,
  OXL_BREAK_NAN,
  OXL_BREAK_CONDITION,
  OXL_BREAK_WATCH
} oxl_break_kind;

typedef struct {
  oxl_break_kind kind;
  const oxl_node *node;
  const oxl_value *value;
  const char *text; /* The operator or pattern. */
  const oxl_expression *condition;
  const char *condition_text;
  bool disabled, temporary;
  int64_t ignored; /* Hits that are still to be passed over. */
  /* One that has this never stops the run, but is shown each value as it is made. */
  void (*show)(void *context, const oxl_value *value, const oxl_datum *datum);
  void *context;
  /* Set by the debugger. */
  int number;
  int64_t hits;
  bool has_stopped; /* In this run. */
  oxl_datum seen;
} oxl_breakpoint;

/* For the texts and conditions of breakpoints. It lasts as long as the debugger. */
oxl_arena *oxl_debugger_arena(oxl_debugger *d);
/* These give a pointer that lasts until one is added or removed; or NULL. */
oxl_breakpoint *oxl_debugger_add_breakpoint(oxl_debugger *d, oxl_breakpoint breakpoint);
oxl_breakpoint *oxl_debugger_breakpoint(const oxl_debugger *d, size_t index);
oxl_breakpoint *oxl_debugger_find_breakpoint(const oxl_debugger *d, int number);
void oxl_debugger_remove_breakpoint(oxl_debugger *d, oxl_breakpoint *breakpoint);
/* For those of a node, an operator or a pattern. */
bool oxl_breakpoint_covers(const oxl_breakpoint *breakpoint, const oxl_node *node);

#endif
