/* The attention operators of com.microsoft. */
#include "ops/attention.h"
#include "ops/kit.h"
#include "ops/microsoft.h"

/* ---- Padding masks, which Attention and MultiHeadAttention share ----
 * One is 1 for each key that counts, for all queries or for each; or lists where each sequence's
 * keys end, and perhaps then where they begin. */

static oxl_status check_masks(const oxl_inference *c, int mask, int bias,
                              const oxl_attention_sizes *s) {
  const oxl_shape *given = oxl_input_shape(c, mask), scores = oxl_scores_shape(s);
  OXL_TRY(oxl_expect_broadcast_to(c, bias, &scores));
  OXL_TRY(oxl_expect_rank(c, mask, 1, 3));
  if (given->rank == 3) return oxl_expect_shape(c, mask, OXL_SHAPE(s->batch, s->queries, s->keys));
  if (given->rank == 2) return oxl_expect_broadcast_to(c, mask, &OXL_SHAPE(s->batch, s->keys));
  if (given->rank == 1 && !oxl_dims_conflict(given->dims[0], oxl_dim_mul(c->symbols, s->batch, 2)))
    return OXL_OK;
  /* This form goes on with offsets into packed sequences, which only GPUs use. */
  oxl_dim longest = oxl_dim_add(c->symbols, oxl_dim_mul(c->symbols, s->batch, 3), 2);
  if (given->rank == 1 && !oxl_dims_conflict(given->dims[0], longest)) return OXL_OK;
  return oxl_expect_shape(c, mask, OXL_SHAPE(s->batch));
}

static oxl_view padding_bias(oxl_lowering *l, oxl_view mask, const oxl_attention_sizes *s) {
  if (!oxl_is_present(&mask)) return mask;
  oxl_view counts;
  if (mask.shape.rank > 1) {
    counts = oxl_less(l, oxl_like(l, mask, 0), mask);
  } else {
    oxl_view key = oxl_iota(l, s->keys), bounds = oxl_insert_axis(l, oxl_cast(l, mask, OXL_I64), 1);
    counts = oxl_less(l, key, oxl_slice(bounds, 0, 0, s->batch, 1));
    if (mask.shape.dims[0] == 2 * s->batch)
      counts = oxl_binary(
          l, OXL_AND, counts,
          oxl_binary(l, OXL_LESS_EQUAL, oxl_slice(bounds, 0, s->batch, s->batch, 1), key));
  }
  float penalty = oxl_get_float(oxl_inferred(l), "mask_filter_value");
  oxl_view bias = oxl_where(l, counts, oxl_scalar(l, OXL_F32, 0), oxl_scalar(l, OXL_F32, penalty));
  while (bias.shape.rank < 4) bias = oxl_insert_axis(l, bias, 1);
  return bias;
}

static oxl_attention masked_attention(oxl_lowering *l, int mask, int bias,
                                      const oxl_attention_sizes *s) {
  return (oxl_attention){.scale = oxl_attention_scale(l, s->features, true),
                         .biases = {oxl_input(l, bias), padding_bias(l, oxl_input(l, mask), s)},
                         .causal = oxl_get_int(oxl_inferred(l), "unidirectional") && s->queries > 1,
                         .start = s->past};
}

/* Part 0, 1 or 2 of queries, keys and values that lie side by side along the last axis. */
static oxl_view packed_part(oxl_view x, int part, const oxl_attention_sizes *s) {
  int64_t widths[] = {s->heads * s->features, s->key_heads * s->features,
                      s->key_heads * s->value_features};
  int64_t start = (part > 0 ? widths[0] : 0) + (part > 1 ? widths[1] : 0);
  return oxl_slice(x, x.shape.rank - 1, start, widths[part], 1);
}

/* ---- Caches. One that past and present share has a fixed room, and an input counts its past. ----
 */

/* Whether nothing but this node looks at the elements of the input. */
static bool is_only_reader(const oxl_node *node, int input) {
  const oxl_value *value = oxl_node_input(node, input);
  int readers = 0;
  for (const oxl_use *use = value ? value->uses : NULL; use; use = use->next)
    readers += !use->node || strcmp(use->node->op_type, "Shape") != 0;
  return readers == 1;
}

static oxl_view overwritable_cache(oxl_lowering *l, int past, int present, int axis) {
  if (!is_only_reader(oxl_inferred(l)->node, past)) return (oxl_view){0};
  return oxl_grow_in_place(l, past, present, axis);
}

/* The value of a scalar input as a size. */
static oxl_status infer_length(oxl_inference *c, int index, oxl_dim *length) {
  OXL_TRY(oxl_expect_scalar(c, index));
  const oxl_dim *followed = c->inputs[index]->elements;
  double number = 0;
  if (!followed && !c->symbols) OXL_TRY(oxl_input_scalar(c, index, &number));
  *length = followed ? *followed : c->symbols ? oxl_dim_unknown(c->symbols) : (int64_t)number;
  int64_t known = followed && oxl_dim_is_number(*followed) ? *followed : (int64_t)number;
  if (known >= 0) return OXL_OK;
  return oxl_reject(c, "%s is %" PRId64 ", which is negative", oxl_input_name(c, index), known);
}

/* `s` has taken the whole room for the past so far. */
static oxl_status infer_shared_past(oxl_inference *c, int past, int length, oxl_dim fresh,
                                    oxl_attention_sizes *s) {
  if (!oxl_has_input(c, past) || !oxl_has_input(c, length))
    return oxl_fail(c->err, OXL_BAD_MODEL, "a shared cache needs both %s and %s",
                    oxl_input_name(c, past), oxl_input_name(c, length));
  oxl_dim room = s->past;
  OXL_TRY(infer_length(c, length, &s->past));
  s->keys = oxl_dim_add(c->symbols, s->past, fresh);
  if (!oxl_dim_is_number(room) || !oxl_dim_is_number(s->keys) || s->keys <= room) return OXL_OK;
  return oxl_reject(c, "the cache has room for %" PRId64 " tokens, but must hold %" PRId64, room,
                    s->keys);
}

/* Sets the output `present`, and gives the part of it that counts. */
static oxl_view extend_cache(oxl_lowering *l, int past, int present, oxl_view fresh, bool shared,
                             const oxl_attention_sizes *s) {
  int axis = fresh.shape.rank - 2;
  oxl_view all = shared ? overwritable_cache(l, past, present, axis)
                        : oxl_append_to_cache(l, past, present, fresh, axis);
  if (!oxl_is_present(&all)) {
    oxl_view old = oxl_input(l, past);
    oxl_copy_into(l, all = oxl_allocate(l, old.dtype, old.shape), old);
  }
  if (shared) oxl_copy_into(l, oxl_slice(all, axis, s->past, s->keys - s->past, 1), fresh);
  (void)oxl_set_result(l, present, all); /* The next result reports a failure. */
  return oxl_slice(all, axis, 0, s->keys, 1);
}

/* ---- Attention, which projects its input itself ---- */

enum { WEIGHTS = 1, PROJECTION_BIAS, MASK_INDEX, PAST, PROJECTED_ATTENTION_BIAS, SHARED_LENGTH };

static oxl_status infer_projections(oxl_inference *c, oxl_dim width, oxl_attention_sizes *s) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  int64_t heads;
  oxl_list listed;
  OXL_TRY(oxl_get_head_count(c, "num_heads", &heads));
  OXL_TRY(oxl_get_numbers(c, "qkv_hidden_sizes", &listed));
  if (listed.count && listed.count != 3)
    return oxl_reject(c, "qkv_hidden_sizes has %d items, but needs 3", listed.count);
  oxl_shape qkv[3];
  oxl_dim sum = 0, features;
  for (int i = 0; i < 3; i++) {
    oxl_dim part = listed.count ? listed.items[i] : oxl_dim_floor_div(c->symbols, width, 3);
    if (oxl_dim_is_number(part) && part < 0)
      return oxl_reject(c, "qkv_hidden_sizes holds %" PRId64 ", which is negative", part);
    OXL_TRY(oxl_features_per_head(c, "a projection", part, heads, &features));
    qkv[i] = OXL_SHAPE(x->dims[0], heads, x->dims[1], features);
    sum = oxl_dim_add(c->symbols, sum, part);
  }
  OXL_TRY(oxl_expect_shape(c, WEIGHTS, OXL_SHAPE(x->dims[2], sum)));
  return oxl_match_heads(c, qkv, s);
}

OXL_INFER(infer_projecting) {
  oxl_attention_sizes *s = c->attrs;
  OXL_TRY(oxl_refuse_attr(c, "do_rotary"));
  OXL_TRY(oxl_expect_rank(c, 0, 3, 3));
  OXL_TRY(oxl_expect_rank(c, WEIGHTS, 2, 2));
  oxl_dim width = oxl_input_shape(c, WEIGHTS)->dims[1];
  OXL_TRY(infer_projections(c, width, s));
  OXL_TRY(oxl_expect_shape(c, PROJECTION_BIAS, OXL_SHAPE(width)));
  OXL_TRY(oxl_expect_rank(c, PAST, 5, 5));
  if (oxl_has_input(c, PAST)) s->past = oxl_input_shape(c, PAST)->dims[3];
  s->keys = oxl_dim_add(c->symbols, s->past, s->keys);
  if ((oxl_has_input(c, PAST) || oxl_has_output(c, 1)) &&
      oxl_dims_conflict(s->features, s->value_features))
    return oxl_reject(c, "past and present need keys and values of one size");
  OXL_TRY(oxl_expect_shape(c, PAST, OXL_SHAPE(2, s->batch, s->heads, s->past, s->features)));
  bool shared = oxl_get_int(c, "past_present_share_buffer");
  oxl_dim room = shared ? s->past : s->keys;
  if (shared) OXL_TRY(infer_shared_past(c, PAST, SHARED_LENGTH, s->queries, s));
  OXL_TRY(check_masks(c, MASK_INDEX, PROJECTED_ATTENTION_BIAS, s));
  OXL_TRY(oxl_set_attention_shapes(c, s, 3, room));
  return oxl_set_shape(c, 1, &OXL_SHAPE(2, s->batch, s->heads, room, s->features));
}

OXL_LOWER(lower_projecting) {
  const oxl_attention_sizes *s = attrs;
  oxl_view all = oxl_matmul(l, oxl_input(l, 0), oxl_input(l, WEIGHTS));
  if (oxl_has_input(oxl_inferred(l), PROJECTION_BIAS))
    all = oxl_add(l, all, oxl_wide_input(l, PROJECTION_BIAS));
  oxl_attention a = masked_attention(l, MASK_INDEX, PROJECTED_ATTENTION_BIAS, s);
  a.q = oxl_split_heads(l, packed_part(all, 0, s), s->heads);
  a.k = oxl_split_heads(l, packed_part(all, 1, s), s->heads);
  a.v = oxl_split_heads(l, packed_part(all, 2, s), s->heads);
  if (oxl_has_input(oxl_inferred(l), PAST) || oxl_has_output(oxl_inferred(l), 1)) {
    int64_t width = s->heads * s->features;
    oxl_view both = oxl_reshape(l, oxl_slice(all, 2, width, 2 * width, 1),
                                OXL_SHAPE(s->batch, s->queries, 2, s->heads, s->features));
    both = extend_cache(l, PAST, 1, oxl_permute(both, (int[]){2, 0, 3, 1, 4}),
                        oxl_get_int(oxl_inferred(l), "past_present_share_buffer"), s);
    a.k = oxl_select(both, 0, 0);
    a.v = oxl_select(both, 0, 1);
  }
  return oxl_attend(l, &a);
}

/* ---- MultiHeadAttention ---- */

enum { QKV_BIAS = 3, PADDING_MASK, ATTENTION_BIAS, MULTI_PAST_KEY, MULTI_PAST_VALUE, PAST_LENGTH };

/* An input of five axes is [batch, tokens, heads, parts, features], and holds the later parts too.
 * This gives the input that holds a part, and how many it holds. */
static int holder_of(const oxl_inference *c, int part, int *parts) {
  int input = 0;
  while (input < part && oxl_input_shape(c, input)->rank != 5) input++;
  *parts = input < 2 && oxl_input_shape(c, input)->rank == 5 ? 3 - input : 1;
  return input;
}

static oxl_status infer_part(oxl_inference *c, int part, int64_t heads, oxl_shape *shape) {
  int parts, input = holder_of(c, part, &parts);
  if (!oxl_has_input(c, input))
    return oxl_fail(c->err, OXL_BAD_MODEL, "input %d (%s) is missing", input + 1,
                    oxl_input_name(c, input));
  const oxl_dim *dims = oxl_input_shape(c, input)->dims;
  if (parts > 1) {
    *shape = OXL_SHAPE(dims[0], heads, dims[1], dims[4]);
    return oxl_expect_shape(c, input, OXL_SHAPE(dims[0], dims[1], heads, parts, dims[4]));
  }
  OXL_TRY(oxl_expect_rank(c, input, 3, part ? 4 : 3));
  OXL_TRY(oxl_input_heads(c, input, "num_heads", shape));
  if (!oxl_dims_conflict(shape->dims[OXL_HEAD_AXIS], heads)) return OXL_OK;
  return oxl_expect_shape(c, input, OXL_SHAPE(dims[0], heads, dims[2], dims[3]));
}

OXL_INFER(infer_multi_head) {
  oxl_attention_sizes *s = c->attrs;
  OXL_TRY(oxl_refuse_input(c, PAST_LENGTH + 1));
  int64_t heads;
  oxl_shape qkv[3];
  OXL_TRY(oxl_get_head_count(c, "num_heads", &heads));
  for (int part = 0; part < 3; part++) OXL_TRY(infer_part(c, part, heads, &qkv[part]));
  OXL_TRY(oxl_match_heads(c, qkv, s));
  oxl_dim fresh = s->keys;
  OXL_TRY(oxl_infer_past(c, MULTI_PAST_KEY, s));
  bool shared = oxl_has_input(c, PAST_LENGTH);
  oxl_dim room = shared ? s->past : s->keys;
  if (shared) OXL_TRY(infer_shared_past(c, MULTI_PAST_KEY, PAST_LENGTH, fresh, s));
  oxl_dim features =
      oxl_dim_add(c->symbols, oxl_dim_mul(c->symbols, s->features, 2), s->value_features);
  OXL_TRY(oxl_expect_shape(c, QKV_BIAS, OXL_SHAPE(oxl_dim_mul(c->symbols, features, heads))));
  OXL_TRY(check_masks(c, PADDING_MASK, ATTENTION_BIAS, s));
  return oxl_set_attention_shapes(c, s, 3, room);
}

static oxl_view biased_part(oxl_lowering *l, int part, const oxl_attention_sizes *s) {
  int parts, input = holder_of(oxl_inferred(l), part, &parts);
  oxl_view x = oxl_input(l, input), bias = oxl_input(l, QKV_BIAS);
  /* Keys and values with an axis for heads come from a cache, and have had their bias. */
  if (x.shape.rank == 4) return x;
  x = parts > 1 ? oxl_move_axis(oxl_select(x, 3, part - input), 1, 2)
                : oxl_split_heads(l, x, s->heads);
  if (!oxl_is_present(&bias)) return x;
  oxl_shape per_head = OXL_SHAPE(s->heads, 1, x.shape.dims[OXL_FEATURE_AXIS]);
  return oxl_add(l, x, oxl_reshape(l, packed_part(bias, part, s), per_head));
}

OXL_LOWER(lower_multi_head) {
  const oxl_attention_sizes *s = attrs;
  oxl_attention a = masked_attention(l, PADDING_MASK, ATTENTION_BIAS, s);
  a.q = biased_part(l, 0, s);
  bool shared = oxl_has_input(oxl_inferred(l), PAST_LENGTH);
  a.k = extend_cache(l, MULTI_PAST_KEY, 1, biased_part(l, 1, s), shared, s);
  a.v = extend_cache(l, MULTI_PAST_VALUE, 2, biased_part(l, 2, s), shared, s);
  if (oxl_has_output(oxl_inferred(l), 3)) a.wanted = OXL_MASKED_SCORES;
  return oxl_attend(l, &a);
}

/* ---- GroupQueryAttention, whose cache may have room to spare ---- */

enum {
  CACHED_KEYS = 3,
  CACHED_VALUES,
  LAST_PLACES,
  TOTAL_LENGTH,
  COSINES,
  SINES,
  POSITIONS,
  GROUP_BIAS,
  HEAD_SINK,
  KEY_SCALE,
  VALUE_SCALE,
  QUERY_NORM,
  KEY_NORM,
  NEW_TOKEN_COUNTS
};

typedef struct {
  oxl_attention_sizes sizes; /* Its `past` is the room in the past cache. */
  oxl_dim room, new_tokens;
} group_attrs;

static oxl_status infer_groups(oxl_inference *c, oxl_attention_sizes *s) {
  for (int i = 0; i < 3; i++) OXL_TRY(oxl_expect_rank(c, i, 3, 3));
  if (oxl_has_input(c, 1) != oxl_has_input(c, 2))
    return oxl_fail(c->err, OXL_BAD_MODEL, "key and value must be given together");
  if (oxl_has_input(c, 1)) return oxl_infer_heads(c, "num_heads", "kv_num_heads", s);
  const oxl_dim *dims = oxl_input_shape(c, 0)->dims;
  int64_t heads, key_heads;
  oxl_dim features;
  OXL_TRY(oxl_get_head_count(c, "num_heads", &heads));
  OXL_TRY(oxl_get_head_count(c, "kv_num_heads", &key_heads));
  OXL_TRY(oxl_features_per_head(c, "the packed query", dims[2], heads + 2 * key_heads, &features));
  oxl_shape keys = OXL_SHAPE(dims[0], key_heads, dims[1], features);
  return oxl_match_heads(c, (oxl_shape[]){OXL_SHAPE(dims[0], heads, dims[1], features), keys, keys},
                         s);
}

static oxl_status check_group_options(oxl_inference *c, const oxl_attention_sizes *s) {
  OXL_TRY(oxl_refuse_attr(c, "sliding_window_cache"));
  OXL_TRY(oxl_refuse_input(c, KEY_SCALE));
  OXL_TRY(oxl_refuse_input(c, VALUE_SCALE));
  int64_t window = oxl_get_int(c, "local_window_size");
  if (window != -1 && (window < 1 || window > INT32_MAX || !oxl_get_int(c, "causal")))
    return oxl_fail(
        c->err, OXL_BAD_MODEL,
        "local_window_size is %" PRId64 ", but must be -1 or, if causal, from 1 to 2^31-1", window);
  int64_t stage = oxl_get_int(c, "qk_output");
  if (stage < 0 || stage > 2 || (!stage && oxl_has_output(c, 3)))
    return oxl_fail(c->err, OXL_BAD_MODEL,
                    "qk_output is %" PRId64 ", but must be 1 or 2; or 0 without output_qk", stage);
  OXL_TRY(oxl_expect_shape(c, HEAD_SINK, OXL_SHAPE(s->heads)));
  OXL_TRY(oxl_expect_shape(c, QUERY_NORM, OXL_SHAPE(s->features)));
  OXL_TRY(oxl_expect_shape(c, KEY_NORM, OXL_SHAPE(s->features)));
  OXL_TRY(oxl_expect_shape(c, NEW_TOKEN_COUNTS, OXL_SHAPE(s->batch)));
  /* Exporters often leave it as a column. */
  const oxl_shape *places = oxl_input_shape(c, LAST_PLACES);
  if (oxl_dims_conflict(oxl_dim_span(c->symbols, places, 0, places->rank), s->batch))
    return oxl_expect_shape(c, LAST_PLACES, OXL_SHAPE(s->batch));
  if (!oxl_get_int(c, "do_rotary")) return OXL_OK;
  if (!oxl_has_input(c, COSINES) || !oxl_has_input(c, SINES))
    return oxl_fail(c->err, OXL_BAD_MODEL, "do_rotary needs cos_cache and sin_cache");
  OXL_TRY(oxl_expect_broadcast_to(c, POSITIONS, &OXL_SHAPE(s->batch, s->queries)));
  oxl_dim pairs;
  return oxl_infer_rotary_tables(c, COSINES, 2, s->features, &pairs);
}

OXL_INFER(infer_group_query) {
  group_attrs *g = c->attrs;
  oxl_attention_sizes *s = &g->sizes;
  OXL_TRY(infer_groups(c, s));
  g->new_tokens = s->keys;
  if (g->new_tokens != 0 && oxl_dims_conflict(g->new_tokens, s->queries))
    return oxl_reject(c, "the queries have %" PRId64 " tokens, but the keys have %" PRId64,
                      s->queries, g->new_tokens);
  OXL_TRY(oxl_infer_past(c, CACHED_KEYS, s));
  OXL_TRY(check_group_options(c, s));
  OXL_TRY(infer_length(c, TOTAL_LENGTH, &s->keys));
  if (oxl_dim_is_number(s->keys) && oxl_dim_is_number(s->queries) && s->keys < s->queries)
    return oxl_reject(c,
                      "total_sequence_length is %" PRId64 ", but there are %" PRId64 " new tokens",
                      s->keys, s->queries);
  g->room = oxl_dim_max(c->symbols, s->past, s->keys);
  oxl_shape biased = oxl_scores_shape(s);
  const oxl_shape *bias = oxl_input_shape(c, GROUP_BIAS);
  if (bias->rank == 4) biased.dims[3] = oxl_dim_max(c->symbols, s->keys, bias->dims[3]);
  OXL_TRY(oxl_expect_broadcast_to(c, GROUP_BIAS, &biased));
  return oxl_set_attention_shapes(c, s, 3, g->room);
}

static void find_spans(oxl_lowering *l, const group_attrs *g, oxl_attention *a) {
  const oxl_attention_sizes *s = &g->sizes;
  oxl_view counts = oxl_input(l, NEW_TOKEN_COUNTS);
  oxl_view operands[] = {a->starts = oxl_allocate(l, OXL_I64, OXL_SHAPE(s->batch)),
                         a->lengths = oxl_allocate(l, OXL_I64, OXL_SHAPE(s->batch)),
                         oxl_dense(l, oxl_input(l, LAST_PLACES)),
                         oxl_is_present(&counts) ? oxl_dense(l, counts) : counts};
  oxl_cache_spans_params p = {s->batch, s->queries, g->new_tokens, s->past, g->room, s->keys};
  oxl_call_kernel(
      l, &(oxl_call){&oxl_kernel_cache_spans, &p, sizeof p, operands, OXL_COUNT(operands), 1,
                     .fault_subject = "seqlens_k",
                     .fault = "does not fit the new tokens, the past and total_sequence_length"});
}

static oxl_view with_cache(oxl_lowering *l, const group_attrs *g, int part, oxl_view fresh,
                           oxl_view kept) {
  oxl_shape shape = fresh.shape;
  shape.dims[OXL_TOKEN_AXIS] = g->room;
  fresh = oxl_cast(l, fresh, oxl_inferred(l)->inputs[0]->dtype);
  if (fresh.strides[OXL_FEATURE_AXIS] != 1) fresh = oxl_dense(l, fresh);
  int input = CACHED_KEYS + part - 1;
  oxl_view all = overwritable_cache(l, input, part, OXL_TOKEN_AXIS), past = {0};
  bool in_place = oxl_is_present(&all);
  if (!in_place) {
    all = oxl_allocate(l, fresh.dtype, shape);
    past = oxl_input(l, input);
  }
  if (oxl_shape_count(&shape) == 0) return all;
  oxl_view operands[] = {all, oxl_is_present(&past) ? oxl_dense(l, past) : past, fresh, kept};
  int64_t size = (int64_t)oxl_dtype_size(all.dtype), features = shape.dims[OXL_FEATURE_AXIS];
  oxl_cache_append_params p = {
      {fresh.strides[0] * size, fresh.strides[1] * size, fresh.strides[2] * size},
      .heads = g->sizes.key_heads,
      .tokens = g->new_tokens,
      .past_room = g->sizes.past,
      .room = g->room,
      .token_bytes = features * size,
      .head_bytes = all.strides[OXL_HEAD_AXIS] * size,
      .in_place = in_place};
  p.items = oxl_split_work(l, g->sizes.batch * p.heads, (in_place ? p.tokens : p.room) * features);
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_cache_append, &p, sizeof p, operands,
                                 OXL_COUNT(operands), oxl_split_tasks(p.items)});
  return all;
}

static oxl_view group_part(oxl_lowering *l, int part, const oxl_attention_sizes *s,
                           oxl_view starts) {
  const oxl_inference *c = oxl_inferred(l);
  oxl_view x = oxl_has_input(c, 1) ? oxl_input(l, part) : packed_part(oxl_input(l, 0), part, s);
  x = oxl_split_heads(l, x, part ? s->key_heads : s->heads);
  if (part == 2) return x;
  if (oxl_has_input(c, QUERY_NORM + part)) {
    const char *own = part ? "k_norm_epsilon" : "q_norm_epsilon";
    oxl_normalization how = {OXL_FEATURE_AXIS,
                             oxl_get_float(c, oxl_has_attr(c, own) ? own : "qk_norm_epsilon"), true,
                             oxl_input(l, QUERY_NORM + part)};
    x = oxl_normalize(l, x, &how);
  }
  if (!oxl_get_int(c, "do_rotary")) return x;
  bool given = oxl_has_input(c, POSITIONS);
  oxl_rotation how = {oxl_input(l, COSINES), oxl_input(l, SINES),
                      given ? oxl_input(l, POSITIONS) : oxl_insert_axis(l, starts, 1),
                      .per_token = !given, .interleaved = oxl_get_int(c, "rotary_interleaved")};
  return oxl_rotate(l, x, &how, 4);
}

OXL_LOWER(lower_group_query) {
  const group_attrs *g = attrs;
  const oxl_attention_sizes *s = &g->sizes;
  const oxl_inference *c = oxl_inferred(l);
  oxl_attention a = {.scale = oxl_attention_scale(l, s->features, true),
                     .softcap = oxl_get_float(c, "softcap"),
                     .biases = {oxl_input(l, GROUP_BIAS)},
                     .causal = oxl_get_int(c, "causal"),
                     .window = oxl_max(0, oxl_get_int(c, "local_window_size")),
                     .sinks = oxl_input(l, HEAD_SINK)};
  if (!oxl_is_present(&a.sinks) && oxl_get_int(c, "smooth_softmax") == 1)
    a.sinks = oxl_broadcast(oxl_scalar(l, OXL_F32, 0), &OXL_SHAPE(s->heads));
  if (a.biases[0].shape.rank == 4 && a.biases[0].shape.dims[3] > s->keys)
    a.biases[0] = oxl_slice(a.biases[0], 3, 0, s->keys, 1);
  if (oxl_has_output(c, 3))
    a.wanted = oxl_get_int(c, "qk_output") == 1 ? OXL_SEEN_SCORES : OXL_PROBABILITIES;
  find_spans(l, g, &a);
  a.q = group_part(l, 0, s, a.starts);
  for (int part = 1; part <= 2; part++) {
    oxl_view all = with_cache(l, g, part, group_part(l, part, s, a.starts),
                              g->new_tokens ? a.starts : a.lengths);
    OXL_TRY(oxl_set_result(l, part, all));
    *(part == 1 ? &a.k : &a.v) = oxl_slice(all, OXL_TOKEN_AXIS, 0, s->keys, 1);
  }
  return oxl_attend(l, &a);
}

/* ---- Signatures ---- */

#define MASKED_ATTRS                                                                          \
  {"num_heads", OXL_ATTR_INT}, OXL_FLOAT_ATTR("scale", 0), OXL_INT_ATTR("unidirectional", 0), \
      OXL_FLOAT_ATTR("mask_filter_value", -10000)

static const oxl_signature projecting = {
    .since = 1,
    .inputs = OXL_PARAMS(OXL_REAL("input"), OXL_REAL("weights"), OXL_MAYBE_REAL("bias"),
                         OXL_MAYBE_INT32("mask_index"), OXL_MAYBE_REAL("past"),
                         OXL_MAYBE_REAL("attention_bias"), OXL_MAYBE_INT32("past_sequence_length")),
    .outputs = OXL_PARAMS(OXL_REAL("output"), OXL_MAYBE_REAL("present")),
    .attrs = OXL_ATTR_SPECS(MASKED_ATTRS, {"qkv_hidden_sizes", OXL_ATTR_INTS, OXL_OMISSIBLE},
                            OXL_INT_ATTR("do_rotary", 0), OXL_INT_ATTR("rotary_embedding_dim", 0),
                            OXL_INT_ATTR("past_present_share_buffer", 0))};

static const oxl_signature multi_head = {
    .since = 1,
    .inputs = OXL_PARAMS(OXL_REAL("query"), OXL_MAYBE_REAL("key"), OXL_MAYBE_REAL("value"),
                         OXL_MAYBE_REAL("bias"), OXL_MAYBE_INT32("key_padding_mask"),
                         OXL_MAYBE_REAL("attention_bias"), OXL_MAYBE_REAL("past_key"),
                         OXL_MAYBE_REAL("past_value"), OXL_MAYBE_INT32("past_sequence_length"),
                         OXL_MAYBE_INT32("cache_indirection")),
    .outputs = OXL_PARAMS(OXL_REAL("output"), OXL_MAYBE_REAL("present_key"),
                          OXL_MAYBE_REAL("present_value"), OXL_MAYBE_REAL("qk")),
    .attrs = OXL_ATTR_SPECS(MASKED_ATTRS)};

static const oxl_signature group_query = {
    .since = 1,
    .inputs = OXL_PARAMS(
        OXL_REAL("query"), OXL_MAYBE_REAL("key"), OXL_MAYBE_REAL("value"),
        OXL_MAYBE_REAL("past_key"), OXL_MAYBE_REAL("past_value"), {"seqlens_k", &oxl_int32_only},
        {"total_sequence_length", &oxl_int32_only}, OXL_MAYBE_REAL("cos_cache"),
        OXL_MAYBE_REAL("sin_cache"), {"position_ids", &oxl_int64_only, 0, OXL_OMISSIBLE},
        OXL_MAYBE_REAL("attention_bias"), OXL_MAYBE_REAL("head_sink"), OXL_MAYBE_FLOAT32("k_scale"),
        OXL_MAYBE_FLOAT32("v_scale"), OXL_MAYBE_REAL("q_norm_weight"),
        OXL_MAYBE_REAL("k_norm_weight"), OXL_MAYBE_INT32("query_seqlens")),
    .outputs = OXL_PARAMS(OXL_REAL("output"), OXL_MAYBE_REAL("present_key"),
                          OXL_MAYBE_REAL("present_value"), OXL_MAYBE_REAL("output_qk")),
    .attrs = OXL_ATTR_SPECS(
        {"num_heads", OXL_ATTR_INT}, {"kv_num_heads", OXL_ATTR_INT}, OXL_FLOAT_ATTR("scale", 0),
        OXL_FLOAT_ATTR("softcap", 0), OXL_INT_ATTR("causal", 1),
        OXL_INT_ATTR("local_window_size", -1), OXL_INT_ATTR("do_rotary", 0),
        OXL_INT_ATTR("rotary_interleaved", 0), OXL_INT_ATTR("smooth_softmax", -1),
        OXL_INT_ATTR("qk_output", 0), OXL_FLOAT_ATTR("qk_norm_epsilon", 1e-6F),
        {"q_norm_epsilon", OXL_ATTR_FLOAT, OXL_OMISSIBLE},
        {"k_norm_epsilon", OXL_ATTR_FLOAT, OXL_OMISSIBLE}, OXL_INT_ATTR("sliding_window_cache", 0),
        {"kv_cache_bit_width", OXL_ATTR_INT, OXL_OMISSIBLE},
        {"k_quant_type", OXL_ATTR_STRING, OXL_DEFAULTED, .text = "NONE"},
        {"v_quant_type", OXL_ATTR_STRING, OXL_DEFAULTED, .text = "NONE"})};

static const oxl_op ops[] = {
    {"Attention", OXL_MICROSOFT, .attrs_size = sizeof(oxl_attention_sizes),
     .infer = infer_projecting, .lower = lower_projecting, .signature = &projecting,
     OXL_ABOUT(ATTENTION,
               "Self-attention together with the projections of its queries, keys and values.")},
    {"MultiHeadAttention", OXL_MICROSOFT, .attrs_size = sizeof(oxl_attention_sizes),
     .infer = infer_multi_head, .lower = lower_multi_head, .signature = &multi_head,
     OXL_ABOUT(
         ATTENTION,
         "Attention in several heads, on queries, keys and values that are already projected.")},
    {"GroupQueryAttention", OXL_MICROSOFT, .attrs_size = sizeof(group_attrs),
     .infer = infer_group_query, .lower = lower_group_query, .signature = &group_query,
     OXL_ABOUT(
         ATTENTION,
         "Attention in which several query heads share their keys and values, with a cache.")},
};
OXL_FAMILY(microsoft_attention, ops);
