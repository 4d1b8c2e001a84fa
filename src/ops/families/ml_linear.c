/* Linear models and support vector machines. They compute in float32. */
#include "kernels/svm.h"
#include "ops/ml.h"

typedef enum { LINEAR, POLYNOMIAL, RADIAL, SIGMOID } similarity;

typedef struct {
  oxl_post_transform transform;
  similarity similarity;
  int64_t vectors; /* 0 for a machine that has only weights. */
} model_attrs;

static int64_t length_of(const oxl_inference *c, const char *name) {
  return oxl_list_length(OXL_LIST(c->node, name));
}

/* The list `name` is a matrix with a row for each `what`, and a column for each feature. */
static oxl_status check_matrix(const oxl_inference *c, const char *name, int64_t count,
                               const char *what, oxl_dim features) {
  int64_t length = length_of(c, name);
  if (count < 1 || !length || length % count)
    return oxl_malformed(c->err,
                         "'%s' has %" PRId64 " items, which cannot be shared among %" PRId64 " %s",
                         name, length, count, what);
  if (!oxl_dims_conflict(features, length / count)) return OXL_OK;
  return oxl_reject(c, "X has %" PRId64 " features, but '%s' is for %" PRId64, features, name,
                    length / count);
}

/* x times the transpose of such a matrix. */
static oxl_view weigh(oxl_lowering *l, oxl_view x, const char *name) {
  oxl_view list = oxl_list_view(l, name);
  int64_t features = x.shape.dims[1];
  oxl_view matrix = oxl_reshape(l, list, OXL_SHAPE(list.shape.dims[0] / features, features));
  return oxl_matmul(l, x, oxl_move_axis(matrix, 0, 1));
}

/* ---- Linear models ---- */

static oxl_status parse_linear(oxl_inference *c, void *attrs) {
  return oxl_get_post_transform(c, &((model_attrs *)attrs)->transform);
}

static oxl_view linear_scores(oxl_lowering *l) {
  oxl_view scores = weigh(l, oxl_feature_matrix(l, OXL_F32), "coefficients");
  oxl_view intercepts = oxl_list_view(l, "intercepts");
  return oxl_is_present(&intercepts) ? oxl_add(l, scores, intercepts) : scores;
}

OXL_INFER(infer_linear_regressor) {
  oxl_dim rows, features;
  int64_t targets = oxl_get_int(c, "targets");
  OXL_TRY(oxl_feature_rows(c, &rows, &features));
  OXL_TRY(check_matrix(c, "coefficients", targets, "targets", features));
  if (length_of(c, "intercepts"))
    OXL_TRY(oxl_expect_length(c->node, "intercepts", targets, "target", c->err));
  return oxl_set_shape(c, 0, &OXL_SHAPE(rows, targets));
}

OXL_LOWER(lower_linear_regressor) {
  const model_attrs *a = attrs;
  return oxl_set_result(l, 0, oxl_transform_scores(l, linear_scores(l), a->transform));
}

/* Two classes may share one row of coefficients. */
OXL_INFER(infer_linear_classifier) {
  oxl_dim rows, features;
  int64_t classes, intercepts = length_of(c, "intercepts");
  OXL_TRY(oxl_feature_rows(c, &rows, &features));
  OXL_TRY(oxl_count_classes(c, &classes));
  bool shared =
      classes == 2 &&
      (intercepts ? intercepts == 1 : !oxl_dims_conflict(features, length_of(c, "coefficients")));
  if (intercepts && !shared)
    OXL_TRY(oxl_expect_length(c->node, "intercepts", classes, "class", c->err));
  OXL_TRY(check_matrix(c, "coefficients", shared ? 1 : classes, "classes", features));
  return oxl_set_classifier_shapes(c, rows, classes);
}

OXL_LOWER(lower_linear_classifier) {
  const model_attrs *a = attrs;
  const oxl_tensor *labels = oxl_prepared(l);
  oxl_view scores = oxl_dense(l, linear_scores(l));
  if (scores.shape.dims[1] < oxl_tensor_count(labels)) {
    oxl_set_either_label(l, labels, scores, 0);
    return oxl_set_result(l, 1, oxl_both_scores(l, scores, true, a->transform));
  }
  oxl_set_top_label(l, labels, scores);
  return oxl_set_result(l, 1, oxl_transform_scores(l, scores, a->transform));
}

/* ---- Support vector machines ---- */

typedef struct {
  const oxl_tensor *labels;
  oxl_tensor by_feature; /* The support vectors of a radial machine, as [features, vectors]. */
} machine;

static oxl_status count_vectors(const oxl_node *node, int64_t *count, oxl_error *err) {
  const oxl_attr *sizes = oxl_attr_find(node, "vectors_per_class", OXL_ATTR_INTS);
  *count = oxl_attr_int(node, "n_supports", 0);
  bool sound = *count >= 0 && *count <= INT32_MAX;
  for (size_t i = 0; sound && sizes && i < sizes->count; i++) {
    sound = sizes->ints[i] >= 0 && sizes->ints[i] <= INT32_MAX - *count;
    if (sound) *count += sizes->ints[i];
  }
  return sound ? OXL_OK : oxl_malformed(err, "its number of support vectors is out of range");
}

static oxl_status prepare_machine(const oxl_node *node, oxl_arena *arena, const void **prepared,
                                  oxl_error *err) {
  machine *m = OXL_NEW(arena, machine, 1);
  if (!m) return oxl_no_memory(err);
  *prepared = m;
  const void *labels;
  int64_t vectors;
  OXL_TRY(oxl_prepare_labels(node, arena, &labels, err));
  m->labels = labels;
  OXL_TRY(count_vectors(node, &vectors, err));
  const oxl_attr *list = oxl_attr_find(node, "support_vectors", OXL_ATTR_FLOATS);
  if (!list || !vectors || strcmp(oxl_attr_string(node, "kernel_type", ""), "RBF") != 0)
    return OXL_OK;
  int64_t features = (int64_t)list->count / vectors;
  float *turned = OXL_NEW(arena, float, list->count);
  if (!turned) return oxl_no_memory(err);
  for (int64_t i = 0; i < vectors * features; i++)
    turned[i % features * vectors + i / features] = list->floats[i];
  m->by_feature = (oxl_tensor){OXL_F32, OXL_SHAPE(features, vectors), turned};
  return OXL_OK;
}

static oxl_status parse_machine(oxl_inference *c, void *attrs) {
  model_attrs *a = attrs;
  int choice;
  OXL_TRY(oxl_get_choice(c, "kernel_type", "LINEAR|POLY|RBF|SIGMOID", &choice));
  a->similarity = (similarity)choice;
  if (length_of(c, "kernel_params"))
    OXL_TRY(oxl_expect_length(c->node, "kernel_params", 3, "of gamma, coef0 and degree", c->err));
  if (!length_of(c, "rho")) return oxl_malformed(c->err, "it has no 'rho'");
  OXL_TRY(count_vectors(c->node, &a->vectors, c->err));
  return oxl_get_post_transform(c, &a->transform);
}

static oxl_view radial_basis(oxl_lowering *l, oxl_view x, float gamma) {
  const oxl_tensor *vectors = &((const machine *)oxl_prepared(l))->by_feature;
  oxl_radial_params p = {oxl_split_work(l, x.shape.dims[0], oxl_tensor_count(vectors) / 2),
                         x.shape.dims[1], vectors->shape.dims[1], gamma};
  oxl_view operands[] = {x, oxl_constant(l, vectors),
                         oxl_allocate(l, OXL_F32, OXL_SHAPE(p.rows.count, p.vectors))};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_radial_basis, &p, sizeof p, operands,
                                 OXL_COUNT(operands), oxl_split_tasks(p.rows)});
  return operands[2];
}

/* Of each row to each support vector. */
static oxl_view similarities(oxl_lowering *l, const model_attrs *a) {
  const oxl_attr *given = OXL_LIST(oxl_inferred(l)->node, "kernel_params");
  const float *params = oxl_list_length(given) ? given->floats : (const float[]){0, 0, 0};
  oxl_view x = oxl_feature_matrix(l, OXL_F32);
  if (a->similarity == RADIAL) return radial_basis(l, x, params[0]);
  oxl_view products = weigh(l, x, "support_vectors");
  if (a->similarity == LINEAR) return products;
  products = oxl_plus(l, oxl_times(l, products, params[0]), params[1]);
  return a->similarity == SIGMOID ? oxl_unary(l, OXL_TANH, products)
                                  : oxl_power(l, products, params[2]);
}

static oxl_view weigh_and_shift(oxl_lowering *l, oxl_view x) {
  return oxl_plus(l, weigh(l, x, "coefficients"),
                  OXL_LIST(oxl_inferred(l)->node, "rho")->floats[0]);
}

OXL_INFER(infer_svm_regressor) {
  const model_attrs *a = attrs;
  oxl_dim rows, features;
  OXL_TRY(oxl_feature_rows(c, &rows, &features));
  if (a->vectors) {
    OXL_TRY(check_matrix(c, "support_vectors", a->vectors, "support vectors", features));
    OXL_TRY(oxl_expect_length(c->node, "coefficients", a->vectors, "support vector", c->err));
  } else {
    OXL_TRY(check_matrix(c, "coefficients", 1, "target", features));
  }
  return oxl_set_shape(c, 0, &OXL_SHAPE(rows, 1));
}

/* ONNX Runtime applies no post_transform here. */
OXL_LOWER(lower_svm_regressor) {
  const model_attrs *a = attrs;
  oxl_view y = weigh_and_shift(l, a->vectors ? similarities(l, a) : oxl_feature_matrix(l, OXL_F32));
  if (oxl_get_int(oxl_inferred(l), "one_class"))
    y = oxl_where(l, oxl_less(l, oxl_like(l, y, 0), y), oxl_like(l, y, 1), oxl_like(l, y, -1));
  return oxl_set_result(l, 0, y);
}

/* Without probabilities, the scores are those of the pairs of classes. */
OXL_INFER(infer_svm_classifier) {
  const model_attrs *a = attrs;
  oxl_dim rows, features;
  int64_t classes;
  OXL_TRY(oxl_feature_rows(c, &rows, &features));
  OXL_TRY(oxl_count_classes(c, &classes));
  if (!a->vectors) {
    OXL_TRY(check_matrix(c, "coefficients", classes, "classes", features));
    return oxl_set_classifier_shapes(c, rows, classes);
  }
  if (classes < 2) return oxl_malformed(c->err, "it needs at least two classes");
  int64_t pairs = oxl_duel_count(classes);
  OXL_TRY(check_matrix(c, "support_vectors", a->vectors, "support vectors", features));
  OXL_TRY(oxl_expect_length(c->node, "vectors_per_class", classes, "class", c->err));
  OXL_TRY(oxl_expect_length(c->node, "coefficients", a->vectors * (classes - 1),
                            "support vector and other class", c->err));
  OXL_TRY(oxl_expect_length(c->node, "rho", pairs, "pair of classes", c->err));
  if (!length_of(c, "prob_a") && !length_of(c, "prob_b"))
    return oxl_set_classifier_shapes(c, rows, oxl_max(pairs, 2));
  OXL_TRY(oxl_expect_length(c->node, "prob_a", pairs, "pair of classes", c->err));
  OXL_TRY(oxl_expect_length(c->node, "prob_b", pairs, "pair of classes", c->err));
  return oxl_set_classifier_shapes(c, rows, classes);
}

static oxl_view class_chances(oxl_lowering *l, oxl_view scores, int64_t classes) {
  oxl_view odds =
      oxl_add(l, oxl_mul(l, scores, oxl_list_view(l, "prob_a")), oxl_list_view(l, "prob_b"));
  oxl_view wins = oxl_unary(l, OXL_SIGMOID, oxl_unary(l, OXL_NEG, odds));
  oxl_duel_params p = {oxl_split_work(l, scores.shape.dims[0], 20 * classes * classes), classes};
  oxl_view operands[] = {oxl_dense(l, oxl_clamp(l, wins, 1e-7, 1 - 1e-7)),
                         oxl_allocate(l, OXL_F32, OXL_SHAPE(p.rows.count, classes))};
  oxl_call_kernel(
      l, &(oxl_call){&oxl_kernel_svm_chances, &p, sizeof p, operands, OXL_COUNT(operands),
                     oxl_split_tasks(p.rows), (size_t)(classes * (classes + 1)) * sizeof(float)});
  return operands[1];
}

OXL_LOWER(lower_svm_classifier) {
  const model_attrs *a = attrs;
  const oxl_tensor *labels = ((const machine *)oxl_prepared(l))->labels;
  if (!a->vectors) {
    oxl_view scores = oxl_dense(l, weigh_and_shift(l, oxl_feature_matrix(l, OXL_F32)));
    oxl_set_top_label(l, labels, scores);
    return oxl_set_result(l, 1, oxl_transform_scores(l, scores, a->transform));
  }
  int64_t rows = oxl_result_shape(l, 0)->dims[0], classes = oxl_tensor_count(labels);
  oxl_duel_params p = {oxl_split_work(l, rows, a->vectors * classes), classes, a->vectors};
  oxl_view similar = oxl_dense(l, similarities(l, a));
  oxl_view scores = oxl_allocate(l, OXL_F32, OXL_SHAPE(rows, oxl_duel_count(classes)));
  oxl_view wins = oxl_allocate(l, OXL_F32, OXL_SHAPE(rows, classes));
  oxl_view operands[] = {similar,
                         oxl_list_view(l, "vectors_per_class"),
                         oxl_list_view(l, "coefficients"),
                         oxl_list_view(l, "rho"),
                         scores,
                         wins};
  oxl_call_kernel(l, &(oxl_call){&oxl_kernel_svm_duels, &p, sizeof p, operands, OXL_COUNT(operands),
                                 oxl_split_tasks(p.rows)});
  oxl_set_top_label(l, labels, wins);
  if (length_of(oxl_inferred(l), "prob_a"))
    scores = class_chances(l, scores, classes);
  else if (classes == 2)
    return oxl_set_result(
        l, 1, oxl_both_scores(l, scores, a->transform != OXL_SCORES_PLAIN, a->transform));
  return oxl_set_result(l, 1, oxl_transform_scores(l, scores, a->transform));
}

#define MODEL OXL_ML, OXL_OP_ANY_RANK, .attrs_size = sizeof(model_attrs)

static const oxl_op ops[] = {
    {"LinearClassifier", MODEL, parse_linear, infer_linear_classifier, lower_linear_classifier,
     .prepare = oxl_prepare_labels,
     OXL_ABOUT(CLASSICAL,
               "Scores each class by a weighted sum of the features, and picks the best.")},
    {"LinearRegressor", MODEL, parse_linear, infer_linear_regressor, lower_linear_regressor,
     OXL_ABOUT(CLASSICAL, "Predicts numbers as weighted sums of the features.")},
    {"SVMClassifier", MODEL, parse_machine, infer_svm_classifier, lower_svm_classifier,
     .prepare = prepare_machine,
     OXL_ABOUT(CLASSICAL, "Picks a class with a support vector machine.")},
    {"SVMRegressor", MODEL, parse_machine, infer_svm_regressor, lower_svm_regressor,
     .prepare = prepare_machine,
     OXL_ABOUT(CLASSICAL, "Predicts a number, or spots outliers, with a support vector machine.")},
};
OXL_FAMILY(ml_linear, ops);
