/* Ensembles of decision trees. All three operators are read into oxl_trees. */
#include <stdlib.h>

#include "ops/forest.h"
#include "ops/ml.h"

typedef struct {
  oxl_forest forest;
  const oxl_tensor *labels;
  /* Of two classes, the only one that leaves vote for; otherwise -1. */
  int lone_class;
  bool votes_are_chances; /* None is negative. */
} ensemble;

/* ---- Reading the lists ---- */

typedef struct {
  const oxl_node *node;
  oxl_error *err;
  oxl_arena arena;
  oxl_trees trees;
} reader;

/* `other` may stand in for `name`. A length of -1 accepts any, and says what it is. */
static oxl_status read_numbers(reader *r, const char *name, const char *other, oxl_dtype dtype,
                               int64_t *length, const char *each, void *items) {
  const oxl_attr *list = OXL_LIST(r->node, name, other);
  if (*length < 0) *length = oxl_list_length(list);
  if (*length > OXL_MAX_TREE_NODES)
    return oxl_fail(r->err, OXL_OVER_LIMIT, "'%s' is past the limit of %d items", name,
                    OXL_MAX_TREE_NODES);
  OXL_TRY(oxl_expect_length(r->node, list ? list->name : name, *length, each, r->err));
  oxl_tensor vector = {0};
  if (list && list->type == OXL_ATTR_INTS && dtype == OXL_I64)
    vector.data = (void *)list->ints;
  else
    OXL_TRY(oxl_read_list(list, dtype, 0, &r->arena, &vector, r->err));
  memcpy(items, (const void *)&vector.data, sizeof vector.data);
  return OXL_OK;
}

static oxl_status read_ints(reader *r, const char *name, int64_t *length, const char *each,
                            const int64_t **items) {
  return read_numbers(r, name, NULL, OXL_I64, length, each, (void *)items);
}

/* What both forms say of each node. */
typedef struct {
  int64_t count;
  const int64_t *features, *if_true, *if_false, *missing;
  double *values;
} node_lists;

static oxl_status read_node_lists(reader *r, const char *values, const char *other, node_lists *n) {
  *n = (node_lists){-1};
  OXL_TRY(read_ints(r, "nodes_featureids", &n->count, "node", &n->features));
  OXL_TRY(read_ints(r, "nodes_truenodeids", &n->count, "node", &n->if_true));
  OXL_TRY(read_ints(r, "nodes_falsenodeids", &n->count, "node", &n->if_false));
  if (oxl_list_length(OXL_LIST(r->node, "nodes_missing_value_tracks_true")))
    OXL_TRY(read_ints(r, "nodes_missing_value_tracks_true", &n->count, "node", &n->missing));
  OXL_TRY(read_numbers(r, values, other, OXL_F64, &n->count, "node", (void *)&n->values));
  r->trees.branches = OXL_NEW(&r->arena, oxl_branch, (size_t)n->count);
  return r->trees.branches ? OXL_OK : oxl_no_memory(r->err);
}

static oxl_branch *add_branch(reader *r, const node_lists *n, int32_t i, oxl_branch_mode mode) {
  oxl_branch *branch = &r->trees.branches[r->trees.branch_count++];
  *branch = (oxl_branch){
      mode, n->missing && n->missing[i], .number = i, n->features[i], &n->values[i], 1};
  return branch;
}

static oxl_status read_votes(reader *r, const char *targets, const char *weights,
                             const char *other) {
  oxl_trees *t = &r->trees;
  const int64_t *ids;
  double *values;
  t->vote_count = -1;
  OXL_TRY(read_ints(r, targets, &t->vote_count, "vote", &ids));
  OXL_TRY(read_numbers(r, weights, other, OXL_F64, &t->vote_count, "vote", (void *)&values));
  t->votes = OXL_NEW(&r->arena, oxl_leaf_vote, (size_t)t->vote_count);
  if (!t->votes) return oxl_no_memory(r->err);
  for (int32_t i = 0; i < t->vote_count; i++) t->votes[i] = (oxl_leaf_vote){i, ids[i], values[i]};
  return OXL_OK;
}

static oxl_status count_targets(const oxl_node *node, int64_t *count, oxl_error *err) {
  *count = oxl_attr_int(node, "n_targets", 0);
  const oxl_attr *ids = OXL_LIST(node, "target_ids", "leaf_targetids");
  if (!OXL_LIST(node, "n_targets") && ids && ids->type == OXL_ATTR_INTS)
    for (size_t i = 0; i < ids->count; i++)
      *count = oxl_max(*count, oxl_min(ids->ints[i], OXL_MAX_TREE_TARGETS) + 1);
  if (*count >= 1 && *count <= OXL_MAX_TREE_TARGETS) return OXL_OK;
  return oxl_malformed(err, "it has %" PRId64 " targets, but must have from 1 to %d", *count,
                       OXL_MAX_TREE_TARGETS);
}

/* ---- TreeEnsemble, whose branches and leaves have lists of their own ---- */

static oxl_status place_by_position(const reader *r, int64_t position, bool is_leaf,
                                    int64_t branches, int32_t *place) {
  int64_t count = is_leaf ? r->trees.leaf_count : branches;
  if (position < 0 || position >= count)
    return oxl_malformed(r->err, "a tree leads to %s %" PRId64 ", but there are only %" PRId64,
                         is_leaf ? "leaf" : "node", position, count);
  *place = (int32_t)(is_leaf ? ~position : position);
  return OXL_OK;
}

/* Each set ends at a NaN; the last may end with the list. */
static oxl_status read_sets(reader *r) {
  int64_t count = -1, at = 0;
  double *members;
  OXL_TRY(read_numbers(r, "membership_values", NULL, OXL_F64, &count, "", (void *)&members));
  for (int64_t i = 0; i < r->trees.branch_count; i++) {
    oxl_branch *branch = &r->trees.branches[i];
    if (branch->mode != OXL_BRANCH_MEMBER) continue;
    if (at >= count)
      return oxl_malformed(r->err, "'membership_values' has no set for node %" PRId64, i);
    branch->values = &members[at];
    for (branch->value_count = 0; at < count && !isnan(members[at++]);) branch->value_count++;
  }
  return OXL_OK;
}

static oxl_status read_positioned(reader *r) {
  oxl_trees *t = &r->trees;
  int64_t aggregate = oxl_attr_int(r->node, "aggregate_function", OXL_VOTES_SUM);
  if (aggregate < 0 || aggregate > OXL_VOTES_MAX)
    return oxl_malformed(r->err, "aggregate_function is %" PRId64 ", but must be from 0 to 3",
                         aggregate);
  t->aggregate = (oxl_aggregate)aggregate;
  OXL_TRY(count_targets(r->node, &t->target_count, r->err));
  OXL_TRY(read_votes(r, "leaf_targetids", "leaf_weights", NULL));
  t->leaf_count = t->vote_count;

  node_lists n;
  const int64_t *modes, *true_leaf, *false_leaf, *roots;
  OXL_TRY(read_node_lists(r, "nodes_splits", NULL, &n));
  OXL_TRY(read_ints(r, "nodes_modes", &n.count, "node", &modes));
  OXL_TRY(read_ints(r, "nodes_trueleafs", &n.count, "node", &true_leaf));
  OXL_TRY(read_ints(r, "nodes_falseleafs", &n.count, "node", &false_leaf));
  for (int32_t i = 0; i < n.count; i++) {
    if (modes[i] < 0 || modes[i] > OXL_BRANCH_MEMBER)
      return oxl_malformed(r->err, "'nodes_modes' holds %" PRId64 ", but modes are from 0 to 6",
                           modes[i]);
    oxl_branch *branch = add_branch(r, &n, i, (oxl_branch_mode)modes[i]);
    OXL_TRY(place_by_position(r, n.if_true[i], true_leaf[i], n.count, &branch->if_true));
    OXL_TRY(place_by_position(r, n.if_false[i], false_leaf[i], n.count, &branch->if_false));
  }
  t->tree_count = -1;
  OXL_TRY(read_ints(r, "tree_roots", &t->tree_count, "tree", &roots));
  t->roots = OXL_NEW(&r->arena, int32_t, (size_t)t->tree_count);
  if (!t->roots) return oxl_no_memory(r->err);
  for (int64_t i = 0; i < t->tree_count; i++)
    OXL_TRY(place_by_position(r, roots[i], false, n.count, &t->roots[i]));
  return read_sets(r);
}

/* ---- The older two, whose nodes have a tree's id and their own ---- */

typedef struct {
  int64_t tree, id;
  int32_t position, place;
} tree_node;

typedef struct {
  tree_node *nodes; /* Sorted by their ids. */
  int64_t count, last_found;
} node_index;

static int by_ids(const void *left, const void *right) {
  const tree_node *a = left, *b = right;
  if (a->tree != b->tree) return a->tree < b->tree ? -1 : 1;
  return (a->id > b->id) - (a->id < b->id);
}

/* Ids most often count up by one, so the last node that was found tells where to look. */
static oxl_status place_by_id(const reader *r, node_index *index, int64_t tree, int64_t id,
                              int32_t *place) {
  tree_node wanted = {tree, id};
  uint64_t guess =
      (uint64_t)index->last_found + (uint64_t)id - (uint64_t)index->nodes[index->last_found].id;
  const tree_node *found =
      guess < (uint64_t)index->count && !by_ids(&index->nodes[guess], &wanted)
          ? &index->nodes[guess]
          : bsearch(&wanted, index->nodes, (size_t)index->count, sizeof wanted, by_ids);
  if (!found) return oxl_malformed(r->err, "tree %" PRId64 " has no node %" PRId64, tree, id);
  index->last_found = found - index->nodes;
  *place = found->place;
  return OXL_OK;
}

/* Makes a branch or a leaf of the node. */
static oxl_status add_by_mode(reader *r, const node_lists *n, const char *mode, tree_node *node) {
  static const char *const modes[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                      "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  if (!strcmp(mode, "LEAF")) {
    node->place = ~(int32_t)r->trees.leaf_count++;
    return OXL_OK;
  }
  for (size_t i = 0; i < OXL_COUNT(modes); i++) {
    if (strcmp(mode, modes[i]) != 0) continue;
    node->place = (int32_t)r->trees.branch_count;
    add_branch(r, n, node->position, (oxl_branch_mode)i);
    return OXL_OK;
  }
  return oxl_malformed(r->err,
                       "'nodes_modes' holds '%.60s', which is neither LEAF nor a "
                       "comparison such as BRANCH_LEQ",
                       mode);
}

/* The root of a tree is the first of its nodes in the lists. */
static oxl_status sort_and_find_roots(reader *r, const node_index *index) {
  tree_node *nodes = index->nodes;
  bool sorted = true;
  for (int64_t i = 1; i < index->count; i++) sorted &= by_ids(&nodes[i - 1], &nodes[i]) < 0;
  if (!sorted) qsort(nodes, (size_t)index->count, sizeof *nodes, by_ids);
  const tree_node *root = NULL;
  for (const tree_node *node = nodes; node < nodes + index->count; node++) {
    if (root && !by_ids(node - 1, node))
      return oxl_malformed(r->err, "tree %" PRId64 " has two nodes with the id %" PRId64,
                           node->tree, node->id);
    bool starts_tree = !root || root->tree != node->tree;
    r->trees.tree_count += starts_tree;
    if (starts_tree || node->position < root->position) root = node;
    r->trees.roots[r->trees.tree_count - 1] = root->place;
  }
  return OXL_OK;
}

static oxl_status read_numbered_nodes(reader *r, node_index *index) {
  node_lists n;
  const int64_t *trees, *ids;
  OXL_TRY(read_node_lists(r, "nodes_values", "nodes_values_as_tensor", &n));
  OXL_TRY(read_ints(r, "nodes_treeids", &n.count, "node", &trees));
  OXL_TRY(read_ints(r, "nodes_nodeids", &n.count, "node", &ids));
  OXL_TRY(oxl_expect_length(r->node, "nodes_modes", n.count, "node", r->err));
  const oxl_attr *modes = OXL_LIST(r->node, "nodes_modes");
  if (n.count && modes->type != OXL_ATTR_STRINGS)
    return oxl_malformed(r->err, "'nodes_modes' must be a list of strings");
  *index = (node_index){OXL_NEW(&r->arena, tree_node, (size_t)n.count + 1), n.count};
  r->trees.roots = OXL_NEW(&r->arena, int32_t, (size_t)n.count);
  if (!index->nodes || !r->trees.roots) return oxl_no_memory(r->err);
  for (int32_t i = 0; i < n.count; i++) {
    index->nodes[i] = (tree_node){trees[i], ids[i], i};
    OXL_TRY(add_by_mode(r, &n, (const char *)modes->strings[i].data, &index->nodes[i]));
  }
  OXL_TRY(sort_and_find_roots(r, index));
  for (int64_t i = 0; i < r->trees.branch_count; i++) {
    oxl_branch *branch = &r->trees.branches[i];
    int32_t at = branch->number;
    OXL_TRY(place_by_id(r, index, trees[at], n.if_true[at], &branch->if_true));
    OXL_TRY(place_by_id(r, index, trees[at], n.if_false[at], &branch->if_false));
  }
  return OXL_OK;
}

/* After read_votes. Converters have written votes for branches, which never count. */
static oxl_status read_numbered(reader *r, const char *vote_trees, const char *vote_nodes) {
  oxl_trees *t = &r->trees;
  node_index index;
  const int64_t *trees, *ids;
  OXL_TRY(read_numbered_nodes(r, &index));
  OXL_TRY(read_ints(r, vote_trees, &t->vote_count, "vote", &trees));
  OXL_TRY(read_ints(r, vote_nodes, &t->vote_count, "vote", &ids));
  int64_t kept = 0;
  for (int64_t i = 0; i < t->vote_count; i++) {
    int32_t place;
    OXL_TRY(place_by_id(r, &index, trees[i], ids[i], &place));
    t->votes[i].leaf = ~place;
    if (place < 0) t->votes[kept++] = t->votes[i];
  }
  t->vote_count = kept;
  return OXL_OK;
}

#define BASE_VALUES "base_values", "base_values_as_tensor"

static oxl_status read_bases(reader *r, int64_t count, const char *each) {
  if (!oxl_list_length(OXL_LIST(r->node, BASE_VALUES))) return OXL_OK;
  return read_numbers(r, BASE_VALUES, OXL_F64, &count, each, (void *)&r->trees.bases);
}

static oxl_status read_regressor(reader *r) {
  static const char *const names[] = {"AVERAGE", "SUM", "MIN", "MAX"};
  const char *name = oxl_attr_string(r->node, "aggregate_function", "SUM");
  while (strcmp(name, names[r->trees.aggregate]) != 0)
    if (r->trees.aggregate++ == OXL_VOTES_MAX)
      return oxl_malformed(
          r->err, "aggregate_function is '%.60s', but must be one of AVERAGE|SUM|MIN|MAX", name);
  OXL_TRY(count_targets(r->node, &r->trees.target_count, r->err));
  OXL_TRY(read_bases(r, r->trees.target_count, "target"));
  OXL_TRY(read_votes(r, "target_ids", "target_weights", "target_weights_as_tensor"));
  return read_numbered(r, "target_treeids", "target_nodeids");
}

/* Converters give two classes one score: it is the second's, but is filed under the first. */
static oxl_status read_classifier(reader *r, ensemble *e) {
  oxl_trees *t = &r->trees;
  t->aggregate = OXL_VOTES_SUM;
  t->target_count = oxl_tensor_count(e->labels);
  if (!t->target_count) return oxl_malformed(r->err, "it has no class labels");
  OXL_TRY(read_votes(r, "class_ids", "class_weights", "class_weights_as_tensor"));
  bool voted[2] = {false, false};
  e->votes_are_chances = true;
  for (int64_t i = 0; i < t->vote_count; i++) {
    voted[t->votes[i].target != 0] = true;
    e->votes_are_chances &= t->votes[i].weight >= 0;
  }
  e->lone_class = t->target_count == 2 && voted[0] != voted[1] ? voted[1] : -1;
  int64_t bases = oxl_list_length(OXL_LIST(r->node, BASE_VALUES));
  if (e->lone_class == 0 && bases <= 1) t->target_count = 1;
  if (t->target_count == 2 && bases == 1) {
    oxl_tensor padded;
    OXL_TRY(oxl_read_list(OXL_LIST(r->node, BASE_VALUES), OXL_F64, 1, &r->arena, &padded, r->err));
    t->bases = padded.data;
  } else {
    OXL_TRY(read_bases(r, t->target_count, "class"));
  }
  return read_numbered(r, "class_treeids", "class_nodeids");
}

/* ---- The operators ---- */

enum { ENSEMBLE, REGRESSOR, CLASSIFIER };

static oxl_status prepare_trees(const oxl_node *node, oxl_arena *arena, const void **prepared,
                                oxl_error *err) {
  ensemble *e = OXL_NEW(arena, ensemble, 1);
  if (!e) return oxl_no_memory(err);
  *prepared = e;
  int variant = oxl_op_find(node)->variant;
  const void *labels;
  OXL_TRY(oxl_prepare_labels(node, arena, &labels, err));
  e->labels = labels;
  reader r = {node, err};
  oxl_status status = variant == ENSEMBLE    ? read_positioned(&r)
                      : variant == REGRESSOR ? read_regressor(&r)
                                             : read_classifier(&r, e);
  if (status == OXL_OK) status = oxl_build_forest(&r.trees, arena, &e->forest, err);
  oxl_arena_free(&r.arena);
  return status;
}

static oxl_status parse_trees(oxl_inference *c, void *attrs) {
  if (c->op->variant != ENSEMBLE) return oxl_get_post_transform(c, attrs);
  int64_t number = oxl_get_int(c, "post_transform");
  if (number < 0 || number > OXL_SCORES_PROBIT)
    return oxl_malformed(c->err, "post_transform is %" PRId64 ", but must be from 0 to 4", number);
  *(oxl_post_transform *)attrs = (oxl_post_transform)number;
  return OXL_OK;
}

static oxl_status check_feature(const oxl_inference *c, int64_t feature, int64_t features) {
  if (feature < features) return OXL_OK;
  return oxl_reject(c, "a tree reads feature %" PRId64 ", counting from 0, but X has only %" PRId64,
                    feature, features);
}

static oxl_status check_features(const oxl_inference *c, int64_t features) {
  const oxl_attr *ids = OXL_LIST(c->node, "nodes_featureids");
  const oxl_attr *modes = oxl_attr_find(c->node, "nodes_modes", OXL_ATTR_STRINGS);
  for (size_t i = 0; ids && i < ids->count; i++)
    if (ids->ints[i] >= features &&
        !(modes && i < modes->count && !strcmp((const char *)modes->strings[i].data, "LEAF")))
      return check_feature(c, ids->ints[i], features);
  return OXL_OK;
}

OXL_INFER(infer_trees) {
  oxl_dim rows, features;
  int64_t width;
  OXL_TRY(oxl_feature_rows(c, &rows, &features));
  /* Binding recurs, so there the prepared forest answers this. */
  if (c->symbols && oxl_dim_is_number(features)) OXL_TRY(check_features(c, features));
  if (c->op->variant == CLASSIFIER) {
    OXL_TRY(oxl_count_classes(c, &width));
    return oxl_set_classifier_shapes(c, rows, width);
  }
  OXL_TRY(count_targets(c->node, &width, c->err));
  return oxl_set_shape(c, 0, &OXL_SHAPE(rows, width));
}

static oxl_status classify(oxl_lowering *l, const ensemble *e, oxl_view scores,
                           oxl_post_transform transform) {
  if (e->lone_class < 0) {
    oxl_set_top_label(l, e->labels, scores);
    return oxl_set_result(l, 1, oxl_transform_scores(l, scores, transform));
  }
  oxl_set_either_label(l, e->labels, oxl_slice(scores, 1, e->lone_class, 1, 1),
                       e->votes_are_chances ? 0.5 : 0);
  return oxl_set_result(l, 1,
                        scores.shape.dims[1] == 1
                            ? oxl_both_scores(l, scores, e->votes_are_chances, transform)
                            : oxl_transform_scores(l, scores, transform));
}

OXL_LOWER(lower_trees) {
  const ensemble *e = oxl_prepared(l);
  oxl_post_transform transform = *(const oxl_post_transform *)attrs;
  oxl_dtype given = oxl_inferred(l)->inputs[0]->dtype;
  oxl_view x = oxl_feature_matrix(l, given == OXL_F32 || given == OXL_F16 ? OXL_F32 : OXL_F64);
  OXL_TRY(check_feature(oxl_inferred(l), e->forest.least_features - 1, x.shape.dims[1]));
  oxl_view scores = oxl_run_forest(l, &e->forest, x);
  if (oxl_variant(l) == CLASSIFIER) return classify(l, e, oxl_cast(l, scores, OXL_F32), transform);
  return oxl_set_result(l, 0, oxl_transform_scores(l, scores, transform));
}

#define TREES(which)                                                                    \
  OXL_ML, OXL_OP_ANY_RANK, which, sizeof(oxl_post_transform), parse_trees, infer_trees, \
      lower_trees, .prepare = prepare_trees

static const oxl_op ops[] = {
    {"TreeEnsemble", TREES(ENSEMBLE),
     OXL_ABOUT(CLASSICAL, "Combines the answers of many decision trees.")},
    {"TreeEnsembleClassifier", TREES(CLASSIFIER),
     OXL_ABOUT(CLASSICAL, "Picks a class by the votes of many decision trees.")},
    {"TreeEnsembleRegressor", TREES(REGRESSOR),
     OXL_ABOUT(CLASSICAL, "Predicts numbers from the leaves of many decision trees.")},
};
OXL_FAMILY(ml_trees, ops);
