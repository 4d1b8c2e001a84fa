/* A FlexAttention with subgraphs becomes its stages, with the subgraphs' nodes between them, where
 * they fuse and run on threads as any others do. */
#include "graph/inline.h"
#include "ops/op.h"
#include "passes/rule.h"

enum { SOFTMAX_OPSET = 13, IDENTITY_OPSET = 21 };

/* Adds a node before `flex`, and leaves its output in `scores`. */
static const oxl_node *add_stage(oxl_patch *patch, const oxl_node *flex, oxl_node_spec spec,
                                 const oxl_value **scores) {
  const oxl_value *result = oxl_patch_value(patch, flex->graph, "attention_scores");
  if (!result) return NULL;
  spec.graph = flex->graph;
  spec.before = flex;
  spec.name = flex->name;
  spec.outputs = &result;
  spec.sources = &flex;
  spec.output_count = spec.source_count = 1;
  const oxl_node *node = oxl_patch_add_node(patch, &spec);
  *scores = result;
  return node;
}

OXL_MAKES("FlexScores Softmax FlexValues", "FlexAttention");
static oxl_status expand(oxl_patch *patch, const oxl_node *flex) {
  const oxl_graph *graphs[] = {oxl_attr_graph(flex, "score_mod"), oxl_attr_graph(flex, "prob_mod")};
  const oxl_value *inputs[4] = {0}, **scores = &inputs[3], *y = flex->outputs[0];
  for (int i = 0; i < 3; i++) inputs[i] = oxl_node_input(flex, i);
  oxl_patch_restart(patch, "expand-flex-attention");
  oxl_node_spec first = {"FlexScores", OXL_OWN_DOMAIN, 1, .inputs = inputs, .input_count = 3};
  oxl_keep_attrs(&(oxl_rewrite){patch}, &first, flex,
                 (const char *[]){"score_mod", "prob_mod", NULL}, NULL);
  add_stage(patch, flex, first, scores);
  /* An Identity holds the place of each subgraph. */
  oxl_node_spec place = {"Identity", .opset = IDENTITY_OPSET, .inputs = scores, .input_count = 1};
  oxl_node_spec softmax = {"Softmax", .opset = SOFTMAX_OPSET, .inputs = scores, .input_count = 1};
  const oxl_node *places[2] = {0};
  if (graphs[0]) places[0] = add_stage(patch, flex, place, scores);
  add_stage(patch, flex, softmax, scores);
  if (graphs[1]) places[1] = add_stage(patch, flex, place, scores);
  oxl_patch_add_node(
      patch, &(oxl_node_spec){"FlexValues", OXL_OWN_DOMAIN, 1, .replaces = flex, .inputs = inputs,
                              .outputs = &y, .sources = &flex, .input_count = 4, .output_count = 1,
                              .source_count = 1});
  OXL_TRY(oxl_patch_apply(patch));
  for (int i = 0; i < 2; i++) {
    if (!graphs[i]) continue;
    oxl_patch_restart(patch, patch->label);
    oxl_patch_inline(patch,
                     &(oxl_inlining){places[i], graphs[i], .identity_opset = IDENTITY_OPSET});
    OXL_TRY(oxl_patch_apply(patch));
  }
  return OXL_OK;
}

oxl_status oxl_expand_flex_attention(oxl_patch *patch, const oxl_facts *facts,
                                     const oxl_graph *graph, bool *changed) {
  for (const oxl_node *node = graph->first, *next; node; node = next) {
    next = node->next;
    bool has_subgraphs = false;
    OXL_EACH_SUBGRAPH(inner, node) {
      OXL_TRY(oxl_expand_flex_attention(patch, facts, inner, changed));
      has_subgraphs = true;
    }
    if (!has_subgraphs || strcmp(node->op_type, "FlexAttention") != 0 || !oxl_op_find(node) ||
        oxl_facts_problem(facts, node))
      continue;
    OXL_TRY(expand(patch, node));
    *changed = true;
  }
  return OXL_OK;
}
