/* Two Casts, Slices or Concats in a row become one. */
#include "passes/rule.h"

enum { MOST_PIECES = 256 };

/* Whether the wider type holds each number of the narrower one exactly. */
static bool widens(oxl_dtype from, oxl_dtype to) {
  if (from == OXL_BOOL) return oxl_dtype_is_numeric(to) && oxl_dtype_bits(to) >= 16;
  if (oxl_dtype_bits(from) < 8 || oxl_dtype_bits(to) <= oxl_dtype_bits(from)) return false;
  if (oxl_dtype_is_float(from)) return oxl_dtype_bits(from) >= 16 && oxl_dtype_is_float(to);
  return oxl_dtype_is_integer(from) && oxl_dtype_is_integer(to) &&
         (oxl_dtype_is_unsigned(from) || !oxl_dtype_is_unsigned(to));
}

static void merge_casts(const oxl_rewrite *r, const oxl_node *node, const oxl_node *inner) {
  const oxl_value *x = inner->inputs[0].value;
  oxl_dtype from = oxl_facts_of(r->facts, x)->dtype;
  oxl_dtype between = oxl_facts_of(r->facts, inner->outputs[0])->dtype;
  oxl_dtype to = oxl_facts_of(r->facts, node->outputs[0])->dtype;
  /* Text, and the narrowest types, depend on the type that they are made from. */
  if (!from || !between || !to || !widens(from, between) || !oxl_dtype_is_numeric(to) ||
      (to != OXL_BOOL && !oxl_dtype_is_integer(to) && oxl_dtype_bits(to) < 16))
    return;
  oxl_replace_node(r, node, inner,
                   &(oxl_node_spec){"Cast", .inputs = &x, .input_count = 1, .attrs = node->attrs,
                                    .attr_count = node->attr_count});
}

enum { STARTS, ENDS, AXES, STEPS, LISTS };

typedef struct {
  int64_t lists[LISTS][2 * OXL_MAX_RANK];
  int count;
  unsigned axes_seen;
} slicing;

/* False unless the node's ranges are constant, and on other axes than those so far. */
static bool add_ranges(const oxl_rewrite *r, const oxl_node *node, slicing *s) {
  int rank = oxl_proven_rank(r, node->inputs[0].value), count = 0;
  for (int k = 0; k < LISTS; k++) {
    int64_t *list = s->lists[k] + s->count;
    if (oxl_node_input(node, k + 1)) {
      int given = oxl_integer_argument(r, node, "", k + 1, list, OXL_MAX_RANK);
      if (given < 1 || (k && given != count)) return false;
      count = given;
    } else {
      for (int i = 0; i < count; i++) list[i] = k == AXES ? i : 1;
    }
  }
  for (int i = 0; i < count; i++) {
    int64_t *axis = &s->lists[AXES][s->count++];
    if (*axis < 0 && rank > 0) *axis += rank;
    if (*axis < 0 || *axis >= OXL_MAX_RANK || s->axes_seen >> *axis & 1) return false;
    s->axes_seen |= 1U << *axis;
  }
  return count;
}

static void merge_slices(const oxl_rewrite *r, const oxl_node *node, const oxl_node *inner) {
  static const char *const suffixes[] = {"_starts", "_ends", "_axes", "_steps"};
  slicing s = {0};
  if (!add_ranges(r, inner, &s) || !add_ranges(r, node, &s)) return;
  const oxl_value *inputs[1 + LISTS] = {inner->inputs[0].value};
  for (int k = 0; k < LISTS; k++)
    inputs[k + 1] = oxl_add_integers(r, node, suffixes[k], s.lists[k], s.count);
  oxl_replace_node(r, node, inner,
                   &(oxl_node_spec){"Slice", .inputs = inputs, .input_count = 1 + LISTS});
}

static int64_t concat_axis(const oxl_rewrite *r, const oxl_node *node) {
  int64_t axis = oxl_attr_int(node, "axis", 1), rank = oxl_proven_rank(r, node->outputs[0]);
  return axis < 0 && rank > 0 ? axis + rank : axis;
}

static bool is_empty_along(const oxl_rewrite *r, const oxl_value *value, int64_t axis) {
  return axis >= 0 && axis < oxl_proven_rank(r, value) &&
         oxl_facts_of(r->facts, value)->shape.dims[axis] == 0;
}

/* The limit keeps a long chain from costing the square of its length. */
static void merge_concats(const oxl_rewrite *r, const oxl_node *node) {
  const oxl_value *pieces[MOST_PIECES];
  const oxl_node *sources[MOST_PIECES + 1] = {node};
  oxl_node_spec spec = {"Concat",
                        .opset = node->opset,
                        .replaces = node,
                        .inputs = pieces,
                        .outputs = (const oxl_value *[]){node->outputs[0]},
                        .output_count = 1,
                        .attrs = node->attrs,
                        .attr_count = node->attr_count,
                        .sources = sources,
                        .source_count = 1};
  int64_t axis = concat_axis(r, node);
  for (int i = 0; i < node->input_count; i++) {
    const oxl_use *uses = &node->inputs[i];
    if (is_empty_along(r, uses->value, axis)) continue;
    const oxl_node *inner = oxl_made_only_for(r, node, uses->value, "Concat");
    if (inner && concat_axis(r, inner) != axis) inner = NULL;
    int count = inner ? inner->input_count : 1;
    if (spec.input_count + count > MOST_PIECES) return;
    if (inner) sources[spec.source_count++] = inner;
    for (int k = 0; k < count; k++)
      pieces[spec.input_count++] = (inner ? inner->inputs : uses)[k].value;
  }
  if (spec.input_count && (spec.source_count > 1 || spec.input_count < node->input_count))
    oxl_patch_add_node(r->patch, &spec);
}

static void merge_chain(const oxl_rewrite *r, const oxl_node *node) {
  if (OXL_KEEPS(Cast) + OXL_KEEPS(Concat) + OXL_KEEPS(Slice) == 0) return;
  if (!node->opset || !oxl_node_output(node, 0)) return;
  const oxl_node *inner = oxl_made_by(r, node->graph, oxl_node_input(node, 0), node->op_type);
  if (oxl_node_is(node, "Concat"))
    merge_concats(r, node);
  else if (inner)
    (oxl_node_is(node, "Cast") ? merge_casts : merge_slices)(r, node, inner);
}

const oxl_rule oxl_rule_merge_chains = {"merge-chains", "Cast Concat Slice", merge_chain};
