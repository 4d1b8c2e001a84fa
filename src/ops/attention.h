/* What all forms of attention share. Tensors are [batch, heads, tokens, features]. */
#ifndef OXL_OPS_ATTENTION_H
#define OXL_OPS_ATTENTION_H

#include "kernels/attention.h"
#include "ops/primitives.h"

enum { OXL_BATCH_AXIS, OXL_HEAD_AXIS, OXL_TOKEN_AXIS, OXL_FEATURE_AXIS };

/* ---- For shape rules ---- */

typedef struct {
  oxl_dim batch, heads, key_heads, queries, features, value_features;
  oxl_dim past, keys; /* The keys include those of the past. */
} oxl_attention_sizes;

/* The attribute `name`, which must be given and positive. */
oxl_status oxl_get_head_count(const oxl_inference *c, const char *name, int64_t *heads);
/* OXL_NO_DTYPE when the attribute is left out. */
oxl_status oxl_get_softmax_precision(const oxl_inference *c, oxl_dtype *precision);
/* Divides `width`, which is that of `what`, among heads. */
oxl_status oxl_features_per_head(const oxl_inference *c, const char *what, oxl_dim width,
                                 int64_t heads, oxl_dim *features);
/* The shape of an input that has four axes; or three, with heads that the attribute counts. */
oxl_status oxl_input_heads(const oxl_inference *c, int index, const char *heads_name,
                           oxl_shape *shape);
/* Checks that queries, keys and values go together. */
oxl_status oxl_match_heads(const oxl_inference *c, const oxl_shape qkv[3],
                           oxl_attention_sizes *sizes);
/* Both of the above, for the first three inputs. */
oxl_status oxl_infer_heads(const oxl_inference *c, const char *heads_name,
                           const char *key_heads_name, oxl_attention_sizes *sizes);
/* Checks the past keys and values, which are inputs `first` and the next, and counts them in. */
oxl_status oxl_infer_past(const oxl_inference *c, int first, oxl_attention_sizes *sizes);
/* Shapes the outputs as most forms have them: the result, with `rank` axes; the keys and the
 * values, with room for `room` tokens; and the scores. */
oxl_status oxl_set_attention_shapes(oxl_inference *c, const oxl_attention_sizes *sizes, int rank,
                                    oxl_dim room);

static inline oxl_shape oxl_scores_shape(const oxl_attention_sizes *s) {
  return OXL_SHAPE(s->batch, s->heads, s->queries, s->keys);
}

/* ---- Layout ---- */

/* [batch, tokens, heads * features] gets an axis for its heads. Four axes stay as they are. */
oxl_view oxl_split_heads(oxl_lowering *l, oxl_view x, int64_t heads);
/* Room whose heads are side by side in memory if `rank` is 3, so that joining them is free. */
oxl_view oxl_allocate_heads(oxl_lowering *l, oxl_shape shape, int rank);
/* Sets output 0, joining the heads if it has three axes. */
oxl_status oxl_set_heads_result(oxl_lowering *l, oxl_view y);
/* For a kernel: x as float32 with adjacent features. Notes its strides, which are 0 along axes of
 * size 1. Accepts the absent view. */
oxl_view oxl_head_operand(oxl_lowering *l, oxl_view x, oxl_head_strides *strides);
/* `past`, which may be absent, and then `fresh`, along one axis. */
oxl_view oxl_append(oxl_lowering *l, oxl_view past, oxl_view fresh, int axis);
/* The same for the node's input `past`, where the result will be its output `present`. */
oxl_view oxl_append_to_cache(oxl_lowering *l, int past, int present, oxl_view fresh, int axis);

/* ---- Attention ---- */

typedef enum {
  OXL_NO_SCORES,
  OXL_SCALED_SCORES,
  OXL_CAPPED_SCORES,
  OXL_MASKED_SCORES,
  OXL_PROBABILITIES,
  OXL_SEEN_SCORES /* As masked, but 0 for the keys that a query does not see. */
} oxl_score_stage;

typedef struct {
  oxl_view q, k, v; /* Neighbouring heads of q may share one of k and v. */
  double scale;
  float softcap; /* If above 0, a score s becomes softcap * tanh(s / softcap). */
  oxl_view biases[OXL_ATTENTION_BIASES]; /* Optional; they broadcast to the scores. */

  /* Optional, int64 [batch]: how many keys count. A query that is left with none gives zeros. */
  oxl_view lengths;
  bool causal;     /* Query i sees no key past start + i, */
  int64_t window;  /* and, unless this is 0, only so many up to there. */
  int64_t start;   /* At least 0. */
  oxl_view starts; /* Optional, int64 [batch], in place of `start`. */

  oxl_view sinks;      /* Optional, [heads]: one more score, whose value is 0. */
  oxl_dtype precision; /* Optional: the type in which the softmax is taken. */
  oxl_score_stage wanted;
  oxl_void_rows void_rows; /* Only oxl_attend_into heeds this. */
} oxl_attention;

/* The attribute `scale`. Where it is left out, or is 0 and `zero_is_default`: 1 / sqrt(features).
 */
double oxl_attention_scale(const oxl_lowering *l, int64_t features, bool zero_is_default);
/* Sets output 0; and output 3, if scores are wanted. Memory grows with the product of queries and
 * keys only then, or when the work is not in float32. */
oxl_status oxl_attend(oxl_lowering *l, const oxl_attention *a);
/* Fills the float32 `y` in one kernel, with no regard to `precision` and `wanted`. */
void oxl_attend_into(oxl_lowering *l, const oxl_attention *a, oxl_view y);
/* [batch, heads, M, K] times [batch, fewer heads, K, N]. */
oxl_view oxl_multiply_heads(oxl_lowering *l, oxl_view a, oxl_view b);
/* That product for weights and values of any two types, in the wider. */
oxl_view oxl_weigh_values(oxl_lowering *l, oxl_view weights, oxl_view values);

/* ---- Rotary positions ---- */

typedef struct {
  oxl_view cosines, sines; /* [rows, pairs]; features past the pairs are not turned. */
  /* A token's row is its position, which is optional and int64 and broadcasts to [batch, tokens],
   * plus these multiples of its place on each of the two axes. */
  oxl_view positions;
  int64_t per_batch, per_token;
  bool interleaved; /* Pairs are neighbours, and not half of the turned features apart. */
} oxl_rotation;

/* Checks the tables, which are inputs `first` and the next: their last axis gives `pairs`. */
oxl_status oxl_infer_rotary_tables(const oxl_inference *c, int first, int rank, oxl_dim features,
                                   oxl_dim *pairs);
/* Gives float32, laid out as oxl_allocate_heads does. */
oxl_view oxl_rotate(oxl_lowering *l, oxl_view x, const oxl_rotation *how, int rank);

#endif
