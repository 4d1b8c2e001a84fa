/* Remainders, and operators on the bits of numbers. */
#include "ops/kit.h"

static oxl_dim follow_mod(const oxl_inference *c, const oxl_dim *x) {
  oxl_dtype dtype = c->outputs[0].dtype;
  if (!oxl_dim_surely_at_most(c->symbols, 0, x[0]) || !oxl_dim_surely_less(c->symbols, 0, x[1]))
    return oxl_element_unknown(c, dtype);
  if (oxl_dim_is_number(x[0]) && oxl_dim_is_number(x[1])) return x[0] % x[1];
  oxl_dim times = oxl_dim_floor_div(c->symbols, x[0], x[1]);
  return oxl_dim_sub(c->symbols, x[0], oxl_dim_mul(c->symbols, times, x[1]));
}

OXL_INFER(infer_mod) {
  if (oxl_dtype_is_float(c->inputs[0]->dtype) && !oxl_get_int(c, "fmod"))
    return oxl_fail(c->err, OXL_BAD_MODEL, "fmod must be 1 for %s inputs",
                    oxl_dtype_name(c->inputs[0]->dtype));
  OXL_TRY(oxl_infer_broadcast(c, attrs));
  return oxl_follow_map(c, follow_mod);
}

static oxl_status combine_inputs(oxl_lowering *l, oxl_opcode opcode) {
  return oxl_set_result(l, 0, oxl_binary(l, opcode, oxl_input(l, 0), oxl_input(l, 1)));
}

OXL_LOWER(lower_mod) {
  return combine_inputs(l, oxl_get_int(oxl_inferred(l), "fmod") ? OXL_REMAINDER : OXL_MODULO);
}

static oxl_status parse_shift(oxl_inference *c, void *attrs) {
  return oxl_get_choice(c, "direction", "LEFT|RIGHT", attrs);
}

OXL_LOWER(lower_shift) {
  return combine_inputs(l, *(const int *)attrs ? OXL_SHIFT_RIGHT : OXL_SHIFT_LEFT);
}

OXL_LOWER(lower_bitwise) { return combine_inputs(l, oxl_variant(l)); }

/* Any type is turned over in words that need no conversion. */
OXL_LOWER(lower_complement) {
  oxl_view x = oxl_dense(l, oxl_input(l, 0));
  bool is_narrow = oxl_dtype_size(x.dtype) < 4;
  oxl_view words = oxl_reinterpret(l, oxl_reshape(l, x, OXL_SHAPE(oxl_shape_count(&x.shape))),
                                   is_narrow ? OXL_U8 : OXL_I32);
  words = oxl_binary(l, OXL_XOR, words, oxl_like(l, words, is_narrow ? UINT8_MAX : -1));
  return oxl_set_reshaped(l, 0, oxl_reinterpret(l, words, x.dtype));
}

OXL_INFER(infer_bit_cast) {
  oxl_dtype from = c->inputs[0]->dtype, to;
  OXL_TRY(oxl_get_dtype(c, "to", &to));
  if (to == OXL_STRING) return oxl_fail(c->err, OXL_BAD_MODEL, "bits cannot be read as a string");
  if (from && oxl_dtype_bits(from) != oxl_dtype_bits(to))
    return oxl_fail(c->err, OXL_BAD_MODEL, "%s has %d bits, but %s has %d", oxl_dtype_name(from),
                    oxl_dtype_bits(from), oxl_dtype_name(to), oxl_dtype_bits(to));
  oxl_set_dtype(c, 0, to);
  return oxl_infer_same_shape(c, attrs);
}

OXL_LOWER(lower_bit_cast) {
  oxl_view x = oxl_input(l, 0);
  oxl_dtype to = oxl_inferred(l)->outputs[0].dtype;
  /* In memory a bool is 0 or 1, and a narrow integer fills its byte with its sign. */
  if (x.dtype == OXL_I4 || x.dtype == OXL_I2)
    x = oxl_cast(l, x, x.dtype == OXL_I4 ? OXL_U4 : OXL_U2);
  bool converts = to == OXL_BOOL || to == OXL_I4 || to == OXL_I2;
  return oxl_set_result(l, 0, oxl_reinterpret(l, x, converts ? OXL_U8 : to));
}

#define BROADCASTS .flags = OXL_OP_ELEMENTWISE, .infer = oxl_infer_broadcast

static const oxl_op ops[] = {
    {"Mod", .flags = OXL_OP_ELEMENTWISE, .infer = infer_mod, .lower = lower_mod,
     OXL_ABOUT(ARITHMETIC, "Gives the remainder of dividing the first input by the second.")},
    {"BitShift", BROADCASTS, .attrs_size = sizeof(int), .parse = parse_shift, .lower = lower_shift,
     OXL_ABOUT(LOGIC, "Moves the bits of each integer to the left or right.")},
    {"BitwiseAnd", BROADCASTS, .variant = OXL_AND, .lower = lower_bitwise,
     OXL_ABOUT(LOGIC, "Keeps the bits that are set in both integers.")},
    {"BitwiseOr", BROADCASTS, .variant = OXL_OR, .lower = lower_bitwise,
     OXL_ABOUT(LOGIC, "Keeps the bits that are set in either integer.")},
    {"BitwiseXor", BROADCASTS, .variant = OXL_XOR, .lower = lower_bitwise,
     OXL_ABOUT(LOGIC, "Keeps the bits in which two integers differ.")},
    {"BitwiseNot", .infer = oxl_infer_same_shape, .lower = lower_complement,
     OXL_ABOUT(LOGIC, "Flips every bit of each integer.")},
    {"BitCast", .flags = OXL_OP_ANY_RANK, .infer = infer_bit_cast, .lower = lower_bit_cast,
     OXL_ABOUT(TYPES, "Reads the same bits as another element type of the same width.")},
};
OXL_FAMILY(bits, ops);
