#include "tools/compare/levels.h"

#include <math.h>

#include "formats/reading.h"

enum { MOST_MOVES = 8 };

static bool is(const oxl_node *node, const char *choices) {
  return node && oxl_choice_index(choices, node->op_type) >= 0;
}

const char *oxl_float_operator(const oxl_node *node) {
  static const char prefix[] = "QLinear";
  if (is(node, "QGemm")) return "Gemm";
  return node->op_type + (oxl_starts_with(node->op_type, prefix) ? strlen(prefix) : 0);
}

static bool works_on_levels(const oxl_node *node) {
  return node && oxl_float_operator(node) != node->op_type;
}

static bool only_moves(const oxl_node *node) {
  return is(node, "Flatten|Identity|Reshape|Squeeze|Transpose|Unsqueeze");
}

bool oxl_has_quantizers(const oxl_model *model) {
  for (const oxl_node *node = model->graph->first; node; node = node->next)
    if (works_on_levels(node) || is(node, "QuantizeLinear")) return true;
  return false;
}

/* Every such operator has a zero point just after its scale. */
static oxl_levels levels_at(const oxl_node *node, int slot, oxl_dtype dtype) {
  double scale, zero = 0;
  if (slot < 0 || !oxl_initial_number(oxl_node_input(node, slot), &scale) || !(scale > 0) ||
      (oxl_node_input(node, slot + 1) &&
       !oxl_initial_number(oxl_node_input(node, slot + 1), &zero)) ||
      !(fabs(zero) <= UINT8_MAX))
    return (oxl_levels){0};
  return (oxl_levels){(float)scale, (int32_t)zero, dtype};
}

static oxl_levels as_made(const oxl_value *value, oxl_dtype dtype) {
  const oxl_node *node = value->producer;
  for (int i = 0; i < MOST_MOVES && only_moves(node) && oxl_node_input(node, 0); i++)
    node = oxl_node_input(node, 0)->producer;
  if (is(node, "QuantizeLinear")) return levels_at(node, 1, dtype);
  if (!works_on_levels(node)) return (oxl_levels){0};
  return levels_at(node,
                   is(node, "QLinearConcat") ? 0
                   : is(node, "QLinearConv") ? 6
                                             : node->input_count - 2,
                   dtype);
}

static oxl_levels as_read(const oxl_value *value, oxl_dtype dtype, bool is_input) {
  for (int i = 0; value && i < MOST_MOVES; i++) {
    const oxl_value *moved = NULL;
    for (const oxl_use *use = value->uses; use; use = use->next) {
      if (works_on_levels(use->node) || (is_input && is(use->node, "DequantizeLinear")))
        return levels_at(use->node, (int)(use - use->node->inputs) + 1, dtype);
      if (is_input && only_moves(use->node)) moved = oxl_node_output(use->node, 0);
    }
    value = moved;
  }
  return (oxl_levels){0};
}

oxl_levels oxl_levels_of(const oxl_value *value, oxl_dtype dtype) {
  if (dtype != OXL_I8 && dtype != OXL_U8) return (oxl_levels){0};
  if (!value->producer) return as_read(value, dtype, true);
  if (oxl_value_is_output(value)) return as_made(value, dtype);
  /* What goes into a quantizer is compared already. */
  return is(value->producer, "QuantizeLinear") ? (oxl_levels){0} : as_read(value, dtype, false);
}

oxl_status oxl_nearest_levels(const oxl_levels *levels, const oxl_tensor *numbers, oxl_datum *out,
                              oxl_error *err) {
  *out = (oxl_datum){OXL_TENSOR};
  OXL_TRY(oxl_tensor_create(&out->tensor, levels->dtype, &numbers->shape, err));
  double lowest = oxl_lowest_level(levels);
  for (int64_t i = 0, count = oxl_tensor_count(numbers); i < count; i++) {
    double level = rint(oxl_tensor_double(numbers, i) / levels->scale) + levels->zero;
    ((uint8_t *)out->tensor.data)[i] = (uint8_t)(int)fmin(fmax(level, lowest), lowest + UINT8_MAX);
  }
  return OXL_OK;
}

oxl_status oxl_numbers_for(const oxl_levels *levels, const oxl_tensor *in, oxl_dtype dtype,
                           oxl_datum *out, oxl_error *err) {
  oxl_tensor numbers;
  OXL_TRY(oxl_tensor_convert(&numbers, in, OXL_F32, err));
  float *x = numbers.data;
  for (int64_t i = 0, count = oxl_tensor_count(in); i < count; i++)
    x[i] = levels->scale * (x[i] - (float)levels->zero);
  *out = (oxl_datum){OXL_TENSOR};
  oxl_status status = oxl_tensor_convert(&out->tensor, &numbers, dtype, err);
  oxl_tensor_release(&numbers);
  return status;
}

void oxl_add_conversion(oxl_patch *patch, const char *op_type, const oxl_levels *levels,
                        const oxl_value *from, const oxl_value *to) {
  const oxl_graph *graph = patch->model->graph;
  float scale = levels->scale;
  uint8_t zero = (uint8_t)levels->zero;
  const oxl_value *inputs[] = {
      from, oxl_patch_constant(patch, graph, "scale", &(oxl_tensor){OXL_F32, .data = &scale}),
      oxl_patch_constant(patch, graph, "zero_point", &(oxl_tensor){levels->dtype, .data = &zero})};
  oxl_patch_add_node(patch, &(oxl_node_spec){op_type, .graph = graph, .inputs = inputs,
                                             .outputs = &to, .input_count = 3, .output_count = 1});
}
