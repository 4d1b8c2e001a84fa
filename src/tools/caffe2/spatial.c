/* The operators that know of channels: convolutions, pools and normalizations. */
#include <inttypes.h>
#include <stdio.h>

#include "tools/caffe2/translation.h"

enum { EXPLICIT, VALID, SAME, CAFFE_POOLING };
enum { LARGEST_WINDOW = 1 << 30 };

typedef struct {
  bool nhwc;
  const oxl_value *x; /* With its channels first. */
  oxl_shape shape;
  int axes;
  int64_t kernel[OXL_MAX_RANK], strides[OXL_MAX_RANK], dilations[OXL_MAX_RANK];
  int64_t pads[2 * OXL_MAX_RANK];
} window;

static window open_window(c2_context *c) {
  window w = {c2_is_nhwc(c)};
  w.x = c2_input(c, 0, w.nhwc);
  w.shape = oxl_build_shape(c->b, w.x);
  if (w.shape.rank < 3) c2_fail(c, "its input has %d axes, but needs at least 3", w.shape.rank);
  w.axes = c2_ok(c) ? w.shape.rank - 2 : 0;
  return w;
}

/* NAME, or NAME_SIDE for each letter of `sides`, or the list NAMEs. */
static void read_each(c2_context *c, const char *name, const char *sides, int count,
                      int64_t fallback, int64_t least, int64_t *numbers) {
  char spelt[32];
  int64_t all = c2_int(c, name, fallback);
  for (int i = 0; i < count; i++) {
    snprintf(spelt, sizeof spelt, "%s_%c", name, sides[(size_t)i % strlen(sides)]);
    bool has_sides = (size_t)count == strlen(sides) && !c2_find_arg(c->op, name);
    numbers[i] = has_sides ? c2_int(c, spelt, all) : all;
  }
  snprintf(spelt, sizeof spelt, "%ss", name);
  int listed = c2_find_arg(c->op, name) ? 0 : c2_ints(c, spelt, numbers, count);
  if (listed > 0 && listed != count)
    c2_fail(c, "'%s' has %d numbers, but this input needs %d", spelt, listed, count);
  for (int i = 0; i < count; i++)
    if (numbers[i] < least || numbers[i] > LARGEST_WINDOW)
      c2_fail(c, "'%s' cannot be %" PRId64, name, numbers[i]);
}

static int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b > 0); }

static void pad_by_legacy(c2_context *c, window *w, int64_t mode) {
  for (int i = 0; c2_ok(c) && i < w->axes; i++) {
    int64_t size = w->shape.dims[i + 2], stride = w->strides[i];
    int64_t *head = &w->pads[i], *tail = &w->pads[w->axes + i];
    int64_t reach = (w->kernel[i] - 1) * w->dilations[i] + 1;
    if (size < 0) {
      oxl_build_fail(c->b, OXL_UNSUPPORTED, "'legacy_pad' needs sizes that are known before a run");
    } else if (mode == SAME) {
      int64_t total = oxl_max(0, (divide_up(size, stride) - 1) * stride + reach - size);
      *head = total / 2;
      *tail = total - *head;
    } else {
      int64_t last = divide_up(size + 2 * *head - reach, stride);
      if (*head && last * stride >= size + *head) last--;
      *tail = oxl_max(0, last * stride + reach - size - *head);
    }
  }
}

/* `weights` is NULL for a pool. */
static void read_window(c2_context *c, window *w, const oxl_value *weights, bool is_transposed) {
  read_each(c, "kernel", "hw", w->axes, 0, 0, w->kernel);
  read_each(c, "stride", "hw", w->axes, 1, 1, w->strides);
  read_each(c, "dilation", "hw", w->axes, 1, 1, w->dilations);
  read_each(c, "pad", "tlbr", 2 * w->axes, 0, 0, w->pads);
  oxl_shape filter = weights ? oxl_build_shape(c->b, weights) : (oxl_shape){0};
  if (weights && filter.rank != w->shape.rank)
    c2_fail(c, "its input has %d axes, but its weights have %d", w->shape.rank, filter.rank);
  for (int i = 0; c2_ok(c) && i < w->axes; i++) {
    if (!w->kernel[i] && weights) w->kernel[i] = filter.dims[i + 2];
    if (w->kernel[i] < 1 || w->kernel[i] > LARGEST_WINDOW) c2_fail(c, "it needs a 'kernel'");
    if (!weights && w->dilations[i] != 1) c2_fail(c, "a pool cannot have a dilation");
  }
  int64_t mode = c2_int(c, "legacy_pad", EXPLICIT);
  if (mode < EXPLICIT || mode > (is_transposed ? SAME : CAFFE_POOLING))
    c2_fail(c, "'legacy_pad' cannot be %" PRId64, mode);
  if (mode == VALID || mode == SAME) memset(w->pads, 0, sizeof w->pads);
  if (mode >= SAME && !is_transposed) pad_by_legacy(c, w, mode);
}

/* Nothing, if all are as ONNX has them by default. */
static oxl_attr unless_all(const char *name, const int64_t *numbers, int count, int64_t usual) {
  for (int i = 0; i < count; i++)
    if (numbers[i] != usual) return OXL_WITH_INTS(name, numbers, count);
  return (oxl_attr){0};
}

#define WINDOW_ATTRS(w)                                    \
  OXL_WITH_INTS("kernel_shape", (w).kernel, (w).axes),     \
      unless_all("strides", (w).strides, (w).axes, 1),     \
      unless_all("dilations", (w).dilations, (w).axes, 1), \
      unless_all("pads", (w).pads, 2 * (w).axes, 0)

static void convolution(c2_context *c) {
  bool is_transposed = !strcmp(c->rule->onnx, "ConvTranspose");
  window w = open_window(c);
  const oxl_value *weights = c2_input_like(c, 1, w.nhwc, w.x);
  const oxl_value *bias = c2_input_like(c, 2, false, w.x);
  int64_t group = c2_int(c, "group", 1), extra[OXL_MAX_RANK] = {0};
  read_window(c, &w, weights, is_transposed);
  if (is_transposed) read_each(c, "adj", "hw", w.axes, 0, 0, extra);
  c2_result(
      c,
      oxl_build_op(c->b, c->rule->onnx,
                   OXL_ATTRS(WINDOW_ATTRS(w), OXL_WITH_INT(group != 1 ? "group" : NULL, group),
                             unless_all("output_padding", extra, w.axes, 0)),
                   OXL_VALUES(w.x, weights, bias)),
      w.nhwc);
}

static void pool(c2_context *c) {
  bool is_average = !strcmp(c->rule->onnx, "AveragePool");
  window w = open_window(c);
  if (c2_int(c, "global_pooling", 0)) {
    c2_result(c, OXL_BUILD(c->b, is_average ? "GlobalAveragePool" : "GlobalMaxPool", w.x), w.nhwc);
    return;
  }
  read_window(c, &w, NULL, false);
  bool counts_pads = is_average && c2_int(c, "count_include_pad", 0);
  c2_result(c,
            oxl_build_op(c->b, c->rule->onnx,
                         OXL_ATTRS(WINDOW_ATTRS(w),
                                   OXL_WITH_INT(counts_pads ? "count_include_pad" : NULL, 1)),
                         OXL_VALUES(w.x)),
            w.nhwc);
}

static void batch_norm(c2_context *c) {
  bool nhwc = c2_is_nhwc(c);
  const oxl_value *x = c2_input(c, 0, nhwc), *inputs[5] = {x};
  for (int i = 1; i < 5; i++) inputs[i] = c2_input_like(c, i, false, x);
  if (c->op->outputs.count > 1 && !c2_int(c, "is_test", 0))
    oxl_build_fail(c->b, OXL_UNSUPPORTED,
                   "it is set up for training; export the net with is_test=1");
  c2_result(c,
            oxl_build_op(c->b, "BatchNormalization",
                         OXL_ATTRS(OXL_WITH_FLOAT("epsilon", c2_float(c, "epsilon", 1e-5f))),
                         (oxl_input_list){inputs, 5}),
            nhwc);
}

/* What LRN divides by, before the power: a sum over neighbouring channels. */
static const oxl_value *lrn_scale(c2_context *c, const oxl_value *x, int64_t size, float alpha,
                                  float bias) {
  oxl_builder *b = c->b;
  oxl_dtype dtype = oxl_build_dtype(b, x);
  const oxl_value *second = OXL_BUILD_INTS(b, 1);
  const oxl_value *means = oxl_build_op(
      b, "AveragePool",
      OXL_ATTRS(OXL_WITH_INTS("kernel_shape", ((int64_t[]){size, 1, 1}), 3),
                OXL_WITH_INTS("pads", ((int64_t[]){size / 2, 0, 0, size / 2, 0, 0}), 6),
                OXL_WITH_INT("count_include_pad", 1)),
      OXL_VALUES(OXL_BUILD(b, "Unsqueeze", OXL_BUILD(b, "Mul", x, x), second)));
  means = OXL_BUILD(b, "Squeeze", means, second);
  return OXL_BUILD(b, "Add", OXL_BUILD(b, "Mul", means, oxl_build_scalar(b, dtype, alpha)),
                   oxl_build_scalar(b, dtype, bias));
}

static void local_response_norm(c2_context *c) {
  window w = open_window(c);
  int64_t size = c2_int(c, "size", 0);
  float alpha = c2_float(c, "alpha", 0), beta = c2_float(c, "beta", 0),
        bias = c2_float(c, "bias", 1);
  if (size < 1 || size > LARGEST_WINDOW || size % 2 == 0) c2_fail(c, "'size' must be odd");
  if (!(alpha > 0 && beta > 0)) c2_fail(c, "'alpha' and 'beta' must be above 0");
  c2_result(c,
            oxl_build_op(c->b, "LRN",
                         OXL_ATTRS(OXL_WITH_INT("size", size), OXL_WITH_FLOAT("alpha", alpha),
                                   OXL_WITH_FLOAT("beta", beta), OXL_WITH_FLOAT("bias", bias)),
                         OXL_VALUES(w.x)),
            w.nhwc);
  if (c->op->outputs.count > 1 && w.axes == 2)
    c->outputs[1] = (c2_blob){lrn_scale(c, w.x, size, alpha, bias), w.nhwc};
}

static void channel_shuffle(c2_context *c) {
  oxl_builder *b = c->b;
  bool nhwc = c2_is_nhwc(c);
  const oxl_value *x = c2_stored(c, c->inputs, nhwc);
  oxl_shape shape = oxl_build_shape(b, x), split = shape;
  int64_t group = c2_int(c, "group", 1), perm[OXL_MAX_RANK];
  if (shape.rank < 2 || shape.rank == OXL_MAX_RANK || group < 1 || shape.dims[1] < 0 ||
      shape.dims[1] % group)
    c2_fail(c, "the channels of %s do not make %" PRId64 " groups", oxl_shape_label(&shape).text,
            group);
  if (!c2_ok(c)) return;
  split.rank++;
  for (int i = 0; i < split.rank; i++) {
    perm[i] = i == 1 || i == 2 ? 3 - i : i;
    if (i) split.dims[i] = i == 1 ? group : i == 2 ? shape.dims[1] / group : shape.dims[i - 1];
  }
  x = oxl_build_transpose(b, oxl_build_reshape(b, x, &split), perm);
  c2_moved(c, oxl_build_reshape(b, x, &shape), nhwc);
}

static void prelu(c2_context *c) {
  bool nhwc = c2_is_nhwc(c);
  const oxl_value *x = c2_input(c, 0, nhwc), *slope = c2_input_like(c, 1, false, x);
  oxl_shape shape = oxl_build_shape(c->b, slope);
  shape.dims[0] = oxl_shape_is_numeric(&shape) ? oxl_shape_count(&shape) : -1;
  shape.rank = (int)oxl_max(oxl_build_shape(c->b, x).rank - 1, 1);
  for (int i = 1; i < shape.rank; i++) shape.dims[i] = 1;
  c2_result(c, OXL_BUILD(c->b, "PRelu", x, oxl_build_reshape(c->b, slope, &shape)), nhwc);
}

const c2_rule c2_spatial_rules[] = {{"Conv", convolution, 2, "Conv"},
                                    {"Conv1D", convolution, 2, "Conv"},
                                    {"Conv2D", convolution, 2, "Conv"},
                                    {"Conv3D", convolution, 2, "Conv"},
                                    {"ConvRelu", convolution, 2, "Conv", C2_RELU},
                                    {"Int8Conv", convolution, 2, "Conv", C2_INT8},
                                    {"Int8ConvRelu", convolution, 2, "Conv", C2_INT8 | C2_RELU},
                                    {"ConvTranspose", convolution, 2, "ConvTranspose"},
                                    {"MaxPool", pool, 1, "MaxPool"},
                                    {"MaxPool1D", pool, 1, "MaxPool"},
                                    {"MaxPool2D", pool, 1, "MaxPool"},
                                    {"MaxPool3D", pool, 1, "MaxPool"},
                                    {"Int8MaxPool", pool, 1, "MaxPool", C2_INT8 | C2_KEEPS_SCALE},
                                    {"AveragePool", pool, 1, "AveragePool"},
                                    {"AveragePool1D", pool, 1, "AveragePool"},
                                    {"AveragePool2D", pool, 1, "AveragePool"},
                                    {"AveragePool3D", pool, 1, "AveragePool"},
                                    {"Int8AveragePool", pool, 1, "AveragePool", C2_INT8},
                                    {"SpatialBN", batch_norm, 5},
                                    {"LRN", local_response_norm, 1},
                                    {"ChannelShuffle", channel_shuffle, 1},
                                    {"Int8ChannelShuffle", channel_shuffle, 1},
                                    {"PRelu", prelu, 2},
                                    {0}};
