/* Operators that reorder or repeat elements. */
#include "ops/kit.h"

/* ---- Transpose ---- */

OXL_INFER(infer_transpose) {
  oxl_axes *order = c->attrs;
  const oxl_shape *x = oxl_input_shape(c, 0);
  oxl_list perm;
  OXL_TRY(oxl_get_numbers(c, "perm", &perm));
  if (x->rank < 0) return perm.count ? oxl_set_rank(c, 0, perm.count) : OXL_NOT_KNOWN;
  if (perm.count && perm.count != x->rank)
    return oxl_reject(c, "perm names %d axes, but the input %s has %d", perm.count,
                      OXL_SHAPE_TEXT(c, x), x->rank);
  OXL_TRY(oxl_resolve_axes(c, perm, x->rank, order));
  oxl_shape shape = {x->rank};
  for (int i = 0; i < x->rank; i++) {
    if (!perm.count) order->items[i] = x->rank - 1 - i;
    shape.dims[i] = x->dims[order->items[i]];
  }
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  if (!c->inputs[0]->elements) return OXL_OK;
  return oxl_follow_view(c, 0, oxl_permute(oxl_followed_view(c->inputs[0]), order->items));
}

OXL_LOWER(lower_transpose) {
  const oxl_axes *order = attrs;
  return oxl_set_result(l, 0, oxl_permute(oxl_input(l, 0), order->items));
}

/* ---- Expand and Tile ---- */

OXL_INFER(infer_expand) {
  oxl_shape shape = *oxl_input_shape(c, 0), wanted;
  OXL_TRY(oxl_get_shape(c, "shape", &wanted));
  OXL_TRY(oxl_broadcast_shapes(c, &shape, &wanted));
  OXL_TRY(oxl_set_shape(c, 0, &shape));
  if (!c->inputs[0]->elements || oxl_followed_count(&c->outputs[0]) < 0) return OXL_OK;
  return oxl_follow_view(c, 0, oxl_broadcast(oxl_followed_view(c->inputs[0]), &shape));
}

OXL_LOWER(lower_expand) {
  return oxl_set_result(l, 0, oxl_broadcast(oxl_input(l, 0), oxl_result_shape(l, 0)));
}

/* Before opset 6, Tile repeats along one axis. */
static oxl_status get_single_repeat(oxl_inference *c, int rank, oxl_shape *repeats) {
  oxl_list tiles, number;
  int axis;
  OXL_TRY(oxl_expect_scalar(c, 1));
  OXL_TRY(oxl_expect_scalar(c, 2));
  OXL_TRY(oxl_get_numbers(c, "tiles", &tiles));
  OXL_TRY(oxl_get_numbers(c, "axis", &number));
  OXL_TRY(oxl_resolve_axis(c, number.items[0], rank, &axis));
  *repeats = (oxl_shape){0};
  for (int i = 0; i < rank; i++) oxl_append_dim(repeats, i == axis ? tiles.items[0] : 1);
  return OXL_OK;
}

OXL_INFER(infer_tile) {
  oxl_shape shape = *oxl_input_shape(c, 0), repeats;
  OXL_TRY(oxl_set_rank(c, 0, shape.rank));
  OXL_TRY(c->node->opset < 6 ? get_single_repeat(c, shape.rank, &repeats)
                             : oxl_get_shape(c, "repeats", &repeats));
  if (repeats.rank != shape.rank)
    return oxl_reject(c, "repeats is %s, but must have one item for each axis of the input %s",
                      OXL_SHAPE_TEXT(c, &repeats), OXL_SHAPE_TEXT(c, &shape));
  for (int i = 0; i < shape.rank; i++)
    shape.dims[i] = oxl_dim_mul(c->symbols, shape.dims[i], repeats.dims[i]);
  return oxl_set_shape(c, 0, &shape);
}

/* One axis at a time from the last, so all the copies together are under twice the result. */
OXL_LOWER(lower_tile) {
  const oxl_shape *result = oxl_result_shape(l, 0);
  oxl_view x = oxl_input(l, 0);
  oxl_shape shape = x.shape;
  for (int i = shape.rank - 1; i >= 0; i--) {
    int64_t outer = oxl_shape_span(&shape, 0, i), inner = oxl_shape_span(&shape, i, shape.rank);
    int64_t repeats = result->dims[i] / shape.dims[i];
    if (repeats == 1) continue;
    x = oxl_reshape(l, x, OXL_SHAPE(outer, 1, inner));
    x = oxl_broadcast(x, &OXL_SHAPE(outer, repeats, inner));
    shape.dims[i] = result->dims[i];
  }
  return oxl_set_reshaped(l, 0, x);
}

/* ---- DepthToSpace and SpaceToDepth ---- */

typedef struct {
  int64_t size;
  int channels_first; /* The channel is the slowest part of the depth. */
} block_attrs;

static oxl_status parse_block(oxl_inference *c, void *attrs) {
  block_attrs *a = attrs;
  a->size = oxl_get_int(c, "blocksize");
  if (a->size < 1 || a->size > 1 << 20)
    return oxl_reject(c, "blocksize is %" PRId64 ", but must be from 1 to 2^20", a->size);
  OXL_TRY(oxl_expect_rank(c, 0, 4, 4));
  return oxl_get_choice(c, "mode", "DCR|CRD", &a->channels_first);
}

static oxl_status divide_axis(oxl_inference *c, oxl_shape *shape, int axis, int64_t divisor) {
  if (oxl_dim_is_number(shape->dims[axis]) && shape->dims[axis] % divisor)
    return oxl_reject(c, "axis %d of the input %s is not a multiple of %" PRId64, axis,
                      OXL_SHAPE_TEXT(c, oxl_input_shape(c, 0)), divisor);
  shape->dims[axis] = oxl_dim_floor_div(c->symbols, shape->dims[axis], divisor);
  return OXL_OK;
}

OXL_INFER(infer_depth_to_space) {
  const block_attrs *a = attrs;
  oxl_shape shape = *oxl_input_shape(c, 0);
  OXL_TRY(divide_axis(c, &shape, 1, a->size * a->size));
  for (int i = 2; i < 4; i++) shape.dims[i] = oxl_dim_mul(c->symbols, shape.dims[i], a->size);
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_depth_to_space) {
  const block_attrs *a = attrs;
  oxl_view x = oxl_input(l, 0);
  int64_t n = x.shape.dims[0], height = x.shape.dims[2], width = x.shape.dims[3];
  int64_t channels = oxl_result_shape(l, 0)->dims[1];
  if (a->channels_first)
    x = oxl_reshape(l, x, OXL_SHAPE(n, channels, a->size, a->size, height, width));
  else
    x = oxl_move_axis(oxl_reshape(l, x, OXL_SHAPE(n, a->size, a->size, channels, height, width)), 3,
                      1);
  return oxl_set_reshaped(l, 0, oxl_permute(x, (int[]){0, 1, 4, 2, 5, 3}));
}

OXL_INFER(infer_space_to_depth) {
  const block_attrs *a = attrs;
  oxl_shape shape = *oxl_input_shape(c, 0);
  for (int i = 2; i < 4; i++) OXL_TRY(divide_axis(c, &shape, i, a->size));
  shape.dims[1] = oxl_dim_mul(c->symbols, shape.dims[1], a->size * a->size);
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_space_to_depth) {
  const block_attrs *a = attrs;
  const int64_t *out = oxl_result_shape(l, 0)->dims;
  oxl_view x = oxl_input(l, 0);
  x = oxl_reshape(l, x, OXL_SHAPE(out[0], x.shape.dims[1], out[2], a->size, out[3], a->size));
  return oxl_set_reshaped(l, 0, oxl_permute(x, (int[]){0, 3, 5, 1, 2, 4}));
}

static const oxl_op ops[] = {
    {"Transpose", .flags = OXL_OP_ANY_RANK, .attrs_size = sizeof(oxl_axes),
     .infer = infer_transpose, .lower = lower_transpose,
     OXL_ABOUT(SHAPES, "Reorders the axes, such as from channels last to channels first.")},
    {"Expand", .infer = infer_expand, .lower = lower_expand,
     OXL_ABOUT(SHAPES, "Repeats axes of size 1 until the input has a given shape.")},
    {"Tile", .infer = infer_tile, .lower = lower_tile,
     OXL_ABOUT(SHAPES, "Repeats the whole input a given number of times along each axis.")},
    {"DepthToSpace", .attrs_size = sizeof(block_attrs), .parse = parse_block,
     .infer = infer_depth_to_space, .lower = lower_depth_to_space,
     OXL_ABOUT(SHAPES, "Spreads channels out into blocks of pixels, for a larger picture.")},
    {"SpaceToDepth", .attrs_size = sizeof(block_attrs), .parse = parse_block,
     .infer = infer_space_to_depth, .lower = lower_space_to_depth,
     OXL_ABOUT(SHAPES, "Stacks blocks of pixels into channels, for a smaller picture.")},
};
OXL_FAMILY(rearrange, ops);
