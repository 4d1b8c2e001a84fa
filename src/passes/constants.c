/* Turning what never changes into initializers. */
#include "kernels/convert.h"
#include "passes/rule.h"

/* A result may be this much larger than all that it is made from: in elements, or for a model that
 * is to be saved in bytes. */
enum { ALLOWED_GROWTH = 4096 };

static void lift_constant(const oxl_rewrite *r, const oxl_node *node) {
  const oxl_attr *value = oxl_attr_find(node, "value", OXL_ATTR_TENSOR);
  bool plain =
      node->opset && !node->input_count && node->attr_count == 1 && node->output_count == 1;
  if (plain && value && node->outputs[0])
    oxl_patch_set_initializer(r->patch, node->outputs[0], value->weights[0]);
}

static void set_constant(const oxl_rewrite *r, const oxl_value *value, const oxl_tensor *tensor) {
  oxl_patch_set_initializer(r->patch, value, oxl_patch_weight(r->patch, tensor));
}

static bool is_all_numbers(const oxl_fact *fact) {
  if (fact->kind != OXL_TENSOR || !fact->elements || !oxl_shape_is_numeric(&fact->shape) ||
      !(oxl_dtype_is_integer(fact->dtype) || fact->dtype == OXL_BOOL))
    return false;
  for (int64_t i = 0; i < oxl_shape_count(&fact->shape); i++)
    if (!oxl_dim_is_number(fact->elements[i])) return false;
  return true;
}

/* Inference has often done the work: for the Shape of a static tensor, say. */
static bool fold_followed(const oxl_rewrite *r, const oxl_node *node) {
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i] && !is_all_numbers(oxl_facts_of(r->facts, node->outputs[i]))) return false;
  for (int i = 0; i < node->output_count; i++) {
    const oxl_fact *fact = oxl_facts_of(r->facts, node->outputs[i]);
    oxl_tensor tensor;
    if (!node->outputs[i] || !oxl_create_tensor(r, &tensor, fact->dtype, &fact->shape)) continue;
    oxl_convert(tensor.dtype, tensor.data, OXL_I64, fact->elements, oxl_tensor_count(&tensor));
    set_constant(r, node->outputs[i], &tensor);
    oxl_tensor_release(&tensor);
  }
  return true;
}

static double size_of(const oxl_rewrite *r, oxl_dtype dtype, const oxl_shape *shape) {
  double size = r->options->portable ? oxl_dtype_bits(dtype) / 8.0 : 1;
  for (int i = 0; i < shape->rank; i++) size *= (double)shape->dims[i];
  return size;
}

/* In a file, a weight stays until its last reader has gone, so each frees only a share of it. */
static double share_of(const oxl_rewrite *r, const oxl_value *value) {
  enum { MOST_READERS = 64 };
  if (!r->options->portable) return 1;
  int readers = 0;
  for (const oxl_use *use = value->uses; use && readers <= MOST_READERS; use = use->next) readers++;
  return readers <= MOST_READERS ? 1.0 / readers : 0;
}

/* The size that the results may have; negative if an input is not constant. */
static double allowed_size(const oxl_rewrite *r, const oxl_node *node) {
  double size = ALLOWED_GROWTH;
  for (int i = 0; i < node->input_count; i++) {
    if (!node->inputs[i].value) continue;
    const oxl_weight *weight = oxl_constant_weight(node->inputs[i].value);
    if (!weight) return -1;
    const oxl_weight *stored = weight->values && r->options->portable ? weight->values : weight;
    size += size_of(r, stored->dtype, &stored->shape) * share_of(r, node->inputs[i].value);
  }
  /* A list in an attribute is stored too: that of a Constant, say. */
  for (int i = 0; i < node->attr_count; i++)
    size += size_of(r, OXL_I64, &OXL_SHAPE((int64_t)node->attrs[i].count));
  return size;
}

static bool results_may_fit(const oxl_rewrite *r, const oxl_node *node, double room) {
  for (int i = 0; i < node->output_count; i++) {
    if (!node->outputs[i]) continue;
    const oxl_fact *fact = oxl_facts_of(r->facts, node->outputs[i]);
    if (fact->kind != OXL_TENSOR) return false;
    if (oxl_shape_is_numeric(&fact->shape)) room -= size_of(r, fact->dtype, &fact->shape);
  }
  return room >= 0;
}

static void evaluate(const oxl_rewrite *r, const oxl_node *node, double room,
                     const oxl_tensor **inputs, oxl_tensor *outputs) {
  for (int i = 0; i < node->input_count; i++)
    inputs[i] = oxl_constant_tensor(r, node->inputs[i].value);
  if (r->patch->status != OXL_OK) return;
  oxl_error ignored; /* The node stays, and fails if a run ever reaches it. */
  oxl_status status = r->options->evaluate(r->options->context, node, inputs, outputs, &ignored);
  if (status == OXL_NO_MEMORY) oxl_patch_refuse(r->patch, status, "out of memory");
  if (status != OXL_OK) return;
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i]) room -= size_of(r, outputs[i].dtype, &outputs[i].shape);
  for (int i = 0; room >= 0 && i < node->output_count; i++)
    if (node->outputs[i]) set_constant(r, node->outputs[i], &outputs[i]);
}

static bool may_read_inputs(const oxl_rewrite *r, const oxl_node *node) {
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i].value && !oxl_may_rewrite(r, node->inputs[i].value->initializer))
      return false;
  return true;
}

static void fold_constants(const oxl_rewrite *r, const oxl_node *node) {
  if (oxl_has_subgraphs(node) || fold_followed(r, node)) return;
  double room = allowed_size(r, node);
  if (room < 0 || !r->options->evaluate || !oxl_is_repeatable(r, node) ||
      !results_may_fit(r, node, room) || !may_read_inputs(r, node))
    return;
  const oxl_tensor **inputs = oxl_alloc((size_t)node->input_count, sizeof(const oxl_tensor *));
  oxl_tensor *outputs = oxl_alloc((size_t)node->output_count, sizeof *outputs);
  if (inputs && outputs) {
    evaluate(r, node, room, inputs, outputs);
    for (int i = 0; i < node->output_count; i++) oxl_tensor_release(&outputs[i]);
  } else {
    oxl_patch_refuse(r->patch, OXL_NO_MEMORY, "out of memory");
  }
  oxl_free((void *)inputs);
  oxl_free(outputs);
}

const oxl_rule oxl_rule_lift_constants = {"lift-constants", "Constant", lift_constant};
const oxl_rule oxl_rule_fold_constants = {"fold-constants", NULL, fold_constants};
