/* Operators that read or write at indices. */
#include <float.h>
#include <math.h>

#include "tools/tflite/translation.h"

static tfl_value plain(tfl_context *c, size_t input) {
  return tfl_stored(c, tfl_movable(c, tfl_in(c, input)), TFL_PLAIN);
}

static tfl_value with_last_axis(tfl_context *c, tfl_value x) {
  return NODE("Unsqueeze", x, INTS(-1));
}

static int rank_of(tfl_context *c, tfl_value x) { return oxl_build_shape(c->b, x).rank; }

/* ---- Reading ---- */

/* Only the rows that are taken become floats, not the whole table. */
static tfl_value real_rows(tfl_context *c, tfl_tensor *table, tfl_value indices) {
  table = tfl_copy(c, table);
  if (!table->weight) return NULL;
  table->is_expanded = false;
  if (oxl_dtype_bits(table->weight->dtype) < 8)
    table->weight = oxl_build_converted(c->b, table->weight, OXL_I8);
  tfl_value rows = NODE("Gather", tfl_stored(c, table, TFL_PLAIN), indices);
  if (!tfl_ok(c) || tfl_is_per_tensor(table)) return tfl_dequantize(c, table, rows, TFL_PLAIN);
  const tfl_scaling *s = table->scaling;
  int64_t count = oxl_shape_count(&s->scales->shape);
  tfl_value parts[2] = {0};
  for (int i = 0; i < 2; i++) {
    if (i && !s->zeros) break;
    const oxl_weight *weight = i ? s->zeros : s->scales;
    if (oxl_shape_count(&weight->shape) != count) continue;
    const char *name =
        oxl_build_text(c->b, "%s_%s", tfl_short_name(c, table), i ? "zero_point" : "scale");
    parts[i] =
        NODE("Gather",
             oxl_build_constant(
                 c->b, name,
                 oxl_build_converted(c->b, weight, i ? oxl_build_dtype(c->b, rows) : OXL_F32)),
             indices);
  }
  return NODE_WITH("DequantizeLinear",
                   OXL_ATTRS(OXL_WITH_INT("axis", s->axis),
                             OXL_WITH_INT(s->block_size ? "block_size" : NULL, s->block_size)),
                   rows, parts[0], parts[1]);
}

static bool has_real_rows(tfl_context *c, const tfl_tensor *table, tfl_value indices) {
  return table->weight && table->is_quantized && tfl_out(c, 0)->dtype == OXL_F32 &&
         (tfl_is_per_tensor(table) ||
          (rank_of(c, indices) == 1 && (!table->scaling->axis || table->scaling->block_size)));
}

static void look_up_rows(tfl_context *c) {
  tfl_tensor *table = tfl_weights_for(c, tfl_out(c, 0), tfl_in(c, 1));
  tfl_value indices = plain(c, 0);
  if (has_real_rows(c, table, indices))
    tfl_give(c, real_rows(c, table, indices), TFL_PLAIN);
  else
    tfl_give(c,
             NODE("Gather",
                  (tfl_out(c, 0)->dtype == OXL_F32 ? tfl_real : tfl_stored)(
                      c, tfl_movable(c, table), TFL_PLAIN),
                  indices),
             TFL_PLAIN);
}

/* GatherND wants the axis right behind the batch, so those between are moved out of its way. */
static void gather_in_batches(tfl_context *c, tfl_tensor *x, tfl_value indices, int axis,
                              int batches) {
  int rank = tfl_shape(c, x).rank, picked = rank_of(c, indices) - batches, count = 0;
  if (batches > axis || picked < 0 || rank - 1 + picked > OXL_MAX_RANK) {
    (void)tfl_fail(c, "its batch axes do not fit its inputs");
    return;
  }
  int64_t axes[OXL_MAX_RANK];
  for (int i = 0; i < rank; i++)
    axes[i] = i < batches || i > axis ? i : i == batches ? axis : i - 1;
  tfl_value y = NODE_WITH("GatherND", OXL_ATTRS(OXL_WITH_INT("batch_dims", batches)),
                          tfl_stored(c, x, tfl_order_of(axes, rank)),
                          with_last_axis(c, oxl_build_cast(c->b, indices, OXL_I64)));
  for (int i = 0; i < batches; i++) axes[count++] = i;
  for (int i = 0; i < picked; i++) axes[count++] = axis + i;
  for (int i = batches; i < rank - 1 + picked; i++)
    if (i < axis || i >= axis + picked) axes[count++] = i;
  tfl_give(c, y, tfl_order_of(axes, count));
}

static void gather(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  tfl_value indices = tfl_in(c, 1)->dtype == OXL_I32 ? plain(c, 1) : tfl_int64(c, tfl_in(c, 1));
  int axis = tfl_axis(c, tfl_int_option(c, 0, 0), tfl_shape(c, x).rank),
      picked = rank_of(c, indices);
  int64_t batches = tfl_int_option(c, 1, 0);
  if (batches) {
    gather_in_batches(c, tfl_movable(c, x), indices, axis,
                      batches == picked ? picked : tfl_axis(c, batches, picked));
  } else if (!axis && has_real_rows(c, x, indices)) {
    tfl_give(c, real_rows(c, x, indices), TFL_PLAIN);
  } else {
    x = tfl_movable(c, x);
    tfl_order order = picked == 1 ? x->order : TFL_PLAIN;
    tfl_give(c, NODE_WITH("Gather", AXIS(tfl_place(order, axis)), tfl_stored(c, x, order), indices),
             order);
  }
}

static void gather_points(tfl_context *c) {
  tfl_give(c, NODE("GatherND", plain(c, 0), tfl_int64(c, tfl_in(c, 1))), TFL_PLAIN);
}

/* `mask` has the first axes of `like`. */
static tfl_value spread_over(tfl_context *c, tfl_value mask, tfl_value like) {
  for (int i = rank_of(c, mask); i < rank_of(c, like); i++) mask = with_last_axis(c, mask);
  return mask;
}

static void look_up_keys(tfl_context *c) {
  tfl_value matches =
      oxl_build_cast(c->b, NODE("Equal", with_last_axis(c, plain(c, 0)), plain(c, 1)), OXL_I32);
  oxl_attr drop = OXL_WITH_INT("keepdims", 0);
  tfl_value hits = NODE_WITH("ReduceMax", OXL_ATTRS(drop), matches, INTS(1));
  tfl_value rows = NODE("Gather", plain(c, 2),
                        NODE_WITH("ArgMax", OXL_ATTRS(OXL_WITH_INT("axis", 1), drop), matches));
  tfl_give(c,
           NODE("Where", spread_over(c, oxl_build_cast(c->b, hits, OXL_BOOL), rows), rows,
                SCALAR(rows, 0)),
           TFL_PLAIN);
  tfl_fill(c, tfl_out(c, 1), oxl_build_cast(c->b, hits, OXL_U8), TFL_PLAIN);
}

static void true_positions(tfl_context *c) {
  tfl_give(c, NODE("NonZero", oxl_build_cast(c->b, plain(c, 0), OXL_BOOL)), (tfl_order){2, {1, 0}});
}

static void unique(tfl_context *c) {
  tfl_value found[3];
  oxl_build_many(c->b, "Unique", OXL_ATTRS(OXL_WITH_INT("sorted", 0)),
                 OXL_VALUES(oxl_build_cast(
                     c->b, plain(c, 0),
                     oxl_dtype_is_integer(tfl_in(c, 0)->dtype) ? OXL_I64 : tfl_in(c, 0)->dtype)),
                 found, 3);
  tfl_give(c, oxl_build_cast(c->b, found[0], tfl_in(c, 0)->dtype), TFL_PLAIN);
  tfl_fill(c, tfl_out(c, 1), oxl_build_cast(c->b, found[2], tfl_out(c, 1)->dtype), TFL_PLAIN);
}

static void bucketize(tfl_context *c) {
  oxl_bytes list = oxl_flat_bytes(c->call.options, 0, 4);
  const oxl_weight *weight =
      oxl_build_raw_weight(c->b, OXL_F32, &OXL_SHAPE((int64_t)list.size / 4), list);
  tfl_value x = plain(c, 0);
  if (tfl_in(c, 0)->dtype != OXL_F64) x = oxl_build_cast(c->b, x, OXL_F32);
  tfl_value bounds = oxl_build_constant(
      c->b, "boundaries", oxl_build_converted(c->b, weight, oxl_build_dtype(c->b, x)));
  tfl_value passed =
      oxl_build_cast(c->b, NODE("GreaterOrEqual", with_last_axis(c, x), bounds), OXL_I32);
  tfl_give(c, NODE_WITH("ReduceSum", OXL_ATTRS(OXL_WITH_INT("keepdims", 0)), passed, INTS(-1)),
           TFL_PLAIN);
}

/* ---- Writing ---- */

/* Few runtimes choose among truth values or narrow integers. */
static tfl_value either(tfl_context *c, tfl_value condition, tfl_value a, tfl_value b) {
  oxl_dtype dtype = oxl_build_dtype(c->b, a);
  oxl_dtype wide = oxl_dtype_is_float(dtype) || oxl_dtype_bits(dtype) >= 32 ? dtype : OXL_I32;
  return oxl_build_cast(
      c->b, NODE("Where", condition, oxl_build_cast(c->b, a, wide), oxl_build_cast(c->b, b, wide)),
      dtype);
}

/* ONNX's OneHot would count a negative index from the end. */
static void one_hot(tfl_context *c) {
  tfl_value indices = tfl_int64(c, tfl_in(c, 0)),
            classes = tfl_count_up(c, tfl_list(c, tfl_in(c, 1)));
  int rank = rank_of(c, indices) + 1, axis = tfl_axis(c, tfl_int_option(c, 0, 0), rank);
  for (int i = axis + 1; i < rank; i++) classes = with_last_axis(c, classes);
  tfl_value hot = NODE("Equal", NODE("Unsqueeze", indices, INTS(axis)), classes);
  tfl_give(c, either(c, hot, tfl_one(c, plain(c, 2)), tfl_one(c, plain(c, 3))), TFL_PLAIN);
}

static tfl_value scatter(tfl_context *c, const char *how, tfl_value start, tfl_value indices,
                         tfl_value updates) {
  return NODE_WITH("ScatterND", OXL_ATTRS(OXL_WITH_TEXT("reduction", how)), start, indices,
                   updates);
}

static void scatter_points(tfl_context *c) {
  tfl_value updates = plain(c, 1);
  tfl_value zeros = tfl_filled(c, oxl_build_dtype(c->b, updates), 0, tfl_list(c, tfl_in(c, 2)));
  tfl_give(c, scatter(c, "add", zeros, tfl_int64(c, tfl_in(c, 0)), updates), TFL_PLAIN);
}

static void sparse_to_dense(tfl_context *c) {
  tfl_value indices = tfl_int64(c, tfl_in(c, 0));
  if (rank_of(c, indices) < 2) indices = tfl_reshape(c, indices, INTS(-1, 1));
  tfl_value start = NODE("Expand", tfl_one(c, plain(c, 3)), tfl_list(c, tfl_in(c, 1)));
  tfl_give(c,
           NODE("ScatterND", start, indices, NODE("Expand", plain(c, 2), tfl_size(c, indices, 0))),
           TFL_PLAIN);
}

/* Rows of a negative segment go to a spare one, which is then cut off. */
static void reduce_segments(tfl_context *c) {
  const char *how = c->call.kind->op_type;
  tfl_value x = plain(c, 0), segments = tfl_int64(c, tfl_in(c, 1));
  tfl_value count = c->call.kind->variant ? tfl_list(c, tfl_in(c, 2))
                                          : NODE("Add", NODE("ReduceMax", segments), INTS(1));
  oxl_dtype dtype = oxl_build_dtype(c->b, x);
  double most = dtype == OXL_I32 ? INT32_MAX : FLT_MAX,
         least = dtype == OXL_I32 ? INT32_MIN : -FLT_MAX;
  double neutral = !strcmp(how, "max") ? least : !strcmp(how, "min") ? most : !strcmp(how, "mul");
  tfl_value row = oxl_build_sizes(c->b, x, rank_of(c, segments), rank_of(c, x));
  tfl_value start = tfl_filled(c, dtype, neutral, JOIN(NODE("Add", count, INTS(1)), row));
  tfl_value y =
      scatter(c, how, start, with_last_axis(c, NODE("Max", segments, SCALAR(segments, -1))), x);
  tfl_give(c, tfl_slice(c, y, 0, 0, -1), TFL_PLAIN);
}

static void set_diagonal(tfl_context *c) {
  bool from_zeros = c->call.kind->variant;
  tfl_value diagonal = plain(c, !from_zeros),
            matrix = from_zeros ? SCALAR(diagonal, 0) : plain(c, 0);
  int last = rank_of(c, diagonal) - 1;
  tfl_value length = tfl_size(c, diagonal, last);
  tfl_value rows = from_zeros ? length : tfl_size(c, matrix, last),
            columns = from_zeros ? length : tfl_size(c, matrix, last + 1);
  tfl_value row_numbers = tfl_count_up(c, rows);
  if (!from_zeros)
    diagonal = NODE_WITH("Gather", AXIS(last), diagonal,
                         NODE("Min", row_numbers, NODE("Sub", length, INTS(1))));
  tfl_value on_it = NODE("Equal", with_last_axis(c, row_numbers), tfl_count_up(c, columns));
  tfl_give(c, either(c, on_it, with_last_axis(c, diagonal), matrix), TFL_PLAIN);
}

/* The start is moved so that the update fits. Each axis that it does not fill narrows the tensor
 * down; then the pieces that were cut off are put back around the update. */
static void update_slice(tfl_context *c) {
  tfl_value x = plain(c, 0), y = plain(c, 1), starts = tfl_list(c, tfl_in(c, 2));
  oxl_shape whole = oxl_build_shape(c->b, x), part;
  if (!tfl_has_rank(c, tfl_in(c, 1), whole.rank, whole.rank, &part)) return;
  tfl_value before[OXL_MAX_RANK] = {0}, after[OXL_MAX_RANK] = {0};
  for (int i = 0; i < whole.rank; i++) {
    if (whole.dims[i] == part.dims[i]) continue;
    tfl_value size = tfl_size(c, y, i), room = NODE("Sub", tfl_size(c, x, i), size);
    tfl_value begin = tfl_settled(c, NODE("Min", NODE("Max", ITEMS(starts, i), INTS(0)), room));
    tfl_value end = tfl_settled(c, NODE("Add", begin, size));
    before[i] = NODE("Slice", x, INTS(0), begin, INTS(i));
    after[i] = NODE("Slice", x, end, INTS(INT64_MAX), INTS(i));
    x = NODE("Slice", x, begin, end, INTS(i));
  }
  for (int i = whole.rank; i--;)
    if (before[i]) y = oxl_build_concat(c->b, i, OXL_VALUES(before[i], y, after[i]));
  oxl_type type = oxl_build_type(c->b, oxl_build_dtype(c->b, y), &whole);
  oxl_build_declare(c->b, y, &type);
  tfl_give(c, y, TFL_PLAIN);
}

const tfl_operator tfl_indexing[] = {
    {"GATHER", gather},
    {"GATHER_ND", gather_points},
    {"EMBEDDING_LOOKUP", look_up_rows},
    {"HASHTABLE_LOOKUP", look_up_keys},
    {"WHERE", true_positions},
    {"UNIQUE", unique},
    {"BUCKETIZE", bucketize},
    {"ONE_HOT", one_hot},
    {"SCATTER_ND", scatter_points},
    {"SPARSE_TO_DENSE", sparse_to_dense},
    {"SEGMENT_SUM", reduce_segments, "add"},
    {"UNSORTED_SEGMENT_SUM", reduce_segments, "add", true},
    {"UNSORTED_SEGMENT_PROD", reduce_segments, "mul", true},
    {"UNSORTED_SEGMENT_MAX", reduce_segments, "max", true},
    {"UNSORTED_SEGMENT_MIN", reduce_segments, "min", true},
    {"MATRIX_DIAG", set_diagonal, NULL, true},
    {"MATRIX_SET_DIAG", set_diagonal},
    {"DYNAMIC_UPDATE_SLICE", update_slice},
    {0},
};
