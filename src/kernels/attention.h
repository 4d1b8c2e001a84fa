/* The kernels of transformers. Tensors are [batch, heads, tokens, features]; all are float32 but
 * for those that say otherwise. */
#ifndef OXL_KERNELS_ATTENTION_H
#define OXL_KERNELS_ATTENTION_H

#include "kernels/dtype.h"
#include "kernels/kernel.h"

/* Features are adjacent. */
typedef struct {
  int64_t batch, head, token;
} oxl_head_strides;

static inline float *oxl_head_at(void *data, const oxl_head_strides *strides, int64_t batch,
                                 int64_t head, int64_t token) {
  return (float *)data + batch * strides->batch + head * strides->head + token * strides->token;
}

/* ---- Softmax attention, a block of scores at a time ---- */

enum {
  OXL_ATTENTION_ROWS = 192,
  OXL_ATTENTION_BAND = 24,
  OXL_ATTENTION_KEYS = 128,
  OXL_ATTENTION_BIASES = 2,
  OXL_WIDE_ATTENTION_QUERIES = 64,
  OXL_WIDE_ATTENTION_KEYS = 72
};

/* The result of a query that sees no key. With the last, NaN among its scores gives 0 as well. */
typedef enum OXL_32_BITS { OXL_VOID_IS_ZERO, OXL_VOID_IS_NAN, OXL_NAN_IS_ZERO } oxl_void_rows;

/* The biases, whose features are keys, and all after them are optional. */
enum {
  OXL_ATTENTION_Y,
  OXL_ATTENTION_Q,
  OXL_ATTENTION_K,
  OXL_ATTENTION_V,
  OXL_ATTENTION_BIAS,
  OXL_ATTENTION_STARTS = OXL_ATTENTION_BIAS + OXL_ATTENTION_BIASES, /* int64 [batch] */
  OXL_ATTENTION_LENGTHS,                                            /* int64 [batch] */
  OXL_ATTENTION_SINKS,                                              /* [heads] */
  OXL_ATTENTION_OPERANDS
};

/* The rows that share a key head are its `group` heads of the first query, then those of the next.
 * The wide kernel's rows are the queries of one head. ops/attention.h says what the rest means. */
typedef struct {
  oxl_head_strides strides[OXL_ATTENTION_STARTS];
  int64_t key_heads, group, keys, features, value_features;
  int64_t start, window;
  bool causal;
  oxl_void_rows void_rows;
  oxl_dtype cache_type; /* Of the keys and values: float32, or 16 bits unless the kernel is wide. */
  float scale, softcap;
  oxl_split rows;   /* Of one key head, in blocks of at most OXL_ATTENTION_ROWS. */
  oxl_split blocks; /* Of all. */
} oxl_attention_params;

static inline size_t oxl_attention_scratch(const oxl_attention_params *p) {
  int64_t features = oxl_round_up(p->features, 16) + oxl_round_up(p->value_features, 16);
  return sizeof(float) * (size_t)((OXL_ATTENTION_ROWS + OXL_ATTENTION_KEYS) * features +
                                  (int64_t)OXL_ATTENTION_BAND * OXL_ATTENTION_KEYS);
}

static inline size_t oxl_wide_attention_scratch(const oxl_attention_params *p) {
  return sizeof(float) * OXL_WIDE_ATTENTION_QUERIES *
         (size_t)(p->features + p->value_features + (int64_t)2 * OXL_WIDE_ATTENTION_KEYS);
}

/* ---- Rotary positions ----
 * Operands: the result; x; dense cosines and sines of `table_type`, `pairs` to a row; the int64 row
 * of each token, or NULL for 0; and a fault. Scratch: 2 * pairs floats. */
typedef struct {
  oxl_head_strides y, x;
  int64_t heads, tokens, features, pairs;
  bool interleaved;
  oxl_dtype table_type;
  int64_t table_rows;
  oxl_head_strides positions,
      added;       /* A token's row is its position, plus `added` times its place. */
  oxl_split items; /* Tokens of the whole batch. */
} oxl_rotary_params;

/* ---- Linear attention ----
 * Operands: y, q, k, v; optional decay factors, for each key feature if `decay_step` is 1; optional
 * update rates; the dense state after; the optional dense state before. */
enum { OXL_STATE_COLUMNS = 64 };

typedef struct {
  oxl_head_strides strides[6];
  int64_t key_heads, group, tokens, features, value_features, decay_step;
  float scale;
  oxl_split blocks; /* Of OXL_STATE_COLUMNS, in all states. */
} oxl_linear_attention_params;

/* ---- Caches whose sequences have lengths of their own ----
 * Finds where each sequence's queries start, and its length with them. Operands: both of those
 * as int64; the int32 place of its last token; optionally its int32 count of new tokens; a fault.
 */
typedef struct {
  int64_t batch, queries, new_tokens; /* There is a new key for each query, or none at all. */
  int64_t past_room, room, longest;   /* If `longest` is all queries, sequences may be padded. */
} oxl_cache_spans_params;

/* Gives each head its past, its new tokens, and then zeros. Operands: the result, the dense
 * past, the new tokens, and how much past each sequence has. Strides count bytes.
 */
typedef struct {
  oxl_head_strides fresh;
  int64_t heads, tokens, past_room, room, token_bytes, head_bytes;
  bool in_place; /* The result holds the whole past already, so only the room after that is zeroed.
                  */
  oxl_split items; /* Heads of the whole batch. */
} oxl_cache_append_params;

extern const oxl_kernel oxl_kernel_attention, oxl_kernel_wide_attention, oxl_kernel_rotary,
    oxl_kernel_linear_attention, oxl_kernel_cache_spans, oxl_kernel_cache_append;

#endif
