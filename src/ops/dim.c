/* Arithmetic and comparison of sizes. */
#include "ops/dim.h"

#include "ops/polynomial.h"

static const oxl_bounds unbounded = {INT64_MIN, INT64_MAX};

static bool are_numbers(oxl_dim a, oxl_dim b) {
  return oxl_dim_is_number(a) && oxl_dim_is_number(b);
}

oxl_bounds oxl_dim_bounds(const oxl_symbols *symbols, oxl_dim dim) {
  return oxl_dim_is_number(dim) ? (oxl_bounds){dim, dim} : oxl_expression_of(symbols, dim)->bounds;
}

bool oxl_dim_holds_unknown(const oxl_symbols *symbols, oxl_dim dim) {
  return !oxl_dim_is_number(dim) && oxl_expression_of(symbols, dim)->holds_unknown;
}

bool oxl_dim_is_formula_of_unknown(const oxl_symbols *symbols, oxl_dim dim) {
  return oxl_dim_holds_unknown(symbols, dim) &&
         oxl_expression_of(symbols, dim)->atom.kind != OXL_ATOM_UNKNOWN;
}

/* ---- Sums and products ---- */

/* out = a + b * c */
static bool expand(const oxl_symbols *symbols, oxl_dim a, oxl_dim b, oxl_dim c,
                   oxl_polynomial *out) {
  oxl_polynomial x, y;
  return oxl_polynomial_of(symbols, a, out) && oxl_polynomial_of(symbols, b, &x) &&
         oxl_polynomial_of(symbols, c, &y) && oxl_polynomial_add_product(out, &x, &y);
}

static oxl_dim add_product(oxl_symbols *symbols, oxl_dim a, oxl_dim b, oxl_dim c) {
  oxl_polynomial result;
  if (expand(symbols, a, b, c, &result)) return oxl_intern_polynomial(symbols, &result);
  oxl_bounds product = oxl_bounds_mul(oxl_dim_bounds(symbols, b), oxl_dim_bounds(symbols, c));
  return oxl_dim_within(symbols, oxl_bounds_add(oxl_dim_bounds(symbols, a), product));
}

oxl_dim oxl_dim_add(oxl_symbols *symbols, oxl_dim a, oxl_dim b) {
  if (are_numbers(a, b)) return oxl_dim_of(oxl_saturating_add(a, b));
  return a == 0 ? b : b == 0 ? a : add_product(symbols, a, b, 1);
}

oxl_dim oxl_dim_sub(oxl_symbols *symbols, oxl_dim a, oxl_dim b) {
  if (!are_numbers(a, b)) return b == 0 ? a : add_product(symbols, a, b, -1);
  int64_t difference;
  if (__builtin_sub_overflow(a, b, &difference)) return a < b ? INT64_MIN : INT64_MAX;
  return oxl_dim_of(difference);
}

oxl_dim oxl_dim_mul(oxl_symbols *symbols, oxl_dim a, oxl_dim b) {
  if (are_numbers(a, b)) return oxl_dim_of(oxl_saturating_mul(a, b));
  if (a == 0 || b == 0) return 0;
  return a == 1 ? b : b == 1 ? a : add_product(symbols, 0, a, b);
}

oxl_dim oxl_dim_span(oxl_symbols *symbols, const oxl_shape *shape, int begin, int end) {
  oxl_dim product = 1;
  for (int i = begin; i < end; i++) product = oxl_dim_mul(symbols, product, shape->dims[i]);
  return product;
}

/* ---- Quotients ---- */

static int64_t floor_quotient(int64_t a, int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return oxl_saturating_mul(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static int64_t floor_remainder(int64_t a, int64_t b) { return a % b < 0 ? a % b + b : a % b; }

static int64_t common_factor(int64_t a, int64_t b) {
  while (b) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static bool divide_term(oxl_term *term, const oxl_term *divisor) {
  if (divisor->coefficient < 1 || term->coefficient % divisor->coefficient) return false;
  oxl_term quotient = {term->coefficient / divisor->coefficient};
  int cancelled = 0, kept = 0;
  for (int k = 0; k < OXL_MAX_DEGREE && term->atoms[k]; k++) {
    if (term->atoms[k] == divisor->atoms[cancelled])
      cancelled++;
    else
      quotient.atoms[kept++] = term->atoms[k];
  }
  *term = quotient;
  return cancelled == OXL_MAX_DEGREE || !divisor->atoms[cancelled];
}

static oxl_dim divide_by_symbol(oxl_symbols *symbols, oxl_dim a, oxl_dim b) {
  oxl_polynomial top, bottom, quotient = {0};
  if (!oxl_polynomial_of(symbols, a, &top) || !oxl_polynomial_of(symbols, b, &bottom))
    return oxl_dim_within(symbols, unbounded);
  if (a == b) return 1;
  bool exact = !top.constant && !bottom.constant && bottom.count == 1;
  for (int i = 0; exact && i < top.count; i++)
    exact = divide_term(&top.terms[i], &bottom.terms[0]) &&
            oxl_polynomial_add_term(&quotient, top.terms[i]);
  if (exact) return oxl_intern_polynomial(symbols, &quotient);
  oxl_bounds x = oxl_dim_bounds(symbols, a), y = oxl_dim_bounds(symbols, b);
  return oxl_intern_atom(symbols, (oxl_atom){OXL_ATOM_QUOTIENT, a, b},
                         x.low >= 0 && y.low >= 0 ? (oxl_bounds){0, x.high} : unbounded);
}

/* Rewrites (x/d + k) / c as (x + k*d) / (c*d), so that a chain of strides stays flat. */
static bool flatten_quotient(const oxl_symbols *symbols, oxl_polynomial *top, int64_t *divisor) {
  const oxl_term *term = &top->terms[0];
  if (top->count != 1 || term->coefficient != 1 || term->atoms[1]) return false;
  oxl_atom inner = oxl_expression_of(symbols, oxl_handle(term->atoms[0]))->atom;
  int64_t both;
  oxl_polynomial flat;
  if (inner.kind != OXL_ATOM_QUOTIENT || inner.b < 1 ||
      __builtin_mul_overflow(inner.b, *divisor, &both) ||
      !expand(symbols, inner.a, top->constant, inner.b, &flat))
    return false;
  *top = flat;
  *divisor = both;
  return true;
}

/* The canonical form is whole + rest/divisor, with each coefficient of `rest` below the divisor. */
static oxl_dim divide_by_number(oxl_symbols *symbols, const oxl_polynomial *top, int64_t divisor) {
  oxl_polynomial whole = {floor_quotient(top->constant, divisor)};
  oxl_polynomial rest = {floor_remainder(top->constant, divisor)};
  int64_t factor = divisor;
  for (int i = 0; i < top->count; i++) {
    oxl_term quotient = top->terms[i], remainder = quotient;
    quotient.coefficient = floor_quotient(quotient.coefficient, divisor);
    remainder.coefficient = floor_remainder(remainder.coefficient, divisor);
    if (quotient.coefficient) whole.terms[whole.count++] = quotient;
    if (remainder.coefficient) rest.terms[rest.count++] = remainder;
    factor = common_factor(factor, remainder.coefficient);
  }
  for (int i = 0; i < rest.count; i++) rest.terms[i].coefficient /= factor;
  rest.constant /= factor;
  divisor /= factor;

  oxl_bounds range = oxl_polynomial_bounds(symbols, &rest);
  if (range.low != INT64_MIN) range.low = floor_quotient(range.low, divisor);
  if (range.high != INT64_MAX) range.high = floor_quotient(range.high, divisor);
  oxl_dim fraction;
  if (range.low == range.high) {
    fraction = range.low;
  } else if (flatten_quotient(symbols, &rest, &divisor)) {
    fraction = divide_by_number(symbols, &rest, divisor);
  } else {
    oxl_atom atom = {OXL_ATOM_QUOTIENT, oxl_intern_polynomial(symbols, &rest), divisor};
    fraction = oxl_intern_atom(symbols, atom, range);
  }
  return oxl_dim_add(symbols, oxl_intern_polynomial(symbols, &whole), fraction);
}

oxl_dim oxl_dim_floor_div(oxl_symbols *symbols, oxl_dim a, oxl_dim b) {
  if (are_numbers(a, b)) return oxl_dim_of(floor_quotient(a, b));
  if (!oxl_dim_is_number(b)) return divide_by_symbol(symbols, a, b);
  if (b == 0 || b == 1) return b ? a : 0;
  oxl_polynomial top;
  if (b == INT64_MIN || !expand(symbols, 0, a, b < 0 ? -1 : 1, &top))
    return oxl_dim_within(symbols, unbounded);
  return divide_by_number(symbols, &top, b < 0 ? -b : b);
}

oxl_dim oxl_dim_ceil_div(oxl_symbols *symbols, oxl_dim a, oxl_dim b) {
  return oxl_dim_add(symbols, oxl_dim_floor_div(symbols, oxl_dim_sub(symbols, a, 1), b), 1);
}

/* ---- Order ---- */

static oxl_atom atom_of(const oxl_symbols *symbols, oxl_dim dim) {
  return oxl_dim_is_number(dim) ? (oxl_atom){OXL_NO_ATOM} : oxl_expression_of(symbols, dim)->atom;
}

/* Whether `whole` is `part`, or is made of it by nothing but operations of one kind. */
static bool includes(const oxl_symbols *symbols, oxl_atom_kind kind, oxl_dim whole, oxl_dim part) {
  if (whole == part) return whole != oxl_handle(0);
  oxl_atom atom = atom_of(symbols, whole);
  return atom.kind == kind &&
         (includes(symbols, kind, atom.a, part) || includes(symbols, kind, atom.b, part));
}

/* Whether b - a is at least `gap`, which is 0 or 1. */
static bool surely_apart(const oxl_symbols *symbols, oxl_dim a, oxl_dim b, int gap) {
  if (are_numbers(a, b)) return gap ? a < b : a <= b;
  int64_t high = oxl_dim_bounds(symbols, a).high, low = oxl_dim_bounds(symbols, b).low;
  if (high != INT64_MAX && low != INT64_MIN && high + gap <= low) return true;
  oxl_polynomial difference;
  if (expand(symbols, b, a, -1, &difference) &&
      oxl_polynomial_bounds(symbols, &difference).low >= gap)
    return true;
  if (gap) return false;
  /* A size is no less than its half, say. */
  oxl_atom part = atom_of(symbols, a);
  if (part.kind == OXL_ATOM_QUOTIENT && part.a == b && part.b > 0 && low >= 0) return true;
  return includes(symbols, OXL_ATOM_MIN, a, b) || includes(symbols, OXL_ATOM_MAX, b, a);
}

bool oxl_dim_surely_less(const oxl_symbols *symbols, oxl_dim a, oxl_dim b) {
  return surely_apart(symbols, a, b, 1);
}

bool oxl_dim_surely_at_most(const oxl_symbols *symbols, oxl_dim a, oxl_dim b) {
  return surely_apart(symbols, a, b, 0);
}

/* Handles sort before numbers, so min(n,512) has one spelling. */
static oxl_dim commutative(oxl_symbols *symbols, oxl_atom_kind kind, oxl_dim a, oxl_dim b,
                           oxl_bounds bounds) {
  return oxl_intern_atom(symbols, (oxl_atom){kind, oxl_min(a, b), oxl_max(a, b)}, bounds);
}

oxl_dim oxl_dim_min(oxl_symbols *symbols, oxl_dim a, oxl_dim b) {
  if (oxl_dim_surely_at_most(symbols, a, b)) return a;
  if (oxl_dim_surely_at_most(symbols, b, a)) return b;
  oxl_bounds x = oxl_dim_bounds(symbols, a), y = oxl_dim_bounds(symbols, b);
  return commutative(symbols, OXL_ATOM_MIN, a, b,
                     (oxl_bounds){oxl_min(x.low, y.low), oxl_min(x.high, y.high)});
}

oxl_dim oxl_dim_max(oxl_symbols *symbols, oxl_dim a, oxl_dim b) {
  if (oxl_dim_surely_at_most(symbols, a, b)) return b;
  if (oxl_dim_surely_at_most(symbols, b, a)) return a;
  oxl_bounds x = oxl_dim_bounds(symbols, a), y = oxl_dim_bounds(symbols, b);
  return commutative(symbols, OXL_ATOM_MAX, a, b,
                     (oxl_bounds){oxl_max(x.low, y.low), oxl_max(x.high, y.high)});
}

/* Whether broadcasting `size` with `other` can only give `size`, or fail. */
static bool absorbs(const oxl_symbols *symbols, oxl_dim size, oxl_dim other) {
  oxl_bounds range = oxl_dim_bounds(symbols, size);
  if (range.low > 1 || range.high < 1 || includes(symbols, OXL_ATOM_BROADCAST, size, other))
    return true;
  oxl_atom cap = atom_of(symbols, other); /* As in min(size,512). */
  return cap.kind == OXL_ATOM_MIN && cap.a == size && oxl_dim_bounds(symbols, cap.b).low >= 1;
}

oxl_dim oxl_dim_broadcast(oxl_symbols *symbols, oxl_dim a, oxl_dim b) {
  if (a == b || b == 1) return a;
  if (a == 1 || oxl_dim_is_number(b)) return b;
  if (absorbs(symbols, a, b)) return a;
  if (absorbs(symbols, b, a)) return b;
  return commutative(symbols, OXL_ATOM_BROADCAST, a, b, (oxl_bounds){0, OXL_MAX_ELEMENTS});
}
