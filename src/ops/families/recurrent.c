/* Recurrent networks. */
#include <strings.h>

#include "ops/kit.h"
#include "ops/microsoft.h"
#include "ops/quantized.h"

enum { X, W, R, BIAS, LENGTHS, INITIAL_H, INITIAL_C, PEEPHOLES, W_SCALE, W_ZERO, R_SCALE, R_ZERO };
enum { FORWARD, REVERSE, BIDIRECTIONAL };

typedef struct {
  oxl_recurrence how;
  int directions;
  bool batch_first;
} recurrent_attrs;

/* In the order of oxl_activation_kind, with the defaults of those parameters that each takes. */
static const struct {
  const char *name;
  int parameter_count;
  float defaults[2];
} known_activations[] = {
    {"Sigmoid"},
    {"Tanh"},
    {"Relu"},
    {"Affine", 2, {1, 0}},
    {"LeakyRelu", 1, {0.01F}},
    {"ThresholdedRelu", 1, {1}},
    {"ScaledTanh", 2, {1, 1}},
    {"HardSigmoid", 2, {0.2F, 0.5F}},
    {"Elu", 1, {1}},
    {"Softsign"},
    {"Softplus"},
};

/* Only an activation that takes an alpha or a beta uses one up. */
static oxl_status parse_activation(oxl_inference *c, const char *name, size_t *used,
                                   oxl_cell_activation *activation) {
  size_t kind = 0;
  while (strcasecmp(name, known_activations[kind].name) != 0)
    if (++kind == OXL_COUNT(known_activations))
      return oxl_fail(c->err, OXL_BAD_MODEL, "activations holds '%s', which is not one", name);
  float values[2] = {0};
  for (int i = 0; i < 2 && i < known_activations[kind].parameter_count; used[i++]++) {
    const oxl_attr *given =
        oxl_attr_find(c->node, i ? "activation_beta" : "activation_alpha", OXL_ATTR_FLOATS);
    values[i] = given && used[i] < given->count ? given->floats[used[i]]
                                                : known_activations[kind].defaults[i];
  }
  *activation = (oxl_cell_activation){(oxl_activation_kind)kind, values[0], values[1]};
  return OXL_OK;
}

static oxl_status parse_activations(oxl_inference *c, recurrent_attrs *a) {
  const oxl_attr *names = oxl_attr_find(c->node, "activations", OXL_ATTR_STRINGS);
  bool is_plain = a->how.cell == OXL_RNN_CELL;
  size_t each = is_plain ? 1 : a->how.cell - 1, count = each * (size_t)a->directions;
  size_t given = names ? names->count : 0, used[2] = {0};
  if (given && given != count && !(is_plain && given == 2)) /* RNN's default has two. */
    return oxl_fail(c->err, OXL_BAD_MODEL, "activations has %zu items, but must have %zu", given,
                    count);
  a->how.usual_activations = true;
  for (size_t i = 0; i < count; i++) {
    oxl_cell_activation *activation = &a->how.activations[i / each][i % each];
    oxl_activation_kind usual = is_plain || i % each ? OXL_ACT_TANH : OXL_ACT_SIGMOID;
    activation->kind = usual;
    if (given) OXL_TRY(parse_activation(c, (const char *)names->strings[i].data, used, activation));
    a->how.usual_activations &= activation->kind == usual;
  }
  return OXL_OK;
}

static oxl_status parse_recurrent(oxl_inference *c, void *attrs) {
  recurrent_attrs *a = attrs;
  int direction = FORWARD; /* The default of the first GRU is misspelt. */
  if (oxl_has_attr(c, "direction"))
    OXL_TRY(oxl_get_choice(c, "direction", "forward|reverse|bidirectional", &direction));
  a->directions = direction == BIDIRECTIONAL ? 2 : 1;
  a->batch_first = oxl_get_int(c, "layout");
  a->how = (oxl_recurrence){.cell = c->op->variant,
                            .reverse = direction == REVERSE,
                            .couple_input_forget = oxl_get_int(c, "input_forget"),
                            .linear_before_reset = oxl_get_int(c, "linear_before_reset"),
                            .quantizes_state = oxl_has_input(c, W_SCALE),
                            .clip = oxl_get_float(c, "clip")};
  if (!(a->how.clip >= 0))
    return oxl_fail(c->err, OXL_BAD_MODEL, "clip is %g, but must not be negative", a->how.clip);
  return parse_activations(c, a);
}

/* Quantized weights lie transposed, with a scale for each direction or for each of its gates. */
static oxl_status check_weights(oxl_inference *c, int index, int scale, oxl_shape shape) {
  if (!oxl_has_input(c, scale)) return oxl_expect_shape(c, index, shape);
  OXL_TRY(oxl_expect_shape(c, index, OXL_SHAPE(shape.dims[0], shape.dims[2], shape.dims[1])));
  shape.rank = oxl_input_shape(c, scale)->rank == 2 ? 2 : 1;
  OXL_TRY(oxl_expect_shape(c, scale, shape));
  return oxl_expect_shape(c, scale + 1, shape);
}

OXL_INFER(infer_recurrent) {
  const recurrent_attrs *a = attrs;
  for (int i = X; i <= R; i++) OXL_TRY(oxl_expect_rank(c, i, 3, 3));
  const oxl_dim *x = oxl_input_shape(c, X)->dims;
  oxl_dim steps = x[a->batch_first], batch = x[!a->batch_first];
  oxl_dim directions = a->directions;
  oxl_dim hidden = oxl_has_attr(c, "hidden_size")
                       ? oxl_dim_of(oxl_get_int(c, "hidden_size"))
                       : oxl_input_shape(c, R)->dims[2 - a->how.quantizes_state];
  oxl_dim gates = oxl_dim_mul(c->symbols, hidden, a->how.cell);
  oxl_shape state =
      a->batch_first ? OXL_SHAPE(batch, directions, hidden) : OXL_SHAPE(directions, batch, hidden);
  OXL_TRY(check_weights(c, W, W_SCALE, OXL_SHAPE(directions, gates, x[2])));
  OXL_TRY(check_weights(c, R, R_SCALE, OXL_SHAPE(directions, gates, hidden)));
  OXL_TRY(oxl_expect_shape(c, BIAS, OXL_SHAPE(directions, oxl_dim_mul(c->symbols, gates, 2))));
  OXL_TRY(oxl_expect_shape(c, LENGTHS, OXL_SHAPE(batch)));
  OXL_TRY(oxl_expect_shape(c, INITIAL_H, state));
  OXL_TRY(oxl_expect_shape(c, INITIAL_C, state));
  OXL_TRY(
      oxl_expect_shape(c, PEEPHOLES, OXL_SHAPE(directions, oxl_dim_mul(c->symbols, hidden, 3))));
  OXL_TRY(oxl_set_shape(c, 1, &state));
  OXL_TRY(oxl_set_shape(c, 2, &state));
  return oxl_set_shape(c, 0,
                       a->batch_first ? &OXL_SHAPE(batch, steps, directions, hidden)
                                      : &OXL_SHAPE(steps, directions, batch, hidden));
}

/* Changes between the two layouts of an input or a state. */
static oxl_view swap_if(bool swap, oxl_view x) {
  return swap && oxl_is_present(&x) ? oxl_move_axis(x, 0, 1) : x;
}

static oxl_view dequantized_weights(oxl_lowering *l, int index, int scale) {
  oxl_view terms[] = {oxl_input(l, scale), oxl_input(l, scale + 1)};
  for (int i = 0; i < 2; i++)
    for (int rank = terms[i].shape.rank; rank < 3; rank++)
      terms[i] = oxl_insert_axis(l, terms[i], 1);
  return oxl_move_axis(oxl_dequantize(l, (oxl_quantized){oxl_input(l, index), terms[0], terms[1]}),
                       1, 2);
}

OXL_LOWER(lower_recurrent) {
  const recurrent_attrs *a = attrs;
  oxl_recurrent_args args = {.how = a->how,
                             .x = swap_if(a->batch_first, oxl_input(l, X)),
                             .w = oxl_input(l, W),
                             .r = oxl_input(l, R),
                             .bias = oxl_input(l, BIAS),
                             .lengths = oxl_input(l, LENGTHS),
                             .initial_h = swap_if(a->batch_first, oxl_input(l, INITIAL_H)),
                             .initial_c = swap_if(a->batch_first, oxl_input(l, INITIAL_C)),
                             .peepholes = oxl_input(l, PEEPHOLES)};
  if (a->how.quantizes_state) {
    args.x = oxl_dequantize(l, oxl_quantize_dynamically(l, args.x));
    args.w = dequantized_weights(l, W, W_SCALE);
    args.r = dequantized_weights(l, R, R_SCALE);
  }
  oxl_recurrent_results results = oxl_recur(l, &args);
  OXL_TRY(oxl_set_result(l, 0, a->batch_first ? oxl_move_axis(results.y, 2, 0) : results.y));
  OXL_TRY(oxl_set_result(l, 1, swap_if(a->batch_first, results.last_h)));
  return oxl_set_result(l, 2, swap_if(a->batch_first, results.last_c));
}

#define RECURRENT(cell)                                                               \
  .variant = (cell), .attrs_size = sizeof(recurrent_attrs), .parse = parse_recurrent, \
  .infer = infer_recurrent, .lower = lower_recurrent

static const oxl_type_set bytes = {OXL_TYPE_BIT(OXL_U8) | OXL_TYPE_BIT(OXL_I8)};
#define MAYBE_SINGLE(name) \
  { name, &oxl_single_only, 1, OXL_OMISSIBLE }
static const oxl_signature quantized_lstm = {
    .since = 1,
    .inputs = OXL_PARAMS({"X", &oxl_single_only, 1}, {"W", &bytes, 2}, {"R", &bytes, 2},
                         MAYBE_SINGLE("B"), OXL_MAYBE_INT32("sequence_lens"),
                         MAYBE_SINGLE("initial_h"), MAYBE_SINGLE("initial_c"), MAYBE_SINGLE("P"),
                         {"W_scale", &oxl_single_only}, {"W_zero_point", &bytes, 2},
                         {"R_scale", &oxl_single_only}, {"R_zero_point", &bytes, 2}),
    .outputs = OXL_PARAMS(MAYBE_SINGLE("Y"), MAYBE_SINGLE("Y_h"), MAYBE_SINGLE("Y_c")),
    .attrs = OXL_ATTR_SPECS(
        {"activation_alpha", OXL_ATTR_FLOATS, OXL_OMISSIBLE},
        {"activation_beta", OXL_ATTR_FLOATS, OXL_OMISSIBLE},
        {"activations", OXL_ATTR_STRINGS, OXL_OMISSIBLE}, {"clip", OXL_ATTR_FLOAT, OXL_OMISSIBLE},
        {"direction", OXL_ATTR_STRING, OXL_DEFAULTED, .text = "forward"},
        {"hidden_size", OXL_ATTR_INT, OXL_OMISSIBLE}, OXL_INT_ATTR("input_forget", 0))};

static const oxl_op ops[] = {
    {"RNN", RECURRENT(OXL_RNN_CELL),
     OXL_ABOUT(ATTENTION, "Reads a sequence step by step, carrying a hidden state along.")},
    {"GRU", RECURRENT(OXL_GRU_CELL),
     OXL_ABOUT(ATTENTION,
               "Reads a sequence step by step, with gates that choose what to remember.")},
    {"LSTM", RECURRENT(OXL_LSTM_CELL),
     OXL_ABOUT(ATTENTION,
               "Reads a sequence step by step, with gates and a separate long-term memory.")},
    {"DynamicQuantizeLSTM", OXL_MICROSOFT, RECURRENT(OXL_LSTM_CELL), .signature = &quantized_lstm,
     OXL_ABOUT(ATTENTION, "An LSTM with quantized weights.")},
};
OXL_FAMILY(recurrent, ops);
