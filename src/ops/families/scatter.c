/* Writing elements by index, and the forms of gathering that share its rules. */
#include "ops/indices.h"
#include "ops/kit.h"

typedef struct {
  int axis;
  int mode; /* An oxl_scattering, or whether TensorScatter wraps around. */
} scatter_attrs;

static oxl_status parse_reduction(oxl_inference *c, void *attrs) {
  const char *choices = c->node->opset < 18 ? "none|add|mul" : "none|add|mul|max|min";
  return oxl_get_choice(c, "reduction", choices, &((scatter_attrs *)attrs)->mode);
}

/* The data, in a type that the kernel can combine. */
static oxl_view scatter_target(oxl_lowering *l, oxl_scattering how) {
  return how == OXL_SCATTER_REPLACE ? oxl_input(l, 0) : oxl_promote(l, oxl_input(l, 0));
}

/* ---- An index for each element ---- */

OXL_INFER(infer_scatter_elements) {
  scatter_attrs *a = c->attrs;
  const oxl_shape *data = oxl_input_shape(c, 0), *indices = oxl_input_shape(c, 1);
  OXL_TRY(oxl_set_shape(c, 0, data));
  if (data->rank < 0 || indices->rank < 0) return OXL_OK;
  OXL_TRY(oxl_get_axis(c, "axis", data->rank, &a->axis));
  OXL_TRY(oxl_expect_element_indices(c, a->axis));
  return oxl_expect_shape(c, 2, *indices);
}

OXL_LOWER(lower_scatter_elements) {
  const scatter_attrs *a = attrs;
  oxl_view data = scatter_target(l, a->mode), reached = data;
  oxl_scatter scatter = {a->axis, oxl_input(l, 1), oxl_input(l, 2), a->mode};
  /* On the other axes the indices may stop short of the data. */
  reached.shape = scatter.indices.shape;
  reached.shape.dims[a->axis] = data.shape.dims[a->axis];
  oxl_view changed = oxl_filled(l, reached.shape, reached);
  oxl_scatter_into(l, changed, &scatter);
  if (oxl_shape_equal(&reached.shape, &data.shape)) return oxl_set_result(l, 0, changed);
  oxl_view result = oxl_filled(l, data.shape, data), corner = result;
  corner.shape = changed.shape;
  oxl_copy_into(l, corner, changed);
  return oxl_set_result(l, 0, result);
}

/* ---- A tuple of indices for each slice ---- */

/* The shape of the slices that the indices pick from the data. */
static oxl_status picked_shape(oxl_inference *c, int batch_rank, oxl_shape *shape) {
  const oxl_shape *data = oxl_input_shape(c, 0), *indices = oxl_input_shape(c, 1);
  OXL_TRY(oxl_expect_rank(c, 1, 1, OXL_MAX_RANK));
  if (data->rank < 0 || indices->rank < 0) return OXL_NOT_KNOWN;
  oxl_dim depth = indices->dims[indices->rank - 1];
  if (!oxl_dim_is_number(depth)) return OXL_NOT_KNOWN;
  if (depth > data->rank - batch_rank)
    return oxl_reject(
        c, "each index has %" PRId64 " coordinates, but the data %s has only %d to choose", depth,
        OXL_SHAPE_TEXT(c, data), data->rank - batch_rank);
  *shape = *indices;
  shape->rank--;
  for (int i = 0; i < batch_rank; i++) {
    if (oxl_dims_conflict(data->dims[i], indices->dims[i]))
      return oxl_reject(c, "the data %s and the indices %s differ on batch axis %d",
                        OXL_SHAPE_TEXT(c, data), OXL_SHAPE_TEXT(c, indices), i);
    shape->dims[i] = oxl_dim_merge(indices->dims[i], data->dims[i]);
  }
  oxl_append_dims(shape, data, batch_rank + (int)depth, data->rank);
  return OXL_OK;
}

/* The data as a matrix with one row for each slice. */
static oxl_view as_slices(oxl_lowering *l, oxl_view data, int batch_rank) {
  const oxl_shape *indices = oxl_input_shape(oxl_inferred(l), 1), *shape = &data.shape;
  int split = batch_rank + (int)indices->dims[indices->rank - 1];
  return oxl_reshape(
      l, data,
      OXL_SHAPE(oxl_shape_span(shape, 0, split), oxl_shape_span(shape, split, shape->rank)));
}

static oxl_view slice_positions(oxl_lowering *l, int batch_rank) {
  oxl_view positions =
      oxl_locate(l, oxl_input(l, 1), oxl_input_shape(oxl_inferred(l), 0), batch_rank);
  return oxl_reshape(l, positions, OXL_SHAPE(oxl_shape_count(&positions.shape)));
}

OXL_INFER(infer_gather_nd) {
  int64_t batch_rank = oxl_get_int(c, "batch_dims");
  if (batch_rank < 0 ||
      batch_rank >= oxl_min(oxl_input_shape(c, 0)->rank, oxl_input_shape(c, 1)->rank))
    return oxl_reject(c,
                      "batch_dims is %" PRId64
                      ", but must be at least 0 and leave the data and the indices an axis each",
                      batch_rank);
  oxl_shape shape;
  OXL_TRY(picked_shape(c, (int)batch_rank, &shape));
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_gather_nd) {
  int batch_rank = (int)oxl_get_int(oxl_inferred(l), "batch_dims");
  oxl_view slices = as_slices(l, oxl_input(l, 0), batch_rank);
  return oxl_set_reshaped(l, 0, oxl_gather(l, slices, 0, slice_positions(l, batch_rank)));
}

OXL_INFER(infer_scatter_nd) {
  oxl_shape shape;
  OXL_TRY(oxl_infer_same_shape(c, attrs));
  OXL_TRY(picked_shape(c, 0, &shape));
  if (shape.rank > OXL_MAX_RANK)
    return oxl_reject(c, "the updates would need %d axes; the limit is %d", shape.rank,
                      OXL_MAX_RANK);
  return oxl_expect_shape(c, 2, shape);
}

OXL_LOWER(lower_scatter_nd) {
  const scatter_attrs *a = attrs;
  oxl_view data = scatter_target(l, a->mode), positions = slice_positions(l, 0);
  oxl_view result = oxl_filled(l, data.shape, data), slices = as_slices(l, result, 0);
  oxl_view updates =
      oxl_reshape(l, oxl_input(l, 2), OXL_SHAPE(positions.shape.dims[0], slices.shape.dims[1]));
  oxl_scatter_into(l, slices, &(oxl_scatter){0, positions, updates, a->mode});
  return oxl_set_result(l, 0, result);
}

/* ---- Sequences in a batch ---- */

OXL_INFER(infer_tensor_scatter) {
  scatter_attrs *a = c->attrs;
  const oxl_shape *cache = oxl_input_shape(c, 0), *update = oxl_input_shape(c, 1);
  OXL_TRY(oxl_get_choice(c, "mode", "linear|circular", &a->mode));
  OXL_TRY(oxl_get_axis(c, "axis", cache->rank, &a->axis));
  if (a->axis == 0) return oxl_reject(c, "axis must not be 0, which is the batch");
  OXL_TRY(oxl_expect_rank(c, 1, cache->rank, cache->rank));
  oxl_shape shape = *cache;
  shape.dims[a->axis] = update->dims[a->axis];
  OXL_TRY(oxl_expect_shape(c, 1, shape));
  OXL_TRY(oxl_expect_shape(c, 2, OXL_SHAPE(cache->dims[0])));
  if (oxl_dim_surely_less(c->symbols, cache->dims[a->axis], update->dims[a->axis]))
    return oxl_reject(c, "the update %s is longer than the cache %s", OXL_SHAPE_TEXT(c, update),
                      OXL_SHAPE_TEXT(c, cache));
  return oxl_set_shape(c, 0, cache);
}

OXL_LOWER(lower_tensor_scatter) {
  const scatter_attrs *a = attrs;
  oxl_view cache = oxl_input(l, 0), update = oxl_input(l, 1), starts = oxl_input(l, 2);
  int64_t room = cache.shape.dims[a->axis], length = update.shape.dims[a->axis];
  oxl_view indices = oxl_iota(l, length), end = oxl_integer(l, room);
  if (oxl_is_present(&starts)) {
    starts = a->mode ? oxl_binary(l, OXL_MODULO, starts, end)
                     : oxl_within(l, starts, room - length + 1, "write index");
    indices = oxl_add(l, indices, oxl_per_channel(l, starts, a->axis + 2));
    if (a->mode) indices = oxl_binary(l, OXL_MODULO, indices, end);
  }
  oxl_shape rows = update.shape;
  rows.rank = a->axis + 1;
  oxl_view result = oxl_filled(l, cache.shape, cache);
  oxl_scatter_into(l, result, &(oxl_scatter){a->axis, oxl_broadcast(indices, &rows), update});
  return oxl_set_result(l, 0, result);
}

OXL_INFER(infer_reverse_sequence) {
  int64_t batch = oxl_get_int(c, "batch_axis"), time = oxl_get_int(c, "time_axis");
  if ((batch != 0 && batch != 1) || time != 1 - batch)
    return oxl_reject(
        c, "batch_axis is %" PRId64 " and time_axis %" PRId64 ", but one must be 0 and the other 1",
        batch, time);
  OXL_TRY(oxl_expect_rank(c, 0, 2, OXL_MAX_RANK));
  OXL_TRY(oxl_expect_shape(c, 1, OXL_SHAPE(oxl_input_shape(c, 0)->dims[batch])));
  return oxl_infer_same_shape(c, attrs);
}

OXL_LOWER(lower_reverse_sequence) {
  int time = (int)oxl_get_int(oxl_inferred(l), "time_axis"), batch = 1 - time;
  oxl_view x = oxl_input(l, 0), index[2];
  const int64_t *dims = x.shape.dims;
  for (int i = 0; i < 2; i++) index[i] = oxl_insert_axis(l, oxl_iota(l, dims[i]), 1 - i);
  oxl_view lengths = oxl_within(l, oxl_input(l, 1), dims[time] + 1, "sequence length");
  lengths = oxl_insert_axis(l, lengths, 1 - batch);
  oxl_view mirrored = oxl_sub(l, oxl_plus(l, lengths, -1), index[time]);
  index[time] = oxl_where(l, oxl_less(l, index[time], lengths), mirrored, index[time]);
  oxl_view positions = oxl_ternary(l, OXL_MUL_ADD, index[0], oxl_integer(l, dims[1]), index[1]);
  oxl_view rows =
      oxl_reshape(l, x, OXL_SHAPE(dims[0] * dims[1], oxl_shape_span(&x.shape, 2, x.shape.rank)));
  return oxl_set_reshaped(l, 0, oxl_gather(l, rows, 0, positions));
}

/* ---- OneHot ---- */

OXL_INFER(infer_one_hot) {
  scatter_attrs *a = c->attrs;
  const oxl_shape *indices = oxl_input_shape(c, 0);
  oxl_shape shape = {0};
  oxl_dim depth;
  OXL_TRY(oxl_get_axis(c, "axis", indices->rank + 1, &a->axis));
  OXL_TRY(oxl_expect_shape(c, 2, OXL_SHAPE(2)));
  OXL_TRY(oxl_input_size(c, 1, &depth));
  oxl_append_dims(&shape, indices, 0, a->axis);
  oxl_append_dim(&shape, depth);
  oxl_append_dims(&shape, indices, a->axis, indices->rank);
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_one_hot) {
  const scatter_attrs *a = attrs;
  oxl_view given = oxl_input(l, 0), indices = oxl_cast(l, given, OXL_I64), values = oxl_input(l, 2);
  /* Only from opset 11 on does a negative index count from the end. */
  if (oxl_inferred(l)->node->opset < 11 || given.dtype == OXL_U64)
    indices =
        oxl_where(l, oxl_less(l, indices, oxl_integer(l, 0)), oxl_integer(l, INT64_MAX), indices);
  return oxl_set_result(
      l, 0,
      oxl_one_hot(l, *oxl_result_shape(l, 0), a->axis, oxl_insert_axis(l, indices, a->axis),
                  oxl_select(values, 0, 0), oxl_select(values, 0, 1)));
}

#define WITH_ATTRS .attrs_size = sizeof(scatter_attrs)
#define REDUCING .flags = OXL_OP_ANY_RANK, WITH_ATTRS, .parse = parse_reduction

static const oxl_op ops[] = {
    {"Scatter", REDUCING, .infer = infer_scatter_elements, .lower = lower_scatter_elements,
     OXL_ABOUT(PICKING, "The older name of ScatterElements.")},
    {"ScatterElements", REDUCING, .infer = infer_scatter_elements, .lower = lower_scatter_elements,
     OXL_ABOUT(PICKING,
               "Copies the input, with single numbers replaced at given indices along an axis.")},
    {"ScatterND", REDUCING, .infer = infer_scatter_nd, .lower = lower_scatter_nd,
     OXL_ABOUT(PICKING, "Copies the input, with numbers or slices replaced at given coordinates.")},
    {"GatherND", .infer = infer_gather_nd, .lower = lower_gather_nd,
     OXL_ABOUT(PICKING, "Picks numbers or slices by lists of coordinates.")},
    {"TensorScatter", WITH_ATTRS, .infer = infer_tensor_scatter, .lower = lower_tensor_scatter,
     OXL_ABOUT(ATTENTION, "Writes new steps into a cache of keys or values, at given positions.")},
    {"ReverseSequence", .infer = infer_reverse_sequence, .lower = lower_reverse_sequence,
     OXL_ABOUT(SHAPES, "Reverses the first part of each sequence in a batch.")},
    {"OneHot", WITH_ATTRS, .infer = infer_one_hot, .lower = lower_one_hot,
     OXL_ABOUT(PICKING, "Turns each index into a row that is marked in that one place.")},
};
OXL_FAMILY(scatter, ops);
