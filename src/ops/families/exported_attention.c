/* softmax(scale * Q Kᵀ + mask) V, as the engine's passes find it spelt out in a model. */
#include "ops/attention.h"
#include "ops/kit.h"
#include "ops/microsoft.h"
#include "ops/shared_rules.h"

enum { Q, TURNED_K, V, MASK };

OXL_INFER(infer_exported) {
  for (int i = Q; i <= MASK; i++) OXL_TRY(oxl_expect_rank(c, i, i == MASK ? 0 : 2, 4));
  OXL_TRY(oxl_infer_matmul(c, TURNED_K));
  oxl_fact scores = c->outputs[0];
  if (oxl_has_input(c, MASK))
    OXL_TRY(oxl_broadcast_shapes(c, &scores.shape, oxl_input_shape(c, MASK)));
  oxl_inference second = *c;
  second.inputs = (const oxl_fact *[]){&scores, NULL, c->inputs[V], NULL};
  return oxl_infer_matmul(&second, V);
}

/* With all four axes, and the first two as in `shape`. */
static oxl_view for_all_heads(oxl_lowering *l, oxl_view x, oxl_shape shape) {
  while (x.shape.rank < 4) x = oxl_insert_axis(l, x, 0);
  for (int axis = OXL_TOKEN_AXIS; axis < 4; axis++) shape.dims[axis] = x.shape.dims[axis];
  return oxl_broadcast(x, &shape);
}

static int64_t size_from_end(const oxl_view *x, int from_end) {
  return x->shape.rank < from_end ? 1 : x->shape.dims[x->shape.rank - from_end];
}

static bool stretches(const oxl_view *mask, const oxl_view *x, int from_end) {
  return size_from_end(mask, from_end) != 1 && size_from_end(x, from_end) == 1;
}

OXL_LOWER(lower_exported) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_view q = oxl_input(l, Q), k = oxl_input(l, TURNED_K), v = oxl_input(l, V);
  oxl_attention a = {
      .scale = oxl_get_float(c, "scale"),
      .biases = {oxl_input(l, MASK)},
      .void_rows = oxl_get_int(c, "nan_is_zero") ? OXL_NAN_IS_ZERO : OXL_VOID_IS_NAN};
  const oxl_view *mask = &a.biases[0];
  if (stretches(mask, &k, 1) || stretches(mask, &q, 2) || !oxl_shape_count(&k.shape)) {
    oxl_view x = oxl_times(l, oxl_matmul(l, q, k), a.scale);
    if (oxl_is_present(mask)) x = oxl_add(l, x, *mask);
    x = oxl_softmax(l, x, x.shape.rank - 1, x.shape.rank, false);
    if (a.void_rows == OXL_NAN_IS_ZERO)
      x = oxl_ternary(l, OXL_SELECT, oxl_binary(l, OXL_EQUAL, x, x), x, oxl_like(l, x, 0));
    return oxl_set_result(l, 0, oxl_matmul(l, x, v));
  }
  const oxl_view whole = {.shape = *oxl_result_shape(l, 0)};
  oxl_shape shape = OXL_SHAPE(size_from_end(&whole, 4), size_from_end(&whole, 3),
                              size_from_end(&whole, 2), size_from_end(&whole, 1));
  a.q = for_all_heads(l, q, shape);
  a.k = oxl_move_axis(for_all_heads(l, k, shape), 2, 3);
  a.v = for_all_heads(l, v, shape);
  /* Most models join the heads next, which is free if they lie side by side. */
  oxl_view y = oxl_allocate_heads(l, shape, whole.shape.rank == 4 ? 3 : 4);
  oxl_attend_into(l, &a, y);
  return oxl_set_reshaped(l, 0, y);
}

static const oxl_signature exported = {
    .since = 1,
    .inputs = OXL_PARAMS({"Q", &oxl_single_only}, {"K", &oxl_single_only}, {"V", &oxl_single_only},
                         OXL_MAYBE_FLOAT32("mask")),
    .outputs = OXL_PARAMS({"Y", &oxl_single_only}),
    .attrs = OXL_ATTR_SPECS(OXL_FLOAT_ATTR("scale", 1), OXL_INT_ATTR("nan_is_zero", 0))};

static const oxl_op ops[] = {
    {"ExportedAttention", OXL_OWN_DOMAIN, .infer = infer_exported, .lower = lower_exported,
     .signature = &exported},
};
OXL_FAMILY(exported_attention, ops);
