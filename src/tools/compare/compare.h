/* Finding where two runs part. The reference is a model on a back end, or values that were saved;
 * the candidate is a model on a back end. In each pair of things, [0] is the reference's and [1]
 * the candidate's. docs/comparing.md explains the method. */
#ifndef OXL_TOOLS_COMPARE_COMPARE_H
#define OXL_TOOLS_COMPARE_COMPARE_H

#include "formats/json.h"
#include "tools/compare/subject.h"
#include "tools/node_handle.h"
#include "tools/tolerance.h"
#include "tools/value_error.h"

enum { OXL_REFERENCE, OXL_CANDIDATE };

/* Told what is being done, and what share of that is over; with a NULL stage, nothing has changed.
 * Giving false stops with OXL_STOPPED. */
typedef bool oxl_progress_fn(void *context, const char *stage, double share);

/* Everything is borrowed, and the models outlive the result. */
typedef struct {
  const oxl_model *models[2]; /* They may be one model. With `saved`, the first is NULL. */
  oxl_backend *backends[2];   /* Likewise. */
  const oxl_data_set *saved;  /* By the candidate's names. */
  const oxl_data_set *inputs; /* By the first model's names. */

  /* The rest is optional. */
  const oxl_tolerance *tolerance; /* In place of the allowances that are worked out. */
  size_t memory;                  /* For values, in bytes. */
  bool measure_only;              /* Gives the errors, and looks for no fault. */
  oxl_progress_fn *progress;
  void *context;
} oxl_compare_options;

enum { OXL_USUAL_COMPARE_MEMORY = 1 << 30 };

typedef enum {
  OXL_ROW_UNMEASURED,
  OXL_ROW_AGREES,
  OXL_ROW_SENSITIVE, /* It differs, but no more than nudging its inputs makes it. */
  OXL_ROW_RANDOM,
  OXL_ROW_FAULT
} oxl_row_verdict;

/* A value that both sides have. */
typedef struct {
  const oxl_value *values[2]; /* The first is NULL for a saved value. */
  bool is_output;
  /* Its accumulated error is that of the runs as they are. Else the value had to be made an output,
   * which keeps it from being fused. */
  bool undisturbed;
  oxl_value_error accumulated; /* Each side computed it from the inputs. */
  oxl_value_error own;         /* The candidate computed it from the reference's earlier values. */
  double limit;                /* For own.relative; 0 where the judgement is of another kind. */
  oxl_row_verdict verdict;
  const char *detail; /* Of a fault: how the two differ, in words. */
} oxl_compared;

typedef struct oxl_comparison oxl_comparison;

typedef struct {
  const oxl_compared *row;
  const oxl_node *node;   /* Of the candidate; NULL if no node makes the value. */
  oxl_node_list nodes[2]; /* All that lie between the values that agree and this one. */
  bool hidden;            /* It vanishes when the values among those nodes are exposed. */
  int blamed;             /* The side that disagrees with its unoptimized self, or -1. */
  const char *pass;       /* Or NULL. */
  bool pass_inferred;     /* No record names it, but it makes such nodes from these sources. */

  /* Those nodes as models, with the same inputs in the same order, and the reference's results. */
  oxl_part parts[2];
  oxl_data_set expected;

  /* When the fault has been followed into the node's subgraph or function. */
  oxl_comparison *inside;
  const char *place; /* "iteration 3 of the body" */
  oxl_part bodies[2];
} oxl_divergence;

struct oxl_comparison {
  OXL_ARRAY(oxl_compared) rows; /* In the candidate's order. */
  oxl_divergence *fault;        /* The first; NULL when the two match. */
  OXL_ARRAY(const char *) notes;
  bool cannot_run[2];
  int64_t run_count;   /* Of the models that were prepared. */
  oxl_data_set inputs; /* The candidate's. */
  oxl_arena arena;
};

/* Fails if either side cannot run its model. Free the result, even on failure. */
oxl_status oxl_compare(const oxl_compare_options *options, oxl_comparison *result, oxl_error *err);
void oxl_comparison_free(oxl_comparison *result);

/* Whether negative inputs are sure to suit the model as well as positive ones. They show more
 * faults, as in padding. */
bool oxl_takes_either_sign(const oxl_model *model);
/* Makes the inputs of one model into those of another, as a comparison does. The caller frees
 * `carried`, also on failure. */
oxl_status oxl_carry_inputs(const oxl_model *from, const oxl_model *to, const oxl_data_set *inputs,
                            oxl_data_set *carried, oxl_error *err);
/* The back ends' names, from the values of --backends and --backend, which may be NULL. */
oxl_status oxl_name_sides(const char *both, const char *one, bool against_saved, oxl_arena *arena,
                          const char *names[2], oxl_error *err);

/* The fault, or what was found inside its node, at any depth. */
static inline const oxl_divergence *oxl_innermost(const oxl_divergence *fault) {
  while (fault && fault->inside) fault = fault->inside->fault;
  return fault;
}

/* ---- report.c ---- */

/* With the keys "match", "first_divergence", "values" and "notes". The nodes and values of the
 * side `open`, unless that is -1, also get their ids. */
json_t *oxl_comparison_json(const oxl_comparison *result, int open);
/* The verdict, as lines that each end with a NUL. `titles` name the two sides. */
void oxl_describe_comparison(const oxl_comparison *result, const char *const titles[2],
                             oxl_text *text);
const char *oxl_row_verdict_name(oxl_row_verdict verdict);

/* ---- saved.c ---- */

/* From a file of named values, or a folder of NAME.npy or output_K.pb. What has no name of the
 * model's is matched with the outputs by position, where that is the only way to read it. If
 * `contents` has data, it stands for the file. `iteration` is as --iteration, or NULL. */
oxl_status oxl_load_saved_values(const oxl_model *model, const char *path, oxl_bytes contents,
                                 const char *iteration, oxl_data_set *saved, oxl_error *err);
/* Adds to `inputs` those of the model's inputs that it lacks and that were saved with the values.
 */
oxl_status oxl_take_saved_inputs(const oxl_model *model, const oxl_data_set *saved,
                                 oxl_data_set *inputs, oxl_error *err);

#endif
