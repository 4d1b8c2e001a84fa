/* A model as standalone C: the engine's plan for fixed input shapes, and the kernels that it uses.
 *
 * With N as its name, a bundle holds N.h, N.c, N_weights.c, N.weights.bin, kernels/, programs/, a
 * Makefile, CMakeLists.txt and README.md. `int N_run(onnxlab_call *)` runs it. */
#ifndef OXL_EMIT_BUNDLE_H
#define OXL_EMIT_BUNDLE_H

#include "emit/runtime/interface.h"
#include "graph/graph.h"
#include "lower/step.h"

typedef struct {
  const char *name, *summary;
  const char *aliases;  /* Separated by spaces. */
  oxl_target plan;      /* Its threads are the default; 0 stands for the cores of this machine. */
  const char *macros;   /* What the kernels are built with, separated by spaces. */
  const char *flags;    /* For the compiler, beside oxl_bundle_flags. */
  const char *features; /* The same as a `target` attribute, for a build without them; or NULL. */
  const char *requirement; /* A condition for #if that a fitting compiler meets; or NULL. */
  const char *make;   /* Lines for the Makefile, which may set CC, AR, RUN and LDFLAGS; or NULL. */
  const char *extras; /* A folder of templates/ whose files join or replace the others; or NULL. */
  size_t alignment;   /* Of the weights and the workspace. */
} oxl_bundle_target;

/* "host" and NULL give the one for the engine's instruction set here. */
oxl_status oxl_find_bundle_target(const char *name, const oxl_bundle_target **target,
                                  oxl_error *err);
const oxl_bundle_target *oxl_bundle_target_at(size_t index); /* NULL past the last. */
extern const char oxl_bundle_flags[]; /* What gcc and clang need for any target. */

/* The most that a size which depends on data may be. */
typedef struct {
  const char *name; /* Of a value, or of the node that makes it. NULL for all that have no other. */
  int64_t most;
} oxl_bound;

/* All but `name` and the inputs may be left zero. */
typedef struct {
  const char *name; /* Any text: see oxl_bundle_name. */
  const oxl_bundle_target *target;
  int threads; /* That the work is split for. */
  bool unoptimized;
  bool weights_in_file; /* And not embedded. */
  bool onnx_mlir_abi;   /* Its Makefile also builds N.so, a library with that ABI. */
  bool no_programs;     /* Leaves out the example and self-test, and does not run the engine. */
  /* They give the shapes, and the self-test's data. If the model takes a shape from an input's
   * value, the bundle holds for that value only, unless it is among the last `made_up_count`. */
  const oxl_named_datum *inputs;
  size_t input_count, made_up_count;
  const oxl_bound *bounds;
  size_t bound_count;
  bool (*should_stop)(void *context); /* Asked now and then; true ends it with OXL_STOPPED. */
  void *stop_context;
} oxl_bundle_options;

typedef struct {
  const char *path; /* Within the bundle's folder. */
  oxl_bytes contents;
  bool is_library_source; /* A C file that a program must link. It needs no include path. */
} oxl_bundle_file;

typedef struct {
  const char *name; /* NULL for a node's working space. */
  size_t bytes;
} oxl_peak_value;

/* It holds nothing of the model. Starts as {0}, and is freed whatever has failed. */
typedef struct {
  const char *name; /* A C identifier. */
  const oxl_bundle_target *target;
  int threads;
  OXL_ARRAY(oxl_bundle_file) files;
  onnxlab_tensor *inputs, *outputs;
  size_t input_count, output_count;

  size_t weight_bytes, plan_bytes; /* Read-only. The kernels' code comes on top. */
  size_t code_bytes, stack_bytes;  /* Estimates, for a Cortex-M4. 0 for other targets. */
  size_t workspace_bytes;          /* For one thread, its scratch included. */
  size_t scratch_bytes;            /* What each further thread adds. */
  size_t input_bytes, output_bytes;
  OXL_ARRAY(oxl_peak_value) peak; /* What the workspace holds when it is fullest, largest first. */
  const char *peak_node;          /* The label of the node that runs then, or NULL. */
  size_t step_count;
  OXL_ARRAY(const char *) kernels; /* Their names. */
  OXL_ARRAY(const char *) notes;   /* Bounds and fixed values, as sentences. */
  bool embeds_weights;
  bool is_exact; /* The self-test's values are the engine's on this very target. */

  oxl_arena arena;
  OXL_ARRAY(void *) blocks; /* Those of the files. */
} oxl_bundle;

/* What cannot be compiled is all named in one error. */
oxl_status oxl_bundle_create(const oxl_model *model, const oxl_bundle_options *options,
                             oxl_bundle *bundle, oxl_error *err);
void oxl_bundle_free(oxl_bundle *bundle);

/* The C identifier that a bundle of this name gets; NULL when memory runs out. */
const char *oxl_bundle_name(const char *text, oxl_arena *arena);

/* The folder appears whole or not at all. An earlier bundle in it is replaced, and other files
 * stay. It is an error if that would overwrite a file that someone else has written or edited. */
oxl_status oxl_bundle_save(const oxl_bundle *bundle, const char *folder, oxl_error *err);

#endif
