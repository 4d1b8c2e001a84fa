/* The operators that only move elements. */
#include <inttypes.h>

#include "tools/caffe2/translation.h"

const oxl_value *c2_flatten(c2_context *c, const oxl_value *x, int axis) {
  oxl_shape shape = oxl_build_shape(c->b, x);
  if (!c2_ok(c) || (shape.rank == 2 && axis == 1)) return x;
  if (!x->initializer)
    return oxl_build_op(c->b, "Flatten", OXL_ATTRS(OXL_WITH_INT("axis", axis)), OXL_VALUES(x));
  return oxl_build_reshape(
      c->b, x,
      &OXL_SHAPE(oxl_shape_span(&shape, 0, axis), oxl_shape_span(&shape, axis, shape.rank)));
}

const oxl_value *c2_reshape_after(c2_context *c, const oxl_value *x, const oxl_value *like,
                                  int axis, const oxl_value *rest) {
  oxl_builder *b = c->b;
  oxl_shape shape = oxl_build_shape(b, like), own = oxl_build_shape(b, x);
  shape.rank = axis;
  if (rest && axis < OXL_MAX_RANK && own.rank) shape.dims[shape.rank++] = own.dims[own.rank - 1];
  if (oxl_shape_is_numeric(&shape) && axis < OXL_MAX_RANK) return oxl_build_reshape(b, x, &shape);
  const oxl_value *sizes = oxl_build_sizes(b, like, 0, axis);
  return OXL_BUILD(b, "Reshape", x, rest ? oxl_build_concat(b, 0, OXL_VALUES(sizes, rest)) : sizes);
}

static const oxl_value *plain(c2_context *c) { return c2_stored(c, c->inputs, false); }

static const oxl_value *sizes_of(c2_context *c, const oxl_value *x) {
  return oxl_build_sizes(c->b, x, 0, oxl_build_shape(c->b, x).rank);
}

static void identity(c2_context *c) { c2_moved(c, c->inputs->value, c->inputs->turned); }

static void dropout(c2_context *c) {
  identity(c);
  if (c->op->outputs.count < 2) return;
  const oxl_value *kept = oxl_build_scalar(c->b, OXL_BOOL, 1);
  c->outputs[1] =
      (c2_blob){OXL_BUILD(c->b, "Expand", kept, sizes_of(c, c->inputs->value)), c->inputs->turned};
}

static void to_nhwc(c2_context *c) { c2_moved(c, plain(c), true); }
static void to_nchw(c2_context *c) { c2_moved(c, c2_stored(c, c->inputs, true), false); }
static void shape_of(c2_context *c) {
  if (c2_find_arg(c->op, "axes")) oxl_build_fail(c->b, OXL_UNSUPPORTED, "'axes' is not supported");
  c->outputs->value = sizes_of(c, plain(c));
}

static void flatten(c2_context *c) {
  int axis = c2_axis(c, c2_int(c, "axis", 1), c2_shape(c, c->inputs).rank, true);
  c2_moved(c, c2_flatten(c, plain(c), axis), false);
}

static const oxl_value *list_argument(c2_context *c, const char *name) {
  int64_t ints[OXL_MAX_RANK];
  int count = c2_ints(c, name, ints, OXL_MAX_RANK);
  if (count < 0) c2_fail(c, "it needs '%s'", name);
  return oxl_build_ints(c->b, ints, count);
}

/* From an input if there is one, or else from the argument. */
static const oxl_value *list_operand(c2_context *c, int index, const char *name) {
  if (index >= c->op->inputs.count) return list_argument(c, name);
  return oxl_build_cast(c->b, c2_input(c, index, false), OXL_I64);
}

static void reshape(c2_context *c) {
  const oxl_value *x = plain(c), *y = OXL_BUILD(c->b, "Reshape", x, list_operand(c, 1, "shape"));
  if (c2_ok(c) && x->initializer && oxl_facts_of(c->b->facts, y)->shape.rank >= 0) {
    oxl_shape shape = oxl_build_shape(c->b, y);
    if (oxl_shape_is_numeric(&shape)) y = oxl_build_reshape(c->b, x, &shape);
  }
  c2_moved(c, y, false);
  if (c->op->outputs.count < 2) return;
  /* The old shape has the type of the new one. */
  oxl_dtype dtype = c->op->inputs.count > 1 ? oxl_build_dtype(c->b, c->inputs[1].value) : OXL_I64;
  c->outputs[1].value = oxl_build_cast(c->b, sizes_of(c, x), dtype);
}

static void transpose(c2_context *c) {
  int rank = c2_shape(c, c->inputs).rank;
  int64_t perm[OXL_MAX_RANK];
  int count = c2_ints(c, "axes", perm, OXL_MAX_RANK);
  unsigned seen = 0;
  for (int i = 0; i < rank; i++) {
    if (count <= 0) perm[i] = rank - 1 - i;
    if ((count <= 0 || i < count) && perm[i] >= 0 && perm[i] < rank) seen |= 1U << perm[i];
  }
  if (seen != (1U << rank) - 1 || count > rank)
    c2_fail(c, "'axes' must name each of its input's %d axes once", rank);
  if (c2_ok(c)) c2_moved(c, oxl_build_transpose(c->b, plain(c), perm), false);
}

/* Caffe2 sorts the axes and drops repeats. */
static void change_rank(c2_context *c) {
  int64_t given[OXL_MAX_RANK], axes[OXL_MAX_RANK];
  int count = c2_ints(c, "dims", given, OXL_MAX_RANK), kept = 0;
  if (count < 1) c2_fail(c, "it needs 'dims'");
  for (int i = 0; i < count; i++) {
    bool repeats = false;
    for (int k = 0; k < kept; k++) repeats |= axes[k] == given[i];
    if (!repeats) axes[kept++] = given[i];
  }
  c2_moved(c, OXL_BUILD(c->b, c->rule->onnx, plain(c), oxl_build_ints(c->b, axes, kept)), false);
}

/* A negative place counts from one past the last element. */
static const oxl_value *places(c2_context *c, const oxl_value *x, const oxl_value *given) {
  oxl_builder *b = c->b;
  oxl_shape list = oxl_build_shape(b, given);
  if (list.rank != 1 || list.dims[0] < 0 || list.dims[0] > oxl_build_shape(b, x).rank)
    c2_fail(c, "'starts' and 'ends' must be lists, with at most one number for each axis");
  if (!c2_ok(c)) return NULL;
  int count = (int)list.dims[0];
  const oxl_tensor *known = oxl_build_elements(b, given->initializer);
  if (!known) {
    const oxl_value *past =
        OXL_BUILD(b, "Add", oxl_build_sizes(b, x, 0, count), oxl_build_scalar(b, OXL_I64, 1));
    return OXL_BUILD(b, "Where", OXL_BUILD(b, "Less", given, oxl_build_scalar(b, OXL_I64, 0)),
                     OXL_BUILD(b, "Add", given, past), given);
  }
  int64_t ints[OXL_MAX_RANK];
  for (int i = 0; i < count; i++) {
    int64_t place = oxl_tensor_int(known, i);
    ints[i] = place == -1 ? INT64_MAX : place + (place < 0);
  }
  return oxl_build_ints(b, ints, count);
}

static void slice(c2_context *c) {
  const oxl_value *x = plain(c), *starts = places(c, x, list_operand(c, 1, "starts"));
  c2_moved(c, OXL_BUILD(c->b, "Slice", x, starts, places(c, x, list_operand(c, 2, "ends"))), false);
}

static int joined_axis(c2_context *c, int rank) {
  return c2_axis(c, c2_int(c, "axis", c2_is_nhwc(c) ? -1 : 1), rank, false);
}

static void concat(c2_context *c) {
  oxl_builder *b = c->b;
  int count = c->op->inputs.count, rank = c2_shape(c, c->inputs).rank;
  bool stacks = c2_int(c, "add_axis", 0), turned = !stacks && c2_are_turned(c);
  int axis = joined_axis(c, rank + stacks);
  if (turned) axis = c2_turned_axis(axis, rank);
  const oxl_value **parts = (const oxl_value **)c2_alloc(c, (size_t)count, sizeof(oxl_value *));
  if (!parts) return;
  for (int i = 0; i < count; i++) {
    parts[i] = c2_input(c, i, turned);
    if (stacks) parts[i] = OXL_BUILD(b, "Unsqueeze", parts[i], OXL_BUILD_INTS(b, axis));
  }
  c2_result(c, oxl_build_concat(b, axis, (oxl_input_list){parts, count}), turned);
  if (c->op->outputs.count < 2) return;
  for (int i = 0; i < count; i++) parts[i] = oxl_build_sizes(b, parts[i], axis, axis + 1);
  c->outputs[1].value =
      oxl_build_cast(b, oxl_build_concat(b, 0, (oxl_input_list){parts, count}), OXL_I32);
}

static void split(c2_context *c) {
  oxl_builder *b = c->b;
  int count = c->op->outputs.count, axis = joined_axis(c, c2_shape(c, c->inputs).rank);
  const oxl_value **parts = (const oxl_value **)c2_alloc(c, (size_t)count, sizeof(oxl_value *));
  int64_t *ints = c2_alloc(c, (size_t)count, sizeof *ints);
  if (!parts || !ints) return;
  int listed = c2_ints(c, "split", ints, count);
  const oxl_value *sizes = c->op->inputs.count > 1 ? list_operand(c, 1, "split")
                           : listed > 0            ? oxl_build_ints(b, ints, listed)
                                                   : NULL;
  if (!sizes && c2_shape(c, c->inputs).dims[axis] % count > 0)
    c2_fail(c, "axis %d does not make %d equal parts", axis, count);
  oxl_build_many(
      b, "Split",
      OXL_ATTRS(OXL_WITH_INT("axis", axis), OXL_WITH_INT(sizes ? NULL : "num_outputs", count)),
      OXL_VALUES(c2_input(c, 0, false), sizes), parts, count);
  bool unstacks = c2_int(c, "add_axis", 0);
  for (int i = 0; i < count; i++)
    c->outputs[i].value =
        unstacks ? OXL_BUILD(b, "Squeeze", parts[i], OXL_BUILD_INTS(b, axis)) : parts[i];
}

const c2_rule c2_shape_rules[] = {{"Copy", identity, 1},
                                  {"Alias", identity, 1},
                                  {"StopGradient", identity, 1},
                                  {"EnsureCPUOutput", identity, 1},
                                  {"Dropout", dropout, 1},
                                  {"NCHW2NHWC", to_nhwc, 1},
                                  {"NHWC2NCHW", to_nchw, 1},
                                  {"Shape", shape_of, 1},
                                  {"Flatten", flatten, 1},
                                  {"Reshape", reshape, 1},
                                  {"Transpose", transpose, 1},
                                  {"Squeeze", change_rank, 1, "Squeeze"},
                                  {"ExpandDims", change_rank, 1, "Unsqueeze"},
                                  {"Slice", slice, 1},
                                  {"Concat", concat, 1},
                                  {"Int8Concat", concat, 1, NULL, C2_INT8},
                                  {"Split", split, 1, NULL, C2_ALL_RESULTS},
                                  {0}};
