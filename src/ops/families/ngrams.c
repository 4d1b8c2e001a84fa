/* TfIdfVectorizer. The pool becomes a tree of tokens, whose edges lie in one hash table. */
#include "base/map.h"
#include "ops/kit.h"
#include "ops/pieces.h"
#include "ops/strings.h"

enum { TF, IDF, TFIDF };

/* A number, with no text; or a string and its hash. */
typedef struct {
  int64_t number;
  oxl_bytes text;
} token;

/* An edge of the tree, and the n-gram that it leads to. */
typedef struct {
  size_t parent; /* The index of its place in the table, plus FIRST_PLACE. */
  token last;
  int64_t column; /* -1 if it only begins longer ones. */
  float weight;
} gram;

enum { FREE, ROOT, FIRST_PLACE };

typedef struct {
  const oxl_attr *pool, *starts, *columns, *weights;
  int64_t shortest, longest, most_skipped, width;
  int mode;
  gram *table;
  size_t mask;
} vectorizer;

static const oxl_attr *list_named(const oxl_node *node, const char *name, oxl_attr_type type) {
  const oxl_attr *attr = oxl_attr_find(node, name, type);
  return attr && attr->count ? attr : NULL;
}

/* Where the n-grams of `length` tokens end in the pool. */
static int64_t end_of(const vectorizer *v, size_t length) {
  return length < v->starts->count ? v->starts->ints[length] : (int64_t)v->pool->count;
}

static oxl_status check_pool(vectorizer *v, oxl_error *err) {
  size_t grams = 0;
  for (size_t length = 1; length <= v->starts->count; length++) {
    int64_t begin = v->starts->ints[length - 1], end = end_of(v, length);
    if (begin < 0 || end < begin || end > (int64_t)v->pool->count ||
        (end - begin) % (int64_t)length)
      return oxl_fail(err, OXL_BAD_MODEL, "ngram_counts does not mark off whole %zu-grams in %s",
                      length, v->pool->name);
    grams += (size_t)(end - begin) / length;
  }
  const oxl_attr *lists[] = {v->columns, v->weights};
  for (size_t i = 0; i < OXL_COUNT(lists); i++)
    if (lists[i] && lists[i]->count != grams)
      return oxl_fail(err, OXL_BAD_MODEL, "%s has %zu items, but the pool has %zu n-grams",
                      lists[i]->name, lists[i]->count, grams);
  for (size_t i = 0; i < grams; i++) {
    int64_t column = v->columns->ints[i];
    if (column < 0 || column >= OXL_MAX_ELEMENTS)
      return oxl_fail(err, OXL_BAD_MODEL, "ngram_indexes holds %" PRId64 ", which is out of range",
                      column);
    v->width = oxl_max(v->width, column + 1);
  }
  return OXL_OK;
}

static oxl_status read_attrs(const oxl_node *node, vectorizer *v, oxl_error *err) {
  const oxl_attr *words = list_named(node, "pool_strings", OXL_ATTR_STRINGS);
  const oxl_attr *numbers = list_named(node, "pool_int64s", OXL_ATTR_INTS);
  const char *mode = oxl_attr_string(node, "mode", "");
  *v = (vectorizer){words ? words : numbers,
                    list_named(node, "ngram_counts", OXL_ATTR_INTS),
                    list_named(node, "ngram_indexes", OXL_ATTR_INTS),
                    list_named(node, "weights", OXL_ATTR_FLOATS),
                    oxl_attr_int(node, "min_gram_length", 0),
                    oxl_attr_int(node, "max_gram_length", 0),
                    oxl_attr_int(node, "max_skip_count", 0),
                    .mode = !strcmp(mode, "IDF")     ? IDF
                            : !strcmp(mode, "TFIDF") ? TFIDF
                                                     : TF};
  if (!words == !numbers)
    return oxl_fail(err, OXL_BAD_MODEL, "it needs either pool_strings or pool_int64s");
  if (!v->starts || !v->columns)
    return oxl_fail(err, OXL_BAD_MODEL, "ngram_counts and ngram_indexes cannot be empty");
  if (v->shortest < 1 || v->longest < v->shortest)
    return oxl_fail(err, OXL_BAD_MODEL, "min_gram_length must be from 1 to max_gram_length");
  if (v->most_skipped < 0) return oxl_fail(err, OXL_BAD_MODEL, "max_skip_count cannot be negative");
  return check_pool(v, err);
}

OXL_INFER(infer_vectorizer) {
  vectorizer v;
  OXL_TRY(read_attrs(c->node, &v, c->err));
  OXL_TRY(oxl_get_choice(c, "mode", "TF|IDF|TFIDF", &v.mode));
  OXL_TRY(oxl_expect_rank(c, 0, 1, 2));
  oxl_dtype dtype = c->inputs[0]->dtype;
  if (dtype && (dtype == OXL_STRING) != (v.pool->type == OXL_ATTR_STRINGS))
    return oxl_fail(c->err, OXL_BAD_MODEL, "X is %s, which cannot be looked up in %s",
                    oxl_dtype_name(dtype), v.pool->name);
  oxl_shape shape = *oxl_input_shape(c, 0);
  shape.dims[shape.rank - 1] = v.width;
  return oxl_set_shape(c, 0, &shape);
}

static size_t as_parent(const vectorizer *v, const gram *g) {
  return g ? (size_t)(g - v->table) + FIRST_PLACE : ROOT;
}

/* The edge, or else the free place for it. */
static inline gram *find(const vectorizer *v, size_t parent, token next) {
  const uint64_t golden = 0x9e3779b97f4a7c15U;
  for (uint64_t at = ((uint64_t)next.number + parent * golden) * golden >> 32;; at++) {
    gram *g = &v->table[at & v->mask];
    if (g->parent == FREE || (g->parent == parent && g->last.number == next.number &&
                              (!next.text.data || oxl_same_bytes(g->last.text, next.text))))
      return g;
  }
}

static token token_of_text(oxl_bytes text) {
  return (token){oxl_hash_bytes(text.data, text.size), text};
}

static gram *add_gram(const vectorizer *v, int64_t first, size_t length) {
  gram *g = NULL;
  for (int64_t at = first; at < first + (int64_t)length; at++) {
    token next = v->pool->type == OXL_ATTR_STRINGS ? token_of_text(v->pool->strings[at])
                                                   : (token){v->pool->ints[at]};
    size_t parent = as_parent(v, g);
    g = find(v, parent, next);
    if (g->parent == FREE) *g = (gram){parent, next, -1};
  }
  return g;
}

static oxl_status prepare_vectorizer(const oxl_node *node, oxl_arena *arena, const void **prepared,
                                     oxl_error *err) {
  vectorizer *v = OXL_NEW(arena, vectorizer, 1);
  if (!v) return oxl_no_memory(err);
  OXL_TRY(read_attrs(node, v, err));
  while (v->mask < 2 * v->pool->count) v->mask = 2 * v->mask + 1;
  v->table = OXL_NEW(arena, gram, v->mask + 1);
  if (!v->table) return oxl_no_memory(err);
  for (size_t length = 1, index = 0; length <= v->starts->count; length++) {
    for (int64_t at = v->starts->ints[length - 1]; at < end_of(v, length); at += (int64_t)length) {
      gram *g = add_gram(v, at, length);
      if (g->column >= 0)
        return oxl_fail(err, OXL_BAD_MODEL, "n-gram %zu is in the pool twice", index);
      g->column = v->columns->ints[index];
      g->weight = v->weights && v->mode != TF ? v->weights->floats[index] : 1;
      index++;
    }
  }
  *prepared = v;
  return OXL_OK;
}

static inline const gram *follow(const vectorizer *v, const gram *parent, const oxl_tensor *x,
                                 int64_t at) {
  token next = x->dtype == OXL_I64   ? (token){((const int64_t *)x->data)[at]}
               : x->dtype == OXL_I32 ? (token){((const int32_t *)x->data)[at]}
                                     : token_of_text(oxl_tensor_string(x, at));
  const gram *g = find(v, as_parent(v, parent), next);
  return g->parent == FREE ? NULL : g;
}

static void tally(const vectorizer *v, const gram *g, int64_t length, float *row) {
  if (g->column < 0 || length < v->shortest) return;
  row[g->column] = g->weight + (v->mode == IDF ? 0 : row[g->column]);
}

/* Counts the n-grams that begin at `start`, in a row that stops before `end`. */
static void tally_from(const vectorizer *v, const oxl_tensor *x, int64_t start, int64_t end,
                       float *row) {
  const gram *first = follow(v, NULL, x, start);
  if (!first) return;
  tally(v, first, 1, row);
  for (int64_t gap = 0; v->longest > 1 && gap <= v->most_skipped && start + gap + 1 < end; gap++) {
    const gram *g = first;
    for (int64_t length = 2, at = start + gap + 1; g && length <= v->longest && at < end;
         length++, at += gap + 1) {
      g = follow(v, g, x, at);
      if (g) tally(v, g, length, row);
    }
  }
}

static oxl_status evaluate_vectorizer(oxl_evaluation *e) {
  const vectorizer *v = e->prepared;
  const oxl_tensor *x = &e->inputs[0].tensor;
  oxl_shape shape = x->shape;
  int64_t tokens = shape.dims[shape.rank - 1], rows = oxl_shape_span(&shape, 0, shape.rank - 1);
  shape.dims[shape.rank - 1] = v->width;
  OXL_TRY(oxl_create_output(e, 0, OXL_F32, &shape));
  for (int64_t r = 0; r < rows; r++) {
    float *row = (float *)e->outputs[0].tensor.data + r * v->width;
    memset(row, 0, (size_t)v->width * sizeof *row);
    for (int64_t i = 0; i < tokens; i++) tally_from(v, x, r * tokens + i, (r + 1) * tokens, row);
  }
  return OXL_OK;
}

static const oxl_op ops[] = {
    {"TfIdfVectorizer", .infer = infer_vectorizer, .evaluate = evaluate_vectorizer,
     .prepare = prepare_vectorizer,
     OXL_ABOUT(TEXT, "Counts known words and runs of words, and can weight the counts.")},
};
OXL_FAMILY(ngrams, ops);
