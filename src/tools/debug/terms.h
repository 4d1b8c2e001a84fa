/* What the files that evaluate an expression share. */
#ifndef OXL_TOOLS_DEBUG_TERMS_H
#define OXL_TOOLS_DEBUG_TERMS_H

#include "ops/view.h"
#include "tools/debug/syntax.h"

enum { BLOCK = 128, MOST_ARGUMENTS = 3 };

typedef struct term {
  oxl_datum datum;                   /* With a function, only the type and shape. */
  const oxl_math_function *function; /* Applied to each element of the arguments. */
  struct term *arguments[MOST_ARGUMENTS], *made_before;
  bool is_literal;
} term;

typedef struct {
  const oxl_expression_scope *scope;
  oxl_arena arena;
  term *last;
  oxl_error *err;
} evaluator;

typedef struct {
  const term *term;
  int64_t at;
  int size;
  double block[BLOCK];
} reader;

static inline const oxl_shape *shape_of(const term *t) { return &t->datum.tensor.shape; }
static inline oxl_dtype dtype_of(const term *t) { return t->datum.tensor.dtype; }
static inline int64_t count_of(const term *t) { return oxl_shape_count(shape_of(t)); }

static inline oxl_view view_of(const oxl_tensor *tensor) {
  oxl_view view = {tensor->dtype, .shape = tensor->shape};
  oxl_make_dense(&view);
  return view;
}

static inline int64_t offset_in(const oxl_view *view, int64_t index) {
  int64_t offset = view->offset;
  for (int axis = view->shape.rank - 1; axis >= 0; index /= view->shape.dims[axis--])
    offset += index % view->shape.dims[axis] * view->strides[axis];
  return offset;
}

/* ---- evaluate.c ---- */

oxl_status oxl_evaluate_term(evaluator *e, const oxl_expression *syntax, term **out);
oxl_status oxl_new_term(evaluator *e, term **out);
oxl_status oxl_new_tensor_term(evaluator *e, oxl_dtype dtype, const oxl_shape *shape, term **out);
void oxl_read_term(const term *t, const oxl_shape *shape, int64_t at, int size, double *out);
bool oxl_read_on(reader *r);
oxl_status oxl_store_term(evaluator *e, term **t);
oxl_status oxl_evaluate_numbers(evaluator *e, const oxl_expression *syntax, term **out);
oxl_status oxl_evaluate_whole(evaluator *e, const oxl_expression *syntax, int64_t *whole);
oxl_status oxl_evaluate_index(evaluator *e, const oxl_expression *syntax, const char *what,
                              int64_t size, int64_t *index);
oxl_status oxl_broadcast_term(const evaluator *e, oxl_shape *shape, const oxl_shape *other);
oxl_status oxl_copy_view_term(evaluator *e, const oxl_tensor *tensor, const oxl_view *view,
                              term **out);
oxl_status oxl_add_unit_axis(const evaluator *e, oxl_view *view, int axis);

/* ---- subscripts.c ---- */

oxl_status oxl_evaluate_subscript(evaluator *e, const oxl_expression *syntax, term **out);
oxl_status oxl_assign_subscript(evaluator *e, const oxl_expression *target,
                                const oxl_tensor *source, oxl_dtype dtype, oxl_tensor *result);

#endif
