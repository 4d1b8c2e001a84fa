/* Operators on pictures and volumes, which ONNX wants with their channels first. */
#include <inttypes.h>
#include <math.h>

#include "tools/tflite/translation.h"

enum { MOST_AXES = 3 };

/* Each list runs from the outermost axis of the picture inwards. */
typedef struct {
  int count;
  bool same; /* As many results as inputs, but for the stride. */
  int64_t kernel[MOST_AXES], strides[MOST_AXES], dilations[MOST_AXES], pads[2 * MOST_AXES];
} window;

/* Options have the width before the height, and any depth before both. */
static void read_steps(tfl_context *c, int first_field, int count, int64_t fallback,
                       int64_t *steps) {
  for (int i = 0; i < count; i++) {
    int field = first_field + (i < count - 2 ? i : 2 * count - 3 - i);
    steps[i] = first_field ? tfl_int_option(c, field, fallback) : 1;
    if (steps[i] >= 1) continue;
    (void)tfl_fail(c, "it has a stride, dilation or window of %" PRId64, steps[i]);
    steps[i] = 1;
  }
}

/* All such options start with the padding and the strides. Field 0 stands for no dilation. */
static window read_window(tfl_context *c, int count, int dilation_field) {
  window w = {count, !tfl_byte_option(c, 0)};
  read_steps(c, 1, count, 0, w.strides);
  read_steps(c, dilation_field, count, 1, w.dilations);
  return w;
}

static int64_t reach_of(const window *w, int i) { return (w->kernel[i] - 1) * w->dilations[i] + 1; }

static int64_t same_padding(const window *w, int i, int64_t size) {
  int64_t last_start = (size - 1) / w->strides[i] * w->strides[i];
  return w->same ? oxl_max(last_start + reach_of(w, i) - size, 0) : 0;
}

static bool all_are(const int64_t *items, int count, int64_t wanted) {
  for (int i = 0; i < count; i++)
    if (items[i] != wanted) return false;
  return true;
}

static oxl_attr list_unless(const char *name, const int64_t *items, int count, int64_t usual) {
  return OXL_WITH_INTS(all_are(items, count, usual) ? NULL : name, items, count);
}

/* A node that slides the window over its first input. */
static tfl_value slide(tfl_context *c, const char *op_type, window w, int64_t groups,
                       oxl_input_list inputs) {
  oxl_shape shape = oxl_build_shape(c->b, inputs.items[0]);
  bool automatic = false;
  for (int i = 0; i < w.count; i++) {
    int64_t size = shape.dims[2 + i], total = same_padding(&w, i, oxl_max(size, 1));
    automatic |= w.same && size < 0 && w.strides[i] > 1 && w.kernel[i] > 1;
    w.pads[i] += total / 2;
    w.pads[w.count + i] += total - total / 2;
  }
  return oxl_build_op(c->b, op_type,
                      OXL_ATTRS(OXL_WITH_INTS("kernel_shape", w.kernel, w.count),
                                list_unless("strides", w.strides, w.count, 1),
                                list_unless("dilations", w.dilations, w.count, 1),
                                automatic ? OXL_WITH_TEXT("auto_pad", "SAME_UPPER")
                                          : list_unless("pads", w.pads, 2 * w.count, 0),
                                OXL_WITH_INT(groups == 1 ? NULL : "group", groups)),
                      inputs);
}

/* ---- Convolutions ---- */

/* The orders that make ONNX's weights of TFLite's. */
static const tfl_order outputs_first = {4, {0, 3, 1, 2}}, last_first = {4, {3, 0, 1, 2}},
                       last_two_first = {5, {4, 3, 0, 1, 2}};

static bool take_kernel(tfl_context *c, window *w, const tfl_tensor *weights, tfl_order order,
                        oxl_shape *shape) {
  if (!tfl_has_rank(c, weights, order.rank, order.rank, shape)) return false;
  for (int i = 0; i < w->count; i++) {
    w->kernel[i] = shape->dims[tfl_axis_at(order, 2 + i)];
    if (w->kernel[i] < 1 || w->kernel[i] > INT32_MAX)
      return tfl_unsupported(c, "its kernel has no fixed size");
  }
  return true;
}

static bool scales_differ(tfl_context *c, const tfl_tensor *weights) {
  for (int64_t i = 1; i < oxl_shape_count(&weights->scaling->scales->shape); i++)
    if (tfl_scale(c, weights, i) != tfl_scale(c, weights, 0)) return true;
  return false;
}

static void convolve_into(tfl_context *c, tfl_tensor *result, tfl_tensor *x, window w,
                          tfl_order order, int activation) {
  tfl_tensor *weights = tfl_weights_for(c, x, tfl_in(c, 1));
  oxl_shape shape, kernel;
  if (!tfl_has_rank(c, x, order.rank, order.rank, &shape) ||
      !take_kernel(c, &w, weights, order, &kernel))
    return;
  int64_t channels = shape.dims[shape.rank - 1], each = kernel.dims[tfl_axis_at(order, 1)];
  bool depthwise = c->call.kind->variant;
  if (channels < 0 && depthwise) channels = kernel.dims[3] / oxl_max(tfl_int_option(c, 3, 1), 1);
  int64_t groups = channels > 0 && each > 0 ? oxl_max(channels / each, 1) : 1;
  tfl_order planes = tfl_channels_first(order.rank);
  tfl_value floats = tfl_real(c, x, planes), bias = tfl_bias(c, tfl_optional(c, 2), x, weights), y;
  tfl_rounded r = {0};
  if (tfl_is_dynamic_range(c, x, weights))
    r = tfl_round(c, floats, 1, depthwise || groups > 1 || scales_differ(c, weights));
  /* ConvInteger has one zero point for all samples, and runtimes are slow at it with groups. */
  if (r.bytes && (!r.zero || r.is_whole) && groups == 1 && weights->dtype == OXL_I8) {
    y = slide(c, "ConvInteger", w, 1, OXL_VALUES(r.bytes, tfl_stored(c, weights, order), r.zero));
    y = tfl_scale_sums(c, y, r, weights, 1);
    if (bias)
      y = NODE("Add", y,
               oxl_build_reshape(c->b, bias, &OXL_SHAPE(kernel.dims[tfl_axis_at(order, 0)], 1, 1)));
  } else {
    if (r.bytes) floats = tfl_rounded_floats(c, r);
    y = slide(c, "Conv", w, groups, OXL_VALUES(floats, tfl_real(c, weights, order), bias));
    if (c->options->reference_rounding) y = tfl_round_twice(c, y, x, weights, result);
  }
  tfl_fill_activated(c, result, y, planes, activation);
}

/* Converters spell a dilated convolution as SPACE_TO_BATCH_ND, a plain one and BATCH_TO_SPACE_ND.
 * So a tensor that is spread over the batch also knows what it would be in one piece. */
typedef struct tfl_spread {
  tfl_tensor *whole;
  int64_t blocks[2], pads[4]; /* The pads are still to be added to it. */
} tfl_spread;

static void set_spread(tfl_context *c, tfl_spread spread) {
  tfl_spread *kept = tfl_out(c, 0)->spread = tfl_alloc(c, 1, sizeof *kept);
  if (kept) *kept = spread;
}

static void convolve(tfl_context *c, window w, tfl_order order, int activation) {
  tfl_tensor *x = tfl_in(c, 0);
  convolve_into(c, tfl_out(c, 0), x, w, order, activation);
  if (!x->spread || w.same || !all_are(w.strides, 2, 1) || !all_are(w.dilations, 2, 1) ||
      tfl_is_dynamic_range(c, x, tfl_in(c, 1)))
    return;
  memcpy(w.dilations, x->spread->blocks, sizeof x->spread->blocks);
  memcpy(w.pads, x->spread->pads, sizeof x->spread->pads);
  tfl_tensor *whole = tfl_copy(c, tfl_out(c, 0));
  convolve_into(c, whole, x->spread->whole, w, order, activation);
  set_spread(c, (tfl_spread){whole, {w.dilations[0], w.dilations[1]}});
}

static void convolution(tfl_context *c) {
  convolve(c, read_window(c, 2, 4), outputs_first, tfl_byte_option(c, 3));
}

static void depthwise_convolution(tfl_context *c) {
  convolve(c, read_window(c, 2, 5), last_first, tfl_byte_option(c, 4));
}

static void convolution_3d(tfl_context *c) {
  convolve(c, read_window(c, 3, 5), last_two_first, tfl_byte_option(c, 4));
}

/* Cuts the wanted sizes out of all that a transposed convolution can reach. */
static tfl_value crop_at_run_time(tfl_context *c, const window *w, tfl_value y, tfl_value wanted) {
  int64_t axes[MOST_AXES], spare[MOST_AXES];
  for (int i = 0; i < w->count; i++) {
    axes[i] = 2 + i;
    spare[i] = w->strides[i] - 1;
  }
  tfl_value whole =
      NODE("Sub", oxl_build_sizes(c->b, y, 2, 2 + w->count), oxl_build_ints(c->b, spare, w->count));
  tfl_value excess = NODE("Max", NODE("Sub", whole, wanted), INTS(0));
  tfl_value begin = tfl_settled(c, NODE("Div", excess, INTS(2)));
  return NODE("Slice", y, begin, NODE("Add", begin, wanted), oxl_build_ints(c->b, axes, w->count));
}

/* `wanted` has the result's sizes, without its batch and channels. */
static void convolve_back(tfl_context *c, window w, tfl_tensor *x, tfl_tensor *bias,
                          tfl_value wanted, int activation) {
  tfl_order order = w.count == 2 ? last_first : last_two_first,
            planes = tfl_channels_first(order.rank);
  tfl_tensor *weights = tfl_weights_for(c, x, tfl_in(c, 1));
  oxl_shape shape, kernel;
  if (!tfl_has_rank(c, x, order.rank, order.rank, &shape) ||
      !take_kernel(c, &w, weights, order, &kernel))
    return;
  const oxl_dim *sizes = oxl_facts_of(c->b->facts, wanted)->elements;
  int64_t extra[MOST_AXES];
  bool fixed = sizes;
  for (int i = 0; fixed && i < w.count; i++) {
    oxl_symbols *symbols = (oxl_symbols *)oxl_facts_symbols(c->b->facts);
    /* Also for a picture of any size, the wanted one mostly differs from this by a number. */
    oxl_dim spread = oxl_dim_mul(symbols, shape.dims[1 + i], w.strides[i]);
    oxl_dim excess = oxl_dim_sub(
        symbols, oxl_dim_add(symbols, spread, reach_of(&w, i) - w.strides[i]), sizes[i]);
    fixed = oxl_dim_is_number(excess) && excess > -w.strides[i];
    w.pads[i] = w.same ? oxl_max(excess, 0) / 2 : 0;
    w.pads[w.count + i] = oxl_max(excess, 0) - w.pads[i];
    extra[i] = fixed ? oxl_max(-excess, 0) : 0;
  }
  for (int i = 0; !fixed && i < w.count; i++) {
    w.pads[i] = w.pads[w.count + i] = 0;
    extra[i] = w.strides[i] - 1;
  }
  tfl_value floats = tfl_real(c, x, planes);
  if (tfl_is_dynamic_range(c, x, weights))
    floats = tfl_rounded_floats(c, tfl_round(c, floats, 1, true));
  tfl_value y = NODE_WITH("ConvTranspose",
                          OXL_ATTRS(OXL_WITH_INTS("kernel_shape", w.kernel, w.count),
                                    list_unless("strides", w.strides, w.count, 1),
                                    list_unless("dilations", w.dilations, w.count, 1),
                                    list_unless("pads", w.pads, 2 * w.count, 0),
                                    list_unless("output_padding", extra, w.count, 0)),
                          floats, tfl_real(c, weights, order), tfl_bias(c, bias, x, weights));
  tfl_fill_activated(c, tfl_out(c, 0), fixed ? y : crop_at_run_time(c, &w, y, wanted), planes,
                     activation);
}

static void transposed_convolution(tfl_context *c) {
  int count = c->call.kind->variant;
  tfl_value wanted = tfl_items(c, tfl_list(c, tfl_in(c, 0)), (int64_t[]){1, 2, 3}, count);
  convolve_back(c, read_window(c, count, count == 3 ? 5 : 0), tfl_in(c, 2), tfl_optional(c, 3),
                wanted, tfl_byte_option(c, count + 1));
}

/* MediaPipe's. Its options are a C structure of int32: the padding (1 for same) and two strides. */
static void transposed_convolution_with_bias(tfl_context *c) {
  oxl_flatbuffer buffer = {tfl_custom_options(c)};
  oxl_flat_list words = {&buffer, 0, buffer.bytes.size / 4, 4};
  window w = {2, oxl_flat_int_at(words, 0) == 1,
              .strides = {oxl_flat_int_at(words, 2), oxl_flat_int_at(words, 1)},
              .dilations = {1, 1}};
  oxl_shape shape, kernel;
  if (w.strides[0] < 1 || w.strides[1] < 1) (void)tfl_fail(c, "it has no strides");
  if (!tfl_has_rank(c, tfl_in(c, 0), 4, 4, &shape) ||
      !take_kernel(c, &w, tfl_in(c, 1), last_first, &kernel))
    return;
  tfl_value sizes = oxl_build_sizes(c->b, tfl_stored(c, tfl_in(c, 0), tfl_channels_first(4)), 2, 4);
  sizes = NODE("Mul", sizes, oxl_build_ints(c->b, w.strides, 2));
  if (!w.same)
    sizes = NODE("Add", sizes, INTS(w.kernel[0] - w.strides[0], w.kernel[1] - w.strides[1]));
  convolve_back(c, w, tfl_in(c, 0), tfl_in(c, 2), sizes, TFL_LINEAR);
}

/* ---- Pooling and resizing ---- */

enum { AVERAGE, LARGEST, ROOT_MEAN_SQUARE };

static tfl_value planes_of(tfl_context *c, oxl_shape *shape) {
  tfl_has_rank(c, tfl_in(c, 0), 4, 4, shape);
  return tfl_real(c, tfl_in(c, 0), tfl_channels_first(4));
}

static tfl_value pooled(tfl_context *c, window w, const oxl_shape *shape, tfl_value x) {
  bool global = c->call.kind->variant != LARGEST;
  for (int i = 0; i < 2; i++)
    global &= w.kernel[i] == shape->dims[1 + i] && !same_padding(&w, i, w.kernel[i]);
  if (global) return NODE("GlobalAveragePool", x);
  return slide(c, c->call.kind->variant == LARGEST ? "MaxPool" : "AveragePool", w, 1,
               OXL_VALUES(x));
}

/* TFLite averages the bytes themselves and rounds a half away from 0, where ONNX rounds to even.
 * Halves are common here. Going in with a scale that is a hair larger decides them TFLite's way. */
static tfl_value average_of_bytes(tfl_context *c, window w, const oxl_shape *shape) {
  tfl_order planes = tfl_channels_first(4);
  tfl_tensor *x = tfl_in(c, 0);
  double scale = tfl_scale(c, x, 0);
  double hair = fmin(0x1p-16, 0x1p-10 / (double)(w.kernel[0] * w.kernel[1]));
  tfl_value bytes = tfl_stored(c, x, planes), zero = SCALAR(bytes, 0);
  tfl_value y = pooled(
      c, w, shape,
      NODE("DequantizeLinear", bytes, oxl_build_scalar(c->b, OXL_F32, scale * (1 + hair)), zero));
  return NODE("QuantizeLinear", y, SCALAR(y, scale), zero);
}

static void pool(tfl_context *c) {
  enum { KERNEL = 3, ACTIVATION = 5 };
  window w = read_window(c, 2, 0);
  read_steps(c, KERNEL, 2, 0, w.kernel);
  oxl_shape shape;
  tfl_value x = planes_of(c, &shape), y;
  const tfl_tensor *given = tfl_in(c, 0);
  int kind = c->call.kind->variant;
  if (kind == ROOT_MEAN_SQUARE)
    y = NODE("Sqrt", pooled(c, w, &shape, NODE("Mul", x, x)));
  else if (kind == AVERAGE && given->is_quantized && oxl_dtype_bits(given->dtype) == 8)
    y = average_of_bytes(c, w, &shape);
  else
    y = pooled(c, w, &shape, x);
  tfl_fill_activated(c, tfl_out(c, 0), y, tfl_channels_first(4), tfl_byte_option(c, ACTIVATION));
}

/* The pixels that TFLite takes along one axis, with its own rounding in float32. */
static tfl_value nearest_pixels(tfl_context *c, tfl_value from, tfl_value to, bool corners,
                                bool centers) {
  tfl_value last = NODE("Sub", from, INTS(1));
  tfl_value span = corners ? NODE("Max", NODE("Sub", to, INTS(1)), INTS(1)) : to;
  tfl_value scale = NODE("Div", oxl_build_cast(c->b, corners ? last : from, OXL_F32),
                         oxl_build_cast(c->b, span, OXL_F32));
  tfl_value at = oxl_build_cast(c->b, tfl_count_up(c, to), OXL_F32);
  at = NODE("Mul", centers ? NODE("Add", at, SCALAR(at, 0.5)) : at, scale);
  if (corners) at = NODE("Add", at, SCALAR(at, 0.5));
  return NODE("Min", oxl_build_cast(c->b, at, OXL_I64), last);
}

static void resize(tfl_context *c) {
  bool linear = c->call.kind->variant;
  bool corners = tfl_byte_option(c, linear ? 2 : 0), centers = tfl_byte_option(c, linear ? 3 : 1);
  oxl_shape shape;
  tfl_value x = planes_of(c, &shape), wanted = tfl_list(c, tfl_in(c, 1));
  tfl_order planes = tfl_channels_first(4);
  const oxl_dim *sizes = oxl_facts_of(c->b->facts, wanted)->elements;
  if (oxl_build_shape(c->b, wanted).dims[0] != 2)
    (void)tfl_fail(c, "it needs a height and a width");
  if (!tfl_ok(c)) return;
  float scales[] = {1, 1, 0, 0};
  oxl_symbols *symbols = (oxl_symbols *)oxl_facts_symbols(c->b->facts);
  for (int i = 0; sizes && i < 2; i++)
    for (int factor = 1; factor <= 64; factor++)
      if (oxl_dim_mul(symbols, shape.dims[1 + i], factor) == sizes[i])
        scales[2 + i] = (float)factor;
  bool whole = scales[2] > 0 && scales[3] > 0;
  if (!linear &&
      (corners || !whole)) { /* Runtimes round differently where a pixel is a close call. */
    x = tfl_stored(c, tfl_in(c, 0), planes);
    for (int i = 0; i < 2; i++)
      x = NODE_WITH("Gather", AXIS(2 + i), x,
                    nearest_pixels(c, tfl_size(c, x, 2 + i), ITEMS(wanted, i), corners, centers));
    tfl_give(c, x, planes);
    return;
  }
  const char *mode = corners ? "align_corners" : centers && linear ? "half_pixel" : "asymmetric";
  tfl_value factors =
      whole ? oxl_build_constant(
                  c->b, oxl_build_text(c->b, "%s/scales", c->b->scope),
                  oxl_patch_weight(&c->b->patch, &(oxl_tensor){OXL_F32, OXL_SHAPE(4), scales}))
            : NULL;
  tfl_value all = whole ? NULL : tfl_settled(c, JOIN(oxl_build_sizes(c->b, x, 0, 2), wanted));
  tfl_give(c,
           NODE_WITH("Resize",
                     OXL_ATTRS(OXL_WITH_TEXT("mode", linear ? "linear" : "nearest"),
                               OXL_WITH_TEXT("coordinate_transformation_mode", mode),
                               OXL_WITH_TEXT(linear ? NULL : "nearest_mode", "floor")),
                     x, NULL, factors, all),
           planes);
}

static void local_normalization(tfl_context *c) {
  enum { RADIUS, BIAS, ALPHA, BETA };
  oxl_shape shape;
  tfl_value x = planes_of(c, &shape);
  int64_t size = 2 * tfl_int_option(c, RADIUS, 0) + 1;
  oxl_flat_table o = c->call.options;
  tfl_give(c,
           NODE_WITH("LRN",
                     OXL_ATTRS(OXL_WITH_INT("size", size),
                               OXL_WITH_FLOAT("bias", oxl_flat_float(o, BIAS)),
                               OXL_WITH_FLOAT("alpha", oxl_flat_float(o, ALPHA) * (float)size),
                               OXL_WITH_FLOAT("beta", oxl_flat_float(o, BETA))),
                     x),
           tfl_channels_first(4));
}

/* ---- Blocks of pixels ---- */

static void depth_and_space(tfl_context *c) {
  oxl_shape shape;
  tfl_value x = planes_of(c, &shape);
  tfl_give(c,
           NODE_WITH(c->call.kind->op_type,
                     OXL_ATTRS(OXL_WITH_INT("blocksize", tfl_int_option(c, 0, 0))), x),
           tfl_channels_first(4));
}

/* A line is taken as a picture of width 1. */
typedef struct {
  tfl_tensor *x;
  bool is_line;
  int64_t sizes[2];
  tfl_value high, wide;    /* The same sizes. */
  tfl_value before, after; /* What is padded or cropped. */
} blocks;

static blocks read_blocks(tfl_context *c) {
  blocks b = {tfl_movable(c, tfl_in(c, 0)), .sizes = {1, 1}};
  int count = tfl_constant_list(c, 1, "block sizes", b.sizes, 2);
  if (!count || oxl_min(b.sizes[0], b.sizes[1]) < 1 || oxl_max(b.sizes[0], b.sizes[1]) > INT32_MAX)
    (void)tfl_fail(c, "its block sizes are out of range");
  tfl_has_rank(c, b.x, 2 + count, 2 + count, &(oxl_shape){0});
  tfl_value edges = tfl_list(c, tfl_in(c, 2));
  b.is_line = count == 1;
  if (b.is_line) b.x = tfl_with_axis(c, b.x, 2);
  if (b.is_line) edges = JOIN(edges, INTS(0, 0));
  b.high = INTS(b.sizes[0]);
  b.wide = INTS(b.sizes[1]);
  b.before = ITEMS(edges, 0, 2);
  b.after = ITEMS(edges, 1, 3);
  return b;
}

static void give_blocks(tfl_context *c, const blocks *b, tfl_value y) {
  tfl_tensor *result = tfl_holding(c, b->x, y, tfl_channels_first(4));
  tfl_adopt(c, tfl_out(c, 0), tfl_without_axes(c, result, b->is_line ? 1U << 2 : 0));
}

static void space_to_batch(tfl_context *c) {
  blocks b = read_blocks(c);
  tfl_value y =
      tfl_pad(c, b.x, tfl_channels_first(4), JOIN(INTS(0, 0), b.before, INTS(0, 0), b.after), NULL);
  tfl_spread spread = {b.x, {b.sizes[0], b.sizes[1]}};
  if (tfl_known(c, JOIN(b.before, b.after), spread.pads, 4) != 4)
    spread.whole = tfl_holding(c, b.x, y, tfl_channels_first(4));
  tfl_value channels = tfl_size(c, y, 1);
  tfl_value height = NODE("Div", tfl_size(c, y, 2), b.high),
            width = NODE("Div", tfl_size(c, y, 3), b.wide);
  y = tfl_reshape(c, y, JOIN(INTS(-1), channels, height, b.high, width, b.wide));
  y = oxl_build_transpose(c->b, y, (int64_t[]){3, 5, 0, 1, 2, 4});
  give_blocks(c, &b, tfl_reshape(c, y, JOIN(INTS(-1), channels, height, width)));
  if (!b.is_line) set_spread(c, spread);
}

static void batch_to_space(tfl_context *c) {
  blocks b = read_blocks(c);
  const tfl_spread *spread = b.x->spread;
  bool is_at_hand =
      spread && !memcmp(spread->blocks, b.sizes, sizeof b.sizes) && all_are(spread->pads, 4, 0);
  tfl_value y = tfl_stored(c, is_at_hand ? spread->whole : b.x, tfl_channels_first(4));
  if (!is_at_hand) {
    tfl_value sizes = NODE("Mul", oxl_build_sizes(c->b, y, 1, 4), JOIN(INTS(1), b.high, b.wide));
    y = tfl_reshape(c, y, JOIN(b.high, b.wide, INTS(-1), oxl_build_sizes(c->b, y, 1, 4)));
    y = oxl_build_transpose(c->b, y, (int64_t[]){2, 3, 4, 0, 5, 1});
    y = tfl_reshape(c, y, JOIN(INTS(-1), sizes));
  }
  int64_t crops[4];
  if (tfl_known(c, JOIN(b.before, b.after), crops, 4) != 4 || !all_are(crops, 4, 0))
    y = NODE("Slice", y, b.before,
             tfl_settled(c, NODE("Sub", oxl_build_sizes(c->b, y, 2, 4), b.after)), INTS(2, 3));
  give_blocks(c, &b, y);
}

const tfl_operator tfl_spatial[] = {
    {"CONV_2D", convolution, .flags = TFL_PLANAR},
    {"DEPTHWISE_CONV_2D", depthwise_convolution, NULL, true, TFL_PLANAR},
    {"CONV_3D", convolution_3d},
    {"TRANSPOSE_CONV", transposed_convolution, NULL, 2, TFL_PLANAR},
    {"CONV_3D_TRANSPOSE", transposed_convolution, NULL, 3},
    {"custom Convolution2DTransposeBias", transposed_convolution_with_bias, .flags = TFL_PLANAR},
    {"AVERAGE_POOL_2D", pool, NULL, AVERAGE, TFL_PLANAR},
    {"MAX_POOL_2D", pool, NULL, LARGEST, TFL_PLANAR},
    {"L2_POOL_2D", pool, NULL, ROOT_MEAN_SQUARE, TFL_PLANAR},
    {"RESIZE_BILINEAR", resize, NULL, true, TFL_PLANAR},
    {"RESIZE_NEAREST_NEIGHBOR", resize, NULL, false, TFL_PLANAR},
    {"LOCAL_RESPONSE_NORMALIZATION", local_normalization, .flags = TFL_PLANAR},
    {"DEPTH_TO_SPACE", depth_and_space, "DepthToSpace", .flags = TFL_PLANAR},
    {"SPACE_TO_DEPTH", depth_and_space, "SpaceToDepth", .flags = TFL_PLANAR},
    {"SPACE_TO_BATCH_ND", space_to_batch, .flags = TFL_PLANAR},
    {"BATCH_TO_SPACE_ND", batch_to_space, .flags = TFL_PLANAR},
    {0},
};
