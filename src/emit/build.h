/* A model's plan for one target, assembled. */
#ifndef OXL_EMIT_BUILD_H
#define OXL_EMIT_BUILD_H

#include "emit/assembly.h"
#include "emit/bundle.h"
#include "engine/program.h"

/* Starts as {0}, and is freed whatever has failed. */
typedef struct {
  oxl_program *program;
  const oxl_datum **inputs; /* In the program's order. */
  oxl_assembly assembly;
  oxl_printed_plan plan;
} oxl_build;

/* Gives the bundle, which has its target, its inputs, outputs, notes and peak. */
oxl_status oxl_build_plan(const oxl_model *model, const oxl_bundle_options *options,
                          const oxl_target *target, oxl_bundle *bundle, oxl_build *build,
                          oxl_error *err);
oxl_status oxl_ask_to_go_on(const oxl_bundle_options *options, oxl_error *err);
void oxl_build_free(oxl_build *build);

/* The self-test's data: the inputs, and then each of the engine's outputs after its onnxlab_shape.
 * Each piece starts at a multiple of 16 bytes. */
typedef struct {
  oxl_text data;
  const char *note; /* Why it tests little; or NULL. */
} oxl_sample;

/* From a build that can run here. */
oxl_status oxl_make_sample(const oxl_build *build, const oxl_bundle *bundle,
                           const oxl_bundle_options *options, oxl_sample *sample, oxl_error *err);

/* Whether the input is one of those that were made up. */
static inline bool oxl_is_made_up(const oxl_bundle_options *options, const oxl_datum *input) {
  return options->made_up_count &&
         input >= &options->inputs[options->input_count - options->made_up_count].datum;
}

#endif
