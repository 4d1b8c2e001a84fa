/* Changes of element type. */
#include "ops/kit.h"
#include "ops/pieces.h"
#include "ops/quantized.h"
#include "ops/strings.h"

enum { ROUND_UP, ROUND_DOWN, ROUND_NEAREST };

typedef struct {
  bool saturate;
  int rounding; /* To float8e8m0. */
} cast_attrs;

static oxl_status parse_cast(oxl_inference *c, void *attrs) {
  cast_attrs *a = attrs;
  a->saturate = oxl_attr_int(c->node, "saturate", 1);
  return oxl_get_choice(c, "round_mode", "up|down|nearest", &a->rounding);
}

static oxl_dim follow_cast(const oxl_inference *c, const oxl_dim *x) {
  return oxl_element_cast(c, x[0], c->outputs[0].dtype);
}

OXL_INFER(infer_cast_like) {
  oxl_dtype from = c->inputs[0]->dtype, to = c->outputs[0].dtype;
  c->must_evaluate = (from == OXL_STRING && oxl_dtype_is_numeric(to)) ||
                     (to == OXL_STRING && oxl_dtype_is_numeric(from));
  return oxl_infer_same_shape(c, attrs);
}

OXL_INFER(infer_cast) {
  oxl_dtype dtype;
  if (c->node->opset >= 6) {
    OXL_TRY(oxl_get_dtype(c, "to", &dtype));
  } else {
    int choice; /* The names are in the order of their numbers. */
    OXL_TRY(oxl_get_choice(c, "to",
                           "FLOAT|UINT8|INT8|UINT16|INT16|INT32|INT64|STRING|BOOL|FLOAT16|DOUBLE|"
                           "UINT32|UINT64",
                           &choice));
    dtype = (oxl_dtype)(OXL_F32 + choice);
  }
  oxl_set_dtype(c, 0, dtype);
  OXL_TRY(infer_cast_like(c, attrs));
  return oxl_follow_map(c, follow_cast);
}

/* A type of bare powers of two, from 2^-127 to 2^127. A cast gives the nearest. */
static oxl_view round_to_power_of_two(oxl_lowering *l, oxl_view x, const cast_attrs *a) {
  x = oxl_unary(l, OXL_ABS, oxl_cast(l, x, OXL_F64));
  oxl_view inside = oxl_clamp(l, x, 0x1p-127, 0x1p127);
  oxl_view y = oxl_cast(l, oxl_cast(l, inside, OXL_F8E8M0), OXL_F64);
  if (a->rounding == ROUND_UP) y = oxl_where(l, oxl_less(l, y, inside), oxl_times(l, y, 2), y);
  if (a->rounding == ROUND_DOWN) y = oxl_where(l, oxl_less(l, inside, y), oxl_times(l, y, 0.5), y);
  if (a->saturate) return y;
  return oxl_where(l, oxl_binary(l, OXL_EQUAL, x, inside), y, oxl_like(l, y, NAN));
}

OXL_LOWER(lower_cast) {
  const cast_attrs *a = attrs;
  oxl_view x = oxl_input(l, 0);
  oxl_dtype to = oxl_inferred(l)->outputs[0].dtype;
  if (to != x.dtype && !(oxl_dtype_is_numeric(to) && oxl_dtype_is_numeric(x.dtype)))
    return oxl_refuse(l, OXL_UNSUPPORTED, "casting %s to %s is not supported",
                      oxl_dtype_name(x.dtype), oxl_dtype_name(to));
  if (to == OXL_F8E8M0) x = round_to_power_of_two(l, x, a);
  if (a->saturate) x = oxl_saturate_float8(l, x, to);
  return oxl_set_result(l, 0, x);
}

static oxl_status evaluate_cast(oxl_evaluation *e) {
  const oxl_tensor *x = &e->inputs[0].tensor;
  oxl_tensor *y = &e->outputs[0].tensor;
  oxl_dtype to = x->dtype != OXL_STRING ? OXL_STRING
                 : oxl_given(e, 1)      ? e->inputs[1].tensor.dtype
                                        : (oxl_dtype)oxl_attr_int(e->node, "to", 0);
  if (to == OXL_F8E8M0)
    return oxl_fail(e->err, OXL_UNSUPPORTED, "a string must be cast to float32 on its way to %s",
                    oxl_dtype_name(to));
  OXL_TRY(oxl_create_output(e, 0, to, &x->shape));
  if (to == OXL_STRING) return oxl_numbers_to_strings(y, x, e->err);
  bool saturate = oxl_attr_int(e->node, "saturate", 1);
  return oxl_strings_to_numbers(y, x, saturate ? oxl_largest_float8(to) : 0, e->err);
}

#define CAST                                                                       \
  .flags = OXL_OP_ELEMENTWISE | OXL_OP_ANY_RANK, .attrs_size = sizeof(cast_attrs), \
  .parse = parse_cast, .lower = lower_cast, .evaluate = evaluate_cast

static const oxl_op ops[] = {
    {"Cast", CAST, .infer = infer_cast,
     OXL_ABOUT(TYPES, "Converts to another element type, such as from bytes to floats.")},
    {"CastLike", CAST, .infer = infer_cast_like,
     OXL_ABOUT(TYPES, "Converts to the element type that the second input has.")},
};
OXL_FAMILY(cast, ops);
