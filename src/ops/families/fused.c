/* The products and convolutions into which ONNX Runtime's optimizer folds their neighbours. */
#include "ops/kit.h"
#include "ops/microsoft.h"
#include "ops/shared_rules.h"
#include "ops/sliding.h"

/* ---- FusedConv and FusedGemm ---- */

typedef struct {
  oxl_window window;
  oxl_activation activation;
} fused_attrs;

static oxl_status parse_activation(oxl_inference *c, void *attrs) {
  const char *name = oxl_attr_string(c->node, "activation", "");
  oxl_activation *activation = &((fused_attrs *)attrs)->activation;
  if (*name && !oxl_find_activation(name, activation))
    return oxl_fail(c->err, OXL_UNSUPPORTED, "the activation '%s' is not supported", name);
  const oxl_attr *listed = oxl_attr_find(c->node, "activation_params", OXL_ATTR_FLOATS);
  if (listed && listed->count > 0) activation->alpha = listed->floats[0];
  if (listed && listed->count > 1) activation->beta = listed->floats[1];
  activation->alpha = oxl_attr_float(c->node, "activation_alpha", activation->alpha);
  activation->beta = oxl_attr_float(c->node, "activation_beta", activation->beta);
  activation->beta = oxl_attr_float(c->node, "activation_gamma", activation->beta);
  return OXL_OK;
}

static oxl_status set_activated(oxl_lowering *l, const fused_attrs *a, oxl_view y) {
  const oxl_activation *f = &a->activation;
  return oxl_set_result(l, 0, f->apply ? f->apply(l, y, f->alpha, f->beta) : y);
}

enum { ADDED = 3 };

OXL_INFER(infer_fused_conv) {
  oxl_shape shape = *oxl_input_shape(c, 0);
  OXL_TRY(oxl_infer_convolution(c, 1, 2, &((fused_attrs *)c->attrs)->window, &shape));
  OXL_TRY(oxl_expect_broadcast_to(c, ADDED, &shape));
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_fused_conv) {
  const fused_attrs *a = attrs;
  oxl_view y = oxl_lower_convolution(l, &a->window);
  if (oxl_has_input(oxl_inferred(l), ADDED)) y = oxl_add(l, y, oxl_wide_input(l, ADDED));
  return set_activated(l, a, y);
}

OXL_INFER(infer_fused_gemm) { return oxl_infer_gemm(c, 1, 2); }
OXL_LOWER(lower_fused_gemm) { return set_activated(l, attrs, oxl_lower_gemm(l)); }

/* ---- FusedMatMul ---- */

/* With transBatch, the first axis comes after the batch axes. Vectors stay as they are. */
static oxl_view rearranged(const oxl_inference *c, int index, oxl_view x) {
  int last = x.shape.rank - 1;
  if (last < 1) return x;
  if (oxl_get_int(c, index ? "transBatchB" : "transBatchA")) x = oxl_move_axis(x, 0, last - 1);
  return oxl_get_int(c, index ? "transB" : "transA") ? oxl_move_axis(x, last - 1, last) : x;
}

OXL_INFER(infer_fused_matmul) {
  oxl_fact facts[] = {*c->inputs[0], *c->inputs[1]};
  for (int i = 0; i < 2; i++)
    facts[i].shape = rearranged(c, i, (oxl_view){.shape = facts[i].shape}).shape;
  oxl_inference plain = *c;
  plain.inputs = (const oxl_fact *[]){&facts[0], &facts[1]};
  return oxl_infer_matmul(&plain, 1);
}

OXL_LOWER(lower_fused_matmul) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_view a = rearranged(c, 0, oxl_input(l, 0)), b = rearranged(c, 1, oxl_input(l, 1));
  return oxl_set_reshaped(l, 0, oxl_times(l, oxl_lower_matmul(l, a, b), oxl_get_float(c, "alpha")));
}

/* ---- Signatures ---- */

#define ACTIVATION \
  { "activation", OXL_ATTR_STRING, OXL_OMISSIBLE }
#define PRODUCT_ATTRS \
  OXL_FLOAT_ATTR("alpha", 1), OXL_INT_ATTR("transA", 0), OXL_INT_ATTR("transB", 0)

static const oxl_signature fused_conv = {
    .since = 1,
    .inputs = OXL_PARAMS(OXL_REAL("X"), OXL_REAL("W"), OXL_MAYBE_REAL("B"), OXL_MAYBE_REAL("Z")),
    .outputs = OXL_PARAMS(OXL_REAL("Y")),
    .attrs = OXL_ATTR_SPECS(OXL_WINDOW_ATTRS(OXL_OMISSIBLE),
                            {"dilations", OXL_ATTR_INTS, OXL_OMISSIBLE}, OXL_INT_ATTR("group", 1),
                            ACTIVATION, {"activation_params", OXL_ATTR_FLOATS, OXL_OMISSIBLE})};

static const oxl_signature fused_gemm = {
    .since = 1,
    .inputs = OXL_PARAMS(OXL_REAL("A"), OXL_REAL("B"), OXL_MAYBE_REAL("C")),
    .outputs = OXL_PARAMS(OXL_REAL("Y")),
    .attrs = OXL_ATTR_SPECS(PRODUCT_ATTRS, OXL_FLOAT_ATTR("beta", 1), ACTIVATION,
                            {"activation_alpha", OXL_ATTR_FLOAT, OXL_OMISSIBLE},
                            {"activation_beta", OXL_ATTR_FLOAT, OXL_OMISSIBLE},
                            {"activation_gamma", OXL_ATTR_FLOAT, OXL_OMISSIBLE})};

static const oxl_signature fused_matmul = {
    .since = 1,
    .inputs = OXL_PARAMS(OXL_REAL("A"), OXL_REAL("B")),
    .outputs = OXL_PARAMS(OXL_REAL("Y")),
    .attrs = OXL_ATTR_SPECS(PRODUCT_ATTRS, OXL_INT_ATTR("transBatchA", 0),
                            OXL_INT_ATTR("transBatchB", 0))};

#define ACTIVATED \
  .flags = OXL_OP_ANY_RANK, .attrs_size = sizeof(fused_attrs), .parse = parse_activation
#define RULES(name) .infer = infer_##name, .lower = lower_##name, .signature = &(name)

static const oxl_op ops[] = {
    {"FusedConv", OXL_MICROSOFT, ACTIVATED, RULES(fused_conv),
     OXL_ABOUT(MATRICES, "A convolution and its activation in one node.")},
    {"FusedGemm", OXL_MICROSOFT, ACTIVATED, RULES(fused_gemm),
     OXL_ABOUT(MATRICES, "A Gemm and its activation in one node.")},
    {"FusedMatMul", OXL_MICROSOFT, RULES(fused_matmul),
     OXL_ABOUT(MATRICES, "A matrix product that can transpose its inputs and scale its result.")},
};
OXL_FAMILY(fused, ops);
