/* Operators that join, cut and pad. They move quantized elements as they are. */
#include "tools/tflite/translation.h"

/* ---- Joining and splitting ---- */

static void join(tfl_context *c, tfl_tensor *const *parts, int64_t given_axis, int activation) {
  size_t count = c->call.inputs.count;
  tfl_value *values = tfl_alloc(c, count + 1, sizeof(tfl_value));
  if (!count) (void)tfl_fail(c, "it has no inputs");
  if (!values || !tfl_ok(c)) return;
  tfl_tensor *y = tfl_out(c, 0);
  int rank;
  tfl_order order = tfl_common_order(c, parts, count, &rank);
  bool as_stored = !activation;
  for (size_t i = 0; i < count; i++) as_stored &= tfl_same_scaling(c, parts[i], y);
  for (size_t i = 0; i < count; i++)
    values[i] = (as_stored ? tfl_stored : tfl_real)(c, parts[i], order);
  tfl_value joined = oxl_build_concat(c->b, tfl_place(order, tfl_axis(c, given_axis, rank)),
                                      (oxl_input_list){values, (int)count});
  tfl_fill_activated(c, y, joined, order, activation);
}

static void concatenate(tfl_context *c) {
  tfl_tensor **parts = tfl_all_inputs(c);
  if (parts) join(c, parts, tfl_int_option(c, 0, 0), tfl_byte_option(c, 1));
}

static void pack(tfl_context *c) {
  tfl_tensor **parts = tfl_all_inputs(c);
  if (!parts) return;
  int axis = tfl_axis(c, tfl_int_option(c, 1, 0), tfl_shape(c, tfl_in(c, 0)).rank + 1);
  for (size_t i = 0; i < c->call.inputs.count; i++) parts[i] = tfl_with_axis(c, parts[i], axis);
  join(c, parts, axis, TFL_LINEAR);
}

/* Into equal parts, unless there are `sizes`. */
static void split_along(tfl_context *c, tfl_tensor *x, int axis, tfl_value sizes, bool drops_axis) {
  int count = (int)c->call.outputs.count;
  tfl_value *parts = tfl_alloc(c, (size_t)count + 1, sizeof(tfl_value));
  if (!parts) return;
  x = tfl_movable(c, x);
  tfl_order order = tfl_best_order(c, x);
  oxl_build_many(c->b, "Split",
                 OXL_ATTRS(OXL_WITH_INT("axis", tfl_place(order, axis)),
                           OXL_WITH_INT(sizes ? NULL : "num_outputs", count)),
                 OXL_VALUES(tfl_stored(c, x, order), sizes), parts, count);
  for (int i = 0; tfl_ok(c) && i < count; i++)
    tfl_adopt(
        c, tfl_out(c, (size_t)i),
        tfl_without_axes(c, tfl_holding(c, x, parts[i], order), (unsigned)drops_axis << axis));
}

static void split(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 1);
  split_along(c, x, tfl_constant_axis(c, 0, tfl_shape(c, x).rank), NULL, false);
}

static void split_unevenly(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  int axis = tfl_constant_axis(c, 2, tfl_shape(c, x).rank);
  tfl_value sizes = tfl_list(c, tfl_in(c, 1));
  int64_t known[OXL_MAX_FOLLOWED], taken = 0;
  int count = tfl_known(c, sizes, known, OXL_COUNT(known));
  bool has_rest = count < 0; /* A size of -1 takes what the others leave. */
  for (int i = 0; i < count; i++) {
    has_rest |= known[i] < 0;
    taken += oxl_min(oxl_max(known[i], -1), INT32_MAX);
  }
  if (has_rest) {
    tfl_value whole = tfl_size(c, tfl_stored(c, x, x->order), tfl_place(x->order, axis));
    tfl_value rest = NODE(
        "Sub", NODE("Sub", whole, count < 0 ? NODE("ReduceSum", sizes) : INTS(taken)), INTS(1));
    sizes = tfl_settled(c, NODE("Where", NODE("Equal", sizes, INTS(-1)), rest, sizes));
  }
  split_along(c, x, axis, sizes, false);
}

static void unpack(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  split_along(c, x, tfl_axis(c, tfl_int_option(c, 1, 0), tfl_shape(c, x).rank), NULL, true);
}

/* ---- Slicing ---- */

/* What a Slice takes of each axis that it does not take whole. */
typedef struct {
  tfl_value begins[OXL_MAX_RANK], ends[OXL_MAX_RANK], steps[OXL_MAX_RANK];
  int64_t axes[OXL_MAX_RANK];
  int count;
  bool has_steps;
} slicing;

/* Each of the three is a list of one. */
static void add_cut(tfl_context *c, slicing *s, const oxl_shape *shape, int axis, tfl_value begin,
                    tfl_value end, tfl_value step) {
  int64_t known[3] = {-1, -1, 0};
  tfl_known(c, begin, &known[0], 1);
  tfl_known(c, end, &known[1], 1);
  tfl_known(c, step, &known[2], 1);
  bool to_the_end = known[1] >= (shape->dims[axis] < 0 ? INT32_MAX : shape->dims[axis]);
  if (!known[0] && to_the_end && known[2] == 1) return;
  s->has_steps |= known[2] != 1;
  s->begins[s->count] = begin;
  s->ends[s->count] = end;
  s->steps[s->count] = step;
  s->axes[s->count++] = axis;
}

static tfl_tensor *cut(tfl_context *c, tfl_tensor *x, slicing *s) {
  if (!s->count) return x;
  x = tfl_movable(c, x);
  tfl_order order = tfl_best_order(c, x);
  tfl_value lists[3], *parts[] = {s->begins, s->ends, s->steps};
  for (int i = 0; i < 3; i++)
    lists[i] = tfl_settled(c, oxl_build_concat(c->b, 0, (oxl_input_list){parts[i], s->count}));
  for (int i = 0; i < s->count; i++) s->axes[i] = tfl_place(order, (int)s->axes[i]);
  return tfl_holding(c, x,
                     NODE("Slice", tfl_stored(c, x, order), lists[0], lists[1],
                          oxl_build_ints(c->b, s->axes, s->count), s->has_steps ? lists[2] : NULL),
                     order);
}

static void slice(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  oxl_shape shape = tfl_shape(c, x);
  tfl_value begins = tfl_list(c, tfl_in(c, 1)), sizes = tfl_list(c, tfl_in(c, 2));
  slicing s = {0};
  for (int i = 0; i < shape.rank; i++) {
    tfl_value begin = ITEMS(begins, i), size = ITEMS(sizes, i), end = NODE("Add", begin, size);
    end = NODE("Where", NODE("Equal", size, INTS(-1)), INTS(INT32_MAX), end);
    int64_t known = -1;
    if (tfl_known(c, size, &known, 1) == 1 && known >= 0) end = NODE("Add", begin, size);
    add_cut(c, &s, &shape, i, begin, end, INTS(1));
  }
  tfl_adopt(c, tfl_out(c, 0), cut(c, x, &s));
}

static void strided_slice(tfl_context *c) {
  enum {
    FROM_START,
    TO_END,
    ELLIPSIS,
    NEW_AXIS,
    DROP_AXIS,
    MASK_COUNT,
    END_IS_LENGTH = MASK_COUNT
  };
  tfl_tensor *x = tfl_in(c, 0);
  oxl_shape shape = tfl_shape(c, x), result = {0};
  tfl_value begins = tfl_list(c, tfl_in(c, 1)), ends = tfl_list(c, tfl_in(c, 2)),
            steps = tfl_list(c, tfl_in(c, 3));
  int64_t masks[MASK_COUNT], count = oxl_build_shape(c->b, begins).dims[0], named = 0;
  if (count < 0 || count > OXL_MAX_RANK)
    (void)tfl_unsupported(c, "it has too many indices, or an unknown number");
  for (int i = 0; i < MASK_COUNT; i++) masks[i] = (uint32_t)tfl_int_option(c, i, 0);
  for (int i = 0; tfl_ok(c) && i < count; i++)
    named += !((masks[ELLIPSIS] | masks[NEW_AXIS]) >> i & 1);
  if (named > shape.rank) (void)tfl_fail(c, "it has more indices than its input has axes");
  slicing s = {0};
  int sources[3 * OXL_MAX_RANK], source_count = 0,
                                 axis = 0; /* Of the result's axes; -1 for a new one. */
  for (int i = 0; tfl_ok(c) && i < count; i++) {
    if (masks[ELLIPSIS] >> i & 1) {
      for (; named < shape.rank; named++) sources[source_count++] = axis++;
      continue;
    }
    if (masks[NEW_AXIS] >> i & 1) {
      sources[source_count++] = -1;
      continue;
    }
    tfl_value begin = ITEMS(begins, i), end = ITEMS(ends, i), step = ITEMS(steps, i);
    int64_t known = 1;
    if (tfl_known(c, step, &known, 1) != 1)
      (void)tfl_unsupported(c, "its strides must be constant");
    if (tfl_byte_option(c, END_IS_LENGTH)) end = NODE("Add", begin, end);
    if (masks[FROM_START] >> i & 1) begin = INTS(known > 0 ? 0 : -1);
    if (masks[TO_END] >> i & 1) end = INTS(known > 0 ? INT64_MAX : INT64_MIN);
    if (masks[DROP_AXIS] >> i & 1) {
      end = NODE("Where", NODE("Equal", begin, INTS(-1)), INTS(INT32_MAX),
                 NODE("Add", begin, INTS(1)));
      step = INTS(1);
    } else {
      sources[source_count++] = axis;
    }
    add_cut(c, &s, &shape, axis++, begin, end, step);
  }
  while (axis < shape.rank) sources[source_count++] = axis++;
  if (source_count > OXL_MAX_RANK) (void)tfl_fail(c, "its result has too many axes");
  x = cut(c, x, &s);
  shape = tfl_shape(c, x);
  for (; tfl_ok(c) && result.rank < source_count; result.rank++)
    result.dims[result.rank] = sources[result.rank] < 0 ? 1 : shape.dims[sources[result.rank]];
  tfl_adopt(c, tfl_out(c, 0), tfl_reshaped(c, x, &result));
}

static void reverse(tfl_context *c) {
  tfl_tensor *x = tfl_in(c, 0);
  oxl_shape shape = tfl_shape(c, x);
  int64_t axes[OXL_MAX_RANK];
  slicing s = {0};
  for (int i = tfl_constant_list(c, 1, "axes", axes, OXL_MAX_RANK); i--;)
    add_cut(c, &s, &shape, tfl_axis(c, axes[i], shape.rank), INTS(-1), INTS(INT64_MIN), INTS(-1));
  tfl_adopt(c, tfl_out(c, 0), cut(c, x, &s));
}

static void reverse_sequences(tfl_context *c) {
  tfl_tensor *x = tfl_movable(c, tfl_in(c, 0));
  int rank = tfl_shape(c, x).rank, time = tfl_axis(c, tfl_int_option(c, 0, 0), rank),
      batch = tfl_axis(c, tfl_int_option(c, 1, 0), rank);
  if (time == batch) (void)tfl_fail(c, "its two axes are the same");
  if (!tfl_ok(c)) return;
  int64_t axes[OXL_MAX_RANK] = {oxl_min(time, batch), oxl_max(time, batch)};
  for (int i = 0, count = 2; i < rank; i++)
    if (i != time && i != batch) axes[count++] = i;
  tfl_order order = tfl_order_of(axes, rank);
  tfl_give(c,
           NODE_WITH("ReverseSequence",
                     OXL_ATTRS(OXL_WITH_INT("time_axis", time > batch),
                               OXL_WITH_INT("batch_axis", batch > time)),
                     tfl_stored(c, x, order), tfl_list(c, tfl_in(c, 1))),
           order);
}

/* ---- Padding ---- */

/* Few runtimes pad integers of 16 bits. */
static tfl_value paddable(tfl_context *c, tfl_value x) {
  return oxl_build_dtype(c->b, x) == OXL_I16 ? oxl_build_cast(c->b, x, OXL_I32) : x;
}

tfl_value tfl_pad(tfl_context *c, tfl_tensor *x, tfl_order order, tfl_value pads,
                  tfl_tensor *fill) {
  tfl_value stored = tfl_stored(c, x, order), wide = paddable(c, stored), element = NULL;
  if (fill)
    element = paddable(c, tfl_one(c, tfl_stored(c, fill, TFL_PLAIN)));
  else if (x->is_quantized && !x->is_expanded)
    element = SCALAR(wide, tfl_zero(c, x, 0));
  return oxl_build_cast(c->b, NODE("Pad", wide, tfl_settled(c, pads), element),
                        oxl_build_dtype(c->b, stored));
}

/* TFLite has a pair for each axis; ONNX has all that goes before, and then all that goes after. */
static tfl_value given_pads(tfl_context *c, tfl_order order) {
  int rank = tfl_shape(c, tfl_in(c, 0)).rank;
  int64_t items[2 * OXL_MAX_RANK];
  for (int i = 0; i < 2 * rank; i++) items[i] = 2 * tfl_axis_at(order, i % rank) + i / rank;
  return tfl_items(c, tfl_list(c, tfl_in(c, 1)), items, 2 * rank);
}

static void pad(tfl_context *c) {
  tfl_tensor *x = tfl_movable(c, tfl_in(c, 0));
  tfl_order order = tfl_best_order(c, x);
  tfl_give(c, tfl_pad(c, x, order, given_pads(c, order), tfl_optional(c, 2)), order);
}

/* ONNX has no mirror that repeats the edge, so the edges are cut out and turned round. */
static tfl_value mirror_with_edges(tfl_context *c, tfl_value x, tfl_value pads) {
  for (int i = 0, rank = oxl_build_shape(c->b, x).rank; i < rank; i++) {
    int64_t known[2] = {1, 1};
    tfl_known(c, ITEMS(pads, i, rank + i), known, 2);
    if (!known[0] && !known[1]) continue;
    tfl_value size = tfl_size(c, x, i), parts[3];
    tfl_value turned = NODE("Slice", x, INTS(-1), INTS(INT64_MIN), INTS(i), INTS(-1));
    parts[0] =
        NODE("Slice", turned, tfl_settled(c, NODE("Sub", size, ITEMS(pads, i))), size, INTS(i));
    parts[1] = x;
    parts[2] = NODE("Slice", turned, INTS(0), ITEMS(pads, rank + i), INTS(i));
    x = oxl_build_concat(c->b, i, (oxl_input_list){parts + !known[0], 1 + !!known[0] + !!known[1]});
  }
  return x;
}

static void mirror(tfl_context *c) {
  tfl_tensor *x = tfl_movable(c, tfl_in(c, 0));
  tfl_order order = tfl_best_order(c, x);
  tfl_value stored = tfl_stored(c, x, order), pads = given_pads(c, order);
  tfl_value y = tfl_byte_option(c, 0)
                    ? mirror_with_edges(c, stored, pads)
                    : NODE_WITH("Pad", OXL_ATTRS(OXL_WITH_TEXT("mode", "reflect")),
                                paddable(c, stored), pads);
  tfl_give(c, oxl_build_cast(c->b, y, oxl_build_dtype(c->b, stored)), order);
}

/* Each element gets an axis of its own to be padded in. */
static void dilate(tfl_context *c) {
  int64_t factors[OXL_MAX_RANK];
  int count = tfl_constant_list(c, 1, "dilations", factors, OXL_MAX_RANK - 1);
  oxl_shape shape;
  if (!tfl_has_rank(c, tfl_in(c, 0), count, count, &shape)) return;
  tfl_value x = tfl_stored(c, tfl_in(c, 0), TFL_PLAIN),
            fill = tfl_one(c, tfl_stored(c, tfl_in(c, 2), TFL_PLAIN));
  for (int i = 0; i < count; i++) {
    if (factors[i] <= 1) continue;
    tfl_value sizes =
        JOIN(oxl_build_sizes(c->b, x, 0, i), INTS(-1), oxl_build_sizes(c->b, x, i + 1, count));
    x = NODE("Pad", NODE("Unsqueeze", x, INTS(i + 1)), INTS(0, factors[i] - 1), fill, INTS(i + 1));
    x = tfl_slice(c, tfl_reshape(c, x, sizes), i, 0, 1 - factors[i]);
  }
  tfl_give(c, x, TFL_PLAIN);
}

const tfl_operator tfl_pieces[] = {
    {"CONCATENATION", concatenate, .flags = TFL_FOLLOWS},
    {"PACK", pack},
    {"SPLIT", split, .flags = TFL_FOLLOWS},
    {"SPLIT_V", split_unevenly, .flags = TFL_FOLLOWS},
    {"UNPACK", unpack},
    {"SLICE", slice, .flags = TFL_FOLLOWS | TFL_MOVES},
    {"STRIDED_SLICE", strided_slice, .flags = TFL_FOLLOWS | TFL_MOVES},
    {"REVERSE_V2", reverse, .flags = TFL_FOLLOWS | TFL_MOVES},
    {"REVERSE_SEQUENCE", reverse_sequences},
    {"PAD", pad, .flags = TFL_FOLLOWS},
    {"PADV2", pad, .flags = TFL_FOLLOWS},
    {"MIRROR_PAD", mirror, .flags = TFL_FOLLOWS},
    {"DILATE", dilate},
    {0},
};
