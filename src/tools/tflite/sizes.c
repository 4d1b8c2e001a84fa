/* Small integer tensors. Translations compute with them as if they changed from run to run; where
 * inference knows the result, the arithmetic is dropped again. */
#include "tools/tflite/translation.h"

/* The count of the elements if all are known; else -1. */
static int known_count(const oxl_fact *fact) {
  int count = fact->elements ? oxl_followed_count(fact) : -1;
  for (int i = 0; i < count; i++)
    if (!oxl_dim_is_number(fact->elements[i])) return -1;
  return count;
}

tfl_value tfl_settled(tfl_context *c, tfl_value value) {
  if (!tfl_ok(c) || !value->producer) return value;
  const oxl_fact *fact = oxl_facts_of(c->b->facts, value);
  int count = known_count(fact);
  if (count < 0 || (fact->dtype != OXL_I32 && fact->dtype != OXL_I64)) return value;
  if (fact->dtype == OXL_I64 && fact->shape.rank == 1)
    return oxl_build_ints(c->b, fact->elements, count);
  const oxl_weight *weight =
      oxl_patch_weight(&c->b->patch, &(oxl_tensor){OXL_I64, fact->shape, (void *)fact->elements});
  return oxl_build_constant(c->b, value->name, oxl_build_converted(c->b, weight, fact->dtype));
}

tfl_value tfl_int64(tfl_context *c, tfl_tensor *t) {
  if (!oxl_dtype_is_integer(t->dtype))
    (void)tfl_fail(c, "'%s' is %s, where integers are needed", tfl_short_name(c, t),
                   oxl_dtype_name(t->dtype));
  return oxl_build_cast(c->b, tfl_stored(c, t, TFL_PLAIN), OXL_I64);
}

tfl_value tfl_list(tfl_context *c, tfl_tensor *t) {
  tfl_value list = tfl_int64(c, t);
  oxl_shape shape = oxl_build_shape(c->b, list);
  list = oxl_build_reshape(c->b, list, &OXL_SHAPE(tfl_span(c, &shape, 0, shape.rank)));
  int64_t items[2 * OXL_MAX_RANK];
  int count = tfl_known(c, list, items, OXL_COUNT(items));
  return count < 0 ? list : oxl_build_ints(c->b, items, count);
}

tfl_value tfl_one(tfl_context *c, tfl_value x) {
  return oxl_build_reshape(c->b, x, &(oxl_shape){0});
}

int tfl_known(tfl_context *c, tfl_value list, int64_t *items, int most) {
  if (!tfl_ok(c)) return -1;
  const oxl_fact *fact = oxl_facts_of(c->b->facts, list);
  int count = oxl_followed_count(fact) ? known_count(fact) : 0;
  for (int i = 0; count <= most && i < count; i++) items[i] = fact->elements[i];
  return count <= most ? count : -1;
}

int tfl_constant_list(tfl_context *c, size_t input, const char *what, int64_t *items, int most) {
  int count = tfl_known(c, tfl_list(c, tfl_in(c, input)), items, most);
  if (count < 0) (void)tfl_unsupported(c, "its %s must be constant, and at most %d", what, most);
  return (int)oxl_max(count, 0);
}

int tfl_constant_axis(tfl_context *c, size_t input, int rank) {
  int64_t axis = 0;
  if (tfl_known(c, tfl_list(c, tfl_in(c, input)), &axis, 1) != 1)
    (void)tfl_unsupported(c, "its axis must be one constant");
  return tfl_axis(c, axis, rank);
}

tfl_value tfl_items(tfl_context *c, tfl_value list, const int64_t *indices, int count) {
  return tfl_settled(c, NODE("Gather", list, oxl_build_ints(c->b, indices, count)));
}

tfl_value tfl_in_order(tfl_context *c, tfl_value list, tfl_order order) {
  int64_t axes[OXL_MAX_RANK];
  for (int i = 0; i < order.rank; i++) axes[i] = tfl_axis_at(order, i);
  return order.rank ? tfl_items(c, list, axes, order.rank) : tfl_settled(c, list);
}

tfl_value tfl_size(tfl_context *c, tfl_value x, int axis) {
  return oxl_build_sizes(c->b, x, axis, axis + 1);
}

tfl_value tfl_sizes(tfl_context *c, tfl_value x) {
  return oxl_build_sizes(c->b, x, 0, oxl_build_shape(c->b, x).rank);
}

tfl_value tfl_count_up(tfl_context *c, tfl_value size) {
  return tfl_settled(c, NODE("Range", SCALAR(size, 0), tfl_one(c, size), SCALAR(size, 1)));
}

tfl_value tfl_reshape(tfl_context *c, tfl_value x, tfl_value sizes) {
  tfl_value y =
      NODE_WITH("Reshape", OXL_ATTRS(OXL_WITH_INT("allowzero", 1)), x, tfl_settled(c, sizes));
  oxl_shape shape = oxl_build_shape(c->b, y);
  return oxl_build_can_reshape(c->b, x, &shape) ? oxl_build_reshape(c->b, x, &shape) : y;
}

tfl_value tfl_slice(tfl_context *c, tfl_value x, int axis, int64_t begin, int64_t end) {
  return NODE("Slice", x, INTS(begin), INTS(end), INTS(axis));
}

tfl_value tfl_filled(tfl_context *c, oxl_dtype dtype, double number, tfl_value sizes) {
  return NODE("Expand", oxl_build_scalar(c->b, dtype, number), tfl_settled(c, sizes));
}
