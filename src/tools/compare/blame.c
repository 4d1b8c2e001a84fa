/* Naming the node, the side and the pass of a fault that has been cut out. */
#include "base/cpu.h"
#include "base/random.h"
#include "passes/passes.h"
#include "tools/compare/comparer.h"
#include "tools/compare/inside.h"
#include "tools/node_handle.h"
#include "tools/outline.h"

/* ---- The node ---- */

/* What a change of precision puts around the nodes that do the work. */
static bool only_converts(const oxl_node *node) {
  static const char *const types[] = {"Cast", "Identity", "QuantizeLinear", "DequantizeLinear"};
  for (size_t i = 0; i < OXL_COUNT(types); i++)
    if (!strcmp(node->op_type, types[i])) return true;
  return false;
}

static bool reads_weights(const oxl_subject *s, const oxl_node *node) {
  for (int i = 0; i < node->input_count; i++) {
    const oxl_value_note *note =
        node->inputs[i].value ? &s->notes[node->inputs[i].value->id] : NULL;
    if (note && note->fixed && note->count > 1 && oxl_dtype_is_float(note->dtype)) return true;
  }
  return false;
}

/* Right values would have been known by their elements. So where two models have no pair for
 * longer than a fusion explains, they have parted early on. */
static bool is_long_gap(const oxl_comparer *c, const oxl_divergence *fault) {
  enum { LONGEST_FUSION = 4 };
  size_t count = 0;
  for (size_t i = 0; i < fault->nodes[1].count; i++)
    count += !only_converts(fault->nodes[1].items[i]);
  return c->novelty && !fault->hidden && count > LONGEST_FUSION;
}

/* The last of those that differ most from the reference; in a long gap, the first with weights. */
static const oxl_node *choose_node(const oxl_comparer *c, const oxl_divergence *fault) {
  const oxl_node *best = fault->row->values[1]->producer;
  int highest = -1;
  bool takes_first = is_long_gap(c, fault), is_settled = false;
  for (size_t i = 0; best && i < fault->nodes[1].count; i++) {
    const oxl_node *node = fault->nodes[1].items[i];
    int rank =
        only_converts(node) ? 0 : 1 + (c->novelty && !fault->hidden ? c->novelty[node->id] : 0);
    /* Against saved values nothing else tells. Its name was saved, with something else in it. */
    const oxl_value *made = c->first_side ? oxl_node_output(node, 0) : NULL;
    if (made && c->pair_of[1][made->id] && c->pair_of[1][made->id]->dissolved) rank = 2;
    if (rank > highest || (rank == highest && !is_settled)) {
      highest = rank, best = node;
      is_settled = takes_first && reads_weights(&c->sides[1], node);
    }
    if (node == fault->row->values[1]->producer) break;
  }
  return best;
}

/* ---- The pass ---- */

static void add_origins(oxl_text *passes, const oxl_node *node, int depth) {
  for (size_t i = 0; node->origin && depth < 8 && i < node->origin->source_count; i++)
    add_origins(passes, node->origin->sources[i], depth + 1);
  if (node->origin && strcmp(node->origin->pass, "cut") != 0)
    oxl_list_pass(passes, node->origin->pass);
}

/* Of the operators, in any order, without those that make constants. */
static uint64_t hash_operators(const oxl_graph *graph) {
  uint64_t hash = 0;
  for (const oxl_node *node = graph->first; node; node = node->next)
    if (node->input_count) hash += oxl_hash_name(1, node->op_type);
  return hash;
}

/* A file does not say which pass made a node. But if ours turn the sources into the same
 * operators, they tell what the rewrite was. */
static oxl_status infer_pass(oxl_comparer *c, oxl_divergence *fault, oxl_text *passes) {
  uint64_t wanted = hash_operators(fault->parts[1].model->graph);
  if (hash_operators(fault->parts[0].model->graph) == wanted) return OXL_OK;
  oxl_model *clone;
  oxl_target target = {.threads = 1};
  oxl_pass_tally tally = {0};
  OXL_TRY(oxl_choose_isa(NULL, &target.isa, c->err));
  OXL_TRY(oxl_model_clone(fault->parts[0].model, &clone, c->err));
  oxl_status status = oxl_run_passes(
      clone, &(oxl_pass_options){oxl_evaluate_node, &target, true, true, .tally = &tally}, c->err);
  if (status == OXL_OK && hash_operators(clone->graph) == wanted) {
    for (const oxl_node *node = clone->graph->first; node; node = node->next)
      add_origins(passes, node, 0);
    for (int i = 0, none = !passes->size; none && i < OXL_PASS_COUNT; i++)
      if (tally.counts[i] && strcmp(oxl_passes[i].name, "dead-code") != 0)
        oxl_list_pass(passes, oxl_passes[i].name);
  }
  fault->pass_inferred = passes->size;
  oxl_model_free(clone);
  return oxl_is_fatal(status) ? status : OXL_OK;
}

typedef struct {
  oxl_comparer *c;
  const oxl_allowance *allowance;
  oxl_part *part;
  oxl_data_set plain; /* Its results when it is not optimized. */
} self_check;

static oxl_status run_at(const self_check *k, int side, oxl_opt_level level,
                         oxl_data_set *outputs) {
  oxl_backend_options options = *oxl_backend_settings(k->c->sides[side].backend);
  oxl_backend *backend = NULL;
  options.opt_level = level;
  oxl_status status = oxl_backend_open(&options, &backend, k->c->err);
  if (status == OXL_OK)
    status =
        oxl_run_whole(backend, k->part->model, &k->part->inputs, NULL, NULL, outputs, k->c->err);
  oxl_backend_close(backend);
  return oxl_is_fatal(status) ? status : OXL_OK;
}

static oxl_status disagrees_at(const self_check *k, int side, oxl_opt_level level,
                               bool *disagrees) {
  oxl_data_set outputs = {0};
  oxl_status status = run_at(k, side, level, &outputs);
  for (size_t i = 0; i < outputs.count && i < k->plain.count; i++) {
    const oxl_datum *got = &outputs.items[i].datum, *want = &k->plain.items[i].datum;
    oxl_value_error error = oxl_measure_error(got, want);
    *disagrees |= !oxl_passes_as(k->c, k->allowance, &error, got, want);
  }
  oxl_data_set_free(&outputs);
  return status;
}

static oxl_status name_native_passes(const self_check *k, int side, oxl_text *passes) {
  OXL_TRY(oxl_part_prepare(k->part, &k->c->sides[side], false, k->c->err));
  const oxl_model *rewritten = oxl_program_model(oxl_prepared_program(k->part->prepared));
  for (const oxl_node *node = rewritten->graph->first; node; node = node->next)
    add_origins(passes, node, 0);
  if (!passes->size) oxl_list_pass(passes, "fusion");
  oxl_prepared_free(k->part->prepared);
  k->part->prepared = NULL;
  return OXL_OK;
}

/* A side that disagrees with its unoptimized self is the one at fault. */
static oxl_status check_side(self_check *k, int side, oxl_text *passes) {
  static const char *const names[] = {
      [OXL_OPT_BASIC] = "basic", [OXL_OPT_EXTENDED] = "extended", [OXL_OPT_ALL] = "all"};
  const oxl_backend_options *settings = oxl_backend_settings(k->c->sides[side].backend);
  bool native = !strcmp(settings->name, "native"), disagrees = false;
  if (settings->opt_level == OXL_OPT_NONE) return OXL_OK;
  OXL_TRY(run_at(k, side, OXL_OPT_NONE, &k->plain));
  OXL_TRY(disagrees_at(k, side, settings->opt_level, &disagrees));
  if (!disagrees) return OXL_OK;
  k->c->result->fault->blamed = side;
  if (native) return name_native_passes(k, side, passes);
  oxl_opt_level level = OXL_OPT_BASIC;
  for (disagrees = false; level < OXL_OPT_ALL; level++) {
    OXL_TRY(disagrees_at(k, side, level, &disagrees));
    if (disagrees) break;
  }
  oxl_text_printf(passes, "%s optimization level '%s'", settings->name, names[level]);
  return OXL_OK;
}

static oxl_status find_pass(oxl_comparer *c, const oxl_allowance *allowance, oxl_text *passes) {
  oxl_divergence *fault = c->result->fault;
  for (int side = 1; side >= c->first_side && fault->blamed < 0; side--) {
    self_check k = {c, allowance, &fault->parts[side]};
    oxl_status status = fault->hidden || !c->novelty ? check_side(&k, side, passes) : OXL_OK;
    oxl_data_set_free(&k.plain);
    OXL_TRY(status);
  }
  if (passes->size || !c->novelty) return OXL_OK;
  for (size_t i = 0; i < fault->nodes[1].count; i++)
    add_origins(passes, fault->nodes[1].items[i], 0);
  return passes->size ? OXL_OK : infer_pass(c, fault, passes);
}

/* ---- Inside ---- */

static oxl_status compare_bodies(oxl_comparer *c, oxl_divergence *fault) {
  oxl_compare_options options = *c->options;
  options.models[0] = fault->bodies[0].model;
  options.models[1] = fault->bodies[c->novelty != NULL].model;
  options.inputs = &fault->bodies[0].inputs;
  oxl_comparison inner;
  oxl_status status = oxl_compare(&options, &inner, c->err);
  c->result->run_count += inner.run_count;
  if (status == OXL_OK && inner.fault) {
    fault->inside = oxl_arena_copy(&c->result->arena, &inner, sizeof inner);
    if (fault->inside) return OXL_OK;
    status = oxl_no_memory(c->err);
  }
  oxl_comparison_free(&inner);
  return oxl_is_fatal(status) ? status : OXL_OK;
}

static oxl_status look_inside(oxl_comparer *c, oxl_divergence *fault, oxl_inside insides[2]) {
  int count = c->novelty ? 2 : 1;
  for (int side = 0; side < count; side++)
    OXL_TRY(oxl_inside_open(&insides[side], &fault->parts[side], c->sides[side].backend, c->err));
  while (!fault->inside) {
    for (int side = 0; side < count; side++) {
      oxl_part_free(&fault->bodies[side]);
      OXL_TRY(oxl_inside_next(&insides[side], &fault->bodies[side], c->err));
      if (!fault->bodies[side].model) return OXL_OK;
    }
    OXL_TRY(compare_bodies(c, fault));
  }
  oxl_text place = {0};
  oxl_text_printf(&place, "%s", insides[count - 1].place.text);
  fault->place = oxl_comparer_text(c, &place);
  return OXL_OK;
}

oxl_status oxl_assign_blame(oxl_comparer *c, const oxl_allowance *allowance) {
  oxl_divergence *fault = c->result->fault;
  fault->node = choose_node(c, fault);
  oxl_text passes = {0};
  oxl_status status = find_pass(c, allowance, &passes);
  fault->pass = oxl_comparer_text(c, &passes);
  if (status != OXL_OK || c->first_side) return status;
  oxl_inside insides[2] = {0};
  status = look_inside(c, fault, insides);
  for (int side = 0; side < 2; side++) oxl_inside_free(&insides[side]);
  return status;
}
