/* Comparisons, tests and boolean logic. */
#include "ops/kit.h"
#include "ops/strings.h"

/* The variant is an opcode; with this added, its operands change places. */
enum { SWAPPED = 1 << 8 };

static oxl_dim follow_binary(const oxl_inference *c, const oxl_dim *x) {
  bool swapped = c->op->variant & SWAPPED;
  return oxl_element_binary(c, c->op->variant & ~SWAPPED, x[swapped], x[!swapped], OXL_BOOL);
}

OXL_INFER(infer_binary) {
  c->must_evaluate = c->inputs[0]->dtype == OXL_STRING;
  OXL_TRY(oxl_infer_broadcast(c, attrs));
  return oxl_follow_map(c, follow_binary);
}

OXL_LOWER(lower_binary) {
  bool swapped = oxl_variant(l) & SWAPPED;
  oxl_view a = oxl_aligned_input(l, swapped), b = oxl_aligned_input(l, !swapped);
  return oxl_set_result(l, 0, oxl_binary(l, oxl_variant(l) & ~SWAPPED, a, b));
}

static oxl_view negate(oxl_lowering *l, oxl_view x) {
  return oxl_binary(l, OXL_XOR, x, oxl_like(l, x, 1));
}

static oxl_dim follow_not(const oxl_inference *c, const oxl_dim *x) {
  return oxl_element_binary(c, OXL_XOR, x[0], 1, OXL_BOOL);
}

OXL_INFER(infer_not) {
  OXL_TRY(oxl_infer_same_shape(c, attrs));
  return oxl_follow_map(c, follow_not);
}

OXL_LOWER(lower_not) { return oxl_set_result(l, 0, negate(l, oxl_input(l, 0))); }

static oxl_dim follow_where(const oxl_inference *c, const oxl_dim *x) {
  if (oxl_dim_is_number(x[0]) || x[1] == x[2]) return x[0] ? x[1] : x[2];
  oxl_bounds a = oxl_dim_bounds(c->symbols, x[1]), b = oxl_dim_bounds(c->symbols, x[2]);
  return oxl_dim_within(c->symbols, (oxl_bounds){oxl_min(a.low, b.low), oxl_max(a.high, b.high)});
}

OXL_INFER(infer_where) {
  OXL_TRY(oxl_infer_broadcast(c, attrs));
  return oxl_follow_map(c, follow_where);
}

/* For the types that no formula can hold. */
static oxl_view choose_by_gathering(oxl_lowering *l, oxl_dtype dtype) {
  const oxl_shape *shape = oxl_result_shape(l, 0);
  int64_t count = oxl_shape_count(shape);
  oxl_view both = oxl_allocate(l, dtype, OXL_SHAPE(2, count));
  for (int truth = 0; truth < 2; truth++)
    oxl_copy_into(l, oxl_reshape(l, oxl_select(both, 0, truth), *shape), oxl_input(l, 2 - truth));
  oxl_view rows = oxl_cast(l, oxl_broadcast(oxl_input(l, 0), shape), OXL_I64);
  return oxl_gather_elements(l, both, 0, oxl_reshape(l, rows, OXL_SHAPE(1, count)));
}

OXL_LOWER(lower_where) {
  oxl_view x = oxl_input(l, 1);
  if (!oxl_dtype_is_numeric(x.dtype))
    return oxl_set_reshaped(l, 0, choose_by_gathering(l, x.dtype));
  return oxl_set_result(l, 0, oxl_where(l, oxl_input(l, 0), x, oxl_input(l, 2)));
}

OXL_LOWER(lower_is_nan) {
  oxl_view x = oxl_wide_input(l, 0);
  return oxl_set_result(l, 0, negate(l, oxl_binary(l, OXL_EQUAL, x, x)));
}

OXL_LOWER(lower_is_inf) {
  bool negative = oxl_get_int(oxl_inferred(l), "detect_negative");
  bool positive = oxl_get_int(oxl_inferred(l), "detect_positive");
  oxl_view x = oxl_wide_input(l, 0);
  if (negative && positive) x = oxl_unary(l, OXL_ABS, x);
  double sought = positive ? INFINITY : negative ? -INFINITY : NAN; /* NaN equals nothing. */
  return oxl_set_result(l, 0, oxl_binary(l, OXL_EQUAL, x, oxl_like(l, x, sought)));
}

#define BINARY(opcode) \
  .flags = OXL_OP_ELEMENTWISE, .variant = (opcode), .infer = infer_binary, .lower = lower_binary

static const oxl_op ops[] = {
    {"Equal", BINARY(OXL_EQUAL), .evaluate = oxl_evaluate_equal_strings,
     OXL_ABOUT(LOGIC, "Tells where two inputs are the same.")},
    {"Less", BINARY(OXL_LESS),
     OXL_ABOUT(LOGIC, "Tells where the first input is smaller than the second.")},
    {"LessOrEqual", BINARY(OXL_LESS_EQUAL),
     OXL_ABOUT(LOGIC, "Tells where the first input is at most as large as the second.")},
    {"Greater", BINARY(OXL_LESS + SWAPPED),
     OXL_ABOUT(LOGIC, "Tells where the first input is larger than the second.")},
    {"GreaterOrEqual", BINARY(OXL_LESS_EQUAL + SWAPPED),
     OXL_ABOUT(LOGIC, "Tells where the first input is at least as large as the second.")},
    {"And", BINARY(OXL_AND), OXL_ABOUT(LOGIC, "Is true where both inputs are.")},
    {"Or", BINARY(OXL_OR), OXL_ABOUT(LOGIC, "Is true where at least one of two inputs is.")},
    {"Xor", BINARY(OXL_XOR), OXL_ABOUT(LOGIC, "Is true where exactly one of two inputs is.")},
    {"Not", .flags = OXL_OP_ELEMENTWISE, .infer = infer_not, .lower = lower_not,
     OXL_ABOUT(LOGIC, "Swaps true and false.")},
    {"Where", .flags = OXL_OP_ELEMENTWISE, .infer = infer_where, .lower = lower_where,
     OXL_ABOUT(
         LOGIC,
         "Takes from the second input where a condition is true, and from the third elsewhere.")},
    {"IsNaN", OXL_SAME_SHAPE, .lower = lower_is_nan,
     OXL_ABOUT(LOGIC, "Tells where a value is not a number, as after 0 divided by 0.")},
    {"IsInf", OXL_SAME_SHAPE, .lower = lower_is_inf,
     OXL_ABOUT(LOGIC, "Tells where a value is infinite.")},
};
OXL_FAMILY(logic, ops);
