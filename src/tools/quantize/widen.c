/* A model in float16 becomes one in float32, which is what scales and integer kernels work with. */
#include "tools/quantize/quantizer.h"

static bool is_half_type(const oxl_type *type) {
  return type && type->kind == OXL_TENSOR && type->dtype == OXL_F16;
}

static bool is_half_matrix(const oxl_weight *weight) {
  return weight && weight->dtype == OXL_F16 && weight->shape.rank >= 2;
}

static void find_half_matrix(void *found, const oxl_value *value) {
  const oxl_attr *held =
      value->producer ? oxl_attr_find(value->producer, "value", OXL_ATTR_TENSOR) : NULL;
  *(bool *)found |= is_half_matrix(held ? held->weights[0] : value->initializer);
}

static void widen_value(void *context, const oxl_value *value) {
  oxl_patch *patch = context;
  if (value->initializer && value->initializer->dtype == OXL_F16)
    oxl_patch_set_initializer(patch, value,
                              oxl_patch_converted_weight(patch, value->initializer, OXL_F32));
  if (!is_half_type(value->declared)) return;
  oxl_type type = *value->declared;
  type.dtype = OXL_F32;
  oxl_patch_set_type(patch, value, &type);
}

static void widen_attrs(oxl_patch *patch, const oxl_graph *graph) {
  static const char *const types[] = {"to", "dtype", "output_dtype"};
  for (const oxl_node *node = graph->first; node; node = node->next) {
    OXL_EACH_SUBGRAPH(inner, node) widen_attrs(patch, inner);
    for (size_t i = 0; i < OXL_COUNT(types); i++) {
      if (oxl_attr_int(node, types[i], 0) != OXL_F16) continue;
      oxl_attr attr = oxl_make_int(&(oxl_rewrite){patch}, types[i], OXL_F32);
      oxl_patch_set_attr(patch, node, &attr);
    }
    const oxl_attr *held = oxl_attr_find(node, "value", OXL_ATTR_TENSOR);
    if (!held || held->weights[0]->dtype != OXL_F16) continue;
    const oxl_weight **weight = oxl_patch_alloc(patch, 1, sizeof(const oxl_weight *));
    if (weight) *weight = oxl_patch_converted_weight(patch, held->weights[0], OXL_F32);
    oxl_patch_set_attr(patch, node, &(oxl_attr){"value", OXL_ATTR_TENSOR, 1, .weights = weight});
  }
}

/* Puts a Cast between an input or output, which gets its old type back, and the rest. */
static void restore_end(oxl_converter *c, const oxl_value *end, const oxl_type *type) {
  if (is_half_type(end->declared)) return; /* It is listed twice. */
  const oxl_node *maker = end->producer;
  const oxl_value *inner = oxl_value_named_after(c, end, "float32");
  for (int i = 0; maker && i < maker->output_count; i++)
    if (maker->outputs[i] == end) oxl_patch_set_output(&c->patch, maker, i, inner);
  if (end->initializer) {
    oxl_patch_set_initializer(&c->patch, inner, end->initializer);
    oxl_patch_set_initializer(&c->patch, end, NULL);
  }
  oxl_patch_set_type(&c->patch, end, type);
  for (const oxl_use *use = end->uses; use; use = use->next)
    if (use->node || use->graph != end->graph) oxl_patch_set_use(&c->patch, use, inner);
  oxl_converter_apply(c);
  bool in = end->is_input;
  oxl_attr attr = oxl_make_int(&c->rewrite, "to", in ? OXL_F32 : OXL_F16);
  oxl_patch_add_node(
      &c->patch,
      &(oxl_node_spec){"Cast", .graph = end->graph, .before = in ? end->graph->first : NULL,
                       .inputs = in ? &end : &inner, .outputs = in ? &inner : &end, .attrs = &attr,
                       .input_count = 1, .output_count = 1, .attr_count = 1});
  oxl_converter_apply(c);
}

oxl_status oxl_widen_float16(oxl_quantizer *q) {
  const oxl_graph *graph = q->model->graph;
  bool found = false;
  oxl_visit_values(graph, find_half_matrix, &found);
  if (!found) return OXL_OK;
  oxl_converter c;
  oxl_converter_begin(&c, q->model, "quantize", (oxl_infer_options){0}, &q->notes, q->err);
  size_t ends = graph->input_count + graph->output_count;
  const oxl_type **types = oxl_converter_table(&c, ends, sizeof(const oxl_type *));
  for (size_t i = 0; types && i < ends; i++) types[i] = oxl_graph_port(graph, i)->declared;
  oxl_visit_values(graph, widen_value, &c.patch);
  widen_attrs(&c.patch, graph);
  oxl_converter_apply(&c);
  for (size_t i = 0; types && oxl_going_well(&c) && i < ends; i++) {
    bool quantized =
        i < graph->input_count ? q->settings.quantized_inputs : q->settings.quantized_outputs;
    if (is_half_type(types[i]) && !quantized) restore_end(&c, oxl_graph_port(graph, i), types[i]);
  }
  oxl_free((void *)types);
  oxl_tell_new_problems(&c, (oxl_infer_options){0});
  oxl_tell(&c, &q->notes.notes, NULL, "the model's float16 became float32 between its ends");
  return oxl_converter_end(&c, "its float16 cannot become float32");
}
