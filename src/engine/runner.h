/* Runs one plan: binds it when shapes change, owns its memory, and carries out its steps. */
#ifndef OXL_ENGINE_RUNNER_H
#define OXL_ENGINE_RUNNER_H

#include "base/threads.h"
#include "engine/watch.h"
#include "lower/binding.h"

/* Between runs. The session uses this pool, which has as many threads as the program was compiled
 * for, in place of one of its own. NULL ends that. */
void oxl_session_borrow_threads(oxl_session *session, oxl_thread_pool *pool);

/* What a graph's runner shares with those of its subgraphs. */
typedef struct {
  oxl_target target;
  oxl_thread_pool *pool;          /* Started by the first step that has use for it. */
  oxl_thread_pool *borrowed_pool; /* If set, it serves instead. */
  char *scratch;
  size_t scratch_bytes; /* For each thread. */
  oxl_observer *observer;
  void *observer_context;
  oxl_watcher *watcher;
  void *watcher_context;
  struct oxl_tracer *tracer;
  bool (*should_stop)(void *context);
  void *stop_context;
} oxl_machine;

typedef struct oxl_runner oxl_runner;

/* Runs subgraphs in a runner's place, as oxl_evaluation's run_graph does. */
typedef struct {
  oxl_status (*run)(void *context, const oxl_graph *graph, const oxl_datum *inputs,
                    oxl_datum *outputs);
  void *context;
} oxl_graph_delegate;

/* The caller's memory for an output. */
typedef struct {
  const oxl_output_buffer *buffer; /* Or NULL. */
  bool is_busy;                    /* It holds an input, so it is written only after the run. */
} oxl_destination;

void oxl_machine_release(oxl_machine *machine);
oxl_status oxl_runner_create(const oxl_plan *plan, oxl_machine *machine, oxl_runner **runner,
                             oxl_error *err);
void oxl_runner_free(oxl_runner *runner); /* Accepts NULL. */

void oxl_runner_delegate(oxl_runner *runner, const oxl_graph_delegate *delegate);

/* Where its outputs that are fed back are listed. */
oxl_binding *oxl_runner_binding(const oxl_runner *runner);

/* Lends it an input for the next run. Every input is set before every run. */
oxl_status oxl_runner_set_input(oxl_runner *runner, int index, const oxl_datum *input,
                                oxl_error *err);
/* One for each output, for the runs that follow; or NULL. */
void oxl_runner_deliver_to(oxl_runner *runner, const oxl_destination *destinations);
oxl_status oxl_runner_run(oxl_runner *runner, oxl_error *err);
/* Until the next run. The caller may take it, and leave {0}. */
oxl_datum *oxl_runner_output(const oxl_runner *runner, int index);

#endif
