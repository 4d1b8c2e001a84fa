/* Compiling and running models. */
#ifndef OXL_ENGINE_ENGINE_H
#define OXL_ENGINE_ENGINE_H

#include "graph/graph.h"
#include "lower/step.h"

/* A compiled model with its packed weights. Any number of sessions can share it. */
typedef struct oxl_program oxl_program;
/* The threads and memory for one run at a time. */
typedef struct oxl_session oxl_session;

enum { OXL_MAX_THREADS = 1024 };

/* {0} gives the defaults. */
typedef struct {
  int threads;       /* 0: the cores that the process may use. */
  const char *isa;   /* NULL: see oxl_choose_isa. */
  bool unoptimized;  /* No rewrites and no fusion: each node runs as written. */
  bool all_values;   /* Unoptimized, and the main graph's other node outputs follow its outputs. */
  bool least_memory; /* See oxl_target. */
  /* Names of inputs that runs will give. One that has an initializer and is not listed here
   * keeps that value. Other names are ignored. */
  const char *const *given_inputs;
  size_t given_input_count;
} oxl_compile_options;

/* The model must outlive the program. Operators that cannot be run are all listed in one error. */
oxl_status oxl_compile(const oxl_model *model, const oxl_compile_options *options,
                       oxl_program **program, oxl_error *err);
void oxl_program_free(oxl_program *program); /* After its sessions. Accepts NULL. */
oxl_target oxl_program_target(const oxl_program *program);
/* What compiling found to be off the specification, but accepted; or NULL. */
const char *oxl_program_warning(const oxl_program *program);

/* An oxl_evaluator for the passes; its context is an oxl_target. */
oxl_status oxl_evaluate_node(void *target, const oxl_node *node, const oxl_tensor *const *inputs,
                             oxl_tensor *outputs, oxl_error *err);

oxl_status oxl_session_create(oxl_program *program, oxl_session **session, oxl_error *err);
void oxl_session_free(oxl_session *session); /* Accepts NULL. */

/* Inputs come in any order and are only borrowed for the call. Their names, types and shapes are
 * checked against the model's. Binds again only if shapes have changed. */
oxl_status oxl_session_run(oxl_session *session, const oxl_named_datum *inputs, size_t input_count,
                           oxl_error *err);
/* The results of the last run, which must have succeeded, in the model's order. They last until
 * the next run; oxl_datum_keep holds one for longer without a copy. */
const oxl_named_datum *oxl_session_outputs(const oxl_session *session, size_t *count);

/* From now on the session keeps this output, a tensor, and gives it to this input in each run that
 * leaves the input out. A cache that the model only adds to then grows in place, where it would be
 * copied in every run. Such an output is listed with no datum: see oxl_session_read_state. */
oxl_status oxl_session_feed_back(oxl_session *session, const char *output, const char *input,
                                 oxl_error *err);
/* What the last run that succeeded left for that input. The caller releases it; no run changes it.
 */
oxl_status oxl_session_read_state(const oxl_session *session, const char *input, oxl_tensor *state,
                                  oxl_error *err);

/* Called before and after each step, in subgraphs too. Giving false stops the run. */
typedef bool oxl_observer(void *context, const oxl_step *step, void *const *operands, bool done);
void oxl_session_observe(oxl_session *session, oxl_observer *observer, void *context);

#endif
