/* Values that may be absent. Since opset 18, one that is not an optional counts as present. */
#include "ops/kit.h"
#include "ops/pieces.h"

static oxl_status infer_absent(oxl_inference *c) {
  const oxl_attr *attr = oxl_attr_find(c->node, "type", OXL_ATTR_TYPE);
  const oxl_type *type = attr && attr->count ? attr->types[0] : NULL;
  if (!type) return oxl_fail(c->err, OXL_BAD_MODEL, "it needs an input, or the attribute 'type'");
  const oxl_type *tensor = type->kind == OXL_SEQUENCE && type->element ? type->element : type;
  oxl_dtype dtype = oxl_dtype_is_valid(tensor->dtype) ? tensor->dtype : OXL_NO_DTYPE;
  c->outputs[0] = (oxl_fact){OXL_OPTIONAL, dtype, {OXL_UNKNOWN_RANK}, .held = type->kind};
  if (!c->symbols || tensor->kind != OXL_TENSOR || tensor->rank < 0) return OXL_OK;
  OXL_TRY(oxl_set_rank(c, 0, tensor->rank));
  for (int i = 0; i < tensor->rank; i++)
    if (tensor->dims[i].size >= 0) c->outputs[0].shape.dims[i] = tensor->dims[i].size;
  return OXL_OK;
}

OXL_INFER(infer_optional) {
  if (!oxl_has_input(c, 0)) return infer_absent(c);
  c->outputs[0] = oxl_fact_type(c->inputs[0]);
  c->outputs[0].held = c->inputs[0]->kind;
  c->outputs[0].kind = OXL_OPTIONAL;
  return OXL_OK;
}

static oxl_status evaluate_optional(oxl_evaluation *e) {
  return oxl_datum_splice(&e->outputs[0], &(oxl_datum){OXL_OPTIONAL}, 0, 0, oxl_given(e, 0),
                          e->err);
}

OXL_INFER(infer_get_element) {
  oxl_fact held = *c->inputs[0];
  if (held.kind == OXL_OPTIONAL) held = (oxl_fact){held.held, held.dtype, held.shape};
  c->outputs[0] = oxl_fact_type(&held);
  return OXL_OK;
}

static oxl_status evaluate_get_element(oxl_evaluation *e) {
  const oxl_datum *given = &e->inputs[0];
  if (given->kind != OXL_OPTIONAL) return oxl_pass_output(e, 0, given);
  if (!given->count)
    return oxl_fail(e->err, OXL_BAD_INPUT, "'%s' holds nothing", oxl_node_input(e->node, 0)->name);
  return oxl_pass_output(e, 0, given->items);
}

OXL_INFER(infer_has_element) {
  OXL_TRY(oxl_set_rank(c, 0, 0));
  bool given = oxl_has_input(c, 0);
  if (given && (!c->inputs[0]->kind || c->inputs[0]->kind == OXL_OPTIONAL)) return OXL_OK;
  oxl_dim *answer;
  OXL_TRY(oxl_follow_output(c, 0, &answer));
  if (answer) *answer = given;
  return OXL_OK;
}

static oxl_status evaluate_has_element(oxl_evaluation *e) {
  const oxl_datum *given = oxl_given(e, 0);
  bool has = given && (given->kind != OXL_OPTIONAL || given->count);
  return oxl_scalar_output(e, 0, OXL_BOOL, has);
}

static const oxl_op ops[] = {
    {"Optional", OXL_EVALUATED(infer_optional, evaluate_optional),
     OXL_ABOUT(CONTROL, "Wraps a value that may be absent.")},
    {"OptionalGetElement", OXL_EVALUATED(infer_get_element, evaluate_get_element),
     OXL_ABOUT(CONTROL, "Unwraps a value that may be absent.")},
    {"OptionalHasElement", OXL_EVALUATED(infer_has_element, evaluate_has_element),
     OXL_ABOUT(CONTROL, "Tells whether a value that may be absent is there.")},
};
OXL_FAMILY(optional, ops);
