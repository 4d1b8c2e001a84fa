/* Einstein summation, as a series of matrix products. */
#include "ops/kit.h"

/* A label is a letter, in the order of ASCII, or an axis of the ellipsis, counted from its end. */
enum { LETTERS = 52, LABELS = LETTERS + OXL_MAX_RANK, MOST_OPERANDS = 32 };
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

typedef uint64_t label_set;

typedef struct {
  int rank;
  uint8_t items[OXL_MAX_RANK];
} label_list;

typedef struct {
  label_list inputs[MOST_OPERANDS], output;
  oxl_dim sizes[LABELS];
} einsum_attrs;

static label_set only(int label) { return (label_set)1 << label; }

static label_set set_of(const label_list *list) {
  label_set set = 0;
  for (int i = 0; i < list->rank && i < OXL_MAX_RANK; i++) set |= only(list->items[i]);
  return set;
}

/* Safe past OXL_MAX_RANK: the rank keeps counting. */
static void append(label_list *list, int label) {
  if (list->rank < OXL_MAX_RANK) list->items[list->rank] = (uint8_t)label;
  list->rank++;
}

/* ---- The equation ---- */

#define reject_equation(c, format, ...)                          \
  oxl_fail((c)->err, OXL_BAD_MODEL, "the equation '%s' " format, \
           oxl_attr_string((c)->node, "equation", ""), __VA_ARGS__)

static const char *skip_spaces(const char *text) { return text + strspn(text, " "); }

/* Reads up to a comma, an arrow or the end. An ellipsis stands for `dots` axes. */
static oxl_status read_term(const oxl_inference *c, const char **text, int dots, label_list *term) {
  bool has_ellipsis = false;
  *term = (label_list){0};
  for (*text = skip_spaces(*text); **text && !strchr(",-", **text); *text = skip_spaces(*text)) {
    const char *letter = strchr(letters, **text);
    if (letter) {
      append(term, (int)(letter - letters));
      ++*text;
    } else if (!has_ellipsis && !strncmp(*text, "...", 3)) {
      has_ellipsis = true;
      for (int i = dots; i-- > 0;) append(term, LETTERS + i);
      *text += 3;
    } else {
      return reject_equation(c, "cannot be read from '%s' on", *text);
    }
  }
  return OXL_OK;
}

static oxl_status read_input_term(const oxl_inference *c, const char **text, int index,
                                  label_list *term) {
  const oxl_shape *shape = oxl_input_shape(c, index);
  const char *start = *text;
  OXL_TRY(read_term(c, &start, 0, term));
  OXL_TRY(read_term(c, text, shape->rank - term->rank, term));
  if (term->rank == shape->rank) return OXL_OK;
  return reject_equation(c, "has %d letters for input %d, whose shape is %s", term->rank, index + 1,
                         OXL_SHAPE_TEXT(c, shape));
}

/* Sizes broadcast from one input to another, but not along a diagonal. */
static oxl_status note_sizes(const oxl_inference *c, einsum_attrs *a, int index) {
  const label_list *term = &a->inputs[index];
  const oxl_shape *shape = oxl_input_shape(c, index);
  for (int i = 0; i < term->rank; i++) {
    int label = term->items[i];
    oxl_dim size = shape->dims[i],
            other = size == 1 || a->sizes[label] == 1 ? size : a->sizes[label];
    for (int j = 0; j < i; j++)
      if (term->items[j] == label && oxl_dims_conflict(size, shape->dims[j]))
        other = shape->dims[j];
    if (oxl_dims_conflict(size, other))
      return oxl_reject(
          c, "'%.*s' stands for sizes %" PRId64 " and %" PRId64 " (input %d has shape %s)",
          label < LETTERS ? 1 : 3, label < LETTERS ? &letters[label] : "...", other, size,
          index + 1, OXL_SHAPE_TEXT(c, shape));
    a->sizes[label] = oxl_dim_broadcast(c->symbols, a->sizes[label], size);
  }
  return OXL_OK;
}

/* With no arrow, the output is the ellipsis and then the letters that occur once. */
static oxl_status read_output(const oxl_inference *c, const char *text, label_set seen,
                              label_set repeated, label_list *output) {
  int dots = __builtin_popcountll(seen >> LETTERS);
  if (!*text) {
    while (dots-- > 0) append(output, LETTERS + dots);
    for (int label = 0; label < LETTERS; label++)
      if (seen & ~repeated & only(label)) append(output, label);
  } else if (!strncmp(text, "->", 2)) {
    text += 2;
    OXL_TRY(read_term(c, &text, dots, output));
  }
  if (*text) return reject_equation(c, "cannot be read from '%s' on", text);
  if (output->rank > OXL_MAX_RANK)
    return reject_equation(c, "gives %d axes; the limit is %d", output->rank, OXL_MAX_RANK);
  for (int i = 0; i < output->rank; seen &= ~only(output->items[i++]))
    if (!(seen & only(output->items[i])))
      return reject_equation(c, "has '%c' in its output twice, or in no input",
                             letters[output->items[i]]);
  return OXL_OK;
}

OXL_INFER(infer_einsum) {
  einsum_attrs *a = c->attrs;
  const char *text = oxl_attr_string(c->node, "equation", "");
  int count = c->node->input_count, terms = 1;
  for (size_t i = strcspn(text, "-"); i-- > 0;) terms += text[i] == ',';
  if (terms != count)
    return reject_equation(c, "is for %d inputs, but the node has %d", terms, count);
  if (count > MOST_OPERANDS)
    return oxl_fail(c->err, OXL_OVER_LIMIT, "it has %d inputs; the limit is %d", count,
                    MOST_OPERANDS);
  label_set seen = 0, repeated = 0;
  for (int label = 0; label < LABELS; label++) a->sizes[label] = 1;
  for (int i = 0; i < count; i++) {
    text += i > 0; /* The comma. */
    OXL_TRY(read_input_term(c, &text, i, &a->inputs[i]));
    OXL_TRY(note_sizes(c, a, i));
    for (int j = 0; j < a->inputs[i].rank; j++) {
      repeated |= seen & only(a->inputs[i].items[j]);
      seen |= only(a->inputs[i].items[j]);
    }
  }
  OXL_TRY(read_output(c, text, seen, repeated, &a->output));
  oxl_shape shape = {0};
  for (int i = 0; i < a->output.rank; i++) oxl_append_dim(&shape, a->sizes[a->output.items[i]]);
  return oxl_set_shape(c, 0, &shape);
}

/* ---- The products ---- */

/* A tensor with no axis of size 1, and no label twice. */
typedef struct {
  oxl_view view;
  label_list labels;
} factor;

static int place_of(const label_list *list, int label) {
  for (int i = 0; i < list->rank; i++)
    if (list->items[i] == label) return i;
  return -1;
}

/* The axes of one label become their diagonal. */
static factor factor_of(oxl_view x, const label_list *labels) {
  factor f = {x};
  for (int i = 0; i < labels->rank; i++) {
    if (x.shape.dims[i] == 1) continue;
    int place = place_of(&f.labels, labels->items[i]);
    if (place < 0) {
      place = f.labels.rank;
      append(&f.labels, labels->items[i]);
      f.view.shape.dims[place] = x.shape.dims[i];
      f.view.strides[place] = 0;
    }
    f.view.strides[place] += x.strides[i];
  }
  f.view.shape.rank = f.labels.rank;
  return f;
}

/* With the axes that `labels` lists, which must take in all of its own. The others have size 1. */
static oxl_view arranged(const factor *f, const label_list *labels) {
  oxl_view x = f->view;
  x.shape.rank = labels->rank;
  for (int i = 0; i < labels->rank; i++) {
    int place = place_of(&f->labels, labels->items[i]);
    x.shape.dims[i] = place < 0 ? 1 : f->view.shape.dims[place];
    x.strides[i] = place < 0 ? 0 : f->view.strides[place];
  }
  return x;
}

/* Appends those of the factor's labels that are in `set`, in the order that they have in memory. */
static void append_some(label_list *list, const factor *f, label_set set) {
  int order[OXL_MAX_RANK];
  oxl_memory_order(&f->view, order);
  for (int i = 0; i < f->labels.rank; i++)
    if (set & only(f->labels.items[order[i]])) append(list, f->labels.items[order[i]]);
}

static factor sum_all_but(oxl_lowering *l, factor f, label_set kept) {
  unsigned axes = 0;
  for (int i = 0; i < f.labels.rank; i++)
    if (!(kept & only(f.labels.items[i]))) axes |= 1U << i;
  return axes ? factor_of(oxl_reduce(l, OXL_REDUCE_SUM, f.view, axes), &f.labels) : f;
}

static double size_of(const einsum_attrs *a, label_set set) {
  double size = 1;
  for (; set; set &= set - 1) size *= (double)a->sizes[__builtin_ctzll(set)];
  return size;
}

/* `labels` are the batch's, then those of the rows, and from `split` on those of the columns. */
static oxl_view as_matrices(oxl_lowering *l, const factor *f, const label_list *labels,
                            int batch_rank, int split) {
  oxl_view x = arranged(f, labels);
  oxl_shape shape = {0};
  int own_axes = (int)oxl_min(batch_rank, OXL_MAX_RANK - 3);
  oxl_append_dims(&shape, &x.shape, 0, own_axes);
  oxl_append_dim(&shape, oxl_shape_span(&x.shape, own_axes, batch_rank));
  oxl_append_dim(&shape, oxl_shape_span(&x.shape, batch_rank, split));
  oxl_append_dim(&shape, oxl_shape_span(&x.shape, split, labels->rank));
  return oxl_reshape(l, x, shape);
}

/* Multiplies two factors, and sums over all labels but those that are kept. */
static factor contract(oxl_lowering *l, const einsum_attrs *a, factor x, factor y, label_set kept) {
  label_set in_x = set_of(&x.labels), in_y = set_of(&y.labels), summed = in_x & in_y & ~kept;
  label_list left = {0}, right, result;
  append_some(&left, &x, in_x & in_y & kept);
  int batch_rank = left.rank;
  right = left;
  append_some(&left, &x, ~in_y);
  result = left;
  append_some(&result, &y, ~in_x);
  if (result.rank > OXL_MAX_RANK) {
    oxl_refuse(l, OXL_OVER_LIMIT, "needs a tensor of more than %d axes, which is the limit",
               OXL_MAX_RANK);
    return x;
  }
  if (!summed || in_x == in_y) { /* No element is used twice, or none is added to another. */
    if (in_x == in_y) result = x.labels;
    oxl_view product =
        oxl_mul(l, oxl_widen(l, arranged(&x, &result)), oxl_widen(l, arranged(&y, &result)));
    return sum_all_but(l, (factor){product, result}, kept);
  }
  int rows_end = left.rank;
  append_some(&left, &x, summed);
  append_some(&right, &x, summed);
  int depth_end = right.rank;
  append_some(&right, &y, ~in_x);
  oxl_view product = oxl_matmul(l, oxl_widen(l, as_matrices(l, &x, &left, batch_rank, rows_end)),
                                as_matrices(l, &y, &right, batch_rank, depth_end));
  oxl_shape shape = {0};
  for (int i = 0; i < result.rank; i++) oxl_append_dim(&shape, a->sizes[result.items[i]]);
  return (factor){oxl_reshape(l, product, shape), result};
}

/* The labels that the output, or a factor other than these two, has. */
static label_set needed_later(const einsum_attrs *a, const factor *factors, int count, int first,
                              int second) {
  label_set set = set_of(&a->output);
  for (int i = 0; i < count; i++)
    if (i != first && i != second) set |= set_of(&factors[i].labels);
  return set;
}

/* The pair whose product frees the most memory; of equals, the one that takes the least work. */
static void choose_pair(const einsum_attrs *a, const factor *factors, int count, int *pair) {
  double least_growth = INFINITY, least_work = INFINITY;
  for (int j = 1; j < count; j++)
    for (int i = 0; i < j; i++) {
      label_set x = set_of(&factors[i].labels), y = set_of(&factors[j].labels);
      double growth = size_of(a, (x | y) & needed_later(a, factors, count, i, j)) - size_of(a, x) -
                      size_of(a, y);
      if (growth > least_growth || (growth == least_growth && size_of(a, x | y) >= least_work))
        continue;
      least_growth = growth;
      least_work = size_of(a, x | y);
      pair[0] = i;
      pair[1] = j;
    }
}

OXL_LOWER(lower_einsum) {
  const einsum_attrs *a = attrs;
  factor factors[MOST_OPERANDS] = {0};
  int count = oxl_inferred(l)->node->input_count;
  for (int i = 0; i < count; i++) factors[i] = factor_of(oxl_input(l, i), &a->inputs[i]);
  for (int i = 0; i < count; i++)
    factors[i] = sum_all_but(l, factors[i], needed_later(a, factors, count, i, i));
  for (; count > 1; count--) {
    int pair[] = {0, 1};
    choose_pair(a, factors, count, pair);
    factors[pair[0]] = contract(l, a, factors[pair[0]], factors[pair[1]],
                                needed_later(a, factors, count, pair[0], pair[1]));
    factors[pair[1]] = factors[count - 1];
  }
  return oxl_set_result(l, 0, arranged(&factors[0], &a->output));
}

static const oxl_op ops[] = {
    {"Einsum", .attrs_size = sizeof(einsum_attrs), .infer = infer_einsum, .lower = lower_einsum,
     OXL_ABOUT(MATRICES,
               "Multiplies and adds along axes that an equation names, such as ij,jk->ik.")},
};
OXL_FAMILY(einsum, ops);
