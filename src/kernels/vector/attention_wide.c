/* Attention for many queries. Each lane of a vector is one query, so the softmax needs no work
 * across lanes, and keys and values are read where they lie. */
#include "kernels/attention_math.h"
#include "kernels/direct_product.h"

enum {
  KEYS = OXL_WIDE_ATTENTION_KEYS,
  PITCH = OXL_WIDE_ATTENTION_QUERIES,
  VECTORS = PITCH / VF32_LANES
};

typedef struct {
  const oxl_attention_params *p;
  void *const *operands;
  int64_t batch, head, token, count, vectors;
  vf32 *queries, *gathered, *scores, *biases; /* In scratch, VECTORS to a feature or key. */
  vf32 top[VECTORS], total[VECTORS];
  int64_t begin[PITCH], end[PITCH]; /* The keys that each query sees. */
} block;

static oxl_plane across(vf32 *vectors) { return (oxl_plane){(char *)vectors, PITCH, 1}; }

/* An operand from `token` on, with its features as rows and its tokens as columns. */
static oxl_plane turned(const block *b, int index, int64_t head, int64_t token) {
  const oxl_head_strides *strides = &b->p->strides[index];
  return (oxl_plane){(char *)oxl_head_at(b->operands[index], strides, b->batch, head, token), 1,
                     strides->token};
}

static oxl_plane upright(oxl_plane p) { return (oxl_plane){p.data, p.col_stride, p.row_stride}; }

static void start(block *b) {
  const oxl_attention_params *p = b->p;
  const float *sinks = b->operands[OXL_ATTENTION_SINKS];
  for (int64_t i = 0; i < b->vectors * VF32_LANES; i++)
    oxl_keys_seen(p, b->operands, b->batch, b->token + oxl_min(i, b->count - 1), &b->begin[i],
                  &b->end[i]);
  for (int64_t v = 0; v < b->vectors; v++) {
    b->top[v] = vf32_splat(sinks ? sinks[b->head] : -__FLT_MAX__);
    b->total[v] = vf32_splat(sinks != NULL);
  }
  if (b->count % VF32_LANES) { /* Spare lanes must not hold numbers that are slow to work with. */
    for (int64_t i = 0; i < p->features; i++) b->queries[i * VECTORS + b->vectors - 1] = (vf32){0};
    for (int64_t i = 0; i < KEYS; i++) b->biases[i * VECTORS + b->vectors - 1] = (vf32){0};
  }
  oxl_copy_plane(across(b->queries), turned(b, OXL_ATTENTION_Q, b->head, b->token), p->features,
                 b->count, sizeof(float));
  float scale = oxl_query_scale(p);
  for (int64_t i = 0; i < p->features; i++)
    for (int64_t v = 0; v < b->vectors; v++) b->queries[i * VECTORS + v] *= scale;
  memset(b->gathered, 0, (size_t)p->value_features * PITCH * sizeof(float));
}

#define EACH_SCORE(statement)                   \
  for (int64_t key = 0; key < count; key++)     \
    for (int64_t v = 0; v < vectors; v++) {     \
      vf32 *score = &scores[key * VECTORS + v]; \
      statement;                                \
    }

static void adjust_scores(block *b, int64_t first, int64_t count) {
  const int64_t vectors = b->vectors;
  vf32 *scores = b->scores, *biases = b->biases;
  float softcap = b->p->softcap;
  if (softcap > 0) EACH_SCORE(*score = vf32_tanh(*score) * softcap);
  for (int index = OXL_ATTENTION_BIAS; index < OXL_ATTENTION_STARTS; index++) {
    if (!b->operands[index]) continue;
    oxl_plane bias = oxl_plane_at(turned(b, index, b->head, b->token), first, 0, sizeof(float));
    if (bias.col_stride == 0) {
      EACH_SCORE(*score += ((const float *)bias.data)[key]);
    } else {
      oxl_copy_plane(across(biases), bias, count, b->count, sizeof(float));
      EACH_SCORE(*score += biases[key * VECTORS + v]);
    }
  }
  if (b->begin[b->count - 1] <= first && b->end[0] >= first + count) return;
  vi32 begin[VECTORS] = {0}, end[VECTORS] = {0};
  for (int64_t i = 0; i < vectors * VF32_LANES; i++) {
    begin[i / VF32_LANES][i % VF32_LANES] =
        (int32_t)oxl_max(0, oxl_min(count, b->begin[i] - first));
    end[i / VF32_LANES][i % VF32_LANES] = (int32_t)oxl_max(0, oxl_min(count, b->end[i] - first));
  }
  EACH_SCORE(*score = vf32_select((begin[v] <= (int32_t)key) & (end[v] > (int32_t)key), *score,
                                  -VF32_INFINITY));
}

static void weigh_scores(block *b, int64_t count) {
  vf32 *scores = b->scores, *gathered = b->gathered;
  for (int64_t v = 0; v < b->vectors; v++) {
    vf32 top = b->top[v], other = top, total = {0};
    for (int64_t key = 0; key < count; key += 2) {
      top = vf32_max(scores[key * VECTORS + v], top);
      other = vf32_max(scores[oxl_min(key + 1, count - 1) * VECTORS + v], other);
    }
    top = vf32_max(top, other);
    if (vi32_any((top > b->top[v]) & (b->total[v] != 0))) {
      vf32 fade = vf32_attention_weight(b->top[v] - top);
      b->total[v] *= fade;
      for (int64_t i = 0, n = b->p->value_features; i < n; i++) gathered[i * VECTORS + v] *= fade;
    }
    for (int64_t key = 0; key < count; key++)
      total += scores[key * VECTORS + v] = vf32_attention_weight(scores[key * VECTORS + v] - top);
    b->top[v] = top;
    b->total[v] += total;
  }
}

static void attend(block *b) {
  const oxl_attention_params *p = b->p;
  int64_t key_head = b->head / p->group, lanes = b->vectors * VF32_LANES,
          end = b->end[b->count - 1];
  /* Blocks of keys start at fixed places, so a query's sums do not depend on its neighbours. */
  for (int64_t key = b->begin[0] / KEYS * KEYS; key < end; key += KEYS) {
    int64_t count = oxl_min(KEYS, end - key);
    oxl_multiply_planes(across(b->scores), upright(turned(b, OXL_ATTENTION_K, key_head, key)),
                        across(b->queries), count, p->features, lanes, false);
    adjust_scores(b, key, count);
    weigh_scores(b, count);
    oxl_multiply_planes(across(b->gathered), turned(b, OXL_ATTENTION_V, key_head, key),
                        across(b->scores), p->value_features, count, lanes, true);
  }
  for (int64_t v = 0; v < b->vectors; v++) {
    oxl_attention_share share = oxl_attention_share_of(p, b->total[v]);
    for (int64_t i = 0; i < p->value_features; i++)
      b->gathered[i * VECTORS + v] = vf32_shared_out(share, b->gathered[i * VECTORS + v]);
  }
  oxl_copy_plane(upright(turned(b, OXL_ATTENTION_Y, b->head, b->token)),
                 upright(across(b->gathered)), b->count, p->value_features, sizeof(float));
}

OXL_KERNEL(wide_attention) {
  const oxl_attention_params *p = params;
  block b = {p, operands, .queries = scratch};
  b.gathered = b.queries + p->features * VECTORS;
  b.scores = b.gathered + p->value_features * VECTORS;
  b.biases = b.scores + (int64_t)KEYS * VECTORS;
  int64_t per_head = oxl_split_tasks(p->rows), heads = p->key_heads * p->group;
  for (int64_t i = oxl_split_begin(p->blocks, task); i < oxl_split_end(p->blocks, task); i++) {
    b.token = oxl_split_begin(p->rows, i % per_head);
    b.count = oxl_split_end(p->rows, i % per_head) - b.token;
    b.vectors = oxl_ceil_div(b.count, VF32_LANES);
    b.batch = i / per_head / heads;
    b.head = i / per_head % heads;
    start(&b);
    attend(&b);
  }
}
