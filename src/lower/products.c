/* Matrix products and convolutions. */
#include "lower/products.h"

#include <stddef.h>
#include <string.h>

#include "ops/reduced.h"

enum {
  TASK_CACHE_FLOATS =
      96 << 10,            /* A task's rows of A and of the result, in the second-level cache. */
  LEAST_TASK_ROWS = 96,    /* Enough to pay for streaming B past them. */
  FEW_CHANNELS = 4,        /* An image with no more is read in whatever layout it has. */
  NARROW_RESULT_COST = 10, /* In vector multiplications. */
  GATED_PIXELS_PER_FILTER = 8,
  PRODUCTS_PER_OPERATION = 2 /* Against the simple operations that oxl_split_work counts. */
};

static oxl_dtype product_type(oxl_dtype dtype) {
  return dtype == OXL_F64 ? OXL_F64 : oxl_dtype_is_float(dtype) ? OXL_F32 : OXL_I64;
}

/* Gives [batch axes, elements], in the form that the type's kernel reads. */
static oxl_view right_operand(oxl_lowering *l, oxl_view b, int batch_rank) {
  oxl_dtype dtype = product_type(b.dtype);
  if (dtype == OXL_F32) return oxl_pack(l, b, batch_rank, oxl_isa_panel_width(l->target.isa));
  oxl_shape shape = b.shape;
  shape.rank = batch_rank + 1;
  shape.dims[batch_rank] = oxl_shape_span(&b.shape, batch_rank, b.shape.rank);
  return oxl_reshape(l, oxl_dense(l, oxl_cast(l, b, dtype)), shape);
}

static oxl_grid grid_of(oxl_view rows) {
  oxl_merge_axes(&rows, 1);
  oxl_grid grid = {(int)oxl_max(1, rows.shape.rank), {1}};
  for (int i = 0; i < rows.shape.rank; i++) {
    grid.dims[i] = rows.shape.dims[i];
    grid.strides[i] = rows.strides[i];
  }
  return grid;
}

/* Threads share out the larger operand, so that each reads only its own part of it. `row_floats`
 * is how much of A each further row brings into the cache. */
static void plan_tasks(const oxl_lowering *l, oxl_gemm_params *p, int64_t matrices,
                       int64_t row_floats) {
  int64_t m = p->rows.count, n = p->cols.count, width = oxl_isa_panel_width(l->target.isa);
  int64_t threads = l->target.threads, panels = oxl_ceil_div(n, width);
  int64_t wanted = oxl_split_tasks(oxl_split_work(
      l, matrices * m * panels, oxl_max(1, p->k) * oxl_min(n, width) / PRODUCTS_PER_OPERATION));
  wanted = oxl_ceil_div(wanted, matrices);
  int64_t most_rows =
      oxl_min(OXL_GEMM_MAX_TASK_ROWS,
              oxl_max(LEAST_TASK_ROWS, oxl_fit_to_cache(&l->target, TASK_CACHE_FLOATS) /
                                           (row_floats + oxl_min(n, 4 * width))));
  int64_t row_tasks = oxl_ceil_div(m, most_rows), col_tasks = 1;
  p->columns_outermost = wanted > 1 && panels >= 2 * threads && p->k * n > m * row_floats;
  if (p->columns_outermost) {
    col_tasks = oxl_min(panels, 2 * wanted);
  } else if (wanted > 1) {
    row_tasks = oxl_round_up(oxl_max(row_tasks, oxl_min(wanted, m / LEAST_TASK_ROWS)), threads);
    col_tasks = oxl_min(
        panels, oxl_ceil_div(wanted, oxl_min(row_tasks, oxl_ceil_div(m, OXL_GEMM_ROW_MULTIPLE))));
  }
  p->rows.per_task = oxl_round_up(oxl_ceil_div(m, row_tasks), OXL_GEMM_ROW_MULTIPLE);
  p->cols.per_task = panels / col_tasks * width;
}

oxl_view oxl_defer_gemm(oxl_lowering *l, oxl_view result, oxl_anchor anchor,
                        oxl_gemm_params *params, const oxl_view *operands, int64_t row_floats) {
  if (l->status != OXL_OK) return result;
  int64_t matrices = 1;
  for (int i = 0; i < params->batch.rank; i++) matrices *= params->batch.dims[i];
  plan_tasks(l, params, matrices, row_floats);
  params->interleaved = anchor.grouped && oxl_split_tasks(params->rows) >= l->target.threads;
  if (!anchor.kernel) {
    if (result.dtype != OXL_F32) params->cols.per_task = params->cols.count;
    anchor.kernel = result.dtype == OXL_F32   ? &oxl_kernel_gemm
                    : result.dtype == OXL_F64 ? &oxl_kernel_gemm_f64
                                              : &oxl_kernel_gemm_i64;
    anchor.params_size = sizeof *params;
    anchor.own_scratch = result.dtype == OXL_F32 ? OXL_GEMM_OWN_SCRATCH : OXL_GEMM_WIDE_SCRATCH;
    anchor.operand_count = OXL_GEMM_OWN_OPERANDS;
  }
  anchor.params = params;
  anchor.epilogue_offset = offsetof(oxl_gemm_params, epilogue);
  anchor.tasks = matrices * oxl_split_tasks(params->rows) * oxl_split_tasks(params->cols);
  return oxl_defer_anchor(l, result, anchor, operands);
}

static oxl_view spread_batch(oxl_view x, oxl_shape batch_then_matrix) {
  for (int i = 1; i <= 2; i++)
    batch_then_matrix.dims[batch_then_matrix.rank - i] = x.shape.dims[x.shape.rank - i];
  return oxl_broadcast(x, &batch_then_matrix);
}

static oxl_view as_one_batch(oxl_lowering *l, oxl_view x) {
  const oxl_shape *s = &x.shape;
  return oxl_reshape(
      l, x,
      OXL_SHAPE(oxl_shape_span(s, 0, s->rank - 2), s->dims[s->rank - 2], s->dims[s->rank - 1]));
}

oxl_shape oxl_product_shape(const oxl_shape *a, const oxl_shape *b) {
  oxl_shape shape = a->rank > b->rank ? *a : *b;
  const oxl_shape *other = a->rank > b->rank ? b : a;
  for (int i = 3; i <= other->rank; i++)
    if (other->dims[other->rank - i] != 1)
      shape.dims[shape.rank - i] = other->dims[other->rank - i];
  shape.dims[shape.rank - 2] = a->dims[a->rank - 2];
  shape.dims[shape.rank - 1] = b->dims[b->rank - 1];
  return shape;
}

oxl_anchor oxl_describe_product(oxl_lowering *l, oxl_gemm_params *params, oxl_view *left,
                                oxl_view *right) {
  oxl_view a = *left, b = *right;
  oxl_shape shape = oxl_product_shape(&a.shape, &b.shape);
  if (a.strides[a.shape.rank - 1] != 1 && a.shape.dims[a.shape.rank - 1] > 1) a = oxl_dense(l, a);
  a = spread_batch(a, shape);
  b = spread_batch(b, shape);
  if (a.shape.rank - 1 > OXL_MAX_BATCH_RANK) {
    a = as_one_batch(l, a);
    b = as_one_batch(l, b);
  }
  /* Batch axes past the last along which b changes are just more rows of A. */
  int last = a.shape.rank - 1, batch_rank = last - 1;
  while (batch_rank > 0 && (b.shape.dims[batch_rank - 1] == 1 || b.strides[batch_rank - 1] == 0))
    b = oxl_select(b, --batch_rank, 0);
  for (int i = 0; i < batch_rank; i++)
    if (b.strides[i] == 0) b.shape.dims[i] = 1;
  params->k = a.shape.dims[last];
  params->rows.count = oxl_shape_span(&a.shape, batch_rank, last);
  params->cols.count = b.shape.dims[b.shape.rank - 1];
  oxl_view rows = oxl_select(a, last, 0);
  oxl_anchor anchor = {.space = {batch_rank + 2}};
  params->batch.rank = batch_rank;
  for (int i = 0; i < batch_rank; i++) {
    anchor.space.dims[i] = params->batch.dims[i] = a.shape.dims[i];
    params->a_batch[i] = a.strides[i];
    rows.shape.dims[i] = 1;
  }
  anchor.space.dims[batch_rank] = params->rows.count;
  anchor.space.dims[batch_rank + 1] = params->cols.count;
  params->a_rows = grid_of(rows);
  *left = a;
  *right = b;
  return anchor;
}

void oxl_note_right_operand(oxl_gemm_params *params, const oxl_view *packed) {
  for (int i = 0; i < params->batch.rank; i++)
    params->b_batch[i] = packed->shape.dims[i] == 1 ? 0 : packed->strides[i];
}

oxl_view oxl_matmul(oxl_lowering *l, oxl_view a, oxl_view b) {
  oxl_dtype given = a.dtype, dtype = product_type(given);
  oxl_view result = oxl_allocate(l, dtype, oxl_product_shape(&a.shape, &b.shape));
  oxl_gemm_params *params = oxl_lowering_alloc(l, 1, sizeof *params);
  if (l->status == OXL_OK && oxl_shape_count(&result.shape)) {
    a = oxl_cast(l, a, dtype);
    if (oxl_buffer_of(l, &b)->is_weight && oxl_multiply_leanly(l, a, b, NULL, &result))
      return result;
    if (oxl_multiply_directly(l, a, b, &result) || oxl_multiply_leanly(l, a, b, NULL, &result) ||
        oxl_multiply_by_halves(l, a, b, &result))
      return result;
    oxl_anchor anchor = oxl_describe_product(l, params, &a, &b);
    oxl_view operands[] = {a, {0}, right_operand(l, b, params->batch.rank)};
    oxl_note_right_operand(params, &operands[2]);
    result = oxl_defer_gemm(l, result, anchor, params, operands, params->k);
  }
  return dtype == OXL_I64 ? oxl_cast(l, result, given) : result;
}

oxl_shape oxl_bordered_shape(oxl_shape shape, const oxl_window *w) {
  for (int i = 0; i < w->rank; i++) {
    int64_t reach = (w->output[i] - 1) * w->stride[i] + (w->size[i] - 1) * w->dilation[i] + 1;
    shape.dims[2 + i] = oxl_max(reach, w->pad_before[i] + shape.dims[2 + i]);
  }
  return shape;
}

oxl_view oxl_convolution_input(oxl_lowering *l, oxl_view x, const oxl_window *w, oxl_view fill) {
  int64_t before[OXL_MAX_RANK] = {0}, channels = x.shape.dims[1];
  oxl_shape shape = oxl_bordered_shape(x.shape, w);
  memcpy(before + 2, w->pad_before, (size_t)w->rank * sizeof *before);
  bool few = channels <= FEW_CHANNELS && oxl_dtype_size(x.dtype) > 1;
  if (oxl_shape_equal(&shape, &x.shape)) return few ? x : oxl_channels_last(l, x);
  /* Pixels a large power of two apart would all fall in the same few sets of the cache. */
  int64_t size = (int64_t)oxl_dtype_size(x.dtype);
  if (channels * size % 512 == 0) shape.dims[1] += 64 / size;
  oxl_view room =
      few ? oxl_allocate_like(l, x.dtype, shape, x) : oxl_allocate_channels_last(l, x.dtype, shape);
  room.shape.dims[1] = channels;
  oxl_pad_into(l, room, x, before, fill);
  return room;
}

oxl_view oxl_offsets_of(oxl_lowering *l, oxl_view taps) {
  int64_t count = oxl_shape_count(&taps.shape), reach = 0, filled = 1;
  for (int i = 0; i < taps.shape.rank; i++)
    reach += (taps.shape.dims[i] - 1) * __builtin_llabs(taps.strides[i]);
  if (reach > INT32_MAX)
    oxl_refuse(l, OXL_OVER_LIMIT, "a window spans more than 2^31 elements, which is the limit");
  int32_t *offsets = oxl_lowering_alloc(l, (size_t)count, sizeof *offsets);
  if (l->status != OXL_OK) return (oxl_view){0};
  for (int i = taps.shape.rank - 1; i >= 0; filled *= taps.shape.dims[i--])
    for (int64_t k = filled; k < filled * taps.shape.dims[i]; k++)
      offsets[k] = offsets[k - filled] + (int32_t)taps.strides[i];
  return oxl_region_view(l, OXL_I32, &OXL_SHAPE(count), offsets);
}

oxl_gemm_convolution oxl_describe_convolution(oxl_gemm_params *params, oxl_view x, int64_t filters,
                                              int64_t groups, const oxl_window *w) {
  oxl_view taps = oxl_select(x, 0, 0), rows = oxl_select(x, 1, 0);
  int64_t fresh = taps.shape.dims[0] /= groups;
  for (int i = 0; i < w->rank; i++) {
    taps = oxl_slice(taps, 1 + i, 0, w->size[i], w->dilation[i]);
    rows = oxl_slice(rows, 1 + i, 0, w->output[i], w->stride[i]);
    fresh *= oxl_min(w->size[i], w->stride[i]);
  }
  params->batch = (oxl_batch){1, {groups}};
  params->a_batch[0] = taps.shape.dims[0] * x.strides[1];
  params->a_rows = grid_of(rows);
  params->k = oxl_shape_count(&taps.shape);
  params->rows.count = oxl_shape_count(&rows.shape);
  params->cols.count = filters / groups;
  oxl_anchor anchor = {.channels_last = true,
                       .grouped = true,
                       .space = OXL_SHAPE(params->rows.count, groups, params->cols.count)};
  return (oxl_gemm_convolution){anchor, taps, fresh};
}

/* With a few filters, the vectors had better run along the channels and the window's rows. */
static bool convolve_narrowly(oxl_lowering *l, oxl_view x, oxl_view weights,
                              const oxl_gemm_params *described, oxl_gemm_convolution c,
                              oxl_view *result) {
  oxl_view taps = oxl_move_axis(c.taps, 0, c.taps.shape.rank - 1);
  oxl_merge_axes(&taps, 1);
  int last = taps.shape.rank - 1;
  if (x.dtype != OXL_F32 || last < 0 || taps.strides[last] != 1 || !described->k) return false;
  int64_t run = taps.shape.dims[last], filters = described->cols.count,
          lanes = oxl_isa_lanes(l->target.isa);
  int64_t vectors = described->k / run * oxl_ceil_div(run, lanes);
  if (2 * filters > lanes || filters * (vectors + NARROW_RESULT_COST) >= described->k) return false;
  oxl_narrow_gemm_params *params = oxl_lowering_alloc(l, 1, sizeof *params);
  if (!params) return false;
  *params = (oxl_narrow_gemm_params){*described, run};
  c.anchor.kernel = &oxl_kernel_narrow_gemm;
  c.anchor.params_size = sizeof *params;
  c.anchor.own_scratch = OXL_GEMM_OWN_SCRATCH;
  c.anchor.operand_count = OXL_GEMM_OWN_OPERANDS;
  weights = oxl_move_axis(oxl_cast(l, weights, OXL_F32), 1, weights.shape.rank - 1);
  oxl_view operands[] = {x, oxl_offsets_of(l, oxl_select(taps, last, 0)), oxl_dense(l, weights)};
  *result = oxl_defer_gemm(l, *result, c.anchor, &params->gemm, operands, c.fresh_per_row);
  return true;
}

static oxl_view convolve_by_gemm(oxl_lowering *l, oxl_view x, oxl_view weights, int64_t groups,
                                 const oxl_window *w, oxl_view result) {
  oxl_gemm_params *params = oxl_lowering_alloc(l, 1, sizeof *params);
  if (!params) return result;
  x = oxl_convolution_input(l, x, w, oxl_scalar(l, x.dtype, 0));
  oxl_gemm_convolution c = oxl_describe_convolution(params, x, weights.shape.dims[0], groups, w);
  if (params->rows.count >= LEAST_TASK_ROWS && convolve_narrowly(l, x, weights, params, c, &result))
    return result;
  oxl_view matrices = oxl_reshape(l, weights, OXL_SHAPE(groups, params->cols.count, params->k));
  oxl_view operands[] = {x, oxl_is_dense(&c.taps) ? (oxl_view){0} : oxl_offsets_of(l, c.taps),
                         right_operand(l, oxl_move_axis(matrices, 1, 2), 1)};
  oxl_note_right_operand(params, &operands[2]);
  return oxl_defer_gemm(l, result, c.anchor, params, operands, c.fresh_per_row);
}

/* A map times one factor for each channel, as squeeze-and-excite leaves it, and then a 1x1
 * convolution: where the weights are the smaller, they take the factors. */
static bool convolve_gated(oxl_lowering *l, oxl_view x, oxl_view weights, const oxl_window *w,
                           oxl_view *result) {
  const oxl_recipe *recipe = oxl_recipe_of(l, &x);
  int64_t images = x.shape.dims[0], channels = x.shape.dims[1], filters = weights.shape.dims[0];
  int64_t pixels = oxl_shape_span(&x.shape, 2, x.shape.rank);
  if (!recipe || recipe->anchor || recipe->opcode != OXL_MUL || recipe->compute != OXL_F32 ||
      pixels < GATED_PIXELS_PER_FILTER * filters)
    return false;
  for (int i = 0; i < w->rank; i++)
    if (w->size[i] != 1 || w->stride[i] != 1 || w->output[i] != x.shape.dims[2 + i]) return false;
  for (int side = 0; side < 2; side++) {
    oxl_view map = oxl_load_view(recipe->args[side]), gate = oxl_load_view(recipe->args[!side]);
    if (map.dtype != OXL_F32 || gate.dtype != OXL_F32 || map.strides[1] != 1 ||
        oxl_buffer_of(l, &map)->recipe ||
        !oxl_try_reshape(&gate, &OXL_SHAPE(images, channels, pixels)) || gate.strides[2] != 0 ||
        !oxl_try_reshape(&map, &OXL_SHAPE(images, channels, pixels)))
      continue;
    oxl_gemm_params *params = oxl_lowering_alloc(l, 1, sizeof *params);
    if (!params) return false;
    oxl_view a = oxl_move_axis(map, 1, 2);
    oxl_view b = oxl_move_axis(
        oxl_reshape(l, oxl_cast(l, weights, OXL_F32), OXL_SHAPE(filters, channels)), 0, 1);
    b = oxl_binary(l, OXL_MUL, b, oxl_slice(gate, 2, 0, 1, 1));
    oxl_anchor anchor = oxl_describe_product(l, params, &a, &b);
    anchor.channels_last = true;
    oxl_view operands[] = {a, {0}, right_operand(l, b, params->batch.rank)};
    oxl_note_right_operand(params, &operands[2]);
    *result = oxl_defer_gemm(l, *result, anchor, params, operands, params->k);
    if (l->status == OXL_OK) oxl_buffer_of(l, result)->recipe->absorbed = recipe->node;
    return true;
  }
  return false;
}

oxl_view oxl_convolve(oxl_lowering *l, oxl_view x, oxl_view weights, int64_t groups,
                      const oxl_window *window) {
  oxl_shape shape = x.shape;
  shape.dims[1] = weights.shape.dims[0];
  memcpy(&shape.dims[2], window->output, (size_t)window->rank * sizeof(int64_t));
  oxl_dtype dtype = product_type(x.dtype);
  oxl_view result = oxl_allocate_channels_last(l, dtype, shape);
  if (l->status != OXL_OK || oxl_shape_count(&shape) == 0) return result;
  x = oxl_cast(l, x, dtype);
  if (oxl_convolve_leanly(l, x, weights, groups, window, NULL, &result)) return result;
  if (dtype == OXL_F32 && oxl_suits_depthwise(l, &weights, groups, window))
    return oxl_convolve_depthwise(l, x, weights, window, result);
  if (dtype == OXL_F32 && groups == 1 &&
      ((OXL_KEEPS(winograd) && oxl_convolve_by_winograd(l, x, weights, window, &result)) ||
       convolve_gated(l, x, weights, window, &result)))
    return result;
  return convolve_by_gemm(l, x, weights, groups, window, result);
}
