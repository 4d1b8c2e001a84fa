/* Products, convolutions and pools in a plan for least memory. */
#include "kernels/lean.h"

#include <stddef.h>

#include "lower/products.h"
#include "ops/reduced.h"

enum {
  LONGEST_GATHERED_RUN = 256, /* Of bytes. Gathering is quicker, but takes four times that. */
  LEAST_HALVES = 512          /* Fewer weights save less than the code for them takes. */
};

static bool is_bytes(const oxl_view *x) { return x->dtype == OXL_U8 || x->dtype == OXL_I8; }

static bool fits_32_bits(const oxl_lowering *l, const oxl_view *x) {
  int64_t count = oxl_shape_count(&x->shape);
  return count > 0 && count < INT32_MAX / 16 && oxl_buffer_of(l, x)->bytes < INT32_MAX;
}

static bool suits(const oxl_lowering *l, const oxl_view *a, const oxl_view *b,
                  const oxl_view *result) {
  return !OXL_IS_REDUCED && l->target.least_memory && (a->dtype == OXL_F32 || is_bytes(a)) &&
         fits_32_bits(l, a) && fits_32_bits(l, b) && fits_32_bits(l, result);
}

/* `b` has four axes, in the order in which the kernel reads them. */
static oxl_view pack(oxl_lowering *l, oxl_view b, oxl_dtype dtype) {
  bool bytes = dtype == OXL_I8;
  if (!bytes && !oxl_buffer_of(l, &b)->is_weight) return oxl_dense(l, oxl_cast(l, b, OXL_F32));
  oxl_lean_pack_params p = {dtype, b.dtype};
  for (int i = 0; i < 4; i++) p.dims[i] = b.shape.dims[i], p.strides[i] = b.strides[i];
  int64_t count = oxl_shape_count(&b.shape) + (bytes ? OXL_LEAN_SPARE : 0);
  oxl_view operands[] = {{dtype, .shape = OXL_SHAPE(count)}, b};
  return oxl_derive(l, (oxl_call){&oxl_kernel_lean_pack, &p, sizeof p, operands, 2, 1});
}

/* Whether all of a window lies inside the input, and its taps are so many elements apart. */
static bool has_taps_at(const oxl_lean_axis *axis, int64_t distance) {
  int64_t reach =
      (int64_t)(axis->output - 1) * axis->stride + (int64_t)(axis->size - 1) * axis->dilation;
  return !axis->pad_before && reach < axis->input &&
         (axis->size == 1 || (int64_t)axis->dilation * axis->input_stride == distance);
}

static bool reads_in_place(const oxl_lean_params *p, bool bytes) {
  return (p->channel_stride == 1 || p->channels == 1) && has_taps_at(&p->x, p->channels) &&
         has_taps_at(&p->y, (int64_t)p->x.size * p->channels) &&
         (!bytes || p->pixels == 1 || oxl_lean_taps(p) * p->channels > LONGEST_GATHERED_RUN);
}

static oxl_view room_for(oxl_lowering *l, const oxl_lean_params *p, bool bytes, bool gathers) {
  int64_t depth = gathers ? (int64_t)oxl_lean_taps(p) * p->channels : 0;
  int64_t window = bytes ? oxl_round_up(depth, 4) * 2 : depth * 4;
  return oxl_allocate(
      l, OXL_U8,
      OXL_SHAPE(oxl_lean_taps(p) * (int64_t)sizeof(oxl_lean_tap) + OXL_LEAN_PIXELS * window));
}

typedef struct {
  oxl_lean_params params; /* With its geometry. */
  oxl_view a, b;
  const oxl_integer_terms *terms;
  bool depthwise, channels_last;
} layer;

static oxl_view defer(oxl_lowering *l, const layer *y, oxl_view result) {
  oxl_lean_params *p = oxl_lowering_alloc(l, 1, sizeof *p);
  if (!p) return result;
  *p = y->params;
  p->a_type = (uint8_t)y->a.dtype;
  const oxl_integer_terms *terms = y->terms;
  bool bytes = terms != NULL;
  oxl_dtype narrow = bytes || y->depthwise ? OXL_F32 : oxl_narrowest_type(l, &y->b, LEAST_HALVES);
  bool halves = narrow == OXL_F16 || narrow == OXL_BF16;
  p->b_type = (uint8_t)(bytes ? OXL_I8 : halves ? narrow : OXL_F32);
  p->reads_in_place = !y->depthwise && reads_in_place(p, bytes);
  oxl_view operands[OXL_INTEGER_OWN_OPERANDS] = {
      y->a, room_for(l, p, bytes, !y->depthwise && !p->reads_in_place), pack(l, y->b, p->b_type)};
  oxl_anchor anchor = {.kernel = y->depthwise ? &oxl_kernel_lean_depthwise_floats
                                 : halves     ? &oxl_kernel_lean_halves
                                              : &oxl_kernel_lean_floats,
                       .params = p,
                       .epilogue_offset = offsetof(oxl_lean_params, epilogue),
                       .operand_count = OXL_LEAN_FLOAT_OPERANDS,
                       .tasks = 1,
                       .channels_last = y->channels_last,
                       .space = OXL_SHAPE(p->pixels, (int64_t)p->groups * p->filters),
                       .ends_with_epilogue = true};
  if (!bytes) return oxl_defer_anchor(l, result, anchor, operands);
  operands[OXL_INTEGER_A_ZERO] = terms->a_zero;
  operands[OXL_INTEGER_BIAS] = oxl_dense(l, terms->bias);
  operands[OXL_INTEGER_SCALE] = oxl_dense(l, terms->scale);
  operands[OXL_INTEGER_Y_ZERO] = terms->y_zero;
  oxl_view b_zero = oxl_dense(l, terms->b_zero);
  if (!oxl_is_centred(l, b_zero, y->b.dtype)) {
    operands[OXL_INTEGER_B_ZERO] = b_zero;
    p->b_flip = y->b.dtype == OXL_U8 ? 0x80 : 0;
    p->b_zero_per_column = oxl_shape_count(&b_zero.shape) > 1;
  }
  p->scale_per_column = oxl_shape_count(&terms->scale.shape) > 1;
  anchor.kernel = y->depthwise ? &oxl_kernel_lean_depthwise_bytes : &oxl_kernel_lean_bytes;
  anchor.operand_count = OXL_INTEGER_OWN_OPERANDS;
  anchor.formula_only = true;
  anchor.casts = result.dtype == OXL_I32;
  return oxl_defer_anchor(l, result, anchor, operands);
}

bool oxl_multiply_leanly(oxl_lowering *l, oxl_view a, oxl_view b, const oxl_integer_terms *terms,
                         oxl_view *result) {
  int64_t k = a.shape.dims[a.shape.rank - 1], n = b.shape.dims[b.shape.rank - 1];
  if (!suits(l, &a, &b, result) || oxl_shape_count(&b.shape) != k * n) return false;
  int32_t rows = (int32_t)(oxl_shape_count(&a.shape) / k);
  layer y = {.a = oxl_reshape(l, a, OXL_SHAPE(rows, k)),
             .b = oxl_move_axis(oxl_reshape(l, b, OXL_SHAPE(1, 1, k, n)), 3, 0),
             .terms = terms};
  y.params = (oxl_lean_params){.y = {1, 1, 1, 1, 1},
                               .x = {rows, rows, 1, 1, 1, 0, (int32_t)y.a.strides[0]},
                               .pixels = rows,
                               .channel_stride = (int32_t)y.a.strides[1],
                               .groups = 1,
                               .channels = (int32_t)k,
                               .filters = (int32_t)n};
  *result = defer(l, &y, *result);
  return true;
}

static bool narrow_axis(oxl_window_axis wide, oxl_lean_axis *axis) {
  *axis =
      (oxl_lean_axis){(int32_t)wide.input,       (int32_t)wide.output,   (int32_t)wide.size,
                      (int32_t)wide.stride,      (int32_t)wide.dilation, (int32_t)wide.pad_before,
                      (int32_t)wide.input_stride};
  return (double)wide.output * (double)wide.stride + (double)wide.size * (double)wide.dilation +
             (double)wide.pad_before <
         INT32_MAX;
}

/* As for a depthwise convolution. False if the window's reach needs more than 32 bits. */
static bool describe_window(oxl_lean_params *p, const oxl_view *x, const oxl_window *w,
                            const oxl_shape *result) {
  *p = (oxl_lean_params){.pixels = (int32_t)(oxl_shape_count(result) / result->dims[1]),
                         .image_stride = (int32_t)x->strides[0],
                         .channel_stride = (int32_t)x->strides[1],
                         .groups = 1,
                         .channels = (int32_t)x->shape.dims[1],
                         .filters = (int32_t)result->dims[1]};
  return narrow_axis(oxl_window_axis_from_end(w, x, 1), &p->y) &&
         narrow_axis(oxl_window_axis_from_end(w, x, 0), &p->x);
}

bool oxl_convolve_leanly(oxl_lowering *l, oxl_view x, oxl_view weights, int64_t groups,
                         const oxl_window *w, const oxl_integer_terms *terms, oxl_view *result) {
  if (!suits(l, &x, &weights, result) || w->rank > 2) return false;
  int64_t filters = weights.shape.dims[0], channels = weights.shape.dims[1];
  layer y = {.terms = terms, .channels_last = true};
  y.depthwise = channels == 1 && filters == groups && filters >= OXL_LEAN_CHANNELS &&
                (!terms || oxl_shape_count(&terms->b_zero.shape) == 1 ||
                 oxl_is_centred(l, oxl_dense(l, terms->b_zero), weights.dtype));
  y.a = y.depthwise ? oxl_channels_last(l, x) : x;
  if (w->rank == 1) weights = oxl_insert_axis(l, weights, 2);
  y.b = oxl_permute(weights, y.depthwise ? (const int[]){1, 2, 3, 0} : (const int[]){0, 2, 3, 1});
  if (!describe_window(&y.params, &y.a, w, &result->shape)) return false;
  if (!y.depthwise) {
    y.params.groups = (int32_t)groups;
    y.params.channels = (int32_t)channels;
    y.params.filters = (int32_t)(filters / groups);
  }
  *result = defer(l, &y, *result);
  return true;
}

bool oxl_pool_leanly(oxl_lowering *l, oxl_pooling pooling, oxl_view x, oxl_view zero,
                     const oxl_window *w, oxl_view *result) {
  enum { MOST_TAPS = 1024 };
  oxl_view y = {pooling == OXL_POOL_MAX ? x.dtype : OXL_F32, .shape = x.shape};
  int64_t taps = 1;
  for (int i = 0; i < w->rank; i++) {
    y.shape.dims[2 + i] = w->output[i];
    taps = oxl_min(taps * oxl_min(w->size[i], MOST_TAPS), MOST_TAPS);
    int64_t reach = (w->output[i] - 1) * w->stride[i] + (w->size[i] - 1) * w->dilation[i];
    if (pooling == OXL_POOL_MEAN_WITH_PADDING &&
        reach >= w->pad_before[i] + x.shape.dims[2 + i] + w->pad_after[i])
      return false;
  }
  oxl_lean_params p;
  if (!suits(l, &x, &x, &y) || w->rank > 2 || taps == MOST_TAPS ||
      !describe_window(&p, &x, w, &y.shape))
    return false;
  p.a_type = (uint8_t)x.dtype;
  p.pooling = (uint8_t)pooling;
  p.epilogue.formula.result = (uint8_t)y.dtype; /* These two tell where it may overwrite x. */
  p.epilogue.strides[0].row = p.channels;
  *result = oxl_allocate_channels_last(l, y.dtype, y.shape);
  oxl_view operands[] = {x, room_for(l, &p, false, false), zero, *result};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_lean_pool, &p,
                                 offsetof(oxl_lean_params, epilogue.strides[1]), operands, 4, 1});
  return true;
}
