#include <pthread.h>
#include <stdio.h>

#include "tools/compare/comparer.h"

enum { MOST_NOTES = 20, MOST_ROUNDS = 3 };

const char *oxl_comparer_text(oxl_comparer *c, oxl_text *text) {
  const char *kept =
      text->size ? oxl_arena_string(&c->result->arena, text->data, text->size) : NULL;
  oxl_text_free(text);
  return kept;
}

void oxl_comparer_note(oxl_comparer *c, const char *format, ...) {
  if (c->result->notes.count == MOST_NOTES) return;
  oxl_error line;
  OXL_FORMAT_INTO(line.message, format);
  const char *kept = oxl_arena_text(&c->result->arena, line.message);
  if (kept) (void)OXL_PUSH(&c->result->notes, kept);
}

oxl_status oxl_comparer_tell(const oxl_comparer *c, const char *stage, double share) {
  if (!c->options->progress || c->options->progress(c->options->context, stage, share))
    return OXL_OK;
  return oxl_fail(c->err, OXL_STOPPED, "the comparison was stopped");
}

typedef struct {
  oxl_comparer copy;
  oxl_side_fn *run;
  const void *context;
  oxl_status status;
  oxl_error err;
} helper;

static void *help(void *context) {
  helper *h = context;
  h->status = h->run(&h->copy, 0, h->context);
  return NULL;
}

static bool is_native(const oxl_backend *backend) {
  return !strcmp(oxl_backend_settings(backend)->name, "native");
}

oxl_status oxl_for_both_sides(oxl_comparer *c, oxl_side_fn *run, const void *context) {
  oxl_backend *const *backends = c->options->backends;
  helper h = {*c, run, context};
  h.copy.err = &h.err;

  pthread_t thread;
  if (c->first_side || backends[0] == backends[1] ||
      (is_native(backends[0]) && is_native(backends[1])) ||
      oxl_backend_settings(backends[0])->threads == 1 || pthread_create(&thread, NULL, help, &h)) {
    OXL_TRY(run(c, 0, context));
    return run(c, 1, context);
  }
  oxl_status status = run(c, 1, context);
  pthread_join(thread, NULL);
  c->sides[0] = h.copy.sides[0];
  c->watched[0] = h.copy.watched[0];
  c->troubles[0] = h.copy.troubles[0];
  return h.status == OXL_OK ? status : oxl_fail(c->err, h.status, "%s", h.err.message);
}

/* ---- The runs as they are ---- */

typedef struct {
  oxl_comparer *c;
  int side;
  size_t room; /* In bytes. */
} watch;

/* Then only a part gives it as real numbers. */
static bool is_in_levels(const oxl_comparer *c, const oxl_pair *pair, int side) {
  return c->sides[side].notes[pair->row.values[side]->id].levels.dtype;
}

static oxl_status see(void *context, const oxl_sighting *seen, oxl_error *err) {
  watch *w = context;
  const oxl_value *value = seen->value;
  bool is_ours = !value->graph->owner && value->id < w->c->sides[w->side].model->value_count;
  oxl_pair *pair = is_ours ? w->c->pair_of[w->side][value->id] : NULL;
  if (!pair) return OXL_OK;
  pair->stored[w->side] = w->c->watched[w->side] = true;
  size_t bytes = oxl_datum_bytes(&seen->datum);
  if (pair->row.is_output || pair->seen[w->side].kind || bytes > w->room ||
      is_in_levels(w->c, pair, w->side))
    return OXL_OK;
  w->room -= bytes;
  return oxl_sighting_keep(&pair->seen[w->side], seen, w->c->sides[w->side].notes[value->id].dtype,
                           err);
}

static oxl_status keep_outputs(oxl_comparer *c, int side, oxl_data_set *outputs) {
  oxl_map by_name = {0};
  oxl_status status = OXL_OK;
  for (size_t i = 0; status == OXL_OK && i < outputs->count; i++)
    if (!oxl_map_put_name(&by_name, outputs->items[i].name, &outputs->items[i].datum))
      status = oxl_no_memory(c->err);
  for (size_t i = 0; status == OXL_OK && i < c->pairs.count; i++) {
    oxl_pair *pair = &c->pairs.items[i];
    const oxl_datum *output = oxl_map_get_name(&by_name, pair->row.values[side]->name);
    if (output && !pair->seen[side].kind && !is_in_levels(c, pair, side))
      status = oxl_datum_keep(&pair->seen[side], output, c->err);
  }
  oxl_map_free(&by_name);
  return status;
}

static oxl_status run_as_it_is(oxl_comparer *c, int side, const void *context) {
  (void)context;
  if (side < c->first_side) return OXL_OK;
  const oxl_subject *s = &c->sides[side];
  const oxl_backend_options *settings = oxl_backend_settings(s->backend);
  watch w = {c, side, c->memory / 8};
  oxl_data_set outputs = {0};
  ++*s->run_count;
  oxl_status status =
      oxl_run_whole(s->backend, s->model, s->inputs,
                    settings->opt_level == OXL_OPT_NONE ? NULL : see, &w, &outputs, c->err);
  if (status == OXL_OK) status = keep_outputs(c, side, &outputs);
  oxl_data_set_free(&outputs);
  if (status == OXL_OK || oxl_is_fatal(status)) return status;
  c->result->cannot_run[side] = true;
  return oxl_context(c->err, status, "%s cannot run the %smodel", settings->name,
                     !c->novelty ? ""
                     : side      ? "second "
                                 : "first ");
}

/* ---- Pairs that are no pairs ---- */

enum { MUCH_WORSE = 10 };

static bool has_recovered(const oxl_pair *pair) {
  const oxl_judgement *own = &pair->judged;
  if (!pair->row.accumulated.measured) return false;
  if (own->verdict == OXL_ROW_UNMEASURED) return !pair->strayed;
  return own->verdict == OXL_ROW_FAULT &&
         own->error.relative > MUCH_WORSE * pair->row.accumulated.relative;
}

/* A value that is right when the candidate is left alone, and wrong when it is fed the reference's,
 * shows that what it was fed is another thing there: in another layout, say, or scaled. */
static oxl_status dissolve_false_pairs(oxl_comparer *c, bool *any) {
  oxl_cone cone = {0};
  oxl_status status = OXL_OK;
  for (size_t i = c->pairs.count; status == OXL_OK && i-- > 0;) {
    oxl_pair *pair = &c->pairs.items[i];
    if (!pair->cut || !(pair->dissolved || has_recovered(pair))) continue;
    if (!pair->dissolved) pair->recovered_to = pair->row.accumulated.relative;
    cone.ends.count = 0;
    status = OXL_PUSH(&cone.ends, pair->row.values[1])
                 ? oxl_find_cone(&c->sides[1], c->stops[1], &cone, c->err)
                 : oxl_no_memory(c->err);
    for (size_t k = 0; status == OXL_OK && k < cone.starts.count; k++) {
      oxl_pair *start = c->pair_of[1][cone.starts.items[k]->id];
      if (!start || start->row.is_output || !start->strayed) continue;
      /* Quantizing leaves errors so large that nonsense is not much worse. */
      bool is_nonsense = start->row.accumulated.relative >= 0.5;
      if (start->row.accumulated.relative <= (is_nonsense ? 3 : MUCH_WORSE) * pair->recovered_to)
        continue;
      /* What goes wrong by itself accounts for its own error, unless it was fed nonsense. */
      if (pair->dissolved && pair->judged.verdict == OXL_ROW_FAULT && !is_nonsense) continue;
      start->dissolved = *any = true;
      start->recovered_to = pair->recovered_to;
    }
  }
  oxl_cone_free(&cone);
  return status;
}

static oxl_status measure(oxl_comparer *c) {
  bool again = true;
  for (int round = 1; again; round++) {
    for (size_t i = 0; i < c->pairs.count; i++)
      c->pairs.items[i].cut = !c->pairs.items[i].dissolved;
    OXL_TRY(oxl_sweep(c, true, "Comparing every value"));
    again = false;
    if (round == MOST_ROUNDS || c->options->models[0] == c->options->models[1]) break;
    OXL_TRY(oxl_follow_cuts(c));
    OXL_TRY(dissolve_false_pairs(c, &again));
  }
  for (oxl_pair *pair = c->pairs.items; pair < c->pairs.items + c->pairs.count; pair++) {
    oxl_compared *row = &pair->row;
    row->own = pair->judged.error;
    row->limit = pair->judged.limit;
    row->verdict = pair->judged.verdict;
    if (row->verdict == OXL_ROW_FAULT) row->detail = pair->judged.detail;
    if (row->verdict == OXL_ROW_UNMEASURED && pair->strayed) row->verdict = OXL_ROW_FAULT;
  }
  return OXL_OK;
}

/* ---- The verdict ---- */

static oxl_pair *first_where(oxl_comparer *c,
                             bool (*holds)(const oxl_comparer *, const oxl_pair *)) {
  for (oxl_pair *pair = c->pairs.items; pair < c->pairs.items + c->pairs.count; pair++)
    if (!pair->dissolved && holds(c, pair)) return pair;
  return NULL;
}

static bool is_at_fault(const oxl_comparer *c, const oxl_pair *pair) {
  (void)c;
  return pair->row.verdict == OXL_ROW_FAULT;
}

static bool is_disturbed(const oxl_comparer *c, const oxl_pair *pair) {
  (void)c;
  return pair->disturbed;
}

/* However it came about. The user's own tolerance holds for the outputs too. */
static bool cannot_pass(const oxl_comparer *c, const oxl_pair *pair) {
  return pair->strayed &&
         (pair->row.accumulated.not_finite || (pair->row.is_output && c->options->tolerance));
}

static oxl_status find_fault(oxl_comparer *c) {
  oxl_pair *faulty = first_where(c, is_at_fault);
  if (faulty) return oxl_isolate(c, faulty);
  if (first_where(c, is_disturbed)) OXL_TRY(oxl_search_hidden(c));
  faulty = c->result->fault ? NULL : first_where(c, cannot_pass);
  if (!faulty) return OXL_OK;
  faulty->row.verdict = OXL_ROW_FAULT;
  return oxl_isolate(c, faulty);
}

static oxl_status list_rows(oxl_comparer *c) {
  oxl_comparison *result = c->result;
  if (!OXL_RESERVE(&result->rows, c->pairs.count + 1)) return oxl_no_memory(c->err);
  bool drawn = false;
  size_t unmeasured = 0;
  for (const oxl_pair *pair = c->pairs.items; pair < c->pairs.items + c->pairs.count; pair++) {
    if (pair->dissolved) continue;
    const oxl_compared *row = &pair->row;
    if (result->fault && result->fault->row == row)
      result->fault->row = &result->rows.items[result->rows.count];
    result->rows.items[result->rows.count++] = *row;
    if (row->verdict == OXL_ROW_RANDOM && !drawn)
      oxl_comparer_note(c, "'%s' is drawn at random, so after it only the own errors count",
                        row->values[1]->name);
    drawn |= row->verdict == OXL_ROW_RANDOM;
    unmeasured += row->verdict == OXL_ROW_UNMEASURED;
    if (row->is_output && pair->strayed && !result->fault && !c->options->measure_only)
      oxl_comparer_note(c,
                        "no node is at fault, but the model magnifies rounding. In the output "
                        "'%s', %s",
                        row->values[1]->name, row->detail ? row->detail : "it shows");
  }
  if (unmeasured)
    oxl_comparer_note(c, "%zu of the values could not be computed apart from the rest: %s",
                      unmeasured, c->troubles[!*c->troubles[0].message].message);
  return OXL_OK;
}

static bool gives_only_floats(const oxl_graph *graph) {
  for (size_t i = 0; i < graph->output_count; i++) {
    const oxl_type *type = graph->outputs[i].value ? graph->outputs[i].value->declared : NULL;
    if (!type || type->dtype == OXL_I8 || type->dtype == OXL_U8) return false;
  }
  return true;
}

/* Where the other model has levels too, they are compared as they are. */
static void note_levels(oxl_subject *s, const oxl_model *other) {
  bool inner = !oxl_has_quantizers(other), outputs = inner || gives_only_floats(other->graph);
  for (const oxl_node *node = s->model->graph->first; node; node = node->next) {
    const oxl_value *value = oxl_node_output(node, 0);
    if (!value || s->notes[value->id].fixed || !(oxl_value_is_output(value) ? outputs : inner))
      continue;
    s->notes[value->id].levels = oxl_levels_of(value, s->notes[value->id].dtype);
  }
}

static oxl_status open_side(oxl_comparer *c, int side) {
  const oxl_model *model = c->options->models[side];
  const oxl_data_set *inputs = side                      ? &c->result->inputs
                               : c->rounded_inputs.count ? &c->rounded_inputs
                                                         : c->options->inputs;
  OXL_TRY(oxl_subject_open(&c->sides[side], model, c->options->backends[side], inputs, c->err));
  const oxl_model *other = c->options->models[!side];
  if (other && other != model) note_levels(&c->sides[side], other);
  c->sides[side].run_count = &c->run_counts[side];
  size_t count = model->value_count + 1;
  c->pair_of[side] = (oxl_pair **)oxl_alloc(count, sizeof(oxl_pair *));
  c->stops[side] = oxl_alloc(count, sizeof(bool));
  c->data[side] = (const oxl_datum **)oxl_alloc(count, sizeof(oxl_datum *));
  c->work[side] = oxl_alloc(count, sizeof(oxl_work));
  c->whole_work[side] = oxl_alloc(count, sizeof(oxl_work));
  if (!c->pair_of[side] || !c->stops[side] || !c->data[side] || !c->work[side] ||
      !c->whole_work[side])
    return oxl_no_memory(c->err);
  return oxl_trace_work(&c->sides[side], NULL, c->whole_work[side], c->err);
}

static oxl_status compare(oxl_comparer *c) {
  OXL_TRY(oxl_pair_inputs(c));
  for (int side = c->first_side; side < 2; side++) OXL_TRY(open_side(c, side));
  OXL_TRY(oxl_pair_values(c));
  if (!c->pairs.count) return oxl_fail(c->err, OXL_BAD_MODEL, "the model has no outputs");
  OXL_TRY(oxl_comparer_tell(c, "Running the models as they are", 0));
  if (!c->options->measure_only) OXL_TRY(oxl_for_both_sides(c, run_as_it_is, NULL));
  OXL_TRY(measure(c));
  if (!c->options->measure_only) OXL_TRY(find_fault(c));
  return list_rows(c);
}

oxl_status oxl_compare(const oxl_compare_options *options, oxl_comparison *result, oxl_error *err) {
  *result = (oxl_comparison){0};
  oxl_comparer c = {options, result, err, .first_side = options->saved != NULL,
                    .memory = options->memory ? options->memory : OXL_USUAL_COMPARE_MEMORY};
  oxl_status status = compare(&c);
  result->run_count += c.run_counts[0] + c.run_counts[1];
  oxl_release_held(&c);
  for (int side = 0; side < 2; side++) {
    for (size_t i = 0; i < c.pairs.count; i++) oxl_datum_release(&c.pairs.items[i].seen[side]);
    oxl_subject_free(&c.sides[side]);
    oxl_free((void *)c.paired_inputs[side].items);
    oxl_free((void *)c.pair_of[side]);
    oxl_free(c.stops[side]);
    oxl_free((void *)c.data[side]);
    oxl_free(c.work[side]);
    oxl_free(c.whole_work[side]);
  }
  oxl_free(c.pairs.items);
  oxl_free(c.novelty);
  oxl_data_set_free(&c.rounded_inputs);
  return status;
}

oxl_status oxl_name_sides(const char *both, const char *one, bool against_saved, oxl_arena *arena,
                          const char *names[2], oxl_error *err) {
  names[0] = names[1] = one ? one : "native";
  if (!both) return OXL_OK;
  const char *comma = strchr(both, ',');
  if (one || against_saved)
    return oxl_fail(err, OXL_BAD_USAGE, "--backends names both sides, so it cannot go with %s",
                    one ? "--backend" : "--against; use --backend");
  if (!comma || comma == both || !comma[1] || strchr(comma + 1, ','))
    return oxl_fail(err, OXL_BAD_USAGE, "--backends takes two names, as in native,ort");
  names[0] = oxl_arena_string(arena, both, (size_t)(comma - both));
  names[1] = comma + 1;
  return names[0] ? OXL_OK : oxl_no_memory(err);
}

void oxl_comparison_free(oxl_comparison *result) {
  oxl_divergence *fault = result->fault;
  if (fault && fault->inside) oxl_comparison_free(fault->inside);
  for (int side = 0; fault && side < 2; side++) oxl_part_free(&fault->bodies[side]);
  for (int side = 0; fault && side < 2; side++) {
    oxl_part_free(&fault->parts[side]);
    oxl_free((void *)fault->nodes[side].items);
  }
  if (fault) oxl_data_set_free(&fault->expected);
  oxl_data_set_free(&result->inputs);
  oxl_free(result->rows.items);
  oxl_free((void *)result->notes.items);
  oxl_arena_free(&result->arena);
  *result = (oxl_comparison){0};
}
