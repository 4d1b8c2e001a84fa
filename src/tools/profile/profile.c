/* Getting a model ready to be measured, and what measuring needs on any back end. */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "graph/inline.h"
#include "ops/annotations.h"
#include "ops/op.h"
#include "tools/node_handle.h"
#include "tools/profile/survey.h"

enum { LEAST_RUNS = 5, MOST_DEFAULT_RUNS = 100000 };

static const oxl_node *first_in_subgraphs(const oxl_node *owner, const oxl_graph *after) {
  OXL_EACH_SUBGRAPH(graph, owner) {
    if (!after && graph->first) return graph->first;
    if (graph == after) after = NULL;
  }
  return NULL;
}

const oxl_node *oxl_next_in_depth(const oxl_node *node) {
  const oxl_node *next = first_in_subgraphs(node, NULL);
  for (; !next && node; node = node->graph->owner)
    next = node->next || !node->graph->owner ? node->next
                                             : first_in_subgraphs(node->graph->owner, node->graph);
  return next;
}

static int by_size(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

double oxl_median(double *numbers, size_t count) {
  if (!count) return 0;
  qsort(numbers, count, sizeof *numbers, by_size);
  double median = (numbers[(count - 1) / 2] + numbers[count / 2]) / 2, sum = 0;
  if (median >= 20 * OXL_CLOCK_GRAIN) return median;
  /* A coarse clock gives a short time as 0 or as one jump, in the right proportion. */
  size_t used = 0;
  while (used < count && numbers[used] <= 2 * median + 20 * OXL_CLOCK_GRAIN) sum += numbers[used++];
  return used ? sum / (double)used : median;
}

static void note_value(const oxl_survey *s, const oxl_facts *facts, const oxl_value *value) {
  if (!value || s->values[value->id].name) return;
  const oxl_fact *fact = oxl_facts_of(facts, value);
  oxl_profile_value *noted = &s->values[value->id];
  noted->name = oxl_arena_text(&s->profile->arena, value->name);
  noted->is_weight = fact->weight != NULL;
  if (fact->kind != OXL_TENSOR || !oxl_shape_is_numeric(&fact->shape)) return;
  noted->dtype = fact->dtype;
  noted->shape = fact->shape;
}

/* For as long as the patch is applied, the inputs have the shapes of this run. */
static void fix_inputs(const oxl_survey *s, oxl_patch *patch) {
  for (size_t i = 0; i < s->inputs->count; i++) {
    const oxl_named_datum *given = &s->inputs->items[i];
    const oxl_value *input = oxl_graph_find_value(s->clone->graph, given->name);
    if (!input || !input->is_input || given->datum.kind != OXL_TENSOR) continue;
    oxl_fact fact = oxl_fact_of_datum(&given->datum);
    oxl_type_draft draft;
    oxl_patch_set_type(patch, input, oxl_draft_type(&draft, NULL, &fact));
  }
}

static oxl_status infer_shapes(oxl_survey *s) {
  oxl_facts *facts = NULL;
  oxl_patch patch = oxl_patch_begin(s->clone, "profile", s->err);
  fix_inputs(s, &patch);
  oxl_status status = oxl_patch_apply(&patch);
  if (status == OXL_OK) {
    status = oxl_infer_model(s->clone, (oxl_infer_options){0}, &facts, s->err);
    oxl_patch_undo(&patch);
  }
  const oxl_graph *graph = s->clone->graph;
  for (size_t i = 0; status == OXL_OK && i < graph->input_count; i++)
    note_value(s, facts, graph->inputs[i]);
  for (const oxl_node *node = graph->first; status == OXL_OK && node;
       node = oxl_next_in_depth(node)) {
    for (int i = 0; i < node->input_count; i++) note_value(s, facts, node->inputs[i].value);
    for (int i = 0; i < node->output_count; i++) note_value(s, facts, node->outputs[i]);
  }
  oxl_facts_free(facts);
  oxl_patch_free(&patch);
  return status;
}

oxl_status oxl_survey_prepare(oxl_survey *s) {
  const char **names = oxl_data_set_names(s->inputs, &s->arena);
  if (!names) return oxl_no_memory(s->err);
  oxl_prepare_options options = {
      .given_inputs = names, .given_input_count = s->inputs->count, .profiled = true};
  OXL_TRY(oxl_backend_prepare(s->backend, s->clone, &options, &s->prepared, s->err));
  const char *warning = oxl_prepared_warning(s->prepared);
  if (warning) s->profile->warning = oxl_arena_text(&s->profile->arena, warning);
  return OXL_OK;
}

oxl_status oxl_survey_run(const oxl_survey *s, size_t runs, double *seconds) {
  return oxl_prepared_time(s->prepared, s->inputs->items, s->inputs->count, runs, seconds, s->err);
}

bool oxl_survey_is_done(const oxl_survey *s, double seconds_spent) {
  double runs = (double)s->profile->runs;
  double done = s->options->runs
                    ? runs / (double)s->options->runs
                    : fmax(fmin(seconds_spent, runs / LEAST_RUNS), runs / MOST_DEFAULT_RUNS);
  if (s->options->progress) s->options->progress(s->options->context, fmin(done, 1));
  return done >= 1;
}

oxl_gauge *oxl_survey_add_gauge(oxl_survey *s) {
  oxl_gauge *gauge = OXL_NEW(&s->arena, oxl_gauge, 1);
  if (!gauge || !OXL_PUSH(&s->gauges, gauge)) return NULL;
  gauge->index = s->gauges.count - 1;
  return gauge;
}

/* Origins can chain as far as the graph is long, so the walk has a stack of its own. */
oxl_status oxl_survey_sources(oxl_survey *s, oxl_node_span nodes, uint32_t known,
                              oxl_node_list *sources, oxl_text *passes) {
  bool fits = true;
  s->visit++;
  s->stack.count = 0;
  for (size_t i = nodes.count; i-- > 0;) fits &= OXL_PUSH(&s->stack, nodes.items[i]);
  while (fits && s->stack.count) {
    const oxl_node *node = s->stack.items[--s->stack.count];
    if (s->visits[node->id] == s->visit) continue;
    s->visits[node->id] = s->visit;
    if (node->id < known) fits = OXL_PUSH(sources, node);
    if (node->id < known || !node->origin) continue;
    if (passes) oxl_list_pass(passes, node->origin->pass);
    for (size_t i = node->origin->source_count; i-- > 0;)
      fits &= OXL_PUSH(&s->stack, node->origin->sources[i]);
  }
  return fits ? OXL_OK : oxl_no_memory(s->err);
}

bool oxl_survey_keep_nodes(oxl_arena *arena, const oxl_node_list *list, oxl_node_span *span) {
  *span = (oxl_node_span){OXL_NEW(arena, const oxl_node *, list->count + 1), list->count};
  for (size_t i = 0; span->items && i < list->count; i++) span->items[i] = list->items[i];
  return span->items != NULL;
}

static oxl_status survey(oxl_survey *s) {
  const oxl_backend_options *settings = oxl_backend_settings(s->backend);
  bool is_native = strcmp(settings->name, "native") == 0;
  if (!is_native && strcmp(settings->name, "ort") != 0)
    return oxl_fail(s->err, OXL_UNSUPPORTED,
                    "the back end '%s' runs a model as one function, so only 'bench' can time it",
                    settings->name);
  oxl_profile *profile = s->profile;
  snprintf(profile->backend.text, sizeof profile->backend.text, "%s",
           oxl_backend_title(s->backend));
  profile->backend_name = settings->name;
  profile->threads = settings->threads;
  OXL_TRY(oxl_model_clone(s->model, &s->clone, s->err));
  const oxl_node *culprit;
  OXL_TRY(oxl_inline_functions(s->clone, oxl_is_built_in, NULL, &culprit, s->err));
  size_t nodes = s->clone->node_count + 1;
  s->values = OXL_NEW(&profile->arena, oxl_profile_value, s->clone->value_count + 1);
  s->flops = OXL_NEW(&s->arena, double, nodes);
  s->calls = OXL_NEW(&s->arena, double, nodes);
  s->visits = OXL_NEW(&s->arena, uint32_t, nodes);
  if (!s->values || !s->flops || !s->calls || !s->visits) return oxl_no_memory(s->err);
  OXL_TRY(infer_shapes(s));
  return is_native ? oxl_survey_native(s) : oxl_survey_ort(s);
}

oxl_status oxl_profile_model(oxl_backend *backend, const oxl_model *model,
                             const oxl_data_set *inputs, const oxl_profile_options *options,
                             oxl_profile *profile, oxl_error *err) {
  oxl_survey s = {backend, model, NULL, inputs, options, profile, .err = err};
  oxl_status status = survey(&s);
  oxl_prepared_free(s.prepared);
  oxl_model_free(s.clone);
  oxl_free((void *)s.gauges.items);
  oxl_free(s.blocks.items);
  oxl_free(s.run_seconds.items);
  oxl_free((void *)s.stack.items);
  oxl_arena_free(&s.arena);
  return status;
}

void oxl_profile_free(oxl_profile *profile) {
  oxl_free(profile->steps.items);
  oxl_free(profile->nodes.items);
  oxl_free(profile->operators.items);
  oxl_free(profile->timeline.items);
  oxl_free(profile->peak.items);
  oxl_arena_free(&profile->arena);
  *profile = (oxl_profile){0};
}
