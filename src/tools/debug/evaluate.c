/* Evaluates an expression. Elementwise work is never stored: a reduction reads it a block at a
 * time, so max(abs(w)) takes no memory however large w is. */
#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "base/strided.h"
#include "base/tensor.h"
#include "kernels/convert.h"
#include "tools/debug/terms.h"
#include "tools/statistics.h"

oxl_status oxl_new_term(evaluator *e, term **out) {
  if (!(*out = OXL_NEW(&e->arena, term, 1))) return oxl_no_memory(e->err);
  (*out)->made_before = e->last;
  e->last = *out;
  return OXL_OK;
}

oxl_status oxl_new_tensor_term(evaluator *e, oxl_dtype dtype, const oxl_shape *shape, term **out) {
  OXL_TRY(oxl_new_term(e, out));
  (*out)->datum.kind = OXL_TENSOR;
  return oxl_tensor_create(&(*out)->datum.tensor, dtype, shape, e->err);
}

static oxl_status new_scalar(evaluator *e, oxl_dtype dtype, double number, term **out) {
  OXL_TRY(oxl_new_tensor_term(e, dtype, &(oxl_shape){0}, out));
  oxl_tensor_write(&(*out)->datum.tensor, 0, 1, &number);
  return OXL_OK;
}

/* ---- Reading numbers ---- */

/* As if `t` had `shape`. */
void oxl_read_term(const term *t, const oxl_shape *shape, int64_t at, int size, double *out) {
  const oxl_tensor *tensor = &t->datum.tensor;
  if (count_of(t) == 1 && (at || size > 1)) {
    oxl_read_term(t, shape_of(t), 0, 1, out);
    for (int i = 1; i < size; i++) out[i] = out[0];
  } else if (count_of(t) != oxl_shape_count(shape)) {
    oxl_view view = oxl_broadcast(view_of(tensor), shape);
    for (int i = 0; i < size; i++)
      oxl_read_term(t, shape_of(t), offset_in(&view, at + i), 1, out + i);
  } else if (t->function) {
    double others[MOST_ARGUMENTS - 1][BLOCK] = {0};
    for (int i = 0; i < t->function->most; i++)
      oxl_read_term(t->arguments[i], shape_of(t), at, size, i ? others[i - 1] : out);
    for (int i = 0; i < size; i++) out[i] = t->function->each(out[i], others[0][i], others[1][i]);
  } else {
    oxl_tensor_read(tensor, at, size, out);
    if (!tensor->storage) oxl_file_passed((size_t)size * oxl_dtype_size(tensor->dtype));
  }
}

bool oxl_read_on(reader *r) {
  r->at += r->size;
  r->size = (int)oxl_min(BLOCK, count_of(r->term) - r->at);
  if (r->size) oxl_read_term(r->term, shape_of(r->term), r->at, r->size, r->block);
  return r->size > 0;
}

oxl_status oxl_store_term(evaluator *e, term **t) {
  if (!(*t)->function) return OXL_OK;
  reader r = {*t};
  OXL_TRY(oxl_new_tensor_term(e, dtype_of(r.term), shape_of(r.term), t));
  while (oxl_read_on(&r)) oxl_tensor_write(&(*t)->datum.tensor, r.at, r.size, r.block);
  return OXL_OK;
}

static oxl_status evaluate_tensor(evaluator *e, const oxl_expression *syntax, term **out) {
  OXL_TRY(oxl_evaluate_term(e, syntax, out));
  if ((*out)->datum.kind == OXL_TENSOR) return OXL_OK;
  return oxl_fail(e->err, OXL_BAD_USAGE, "this needs a tensor, not a %s; [0] picks an item",
                  oxl_datum_label(&(*out)->datum).text);
}

oxl_status oxl_evaluate_numbers(evaluator *e, const oxl_expression *syntax, term **out) {
  OXL_TRY(evaluate_tensor(e, syntax, out));
  if (oxl_dtype_is_numeric(dtype_of(*out))) return OXL_OK;
  return oxl_fail(e->err, OXL_BAD_USAGE, "this needs real numbers, not %s",
                  oxl_dtype_name(dtype_of(*out)));
}

/* Leaves `number` alone when there is no expression. */
static oxl_status evaluate_one(evaluator *e, const oxl_expression *syntax, double *number) {
  term *t;
  if (!syntax) return OXL_OK;
  OXL_TRY(oxl_evaluate_numbers(e, syntax, &t));
  if (count_of(t) != 1)
    return oxl_fail(e->err, OXL_BAD_USAGE, "this needs one number, not %s",
                    oxl_datum_label(&t->datum).text);
  oxl_read_term(t, shape_of(t), 0, 1, number);
  return OXL_OK;
}

oxl_status oxl_evaluate_whole(evaluator *e, const oxl_expression *syntax, int64_t *whole) {
  double number = (double)*whole;
  OXL_TRY(evaluate_one(e, syntax, &number));
  if (number != floor(number))
    return oxl_fail(e->err, OXL_BAD_USAGE, "this needs a whole number, not %g", number);
  *whole = (int64_t)fmax(fmin(number, OXL_MAX_ELEMENTS), -OXL_MAX_ELEMENTS);
  return OXL_OK;
}

oxl_status oxl_evaluate_index(evaluator *e, const oxl_expression *syntax, const char *what,
                              int64_t size, int64_t *index) {
  *index = 0;
  OXL_TRY(oxl_evaluate_whole(e, syntax, index));
  if (*index < -size || *index >= size)
    return oxl_fail(e->err, OXL_BAD_USAGE, "%s %" PRId64 " is out of range: there are %" PRId64,
                    what, *index, size);
  *index += *index < 0 ? size : 0;
  return OXL_OK;
}

/* ---- Arithmetic ---- */

oxl_status oxl_broadcast_term(const evaluator *e, oxl_shape *shape, const oxl_shape *other) {
  oxl_shape both = shape->rank > other->rank ? *shape : *other;
  for (int back = 1; back <= oxl_min(shape->rank, other->rank); back++) {
    int64_t a = shape->dims[shape->rank - back], b = other->dims[other->rank - back];
    if (a != b && a != 1 && b != 1)
      return oxl_fail(e->err, OXL_BAD_USAGE, "the shapes %s and %s do not fit together",
                      oxl_shape_label(shape).text, oxl_shape_label(other).text);
    both.dims[both.rank - back] = a == 1 ? b : a;
  }
  *shape = both;
  return oxl_shape_check(shape, e->err);
}

static oxl_dtype result_type(const oxl_math_function *function, term *const *arguments, int count) {
  bool whole = true;
  for (int i = 0; i < count; i++) whole &= !oxl_dtype_is_float(dtype_of(arguments[i]));
  if (function->gives == OXL_GIVES_BOOL) return OXL_BOOL;
  if (function->gives == OXL_GIVES_INDEX || (whole && function->gives != OXL_GIVES_REAL))
    return OXL_I64;
  return function->gives == OXL_GIVES_SAME ? dtype_of(arguments[0]) : OXL_F64;
}

/* So that x == 0.1 holds for the float32 that is printed as 0.1. */
static void round_literal(term *literal, const term *other) {
  if (!literal->is_literal || dtype_of(literal) != OXL_F64 || !oxl_dtype_is_float(dtype_of(other)))
    return;
  double narrow, rounded, *number = literal->datum.tensor.data;
  oxl_convert(dtype_of(other), &narrow, OXL_F64, number, 1);
  oxl_convert(OXL_F64, &rounded, dtype_of(other), &narrow, 1);
  if (fabs(rounded - *number) <= 0.01 * fabs(*number)) *number = rounded;
}

static oxl_status apply_to_each(evaluator *e, const oxl_expression *syntax, term **out) {
  OXL_TRY(oxl_new_term(e, out));
  term *t = *out;
  oxl_shape shape = {0};
  for (int i = 0; i < syntax->count; i++) {
    OXL_TRY(oxl_evaluate_numbers(e, syntax->parts[i], &t->arguments[i]));
    OXL_TRY(oxl_broadcast_term(e, &shape, shape_of(t->arguments[i])));
  }
  for (int i = 0; syntax->count == 2 && syntax->function->gives == OXL_GIVES_BOOL && i < 2; i++)
    round_literal(t->arguments[i], t->arguments[!i]);
  t->function = syntax->function;
  t->datum =
      oxl_datum_of((oxl_tensor){result_type(t->function, t->arguments, syntax->count), shape});
  return OXL_OK;
}

static oxl_status reduce(evaluator *e, const oxl_expression *syntax, term **out) {
  const oxl_math_function *function = syntax->function;
  term *x;
  OXL_TRY(oxl_evaluate_numbers(e, syntax->parts[0], &x));
  oxl_shape shape = {0};
  int64_t length = count_of(x), inner = 1, axis;
  if (syntax->count > 1) {
    OXL_TRY(oxl_evaluate_index(e, syntax->parts[1], "axis", shape_of(x)->rank, &axis));
    shape = oxl_select(view_of(&x->datum.tensor), (int)axis, 0).shape;
    length = shape_of(x)->dims[axis];
    inner = oxl_shape_span(&shape, (int)axis, shape.rank);
  }
  if (!length && function->needs_elements)
    return oxl_fail(e->err, OXL_BAD_USAGE, "%s needs at least one element", function->name);
  OXL_TRY(oxl_new_tensor_term(e, result_type(function, &x, 1), &shape, out));
  oxl_tally *tallies = OXL_NEW(&e->arena, oxl_tally, (size_t)count_of(*out));
  if (!tallies) return oxl_no_memory(e->err);
  int64_t first = 0, within = 0, along = 0;
  for (reader r = {x}; oxl_read_on(&r);)
    for (int i = 0; i < r.size; i++) {
      function->add(&tallies[first + within], r.block[i]);
      if (++within < inner) continue;
      within = 0;
      if (++along == length) along = 0, first += inner;
    }
  for (int64_t i = 0; i < count_of(*out); i++)
    oxl_tensor_write(&(*out)->datum.tensor, i, 1, &(double){function->finish(&tallies[i])});
  return OXL_OK;
}

static oxl_status all_close(evaluator *e, const oxl_expression *syntax, term **out) {
  term *a, *b;
  double tolerances[] = {1e-5, 1e-8}, got[BLOCK], want[BLOCK];
  OXL_TRY(oxl_evaluate_numbers(e, syntax->parts[0], &a));
  OXL_TRY(oxl_evaluate_numbers(e, syntax->parts[1], &b));
  for (int i = 2; i < syntax->count; i++)
    OXL_TRY(evaluate_one(e, syntax->parts[i], &tolerances[i - 2]));
  oxl_shape shape = *shape_of(a);
  OXL_TRY(oxl_broadcast_term(e, &shape, shape_of(b)));
  bool close = true;
  for (int64_t at = 0, count = oxl_shape_count(&shape); close && at < count; at += BLOCK) {
    int size = (int)oxl_min(BLOCK, count - at);
    oxl_read_term(a, &shape, at, size, got);
    oxl_read_term(b, &shape, at, size, want);
    for (int i = 0; i < size; i++)
      close &= got[i] == want[i] ||
               (isfinite(want[i]) &&
                fabs(got[i] - want[i]) <= tolerances[1] + tolerances[0] * fabs(want[i]));
  }
  return new_scalar(e, OXL_BOOL, close, out);
}

/* ---- Rearranging ---- */

oxl_status oxl_copy_view_term(evaluator *e, const oxl_tensor *tensor, const oxl_view *view,
                              term **out) {
  OXL_TRY(oxl_new_term(e, out));
  oxl_tensor first = {tensor->dtype, view->shape, tensor->data};
  if (oxl_tensor_count(&first))
    first.data = (char *)first.data + (size_t)view->offset * oxl_dtype_size(tensor->dtype);
  (*out)->datum.kind = OXL_TENSOR;
  return oxl_tensor_from_strides(&(*out)->datum.tensor, &first, view->strides, e->err);
}

oxl_status oxl_add_unit_axis(const evaluator *e, oxl_view *view, int axis) {
  if (view->shape.rank == OXL_MAX_RANK)
    return oxl_fail(e->err, OXL_OVER_LIMIT, "a tensor can have only %d axes", OXL_MAX_RANK);
  view->shape.dims[view->shape.rank++] = 1;
  *view = oxl_move_axis(*view, view->shape.rank - 1, axis);
  return OXL_OK;
}

static oxl_status stack(evaluator *e, const oxl_expression *syntax, term **out) {
  term **items = OXL_NEW(&e->arena, term *, (size_t)syntax->count);
  if (!items) return oxl_no_memory(e->err);
  oxl_view view = {0};
  for (int i = 0; i < syntax->count; i++) {
    OXL_TRY(oxl_evaluate_numbers(e, syntax->parts[i], &items[i]));
    view.shape = *shape_of(items[i]);
    if (!oxl_shape_equal(&view.shape, shape_of(items[0])))
      return oxl_fail(e->err, OXL_BAD_USAGE, "the items of a list must have one shape");
  }
  OXL_TRY(oxl_add_unit_axis(e, &view, 0));
  view.shape.dims[0] = syntax->count;
  OXL_TRY(oxl_new_tensor_term(e, result_type(oxl_math_function_named("+"), items, syntax->count),
                              &view.shape, out));
  for (int i = 0; i < syntax->count; i++)
    for (reader r = {items[i]}; oxl_read_on(&r);)
      oxl_tensor_write(&(*out)->datum.tensor, i * count_of(items[i]) + r.at, r.size, r.block);
  return OXL_OK;
}

/* The arguments after the first, which may come as one list. */
static oxl_status read_sizes(evaluator *e, const oxl_expression *syntax, oxl_shape *sizes) {
  bool is_list = syntax->count == 2 && syntax->parts[1]->kind == OXL_SYNTAX_LIST;
  const oxl_expression **parts = is_list ? syntax->parts[1]->parts : syntax->parts + 1;
  *sizes = (oxl_shape){is_list ? syntax->parts[1]->count : syntax->count - 1};
  if (sizes->rank > OXL_MAX_RANK)
    return oxl_add_unit_axis(e, &(oxl_view){.shape.rank = OXL_MAX_RANK}, 0);
  for (int i = 0; i < sizes->rank; i++) OXL_TRY(oxl_evaluate_whole(e, parts[i], &sizes->dims[i]));
  return OXL_OK;
}

static oxl_status transpose(const evaluator *e, const oxl_shape *axes, oxl_view *view) {
  int order[OXL_MAX_RANK], rank = view->shape.rank;
  unsigned seen = 0;
  for (int i = 0; i < rank; i++) {
    int64_t axis = axes->rank ? axes->dims[i] : rank - 1 - i;
    order[i] = (int)(axis >= 0 && axis < rank ? axis : rank);
    seen |= 1U << order[i];
  }
  if ((axes->rank && axes->rank != rank) || seen != (1U << rank) - 1)
    return oxl_fail(e->err, OXL_BAD_USAGE, "name each of the %d axes once", rank);
  *view = oxl_permute(*view, order);
  return OXL_OK;
}

static oxl_status reshape(const evaluator *e, const oxl_shape *sizes, oxl_view *view) {
  oxl_shape shape = *sizes;
  int open = 0;
  while (open < shape.rank && shape.dims[open] != -1) open++;
  if (open < shape.rank) shape.dims[open] = 1;
  OXL_TRY(oxl_shape_check(&shape, e->err));
  if (open < shape.rank && oxl_shape_count(&shape))
    shape.dims[open] = oxl_shape_count(&view->shape) / oxl_shape_count(&shape);
  if (oxl_shape_count(&shape) != oxl_shape_count(&view->shape))
    return oxl_fail(e->err, OXL_BAD_USAGE, "%s cannot be given the shape %s",
                    oxl_shape_label(&view->shape).text, oxl_shape_label(sizes).text);
  view->shape = shape;
  oxl_make_dense(view);
  return OXL_OK;
}

static oxl_status rearrange(evaluator *e, const oxl_expression *syntax, term **out) {
  const char *name = syntax->function->name;
  bool is_len = !strcmp(name, "len");
  term *x;
  OXL_TRY((is_len ? oxl_evaluate_term : evaluate_tensor)(e, syntax->parts[0], &x));
  oxl_shape shape = *shape_of(x), sizes;
  if (is_len)
    return new_scalar(e, OXL_I64, shape.rank ? (double)shape.dims[0] : (double)x->datum.count, out);
  if (!strcmp(name, "size")) return new_scalar(e, OXL_I64, (double)count_of(x), out);
  if (!strcmp(name, "shape")) {
    oxl_tensor dims = {OXL_I64, OXL_SHAPE(shape.rank), shape.dims};
    oxl_view whole = view_of(&dims);
    return oxl_copy_view_term(e, &dims, &whole, out);
  }
  OXL_TRY(oxl_store_term(e, &x));
  OXL_TRY(read_sizes(e, syntax, &sizes));
  oxl_view view = view_of(&x->datum.tensor);
  if (!strcmp(name, "flatten") || !strcmp(name, "ravel")) sizes = OXL_SHAPE(-1);
  for (int i = 0; !strcmp(name, "squeeze") && i < shape.rank; i++)
    if (shape.dims[i] != 1) sizes.dims[sizes.rank++] = shape.dims[i];
  OXL_TRY((strcmp(name, "transpose") ? reshape : transpose)(e, &sizes, &view));
  return oxl_copy_view_term(e, &x->datum.tensor, &view, out);
}

static oxl_status call(evaluator *e, const oxl_expression *syntax, term **out) {
  if (syntax->function->each) return apply_to_each(e, syntax, out);
  if (syntax->function->add) return reduce(e, syntax, out);
  if (!strcmp(syntax->function->name, "allclose")) return all_close(e, syntax, out);
  if (strcmp(syntax->function->name, "file") != 0) return rearrange(e, syntax, out);
  if (!e->scope->load) return oxl_fail(e->err, OXL_BAD_USAGE, "a condition cannot read a file");
  OXL_TRY(oxl_new_term(e, out));
  return e->scope->load(e->scope->context, syntax->parts[0]->text,
                        syntax->count > 1 ? syntax->parts[1]->text : NULL, &(*out)->datum, e->err);
}

oxl_status oxl_evaluate_term(evaluator *e, const oxl_expression *syntax, term **out) {
  const oxl_expression_scope *scope = e->scope;
  switch (syntax->kind) {
    case OXL_SYNTAX_CALL: return call(e, syntax, out);
    case OXL_SYNTAX_LIST: return stack(e, syntax, out);
    case OXL_SYNTAX_SUBSCRIPT: return oxl_evaluate_subscript(e, syntax, out);
    case OXL_SYNTAX_NUMBER:
      OXL_TRY(new_scalar(e, syntax->dtype, syntax->number, out));
      (*out)->is_literal = true;
      return OXL_OK;
    case OXL_SYNTAX_ITERATION:
      if (scope->iteration < 0) return oxl_fail(e->err, OXL_NOT_KNOWN, "the run is not in a loop");
      return new_scalar(e, OXL_I64, (double)scope->iteration, out);
    default: break;
  }
  const oxl_value *value = syntax->value ? syntax->value : scope->subject;
  if (!value) return oxl_fail(e->err, OXL_NOT_KNOWN, "'$' stands for no value here");
  OXL_TRY(oxl_new_term(e, out));
  return scope->fetch(scope->context, value, &(*out)->datum, e->err);
}

static oxl_status finish(evaluator *e, oxl_status status) {
  for (term *t = e->last; t; t = t->made_before) oxl_datum_release(&t->datum);
  oxl_arena_free(&e->arena);
  return status;
}

oxl_status oxl_expression_evaluate(const oxl_expression *expression,
                                   const oxl_expression_scope *scope, oxl_datum *result,
                                   oxl_error *err) {
  evaluator e = {scope, .err = err};
  term *t;
  oxl_status status = oxl_evaluate_term(&e, expression, &t);
  if (status == OXL_OK) status = oxl_store_term(&e, &t);
  if (status == OXL_OK) {
    *result = t->datum;
    t->datum = (oxl_datum){0};
  }
  return finish(&e, status);
}

oxl_status oxl_expression_test(const oxl_expression *expression, const oxl_expression_scope *scope,
                               int64_t *true_count, int64_t *count, oxl_error *err) {
  evaluator e = {scope, .err = err};
  term *t;
  oxl_status status = oxl_evaluate_numbers(&e, expression, &t);
  if (status != OXL_OK) return finish(&e, status);
  *true_count = 0;
  *count = count_of(t);
  for (reader r = {t}; oxl_read_on(&r);)
    for (int i = 0; i < r.size; i++) *true_count += fabs(r.block[i]) > 0;
  return finish(&e, status);
}

oxl_status oxl_expression_assign(const oxl_expression *target, const oxl_expression_scope *scope,
                                 const oxl_tensor *source, oxl_dtype dtype, oxl_tensor *result,
                                 oxl_error *err) {
  evaluator e = {scope, .err = err};
  return finish(&e, oxl_assign_subscript(&e, target, source, dtype, result));
}
