/* Products and convolutions of bytes. */
#include <string.h>

#include "kernels/integer_gemm.h"
#include "kernels/quantized.h"
#include "lower/products.h"
#include "ops/formula.h"
#include "ops/quantized.h"

enum { QUAD = 4, SIGN = 0x80, WIDENED_BYTES = 12 << 10 };

/* The kernel's A is unsigned. Adding 128 to signed bytes and to their zero point changes nothing.
 */
static oxl_view make_unsigned(oxl_lowering *l, oxl_view x) {
  double value;
  if (x.dtype == OXL_U8) return x;
  if (oxl_known_scalar(l, &x, &value))
    return oxl_broadcast(oxl_scalar(l, OXL_U8, value + SIGN), &x.shape);
  oxl_force(l, &x);
  x.dtype = OXL_U8;
  return oxl_binary(l, OXL_XOR, x, oxl_scalar(l, OXL_U8, SIGN));
}

static oxl_view unsigned_zero(oxl_lowering *l, oxl_view zero, oxl_dtype dtype) {
  if (!oxl_is_present(&zero)) zero = oxl_scalar(l, dtype, 0);
  zero.shape.rank = 0;
  return make_unsigned(l, zero);
}

/* Lengthens the last axis to whole quads. The zero point adds nothing to any sum. */
static oxl_view fill_quads(oxl_lowering *l, oxl_view x, oxl_view zero) {
  oxl_shape shape = x.shape;
  int64_t *length = &shape.dims[shape.rank - 1], before[OXL_MAX_RANK] = {0};
  if (*length % QUAD == 0) return x;
  *length = oxl_round_up(*length, QUAD);
  oxl_view room = oxl_allocate(l, x.dtype, shape);
  oxl_pad_into(l, room, x, before, zero);
  return room;
}

/* b is [batch axes, runs, bytes of a run, N]. Its columns are packed so many times over. */
static oxl_view pack_quads(oxl_lowering *l, oxl_view b, int64_t width, int64_t times) {
  int rank = b.shape.rank - 3;
  const int64_t *dims = b.shape.dims + rank, *strides = b.strides + rank;
  oxl_pack_quads_params p = {rank,
                             .runs = dims[0],
                             .run_stride = strides[0],
                             .run = dims[1],
                             .k_stride = strides[1],
                             .n = dims[2] * times,
                             .n_stride = strides[2],
                             .width = width,
                             .lanes = oxl_isa_lanes(l->target.isa),
                             .period = dims[2],
                             .flip = b.dtype == OXL_U8 ? SIGN : 0};
  memcpy(p.batch_dims, b.shape.dims, (size_t)rank * sizeof(int64_t));
  memcpy(p.batch_strides, b.strides, (size_t)rank * sizeof(int64_t));
  int64_t rows = p.runs * oxl_ceil_div(p.run, QUAD) + 1;
  p.panels = oxl_split_work(l, oxl_shape_span(&b.shape, 0, rank) * oxl_ceil_div(p.n, width),
                            rows * width * QUAD);
  oxl_view operands[] = {{OXL_I32, .shape = b.shape}, b};
  operands[0].shape.rank = rank + 1;
  operands[0].shape.dims[rank] = rows * oxl_round_up(p.n, oxl_isa_lanes(l->target.isa));
  return oxl_derive(
      l, (oxl_call){&oxl_kernel_pack_quads, &p, sizeof p, operands, 2, oxl_split_tasks(p.panels)});
}

static bool is_single(const oxl_view *x) { return oxl_shape_count(&x->shape) == 1; }

bool oxl_is_centred(oxl_lowering *l, oxl_view zero, oxl_dtype dtype) {
  if (!oxl_is_present(&zero)) return dtype == OXL_I8;
  const uint8_t *bytes = oxl_buffer_of(l, &zero)->data;
  for (int64_t i = 0, count = oxl_shape_count(&zero.shape); bytes && i < count; i++)
    if (bytes[zero.offset + i] != (dtype == OXL_U8 ? SIGN : 0)) return false;
  return bytes != NULL;
}

/* `operands` comes with A, its offsets and B. */
static oxl_view defer_product(oxl_lowering *l, oxl_view result, oxl_anchor anchor,
                              oxl_integer_gemm_params *p, oxl_view *operands,
                              const oxl_integer_terms *terms, oxl_dtype b_type, int64_t row_bytes) {
  operands[OXL_INTEGER_A_ZERO] = terms->a_zero;
  operands[OXL_INTEGER_B_ZERO] = oxl_dense(l, terms->b_zero);
  operands[OXL_INTEGER_BIAS] = oxl_dense(l, terms->bias);
  operands[OXL_INTEGER_SCALE] = oxl_dense(l, terms->scale);
  operands[OXL_INTEGER_Y_ZERO] = terms->y_zero;
  oxl_note_right_operand(&p->gemm, &operands[OXL_INTEGER_B]);
  p->b_flip = b_type == OXL_U8 ? SIGN : 0;
  p->b_is_centred = oxl_is_centred(l, operands[OXL_INTEGER_B_ZERO], b_type);
  p->b_zero_per_column = !is_single(&terms->b_zero);
  p->scale_per_column = !is_single(&terms->scale);
  anchor.kernel = &oxl_kernel_integer_gemm;
  anchor.params_size = sizeof *p;
  if (!oxl_isa_has_quad_dot(l->target.isa) && !p->depthwise) {
    int64_t fitting = oxl_min(OXL_GEMM_MAX_TASK_ROWS, WIDENED_BYTES / (8 * p->gemm.k + 1) + 1);
    p->widened_rows = oxl_min(p->gemm.rows.count, oxl_round_up(fitting, OXL_GEMM_ROW_MULTIPLE));
  }
  anchor.own_scratch = oxl_integer_own_scratch(p);
  anchor.operand_count = OXL_INTEGER_OWN_OPERANDS;
  anchor.formula_only = true;
  anchor.casts = result.dtype == OXL_I32;
  return oxl_defer_gemm(l, result, anchor, &p->gemm, operands, row_bytes / QUAD);
}

static oxl_dtype result_type(const oxl_integer_terms *terms) {
  if (!oxl_is_present(&terms->scale)) return OXL_I32;
  return oxl_is_present(&terms->y_zero) ? terms->y_zero.dtype : OXL_F32;
}

static bool is_known_float(const oxl_lowering *l, const oxl_view *x, double *value) {
  return x->dtype == OXL_F32 && is_single(x) && oxl_known_scalar(l, x, value);
}

oxl_view oxl_rescaling(oxl_lowering *l, oxl_view a_scale, oxl_view b_scale, oxl_view y_scale) {
  const char *known = oxl_buffer_of(l, &b_scale)->data;
  double a, y;
  if (!known || b_scale.dtype != OXL_F32 || !oxl_is_dense(&b_scale) ||
      !is_known_float(l, &a_scale, &a) || !is_known_float(l, &y_scale, &y))
    return oxl_div(l, oxl_mul(l, oxl_widen(l, a_scale), oxl_widen(l, b_scale)),
                   oxl_widen(l, y_scale));
  /* As a step, this would take a small layer a quarter of its time. */
  size_t count = (size_t)oxl_shape_count(&b_scale.shape);
  float *scales = oxl_lowering_alloc(l, count, sizeof *scales);
  if (!scales) return b_scale;
  memcpy(scales, known + (size_t)b_scale.offset * sizeof *scales, count * sizeof *scales);
  for (size_t i = 0; i < count; i++) scales[i] = (float)a * scales[i] / (float)y;
  return oxl_region_view(l, OXL_F32, &b_scale.shape, scales);
}

/* ---- Matrices ---- */

static bool varies_only_by_column(const oxl_view *x) {
  return !x->shape.rank || oxl_shape_count(&x->shape) == x->shape.dims[x->shape.rank - 1];
}

/* Ones to multiply by, which sums the other operand along K. */
static oxl_view ones(oxl_lowering *l, oxl_dtype dtype, oxl_shape shape) {
  return oxl_broadcast(oxl_scalar(l, dtype, 1), &shape);
}

/* Takes one term that the kernel cannot apply out of the product, and applies it afterwards. */
static oxl_view multiply_by_parts(oxl_lowering *l, oxl_view a, oxl_view b, oxl_integer_terms all) {
  int64_t k = a.shape.dims[a.shape.rank - 1];
  oxl_integer_terms rest = {all.a_zero, all.b_zero, all.bias};
  if (result_type(&all) == OXL_F32) {
    rest.bias = (oxl_view){0};
    oxl_view y = oxl_mul(l, oxl_cast(l, oxl_integer_matmul(l, a, b, rest), OXL_F32), all.scale);
    return oxl_is_present(&all.bias) ? oxl_add(l, y, all.bias) : y;
  }
  if (oxl_is_present(&all.scale)) {
    oxl_view sums = oxl_cast(l, oxl_integer_matmul(l, a, b, rest), OXL_F32);
    return oxl_round_steps(l, oxl_mul(l, sums, all.scale), all.y_zero, all.y_zero.dtype);
  }
  if (oxl_is_present(&all.bias)) {
    rest.bias = (oxl_view){0};
    return oxl_add(l, oxl_integer_matmul(l, a, b, rest), all.bias);
  }
  bool by_row = !is_single(&all.a_zero);
  *(by_row ? &rest.a_zero : &rest.b_zero) = (oxl_view){0};
  oxl_view sums = by_row ? oxl_integer_matmul(l, ones(l, OXL_U8, OXL_SHAPE(1, k)), b, rest)
                         : oxl_integer_matmul(l, a, ones(l, OXL_I8, OXL_SHAPE(k, 1)), rest);
  oxl_view excess = oxl_mul(l, sums, oxl_cast(l, by_row ? all.a_zero : all.b_zero, OXL_I32));
  return oxl_sub(l, oxl_integer_matmul(l, a, b, rest), excess);
}

oxl_view oxl_integer_matmul(oxl_lowering *l, oxl_view a, oxl_view b, oxl_integer_terms terms) {
  oxl_shape shape = oxl_product_shape(&a.shape, &b.shape);
  if (!is_single(&terms.a_zero) || !varies_only_by_column(&terms.b_zero) ||
      !varies_only_by_column(&terms.bias) || !varies_only_by_column(&terms.scale))
    return multiply_by_parts(l, a, b, terms);
  oxl_view result = oxl_allocate(l, result_type(&terms), shape);
  oxl_integer_gemm_params *p = oxl_lowering_alloc(l, 1, sizeof *p);
  if (l->status != OXL_OK || oxl_shape_count(&shape) == 0) return result;
  if (oxl_is_present(&terms.bias)) {
    terms.bias = oxl_reshape(l, terms.bias, OXL_SHAPE(oxl_shape_count(&terms.bias.shape)));
    terms.bias = oxl_broadcast(terms.bias, &OXL_SHAPE(shape.dims[shape.rank - 1]));
  }
  if (oxl_multiply_leanly(l, a, b, &terms, &result)) return result;
  terms.a_zero = unsigned_zero(l, terms.a_zero, a.dtype);
  a = fill_quads(l, make_unsigned(l, a), terms.a_zero);
  oxl_anchor anchor = oxl_describe_product(l, &p->gemm, &a, &b);
  p->run = p->gemm.k /= QUAD;
  oxl_view operands[OXL_INTEGER_OWN_OPERANDS] = {
      a, oxl_offsets_of(l, (oxl_view){.shape = OXL_SHAPE(p->run), .strides = {QUAD}}),
      pack_quads(l, oxl_insert_axis(l, b, b.shape.rank - 2), oxl_isa_panel_width(l->target.isa),
                 1)};
  return defer_product(l, result, anchor, p, operands, &terms, b.dtype, p->run * QUAD);
}

/* ---- Convolutions ---- */

/* [N, C, ...] as [N, ..., groups, C / groups], and back. */
static oxl_view split_channels(oxl_lowering *l, oxl_view x, int64_t groups) {
  int last = x.shape.rank;
  x = oxl_insert_axis(l, oxl_move_axis(x, 1, last - 1), last - 1);
  if (l->status != OXL_OK) return x;
  x.shape.dims[last - 1] = groups;
  x.shape.dims[last] /= groups;
  x.strides[last - 1] = x.strides[last] * x.shape.dims[last];
  return x;
}

static oxl_view join_channels(oxl_lowering *l, oxl_view x) {
  oxl_shape shape = x.shape;
  shape.rank--;
  shape.dims[shape.rank - 1] *= shape.dims[shape.rank];
  return oxl_move_axis(oxl_reshape(l, x, shape), shape.rank - 1, 1);
}

/* Gives each of a depthwise convolution's filters a channel of its own, and a dense one's groups
 * whole quads of channels. */
static oxl_view fit_channels(oxl_lowering *l, oxl_view x, int64_t groups, int64_t filters,
                             bool depthwise, oxl_view zero) {
  if (depthwise ? filters == groups : x.shape.dims[1] / groups % QUAD == 0) return x;
  x = split_channels(l, x, groups);
  if (!depthwise) return join_channels(l, fill_quads(l, x, zero));
  oxl_shape repeated = x.shape;
  repeated.dims[repeated.rank - 1] = filters / groups;
  return join_channels(l, oxl_dense(l, oxl_broadcast(x, &repeated)));
}

/* As oxl_convolution_input, with one step for all sides. A picture's pixels become quads in it. */
static oxl_view add_border(oxl_lowering *l, oxl_view x, const oxl_window *w, oxl_view zero,
                           bool is_picture) {
  oxl_shape shape = oxl_bordered_shape(x.shape, w);
  if (w->rank != 2 || !oxl_shape_count(&x.shape) ||
      (!is_picture && oxl_shape_equal(&shape, &x.shape)))
    return oxl_convolution_input(l, x, w, zero);
  int64_t channels = is_picture ? QUAD : shape.dims[1];
  /* Pixels a large power of two apart would all fall in the same few sets of the cache. */
  shape.dims[1] = channels + (channels % 512 ? 0 : OXL_ALIGNMENT);
  oxl_frame_params p = {shape.dims[2],    shape.dims[3],   shape.dims[1],   w->pad_before[0],
                        w->pad_before[1], x.shape.dims[2], x.shape.dims[3], x.shape.dims[1]};
  memcpy(p.strides, x.strides, sizeof p.strides);
  p.rows = oxl_split_work(l, shape.dims[0] * p.height, is_picture ? p.width : p.pixel / 8 + 1);
  oxl_view room = oxl_allocate_channels_last(l, OXL_U8, shape);
  oxl_view operands[] = {room, zero, is_picture ? x : (oxl_view){0}};
  oxl_call_kernel(
      l, &(oxl_call){&oxl_kernel_frame_bytes, &p, sizeof p, operands, 3, oxl_split_tasks(p.rows)});
  room.shape.dims[1] = channels;
  if (!is_picture)
    oxl_copy_into(
        l, oxl_slice(oxl_slice(room, 2, p.top, p.inner_height, 1), 3, p.left, p.inner_width, 1), x);
  return room;
}

/* With one channel, neighbouring pixels make a quad. The window is widened to whole quads, where
 * packing puts weights of 0. */
static bool takes_rows_as_quads(oxl_lowering *l, const oxl_view *x, const oxl_view *weights,
                                const oxl_window *w, oxl_view b_zero) {
  return w->rank == 2 && x->shape.dims[1] == 1 && w->dilation[1] == 1 && w->size[1] > 1 &&
         oxl_shape_count(&x->shape) && oxl_is_centred(l, oxl_dense(l, b_zero), weights->dtype);
}

/* How many neighbouring pixels of a depthwise convolution with few channels can pass for one. */
static int64_t pixels_per_row(const oxl_lowering *l, const oxl_view *x, const oxl_window *w) {
  int64_t channels = x->shape.dims[1], pixels = 1;
  int last = w->rank - 1;
  if (w->stride[last] != 1 || x->strides[2 + last] != channels ||
      channels > oxl_isa_lanes(l->target.isa))
    return 1;
  while (2 * pixels * channels <= oxl_isa_panel_width(l->target.isa) &&
         w->output[last] % (2 * pixels) == 0)
    pixels *= 2;
  return pixels;
}

static oxl_view for_each_pixel(oxl_lowering *l, oxl_view by_channel, int64_t pixels) {
  int64_t channels = oxl_shape_count(&by_channel.shape);
  if (channels == 1 || pixels == 1) return by_channel;
  return oxl_broadcast(oxl_reshape(l, by_channel, OXL_SHAPE(channels)),
                       &OXL_SHAPE(pixels, channels));
}

oxl_view oxl_integer_convolve(oxl_lowering *l, oxl_view x, oxl_view weights, int64_t groups,
                              const oxl_window *window, oxl_integer_terms terms) {
  int64_t filters = weights.shape.dims[0], channels = weights.shape.dims[1];
  int64_t taps = oxl_shape_span(&weights.shape, 2, weights.shape.rank);
  oxl_shape shape = x.shape;
  shape.dims[1] = filters;
  memcpy(&shape.dims[2], window->output, (size_t)window->rank * sizeof(int64_t));
  oxl_view result = oxl_allocate_channels_last(l, result_type(&terms), shape);
  oxl_integer_gemm_params *p = oxl_lowering_alloc(l, 1, sizeof *p);
  if (l->status != OXL_OK || oxl_shape_count(&shape) == 0) return result;
  if (oxl_convolve_leanly(l, x, weights, groups, window, &terms, &result)) return result;
  p->grouped = true;
  p->depthwise = groups > 1 && channels == 1;
  terms.a_zero = unsigned_zero(l, terms.a_zero, x.dtype);
  x = make_unsigned(l, x);
  oxl_window w = *window;
  bool by_rows = takes_rows_as_quads(l, &x, &weights, &w, terms.b_zero);
  bool is_picture =
      !by_rows && w.rank == 2 && groups == 1 && oxl_shape_count(&x.shape) && channels < QUAD;
  if (by_rows)
    w.size[1] = oxl_round_up(w.size[1], QUAD);
  else if (!is_picture)
    x = fit_channels(l, x, groups, filters, p->depthwise, terms.a_zero);
  if (l->status != OXL_OK) return result;
  x = add_border(l, x, &w, terms.a_zero, is_picture);
  if (by_rows && x.strides[3] != 1) x = oxl_dense(l, x);
  int64_t pixels = p->depthwise ? pixels_per_row(l, &x, &w) : 1;
  w.stride[w.rank - 1] *= pixels;
  w.output[w.rank - 1] /= pixels;
  terms.b_zero = for_each_pixel(l, terms.b_zero, pixels);
  terms.bias = for_each_pixel(l, terms.bias, pixels);
  terms.scale = for_each_pixel(l, terms.scale, pixels);
  if (p->depthwise) groups = 1;
  oxl_gemm_convolution c = oxl_describe_convolution(&p->gemm, x, filters * pixels, groups, &w);

  /* K runs over the taps, and within a tap over the channels. */
  oxl_view b = oxl_reshape(l, weights,
                           by_rows ? OXL_SHAPE(1, filters, w.size[0], window->size[1])
                                   : OXL_SHAPE(groups, filters / groups, channels, taps));
  b = oxl_permute(b,
                  p->depthwise || by_rows ? (const int[]){0, 2, 3, 1} : (const int[]){0, 3, 2, 1});
  int along = by_rows ? w.rank : 0;
  p->run = p->depthwise ? 1 : c.taps.shape.dims[along] / QUAD;
  oxl_view quads = oxl_move_axis(oxl_slice(c.taps, along, 0, p->run, QUAD), along, w.rank);
  p->gemm.k = oxl_shape_count(&quads.shape);
  oxl_view operands[OXL_INTEGER_OWN_OPERANDS] = {
      x, oxl_offsets_of(l, quads),
      pack_quads(l, b, (p->depthwise ? oxl_isa_lanes : oxl_isa_panel_width)(l->target.isa),
                 pixels)};
  return defer_product(l, result, c.anchor, p, operands, &terms, weights.dtype, c.fresh_per_row);
}
