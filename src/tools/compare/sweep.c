/* Going through the pairs a stretch at a time. For each stretch the reference runs once, the
 * candidate runs once from its own earlier values, and once more with every cut value replaced by
 * the reference's. That last run gives all the own errors together. */
#include <inttypes.h>
#include <math.h>

#include "tools/compare/comparer.h"
#include "tools/statistics.h"

/* ---- Cuts ---- */

static void raise_to(size_t *at, size_t least) { *at = *at < least ? least : *at; }

/* `needs` has, by value id, the last pair that is computed from the value. */
static oxl_status find_last_readers(oxl_comparer *c, int side, size_t *needs) {
  oxl_value_list reads = {0};
  oxl_status status = OXL_OK;
  for (const oxl_node *node = c->sides[side].model->graph->last; status == OXL_OK && node;
       node = node->previous) {
    size_t need = 0;
    for (int i = 0; i < node->output_count; i++) {
      const oxl_value *value = node->outputs[i];
      oxl_pair *pair = value ? c->pair_of[side][value->id] : NULL;
      if (pair && pair->cut) raise_to(&need, (size_t)(pair - c->pairs.items));
      if (pair) raise_to(&pair->last_reader, needs[value->id]);
      if (value && !c->stops[side][value->id]) raise_to(&need, needs[value->id]);
    }
    status = oxl_node_reads(node, &reads, c->err);
    for (size_t i = 0; i < reads.count; i++) raise_to(&needs[reads.items[i]->id], need);
  }
  oxl_free((void *)reads.items);
  return status;
}

/* With a negative `source`, at every cut. */
static void set_stops(oxl_comparer *c, int side, int source) {
  for (oxl_pair *pair = c->pairs.items; pair < c->pairs.items + c->pairs.count; pair++) {
    uint32_t id = pair->row.values[side]->id;
    if (c->pair_of[side][id] != pair) continue;
    c->stops[side][id] = pair->cut && !pair->fixed && (source < 0 || pair->held[source].kind);
    c->data[side][id] = c->stops[side][id] ? &pair->held[source < 0 ? 0 : source] : NULL;
  }
}

oxl_status oxl_follow_cuts(oxl_comparer *c) {
  for (size_t i = 0; i < c->pairs.count; i++) c->pairs.items[i].last_reader = i;
  for (int side = c->first_side; side < 2; side++) {
    set_stops(c, side, -1);
    OXL_TRY(oxl_trace_work(&c->sides[side], c->stops[side], c->work[side], c->err));
    size_t *needs = oxl_alloc(c->sides[side].model->value_count + 1, sizeof *needs);
    oxl_status status = needs ? find_last_readers(c, side, needs) : oxl_no_memory(c->err);
    oxl_free(needs);
    OXL_TRY(status);
  }
  return OXL_OK;
}

oxl_status oxl_cone_of(oxl_comparer *c, int side, int source, oxl_pair *const *pairs, size_t count,
                       oxl_cone *cone) {
  set_stops(c, side, source);
  cone->ends.count = 0;
  for (size_t i = 0; i < count; i++)
    if (!OXL_PUSH(&cone->ends, pairs[i]->row.values[side])) return oxl_no_memory(c->err);
  return oxl_find_cone(&c->sides[side], c->stops[side], cone, c->err);
}

/* ---- Computing ---- */

static oxl_status prepare_pairs(oxl_comparer *c, int side, oxl_destination to,
                                oxl_pair *const *pairs, size_t count, oxl_part *part) {
  oxl_cone cone = {0};
  oxl_status status = oxl_cone_of(c, side, to == OXL_TO_OWN ? 0 : side, pairs, count, &cone);
  if (status == OXL_OK) status = oxl_part_make(&c->sides[side], &cone, c->data[side], part, c->err);
  oxl_cone_free(&cone);
  OXL_TRY(status);
  return oxl_part_prepare(part, &c->sides[side], to == OXL_TO_HELD_UNOPTIMIZED, c->err);
}

oxl_status oxl_compute_pairs(oxl_comparer *c, int side, oxl_destination to, oxl_pair *const *pairs,
                             size_t count) {
  for (size_t i = 0; i < count; i++) {
    oxl_datum_release(to == OXL_TO_OWN ? &pairs[i]->own : &pairs[i]->held[side]);
    /* The saved values outlive the comparison. */
    if (side < c->first_side) OXL_TRY(oxl_datum_keep(&pairs[i]->held[0], pairs[i]->saved, c->err));
  }
  if (!count || side < c->first_side) return OXL_OK;
  oxl_part part = {0};
  oxl_status status = prepare_pairs(c, side, to, pairs, count, &part);
  if (status == OXL_OK) status = oxl_part_run(&part, NULL, c->err);
  for (size_t i = 0; status == OXL_OK && i < count; i++) {
    oxl_datum *result = to == OXL_TO_OWN ? &pairs[i]->own : &pairs[i]->held[side];
    if (!result->kind) status = oxl_datum_keep(result, oxl_part_result(&part, i), c->err);
  }
  oxl_part_free(&part);
  if (status == OXL_OK || oxl_is_fatal(status)) return status;
  if (count == 1 && !*c->troubles[side].message) c->troubles[side] = *c->err;
  if (count == 1) return OXL_OK;
  OXL_TRY(oxl_compute_pairs(c, side, to, pairs, count / 2));
  return oxl_compute_pairs(c, side, to, pairs + count / 2, count - count / 2);
}

/* ---- Judging ---- */

oxl_allowance oxl_allowance_for(const oxl_comparer *c, const oxl_pair *pair, bool whole) {
  oxl_work *const *work = whole ? c->whole_work : c->work;
  const oxl_work *candidate = &work[1][pair->row.values[1]->id];
  if (!pair->saved) return oxl_allow(&work[0][pair->row.values[0]->id], candidate);
  oxl_work reference = *candidate;
  reference.unit = fmaxf(reference.unit, oxl_rounding_unit(pair->saved->tensor.dtype));
  return oxl_allow(&reference, candidate);
}

bool oxl_passes_as(const oxl_comparer *c, const oxl_allowance *allowance,
                   const oxl_value_error *error, const oxl_datum *got, const oxl_datum *want) {
  const oxl_datum *item = want;
  while (item->count) item = &item->items[item->count - 1];
  bool whole = item->kind == OXL_TENSOR && !oxl_rounding_unit(item->tensor.dtype);
  if (!c->options->tolerance) return oxl_is_within(allowance, error, whole);
  if (error->unlike || !error->differing) return !error->unlike;
  oxl_datum wide[2] = {0};
  oxl_text why = {0};
  oxl_error ignored;
  oxl_dtype dtype = got->tensor.dtype == want->tensor.dtype ? OXL_NO_DTYPE : OXL_F64;
  bool passes = oxl_keep_as(&wide[0], got, dtype, &ignored) == OXL_OK &&
                oxl_keep_as(&wide[1], want, dtype, &ignored) == OXL_OK &&
                oxl_datum_matches(&wide[0], &wide[1], *c->options->tolerance, &why);
  for (int i = 0; i < 2; i++) oxl_datum_release(&wide[i]);
  oxl_text_free(&why);
  return passes;
}

static const char *describe_gap(oxl_comparer *c, const oxl_datum *got, const oxl_datum *want) {
  oxl_text text = {0};
  oxl_value_error error = oxl_measure_error(got, want);
  if (error.unlike) {
    oxl_text_printf(&text, "it is %s, and the reference's is %s", oxl_datum_label(got).text,
                    oxl_datum_label(want).text);
    return oxl_comparer_text(c, &text);
  }
  oxl_text_printf(&text, "%" PRId64 " of %" PRId64 " elements differ", error.differing,
                  error.count);
  if (got->kind == OXL_TENSOR && want->kind == OXL_TENSOR && error.count) {
    int64_t at = oxl_worst_element(&got->tensor, &want->tensor);
    oxl_text_printf(&text, "; at %s it is ", oxl_index_label(&want->tensor.shape, at).text);
    oxl_element_text(&text, &got->tensor, at);
    oxl_text_printf(&text, ", and the reference's is ");
    oxl_element_text(&text, &want->tensor, at);
  }
  return oxl_comparer_text(c, &text);
}

enum { MOST_IN_A_PROBE = 32 };

/* Pairs whose inputs are nudged alike. */
typedef struct {
  oxl_pair *pairs[MOST_IN_A_PROBE];
  const oxl_datum *wanted[MOST_IN_A_PROBE];
  oxl_movement movements[MOST_IN_A_PROBE];
  size_t count;
  oxl_allowance first;
  bool found_fault;
} probe;

static oxl_status nudge_and_run(oxl_comparer *c, probe *p, oxl_part *part, int number) {
  oxl_data_set nudged = {0};
  oxl_status status = OXL_OK;
  for (size_t i = 0; status == OXL_OK && i < part->inputs.count; i++) {
    oxl_datum datum = {0};
    status = oxl_nudge(&datum, &part->inputs.items[i].datum, number, i, &p->first, c->err);
    if (status == OXL_OK)
      status = oxl_data_set_add(&nudged, part->inputs.items[i].name, &datum, c->err);
  }
  if (status == OXL_OK) status = oxl_part_run(part, &nudged, c->err);
  for (size_t i = 0; status == OXL_OK && i < p->count; i++)
    status = oxl_note_movement(&p->movements[i], oxl_part_result(part, i),
                               c->first_side ? &p->pairs[i]->own : p->wanted[i], c->err);
  oxl_data_set_free(&nudged);
  return oxl_is_fatal(status) ? status : OXL_OK;
}

static oxl_status ask_second_opinion(oxl_comparer *c, probe *p) {
  if (!p->count) return OXL_OK;
  oxl_part part = {0};
  oxl_status status = prepare_pairs(c, c->first_side, OXL_TO_OWN, p->pairs, p->count, &part);
  for (int number = 0; status == OXL_OK && number < OXL_PROBES; number++)
    status = nudge_and_run(c, p, &part, number);
  oxl_part_free(&part);
  for (size_t i = 0; i < p->count; i++) {
    oxl_pair *pair = p->pairs[i];
    oxl_allowance allowance = oxl_allowance_for(c, pair, false);
    if (status == OXL_OK &&
        oxl_is_explained(&p->movements[i], &allowance, &pair->own, p->wanted[i]))
      pair->judged.verdict = OXL_ROW_SENSITIVE;
    else
      p->found_fault = true;
    oxl_free(p->movements[i].by_element);
    p->movements[i] = (oxl_movement){0};
  }
  p->count = 0;
  return oxl_is_fatal(status) ? status : OXL_OK;
}

static oxl_status judge(oxl_comparer *c, oxl_pair *pair, const oxl_datum *want, probe *p) {
  oxl_judgement *j = &pair->judged;
  *j = (oxl_judgement){0};
  if (!pair->own.kind || !want->kind) return OXL_OK;
  oxl_allowance a = oxl_allowance_for(c, pair, false);
  j->error = oxl_measure_error(&pair->own, want);
  if (!c->options->tolerance && !a.lossy && a.work.quantizers == 0 &&
      oxl_rounding_unit(want->tensor.dtype) > 0)
    j->limit = fmax(a.relative, j->error.scale > 0 ? a.absolute / j->error.scale : 0);
  j->verdict = oxl_passes_as(c, &a, &j->error, &pair->own, want) ? OXL_ROW_AGREES
               : a.work.random                                   ? OXL_ROW_RANDOM
                                                                 : OXL_ROW_FAULT;
  if (j->verdict != OXL_ROW_FAULT || !a.can_probe || j->error.not_finite || c->options->tolerance ||
      c->options->measure_only)
    return OXL_OK;
  if (p->count == MOST_IN_A_PROBE || a.nudge != p->first.nudge) OXL_TRY(ask_second_opinion(c, p));
  /* Two models that differ throughout would take long, and only the first fault must be sure. */
  if (p->found_fault && !a.work.jumps && !a.lossy && j->error.relative > 100 * a.relative)
    return OXL_OK;
  p->first = a;
  p->pairs[p->count] = pair;
  p->wanted[p->count++] = want;
  return OXL_OK;
}

oxl_status oxl_judge_pairs(oxl_comparer *c, oxl_pair *const *pairs, size_t count,
                           const oxl_datum *wanted) {
  probe p = {0};
  for (size_t i = 0; i < count; i++)
    OXL_TRY(judge(c, pairs[i], wanted ? &wanted[i] : &pairs[i]->held[0], &p));
  OXL_TRY(ask_second_opinion(c, &p));
  for (size_t i = 0; i < count; i++)
    if (pairs[i]->judged.verdict == OXL_ROW_FAULT)
      pairs[i]->judged.detail =
          describe_gap(c, &pairs[i]->own, wanted ? &wanted[i] : &pairs[i]->held[0]);
  return OXL_OK;
}

/* ---- Sweeping ---- */

/* Gives the error with everything exposed. */
static oxl_value_error measure_accumulated(oxl_comparer *c, oxl_pair *pair) {
  oxl_compared *row = &pair->row;
  oxl_value_error exposed = {0};
  if (pair->held[0].kind && pair->held[1].kind)
    exposed = oxl_measure_error(&pair->held[1], &pair->held[0]);
  const oxl_datum *want = pair->seen[0].kind ? &pair->seen[0] : &pair->held[0];
  const oxl_datum *got = pair->seen[1].kind ? &pair->seen[1] : &pair->held[1];
  row->undisturbed = pair->seen[1].kind && (pair->seen[0].kind || pair->saved);
  row->accumulated = exposed;
  if (!got->kind || !want->kind) return exposed;
  if (pair->seen[0].kind || pair->seen[1].kind) row->accumulated = oxl_measure_error(got, want);

  oxl_allowance whole = oxl_allowance_for(c, pair, true);
  if (whole.work.random) return exposed;
  pair->strayed = !oxl_passes_as(c, &whole, &row->accumulated, got, want);
  oxl_work one_sum = {.sums = 1, .unit = whole.work.unit, .saturates = whole.work.saturates};
  oxl_allowance near = oxl_allow(&one_sum, &one_sum);
  pair->disturbed = !oxl_passes_as(c, &near, &row->accumulated, got, want) &&
                    (!exposed.measured || row->accumulated.relative > 4 * exposed.relative);
  if (row->accumulated.not_finite || (pair->strayed && row->is_output))
    row->detail = describe_gap(c, got, want);
  return exposed;
}

static oxl_status expose(oxl_comparer *c, int side, const void *context) {
  const oxl_pair_list *stretch = context;
  return oxl_compute_pairs(c, side, OXL_TO_HELD, stretch->items, stretch->count);
}

static oxl_status sweep_stretch(oxl_comparer *c, const oxl_pair_list *stretch, bool fills_rows,
                                bool *differs) {
  OXL_TRY(fills_rows ? oxl_for_both_sides(c, expose, stretch) : expose(c, 0, stretch));
  size_t same = 0; /* Until something differs, the accumulated errors are the own errors. */
  for (size_t i = 0; fills_rows && i < stretch->count; i++) {
    oxl_pair *pair = stretch->items[i];
    oxl_value_error exposed = measure_accumulated(c, pair);
    if (!*differs && pair->held[1].kind) {
      OXL_TRY(oxl_datum_keep(&pair->own, &pair->held[1], c->err));
      same++;
    }
    *differs |= !exposed.measured || exposed.relative > 0;
    for (int side = 0; side < 2 && !pair->row.is_output; side++)
      oxl_datum_release(&pair->seen[side]);
    if (pair->last_reader <= (size_t)(stretch->items[stretch->count - 1] - c->pairs.items))
      oxl_datum_release(&pair->held[1]);
  }
  OXL_TRY(oxl_compute_pairs(c, 1, OXL_TO_OWN, stretch->items + same, stretch->count - same));
  return oxl_judge_pairs(c, stretch->items, stretch->count, NULL);
}

static void release_before(oxl_comparer *c, size_t next) {
  if (!c->pairs.count) return;
  for (oxl_pair *pair = c->pairs.items; pair < c->pairs.items + c->pairs.count; pair++) {
    oxl_datum_release(&pair->own);
    for (int side = 0; side < 2 && pair->last_reader < next; side++)
      oxl_datum_release(&pair->held[side]);
  }
}

void oxl_release_held(oxl_comparer *c) { release_before(c, SIZE_MAX); }

oxl_status oxl_sweep(oxl_comparer *c, bool fills_rows, const char *stage) {
  OXL_TRY(oxl_follow_cuts(c));
  oxl_pair_list stretch = {0};
  oxl_status status = OXL_OK;
  bool differs = false;
  for (size_t next = 0; status == OXL_OK && next < c->pairs.count;) {
    status = oxl_comparer_tell(c, stage, (double)next / (double)c->pairs.count);
    stretch.count = 0;
    for (size_t bytes = 0; next < c->pairs.count && bytes < oxl_stretch_bytes(c) &&
                           stretch.count < OXL_LONGEST_STRETCH + c->pairs.count / 32;
         next++) {
      oxl_pair *pair = &c->pairs.items[next];
      pair->judged = (oxl_judgement){0};
      if (!pair->cut) continue;
      if (!OXL_PUSH(&stretch, pair)) status = oxl_no_memory(c->err);
      bytes += oxl_noted_bytes(&c->sides[1].notes[pair->row.values[1]->id]);
    }
    if (status == OXL_OK && stretch.count)
      status = sweep_stretch(c, &stretch, fills_rows, &differs);
    release_before(c, next);
  }
  oxl_free((void *)stretch.items);
  return status;
}
