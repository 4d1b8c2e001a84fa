/* Sizes that may be symbolic. An oxl_dim is a plain number, or a handle to an interned expression
 * such as 2*batch+1, so == compares both kinds and an oxl_shape holds both. With numbers in,
 * every function here gives numbers out and does not touch `symbols`, which may then be NULL. */
#ifndef OXL_OPS_DIM_H
#define OXL_OPS_DIM_H

#include "base/shape.h"

typedef int64_t oxl_dim;
typedef struct oxl_symbols oxl_symbols;

/* Handles are taken from a stretch of very negative numbers that models do not use. */
#define OXL_FIRST_HANDLE (INT64_MIN + ((int64_t)0x5a5a << 40))

static inline bool oxl_dim_is_number(oxl_dim dim) {
  return (uint64_t)dim - (uint64_t)OXL_FIRST_HANDLE > UINT32_MAX;
}

static inline bool oxl_shape_is_numeric(const oxl_shape *shape) {
  for (int i = 0; i < shape->rank; i++)
    if (!oxl_dim_is_number(shape->dims[i])) return false;
  return shape->rank >= 0;
}

oxl_symbols *oxl_symbols_create(void);
void oxl_symbols_free(oxl_symbols *symbols);

oxl_dim oxl_dim_named(oxl_symbols *symbols, const char *name); /* One handle per name. */
oxl_dim oxl_dim_unknown(oxl_symbols *symbols);                 /* A size that equals no other. */

oxl_dim oxl_dim_add(oxl_symbols *symbols, oxl_dim a, oxl_dim b);
oxl_dim oxl_dim_sub(oxl_symbols *symbols, oxl_dim a, oxl_dim b);
oxl_dim oxl_dim_mul(oxl_symbols *symbols, oxl_dim a, oxl_dim b);
oxl_dim oxl_dim_floor_div(oxl_symbols *symbols, oxl_dim a, oxl_dim b);
oxl_dim oxl_dim_min(oxl_symbols *symbols, oxl_dim a, oxl_dim b);
oxl_dim oxl_dim_max(oxl_symbols *symbols, oxl_dim a, oxl_dim b);
/* The size that broadcasting gives. Two numbers must be equal, or one of them 1. */
oxl_dim oxl_dim_broadcast(oxl_symbols *symbols, oxl_dim a, oxl_dim b);
oxl_dim oxl_dim_ceil_div(oxl_symbols *symbols, oxl_dim a, oxl_dim b); /* b is positive. */
/* The product of dims[begin..end). */
oxl_dim oxl_dim_span(oxl_symbols *symbols, const oxl_shape *shape, int begin, int end);

/* Arithmetic on numbers saturates, and division by 0 gives 0. A symbolic divisor is taken not to
 * be 0. This makes a dim of any number: one that would pass for a handle saturates too. */
static inline oxl_dim oxl_dim_of(int64_t number) {
  return oxl_dim_is_number(number) ? number : INT64_MIN;
}

/* Both ends are included. INT64_MIN and INT64_MAX stand for no bound. */
typedef struct {
  int64_t low, high;
} oxl_bounds;

oxl_bounds oxl_dim_bounds(const oxl_symbols *symbols, oxl_dim dim);
oxl_dim oxl_dim_within(oxl_symbols *symbols, oxl_bounds bounds); /* An unknown of any sign. */
/* From now on, `dim` is taken to lie in the range of a size. */
void oxl_dim_assume_size(oxl_symbols *symbols, oxl_dim dim);
/* True only when it holds whatever the symbols stand for. */
bool oxl_dim_surely_less(const oxl_symbols *symbols, oxl_dim a, oxl_dim b);
bool oxl_dim_surely_at_most(const oxl_symbols *symbols, oxl_dim a, oxl_dim b);

/* Whether two sizes that ought to be equal are different numbers. */
static inline bool oxl_dims_conflict(oxl_dim a, oxl_dim b) {
  return a != b && oxl_dim_is_number(a) && oxl_dim_is_number(b);
}

/* Of two sizes that must be equal, the one that says more. */
static inline oxl_dim oxl_dim_merge(oxl_dim a, oxl_dim b) { return oxl_dim_is_number(b) ? b : a; }

bool oxl_dim_holds_unknown(const oxl_symbols *symbols, oxl_dim dim);
bool oxl_dim_is_formula_of_unknown(const oxl_symbols *symbols, oxl_dim dim); /* 2*?, but not ? */
/* Handles that are made later are greater than this one. */
oxl_dim oxl_symbols_newest(const oxl_symbols *symbols);
/* Whether memory has run out. Results are then no longer to be trusted. */
bool oxl_symbols_failed(const oxl_symbols *symbols);

/* "224", "2*batch+1"; "?" for an expression that holds an unknown, or is too long to help. */
oxl_label oxl_dim_label(const oxl_symbols *symbols, oxl_dim dim);
/* "[batch,3,?]"; nothing for an unknown rank. */
oxl_label oxl_dims_label(const oxl_symbols *symbols, const oxl_shape *shape);

#endif
