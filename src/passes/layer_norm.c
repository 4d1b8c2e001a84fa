/* d / sqrt(mean(d^2) + epsilon), where d is x - mean(x), with any scale and bias after it, becomes
 * LayerNormalization. */
#include "kernels/convert.h"
#include "passes/rule.h"

enum { LAYER_NORM_OPSET = 17, MAX_SOURCES = 9 };

typedef struct {
  const oxl_rewrite *r;
  const oxl_graph *graph;
  const oxl_value *x;
  int rank, axis;
  double epsilon;
  const oxl_node *sources[MAX_SOURCES];
  int source_count;
} pattern;

static void add_source(pattern *p, const oxl_node *node) { p->sources[p->source_count++] = node; }

/* The first of the trailing axes that the node takes a mean over and keeps; or -1. */
static int first_axis_of_mean(const pattern *p, const oxl_node *mean) {
  int64_t axes[OXL_MAX_RANK];
  int count = mean ? oxl_integer_argument(p->r, mean, "axes", 1, axes, p->rank) : 0;
  if (count <= 0 || oxl_attr_int(mean, "keepdims", 1) != 1) return -1;
  unsigned seen = 0;
  for (int i = 0; i < count; i++) {
    int64_t axis = axes[i] < 0 ? axes[i] + p->rank : axes[i];
    if (axis < p->rank - count || axis >= p->rank || seen >> axis & 1) return -1;
    seen |= 1U << axis;
  }
  return p->rank - count;
}

/* Some exporters subtract the mean twice over, once for each use. */
static bool is_same_difference(const pattern *p, const oxl_value *value, const oxl_node *sub) {
  const oxl_node *twin = oxl_made_by(p->r, p->graph, value, "Sub");
  return twin && twin->inputs[0].value == sub->inputs[0].value &&
         twin->inputs[1].value == sub->inputs[1].value;
}

static const oxl_node *find_square(const pattern *p, const oxl_node *variance,
                                   const oxl_node *sub) {
  const oxl_value *squared = oxl_node_input(variance, 0);
  const oxl_node *node = oxl_made_only_for(p->r, variance, squared, "Pow");
  double exponent;
  if (node && oxl_constant_scalar(p->r, node->inputs[1].value, p->rank, &exponent) && exponent == 2)
    return is_same_difference(p, node->inputs[0].value, sub) ? node : NULL;
  node = oxl_made_only_for(p->r, variance, squared, "Mul");
  return node && is_same_difference(p, node->inputs[0].value, sub) &&
                 is_same_difference(p, node->inputs[1].value, sub)
             ? node
             : NULL;
}

static bool match_core(pattern *p, const oxl_node *div) {
  const oxl_rewrite *r = p->r;
  const oxl_node *sub = oxl_made_by(r, p->graph, oxl_node_input(div, 0), "Sub");
  const oxl_node *root = oxl_made_only_for(r, div, oxl_node_input(div, 1), "Sqrt");
  const oxl_node *sum =
      sub && root ? oxl_made_only_for(r, root, oxl_node_input(root, 0), "Add") : NULL;
  if (!sum) return false;
  p->x = sub->inputs[0].value;
  p->rank = oxl_proven_rank(r, p->x);
  int side = oxl_constant_weight(sum->inputs[0].value) ? 0 : 1;
  const oxl_node *mean = oxl_made_by(r, p->graph, sub->inputs[1].value, "ReduceMean");
  const oxl_node *variance = oxl_made_only_for(r, sum, sum->inputs[1 - side].value, "ReduceMean");
  if (p->rank < 1 || !mean || !variance || mean->inputs[0].value != p->x) return false;
  const oxl_node *square = find_square(p, variance, sub);
  p->axis = first_axis_of_mean(p, mean);
  if (!square || p->axis < 0 || first_axis_of_mean(p, variance) != p->axis) return false;
  const oxl_node *core[] = {mean, sub, square, variance, sum, root, div};
  for (size_t i = 0; i < OXL_COUNT(core); i++) add_source(p, core[i]);
  return oxl_constant_scalar(r, sum->inputs[side].value, p->rank, &p->epsilon);
}

/* If the result so far goes only into this operator, with a constant of the normalized shape. */
static const oxl_value *absorb(pattern *p, const char *op_type, oxl_dtype dtype,
                               const oxl_shape *shape) {
  const oxl_value *result = p->sources[p->source_count - 1]->outputs[0];
  const oxl_node *next = oxl_only_reader(result);
  if (!oxl_node_is(next, op_type) || next->output_count != 1) return NULL;
  const oxl_value *operand = oxl_other_input(next, result);
  const oxl_weight *weight = oxl_constant_weight(operand);
  if (!weight || weight->dtype != dtype || !oxl_shape_equal(&weight->shape, shape)) return NULL;
  add_source(p, next);
  return operand;
}

static const oxl_value *make_ones(const pattern *p, oxl_dtype dtype, const oxl_shape *shape) {
  const float one = 1;
  oxl_tensor tensor;
  if (!oxl_create_tensor(p->r, &tensor, dtype, shape)) return NULL;
  for (size_t at = 0; at < oxl_tensor_bytes(&tensor); at += oxl_dtype_size(dtype))
    oxl_convert(dtype, (char *)tensor.data + at, OXL_F32, &one, 1);
  return oxl_add_constant(p->r, p->graph, p->x, "_scale", &tensor);
}

static void fuse_layer_norm(const oxl_rewrite *r, const oxl_node *div) {
  enum { MOST_ONES = 1 << 16 };
  pattern p = {r, div->graph};
  if (!OXL_KEEPS(LayerNormalization)) return;
  if (div->opset < OXL_OPSET_OF_BROADCASTING || div->output_count != 1 || !match_core(&p, div))
    return;
  const oxl_fact *x = oxl_facts_of(r->facts, p.x);
  oxl_shape shape = {p.rank - p.axis};
  for (int i = 0; i < shape.rank; i++) shape.dims[i] = x->shape.dims[p.axis + i];
  /* The operator works in float32, which would lose digits of a float64. */
  bool fits = x->dtype == OXL_F32 || x->dtype == OXL_F16 || x->dtype == OXL_BF16;
  oxl_error ignored;
  if (!fits || !oxl_shape_is_numeric(&shape) || oxl_shape_check(&shape, &ignored) != OXL_OK) return;

  const oxl_value *scale = absorb(&p, "Mul", x->dtype, &shape);
  if (!scale && oxl_shape_count(&shape) > MOST_ONES) return;
  const oxl_value *inputs[] = {p.x, scale ? scale : make_ones(&p, x->dtype, &shape), NULL};
  inputs[2] = absorb(&p, "Add", x->dtype, &shape);
  const oxl_node *last = p.sources[p.source_count - 1];
  const oxl_attr attrs[] = {oxl_make_int(r, "axis", -shape.rank),
                            oxl_make_float(r, "epsilon", (float)p.epsilon)};
  oxl_patch_add_node(
      r->patch,
      &(oxl_node_spec){"LayerNormalization",
                       .opset = div->opset > LAYER_NORM_OPSET ? div->opset : LAYER_NORM_OPSET,
                       .replaces = last, .name = div->name ? "LayerNormalization" : NULL,
                       .inputs = inputs, .input_count = inputs[2] ? 3 : 2,
                       .outputs = (const oxl_value *[]){last->outputs[0]}, .output_count = 1,
                       .attrs = attrs, .attr_count = OXL_COUNT(attrs), .sources = p.sources,
                       .source_count = p.source_count});
}

OXL_MAKES("LayerNormalization", "ReduceMean Sub Add Sqrt Div");
const oxl_rule oxl_rule_fuse_layer_norm = {"fuse-layer-norm", "Div", fuse_layer_norm,
                                           LAYER_NORM_OPSET};
