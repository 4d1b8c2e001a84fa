/* What a node holds, as a model of its own with the inputs that it really gets: the branch that an
 * If takes, the body of a Loop or Scan in each iteration, or a function's nodes. */
#ifndef OXL_TOOLS_COMPARE_INSIDE_H
#define OXL_TOOLS_COMPARE_INSIDE_H

#include "tools/compare/subject.h"

enum { OXL_MOST_ITERATIONS_ENTERED = 300 };

/* Starts as {0}. */
typedef struct {
  oxl_subject subject;
  const oxl_node *node;
  const oxl_graph *body; /* NULL for a call. */
  oxl_datum *values;     /* These three by value id. */
  const oxl_datum **data;
  bool *stops;
  oxl_cone cone;
  bool other_branch; /* Set after opening, to be given the branch that is not taken too. */
  int64_t iteration, iterations;
  oxl_label place; /* Of the last part: "iteration 3 of the body". */
} oxl_inside;

/* Enters the last such node of a small model. `backend` computes the values, unoptimized. */
oxl_status oxl_inside_open(oxl_inside *inside, const oxl_part *outer, oxl_backend *backend,
                           oxl_error *err);
/* Leaves `part` empty when there is no more. It points into the outer model. */
oxl_status oxl_inside_next(oxl_inside *inside, oxl_part *part, oxl_error *err);
void oxl_inside_free(oxl_inside *inside);

#endif
