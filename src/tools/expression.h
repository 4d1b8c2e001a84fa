/* The expressions of the debugger: NumPy's slicing, arithmetic and reductions over a model's
 * values (docs/debugging.md). Arithmetic is done in float64, a block at a time. */
#ifndef OXL_TOOLS_EXPRESSION_H
#define OXL_TOOLS_EXPRESSION_H

#include "graph/graph.h"

typedef struct oxl_expression oxl_expression;

typedef struct {
  /* Sets `*value` to NULL when nothing has the name. Unless `quoted`, "#3" is an id. */
  oxl_status (*find)(void *context, const char *name, bool quoted, const oxl_value **value,
                     oxl_error *err);
  void *context;
  bool is_condition; /* Then `x` means `$`, unless a value has that name. */
} oxl_expression_names;

/* It lives in `arena`, and serves for as long as the model does. */
oxl_status oxl_expression_parse(const char *text, const oxl_expression_names *names,
                                oxl_arena *arena, const oxl_expression **expression,
                                oxl_error *err);
const char *oxl_expression_function(size_t index); /* Lists their names; NULL after the last. */

/* The value that it is, or that it is a slice of; else NULL. */
const oxl_value *oxl_expression_target(const oxl_expression *expression, bool *is_sliced);
bool oxl_expression_targets_subject(const oxl_expression *expression); /* `$`, or a slice of it. */
bool oxl_expression_reads(const oxl_expression *expression, const oxl_value *value);
bool oxl_expression_reads_subject(const oxl_expression *expression);
bool oxl_expression_reads_results(const oxl_expression *expression); /* Of nodes. */
/* The two sides, if it is a comparison. */
bool oxl_expression_sides(const oxl_expression *expression, const oxl_expression *sides[2]);

typedef struct {
  /* Both give a datum to release. `load` serves file(PATH, NAME), and may be NULL. */
  oxl_status (*fetch)(void *context, const oxl_value *value, oxl_datum *datum, oxl_error *err);
  oxl_status (*load)(void *context, const char *path, const char *name, oxl_datum *datum,
                     oxl_error *err);
  void *context;
  const oxl_value *subject;
  int64_t iteration; /* -1 outside loops, where $iteration gives OXL_NOT_KNOWN. */
} oxl_expression_scope;

/* Release the result. It may borrow from a weight. */
oxl_status oxl_expression_evaluate(const oxl_expression *expression,
                                   const oxl_expression_scope *scope, oxl_datum *result,
                                   oxl_error *err);
/* How many elements of the result are true, and how many it has. NaN counts as false. */
oxl_status oxl_expression_test(const oxl_expression *expression, const oxl_expression_scope *scope,
                               int64_t *true_count, int64_t *count, oxl_error *err);
/* The tensor of `target`, which oxl_expression_target knows, with `source` broadcast to it or to
 * the slice. The result has `dtype`. */
oxl_status oxl_expression_assign(const oxl_expression *target, const oxl_expression_scope *scope,
                                 const oxl_tensor *source, oxl_dtype dtype, oxl_tensor *result,
                                 oxl_error *err);

#endif
