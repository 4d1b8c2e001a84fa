#include "tools/optimize.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "engine/engine.h"
#include "graph/patch.h"

oxl_status oxl_skip_passes(const char *names, uint32_t *skipped, oxl_error *err) {
  for (const char *at = names + strspn(names, ", "); *at; at += strspn(at, ", ")) {
    oxl_label name;
    size_t size = strcspn(at, ", ");
    snprintf(name.text, sizeof name.text, "%.*s", (int)oxl_min((int64_t)size, 80), at);
    int index = oxl_pass_index(name.text);
    if (index < 0)
      return oxl_fail(err, OXL_BAD_USAGE,
                      "there is no pass '%s'; 'onnxlab optimize --list-passes' lists them",
                      name.text);
    *skipped |= 1U << index;
    at += size;
  }
  return OXL_OK;
}

/* ---- Counting ---- */

static void count_weight(oxl_optimize_report *report, int when, const oxl_weight *weight) {
  if (weight->values) weight = weight->values;
  report->weights[when]++;
  if (weight->dtype != OXL_STRING)
    report->weight_bytes[when] +=
        (oxl_shape_count(&weight->shape) * oxl_dtype_bits(weight->dtype) + 7) / 8;
}

/* Lists an item for each node; they are added up later. */
static bool count_graph(oxl_optimize_report *report, int when, const oxl_graph *graph) {
  for (size_t i = 0; i < graph->initializer_count; i++) {
    count_weight(report, when, graph->initializers[i]->initializer);
    report->defaults[when] += !graph->owner && graph->initializers[i]->is_input;
  }
  for (const oxl_node *node = graph->first; node; node = node->next) {
    oxl_operator_count item = {node->domain, node->op_type};
    item.counts[when] = 1;
    report->nodes[when]++;
    const oxl_attr *held = oxl_attr_find(node, "value", OXL_ATTR_TENSOR);
    if (held && !strcmp(node->op_type, "Constant")) count_weight(report, when, held->weights[0]);
    if (!OXL_PUSH(&report->operators, item)) return false;
    OXL_EACH_SUBGRAPH(inner, node) {
      if (!count_graph(report, when, inner)) return false;
    }
  }
  return true;
}

static int by_name(const void *a, const void *b) {
  const oxl_operator_count *x = a, *y = b;
  int order = strcmp(x->domain, y->domain);
  return order ? order : strcmp(x->op_type, y->op_type);
}

static oxl_status count(oxl_optimize_report *report, int when, const oxl_model *model,
                        oxl_error *err) {
  report->ir_version[when] = model->ir_version;
  if (!count_graph(report, when, model->graph)) return oxl_no_memory(err);
  for (size_t i = 0; i < model->function_count; i++)
    if (!count_graph(report, when, model->functions[i].body)) return oxl_no_memory(err);
  oxl_operator_count *items = report->operators.items;
  size_t kept = 0;
  if (items) qsort(items, report->operators.count, sizeof *items, by_name);
  for (size_t i = 0; items && i < report->operators.count; i++) {
    if (!kept || by_name(&items[kept - 1], &items[i])) {
      items[kept++] = items[i];
    } else {
      for (int k = 0; k < 2; k++) items[kept - 1].counts[k] += items[i].counts[k];
    }
  }
  report->operators.count = kept;
  return OXL_OK;
}

/* ---- Optimizing ---- */

static oxl_status check(const oxl_model *original, const oxl_model *model,
                        const oxl_optimize_options *options, oxl_trial_report *trial,
                        oxl_error *err) {
  oxl_data_set none = {0}, *inputs = options->inputs ? options->inputs : &none;
  for (size_t i = 0; i < inputs->count; i++)
    if (!oxl_input_named(model, inputs->items[i].name))
      return oxl_fail(err, OXL_BAD_USAGE, "'%s' becomes a constant, so it cannot be given",
                      inputs->items[i].name);
  oxl_status status = oxl_try_both(original, model, inputs, options->threads, trial, err);
  oxl_data_set_free(&none);
  return status;
}

/* OXL_STOPPED asks for the model to be put back. */
static oxl_status rewrite(oxl_model *model, const oxl_model *original,
                          const oxl_optimize_options *options, oxl_optimize_report *report,
                          oxl_error *err) {
  oxl_target target = {.threads = 1};
  OXL_TRY(oxl_choose_isa(NULL, &target.isa, err));
  bool freezes = options->freeze_defaults && report->defaults[OXL_BEFORE];
  if (freezes) OXL_TRY(oxl_freeze_defaults(model, err));
  OXL_TRY(oxl_run_passes(model,
                         &(oxl_pass_options){oxl_evaluate_node, &target, true, true,
                                             .skipped = options->skipped, .tally = &report->tally},
                         err));
  report->changed = freezes;
  for (int i = 0; i < OXL_PASS_COUNT; i++) report->changed |= report->tally.counts[i] > 0;
  OXL_TRY(count(report, OXL_AFTER, report->changed ? model : original, err));
  if (!report->changed) return OXL_STOPPED;
  if (!options->unchecked) OXL_TRY(check(original, model, options, &report->trial, err));
  return report->trial.verdict == OXL_DIFFERENT ? OXL_STOPPED : OXL_OK;
}

oxl_status oxl_optimize(oxl_model *model, const oxl_optimize_options *options,
                        oxl_optimize_report *report, oxl_error *err) {
  *report = (oxl_optimize_report){0};
  oxl_model *original;
  oxl_change change;
  OXL_TRY(count(report, OXL_BEFORE, model, err));
  OXL_TRY(oxl_model_clone(model, &original, err));
  oxl_change_begin(&change, model);
  oxl_status status = oxl_change_end(&change, rewrite(model, original, options, report, err));
  oxl_change_free(&change);
  oxl_model_free(original);
  return status == OXL_STOPPED ? OXL_OK : status;
}

void oxl_optimize_report_free(oxl_optimize_report *report) {
  oxl_free(report->operators.items);
  oxl_trial_report_free(&report->trial);
}

/* ---- Telling ---- */

void oxl_describe_check(const oxl_optimize_report *report, oxl_text *text) {
  const oxl_trial_report *trial = &report->trial;
  const char *why = trial->why.data;
  if (!report->changed) {
    oxl_text_printf(text, "No pass found anything to change");
  } else if (trial->verdict == OXL_UNCHECKED) {
    oxl_text_printf(text, "The result is unchecked%s%s",
                    why ? ", since the two cannot be compared by running them: " : "",
                    why ? why : "");
  } else if (trial->verdict == OXL_DIFFERENT) {
    oxl_text_printf(text, "The results differ on %s: %s",
                    oxl_text_string(&trial->runs[trial->run_count - 1]),
                    oxl_text_string(&trial->why));
  } else {
    oxl_text_printf(text, "Checked: the results are the same on %s", oxl_text_string(trial->runs));
    if (trial->run_count > 1) oxl_text_printf(text, " and on %s", oxl_text_string(&trial->runs[1]));
    if (why) oxl_text_printf(text, ". At another size the original does not run: %s", why);
  }
}

static json_t *pair(const int64_t *counts) {
  return json_pack("{sI sI}", "before", (json_int_t)counts[OXL_BEFORE], "after",
                   (json_int_t)counts[OXL_AFTER]);
}

static json_t *check_json(const oxl_optimize_report *report) {
  static const char *const verdicts[] = {"unchecked", "same", "different"};
  const oxl_trial_report *trial = &report->trial;
  json_t *runs = json_array();
  for (int i = 0; i < trial->run_count; i++)
    oxl_json_append(&runs, oxl_json_string(oxl_text_string(&trial->runs[i])));
  return json_pack("{ss so so}", "result", report->changed ? verdicts[trial->verdict] : "same",
                   "runs", runs, "reason", oxl_json_string(trial->why.data));
}

json_t *oxl_optimize_json(const oxl_optimize_report *report) {
  json_t *passes = json_object(), *operators = json_array();
  for (int i = 0; i < OXL_PASS_COUNT; i++)
    if (report->tally.counts[i])
      oxl_json_set(&passes, oxl_passes[i].name, json_integer(report->tally.counts[i]));
  for (size_t i = 0; i < report->operators.count; i++) {
    const oxl_operator_count *item = &report->operators.items[i];
    json_t *row = pair(item->counts);
    oxl_json_set(&row, "operator", oxl_json_string(item->op_type));
    oxl_json_set(&row, "domain", oxl_json_string(item->domain));
    oxl_json_append(&operators, row);
  }
  return json_pack("{sb so so so so so so sb so}", "changed", report->changed, "nodes",
                   pair(report->nodes), "weights", pair(report->weights), "weight_bytes",
                   pair(report->weight_bytes), "ir_version", pair(report->ir_version), "passes",
                   passes, "operators", operators, "held_back", report->tally.held_back, "check",
                   check_json(report));
}
