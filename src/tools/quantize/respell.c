/* Spelling parts of the float model in the way that quantizing wants. */
#include "tools/quantize/quantizer.h"

/* Exporters often spell a global pool as ReduceMean. Only the pool runs on integers. */
static bool is_global_mean(const oxl_rewrite *r, const oxl_node *node) {
  if (!oxl_node_is(node, "ReduceMean") || oxl_facts_problem(r->facts, node)) return false;
  const oxl_value *x = node->inputs[0].value;
  int64_t axes[OXL_MAX_RANK];
  int rank = oxl_proven_rank(r, x);
  unsigned reduced = 0;
  if (rank < 4 || oxl_facts_of(r->facts, x)->dtype != OXL_F32) return false;
  for (int i = oxl_integer_argument(r, node, "axes", 1, axes, OXL_MAX_RANK); i-- > 0;)
    reduced |= 1U << ((axes[i] + rank) % rank & 15);
  return reduced == (1U << rank) - 4;
}

static void make_pool(const oxl_rewrite *r, const oxl_node *node) {
  const oxl_value *x = node->inputs[0].value;
  oxl_node_spec pool = {"GlobalAveragePool", .inputs = &x, .input_count = 1};
  if (oxl_attr_int(node, "keepdims", 1)) {
    oxl_replace_node(r, node, NULL, &pool);
    return;
  }
  const oxl_value *pooled = oxl_patch_value(r->patch, node->graph, "pooled");
  pool = (oxl_node_spec){pool.op_type,     .graph = node->graph, .before = node,
                         .inputs = &x,     .outputs = &pooled,   .sources = &node,
                         .input_count = 1, .output_count = 1,    .source_count = 1};
  oxl_patch_add_node(r->patch, &pool);
  oxl_replace_node(r, node, NULL, &(oxl_node_spec){"Flatten", .inputs = &pooled, .input_count = 1});
}

static bool are_all(const oxl_node *node, const char *name, int64_t number) {
  const oxl_attr *attr = oxl_attr_find(node, name, OXL_ATTR_INTS);
  for (int64_t i = 0; attr && i < (int64_t)attr->count; i++)
    if (attr->ints[i] != number) return false;
  return true;
}

/* Exporters write these two where they change nothing. They would keep the pool in float. */
static void drop_idle_attrs(oxl_patch *patch, const oxl_node *pool) {
  if (oxl_attr_find(pool, "dilations", OXL_ATTR_INTS) && are_all(pool, "dilations", 1))
    oxl_patch_remove_attr(patch, pool, "dilations");
  if (oxl_attr_int(pool, "count_include_pad", 0) && oxl_attr_find(pool, "pads", OXL_ATTR_INTS) &&
      are_all(pool, "pads", 0))
    oxl_patch_remove_attr(patch, pool, "count_include_pad");
}

static bool is_packed_weight(const oxl_node *node) {
  for (int i = 0; i < node->input_count; i++)
    if (node->inputs[i].value && !oxl_constant_weight(node->inputs[i].value)) return false;
  return oxl_node_is(node, "DequantizeLinear") && node->input_count <= 3 && node->output_count == 1;
}

oxl_status oxl_unpack_weights(oxl_model *model, oxl_target target, oxl_error *err) {
  oxl_patch patch = oxl_patch_begin(model, "quantize", err);
  for (const oxl_node *node = model->graph->first; node; node = node->next) {
    const oxl_tensor *inputs[3];
    oxl_tensor floats = {0};
    if (!is_packed_weight(node) || !node->outputs[0]) continue;
    for (int i = 0; i < node->input_count; i++)
      inputs[i] = oxl_constant_tensor(&(oxl_rewrite){&patch}, node->inputs[i].value);
    if (patch.status == OXL_OK)
      patch.status = oxl_evaluate_node(&target, node, inputs, &floats, err);
    oxl_patch_set_initializer(&patch, node->outputs[0], oxl_patch_weight(&patch, &floats));
    oxl_tensor_release(&floats);
  }
  oxl_status status = oxl_patch_apply(&patch);
  oxl_patch_free(&patch);
  return status;
}

oxl_status oxl_respell_pools(oxl_model *model, oxl_error *err) {
  oxl_facts *facts;
  OXL_TRY(oxl_infer_model(model, (oxl_infer_options){.proven_only = true}, &facts, err));
  oxl_patch patch = oxl_patch_begin(model, "quantize", err);
  oxl_rewrite r = {&patch, facts};
  for (const oxl_node *node = model->graph->first; node; node = node->next) {
    if (is_global_mean(&r, node)) make_pool(&r, node);
    if (oxl_node_is(node, "AveragePool")) drop_idle_attrs(&patch, node);
  }
  oxl_status status = oxl_patch_apply(&patch);
  oxl_patch_free(&patch);
  oxl_facts_free(facts);
  return status;
}
