/* Operators that work element by element, in whatever order their inputs are held. */
#include <math.h>

#include "tools/tflite/translation.h"

enum { ACTIVATED = 1, NEGATED };

typedef struct {
  tfl_value x, y, z;
  tfl_order order;
} operands;

static operands one_operand(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  tfl_order order = tfl_best_order(c, x);
  return (operands){tfl_real(c, x, order), .order = order};
}

/* Broadcasting aligns the last axes, so in another order all need the full rank. */
static tfl_value aligned(tfl_context *c, tfl_tensor *t, tfl_order order) {
  oxl_shape shape = tfl_shape(c, t);
  if (!order.rank || (shape.rank < order.rank && tfl_span(c, &shape, 0, shape.rank) == 1))
    return tfl_real(c, t, TFL_PLAIN);
  return tfl_real(c, tfl_with_rank(c, t, order.rank), order);
}

static operands broadcast(tfl_context *c, tfl_tensor *x, tfl_tensor *y, tfl_tensor *z) {
  int rank;
  operands o = {.order = tfl_common_order(c, (tfl_tensor *[]){x, y, z}, z ? 3 : 2, &rank)};
  o.x = aligned(c, x, o.order);
  o.y = aligned(c, y, o.order);
  o.z = z ? aligned(c, z, o.order) : NULL;
  return o;
}

/* Few runtimes compute on narrow integers that are not quantized. */
static tfl_value widened(tfl_context *c, tfl_value x) {
  oxl_dtype dtype = oxl_build_dtype(c->b, x);
  return oxl_dtype_is_integer(dtype) && oxl_dtype_bits(dtype) < 32
             ? oxl_build_cast(c->b, x, OXL_I32)
             : x;
}

static void give_narrowed(tfl_context *c, tfl_value y, tfl_order order) {
  bool is_integer = oxl_dtype_is_integer(oxl_build_dtype(c->b, y));
  tfl_give(c, is_integer ? oxl_build_cast(c->b, y, tfl_out(c, 0)->dtype) : y, order);
}

static operands two_operands(tfl_context *c) {
  operands o = broadcast(c, tfl_in(c, 0), tfl_in(c, 1), NULL);
  return (operands){widened(c, o.x), widened(c, o.y), .order = o.order};
}

static bool is_float(tfl_context *c, tfl_value x) {
  return oxl_dtype_is_float(oxl_build_dtype(c->b, x));
}

/* ---- One operand ---- */

static void unary(tfl_context *c) {
  operands o = one_operand(c);
  tfl_give(c, NODE(c->call.kind->op_type, o.x), o.order);
}

static void clamp(tfl_context *c) {
  operands o = one_operand(c);
  int activation = c->call.kind->variant;
  tfl_give(c,
           activation ? tfl_activate(c, o.x, activation)
                      : NODE("Clip", o.x, SCALAR(o.x, 0), SCALAR(o.x, 1)),
           o.order);
}

static void reciprocal_root(tfl_context *c) {
  operands o = one_operand(c);
  tfl_give(c, NODE("Reciprocal", NODE("Sqrt", o.x)), o.order);
}

static void square(tfl_context *c) {
  operands o = one_operand(c);
  tfl_give(c, NODE("Mul", o.x, o.x), o.order);
}

static void leaky_relu(tfl_context *c) {
  operands o = one_operand(c);
  tfl_give(c,
           NODE_WITH("LeakyRelu",
                     OXL_ATTRS(OXL_WITH_FLOAT("alpha", oxl_flat_float(c->call.options, 0))), o.x),
           o.order);
}

static void gelu(tfl_context *c) {
  operands o = one_operand(c);
  tfl_give(c,
           NODE_WITH("Gelu",
                     OXL_ATTRS(OXL_WITH_TEXT(tfl_byte_option(c, 0) ? "approximate" : NULL, "tanh")),
                     o.x),
           o.order);
}

static void zeros_like(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  tfl_give(c, tfl_filled(c, x->dtype, 0, tfl_sizes(c, tfl_stored(c, x, x->order))), x->order);
}

/* ---- Changes of type ---- */

/* A complex number gives its real part. */
static void cast(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0), *y = tfl_out(c, 0);
  tfl_order order = tfl_best_order(c, x);
  tfl_value value = oxl_build_cast(c->b, tfl_stored(c, x, order), oxl_dtype_part(y->dtype));
  tfl_give(c, value, order);
  if (oxl_dtype_part(y->dtype) == y->dtype) return;
  y->imaginary =
      x->imaginary
          ? x->imaginary
          : tfl_holding(c, y, tfl_filled(c, oxl_dtype_part(y->dtype), 0, tfl_sizes(c, value)),
                        order);
}

static void bitcast(tfl_context *c) {
  oxl_dtype from = tfl_in(c, 0)->dtype, to = tfl_out(c, 0)->dtype;
  if (from != to && (!oxl_dtype_is_integer(from) || !oxl_dtype_is_integer(to) ||
                     oxl_dtype_bits(from) != oxl_dtype_bits(to)))
    (void)tfl_unsupported(c, "only integers of one width can be reinterpreted, not %s as %s",
                          oxl_dtype_name(from), oxl_dtype_name(to));
  cast(c);
}

static void quantize(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  tfl_order order = tfl_best_order(c, x);
  tfl_value real = tfl_real(c, x, order);
  if (x->scaling && !x->is_quantized) real = tfl_dequantize(c, x, real, order);
  tfl_give(c, real, order);
}

/* Weights stay as they are until it is known in which order they are needed. */
static void dequantize(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0), *y = tfl_out(c, 0);
  if (!x->weight || y->dtype != OXL_F32 || !(x->is_quantized || oxl_dtype_is_float(x->dtype))) {
    tfl_order order = y->is_port ? TFL_PLAIN : tfl_best_order(c, x); /* Bytes move faster. */
    tfl_give(c, oxl_build_cast(c->b, tfl_real(c, x, order), y->dtype), order);
    return;
  }
  x = tfl_copy(c, x);
  x->dtype = OXL_F32;
  x->is_expanded = x->is_quantized;
  if (!x->is_quantized) x->weight = oxl_build_converted(c->b, x->weight, OXL_F32);
  if (*x->name) y->name = y->is_port ? y->name : x->name;
  tfl_adopt(c, y, x);
}

/* Sparse weights are made dense when they are read. */
static void densify(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0), *y = tfl_out(c, 0);
  tfl_adopt(c, y, x);
  if (*x->name && !y->is_port) y->name = x->name;
}

static void fake_quantize(tfl_context *c) {
  enum { LOW, HIGH, BITS, NARROW };
  operands o = one_operand(c);
  float low = oxl_flat_float(c->call.options, LOW), high = oxl_flat_float(c->call.options, HIGH);
  int64_t bits = tfl_int_option(c, BITS, 0);
  if (bits < 2 || bits > 16 || !(low < high)) {
    (void)tfl_fail(c, "it needs a range, and 2 to 16 bits");
    return;
  }
  float least = tfl_byte_option(c, NARROW) ? 1 : 0, most = (float)((1 << bits) - 1);
  float scale = (high - low) / (most - least);
  float zero = fminf(fmaxf(roundf(least - low / scale), least), most);
  tfl_value start = SCALAR(o.x, (least - zero) * scale);
  tfl_value shifted =
      NODE("Sub", NODE("Clip", o.x, start, SCALAR(o.x, (most - zero) * scale)), start);
  tfl_value steps =
      NODE("Floor", NODE("Add", NODE("Mul", shifted, SCALAR(o.x, 1 / scale)), SCALAR(o.x, 0.5)));
  tfl_give(c, NODE("Add", NODE("Mul", steps, SCALAR(o.x, scale)), start), o.order);
}

/* ---- Several operands ---- */

static void binary(tfl_context *c) {
  operands o = two_operands(c);
  tfl_value y = NODE(c->call.kind->op_type, o.x, o.y);
  int activation = c->call.kind->variant == ACTIVATED ? tfl_byte_option(c, 0) : TFL_LINEAR;
  if (c->call.kind->variant == NEGATED) y = NODE("Not", y);
  if (is_float(c, y))
    tfl_fill_activated(c, tfl_out(c, 0), y, o.order, activation);
  else
    give_narrowed(c, tfl_activate(c, y, activation), o.order);
}

static void parametric_relu(tfl_context *c) {
  operands o = two_operands(c);
  tfl_give(c, NODE("PRelu", o.x, o.y), o.order);
}

static void squared_difference(tfl_context *c) {
  operands o = two_operands(c);
  tfl_value difference = NODE("Sub", o.x, o.y);
  give_narrowed(c, NODE("Mul", difference, difference), o.order);
}

/* On integers Mod has the sign of the divisor, but Div rounds towards 0. */
static tfl_value floor_quotient(tfl_context *c, tfl_value x, tfl_value y) {
  if (is_float(c, x)) return NODE("Floor", NODE("Div", x, y));
  return NODE("Div", NODE("Sub", x, NODE("Mod", x, y)), y);
}

static void floor_divide(tfl_context *c) {
  operands o = two_operands(c);
  give_narrowed(c, floor_quotient(c, o.x, o.y), o.order);
}

static void floor_remainder(tfl_context *c) {
  operands o = two_operands(c);
  bool floats = is_float(c, o.x);
  tfl_value rest = NODE_WITH("Mod", OXL_ATTRS(OXL_WITH_INT(floats ? "fmod" : NULL, 1)), o.x, o.y);
  if (floats) {
    tfl_value opposed = NODE("Less", NODE("Mul", rest, NODE("Sign", o.y)), SCALAR(rest, 0));
    rest = NODE("Where", opposed, NODE("Add", rest, o.y), rest);
  }
  give_narrowed(c, rest, o.order);
}

/* BitShift is for unsigned integers only. */
static void shift_right(tfl_context *c) {
  operands o = two_operands(c);
  tfl_value x = oxl_build_cast(c->b, o.x, OXL_I64), by = oxl_build_cast(c->b, o.y, OXL_I64);
  by = NODE("Min", NODE("Max", by, SCALAR(by, 0)),
            SCALAR(by, oxl_dtype_bits(tfl_in(c, 0)->dtype) - 1));
  give_narrowed(c, floor_quotient(c, x, NODE("Pow", SCALAR(by, 2), by)), o.order);
}

static void angle(tfl_context *c) {
  operands o = two_operands(c);
  tfl_value rise = o.x, run = o.y, zero = SCALAR(run, 0);
  tfl_value slope = NODE("Where", NODE("Equal", rise, zero), rise, NODE("Div", rise, run));
  tfl_value half_turn =
      NODE("Where", NODE("Less", rise, zero), SCALAR(run, -M_PI), SCALAR(run, M_PI));
  tfl_give(
      c, NODE("Add", NODE("Atan", slope), NODE("Where", NODE("Less", run, zero), half_turn, zero)),
      o.order);
}

static void add_all(tfl_context *c) {
  tfl_tensor **inputs = tfl_all_inputs(c);
  if (!inputs) return;
  int rank;
  tfl_order order = tfl_common_order(c, inputs, c->call.inputs.count, &rank);
  tfl_value sum = aligned(c, tfl_in(c, 0), order);
  for (size_t i = 1; i < c->call.inputs.count; i++)
    sum = NODE("Add", sum, aligned(c, inputs[i], order));
  tfl_give(c, sum, order);
}

static void choose(tfl_context *c) {
  tfl_tensor *condition = tfl_in(c, 0);
  int rank = tfl_shape(c, tfl_in(c, 1)).rank;
  /* The first version takes a list as a choice for each row. */
  if (c->call.kind->variant && tfl_shape(c, condition).rank == 1)
    for (int i = 1; i < rank; i++) condition = tfl_with_axis(c, condition, i);
  operands o = broadcast(c, condition, tfl_in(c, 1), tfl_in(c, 2));
  if (oxl_build_dtype(c->b, o.y) == OXL_BOOL)
    tfl_give(c, NODE("Or", NODE("And", o.x, o.y), NODE("And", NODE("Not", o.x), o.z)), o.order);
  else
    give_narrowed(c, NODE("Where", o.x, widened(c, o.y), widened(c, o.z)), o.order);
}

/* ---- Random numbers, which follow the same distribution as TFLite's but are others ---- */

static void random_numbers(tfl_context *c) {
  tfl_value like = tfl_filled(c, OXL_F32, 0, tfl_list(c, tfl_in(c, 0)));
  tfl_give(c, NODE(c->call.kind->op_type, like), TFL_PLAIN);
}

static void multinomial(tfl_context *c) {
  int64_t count = 0;
  tfl_constant_list(c, 1, "numbers of samples", &count, 1);
  tfl_give(c,
           NODE_WITH("Multinomial",
                     OXL_ATTRS(OXL_WITH_INT("dtype", tfl_out(c, 0)->dtype),
                               OXL_WITH_INT("sample_size", count)),
                     tfl_real(c, tfl_in(c, 0), TFL_PLAIN)),
           TFL_PLAIN);
}

#define EACH(name, translate, op_type, variant) \
  { name, translate, op_type, variant, TFL_FOLLOWS }

const tfl_operator tfl_elementwise[] = {
    EACH("ABS", unary, "Abs", 0),
    EACH("CEIL", unary, "Ceil", 0),
    EACH("COS", unary, "Cos", 0),
    EACH("ELU", unary, "Elu", 0),
    EACH("EXP", unary, "Exp", 0),
    EACH("FLOOR", unary, "Floor", 0),
    EACH("HARD_SWISH", unary, "HardSwish", 0),
    EACH("LOG", unary, "Log", 0),
    EACH("LOGICAL_NOT", unary, "Not", 0),
    EACH("LOGISTIC", unary, "Sigmoid", 0),
    EACH("NEG", unary, "Neg", 0),
    EACH("ROUND", unary, "Round", 0),
    EACH("SIGN", unary, "Sign", 0),
    EACH("SIN", unary, "Sin", 0),
    EACH("SQRT", unary, "Sqrt", 0),
    EACH("TANH", unary, "Tanh", 0),
    EACH("RELU", clamp, NULL, TFL_RELU),
    EACH("RELU6", clamp, NULL, TFL_RELU6),
    EACH("RELU_N1_TO_1", clamp, NULL, TFL_RELU_N1_TO_1),
    EACH("RELU_0_TO_1", clamp, NULL, 0),
    EACH("RSQRT", reciprocal_root, NULL, 0),
    EACH("SQUARE", square, NULL, 0),
    EACH("LEAKY_RELU", leaky_relu, NULL, 0),
    EACH("GELU", gelu, NULL, 0),
    {"ZEROS_LIKE", zeros_like},
    {"CAST", cast, .flags = TFL_FOLLOWS | TFL_COMPLEX},
    EACH("BITCAST", bitcast, NULL, 0),
    EACH("QUANTIZE", quantize, NULL, 0),
    EACH("DEQUANTIZE", dequantize, NULL, 0),
    {"DENSIFY", densify},
    EACH("FAKE_QUANT", fake_quantize, NULL, 0),
    EACH("ADD", binary, "Add", ACTIVATED),
    EACH("SUB", binary, "Sub", ACTIVATED),
    EACH("MUL", binary, "Mul", ACTIVATED),
    EACH("DIV", binary, "Div", ACTIVATED),
    EACH("POW", binary, "Pow", 0),
    EACH("MAXIMUM", binary, "Max", 0),
    EACH("MINIMUM", binary, "Min", 0),
    EACH("EQUAL", binary, "Equal", 0),
    EACH("NOT_EQUAL", binary, "Equal", NEGATED),
    EACH("LESS", binary, "Less", 0),
    EACH("LESS_EQUAL", binary, "LessOrEqual", 0),
    EACH("GREATER", binary, "Greater", 0),
    EACH("GREATER_EQUAL", binary, "GreaterOrEqual", 0),
    EACH("LOGICAL_AND", binary, "And", 0),
    EACH("LOGICAL_OR", binary, "Or", 0),
    EACH("BITWISE_XOR", binary, "BitwiseXor", 0),
    EACH("STABLEHLO_ADD", binary, "Add", 0),
    EACH("STABLEHLO_MULTIPLY", binary, "Mul", 0),
    EACH("STABLEHLO_MAXIMUM", binary, "Max", 0),
    EACH("STABLEHLO_MINIMUM", binary, "Min", 0),
    EACH("PRELU", parametric_relu, NULL, 0),
    EACH("SQUARED_DIFFERENCE", squared_difference, NULL, 0),
    EACH("FLOOR_DIV", floor_divide, NULL, 0),
    EACH("FLOOR_MOD", floor_remainder, NULL, 0),
    EACH("RIGHT_SHIFT", shift_right, NULL, 0),
    EACH("ATAN2", angle, NULL, 0),
    EACH("ADD_N", add_all, NULL, 0),
    EACH("SELECT", choose, NULL, true),
    EACH("SELECT_V2", choose, NULL, false),
    {"RANDOM_UNIFORM", random_numbers, "RandomUniformLike"},
    {"RANDOM_STANDARD_NORMAL", random_numbers, "RandomNormalLike"},
    {"MULTINOMIAL", multinomial},
    {0},
};
