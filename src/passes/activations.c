/* The formulas of Gelu and HardSwish, with their factors and terms in any order, become those
 * operators. Each is x times a gate, over a divisor. */
#include <math.h>

#include "kernels/convert.h"
#include "passes/rule.h"

enum { OPSET_OF_CLIP_INPUTS = 11, HARD_SWISH_OPSET = 14, GELU_OPSET = 20 };

typedef struct {
  const oxl_rewrite *r;
  int rank; /* Of x. */
  double divisor;
} matcher;

/* Exporters write the square root to about seven digits, or round it to the tensor's type. */
static bool is_number(const matcher *m, const oxl_value *value, double wanted) {
  double number, rounded;
  uint64_t narrow;
  if (!oxl_constant_scalar(m->r, value, m->rank, &number)) return false;
  oxl_dtype dtype = value->initializer->dtype;
  oxl_convert(dtype, &narrow, OXL_F64, &wanted, 1);
  oxl_convert(OXL_F64, &rounded, dtype, &narrow, 1);
  return oxl_dtype_is_float(dtype) && fabs(number - rounded) <= (dtype == OXL_F64 ? 1e-15 : 5e-7);
}

/* Whether the node is x / divisor, or x times its reciprocal. */
static bool divides(const matcher *m, const oxl_node *node, const oxl_value *x, double divisor) {
  if (oxl_node_is(node, "Div"))
    return node->inputs[0].value == x && is_number(m, node->inputs[1].value, divisor);
  return (node->inputs[0].value == x || node->inputs[1].value == x) &&
         is_number(m, oxl_other_input(node, x), 1 / divisor);
}

static const oxl_node *product_for(const oxl_rewrite *r, const oxl_node *reader,
                                   const oxl_value *value) {
  const oxl_node *node = oxl_made_only_for(r, reader, value, "Mul");
  return node ? node : oxl_made_only_for(r, reader, value, "Div");
}

static const oxl_value *result_of(const oxl_node *node) {
  return node ? oxl_node_output(node, 0) : NULL;
}

/* Gives the node that follows from `gate`, and the last one. There are three ways to group. */
static bool match_product(const matcher *m, const oxl_value *x, const oxl_node *gate,
                          const oxl_node **inner, const oxl_node **last) {
  const oxl_node *first = oxl_only_reader(result_of(gate));
  const oxl_node *second = oxl_only_reader(result_of(first));
  const oxl_value *other = oxl_other_input(first, result_of(gate));
  if (!other || !(oxl_node_is(first, "Mul") || oxl_node_is(first, "Div"))) return false;
  const oxl_node *divided = product_for(m->r, first, other);
  if (oxl_node_is(first, "Mul") && divided &&
      divides(m, divided, x, m->divisor)) { /* (x / d) * gate */
    *inner = divided;
    *last = first;
    return true;
  }
  *inner = first;
  *last = second;
  if (!oxl_other_input(second, result_of(first))) return false;
  if (oxl_node_is(first, "Mul") && other == x) /* (x * gate) / d */
    return (oxl_node_is(second, "Mul") || oxl_node_is(second, "Div")) &&
           divides(m, second, result_of(first), m->divisor);
  return divides(m, first, result_of(gate), m->divisor) && oxl_node_is(second, "Mul") &&
         oxl_other_input(second, result_of(first)) == x; /* x * (gate / d) */
}

static const oxl_value *varying_input(const oxl_node *node) {
  return oxl_node_input(node, oxl_constant_weight(oxl_node_input(node, 0)) ? 1 : 0);
}

/* The last of the sources gives the result. */
static void fuse(const oxl_rewrite *r, const char *op_type, int opset, const oxl_value *x,
                 const oxl_node **sources, int count) {
  const oxl_node *last = sources[count - 1];
  if (last->output_count != 1) return;
  oxl_patch_add_node(
      r->patch,
      &(oxl_node_spec){op_type, .opset = last->opset > opset ? last->opset : opset,
                       .replaces = last, .name = last->name ? op_type : NULL, .inputs = &x,
                       .input_count = 1, .outputs = (const oxl_value *[]){last->outputs[0]},
                       .output_count = 1, .sources = sources, .source_count = count});
}

/* x * (1 + erf(x / sqrt(2))) / 2 */
static void fuse_gelu(const oxl_rewrite *r, const oxl_node *erf) {
  if (!OXL_KEEPS(Gelu)) return;
  const oxl_node *scaled = product_for(r, erf, oxl_node_input(erf, 0)), *inner, *last;
  if (!scaled) return;
  const oxl_value *x = varying_input(scaled);
  const matcher m = {r, oxl_proven_rank(r, x), 2};
  const oxl_node *gate = oxl_only_reader(result_of(erf));
  if (!divides(&m, scaled, x, M_SQRT2) || !oxl_node_is(gate, "Add") ||
      !is_number(&m, oxl_other_input(gate, result_of(erf)), 1) ||
      !match_product(&m, x, gate, &inner, &last))
    return;
  fuse(r, "Gelu", GELU_OPSET, x, (const oxl_node *[]){scaled, erf, gate, inner, last}, 5);
}

static bool is_bound(const matcher *m, const oxl_node *clip, int index, const char *name,
                     double wanted) {
  if (clip->opset >= OPSET_OF_CLIP_INPUTS) return is_number(m, oxl_node_input(clip, index), wanted);
  return oxl_attr_float(clip, name, NAN) == wanted;
}

/* x * clip(x + 3, 0, 6) / 6 */
static void fuse_clipped(const oxl_rewrite *r, const oxl_node *clip) {
  const oxl_node *sum = oxl_made_only_for(r, clip, oxl_node_input(clip, 0), "Add"), *inner, *last;
  if (!sum) return;
  const oxl_value *x = varying_input(sum);
  const matcher m = {r, oxl_proven_rank(r, x), 6};
  const oxl_value *three = oxl_other_input(sum, x);
  /* ONNX Runtime has no HardSwish in float64. */
  if (is_number(&m, three, 3) && three->initializer->dtype != OXL_F64 &&
      is_bound(&m, clip, 1, "min", 0) && is_bound(&m, clip, 2, "max", 6) &&
      match_product(&m, x, clip, &inner, &last))
    fuse(r, "HardSwish", HARD_SWISH_OPSET, x, (const oxl_node *[]){sum, clip, inner, last}, 4);
}

static void fuse_hard_swish(const oxl_rewrite *r, const oxl_node *gate) {
  if (!OXL_KEEPS(HardSwish)) return;
  if (oxl_node_is(gate, "Clip")) {
    fuse_clipped(r, gate);
    return;
  }
  const oxl_value *x = oxl_node_input(gate, 0);
  const oxl_node *product = oxl_only_reader(result_of(gate));
  if (x && oxl_node_is(product, "Mul") && oxl_other_input(product, result_of(gate)) == x &&
      oxl_attr_float(gate, "alpha", 0) == 1.0F / 6 && oxl_attr_float(gate, "beta", 0.5F) == 0.5F)
    fuse(r, "HardSwish", HARD_SWISH_OPSET, x, (const oxl_node *[]){gate, product}, 2);
}

OXL_MAKES("Gelu", "Erf Add Mul");
OXL_MAKES("HardSwish", "Add Clip Mul");
OXL_MAKES("HardSwish", "HardSigmoid Mul");
const oxl_rule oxl_rule_fuse_gelu = {"fuse-gelu", "Erf", fuse_gelu, GELU_OPSET};
const oxl_rule oxl_rule_fuse_hard_swish = {"fuse-hard-swish", "Clip HardSigmoid", fuse_hard_swish,
                                           HARD_SWISH_OPSET};
