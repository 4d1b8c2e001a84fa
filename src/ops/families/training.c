/* Losses, and the steps of optimizers. */
#include "ops/indices.h"
#include "ops/kit.h"

/* ---- Losses ---- */

enum { OF_LOG_PROBABILITIES, OF_SCORES };
enum { EACH, SUM, MEAN };
enum { SCORES, LABELS, WEIGHTS };

typedef struct {
  int reduction;
} loss_attrs;

OXL_INFER(infer_loss) {
  loss_attrs *a = c->attrs;
  const oxl_shape *scores = oxl_input_shape(c, SCORES);
  OXL_TRY(oxl_get_choice(c, "reduction", "none|sum|mean", &a->reduction));
  OXL_TRY(oxl_expect_rank(c, SCORES, 2, OXL_MAX_RANK));
  oxl_shape labels = OXL_SHAPE(scores->dims[0]);
  oxl_append_dims(&labels, scores, 2, scores->rank);
  OXL_TRY(oxl_expect_shape(c, LABELS, labels));
  OXL_TRY(oxl_expect_shape(c, WEIGHTS, OXL_SHAPE(scores->dims[1])));
  OXL_TRY(oxl_set_shape(c, 1, scores));
  return a->reduction == EACH ? oxl_set_shape(c, 0, &labels) : oxl_set_rank(c, 0, 0);
}

static oxl_view zero_where(oxl_lowering *l, oxl_view ignored, oxl_view x) {
  return oxl_is_present(&ignored) ? oxl_where(l, ignored, oxl_like(l, x, 0), x) : x;
}

OXL_LOWER(lower_loss) {
  const loss_attrs *a = attrs;
  const oxl_inference *c = oxl_inferred(l);
  oxl_view x = oxl_input(l, SCORES), ignored = {0};
  if (oxl_variant(l) == OF_SCORES) x = oxl_softmax(l, x, 1, 2, true);
  oxl_view labels = oxl_insert_axis(l, oxl_cast(l, oxl_input(l, LABELS), OXL_I64), 1);
  if (oxl_has_attr(c, "ignore_index"))
    ignored = oxl_binary(l, OXL_EQUAL, labels, oxl_integer(l, oxl_get_int(c, "ignore_index")));
  labels = oxl_within(l, zero_where(l, ignored, labels), x.shape.dims[1], "class");
  oxl_view losses = oxl_widen(l, oxl_gather_elements(l, x, 1, labels));
  oxl_view weights = oxl_has_input(c, WEIGHTS)
                         ? oxl_gather(l, oxl_wide_input(l, WEIGHTS), 0, labels)
                         : oxl_broadcast(oxl_like(l, losses, 1), &losses.shape);
  losses = zero_where(l, ignored, oxl_unary(l, OXL_NEG, oxl_mul(l, losses, weights)));
  unsigned all = oxl_axis_range(0, x.shape.rank).mask;
  if (a->reduction != EACH) losses = oxl_reduce(l, OXL_REDUCE_SUM, losses, all);
  if (a->reduction == MEAN)
    losses =
        oxl_div(l, losses, oxl_reduce(l, OXL_REDUCE_SUM, zero_where(l, ignored, weights), all));
  OXL_TRY(oxl_set_result(l, 1, x));
  return oxl_set_reshaped(l, 0, losses);
}

/* ---- Optimizers. After the rate and the step count come all the tensors, then their gradients,
 * and then each kind of state. The outputs are the same without the gradients. ---- */

typedef enum { ADAGRAD, MOMENTUM, ADAM } optimizer;
enum { RATE, STEP, FIRST_TENSOR };
enum { TENSOR, GRADIENT, STATE, SECOND_STATE, MOST_KINDS };

typedef struct {
  int kinds, tensors, nesterov;
} optimizer_attrs;

static int input_slot(const optimizer_attrs *a, int kind, int tensor) {
  return FIRST_TENSOR + kind * a->tensors + tensor;
}

static int output_slot(const optimizer_attrs *a, int kind, int tensor) {
  return (kind - (kind > GRADIENT)) * a->tensors + tensor;
}

OXL_INFER(infer_optimizer) {
  optimizer_attrs *a = c->attrs;
  int given = c->node->input_count - FIRST_TENSOR;
  a->kinds = c->op->variant == ADAM ? MOST_KINDS : MOST_KINDS - 1;
  a->tensors = given / a->kinds;
  if (given % a->kinds || c->node->output_count != given - a->tensors)
    return oxl_fail(c->err, OXL_BAD_MODEL,
                    "each tensor needs %d inputs and %d outputs, but there are %d and %d", a->kinds,
                    a->kinds - 1, given, c->node->output_count);
  OXL_TRY(oxl_get_choice(c, "mode", "standard|nesterov", &a->nesterov));
  OXL_TRY(oxl_expect_scalar(c, RATE));
  OXL_TRY(oxl_expect_scalar(c, STEP));
  for (int i = 0; i < given; i++)
    if (!oxl_has_input(c, FIRST_TENSOR + i))
      return oxl_fail(c->err, OXL_BAD_MODEL, "input %d is left out", FIRST_TENSOR + i + 1);
  for (int i = 0; i < a->tensors; i++) {
    oxl_shape shape = {0};
    for (int kind = 0; kind < a->kinds; kind++)
      OXL_TRY(oxl_broadcast_shapes(c, &shape, oxl_input_shape(c, input_slot(a, kind, i))));
    for (int kind = 0; kind < a->kinds; kind++) {
      if (kind == GRADIENT) continue;
      oxl_set_dtype(c, output_slot(a, kind, i), c->inputs[input_slot(a, kind, i)]->dtype);
      OXL_TRY(oxl_set_shape(c, output_slot(a, kind, i), &shape));
    }
  }
  return OXL_OK;
}

static double attr(const oxl_lowering *l, const char *name) {
  return oxl_get_float(oxl_inferred(l), name);
}

static oxl_view double_input(oxl_lowering *l, int index) {
  return oxl_cast(l, oxl_scalar_input(l, index), OXL_F64);
}

static oxl_view after_first_step(oxl_lowering *l, oxl_view later, oxl_view first) {
  return oxl_where(l, oxl_less(l, oxl_like(l, first, 0), double_input(l, STEP)), later, first);
}

/* 1 - decay^step: how far a running average that starts at 0 has come. */
static oxl_view warmth(oxl_lowering *l, const char *decay) {
  oxl_view left =
      oxl_binary(l, OXL_POW, oxl_scalar(l, OXL_F64, attr(l, decay)), double_input(l, STEP));
  return oxl_sub(l, oxl_like(l, left, 1), left);
}

static oxl_view current_rate(oxl_lowering *l) {
  oxl_view rate = double_input(l, RATE);
  if (oxl_variant(l) == MOMENTUM) return rate;
  if (oxl_variant(l) == ADAGRAD)
    return oxl_div(l, rate,
                   oxl_plus(l, oxl_times(l, double_input(l, STEP), attr(l, "decay_factor")), 1));
  oxl_view correction = oxl_div(l, oxl_unary(l, OXL_SQRT, warmth(l, "beta")), warmth(l, "alpha"));
  return after_first_step(l, oxl_mul(l, rate, correction), rate);
}

static oxl_view blend(oxl_lowering *l, oxl_view old, oxl_view fresh, double decay) {
  return oxl_add(l, oxl_times(l, old, decay), oxl_times(l, fresh, 1 - decay));
}

static oxl_view over_root(oxl_lowering *l, oxl_view x, oxl_view squares) {
  return oxl_div(l, x, oxl_plus(l, oxl_unary(l, OXL_SQRT, squares), attr(l, "epsilon")));
}

/* Updates the states in `x`, and gives the direction of the step. */
static oxl_view advance(oxl_lowering *l, const optimizer_attrs *a, oxl_view *x) {
  oxl_view g = oxl_add(l, oxl_times(l, x[TENSOR], attr(l, "norm_coefficient")), x[GRADIENT]);
  if (oxl_variant(l) == ADAGRAD) {
    x[STATE] = oxl_ternary(l, OXL_MUL_ADD, g, g, x[STATE]);
    return over_root(l, g, x[STATE]);
  }
  if (oxl_variant(l) == ADAM) {
    x[STATE] = blend(l, x[STATE], g, attr(l, "alpha"));
    x[SECOND_STATE] = blend(l, x[SECOND_STATE], oxl_mul(l, g, g), attr(l, "beta"));
    return over_root(l, x[STATE], x[SECOND_STATE]);
  }
  oxl_view beta =
      after_first_step(l, oxl_scalar(l, OXL_F64, attr(l, "beta")), oxl_scalar(l, OXL_F64, 1));
  x[STATE] = oxl_ternary(l, OXL_MUL_ADD, oxl_cast(l, beta, g.dtype), g,
                         oxl_times(l, x[STATE], attr(l, "alpha")));
  return a->nesterov ? oxl_add(l, g, oxl_times(l, x[STATE], attr(l, "alpha"))) : x[STATE];
}

OXL_LOWER(lower_optimizer) {
  const optimizer_attrs *a = attrs;
  oxl_view rate = current_rate(l), x[MOST_KINDS] = {0};
  for (int i = 0; i < a->tensors; i++) {
    oxl_dtype dtype = oxl_inferred(l)->outputs[i].dtype;
    for (int kind = 0; kind < a->kinds; kind++)
      x[kind] = oxl_cast(l, oxl_input(l, input_slot(a, kind, i)), dtype);
    oxl_view moved = oxl_sub(l, x[TENSOR], oxl_mul(l, advance(l, a, x), oxl_cast(l, rate, dtype)));
    x[TENSOR] = oxl_times(l, moved, 1 - attr(l, "norm_coefficient_post"));
    for (int kind = 0; kind < a->kinds; kind++)
      if (kind != GRADIENT)
        OXL_TRY(oxl_set_result(l, output_slot(a, kind, i), oxl_broadcast(x[kind], &moved.shape)));
  }
  return OXL_OK;
}

static const oxl_type_set reals = {OXL_TYPE_BIT(OXL_F32) | OXL_TYPE_BIT(OXL_F64)};
static const oxl_type_set counts = {OXL_TYPE_BIT(OXL_I64)};

#define OPTIMIZER_SIGNATURE(...)                                                                 \
  {                                                                                              \
    .since = 1,                                                                                  \
    .inputs = OXL_PARAMS({"R", &reals}, {"T", &counts}, {"inputs", &reals, 0, OXL_ONE_OR_MORE}), \
    .outputs = OXL_PARAMS({"outputs", &reals, 0, OXL_ONE_OR_MORE}),                              \
    .attrs = OXL_ATTR_SPECS(__VA_ARGS__)                                                         \
  }
#define REAL(name, value) \
  { name, OXL_ATTR_FLOAT, OXL_DEFAULTED, .real = (value) }

static const oxl_signature adagrad = OPTIMIZER_SIGNATURE(
    REAL("decay_factor", 0), REAL("epsilon", 1e-6F), REAL("norm_coefficient", 0));
static const oxl_signature momentum =
    OPTIMIZER_SIGNATURE({"alpha", OXL_ATTR_FLOAT}, {"beta", OXL_ATTR_FLOAT},
                        {"mode", OXL_ATTR_STRING}, {"norm_coefficient", OXL_ATTR_FLOAT});
static const oxl_signature adam =
    OPTIMIZER_SIGNATURE(REAL("alpha", 0.9F), REAL("beta", 0.999F), REAL("epsilon", 1e-6F),
                        REAL("norm_coefficient", 0), REAL("norm_coefficient_post", 0));

#define LOSS(kind) \
  .variant = (kind), .attrs_size = sizeof(loss_attrs), .infer = infer_loss, .lower = lower_loss
#define OPTIMIZER(kind)                                                                 \
  "ai.onnx.preview.training", .variant = (kind), .attrs_size = sizeof(optimizer_attrs), \
                              .infer = infer_optimizer, .lower = lower_optimizer

static const oxl_op ops[] = {
    {"NegativeLogLikelihoodLoss", LOSS(OF_LOG_PROBABILITIES),
     OXL_ABOUT(TRAINING, "Measures how far log-probabilities are from the right classes.")},
    {"SoftmaxCrossEntropyLoss", LOSS(OF_SCORES),
     OXL_ABOUT(TRAINING, "Measures how far raw scores are from the right classes.")},
    {"Adagrad", OPTIMIZER(ADAGRAD), .signature = &adagrad,
     OXL_ABOUT(TRAINING,
               "Updates weights, in smaller steps for those whose gradients have been large.")},
    {"Momentum", OPTIMIZER(MOMENTUM), .signature = &momentum,
     OXL_ABOUT(TRAINING,
               "Updates weights from their gradients, keeping some of the last step's speed.")},
    {"Adam", OPTIMIZER(ADAM), .signature = &adam,
     OXL_ABOUT(TRAINING,
               "Updates weights using running averages of the gradients and of their squares.")},
};
OXL_FAMILY(training, ops);
