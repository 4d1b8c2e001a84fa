/* The operators that undo a sliding window: ConvTranspose, Col2Im and MaxUnpool. */
#include <stdio.h>

#include "kernels/pooling.h"
#include "ops/kit.h"
#include "ops/sliding.h"

/* How much of an axis `positions` windows span, padding included. */
static oxl_dim span_of(oxl_inference *c, const oxl_window *w, int i, oxl_dim positions) {
  oxl_symbols *s = c->symbols;
  return oxl_dim_add(s, oxl_dim_mul(s, oxl_dim_sub(s, positions, 1), w->stride[i]),
                     oxl_window_reach(s, w, i));
}

static oxl_status append_size(oxl_inference *c, oxl_shape *shape, oxl_dim size) {
  if (oxl_dim_is_number(size) && (size < 0 || size > OXL_MAX_ELEMENTS))
    return oxl_reject(c, "axis %d of the result would have size %" PRId64, shape->rank, size);
  oxl_append_dim(shape, size);
  return OXL_OK;
}

/* ---- ConvTranspose ---- */

static oxl_status check_filters(oxl_inference *c, const oxl_shape *x, const oxl_shape *w,
                                oxl_dim *filters) {
  int64_t groups;
  OXL_TRY(oxl_get_groups(c, "group", w->dims[0], "channels", &groups));
  if (oxl_dims_conflict(x->dims[1], w->dims[0]))
    return oxl_reject(c, "the input %s has %" PRId64 " channels, but the weights %s take %" PRId64,
                      OXL_SHAPE_TEXT(c, x), x->dims[1], OXL_SHAPE_TEXT(c, w), w->dims[0]);
  *filters = oxl_dim_mul(c->symbols, w->dims[1], groups);
  return oxl_expect_shape(c, 2, OXL_SHAPE(*filters));
}

OXL_INFER(infer_conv_transpose) {
  oxl_window *window = c->attrs;
  oxl_symbols *s = c->symbols;
  const oxl_shape *w = oxl_input_shape(c, 1);
  oxl_shape x = *oxl_input_shape(c, 0);
  if (w->rank < 0) return oxl_set_rank(c, 0, x.rank);
  if (x.rank < 0) x = oxl_unknown_shape(c, w->rank);
  OXL_TRY(oxl_expect_rank(c, 1, 3, OXL_MAX_RANK));
  OXL_TRY(oxl_expect_rank(c, 0, w->rank, w->rank));
  oxl_shape shape = OXL_SHAPE(x.dims[0], 0);
  OXL_TRY(check_filters(c, &x, w, &shape.dims[1]));
  int rank = w->rank - 2, padding;
  int64_t extra[OXL_MAX_RANK], asked[OXL_MAX_RANK];
  oxl_list given;
  OXL_TRY(oxl_read_window(c, rank, w, window, &padding));
  OXL_TRY(oxl_get_window_items(c, "output_padding", rank, 0, extra));
  OXL_TRY(oxl_get_numbers(c, "output_shape", &given));
  int skipped = given.count == w->rank ? 2 : 0; /* Some exporters give the whole shape. */
  OXL_TRY(oxl_get_window_items(c, "output_shape", skipped + rank, 0, asked));
  for (int i = 0; i < rank; i++) {
    window->output[i] = x.dims[2 + i];
    oxl_dim whole = oxl_dim_add(s, span_of(c, window, i, x.dims[2 + i]), extra[i]);
    oxl_dim size = oxl_dim_sub(s, whole, window->pad_before[i] + window->pad_after[i]);
    if (padding >= OXL_SAME_UPPER) size = oxl_dim_mul(s, x.dims[2 + i], window->stride[i]);
    if (given.count) size = asked[skipped + i];
    OXL_TRY(append_size(c, &shape, size));
    if ((given.count || padding >= OXL_SAME_UPPER) &&
        oxl_shape_is_numeric(&OXL_SHAPE(whole, size))) {
      int64_t total = oxl_min(oxl_max(whole - size, 0), INT64_MAX / 2);
      window->pad_before[i] = (total + (padding != OXL_SAME_UPPER)) / 2;
    }
  }
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_conv_transpose) {
  oxl_view y =
      oxl_convolve_transposed(l, oxl_input(l, 0), oxl_input(l, 1),
                              oxl_get_int(oxl_inferred(l), "group"), attrs, oxl_result_shape(l, 0));
  return oxl_set_result(l, 0, oxl_add_bias(l, y, 2));
}

/* ---- Col2Im ---- */

OXL_INFER(infer_col2im) {
  oxl_window *window = c->attrs;
  const oxl_shape *columns = oxl_input_shape(c, 0);
  oxl_shape image, block;
  OXL_TRY(oxl_expect_rank(c, 0, 3, 3));
  OXL_TRY(oxl_get_shape(c, "image_shape", &image));
  OXL_TRY(oxl_get_shape(c, "block_shape", &block));
  if (image.rank != block.rank || image.rank < 1 || image.rank > OXL_MAX_WINDOW_RANK)
    return oxl_reject(c,
                      "image_shape has %d items and block_shape %d, but both need the same "
                      "number, from 1 to %d",
                      image.rank, block.rank, OXL_MAX_WINDOW_RANK);
  oxl_shape shape = OXL_SHAPE(columns->dims[0], 1), filter = OXL_SHAPE(1, 1), positions = {0};
  for (int i = 0; i < image.rank; i++) {
    OXL_TRY(append_size(c, &shape, image.dims[i]));
    if (oxl_dim_is_number(block.dims[i]) && block.dims[i] < 1)
      return oxl_reject(c, "block_shape holds %" PRId64 ", but must be at least 1", block.dims[i]);
    oxl_append_dim(&filter, block.dims[i]);
  }
  OXL_TRY(oxl_infer_window(c, &shape, &filter, window, &positions));
  oxl_dim taps = oxl_dim_span(c->symbols, &block, 0, block.rank);
  shape.dims[1] = oxl_dim_floor_div(c->symbols, columns->dims[1], taps);
  if (oxl_dims_conflict(columns->dims[1], oxl_dim_mul(c->symbols, shape.dims[1], taps)))
    return oxl_reject(c, "the input %s does not hold whole blocks of %s",
                      OXL_SHAPE_TEXT(c, columns), OXL_SHAPE_TEXT(c, &block));
  if (oxl_dims_conflict(columns->dims[2], oxl_dim_span(c->symbols, &positions, 0, positions.rank)))
    return oxl_reject(c, "the input %s does not hold the %s blocks that the image has room for",
                      OXL_SHAPE_TEXT(c, columns), OXL_SHAPE_TEXT(c, &positions));
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_col2im) {
  const oxl_shape *shape = oxl_result_shape(l, 0);
  oxl_view x = oxl_input(l, 0);
  const int64_t *dims = x.shape.dims, channels = shape->dims[1];
  oxl_view columns =
      oxl_reshape(l, x, OXL_SHAPE(dims[0], 1, channels, dims[1] / channels, dims[2]));
  return oxl_set_result(l, 0, oxl_fold(l, columns, attrs, shape));
}

/* ---- MaxUnpool ---- */

OXL_INFER(infer_unpool) {
  oxl_unpool_params *p = c->attrs;
  const oxl_shape *x = oxl_input_shape(c, 0);
  oxl_shape shape = OXL_SHAPE(x->dims[0], x->dims[1]), asked = {0};
  oxl_window w;
  int padding;
  OXL_TRY(oxl_expect_rank(c, 0, 3, OXL_MAX_RANK));
  OXL_TRY(oxl_expect_shape(c, 1, *x));
  OXL_TRY(oxl_set_rank(c, 0, x->rank));
  OXL_TRY(oxl_read_window(c, x->rank - 2, NULL, &w, &padding));
  OXL_TRY(oxl_get_shape(c, "output_shape", &asked));
  if (asked.rank && (asked.rank != x->rank || oxl_dims_conflict(asked.dims[0], x->dims[0]) ||
                     oxl_dims_conflict(asked.dims[1], x->dims[1])))
    return oxl_reject(c, "output_shape is %s, which does not suit the input %s",
                      OXL_SHAPE_TEXT(c, &asked), OXL_SHAPE_TEXT(c, x));
  p->rank = w.rank;
  for (int i = 0; i < w.rank; i++) {
    w.output[i] = x->dims[2 + i];
    p->least[i] =
        oxl_dim_sub(c->symbols, span_of(c, &w, i, w.output[i]), w.pad_before[i] + w.pad_after[i]);
    OXL_TRY(append_size(c, &shape, asked.rank ? asked.dims[2 + i] : p->least[i]));
    p->axes[i] = oxl_window_axis_of(&w, i, shape.dims[2 + i], 0);
  }
  return oxl_set_shape(c, 0, &shape);
}

OXL_LOWER(lower_unpool) {
  oxl_unpool_params p = *(const oxl_unpool_params *)attrs;
  const oxl_shape *shape = oxl_result_shape(l, 0);
  oxl_view x = oxl_dense(l, oxl_input(l, 0));
  oxl_view operands[] = {oxl_allocate(l, x.dtype, *shape), x, oxl_dense(l, oxl_input(l, 1))};
  p.planes = oxl_shape_span(shape, 0, 2);
  p.element_bytes = (int64_t)oxl_dtype_size(x.dtype);
  char fault[80];
  snprintf(fault, sizeof fault, "is out of range for a result of %" PRId64 " elements",
           oxl_shape_count(shape));
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_unpool, &p, sizeof p, operands, 3, 1,
                                 .fault_subject = "index", .fault = fault});
  return oxl_set_result(l, 0, operands[0]);
}

static const oxl_op ops[] = {
    {"ConvTranspose", .flags = OXL_OP_ANY_RANK, .attrs_size = sizeof(oxl_window),
     .infer = infer_conv_transpose, .lower = lower_conv_transpose,
     OXL_ABOUT(MATRICES, "Runs a convolution backwards, which makes a picture larger.")},
    {"Col2Im", .attrs_size = sizeof(oxl_window), .infer = infer_col2im, .lower = lower_col2im,
     OXL_ABOUT(SHAPES,
               "Puts columns of patches back together as a picture, adding where they overlap.")},
    {"MaxUnpool", .attrs_size = sizeof(oxl_unpool_params), .infer = infer_unpool,
     .lower = lower_unpool,
     OXL_ABOUT(POOLING,
               "Puts MaxPool's results back where they came from, with 0 everywhere else.")},
};
OXL_FAMILY(transposed, ops);
