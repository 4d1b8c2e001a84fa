/* Elementwise arithmetic. The variant is the opcode. */
#include "ops/kit.h"

static oxl_dim follow_sign_change(const oxl_inference *c, const oxl_dim *x) {
  oxl_dtype dtype = c->outputs[0].dtype;
  if (c->op->variant == OXL_ABS && oxl_dtype_is_unsigned(dtype)) return x[0];
  oxl_dim negated = oxl_element_binary(c, OXL_SUB, 0, x[0], dtype);
  return c->op->variant == OXL_NEG ? negated : oxl_element_binary(c, OXL_MAX, x[0], negated, dtype);
}

OXL_INFER(infer_sign_change) {
  OXL_TRY(oxl_infer_same_shape(c, attrs));
  return oxl_follow_map(c, follow_sign_change);
}

static oxl_dim follow_fold(const oxl_inference *c, const oxl_dim *x) {
  oxl_dim result = x[0];
  for (int i = 1; i < c->node->input_count; i++)
    result = oxl_element_binary(c, c->op->variant, result, x[i], c->outputs[0].dtype);
  return result;
}

OXL_INFER(infer_fold) {
  OXL_TRY(oxl_infer_broadcast(c, attrs));
  return oxl_follow_map(c, follow_fold);
}

/* Combines all inputs from left to right. */
static oxl_view fold(oxl_lowering *l, bool widened) {
  oxl_view result = widened ? oxl_wide_input(l, 0) : oxl_input(l, 0);
  for (int i = 1; i < oxl_inferred(l)->node->input_count; i++) {
    oxl_view next = oxl_aligned_input(l, i);
    result = oxl_binary(l, oxl_variant(l), result, widened ? oxl_widen(l, next) : next);
  }
  return result;
}

OXL_LOWER(lower_fold) { return oxl_set_result(l, 0, fold(l, false)); }
OXL_LOWER(lower_sum) { return oxl_set_result(l, 0, fold(l, true)); }

OXL_LOWER(lower_mean) {
  oxl_view sum = fold(l, true), count = oxl_like(l, sum, oxl_inferred(l)->node->input_count);
  return oxl_set_result(l, 0, oxl_div(l, sum, count));
}

OXL_LOWER(lower_pow) {
  oxl_view x = oxl_wide_input(l, 0), y = oxl_aligned_input(l, 1);
  if (!oxl_dtype_is_float(x.dtype))
    x = oxl_cast(l, x, oxl_dtype_is_float(y.dtype) ? OXL_F64 : OXL_I64);
  return oxl_set_result(l, 0, oxl_binary(l, OXL_POW, x, oxl_cast(l, y, x.dtype)));
}

OXL_LOWER(lower_reciprocal) {
  oxl_view x = oxl_input(l, 0);
  return oxl_set_result(l, 0, oxl_div(l, oxl_like(l, x, 1), x));
}

OXL_LOWER(lower_sign) {
  oxl_view x = oxl_input(l, 0), zero = oxl_like(l, x, 0), rest = x;
  if (!oxl_dtype_is_unsigned(x.dtype))
    rest = oxl_where(l, oxl_less(l, x, zero), oxl_like(l, x, -1), x);
  return oxl_set_result(l, 0, oxl_where(l, oxl_less(l, zero, x), oxl_like(l, x, 1), rest));
}

OXL_INFER(infer_clip) {
  OXL_TRY(oxl_expect_scalar_or_empty(c, 1));
  OXL_TRY(oxl_expect_scalar_or_empty(c, 2));
  return oxl_infer_same_shape(c, attrs);
}

static oxl_view clip_bound(oxl_lowering *l, oxl_view x, int index, const char *name, double none) {
  const oxl_inference *c = oxl_inferred(l);
  if (c->node->opset < 11)
    return oxl_like(l, x,
                    c->node->opset < 6 && !oxl_has_attr(c, name) ? none : oxl_get_float(c, name));
  oxl_view bound = oxl_scalar_input(l, index);
  return !oxl_is_present(&bound) && oxl_dtype_is_float(x.dtype) ? oxl_like(l, x, none) : bound;
}

OXL_LOWER(lower_clip) {
  oxl_view x = oxl_input(l, 0);
  oxl_view low = clip_bound(l, x, 1, "min", -INFINITY), high = clip_bound(l, x, 2, "max", INFINITY);
  if (oxl_is_present(&low) && oxl_is_present(&high))
    return oxl_set_result(l, 0, oxl_ternary(l, OXL_CLAMP, x, low, high));
  if (oxl_is_present(&low)) x = oxl_binary(l, OXL_MAX, x, low);
  if (oxl_is_present(&high)) x = oxl_binary(l, OXL_MIN, x, high);
  return oxl_set_result(l, 0, x);
}

#define OPCODE(opcode) .flags = OXL_OP_ELEMENTWISE, .variant = (opcode)

static const oxl_op ops[] = {
    {"Add", OPCODE(OXL_ADD), .infer = infer_fold, .lower = lower_fold,
     OXL_ABOUT(ARITHMETIC,
               "Adds two inputs, number by number. A smaller input is repeated to fit.")},
    {"Sub", OPCODE(OXL_SUB), .infer = infer_fold, .lower = lower_fold,
     OXL_ABOUT(ARITHMETIC, "Subtracts the second input from the first, number by number.")},
    {"Mul", OPCODE(OXL_MUL), .infer = infer_fold, .lower = lower_fold,
     OXL_ABOUT(ARITHMETIC,
               "Multiplies two inputs, number by number. A smaller input is repeated to fit.")},
    {"Div", OPCODE(OXL_DIV), .infer = infer_fold, .lower = lower_fold,
     OXL_ABOUT(ARITHMETIC, "Divides the first input by the second, number by number.")},
    {"Min", OPCODE(OXL_MIN), .infer = infer_fold, .lower = lower_fold,
     OXL_ABOUT(ARITHMETIC, "Takes the smallest of any number of inputs, place by place.")},
    {"Max", OPCODE(OXL_MAX), .infer = infer_fold, .lower = lower_fold,
     OXL_ABOUT(ARITHMETIC, "Takes the largest of any number of inputs, place by place.")},
    {"Sum", OPCODE(OXL_ADD), .infer = oxl_infer_broadcast, .lower = lower_sum,
     OXL_ABOUT(ARITHMETIC, "Adds any number of inputs, place by place.")},
    {"Mean", OPCODE(OXL_ADD), .infer = oxl_infer_broadcast, .lower = lower_mean,
     OXL_ABOUT(ARITHMETIC, "Averages any number of inputs, place by place.")},
    {"Pow", OPCODE(OXL_POW), .infer = oxl_infer_broadcast, .lower = lower_pow,
     OXL_ABOUT(ARITHMETIC,
               "Raises each number of the first input to a power given by the second.")},
    {"Neg", OPCODE(OXL_NEG), .infer = infer_sign_change, .lower = oxl_lower_unary,
     OXL_ABOUT(ARITHMETIC, "Flips the sign of each number.")},
    {"Abs", OPCODE(OXL_ABS), .infer = infer_sign_change, .lower = oxl_lower_unary,
     OXL_ABOUT(ARITHMETIC, "Drops the sign of each number, which gives its absolute value.")},
    {"Sqrt", OXL_UNARY(OXL_SQRT), OXL_ABOUT(ARITHMETIC, "Takes the square root of each number.")},
    {"Exp", OXL_UNARY(OXL_EXP),
     OXL_ABOUT(ARITHMETIC, "Raises e, about 2.718, to the power of each number.")},
    {"Log", OXL_UNARY(OXL_LOG),
     OXL_ABOUT(ARITHMETIC, "Takes the natural logarithm of each number.")},
    {"Floor", OXL_UNARY(OXL_FLOOR),
     OXL_ABOUT(ARITHMETIC, "Rounds each number down to a whole one.")},
    {"Ceil", OXL_UNARY(OXL_CEIL), OXL_ABOUT(ARITHMETIC, "Rounds each number up to a whole one.")},
    {"Round", OXL_UNARY(OXL_ROUND),
     OXL_ABOUT(ARITHMETIC,
               "Rounds each number to the nearest whole one. A half goes to the even neighbour.")},
    {"Erf", OXL_UNARY(OXL_ERF),
     OXL_ABOUT(ARITHMETIC,
               "The error function: an S-shaped curve from -1 to 1, from which Gelu is built.")},
    {"Reciprocal", OXL_SAME_SHAPE, .lower = lower_reciprocal,
     OXL_ABOUT(ARITHMETIC, "Gives 1 divided by each number.")},
    {"Sign", OXL_SAME_SHAPE, .lower = lower_sign,
     OXL_ABOUT(ARITHMETIC, "Gives -1 for a negative number, 1 for a positive one, and 0 for 0.")},
    {"Clip", .flags = OXL_OP_ELEMENTWISE | OXL_OP_ANY_RANK, .infer = infer_clip,
     .lower = lower_clip,
     OXL_ABOUT(ACTIVATIONS, "Holds each number between a lowest and a highest value.")},
};
OXL_FAMILY(arithmetic, ops);
