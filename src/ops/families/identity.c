/* Operators that pass a value on. */
#include "ops/kit.h"

OXL_INFER(infer_identity) {
  c->outputs[0] = *c->inputs[0];
  c->outputs[0].tensor = NULL; /* It may be only borrowed for this call. */
  c->must_evaluate = c->inputs[0]->kind != OXL_TENSOR;
  return OXL_OK;
}

static oxl_status evaluate_identity(oxl_evaluation *e) {
  return oxl_datum_keep(&e->outputs[0], &e->inputs[0], e->err);
}

static const oxl_op ops[] = {
    {"Identity", .flags = OXL_OP_ANY_RANK | OXL_OP_PASSES_ON, .infer = infer_identity,
     .lower = oxl_lower_reshape, .evaluate = evaluate_identity,
     OXL_ABOUT(SHAPES, "Passes its input on unchanged.")},
};
OXL_FAMILY(identity, ops);
