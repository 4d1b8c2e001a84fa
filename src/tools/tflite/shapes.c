/* Operators that change a shape, tell it, or make a tensor from one. */
#include "tools/tflite/translation.h"

static tfl_value new_shape(tfl_context *c) {
  tfl_tensor *given = tfl_optional(c, 1);
  if (given && tfl_shape(c, given).rank == 1) return tfl_list(c, given);
  oxl_flat_list option = oxl_flat_items(c->call.options, 0, 4);
  if (!option.buffer && !given)
    return oxl_build_ints(c->b, tfl_out(c, 0)->declared.dims, tfl_out(c, 0)->declared.rank);
  int64_t sizes[OXL_MAX_RANK + 1];
  int count = (int)oxl_min((int64_t)option.count, OXL_COUNT(sizes));
  for (int i = 0; i < count; i++) sizes[i] = oxl_flat_int_at(option, (size_t)i);
  return oxl_build_ints(c->b, sizes,
                        count == 1 && !sizes[0] ? 0 : count); /* An old way to say "scalar". */
}

static void reshape(tfl_context *c) {
  tfl_tensor *x = tfl_movable(c, tfl_in(c, 0));
  tfl_value plain = tfl_stored(c, x, TFL_PLAIN);
  tfl_value y = NODE_WITH("Reshape", OXL_ATTRS(OXL_WITH_INT("allowzero", 1)), plain, new_shape(c));
  oxl_shape shape = oxl_facts_of(c->b->facts, y)->shape;
  bool is_told = tfl_ok(c) && shape.rank >= 0 && oxl_facts_of(c->b->facts, plain)->shape.rank >= 0;
  if (is_told && oxl_build_can_reshape(c->b, plain, &shape))
    tfl_adopt(c, tfl_out(c, 0), tfl_reshaped(c, x, &shape));
  else
    tfl_give(c, y, TFL_PLAIN);
}

static void squeeze(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  oxl_shape shape = tfl_shape(c, x);
  oxl_flat_list listed = oxl_flat_items(c->call.options, 0, 4);
  unsigned axes = 0;
  for (size_t i = 0; i < listed.count && i < OXL_MAX_RANK; i++)
    axes |= 1U << tfl_axis(c, oxl_flat_int_at(listed, i), shape.rank);
  for (int i = 0; !listed.count && i < shape.rank; i++) axes |= (unsigned)(shape.dims[i] == 1) << i;
  tfl_adopt(c, tfl_out(c, 0), tfl_without_axes(c, x, axes));
}

static void expand_dims(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  tfl_adopt(c, tfl_out(c, 0),
            tfl_with_axis(c, x, tfl_constant_axis(c, 1, tfl_shape(c, x).rank + 1)));
}

static void transpose(tfl_context *c) {
  int64_t perm[OXL_MAX_RANK];
  int count = tfl_constant_list(c, 1, "axes", perm, OXL_MAX_RANK);
  unsigned seen = 0;
  for (int i = 0; i < count; i++) seen |= 1U << (perm[i] = tfl_axis(c, perm[i], count));
  if (seen + 1 != 1U << count) (void)tfl_fail(c, "it names an axis twice");
  oxl_shape shape;
  if (tfl_has_rank(c, tfl_in(c, 0), count, count, &shape))
    tfl_adopt(c, tfl_out(c, 0), tfl_transposed(c, tfl_in(c, 0), perm));
}

static void tell_shape(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  tfl_value sizes = tfl_sizes(c, tfl_stored(c, x, x->order));
  int64_t places[OXL_MAX_RANK];
  for (int i = 0; i < x->order.rank; i++) places[i] = tfl_place(x->order, i);
  if (x->order.rank) sizes = tfl_items(c, sizes, places, x->order.rank);
  tfl_give(c, oxl_build_cast(c->b, sizes, tfl_out(c, 0)->dtype), TFL_PLAIN);
}

static void tell_rank(tfl_context *c) {
  tfl_give(c, oxl_build_scalar(c->b, OXL_I32, tfl_shape(c, tfl_in(c, 0)).rank), TFL_PLAIN);
}

static void broadcast_shapes(tfl_context *c) {
  tfl_value lists[] = {tfl_list(c, tfl_in(c, 0)), tfl_list(c, tfl_in(c, 1))};
  tfl_value count = NODE("Max", tfl_size(c, lists[0], 0), tfl_size(c, lists[1], 0));
  for (int i = 0; i < 2; i++)
    lists[i] = JOIN(
        tfl_settled(c, tfl_filled(c, OXL_I64, 1, NODE("Sub", count, tfl_size(c, lists[i], 0)))),
        lists[i]);
  tfl_value sizes = NODE("Where", NODE("Equal", lists[0], INTS(1)), lists[1], lists[0]);
  tfl_give(c, oxl_build_cast(c->b, sizes, tfl_out(c, 0)->dtype), TFL_PLAIN);
}

/* Expand and Tile both take a list with an item for each axis. */
static void repeat(tfl_context *c) {
  tfl_tensor *x = tfl_movable(c, tfl_in(c, 0));
  tfl_value list = tfl_list(c, tfl_in(c, 1));
  tfl_order order = oxl_build_shape(c->b, list).dims[0] == x->order.rank ? x->order : TFL_PLAIN;
  tfl_give(c, NODE(c->call.kind->op_type, tfl_stored(c, x, order), tfl_in_order(c, list, order)),
           order);
}

static void fill(tfl_context *c) {
  tfl_value element = tfl_one(c, tfl_stored(c, tfl_in(c, 1), TFL_PLAIN));
  tfl_give(c, NODE("Expand", element, tfl_list(c, tfl_in(c, 0))), TFL_PLAIN);
}

static void range(tfl_context *c) {
  tfl_value given[3];
  for (size_t i = 0; i < 3; i++) given[i] = tfl_one(c, tfl_real(c, tfl_in(c, i), TFL_PLAIN));
  tfl_give(c, NODE("Range", given[0], given[1], given[2]), TFL_PLAIN);
}

const tfl_operator tfl_shapes[] = {
    {"RESHAPE", reshape, .flags = TFL_MOVES},
    {"SQUEEZE", squeeze, .flags = TFL_MOVES},
    {"EXPAND_DIMS", expand_dims, .flags = TFL_MOVES},
    {"TRANSPOSE", transpose, .flags = TFL_MOVES},
    {"SHAPE", tell_shape, .flags = TFL_COMPLEX},
    {"RANK", tell_rank, .flags = TFL_COMPLEX},
    {"BROADCAST_ARGS", broadcast_shapes},
    {"BROADCAST_TO", repeat, "Expand", .flags = TFL_MOVES},
    {"TILE", repeat, "Tile", .flags = TFL_MOVES},
    {"FILL", fill},
    {"RANGE", range},
    {0},
};
