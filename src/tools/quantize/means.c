/* Exporters often spell a global pool as ReduceMean. Only the pool runs on integers. */
#include "tools/quantize/quantizer.h"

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

static void respell(const oxl_rewrite *r, const oxl_node *node) {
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

oxl_status oxl_respell_means(oxl_model *model, oxl_error *err) {
  oxl_facts *facts;
  OXL_TRY(oxl_infer_model(model, (oxl_infer_options){.proven_only = true}, &facts, err));
  oxl_patch patch = oxl_patch_begin(model, "quantize", err);
  oxl_rewrite r = {&patch, facts};
  for (const oxl_node *node = model->graph->first; node; node = node->next)
    if (is_global_mean(&r, node)) respell(&r, node);
  oxl_status status = oxl_patch_apply(&patch);
  oxl_patch_free(&patch);
  oxl_facts_free(facts);
  return status;
}
