/* Attention for a few queries, which holds one block of scores at a time. Each row keeps its
 * highest score so far and its sum of weights, and scales down what it has gathered when a higher
 * score turns up. */
#include "kernels/attention_math.h"
#include "kernels/convert.h"
#include "kernels/direct_product.h"

enum { KEYS = OXL_ATTENTION_KEYS, BAND = OXL_ATTENTION_BAND };

typedef struct {
  vf32 total; /* The sum of weights, spread over the lanes. */
  float top;
  int64_t head, token, begin, end; /* It sees the keys in [begin, end). */
  const float *biases[OXL_ATTENTION_BIASES];
} row_state;

typedef struct {
  const oxl_attention_params *p;
  void *const *operands;
  int64_t batch, key_head, rows;
  oxl_plane queries, gathered, scores, keys, values; /* In scratch. */
  row_state states[OXL_ATTENTION_ROWS];
} block;

static float *operand_at(const block *b, int index, int64_t head, int64_t token) {
  void *data = b->operands[index];
  return data ? oxl_head_at(data, &b->p->strides[index], b->batch, head, token) : NULL;
}

static float *row_of(oxl_plane plane, int64_t row) {
  return (float *)plane.data + row * plane.row_stride;
}

static oxl_plane carve(char **scratch, int64_t rows, int64_t cols) {
  oxl_plane plane = {*scratch, oxl_round_up(cols, 16), 1};
  *scratch += rows * plane.row_stride * (int64_t)sizeof(float);
  return plane;
}

OXL_INLINE void scale_row(float *to, const float *from, int64_t count, float factor) {
  for (int64_t i = 0; i < count; i += VF32_LANES)
    vf32_store_n(to + i, vf32_load_n(from + i, count - i) * factor, count - i);
}

static void start_row(block *b, int64_t index, int64_t row) {
  const oxl_attention_params *p = b->p;
  const float *sinks = b->operands[OXL_ATTENTION_SINKS];
  row_state *s = &b->states[index];
  *s = (row_state){.top = -__FLT_MAX__, b->key_head * p->group + row % p->group, row / p->group};
  oxl_keys_seen(p, b->operands, b->batch, s->token, &s->begin, &s->end);
  if (sinks) {
    s->top = sinks[s->head];
    s->total[0] = 1;
  }
  for (int i = 0; i < OXL_ATTENTION_BIASES; i++)
    s->biases[i] = operand_at(b, OXL_ATTENTION_BIAS + i, s->head, s->token);
  scale_row(row_of(b->queries, index), operand_at(b, OXL_ATTENTION_Q, s->head, s->token),
            p->features, oxl_query_scale(p));
  memset(row_of(b->gathered, index), 0, (size_t)p->value_features * sizeof(float));
}

/* Turns a row's scores for `count` keys from `first` on into weights. */
static void weigh_scores(block *b, int64_t row, float *x, int64_t first, int64_t count) {
  row_state *s = &b->states[row];
  float softcap = b->p->softcap;
  int64_t padded = oxl_round_up(count, VF32_LANES);
  for (int64_t i = 0; softcap > 0 && i < count; i += VF32_LANES)
    vf32_store(x + i, vf32_tanh(vf32_load(x + i)) * softcap);
  for (int which = 0; which < OXL_ATTENTION_BIASES; which++) {
    const float *bias = s->biases[which];
    for (int64_t i = 0; bias && i < count; i += VF32_LANES)
      vf32_store(x + i, vf32_load(x + i) + vf32_load_n(bias + first + i, count - i));
  }
  int64_t end = oxl_max(0, oxl_min(count, s->end - first));
  for (int64_t i = 0, begin = oxl_min(count, s->begin - first); i < begin; i += VF32_LANES)
    vf32_store_n(x + i, -VF32_INFINITY, begin - i);
  for (int64_t i = end / VF32_LANES * VF32_LANES; i < padded; i += VF32_LANES)
    vf32_store(x + i, vf32_load_or(x + i, oxl_max(0, end - i), -VF32_INFINITY));

  vf32 top = vf32_splat(s->top), total = {0};
  for (int64_t i = 0; i < padded; i += VF32_LANES) top = vf32_max(vf32_load(x + i), top);
  if (vi32_any(top > s->top)) {
    top = vf32_fold(top, vf32_max);
    float fade = vf32_attention_weight(s->top - top)[0], *gathered = row_of(b->gathered, row);
    s->top = top[0];
    s->total *= fade;
    scale_row(gathered, gathered, b->p->value_features, fade);
  }
  for (int64_t i = 0; i < padded; i += VF32_LANES) {
    vf32 weights = vf32_attention_weight(vf32_load(x + i) - top);
    vf32_store(x + i, weights);
    total += weights;
  }
  s->total += total;
}

/* Keys or values as floats, a token to a row. Those of 16 bits are widened into `room`. */
static oxl_plane tokens_of(const block *b, int index, int64_t first, int64_t count,
                           int64_t features, char *room) {
  const oxl_head_strides *strides = &b->p->strides[index];
  if (b->p->cache_type == OXL_F32)
    return (oxl_plane){(char *)operand_at(b, index, b->key_head, first), strides->token, 1};
  const uint16_t *from = (const uint16_t *)b->operands[index] + b->batch * strides->batch +
                         b->key_head * strides->head + first * strides->token;
  int64_t at_once = strides->token == features ? count : 1;
  for (int64_t i = 0; i < count; i += at_once)
    oxl_convert(OXL_F32, (float *)room + i * features, b->p->cache_type, from + i * strides->token,
                at_once * features);
  return (oxl_plane){room, features, 1};
}

static void visit_keys(block *b, int64_t first, int64_t count) {
  const oxl_attention_params *p = b->p;
  oxl_plane keys = tokens_of(b, OXL_ATTENTION_K, first, count, p->features, b->keys.data);
  oxl_plane values = tokens_of(b, OXL_ATTENTION_V, first, count, p->value_features, b->values.data);
  keys = (oxl_plane){keys.data, 1, keys.row_stride};
  if (p->rows.count > OXL_FEW_ROWS && p->cache_type == OXL_F32) {
    oxl_copy_plane(b->keys, keys, p->features, count, sizeof(float));
    oxl_copy_plane(b->values, values, count, p->value_features, sizeof(float));
    keys = b->keys;
    values = b->values;
  }
  /* Bands of rows keep the scores in the first-level cache, and skip most of a causal corner. */
  for (int64_t row = 0; row < b->rows; row += BAND) {
    int64_t rows = oxl_min(BAND, b->rows - row);
    int64_t seen = oxl_min(count, oxl_round_up(b->states[row + rows - 1].end - first, VF32_LANES));
    if (seen <= 0) continue;
    oxl_plane scores = b->scores;
    oxl_multiply_planes(scores, oxl_plane_at(b->queries, row, 0, sizeof(float)), keys, rows,
                        p->features, seen, false);
    for (int64_t i = 0; i < rows; i++) weigh_scores(b, row + i, row_of(scores, i), first, seen);
    oxl_multiply_planes(oxl_plane_at(b->gathered, row, 0, sizeof(float)), scores, values, rows,
                        seen, p->value_features, true);
  }
}

OXL_KERNEL(attention) {
  const oxl_attention_params *p = params;
  char *room = scratch;
  block b;
  b.p = p;
  b.operands = operands;
  b.queries = carve(&room, OXL_ATTENTION_ROWS, p->features);
  b.gathered = carve(&room, OXL_ATTENTION_ROWS, p->value_features);
  b.scores = carve(&room, BAND, KEYS);
  b.keys = carve(&room, p->features, KEYS);
  b.values = carve(&room, KEYS, p->value_features);
  int64_t per_head = oxl_split_tasks(p->rows);
  for (int64_t i = oxl_split_begin(p->blocks, task); i < oxl_split_end(p->blocks, task); i++) {
    int64_t first_row = oxl_split_begin(p->rows, i % per_head);
    b.rows = oxl_split_end(p->rows, i % per_head) - first_row;
    b.batch = i / per_head / p->key_heads;
    b.key_head = i / per_head % p->key_heads;
    start_row(&b, 0, first_row);
    for (int64_t row = 1; row < b.rows; row++) start_row(&b, row, first_row + row);
    /* Blocks of keys start at fixed places, so a row's sums do not depend on its neighbours. */
    int64_t end = b.states[b.rows - 1].end;
    for (int64_t key = b.states[0].begin / KEYS * KEYS; key < end; key += KEYS)
      visit_keys(&b, key, oxl_min(KEYS, end - key));
    for (int64_t row = 0; row < b.rows; row++) {
      const row_state *s = &b.states[row];
      oxl_attention_share share = oxl_attention_share_of(p, vf32_fold(s->total, vf32_add));
      float *y = operand_at(&b, OXL_ATTENTION_Y, s->head, s->token);
      for (int64_t at = 0, n = p->value_features; at < n; at += VF32_LANES)
        vf32_store_n(y + at,
                     vf32_shared_out(share, vf32_load_n(row_of(b.gathered, row) + at, n - at)),
                     n - at);
    }
  }
}
