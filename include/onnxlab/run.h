/* Compiling and running. Models, programs and sessions may be freed in any order. */
#ifndef ONNXLAB_RUN_H
#define ONNXLAB_RUN_H

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A compiled model with its packed weights. Sessions on any number of threads can share it. */
typedef struct oxl_program oxl_program;
/* The threads and memory for one run at a time. */
typedef struct oxl_session oxl_session;

/* {0} gives the defaults. */
typedef struct {
  int threads;       /* For each session, with its caller. 0: the cores that the process may use. */
  const char *isa;   /* Such as "avx2". NULL: the one that ONNXLAB_ISA names, else the best. */
  bool unoptimized;  /* No rewrites and no fusion: each node runs as written. */
  bool all_values;   /* Unoptimized, and the main graph's other node outputs follow its outputs. */
  bool least_memory; /* Plans for the least memory, at a cost in speed. */
  /* Names of inputs that runs will give. One that has an initializer and is not listed here
   * keeps that value. Other names are ignored. */
  const char *const *given_inputs;
  size_t given_input_count;
  /* Names of values of the main graph. Those that are not outputs yet follow its outputs. */
  const char *const *extra_outputs;
  size_t extra_output_count;

  void *reserved[8]; /* Zero. */
} oxl_compile_options;

/* OXL_OK if this library can run the model, as far as can be told without inputs; OXL_UNSUPPORTED
 * with all the operators that it lacks; else what is wrong with the model. It packs no weights. */
OXL_API oxl_status oxl_check_support(const oxl_model *model, oxl_error *err);

/* Operators that cannot be run are all listed in one error. `options` may be NULL. */
OXL_API oxl_status oxl_compile(const oxl_model *model, const oxl_compile_options *options,
                               oxl_program **program, oxl_error *err);
OXL_API void oxl_program_free(oxl_program *program); /* Accepts NULL. */
/* What compiling found to be off the specification, but accepted; or NULL. */
OXL_API const char *oxl_program_warning(const oxl_program *program);

/* Its threads start with the first run that has use for them. */
OXL_API oxl_status oxl_session_create(oxl_program *program, oxl_session **session, oxl_error *err);
OXL_API void oxl_session_free(oxl_session *session); /* Accepts NULL. */

/* Inputs come in any order, are only borrowed for the call, and are never written. Their names,
 * types and shapes are checked against the model's. A failure leaves the session usable. */
OXL_API oxl_status oxl_session_run(oxl_session *session, const oxl_named_datum *inputs,
                                   size_t input_count, oxl_error *err);

/* The caller's memory for the output of that name, which is a tensor of numbers. */
typedef struct {
  const char *name;
  void *data;
  size_t size; /* In bytes. It may be more than the output takes. */
} oxl_output_buffer;

/* The same, but these outputs are computed in the buffers, and oxl_session_outputs tells their
 * shapes. One that does not fit gives OXL_BAD_INPUT. A buffer may overlap an input, at the cost of
 * a copy. */
OXL_API oxl_status oxl_session_run_into(oxl_session *session, const oxl_named_datum *inputs,
                                        size_t input_count, const oxl_output_buffer *buffers,
                                        size_t buffer_count, oxl_error *err);

/* The results of the last run, which must have succeeded, in the model's order; before that, their
 * names alone. They are read-only, and last until the next run. oxl_datum_keep holds one for longer
 * without a copy, even past the session. */
OXL_API const oxl_named_datum *oxl_session_outputs(const oxl_session *session, size_t *count);
/* Hands one of those over: the caller may write to it, and releases it. It is copied only if
 * something else holds its memory. Once for each output of a run. */
OXL_API oxl_status oxl_session_take_output(oxl_session *session, size_t index, oxl_datum *output,
                                           oxl_error *err);

/* From now on the session keeps this output, a tensor, and gives it to this input in each run that
 * leaves the input out. A cache that the model only adds to then grows in place, where it would be
 * copied in every run. Such an output is listed with no datum: see oxl_session_read_state. */
OXL_API oxl_status oxl_session_feed_back(oxl_session *session, const char *output,
                                         const char *input, oxl_error *err);
/* What the last run that succeeded left for that input. The caller releases it; no run changes it.
 */
OXL_API oxl_status oxl_session_read_state(const oxl_session *session, const char *input,
                                          oxl_tensor *state, oxl_error *err);

/* From now on the running thread calls `should_stop` before each step and each round of a loop, and
 * true ends the run with OXL_STOPPED. NULL takes it away. */
OXL_API void oxl_session_stop_when(oxl_session *session, bool (*should_stop)(void *context),
                                   void *context);

#ifdef __cplusplus
}
#endif

#endif
