/* Runs the rules over a model. A sweep visits each node once, in order, so that a chain of folds
 * of any length takes one sweep; only rules that feed one another take another. */
#include "graph/inline.h"
#include "ops/annotations.h"
#include "ops/calls.h"
#include "ops/op.h"
#include "passes/bodies.h"
#include "passes/functions.h"

enum { MAX_SWEEPS = 8, MAX_RETRIES = 4, MOST_RULES = 32, SMALLEST_FREED_WEIGHT = 4096 };

static const oxl_rule *const early_rules[] = {&oxl_rule_lift_constants, NULL};
static const oxl_rule *const quantized_rules[] = {&oxl_rule_make_unsigned, &oxl_rule_fuse_quantized,
                                                  NULL};
static const oxl_rule *const dequantized_rules[] = {&oxl_rule_fuse_dequantized, NULL};
static const oxl_rule *const engine_rules[] = {
    &oxl_rule_remove_no_ops,    &oxl_rule_fold_constants,
    &oxl_rule_merge_twins,      &oxl_rule_merge_chains,
    &oxl_rule_fold_batch_norm,  &oxl_rule_fold_channel_mul,
    &oxl_rule_fold_channel_add, &oxl_rule_fold_pad,
    &oxl_rule_fuse_gelu,        &oxl_rule_fuse_hard_swish,
    &oxl_rule_fuse_layer_norm,  &oxl_rule_inline_branch,
    &oxl_rule_fuse_attention,   NULL};
static const oxl_rule *const portable_rules[] = {&oxl_rule_remove_no_ops,
                                                 &oxl_rule_fold_constants,
                                                 &oxl_rule_merge_small_weights,
                                                 &oxl_rule_merge_twins,
                                                 &oxl_rule_remove_neutral,
                                                 &oxl_rule_merge_transposes,
                                                 &oxl_rule_merge_reshapes,
                                                 &oxl_rule_simplify_shapes,
                                                 &oxl_rule_merge_chains,
                                                 &oxl_rule_fold_batch_norm,
                                                 &oxl_rule_fold_channel_mul,
                                                 &oxl_rule_fold_channel_add,
                                                 &oxl_rule_fold_pad,
                                                 &oxl_rule_fuse_gemm,
                                                 &oxl_rule_fuse_gelu,
                                                 &oxl_rule_fuse_hard_swish,
                                                 &oxl_rule_fuse_layer_norm,
                                                 &oxl_rule_inline_branch,
                                                 NULL};
_Static_assert(OXL_COUNT(portable_rules) <= MOST_RULES, "the longest list has to fit");
/* Nothing is folded into a large weight that is shared, so those are merged last. */
static const oxl_rule *const late_rules[] = {&oxl_rule_merge_any_weights,
                                             &oxl_rule_drop_stale_types, NULL};

typedef struct {
  oxl_patch patch, cleanup;
  oxl_facts *facts; /* NULL for the early rules. */
  const oxl_pass_options *options;
  oxl_error *err;
  uint32_t first_own_weight;
  bool changed; /* In this sweep. The facts of the nodes that are still to come may be stale. */
  size_t changes;
  uint32_t candidates[256]; /* By bucket_of a type: a bit for each rule that may be for it. */
  oxl_memo memo;
  oxl_shelter shelter;
} driver;

static bool is_skipped(const driver *d, const char *pass) {
  int index = !OXL_IS_REDUCED && d->options->skipped ? oxl_pass_index(pass) : -1;
  return index >= 0 && d->options->skipped >> index & 1;
}

static void count(driver *d, const char *pass, size_t changes) {
  d->changes += changes;
  int index = !OXL_IS_REDUCED && d->options->tally ? oxl_pass_index(pass) : -1;
  if (index >= 0) d->options->tally->counts[index] += (int64_t)changes;
}

/* ---- Dead code ---- */

static oxl_status drop_if_unused(driver *d, const oxl_value *value) {
  if (!value || !value->initializer || value->uses || value->is_input) return OXL_OK;
  const oxl_weight *weight = value->initializer;
  oxl_patch_restart(&d->cleanup, "dead-code");
  oxl_patch_set_initializer(&d->cleanup, value, NULL);
  OXL_TRY(oxl_patch_apply(&d->cleanup));
  /* The patches are undone all together or not at all, so a weight that one fold made and the next
   * has used up is never needed again. */
  if (weight->id >= d->first_own_weight && oxl_shape_count(&weight->shape) >= SMALLEST_FREED_WEIGHT)
    oxl_weight_forget(weight);
  return OXL_OK;
}

static bool is_dead(const oxl_node *node) {
  for (int i = 0; i < node->output_count; i++)
    if (node->outputs[i] && node->outputs[i]->uses) return false;
  return true;
}

/* Backwards, so that a node is judged after all that read it. */
static oxl_status remove_dead_code(driver *d, const oxl_graph *graph) {
  if (is_skipped(d, "dead-code")) return OXL_OK;
  for (const oxl_node *node = graph->last, *previous; node; node = previous) {
    previous = node->previous;
    /* A custom node with no outputs at all can only be there for its side effect. */
    if (is_dead(node) && (node->output_count || !d->options->portable)) {
      count(d, "dead-code", 1);
      oxl_patch_restart(&d->cleanup, "dead-code");
      oxl_patch_remove_node(&d->cleanup, node);
      OXL_TRY(oxl_patch_apply(&d->cleanup));
    } else {
      OXL_EACH_SUBGRAPH(inner, node) { OXL_TRY(remove_dead_code(d, inner)); }
    }
  }
  size_t before = graph->initializer_count;
  for (size_t i = before; i-- > 0;) OXL_TRY(drop_if_unused(d, graph->initializers[i]));
  if (!d->facts) count(d, "dead-code", before - graph->initializer_count); /* The file's own. */
  return OXL_OK;
}

/* ---- Rules ---- */

static const oxl_node *node_of(const oxl_edit *edit) {
  return edit->kind == OXL_EDIT_PLACE ? edit->place.node : NULL;
}

/* Infers the nodes that the patch, or its undoing, has put in the graph. */
static oxl_status infer_placed(driver *d, const oxl_rule *rule, bool *sound) {
  for (size_t i = 0; d->facts && i < d->patch.edits.count; i++) {
    const oxl_node *node = node_of(&d->patch.edits.items[i]);
    if (!node || node->removed) continue;
    OXL_TRY(oxl_facts_update(d->facts, node, d->err));
    if (((rule->opset || OXL_IS_REDUCED) && !oxl_op_find(node)) ||
        oxl_facts_problem(d->facts, node))
      *sound = false;
  }
  return OXL_OK;
}

static oxl_status drop_used_up_constants(driver *d) {
  for (size_t i = 0; i < d->patch.edits.count; i++) {
    const oxl_node *node = node_of(&d->patch.edits.items[i]);
    for (int k = 0; node && node->removed && k < node->input_count; k++)
      OXL_TRY(drop_if_unused(d, node->inputs[k].value));
  }
  return OXL_OK;
}

static oxl_status try_rule(driver *d, const oxl_rule *rule, const oxl_node *node) {
  if (d->options->portable && (rule->opset > node->opset || is_skipped(d, rule->name)))
    return OXL_OK;
  oxl_patch_restart(&d->patch, rule->name);
  rule->match(&(oxl_rewrite){&d->patch, d->facts, d->options, &d->memo}, node);
  if (!d->patch.edits.count && d->patch.status == OXL_OK) return OXL_OK;
  oxl_status status = oxl_patch_apply(&d->patch);
  if (status == OXL_BAD_USAGE) return OXL_OK; /* The graph does not allow the edit. */
  if (status != OXL_OK) return oxl_context(d->err, status, "%s", oxl_node_label(node).text);
  d->changed = true;
  bool sound = true;
  OXL_TRY(infer_placed(d, rule, &sound));
  count(d, rule->name, sound);
  if (sound) return drop_used_up_constants(d);
  oxl_patch_undo(&d->patch); /* The new operator does not take these types, say. */
  return infer_placed(d, rule, &sound);
}

static uint8_t bucket_of(const char *word) {
  unsigned bucket = 0;
  for (int i = 0; i < 3 && word[i] > ' '; i++) bucket = bucket * 37 + (unsigned char)word[i];
  return (uint8_t)bucket;
}

/* Spares each node the comparison with every rule's types. */
static void index_rules(driver *d, const oxl_rule *const *list) {
  memset(d->candidates, 0, sizeof d->candidates);
  for (int i = 0; list[i]; i++) {
    const char *word = list[i]->op_types;
    for (size_t k = 0; !word && k < OXL_COUNT(d->candidates); k++) d->candidates[k] |= 1U << i;
    for (; word; word = strchr(word, ' ')) {
      word += *word == ' ';
      d->candidates[bucket_of(word)] |= 1U << i;
    }
  }
}

/* A node that takes the place of another is shown to the rules at once, which saves sweeps. */
static oxl_status try_rules(driver *d, const oxl_rule *const *list, const oxl_node *node) {
  for (int i = 0; node && i < MAX_RETRIES; i++) {
    if (d->facts && oxl_facts_problem(d->facts, node)) break;
    for (uint32_t left = d->candidates[bucket_of(node->op_type)]; left && !node->removed;
         left &= left - 1) {
      const oxl_rule *rule = list[__builtin_ctz(left)];
      if (!rule->op_types || (!*node->domain && oxl_is_among(node->op_type, rule->op_types)))
        OXL_TRY(try_rule(d, rule, node));
    }
    const oxl_value *result = node->removed ? oxl_node_output(node, 0) : NULL;
    const oxl_node *heir = result ? result->producer : NULL;
    node = heir && heir->id > node->id && heir->next == node->next ? heir : NULL;
  }
  return OXL_OK;
}

static oxl_status sweep(driver *d, const oxl_rule *const *list, const oxl_graph *graph) {
  for (const oxl_node *node = graph->first; node; node = node->next) {
    if (node->removed) continue; /* A removed node still leads on to where it was. */
    /* A nest of subgraphs is inferred from its top alone, or each level would repeat the rest. */
    bool within_nest = graph->owner && oxl_has_subgraphs(node);
    if (d->facts && d->changed && !within_nest) OXL_TRY(oxl_facts_update(d->facts, node, d->err));
    OXL_EACH_SUBGRAPH(inner, node) { OXL_TRY(sweep(d, list, inner)); }
    OXL_TRY(try_rules(d, list, node));
  }
  return OXL_OK;
}

static oxl_status sweep_once(driver *d, const oxl_rule *const *list, const oxl_graph *graph) {
  d->changed = false;
  index_rules(d, list);
  for (int table = 0; table < OXL_MEMO_WEIGHTS; table++) oxl_map_free(&d->memo.tables[table]);
  OXL_TRY(sweep(d, list, graph));
  return d->changed ? remove_dead_code(d, graph) : OXL_OK;
}

static oxl_status settle(driver *d, const oxl_rule *const *list, const oxl_graph *graph) {
  d->changed = true;
  for (int i = 0; d->changed && i < MAX_SWEEPS; i++) OXL_TRY(sweep_once(d, list, graph));
  return OXL_OK;
}

/* ---- Problems ---- */

static bool is_needed(const oxl_node *node, const bool *needed) {
  for (int i = 0; i < node->output_count; i++) {
    for (const oxl_use *use = node->outputs[i] ? node->outputs[i]->uses : NULL; use;
         use = use->next) {
      const oxl_node *reader = use->node;
      for (const oxl_graph *graph = use->graph; graph->owner; graph = graph->owner->graph)
        reader = graph->owner;
      if (!reader || needed[reader->id]) return true;
    }
  }
  return false;
}

/* A model that is to be saved may hold what we cannot run. Such nodes are left as they are. */
static bool is_fatal(const driver *d, const oxl_model *model, const oxl_node *node) {
  oxl_status status = oxl_facts_problem_status(d->facts, node);
  bool excused = status == OXL_UNSUPPORTED || status == OXL_OVER_LIMIT || model->training_count;
  return oxl_facts_problem(d->facts, node) && !(d->options->portable && excused);
}

static oxl_status check_problems(const driver *d, const oxl_model *model) {
  const oxl_node *node = model->graph->first, *culprit = NULL;
  while (node && !oxl_facts_problem(d->facts, node)) node = node->next;
  if (!node) return OXL_OK;
  bool *needed = oxl_alloc(model->node_count, sizeof *needed);
  if (!needed) return oxl_no_memory(d->err);
  for (node = model->graph->last; node; node = node->previous) {
    needed[node->id] = is_needed(node, needed);
    if (needed[node->id] && is_fatal(d, model, node)) culprit = node;
  }
  oxl_free(needed);
  if (!culprit) return OXL_OK;
  return oxl_fail(d->err, OXL_BAD_MODEL, "%s: %s", oxl_node_label(culprit).text,
                  oxl_facts_problem(d->facts, culprit));
}

OXL_MAKES("Identity", ""); /* Any model may have functions, and one may pass on an input. */
static oxl_status inline_functions(oxl_model *model, oxl_error *err) {
  const oxl_node *call;
  oxl_status status = oxl_inline_functions(model, oxl_is_built_in, NULL, &call, err);
  return call ? oxl_context(err, status, "%s", oxl_node_label(call).text) : status;
}

static oxl_status infer_all(driver *d, const oxl_model *model) {
  oxl_facts_free(d->facts);
  d->facts = NULL;
  oxl_infer_options options = {.proven_only = true, .sizes_fit = d->options->portable};
  OXL_TRY(oxl_infer_model(model, options, &d->facts, d->err));
  return check_problems(d, model);
}

static oxl_status prepare(driver *d, const oxl_model *model) {
  if (d->options->optimize) {
    OXL_TRY(remove_dead_code(d, model->graph));
    index_rules(d, early_rules);
    OXL_TRY(sweep(d, early_rules, model->graph));
  }
  OXL_TRY(infer_all(d, model));
  if (d->options->warning) oxl_has_stale_annotations(d->facts, model->graph, d->options->warning);
  return OXL_OK;
}

static oxl_status run_for_engine(driver *d, oxl_model *model) {
  OXL_TRY(inline_functions(model, d->err));
  OXL_TRY(prepare(d, model));
  bool expanded = false;
  if (OXL_KEEPS(FlexAttention))
    OXL_TRY(oxl_expand_flex_attention(&d->patch, d->facts, model->graph, &expanded));
  if (expanded) OXL_TRY(infer_all(d, model));
  if (!d->options->optimize) return OXL_OK;
  if (OXL_KEEPS(DequantizeLinear)) {
    OXL_TRY(sweep_once(d, quantized_rules, model->graph));
    OXL_TRY(sweep_once(d, dequantized_rules, model->graph));
  }
  OXL_TRY(settle(d, engine_rules, model->graph));
  if (OXL_IS_REDUCED && d->options->warning)
    oxl_warn_of_extras(d->facts, model->graph, d->options->warning);
  return OXL_OK;
}

static oxl_status simplify(driver *d, const oxl_graph *graph) {
  OXL_TRY(settle(d, portable_rules, graph));
  OXL_TRY(sweep_once(d, late_rules, graph));
  return d->changed ? settle(d, portable_rules, graph) : OXL_OK;
}

/* OXL_STOPPED asks for the body to be put back as it was. */
static oxl_status simplify_body(driver *d, const oxl_graph *body, const oxl_node_list *calls,
                                oxl_node_list *lifted) {
  size_t changes = d->changes;
  OXL_TRY(remove_dead_code(d, body));
  OXL_TRY(oxl_lift_body_constants(&d->patch, body, lifted));
  OXL_TRY(oxl_infer_for_calls(d->facts, body, calls, d->err));
  OXL_TRY(sweep_once(d, early_rules, body));
  OXL_TRY(simplify(d, body));
  return d->changes == changes ? OXL_STOPPED : oxl_lower_body_constants(&d->patch, body, lifted);
}

/* A body is rewritten on what holds for all its calls. */
static oxl_status run_on_body(driver *d, const oxl_graph *body, const oxl_node_list *calls) {
  enum { FIRST_WITH_ANY_CONSTANT = 9 };
  if (oxl_has_references(body) || oxl_graph_opset(body, "") < FIRST_WITH_ANY_CONSTANT)
    return oxl_infer_for_calls(d->facts, body, calls, d->err);
  oxl_node_list lifted = {0};
  oxl_change change;
  body->model->lifts_constants = true;
  oxl_change_begin(&change, body->model);
  oxl_status status = oxl_change_end(&change, simplify_body(d, body, calls, &lifted));
  body->model->lifts_constants = false;
  oxl_change_free(&change);
  oxl_free((void *)lifted.items);
  return status == OXL_STOPPED ? OXL_OK : status;
}

static oxl_status run_on_functions(driver *d, const oxl_model *model) {
  oxl_call_graph found;
  oxl_status status = oxl_find_calls(model, oxl_is_built_in, &found, d->err);
  for (size_t i = 0; status == OXL_OK && i < found.order.count; i++) {
    size_t index = found.order.items[i];
    status = run_on_body(d, model->functions[index].body, &found.calls[index]);
  }
  oxl_call_graph_free(&found);
  return status;
}

static oxl_status run_for_file(driver *d, oxl_model *model) {
  OXL_TRY(oxl_check_expansion(model, oxl_is_built_in, d->err));
  if (model->ir_version < OXL_FIRST_IR_WITH_CONSTANTS) OXL_TRY(oxl_freeze_defaults(model, d->err));
  size_t inlined = 0;
  bool reaches_functions = !model->training_count; /* Training may call them in other ways. */
  if (reaches_functions && !is_skipped(d, "inline-functions"))
    OXL_TRY(oxl_inline_where_it_pays(model, &inlined, d->err));
  count(d, "inline-functions", inlined);
  OXL_TRY(oxl_shelter_begin(&d->shelter, &d->patch));
  OXL_TRY(prepare(d, model));
  OXL_TRY(simplify(d, model->graph));
  if (reaches_functions) OXL_TRY(run_on_functions(d, model));
  if (d->options->tally) d->options->tally->held_back |= d->memo.held_back;
  return oxl_shelter_end(&d->shelter, &d->patch);
}

oxl_status oxl_run_passes(oxl_model *model, const oxl_pass_options *options, oxl_error *err) {
  driver d = {oxl_patch_begin(model, "", err),
              oxl_patch_begin(model, "", err),
              NULL,
              options,
              err,
              model->weight_count};
  bool for_file = !OXL_IS_REDUCED && options->portable;
  oxl_status status = for_file ? run_for_file(&d, model) : run_for_engine(&d, model);
  for (int table = 0; table < OXL_MEMO_TABLES; table++) oxl_map_free(&d.memo.tables[table]);
  oxl_arena_free(&d.memo.arena);
  oxl_shelter_free(&d.shelter);
  oxl_facts_free(d.facts);
  oxl_patch_free(&d.patch);
  oxl_patch_free(&d.cleanup);
  return status;
}
