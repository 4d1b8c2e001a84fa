/* Lowers attention and rotary positions. */
#include "ops/attention.h"

#include <float.h>
#include <stdio.h>

#include "kernels/direct_product.h"
#include "ops/kit.h"

enum { SCORES_OUTPUT = 3, LEAST_WIDE_QUERIES = 10 };

/* ---- Layout ---- */

static oxl_view swap_heads_and_tokens(oxl_view x) {
  return oxl_move_axis(x, OXL_HEAD_AXIS, OXL_TOKEN_AXIS);
}

oxl_view oxl_split_heads(oxl_lowering *l, oxl_view x, int64_t heads) {
  if (x.shape.rank != 3) return x;
  const int64_t *dims = x.shape.dims;
  return swap_heads_and_tokens(
      oxl_reshape(l, x, OXL_SHAPE(dims[0], dims[1], heads, dims[2] / heads)));
}

oxl_view oxl_allocate_heads(oxl_lowering *l, oxl_shape shape, int rank) {
  if (rank == 4) return oxl_allocate(l, OXL_F32, shape);
  shape = swap_heads_and_tokens((oxl_view){.shape = shape}).shape;
  return swap_heads_and_tokens(oxl_allocate(l, OXL_F32, shape));
}

oxl_status oxl_set_heads_result(oxl_lowering *l, oxl_view y) {
  if (oxl_result_shape(l, 0)->rank == 4) return oxl_set_result(l, 0, y);
  return oxl_set_reshaped(l, 0, swap_heads_and_tokens(y));
}

static int64_t stride_of(const oxl_view *x, int from_end) {
  int axis = x->shape.rank - from_end;
  return axis >= 0 && x->shape.dims[axis] > 1 ? x->strides[axis] : 0;
}

static oxl_view with_adjacent_features(oxl_lowering *l, oxl_view x, oxl_head_strides *strides) {
  if (x.shape.dims[x.shape.rank - 1] > 1 && stride_of(&x, 1) != 1) x = oxl_dense(l, x);
  *strides = (oxl_head_strides){stride_of(&x, 4), stride_of(&x, 3), stride_of(&x, 2)};
  return x;
}

oxl_view oxl_head_operand(oxl_lowering *l, oxl_view x, oxl_head_strides *strides) {
  return oxl_is_present(&x) ? with_adjacent_features(l, oxl_cast(l, x, OXL_F32), strides) : x;
}

oxl_view oxl_append(oxl_lowering *l, oxl_view past, oxl_view fresh, int axis) {
  if (!oxl_is_present(&past)) return fresh;
  int64_t before = past.shape.dims[axis], added = fresh.shape.dims[axis];
  oxl_shape shape = past.shape;
  shape.dims[axis] += added;
  oxl_view all = oxl_allocate(l, past.dtype, shape);
  oxl_copy_into(l, oxl_slice(all, axis, 0, before, 1), past);
  oxl_copy_into(l, oxl_slice(all, axis, before, added, 1), fresh);
  return all;
}

oxl_view oxl_append_to_cache(oxl_lowering *l, int past, int present, oxl_view fresh, int axis) {
  oxl_view all = oxl_grow_in_place(l, past, present, axis);
  if (!oxl_is_present(&all)) return oxl_append(l, oxl_input(l, past), fresh, axis);
  int64_t added = fresh.shape.dims[axis];
  oxl_copy_into(l, oxl_slice(all, axis, all.shape.dims[axis] - added, added, 1), fresh);
  return all;
}

/* ---- Attention by parts, for any precision, and for when the scores are wanted ---- */

oxl_view oxl_multiply_heads(oxl_lowering *l, oxl_view a, oxl_view b) {
  oxl_shape shape = a.shape;
  int64_t *dims = shape.dims, groups = b.shape.dims[OXL_HEAD_AXIS];
  a = oxl_reshape(l, a, OXL_SHAPE(dims[0], groups, dims[1] / oxl_max(1, groups), dims[2], dims[3]));
  dims[3] = b.shape.dims[3];
  return oxl_reshape(l, oxl_matmul(l, a, oxl_insert_axis(l, b, 2)), shape);
}

oxl_view oxl_weigh_values(oxl_lowering *l, oxl_view weights, oxl_view values) {
  oxl_dtype wide = weights.dtype == OXL_F64 || values.dtype == OXL_F64 ? OXL_F64 : OXL_F32;
  return oxl_multiply_heads(l, oxl_cast(l, weights, wide), oxl_cast(l, values, wide));
}

static oxl_view per_sequence(oxl_lowering *l, oxl_view numbers, int64_t otherwise) {
  if (!oxl_is_present(&numbers)) return oxl_scalar(l, OXL_I64, (double)otherwise);
  return oxl_reshape(l, numbers, OXL_SHAPE(numbers.shape.dims[0], 1, 1, 1));
}

static oxl_view hide_unseen_keys(oxl_lowering *l, const oxl_attention *a, oxl_view scores,
                                 double fill) {
  if (!a->causal && !oxl_is_present(&a->lengths)) return scores;
  int64_t queries = scores.shape.dims[2], keys = scores.shape.dims[3];
  oxl_view key = oxl_iota(l, keys), end = per_sequence(l, a->lengths, keys);
  if (a->causal) {
    oxl_view place = oxl_plus(l, oxl_insert_axis(l, oxl_iota(l, queries), 1), 1);
    end = oxl_binary(l, OXL_MIN, end, oxl_add(l, per_sequence(l, a->starts, a->start), place));
  }
  oxl_view seen = oxl_less(l, key, end);
  if (a->window)
    seen = oxl_binary(l, OXL_AND, seen,
                      oxl_binary(l, OXL_LESS_EQUAL, oxl_plus(l, end, (double)-a->window), key));
  return oxl_where(l, seen, scores, oxl_like(l, scores, fill));
}

static oxl_view probabilities(oxl_lowering *l, oxl_view scores, oxl_view sinks) {
  const unsigned keys = 1U << 3;
  bool has_sinks = oxl_is_present(&sinks);
  oxl_view least = has_sinks ? oxl_per_channel(l, oxl_cast(l, sinks, scores.dtype), 4)
                             : oxl_like(l, scores, scores.dtype == OXL_F64 ? -DBL_MAX : -FLT_MAX);
  oxl_view top = oxl_binary(l, OXL_MAX, oxl_reduce(l, OXL_REDUCE_MAX, scores, keys), least);
  oxl_view weights = oxl_unary(l, OXL_EXP, oxl_sub(l, scores, top));
  oxl_view total = oxl_reduce(l, OXL_REDUCE_SUM, weights, keys);
  if (has_sinks) total = oxl_add(l, total, oxl_unary(l, OXL_EXP, oxl_sub(l, least, top)));
  /* The highest weight is 1, so only a row that sees no key has less in all. */
  return oxl_div(l, weights, oxl_clamp(l, total, 1, INFINITY));
}

static oxl_status attend_by_parts(oxl_lowering *l, const oxl_attention *a) {
  oxl_view stages[OXL_SEEN_SCORES + 1];
  oxl_view x = oxl_multiply_heads(l, a->q, oxl_move_axis(a->k, 2, 3));
  stages[OXL_SCALED_SCORES] = x = oxl_times(l, x, a->scale);
  if (a->softcap > 0)
    x = oxl_times(l, oxl_unary(l, OXL_TANH, oxl_div(l, x, oxl_like(l, x, a->softcap))), a->softcap);
  stages[OXL_CAPPED_SCORES] = x;
  for (int i = 0; i < OXL_ATTENTION_BIASES; i++)
    if (oxl_is_present(&a->biases[i])) x = oxl_add(l, x, oxl_cast(l, a->biases[i], x.dtype));
  if (a->wanted == OXL_SEEN_SCORES) stages[OXL_SEEN_SCORES] = hide_unseen_keys(l, a, x, 0);
  stages[OXL_MASKED_SCORES] = x = hide_unseen_keys(l, a, x, -INFINITY);
  oxl_dtype precision = a->precision ? a->precision : x.dtype;
  x = probabilities(l, oxl_widen(l, oxl_cast(l, x, precision)), a->sinks);
  stages[OXL_PROBABILITIES] = x = oxl_cast(l, x, precision);
  if (a->wanted) OXL_TRY(oxl_set_result(l, SCORES_OUTPUT, stages[a->wanted]));
  return oxl_set_heads_result(l, oxl_weigh_values(l, x, a->v));
}

/* ---- Attention in one kernel ---- */

static oxl_view dense_or_absent(oxl_lowering *l, oxl_view x, oxl_dtype dtype) {
  return oxl_is_present(&x) ? oxl_dense(l, oxl_cast(l, x, dtype)) : x;
}

static oxl_view along_all_keys(oxl_view bias, int64_t keys) {
  if (!oxl_is_present(&bias)) return bias;
  oxl_shape shape = bias.shape.rank ? bias.shape : OXL_SHAPE(1);
  shape.dims[shape.rank - 1] = keys;
  return oxl_broadcast(bias, &shape);
}

static void plan_tasks(const oxl_lowering *l, oxl_attention_params *p, int64_t batch,
                       int64_t rows) {
  int64_t heads = batch * p->key_heads, row_cost = p->keys * (p->features + p->value_features) / 2;
  int64_t wanted = oxl_split_tasks(oxl_split_work(l, heads * rows, row_cost));
  /* Every further block of rows reads the keys again, so only a single head is cut finely. */
  int64_t least = rows > OXL_FEW_ROWS ? OXL_ATTENTION_BAND : heads > 1 ? rows : OXL_FEW_ROWS / 2;
  int64_t blocks = oxl_max(oxl_ceil_div(rows, OXL_ATTENTION_ROWS), oxl_ceil_div(wanted, heads));
  p->rows = (oxl_split){rows, oxl_round_up(oxl_ceil_div(rows, blocks), least)};
  p->blocks = oxl_split_work(l, heads * oxl_split_tasks(p->rows), row_cost * p->rows.per_task);
  /* Causal blocks differ in cost, so idle threads must be able to take them one by one. */
  if (wanted > 1 && p->rows.per_task < rows) p->blocks.per_task = 1;
}

static void plan_wide_tasks(const oxl_lowering *l, oxl_attention_params *p, int64_t batch,
                            int64_t queries) {
  p->rows = (oxl_split){queries, OXL_WIDE_ATTENTION_QUERIES};
  p->blocks = oxl_split_work(
      l, batch * p->key_heads * p->group * oxl_split_tasks(p->rows),
      oxl_min(queries, p->rows.per_task) * p->keys * (p->features + p->value_features) / 2);
  if (p->causal && oxl_split_tasks(p->blocks) > 1) p->blocks.per_task = 1;
}

void oxl_attend_into(oxl_lowering *l, const oxl_attention *a, oxl_view y) {
  oxl_view keys = oxl_without_repeats(l, a->k, OXL_HEAD_AXIS);
  oxl_view values = oxl_without_repeats(l, a->v, OXL_HEAD_AXIS);
  if (keys.shape.dims[OXL_HEAD_AXIS] != values.shape.dims[OXL_HEAD_AXIS]) {
    keys = a->k;
    values = a->v;
  }
  const int64_t *q = a->q.shape.dims, *v = values.shape.dims;
  oxl_attention_params p = {.key_heads = v[OXL_HEAD_AXIS],
                            .group = q[OXL_HEAD_AXIS] / oxl_max(1, v[OXL_HEAD_AXIS]),
                            .keys = v[OXL_TOKEN_AXIS],
                            .features = q[OXL_FEATURE_AXIS],
                            .value_features = v[OXL_FEATURE_AXIS],
                            .start = a->start,
                            .window = a->window,
                            .causal = a->causal,
                            .scale = (float)a->scale,
                            .softcap = a->softcap,
                            .void_rows = a->void_rows};
  if (oxl_shape_count(&y.shape) == 0) return;
  oxl_view operands[OXL_ATTENTION_OPERANDS] = {y,
                                               a->q,
                                               keys,
                                               values,
                                               along_all_keys(a->biases[0], p.keys),
                                               along_all_keys(a->biases[1], p.keys),
                                               dense_or_absent(l, a->starts, OXL_I64),
                                               dense_or_absent(l, a->lengths, OXL_I64),
                                               dense_or_absent(l, a->sinks, OXL_F32)};
  bool wide = q[OXL_TOKEN_AXIS] >= LEAST_WIDE_QUERIES;
  bool stay_narrow = !wide && a->k.dtype == a->v.dtype && oxl_dtype_size(a->k.dtype) == 2;
  p.cache_type = stay_narrow ? a->k.dtype : OXL_F32;
  for (int i = 0; i < OXL_ATTENTION_STARTS; i++)
    operands[i] = stay_narrow && (i == OXL_ATTENTION_K || i == OXL_ATTENTION_V)
                      ? with_adjacent_features(l, operands[i], &p.strides[i])
                      : oxl_head_operand(l, operands[i], &p.strides[i]);
  if (wide)
    plan_wide_tasks(l, &p, q[OXL_BATCH_AXIS], q[OXL_TOKEN_AXIS]);
  else
    plan_tasks(l, &p, q[OXL_BATCH_AXIS], p.group * q[OXL_TOKEN_AXIS]);
  oxl_call_kernel(
      l, &(oxl_call){wide ? &oxl_kernel_wide_attention : &oxl_kernel_attention, &p, sizeof p,
                     operands, OXL_COUNT(operands), oxl_split_tasks(p.blocks),
                     wide ? oxl_wide_attention_scratch(&p) : oxl_attention_scratch(&p)});
}

static oxl_status attend_in_blocks(oxl_lowering *l, const oxl_attention *a) {
  oxl_shape shape = a->q.shape;
  shape.dims[OXL_FEATURE_AXIS] = a->v.shape.dims[OXL_FEATURE_AXIS];
  oxl_view y = oxl_allocate_heads(l, shape, oxl_result_shape(l, 0)->rank);
  oxl_attend_into(l, a, y);
  return oxl_set_heads_result(l, y);
}

double oxl_attention_scale(const oxl_lowering *l, int64_t features, bool zero_is_default) {
  float scale = oxl_get_float(oxl_inferred(l), "scale");
  if (scale != 0 || (!zero_is_default && oxl_has_attr(oxl_inferred(l), "scale"))) return scale;
  return 1 / sqrt((double)oxl_max(1, features));
}

oxl_status oxl_attend(oxl_lowering *l, const oxl_attention *a) {
  bool in_float32 = a->q.dtype != OXL_F64 && a->v.dtype != OXL_F64 &&
                    (!a->precision || a->precision == OXL_F32 || a->precision == a->q.dtype);
  return in_float32 && !a->wanted && a->q.shape.dims[OXL_FEATURE_AXIS] ? attend_in_blocks(l, a)
                                                                       : attend_by_parts(l, a);
}

/* ---- Rotary positions ---- */

oxl_view oxl_rotate(oxl_lowering *l, oxl_view x, const oxl_rotation *how, int rank) {
  const int64_t *dims = x.shape.dims;
  oxl_view y = oxl_allocate_heads(l, x.shape, rank);
  if (oxl_shape_count(&x.shape) == 0) return y;
  oxl_rotary_params p = {
      .heads = dims[OXL_HEAD_AXIS],
      .tokens = dims[OXL_TOKEN_AXIS],
      .features = dims[OXL_FEATURE_AXIS],
      .pairs = how->cosines.shape.dims[1],
      .interleaved = how->interleaved,
      .table_type = how->cosines.dtype,
      .table_rows = how->cosines.shape.dims[0],
      .positions = {stride_of(&how->positions, 2), 0, stride_of(&how->positions, 1)},
      .added = {how->per_batch, 0, how->per_token}};
  p.items = oxl_split_work(l, dims[OXL_BATCH_AXIS] * p.tokens, p.heads * p.features);
  oxl_view operands[] = {oxl_head_operand(l, y, &p.y), oxl_head_operand(l, x, &p.x),
                         oxl_dense(l, how->cosines), oxl_dense(l, how->sines), how->positions};
  char fault[80];
  snprintf(fault, sizeof fault, "is outside cos_cache, which has %" PRId64 " rows", p.table_rows);
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_rotary, &p, sizeof p, operands, OXL_COUNT(operands),
                                 oxl_split_tasks(p.items), 2 * (size_t)p.pairs * sizeof(float),
                                 "position", fault});
  return y;
}
