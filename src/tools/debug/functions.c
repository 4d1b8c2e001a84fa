/* The operators and functions of expressions, as NumPy defines them. */
#include <math.h>

#include "tools/debug/syntax.h"

#define EACH(name, formula)                          \
  static double name(double a, double b, double c) { \
    (void)b, (void)c;                                \
    return formula;                                  \
  }

// clang-format off
EACH(add, a + b) EACH(subtract, a - b) EACH(multiply, a * b) EACH(divide, a / b)
EACH(floor_divide, floor(a / b)) EACH(modulo, a - b * floor(a / b)) EACH(power, pow(a, b))
EACH(less, a < b) EACH(at_most, a <= b) EACH(greater, a > b) EACH(at_least, a >= b)
EACH(equal, a == b) EACH(unequal, a != b)
EACH(both, a != 0 && b != 0) EACH(either, a != 0 || b != 0) EACH(opposite, a == 0)
EACH(negative, -a) EACH(absolute, fabs(a)) EACH(sign, a > 0 ? 1 : a < 0 ? -1 : a)
EACH(root, sqrt(a)) EACH(exponential, exp(a)) EACH(logarithm, log(a)) EACH(hyperbolic, tanh(a))
EACH(round_down, floor(a)) EACH(round_up, ceil(a)) EACH(round_even, nearbyint(a))
EACH(is_nan, isnan(a) != 0) EACH(is_infinite, isinf(a) != 0) EACH(is_finite, isfinite(a) != 0)
EACH(minimum, isnan(a) || a < b ? a : b) EACH(maximum, isnan(a) || a > b ? a : b)
EACH(choose, a != 0 ? b : c) EACH(clip, minimum(maximum(a, b, 0), c, 0))
    // clang-format on

    static void take(oxl_tally *t, double x, bool better) {
  if (!t->count || better) *t = (oxl_tally){x, 0, t->count, t->count};
  t->count++;
}

static void add_min(oxl_tally *t, double x) { take(t, x, !isnan(t->value) && !(x >= t->value)); }
static void add_max(oxl_tally *t, double x) { take(t, x, !isnan(t->value) && !(x <= t->value)); }
static void add_nanmin(oxl_tally *t, double x) { take(t, x, isnan(t->value) || x < t->value); }
static void add_nanmax(oxl_tally *t, double x) { take(t, x, isnan(t->value) || x > t->value); }
static void add_square(oxl_tally *t, double x) { t->value += x * x; }

static void add_sum(oxl_tally *t, double x) {
  t->value += x;
  t->count++;
}

static void add_truth(oxl_tally *t, double x) { add_sum(t, x != 0); }

static void add_moments(oxl_tally *t, double x) {
  double gap = x - t->value;
  t->value += gap / (double)++t->count;
  t->spread += gap * (x - t->value);
}

static double value(const oxl_tally *t) { return t->value; }
static double place(const oxl_tally *t) { return (double)t->at; }
static double mean(const oxl_tally *t) { return t->value / (double)t->count; }
static double variance(const oxl_tally *t) { return t->spread / (double)t->count; }
static double deviation(const oxl_tally *t) { return sqrt(variance(t)); }
static double length(const oxl_tally *t) { return sqrt(t->value); }
static double any(const oxl_tally *t) { return t->value > 0; }
static double all(const oxl_tally *t) { return t->value == (double)t->count; }

#define REAL OXL_GIVES_REAL
#define BOOL OXL_GIVES_BOOL
#define INDEX OXL_GIVES_INDEX
#define WHOLE OXL_GIVES_WHOLE
#define SAME OXL_GIVES_SAME

enum { OPERATORS = 17 };

// clang-format off
static const oxl_math_function functions[] = {
    {"+", 2, 2, WHOLE, add}, {"-", 2, 2, WHOLE, subtract}, {"*", 2, 2, WHOLE, multiply},
    {"/", 2, 2, REAL, divide}, {"//", 2, 2, WHOLE, floor_divide}, {"%", 2, 2, WHOLE, modulo},
    {"**", 2, 2, REAL, power}, {"<", 2, 2, BOOL, less}, {"<=", 2, 2, BOOL, at_most},
    {">", 2, 2, BOOL, greater}, {">=", 2, 2, BOOL, at_least}, {"==", 2, 2, BOOL, equal},
    {"!=", 2, 2, BOOL, unequal}, {"&", 2, 2, BOOL, both}, {"|", 2, 2, BOOL, either},
    {"!", 1, 1, BOOL, opposite}, {"0-", 1, 1, SAME, negative},

    {"abs", 1, 1, SAME, absolute}, {"sign", 1, 1, SAME, sign}, {"sqrt", 1, 1, REAL, root},
    {"exp", 1, 1, REAL, exponential}, {"log", 1, 1, REAL, logarithm},
    {"tanh", 1, 1, REAL, hyperbolic}, {"floor", 1, 1, SAME, round_down},
    {"ceil", 1, 1, SAME, round_up}, {"round", 1, 1, SAME, round_even}, {"isnan", 1, 1, BOOL, is_nan},
    {"isinf", 1, 1, BOOL, is_infinite}, {"isfinite", 1, 1, BOOL, is_finite},
    {"minimum", 2, 2, WHOLE, minimum}, {"maximum", 2, 2, WHOLE, maximum},
    {"where", 3, 3, WHOLE, choose}, {"clip", 3, 3, WHOLE, clip},

    {"min", 1, 2, SAME, NULL, add_min, value, true}, {"max", 1, 2, SAME, NULL, add_max, value, true},
    {"nanmin", 1, 2, SAME, NULL, add_nanmin, value, true},
    {"nanmax", 1, 2, SAME, NULL, add_nanmax, value, true},
    {"argmin", 1, 2, INDEX, NULL, add_min, place, true},
    {"argmax", 1, 2, INDEX, NULL, add_max, place, true},
    {"sum", 1, 2, WHOLE, NULL, add_sum, value}, {"mean", 1, 2, REAL, NULL, add_sum, mean},
    {"var", 1, 2, REAL, NULL, add_moments, variance}, {"std", 1, 2, REAL, NULL, add_moments, deviation},
    {"norm", 1, 2, REAL, NULL, add_square, length}, {"any", 1, 2, BOOL, NULL, add_truth, any},
    {"all", 1, 2, BOOL, NULL, add_truth, all}, {"count_nonzero", 1, 2, INDEX, NULL, add_truth, value},

    {"shape", 1, 1}, {"size", 1, 1}, {"len", 1, 1}, {"transpose", 1, 1 + OXL_MAX_RANK},
    {"reshape", 2, 1 + OXL_MAX_RANK}, {"flatten", 1, 1}, {"ravel", 1, 1}, {"squeeze", 1, 1},
    {"allclose", 2, 4}, {"file", 1, 2}};
// clang-format on

const oxl_math_function *oxl_math_function_named(const char *name) {
  for (size_t i = 0; i < OXL_COUNT(functions); i++)
    if (!strcmp(functions[i].name, name)) return &functions[i];
  return NULL;
}

const char *oxl_expression_function(size_t index) {
  return index + OPERATORS < OXL_COUNT(functions) ? functions[index + OPERATORS].name : NULL;
}
