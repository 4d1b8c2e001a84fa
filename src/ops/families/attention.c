/* Attention and its relatives in ai.onnx. */
#include "ops/attention.h"

#include "ops/kit.h"

/* ---- Attention ---- */

enum { MASK = 3, PAST_KEY, PAST_VALUE, UNPADDED_LENGTHS };

OXL_INFER(infer_attention) {
  oxl_attention_sizes *s = c->attrs;
  oxl_dtype precision;
  OXL_TRY(oxl_get_softmax_precision(c, &precision));
  int64_t mode = oxl_get_int(c, "qk_matmul_output_mode");
  if (mode < 0 || mode > 3)
    return oxl_fail(c->err, OXL_BAD_MODEL,
                    "qk_matmul_output_mode is %" PRId64 ", but must be from 0 to 3", mode);
  OXL_TRY(oxl_infer_heads(c, "q_num_heads", "kv_num_heads", s));
  OXL_TRY(oxl_infer_past(c, PAST_KEY, s));
  OXL_TRY(oxl_expect_shape(c, UNPADDED_LENGTHS, OXL_SHAPE(s->batch)));
  oxl_shape covered = oxl_scores_shape(s);
  const oxl_shape *mask = oxl_input_shape(c, MASK);
  if (c->node->opset >= 24 && mask->rank > 0)
    covered.dims[3] = oxl_dim_min(c->symbols, s->keys, mask->dims[mask->rank - 1]);
  OXL_TRY(oxl_expect_broadcast_to(c, MASK, &covered));
  return oxl_set_attention_shapes(c, s, oxl_input_shape(c, 0)->rank, s->keys);
}

static oxl_view bias_of_mask(oxl_lowering *l, oxl_dtype dtype, int64_t keys) {
  oxl_view mask = oxl_input(l, MASK);
  if (!oxl_is_present(&mask)) return mask;
  oxl_view hidden = oxl_scalar(l, dtype, -INFINITY);
  mask = mask.dtype == OXL_BOOL ? oxl_where(l, mask, oxl_scalar(l, dtype, 0), hidden)
                                : oxl_cast(l, mask, dtype);
  /* From opset 24 on, a short mask hides the keys that it does not reach. */
  int last = mask.shape.rank - 1;
  if (oxl_inferred(l)->node->opset < 24 || last < 0) return mask;
  int64_t before[OXL_MAX_RANK] = {0}, after[OXL_MAX_RANK] = {0};
  after[last] = keys - mask.shape.dims[last];
  return oxl_pad(l, mask, before, after, hidden);
}

static oxl_view input_heads(oxl_lowering *l, int index, int64_t heads) {
  return oxl_split_heads(l, oxl_input(l, index), heads);
}

OXL_LOWER(lower_attention) {
  const oxl_attention_sizes *s = attrs;
  const oxl_inference *c = oxl_inferred(l);
  oxl_attention a = {.q = input_heads(l, 0, s->heads),
                     .scale = oxl_attention_scale(l, s->features, false),
                     .softcap = oxl_get_float(c, "softcap"),
                     .lengths = oxl_input(l, UNPADDED_LENGTHS),
                     .causal = oxl_get_int(c, "is_causal"),
                     .start = s->past,
                     .precision = (oxl_dtype)oxl_get_int(c, "softmax_precision")};
  a.k = oxl_append_to_cache(l, PAST_KEY, 1, input_heads(l, 1, s->key_heads), OXL_TOKEN_AXIS);
  a.v = oxl_append_to_cache(l, PAST_VALUE, 2, input_heads(l, 2, s->key_heads), OXL_TOKEN_AXIS);
  a.biases[0] = bias_of_mask(l, a.q.dtype == OXL_F64 ? OXL_F64 : OXL_F32, s->keys);
  if (oxl_has_output(c, 3))
    a.wanted = (oxl_score_stage)(OXL_SCALED_SCORES + oxl_get_int(c, "qk_matmul_output_mode"));
  OXL_TRY(oxl_set_result(l, 1, a.k));
  OXL_TRY(oxl_set_result(l, 2, a.v));
  return oxl_attend(l, &a);
}

/* ---- LinearAttention ---- */

enum { PAST_STATE = 3, DECAY, BETA };

static oxl_status check_gate(const oxl_inference *c, int index, bool needed, oxl_shape shape,
                             oxl_dim other_width) {
  if (oxl_has_input(c, index) != needed)
    return oxl_fail(c->err, OXL_BAD_MODEL, "the update rule '%s' %s the input %s",
                    oxl_attr_string(c->node, "update_rule", "gated_delta"),
                    needed ? "needs" : "does not take", oxl_input_name(c, index));
  const oxl_shape *given = oxl_input_shape(c, index);
  if (given->rank == 3 && !oxl_dims_conflict(given->dims[2], other_width))
    shape.dims[2] = other_width;
  return oxl_expect_shape(c, index, shape);
}

OXL_INFER(infer_linear_attention) {
  enum { GATED = 1, DELTA = 2 };
  oxl_attention_sizes *s = c->attrs;
  int rule;
  OXL_TRY(oxl_get_choice(c, "update_rule", "linear|gated|delta|gated_delta", &rule));
  for (int i = 0; i < 3; i++) OXL_TRY(oxl_expect_rank(c, i, 3, 3));
  OXL_TRY(oxl_infer_heads(c, "q_num_heads", "kv_num_heads", s));
  if (oxl_dims_conflict(s->queries, s->keys))
    return oxl_reject(c, "the queries have %" PRId64 " tokens, but the keys have %" PRId64,
                      s->queries, s->keys);
  oxl_shape per_head = OXL_SHAPE(s->batch, s->queries, s->key_heads);
  oxl_shape state = OXL_SHAPE(s->batch, s->key_heads, s->features, s->value_features);
  OXL_TRY(check_gate(c, DECAY, rule & GATED, per_head, oxl_input_shape(c, 1)->dims[2]));
  OXL_TRY(check_gate(c, BETA, rule & DELTA, per_head, 1));
  OXL_TRY(oxl_expect_shape(c, PAST_STATE, state));
  if (!oxl_has_input(c, PAST_STATE)) oxl_set_dtype(c, 1, c->inputs[0]->dtype);
  OXL_TRY(oxl_set_attention_shapes(c, s, 3, s->features));
  return oxl_set_shape(c, 1, &state);
}

OXL_LOWER(lower_linear_attention) {
  const oxl_attention_sizes *s = attrs;
  oxl_view decay = oxl_wide_input(l, DECAY), rate = oxl_input(l, BETA);
  oxl_view past = oxl_wide_input(l, PAST_STATE);
  if (oxl_is_present(&decay))
    decay = oxl_split_heads(l, oxl_unary(l, OXL_EXP, decay), s->key_heads);
  oxl_view y =
      oxl_allocate_heads(l, OXL_SHAPE(s->batch, s->heads, s->queries, s->value_features), 3);
  oxl_view state = oxl_allocate(l, OXL_F32, *oxl_result_shape(l, 1));
  oxl_view operands[] = {y,
                         input_heads(l, 0, s->heads),
                         input_heads(l, 1, s->key_heads),
                         input_heads(l, 2, s->key_heads),
                         decay,
                         oxl_split_heads(l, rate, rate.shape.dims[2]),
                         state,
                         oxl_is_present(&past) ? oxl_dense(l, past) : past};
  oxl_linear_attention_params p = {.key_heads = s->key_heads,
                                   .group = s->heads / s->key_heads,
                                   .tokens = s->queries,
                                   .features = s->features,
                                   .value_features = s->value_features,
                                   .decay_step = decay.shape.dims[OXL_FEATURE_AXIS] > 1,
                                   .scale = oxl_attention_scale(l, s->features, true)};
  for (size_t i = 0; i < OXL_COUNT(p.strides); i++)
    operands[i] = oxl_head_operand(l, operands[i], &p.strides[i]);
  p.blocks = oxl_split_work(
      l, s->batch * s->key_heads * oxl_ceil_div(s->value_features, OXL_STATE_COLUMNS),
      (p.tokens * (2 + p.group) + 2) * p.features * OXL_STATE_COLUMNS / 2);
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_linear_attention, &p, sizeof p, operands,
                                 OXL_COUNT(operands), oxl_split_tasks(p.blocks),
                                 (size_t)(p.features + 1) * OXL_STATE_COLUMNS * sizeof(float)});
  OXL_TRY(oxl_set_result(l, 1, state));
  return oxl_set_heads_result(l, y);
}

/* ---- CausalConvWithState ---- */

enum { CONV_BIAS = 2, CONV_STATE };

typedef struct {
  int activation;
} causal_conv_attrs;

OXL_INFER(infer_causal_conv) {
  const oxl_shape *x = oxl_input_shape(c, 0);
  causal_conv_attrs *a = c->attrs;
  OXL_TRY(oxl_get_choice(c, "activation", "none|silu|swish", &a->activation));
  for (int i = 0; i < 2; i++) OXL_TRY(oxl_expect_rank(c, i, 3, 3));
  oxl_dim taps = oxl_input_shape(c, 1)->dims[2];
  if (taps == 0) return oxl_reject(c, "the weights have an empty window");
  oxl_shape state = OXL_SHAPE(x->dims[0], x->dims[1], oxl_dim_sub(c->symbols, taps, 1));
  OXL_TRY(oxl_expect_shape(c, 1, OXL_SHAPE(x->dims[1], 1, taps)));
  OXL_TRY(oxl_expect_shape(c, CONV_BIAS, OXL_SHAPE(x->dims[1])));
  OXL_TRY(oxl_expect_shape(c, CONV_STATE, state));
  OXL_TRY(oxl_set_shape(c, 1, &state));
  return oxl_set_shape(c, 0, x);
}

OXL_LOWER(lower_causal_conv) {
  const causal_conv_attrs *a = attrs;
  oxl_view x = oxl_input(l, 0), past = oxl_input(l, CONV_STATE),
           bias = oxl_wide_input(l, CONV_BIAS);
  int64_t length = x.shape.dims[2], kept = oxl_result_shape(l, 1)->dims[2];
  if (!oxl_is_present(&past)) past = oxl_broadcast(oxl_like(l, x, 0), oxl_result_shape(l, 1));
  oxl_view all = oxl_append(l, past, x, 2);
  oxl_window window = {1, {kept + 1}, {1}, {1}, .output = {length}};
  oxl_view y = oxl_convolve(l, all, oxl_input(l, 1), x.shape.dims[1], &window);
  if (oxl_is_present(&bias)) y = oxl_add(l, y, oxl_per_channel(l, bias, 3));
  OXL_TRY(oxl_set_result(l, 1, oxl_slice(all, 2, length, kept, 1)));
  return oxl_set_result(l, 0, a->activation ? oxl_unary(l, OXL_SILU, y) : y);
}

#define SIZED .attrs_size = sizeof(oxl_attention_sizes)

static const oxl_op ops[] = {
    {"Attention", SIZED, .infer = infer_attention, .lower = lower_attention,
     OXL_ABOUT(ATTENTION,
               "Lets each position take a mix of the values, weighted by how its query matches the "
               "keys.")},
    {"LinearAttention", SIZED, .infer = infer_linear_attention, .lower = lower_linear_attention,
     OXL_ABOUT(ATTENTION,
               "Attention that keeps a running summary of the past, so its cost grows only with "
               "length.")},
    {"CausalConvWithState", .attrs_size = sizeof(causal_conv_attrs), .infer = infer_causal_conv,
     .lower = lower_causal_conv,
     OXL_ABOUT(
         MATRICES,
         "Filters each channel of a sequence using the past only, and hands on its latest steps.")},
};
OXL_FAMILY(attention, ops);
