#include "ops/ml.h"

#include "kernels/convert.h"

/* ---- Lists ---- */

oxl_dtype oxl_list_dtype(const oxl_attr *list) {
  switch (list ? list->type : 0) {
    case OXL_ATTR_FLOAT:
    case OXL_ATTR_FLOATS: return OXL_F32;
    case OXL_ATTR_INT:
    case OXL_ATTR_INTS: return OXL_I64;
    case OXL_ATTR_STRING:
    case OXL_ATTR_STRINGS: return OXL_STRING;
    case OXL_ATTR_TENSOR: return list->count ? list->weights[0]->dtype : OXL_NO_DTYPE;
    default: return OXL_NO_DTYPE;
  }
}

int64_t oxl_list_length(const oxl_attr *list) {
  if (!oxl_list_dtype(list)) return 0;
  return list->type == OXL_ATTR_TENSOR ? oxl_shape_count(&list->weights[0]->shape)
                                       : (int64_t)list->count;
}

const oxl_attr *oxl_find_list(const oxl_node *node, const char *const *names) {
  const oxl_attr *empty = NULL;
  for (; *names; names++) {
    for (int i = 0; i < node->attr_count; i++) {
      const oxl_attr *attr = &node->attrs[i];
      if (strcmp(attr->name, *names) != 0 || !oxl_list_dtype(attr)) continue;
      if (oxl_list_length(attr)) return attr;
      if (!empty) empty = attr;
    }
  }
  return empty;
}

oxl_status oxl_expect_length(const oxl_node *node, const char *name, int64_t length,
                             const char *what, oxl_error *err) {
  int64_t found = oxl_list_length(OXL_LIST(node, name));
  if (found == length) return OXL_OK;
  return oxl_malformed(err, "'%s' has %" PRId64 " item%s, but needs %" PRId64 ": one for each %s",
                       name, found, oxl_plural(found), length, what);
}

oxl_status oxl_copy_list(const oxl_attr *list, oxl_dtype dtype, void *to, oxl_arena *arena,
                         oxl_error *err) {
  int64_t length = oxl_list_length(list);
  if (!length) return OXL_OK;
  oxl_dtype from = oxl_list_dtype(list);
  if (dtype == OXL_STRING ? from != OXL_STRING : !oxl_dtype_is_numeric(from))
    return oxl_malformed(err, "'%s' holds %s, where %s are needed", list->name,
                         oxl_dtype_name(from), dtype == OXL_STRING ? "strings" : "numbers");
  const oxl_tensor *tensor = NULL;
  if (list->type == OXL_ATTR_TENSOR) OXL_TRY(oxl_weight_tensor(list->weights[0], &tensor, err));
  if (dtype != OXL_STRING)
    oxl_convert(dtype, to, from, tensor ? tensor->data : (const void *)list->ints, length);
  for (int64_t i = 0; dtype == OXL_STRING && i < length; i++) {
    oxl_bytes text = tensor ? oxl_tensor_string(tensor, i) : list->strings[i];
    oxl_stored_string *stored = oxl_arena_alloc(arena, 1, sizeof *stored + text.size + 1);
    if (!stored) return oxl_no_memory(err);
    stored->size = text.size;
    memcpy(stored->data, text.data, text.size);
    ((oxl_stored_string **)to)[i] = stored;
  }
  return OXL_OK;
}

oxl_status oxl_read_list(const oxl_attr *list, oxl_dtype dtype, int64_t spare, oxl_arena *arena,
                         oxl_tensor *vector, oxl_error *err) {
  int64_t length = oxl_list_length(list) + spare;
  *vector = (oxl_tensor){dtype, OXL_SHAPE(length),
                         oxl_arena_alloc(arena, (size_t)length, oxl_dtype_size(dtype))};
  return vector->data ? oxl_copy_list(list, dtype, vector->data, arena, err) : oxl_no_memory(err);
}

oxl_view oxl_list_view(oxl_lowering *l, const char *name) {
  const oxl_attr *list = OXL_LIST(oxl_inferred(l)->node, name);
  if (!oxl_list_length(list)) return (oxl_view){0};
  return oxl_constant(
      l, &(oxl_tensor){oxl_list_dtype(list), OXL_SHAPE(oxl_list_length(list)), (void *)list->ints});
}

oxl_status oxl_index_keys(const oxl_attr *list, oxl_arena *arena, oxl_key_index *index,
                          oxl_error *err) {
  oxl_dtype dtype = oxl_list_dtype(list);
  if (dtype != OXL_STRING) dtype = oxl_dtype_is_float(dtype) ? OXL_F64 : OXL_I64;
  oxl_key_table table = {dtype, oxl_list_length(list), 256};
  if (table.key_count >= INT32_MAX)
    return oxl_fail(err, OXL_OVER_LIMIT, "'%s' is past the limit of 2^31 items", list->name);
  while (table.slot_count < 4 * table.key_count) table.slot_count *= 2;
  int32_t *slots = OXL_NEW(arena, int32_t, (size_t)table.slot_count);
  if (!slots) return oxl_no_memory(err);
  *index = (oxl_key_index){table, .slots = {OXL_I32, OXL_SHAPE(table.slot_count), slots}};
  OXL_TRY(oxl_read_list(list, dtype, 0, arena, &index->keys, err));
  for (int32_t i = 0; i < table.key_count; i++)
    slots[oxl_find_slot(&table, slots, index->keys.data, index->keys.data, i)] = i + 1;
  return OXL_OK;
}

oxl_status oxl_prepare_keys(const oxl_attr *list, oxl_arena *arena, const void **prepared,
                            oxl_error *err) {
  oxl_key_index *index = OXL_NEW(arena, oxl_key_index, 1);
  *prepared = index;
  return index ? oxl_index_keys(list, arena, index, err) : oxl_no_memory(err);
}

/* ---- Features ---- */

oxl_status oxl_feature_rows(const oxl_inference *c, oxl_dim *rows, oxl_dim *features) {
  OXL_TRY(oxl_expect_rank(c, 0, 1, 2));
  const oxl_shape *x = oxl_input_shape(c, 0);
  *rows = x->rank < 0 ? oxl_dim_unknown(c->symbols) : x->rank == 2 ? x->dims[0] : 1;
  *features = x->rank < 0 ? oxl_dim_unknown(c->symbols) : x->dims[x->rank - 1];
  return OXL_OK;
}

oxl_view oxl_feature_matrix(oxl_lowering *l, oxl_dtype dtype) {
  oxl_view x = oxl_dense(l, oxl_cast(l, oxl_input(l, 0), dtype));
  return x.shape.rank == 1 ? oxl_insert_axis(l, x, 0) : x;
}

/* ---- Scores ---- */

oxl_status oxl_get_post_transform(const oxl_inference *c, oxl_post_transform *transform) {
  int choice;
  OXL_TRY(
      oxl_get_choice(c, "post_transform", "NONE|SOFTMAX|LOGISTIC|SOFTMAX_ZERO|PROBIT", &choice));
  *transform = (oxl_post_transform)choice;
  return OXL_OK;
}

/* With Winitzki's approximation of the inverse of erf, as other runtimes have it. */
static oxl_view probit(oxl_lowering *l, oxl_view p) {
  const double a = 0.147, pi = 3.14159265358979323846;
  oxl_view rest = oxl_sub(l, oxl_like(l, p, 1), p);
  oxl_view log = oxl_unary(l, OXL_LOG, oxl_times(l, oxl_mul(l, p, rest), 4));
  oxl_view middle = oxl_plus(l, oxl_times(l, log, 0.5), 2 / (pi * a));
  oxl_view root =
      oxl_unary(l, OXL_SQRT, oxl_sub(l, oxl_mul(l, middle, middle), oxl_times(l, log, 1 / a)));
  oxl_view size = oxl_unary(l, OXL_SQRT, oxl_times(l, oxl_sub(l, root, middle), 2));
  return oxl_where(l, oxl_less(l, p, rest), oxl_unary(l, OXL_NEG, size), size);
}

static oxl_view softmax_without_zeros(oxl_lowering *l, oxl_view scores) {
  oxl_view is_zero = oxl_less(l, oxl_unary(l, OXL_ABS, scores), oxl_like(l, scores, 1e-7));
  oxl_view kept = oxl_where(l, is_zero, oxl_like(l, scores, -INFINITY), scores);
  return oxl_where(l, is_zero, oxl_like(l, scores, 0), oxl_softmax(l, kept, 1, 2, false));
}

oxl_view oxl_transform_scores(oxl_lowering *l, oxl_view scores, oxl_post_transform transform) {
  if (scores.shape.dims[1] == 1 && transform != OXL_SCORES_PROBIT) return scores;
  switch (transform) {
    case OXL_SCORES_SOFTMAX: return oxl_softmax(l, scores, 1, 2, false);
    case OXL_SCORES_LOGISTIC: return oxl_unary(l, OXL_SIGMOID, scores);
    case OXL_SCORES_SOFTMAX_ZERO: return softmax_without_zeros(l, scores);
    case OXL_SCORES_PROBIT: return probit(l, scores);
    default: return scores;
  }
}

oxl_view oxl_both_scores(oxl_lowering *l, oxl_view score, bool is_chance,
                         oxl_post_transform transform) {
  bool logistic = transform == OXL_SCORES_LOGISTIC;
  oxl_view both = oxl_allocate(l, score.dtype, OXL_SHAPE(score.shape.dims[0], 2));
  oxl_copy_into(l, oxl_slice(both, 1, 0, 1, 1),
                oxl_sub(l, oxl_like(l, score, is_chance && !logistic), score));
  oxl_copy_into(l, oxl_slice(both, 1, 1, 1, 1), score);
  return logistic || transform == OXL_SCORES_PROBIT ? oxl_transform_scores(l, both, transform)
                                                    : both;
}

/* ---- Labels ---- */

static const oxl_attr *class_labels(const oxl_node *node) {
  return OXL_LIST(node, "classlabels_strings", "classlabels_ints", "classlabels_int64s");
}

oxl_status oxl_count_classes(const oxl_inference *c, int64_t *classes) {
  const oxl_attr *labels = class_labels(c->node);
  *classes = oxl_list_length(labels);
  if (!*classes) return oxl_malformed(c->err, "it has no class labels");
  if (labels->type == OXL_ATTR_STRINGS &&
      oxl_list_length(OXL_LIST(c->node, "classlabels_ints", "classlabels_int64s")))
    return oxl_malformed(c->err, "it has both strings and integers as its class labels");
  return OXL_OK;
}

oxl_status oxl_set_classifier_shapes(oxl_inference *c, oxl_dim rows, int64_t scores) {
  oxl_set_dtype(c, 0, oxl_list_dtype(class_labels(c->node)));
  OXL_TRY(oxl_set_shape(c, 0, &OXL_SHAPE(rows)));
  return oxl_set_shape(c, 1, &OXL_SHAPE(rows, scores));
}

oxl_status oxl_prepare_labels(const oxl_node *node, oxl_arena *arena, const void **prepared,
                              oxl_error *err) {
  const oxl_attr *list = class_labels(node);
  oxl_tensor *labels = OXL_NEW(arena, oxl_tensor, 1);
  *prepared = labels;
  return labels ? oxl_read_list(list, oxl_list_dtype(list), 0, arena, labels, err)
                : oxl_no_memory(err);
}

void oxl_set_top_label(oxl_lowering *l, const oxl_tensor *labels, oxl_view scores) {
  int64_t rows = scores.shape.dims[0], width = scores.shape.dims[1];
  oxl_category_rows_params params = {oxl_split_work(l, rows, 2 * width), width};
  oxl_view operands[] = {oxl_dense(l, scores), oxl_allocate(l, OXL_I64, OXL_SHAPE(rows))};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_top_category, &params, sizeof params, operands,
                                 OXL_COUNT(operands), oxl_split_tasks(params.rows)});
  oxl_set_result(l, 0, oxl_gather(l, oxl_constant(l, labels), 0, operands[1]));
}

void oxl_set_either_label(oxl_lowering *l, const oxl_tensor *labels, oxl_view score,
                          double threshold) {
  oxl_view above = oxl_less(l, oxl_like(l, score, threshold), oxl_select(score, 1, 0));
  oxl_set_result(l, 0, oxl_gather(l, oxl_constant(l, labels), 0, oxl_cast(l, above, OXL_I64)));
}
