/* Random numbers. With a `seed` a node gives the same ones on every run; without, never. */
#include "kernels/random.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

#include "ops/kit.h"

enum { UNIFORM, NORMAL };

/* Dropout's seed is an integer, and the others are floats. A fraction counts too. */
static uint32_t given_seed(const oxl_inference *c) {
  float real = oxl_get_float(c, "seed");
  if (real == truncf(real) && fabsf(real) < 0x1p32F) {
    uint64_t whole = (uint64_t)oxl_get_int(c, "seed") + (uint64_t)(int64_t)real;
    return (uint32_t)whole + (uint32_t)(whole >> 32) * 0x9e3779b9U;
  }
  uint32_t bits;
  memcpy(&bits, &real, sizeof bits);
  return bits;
}

/* `p` says which numbers, and their type. */
static oxl_view draw(oxl_lowering *l, oxl_shape shape, oxl_random_params p) {
  uint32_t seed = given_seed(oxl_inferred(l));
  p.count = oxl_shape_count(&shape);
  p.advances = !oxl_has_attr(oxl_inferred(l), "seed");
  if (p.advances && getentropy(&seed, sizeof seed) != 0)
    oxl_refuse(l, OXL_UNSUPPORTED, "the system gives no random seed: %s", strerror(errno));
  oxl_view operands[] = {oxl_allocate(l, p.dtype, shape), (p.advances ? oxl_variable : oxl_literal)(
                                                              l, OXL_U32, (oxl_shape){0}, &seed)};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_random, &p, sizeof p, operands, 2, 1});
  return operands[0];
}

static oxl_view draw_units(oxl_lowering *l) {
  return draw(l, *oxl_result_shape(l, 0), (oxl_random_params){OXL_F64, .scale = 1});
}

OXL_INFER(infer_random) {
  oxl_shape shape;
  OXL_TRY(oxl_set_dtype_from(c, "dtype"));
  if (c->node->input_count) return oxl_infer_same_shape(c, attrs);
  OXL_TRY(oxl_get_shape(c, "shape", &shape));
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_random) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_random_params p = {c->outputs[0].dtype == OXL_F32 ? OXL_F32 : OXL_F64,
                         oxl_variant(l) == NORMAL};
  p.offset = oxl_get_float(c, p.normal ? "mean" : "low");
  p.scale = p.normal ? oxl_get_float(c, "scale") : oxl_get_float(c, "high") - p.offset;
  return oxl_set_result(l, 0, draw(l, c->outputs[0].shape, p));
}

OXL_LOWER(lower_bernoulli) {
  return oxl_set_result(l, 0, oxl_less(l, draw_units(l), oxl_cast(l, oxl_input(l, 0), OXL_F64)));
}

OXL_INFER(infer_multinomial) {
  const oxl_shape *scores = oxl_input_shape(c, 0);
  int64_t picks = oxl_get_int(c, "sample_size");
  OXL_TRY(oxl_set_dtype_from(c, "dtype"));
  OXL_TRY(oxl_expect_rank(c, 0, 2, 2));
  if (picks < 0)
    return oxl_reject(c, "sample_size is %" PRId64 ", but must not be negative", picks);
  if (scores->dims[1] == 0) return oxl_reject(c, "the input has no classes to pick from");
  return oxl_set_shape(c, 0, &OXL_SHAPE(scores->dims[0], picks));
}

OXL_LOWER(lower_multinomial) {
  const oxl_shape *shape = oxl_result_shape(l, 0);
  oxl_view scores = oxl_dense(l, oxl_cast(l, oxl_input(l, 0), OXL_F64));
  oxl_view operands[] = {oxl_allocate(l, OXL_I64, *shape), scores, draw_units(l)};
  oxl_pick_classes_params p = {scores.shape.dims[1], shape->dims[1]};
  p.rows = oxl_split_work(l, shape->dims[0], 40 * (p.classes + p.picks));
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_pick_classes, &p, sizeof p, operands, 3,
                                 oxl_split_tasks(p.rows), (size_t)p.classes * sizeof(double)});
  return oxl_set_result(l, 0, operands[0]);
}

typedef struct {
  double ratio; /* 0 outside training. */
} dropout_attrs;

OXL_INFER(infer_dropout) {
  OXL_TRY(oxl_set_shape(c, 0, oxl_input_shape(c, 0)));
  OXL_TRY(oxl_set_shape(c, 1, oxl_input_shape(c, 0)));
  double training = 0, ratio = 0.5;
  if (oxl_has_input(c, 2)) OXL_TRY(oxl_input_scalar(c, 2, &training));
  if (training == 0) return OXL_OK;
  if (oxl_has_input(c, 1)) OXL_TRY(oxl_input_scalar(c, 1, &ratio));
  if (!(ratio >= 0 && ratio < 1))
    return oxl_reject(c, "ratio is %g, but must be at least 0 and below 1", ratio);
  ((dropout_attrs *)c->attrs)->ratio = ratio;
  return OXL_OK;
}

OXL_LOWER(lower_dropout) {
  double ratio = ((const dropout_attrs *)attrs)->ratio;
  oxl_view x = oxl_input(l, 0), kept = oxl_broadcast(oxl_scalar(l, OXL_BOOL, 1), &x.shape);
  if (ratio > 0) {
    kept = draw(l, x.shape, (oxl_random_params){OXL_BOOL, .offset = -ratio, .scale = 1});
    x = oxl_widen(l, x);
    x = oxl_times(l, oxl_mul(l, x, oxl_cast(l, kept, x.dtype)), 1 / (1 - ratio));
  }
  OXL_TRY(oxl_set_result(l, 1, kept));
  return oxl_set_result(l, 0, x);
}

#define SAMPLER(kind)                                                              \
  .flags = OXL_OP_RANDOM | OXL_OP_SHAPE_ONLY | OXL_OP_ANY_RANK, .variant = (kind), \
  .infer = infer_random, .lower = lower_random

static const oxl_op ops[] = {
    {"RandomUniform", SAMPLER(UNIFORM),
     OXL_ABOUT(CONSTANTS, "Draws random numbers evenly between two limits.")},
    {"RandomUniformLike", SAMPLER(UNIFORM),
     OXL_ABOUT(CONSTANTS, "Draws random numbers evenly between two limits, in the input's shape.")},
    {"RandomNormal", SAMPLER(NORMAL),
     OXL_ABOUT(CONSTANTS, "Draws random numbers from a bell curve.")},
    {"RandomNormalLike", SAMPLER(NORMAL),
     OXL_ABOUT(CONSTANTS, "Draws random numbers from a bell curve, in the input's shape.")},
    {"Bernoulli", .flags = OXL_OP_RANDOM | OXL_OP_ANY_RANK, .infer = infer_random,
     .lower = lower_bernoulli,
     OXL_ABOUT(CONSTANTS, "Tosses a coin for each probability, and gives 1 or 0.")},
    {"Multinomial", .flags = OXL_OP_RANDOM, .infer = infer_multinomial, .lower = lower_multinomial,
     OXL_ABOUT(CONSTANTS, "Draws classes at random, by their scores.")},
    {"Dropout", .flags = OXL_OP_ANY_RANK | OXL_OP_PASSES_ON, .attrs_size = sizeof(dropout_attrs),
     .infer = infer_dropout, .lower = lower_dropout,
     OXL_ABOUT(ACTIVATIONS,
               "Sets numbers to 0 at random during training. Otherwise it changes nothing.")},
};
OXL_FAMILY(random, ops);
