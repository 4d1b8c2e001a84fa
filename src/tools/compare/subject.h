/* A model under study, and the parts that are cut from it to be run alone. A part costs what it
 * holds, however large the model is. */
#ifndef OXL_TOOLS_COMPARE_SUBJECT_H
#define OXL_TOOLS_COMPARE_SUBJECT_H

#include "backends/backend.h"
#include "engine/watch.h"
#include "formats/data_set.h"
#include "graph/calls.h"
#include "graph/patch.h"
#include "lower/usage.h"
#include "tools/compare/levels.h"

/* What inference finds of a value, for the inputs at hand. */
typedef struct {
  oxl_dtype dtype;
  bool fixed;        /* It depends on no input. */
  oxl_shape shape;   /* Its rank is OXL_UNKNOWN_RANK unless all of it is known. */
  int64_t count;     /* Of its elements; a guess when the shape is not known. */
  bool of_sizes;     /* It depends only on the shapes of other values. */
  oxl_levels levels; /* If it has any, a part takes and gives it as real numbers. */
} oxl_value_note;

static inline oxl_dtype oxl_compared_dtype(const oxl_value_note *note) {
  return note->levels.dtype ? OXL_F32 : note->dtype;
}

static inline size_t oxl_noted_bytes(const oxl_value_note *note) {
  return (size_t)note->count * oxl_dtype_size(note->dtype ? oxl_compared_dtype(note) : OXL_F32);
}

typedef struct {
  const oxl_model *model;
  oxl_backend *backend;
  const oxl_data_set *inputs;
  oxl_value_note *notes;   /* By value id. */
  const oxl_datum **given; /* By value id: the inputs. */
  uint32_t *positions;     /* By node id, in the order of running. */
  uint32_t *node_visits, *value_visits, visit;
  int64_t *run_count; /* Optional. Counts the models that are prepared. */
} oxl_subject;

/* Everything is borrowed. Free the subject, even on failure. */
oxl_status oxl_subject_open(oxl_subject *subject, const oxl_model *model, oxl_backend *backend,
                            const oxl_data_set *inputs, oxl_error *err);
void oxl_subject_free(oxl_subject *subject);
/* Adds the outputs of the whole model, just as it is, to `outputs`. `watcher`, unless NULL, is
 * shown what a native plan stores. */
oxl_status oxl_run_whole(oxl_backend *backend, const oxl_model *model, const oxl_data_set *inputs,
                         oxl_watcher *watcher, void *context, oxl_data_set *outputs,
                         oxl_error *err);

/* Gives the value the type of a datum. `dtype` serves for an empty container. */
void oxl_declare_as(oxl_patch *patch, const oxl_value *value, const oxl_datum *datum,
                    oxl_dtype dtype);

/* The nodes that lead from `starts` to `ends`. Starts as {0}; the caller lists the ends. */
typedef struct {
  oxl_value_list ends, starts;
  oxl_node_list nodes; /* In order. */
} oxl_cone;

/* Goes back from the ends as far as the model's inputs, and the values for which `stops` (by id)
 * holds. An end may be such a value: it is then both computed and, for its readers, a start. */
oxl_status oxl_find_cone(oxl_subject *subject, const bool *stops, oxl_cone *cone, oxl_error *err);
void oxl_cone_free(oxl_cone *cone);

/* Starts as {0}. */
typedef struct {
  oxl_model *model;     /* It points into the subject's. */
  oxl_data_set inputs;  /* One for each start, in order. */
  size_t *output_slots; /* For each end. */
  size_t end_count;
  oxl_prepared *prepared;
} oxl_part;

/* `data` has, by value id, what each start is to get; without an entry, it gets the model's input.
 * Numbers are converted to the start's type. Free the part, even on failure. */
oxl_status oxl_part_make(const oxl_subject *subject, const oxl_cone *cone,
                         const oxl_datum *const *data, oxl_part *part, oxl_error *err);
oxl_status oxl_part_prepare(oxl_part *part, const oxl_subject *subject, bool unoptimized,
                            oxl_error *err);
/* On part->inputs, unless others are given. */
oxl_status oxl_part_run(oxl_part *part, const oxl_data_set *inputs, oxl_error *err);
const oxl_datum *oxl_part_result(const oxl_part *part, size_t end); /* Until the next run. */
/* Gives each output the type that inference finds, which a saved model needs. */
oxl_status oxl_declare_outputs(oxl_model *model, const oxl_data_set *results, oxl_error *err);
void oxl_part_free(oxl_part *part);

/* Keeps `in`, as `dtype` if both are numeric. A float that is too large becomes the largest. */
oxl_status oxl_keep_as(oxl_datum *out, const oxl_datum *in, oxl_dtype dtype, oxl_error *err);

/* A failure that says nothing of the model. */
static inline bool oxl_is_fatal(oxl_status status) {
  return status == OXL_STOPPED || status == OXL_NO_MEMORY;
}

#endif
