/* Shape arithmetic. Inference follows the elements of small integer tensors as symbols, so such a
 * tensor can be had from wherever the same symbols are at hand, however it was computed. */
#include "passes/rule.h"

enum { OPSET_OF_SHAPE_RANGES = 15 };

static bool is_at_hand(const oxl_value *value, const oxl_node *node) {
  return value && oxl_value_is_defined(value) && oxl_graph_encloses(value->graph, node->graph);
}

/* The slot for the first value of this type and these elements. */
static const void **slot_of_elements(const oxl_rewrite *r, const oxl_fact *fact) {
  int64_t key[2 + OXL_MAX_RANK + OXL_MAX_FOLLOWED] = {fact->dtype, fact->shape.rank};
  size_t rank = (size_t)fact->shape.rank, count = (size_t)oxl_shape_count(&fact->shape);
  memcpy(key + 2, fact->shape.dims, rank * sizeof *key);
  memcpy(key + 2 + rank, fact->elements, count * sizeof *key);
  return oxl_recall(r, OXL_MEMO_ELEMENTS, key, (2 + rank + count) * sizeof *key);
}

/* Only tensors whose shape is read anyway are offered: one more reader of any other could keep a
 * runtime from fusing it away. */
static void offer_sizes(const oxl_rewrite *r, const oxl_node *node) {
  const oxl_value *tensor = node->inputs[0].value;
  const oxl_shape *shape = &oxl_facts_of(r->facts, tensor)->shape;
  for (int i = 0; i < oxl_proven_rank(r, tensor); i++) {
    const void **slot = oxl_recall(r, OXL_MEMO_SIZES, &shape->dims[i], sizeof(oxl_dim));
    if (slot && !is_at_hand(*slot, node)) *slot = tensor;
  }
}

/* Where the elements start among the tensor's sizes, or -1. */
static int find_run(const oxl_rewrite *r, const oxl_value *tensor, const oxl_fact *vector) {
  const oxl_dim *sizes = oxl_facts_of(r->facts, tensor)->shape.dims;
  int64_t count = vector->shape.dims[0];
  for (int start = 0; start + count <= oxl_proven_rank(r, tensor); start++)
    if (!memcmp(sizes + start, vector->elements, (size_t)count * sizeof *sizes)) return start;
  return -1;
}

static bool read_from_tensor(const oxl_rewrite *r, const oxl_node *node, const oxl_fact *vector,
                             oxl_dim symbol) {
  const void **slot = oxl_recall(r, OXL_MEMO_SIZES, &symbol, sizeof symbol);
  const oxl_value *tensor = slot ? *slot : NULL;
  int start = is_at_hand(tensor, node) ? find_run(r, tensor, vector) : -1;
  if (start < 0 || (oxl_node_is(node, "Shape") && node->inputs[0].value == tensor)) return false;
  int64_t end = start + vector->shape.dims[0];
  oxl_attr attrs[2];
  oxl_node_spec spec = {"Shape", .inputs = &tensor, .input_count = 1, .attrs = attrs};
  if (start) attrs[spec.attr_count++] = oxl_make_int(r, "start", start);
  if (end < oxl_proven_rank(r, tensor)) attrs[spec.attr_count++] = oxl_make_int(r, "end", end);
  if (spec.attr_count && node->opset < OPSET_OF_SHAPE_RANGES) return false;
  oxl_replace_node(r, node, NULL, &spec);
  return true;
}

/* As a Concat of numbers, and of vectors of one size each. */
static void assemble(const oxl_rewrite *r, const oxl_node *node, const oxl_fact *vector) {
  const oxl_value *sizes[OXL_MAX_FOLLOWED] = {0}, *pieces[OXL_MAX_FOLLOWED];
  int count = (int)vector->shape.dims[0];
  for (int i = 0; i < count; i++) {
    if (oxl_dim_is_number(vector->elements[i])) continue;
    const void **slot =
        slot_of_elements(r, &(oxl_fact){OXL_TENSOR, OXL_I64, OXL_SHAPE(1), vector->elements + i});
    if (!slot || !is_at_hand(*slot, node)) return;
    sizes[i] = *slot;
  }
  oxl_attr axis = oxl_make_int(r, "axis", 0);
  oxl_node_spec spec = {"Concat", .inputs = pieces, .attrs = &axis, .attr_count = 1};
  for (int i = 0, end; i < count; i = end) {
    for (end = i + 1; end < count && !sizes[i] && !sizes[end];) end++;
    pieces[spec.input_count++] =
        sizes[i] ? sizes[i] : oxl_add_integers(r, node, "_sizes", vector->elements + i, end - i);
  }
  oxl_replace_node(r, node, NULL, &spec);
}

static void simplify_shape(const oxl_rewrite *r, const oxl_node *node) {
  const oxl_value *result = node->output_count == 1 ? node->outputs[0] : NULL;
  const oxl_fact *fact = oxl_facts_of(r->facts, result);
  if (oxl_node_is(node, "Shape")) offer_sizes(r, node);
  int count = fact->kind == OXL_TENSOR && fact->elements ? oxl_followed_count(fact) : 0, first = 0;
  while (first < count && oxl_dim_is_number(fact->elements[first])) first++;
  if (first >= count || *node->domain || oxl_has_subgraphs(node)) return;
  const void **slot = slot_of_elements(r, fact);
  if (!slot) return;
  if (*slot != result && is_at_hand(*slot, node)) {
    oxl_forward(r, node, *slot);
    return;
  }
  *slot = result;
  if (fact->dtype != OXL_I64 || fact->shape.rank != 1 ||
      read_from_tensor(r, node, fact, fact->elements[first]))
    return;
  if (count > 1 && !oxl_node_is(node, "Concat") && !oxl_node_is(node, "Shape"))
    assemble(r, node, fact);
}

const oxl_rule oxl_rule_simplify_shapes = {"simplify-shapes", NULL, simplify_shape};
