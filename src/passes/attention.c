/* MatMul, constant factors, a mask that is added, Softmax and MatMul become one node, which never
 * stores the scores. Only the engine knows that node. */
#include <math.h>

#include "ops/op.h"
#include "passes/rule.h"

enum { MOST_SOURCES = 16, ONE_AXIS_OPSET = 13, MOST_FACTORS = 2 };

typedef struct {
  const oxl_rewrite *r;
  const oxl_node *sources[MOST_SOURCES];
  int source_count;
  double scale;
} match;

static const oxl_node *take(match *m, const oxl_node *node) {
  return m->sources[m->source_count++] = node;
}

/* Goes back from `value` past constant factors, and leaves in `reader` the node that reads what it
 * gives. */
static const oxl_value *unscaled(match *m, const oxl_node **reader, const oxl_value *value) {
  for (int i = 0; i < MOST_FACTORS; i++) {
    const oxl_node *times = oxl_made_only_for(m->r, *reader, value, "Mul");
    const oxl_node *node = times ? times : oxl_made_only_for(m->r, *reader, value, "Div");
    if (!node || node->opset < OXL_OPSET_OF_BROADCASTING) break;
    int side = times && oxl_constant_weight(oxl_node_input(node, 0));
    const oxl_value *x = oxl_node_input(node, side);
    double factor;
    if (!oxl_constant_scalar(m->r, oxl_node_input(node, !side), oxl_proven_rank(m->r, x), &factor))
      break;
    m->scale *= times ? factor : 1 / factor;
    *reader = take(m, node);
    value = x;
  }
  return value;
}

static const oxl_node *find_product(match *m, const oxl_node *reader, const oxl_value *scores) {
  scores = unscaled(m, &reader, scores);
  const oxl_node *product = oxl_made_only_for(m->r, reader, scores, "MatMul");
  return product ? take(m, product) : NULL;
}

/* PyTorch guards against rows that see no key with Where(IsNaN(p), 0, p). Gives that Where. */
static const oxl_node *find_guard(match *m, const oxl_value *p, int rank) {
  const oxl_use *first = p->uses, *second = first ? first->next : NULL;
  if (!second || second->next) return NULL;
  const oxl_node *test = oxl_node_is(first->node, "IsNaN") ? first->node : second->node;
  const oxl_node *where = test == first->node ? second->node : first->node;
  double fill;
  if (!oxl_node_is(where, "Where") || where->graph != p->graph || oxl_node_input(where, 2) != p ||
      !test || oxl_made_only_for(m->r, where, oxl_node_input(where, 0), "IsNaN") != test ||
      !oxl_constant_scalar(m->r, oxl_node_input(where, 1), rank, &fill) || fill != 0)
    return NULL;
  take(m, test);
  return take(m, where);
}

static bool is_matrices(const oxl_rewrite *r, const oxl_value *value) {
  int rank = oxl_proven_rank(r, value);
  return rank >= 2 && rank <= 4 && !oxl_constant_weight(value) &&
         oxl_facts_of(r->facts, value)->dtype == OXL_F32;
}

static const oxl_node *find_softmax(match *m, const oxl_node *last, bool *guarded) {
  const oxl_value *p = oxl_node_input(last, 0);
  const oxl_node *where = oxl_made_only_for(m->r, last, p, "Where");
  int rank = oxl_proven_rank(m->r, p);
  const oxl_node *softmax =
      where ? oxl_made_by(m->r, last->graph, oxl_node_input(where, 2), "Softmax")
            : oxl_made_only_for(m->r, last, p, "Softmax");
  *guarded = where;
  if (!softmax || (where && find_guard(m, softmax->outputs[0], rank) != where)) return NULL;
  const oxl_attr *given = oxl_attr_find(softmax, "axis", OXL_ATTR_INT);
  int64_t axis = given ? given->ints[0] : softmax->opset < ONE_AXIS_OPSET ? 1 : -1;
  return axis == -1 || axis == rank - 1 ? take(m, softmax) : NULL;
}

static void fuse_attention(const oxl_rewrite *r, const oxl_node *last) {
  if (!OXL_KEEPS(ExportedAttention)) return;
  match m = {r, .scale = 1};
  bool guarded;
  const oxl_node *softmax = find_softmax(&m, last, &guarded);
  if (!softmax || !is_matrices(r, oxl_node_input(last, 0))) return;
  const oxl_value *inputs[4] = {[2] = oxl_node_input(last, 1)};
  const oxl_node *sum = oxl_made_only_for(r, softmax, oxl_node_input(softmax, 0), "Add");
  const oxl_node *first = sum ? NULL : find_product(&m, softmax, oxl_node_input(softmax, 0));
  const match before = m;
  for (int side = 0; sum && sum->opset >= OXL_OPSET_OF_BROADCASTING && !first && side < 2; side++) {
    m = before;
    first = find_product(&m, take(&m, sum), oxl_node_input(sum, side));
    inputs[3] = oxl_node_input(sum, !side);
  }
  for (int i = 0; first && i < 2; i++)
    inputs[i] = unscaled(&m, &(const oxl_node *){first}, oxl_node_input(first, i));
  if (!first || !isnormal((float)m.scale) || !is_matrices(r, inputs[0]) ||
      !is_matrices(r, inputs[1]) || !is_matrices(r, inputs[2]))
    return;
  take(&m, last);
  oxl_attr attrs[] = {oxl_make_float(r, "scale", (float)m.scale),
                      oxl_make_int(r, "nan_is_zero", guarded)};
  oxl_patch_add_node(
      r->patch,
      &(oxl_node_spec){"ExportedAttention", OXL_OWN_DOMAIN, 1, .replaces = last,
                       .name = softmax->name, .inputs = inputs, .input_count = sum ? 4 : 3,
                       .outputs = (const oxl_value *[]){last->outputs[0]}, .output_count = 1,
                       .attrs = attrs, .attr_count = OXL_COUNT(attrs), .sources = m.sources,
                       .source_count = m.source_count});
}

OXL_MAKES("ExportedAttention", "MatMul Softmax");
const oxl_rule oxl_rule_fuse_attention = {"fuse-attention", "MatMul", fuse_attention};
