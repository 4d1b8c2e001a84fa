/* What the operators of ai.onnx.ml share: lists in attributes, rows of features, and scores. */
#ifndef OXL_OPS_ML_H
#define OXL_OPS_ML_H

#include "kernels/categories.h"
#include "ops/kit.h"

#define OXL_ML "ai.onnx.ml"
#define oxl_malformed(err, ...) oxl_fail(err, OXL_BAD_MODEL, __VA_ARGS__)

/* ---- Lists. Each is an attribute of numbers, strings or a tensor; NULL is an empty one. ---- */

/* The first of these attributes that is not empty, else the first that is present, else NULL. */
#define OXL_LIST(node, ...) oxl_find_list(node, (const char *const[]){__VA_ARGS__, NULL})
const oxl_attr *oxl_find_list(const oxl_node *node, const char *const *names);
oxl_dtype oxl_list_dtype(const oxl_attr *list);
int64_t oxl_list_length(const oxl_attr *list);
/* Refuses a list called `name` that has not `length` items, one for each `what`. */
oxl_status oxl_expect_length(const oxl_node *node, const char *name, int64_t length,
                             const char *what, oxl_error *err);
/* Writes the items to `to` as `dtype`. Strings are put in `arena`. */
oxl_status oxl_copy_list(const oxl_attr *list, oxl_dtype dtype, void *to, oxl_arena *arena,
                         oxl_error *err);
/* The same, into a vector in `arena` with `spare` zeroed elements after the items. */
oxl_status oxl_read_list(const oxl_attr *list, oxl_dtype dtype, int64_t spare, oxl_arena *arena,
                         oxl_tensor *vector, oxl_error *err);
/* The floats or integers of the node's attribute, or the absent view when there are none. */
oxl_view oxl_list_view(oxl_lowering *l, const char *name);

/* Finds the position of a key. Of keys that repeat, the last counts. */
typedef struct {
  oxl_key_table table;
  oxl_tensor keys, slots;
} oxl_key_index;
oxl_status oxl_index_keys(const oxl_attr *list, oxl_arena *arena, oxl_key_index *index,
                          oxl_error *err);
/* The same, as the whole of a `prepare`. */
oxl_status oxl_prepare_keys(const oxl_attr *list, oxl_arena *arena, const void **prepared,
                            oxl_error *err);

/* ---- Features: [rows, features], or one row as [features] ---- */

oxl_status oxl_feature_rows(const oxl_inference *c, oxl_dim *rows, oxl_dim *features);
oxl_view oxl_feature_matrix(oxl_lowering *l, oxl_dtype dtype); /* Dense, with two axes. */

/* ---- Scores, with rules that are those of ONNX Runtime ---- */

/* Numbered as in TreeEnsemble. */
typedef enum {
  OXL_SCORES_PLAIN,
  OXL_SCORES_SOFTMAX,
  OXL_SCORES_LOGISTIC,
  OXL_SCORES_SOFTMAX_ZERO,
  OXL_SCORES_PROBIT
} oxl_post_transform;

oxl_status oxl_get_post_transform(const oxl_inference *c, oxl_post_transform *transform);
/* Of [rows, scores]. Only PROBIT changes a lone score. */
oxl_view oxl_transform_scores(oxl_lowering *l, oxl_view scores, oxl_post_transform transform);

/* A classifier's first output is its label, and its second the scores. */
oxl_status oxl_count_classes(const oxl_inference *c, int64_t *classes);
oxl_status oxl_set_classifier_shapes(oxl_inference *c, oxl_dim rows, int64_t scores);
/* A `prepare` that gives the labels as an oxl_tensor. */
oxl_status oxl_prepare_labels(const oxl_node *node, oxl_arena *arena, const void **prepared,
                              oxl_error *err);
/* Sets the label of the highest of each row's float32 scores. */
void oxl_set_top_label(oxl_lowering *l, const oxl_tensor *labels, oxl_view scores);
/* Of two labels, the second where the score [rows, 1] is above `threshold`. */
void oxl_set_either_label(oxl_lowering *l, const oxl_tensor *labels, oxl_view score,
                          double threshold);
/* From the second class's score [rows, 1] to those of both. The first class gets 1 - score if the
 * score `is_chance`, and otherwise its negation. */
oxl_view oxl_both_scores(oxl_lowering *l, oxl_view score, bool is_chance,
                         oxl_post_transform transform);

#endif
