/* FlexAttention. Without subgraphs it is plain attention. With them, passes/flex_attention.c puts
 * their nodes between two stages, which are operators of our own. */
#include "ops/attention.h"
#include "ops/body.h"
#include "ops/kit.h"
#include "ops/microsoft.h"

enum { PROBABILITIES = 3 };

static oxl_status infer_sizes(oxl_inference *c, oxl_attention_sizes *s, oxl_fact *scores) {
  for (int i = 0; i < 3; i++) OXL_TRY(oxl_expect_rank(c, i, 4, 4));
  OXL_TRY(oxl_infer_heads(c, "", "", s));
  *scores = (oxl_fact){OXL_TENSOR, .shape = oxl_scores_shape(s)};
  OXL_TRY(oxl_get_softmax_precision(c, &scores->dtype));
  oxl_dtype given = oxl_has_input(c, 0) ? c->inputs[0]->dtype : OXL_NO_DTYPE;
  if (!scores->dtype && given) scores->dtype = given == OXL_F64 ? OXL_F64 : OXL_F32;
  return OXL_OK;
}

OXL_INFER(infer_flex) {
  static const char *const modifiers[] = {"score_mod", "prob_mod"};
  for (size_t i = 0; i < OXL_COUNT(modifiers); i++)
    if (oxl_has_attr(c, modifiers[i])) OXL_TRY(oxl_expect_subgraph(c, modifiers[i], 1, 1));
  for (int i = 0; i < c->node->input_count; i++)
    if (c->inputs[i] && oxl_input_shape(c, i)->rank < 0) return oxl_set_rank(c, 0, 4);
  oxl_attention_sizes s;
  oxl_fact scores;
  OXL_TRY(infer_sizes(c, &s, &scores));
  for (size_t i = 0; c->facts && i < OXL_COUNT(modifiers); i++) {
    if (!oxl_has_attr(c, modifiers[i])) continue;
    if (oxl_shape_is_numeric(&scores.shape)) OXL_TRY(oxl_shape_check(&scores.shape, c->err));
    OXL_TRY(oxl_infer_subgraph(c->facts, oxl_subgraph_named(c->node, modifiers[i]), &scores,
                               (oxl_carried){0}, c->err));
  }
  OXL_TRY(oxl_expect_shape(c, PROBABILITIES, scores.shape));
  return oxl_set_attention_shapes(c, &s, 4, s.keys);
}

static double scale_of(const oxl_lowering *l) {
  return oxl_attention_scale(l, oxl_input_shape(oxl_inferred(l), 0)->dims[OXL_FEATURE_AXIS], false);
}

OXL_LOWER(lower_flex) {
  oxl_dtype precision = (oxl_dtype)oxl_get_int(oxl_inferred(l), "softmax_precision");
  return oxl_attend(l, &(oxl_attention){oxl_input(l, 0), oxl_input(l, 1), oxl_input(l, 2),
                                        scale_of(l), .precision = precision});
}

OXL_INFER(infer_scores) {
  oxl_attention_sizes s;
  return infer_sizes(c, &s, &c->outputs[0]);
}

OXL_LOWER(lower_scores) {
  oxl_view scores = oxl_multiply_heads(l, oxl_input(l, 0), oxl_move_axis(oxl_input(l, 1), 2, 3));
  return oxl_set_result(l, 0, oxl_times(l, scores, scale_of(l)));
}

OXL_LOWER(lower_values) {
  return oxl_set_result(l, 0, oxl_weigh_values(l, oxl_input(l, PROBABILITIES), oxl_input(l, 2)));
}

#define QKV OXL_REAL("Q"), OXL_REAL("K"), OXL_REAL("V")
#define FLEX_ATTRS \
  {"scale", OXL_ATTR_FLOAT, OXL_OMISSIBLE}, { "softmax_precision", OXL_ATTR_INT, OXL_OMISSIBLE }

static const oxl_signature flex = {
    .since = 1,
    .inputs = OXL_PARAMS(QKV),
    .outputs = OXL_PARAMS(OXL_REAL("Y")),
    .attrs = OXL_ATTR_SPECS(FLEX_ATTRS, {"score_mod", OXL_ATTR_GRAPH, OXL_OMISSIBLE},
                            {"prob_mod", OXL_ATTR_GRAPH, OXL_OMISSIBLE})};

static const oxl_signature scores_stage = {.since = 1,
                                           .inputs = OXL_PARAMS(QKV),
                                           .outputs = OXL_PARAMS({"scores", &oxl_float_tensors}),
                                           .attrs = OXL_ATTR_SPECS(FLEX_ATTRS)};

static const oxl_signature values_stage = {
    .since = 1,
    .inputs = OXL_PARAMS(QKV, {"the modified scores", &oxl_float_tensors}),
    .outputs = OXL_PARAMS(OXL_REAL("Y"))};

static const oxl_op ops[] = {
    {"FlexAttention", "ai.onnx.preview", OXL_OP_ANY_RANK, .infer = infer_flex, .lower = lower_flex,
     .signature = &flex,
     OXL_ABOUT(ATTENTION, "Attention whose scores and probabilities can be changed by subgraphs.")},
    {"FlexScores", OXL_OWN_DOMAIN, .infer = infer_scores, .lower = lower_scores,
     .signature = &scores_stage},
    {"FlexValues", OXL_OWN_DOMAIN, .infer = infer_flex, .lower = lower_values,
     .signature = &values_stage},
};
OXL_FAMILY(flex_attention, ops);
